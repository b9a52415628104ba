"""From the names that users type to registered metrics."""

import re
from functools import lru_cache
from typing import get_args

from classwise._common.errors import InputError, option
from classwise._common.words import listed, quoted, suggestion
from classwise._metrics import (  # noqa: F401 (they register)
    answers,
    calibration,
    operating_points,
    overall,
    per_class,
    scores,
    share,
)
from classwise._metrics.label_sets import OF_SETS
from classwise._metrics.registry import FAMILIES, METRICS, Alias, Average, Measure, Metric

_WITH_CLASS = re.compile(r"\s*([^\[\]\s]+)\s*\[(.*)\]\s*", re.DOTALL)
ALIASES = {
    alias.name: alias
    for alias in (
        Alias("sensitivity", "sensitivity", "recall"),
        Alias("tpr", "TPR", "recall"),
        Alias("ppv", "PPV", "precision"),
        Alias("tnr", "TNR", "specificity"),
        Alias("iou", "IoU", "jaccard"),
        Alias("miou", "mean IoU", "jaccard", "macro"),
        Alias("dice", "Dice", "f1"),
        Alias("uar", "UAR", "recall", "macro"),
        Alias("roc_auc", "ROC AUC", "auc"),
    )
}


def all_metrics() -> list[Metric]:
    """Every registered metric, and one example of each family."""
    return [*METRICS.values(), *(measure(family.example).metric for family in FAMILIES)]


def forms(metric: Metric, alias: Alias | None = None) -> list[Measure]:
    """The metric itself, then each of its averages."""
    return [Measure(metric, average, alias) for average in (None, *metric.averages)]


@lru_cache(maxsize=1024)
def measure(name: str) -> Measure:
    prefix, _, rest = name.partition("_")
    is_averaged = prefix in get_args(Average)
    alias = ALIASES.get(rest if is_averaged else name)
    metric = _metric(alias.metric if alias else rest if is_averaged else name)
    average = prefix if is_averaged else alias and alias.average
    if metric and average == "samples" and "micro" in metric.averages and metric.needs == "labels":
        return Measure(metric, "samples", alias)
    for form in forms(metric, alias) if metric else []:
        if form.average == average and form.name == name:
            return form
    known = [form.name for each in all_metrics() for form in forms(each)]
    hint = suggestion(name, [*known, *ALIASES, *OF_SETS]) or (
        f" The metrics are {listed([each.name for each in all_metrics()], 40)}."
    )
    raise InputError(f"There is no metric {quoted(name)}.{hint}")


@lru_cache(maxsize=1024)
def figure(name: str, positive: str | None = None) -> tuple[Measure, str | None]:
    """The measure and the class that a name such as `macro_f1` or `recall[cat]` stands for.

    A per-class name without a class means the `positive` one, if there is one.
    """
    with_class = _WITH_CLASS.fullmatch(name)
    found = measure(with_class[1] if with_class else name.strip())
    if positive is not None and found.per_class and not with_class:
        return found, positive
    if found.name == "roc_auc" and not with_class:
        # As in scikit-learn's `scoring`, where it is one figure.
        found = measure("macro_roc_auc")
    found = found.for_classes if with_class else found
    check_form(found, with_class is not None)
    return found, with_class[2] if with_class else None


def measure_in(name: str) -> Measure:
    """The measure of a figure's name, before the classes are known."""
    return figure(name, positive="")[0]


def figure_for(name: object, positive: str | None) -> str:
    """The name with its class written out."""
    found, label = figure(str(name), positive)
    return found.name if label is None else f"{found.name}[{label}]"


def check_form(found: Measure, has_class: bool) -> None:
    if found.per_class and not has_class:
        average = f", or an average, as in macro_{found.name}" if found.metric.averages else ""
        raise InputError(
            f"{found.name} has a value for each class. Name a class, as in {found.name}[cat]"
            f"{average}. Between two classes, {option('positive')} can name it."
        )
    if has_class and not found.per_class:
        raise InputError(f"{found.name} is one value for all classes, so it takes no class.")


def _metric(name: str) -> Metric | None:
    if name in METRICS or name in OF_SETS:
        return METRICS.get(name) or OF_SETS[name]
    for family in FAMILIES:
        if match := family.pattern.fullmatch(name):
            return family.make(match[1])
    return None
