"""The jackknife for a measure over all classes, of one model or of a difference of two.

The jackknife gives the variance and the bias. It sees only the observed rows, so a class whose four
rows are all right has no variance. Pseudo-rows, as in Agresti and Coull's (1998) interval, supply
the missing outcomes, and are placed where they would move the measure most.

With two or three rows a class, macro F1 is too low by as much as its standard error. The jackknife
of the whole average misses most of that bias, since leaving out a class's only row drops the class.
So macro averages are jackknifed class by class. They alone can be taken on a sample of several
blocks, and then have a figure for each.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from classwise._common.arrays import Array, Floats, Ints, divide, sum_by
from classwise._inference.design import Units
from classwise._inference.intervals import Uncertainty, normal_quantile
from classwise._inference.labels.per_class import split_pseudo_row
from classwise._inference.labels.sample import LabelSample, OutcomeCounts, UnitCounts
from classwise._metrics import interval_constants as constants
from classwise._metrics.kinds import Balanced, OfCounts, Ordinal, PerClass
from classwise._metrics.label_values import Formulas, averaged_metric, label_value
from classwise._metrics.overall import distances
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
        blocks: int = 1,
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
        codes = np.concatenate([every, every, parts.code])
        # The block of each unit.
        self._block: Ints | int = 0
        if blocks > 1:
            assert isinstance(parts, UnitCounts)
            self._block = parts.decisions[model].actual.code // len(classes)
            codes %= len(classes)
        self._blocks = blocks
        super().__init__(counts, classes, codes)

    def steps(self, measure: Measure) -> Floats:
        """For each unit, its replicate's value less the original; 0 where that is undefined."""
        metric = measure.metric
        values = self._ordinal(metric) if isinstance(metric, Ordinal) else self.ratio(measure).value
        steps = values[: -self._blocks] - values[-self._blocks :][self._block]
        return np.where(np.isnan(steps), 0, steps)

    def across(self, terms: Any) -> Floats:
        """The sum in each unit's replicate, and last in each original block."""
        parts, size = self.parts, self.confusion.size
        before, nudged, after = terms[:size], terms[size : 2 * size], terms[2 * size :]
        change, slope = after - before[parts.code], (nudged - before) / _NUDGE
        totals = before.reshape(self._blocks, -1).sum(1)
        sums, units = np.empty(len(self._shares)), slice(-self._blocks)
        sums[units], sums[-self._blocks :] = totals[self._block], totals
        rounding = 1e-13 * np.abs(sums)
        if slope.any():
            share = self.copies * parts.counts[self.model].total / self.whole.total
            change -= slope[parts.code] * share
            sums += slope.sum() * self._shares
        if change.any():
            sums[units] += parts.by_unit(self.model, change)
        sums[~(np.abs(sums) > rounding)] = 0
        return sums

    @cached_property
    def _shares(self) -> Floats:
        """The relative change of the total weight in each replicate."""
        shares = self.copies * self.parts.units.mass / self.whole.total
        return np.concatenate([shares, np.zeros(self._blocks)])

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
        if not metric.is_kappa:
            return mean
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

    def _uncertainty(self, measure: Measure, shift: Floats, pseudo: Floats) -> Uncertainty:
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
        if (is_still := observed + pseudo < 1e-30).any():
            # No row moves the measure, as with kappa on one class. Use the half-width of Wilson's
            # interval for a perfect sample.
            z, rows = normal_quantile(self.sample.level), design.effective_size
            if self.sample.blocks > 1:
                rows = self.sample.by_block(self.sample.models[0].counts.support).sum(1)
            pseudo = np.where(is_still, (z / (rows + z * z)) ** 2, pseudo)
        plain = Uncertainty(shift - bias, observed, pseudo, design.df, variance)
        if design.is_stratified:
            return replace(
                plain,
                min_half_width=constants.STRATA_MIN_HALF_WIDTH,
                tail_factor=constants.STRATA_TAIL_FACTOR,
            )
        return plain

    def _bias_and_variance(self, measure: Measure) -> tuple[Any, Any, float]:
        """The bias, the variance, and the bias's own standard error as a share of it."""
        sample, design, classes = self.sample, self.sample.design, self.classes
        models = range(len(sample.models))
        has_strata = design.is_stratified or design.has_given_shares
        is_precision = measure.name == "weighted_precision"
        by_size = measure.average == "weighted" and not (is_precision or sample.models[0].weighted)
        if by_size and not has_strata and rows_by_design(sample).any():
            # In a test set that is balanced by design, the weighted average is the macro average.
            measure = replace(measure, average="macro")
            classes = replace(classes, average_over="actual")
        if is_macro_share(measure) and not has_strata:
            each = [macro_jackknife(measure, sample, at, classes) for at in models]
            bias, influence = (_contrast(part) for part in zip(*each, strict=True))
            return bias, sample.variance(influence), constants.CLASS_BIAS_ERROR
        whole, variance = design.jackknife(_contrast(self._steps(measure, -1, 0)))
        if is_precision and not has_strata:
            biases = np.array([weighted_precision_bias(sample, at, classes) for at in models])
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
        """For each model, the effects of right rows and of wrong ones, with a column a block."""
        steps, blocks = self._steps(measure, copies, _pseudo_count(measure)), self.sample.blocks
        by_outcome = (each.reshape(4, blocks, -1).swapaxes(1, 2) for each in steps)
        return [x.reshape(2, -1, blocks) / (constants.PSEUDO_ROW_STEP * copies) for x in by_outcome]

    def _steps(self, measure: Measure, copies: float, hits: float) -> list[Floats]:
        """Each model's steps. Negative `copies` remove units, and positive ones add pseudo-rows."""
        if (copies, hits) not in self._replicates:
            parts = self.sample.parts if copies < 0 else self._pseudo_rows
            classes, blocks = self.classes, self.sample.blocks
            self._replicates[copies, hits] = [
                Replicates(model, classes, parts, at, copies, self._smoothed(model, hits), blocks)
                for at, model in enumerate(self.sample.models)
            ]
        return [each.steps(measure) for each in self._replicates[copies, hits]]

    def _smoothed(self, model: Confusion, hits: float) -> ClassCounts:
        counts = model.counts
        return counts.with_hits(hits * self.sample.pseudo_weights[0]) if hits else counts

    @cached_property
    def _pseudo_rows(self) -> UnitCounts:
        """A TP, a TN, an FN and an FP for each class. They weigh nothing if it has no rows."""
        models = self.sample.models
        support, size = models[0].counts.support, models[0].size
        own, rival = np.arange(size), _rivals(self.sample)
        source = np.where(np.append(support, 0)[rival] > 0, rival, own)
        if self.classes.sets is not None:
            # With multi-label rows, a false negative of one class is no false positive of another.
            rival = source = np.full(size, size)
        actual = np.concatenate([own, source, own, source])
        predicted = np.concatenate([own, source, rival, own])
        weight = constants.PSEUDO_ROW_STEP * self.sample.pseudo_weights[[0, 3, 1, 2]]
        weight = np.where(support > 0, weight, 0).ravel()
        units = Units(np.arange(len(weight)), weight, np.ones(len(weight)))
        return UnitCounts.of(units, [Decisions.of(actual, predicted)] * len(models), size)


