"""From what the rows show of a score metric to its interval, and to the test of a difference."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from classwise._common.arrays import Floats
from classwise._inference.proportions import normal_quantile, proportion_bounds
from classwise._inference.sample import quantile
from classwise._inference.spread import Spread


@dataclass(frozen=True)
class Evidence:
    value: Floats
    # The variance that the rows show.
    seen: Floats
    # The independent rows that the figure rests on, and the largest share that one has in it.
    size: Any
    leverage: Any
    # The rows behind a typical term, for Bessel's correction, and the degrees of freedom.
    rows: Any
    freedom: Any
    bias: Any = 0.0


def share_bounds(e: Evidence, level: float, clustered: bool) -> tuple[Floats, Floats]:
    seen = e.seen * (1 + 1 / np.maximum(e.rows - 1, 1))
    dispersion = (seen * e.size**2 + 0.5) / (e.value * (1 - e.value) * e.size + 1)
    size = e.size / dispersion
    if clustered:
        size = size * (normal_quantile(level) / quantile(level, e.freedom)) ** 2
    low, high = proportion_bounds(e.value * size, size, level)
    return low - e.bias, high


def change_spread(before: Evidence, after: Evidence, seen: Floats) -> Spread:
    seen = seen * (1 + 1 / np.maximum(before.rows - 1, 1))
    return Spread(0.0, seen, 0.25 * before.leverage**2, before.freedom)
