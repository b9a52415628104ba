"""From what the rows show of a score metric to its interval, and to the test of a difference.

A score metric near its best value falls short by a few bad rows, and a small test set may hold none
of them. So the variance that the rows show is blended with that of imagined misses, which fade as
real ones are seen. The constants were chosen by simulation: see benchmarks/coverage_scores.py.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from classwise._common.arrays import Floats, divide
from classwise._inference.analysis import change_of
from classwise._inference.proportions import normal_quantile, proportion_bounds, quantile
from classwise._inference.scores.draws import Draws
from classwise._inference.spread import Spread

_IMAGINED_MISSES = 2


@dataclass(frozen=True)
class Grounds:
    """Of one figure, or of one for each class, as shares of `scale`."""

    value: Floats
    # The variance that the rows show.
    seen: Floats
    # What a typical miss costs the row that makes it.
    miss: Any
    # The independent rows that the figure rests on, and the largest share that one has in it.
    size: Any
    leverage: Any
    # The independent rows behind a typical term, for Bessel's correction.
    rows: Any
    # The degrees of freedom, where there are clusters.
    freedom: Any
    # How much too high the value may be: in a way that two models share, and in one that they
    # need not.
    bias: Any = 0.0
    own_bias: Any = 0.0
    scale: float = 1.0

    @classmethod
    def of_mean(cls, value: Floats, seen: Floats, miss: float, draws: Draws) -> "Grounds":
        return cls(value, seen, miss, draws.total, draws.leverage, draws.total, draws.freedom)

    @property
    def spread(self) -> Floats:
        """The most that a row's variance can be: that of rows that are either right or wrong."""
        return self.value * (1 - self.value)

    def in_clusters(self, row_variance: Floats, bulk: Any) -> "Grounds":
        """With a miss that hits as much of a cluster of `bulk` rows as the seen misses suggest."""
        bulk = np.maximum(bulk, 1)
        together = np.clip(np.nan_to_num(divide(self.seen, row_variance), nan=np.inf), 1, bulk)
        # A few misses say little of how they clump, so then a miss is a whole cluster's.
        misses = self.spread * self.size * bulk / together / self.miss
        trust = 0.75 * misses / (misses + _IMAGINED_MISSES)
        return replace(self, miss=self.miss * (together / bulk) ** trust)

    def corrected(self, seen: Floats, spread: Floats, caution: float) -> Floats:
        """A variance, raised for the few rows and the few misses that it was estimated from."""
        misses = spread * self.size / self.miss + _IMAGINED_MISSES
        raised: Floats = seen * (1 + 1 / np.maximum(self.rows - 1, 1)) * (1 + caution / misses)
        return raised

    def imagined(self, spread: Floats) -> Floats:
        """The variance that one more row would bring, where it would count for most."""
        variance: Floats = self.leverage**2 * self.miss * (self.miss / 4 + 1.3 * spread)
        return variance


def single_bounds(e: Grounds, level: float) -> tuple[Floats, Floats]:
    """A proportion's interval, on as many right-or-wrong rows as would have the same variance.

    For AUC this is close to Newcombe's interval with no misranked row, and to DeLong's with many.
    """
    variance = e.corrected(e.seen, e.spread, caution=2) + e.imagined(e.spread)
    dispersion = (variance * e.size**2 + (_IMAGINED_MISSES - 1 / 4) * e.miss**2) / (
        e.spread * e.size + _IMAGINED_MISSES * e.miss
    )
    # Right-or-wrong rows are the worst case, unless the rows show worse.
    worst = np.fmax(divide(e.seen, e.spread), e.leverage) * e.size
    dispersion = np.minimum(dispersion, np.maximum(worst, 1))
    size = e.size / dispersion * (normal_quantile(level) / quantile(level, e.freedom)) ** 2
    low, high = proportion_bounds(e.value * size, size, level)
    return (low - e.bias - e.own_bias) * e.scale, high * e.scale


def paired_test(
    before: Grounds, after: Grounds, seen: Floats, level: float
) -> tuple[Floats, Floats, Floats]:
    """The bounds of a change whose rows show a variance of `seen`, and the p-value that agrees."""
    change, spread = change_of(before.value, after.value), (before.spread + after.spread) / 2
    # Midway between the two, so that it does not matter which is the baseline.
    shared = ("miss", "size", "leverage", "rows", *(() if before.freedom is None else ("freedom",)))
    both = replace(before, **{x: (getattr(before, x) + getattr(after, x)) / 2 for x in shared})
    seen = both.corrected(seen / both.scale**2, spread, caution=0.5)
    imagined = both.imagined(spread)
    # When one model makes most of the misses, the change has that model's long tail, on the side
    # away from zero.
    lopsided = np.nan_to_num(divide(np.abs(after.spread - before.spread), 2 * spread))
    tail = 3 * both.miss * both.leverage * lopsided * np.sqrt(seen)
    near, far = (Spread(0.0, seen, each, both.freedom) for each in (imagined, imagined + tail))
    (low, high), (far_low, far_high) = near.bounds(change, level), far.bounds(change, level)
    down = np.maximum(after.bias - before.bias, 0) + after.own_bias
    up = np.maximum(before.bias - after.bias, 0) + before.own_bias
    return (
        (np.where(change < 0, far_low, low) - down) * before.scale,
        (np.where(change > 0, far_high, high) + up) * before.scale,
        near.p(np.maximum(np.abs(change) - np.where(change > 0, down, up), 0)),
    )