def _pseudo_count(measure: Measure) -> float:
    return measure.metric.pseudo_count if isinstance(measure.metric, OfCounts) else 0


def _contrast(by_model: Sequence[Floats] | Floats) -> Floats:
    """One model's figure, or for two models the candidate's minus the baseline's."""
    return by_model[0] if len(by_model) == 1 else by_model[1] - by_model[0]


def _rivals(sample: LabelSample) -> Ints:
    """For each class, the largest other class of its block, or no answer where none occurs.

    Their totals break ties, so that names, rounding and the order of the models play no part.
    """
    totals = np.array([[model.counts.tp, model.counts.predicted] for model in sample.models])
    support, size = sample.models[0].counts.support, sample.models[0].size
    keys = sample.by_block(np.vstack([*np.sort(totals, 0), totals.sum(0), support]))
    own = sample.by_block(np.arange(size))
    order = np.lexsort(-keys.astype(np.float32))[:, :2] + own[:, :1]
    second = np.where(keys.any(0).sum(1, keepdims=True) > 1, order[:, -1:], size)
    return np.where(own == order[:, :1], second, order[:, :1]).ravel()


def is_macro_share(measure: Measure) -> bool:
    """Whether the measure is an unweighted mean of a ratio that ignores true negatives."""
    metric = measure.metric
    is_mean = metric.formula is None if isinstance(metric, Balanced) else measure.average == "macro"
    return is_mean and ignores_negatives(averaged_metric(measure))


