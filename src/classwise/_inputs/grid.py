"""A confusion matrix or a cost matrix, from a file, a table or an array."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from classwise._common.arrays import Array
from classwise._common.errors import InputError, InputWarning, option
from classwise._common.words import counted, quoted
from classwise._inputs.grid_cells import RawGrid, array_cells, source_cells
from classwise._inputs.labels import Label, text_of
from classwise._inputs.options import Options
from classwise._inputs.score_names import named_classes, shared_start

_TOTALS = ("total", "totals", "grand total", "__all__")
# These may also be classes, so they are totals only where they add up.
_PERHAPS_TOTALS = ("all", "sum")


@dataclass(frozen=True)
class Grid:
    actual: list[Label]
    predicted: list[Label]
    # Actual classes are in rows.
    counts: Array
    notes: tuple[str, ...] = ()
    textual: bool = False
    name: str = "the matrix"
    warnings: tuple[InputWarning, ...] = ()
    reading_options: frozenset[str] = frozenset()


def read_grid(source: Any, options: Options) -> Grid:
    """The confusion matrix in a file or a labelled table."""
    return _counts(source_cells(source, options), options)


def array_grid(counts: Any, options: Options) -> Grid:
    """The confusion matrix in an array, nested lists, nested dicts or a pandas frame."""
    return _counts(array_cells(counts), options)


def read_costs(source: Any, options: Options) -> Grid:
    """A matrix of costs, with actual classes in rows. A bare one follows `options.classes`."""
    # The other reading options describe the predictions' file.
    cells = source_cells(source, Options(encoding=options.encoding))
    _refuse(cells, ~np.isfinite(cells.values), "is not a cost")
    return _labelled(cells, options)


def _counts(cells: RawGrid, options: Options) -> Grid:
    if options.rows is None:
        raise InputError(
            f"Are the rows of {cells.name} the actual or the predicted classes? Both are common.\n"
            f"Pass {option('rows', 'actual')} or {option('rows', 'predicted')}."
        )
    values = cells.values
    _refuse(cells, ~np.isfinite(values) | (values < 0) | (values >= 2**53), "is not a count")
    _refuse(
        cells,
        values % 1 != 0,
        "is a fraction. A matrix needs counts of rows, since shares do not say how many there were",
    )
    grid = _labelled(_without_totals(replace(cells, values=values.astype(np.int64))), options)
    if options.rows == "actual":
        return grid
    return replace(grid, actual=grid.predicted, predicted=grid.actual, counts=grid.counts.T)


def _refuse(cells: RawGrid, wrong: Array, problem: str) -> None:
    if wrong.any():
        row, column = np.unravel_index(wrong.argmax(), wrong.shape)
        place = cells.place(int(row), int(column))
        raise InputError(f"{place}: {cells.values[row, column]:g} {problem}.")


def _without_totals(cells: RawGrid) -> RawGrid:
    """Drop a last row or column that is the sum of the others, where it cannot be a class."""
    height, width = cells.values.shape
    cells = _without_last_row(cells, "row", is_extra=height > width)
    return _without_last_row(cells.flipped(), "column", is_extra=width > height).flipped()


def _without_last_row(cells: RawGrid, noun: str, *, is_extra: bool) -> RawGrid:
    rest, last = cells.values[:-1], cells.values[-1]
    adds_up = len(rest) > 0 and bool((rest.sum(axis=0) == last).all())
    name = text_of(cells.down[-1]) if cells.down else ""
    is_named_total = name.casefold() in _TOTALS + _PERHAPS_TOTALS
    if name.casefold() in _TOTALS and not adds_up:
        raise InputError(
            f"{cells.name}: {noun} {quoted(name)} is not the sum of the other {noun}s. "
            "Correct it or remove it."
        )
    is_surplus = is_extra and name not in map(text_of, cells.across)
    if not adds_up or not (is_named_total or is_surplus):
        return cells
    note = f"Left out the last {noun} of {cells.name}, which is the sum of the others."
    return replace(cells, values=rest, down=cells.down[:-1], notes=(*cells.notes, note))


def _labelled(cells: RawGrid, options: Options) -> Grid:
    down, across = cells.down, cells.across
    if down and across:
        down, across = _aligned(cells.name, down, across)
    else:
        height, width = cells.values.shape
        down = across = down or across or list(options.classes) or list(range(height))
        if height != width:
            raise InputError(
                f"{cells.name} has {counted(height, 'row')} and {counted(width, 'column')}. "
                "A matrix must be square, unless both its rows and its columns are named."
            )
        if len(down) != height:
            raise InputError(
                f"{cells.name} has {counted(height, 'row')}, "
                f"but there are {counted(len(down), 'class', 'classes')}."
            )
    for noun, names in (("row", down), ("column", across)):
        label, times = Counter(map(text_of, names)).most_common(1)[0]
        if times > 1:
            raise InputError(f"{cells.name} has more than one {noun} for {quoted(label)}.")
    return Grid(down, across, cells.values, cells.notes, cells.textual, cells.name)


def _aligned(name: str, down: list[Label], across: list[Label]) -> tuple[list[Label], list[Label]]:
    """The names of both axes as classes: `true_cat` and `pred_cat` are both `cat`."""
    for rows in (down, _without_prefix(down)):
        by_text = {text_of(label): label for label in rows}
        found = named_classes(list(map(text_of, across)), by_text)
        if found is not None:
            own = dict(zip(map(text_of, across), across, strict=True))
            return rows, [by_text.get(text, own.get(text, text)) for text in found]
    raise InputError(
        f"{name}: the rows ({quoted(down[0])}, …) and the columns ({quoted(across[0])}, …) "
        "name different classes. Give both the same names."
    )


def _without_prefix(labels: Sequence[Label]) -> list[Label]:
    texts = list(map(text_of, labels))
    prefix = re.match(r"[^\W_]+[\s_:=.]+|", shared_start(texts))
    return [text[prefix.end() if prefix else 0 :] for text in texts]
