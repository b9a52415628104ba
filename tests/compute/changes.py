"""Two models whose differences can be counted by hand."""

import numpy as np
from scipy import stats

import classwise as cw


def models(broken, fixed=None, rows=50, **options):
    """Each class has so many `rows`, of which the candidate breaks and fixes the given numbers.

    A miss is taken for the next class. No row is missed by both.
    """
    classes, fixed = len(broken), fixed or [0] * len(broken)
    truth, place = np.divmod(np.arange(classes * rows), rows)
    old = (truth + (place < np.array(fixed)[truth])) % classes
    new = (truth + (place >= rows - np.array(broken)[truth])) % classes
    return cw.evaluate(truth, old, **options), cw.evaluate(truth, new, **options)


def mcnemar(broken, fixed=0):
    return stats.binomtest(broken, broken + fixed).pvalue
