"""Intervals for a share of rows."""

import math
from functools import lru_cache
from statistics import NormalDist
from typing import Any

import numpy as np

from classwise._common.arrays import Floats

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
