"""The value of any label measure from per-class totals, averages included."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from classwise._common.arrays import Floats, Ints, divide
from classwise._common.errors import InputError
from classwise._metrics.kinds import Balanced, Overall, PerClass, Ratio
from classwise._metrics.registry import Measure
from classwise._tally.counts.confusion import ClassCounts
from classwise._tally.labels.classes import Classes

NO_CLASS = "no class has a value"


class ByClass(NamedTuple):
    ratio: Ratio
    value: Floats
    # Whether any denominator is zero. Usually none is, and averages then take a faster path.
    has_gaps: bool


def label_value(measure: Measure, counts: ClassCounts, classes: Classes) -> Floats:
    """One value for each entry of the leading axes, and for each class if the measure is so."""
    return Formulas(counts, classes).ratio(measure).value


class Formulas:
    """The formulas applied to one set of totals, sharing what they have in common."""

    def __init__(
        self, counts: ClassCounts, classes: Classes, codes: Ints | slice = slice(None)
    ) -> None:
        self.counts = counts
        self.classes = classes
        # The class of each entry along the last axis.
        self.codes = codes
        self._per_class: dict[str, ByClass] = {}
        # The denominator of each kind of average, which all metrics without gaps share.
        self._totals: dict[str | None, Floats] = {}

    def across(self, terms: Any) -> Floats:
        total: Floats = np.add.reduce(terms, -1)
        return total

    def ratio(self, measure: Measure) -> Ratio:
        metric = measure.metric
        if isinstance(metric, Overall):
            return metric.formula(self._scaled, self.across)
        if isinstance(metric, PerClass) and measure.average is None:
            return self.per_class(metric).ratio
        if isinstance(metric, PerClass) and measure.average == "micro":
            return metric.formula(self._pooled)
        each = self.per_class(averaged_metric(measure))
        shares = self.members(measure)
        if measure.average == "weighted":
            shares = shares * self.counts.support
        terms = each.value
        total: Any
        if each.has_gaps:
            undefined = np.isnan(terms)
            # Under average_over="seen", a class without rows counts as 0, as in scikit-learn, and
            # so as 1 in an error rate.
            terms = np.where(undefined, float(metric.better == "lower"), terms)
            shares = shares * ~(undefined & (self.counts.support > 0))
            total = self.across(shares)
        elif (total := self._totals.get(measure.average)) is None:
            total = self._totals[measure.average] = self.across(shares)
        if isinstance(metric, Balanced) and metric.formula:
            value = metric.formula(terms, lambda each: divide(self.across(each * shares), total))
            return Ratio(value, np.sign(total), NO_CLASS)
        return Ratio(self.across(terms * shares), total, NO_CLASS)

    def per_class(self, metric: PerClass) -> ByClass:
        if metric.name not in self._per_class:
            ratio = metric.formula(self.counts)
            has_gaps = int(np.count_nonzero(ratio.denominator)) < ratio.denominator.size
            value = ratio.value if has_gaps else ratio.numerator / ratio.denominator
            self._per_class[metric.name] = ByClass(ratio, value, has_gaps)
        return self._per_class[metric.name]

    def members(self, measure: Measure) -> Floats:
        """1 for each class that a macro, weighted or balanced mean runs over; 0 for the others."""
        return self._averaged if measure.average else self._averaged * (self.counts.support > 0)

    @cached_property
    def _averaged(self) -> Floats:
        return self.classes.averaged(self.counts.support, self.counts.predicted, self.codes).astype(
            float
        )

    @cached_property
    def _pooled(self) -> ClassCounts:
        c, across = self.counts, self.across
        seen = (self.classes.included[self.codes] & (c.support + c.predicted > 0)).astype(float)
        tp, support, predicted = (across(each * seen) for each in (c.tp, c.support, c.predicted))
        return ClassCounts(tp, support, predicted, total=across(c.known * seen))

    @cached_property
    def _scaled(self) -> ClassCounts:
        """The totals near 1, so that their products cannot overflow. A power of two is exact."""
        c = self.counts
        scale = math.ldexp(1, -math.frexp(c.support.max(initial=0))[1])
        return ClassCounts(c.tp * scale, c.support * scale, c.predicted * scale, c.total * scale)


def averaged_metric(measure: Measure) -> PerClass:
    metric = measure.metric.of if isinstance(measure.metric, Balanced) else measure.metric
    if not isinstance(metric, PerClass):
        raise InputError(f"{measure.name} cannot be worked out from each class's totals alone.")
    return metric
