"""The textbook intervals: Wilson's for a proportion, and Wald's from a variance."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from statistics import NormalDist
from typing import Any

import numpy as np

from classwise._common.arrays import Floats, divide
from classwise._metrics import interval_constants as constants

# Effective counts are whole numbers only up to rounding, which must not choose the method.
_ROUNDING = 1e-9


def normal_quantile(level: float) -> float:
    """The half-width of a two-sided normal interval, in standard errors."""
    return -NormalDist().inv_cdf((1 - level) / 2)


def proportion_bounds(hits: Any, total: Any, level: float) -> tuple[Floats, Floats]:
    """Wilson's (1927) interval, with Poisson bounds near 0 and 1. Counts may be fractions."""
    total = np.where(total > 0, total, np.nan)
    hits = np.clip(hits, 0, total)
    return _lower(hits, total, level), 1 - _lower(total - hits, total, level)


def rows_to_pin(share: float, half_width: float, level: float) -> int:
    """The rows at which Wilson's interval around `share` is twice `half_width` wide."""
    # Solves half_width = z sqrt(n p q + z² / 4) / (n + z²) for n.
    spread, squared = share * (1 - share), half_width**2
    root = math.sqrt(spread**2 + squared * (1 - 4 * spread))
    return max(1, math.ceil(normal_quantile(level) ** 2 * ((spread + root) / (2 * squared) - 1)))


def _lower(hits: Floats, total: Floats, level: float) -> Floats:
    z = normal_quantile(level)
    # Wilson's lower root in a form without cancellation, which is exactly 0 for no hits.
    offset = z * z / 2 + z * np.sqrt(hits * (1 - hits / total) + z * z / 4)
    wilson = hits / total * hits / (hits + offset)
    # With one or two hits, or three in over 50 rows, Wilson's bound is too high. Brown, Cai and
    # DasGupta (2001) take the Poisson bound there.
    few = np.where(total > 50 + _ROUNDING, 3, 2) + _ROUNDING
    poisson = np.interp(hits, range(4), _poisson_bounds(level)) / total
    return np.where(hits <= few, np.minimum(wilson, poisson), wilson)


@lru_cache
def _poisson_bounds(level: float) -> list[float]:
    """For 0 to 3 events, the mean at which so many or more have a chance of 1 - level."""
    bounds = [0.0]
    for events in range(1, 4):
        low, high = 0.0, float(events)
        for _ in range(50):
            mean = (low + high) / 2
            fewer = math.exp(-mean) * sum(mean**k / math.factorial(k) for k in range(events))
            low, high = (mean, high) if fewer > level else (low, mean)
        bounds.append(low)
    return bounds


def quantile(level: float, df: Floats | float | None) -> Floats | float:
    """Student's quantile for some degrees of freedom, and the normal one for None."""
    if df is None:
        return normal_quantile(level)
    from scipy.special import stdtrit

    critical: Floats = -stdtrit(df, (1 - level) / 2)
    return critical


@dataclass(frozen=True)
class Uncertainty:
    """The parts of a Wald interval, and of the p-value that agrees with it."""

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