def ignores_negatives(metric: PerClass) -> bool:
    """Whether the metric is a share of rows among which are no true negatives."""
    return metric.share is not None and not metric.share.denominator[3].any()


def macro_jackknife(
    measure: Measure, sample: LabelSample, model: int, classes: Classes
) -> tuple[Floats, Floats]:
    """The bias of a model's average, and each unit's influence once that is corrected."""
    metric, parts = averaged_metric(measure), sample.parts
    counts, (copies, drawn) = sample.models[model].counts, _numbers(sample, model)
    code, size = parts.code, len(counts.support)
    whole, part = metric.formula(counts), metric.formula(parts.counts[model])
    # An undefined class counts as the worst value, if the average includes it.
    filler = float(metric.better == "lower")
    value = np.where(whole.denominator > 0, divide(whole.numerator, whole.denominator), filler)
    # Count the actual units, because the effective number depends on the outcomes.
    units = np.rint(sum_by(code, drawn * (part.denominator > 0), size))

    # Quenouille's (1956) jackknife within each class of two units or more.
    rest = whole.denominator[code] - part.denominator
    rest[(units < 2)[code] | (rest <= 1e-12 * part.denominator)] = np.inf
    odds = part.denominator / rest
    steps = (part.numerator - value[code] * part.denominator) / rest
    kept = 1 - 1 / np.maximum(units, 1)
    corrected = value + kept * sum_by(code, copies * steps, size)
    # The bias correction depends most on a class's heavier units, which raises their influence.
    base = np.sqrt(kept) * (1 + kept * (1 - sum_by(code, copies * odds, size)))
    scale = base[code] + (kept**1.5)[code] * odds
    if len(sample.models) == 1:
        # A proportion near 0 or 1 is skewed, so keep the plain jackknife's larger variance.
        scale = np.maximum(scale, 1)

    # From here on, the classes' arrays have a line for each block.
    by_block = sample.by_block
    value, units, corrected = by_block(value), by_block(units), by_block(corrected)
    numerator, denominator = by_block(whole.numerator), by_block(whole.denominator)

    # The average leaves out a class that is predicted but has no rows, and its errors with it.
    # Count as many such classes as may have no rows by chance.
    counted = members = Formulas(counts_by_block(sample, model), classes).members(measure)
    strays = classes.included * (units > 0) * (1 - members)
    if strays.any():
        sizes = by_block(np.rint(sum_by(code, drawn * (parts.counts[model].support > 0), size)))
        chance = constants.CHAO_INFLATION * _unseen(sizes, members) / np.maximum(_sum(strays), 1)
        counted = members + strays * np.minimum(chance, 1)

    # The jackknife needs two units, so classes with one are pooled. The pool also stands for as
    # many classes as may have no unit by chance.
    shared = counted * (units > 1)
    total, summed = _sum(shared), _sum(shared * corrected)
    influence, in_pool, filled = shared.take(code) * scale * steps, None, np.zeros_like(total)
    if (shared != counted).any():
        lone, empty = counted * (units == 1), _sum(members * (units == 0))
        unseen, lone_rows = _unseen(units, counted), _sum(lone * denominator)
        filled = np.maximum(empty - constants.CHAO_INFLATION * unseen, 0)
        pool = _sum(lone) + np.maximum(unseen, empty - filled)
        in_pool = lone * pool / np.where(lone_rows > 0, lone_rows, 1)
        total = total + pool + filled
        summed = summed + _sum(in_pool * numerator) + filled * filler
    mean = summed / total
    if (rows := rows_by_design(sample)).any():
        # The jackknife assumes random class sizes. Here they are fixed, so undo that bias term.
        from_positives = by_block(metric.formula(replace(counts, predicted=counts.tp)).denominator)
        curvature = np.nan_to_num(
            divide(from_positives * (numerator - value * from_positives), rows * denominator**2)
        )
        mean -= np.nan_to_num(divide(_sum(shared * curvature), _sum(shared))) * (1 - filled / total)

    width = value.shape[1]
    if in_pool is not None:
        residual = part.numerator - mean.repeat(width)[code] * part.denominator
        influence += in_pool.take(code) * residual
    bias = _sum(members * value) / _sum(members) - mean
    return bias.ravel(), parts.by_unit(model, influence / total.repeat(width)[code])


