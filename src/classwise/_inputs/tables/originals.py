"""A table's rows as its source has them, for the commands that pass rows on."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from classwise._common.arrays import Ints
from classwise._inputs.columns.names import distinct_names
from classwise._inputs.tables.base import Table, numbered
from classwise._inputs.tables.values import readable


def kept_originals(table: Table, *, flat: bool) -> Iterator[pl.DataFrame]:
    """The original rows that the table has kept."""
    assert table.originals is not None
    for frame, start in numbered(table.originals.frames(flat)):
        yield frame if table.kept is None else frame.filter(table.kept[start : start + len(frame)])


def originals_at(table: Table, places: Ints) -> pl.DataFrame:
    """The original rows at some sorted positions. A row that a join added is null."""
    parts = []
    for frame, start in numbered(kept_originals(table, flat=False)):
        first, last = np.searchsorted(places, [start, start + len(frame)])
        parts.append(frame[places[first:last] - start])
    found = stacked(parts)
    return pl.concat([found, found.clear(len(places) - len(found))])


def stacked(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """Concatenate frames. An all-null column sets no type, since it may have been read as text."""
    with suppress(pl.exceptions.PolarsError):
        return pl.concat(frames, how="vertical_relaxed")
    untyped = (
        pl.DataFrame(x if x.count() else pl.Series(x.name, [None] * len(x)) for x in frame)
        for frame in frames
    )
    return pl.concat(untyped, how="vertical_relaxed")


class Reader:
    """Gives the rows of some frames in pieces of any length."""

    def __init__(self, frames: Iterator[pl.DataFrame]) -> None:
        self._frames, self._ahead = frames, next(frames)

    def take(self, rows: int) -> pl.DataFrame:
        parts = [self._ahead]
        while sum(map(len, parts)) < rows:
            parts.append(next(self._frames))
        whole = stacked(parts)
        self._ahead = whole.slice(rows)
        return whole.head(rows)


# JSON values on their way through. A key may hold any type in any row, so each is kept as JSON.


# A column of this type holds each value as JSON, and null where the record lacks the key.
JSON = pl.Struct({"\0json": pl.String})
_BATCH_RECORDS = 5_000
_MOST_FIELDS = 1_000
_DEEPEST = 30
# The types of whole numbers from narrow to wide, with the bits that each holds. A float holds
# the first exactly.
_INTEGERS = {"small": 53, "large": 63, "huge": 126}
_TYPES: dict[str | None, Any] = {
    None: pl.Null,
    "bool": pl.Boolean,
    "str": pl.String,
    "float": pl.Float64,
    "small": pl.Int64,
    "large": pl.Int64,
    "huge": pl.Decimal(38, 0),
}
_MIXED = "mixed"
_encoded = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def json_frames(records: Iterable[dict[str, Any]], keys: Sequence[str]) -> Iterator[pl.DataFrame]:
    rest = iter(records)
    while batch := list(islice(rest, _BATCH_RECORDS)):
        texts = {key: [_text(x[key]) if key in x else None for x in batch] for key in keys}
        yield pl.DataFrame(
            pl.Series(JSON.fields[0].name, each, pl.String).to_frame().to_struct(name)
            for name, each in zip(distinct_names(keys), texts.values(), strict=True)
        )


def _text(value: Any) -> str:
    # The encoder is several times slower on a number.
    if type(value) is int or (type(value) is float and math.isfinite(value)):
        return repr(value)
    # JSON can spell half of a surrogate pair, which UTF-8 cannot.
    return _encoded(value).encode(errors="backslashreplace").decode()


def json_text(column: pl.Series) -> pl.Series:
    """The JSON text of each value, renamed because Polars takes a name like "^a$" for a pattern."""
    return column.alias("x").struct.unnest().to_series().alias("x")


def as_cells(column: pl.Series) -> pl.Series:
    """JSON values as CSV cells: text without its quotes, and any other value as JSON."""
    cells = (
        json.loads(x).encode(errors="backslashreplace").decode() if x and x[0] == '"' else x
        for x in json_text(column).replace("null", None)
    )
    return pl.Series(column.name, cells, pl.String)


def kind_of(column: pl.Series, earlier: Any = None) -> Any:
    """The one type that holds its values, and those of an `earlier` kind, without loss."""
    for value in _values(column):
        earlier = _widened(earlier, value, 0)
    return earlier


def as_kind(column: pl.Series, kind: Any) -> pl.Series:
    """JSON values in the type of `kind`. Values that share no type become text."""
    if kind in (_MIXED, "str"):
        return as_cells(column)
    values = [_fitted(value, kind) for value in _values(column)]
    return pl.Series(column.name, values, _dtype(kind), strict=False)


def typed(table: pl.DataFrame) -> pl.DataFrame:
    """The table in types that Polars can show and work with."""
    return pl.DataFrame(as_kind(x, kind_of(x)) if x.dtype == JSON else readable(x) for x in table)


def _values(column: pl.Series) -> list[Any]:
    values: list[Any] = json.loads("[" + ",".join(json_text(column).fill_null("null")) + "]")
    return values


def _widened(kind: Any, value: Any, depth: int) -> Any:
    """Widen a kind to hold `value`.

    A kind is a key of `_TYPES`, a list of one kind, a dict of kinds, or mixed.
    """
    if value is None or kind == _MIXED:
        return kind
    if isinstance(value, list | dict):
        if depth > _DEEPEST or not isinstance(kind, type(value) | None):
            return _MIXED
        if isinstance(value, list):
            inner = kind[0] if kind else None
            for item in value:
                inner = _widened(inner, item, depth + 1)
            return [inner]
        fields: Any = kind or {}
        for key, item in value.items():
            fields[key] = _widened(fields.get(key), item, depth + 1)
        return fields if len(fields) <= _MOST_FIELDS else _MIXED
    own = type(value).__name__
    if own == "int":
        own = next((x for x, bits in _INTEGERS.items() if value.bit_length() <= bits), _MIXED)
    if kind in (None, own):
        return own
    if isinstance(kind, str) and {kind, own} <= _INTEGERS.keys():
        return max(kind, own, key=_INTEGERS.__getitem__)
    return "float" if (kind, own) in (("float", "small"), ("small", "float")) else _MIXED


def _dtype(kind: Any) -> Any:
    if isinstance(kind, list):
        return pl.List(_dtype(kind[0]))
    if isinstance(kind, dict):
        # Parquet has no struct without fields.
        return pl.Struct({key: _dtype(x) for key, x in kind.items()}) if kind else pl.String
    return _TYPES.get(kind, pl.String)


def _fitted(value: Any, kind: Any) -> Any:
    if value is None:
        return None
    if isinstance(kind, list):
        return [_fitted(item, kind[0]) for item in value]
    if isinstance(kind, dict) and kind:
        return {key: _fitted(value.get(key), each) for key, each in kind.items()}
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()
    return float(value) if kind == "float" else _text(value) if kind in (_MIXED, {}) else value
