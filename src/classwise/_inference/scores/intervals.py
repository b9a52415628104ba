"""From what the rows show of a score metric to its interval, and to the test of a difference.

A score metric near its best value falls short by a few bad rows, and a small test set may hold none
of them. So the variance that the rows show is blended with that of pseudo-misses, which fade as
real ones turn up. The other constants are from simulation: see benchmarks/coverage_scores.py.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from classwise._common.arrays import Floats, divide
from classwise._inference.analysis import change_of
from classwise._inference.design import EffectiveSizes
from classwise._inference.proportions import normal_quantile, proportion_bounds, quantile
from classwise._inference.uncertainty import Uncertainty

# As in Agresti and Coull's (1998) interval at 95%.
_PSEUDO_MISSES = 2


@dataclass(frozen=True)
class ScoreEstimate:
    """What the interval of a figure needs, or of one for each class, as shares of `scale`."""

    value: Floats
    # The variance that the rows show.
    observed: Floats
    # What a typical miss costs the row that makes it.
    miss: Any
    # The independent rows that the figure rests on, and the largest share that one has in it.
    size: Any
    leverage: Any
    # The independent rows behind a typical term, for Bessel's correction.
    rows: Any
    # The degrees of freedom, unless the design is simple.
    df: Any
    # How much too high the value may be: in a way that two models share, and in one that they
    # need not.
    bias: Any = 0.0
    own_bias: Any = 0.0
    scale: float = 1.0

    @classmethod
    def of_mean(
        cls, value: Floats, observed: Floats, miss: float, sizes: EffectiveSizes
    ) -> "ScoreEstimate":
        return cls(value, observed, miss, sizes.total, sizes.leverage, sizes.total, sizes.df)

    @property
    def binomial(self) -> Floats:
        """The most that a row's variance can be: that of rows that are either right or wrong."""
        return self.value * (1 - self.value)

    def in_units(self, row_variance: Floats, bulk: Any) -> "ScoreEstimate":
        """With a miss that hits as much of a unit of `bulk` rows as the real misses suggest."""
        bulk = np.maximum(bulk, 1)
        together = np.clip(np.nan_to_num(divide(self.observed, row_variance), nan=np.inf), 1, bulk)
        # A few misses say little of how they clump, so then a miss is a whole unit's.
        misses = self.binomial * self.size * bulk / together / self.miss
        shrinkage = 0.75 * misses / (misses + _PSEUDO_MISSES)
        return replace(self, miss=self.miss * (together / bulk) ** shrinkage)

    def corrected(self, observed: Floats, binomial: Floats, caution: float) -> Floats:
        """A variance, raised for the few rows and the few misses that it was estimated from."""
        misses = binomial * self.size / self.miss + _PSEUDO_MISSES
        raised: Floats = observed * bessel_factor(self.rows) * (1 + caution / misses)
        return raised

    def pseudo_variance(self, binomial: Floats) -> Floats:
        """The variance that one more row would bring, where it would count for most."""
        variance: Floats = self.leverage**2 * self.miss * (self.miss / 4 + 1.3 * binomial)
        return variance


def bessel_factor(rows: Any) -> Any:
    return 1 + 1 / np.maximum(rows - 1, 1)


def single_bounds(figure: ScoreEstimate, level: float) -> tuple[Floats, Floats]:
    """A proportion's interval, on as many right-or-wrong rows as would have the same variance.

    For AUC it is near Newcombe's (2006) with no misranked row, and near DeLong's with many.
    """
    variance = figure.corrected(
        figure.observed, figure.binomial, caution=2
    ) + figure.pseudo_variance(figure.binomial)
    dispersion = (variance * figure.size**2 + (_PSEUDO_MISSES - 1 / 4) * figure.miss**2) / (
        figure.binomial * figure.size + _PSEUDO_MISSES * figure.miss
    )
    # Right-or-wrong rows are the worst case, unless the rows show worse.
    worst = np.fmax(divide(figure.observed, figure.binomial), figure.leverage) * figure.size
    dispersion = np.minimum(dispersion, np.maximum(worst, 1))
    size = figure.size / dispersion * (normal_quantile(level) / quantile(level, figure.df)) ** 2
    low, high = proportion_bounds(figure.value * size, size, level)
    return (low - figure.bias - figure.own_bias) * figure.scale, high * figure.scale


def paired_test(
    before: ScoreEstimate, after: ScoreEstimate, observed: Floats, level: float
) -> tuple[Floats, Floats, Floats]:
    """The bounds of a change with an `observed` variance, and the p-value that agrees."""
    change, binomial = change_of(before.value, after.value), (before.binomial + after.binomial) / 2
    # Midway between the two, so that it does not matter which is the baseline.
    shared = ("miss", "size", "leverage", "rows", *(() if before.df is None else ("df",)))
    both = replace(before, **{x: (getattr(before, x) + getattr(after, x)) / 2 for x in shared})
    observed = both.corrected(observed / both.scale**2, binomial, caution=0.5)
    pseudo = both.pseudo_variance(binomial)
    # When one model makes most of the misses, the change has that model's long tail, on the side
    # away from zero.
    lopsided = np.nan_to_num(divide(np.abs(after.binomial - before.binomial), 2 * binomial))
    tail = 3 * both.miss * both.leverage * lopsided * np.sqrt(observed)
    near, far = (Uncertainty(0.0, observed, each, both.df) for each in (pseudo, pseudo + tail))
    (low, high), (far_low, far_high) = near.bounds(change, level), far.bounds(change, level)
    down = np.maximum(after.bias - before.bias, 0) + after.own_bias
    up = np.maximum(before.bias - after.bias, 0) + before.own_bias
    return (
        (np.where(change < 0, far_low, low) - down) * before.scale,
        (np.where(change > 0, far_high, high) + up) * before.scale,
        near.p(np.maximum(np.abs(change) - np.where(change > 0, down, up), 0)),
    )
