"""Values, intervals and paired tests of the label metrics: which method each measure takes."""

import copy
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from classwise._common.arrays import Floats, Ints, divide, sum_by
from classwise._common.words import counted, listed, quoted
from classwise._inference.analysis import Bounds, Values, change_of, fitted
from classwise._inference.design import Units
from classwise._inference.intervals import normal_quantile
from classwise._inference.labels.cost import cost_bounds, cost_difference
from classwise._inference.labels.jackknife import Jackknife, Replicates
from classwise._inference.labels.per_class import class_bounds, class_difference
from classwise._inference.labels.row_means import mean_bounds, mean_difference
from classwise._inference.labels.sample import LabelSample, UnitCounts
from classwise._metrics.answers import OfAnswers
from classwise._metrics.cost import Priced, cell_costs, mean_cost, range_of
from classwise._metrics.kinds import Ordinal, Overall, PerClass
from classwise._metrics.label_sets import is_row_mean, row_terms
from classwise._metrics.label_values import NO_CLASS, Formulas, averaged_metric
from classwise._metrics.overall import distances, off_scale
from classwise._metrics.per_class import recall
from classwise._metrics.registry import Measure
from classwise._tally.counts.confusion import ClassCounts, Confusion, PairedConfusion
from classwise._tally.labels.classes import Classes


class LabelAnalysis:
    """The values and intervals of one model."""

    def __init__(self, confusion: Confusion, classes: Classes, level: float) -> None:
        self.confusion = confusion
        self.classes = classes
        self.level = level
        self.formulas = Formulas(confusion.counts, classes)

    def values(self, measure: Measure) -> Values:
        metric = measure.metric
        if isinstance(metric, OfAnswers):
            return self.recounted(metric, measure).values(Measure(metric.share))
        if isinstance(metric, Priced):
            return Values(np.array([mean_cost(self.confusion, self.classes)]))
        if (condensed := self._condensed_for(measure)) is not self:
            return condensed.values(measure)
        if is_row_mean(measure, self.classes):
            terms, is_empty = row_terms(measure, self.confusion, self.classes)
            cells = self.confusion.cells
            rows, best = cells.rows[is_empty].sum(), int(metric.better == "higher")
            said = (
                f"a row with no label and no prediction counts as {best} ({counted(rows, 'row')})"
            )
            mean = np.array([np.average(terms, weights=cells.weight)])
            return Values(mean, {0: said} if rows else {})
        if measure.per_class:
            ratio, values, has_gaps = self.formulas.per_class(averaged_metric(measure))
            empty = np.flatnonzero(ratio.denominator == 0).tolist() if has_gaps else []
            return Values(values, {at: _why(ratio.undefined, values[at]) for at in empty})
        if not isinstance(metric, Ordinal):
            ratio = self.formulas.ratio(measure)
        elif reason := off_scale(self.confusion, self.classes):
            return Values(np.array([np.nan]), {0: reason})
        else:
            ratio = distances(metric, self.confusion, self.classes).ratio(metric)
        if ratio.denominator > 0:
            low, high = metric.range
            value = min(max(float(ratio.numerator / ratio.denominator), low), high)
            note = self._skipped(measure)
        else:
            value = float(ratio.value)
            note = _why(NO_CLASS if measure.average else ratio.undefined, value)
        return Values(np.array([value]), {0: note} if note else {})

    def bounds(self, measure: Measure) -> Bounds:
        if isinstance(metric := measure.metric, OfAnswers):
            return self.recounted(metric, measure).bounds(Measure(metric.share))
        if (condensed := self._condensed_for(measure)) is not self:
            return condensed.bounds(measure)
        value, sample = self.values(measure).value, self.sample
        obstacle = sample.obstacle(measure.metric)
        if np.isnan(value).all() or obstacle:
            return Bounds.missing(value, obstacle)
        if measure.per_class:
            low, high = class_bounds(averaged_metric(measure), sample)
        elif isinstance(metric, Priced):
            low, high = cost_bounds(value, sample, self.classes)
        elif is_accuracy(measure, sample, self.classes):
            low, high = class_bounds(recall, sample.pooled)
        elif is_row_mean(measure, self.classes):
            low, high = mean_bounds(measure, sample, self.classes)
        else:
            low, high = self._jackknife.of_value(measure).bounds(value, self.level)
        sound = np.where(self.is_marked(measure), np.nan, value)
        return fitted(low, high, sound, range_of(measure, self.classes))

    def recounted(self, metric: OfAnswers, measure: Measure) -> "LabelAnalysis":
        classes = self.classes if measure.per_class else Classes(("all",))
        return LabelAnalysis(metric.recounted(self.confusion, measure), classes, self.level)

    def is_marked(self, measure: Measure) -> Any:
        """Where a value only stands in for an undefined one, and so has no interval."""
        if isinstance(measure.metric, Ordinal | Priced) or is_row_mean(measure, self.classes):
            return False
        return self.formulas.ratio(measure).denominator == 0

    @cached_property
    def sample(self) -> LabelSample:
        return LabelSample.of([self.confusion], self.level)

    @cached_property
    def _jackknife(self) -> Jackknife:
        (model,) = self.sample.models
        condensed = model.condensed("covariance")
        sample = self.sample if condensed is model else LabelSample([condensed], self.level)
        return Jackknife(sample, self.classes)

    def _condensed_for(self, measure: Measure) -> "LabelAnalysis":
        """A mean over rows needs only each row's totals, unless it leaves some classes out."""
        if is_row_mean(measure, self.classes) and (
            not measure.average or self.classes.included.all()
        ):
            return self._condensed or self
        return self

    @cached_property
    def _condensed(self) -> "LabelAnalysis | None":
        fewer = self.confusion.condensed("row totals")
        return None if fewer is self.confusion else LabelAnalysis(fewer, self.classes, self.level)

    def _skipped(self, measure: Measure) -> str | None:
        """A note on the classes that an average skipped because their value is undefined."""
        if measure.average == "micro" or isinstance(measure.metric, (Overall, Ordinal)):
            return None
        ratio, values, has_gaps = self.formulas.per_class(averaged_metric(measure))
        if not has_gaps:
            return None
        has_rows = self.formulas.members(measure) * self.confusion.counts.support > 0
        (skipped,) = (np.isnan(values) & has_rows).nonzero()
        names = [quoted(self.classes.names[at]) for at in skipped]
        return f"leaves out {listed(names)}: {ratio.undefined}" if names else None


