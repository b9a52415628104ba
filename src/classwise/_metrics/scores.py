"""The metrics of scores: areas under curves, means over the rows, and calibration error."""

import math
from functools import partial

import numpy as np

from classwise._common.arrays import Floats
from classwise._metrics import interval_constants as constants
from classwise._metrics.kinds import (
    Answers,
    Calibration,
    CurveMetric,
    CurveShares,
    Pairwise,
    RowMean,
    declare,
)
from classwise._metrics.registry import register, register_family


def _auc_slopes(s: CurveShares) -> tuple[Floats, Floats]:
    """The slopes of AUC. With the positives' credits, they are DeLong's placement values."""
    outranked_by = 1 - s.positives.cumsum(axis=-1) + s.positives / 2
    mean = (s.negatives * outranked_by).sum(axis=-1, keepdims=True)
    return np.zeros_like(outranked_by), (outranked_by - mean) / s.negative_mass


@declare(
    CurveMetric,
    title="AUC",
    slopes=_auc_slopes,
    error_bound=lambda s: s.negatives / 2,
    miss=constants.AUC_MISS,
    full_size=constants.AUC_FULL_SIZE,
    symmetric=True,
)
def auc(s: CurveShares) -> Floats:
    """The chance that a row of the class scores higher for it than another row does."""
    return s.outranked


def _precision_slopes(s: CurveShares) -> tuple[Floats, Floats]:
    """The slopes of average precision. A row is flagged at its bin and at every bin below."""
    per_flagged, precision = s.positives / s.flagged, s.found / s.flagged
    return (per_flagged * (1 - precision)).cumsum(-1), -(per_flagged * precision).cumsum(-1)


def _precision_error_bound(s: CurveShares) -> Floats:
    """The error bound of a bin's precision, whose rows may come in any order.

    Precision is highest if the bin's negatives rank below a positive, and lowest if that is the
    first positive below them.
    """
    positives, negatives = (side.mass() for side in s.sides)
    highest = s.found / np.maximum(s.flagged - negatives, s.found)
    lowest = (s.found - positives) / np.maximum(s.flagged - positives, np.finfo(float).tiny)
    return np.maximum(highest - s.found / s.flagged, s.found / s.flagged - lowest)


def _precision_optimism(s: CurveShares) -> Floats:
    """The bias of average precision: twice its first-order term, which misses the top rows."""
    return 2 * (1 - s.found / s.flagged) * s.positive_mass / s.flagged


@declare(
    CurveMetric,
    title="average precision",
    slopes=_precision_slopes,
    error_bound=_precision_error_bound,
    miss=constants.AVERAGE_PRECISION_MISS,
    relative_leverage=constants.AVERAGE_PRECISION_LEVERAGE,
    optimism=_precision_optimism,
)
def average_precision(s: CurveShares) -> Floats:
    """The precision when the threshold is a row's own score, averaged over the class's rows."""
    return s.found / s.flagged


register(
    Pairwise(
        name="ovo_auc",
        title="one-vs-one AUC",
        meaning="The AUC of each class against each other class, averaged over those pairs.",
        of=auc,
    )
)


@declare(
    RowMean,
    title="log loss",
    range=(0, math.inf),
    better="lower",
    ceiling=-math.log(np.finfo(float).eps),
    miss=constants.LOG_LOSS_MISS,
)
def log_loss(a: Answers) -> Floats:
    """The mean of minus the logarithm of the probability given to the actual class."""
    with np.errstate(divide="ignore"):
        return -np.log(np.clip(a.at_actual(a.scores.narrow_probabilities()), 0, 1), dtype=float)


@declare(RowMean, title="Brier score", range=(0, 2), better="lower", miss=constants.BRIER_MISS)
def brier(a: Answers) -> Floats:
    """The mean squared distance between the probabilities and the truth, summed over classes."""
    errors = a.scores.narrow_probabilities().astype(float, order="C")
    errors.ravel()[a.places[a.actual >= 0]] -= 1
    distance: Floats = np.einsum("ij,ij->i", errors, errors) + (a.actual < 0)
    return distance


@declare(Calibration, title="ECE", better="lower")
def ece(gap: Floats) -> Floats:
    """The expected calibration error: how far outcomes lie from probabilities, over 15 bins."""
    return np.abs(gap)


def _in_top(places: float, a: Answers) -> Floats:
    scores = a.scores.comparable()
    actual = a.at_actual(scores)[:, None]
    higher, tied = (scores > actual).sum(axis=1), (scores == actual).sum(axis=1)
    return np.where(a.actual < 0, 0, np.clip((places - higher) / np.maximum(tied, 1), 0, 1))


def _top_accuracy(places: str) -> RowMean:
    return RowMean(
        name=f"top{places}_accuracy",
        title=f"top-{places} accuracy",
        meaning=f"The share of rows whose actual class is among the {places} highest scores.",
        needs="scores",
        formula=partial(_in_top, float(places)),
    )


register_family(r"top([1-9][0-9]*)_accuracy", _top_accuracy, "top2_accuracy")
