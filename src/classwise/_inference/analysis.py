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
    # Why an entry is undefined, marked or approximate, by its index: a lower-case clause.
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
    # For a difference: the variance that the rows themselves show, with Bessel's correction and
    # no pseudo-counts, in the metric's units squared. NaN where there is no interval.
    variance: Floats | None = None

    @classmethod
    def missing(cls, value: Floats, note: str | None) -> "Bounds":
        """No interval. The note is dropped where there is no value either."""
        nothing = np.full(len(value), np.nan)
        return cls(nothing, nothing, None if np.isnan(value).all() else note)


def change_of(before: Floats, after: Floats) -> Floats:
    """Exactly 0 where only rounding tells them apart, since a change's sign shapes its interval."""
    change = after - before
    return np.where(np.abs(change) < 1e-14 * np.maximum(np.abs(before + after), 1), 0, change)


def fitted(low: Floats, high: Floats, value: Floats, limits: tuple[float, float]) -> Bounds:
    """Bounds that hold the value and keep within the limits; NaN where the value is."""
    return Bounds(
        np.minimum(np.maximum(low, limits[0]), value),
        np.maximum(np.minimum(high, limits[1]), value),
    )
