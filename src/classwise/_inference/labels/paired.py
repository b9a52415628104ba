"""Intervals and tests for the difference between two models' label metrics."""

import copy
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from classwise._common.arrays import Floats, divide, sum_by
from classwise._inference.analysis import Bounds, change_of, fitted
from classwise._inference.labels.jackknife import Jackknife
from classwise._inference.labels.per_class import class_difference
from classwise._inference.labels.row_means import mean_difference
from classwise._inference.labels.sample import LabelSample
from classwise._inference.labels.single import LabelAnalysis, is_accuracy
from classwise._inference.proportions import normal_quantile
from classwise._metrics.answers import OfAnswers
from classwise._metrics.label_kinds import PerClass
from classwise._metrics.label_sets import is_row_mean
from classwise._metrics.label_values import averaged_metric
from classwise._metrics.per_class import recall
from classwise._metrics.registry import Measure
from classwise._tally.counts.confusion import Confusion, PairedConfusion
from classwise._tally.labels.classes import Classes


class PairedLabelAnalysis:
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
    return metric.share is not None and metric.share.bottom.ravel().tolist() == [1, 1, 0, 0]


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
