"""Which curves to draw, with how few points and in which colours, for both plots and pages."""

from collections.abc import Sequence

import numpy as np

from classwise._common.arrays import Floats
from classwise._common.words import visible
from classwise._metrics.catalogue import measure
from classwise._results.report import Report

# Petroff's ten colours, which readers with any common colour blindness can tell apart
# (arXiv:2107.02270), with the greys and the palest last.
_COLOURS = (
    "#3f90da",
    "#ffa90e",
    "#bd1f01",
    "#832db6",
    "#a96b59",
    "#717581",
    "#e76300",
    "#b9ac70",
    "#92dadd",
    "#94a4a2",
)
# A third of a pixel on a plot that is 1,500 pixels wide.
_UNSEEN = 2e-4


def weakest_curves(report: Report, metric_name: str, most: int) -> list[int]:
    """The codes of the classes that have a curve, lowest "auc" or "average_precision" first."""
    if report.curves is None:
        return []
    has_curve = np.flatnonzero(~np.isnan(report.values(measure("auc")).value))
    # Rounding errors must not order equal figures, such as the AUCs of two classes.
    value = report.values(measure(metric_name)).value[has_curve].round(12)
    return [int(code) for code in has_curve[np.argsort(value, kind="stable")[:most]]]


def thinned(x: Floats, y: Floats, most: int) -> tuple[Floats, Floats]:
    """The points, `most` or fewer, that best keep the shape of a line within the unit square.

    As in Douglas and Peucker's method, the points farthest from the line so far are added to it.
    """
    # One pass first, so that the rounds below see thousands of points and never millions.
    moves = (np.diff(x // _UNSEEN) != 0) | (np.diff(y // _UNSEEN) != 0)
    points = (x + 1j * y)[np.append(True, moves) | np.append(moves, True)]
    kept = np.unique([0, len(points) - 1])
    while 1 < len(kept) < most:
        segment = np.repeat(np.arange(len(kept) - 1), np.diff(kept))
        offset, chord = points[:-1] - points[kept[segment]], np.diff(points[kept])[segment]
        along = (offset * chord.conj()).real / np.maximum(abs(chord) ** 2, 1e-30)
        distance = abs(offset - chord * along.clip(0, 1))
        if distance.max() < _UNSEEN:
            break
        (far,) = np.nonzero(distance > distance.max() / 2)
        far = far[np.argsort(-distance[far], kind="stable")]
        _, first_of_segment = np.unique(segment[far], return_index=True)
        kept = np.union1d(kept, far[np.sort(first_of_segment)[: most - len(kept)]])
    return points[kept].real, points[kept].imag


def stepped(recall: Floats, precision: Floats) -> tuple[Floats, Floats]:
    """A precision-recall curve as steps, under which the area is the average precision."""
    return np.append(0, recall.repeat(2)[:-1]), precision.repeat(2)


def calibration_axes(report: Report, name: str | None = None) -> tuple[str, str]:
    """Name the reliability diagram's axes: the binned score and the observed rate."""
    name = report.settings.calibrated_class if name is None else name
    if name is None:
        return "confidence", "accuracy"
    return f"probability of {visible(name)}", "actual rate"


def class_colour(code: int) -> str:
    return _COLOURS[code % len(_COLOURS)]


def class_dashes(code: int, among: Sequence[int]) -> tuple[float, ...]:
    """Lengths of ink and gap, in line widths, that set a class apart from those drawn with it.

    Empty, for a solid line, unless an earlier class has the same colour.
    """
    repeats = sum(other < code and class_colour(other) == class_colour(code) for other in among)
    return (4.0, 1.5, *(1.0, 1.5) * (repeats - 1)) if repeats else ()
