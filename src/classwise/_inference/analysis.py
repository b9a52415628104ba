"""What the analyses of labels and of scores both return.

Arrays hold one entry for each class when the measure is per class, and a single entry otherwise.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from classwise._common.arrays import Floats


@dataclass(frozen=True)
class Values:
    # NaN where undefined.
    value: Floats
    # By index: why an entry is undefined, a stand-in or approximate, as a lower-case clause.
    notes: Mapping[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Bounds:
    # NaN where there is no sound interval.
    low: Floats
    high: Floats
    # Why a defined value has no interval: a lower-case clause.
    note: str | None = None
    # For a difference: the two-sided p-value, not corrected for the number of classes.
    p: Floats | None = None
    # For a difference: the sample variance, with Bessel's correction and no pseudo-counts, in the
    # metric's units squared. It is NaN where there is no interval.
    variance: Floats | None = None

    @classmethod
    def missing(cls, value: Floats, note: str | None) -> "Bounds":
        """Bounds that are all NaN. The note is dropped if the value is undefined too."""
        nothing = np.full(len(value), np.nan)
        return cls(nothing, nothing, None if np.isnan(value).all() else note)


def change_of(before: Floats, after: Floats) -> Floats:
    """The difference, with rounding error set to 0, because its sign shapes its interval."""
    change = after - before
    return np.where(np.abs(change) < 1e-14 * np.maximum(np.abs(before + after), 1), 0, change)


def fitted(low: Floats, high: Floats, value: Floats, limits: tuple[float, float]) -> Bounds:
    """Widen the bounds to contain the value, and clip them to the metric's range."""
    return Bounds(
        np.minimum(np.maximum(low, limits[0]), value),
        np.maximum(np.minimum(high, limits[1]), value),
    )
