"""The ids that pair the rows of two tables: a shared column, or a pandas index."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from classwise._common.arrays import Array, Ints
from classwise._common.errors import InputError, InputWarning, option
from classwise._common.words import quoted
from classwise._inputs.columns.lookup import Preview, matching
from classwise._inputs.columns.names import ID, RECOGNISED, ROW_IDS, as_written, name_key
from classwise._inputs.labels import GUARD
from classwise._inputs.tables.base import Table
from classwise._inputs.tables.derived import ComputedColumn, WithColumns
from classwise._inputs.tables.memory import as_series, whole_column


def id_keys(ids: pl.Series, name: str) -> pl.Series:
    """The ids in the form that `clean_text` gives labels. `name` is their table's."""
    if ids.dtype.is_nested() or ids.dtype == pl.Object:
        raise InputError(f"{name}: column {quoted(ids.name)} holds lists, which cannot be ids.")
    if ids.dtype.is_integer() or ids.dtype == pl.Duration:
        return ids.to_physical().cast(pl.String)
    # Plain whole numbers, the usual ids of a text file, are quicker to recognise than to clean.
    if ids.dtype == pl.String and ids.cast(pl.Int64, strict=False).cast(pl.String).equals(ids):
        return ids
    text = ids.fill_nan(None) if ids.dtype.is_float() else ids
    text = (text.bin.encode("hex") if ids.dtype == pl.Binary else text).cast(pl.String)
    text = text.str.replace(GUARD, "$1")
    return text.str.strip_chars().str.normalize("NFC").str.replace(r"^(-?\d+)(\.0+|,00?)$", "$1")


def check_ids(keys: pl.Series, place: Callable[[int, str], str], hint: str = "") -> None:
    """Refuse a blank or duplicate id. `place` describes a row and a column for the message."""
    name = keys.name
    blank = (keys.fill_null("") == "").arg_true()
    if len(blank):
        raise InputError(
            f"{place(blank[0] + 1, name)}: column {quoted(name)} is empty, "
            "and every row needs an id."
        )
    again = (~keys.is_first_distinct()).arg_true()
    if len(again):
        key = keys[again[0]]
        raise InputError(
            f"{place(again[0] + 1, name)}: duplicate id {quoted(key)} in column "
            f"{quoted(name)}, first seen in row {(keys == key).arg_true()[0] + 1}.\n"
            f"Remove one of the rows, or name a column of unique ids with {option('id', 'NAME')}."
            f"{hint}"
        )


# Find the column that identifies the rows of two tables.


_ID_NAME = re.compile(r".*(id|filename|path)|file|fname|image|img|imagename|key|idx|url")
# Each call of a model gets a new one, so two files need share none.
_CALL_ID = re.compile(
    r"(request|response|prediction|completion|generation|inference|trace|span|call|run|job)(uu)?id"
)
# With fewer rows, a column of any kind may have no repeats.
_FEWEST_ROWS = 20


def shared_id(
    first: Table, ours: Sequence[str], second: Table, theirs: Sequence[str]
) -> tuple[str, str] | None:
    """The id column's name in each table, among `ours` and `theirs`. None pairs by position."""
    others = {name_key(name): name for name in theirs if as_written(name)}
    shared = {
        key: _Shared(_Column(first, name), _Column(second, others[key]))
        for name in ours
        if (key := name_key(name)) in others and (key == ID or key not in RECOGNISED)
    }
    plain = shared.pop(ID, None)
    named = [x for key, x in shared.items() if key in ROW_IDS or _ID_NAME.fullmatch(key)]
    named = [x for x in named if x.may_be_ids]
    if plain is not None:
        # An `id` that only numbers each file's rows cannot overrule another id.
        for each in named if named and plain.is_counter else ():
            if each.is_unique and not each.agrees_with(plain):
                raise _disagreement(plain, each)
        return plain.names
    found = [x for x in named if x.is_unique and (x.is_mostly_shared or not x.is_per_call)]
    if all(x.is_counter or not x.is_mostly_shared for x in found):
        found += [x for x in shared.values() if x not in named and x.identifies_by_values]
    found = [x for x in found if x.is_mostly_shared] or found
    found = [x for x in found if not x.is_counter] or found
    if not found:
        for each in named:
            each.refuse_other_order()
        return None
    best = max(found, key=lambda each: np.count_nonzero(each.matches >= 0))
    for each in found:
        if not each.agrees_with(best):
            raise _disagreement(best, each)
    return best.names


