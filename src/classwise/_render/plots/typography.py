"""Users' text in a plot: never markup, short enough to fit, and in a font that has its letters."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Literal

from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.text import Text

from classwise._common.words import shorten_apart, visible

INK, QUIET, ALARM = "#08519c", "#6b7280", "#c2410c"
# The smallest legible type, in points.
SMALLEST = 5.0
_LONGEST = 30
# Matplotlib's own font of placeholder boxes, which covers every character.
_BOXES = "Last Resort"


def short_names(names: Iterable[str]) -> list[str]:
    return shorten_apart([visible(name) for name in names], _LONGEST)


def literal(*texts: Text) -> None:
    """Keep `$` and `\\` from being read as mathematics, and add fonts for other scripts."""
    for text in texts:
        text.set(parse_math=False, usetex=False)
        if not text.get_text().isascii():
            own = font_manager.get_font(font_manager.findfont(text.get_fontproperties()))
            lacking = [c for c in text.get_text() if c != "\n" and not own.get_char_index(ord(c))]
            families = [*text.get_fontfamily(), *filter(None, map(_family_with, lacking))]
            text.set_fontfamily(sorted(dict.fromkeys(families), key=lambda name: _BOXES in name))


def room(ax: Axes) -> tuple[float, float]:
    """The width and height that the axes may take, in points."""
    box = ax.get_position(original=True).transformed(ax.figure.transSubfigure)
    return box.width * 72 / ax.figure.dpi, box.height * 72 / ax.figure.dpi


def entitle(ax: Axes, *lines: str) -> None:
    title = ax.set_title("\n".join(filter(None, lines)), fontsize="medium")
    literal(title)
    fitting = 1.2 * room(ax)[0] / (widest([title]) or 1)
    title.set_fontsize(float(title.get_fontsize()) * min(max(fitting, 0.7), 1))


def name_ticks(ax: Axes, side: Literal["x", "y"], names: Sequence[str], pitch: float) -> None:
    """Name the places 0, 1, 2..., `pitch` points apart: every one, unless they cannot be read."""
    axis = ax.xaxis if side == "x" else ax.yaxis
    step = int(1.3 * SMALLEST // pitch) + 1
    axis.set_ticks(range(0, len(names), step), names[::step])
    axis.set_tick_params(length=0, pad=4)
    labels, space = axis.get_ticklabels(), pitch * step
    literal(*labels)
    for label in labels:
        label.set_fontsize(min(float(label.get_fontsize()), space / 1.3))
    if side == "x" and widest(labels) > 0.9 * space:
        can_slant = space > 2 * float(labels[0].get_fontsize())
        for label in labels:
            label.set(rotation=45 if can_slant else 90, rotation_mode="anchor")
            label.set(ha="right", va="top" if can_slant else "center")


def widest(texts: Iterable[Text]) -> float:
    """Return the width of the widest text, in points."""
    return max(72 * text.get_window_extent().width / text.figure.dpi for text in texts)


def shrink_to(width: float, height: float, texts: Sequence[Text]) -> float:
    """Give the texts one size that fits a box, or remove them if that is too small to read.

    Returns the width that they take. All are in points.
    """
    longest = sorted(texts, key=lambda text: -max(map(len, text.get_text().split("\n"))))[:5]
    size, taken = float(texts[0].get_fontsize()), widest(longest)
    scale = min(1, width / taken, height / (1.2 * size * (texts[0].get_text().count("\n") + 1)))
    is_legible = size * scale >= SMALLEST
    for text in texts:
        text.set_fontsize(size * scale)
        if not is_legible:
            text.remove()
    return taken * scale if is_legible else 0


@cache
def _family_with(char: str) -> str | None:
    regular = (
        f for f in font_manager.fontManager.ttflist if (f.style, f.weight) == ("normal", 400)
    )
    for font in sorted(regular, key=lambda f: (_BOXES in f.name, "Sans" not in f.name, f.name)):
        if font_manager.get_font(font.fname).get_char_index(ord(char)):
            return font.name
    return None
