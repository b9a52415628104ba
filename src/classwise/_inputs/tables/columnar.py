"""Parquet, Arrow and lazy Polars tables, streamed by Polars."""

import base64
import json
import mmap
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import groupby
from pathlib import Path
from typing import Any

import polars as pl

from classwise._inputs.columns.names import distinct_names
from classwise._inputs.labels import as_number
from classwise._inputs.tables.base import FRAME_VALUES, HEAD_ROWS, Frame, Originals, Table, numbered
from classwise._inputs.tables.files import File, partitions, report_progress
from classwise._inputs.tables.structs import VECTOR, dense
from classwise._inputs.tables.values import allow_offsets, readable_values, with_numbers

_SPARK = "org.apache.spark.sql.parquet.row.metadata"
_PANDAS_START = '{"index_columns": '


@dataclass(frozen=True)
class Metadata:
    """What pandas and Spark record in a Parquet or Arrow file, and Polars ignores."""

    path: Path
    format: str

    @property
    def index(self) -> list[Any]:
        """Each level of a pandas index: a column's name, or the description of a range."""
        return list(self._pandas.get("index_columns", ()))

    @property
    def indexed_labels(self) -> dict[str, tuple[str, ...]]:
        fields = _parsed(self._entries.get(_SPARK)).get("fields", ())
        attributes = {each["name"]: each.get("metadata", {}).get("ml_attr", {}) for each in fields}
        return {
            name: tuple(each.get("vals", ()))
            for name, each in attributes.items()
            if each.get("type") == "nominal"
        }

    @property
    def ordered(self) -> list[str]:
        """The columns that pandas wrote as ordered categories."""
        columns = self._pandas.get("columns", ())
        return [
            each.get("field_name", each["name"])
            for each in columns
            if (each.get("metadata") or {}).get("ordered")
        ]

    def categories(self, name: str) -> list[Any] | None:
        """A column's categories in order. Only PyArrow, which wrote them, gives them back."""
        with suppress(ImportError, ValueError, KeyError, StopIteration):
            import pyarrow as pa
            import pyarrow.parquet as pq

            with pa.memory_map(str(self.path)) as source:
                if self.format == "parquet":
                    batch = next(pq.ParquetFile(source).iter_batches(1, columns=[name]))
                elif self.format == "arrow":
                    batch = pa.ipc.open_file(source).get_batch(0)
                else:
                    batch = pa.ipc.open_stream(source).read_next_batch()
                if pa.types.is_dictionary(batch[name].type):
                    return list(batch[name].dictionary.to_pylist())
        return None

    @cached_property
    def arrow_schema(self) -> str:
        """The raw Arrow schema as text, in which names and time zones can be searched for."""
        if self.format == "parquet":
            try:
                return base64.b64decode(self._entries.get("ARROW:schema", "")).decode(
                    errors="replace"
                )
            except ValueError:
                # The file is damaged, which Polars says when it reads it.
                return ""
        with self.path.open("rb") as raw, mmap.mmap(raw.fileno(), 0, access=mmap.ACCESS_READ) as at:
            # The schema is a file's footer and a stream's first message; its length is beside it.
            if self.format == "arrow":
                schema = at[-10 - int.from_bytes(at[-10:-6], "little") :]
            else:
                schema = at[: 8 + int.from_bytes(at[4:8], "little")]
        return schema.decode(errors="replace")

    @cached_property
    def _entries(self) -> dict[str, str]:
        if self.format == "parquet":
            return pl.read_parquet_metadata(self.path)
        _, start, rest = self.arrow_schema.partition(_PANDAS_START)
        return {"pandas": start + rest.partition("\0")[0]}

    @cached_property
    def _pandas(self) -> dict[str, Any]:
        return _parsed(self._entries.get("pandas"))


def _parsed(text: str | None) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(document := json.loads(text or ""), dict):
            return document
    return {}


