"""The interval of a mean cost, and the paired test of its change.

Both take Student's interval and widen it by the rule of three. Cost often comes from a few large
mistakes, and a test set that holds none of them shows no sign of them in its variance.
"""

import math
from dataclasses import dataclass

import numpy as np

from classwise._common.arrays import Floats
from classwise._inference.labels.sample import LabelSample
from classwise._metrics.cost import cell_costs
from classwise._tally.labels.classes import Classes

# When this many answers changed and none changed back, as when a threshold moves, an unseen row is
# taken to change only as some seen row did.
_TELLING_CHANGES = 20
_SMALLEST_P = 1e-100


@dataclass(frozen=True)
class _Spread:
    variance: float
    df: float
    # How far one unseen row could lower the mean, and how far it could raise it.
    steps: Floats

    @classmethod
    def of(cls, terms: Floats, unseen: Floats, sample: LabelSample, classes: Classes) -> "_Spread":
        """`unseen` has the lowest and the highest term that a row of each class could add."""
        design, total = sample.design, sample.models[0].counts.total
        df = max(design.effective_size - 1, 1)
        variance = design.variance(design.units.totals(terms - design.mean(terms)) / total)
        weights = np.nan_to_num(sample.pseudo_weights[1], nan=1) / total
        moves = (unseen * weights)[:, classes.cost_places[0] >= 0]
        steps = np.maximum([-moves[0].min(), moves[1].max()], 0)
        return cls(variance * (1 + 1 / df), df, steps)

    def reach(self, alpha: float) -> Floats:
        """How far the interval extends below its value, and above it."""
        from scipy.special import stdtrit

        margin = stdtrit(self.df, alpha / 2) * math.sqrt(self.variance)
        return np.asarray(np.hypot(margin, -math.log(alpha) * self.steps))

    def p(self, change: float) -> float:
        """The p-value that agrees with the interval: 1 minus the level at which a bound is 0."""
        low, high = math.log(_SMALLEST_P), 0.0
        for _ in range(50):
            middle = (low + high) / 2
            is_clear = self.reach(math.exp(middle))[int(change < 0)] < abs(change)
            low, high = (low, middle) if is_clear else (middle, high)
        return math.exp(high)


def cost_bounds(value: Floats, sample: LabelSample, classes: Classes) -> tuple[Floats, Floats]:
    terms = cell_costs(sample.models[0], classes)
    spread = _Spread.of(terms, _extremes(classes) - value, sample, classes)
    down, up = spread.reach(1 - sample.level)
    return value - down, value + up


def cost_difference(change: Floats, sample: LabelSample, classes: Classes) -> tuple[Floats, ...]:
    """The bounds, the p-value and the variance of a change in cost."""
    old, new = sample.models
    before, after = np.unique([old.predicted, new.predicted], axis=1)
    moves = {each for each in zip(before, after, strict=True) if each[0] != each[1]}
    is_one_way = not any(each[::-1] in moves for each in moves)
    if not is_one_way or old.cells.rows[old.predicted != new.predicted].sum() < _TELLING_CHANGES:
        unseen = np.ptp(_extremes(classes), axis=0) * [[-1], [1]]
    else:
        unseen = np.zeros((2, len(classes)))
        for code in np.flatnonzero(classes.cost_places[0] >= 0):
            steps = classes.cost_of(code, after) - classes.cost_of(code, before)
            unseen[:, code] = steps.min(), steps.max()
    terms = cell_costs(new, classes) - cell_costs(old, classes)
    spread = _Spread.of(terms, unseen, sample, classes)
    down, up = spread.reach(1 - sample.level)
    p = spread.p(float(change[0]))
    return change - down, change + up, np.array([p]), np.array([spread.variance])


def _extremes(classes: Classes) -> Floats:
    """The lowest and the highest cost of a row of each class."""
    assert classes.costs is not None
    table = classes.costs.table[classes.cost_places[0]]
    return np.array([table.min(axis=1), table.max(axis=1)])
