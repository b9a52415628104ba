"""Values and intervals of the label metrics of one model."""

import math

import numpy as np

from classwise._common.words import listed, quoted
from classwise._inference.analysis import Bounds, Values
from classwise._metrics.label_kinds import Ordinal, Overall
from classwise._metrics.label_values import Formulas, averaged_metric
from classwise._metrics.ordinal import distances, off_scale
from classwise._metrics.registry import Measure
from classwise._tally.classes import Classes
from classwise._tally.confusion import Confusion


class LabelAnalysis:
    def __init__(self, confusion: Confusion, classes: Classes, level: float) -> None:
        self.confusion = confusion
        self.classes = classes
        self.level = level
        self.formulas = Formulas(confusion.counts, classes)

    def values(self, measure: Measure) -> Values:
        metric = measure.metric
        if measure.per_class:
            ratio, values = self.formulas.per_class(averaged_metric(measure))
            empty = (ratio.bottom == 0).nonzero()[0].tolist()
            return Values(values, {at: _why(ratio.undefined, values[at]) for at in empty})
        if not isinstance(metric, Ordinal):
            ratio = self.formulas.ratio(measure)
        elif reason := off_scale(self.confusion, self.classes):
            return Values(np.array([np.nan]), {0: reason})
        else:
            ratio = distances(metric, self.confusion, self.classes).ratio
        if ratio.bottom > 0:
            low, high = metric.range
            value = min(max(float(ratio.top / ratio.bottom), low), high)
            note = self._skipped(measure)
        else:
            value = float(ratio.value)
            note = _why("no class has a value" if measure.average else ratio.undefined, value)
        return Values(np.array([value]), {0: note} if note else {})

    def bounds(self, measure: Measure) -> Bounds:
        missing = np.full_like(self.values(measure).value, np.nan)
        return Bounds(missing, missing)

    def _skipped(self, measure: Measure) -> str | None:
        """A note on the classes that an average passed over for want of a value."""
        if measure.average == "micro" or isinstance(measure.metric, Overall | Ordinal):
            return None
        ratio, values = self.formulas.per_class(averaged_metric(measure))
        if not math.isnan(values.sum()):
            return None
        has_rows = self.formulas.members(measure) * self.confusion.counts.support > 0
        names = [
            quoted(self.classes.names[at]) for at in np.flatnonzero(np.isnan(values) & has_rows)
        ]
        return f"leaves out {listed(names)}: {ratio.undefined}" if names else None


def _why(reason: str, value: float) -> str:
    return reason if math.isnan(value) else f"{reason}, so this counts as 0"
