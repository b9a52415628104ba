"""How a single-valued measure changes when each unit in turn is removed or added."""

from functools import cached_property
from typing import Any

import numpy as np

from classwise._common.arrays import Floats, divide
from classwise._inference.labels.units import Units
from classwise._metrics.label_kinds import Ordinal
from classwise._metrics.label_values import Formulas
from classwise._metrics.ordinal import distances
from classwise._metrics.registry import Measure
from classwise._tally.counts.confusion import ClassCounts, Confusion
from classwise._tally.labels.classes import Classes

# The share of the total by which true negatives are moved to find a slope.
_NUDGE = 1e-6


class Replicates(Formulas):
    """The formulas on one replicate for each unit, at a cost of O(parts + classes) for them all.

    Laid end to end are the classes as they are, the classes with a few more true negatives, and
    the classes that each unit touches, as its replicate has them. A sum over classes is then the
    original sum, plus a slope for the unit's true negatives, plus the change in the terms touched.
    """

    def __init__(
        self, confusion: Confusion, classes: Classes, units: Units, model: int, sign: int
    ) -> None:
        self.confusion, self.units, self.model, self.sign = confusion, units, model, sign
        whole, parts = confusion.counts, units.parts
        part, every = parts.counts[model], np.arange(confusion.size)

        def laid_out(before: Floats, change: Floats) -> Floats:
            touched = before[parts.code]
            after = touched + sign * change
            # Removing all of a sum of weights leaves a trace of rounding.
            return np.concatenate([before, before, after * (after > 1e-12 * touched)])

        totals = np.repeat([whole.total, whole.total * (1 + _NUDGE)], confusion.size)
        counts = ClassCounts(
            laid_out(whole.tp, part.tp),
            laid_out(whole.support, part.support),
            laid_out(whole.predicted, part.predicted),
            np.append(totals, whole.total + sign * part.total),
        )
        super().__init__(counts, classes, codes=np.concatenate([every, every, parts.code]))

    def steps(self, measure: Measure) -> Floats:
        """For each unit, its replicate's value less the original; 0 where that is undefined."""
        metric = measure.metric
        values = self._ordinal(metric) if isinstance(metric, Ordinal) else self.ratio(measure).value
        steps = values[:-1] - values[-1]
        return np.where(np.isnan(steps), 0, steps)

    def across(self, terms: Any) -> Floats:
        """The sum in each unit's replicate, and last in the original."""
        parts, size = self.units.parts, self.confusion.size
        before, nudged, after = terms[:size], terms[size : 2 * size], terms[2 * size :]
        change, slope = after - before[parts.code], (nudged - before) / _NUDGE
        untouched: Any = 0
        if slope.any():
            change -= slope[parts.code] * self._shares[parts.unit]
            untouched = slope.sum() * self._shares
        total = before.sum()
        sums: Floats = total + untouched + np.bincount(parts.unit, change, len(self._shares))
        return np.where(np.abs(sums) > 1e-13 * abs(total), sums, 0)

    @cached_property
    def _shares(self) -> Floats:
        """The relative change of the total weight in each replicate."""
        return np.append(self.sign * self.units.mass / self.confusion.counts.total, 0)

    def _ordinal(self, metric: Ordinal) -> Floats:
        units, found = self.units, distances(metric, self.confusion, self.classes)
        actual, predicted = units.actual, units.predicted[self.model]
        share = self.sign * units.weight / self.confusion.counts.total

        def moved(mean: Floats, pull: Floats) -> Floats:
            change = np.bincount(units.unit, share * pull, len(self._shares))
            return mean + divide(change, 1 + self._shares)

        # The chance distance is moved to first order, since pairs within a cluster are too many.
        chance_pull = found.to_predicted[actual] + found.to_actual[predicted] - 2 * found.chance
        mean = moved(found.mean, found.between(actual, predicted) - found.mean)
        return 1 - divide(mean, np.maximum(moved(found.chance, chance_pull), 0))