def is_accuracy(measure: Measure, sample: LabelSample, classes: Classes) -> bool:
    """Whether a measure is the accuracy, perhaps by another name, and so takes its interval."""
    if classes.sets is not None:
        return measure.name in ("accuracy", "subset_accuracy")
    if measure.name in ("micro_precision", "micro_f1"):
        answered = all((model.predicted < model.size).all() for model in sample.models)
        return answered and bool(classes.included.all())
    if measure.name in ("micro_recall", "weighted_recall"):
        return bool(classes.included.all())
    return measure.name == "accuracy"


def _why(reason: str, value: float) -> str:
    return reason if math.isnan(value) else f"{reason}, so this counts as 0"


class PairedLabelAnalysis:
    """The intervals and tests of the change between two models on the same rows."""

    def __init__(self, paired: PairedConfusion, classes: Classes, level: float) -> None:
        self._between((paired.baseline, paired.candidate), classes, level)

    def _between(self, models: Sequence[Confusion], classes: Classes, level: float) -> None:
        self._sides = [LabelAnalysis(model, classes, level) for model in models]
        self._jackknife = Jackknife(LabelSample.of(models, level), classes)

    def bounds(self, measure: Measure) -> Bounds:
        """The interval and the p-value of the candidate's value minus the baseline's."""
        if isinstance(metric := measure.metric, OfAnswers):
            old, new = (side.recounted(metric, measure) for side in self._sides)
            recounted = copy.copy(self)
            recounted._between((old.confusion, new.confusion), old.classes, old.level)
            return recounted.bounds(Measure(metric.share))
        before, after = (side.values(measure).value for side in self._sides)
        change = change_of(before, after)
        obstacle = self._jackknife.sample.obstacle(measure.metric)
        if np.isnan(change).all() or obstacle:
            bounds = Bounds.missing(change, obstacle)
            p = variance = bounds.low
        else:
            marked = self._sides[0].is_marked(measure) | self._sides[1].is_marked(measure)
            sound = np.where(marked, np.nan, change)
            low, high, p, variance = self._tested(measure, sound)
            variance = np.where(np.isnan(sound), np.nan, variance)
            span = measure.metric.range[1] - measure.metric.range[0]
            bounds = fitted(low, high, sound, (-span, span))
        return replace(bounds, p=np.where(change == 0, 1, p), variance=variance)

    def _tested(self, measure: Measure, change: Floats) -> tuple[Floats, ...]:
        sample, metric = self._jackknife.sample, None
        if measure.per_class:
            metric = averaged_metric(measure)
        elif isinstance(measure.metric, Priced):
            return cost_difference(change, sample, self._jackknife.classes)
        elif is_accuracy(measure, sample, self._jackknife.classes):
            sample, metric = sample.pooled, recall
        elif is_row_mean(measure, self._jackknife.classes):
            return mean_difference(measure, sample, self._jackknife.classes)
        uncertainty = (
            class_difference(metric, sample) if metric else self._jackknife.of_difference(measure)
        )
        is_exact = bool(metric and _is_recall_or_fnr(metric) and sample.has_plain_classes)
        equal_rows = is_exact or sample.has_equal_rows
        low, high = uncertainty.difference_bounds(change, sample.level, equal_rows=equal_rows)
        if not is_exact:
            return low, high, uncertainty.p(change), uncertainty.unadjusted
        p = np.where(np.isnan(change), np.nan, _mcnemar(sample))
        return *_agreeing(low, high, change, p, sample.level), p, uncertainty.unadjusted


