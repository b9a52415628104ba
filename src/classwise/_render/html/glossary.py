"""What the words on a page mean."""

from collections.abc import Iterable

from classwise._common.words import sentence
from classwise._metrics.catalogue import forms
from classwise._metrics.registry import Metric
from classwise._render.numbers import level_name

_AVERAGES = {
    "macro": "Macro is the mean over the classes, so a rare class counts as much as a common one.",
    "weighted": "Weighted is the mean over the classes, each counting as much as it has rows.",
    "micro": "Micro is worked out once, from all the classes pooled.",
}
_P = "How often chance alone would give a change this large, were the two models equally good."


def definitions(metrics: Iterable[Metric], level: float) -> dict[str, str]:
    """The entries of the page's glossary."""
    interval = (
        "The range in brackets: the values that are plausible for the model on new rows like "
        "these. More rows make it narrower."
    )
    return {
        level_name(level): interval,
        **{each.title: _meaning(each) for each in metrics},
        **_AVERAGES,
    }


def meanings(metrics: Iterable[Metric]) -> dict[str, str]:
    """By each form in which a table or a tile may name a metric."""
    found = {"p": _P, **_AVERAGES}
    for metric in metrics:
        for form in forms(metric):
            meaning = f"{_meaning(metric)} {_AVERAGES.get(form.average or '', '')}".strip()
            titles = form.title, sentence(form.title)
            found |= dict.fromkeys(
                (*titles, f"change in {form.title}", f"Lowest {form.title}"), meaning
            )
    return found


def _meaning(metric: Metric) -> str:
    return metric.meaning + " Lower is better." * (metric.better == "lower")
