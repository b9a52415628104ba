"""Tables that are already in memory. Each column stays in its own library's form."""

import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from classwise._common.arrays import spans
from classwise._common.errors import InputError
from classwise._common.words import counted, quoted
from classwise._inputs.arrays import refuse_shuffled_indexes
from classwise._inputs.columns.names import distinct_names
from classwise._inputs.containers import as_column, library_of
from classwise._inputs.labels import text_of
from classwise._inputs.tables.base import (
    FRAME_VALUES,
    HEAD_ROWS,
    Columns,
    Frame,
    Originals,
    Table,
    rows_of,
    values_of,
)
from classwise._inputs.tables.structs import flattened

if TYPE_CHECKING:
    import polars as pl

_NAME = "the table"


class InMemory(Table):
    def __init__(self, name: str, columns: Iterable[tuple[object, Any]]) -> None:
        pairs = list(columns)
        self.name = name
        self.columns = distinct_names([str(key) for key, _ in pairs])
        self._data = {key: column for key, (_, column) in zip(self.columns, pairs, strict=True)}
        self._rows = len(pairs[0][1]) if pairs else 0
        for key, column in self._data.items():
            if len(column) != self._rows:
                raise InputError(
                    f"{name}: column {quoted(key)} has {counted(len(column), 'row')}, "
                    f"but {quoted(self.columns[0])} has {self._rows:,}."
                )

    def frames(self, columns: Sequence[str], numeric: Collection[str] = ()) -> Iterator[Frame]:
        width = sum(np.prod(getattr(self._data[name], "shape", ())[1:]) for name in columns)
        for span in spans(self._rows, FRAME_VALUES // int(width or 1)) if self._rows else ():
            yield self._frame(columns, set(numeric), span)

    def head(self) -> Frame:
        return self._frame(self.columns, (), slice(0, HEAD_ROWS))

    def _frame(self, columns: Sequence[str], numeric: Collection[str], span: slice) -> Frame:
        pieces = {}
        for name in columns:
            piece = self._piece(name, span)
            pieces[name] = self._numbers(name, piece, span.start) if name in numeric else piece
        return Columns(pieces, len(range(self._rows)[span]))

    def _piece(self, name: str, span: slice) -> Any:
        return rows_of(self._data[name], span)

    def _numbers(self, name: str, column: Any, before: int) -> Any:
        # A column of NumPy rows keeps their type, which tells how exact they are.
        for holder in (column, *rows_of(column, slice(1))):
            if getattr(getattr(holder, "dtype", None), "kind", "O") in "biuf" and np.ndim(holder):
                return column
        from classwise._inputs.tables.values import parse_numbers

        return parse_numbers(as_series(name, column), self, before)


def in_memory(source: Any) -> Table:
    """A snapshot of a table, a dict of columns or a list of records."""
    library = library_of(source)
    if library == "polars" and hasattr(source, "collect"):
        from classwise._inputs.tables.columnar import Scan

        return Scan(source, None, "")
    if library == "polars" and hasattr(source, "columns"):
        return _nested([(column.name, column) for column in source.clone()])
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        return _from_pandas(_snapshot(source))
    if library == "pyarrow" and hasattr(source, "column_names"):
        return _nested(list(zip(source.column_names, source.columns, strict=True)))
    if isinstance(source, np.ndarray) and source.dtype.names:
        source = {name: source[name] for name in source.dtype.names}
    elif isinstance(source, list) and source and all(isinstance(row, Mapping) for row in source):
        keys = dict.fromkeys(key for row in source for key in row)
        source = {key: [row.get(key) for row in source] for key in keys}
    if isinstance(source, Mapping):
        refuse_shuffled_indexes(source)
        return _nested([(key, _column(key, each)) for key, each in source.items()])
    if hasattr(source, "__arrow_c_stream__"):
        import polars as pl

        with suppress(pl.exceptions.SchemaError):
            return in_memory(pl.DataFrame(source))
    raise InputError(
        "Expected a path, a pandas, Polars or Arrow table, or a dict of columns, "
        f"not a value of type {type(source).__name__}."
    )


def _nested(columns: list[tuple[Any, Any]]) -> Table:
    """A table with a column for each field of a struct. It keeps the structs, to pass them on."""
    flat = list(flattened(columns))
    table = InMemory(_NAME, flat)
    if [id(each) for _, each in flat] != [id(each) for _, each in columns]:
        whole = InMemory(_NAME, columns)
        table.originals = Originals(table.columns, lambda _flat: polars_frames(whole))
    return table


def polars_frames(table: Table, columns: Sequence[str] = ()) -> "Iterator[pl.DataFrame]":
    import polars as pl

    names = columns or table.columns
    return (pl.DataFrame([as_series(x, frame[x]) for x in names]) for frame in table.frames(names))


def as_series(name: str, column: Any) -> Any:
    """A column of any library as a Polars series; as text where its values differ in type."""
    import polars as pl

    if library_of(column) in ("polars", "pyarrow"):
        return pl.Series(name, column)
    if isinstance(getattr(column, "dtype", None), np.dtype) and column.dtype.kind in "biufU":
        return pl.Series(name, np.asarray(column))
    if library_of(column) == "pandas" and (text := _text_series(name, column)) is not None:
        return text
    cells = [_plain(cell) for cell in values_of(column)]
    categories = getattr(getattr(column, "dtype", None), "categories", None)
    if categories is not None and column.dtype.ordered and categories.inferred_type == "string":
        return pl.Series(name, cells, pl.Enum(list(categories)))
    kinds = set(map(type, cells)) - {type(None)}
    if len(kinds) == 1 or kinds == {int, float}:
        # Left to itself, Polars would cut every list down to the type of the first.
        dtype = _list_type(cells) if list in kinds else pl.Float64 if float in kinds else None
        with suppress(TypeError, OverflowError, pl.exceptions.PolarsError):
            return pl.Series(name, cells, dtype)
    return pl.Series(name, [text_of(cell) or None for cell in cells], pl.String)


def _text_series(name: str, column: Any) -> Any:
    """A pandas column of text, made from its distinct values and not cell by cell; else None."""
    import polars as pl

    if str(column.dtype) not in ("str", "string", "category") or getattr(
        column.dtype, "ordered", False
    ):
        return None
    codes, values = column.factorize()
    if values.inferred_type not in ("string", "categorical") or not len(values):
        return None
    texts = values.tolist()
    if not all(isinstance(each, str) for each in texts):
        return None
    return pl.Series(name, [*(each or None for each in texts), None], pl.String).gather(codes)


def _list_type(cells: Sequence[Any]) -> Any:
    import polars as pl

    first = next((cell[0] for cell in cells if cell), None)
    if isinstance(first, dict | list | bytes | bool):
        return None
    if type(first) is int and all(type(x) is int for cell in cells for x in cell or ()):
        return pl.List(pl.Int64)
    return pl.List(pl.String if isinstance(first, str) else pl.Float64)


def _plain(cell: Any) -> Any:
    cell = cell.tolist() if hasattr(cell, "tolist") else cell
    if isinstance(cell, list | tuple):
        return list(cell)
    return cell if text_of(cell) else None


def _from_pandas(frame: Any) -> Table:
    """A pandas table, with its index as a column unless that only counts the rows."""
    index = frame.index
    is_plain = index.names == [None] and index.equals(sys.modules["pandas"].RangeIndex(len(index)))
    levels = [
        ("" if name is None else name, index.get_level_values(at).to_series())
        for at, name in enumerate(() if is_plain else index.names)
        if name is None or name not in frame.columns
    ]
    table = _nested([*frame.items(), *levels])
    table.has_plain_index = is_plain
    added = table.columns[len(table.columns) - len(levels) :]
    if index.names == [None] and added:
        table.index_column = added[0]
    else:
        kept = (str(name) for name in index.names if name is not None and name in frame.columns)
        table.index_levels = (*(name for name in kept if name in table.columns), *added)
    return table


def _column(name: object, column: Any) -> Any:
    if isinstance(column, str | bytes | Mapping) or not isinstance(column, Iterable):
        raise InputError(f"{_NAME}: column {quoted(name)} is not a list of values.")
    return _snapshot(as_column(column, f"column {quoted(name)}"))


def _snapshot(data: Any) -> Any:
    if hasattr(data, "iloc"):
        # From version 3, pandas itself copies on the first write.
        return data.copy(deep=int(sys.modules["pandas"].__version__.split(".")[0]) < 3)
    if library_of(data) in ("polars", "pyarrow"):
        return data[:]
    if isinstance(data, np.ndarray):
        return np.atleast_1d(data).copy()
    return [list(cell) if isinstance(cell, list) else cell for cell in data]


def whole_column(table: Table, name: str, numeric: bool = False) -> "pl.Series":
    return whole_columns(table, [name], [name] if numeric else [])[0]


def whole_columns(
    table: Table, names: Sequence[str], numeric: Collection[str] = ()
) -> "list[pl.Series]":
    import polars as pl

    frames = table.frames(names, numeric) if names else ()
    pieces = [pl.DataFrame([as_series(name, frame[name]) for name in names]) for frame in frames]
    if names and not pieces:
        raise InputError(f"{table.name} has no rows.")
    return pl.DataFrame(pl.concat(pieces, how="vertical_relaxed")).get_columns() if names else []
