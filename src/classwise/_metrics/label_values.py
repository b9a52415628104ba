"""The value of any label measure from per-class totals, averages included."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from classwise._common.arrays import Floats, Ints
from classwise._common.errors import InputError
from classwise._metrics.label_kinds import Balanced, Overall, PerClass, Ratio
from classwise._metrics.registry import Measure
from classwise._tally.classes import Classes
from classwise._tally.confusion import ClassCounts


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
        self._per_class: dict[str, tuple[Ratio, Floats]] = {}

    def across(self, terms: Any) -> Floats:
        total: Floats = np.add.reduce(terms, -1)
        return total

    def ratio(self, measure: Measure) -> Ratio:
        metric = measure.metric
        if isinstance(metric, Overall):
            return metric.formula(self._scaled, self.across)
        if isinstance(metric, PerClass) and measure.average is None:
            return self.per_class(metric)[0]
        if isinstance(metric, PerClass) and measure.average == "micro":
            return metric.formula(self._pooled)
        terms, shares = self.mean_terms(measure)
        return Ratio(self.across(terms * shares), self.across(shares), "no class has a value")

    def per_class(self, metric: PerClass) -> tuple[Ratio, Floats]:
        if metric.name not in self._per_class:
            ratio = metric.formula(self.counts)
            self._per_class[metric.name] = ratio, ratio.value
        return self._per_class[metric.name]

    def mean_terms(self, measure: Measure) -> tuple[Floats, Floats]:
        """Each class's term in a macro or weighted average, and its weight there."""
        values = self.per_class(averaged_metric(measure))[1]
        shares = self.members(measure)
        undefined = np.isnan(values)
        if undefined.any():
            # Under average_over="seen", a class without rows counts as 0, as in scikit-learn.
            shares = shares * ~(undefined & (self.counts.support > 0))
            values = np.where(undefined, 0, values)
        return values, shares * self.counts.support if measure.average == "weighted" else shares

    def members(self, measure: Measure) -> Floats:
        """1 for each class that an average runs over, and 0 for the others."""
        return self._averaged if measure.average else self._averaged * (self.counts.support > 0)

    @cached_property
    def _averaged(self) -> Floats:
        return self.classes.averaged(self.counts.support, self.counts.predicted, self.codes).astype(
            float
        )

    @cached_property
    def _seen(self) -> Floats:
        c = self.counts
        return (self.classes.included[self.codes] & (c.support + c.predicted > 0)).astype(float)

    @cached_property
    def _pooled(self) -> ClassCounts:
        c = self.counts
        tp, support, predicted = (
            self.across(each * self._seen) for each in (c.tp, c.support, c.predicted)
        )
        return ClassCounts(tp, support, predicted, self.across(c.support) * self.across(self._seen))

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
