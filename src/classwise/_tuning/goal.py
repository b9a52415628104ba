"""What a rule is tuned for: targets to meet, and perhaps a figure to maximize."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from classwise._common.arrays import Floats
from classwise._common.errors import InputError, option
from classwise._common.words import quoted
from classwise._inputs.labels import as_number
from classwise._metrics.catalogue import figure, measure
from classwise._metrics.label_kinds import OfCounts
from classwise._metrics.label_values import label_value
from classwise._metrics.registry import Measure
from classwise._tally.counts.confusion import ClassCounts
from classwise._tally.labels.classes import Classes
from classwise._tally.predictions import Predictions

# Sums of weights differ in their last digits with the order of adding, which must decide nothing.
DECIMALS = 11


@dataclass(frozen=True)
class Aim:
    """A figure to bring up to a target or, without one, as high as it goes."""

    metric: str
    # The class, for a per-class metric.
    code: int | None = None
    target: float | None = None

    def value(self, counts: ClassCounts, classes: Classes) -> Floats:
        values = label_value(measure(self.metric), counts, classes)
        return values if self.code is None else values[..., self.code]

    def merit(self, counts: ClassCounts, classes: Classes, row_weight: float) -> Floats:
        """The value, made fit for a search that moves one class at a time."""
        value, metric = self.value(counts, classes), measure(self.metric).metric
        if isinstance(metric, OfCounts) and metric.pseudo_count:
            # While two classes have no hit, no single move lifts such a figure from 0.
            smoothed = self.value(counts.with_hits(metric.pseudo_count * row_weight), classes)
            value = np.where(value == 0, smoothed - 1, value)
        return np.nan_to_num(value, nan=-1)

    def shortfall(self, counts: ClassCounts, classes: Classes) -> Floats:
        """How far the target is missed. An undefined figure counts as 0."""
        reached = np.nan_to_num(self.value(counts, classes))
        missed: Floats = np.maximum((self.target or 0) - reached, 0).round(DECIMALS)
        return missed


@dataclass(frozen=True)
class Goal:
    targets: tuple[Aim, ...] = ()
    maximize: Aim | None = None

    @property
    def aims(self) -> tuple[Aim, ...]:
        return self.targets if self.maximize is None else (self.maximize, *self.targets)

    def movable(self, scored: tuple[int, ...]) -> list[int]:
        """The score columns whose weights may change: those of the classes that are named."""
        named = {aim.code for aim in self.aims}
        return [column for column, code in enumerate(scored) if named & {code, None}]

    def about(self, code: int) -> "Goal":
        return Goal(tuple(aim for aim in self.targets if aim.code == code))

    def shortfall(self, counts: ClassCounts, classes: Classes) -> Floats:
        none = np.zeros(counts.tp.shape[:-1])
        return sum((aim.shortfall(counts, classes) for aim in self.targets), none)

    def raised(self, counts: ClassCounts, classes: Classes) -> "Goal":
        """With each target that `counts` miss set higher, by twice the miss."""
        misses = {aim: float(aim.shortfall(counts, classes)) for aim in self.targets}
        targets = (
            replace(aim, target=min((aim.target or 0) + 2 * miss, 1.0))
            for aim, miss in misses.items()
        )
        return replace(self, targets=tuple(targets))


@dataclass(frozen=True)
class Request:
    """A goal as the user gave it, checked as far as can be before any rows are read."""

    targets: tuple[tuple[str, object, float], ...]
    maximize: tuple[Measure, str | None] | None
    costs: Any

    @classmethod
    def of(cls, recall: Any, precision: Any, maximize: Any, costs: Any) -> "Request":
        targets = (*_targets("recall", recall), *_targets("precision", precision))
        is_weighing = bool(targets) or maximize is not None
        if not is_weighing and costs is None:
            raise InputError(
                f"Say what to tune for: a target for a class with {option('recall')} or "
                f"{option('precision')}, a metric such as {option('maximize', 'macro_f1')}, or "
                f"the cost of each mistake with {option('costs')}."
            )
        if is_weighing and costs is not None:
            raise InputError(
                f"{option('costs')} settles every answer, so it takes no other goal. To catch more "
                "of a class, raise the costs in its row."
            )
        return cls(targets, None if maximize is None else _maximized(maximize), costs)

    def goal(self, predictions: Predictions) -> Goal:
        targets = tuple(
            Aim(metric, _tunable(label, predictions), target)
            for metric, label, target in self.targets
        )
        if self.maximize is None:
            return Goal(targets)
        wanted, label = self.maximize
        return Goal(
            targets, Aim(wanted.name, None if label is None else _tunable(label, predictions))
        )


def _targets(metric: str, given: Any) -> Iterator[tuple[str, object, float]]:
    if given is not None and not isinstance(given, Mapping):
        raise InputError(f'{option(metric)} takes a target for each class, such as {{"cat": 0.9}}.')
    for label, text in (given or {}).items():
        target = as_number(str(text))
        if target is None or not 0 <= target <= 1:
            raise InputError(
                f"The {metric} target for {quoted(label)} lies between 0 and 1, such as 0.9, "
                f"not {quoted(text)}."
            )
        yield metric, label, target


def _maximized(name: Any) -> tuple[Measure, str | None]:
    wanted, label = figure(str(name))
    metric = wanted.metric
    if metric.needs != "labels":
        problem = "comes from the scores, which a rule leaves as they are"
    elif metric.better == "lower":
        problem = "is better when it is lower"
    elif not isinstance(metric, OfCounts):
        problem = f"prices each mistake by its distance: give the distances as {option('costs')}"
    else:
        return wanted, label
    raise InputError(
        f"{option('maximize')} takes a metric such as macro_f1, balanced_accuracy or f1[cat]. "
        f"{wanted.name} {problem}."
    )


def _tunable(label: object, predictions: Predictions) -> int:
    code = predictions.classes.code(label)
    if predictions.scoring is None or code not in predictions.scoring.classes:
        raise InputError(
            f"{quoted(label)} has no score column, so no rule can answer it. Add its column, or "
            f"name the class of each column with {option('score_classes')}."
        )
    if not predictions.confusion.counts.support[code]:
        raise InputError(f"{quoted(label)} has no rows, so there is nothing to tune it on.")
    return code
