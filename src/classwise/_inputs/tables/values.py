"""Convert Polars columns: text to numbers, and types that Polars cannot show or write to text."""

import json
import os
import re
from collections.abc import Collection
from typing import Any

import polars as pl

from classwise._common.errors import InputError
from classwise._common.words import quoted
from classwise._inputs.labels import GUARD
from classwise._inputs.tables.base import Table

BLANKS = ["", "na", "n/a", "#n/a", "<na>", "null", "none"]
_LIST = r"^(?:array|tensor)?\(?\[|^\("
# Brackets, and what NumPy and PyTorch print around the numbers.
_WRAPPING = r"array|tensor|np\.float\d+|dtype=[\w.]+|[\[\]()]"
_THOUSANDS = r"^[-+]?[1-9]\d{0,2},\d{3}$"


def with_numbers(
    frame: pl.DataFrame,
    numeric: Collection[str],
    table: Table,
    before: int,
    *,
    decimal_comma: bool = False,
) -> pl.DataFrame:
    """The frame, which follows `before` rows of `table`, with its `numeric` columns as numbers."""
    schema = frame.schema
    parsed = [
        parse_numbers(frame[name], table, before, decimal_comma=decimal_comma)
        for name in dict.fromkeys(numeric)
        if not _holds_numbers(schema[name])
    ]
    return frame.with_columns(parsed) if parsed else frame


def parse_numbers(
    column: pl.Series, table: Table, before: int, *, decimal_comma: bool = False
) -> pl.Series:
    """Parse a column as numbers. Without `decimal_comma`, an ambiguous `1,234` is refused."""

    def refuse(wrong: pl.Series, problem: str) -> None:
        if wrong.any():
            row = wrong.arg_true()[0]
            raise InputError(
                f"{table.place(before + row + 1, column.name)}: column {quoted(column.name)} "
                f"holds {quoted(column.slice(row, 1).to_list()[0])}, which {problem}."
            )

    if _holds_numbers(column.dtype):
        return column
    if column.dtype in (pl.Boolean, pl.Null, pl.Decimal):
        return column.cast(pl.Float64)
    if column.dtype in (pl.String, pl.Categorical, pl.Enum):
        # Polars would take a name such as "^a$" for a pattern.
        text = (
            column.alias("")
            .cast(pl.String)
            .str.strip_chars()
            .str.replace(GUARD, "$1")
            .str.replace("\u2212", "-", literal=True)
        )
    else:
        cells = [None if cell is None else str(cell) for cell in column.to_list()]
        text = pl.Series(cells, dtype=pl.String)
    text = text.set(text.str.to_lowercase().is_in(BLANKS).fill_null(False), None)

    is_list = text.str.contains(_LIST)
    if is_list.any():
        items = text.str.replace_all(_WRAPPING, " ").str.extract_all(r"[^\s,;'\"]+")
        lists = items.cast(pl.List(pl.Float64), strict=False)
        unread = lists.list.drop_nulls().list.len() < items.list.len()
        refuse(unread | ~is_list, "is not a list of numbers")
        return lists.alias(column.name)

    numbers = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    refuse(numbers.is_null() & text.is_not_null(), "is not a number")
    if not decimal_comma:
        unclear = text.str.contains(_THOUSANDS)
        if not (text.str.contains(",", literal=True) & ~unclear).any():
            refuse(unclear, "could be thousands or a decimal. Write it without the comma")
    return numbers.alias(column.name)


def _holds_numbers(dtype: pl.DataType) -> bool:
    while isinstance(dtype, pl.List | pl.Array):
        dtype = dtype.inner  # type: ignore[assignment]
    return dtype.is_float() or dtype.is_integer()


# Text for the types that Polars cannot show or write: periods, bytes, offsets such as +05:30.


_ODD_OFFSET = re.compile(r"([+-])(\d\d):(?!00)(\d\d)")
_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_SECONDS = "%Y-%m-%d %H:%M:%S"
# The microseconds in each of pandas' shorter periods, and how it prints them.
_PERIODS = {
    "D": (86_400_000_000, "%Y-%m-%d"),
    **dict.fromkeys(("h", "H"), (3_600_000_000, "%Y-%m-%d %H:%M")),
    **dict.fromkeys(("min", "T"), (60_000_000, "%Y-%m-%d %H:%M")),
    **dict.fromkeys(("s", "S"), (1_000_000, _SECONDS)),
    **dict.fromkeys(("ms", "L"), (1_000, _SECONDS + "%.3f")),
    **dict.fromkeys(("us", "U"), (1, _SECONDS + "%.6f")),
}


