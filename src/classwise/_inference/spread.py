"""From a variance to an interval and to the p-value that agrees with it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from classwise._common.arrays import Floats, divide
from classwise._inference.proportions import normal_quantile, quantile


@dataclass(frozen=True)
class Spread:
    # From the value to the centre of its interval.
    shift: Any
    # The variance that the rows show, and what imagined rows add to it.
    seen: Any
    imagined: Any
    # The degrees of freedom of `seen`; None when they are not worth counting.
    freedom: Any = None
    # The variance of the rows with no adjustment.
    plain: Any = None

    def bounds(self, value: Floats, level: float) -> tuple[Floats, Floats]:
        reach = quantile(level, self._freedom) * self._error
        # However far the centre shifts, the value keeps half the reach on either side.
        return (
            value + np.minimum(self.shift - reach, -reach / 2),
            value + np.maximum(self.shift + reach, reach / 2),
        )

    def difference_bounds(self, value: Floats, level: float) -> tuple[Floats, Floats]:
        """As `bounds`, but wider on the side away from zero.

        A few changed rows that all point one way are a Poisson count, with a long upper tail.
        """
        low, high = self.bounds(value, level)
        factor = max(normal_quantile(level) ** 2 / 2, 1)
        far_low, far_high = replace(self, imagined=factor * self.imagined).bounds(value, level)
        return np.where(value > 0, low, far_low), np.where(value < 0, high, far_high)

    def p(self, value: Floats) -> Floats:
        """One less the level at which a bound touches zero."""
        from scipy.special import stdtr

        clearance = np.clip(np.sign(value) * (value + self.shift), 0, 2 * np.abs(value))
        freedom = np.inf if self.freedom is None else self._freedom
        p: Floats = 2 * stdtr(freedom, -divide(clearance, self._error))
        return p

    @property
    def _error(self) -> Any:
        return np.sqrt(self.seen + self.imagined)

    @property
    def _freedom(self) -> Any:
        """Satterthwaite's, since the imagined variance is not estimated."""
        if self.freedom is None:
            return None
        return self.freedom / np.fmax(divide(self.seen, self.seen + self.imagined), 1e-3) ** 2
