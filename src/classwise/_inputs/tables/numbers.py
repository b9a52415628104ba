"""Columns of numbers, or of lists of numbers, from however they were written."""

from collections.abc import Collection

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
        as_numbers(frame[name], table, before, decimal_comma=decimal_comma)
        for name in dict.fromkeys(numeric)
        if not _holds_numbers(schema[name])
    ]
    return frame.with_columns(parsed) if parsed else frame


def as_numbers(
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
