"""The fields of a struct are columns named `column.field`, in files and in memory alike."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any

from classwise._inputs.containers import library_of
from classwise._inputs.tables.base import HEAD_ROWS, LazyColumn, rows_of, values_of

# Spark ML's vector. Its one column is `column.values`, with the zeros of a sparse one filled in.
VECTOR = {"type", "size", "indices", "values"}
# A longer sparse vector holds features, and would fill the memory.
_LONGEST_VECTOR = 20_000
# How Arrow and Polars print the types that `readable` makes text of.
_ODD_TYPE = re.compile(r"(?i:extension)\W+pandas|[+-]\d\d:(?!00)\d\d")


def flattened(columns: Iterable[tuple[object, Any]]) -> Iterator[tuple[object, Any]]:
    """Flatten the structs among columns in memory. A field is extracted only when it is read."""
    for name, column in columns:
        fields = _fields(column)
        if set(fields) == VECTOR:
            yield f"{name}.values", LazyColumn(len(column), partial(_vectors, column))
        elif fields:
            yield from flattened(
                (f"{name}.{field}", LazyColumn(len(column), partial(_field, column, field)))
                for field in fields
            )
        elif library_of(column) in ("polars", "pyarrow") and _ODD_TYPE.search(_type(column)):
            yield name, _readable(column)
        else:
            yield name, column


def _type(column: Any) -> str:
    return str(column.type if library_of(column) == "pyarrow" else column.dtype)


def _readable(column: Any) -> Any:
    import polars as pl

    from classwise._inputs.tables.values import allow_offsets, readable

    allow_offsets(_type(column))
    return readable(pl.Series(column))


def dense(vectors: Any) -> Any:
    """Spark ML's vectors as lists."""
    if library_of(vectors) != "polars":
        return list(map(_entries, values_of(vectors)))
    import polars as pl

    if not (vectors.struct.field("type") == 0).any():
        return vectors.struct.field("values").alias(vectors.name)
    return pl.Series(vectors.name, list(map(_entries, vectors)), pl.List(pl.Float64))


def _entries(vector: Any) -> list[float] | None:
    if not isinstance(vector, Mapping) or vector["values"] is None:
        return None
    if vector["type"] != 0 or vector["size"] > _LONGEST_VECTOR:
        return list(vector["values"])
    entries = [0.0] * int(vector["size"])
    for index, value in zip(vector["indices"], vector["values"], strict=True):
        entries[index] = value
    return entries


def _fields(column: Any) -> list[Any]:
    sample = column[:HEAD_ROWS] if isinstance(column, LazyColumn) else column
    kind: Any = sample.type if library_of(sample) == "pyarrow" else getattr(sample, "dtype", object)
    kind = getattr(kind, "pyarrow_dtype", kind)
    if type(kind).__name__ in ("Struct", "StructType"):
        return [field.name for field in getattr(kind, "fields", kind)]
    if library_of(sample) in ("polars", "pyarrow") or kind != object:  # noqa: E721
        return []
    cells = values_of(rows_of(sample, slice(HEAD_ROWS)))
    filled = [cell for cell in cells if cell is not None and not isinstance(cell, float)]
    if not all(isinstance(cell, Mapping) for cell in filled):
        return []
    return list(dict.fromkeys(key for cell in filled for key in cell))


def _vectors(column: Any, span: slice) -> Any:
    return dense(rows_of(column, span))


def _field(column: Any, field: Any, span: slice) -> Any:
    rows = rows_of(column, span)
    if library_of(rows) == "polars":
        return rows.struct.unnest()[field]
    if library_of(rows) == "pyarrow":
        return rows.flatten()[rows.type.get_field_index(field)]
    return [cell.get(field) if isinstance(cell, Mapping) else None for cell in values_of(rows)]
