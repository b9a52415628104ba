"""The interval for a tuned rule's performance on new rows.

Cross-fitting tests the folds' rules, but the user gets the rule fitted on all rows. The gap between
the cross-fitted and the in-sample figure estimates the optimism of tuning, with noise that the
rows' interval does not include. So the gap is shrunk towards its theoretical value, and the
interval is shifted to match.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from classwise._common.arrays import Floats
from classwise._inference.analysis import Bounds
from classwise._inference.intervals import normal_quantile
from classwise._metrics import interval_constants as constants
from classwise._tuning.folds import FOLDS


class Expectation(NamedTuple):
    value: float
    low: float
    high: float


def when_maximized(
    folds: Expectation, tuned: float, fitted: int, level: float, limits: tuple[float, float]
) -> Expectation:
    """The interval of a maximized figure, from the cross-fitted `folds` and `fitted` weights."""
    if math.isinf(limits[1] - limits[0]):
        # The formula for optimism needs a metric with a bounded range.
        return folds
    error = (folds.high - folds.low) / (2 * normal_quantile(level))
    optimism = constants.TUNING_OPTIMISM * (math.sqrt(fitted) * error) ** (4 / 3)
    shift = _trust(fitted) * (tuned - optimism - folds.value)
    # The optimism is itself uncertain. That widens only the low side, where a miss does harm.
    optimism_margin = (
        normal_quantile(level)
        * math.sqrt(_trust(fitted))
        * constants.TUNING_OPTIMISM_ERROR
        * optimism
    )
    low = folds.value - math.hypot(folds.value - folds.low, optimism_margin)
    low, high = np.clip([low + shift, folds.high + shift], *limits)
    return _around(folds, low, high)


def when_targeted(folds: Expectation, tuned: Expectation, fitted: int, level: float) -> Expectation:
    """The interval of a targeted share.

    A threshold at the h-th of n rows gives a share that is Beta(h, n + 1 - h) (Wilks, 1941).
    """
    from scipy.special import betaincinv

    rows = _effective_rows(tuned, level)
    mean = folds.value + _trust(fitted) * (tuned.value * rows / (rows + 1) - folds.value)
    tails = [(1 - level) / 2, (1 + level) / 2]
    return _around(folds, *betaincinv(mean * (rows + 1), (1 - mean) * (rows + 1), tails))


def when_calibrated(
    folds: Bounds, change: Floats, fitted: int, rows: float, level: float
) -> Bounds:
    """The interval of a calibration's change in log loss, widened downwards.

    Fitting costs a chi-squared over twice the rows (Akaike, 1974). The folds have fewer rows, so
    their rules pay more than the final rule, by a random amount.
    """
    from scipy.special import ndtr, ndtri

    assert folds.p is not None
    extra = fitted / (2 * rows * (FOLDS - 1))
    noise = normal_quantile(level) * math.sqrt(2 * fitted) / rows
    half_width = np.hypot(change - folds.low, noise) + extra
    # A rise is tested against the lower bound, so its p-value must follow.
    p = 2 * ndtr(ndtri(folds.p / 2) * (change - folds.low) / half_width)
    return replace(folds, low=change - half_width, p=np.where(change > 0, p, folds.p))


def _trust(fitted: int) -> float:
    return constants.TUNING_EQUAL_TRUST / (constants.TUNING_EQUAL_TRUST + fitted)


def _effective_rows(share: Expectation, level: float) -> float:
    """The effective sample size, by solving Wilson's interval for it on its longer side."""
    bound = max(share.low, share.high, key=lambda each: abs(each - share.value))
    if bound == share.value or not 0 < bound < 1:
        return math.nan
    return float(normal_quantile(level) ** 2 * bound * (1 - bound) / (bound - share.value) ** 2)


def _around(folds: Expectation, low: float, high: float) -> Expectation:
    if math.isnan(folds.low + low + high):
        return folds
    return Expectation(folds.value, min(float(low), folds.value), max(float(high), folds.value))
