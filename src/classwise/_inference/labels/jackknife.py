"""The jackknife for a measure over all classes, of one model or of a difference of two.

The jackknife gives the variance and the bias. It sees only the observed rows, so a class whose four
rows are all right has no variance. Pseudo-rows, as in Agresti and Coull's (1998) interval, supply
the missing outcomes, and are placed where they would move the measure most.

With two or three rows a class, macro F1 is too low by as much as its standard error. The jackknife
of the whole average misses most of that bias, since leaving out a class's only row drops the class.
So macro averages are jackknifed class by class.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from classwise._common.arrays import Floats, Ints, divide
from classwise._inference.design import Units
from classwise._inference.labels import macro
from classwise._inference.labels.per_class import split_pseudo_row
from classwise._inference.labels.sample import LabelSample, OutcomeCounts, UnitCounts
from classwise._inference.proportions import normal_quantile
from classwise._inference.uncertainty import Uncertainty
from classwise._metrics import interval_constants as constants
from classwise._metrics.label_kinds import OfCounts, Ordinal
from classwise._metrics.label_values import Formulas, averaged_metric, label_value
from classwise._metrics.ordinal import distances
from classwise._metrics.registry import Measure
from classwise._tally.counts.confusion import ClassCounts, Confusion, Decisions
from classwise._tally.labels.classes import Classes

# The relative step of a numerical slope: far above rounding, and too small for curvature to show.
_NUDGE = 1e-6


class Replicates(Formulas):
    """The formulas on one replicate for each unit, at a cost of O(parts + classes) for them all.

    Laid end to end are the classes as they are, the classes with a few more true negatives, and
    the classes that each unit touches, as its replicate has them. A sum over classes is then the
    original sum, plus a slope for the unit's true negatives, plus the change in the terms touched.
    """

    def __init__(
        self,
        confusion: Confusion,
        classes: Classes,
        parts: UnitCounts | OutcomeCounts,
        model: int,
        copies: float,
        whole: ClassCounts | None = None,
    ) -> None:
        """A replicate adds `copies` of its unit to the model's totals, or else to `whole`."""
        self.confusion, self.parts, self.model, self.copies = confusion, parts, model, copies
        self.whole = whole = whole or confusion.counts
        part, every = parts.counts[model], np.arange(confusion.size)

        def laid_out(before: Floats, change: Floats) -> Floats:
            touched = before[parts.code]
            after = touched + copies * change
            # Removing all of a sum of weights leaves a trace of rounding.
            return np.concatenate([before, before, after * (after > 1e-12 * touched)])

        totals = np.repeat([whole.total, whole.total * (1 + _NUDGE)], confusion.size)
        counts = ClassCounts(
            laid_out(whole.tp, part.tp),
            laid_out(whole.support, part.support),
            laid_out(whole.predicted, part.predicted),
            np.append(totals, whole.total + copies * part.total),
            laid_out(whole.unknown, part.unknown) if np.any(whole.unknown) else 0,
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
        parts, size = self.parts, self.confusion.size
        before, nudged, after = terms[:size], terms[size : 2 * size], terms[2 * size :]
        change, slope = after - before[parts.code], (nudged - before) / _NUDGE
        total = before.sum()
        sums = np.full(len(self._shares), total, float)
        if slope.any():
            share = self.copies * parts.counts[self.model].total / self.whole.total
            change -= slope[parts.code] * share
            sums += slope.sum() * self._shares
        if change.any():
            sums[:-1] += parts.by_unit(self.model, change)
        sums[~(np.abs(sums) > 1e-13 * abs(total))] = 0
        return sums

    @cached_property
    def _shares(self) -> Floats:
        """The relative change of the total weight in each replicate."""
        return np.append(self.copies * self.parts.units.mass / self.whole.total, 0)

    def _ordinal(self, metric: Ordinal) -> Floats:
        units, found = self.parts.units, distances(metric, self.confusion, self.classes)
        assert isinstance(self.parts, UnitCounts)
        decisions = self.parts.decisions[self.model]
        actual, predicted = decisions.actual.code, decisions.predicted.code
        share = self.copies * units.weight / self.confusion.counts.total

        def moved(mean: Floats, pull: Floats) -> Floats:
            change = np.bincount(units.of_cell, share * pull, len(self._shares))
            return mean + divide(change, 1 + self._shares)

        # The chance distance is moved to first order, since pairs within a unit are too many.
        chance_pull = found.to_predicted[actual] + found.to_actual[predicted] - 2 * found.chance
        mean = moved(found.mean, found.between(actual, predicted) - found.mean)
        return 1 - divide(mean, np.maximum(moved(found.chance, chance_pull), 0))


@dataclass(frozen=True)
class Jackknife:
    sample: LabelSample
    classes: Classes
    _replicates: dict[tuple[float, float], list[Replicates]] = field(default_factory=dict)
    _values: dict[str, Uncertainty] = field(default_factory=dict)

    def of_value(self, measure: Measure) -> Uncertainty:
        """The uncertainty of one model's value, with z² / 2 right pseudo-rows and as many wrong."""
        if measure.name == "balanced_accuracy" and self.classes.average_over == "actual":
            measure = Measure(averaged_metric(measure), "macro")
        if measure.name not in self._values:
            self._values[measure.name] = self._of_value(measure)
        return self._values[measure.name]

    def _of_value(self, measure: Measure) -> Uncertainty:
        ((right, wrong),) = self._pseudo_steps(measure, 1)
        shift, variance = split_pseudo_row(right) + split_pseudo_row(wrong)
        rows = normal_quantile(self.sample.level) ** 2 / 2
        # With half their variance, a perfect sample gets about the width of Wilson's interval.
        return self._uncertainty(measure, rows * shift, rows * variance / 2)

    def of_difference(self, measure: Measure) -> Uncertainty:
        """The uncertainty of a change, with half a pseudo-row that only each model gets right."""
        (old_right, old_wrong), (new_right, new_wrong) = self._pseudo_steps(measure, 1)
        shift, variance = split_pseudo_row(new_right - old_wrong) + split_pseudo_row(
            new_wrong - old_right
        )
        return self._uncertainty(measure, shift / 2, variance / 2)

    def _uncertainty(self, measure: Measure, shift: float, pseudo: float) -> Uncertainty:
        design, hits = self.sample.design, _pseudo_count(measure)
        bias, variance, bias_error = self._bias_and_variance(measure)
        observed = variance + (bias_error * bias) ** 2
        if hits:
            # The jackknife fails at a kink (Miller, 1974), so take the delta method on the smoothed
            # counts. The added hits vary as real ones do, and take the place of the bias.
            moved = [
                label_value(measure, self._smoothed(model, hits), self.classes)
                - label_value(measure, model.counts, self.classes)
                for model in self.sample.models
            ]
            bias = -float(_contrast(moved))
            observed = design.variance(2 * _contrast(self._steps(measure, -1 / 2, hits)))
            slopes, _ = _contrast(self._pseudo_steps(measure, _NUDGE))
            pseudo += hits * float((slopes[: len(slopes) // 2] ** 2).sum())
        if observed + pseudo < 1e-30:
            # No row moves the measure, as with kappa on one class. Use the half-width of Wilson's
            # interval for a perfect sample.
            z = normal_quantile(self.sample.level)
            pseudo = (z / (design.effective_size + z * z)) ** 2
        plain = Uncertainty(shift - bias, observed, pseudo, design.df, variance)
        if design.is_stratified:
            return replace(
                plain,
                min_half_width=constants.STRATA_MIN_HALF_WIDTH,
                tail_factor=constants.STRATA_TAIL_FACTOR,
            )
        return plain

    def _bias_and_variance(self, measure: Measure) -> tuple[float, float, float]:
        """The bias, the variance, and the bias's own standard error as a share of it."""
        sample, design, classes = self.sample, self.sample.design, self.classes
        models = range(len(sample.models))
        has_strata = design.is_stratified or design.has_given_shares
        is_precision = measure.name == "weighted_precision"
        by_size = measure.average == "weighted" and not (is_precision or sample.models[0].weighted)
        if by_size and not has_strata and macro.rows_by_design(sample):
            # In a test set that is balanced by design, the weighted average is the macro average.
            measure = replace(measure, average="macro")
            classes = replace(classes, average_over="actual")
        if macro.is_macro_share(measure) and not has_strata:
            each = [macro.macro_jackknife(measure, sample, at, classes) for at in models]
            bias, influence = (_contrast(part) for part in zip(*each, strict=True))
            return float(bias), design.variance(influence), constants.CLASS_BIAS_ERROR
        whole, variance = design.jackknife(_contrast(self._steps(measure, -1, 0)))
        if is_precision and not has_strata:
            biases = np.array([macro.weighted_precision_bias(sample, at, classes) for at in models])
            return float(_contrast(biases)), variance, constants.CLASS_BIAS_ERROR
        bias_error = (
            constants.STRATA_BIAS_ERROR if design.is_stratified else constants.JACKKNIFE_BIAS_ERROR
        )
        return whole - self._bias_between_strata(measure), variance, bias_error

    def _bias_between_strata(self, measure: Measure) -> float:
        """The part of the jackknife's bias that comes from the strata's sizes, which are fixed."""
        if not self._between_strata:
            return 0
        steps = _contrast([each.steps(measure) for each in self._between_strata])
        return self._between_strata[0].parts.units.bias(steps)

    @cached_property
    def _between_strata(self) -> list[Replicates]:
        """The replicates that leave out the average unit of each stratum in turn."""
        units, models = self.sample.design.mean_units, self.sample.models
        if units is None:
            return []
        parts = UnitCounts.of(units, [model.decisions for model in models], models[0].size)
        return [Replicates(model, self.classes, parts, at, -1) for at, model in enumerate(models)]

    def _pseudo_steps(self, measure: Measure, copies: float) -> list[Floats]:
        """For each model, the effect of one more right row, and of one more wrong row."""
        steps = self._steps(measure, copies, _pseudo_count(measure))
        return [each.reshape(2, -1) / (constants.PSEUDO_ROW_STEP * copies) for each in steps]

    def _steps(self, measure: Measure, copies: float, hits: float) -> list[Floats]:
        """Each model's steps. Negative `copies` remove units, and positive ones add pseudo-rows."""
        if (copies, hits) not in self._replicates:
            parts = self.sample.parts if copies < 0 else self._pseudo_rows
            self._replicates[copies, hits] = [
                Replicates(model, self.classes, parts, at, copies, self._smoothed(model, hits))
                for at, model in enumerate(self.sample.models)
            ]
        return [each.steps(measure) for each in self._replicates[copies, hits]]

    def _smoothed(self, model: Confusion, hits: float) -> ClassCounts:
        counts = model.counts
        return counts.with_hits(hits * self.sample.pseudo_weights[0]) if hits else counts

    @cached_property
    def _pseudo_rows(self) -> UnitCounts:
        """Four pseudo-rows for each class that has rows: a TP, a TN, an FN and an FP."""
        models = self.sample.models
        support, size = models[0].counts.support, models[0].size
        (present,) = support.nonzero()
        # The rival is the largest other class, or no answer where there is none.
        largest, second, *_ = [*_largest_first(models)[:2], size]
        rival = np.where(present == largest, second, largest)
        source = np.where(np.append(support, 0)[rival] > 0, rival, present)
        if self.classes.sets is not None:
            # With multi-label rows, a false negative of one class is no false positive of another.
            rival = source = np.full(len(present), size)
        actual = np.concatenate([present, source, present, source])
        predicted = np.concatenate([present, source, rival, present])
        weight = (
            constants.PSEUDO_ROW_STEP * self.sample.pseudo_weights[[0, 3, 1, 2]][:, present].ravel()
        )
        units = Units(np.arange(len(weight)), weight, np.ones(len(weight)))
        return UnitCounts.of(units, [Decisions.of(actual, predicted)] * len(models), size)


def _pseudo_count(measure: Measure) -> float:
    return measure.metric.pseudo_count if isinstance(measure.metric, OfCounts) else 0


def _contrast(by_model: Sequence[Floats] | Floats) -> Floats:
    """One model's figure, or for two models the candidate's minus the baseline's."""
    return by_model[0] if len(by_model) == 1 else by_model[1] - by_model[0]


def _largest_first(models: Sequence[Confusion]) -> Ints:
    """The classes that occur, largest first.

    Their totals break ties, so that names, rounding and the order of the models play no part.
    """
    totals = np.array([[model.counts.tp, model.counts.predicted] for model in models])
    support = models[0].counts.support
    keys = np.vstack([*np.sort(totals, 0), totals.sum(0), support])
    return np.lexsort(-keys.astype(np.float32))[: np.count_nonzero(keys.any(0))]
