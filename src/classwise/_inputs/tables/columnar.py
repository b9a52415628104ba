"""Parquet, Arrow and lazy Polars tables, streamed by Polars."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext

import polars as pl

from classwise._common.errors import InputError
from classwise._inputs.labels import natural_order
from classwise._inputs.tables import progress
from classwise._inputs.tables.base import FRAME_VALUES, HEAD_ROWS, Frame, Table, numbered
from classwise._inputs.tables.files import File
from classwise._inputs.tables.numbers import with_numbers

_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
_MOST_ROWS = 1 << 19
# Spark leaves `_SUCCESS`, checksums and unfinished parts beside the data.
_HIDDEN = (".", "_")


class Scan(Table):
    def __init__(self, query: pl.LazyFrame, file: File | None, kind: str) -> None:
        self.name = file.name if file else "the table"
        self._file, self._kind = file, kind
        with self._reading():
            self._query = query.select(_flattened(query.collect_schema()))
            self.columns = tuple(self._query.collect_schema())
            self._head = self._query.head(HEAD_ROWS).collect(engine="streaming")

    def frames(self, columns: Sequence[str], numeric: Collection[str] = ()) -> Iterator[Frame]:
        wanted = self._head[list(columns)]
        row_values = max(wanted.estimated_size() // (8 * max(len(wanted), 1)), 1)
        step = max(min(int(FRAME_VALUES // row_values), _MOST_ROWS), 1)
        query = self._query.select(pl.nth([self.columns.index(name) for name in columns]))
        with self._reading():
            # Files state their length; a lazy table would have to be computed for it.
            rows = self._query.select(pl.len()).collect().item() if self._file else None
            for frame, before in numbered(query.collect_batches(chunk_size=step)):
                yield with_numbers(frame, numeric, self, before)
                if rows:
                    progress.report(self.name, before + len(frame), rows)

    def head(self) -> Frame:
        return self._head

    def _reading(self) -> AbstractContextManager[None]:
        return self._file.reading(self._kind, *_FAILURES) if self._file else nullcontext()


def open_columnar(file: File, format: str) -> Table:
    kind = format.capitalize()
    with file.reading(kind, *_FAILURES):
        if file.path.is_dir():
            query = _scan_folder(file)
        elif format == "parquet":
            query = pl.scan_parquet(file.path, glob=False)
        elif file.start().startswith(b"ARROW1"):
            query = pl.scan_ipc(file.path, glob=False)
        else:
            query = pl.read_ipc_stream(file.path.read_bytes()).lazy()
    return Scan(query, file, kind)


def _scan_folder(folder: File) -> pl.LazyFrame:
    inside = (path.relative_to(folder.path) for path in folder.path.rglob("*.parquet"))
    names = [str(path) for path in inside if not any(p.startswith(_HIDDEN) for p in path.parts)]
    if not names:
        raise InputError(f"{folder.name} is a folder without .parquet files. Name a file.")
    if any("=" in name for name in names):
        return pl.scan_parquet(folder.path, glob=False, hidden_file_prefix=_HIDDEN)
    # Polars would read part.10 before part.2.
    return pl.scan_parquet([folder.path / str(name) for name in natural_order(names)], glob=False)


def _flattened(schema: pl.Schema) -> Iterator[pl.Expr]:
    """Every column, with the fields of a struct as `column.field`."""
    for index, (name, dtype) in enumerate(schema.items()):
        if isinstance(dtype, pl.Struct):
            for position, field in enumerate(dtype.fields):
                yield pl.nth(index).struct[position].alias(f"{name}.{field.name}")
        else:
            yield pl.nth(index)