def lowest_accuracy_gain(paired: PairedConfusion, level: float) -> float:
    """The lower bound of a change in accuracy. It skips the p-value, to avoid loading SciPy."""
    sample = LabelSample.of((paired.baseline, paired.candidate), level)
    if sample.design.obstacle:
        return np.nan
    before, after = (model.counts.tp / model.counts.total for model in sample.pooled.models)
    uncertainty = class_difference(recall, sample.pooled)
    return float(uncertainty.difference_bounds(after - before, level)[0][0])


def _is_recall_or_fnr(metric: PerClass) -> bool:
    """Whether the metric is recall or FNR, whose denominator is the same for both models."""
    return metric.share is not None and metric.share.denominator.ravel().tolist() == [1, 1, 0, 0]


def _mcnemar(sample: LabelSample) -> Floats:
    """For each class, McNemar's (1947) exact test of its rows that only one model got right."""
    from scipy.special import betainc

    first, (old, new) = sample.models[0], sample.by_unit.decisions
    differ = first.cells.rows[old.actual.cell] * (old.is_hit != new.is_hit)
    only = [sum_by(old.actual.code, differ * each.is_hit, first.size) for each in (old, new)]
    fewer, more = np.sort(only, 0)
    return np.where(fewer == more, 1, np.minimum(2 * betainc(more, fewer + 1, 0.5), 1))


def _agreeing(
    low: Floats, high: Floats, change: Floats, p: Floats, level: float
) -> tuple[Floats, Floats]:
    """Move the bound nearer zero, so that the interval excludes 0 only if the test rejects."""
    from scipy.special import ndtri

    implied = change * (1 - divide(normal_quantile(level), -ndtri(p / 2)))
    rejects = p < 1 - level
    disagrees = rejects == ((low <= 0) & (high >= 0))
    implied = np.where(rejects, implied, 0)
    return (
        np.where(disagrees & (change > 0), implied, low),
        np.where(disagrees & (change < 0), implied, high),
    )


# The step of a numerical derivative, as a share of the total weight.
_NUDGE = 1e-7


def influence(analysis: LabelAnalysis, of: Measure, code: int = 0) -> Floats:
    """The empirical influence function: a measure's derivative by each cell's share of weight."""
    if isinstance(metric := of.metric, OfAnswers):
        return influence(analysis.recounted(metric, of), Measure(metric.share), code)
    if isinstance(metric, Priced):
        return cell_costs(analysis.confusion, analysis.classes)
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