def allow_offsets(schema: str) -> None:
    """Stop Polars from validating time zones if one is like +05:30, at which it would panic."""
    if _ODD_OFFSET.search(schema):
        os.environ["POLARS_IGNORE_TIMEZONE_PARSE_ERROR"] = "1"


def readable(column: pl.Series, *, for_text: bool = False) -> pl.Series:
    plain = readable_values(pl.first(), column.dtype, for_text=for_text)
    return column if plain is None else column.to_frame("x").select(plain)[:, 0].alias(column.name)


def readable_values(values: pl.Expr, dtype: Any, *, for_text: bool = False) -> pl.Expr | None:
    """Convert types that Polars cannot show, or that CSV cannot hold if `for_text`; else None."""
    if hasattr(dtype, "ext_name"):
        return _extension(values.ext.storage(), dtype, for_text)
    if isinstance(dtype, pl.Datetime) and (offset := _ODD_OFFSET.fullmatch(dtype.time_zone or "")):
        minutes = int(offset[1] + "1") * (60 * int(offset[2]) + int(offset[3]))
        utc = values.to_physical().cast(pl.Datetime(dtype.time_unit))
        return (utc + pl.duration(minutes=minutes)).dt.to_string("%Y-%m-%dT%H:%M:%S%.f" + offset[0])
    if isinstance(dtype, pl.List | pl.Array):
        items = readable_values(pl.element(), dtype.inner, for_text=for_text)
        lists = values.arr.to_list() if isinstance(dtype, pl.Array) else values
        return None if items is None else lists.list.eval(items)
    if isinstance(dtype, pl.Struct):
        fields = [
            plain.alias(name)
            for at, (name, inner) in enumerate(dtype.to_schema().items())
            if (plain := readable_values(values.struct[at], inner, for_text=for_text)) is not None
        ]
        return values.struct.with_fields(fields) if fields else None
    if type(dtype).__name__ == "Map":
        entries = pl.List(pl.Struct({"key": dtype.key, "value": dtype.value}))
        plain = readable_values(values.cast(entries), entries, for_text=for_text)
        return values.cast(entries) if plain is None and dtype.key != pl.String else plain
    if for_text and dtype == pl.Duration:
        return values.dt.to_string()
    return values.bin.encode("hex") if for_text and dtype == pl.Binary else None


def _extension(stored: pl.Expr, dtype: Any, for_text: bool) -> pl.Expr:
    if dtype.ext_name() == "pandas.period":
        return _period(stored, json.loads(dtype.ext_metadata())["freq"])
    plain = readable_values(stored, dtype.ext_storage(), for_text=for_text)
    stored = stored if plain is None else plain
    if dtype.ext_name() != "pandas.interval":
        return stored
    closed = json.loads(dtype.ext_metadata())["closed"]
    opening = "[" if closed in ("left", "both") else "("
    closing = "]" if closed in ("right", "both") else ")"
    return pl.format(opening + "{}, {}" + closing, stored.struct[0], stored.struct[1])


def _period(count: pl.Expr, frequency: str) -> pl.Expr:
    """Format a period as pandas does. It is stored as the number of periods since 1970."""
    unit, _, anchor = frequency.lstrip("0123456789").partition("-")
    if unit in ("Y", "A", "YE"):
        return (count + 1970).cast(pl.String)
    if unit in ("Q", "QE"):
        return pl.format("{}Q{}", count // 4 + 1970, count % 4 + 1)
    if unit in ("M", "ME"):
        return pl.format("{}-{}", count // 12 + 1970, (count % 12 + 1).cast(pl.String).str.zfill(2))
    if unit == "W":
        last = 7 * count - 4 + _WEEKDAYS.index(anchor or "SUN")
        return pl.format("{}/{}", _period(last - 6, "D"), _period(last, "D"))
    if unit == "B":
        return _period((count + 3) // 5 * 7 + (count + 3) % 5 - 3, "D")
    if unit not in _PERIODS:
        return count.cast(pl.Datetime("ns")).dt.to_string(_SECONDS + "%.9f")
    length, form = _PERIODS[unit]
    return (count * length).cast(pl.Datetime("us")).dt.to_string(form)


def flat_text(table: pl.DataFrame) -> pl.DataFrame:
    """For CSV and the screen: each field of a struct is a column, named `column.field`."""

    def fields(column: pl.Series) -> list[pl.Series]:
        if not isinstance(column.dtype, pl.Struct) or not column.dtype.fields:
            return [column]
        inner = [x.alias(f"{column.name}.{x.name}") for x in column.alias("x").struct.unnest()]
        is_taken = any(x.name in table for x in inner)
        return [column] if is_taken else [x for each in inner for x in fields(each)]

    return pl.DataFrame([x for column in table for x in fields(readable(column, for_text=True))])
