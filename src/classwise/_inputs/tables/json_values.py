"""JSON values on their way through. A key may hold any type in any row, so each is kept as JSON."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import polars as pl

from classwise._inputs.columns.names import distinct_names
from classwise._inputs.tables.json_shapes import Record
from classwise._inputs.tables.odd_types import readable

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


def json_frames(records: Iterable[Record], keys: Sequence[str]) -> Iterator[pl.DataFrame]:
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
