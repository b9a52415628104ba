"""What a metric declares about itself, and the one table of all metrics."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple, TypeVar

from classwise._common.arrays import Floats

_Value = TypeVar("_Value", float, Floats)
Average = Literal["macro", "weighted", "micro", "samples"]
Better = Literal["higher", "lower", "nearer 1"]
# "confidence" is met by a confidence column or by probabilities.
Needs = Literal["labels", "scores", "probabilities", "confidence"]


@dataclass(frozen=True, kw_only=True)
class Metric:
    """The fields that all metrics have. Each kind of metric adds the formula that it needs."""

    name: str
    # The title is written as it stands inside a sentence: "recall", "F1", "log loss".
    title: str
    # One sentence for a reader who does not know the metric.
    meaning: str
    range: tuple[float, float] = (0, 1)
    better: Better = "higher"
    needs: Needs = "labels"
    # A metric with averages has a value for each class; one without has a single value.
    averages: tuple[Average, ...] = ()
    # Whether the name of that single value also takes a class, as in answer_rate[cat].
    also_by_class: bool = False
    # Whether it has a value for each class but no average, which would mean nothing.
    only_per_class: bool = False

    def merit(self, value: _Value) -> _Value:
        """A value restated so that higher is better."""
        if self.better == "nearer 1":
            return -abs(value - 1)
        return value if self.better == "higher" else -value


@dataclass(frozen=True)
class Family:
    """Metrics whose name holds a number, such as f2 and top5_accuracy."""

    pattern: re.Pattern[str]
    make: Callable[[str], Metric]
    # A member that stands for the family in the reference and in tests.
    example: str


@dataclass(frozen=True)
class Measure:
    """A metric as the user names it: `mcc`, `macro_f1`, or `f1` for every class."""

    metric: Metric
    average: Average | None = None
    # Another field's name for the metric, or for this average of it, if it was asked for so.
    alias: "Alias | None" = field(default=None, compare=False)
    # The per-class form of a metric that is `also_by_class`. Only its unaliased name differs.
    by_class: bool = False

    @property
    def unaliased(self) -> "Measure":
        return Measure(self.metric, self.average, None, self.by_class) if self.alias else self

    @cached_property
    def for_classes(self) -> "Measure":
        """The measure that this name stands for when a class is given, as in answer_rate[cat]."""
        metric = self.metric
        alias = Alias(metric.name, metric.title, metric.name)
        return Measure(metric, None, alias, by_class=True) if metric.also_by_class else self

    @cached_property
    def per_class(self) -> bool:
        has_classes = bool(self.metric.averages) or self.metric.only_per_class
        return self.by_class or (has_classes and self.average is None)

    @cached_property
    def name(self) -> str:
        own = (self.alias or self.metric).name + "[*]" * (self.by_class and not self.alias)
        return f"{self.average}_{own}" if self._has_prefix else own

    @property
    def title(self) -> str:
        own = (self.alias or self.metric).title
        return f"{self.average} {own}" if self._has_prefix else own

    @property
    def _has_prefix(self) -> bool:
        return self.average is not None and not (self.alias and self.alias.average)


class Alias(NamedTuple):
    name: str
    title: str
    metric: str
    # This is set if the name stands for one average of the metric.
    average: Average | None = None


METRICS: dict[str, Metric] = {}
FAMILIES: list[Family] = []

_Kind = TypeVar("_Kind", bound=Metric)


def register(metric: _Kind) -> _Kind:
    METRICS[metric.name] = metric
    return metric


def register_family(pattern: str, make: Callable[[str], Metric], example: str) -> None:
    """`make` gets the text of the pattern's one group, and names the metric as it was asked for."""
    FAMILIES.append(Family(re.compile(pattern), make, example))