def counts_by_block(sample: LabelSample, model: int) -> ClassCounts:
    """A model's totals with a line for each block. They are of no use for true negatives."""
    counts = sample.models[model].counts
    tp, support, predicted = map(sample.by_block, (counts.tp, counts.support, counts.predicted))
    return ClassCounts(tp, support, predicted, np.nan)


def weighted_precision_bias(sample: LabelSample, model: int, classes: Classes) -> float:
    """The upward bias of weighted precision: a hit raises its class's weight and its precision.

    It is estimated by giving each unit's rows their class's precision among the other units.
    """
    parts, counts = sample.parts, sample.models[model].counts
    part, code, size = parts.counts[model], parts.code, len(counts.support)
    copies, drawn = _numbers(sample, model)
    units = np.rint(sum_by(code, drawn * (part.predicted > 0), size))
    # Leave out a cell's average row, since the cell may hold fewer than two effective rows.
    tp, predicted = (
        each * copies / np.where(drawn > 0, drawn, 1) for each in (part.tp, part.predicted)
    )
    others = units[code] - (predicted > 0)
    value = np.nan_to_num(divide(counts.tp, counts.predicted))[code]
    rest = counts.predicted[code] - predicted
    left = (counts.tp[code] - tp) / np.where(rest > 0, rest, np.inf)
    # Remove the bias of the ratio itself, which weights and clusters cause.
    steps = (value - left) * (others > 0)
    left += ((1 - 1 / np.maximum(units, 1)) * sum_by(code, drawn * steps, size))[code]
    left *= others > 0

    weight = classes.included[code] * copies * part.support
    if (is_alone := others == 0).any():
        # Where no other unit predicts the class, impute from the rows for which one does.
        rows, lone = drawn * (weight > 0), weight * (others == 1)
        (unseen,) = _unseen(others, rows)
        chance = min(constants.CHAO_INFLATION * unseen / (rows @ is_alone or 1), 1)
        left[is_alone] = chance * (lone @ left) / (lone.sum() or 1)
    return float(weight @ (value - left) / weight.sum())


def rows_by_design(sample: LabelSample) -> Floats:
    """For each block, the rows per class if it is balanced by design, and otherwise 0."""
    support = sample.by_block(sample.models[0].row_counts.support)
    most, classes = support.max(1, keepdims=True), _sum(support > 0)
    is_balanced = (classes >= constants.BALANCED_CLASSES) & (_sum(support == most) == classes)
    return np.asarray(most * is_balanced * (not sample.design.is_clustered))


def _numbers(sample: LabelSample, model: int) -> tuple[Floats, Floats]:
    """The effective and the true number of units that each part stands for."""
    design, parts = sample.design, sample.parts
    copies = parts.by_entry(model, design.units.copies)
    if design.is_clustered or not sample.models[model].weighted:
        return copies, copies
    return copies, parts.by_entry(model, design.cells.rows)


def _unseen(units: Floats, counted: Floats) -> Floats:
    """Chao's (1987) number of classes with no unit, from the numbers with one and with two."""
    once, twice = (_sum(counted * (units == times)) for times in (1, 2))
    return np.minimum(once * np.maximum(once - 1, 0) / (2 * (twice + 1)), once)


def _sum(terms: Array) -> Floats:
    """The sum of each line, as a column."""
    return np.asarray(np.add.reduce(terms, -1, keepdims=True))
