"""A plot that is ready to be drawn, and how plots are laid out on a figure of our own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from classwise._render.plots.lettering import literal

# In inches.
_MARGIN, _GAP = 0.15, 0.35


@dataclass(frozen=True)
class Panel:
    """The size is what the axes would like, in inches, without their labels."""

    width: float
    height: float
    draw: Callable[[Axes], None]
    # Whether its legend could cover data, and so goes beside the axes where there is room.
    legend_aside: bool = False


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
    figure.set_layout_engine("constrained")
    return figure.axes[0]


def arrange(figure: Figure, rows: Sequence[Sequence[Panel]]) -> None:
    """Give each panel the size that it asks for, and grow the figure around their labels."""
    places: list[tuple[Axes, Bbox]] = []
    top = right = 0.0
    for row in filter(None, rows):
        drawn = [(panel, *_drawn(figure, panel)) for panel in row]
        top -= max(outline.y1 - panel.height for panel, _, outline in drawn)
        left = 0.0
        for panel, ax, outline in drawn:
            corner = left - outline.x0, top - panel.height
            places.append((ax, Bbox.from_bounds(*corner, panel.width, panel.height)))
            left += outline.width + _GAP
        top -= max(panel.height - outline.y0 for panel, _, outline in drawn) + _GAP
        right = max(right, left)
    page = Bbox.from_extents(0, top + _GAP, right - _GAP, 0).padded(_MARGIN)
    figure.set_size_inches(page.width, page.height)
    for ax, place in places:
        ax.set_position(Bbox((place.get_points() - page.p0) / page.size))


def room(ax: Axes) -> tuple[float, float]:
    """The width and height of the axes, in points."""
    width, height = ax.get_position(original=True).size * ax.figure.bbox.size * 72 / ax.figure.dpi
    return width, height


def add_legend(ax: Axes, handles: Sequence[Artist], **placing: Any) -> None:
    # Matplotlib drops a label that starts with an underscore, so the text is set afterwards.
    legend = ax.legend(handles, ["-"] * len(handles), fontsize="small", edgecolor="none", **placing)
    for text, handle in zip(legend.get_texts(), handles, strict=True):
        text.set_text(str(handle.get_label()))
        literal(text)


def unit_square(ax: Axes, across: str, up: str) -> None:
    """Axes from 0 to 1, with a margin so that a line along the edge is seen whole."""
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel=across, ylabel=up, axisbelow=True)
    ax.grid(alpha=0.25, linewidth=0.6)
    ax.spines[["top", "right"]].set_visible(False)


def _drawn(figure: Figure, panel: Panel) -> tuple[Axes, Bbox]:
    """The axes, and the outline of all that they show, in inches from their lower left corner."""
    ax = figure.add_subplot()
    width, height = figure.get_size_inches()
    ax.set_position((0, 0, panel.width / width, panel.height / height))
    panel.draw(ax)
    if panel.legend_aside and (legend := ax.get_legend()):
        legend.set(loc="upper left", bbox_to_anchor=(1, 1))
    outline = ax.get_tightbbox() or ax.bbox
    return ax, outline.transformed(figure.dpi_scale_trans.inverted())
