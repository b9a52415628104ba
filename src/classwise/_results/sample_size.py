"""About how many rows or runs would settle a comparison: a power calculation from its interval.

The rows' part of an interval shrinks with the square root of their number. The seeds' part shrinks
only with more runs.
"""

import math
from statistics import harmonic_mean

import numpy as np

from classwise._common.arrays import Floats, divide
from classwise._inference.intervals import normal_quantile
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
    variance = comparison.seed_variance(of)[:, code]
    counts = np.array([side.run_count for side in sides], float)
    # A single model is taken to vary as the other side's runs do.
    variance = np.where(counts > 1, variance, variance.max())

    def of_seeds(runs: Floats, alpha: float, power: float) -> Floats:
        """The square of the seeds' reach, with so many runs on each side (Welch's t)."""
        parts = variance / runs * (runs > 1)
        df = divide(parts.sum(-1) ** 2, (parts**2 / np.maximum(runs - 1, 1)).sum(-1))
        t = -stdtrit(np.fmax(df, 1), alpha / 2)
        return np.asarray((t + power) ** 2 * (variance / runs).sum(-1))

    of_rows = max(reach**2 - float(of_seeds(counts, 1 - level, 0)), 0)
    of_rows *= ((normal_quantile(1 - alpha) + _POWER) / z) ** 2

    def rows(room: float) -> str:
        now = harmonic_mean([side.rows for side in sides])
        count = _rounded(now * max(of_rows / room, 1.2))
        where = "" if comparison.is_paired else " on each side"
        return f"{count:,} rows{where}{' in more clusters' if _is_clustered(comparison) else ''}"

    if (seeds := float(of_seeds(counts, alpha, _POWER))) <= gap**2 / 2:
        return rows(gap**2 - seeds)
    planned = of_seeds(np.maximum(_RUNS[:, None], counts), alpha, _POWER)
    at = min(int((planned > gap**2 - min(of_rows, gap**2 / 2)).sum()), len(_RUNS) - 1)
    runs = f"{_rounded(_RUNS[at]):,} runs of each model"
    return runs if of_rows <= gap**2 / 2 else f"{runs} and {rows(gap**2 / 2)}"


def _is_clustered(comparison: PairComparison) -> bool:
    return bool(comparison.candidate.settings.clustered)


def _rounded(count: float) -> int:
    """Up, to two significant digits."""
    step = 10 ** max(int(math.log10(count)) - 1, 0)
    return int(math.ceil(count / step) * step)
