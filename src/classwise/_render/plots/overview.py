"""A result as one picture: its verdict in words, then the plots that show it."""

import io
from collections.abc import Iterator
from math import isnan

from matplotlib import style
from matplotlib.figure import Figure

from classwise._metrics.catalogue import measure
from classwise._render.blocks import Display
from classwise._render.curves import weakest_curves
from classwise._render.folders import without_folders
from classwise._render.plots import changes, estimates, matrix, scores
from classwise._render.plots.heading import heading
from classwise._render.plots.panel import Panel, arrange
from classwise._results.comparison import Comparisons, PairComparison
from classwise._results.gate import Gate
from classwise._results.report import Report
from classwise._results.tuning import Tuned

Pictured = Report | Comparisons | Gate | Tuned

# Text stays text in SVG, and nothing in the file depends on the run or the user's style.
_SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "classwise"}
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_MOST_CLASSES_ON_REQUEST = 120
_MOST_CANDIDATES = 8


def picture(result: Pictured, format: str, display: Display) -> bytes:
    content = io.BytesIO()
    with style.context(["default", _SETTINGS]):
        overview(result, display).savefig(content, format=format, metadata=_UNDATED.get(format))
    return content.getvalue()


def overview(result: Pictured, display: Display) -> Figure:
    result = without_folders(result)
    words, panels = heading(result, display), list(_panels(result, display))
    figure = Figure(dpi=150)
    arrange(figure, [[words], *(panels[at : at + 2] for at in range(0, len(panels), 2))])
    return figure


def _panels(result: Pictured, display: Display) -> Iterator[Panel]:
    match result:
        case (Report() as report) | Gate(report=Report() as report):
            focus = display.focus
            yield from _whole(report, display) if focus is None else _one(report, focus, display)
        case Comparisons() | Gate():
            for comparison in Comparisons(tuple(result.comparisons)).ranked()[:_MOST_CANDIDATES]:
                yield from (changes.overall_changes(comparison), _class_changes(comparison))
        case Tuned():
            trade, comparison = result.trade_off, result.comparison
            yield changes.trade_off(result) if trade else changes.overall_changes(comparison)
            yield _class_changes(comparison)


def _whole(report: Report, display: Display) -> Iterator[Panel]:
    size = len(report.classes)
    asked = range(size) if display.all and size <= _MOST_CLASSES_ON_REQUEST else None
    if report.selection.has_answers:
        yield matrix.matrix(report, display, asked)
    yield estimates.per_class(report, asked=asked)
    if weakest_curves(report, "auc", 1):
        yield from (scores.roc(report), scores.precision_recall(report))
    if report.groups:
        yield estimates.groups(report)


def _one(report: Report, code: int, display: Display) -> Iterator[Panel]:
    has_answers = report.selection.has_answers
    if has_answers:
        yield matrix.one_class(report, code, display)
    yield estimates.per_class(report, asked=[code])
    if code in weakest_curves(report, "auc", len(report.classes)):
        yield from (scores.roc(report, [code]), scores.precision_recall(report, [code]))
    if report.groups and has_answers and report.counts.support[code]:
        yield estimates.groups(report, measure("recall"), code)


def _class_changes(comparison: PairComparison) -> Panel:
    has_recall = not isnan(comparison.difference("macro_recall").value)
    return changes.changes(comparison, measure("recall" if has_recall else "auc"))
