"""Analyses of label codes, for the tests of label metrics."""

import numpy as np

from classwise._inference.labels.analysis import LabelAnalysis, PairedLabelAnalysis
from classwise._inputs.batch import Weights
from classwise._metrics.catalogue import all_metrics, forms, measure
from classwise._metrics.kinds import OfCounts, Ordinal
from classwise._tally.counts.confusion import Confusion, PairedConfusion, count_cells
from classwise._tally.labels.classes import Classes

_OF_LABELS = [each for each in all_metrics() if each.needs == "labels" and each.name != "cost"]
MEASURES = [form for each in _OF_LABELS for form in forms(each)]
NAMES = [each.name for each in MEASURES]
# The others are worked out from the rows, counted in another way.
OF_TOTALS = [each for each in MEASURES if isinstance(each.metric, OfCounts | Ordinal)]
# A class's share is the same whatever a model answers.
OF_A_MODEL = [name for name in NAMES if name != "share"]


def analyse(truth, *models, size=None, weight=None, count=None, cluster=None, level=0.95, **rules):
    """Of one model's codes or of two models'. The code `size` is no answer."""
    roles = ["predicted"] if len(models) == 1 else ["baseline", "candidate"]
    keys = dict(zip(["actual", *roles], map(np.asarray, (truth, *models)), strict=True))
    size = size or int(max(map(max, keys.values()))) + 1
    if cluster is not None:
        keys["cluster"] = np.asarray(cluster)
    amounts = (None if each is None else np.asarray(each, float) for each in (count, weight))
    cells = count_cells(keys, Weights(*amounts))
    classes = Classes(**{"labels": tuple(range(size))} | rules)
    if len(models) == 1:
        return LabelAnalysis(Confusion(cells, size, weight is not None), classes, level)
    return PairedLabelAnalysis(PairedConfusion(cells, size, weight is not None), classes, level)


def value(analysis, name):
    found = analysis.values(measure(name)).value
    return found if measure(name).per_class else found[0]


def interval(analysis, name):
    """The lows, then the highs."""
    bounds = analysis.bounds(measure(name))
    return np.array([bounds.low, bounds.high])


def width(analysis, name):
    low, high = interval(analysis, name)
    return high - low
