"""A plot that is ready to be drawn, and how plots are laid out on a figure of our own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from math import ceil
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.transforms import Bbox

from classwise._render.plots.typography import SMALLEST, literal, room

# In inches.
_MARGIN, _GAP = 0.15, 0.35


@dataclass(frozen=True)
class Panel:
    """One plot, with the preferred size of its axes in inches, not counting their labels."""

    width: float
    height: float
    draw: Callable[[Axes], None]
    # Whether it may grow to the height of its neighbour.
    stretches: bool = False
    # Whether its legend could cover data, and so goes beside the axes on a figure of our own.
    legend_aside: bool = False


@dataclass(frozen=True)
class _Drawn:
    ax: Axes
    # In inches from the lower left corner of the axes: they alone, and with all their labels.
    frame: Bbox
    outline: Bbox


def shown(panel: Panel, ax: Axes | None) -> Axes:
    """Draw on the user's axes, or else on a new pyplot figure."""
    if ax is not None:
        panel.draw(ax)
        return ax
    from matplotlib import pyplot

    figure = pyplot.figure(layout="none")
    arrange(figure, [[panel]])
    # From here on the figure makes room for whatever the user adds to it.
    figure.axes[0].set_in_layout(True)
    figure.set_layout_engine("constrained", w_pad=_MARGIN, h_pad=_MARGIN)
    return figure.axes[0]


def arrange(figure: Figure, rows: Sequence[Sequence[Panel]]) -> None:
    """Give each panel the size that it asks for, and grow the figure around their labels.

    The first row has one panel, such as a heading. The rest line up in two columns.
    """
    drawn = [[_drawn(figure, panel, max(p.height for p in row)) for panel in row] for row in rows]
    pairs = [row for row in drawn if len(row) == 2]
    first = max(-row[0].outline.x0 for row in drawn)
    second = first + _GAP + max((a.outline.x1 - b.outline.x0 for a, b in pairs), default=0)
    frames: list[Bbox] = []
    outlines, top = [], 0.0
    for row in drawn:
        top -= max(each.outline.y1 - each.frame.y1 for each in row)
        for each, left in zip(row, (first if frames else 0, second), strict=False):
            frames.append(each.frame.translated(left, top - each.frame.y1))
            outlines.append(each.outline.translated(left, top - each.frame.y1))
        top = Bbox.union(outlines).y0 - _GAP
    page = Bbox.union(outlines).padded(_MARGIN)
    figure.set_size_inches(page.width, page.height)
    for each, frame in zip(chain(*drawn), frames, strict=True):
        each.ax.set_position(Bbox((frame.get_points() - page.p0) / page.size))


def add_legend(ax: Axes, handles: Sequence[Artist], ncols: int = 1, **placing: Any) -> None:
    lines = ceil(len(handles) / ncols)
    size = min(FontProperties(size="small").get_size(), max(room(ax)[1] / lines / 2.2, SMALLEST))
    # Matplotlib drops a label that starts with an underscore, so the text is set afterwards.
    blanks = ["-"] * len(handles)
    legend = ax.legend(handles, blanks, ncols=ncols, fontsize=size, edgecolor="none", **placing)
    for text, handle in zip(legend.get_texts(), handles, strict=True):
        text.set_text(str(handle.get_label()))
        literal(text)


def unit_square(ax: Axes, across: str, up: str) -> None:
    """Axes from 0 to 1, with a margin so that a line along the edge is seen whole."""
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel=across, ylabel=up, axisbelow=True)
    ax.grid(alpha=0.25, linewidth=0.6)
    ax.spines[["top", "right"]].set_visible(False)


def _drawn(figure: Figure, panel: Panel, tallest: float) -> _Drawn:
    height = min(tallest, 2 * panel.height) if panel.stretches else panel.height
    ax, frame = figure.add_subplot(), Bbox.from_bounds(0, 0, panel.width, height)
    ax.set_position(Bbox(frame.get_points() / figure.get_size_inches()))
    panel.draw(ax)
    if panel.legend_aside and (legend := ax.get_legend()):
        legend.set(loc="upper left", bbox_to_anchor=(1, 1))
    outline = ax.get_tightbbox() or ax.bbox
    return _Drawn(ax, frame, outline.transformed(figure.dpi_scale_trans.inverted()))