@dataclass(eq=False)
class _Column:
    table: Table
    name: str

    @cached_property
    def may_be_ids(self) -> bool:
        preview = Preview(self.table, [self.name])
        return not (preview.is_list(self.name) or preview.has_fractions(self.name))

    @cached_property
    def starts_unique(self) -> bool:
        head = as_series(self.name, self.table.head()[self.name])
        return len(head) >= _FEWEST_ROWS and head.n_unique() == len(head)

    @cached_property
    def hashes(self) -> Array:
        """The hash of each row's id, with 0 for a blank. Hashes take less memory than ids."""
        parts = [np.zeros(0, np.uint64)]
        for frame in self.table.frames([self.name]):
            keys = id_keys(as_series(self.name, frame[self.name]), self.table.name).fill_null("")
            parts.append(keys.hash().to_numpy() * (keys != "").to_numpy())
        return np.concatenate(parts)

    @cached_property
    def ordered(self) -> Array:
        return np.sort(self.hashes)

    @property
    def is_unique(self) -> bool:
        return bool(self.ordered.all() and np.diff(self.ordered).all())

    def counting(self, start: int) -> Array:
        """The hashes that row numbers would have."""
        numbers = as_series("", np.arange(start, start + len(self.hashes)))
        return np.asarray(id_keys(numbers, "").hash().to_numpy())


@dataclass(eq=False)
class _Shared:
    ours: _Column
    theirs: _Column

    @property
    def names(self) -> tuple[str, str]:
        return self.ours.name, self.theirs.name

    @property
    def may_be_ids(self) -> bool:
        return self.ours.may_be_ids and self.theirs.may_be_ids

    @property
    def is_unique(self) -> bool:
        return self.ours.is_unique and self.theirs.is_unique

    @property
    def is_per_call(self) -> bool:
        return bool(_CALL_ID.fullmatch(name_key(self.ours.name)))

    @cached_property
    def is_counter(self) -> bool:
        """Whether it numbers the rows of each table in order."""
        return all(
            any(np.array_equal(side.hashes, side.counting(start)) for start in (0, 1))
            for side in (self.ours, self.theirs)
        )

    @cached_property
    def matches(self) -> Ints:
        return matching_rows(self.ours.hashes, self.theirs.hashes)

    @property
    def is_mostly_shared(self) -> bool:
        fewest = min(len(self.ours.hashes), len(self.theirs.hashes))
        return bool(2 * np.count_nonzero(self.matches >= 0) >= fewest)

    @property
    def identifies_by_values(self) -> bool:
        """Whatever its name, both tables have the same distinct values in another order."""
        sides = self.ours, self.theirs
        if any(len(x.table.columns) < 2 or x.name in x.table.index_levels for x in sides):
            return False
        if not (self.may_be_ids and all(x.starts_unique for x in sides) and self.is_unique):
            return False
        # A rank has the same values in both tables too.
        ranks = (np.sort(self.ours.counting(start)) for start in (0, 1))
        return self._is_reordered and not any(np.array_equal(self.ours.ordered, x) for x in ranks)

    @property
    def _is_reordered(self) -> bool:
        is_same = np.array_equal(self.ours.hashes, self.theirs.hashes)
        return not is_same and np.array_equal(self.ours.ordered, self.theirs.ordered)

    def agrees_with(self, other: "_Shared") -> bool:
        both = (self.matches >= 0) & (other.matches >= 0)
        return bool((self.matches == other.matches)[both].all())

    def refuse_other_order(self) -> None:
        """Refuse ids that repeat, and so cannot pair the rows, if they show different orders."""
        is_varied = len(np.unique(self.ours.ordered)) >= _FEWEST_ROWS
        if is_varied and self._is_reordered:
            raise InputError(
                f"Column {quoted(self.ours.name)} shows that {self.ours.table.name} and "
                f"{self.theirs.table.name} have their rows in different orders. It has repeats or "
                "blanks, so it cannot pair them.\nPut both in the same order, or name a column of "
                f"unique ids with {option('id', 'NAME')}."
            )


def matching_rows(ours: Array, theirs: Array) -> Ints:
    """For each of our keys, its row among theirs, or -1."""
    if not len(theirs):
        return np.full(len(ours), -1)
    order = np.argsort(theirs)
    rows = order[np.minimum(theirs[order].searchsorted(ours), len(theirs) - 1)]
    return np.where(theirs[rows] == ours, rows, -1)


def _disagreement(one: _Shared, other: _Shared) -> InputError:
    return InputError(
        f"Columns {quoted(one.ours.name)} and {quoted(other.ours.name)} pair the rows of "
        f"{one.ours.table.name} and {one.theirs.table.name} in different ways.\n"
        f"Choose one with {option('id', 'NAME')}."
    )


# A pandas index as the key by which the rows of two tables are paired.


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
        return _with_warning(predictions, truth), truth, None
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


def _with_warning(predictions: Table, truth: Table) -> Table:
    warned = WithColumns(predictions, {})
    text = (
        f"The index of {predictions.name} shows that its rows were shuffled, but {truth.name} has "
        "no index, so they are paired by position. Unless both were shuffled alike, put the "
        "predictions back in order with sort_index()."
    )
    warned.warnings += (InputWarning("order-lost", text),)
    return warned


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
