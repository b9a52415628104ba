"""Scores in the units that a rule works in, and thresholds that can be typed."""

import math

import numpy as np

from classwise._common.arrays import Floats, Mask
from classwise._inputs.options import ScoreKind
from classwise._tally.rows.coded import Scores


def logits_of(scores: Scores) -> Floats:
    """A column for each class: log probabilities, give or take a constant in each row."""
    values, is_whole = scores.values.astype(float), scores.values.shape[1] > 1
    if scores.scoring.kind == "logit":
        return values if is_whole else np.hstack([np.zeros_like(values), values])
    if scores.scoring.kind == "log-probability" and is_whole:
        return values
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(scores.probabilities().clip(0)))


def positive_scores(scores: Scores, column: int, kind: ScoreKind) -> Floats:
    """The values that a binary threshold in the units of `kind` is compared with.

    They are the class's scores as given or, for two logits, their difference.
    """
    values = scores.values
    is_single = values.shape[1] == 1
    if kind == scores.scoring.kind and (column if is_single else kind != "logit"):
        return values[:, 0 if is_single else column]
    if kind == "raw":
        return -values[:, 0]
    with np.errstate(divide="ignore", invalid="ignore"):
        if kind == "logit":
            logits = logits_of(scores)
            margin = logits[:, column] - logits[:, 1 - column]
            return np.where(np.isnan(margin), 0, margin)
        shares = scores.probabilities()[:, column]
        return shares if kind == "probability" else np.log(shares.clip(0))


def reaches(values: Floats, threshold: float) -> Mask:
    """Whether values reach a threshold, in their own precision: a float32 0.7 reaches 0.7."""
    with np.errstate(over="ignore"):
        return values >= float(threshold)


def weight_at(threshold: Floats, kind: ScoreKind) -> Floats:
    """The weight on the positive class's probability that gives a threshold's answers."""
    with np.errstate(divide="ignore", over="ignore"):
        if kind == "probability":
            weight = (1 - threshold) / threshold
        else:
            weight = np.exp(-threshold) - (kind == "log-probability")
    return np.asarray(np.clip(weight, 1e-300, 1e300))


def shortest_between(low: float, high: float, dtype: np.dtype[np.floating]) -> float:
    """The decimal of fewest digits that `high` reaches and `low` does not, near their middle."""
    if math.isinf(low) or math.isinf(high):
        edge = next((each for each in (low, high) if math.isfinite(each)), 0.0)
        room = abs(edge) / 10 or 1
        low, high = max(low, edge - room), min(high, edge + room)
    middle, ends = low / 2 + high / 2, np.array([low, high], dtype)
    for each in (0.0, *(float(f"{x:.{digits}e}") for digits in range(17) for x in (middle, high))):
        if low < each and reaches(ends, each).tolist() == [False, True]:
            return each
    return high
