"""Test whether a figure differs between each group and the other rows."""

from collections.abc import Callable

import numpy as np

from classwise._common.arrays import Array, Floats, divide, sum_by
from classwise._inference.design import SamplingDesign, kish_size
from classwise._inference.significance import holm
from classwise._tally.counts.confusion import Cells

# Per-class metrics that are monotone in the accuracy on a subset of rows. Each function selects
# that subset from two masks: the row belongs to the class, and the row is predicted as it.
SHARES: dict[str, Callable[[Array, Array], Array]] = {
    **dict.fromkeys(("recall", "fnr"), lambda actual, _: actual),
    **dict.fromkeys(("specificity", "fpr"), lambda actual, _: ~actual),
    **dict.fromkeys(("f1", "jaccard"), lambda actual, predicted: actual | predicted),
    "precision": lambda _, predicted: predicted,
    "npv": lambda _, predicted: ~predicted,
}


def class_p_values(cells: Cells, metric: str, code: int) -> Floats:
    """The `group_p_values` of one class's metric, which must be in `SHARES`."""
    actual, predicted = (cells.keys[key] == code for key in ("actual", "predicted"))
    among = SHARES[metric](actual, predicted)
    return group_p_values(cells[among], (actual == predicted)[among])


def group_p_values(cells: Cells, is_right: Array | None = None) -> Floats:
    """For each group code, a two-sided p-value for its share of right answers, with Holm's
    correction for the number of groups. It is NaN for a group without rows."""
    group = cells.keys["group"]
    if len(np.unique(group)) < 2:
        return np.empty(0)
    if is_right is None:
        is_right = cells.keys["actual"] == cells.keys["predicted"]
    weight = sum_by(group, cells.weight)
    # Rao and Scott's (1981) first-order correction: counts over the design effect.
    effect = SamplingDesign(cells).design_effect(is_right.astype(float))
    p, has_rows = np.full(len(weight), np.nan), weight > 0
    rows = kish_size(weight[has_rows], sum_by(group, cells.squares)[has_rows]) / effect
    errors = rows * np.bincount(group, cells.weight * ~is_right)[has_rows] / weight[has_rows]
    p[has_rows] = _hypergeometric_p(errors, rows, errors.sum(), rows.sum())
    return _corrected(p)


def others_mean(values: Floats, weights: Floats) -> Floats:
    """For each group, the weighted mean of the other groups' defined values."""
    weights = np.where(np.isnan(values), 0, weights)
    sums = weights * np.nan_to_num(values)
    return divide(sums.sum() - sums, weights.sum() - weights)


def interval_p_values(estimates: Floats, weights: Floats, whole: float, level: float) -> Floats:
    """A p-value for each group and any metric, from the groups' values and bounds.

    It uses the method of variance estimates recovery (Zou and Donner, 2008). `whole` is the figure
    on all rows.
    """
    from scipy.special import ndtr, ndtri

    value, low, high = estimates.T
    weights = np.where(np.isnan(estimates).any(axis=1), 0, weights)
    rest = weights.sum() - weights
    gap = value - others_mean(value, weights)
    # Small groups bias a figure such as ECE, so the figure on all rows must show the gap too.
    from_whole = divide((value - whole) * weights.sum(), rest) * np.sign(gap)
    below, above = (value - low) ** 2, (high - value) ** 2

    def of_others(squares: Floats) -> Floats:
        parts = weights**2 * np.nan_to_num(squares)
        return divide(parts.sum() - parts, rest**2)

    margin = np.sqrt(np.where(gap > 0, below + of_others(above), above + of_others(below)))
    z = divide(np.clip(from_whole, 0, np.abs(gap)), margin) * ndtri((1 + level) / 2)
    return _corrected(2 * ndtr(-z))


def _corrected(p: Floats) -> Floats:
    is_test = ~np.isnan(p)
    # Two groups make one test, seen from both sides.
    return np.where(is_test, p[is_test].max(), np.nan) if is_test.sum() == 2 else holm(p)


def _hypergeometric_p(events: Floats, drawn: Floats, all_events: float, total: float) -> Floats:
    """Fisher's test through the binomial of equal mean and variance (Sandiford, 1960), which
    takes fractional counts and any size."""
    from scipy.special import betainc

    # The approximation is best for the rarer event and the smaller side, so swap to those.
    if 2 * all_events > total:
        events, all_events = drawn - events, total - all_events
    is_most = 2 * drawn > total
    events = np.where(is_most, all_events - events, events).clip(0)
    drawn = np.where(is_most, total - drawn, drawn)
    chance = (1 - (total - drawn) * (total - all_events) / (total * max(total - 1, 1))).clip(0, 1)
    trials = np.maximum(divide(drawn * all_events / total, chance), events)
    with np.errstate(invalid="ignore"):
        at_least = np.where(events > 0, betainc(events, trials - events + 1, chance), 1)
        at_most = np.where(events < trials, betainc(trials - events, events + 1, 1 - chance), 1)
    p: Floats = np.minimum(1, 2 * np.minimum(at_least, at_most))
    return p
