"""A test that a mean loss has risen between two sets of rows, which holds far out in the tail.

Errors are rare and skewed counts, so a normal test at a level such as 0.0001 rejects many times too
often on few rows. This takes the signed root of the saddlepoint exponent (Daniels, 1954), with each
cell's count as Poisson around the two sets' pooled rates.
"""

from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from classwise._common.arrays import Floats, divide, sum_by
from classwise._tally.counts.confusion import Cells

# The tilts that are tried, in units of one over the standard deviation.
_TILTS = np.geomspace(0.05, 50, 200)


@dataclass(frozen=True)
class Pooled:
    """Two sets of rows over the same cells, as if each class got the same answers in both."""

    # Their weights are each cell's pooled share of its actual class.
    cells: Cells
    # A line for each set: the cells' weights, the weight of one row there, and their class's total.
    weights: Floats
    units: Floats
    supports: Floats

    @classmethod
    def of(cls, before: Cells, after: Cells) -> "Pooled":
        """Both are keyed by "actual" and "predicted". A row's weight is taken from its answer."""
        sides = [before + replace(after, weight=0 * after.weight, squares=0 * after.squares)]
        sides.append(replace(before, weight=0 * before.weight, squares=0 * before.squares) + after)
        actual, predicted = (sides[0].keys[key] for key in ("actual", "predicted"))
        weights = np.array([each.weight for each in sides])
        supports = np.array([sum_by(actual, each)[actual] for each in weights])
        units = np.array(
            [
                np.nan_to_num(
                    divide(sum_by(predicted, each.squares), sum_by(predicted, each.weight)),
                    nan=each.squares.sum() / each.weight.sum(),
                )[predicted]
                for each in sides
            ]
        )
        rates = (weights / units).sum(0) / (supports / units).sum(0)
        rates /= sum_by(actual, rates)[actual]
        return cls(replace(sides[0], weight=rates), weights, units, supports)

    @property
    def mix(self) -> Floats:
        """For each cell, its class's share of the first set, among the classes that both have."""
        shared = self.supports.all(axis=0)
        return np.asarray(self.supports[0] * shared / self.weights[0][shared].sum())

    def p(self, loss: Floats, mix: Floats) -> float:
        """The one-sided p-value of a rise in the mean of each cell's `loss`, at this class mix."""
        actual, rates = self.cells.keys["actual"], self.cells.weight
        centred = loss - sum_by(actual, rates * loss)[actual]
        steps = np.nan_to_num(divide(np.outer([-1, 1], centred * mix), self.supports))
        rise, expected = (steps * self.weights).sum(), rates * self.supports / self.units
        steps = (steps * self.units)[expected > 0]
        expected = expected[expected > 0]
        if rise <= 0 or not (deviation := np.sqrt(expected @ steps**2)):
            return 1
        with np.errstate(over="ignore"):
            exponent = max(t * rise - expected @ np.expm1(t * steps) for t in _TILTS / deviation)
        return NormalDist().cdf(-np.sqrt(2 * max(exponent, 0)))
