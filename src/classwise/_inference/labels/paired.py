"""Intervals and tests for the difference between two models' label metrics."""

from dataclasses import replace

import numpy as np

from classwise._common.arrays import Floats, divide
from classwise._inference.analysis import Bounds, change_of, fitted
from classwise._inference.labels.sample import Sample
from classwise._inference.labels.shares import share_difference
from classwise._inference.labels.single import LabelAnalysis, is_accuracy, no_bounds
from classwise._inference.labels.summaries import Summaries
from classwise._inference.proportions import normal_quantile
from classwise._metrics.label_values import averaged_metric
from classwise._metrics.per_class import recall
from classwise._metrics.registry import Measure
from classwise._tally.counts.confusion import PairedConfusion
from classwise._tally.labels.classes import Classes


class PairedLabelAnalysis:
    def __init__(self, paired: PairedConfusion, classes: Classes, level: float) -> None:
        models = paired.baseline, paired.candidate
        self._sides = [LabelAnalysis(model, classes, level) for model in models]
        self._summaries = Summaries(Sample.of(models, level), classes)

    def bounds(self, measure: Measure) -> Bounds:
        """Of the candidate's value less the baseline's."""
        before, after = (side.values(measure).value for side in self._sides)
        change = change_of(before, after)
        if np.isnan(change).all() or self._summaries.sample.is_one_cluster:
            bounds = no_bounds(change)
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
        sample, share = self._summaries.sample, None
        has_plain_rows = not (sample.clustered or sample.models[0].weighted)
        if measure.per_class:
            share = averaged_metric(measure)
        elif is_accuracy(measure, sample, self._summaries.classes):
            sample, share = sample.pooled, recall
        spread = (
            share_difference(share, sample) if share else self._summaries.of_difference(measure)
        )
        low, high = spread.difference_bounds(change, sample.level)
        if share is not recall or not has_plain_rows:
            return low, high, spread.p(change), spread.plain
        p = np.where(np.isnan(change), np.nan, _mcnemar(sample))
        return *_agreeing(low, high, change, p, sample.level), p, spread.plain


def lowest_accuracy_gain(paired: PairedConfusion, level: float) -> float:
    """The lower bound alone, which spares a plain report the time that loading SciPy takes."""
    sample = Sample.of((paired.baseline, paired.candidate), level)
    if sample.is_one_cluster:
        return np.nan
    before, after = (model.counts.tp / model.counts.total for model in sample.pooled.models)
    spread = share_difference(recall, sample.pooled)
    return float(spread.difference_bounds(after - before, level)[0][0])


def _mcnemar(sample: Sample) -> Floats:
    """For each class, the exact two-sided test of its rows that only one model got right."""
    from scipy.special import betainc

    baseline, candidate = sample.models
    differ = baseline.cells.rows * (baseline.predicted != candidate.predicted)
    fewer, more = np.sort([model.totals(differ).tp for model in sample.models], 0)
    return np.where(fewer == more, 1, np.minimum(2 * betainc(more, fewer + 1, 0.5), 1))


def _agreeing(
    low: Floats, high: Floats, change: Floats, p: Floats, level: float
) -> tuple[Floats, Floats]:
    """Where the exact test rejects but the interval holds zero, the bound that the test implies."""
    from scipy.special import ndtri

    implied = change * (1 - divide(normal_quantile(level), -ndtri(p / 2)))
    disagrees = (p < 1 - level) & (low <= 0) & (high >= 0)
    return (
        np.where(disagrees & (change > 0), implied, low),
        np.where(disagrees & (change < 0), implied, high),
    )
