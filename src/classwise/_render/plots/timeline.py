"""A figure, or the predicted shares, over the periods of a log."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from classwise._common.words import shorten, visible
from classwise._render.plots.panel import Panel, add_legend
from classwise._render.plots.typography import ALARM, QUIET, entitle, literal, room, short_names
from classwise._render.timelines import Timeline


def over_time(timeline: Timeline) -> Panel:
    places = np.arange(len(timeline.names))
    dot = float(np.clip(200 / len(places), 1.5, 5))

    def draw(ax: Axes) -> None:
        handles: list[Artist] = []
        labels = short_names(each.label for each in timeline.series)
        for each, label in zip(timeline.series, labels, strict=True):
            (value, low, high), ink = each.points.T, each.colour
            if each.kind == "estimated":
                ranges = ax.broken_barh([], (0, 0), fc=(ink, 0.3), ec=ink, lw=0.6, label=label)
                corners = np.stack(
                    [places[:, None] + [-0.35, 0.35, 0.35, -0.35], np.c_[low, low, high, high]], 2
                )
                ranges.set_verts(corners[np.isfinite(low + high)])
                handles.append(ranges)
            else:
                ax.vlines(places, low, high, ink, linewidth=1)
                size = dot if each.kind == "measured" else dot / 2
                handles += ax.plot(places, value, "o-", color=ink, ms=size, lw=1.2, label=label)
            ax.axhline(each.baseline, color=ink if each.kind == "share" else QUIET, ls="--", lw=0.8)
        handles.append(Line2D([], [], color=QUIET, ls="--", lw=0.8, label="baseline"))
        marks: Iterable[tuple[Sequence[int], dict[str, Any]]] = (
            (timeline.alarmed, {"label": "period with an alarm", "fc": (ALARM, 0.14)}),
            (
                timeline.short,
                {"label": "short period", "fc": "none", "ec": (QUIET, 0.4), "hatch": "///"},
            ),
        )
        for marked, style in marks:
            if marked:
                spans, whole = [(x - 0.5, 1) for x in marked], ax.get_xaxis_transform()
                handles.append(
                    ax.broken_barh(spans, (0, 1), transform=whole, lw=0, zorder=0, **style)
                )
        ticks, named = timeline.ticks, timeline.named_places(int(room(ax)[0] / 5.5))
        margin = 0.03 * (ticks[-1] - ticks[0])
        ax.set(xlim=(-0.5, len(places) - 0.5), ylim=(ticks[0] - margin, ticks[-1] + margin))
        ax.set_xticks(named, [visible(shorten(timeline.names[x], 20)) for x in named], size="small")
        literal(*ax.get_xticklabels())
        ax.grid(axis="y", alpha=0.25, linewidth=0.6)
        ax.spines[["top", "right"]].set_visible(False)
        entitle(ax, visible(timeline.title))
        add_legend(ax, handles, loc="best")

    return Panel(4.4, 2.6, draw, legend_aside=True)
