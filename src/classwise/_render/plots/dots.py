"""Figures as dots with intervals, a row for each class, group or metric."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from classwise._render.numbers import UNDEFINED
from classwise._render.plots.lettering import QUIET, entitle, literal, name_ticks, room
from classwise._render.plots.panel import Panel, add_legend
from classwise._results.figures import Difference, Estimate

_MARKERS = "os^Dvp<>"
# In points.
_LEGEND_LINE, _LEGEND_COLUMN = 18, 80


@dataclass(frozen=True)
class Row:
    name: str
    # One for each series.
    figures: Sequence[Estimate | Difference]
    colour: str
    # Written to the right of the row.
    remark: str
    is_hollow: bool = False


@dataclass(frozen=True)
class Dots:
    rows: Sequence[Row]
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
        pitch, strip = 0.17 + 0.07 * len(self.series), 0.25 * (len(self.series) > 1)
        return Panel(3.6, max(pitch * len(self.rows), 0.8) + strip, self.draw, stretches=True)

    def draw(self, ax: Axes) -> None:
        width, height = room(ax)
        # The legend has a strip of its own above the first row, so it covers nothing.
        strip = min(self._add_legend(ax, width), height / 2)
        pitch = (height - strip) / len(self.rows)
        for place, row in enumerate(self.rows):
            self._draw_row(ax, place, row, pitch)
        if self.reference is not None:
            ax.axvline(self.reference, color=QUIET, linewidth=1, zorder=1)
        if self.span is not None:
            margin = 0.03 * (self.span[1] - self.span[0])
            ax.set_xlim(self.span[0] - margin, self.span[1] + margin)
        ax.set(ylim=(len(self.rows) - 0.5, -0.5 - strip / pitch), axisbelow=True)
        literal(ax.set_xlabel(self.across))
        name_ticks(ax, "y", [row.name for row in self.rows], pitch)
        ax.locator_params("x", nbins=6)
        ax.grid(False, axis="y")
        ax.grid(axis="x", alpha=0.25, linewidth=0.6)
        ax.spines[["top", "right", "left"]].set_visible(False)
        entitle(ax, *self.title)
        for place, label in zip(ax.get_yticks(), ax.get_yticklabels(), strict=True):
            remark, edge = self.rows[int(place)].remark, ("axes fraction", "data")
            text = ax.annotate(remark, (1, place), (6, 0), edge, "offset points")
            text.set(color=QUIET, va="center_baseline", fontsize=0.85 * float(label.get_fontsize()))
            literal(text)

    def _draw_row(self, ax: Axes, place: int, row: Row, pitch: float) -> None:
        if place % 2 == 0:
            ax.axhspan(place - 0.5, place + 0.5, color=QUIET, alpha=0.07, linewidth=0)
        heights = place + np.linspace(-0.5, 0.5, len(row.figures) + 2)[1:-1]
        size, fill = min(5.5, pitch / (len(row.figures) + 1)), "white" if row.is_hollow else None
        for series, (figure, height) in enumerate(zip(row.figures, heights, strict=True)):
            ax.hlines(height, figure.low, figure.high, row.colour, linewidth=1.3)
            marker = _MARKERS[series % len(_MARKERS)]
            ax.plot(figure.value, height, marker, color=row.colour, ms=size, mfc=fill or row.colour)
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
        add_legend(ax, handles, loc="upper center", ncols=columns, borderaxespad=0, handletextpad=0)
        return _LEGEND_LINE * -(-len(handles) // columns)
