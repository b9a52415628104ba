"""A result as one picture: its verdict in words, then the plots that show it."""

import io
import textwrap
from collections.abc import Iterator, Sequence
from itertools import takewhile

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from classwise._common.words import counted, visible
from classwise._metrics.catalogue import measure
from classwise._render.blocks import Block, Display, Facts, Notices, Paragraph, Table, Tone
from classwise._render.curves import weakest_curves
from classwise._render.formats import blocks
from classwise._render.plots import changes, estimates, matrix, scores
from classwise._render.plots.lettering import INK, QUIET, literal
from classwise._render.plots.panel import Panel, arrange
from classwise._results.contrast import Contest, Contrast
from classwise._results.gate import Gate
from classwise._results.report import Report
from classwise._results.tuning import Tuned

Pictured = Report | Contest | Gate | Tuned

# Text stays text in SVG and PDF, and nothing in the file depends on the run or the user's style.
_SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "classwise", "pdf.fonttype": 42}
_UNDATED: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_INKS: dict[Tone, str] = {"quiet": QUIET, "good": INK, "bad": "#c2410c"}
_MOST_WARNINGS = 4
_LINE_LETTERS, _LINE_INCHES = 120, 0.22


def picture(result: Pictured, format: str, display: Display) -> bytes:
    content = io.BytesIO()
    with style.context(["default", _SETTINGS]):
        overview(result, display).savefig(
            content, format=format, dpi=150, metadata=_UNDATED.get(format)
        )
    return content.getvalue()


def overview(result: Pictured, display: Display) -> Figure:
    heading = _heading(blocks(result, display))
    panels = list(_panels(result, display))
    figure = Figure(dpi=150)
    arrange(figure, [[heading], *(panels[at : at + 2] for at in range(0, len(panels), 2))])
    return figure


def _panels(result: Pictured, display: Display) -> Iterator[Panel]:
    match result:
        case Report():
            yield from _report_panels(result, display)
        case Gate(report=Report() as report):
            yield from _report_panels(report, display)
        case Contest() | Gate() if result.contrasts:
            yield from _contrast_panels(result.contrasts)
        case Tuned():
            if result.trade_off is not None:
                yield changes.trade_off(result)
            yield from _class_changes(result.contrast)


def _report_panels(report: Report, display: Display) -> Iterator[Panel]:
    focus = display.focus
    asked = None if focus is None else [focus]
    if report.evidence.has_answers:
        yield (
            matrix.matrix(report, display)
            if focus is None
            else matrix.one_class(report, focus, display)
        )
    yield estimates.per_class(report, asked=asked)
    with_curves = weakest_curves(report, "auc", len(report.classes))
    if with_curves and focus in (None, *with_curves):
        yield scores.roc(report, asked)
        yield scores.precision_recall(report, asked)
    if report.groups:
        yield (
            estimates.groups(report)
            if focus is None
            else estimates.groups(report, measure("recall"), focus)
        )


def _contrast_panels(contrasts: Sequence[Contrast]) -> Iterator[Panel]:
    for name in ("accuracy", "macro_f1"):
        yield changes.overall_changes(contrasts, measure(name))
    for contrast in contrasts:
        yield from _class_changes(contrast)


def _class_changes(contrast: Contrast) -> Iterator[Panel]:
    for name in ("recall", "precision"):
        yield changes.changes(contrast, measure(name))


def _heading(view: Sequence[Block]) -> Panel:
    """What the text view says before its first table."""
    said = takewhile(lambda block: not isinstance(block, Table), view)
    lines = [
        (line, tone)
        for block in said
        for text, tone in _sentences(block)
        for line in textwrap.wrap(visible(text), _LINE_LETTERS)
    ]

    def draw(ax: Axes) -> None:
        ax.set(ylim=(len(lines), 0))
        ax.set_axis_off()
        for place, (line, tone) in enumerate(lines):
            weight = "normal" if tone in ("plain", "quiet") else "bold"
            literal(
                ax.text(0, place + 0.5, line, va="center", color=_INKS.get(tone), weight=weight)
            )

    return Panel(1, _LINE_INCHES * len(lines), draw)


def _sentences(block: Block) -> Iterator[tuple[str, Tone]]:
    match block:
        case Facts():
            yield "   ·   ".join(block.items), block.tone
        case Paragraph():
            yield from ((block.lead, "strong"), (block.text, block.tone))
        case Notices():
            warnings = [each for each in block.findings if each.severity == "warning"]
            yield from ((f"! {each.text}", "plain") for each in warnings[:_MOST_WARNINGS])
            if len(warnings) > _MOST_WARNINGS:
                more = counted(len(warnings) - _MOST_WARNINGS, "more warning")
                yield f"The text report has {more}.", "quiet"
