"""The words above an overview: what the text view says outside its tables."""

import textwrap
from collections.abc import Iterator
from typing import Any

from matplotlib.axes import Axes

from classwise._common.words import visible
from classwise._render.blocks import Block, Display, Facts, Notices, Paragraph, Tone
from classwise._render.formats import Shown, blocks
from classwise._render.plots.panel import Panel
from classwise._render.plots.typography import ALARM, INK, QUIET, literal
from classwise._results.gate import Gate

_STYLES: dict[Tone, dict[str, Any]] = {
    "plain": {},
    "quiet": {"color": QUIET},
    "strong": {"weight": "bold"},
    "good": {"weight": "bold", "color": INK},
    "bad": {"weight": "bold", "color": ALARM},
}
_FEW_CONDITIONS = 8
_MOST_LINES, _LINE_LETTERS, _LINE_INCHES = 24, 125, 0.22


def heading(result: Shown, display: Display) -> Panel:
    said = [each for block in blocks(result, display) for each in _sentences(block)]
    if isinstance(result, Gate) and len(result.conditions) <= _FEW_CONDITIONS:
        said += ((f"✓ {c.condition}: {c.text}.", "plain") for c in result.conditions if c.passed)
    lines = [(line, tone) for text, tone in said for line in _wrapped(text)]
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
        case Paragraph(is_hint=False):
            yield from ((block.lead, "strong"), (block.text, block.tone))
        case Notices():
            yield from ((f"! {f.text}", "plain") for f in block.findings if f.severity == "warning")


def _wrapped(text: str) -> list[str]:
    indent = "  " if text.startswith("! ") else ""
    return textwrap.wrap(
        visible(text), _LINE_LETTERS, subsequent_indent=indent, break_on_hyphens=False
    )
