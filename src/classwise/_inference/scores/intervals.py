"""From what the rows show of a score metric to its interval, and to the test of a difference.

A score metric near its best value falls short by a few bad rows, and a small test set may hold none
of them. So an interval adds an allowance for unseen misses to the variance that the rows show,
which outweighs it as real ones turn up. The constants are from simulation: see
benchmarks/coverage_scores.py.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from classwise._common.arrays import Floats, divide
from classwise._inference.analysis import change_of
from classwise._inference.design import EffectiveSizes
from classwise._inference.proportions import normal_quantile, proportion_bounds, quantile
from classwise._inference.uncertainty import Uncertainty

# Added to a count of misses, as in Agresti and Coull's (1998) interval at 95%.
_PSEUDO_MISSES = 2
_ROUNDING = 1e-13
# The largest share of a rare class's labels that its AUC's interval allows to be wrong.
_MOST_WRONG_LABELS = 0.25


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
    # As in `Ranked`.
    sway: float = 1
    full_size: float = 1

    @classmethod
    def of_mean(
        cls, value: Floats, observed: Floats, miss: float, sizes: EffectiveSizes
    ) -> "ScoreEstimate":
        return cls(value, observed, miss, sizes.total, sizes.leverage, sizes.total, sizes.df)

    @property
    def binomial(self) -> Floats:
        """The most that a row's variance can be: that of rows that are either right or wrong."""
        variance = self.value * (1 - self.value)
        # Sums of weights leave a perfect figure a hair from its end, and ratios of that are noise.
        return variance * (variance > _ROUNDING)

    @property
    def unseen_miss(self) -> Floats:
        """The miss to allow for, whether or not the rows show one."""
        # Wrong labels seldom spare a class, so large misses in any class count for all of them.
        typical = divide(
            np.nansum(self.observed / self.leverage**2), np.nansum(self.binomial / self.leverage)
        )
        miss = np.clip(0.85 * np.nan_to_num(typical), self.miss, 1.4 * self.miss)
        # In full, it would take much of a tiny class to be bad though all its rows look perfect.
        share = np.sqrt(self.size / self.full_size) + 1.4 * np.sqrt(self.binomial)
        # Many real misses make it needless, unless a rare row can cost far more than they did.
        seen = self.observed * (self.size / self.miss) ** 2 if self.sway == 1 else 0
        return np.asarray(miss * np.minimum(share, 1) / np.sqrt(1 + seen / 10))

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


def bessel_factor(rows: Any) -> Any:
    return 1 + 1 / np.maximum(rows - 1, 1)


def single_bounds(figure: ScoreEstimate, level: float) -> tuple[Floats, Floats]:
    """What the rows show and what they may hide, combined as two independent errors are.

    For AUC it is DeLong's interval with many misranked rows, and like the rule of three with none.
    """
    binomial, z, t = figure.binomial, normal_quantile(level), quantile(level, figure.df)
    variance = figure.corrected(figure.observed, binomial, caution=0.6)
    variance += 1.6 * figure.leverage**2 * figure.miss * binomial
    # The most variance to expect for each unit of `binomial`: that of right-or-wrong rows.
    worst = np.fmax(divide(figure.observed, binomial), np.fmax(figure.leverage, 1 / figure.size))
    worst *= figure.sway
    # Wilson's skew suits right-or-wrong rows, and is too strong for a sum of unequal losses.
    skew = np.clip(divide(variance, binomial * worst), 0.5, 1)
    unseen = z**2 * figure.unseen_miss / figure.size

    def reach(room: Floats) -> Floats:
        """From the value towards an end of the range that lies `room` away."""

        def wilson(size: Floats) -> Floats:
            size = size * (z / t) ** 2
            return room - proportion_bounds(room * size, size, level)[0]

        seen = skew * wilson(divide(binomial, variance)) + (1 - skew) * t * np.sqrt(variance)
        both = np.hypot(np.nan_to_num(seen), room * unseen / (1 + unseen))
        return np.asarray(np.minimum(both, wilson(1 / worst)))

    low = figure.value - reach(figure.value) - figure.bias - figure.own_bias
    if figure.full_size > 1:
        low = np.minimum(low, _with_wrong_labels(figure, level))
    return low * figure.scale, (figure.value + reach(1 - figure.value)) * figure.scale


def _with_wrong_labels(figure: ScoreEstimate, level: float) -> Floats:
    """The AUC if as many labels were wrong as a rare class's rows could all miss by chance.

    Such rows rank at random. The allowance fades out by twice the `full_size`.
    """
    hidden = np.minimum(1 - (1 - level) ** (1 / figure.size), _MOST_WRONG_LABELS)
    hidden *= np.clip(2 - figure.size / figure.full_size, 0, 1)
    return np.asarray(figure.value - hidden * (figure.value - 0.5))


def paired_test(
    before: ScoreEstimate, after: ScoreEstimate, observed: Floats, level: float
) -> tuple[Floats, Floats, Floats]:
    """The bounds of a change with an `observed` variance, and the p-value that agrees."""
    change, binomial = change_of(before.value, after.value), (before.binomial + after.binomial) / 2
    # Midway between the two, so that it does not matter which is the baseline.
    shared = ("miss", "size", "leverage", "rows", *(() if before.df is None else ("df",)))
    both = replace(before, **{x: (getattr(before, x) + getattr(after, x)) / 2 for x in shared})
    observed = both.corrected(observed / both.scale**2, binomial, caution=0.5)
    # One more row: a miss of one model alone, or a change as large as these models' others.
    unlike = np.fmin(divide(observed, before.observed + after.observed), 1)
    pseudo = both.leverage**2 * both.miss * (both.miss / 4 + binomial * (0.2 + 0.7 * unlike))
    # When one model makes most of the misses, the change has that model's long tail, on the side
    # away from zero.
    lopsided = np.nan_to_num(divide(np.abs(after.binomial - before.binomial), 2 * binomial))
    step = both.miss * both.leverage * lopsided
    tail = step * (step + 1.5 * np.sqrt(observed))
    near, far = (Uncertainty(0.0, observed, each, both.df) for each in (pseudo, pseudo + tail))
    (low, high), (far_low, far_high) = near.bounds(change, level), far.bounds(change, level)
    down, up = _excess_bias(after, before), _excess_bias(before, after)
    return (
        (np.where(change < 0, far_low, low) - down) * before.scale,
        (np.where(change > 0, far_high, high) + up) * before.scale,
        near.p(np.maximum(np.abs(change) - np.where(change > 0, down, up), 0)),
    )


def _excess_bias(figure: ScoreEstimate, other: ScoreEstimate) -> Any:
    """How much more than the other a figure may be too high. At least half an own bias is real."""
    shared, own = figure.bias - other.bias, figure.own_bias - other.own_bias / 2
    return np.maximum(shared, 0) + np.maximum(own, 0)
