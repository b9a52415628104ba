"""Values and intervals of the label metrics of one model."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from classwise._common.words import counted, listed, quoted
from classwise._inference.analysis import Bounds, Values, fitted
from classwise._inference.labels.jackknife import Jackknife
from classwise._inference.labels.per_class import class_bounds
from classwise._inference.labels.row_means import mean_bounds
from classwise._inference.labels.sample import LabelSample
from classwise._metrics.answers import OfAnswers
from classwise._metrics.label_kinds import Ordinal, Overall
from classwise._metrics.label_sets import is_row_mean, row_terms
from classwise._metrics.label_values import NO_CLASS, Formulas, averaged_metric
from classwise._metrics.overall import distances, off_scale
from classwise._metrics.per_class import recall
from classwise._metrics.registry import Measure
from classwise._tally.counts.confusion import Confusion
from classwise._tally.labels.classes import Classes


class LabelAnalysis:
    def __init__(self, confusion: Confusion, classes: Classes, level: float) -> None:
        self.confusion = confusion
        self.classes = classes
        self.level = level
        self.formulas = Formulas(confusion.counts, classes)

    def values(self, measure: Measure) -> Values:
        metric = measure.metric
        if isinstance(metric, OfAnswers):
            return self.recounted(metric, measure).values(Measure(metric.share))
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
            empty = np.flatnonzero(ratio.bottom == 0).tolist() if has_gaps else []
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
        elif is_accuracy(measure, sample, self.classes):
            low, high = class_bounds(recall, sample.pooled)
        elif is_row_mean(measure, self.classes):
            low, high = mean_bounds(measure, sample, self.classes)
        else:
            low, high = self._jackknife.of_value(measure).bounds(value, self.level)
        sound = np.where(self.is_marked(measure), np.nan, value)
        return fitted(low, high, sound, measure.metric.range)

    def recounted(self, metric: OfAnswers, measure: Measure) -> "LabelAnalysis":
        classes = self.classes if measure.per_class else Classes(("all",))
        return LabelAnalysis(metric.recounted(self.confusion, measure), classes, self.level)

    def is_marked(self, measure: Measure) -> Any:
        """Where a value only stands in for an undefined one, and so has no interval."""
        if isinstance(measure.metric, Ordinal) or is_row_mean(measure, self.classes):
            return False
        return self.formulas.ratio(measure).bottom == 0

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