# Metadata that is not as its writer documents it raises one of the last three.
_FAILURES = (
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
    KeyError,
    TypeError,
    AttributeError,
)
_MOST_ROWS = 1 << 19
_UNNAMED_INDEXES = ("__index_level_0__", "__null_dask_index__")


class Scan(Table):
    def __init__(self, query: pl.LazyFrame, file: File | None, kind: str) -> None:
        self.name = file.name if file else "the table"
        self._file, self._kind = file, kind
        with self._reading():
            schema = query.collect_schema().items()
            fields = [
                field
                for at, (name, dtype) in enumerate(schema)
                for field in _flattened(name, dtype, pl.nth(at))
            ]
            names = [name for name, _ in fields]
            self.columns = tuple(names) if len(set(names)) == len(names) else distinct_names(names)
            self._query = query.select(
                field.alias(name) for name, (_, field) in zip(self.columns, fields, strict=True)
            )
            self._head = _densified(self._query.head(HEAD_ROWS).collect(engine="streaming"))
        self.originals = Originals(self.columns, partial(self._originals, query))

    def frames(self, columns: Sequence[str], numeric: Collection[str] = ()) -> Iterator[Frame]:
        step = self._step(columns)
        query = self._query.select(pl.nth([self.columns.index(name) for name in columns]))
        with self._reading():
            # Files state their length; a lazy table would have to be computed for it.
            rows = _length(self._query) if self._file else None
            for frame, before in numbered(query.collect_batches(chunk_size=step)):
                yield with_numbers(_densified(frame), numeric, self, before)
                if rows:
                    report_progress(self.name, before + len(frame), rows)

    def head(self) -> Frame:
        return self._head

    def _step(self, columns: Sequence[str]) -> int:
        wanted = self._head[list(columns)]
        row_values = max(wanted.estimated_size() // (8 * max(len(wanted), 1)), 1)
        return max(min(int(FRAME_VALUES // row_values), _MOST_ROWS), 1)

    def _originals(self, query: pl.LazyFrame, flat: bool) -> Iterator[pl.DataFrame]:
        if flat:
            yield from self.frames(self.columns)
            return
        with self._reading():
            # Polars reads pandas' ordered categories without their order.
            for at, (name, dtype) in enumerate(query.collect_schema().items()):
                if dtype == pl.Categorical and (order := self.orders.get(name)):
                    text = pl.nth(at).cast(pl.String)
                    used = query.select(text.drop_nulls().unique().sort()).collect(
                        engine="streaming"
                    )
                    categories = dict.fromkeys([*order, *used.to_series()])
                    query = query.with_columns(text.cast(pl.Enum(list(categories))))
            # These are read beside `frames`, and Polars holds several batches ahead of each.
            yield from query.collect_batches(chunk_size=self._step(self.columns) // 4 or 1)

    def _reading(self) -> AbstractContextManager[None]:
        return self._file.reading(self._kind, *_FAILURES[:2]) if self._file else nullcontext()


def open_columnar(file: File, format: str) -> Table:
    kind = format.capitalize()
    with file.reading(kind, *_FAILURES):
        if format == "arrow" and not file.start().startswith(b"ARROW1"):
            format = "stream"
        metadata = Metadata(file.path, format)
        allow_offsets(metadata.arrow_schema)
        if format == "parquet":
            query = pl.scan_parquet(file.path, glob=False)
        elif format == "arrow":
            query = pl.scan_ipc(file.path, glob=False)
        else:
            query = pl.read_ipc_stream(file.path.read_bytes()).lazy()
        query.collect_schema()
        return _described(query, file, kind, [metadata])


def open_parquet_parts(folder: File, paths: Sequence[Path]) -> Table:
    """The parts at these relative paths as one table, with a column for each partition key."""
    values = {key: _typed(texts) for key, texts in partitions(paths, folder.name).items()}
    with folder.reading("Parquet", *_FAILURES):
        parts = [Metadata(folder.path / path, "parquet") for path in paths]
        allow_offsets(parts[0].arrow_schema)
        stored = pl.scan_parquet(folder.path / paths[0], glob=False).collect_schema()
        queries = []
        for _, group in groupby(range(len(paths)), lambda at: paths[at].parent):
            places = list(group)
            files = [folder.path / paths[at] for at in places]
            constants = (
                pl.lit(column[places[0]], column.dtype).alias(key)
                for key, column in values.items()
                if key not in stored
            )
            query = pl.scan_parquet(files, glob=False, hive_partitioning=False)
            queries.append(query.with_columns(constants))
        table = _described(pl.concat(queries, how="diagonal"), folder, "Parquet", parts)
    table.regrouped = bool(values)
    return table


def _described(query: pl.LazyFrame, file: File, kind: str, parts: Sequence[Metadata]) -> Table:
    """The table, with the index and the orders of categories that its writer gave it."""
    first, schema = parts[0], query.collect_schema()
    orders = {name: first.categories(name) for name in first.ordered if name in schema}
    levels = [level for level in first.index if isinstance(level, str) and level in schema]
    ranges = [level for level in first.index if isinstance(level, dict)]
    is_plain = all((each["name"], each["start"], each["step"]) == (None, 0, 1) for each in ranges)
    if not is_plain and (index := _range_index(parts, _length(query))) is not None:
        name = _UNNAMED_INDEXES[0] if ranges[0]["name"] is None else str(ranges[0]["name"])
        if name not in schema:
            query, levels = query.with_columns(index.alias(name)), [name]
    table = Scan(query, file, kind)
    if len(levels) == 1 and levels[0] in _UNNAMED_INDEXES:
        table.index_column = levels[0]
    else:
        table.index_levels = tuple(levels)
    table.has_plain_index = bool(ranges) and is_plain and len(parts) == 1
    table.orders, table.indexed_labels = orders, first.indexed_labels
    return table


def _range_index(parts: Sequence[Metadata], rows: int) -> pl.Expr | None:
    """Rebuild a pandas RangeIndex. None if its ends are stale, as in a filtered or split file."""
    levels = [level for part in parts for level in part.index if isinstance(level, dict)]
    ranges = [range(each["start"], each["stop"], each["step"]) for each in levels]
    if len(ranges) != len(parts) or sum(map(len, ranges)) != rows:
        return None
    return pl.concat([pl.int_range(each.start, each.stop, each.step) for each in ranges])


def _length(query: pl.LazyFrame) -> int:
    return int(query.select(pl.len()).collect().item())


def _typed(texts: Sequence[str | None]) -> pl.Series:
    """A partition's values as numbers or truth values only where that keeps their spelling."""
    distinct = {text for text in texts if text}
    column = pl.Series([text or None for text in texts], dtype=pl.String)
    if {text.lower() for text in distinct} <= {"true", "false"}:
        return column.str.to_lowercase() == "true"
    numbers = {as_number(text) for text in distinct}
    if set(map(str, numbers)) != distinct or None in numbers:
        return column
    is_whole = all(isinstance(number, int) for number in numbers)
    typed = column.cast(pl.Int64 if is_whole else pl.Float64, strict=False)
    return typed if typed.null_count() == column.null_count() else column


def _flattened(name: str, dtype: pl.DataType, column: pl.Expr) -> Iterator[tuple[str, pl.Expr]]:
    if not isinstance(dtype, pl.Struct):
        plain = readable_values(column, dtype)
        yield name, column if plain is None else plain
    elif {field.name for field in dtype.fields} == VECTOR:
        yield f"{name}.values", column
    else:
        for at, (field, inner) in enumerate(dtype.to_schema().items()):
            yield from _flattened(f"{name}.{field}", inner, column.struct[at])  # type: ignore[arg-type]


def _densified(frame: pl.DataFrame) -> pl.DataFrame:
    structs = {name: x for name, x in frame.schema.items() if isinstance(x, pl.Struct)}
    vectors = [name for name, dtype in structs.items() if dtype.to_schema().keys() == VECTOR]
    return frame.with_columns(dense(frame[name]) for name in vectors) if vectors else frame
