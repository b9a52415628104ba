"""Holm's correction for multiple tests, and the chi-squared test."""

import numpy as np

from classwise._common.arrays import Floats


def holm(p: Floats) -> Floats:
    """Holm's (1979) step-down adjustment. NaN entries are no tests, and stay NaN."""
    tests = np.count_nonzero(~np.isnan(p))
    order = np.argsort(p)[:tests]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(tests, 0, -1)), 1)
    return adjusted


def independence_p(counts: Floats) -> float:
    """Pearson's chi-squared test that the rows of a table share one distribution."""
    from scipy.special import chdtrc

    counts = counts[:, counts.any(axis=0)]
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    df = (counts.shape[0] - 1) * (counts.shape[1] - 1)
    return float(chdtrc(df, ((counts - expected) ** 2 / expected).sum())) if df else 1.0
