"""A timeline as the paths of an SVG that stretches to the page's width."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from classwise._common.arrays import Floats
from classwise._render.html.charts import Stroke

if TYPE_CHECKING:
    from classwise._render.timelines import Series, Timeline

# Beyond this many periods, dots would hide the line.
_MOST_DOTS = 80


@dataclass(frozen=True)
class TimeChart:
    title: str
    # A period is one unit wide, and the chart is 1,000 units high.
    width: int
    lines: Sequence[Stroke]
    # Labels, each with its distance from the top or from the left, in per cent.
    up: Sequence[tuple[str, float]]
    # A narrow window has room for fewer names than a wide one.
    across: Mapping[str, Sequence[tuple[str, float]]]


def time_chart(timeline: "Timeline") -> TimeChart:
    ticks, width = timeline.ticks, len(timeline.names)

    def down(values: Floats) -> Floats:
        return np.rint(1000 * (float(ticks[-1]) - values) / float(ticks[-1] - ticks[0]))

    lines = [Stroke("".join(f"M0 {y:g}H{width}" for y in down(ticks)), kind="grid")]
    marks = (
        (timeline.alarmed, "alarm", "period with an alarm"),
        (timeline.short, "short", "short period"),
    )
    for places, kind, label in marks:
        if places:
            path = "".join(f"M{x} 0h1V1000h-1z" for x in places)
            lines.append(Stroke(path, label=label, kind=kind))
    for each in timeline.series:
        lines += _strokes(each, down(each.points))
    baselines = {x.colour if x.kind == "share" else "currentColor": x for x in timeline.series}
    for colour, each in baselines.items():
        if np.isfinite(y := down(np.array(each.baseline))):
            lines.append(Stroke(f"M0 {y:g}H{width}", colour, kind="baseline"))
    lines.append(Stroke("", label="baseline", kind="baseline"))
    decimals = max(len(f"{x:.6g}".partition(".")[2]) for x in ticks.round(9))
    return TimeChart(
        timeline.title,
        width,
        lines,
        [(f"{x:z,.{decimals}f}", y / 10) for x, y in zip(ticks, down(ticks), strict=True)],
        {
            window: [
                (timeline.names[x], round(100 * (x + 0.5) / width, 2))
                for x in timeline.named_places(letters)
            ]
            for window, letters in (("narrow", 44), ("wide", 100))
        },
    )


def _strokes(series: "Series", points: Floats) -> list[Stroke]:
    value, colour = points[:, 0], series.colour
    bounds = [(x, a, b) for x, (_, a, b) in enumerate(points) if np.isfinite(a + b)]
    if series.kind == "estimated":
        path = "".join(f"M{x + 0.15:.2f} {a:g}h.7V{b:g}h-.7z" for x, a, b in bounds)
        return [Stroke(path, colour, series.label, kind="range")]
    known = np.append(np.isfinite(value), False)
    places = np.flatnonzero(known)
    line = "".join(f"{'L' if known[x - 1] else 'M'}{x}.5 {value[x]:g}" for x in places)
    is_sparse = len(value) <= _MOST_DOTS
    dotted = [x for x in places if is_sparse or not (known[x - 1] or known[x + 1])]
    is_measured = series.kind == "measured"
    return [
        Stroke("".join(f"M{x}.5 {a:g}V{b:g}" for x, a, b in bounds), colour, kind="thin"),
        Stroke(line, colour, "" if is_measured else series.label),
        Stroke(
            "".join(f"M{x}.5 {value[x]:g}v.01" for x in dotted),
            colour,
            series.label if is_measured else "",
            kind="dots" if is_measured else "dots small",
        ),
    ]
