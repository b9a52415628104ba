"""Intervals from variance components: the sampling of test rows, and the training seed.

The components are recovered from existing intervals (MOVER: Zou and Donner, 2008), so they serve
any metric and any sampling design, and keep their asymmetry.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from classwise._common.arrays import Floats, divide
from classwise._inference.analysis import Bounds, fitted
from classwise._inference.intervals import normal_quantile


@dataclass(frozen=True)
class SeedSpread:
    """How a figure varies over the runs of one recipe."""

    # The variance over runs, and its run-by-row interaction: each run errs on different rows, so
    # the runs' figures would differ even if the models were equally good.
    variance: Floats
    interaction: Floats
    runs: int
    # The factor on these variances: 1 / runs for a mean, plus 1 to predict a single new run.
    share: float


def recovered_variances(value: Floats, bounds: Bounds, level: float) -> Floats:
    """The variance that an interval implies below its value, and that above it."""
    return (np.array([value - bounds.low, bounds.high - value]) / normal_quantile(level)) ** 2


def averaged(rows: Floats, interaction: Floats, least: float) -> Floats:
    """The sampling variances of a mean over runs, less the `interaction` that averaging removes.

    Both sides shrink in proportion, to no less than the share `least`, so an interval near the end
    of a metric's range keeps its short side.
    """
    kept: Floats = rows * np.fmax(1 - divide(interaction, rows.mean(axis=0)), least)
    return kept


def moderated(variance: Floats, interaction: Floats) -> Floats:
    """Each class's variance over runs, raised halfway to what the classes together suggest.

    Among many classes, a few runs agree on one by chance, and a new run would then seem to break
    it. This borrows strength as Smyth's (2004) moderated t does, but never lowers a variance.
    """
    is_known = ~np.isnan(variance + interaction)
    if is_known.sum() < 2:
        return variance
    scale = interaction if interaction[is_known].any() else np.ones(len(variance))
    typical = scale * variance[is_known].sum() / scale[is_known].sum()
    raised: Floats = np.where(typical > variance, (variance + typical) / 2, variance)
    return raised


def combined(
    value: Floats,
    rows: Floats,
    seeds: Sequence[SeedSpread],
    level: float,
    limits: tuple[float, float],
    *,
    tested: bool = False,
) -> Bounds:
    """Banerjee's (1961) interval: the rows' variance takes z, and the seeds' takes Student's t.

    `rows` has a variance below and one above, each with the seeds' share of the interaction in it.
    One Satterthwaite's df for the sum would cover only 84% with two runs, and 91% with three.
    """
    z, seeds = normal_quantile(level), [each for each in seeds if each.runs > 1]
    if not seeds:
        excess = floor = np.zeros(len(value))
        df, t = excess + 1, excess + z
    else:
        from scipy.special import stdtrit

        parts = np.nan_to_num([each.share * each.variance for each in seeds])
        degrees = np.array([[each.runs - 1] for each in seeds])
        # The Welch-Satterthwaite degrees of freedom of the recipes' variances.
        df = np.fmax(divide(parts.sum(0) ** 2, (parts**2 / degrees).sum(0)), degrees.min())
        t = -stdtrit(df, (1 - level) / 2)
        subtracted = _interaction_share(df)
        interaction = np.nan_to_num([each.share * each.interaction for each in seeds])
        excess = np.maximum(parts - subtracted * interaction, 0).sum(0)
        floor = np.minimum((1 - subtracted) * interaction.sum(0), rows.min(0))
    known = rows - floor
    below, above = np.sqrt(z * z * known + np.maximum(t * t * excess, z * z * floor))
    bounds = fitted(value - below, value + above, np.where(np.isnan(below), np.nan, value), limits)
    if not tested:
        return bounds
    towards_zero = np.where(value > 0, known[0], known[1])
    return replace(bounds, p=np.where(value == 0, 1, _p(value, towards_zero, floor, excess, df)))


def beyond_rows(variance: Floats, interaction: Floats, runs: int) -> Floats:
    """The seed's variance component: the variance over runs, less the interaction."""
    return np.maximum(variance - _interaction_share(np.array(runs - 1.0)) * interaction, 0)


def _interaction_share(df: Floats) -> Floats:
    """The share of the interaction to subtract from the variance over runs.

    The variance of a few runs often falls below the interaction by chance, which would hide the
    seed's effect. So less is subtracted when there are fewer runs.
    """
    from scipy.special import stdtrit

    return np.asarray(normal_quantile(0.95) / -stdtrit(df, 0.025))


def _p(value: Floats, known: Floats, floor: Floats, excess: Floats, df: Floats) -> Floats:
    """The p-value that agrees with the interval: 1 minus the level at which a bound is 0."""
    from scipy.special import ndtr, stdtr

    distance = np.abs(value)
    p: Floats = 2 * ndtr(-divide(distance, np.sqrt(known + floor)))
    if not excess.any():
        return p
    # Bisect for the split of the distance at which the rows' and the seeds' tails are equal.
    low, high = np.zeros(len(value)), np.full(len(value), np.pi / 2)
    with np.errstate(divide="ignore", invalid="ignore"):
        for _ in range(40):
            angle = (low + high) / 2
            of_rows = ndtr(-distance * np.cos(angle) / np.sqrt(known))
            of_seeds = stdtr(df, -distance * np.sin(angle) / np.sqrt(excess))
            low, high = np.where(of_seeds > of_rows, (angle, high), (low, angle))
    return np.maximum(p, np.where(excess > 0, 2 * of_seeds, 0))
