"""The colour of each class, the same in every plot and page."""

from collections.abc import Sequence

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


def class_colour(code: int) -> str:
    return _COLOURS[code % len(_COLOURS)]


def class_dashes(code: int, among: Sequence[int]) -> tuple[float, ...]:
    """Lengths of ink and gap, in line widths, that set a class apart from those drawn with it.

    Empty, for a solid line, unless an earlier class has the same colour.
    """
    repeats = sum(other < code and class_colour(other) == class_colour(code) for other in among)
    return (4.0, 1.5, *(1.0, 1.5) * (repeats - 1)) if repeats else ()
