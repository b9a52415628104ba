"""The confusion matrix, and one class's two by two."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.ticker import PercentFormatter

from classwise._common.arrays import Array, Floats, divide
from classwise._common.errors import InputError
from classwise._common.words import amount
from classwise._render.blocks import SHARES, Display
from classwise._render.cells import decimal, short_percent
from classwise._render.plots.estimates import MOST_ROWS, asked_or_weakest
from classwise._render.plots.panel import Panel
from classwise._render.plots.typography import (
    entitle,
    literal,
    name_ticks,
    room,
    short_names,
    shrink_to,
)
from classwise._render.tables import has_matrix, recipe_name
from classwise._results.confusions import NO_ANSWER, Normalize, grid, two_by_two
from classwise._results.report import Report
from classwise._tally.counts.confusion import Confusion

_OTHERS = "(others)"
_MOST_CLASSES = 1_000
_MOST_WITH_NUMBERS, _MOST_WITH_ZEROS = 40, 15
_CENTRED: dict[str, Any] = {"ha": "center", "va": "center", "in_layout": False}
_QUARTERS = [["found (TP)", "missed (FN)"], ["false alarm (FP)", "kept out (TN)"]]


@dataclass(frozen=True)
class _Heatmap:
    """Cells are shaded by share, not by count, so that a rare class is as plain as a huge one."""

    shares: Floats
    # What each cell says; None when there are too many to read.
    words: Array | None
    rows: Sequence[str]
    columns: Sequence[str]
    title: tuple[str, ...]
    shares_of: str = "actual"
    down: str = "Actual"
    across: str = "Predicted"

    def panel(self, transpose: bool) -> Panel:
        size = len(self.columns)
        # The side of a cell, in inches.
        cell = min(0.1, 12 / size)
        if self.words is not None:
            letters = max(len(line) for text in self.words.flat for line in text.split("\n"))
            cell = max(min(3.6 / size, 1.5), 0.1 + 0.06 * letters, 0.26)
        shown = self._transposed() if transpose else self
        return Panel(cell * len(shown.columns), cell * len(shown.rows), shown.draw)

    def draw(self, ax: Axes) -> None:
        width, height = room(ax)
        cell = min(width / len(self.columns), height / len(self.rows))
        # The square root lifts small shares, which is where the mistakes are.
        image = ax.imshow(self.shares, "Blues", PowerNorm(0.5, 0, 1), interpolation="nearest")
        name_ticks(ax, "x", self.columns, cell)
        name_ticks(ax, "y", self.rows, cell)
        ax.set(xlabel=self.across, ylabel=self.down)
        ax.spines[:].set_visible(False)
        ax.grid(False)
        entitle(ax, *self.title)
        span = cell * len(self.columns)
        beside = ax.inset_axes((1 + 8 / span, 0, 8 / span, 1))
        bar = ax.figure.colorbar(image, beside, ticks=[0, 0.05, 0.25, 0.5, 1])
        bar.set_label(f"Share of the {self.shares_of} class", fontsize="small")
        beside.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        beside.tick_params(labelsize="small", length=0)
        beside.spines[:].set_visible(False)
        if self.words is not None:
            self._fill_in(ax, self.words, cell)

    def _fill_in(self, ax: Axes, words: Array, cell: float) -> None:
        ax.hlines(np.arange(len(self.rows) - 1) + 0.5, *ax.get_xlim(), "white", linewidth=1)
        ax.vlines(np.arange(len(self.columns) - 1) + 0.5, *ax.get_ylim(), "white", linewidth=1)
        texts = []
        for (row, column), share in np.ndenumerate(self.shares):
            if not share > 0 and len(self.rows) > _MOST_WITH_ZEROS:
                continue
            ink = "white" if share > 0.42 else "#111827" if share > 0 else "#9ca3af"
            texts.append(ax.text(column, row, str(words[row, column]), color=ink, **_CENTRED))
        literal(*texts)
        if texts:
            shrink_to(0.86 * cell, 0.7 * cell, texts)

    def _transposed(self) -> "_Heatmap":
        words = None if self.words is None else self.words.T
        turned = replace(self, rows=self.columns, columns=self.rows, words=words)
        return replace(turned, shares=self.shares.T, down=self.across, across=self.down)


def matrix(report: Report, display: Display, asked: Sequence[int] | None = None) -> Panel:
    _need_answers(report)
    if asked is None and len(report.classes) <= MOST_ROWS:
        asked = range(len(report.classes))
    choice = asked_or_weakest(report, asked)
    size = len(choice.codes)
    if size > _MOST_CLASSES:
        raise InputError(f"A plot of the matrix takes {_MOST_CLASSES:,} classes, not {size:,}.")
    lumped = _lumped(report.confusion, choice.codes)
    rows = np.union1d(np.arange(size), lumped.actual)
    columns = np.union1d(np.arange(size), lumped.predicted)
    basis: Normalize = "predicted" if display.normalize == "predicted" else "actual"
    values = grid(lumped, rows, columns, display.normalize)
    shares = np.nan_to_num(grid(lumped, rows, columns, basis))
    # Among the others, right and wrong answers would share one cell.
    blank = np.ix_(rows == size, columns == size)
    values[blank] = shares[blank] = np.nan
    words = (
        np.vectorize(_share if display.normalize else _count)(values)
        if size <= _MOST_WITH_NUMBERS
        else None
    )
    names = [*choice.names, _OTHERS, NO_ANSWER]
    unit = "sums of weights" if report.weighted and not report.is_restated else "counts"
    unit = f"shares of {SHARES[display.normalize]}" if display.normalize else unit
    title = f"Confusion matrix: {unit}", recipe_name(report), choice.note
    down, across = [names[at] for at in rows], [names[at] for at in columns]
    return _Heatmap(shares, words, down, across, title, basis).panel(display.transpose)


def one_class(report: Report, code: int, display: Display) -> Panel:
    _need_answers(report)
    counts = two_by_two(report, code)
    shares = np.nan_to_num(divide(counts, counts.sum(axis=1, keepdims=True)))
    words = np.vectorize(lambda count, name: f"{amount(count)}\n{name}")(counts, _QUARTERS)
    names = [*short_names([report.classes.names[code]]), "(the rest)"]
    recall, precision = (decimal(report.estimate(m, code).value) for m in ("recall", "precision"))
    title = (
        f"{names[0]} against the rest",
        f"recall {recall}, precision {precision}",
        recipe_name(report),
    )
    return _Heatmap(shares, words, names, names, title).panel(display.transpose)


def _count(value: float) -> str:
    return "" if np.isnan(value) else amount(value)


def _share(value: float) -> str:
    return "" if np.isnan(value) else short_percent(value)


def _lumped(confusion: Confusion, codes: Sequence[int]) -> Confusion:
    """The classes at `codes`, and after them one that stands for all the others."""
    size, cells = len(codes), confusion.matrix_cells
    place = np.append(np.full(confusion.size, size), size + 1)
    place[list(codes)] = np.arange(size)
    return Confusion(replace(cells, keys={k: place[v] for k, v in cells.keys.items()}), size + 1)


def _need_answers(report: Report) -> None:
    if not has_matrix(report):
        raise InputError(f"There is no confusion matrix: {report.estimate('accuracy').note}.")
