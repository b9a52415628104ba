"""Which groups' accuracy differs from the other rows' by more than chance allows."""

import numpy as np

from classwise._common.arrays import Floats, divide, sum_by
from classwise._inference.design import SamplingDesign, kish_size
from classwise._inference.multiplicity import holm
from classwise._tally.counts.cells import Cells


def group_p_values(cells: Cells) -> Floats:
    """For each group code, a two-sided p-value with Holm's correction for the number of groups."""
    group, is_right = cells.keys["group"], cells.keys["actual"] == cells.keys["predicted"]
    weight = sum_by(group, cells.weight)
    # Rao and Scott's (1981) first-order correction: counts over the design effect.
    effect = SamplingDesign(cells).design_effect(is_right.astype(float))
    rows = kish_size(weight, sum_by(group, cells.squares)) / effect
    errors = rows * np.bincount(group, cells.weight * ~is_right) / weight
    p = _hypergeometric_p(errors, rows, errors.sum(), rows.sum())
    # Two groups make one test, seen from both sides.
    return np.full(2, p.max()) if len(p) == 2 else holm(p)


def _hypergeometric_p(events: Floats, drawn: Floats, all_events: float, total: float) -> Floats:
    """Fisher's test through the binomial of equal mean and variance (Sandiford, 1960), which
    takes fractional counts and any size."""
    from scipy.special import betainc

    # The match is close when the event and the side drawn are the rarer ones.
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
