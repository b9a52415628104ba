"""Correction of p-values for the number of tests."""

import numpy as np

from classwise._common.arrays import Floats


def holm(p: Floats) -> Floats:
    """Holm's (1979) step-down adjustment. NaN entries are no tests, and stay NaN."""
    tests = np.count_nonzero(~np.isnan(p))
    order = np.argsort(p)[:tests]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(tests, 0, -1)), 1)
    return adjusted
