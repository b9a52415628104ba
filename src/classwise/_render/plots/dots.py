"""Figures as dots with intervals, a row for each class, group or metric."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from classwise._render.blocks import Block, TableBlock
from classwise._render.cells import UNDEFINED, Change, Figure
from classwise._render.plots.panel import Panel, add_legend
from classwise._render.plots.typography import (
    INK,
    QUIET,
    entitle,
    literal,
    name_ticks,
    room,
    short_names,
    shrink_to,
)
from classwise._render.text import as_text, cells_wide
from classwise._results.figures import Difference, Estimate

_MARKERS = "os^Dvp<>"
# In points.
_LEGEND_LINE, _LEGEND_COLUMN = 18, 80
_MOST_LINES = 60
# The size of a letter of small monospaced type, in inches.
_LETTER_WIDTH, _LETTER_HEIGHT = 0.07, 0.16


@dataclass(frozen=True)
class DotRow:
    name: str
    # One for each series.
    figures: Sequence[Estimate | Difference | Figure]
    colour: str
    # Written to the right of the row.
    remark: str
    is_hollow: bool = False
    # Values to mark with ticks, such as the runs behind a mean.
    ticks: Sequence[float] = ()


@dataclass(frozen=True)
class Dots:
    rows: Sequence[DotRow]
    title: tuple[str, ...]
    across: str
    # What the marker shapes stand for, where a row has several dots.
    series: Sequence[str] = ("",)
    # A value to draw a line at.
    reference: float | None = None
    # What the axis must cover; by default, only the intervals.
    span: tuple[float, float] | None = None

    @property
    def panel(self) -> Panel:
        pitch, strip = 0.18 + 0.055 * len(self.series), 0.25 * (len(self.series) > 1)
        width = 3.4 + 0.06 * max(len(row.remark) for row in self.rows)
        height = min(max(pitch * len(self.rows), 0.8), 14) + strip
        return Panel(width, height, self.draw, stretches=True)

    def draw(self, ax: Axes) -> None:
        # The legend and the remarks have strips of their own within the axes, so that they
        # cover nothing and are never cut off.
        width, height = room(ax)
        strip = min(self._add_legend(ax, width), height / 2)
        pitch = (height - strip) / len(self.rows)
        for place, row in enumerate(self.rows):
            self._draw_row(ax, place, row, pitch)
        if self.reference is not None:
            ax.axvline(self.reference, color=QUIET, linewidth=1, zorder=1)
        self._scale(ax, width - self._add_remarks(ax, width, pitch), width)
        ax.set(ylim=(len(self.rows) - 0.5, -0.5 - strip / pitch), axisbelow=True)
        name_ticks(ax, "y", [row.name for row in self.rows], pitch)
        ax.grid(False, axis="y")
        ax.grid(axis="x", alpha=0.25, linewidth=0.6)
        ax.spines[["top", "right", "left"]].set_visible(False)
        entitle(ax, *self.title)

    def _scale(self, ax: Axes, used: float, width: float) -> None:
        """Spread the values over the part of the width that the remarks leave."""
        low, high = self.span or ax.get_xlim()
        ticks = MaxNLocator(max(int(used // 40), 2), steps=[1, 2, 5, 10]).tick_values(low, high)
        ax.set_xticks([tick for tick in ticks if low <= round(tick, 12) <= high])
        margin = 0.03 * (high - low)
        low, high = low - margin, high + margin
        ax.set(xlim=(low, low + (high - low) * width / used), xlabel=self.across)
        ax.spines["bottom"].set_bounds(low, high)
        literal(ax.xaxis.label)
        ax.xaxis.label.set_x(used / width / 2)

    def _add_remarks(self, ax: Axes, width: float, pitch: float) -> float:
        """Returns the width that they need, in points."""
        style: dict[str, Any] = {"ha": "right", "va": "center_baseline", "size": "small"}
        texts = [
            ax.text(
                0.99, place, row.remark, transform=ax.get_yaxis_transform(), color=QUIET, **style
            )
            for place, row in enumerate(self.rows)
        ]
        return shrink_to(0.4 * width, pitch, texts) + 0.03 * width

    def _draw_row(self, ax: Axes, place: int, row: DotRow, pitch: float) -> None:
        if place % 2 == 0:
            ax.axhspan(place - 0.5, place + 0.5, color=QUIET, alpha=0.07, linewidth=0)
        heights = place + np.linspace(-0.5, 0.5, len(row.figures) + 2)[1:-1]
        size, fill = min(5.5, pitch / (len(row.figures) + 1)), "white" if row.is_hollow else None
        for series, (figure, height) in enumerate(zip(row.figures, heights, strict=True)):
            ax.hlines(height, figure.low, figure.high, row.colour, linewidth=1.3)
            marker = _MARKERS[series % len(_MARKERS)]
            ax.plot(figure.value, height, marker, color=row.colour, ms=size, mfc=fill or row.colour)
        if row.ticks:
            ax.vlines(row.ticks, place - 0.3, place + 0.3, row.colour, linewidth=0.8)
        if all(np.isnan(figure.value) for figure in row.figures):
            middle = ax.get_yaxis_transform()
            ax.text(
                0.02, place, UNDEFINED, transform=middle, va="center", color=QUIET, size=size + 2
            )

    def _add_legend(self, ax: Axes, width: float) -> float:
        """Returns the height that it needs, in points."""
        if len(self.series) == 1:
            return 0
        handles = [
            Line2D([], [], marker=_MARKERS[i % len(_MARKERS)], ls="", ms=5, color=QUIET, label=name)
            for i, name in enumerate(self.series)
        ]
        columns = max(int(width // _LEGEND_COLUMN), 1)
        add_legend(ax, handles, loc="upper left", ncols=columns, borderaxespad=0, handletextpad=0)
        return _LEGEND_LINE * ceil(len(handles) / columns)


def table_panels(
    blocks: Sequence[Block], short_paths: Callable[[str], str] = str
) -> Iterator[Panel]:
    """Plot each column of intervals. A table that has none is drawn as text."""
    for table in blocks:
        if not isinstance(table, TableBlock) or not table.rows:
            continue
        names = short_names(short_paths(str(row[0])) for row in table.rows[:_MOST_LINES])
        hidden = (
            f"the first {len(names)} of {len(table.rows):,}" if len(names) < len(table.rows) else ""
        )
        panels = []
        for title, *cells in zip(table.header, *table.rows, strict=True):
            rows = [
                DotRow(name, [cell], INK, str(cell))
                for name, cell in zip(names, cells, strict=False)
                if isinstance(cell, Figure)
            ]
            if any(isinstance(cell, Figure) and cell.interval for cell in cells) and rows:
                zero = 0 if any(isinstance(cell, Change) for cell in cells) else None
                titles = short_paths(table.title), hidden
                panels.append(Dots(rows, titles, short_paths(title), reference=zero).panel)
        yield from panels or [_typed(table, short_paths)]


def _typed(table: TableBlock, short_paths: Callable[[str], str]) -> Panel:
    rows = [[short_paths(x) if isinstance(x, str) else x for x in row] for row in table.rows]
    lines = as_text([replace(table, rows=rows, title=short_paths(table.title))]).splitlines()
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES - 1 :] = ["The text and HTML forms have the rest."]

    def draw(ax: Axes) -> None:
        ax.set_axis_off()
        literal(ax.text(0, 1, "\n".join(lines), va="top", family="monospace", size="small"))

    return Panel(_LETTER_WIDTH * max(map(cells_wide, lines)), _LETTER_HEIGHT * len(lines), draw)
