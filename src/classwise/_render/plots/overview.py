"""A view as one picture: its verdict in words, then the plots that show it."""

import io
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from classwise._common.words import visible
from classwise._render.blocks import Block, Facts, Notices, Paragraph, Tone
from classwise._render.folders import with_short_paths, without_folders
from classwise._render.plots.dots import table_panels
from classwise._render.plots.panel import Panel, arrange
from classwise._render.plots.typography import ALARM, INK, QUIET, literal
from classwise._render.sections import Where
from classwise._render.views.base import View

# Text stays text in SVG, and nothing in the file depends on the run or the user's style.
_SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "classwise"}
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_STYLES: dict[Tone, dict[str, Any]] = {
    "plain": {},
    "quiet": {"color": QUIET},
    "strong": {"weight": "bold"},
    "good": {"weight": "bold", "color": INK},
    "bad": {"weight": "bold", "color": ALARM},
}
_MOST_LINES, _LINE_LETTERS, _LINE_INCHES = 24, 125, 0.22


def picture(view: View[Any], format: str) -> bytes:
    content = io.BytesIO()
    with style.context(["default", _SETTINGS]):
        overview(view).savefig(content, format=format, metadata=_UNDATED.get(format))
    return content.getvalue()


def overview(view: View[Any]) -> Figure:
    view = without_folders(view)
    is_brief, short = view.display.brief, view.display.short_paths
    said = with_short_paths(view.blocks(Where.PICTURE), short)
    words = _caption(said, view.title)
    panels = list(table_panels(said) if is_brief else view.panels())
    figure = Figure(dpi=150)
    arrange(figure, [[words], *(panels[at : at + 2] for at in range(0, len(panels), 2))])
    return figure


def _caption(blocks: Sequence[Block], title: str) -> Panel:
    said = [each for block in blocks for each in _sentences(block)]
    lines = [(line, tone) for text, tone in said for line in _wrapped(text)] or [(title, "strong")]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES - 1 :] = [("The text and HTML forms have the rest.", "quiet")]

    def draw(ax: Axes) -> None:
        ax.set_ylim(len(lines), 0)
        ax.set_axis_off()
        for place, (line, tone) in enumerate(lines):
            literal(ax.text(0, place + 0.75, line, **_STYLES[tone]))

    return Panel(1, _LINE_INCHES * len(lines), draw)


def _sentences(block: Block) -> Iterator[tuple[str, Tone]]:
    match block:
        case Facts():
            yield " · ".join(block.items), block.tone
        case Paragraph():
            yield from ((block.lead, "strong"), (block.text, block.tone))
        case Notices():
            warnings, _ = block.apart()
            yield from ((f"! {x.fact}", "plain") for x in warnings.findings)


def _wrapped(text: str) -> list[str]:
    indent = "  " if text.startswith("! ") else ""
    return textwrap.wrap(
        visible(text), _LINE_LETTERS, subsequent_indent=indent, break_on_hyphens=False
    )
