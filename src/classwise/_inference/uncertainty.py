"""From a variance to Wald's interval, and to the p-value that agrees with it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from classwise._common.arrays import Floats, divide
from classwise._inference.proportions import normal_quantile, quantile


@dataclass(frozen=True)
class Uncertainty:
    # From the value to the centre of its interval.
    shift: Any
    # The variance that comes from the observed rows, and what pseudo-counts add to it.
    observed: Any
    pseudo: Any
    # The degrees of freedom of `observed`; None when they are not worth counting.
    df: Any = None
    # The rows' variance with no allowance for bias or pseudo-counts, as `Bounds.variance`.
    unadjusted: Any = None
    # The share of the reach that the value keeps on either side, however far the centre shifts.
    kept: float = 0.5
    # A factor on the pseudo-counts on a difference's side away from zero.
    far: float = 1

    def bounds(self, value: Floats, level: float) -> tuple[Floats, Floats]:
        reach = quantile(level, self._df) * self._error
        return (
            value + np.minimum(self.shift - reach, -reach * self.kept),
            value + np.maximum(self.shift + reach, reach * self.kept),
        )

    def difference_bounds(
        self, value: Floats, level: float, *, equal_rows: bool = False
    ) -> tuple[Floats, Floats]:
        """As `bounds`, but wider on the side away from zero.

        A few changed rows that all point one way are a Poisson count, with a long upper tail, so
        that side has Agresti and Coull's z² / 2 pseudo-counts. Where rows weigh the same,
        changes both ways show that there is less of a tail.
        """
        low, high = self.bounds(value, level)
        factor: Any = self.far * max(normal_quantile(level) ** 2 / 2, 1)
        if equal_rows:
            # For b rows mended and c broken, this is (|b - c| + 1) / (b + c + 1).
            one_way = divide(np.abs(value) * np.sqrt(self.pseudo) + self.pseudo, self._error**2)
            factor = 1 + (factor - 1) * np.fmin(one_way, 1)
        far_low, far_high = replace(self, pseudo=factor * self.pseudo).bounds(value, level)
        return np.where(value > 0, low, far_low), np.where(value < 0, high, far_high)

    def p(self, value: Floats) -> Floats:
        """One less the level at which a bound touches zero."""
        from scipy.special import stdtr

        clearance = np.clip(np.sign(value) * (value + self.shift), 0, np.abs(value) / self.kept)
        df = np.inf if self.df is None else self._df
        p: Floats = 2 * stdtr(df, -divide(clearance, self._error))
        return p

    @property
    def _error(self) -> Any:
        return np.sqrt(self.observed + self.pseudo)

    @property
    def _df(self) -> Any:
        """Satterthwaite's (1946), since the variance of the pseudo-counts is not estimated."""
        if self.df is None:
            return None
        return self.df / np.fmax(divide(self.observed, self.observed + self.pseudo), 1e-3) ** 2
