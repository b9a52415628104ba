"""Which measures a result shows and stores."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from classwise._common.words import shorten
from classwise._metrics.catalogue import figure, forms, measure
from classwise._metrics.cost import COST
from classwise._metrics.label_sets import refuse_misfit
from classwise._metrics.registry import Measure
from classwise._tally.labels.classes import Classes

_LABELS = (
    "accuracy",
    "balanced_accuracy",
    "mcc",
    "kappa",
    "precision",
    "recall",
    "f1",
    "specificity",
)
_OF_SETS = (
    *("accuracy", "subset_accuracy", "hamming_loss", "precision", "recall", "f1", "specificity"),
    *("samples_precision", "samples_recall", "samples_f1"),
)
_SCORES = ("auc", "average_precision", "log_loss", "brier", "ece")
# Either one alone can be made to look good, so one never comes without the other.
_ANSWERING = ("answer_rate", "answered_accuracy")

# A measure, and the code of its class where it has one, else 0.
OneFigure = tuple[Measure, int]


@dataclass(frozen=True)
class Selection:
    overall: tuple[Measure, ...]
    per_class: tuple[Measure, ...]
    # Whether the user named them, so that a view should show these and no others.
    is_named: bool = False
    # False when one raw score column is all there is, so that label metrics are undefined.
    has_answers: bool = True
    is_multilabel: bool = False
    # The metrics as the user wrote them, with any class.
    names: tuple[str, ...] = ()

    @cached_property
    def has_costs(self) -> bool:
        """Whether decisions rest on cost, which is selected whenever there are costs."""
        return self.has_answers and COST in self.overall

    @cached_property
    def headline(self) -> tuple[Measure, ...]:
        """The figures that every view and verdict leads with."""
        if self.has_costs:
            return (COST,)
        accuracy = "subset_accuracy" if self.is_multilabel else "accuracy"
        return tuple(map(measure, (accuracy, "macro_f1") if self.has_answers else ("macro_auc",)))

    @property
    def answering(self) -> tuple[Measure, ...]:
        """For a model that abstains, the two figures that follow the headline."""
        return tuple(each for each in self.overall if each.name in _ANSWERING)

    def of_positive(self, classes: Classes, positive: str | None) -> list[OneFigure]:
        """The figures of a stated positive class, which come before the headline."""
        code = None if positive is None else classes.find(positive)
        if code is None or any(each.name == "cost" for each in self.headline):
            return []
        names = ("recall", "precision") if self.has_answers else ("auc",)
        return [(measure(name), code) for name in names]

    def for_groups(
        self, classes: Classes, positive: str | None, leading: Sequence[OneFigure]
    ) -> list[OneFigure]:
        """The figures asked for, else those `leading`, else the headline. The first is tested."""
        found: list[OneFigure] = []
        for name in self.names:
            bare = measure(name.partition("[")[0].strip())
            of, label = figure(name) if "[" in name else (bare, None)
            label = positive if label in (None, "*") else label
            if not of.per_class:
                found.append((of, 0))
            elif label is not None:
                found.append((of, classes.code(label)))
            else:
                found += ((x, 0) for x in forms(of.metric, of.alias) if x.average == "macro")
        found = found or [*leading] or [(of, 0) for of in self.headline]
        return list(dict.fromkeys([*found, *((of, 0) for of in self.answering if self.names)]))

    def leading(self, name: str) -> Measure:
        """A per-class label metric, or AUC where there are no predictions."""
        return measure(name if self.has_answers else "auc")

    def can_give(self, of: Measure) -> bool:
        return self.has_answers or of.metric.needs != "labels"

    @property
    def all(self) -> tuple[Measure, ...]:
        return (*self.overall, *self.per_class)

    def __reduce__(self) -> tuple[Any, ...]:
        # A metric holds its formula, which does not pickle, so each goes by its name.
        names = [[each.name for each in some] for some in (self.overall, self.per_class)]
        return _unpickled, (*names, self.is_named, self.has_answers, self.is_multilabel, self.names)

    @classmethod
    def of(
        cls,
        measures: Iterable[Measure],
        *,
        is_named: bool,
        has_answers: bool = True,
        is_multilabel: bool = False,
        names: Iterable[str] = (),
    ) -> "Selection":
        distinct = {(each.name, each.per_class): each for each in measures}.values()
        return cls(
            overall=tuple(each for each in distinct if not each.per_class),
            per_class=tuple(each for each in distinct if each.per_class),
            is_named=is_named,
            has_answers=has_answers,
            is_multilabel=is_multilabel,
            names=tuple(names),
        )


def _unpickled(overall: list[str], per_class: list[str], *rest: Any) -> Selection:
    by_class = tuple(measure(name).for_classes for name in per_class)
    return Selection(tuple(map(measure, overall)), by_class, *rest)


@lru_cache(maxsize=64)
def select(
    names: tuple[str, ...],
    *,
    has_answers: bool = True,
    has_scores: bool = False,
    has_confidence: bool = False,
    has_strata: bool = False,
    abstains: bool = False,
    has_costs: bool = False,
    has_positive: bool = False,
    is_multilabel: bool = False,
) -> Selection:
    """The named metrics or else the default ones. A per-class metric brings its averages."""
    of_scores = _SCORES if has_scores else ("ece",) if has_confidence else ()
    default = (*_LABELS, *("npv",) * has_positive, *of_scores)
    default += ("share",) * has_strata
    if is_multilabel:
        default = (*_OF_SETS, *_SCORES[: 2 * has_scores])
    named = [measure(name.partition("[")[0].strip()) for name in names or default]
    named = [COST, *named] if has_costs else named
    if abstains or any(each.name in _ANSWERING for each in named):
        named = [each for each in named if each.name not in _ANSWERING]
        named += map(measure, _ANSWERING)
    return Selection.of(
        (
            form
            for each in named
            for form in (
                forms(each.metric, each.alias) if each.per_class else [each, each.for_classes]
            )
        ),
        is_named=bool(names),
        names=names,
        is_multilabel=is_multilabel,
        has_answers=has_answers,
    )


def figure_title(of: Measure, code: int, classes: Classes) -> str:
    return f"{of.title} of {shorten(classes.names[code], 24)}" if of.per_class else of.title


def title_of(metric: str) -> str:
    of, label = figure(metric)
    return of.title if label is None else f"{of.title} of {shorten(label, 20)}"


def figure_name(of: Measure, code: int, classes: Classes) -> str:
    """As `figure` reads it."""
    return f"{of.name}[{classes.names[code]}]" if of.per_class else of.name


def check_metrics(names: Iterable[str], classes: Classes | None = None) -> None:
    """Refuse a misspelt metric, or class, before any work is done for it."""
    for name in names:
        if classes is not None:
            refuse_misfit(measure(name.partition("[")[0].strip()), classes)
        if "[" not in name:
            measure(name.strip())
        elif (label := figure(name)[1]) != "*" and classes is not None:
            classes.code(label)
