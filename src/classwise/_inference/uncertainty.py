"""From a variance to Wald's interval, and to the p-value that agrees with it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from classwise._common.arrays import Floats, divide
from classwise._inference.proportions import normal_quantile, quantile
from classwise._metrics import interval_constants as constants


@dataclass(frozen=True)
class Uncertainty:
    # The distance from the value to the centre of its interval.
    shift: Any
    # The variance that comes from the observed rows, and what pseudo-counts add to it.
    observed: Any
    pseudo: Any
    # The degrees of freedom of `observed`; None when they are not worth counting.
    df: Any = None
    # The rows' variance with no allowance for bias or pseudo-counts, as `Bounds.variance`.
    unadjusted: Any = None
    # The share of the half-width that stays on each side of the value, whatever the shift.
    min_half_width: float = constants.MIN_HALF_WIDTH
    # A factor on the pseudo-counts on a difference's side away from zero.
    tail_factor: float = 1

    def bounds(self, value: Floats, level: float) -> tuple[Floats, Floats]:
        half_width = quantile(level, self._df) * self._error
        return (
            value + np.minimum(self.shift - half_width, -half_width * self.min_half_width),
            value + np.maximum(self.shift + half_width, half_width * self.min_half_width),
        )

    def difference_bounds(
        self, value: Floats, level: float, *, equal_rows: bool = False
    ) -> tuple[Floats, Floats]:
        """The bounds of a difference, which are wider on the side away from zero.

        A few changed rows that all point one way are a Poisson count, with a long upper tail, so
        that side has Agresti and Coull's z² / 2 pseudo-counts. With `equal_rows`, changes in both
        directions show that the tail is shorter.
        """
        low, high = self.bounds(value, level)
        factor: Any = self.tail_factor * max(normal_quantile(level) ** 2 / 2, 1)
        if equal_rows:
            # For b rows fixed and c broken, this is (|b - c| + 1) / (b + c + 1).
            one_way = divide(np.abs(value) * np.sqrt(self.pseudo) + self.pseudo, self._error**2)
            factor = 1 + (factor - 1) * np.fmin(one_way, 1)
        far_low, far_high = replace(self, pseudo=factor * self.pseudo).bounds(value, level)
        return np.where(value > 0, low, far_low), np.where(value < 0, high, far_high)

    def p(self, value: Floats) -> Floats:
        """The p-value that agrees with the interval: 1 minus the level at which a bound is 0."""
        from scipy.special import stdtr

        clearance = np.clip(
            np.sign(value) * (value + self.shift), 0, np.abs(value) / self.min_half_width
        )
        df = np.inf if self.df is None else self._df
        p: Floats = 2 * stdtr(df, -divide(clearance, self._error))
        return p

    @property
    def _error(self) -> Any:
        return np.sqrt(self.observed + self.pseudo)

    @property
    def _df(self) -> Any:
        """Satterthwaite's (1946) degrees of freedom. The pseudo-counts' variance is known."""
        if self.df is None:
            return None
        return self.df / np.fmax(divide(self.observed, self.observed + self.pseudo), 1e-3) ** 2
