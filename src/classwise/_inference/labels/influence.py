"""How far one more row of each cell would move a label metric: its influence function."""

import numpy as np

from classwise._common.arrays import Floats, Ints, sum_by
from classwise._inference.design import Units
from classwise._inference.labels.jackknife import Replicates
from classwise._inference.labels.sample import UnitCounts
from classwise._inference.labels.single import LabelAnalysis
from classwise._metrics.answers import OfAnswers
from classwise._metrics.label_sets import is_row_mean, row_terms
from classwise._metrics.label_values import averaged_metric
from classwise._metrics.registry import Measure
from classwise._tally.counts.confusion import ClassCounts

# The step of a numerical derivative, as a share of the total weight.
_NUDGE = 1e-7


def influence(analysis: LabelAnalysis, of: Measure, code: int = 0) -> Floats:
    """The empirical influence function: a measure's derivative by each cell's share of weight."""
    if isinstance(metric := of.metric, OfAnswers):
        return influence(analysis.recounted(metric, of), Measure(metric.share), code)
    if is_row_mean(of, analysis.classes):
        return row_terms(of, analysis.confusion, analysis.classes)[0]
    confusion, size = analysis.confusion, len(analysis.confusion.cells)
    whole, decisions, cells = confusion.counts, confusion.decisions, np.arange(size)
    step = float(_NUDGE * whole.total)
    if not of.per_class:
        parts = UnitCounts.of(Units(cells, *np.ones((2, size))), [decisions], confusion.size)
        return Replicates(confusion, analysis.classes, parts, 0, step).steps(of) / _NUDGE

    def nudged(totals: Floats, cell: Ints | slice, is_of_class: Floats) -> Floats:
        # The last entry has no change, and gives the value itself.
        return np.asarray(totals[code] + step * sum_by(cells[cell], is_of_class, size + 1))

    actual, predicted = decisions.actual, decisions.predicted
    unknown = decisions.unknown
    counts = ClassCounts(
        nudged(whole.tp, actual.cell, (actual.code == code) & decisions.is_hit),
        nudged(whole.support, actual.cell, actual.code == code),
        nudged(whole.predicted, predicted.cell, predicted.code == code),
        whole.total + step * np.append(np.ones(size), 0),
        0 if unknown is None else nudged(whole.unknown, unknown.cell, unknown.code == code),
    )
    values = averaged_metric(of).formula(counts).value
    return np.asarray(np.nan_to_num(values[:-1] - values[-1]) / _NUDGE)
