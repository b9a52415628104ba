"""About how many rows or runs would settle a comparison: a power calculation from its interval.

The rows' part of an interval shrinks with the square root of their number. The seeds' part shrinks
only with more runs.
"""

import math
from statistics import harmonic_mean

import numpy as np

from classwise._common.arrays import Floats
from classwise._inference.proportions import normal_quantile
from classwise._metrics.registry import Measure
from classwise._results.comparison import PairComparison

# No plan is made for a smaller change, since the rows needed grow without limit.
SMALLEST_CHANGE = 0.01
# The normal quantile that gives a test 80% power.
_POWER = 0.84
_RUNS = np.arange(2.0, 1001)


def to_settle(
    comparison: PairComparison, of: Measure, code: int, reach: float, gap: float, tests: int = 1
) -> str:
    """Such as "400 rows": enough for an interval that now extends by `reach` to stay within `gap`.

    `tests` is the number of tests that are corrected together.
    """
    from scipy.special import stdtrit

    level, sides = comparison.level, (comparison.baseline, comparison.candidate)
    alpha, z = (1 - level) / tests, normal_quantile(level)
    seed_variance = float(comparison.seed_variance(of)[code])
    old, new = (side.run_count for side in sides)

    def of_seeds(before: Floats | int, after: Floats | int, alpha: float, power: float) -> Floats:
        """The square of the seeds' reach, with so many runs on each side."""
        t = -stdtrit(np.maximum(np.add(before, after) - 2, 1), alpha / 2)
        return np.asarray((t + power) ** 2 * seed_variance * (1 / before + 1 / after))

    of_rows = max(reach**2 - float(of_seeds(old, new, 1 - level, 0)), 0)
    of_rows *= ((normal_quantile(1 - alpha) + _POWER) / z) ** 2

    def rows(room: float) -> str:
        now = harmonic_mean([side.rows for side in sides])
        count = _rounded(now * max(of_rows / room, 1.2))
        where = "" if comparison.is_paired else " on each side"
        return f"{count:,} rows{where}{' in more clusters' if _is_clustered(comparison) else ''}"

    if (seeds := float(of_seeds(old, new, alpha, _POWER))) <= gap**2 / 2:
        return rows(gap**2 - seeds)
    planned = of_seeds(np.maximum(_RUNS, old), np.maximum(_RUNS, new), alpha, _POWER)
    room = max(gap**2 - of_rows, gap**2 / 2)
    at = min(int((planned > room).sum()), len(_RUNS) - 1)
    runs = f"{_rounded(_RUNS[at]):,} runs of each model"
    return runs if of_rows <= gap**2 / 2 else f"{runs} and {rows(gap**2 / 2)}"


def _is_clustered(comparison: PairComparison) -> bool:
    return bool(comparison.candidate.settings.get("clustered"))


def _rounded(count: float) -> int:
    """Up, to two significant digits."""
    step = 10 ** max(int(math.log10(count)) - 1, 0)
    return int(math.ceil(count / step) * step)
