"""The interval for what a rule will do on new rows.

Cross-fitting tests the folds' rules, and the user gets another. Its gap to the figure on the tuned
rows estimates the optimism of tuning, but with noise that no interval of the rows allows for: where
the folds' rules happen to do badly, the final rule does no worse. So the gap is shrunk towards what
theory expects of it, and the interval is placed accordingly.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from classwise._common.arrays import Floats
from classwise._inference.analysis import Bounds
from classwise._inference.proportions import normal_quantile
from classwise._tuning.folds import FOLDS

# The best of all cuts gains by luck in proportion to the 4/3 power of the standard error (Kim and
# Pollard, 1990). The factor is from simulation.
_OPTIMISM = 2.25
# By about this share, that misjudges a given model.
_THEORY_ERRS = 0.3
# The gap's own noise is about half a standard error, and theory errs by half that for one weight.
# So they earn equal trust at this many weights, and among many the folds have the last word.
_EQUAL_TRUST = 4


class Promise(NamedTuple):
    value: float
    low: float
    high: float


def when_maximized(
    folds: Promise, tuned: float, fitted: int, level: float, limits: tuple[float, float]
) -> Promise:
    """`folds` is the cross-fitted figure, and `fitted` counts the weights that were free."""
    if math.isinf(limits[1] - limits[0]):
        # Such a figure has no scale on which to expect anything.
        return folds
    error = (folds.high - folds.low) / (2 * normal_quantile(level))
    optimism = _OPTIMISM * (math.sqrt(fitted) * error) ** (4 / 3)
    shift = _trust(fitted) * (tuned - optimism - folds.value)
    # Some doubt about the optimism remains. It goes to the low side, where a miss does harm.
    doubt = normal_quantile(level) * math.sqrt(_trust(fitted)) * _THEORY_ERRS * optimism
    low = folds.value - math.hypot(folds.value - folds.low, doubt)
    low, high = np.clip([low + shift, folds.high + shift], *limits)
    return _around(folds, low, high)


def when_targeted(folds: Promise, tuned: Promise, fitted: int, level: float) -> Promise:
    """A cut at the h-th of n rows leaves a share that is Beta(h, n + 1 - h) (Wilks, 1941)."""
    from scipy.special import betaincinv

    rows = _effective_rows(tuned, level)
    mean = folds.value + _trust(fitted) * (tuned.value * rows / (rows + 1) - folds.value)
    tails = [(1 - level) / 2, (1 + level) / 2]
    return _around(folds, *betaincinv(mean * (rows + 1), (1 - mean) * (rows + 1), tails))


def when_calibrated(
    folds: Bounds, change: Floats, fitted: int, rows: float, level: float
) -> Bounds:
    """The final rule's change in log loss may lie below that of the folds' rules.

    Fitting costs a chi-squared over twice the rows (Akaike, 1974). The folds have fewer rows, so
    they pay more, and their luck in that is not the final rule's.
    """
    from scipy.special import ndtr, ndtri

    assert folds.p is not None
    extra = fitted / (2 * rows * (FOLDS - 1))
    luck = normal_quantile(level) * math.sqrt(2 * fitted) / rows
    reach = np.hypot(change - folds.low, luck) + extra
    # A rise is tested against the lower bound, so its p-value must follow.
    p = 2 * ndtr(ndtri(folds.p / 2) * (change - folds.low) / reach)
    return replace(folds, low=change - reach, p=np.where(change > 0, p, folds.p))


def _trust(fitted: int) -> float:
    return _EQUAL_TRUST / (_EQUAL_TRUST + fitted)


def _effective_rows(share: Promise, level: float) -> float:
    """Wilson's interval solved for the rows, on its longer side. It carries the sampling design."""
    bound = max(share.low, share.high, key=lambda each: abs(each - share.value))
    if bound == share.value or not 0 < bound < 1:
        return math.nan
    return float(normal_quantile(level) ** 2 * bound * (1 - bound) / (bound - share.value) ** 2)


def _around(folds: Promise, low: float, high: float) -> Promise:
    if math.isnan(folds.low + low + high):
        return folds
    return Promise(folds.value, min(float(low), folds.value), max(float(high), folds.value))
