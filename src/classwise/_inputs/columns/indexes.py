"""A pandas index as the key by which the rows of two tables are paired."""

from typing import Any

import numpy as np
import polars as pl

from classwise._common.errors import InputError, InputWarning, option
from classwise._inputs.columns.lookup import matching
from classwise._inputs.columns.names import ID
from classwise._inputs.ids import id_keys
from classwise._inputs.tables.base import Table
from classwise._inputs.tables.computed_columns import ComputedColumn, WithColumns
from classwise._inputs.tables.memory import as_series, whole_column

INDEX = "index"


def with_index(table: Table) -> Table:
    """The table with its index as a column named "index", unless it has such a column."""
    levels = _levels(table)
    if matching(table, INDEX) or not (len(levels) == 1 or table.has_plain_index):
        return table
    if levels:
        return WithColumns(table, {INDEX: ComputedColumn(levels[0], lambda column, _: column)})
    return WithColumns(table, {INDEX: ComputedColumn(table.columns[0], _row_numbers)})


def index_ids(predictions: Table, truth: Table) -> tuple[Table, Table, tuple[str, str] | None]:
    """The two tables, and the columns that pair them if their indexes are in different orders."""
    ours, theirs = _key_columns(predictions, truth), _key_columns(truth, predictions)
    if theirs is None and _shuffled(predictions, ours, truth, ()) is not None:
        return _with_doubt(predictions, truth), truth, None
    keys = _shuffled(predictions, ours, truth, theirs)
    if keys is None or ours is None or theirs is None:
        return predictions, truth, None
    # Predictions that were put in a new table are numbered afresh, whatever the truth's order.
    is_counted = any(keys.equals(_counting(len(keys), start)) for start in (0, 1))
    is_fresh = is_counted and not predictions.index_levels
    is_usable = len(ours) == 1 and len(theirs) < 2 and keys.is_unique().all()
    is_usable = is_usable and _can_be_ids(as_series("", predictions.head()[ours[0]]))
    if is_fresh or not is_usable or (not theirs and matching(truth, INDEX)):
        raise _ambiguous(predictions, truth, by_index=is_fresh)
    return predictions, truth if theirs else with_index(truth), (ours[0], (*theirs, INDEX)[0])


def refuse_shuffled_tables(first: Table | None, second: Table | None) -> None:
    """Refuse to pair by position two tables that have the same index in different orders."""
    if first is None or second is None:
        return
    keys = _shuffled(first, _key_columns(first), second, _key_columns(second))
    if keys is not None:
        raise _ambiguous(first, second, by_index=bool(keys.is_unique().all()))


def _with_doubt(predictions: Table, truth: Table) -> Table:
    doubted = WithColumns(predictions, {})
    text = (
        f"The index of {predictions.name} shows that its rows were shuffled, but {truth.name} has "
        "no index, so they are paired by position. Unless both were shuffled alike, put the "
        "predictions back in order with sort_index()."
    )
    doubted.warnings += (InputWarning("order-lost", text),)
    return doubted


def _ambiguous(first: Table, second: Table, *, by_index: bool) -> InputError:
    # A column named "index" would be taken in place of the index.
    is_offered = by_index and all(
        len(_levels(each)) < 2 and set(matching(each, INDEX)) <= set(_levels(each))
        for each in (first, second)
    )
    how = f"Pass {option('id', INDEX)}" if is_offered else "Give both a column of unique ids"
    return InputError(
        f"{first.name} and {second.name} have the same pandas index in different orders, so "
        f"their rows could be paired in two ways.\n{how} to pair them by the index, or drop it "
        "with reset_index(drop=True) to pair them by position."
    )


def _levels(table: Table) -> tuple[str, ...]:
    return table.index_levels if table.index_column is None else (table.index_column,)


def _key_columns(table: Table, other: Table | None = None) -> tuple[str, ...] | None:
    """The columns that hold the index. None without an index; empty for the default 0, 1, 2."""
    if levels := _levels(table):
        return levels
    if other is not None and len(_levels(other)) == 1:
        for name in (*other.index_levels, ID):
            if len(found := matching(table, name)) == 1:
                return tuple(found)
    return () if table.has_plain_index else None


def _shuffled(
    first: Table, ours: tuple[str, ...] | None, second: Table, theirs: tuple[str, ...] | None
) -> pl.Series | None:
    """The first table's keys, if the second has the same ones in another order."""
    if ours is None or theirs is None or not (ours or theirs):
        return None
    one, other = _keys(first, ours), _keys(second, theirs)
    one, other = (
        (one if ours else _counting(len(other))),
        (other if theirs else _counting(len(one))),
    )
    if one.equals(other) or not one.sort().equals(other.sort()):
        return None
    is_whole = (ours and theirs) or len(one) == _length(second if ours else first)
    return one if is_whole else None


def _keys(table: Table, columns: tuple[str, ...]) -> pl.Series:
    levels = [
        id_keys(level, table.name) if _can_be_ids(level) else pl.Series(list(map(str, level)))
        for level in (whole_column(table, name) for name in columns)
    ]
    if len(levels) < 2:
        return levels[0] if levels else _counting(0)
    return pl.select(pl.concat_str([pl.lit(level) for level in levels], separator="\0")).to_series()


def _can_be_ids(level: pl.Series) -> bool:
    """Whether an index level has a type fit for ids, unlike tuples, periods or intervals."""
    kind = level.dtype
    return kind.is_numeric() or kind in (pl.String, pl.Categorical, pl.Enum, pl.Date, pl.Datetime)


def _counting(rows: int, start: int = 0) -> pl.Series:
    return pl.int_range(start, start + rows, eager=True).cast(pl.String)


def _length(table: Table) -> int:
    return sum(map(len, table.frames(table.columns[:1])))


def _row_numbers(column: Any, before: int) -> Any:
    return np.arange(before, before + len(column))
