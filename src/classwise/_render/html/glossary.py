"""What the words on a page mean."""

import re
from functools import cached_property

from classwise._metrics.catalogue import all_metrics, forms, measure
from classwise._metrics.registry import Metric
from classwise._render.cells import level_name
from classwise._render.tables import is_recipe
from classwise._results.report import Report

_AVERAGES = {
    "macro": "Macro is the mean over the classes, so a rare class counts as much as a common one.",
    "weighted": "Weighted is the mean over the classes, each counting as much as it has rows.",
    "micro": "Micro is worked out once, from all the classes pooled.",
}
_INTERVAL = (
    "The range in brackets: the values that are plausible for the model on new rows like these. "
    "More rows make it narrower."
)
_RECIPE_INTERVAL = (
    "The range in brackets: the values that are plausible for the recipe, averaged over its "
    "trainings, on new rows like these. More rows and more runs make it narrower."
)
_P = "How often chance alone would give a gap this large, if there were no real difference."
_ALWAYS_SHOWN = ("accuracy", "precision", "recall", "f1", "specificity")
# What may stand around a metric's name in a heading, a goal or a condition.
_AROUND = re.compile(
    r"^(change in |lowest |\w+ \()|(\[|[<>=*]|\.low|\.high| of | not | drops |\)$).*", re.S
)


class Glossary:
    def __init__(self, report: Report | None) -> None:
        self._report = report
        shown = (*map(measure, _ALWAYS_SHOWN), *(report.selection.all if report else ()))
        self._metrics = [each.metric for each in shown]

    def entries(self) -> dict[str, str]:
        """Return the definitions for the foot of a page, where they can be printed."""
        if self._report is None:
            return {}
        metrics = {each.title: _meaning(each) for each in self._metrics}
        interval = _RECIPE_INTERVAL if is_recipe(self._report) else _INTERVAL
        return {level_name(self._report.level): interval, **metrics, **_AVERAGES}

    def meaning_of(self, text: str) -> str | None:
        """Define the metric that a text such as `Macro F1` or `recall[cat]>=0.8` is about."""
        return self._meanings.get(_AROUND.sub("", text.lower()))

    @cached_property
    def _meanings(self) -> dict[str, str]:
        return {"p": _P, **_AVERAGES} | {
            name: f"{_meaning(metric)} {_AVERAGES.get(form.average or '', '')}".strip()
            for metric in (*all_metrics(), *self._metrics)
            for form in forms(metric)
            for name in (form.name, form.title.lower())
        }


def _meaning(metric: Metric) -> str:
    better = "" if metric.better == "higher" else f" {metric.better.capitalize()} is better."
    return metric.meaning + better
