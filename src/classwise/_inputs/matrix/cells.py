"""Split a matrix, however it is held, into its numbers and the names along its two edges."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from classwise._common.arrays import Array
from classwise._common.errors import InputError, InputWarning, option
from classwise._common.words import quoted
from classwise._inputs.columns.names import as_written
from classwise._inputs.labels import Label, as_label, as_number, clean_text, text_of
from classwise._inputs.options import Options
from classwise._inputs.tables.base import Table, values_of
from classwise._inputs.tables.files import File
from classwise._inputs.tables.heading import Headed
from classwise._inputs.tables.readers import format_of, is_file, open_file, open_table

MOST_CLASSES = 5_000
_NAME = "the matrix"
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2},[0-9]{3}")


@dataclass(frozen=True)
class RawMatrix:
    name: str
    values: Array
    # The names of the rows and of the columns; empty where there are none.
    down: list[Label]
    across: list[Label]
    textual: bool = False
    notes: tuple[str, ...] = ()
    warnings: tuple[InputWarning, ...] = ()
    reading_options: frozenset[str] = frozenset()
    # What the matrix calls its rows and its columns, such as "Actual" and "Predicted".
    titles: tuple[str, str] = ("", "")
    # The cells as written, where some are not numbers. Those are NaN among the values.
    texts: Array | None = None

    def part(self, rows: list[int], columns: list[int]) -> "RawMatrix":
        cells = np.ix_(rows, columns)
        return replace(
            self,
            values=self.values[cells],
            down=self.down and [self.down[at] for at in rows],
            across=self.across and [self.across[at] for at in columns],
            texts=None if self.texts is None else self.texts[cells],
        )

    def refuse_text(self) -> None:
        """Refuse a cell that is not a number. Margins may hold text, so they are removed first."""
        if self.texts is not None and np.isnan(self.values).any():
            row, column = np.argwhere(np.isnan(self.values))[0]
            raise InputError(
                f"{self.place(row, column)}: {quoted(self.texts[row, column])} is not a number.\n"
                f"If each row is a pair of classes, read it as a table, with {option('count')}."
            )

    def place(self, row: int, column: int) -> str:
        return (
            f"{self.name}, row {quoted(self.down[row]) if self.down else row + 1}, "
            f"column {quoted(self.across[column]) if self.across else column + 1}"
        )


def source_cells(source: Any, options: Options) -> RawMatrix:
    if not is_file(source):
        return array_cells(source)
    file = File(source, options.encoding)
    match format_of(file):
        case "npy":
            from classwise._inputs.tables.npy import load_array

            return array_cells(load_array(file), file.name)
        case "json":
            from classwise._inputs.tables.json_text import load_document

            cells = array_cells(load_document(file, options.skip_lines), file.name)
            heeded = frozenset({"encoding", "skip_lines"})
            return replace(cells, textual=True, reading_options=heeded)
        case _:
            return _table_cells(open_file(file, replace(options, matrix=True)))


def array_cells(data: Any, name: str = _NAME) -> RawMatrix:
    if isinstance(data, Mapping) and all(isinstance(row, Mapping) for row in data.values()):
        keys = list(dict.fromkeys(key for row in data.values() for key in row))
        _check_size(name, len(data), len(keys))
        rows = [[row.get(key, 0) for key in keys] for row in data.values()]
        return _cells(name, rows, list(data), keys)
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        # pandas numbers an axis that was given no names.
        down, across = ([] if _is_default(axis) else list(axis) for axis in data.axes)
        if down:
            titles = text_of(data.index.name), text_of(data.columns.name)
            return replace(_cells(name, data.to_numpy(), down, across), titles=titles)
        return _split(name, [list(data.columns)] * bool(across), data.to_numpy().tolist())
    is_records = isinstance(data, list) and data and isinstance(data[0], Mapping)
    if is_records or isinstance(data, Table | Mapping) or hasattr(data, "columns"):
        return replace(_table_cells(open_table(data, Options())), name=name)
    if hasattr(data, "toarray"):
        _check_size(name, *data.shape)
        data = data.toarray()
    return _cells(name, data, [], [])


def _is_default(axis: Any) -> bool:
    return type(axis).__name__ == "RangeIndex" and axis.start == 0 and axis.name is None


def _table_cells(table: Table) -> RawMatrix:
    _check_size(table.name, 0, len(table.columns) - 2)
    columns = list(table.columns)
    # pandas stores an index, which names the rows, as the last column.
    last = values_of(table.head()[columns[-1]]) if columns and not table.textual else []
    if last and isinstance(last[0], str) and not _is_number(last[0]):
        columns.insert(0, columns.pop())
    rows: list[Sequence[Any]] = []
    for frame in table.frames(columns):
        _check_size(table.name, len(rows) + len(frame) - 1, 0)
        rows += zip(*(values_of(frame[name]) for name in columns), strict=True)
    names = list(table.header or map(as_written, columns))
    # Separators at the ends of the lines leave columns with nothing in them.
    while len(names) > 1 and not (names[-1] or any(text_of(row[len(names) - 1]) for row in rows)):
        names.pop()
    rows = [row[: len(names)] for row in rows]
    header = [names] * table.named
    if table.header and _is_bare(names, rows):
        header, rows = [], [names, *rows]
    cells = _split(table.name, header, rows, clean=table.textual)
    above = table.above if isinstance(table, Headed) else ()
    # A title of the whole matrix starts at the margin; that of the columns stands over them.
    over_columns = " ".join(above).strip() if above and not above[0].strip() else ""
    return replace(
        cells,
        textual=table.textual,
        notes=table.notes,
        warnings=table.warnings,
        reading_options=table.reading_options,
        titles=(cells.titles[0], cells.titles[1] or over_columns),
    )


def _is_bare(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> bool:
    """Whether the first row of a file holds counts, rather than classes that are numbers."""
    if not all(map(_is_number, header[1:])) or not header[0]:
        return False
    if _is_number(header[0]):
        return len(rows) != len(header) or len(set(header)) < len(header)
    return len(rows) + 2 == len(header)


def _split(
    name: str, header: list[list[Any]], rows: Sequence[Sequence[Any]], *, clean: bool = False
) -> RawMatrix:
    """Take the first column for the rows' names if it cannot be one of the classes."""
    if not rows:
        raise InputError(f"{name} has no rows.")
    across = header[0] if header else []
    titles = (text_of(across[0]) if across else "", "")
    # pandas writes the name of the rows' axis on a line of its own.
    is_title = len(rows) > 1 and not any(map(text_of, rows[0][1:]))
    if is_title and len(rows) == len(across) and text_of(rows[0][0]) not in map(text_of, across):
        titles, rows = (text_of(rows[0][0]), titles[0]), rows[1:]
    first = [row[0] for row in rows]
    names = {clean_text(text_of(cell)) for cell in first}
    has_names = not all(_is_number(name) for name in names - {""})
    if across and not has_names and not _is_number(across[0]):
        # Classes that are numbers, under a corner that is blank or names the axis.
        has_names = not text_of(across[0]) or (
            len(names) == len(rows) and not names.isdisjoint(map(text_of, across))
        )
    if has_names:
        cells = _cells(name, [row[1:] for row in rows], first, across[1:], clean=clean)
        return replace(cells, titles=titles)
    return _cells(name, rows, [], across, clean=clean)


