"""Exact binomial tests that a share meets its target on new rows."""

import math
from dataclasses import dataclass

import numpy as np

from classwise._common.arrays import Floats, Ints, divide


@dataclass(frozen=True)
class Guarantee:
    """A test that hits over trials meets a target. Both are sums of weights."""

    target: float
    # The chance allowed of passing a rule that misses the target.
    risk: float
    # The weight that counts as one independent row.
    row_weight: float
    # The most trials that a good rule can be expected to have.
    room: float

    def bound(self, hits: Floats, trials: Floats) -> Floats:
        """Clopper and Pearson's (1934) one-sided lower bound, at the effective size."""
        from scipy.special import betaincinv

        hits, misses = hits / self.row_weight, np.maximum(trials - hits, 0) / self.row_weight
        return np.asarray(np.nan_to_num(betaincinv(hits, misses + 1, self.risk)) * (hits > 0))

    def walk(self, shortfalls: Floats, trials: Floats) -> Floats:
        """Fixed-sequence testing, from few trials to many: all tests fail after the first failure.

        The sequence starts with enough trials to bear a few misses, or the first miss would end it.
        """
        perfect = self.row_weight * math.log(self.risk) / math.log(max(self.target, 1e-9))
        start = min(3 * perfect, max(perfect + self.row_weight, self.room / 2), trials.max())
        order = np.argsort(trials, kind="stable")
        order = order[trials[order] >= start]
        walked = shortfalls + 1
        walked[order] = np.maximum.accumulate(shortfalls[order])
        return walked

    def growth(self, hits: float, trials: float) -> float:
        """The factor by which the rows must grow for this share to pass; infinite if none does."""
        times = 1.02 ** np.arange(1, 800)
        if not divide(np.array(hits), np.array(trials)) > self.target:
            return math.inf
        passes = self.bound(hits * times, trials * times) >= self.target
        return float(times[passes].min(initial=math.inf))


def steps(count: int) -> Ints:
    """Ranks from 0 to `count`, half a percent apart. A fixed sequence must ignore the labels."""
    ranks = np.geomspace(1, count + 1, int(200 * math.log(count + 1)) + 2).round() - 1
    return np.unique(ranks.astype(np.intp))
