"""Metrics that are a mean over the rows of how good each row's scores are."""

import math
from functools import partial

import numpy as np

from classwise._common.arrays import Floats
from classwise._metrics import interval_constants as constants
from classwise._metrics.label_kinds import declare
from classwise._metrics.registry import register_family
from classwise._metrics.score_kinds import Answers, Calibration, RowMean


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
    errors = a.scores.narrow_probabilities().astype(float)
    errors[np.arange(len(errors)), a.actual] -= a.actual >= 0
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