def _cells(
    name: str, rows: Any, down: list[Any], across: list[Any], *, clean: bool = False
) -> RawMatrix:
    edges = [_labels(name, edge, clean) for edge in (down, across)]
    try:
        values = np.asarray(rows)
    except ValueError:
        raise InputError(f"The rows of {name} differ in length.") from None
    if values.ndim != 2 or not values.size:
        raise InputError(f"{name} needs rows and columns, but its shape is {values.shape}.")
    _check_size(name, *values.shape)
    unread = None
    if values.dtype.kind not in "biuf":
        # A matrix repeats few spellings, so each is read once.
        texts = values.astype(str) if values.dtype != object else np.vectorize(text_of)(values)
        spellings, codes = np.unique(texts, return_inverse=True)
        numbers = [_number(str(text)) for text in spellings]
        unread = texts if None in numbers else None
        values = np.array(numbers, float)[codes].reshape(values.shape)
    return RawMatrix(name, values.astype(float), edges[0], edges[1], texts=unread)


def _labels(name: str, edge: list[Any], clean: bool) -> list[Label]:
    labels = [as_label(clean_text(text_of(cell)) if clean else cell) for cell in edge]
    if None in labels:
        raise InputError(f"{name} has a row or a column without a class name.")
    return [label for label in labels if label is not None]


def _number(text: str) -> float | None:
    """A blank is zero, as in a pivot table. `1,000` could mean two things, so is refused."""
    text = text.strip()
    return None if _THOUSANDS.fullmatch(text) else as_number(text or "0")


def _is_number(cell: Any) -> bool:
    return as_number(text_of(cell).strip()) is not None


def _check_size(name: str, height: int, width: int) -> None:
    if max(height, width) > MOST_CLASSES + 1:
        raise InputError(
            f"{name} has more than {MOST_CLASSES:,} rows or columns, too many for a dense matrix.\n"
            f"Give a row for each pair of classes instead, and pass {option('count', 'NAME')}."
        )
