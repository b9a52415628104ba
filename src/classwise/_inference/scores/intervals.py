"""Intervals and paired tests for score metrics, from a value and its observed variance.

A nearly perfect score metric falls short because of a few bad rows, here called misses, and a small
test set may hold none. So an allowance for unseen misses is added to the observed variance, and
fades as real misses turn up.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from classwise._common.arrays import Floats, divide
from classwise._inference.analysis import change_of
from classwise._inference.design import EffectiveSizes
from classwise._inference.intervals import (
    Uncertainty,
    normal_quantile,
    proportion_bounds,
    quantile,
)
from classwise._metrics import interval_constants as constants

_ROUNDING = 1e-13


@dataclass(frozen=True)
class ScoreEstimate:
    """The inputs to a figure's interval, or to each class's. Values are divided by `scale`."""

    value: Floats
    # The observed variance.
    observed: Floats
    # What a typical miss costs the row that makes it.
    miss: Any
    # The figure's effective sample size, and the largest share that one unit has in it.
    size: Any
    leverage: Any
    # The independent rows behind a typical term, for Bessel's correction.
    rows: Any
    # The degrees of freedom, unless the design is simple.
    df: Any
    # Upward biases: one that may cancel between two models, and one that need not.
    bias: Any = 0.0
    own_bias: Any = 0.0
    scale: float = 1.0
    # These two are explained in `CurveMetric`.
    relative_leverage: float = 1
    full_size: float = 1

    @classmethod
    def of_mean(
        cls, value: Floats, observed: Floats, miss: float, sizes: EffectiveSizes
    ) -> "ScoreEstimate":
        return cls(value, observed, miss, sizes.total, sizes.leverage, sizes.total, sizes.df)

    @property
    def binomial(self) -> Floats:
        """The Bernoulli variance, which is the largest that a term between 0 and 1 can have."""
        variance = self.value * (1 - self.value)
        # Rounding leaves a perfect weighted figure just short of 1, so treat that as 0.
        return variance * (variance > _ROUNDING)

    @property
    def unseen_miss(self) -> Floats:
        """The size of the miss to allow for, whether or not the rows show one."""
        # Wrong labels seldom spare a class, so large misses in any class count for all of them.
        typical = divide(
            np.nansum(self.observed / self.leverage**2), np.nansum(self.binomial / self.leverage)
        )
        miss = np.clip(
            constants.SHARED_MISS * np.nan_to_num(typical),
            self.miss,
            constants.LARGEST_MISS * self.miss,
        )
        # A tiny class gets only part of it, or most of the class would be assumed bad.
        share = np.sqrt(self.size / self.full_size) + constants.SMALL_CLASS_MISS * np.sqrt(
            self.binomial
        )
        # Observed misses replace the allowance, unless a rare row can cost far more than they did.
        seen = self.observed * (self.size / self.miss) ** 2 if self.relative_leverage == 1 else 0
        return np.asarray(miss * np.minimum(share, 1) / np.sqrt(1 + seen / constants.FADING_MISSES))

    def in_units(self, row_variance: Floats, cluster_size: Any) -> "ScoreEstimate":
        """Scale the miss to the part of a cluster that observed misses tend to affect."""
        cluster_size = np.maximum(cluster_size, 1)
        together = np.clip(
            np.nan_to_num(divide(self.observed, row_variance), nan=np.inf), 1, cluster_size
        )
        # Few misses say little about their correlation, so assume a whole cluster is missed.
        misses = self.binomial * self.size * cluster_size / together / self.miss
        shrinkage = constants.CLUSTER_SHRINKAGE * misses / (misses + constants.PSEUDO_MISSES)
        return replace(self, miss=self.miss * (together / cluster_size) ** shrinkage)

    def corrected(self, observed: Floats, binomial: Floats, inflation: float) -> Floats:
        """A variance, raised for the few rows and the few misses that it was estimated from."""
        misses = binomial * self.size / self.miss + constants.PSEUDO_MISSES
        raised: Floats = observed * bessel_factor(self.rows) * (1 + inflation / misses)
        return raised


def bessel_factor(rows: Any) -> Any:
    return 1 + 1 / np.maximum(rows - 1, 1)


def single_bounds(figure: ScoreEstimate, level: float) -> tuple[Floats, Floats]:
    """One model's interval: the observed error and the unseen misses, added in quadrature.

    For AUC it is DeLong's interval with many misranked rows, and like the rule of three with none.
    """
    binomial, z, t = figure.binomial, normal_quantile(level), quantile(level, figure.df)
    variance = figure.corrected(figure.observed, binomial, constants.VARIANCE_INFLATION)
    variance += constants.PSEUDO_VARIANCE * figure.leverage**2 * figure.miss * binomial
    # Worst case: the variance per unit of `binomial` if every row were either right or wrong.
    worst = np.fmax(divide(figure.observed, binomial), np.fmax(figure.leverage, 1 / figure.size))
    worst *= figure.relative_leverage
    # Wilson's skew suits right-or-wrong rows, and is too strong for a sum of unequal losses.
    skew = np.clip(divide(variance, binomial * worst), constants.MIN_SKEW, 1)
    unseen = z**2 * figure.unseen_miss / figure.size

    def half_width(room: Floats) -> Floats:
        """The half-width towards an end of the range that lies `room` from the value."""

        def wilson(size: Floats) -> Floats:
            size = size * (z / t) ** 2
            return room - proportion_bounds(room * size, size, level)[0]

        seen = skew * wilson(divide(binomial, variance)) + (1 - skew) * t * np.sqrt(variance)
        both = np.hypot(np.nan_to_num(seen), room * unseen / (1 + unseen))
        return np.asarray(np.minimum(both, wilson(1 / worst)))

    low = figure.value - half_width(figure.value) - figure.bias - figure.own_bias
    if figure.full_size > 1:
        low = np.minimum(low, _with_wrong_labels(figure, level))
    return low * figure.scale, (figure.value + half_width(1 - figure.value)) * figure.scale


def _with_wrong_labels(figure: ScoreEstimate, level: float) -> Floats:
    """The AUC if as many labels were wrong as a rare class's rows could all miss by chance.

    Such rows rank at random. The allowance fades out by twice the `full_size`.
    """
    hidden = np.minimum(1 - (1 - level) ** (1 / figure.size), constants.MOST_WRONG_LABELS)
    hidden *= np.clip(2 - figure.size / figure.full_size, 0, 1)
    return np.asarray(figure.value - hidden * (figure.value - 0.5))


def paired_test(
    before: ScoreEstimate, after: ScoreEstimate, observed: Floats, level: float
) -> tuple[Floats, Floats, Floats]:
    """The bounds of a change with an `observed` variance, and the p-value that agrees."""
    change, binomial = change_of(before.value, after.value), (before.binomial + after.binomial) / 2
    # Average the two models' inputs, so that swapping them only flips the sign.
    shared = ("miss", "size", "leverage", "rows", *(() if before.df is None else ("df",)))
    both = replace(before, **{x: (getattr(before, x) + getattr(after, x)) / 2 for x in shared})
    observed = both.corrected(
        observed / both.scale**2, binomial, constants.PAIRED_VARIANCE_INFLATION
    )
    # The pseudo-row is a miss by one model alone, or a change of the size already observed.
    unlike = np.fmin(divide(observed, before.observed + after.observed), 1)
    typical = binomial * (
        constants.PAIRED_PSEUDO_VARIANCE + constants.PAIRED_UNLIKE_VARIANCE * unlike
    )
    pseudo = both.leverage**2 * both.miss * (constants.PAIRED_LONE_MISS * both.miss + typical)
    # When one model makes most of the misses, the change has that model's long tail, on the side
    # away from zero.
    lopsided = np.nan_to_num(divide(np.abs(after.binomial - before.binomial), 2 * binomial))
    step = both.miss * both.leverage * lopsided
    tail = step * (step + constants.PAIRED_TAIL * np.sqrt(observed))
    near, far = (Uncertainty(0.0, observed, each, both.df) for each in (pseudo, pseudo + tail))
    (low, high), (far_low, far_high) = near.bounds(change, level), far.bounds(change, level)
    down, up = _excess_bias(after, before), _excess_bias(before, after)
    return (
        (np.where(change < 0, far_low, low) - down) * before.scale,
        (np.where(change > 0, far_high, high) + up) * before.scale,
        near.p(np.maximum(np.abs(change) - np.where(change > 0, down, up), 0)),
    )


def _excess_bias(figure: ScoreEstimate, other: ScoreEstimate) -> Any:
    """How much more upward bias a figure may have than the other.

    At least half of the other's `own_bias` is taken to be real.
    """
    shared, own = figure.bias - other.bias, figure.own_bias - other.own_bias / 2
    return np.maximum(shared, 0) + np.maximum(own, 0)
