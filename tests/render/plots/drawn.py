"""Read back what a plot shows."""

from itertools import combinations

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg


def ticks(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def cells(ax):
    """The text in each cell of a matrix, row by row."""
    said = {text.get_position(): text.get_text() for text in ax.texts}
    rows, columns = ax.images[0].get_array().shape
    return [[said[column, row] for column in range(columns)] for row in range(rows)]


def line(ax, label):
    (found,) = (each for each in ax.lines if each.get_label().startswith(label))
    return found


def dots(ax):
    """The value and the interval of each dot, from the top down."""
    values = [each.get_xdata()[0] for each in ax.lines if each.get_marker() != "None"]
    spans = [each.get_segments()[0][:, 0] for each in ax.collections]
    return np.column_stack([values, spans])


def collisions(figure):
    """The texts that overlap one another, or leave the figure."""
    FigureCanvasAgg(figure).draw()
    texts = [text for ax in figure.axes for text in _texts(ax) if text.get_text()]
    boxes = [text.get_window_extent().padded(-0.5) for text in texts]
    found = [
        text.get_text()
        for text, box in zip(texts, boxes, strict=True)
        if not all(figure.bbox.contains(*corner) for corner in box.corners())
    ]
    for (a, first), (b, second) in combinations(zip(texts, boxes, strict=True), 2):
        if a.axes is b.axes and a.get_rotation() == b.get_rotation() == 45:
            # The boxes of slanted texts overlap when the letters do not.
            apart = np.hypot(*(first.p1 - second.p1)) / np.sqrt(2) * 72 / figure.dpi
            is_touching = apart < a.get_fontsize()
        else:
            is_touching = first.overlaps(second)
        if is_touching:
            found.append((a.get_text(), b.get_text()))
    return found


def _texts(ax):
    yield from (ax.title, *ax.texts, *(ax.get_legend().get_texts() if ax.get_legend() else ()))
    for axis in (ax.xaxis, ax.yaxis) if ax.axison else ():
        low, high = sorted(axis.get_view_interval())
        placed = zip(axis.get_ticklocs(), axis.get_ticklabels(), strict=True)
        yield from (axis.label, *(label for at, label in placed if low <= at <= high))
    for child in ax.child_axes:
        yield from _texts(child)
