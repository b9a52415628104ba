"""Cut a log into periods: by the calendar, by a number of rows, or by the values of a column.

Workers on a cluster load this module, so it imports `dates`, and Polars with it, only on use.
"""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from classwise._common.arrays import Ints
from classwise._common.errors import InputError, option
from classwise._common.words import quoted
from classwise._inputs.coding import Coded, encode, from_integers
from classwise._inputs.labels import as_number, clean_text, natural_order, text_of
from classwise._inputs.tables.base import Frame, Table
from classwise._inputs.tables.memory import whole_column

MOST_PERIODS = 10_000
CALENDAR = ("day", "week", "month")
# The names by which `where` picks rows by their place: in the table, or in order of a column.
PLACE, PLACE_BY = "row number", "row number by "
_TIME_OF_DAY = r"[T ]([01]?\d|2[0-3]):[0-5]\d[\d:.]*"


def checked_every(every: object) -> str | int | None:
    if every is None or (isinstance(every, str) and every in CALENDAR):
        return every
    rows = int(str(every)) if str(every).isdecimal() else 0
    if rows < 1:
        raise InputError(
            f"{option('every')} takes day, week, month or a number of rows, not {quoted(every)}."
        )
    return rows


@dataclass(frozen=True, eq=False)
class Periods:
    """Gives each row the key of its period: a number on the calendar or of rows, or a value."""

    source: str
    column: str | None
    every: str | int | None
    # For periods of the calendar: from some cells of the column to their periods.
    on_calendar: Callable[[Any], Ints] | None = None
    # For periods of so many rows, where the log has times: each row's period.
    numbers: Ints | None = None
    # The values in order, where the column states one.
    order: tuple[str, ...] = ()

    @classmethod
    def of(cls, table: Table, column: str | None, every: str | int | None) -> "Periods":
        from classwise._inputs.dates import Dates, places_in_time, table_of

        periods = cls(table.name, column, every)
        if isinstance(every, int) and (table.remote or (table.regrouped and column is None)):
            raise InputError(
                f"The rows of {table.name} are in partitions, and have no order to count them in. "
                f"Give {option('time')}, and day, week or month as {option('every')}."
            )
        if column is None:
            return periods
        if every is None:
            order = encode(table.head()[column], periods.subject, limited=False).order
            return replace(periods, order=tuple(map(_value_name, order)))
        if isinstance(every, str) and table.remote:
            found = table.fold(partial(_distinct_days, periods), [column])
            days = sorted(found.texts if found else (), key=text_of)
            own = table_of(table.name, column, days)
            numbers = Dates.of(own, column).numbers(every, whole_column(own, column))
            known = dict(zip(days, numbers.tolist(), strict=True))
            return replace(periods, on_calendar=partial(_looked_up, known))
        if isinstance(every, str):
            return replace(periods, on_calendar=partial(Dates.of(table, column).numbers, every))
        return replace(periods, numbers=places_in_time(table, column) // min(every, 2**32 - 1))

    @property
    def subject(self) -> str:
        return f"{self.source}: column {quoted(self.column)}" if self.column else self.source

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that `coded` reads."""
        return (self.column,) if self.column and not isinstance(self.every, int) else ()

    def coded(self, frame: Frame, start: int | None) -> Coded:
        if self.every is None:
            coded = encode(frame[self.column], self.subject, limited=False)
            if len(coded.values) > MOST_PERIODS:
                self.refuse_too_many(len(coded.used()))
            names = [*map(_value_name, coded.values)]
            if coded.rows_where([not each for each in names]) is not None:
                raise InputError(f"{self.subject} has an empty cell. Every row needs a time.")
            return Coded(coded.codes, names)
        if self.on_calendar is not None:
            numbers = self.on_calendar(frame[self.column])
        else:
            assert start is not None
            assert isinstance(self.every, int)
            rows = np.arange(start, start + len(frame))
            numbers = rows // self.every if self.numbers is None else self.numbers[rows]
        self.refuse_too_many(int(numbers.max() - numbers.min()) + 1)
        codes, keys = from_integers(numbers.astype(np.int64))
        return Coded(codes, [*map(int, keys)])

    def refuse_too_many(self, periods: int) -> None:
        if periods > MOST_PERIODS:
            way = "longer periods" if self.every else "day, week or month"
            stray = ", or look for a stray date" if self.on_calendar else ""
            raise InputError(
                f"{self.subject} makes more than {MOST_PERIODS:,} periods. Choose {way} with "
                f"{option('every')}{stray}."
            )

    def in_order(self, keys: Collection[Any]) -> list[Any]:
        """The periods in order of time, with those between them that have no rows."""
        from classwise._inputs.dates import places_in_time, table_of

        if self.every is not None:
            self.refuse_too_many(max(keys) - min(keys) + 1)
            return list(range(min(keys), max(keys) + 1))
        self.refuse_too_many(len(keys))
        if set(keys) <= set(self.order):
            return [each for each in self.order if each in keys]
        if len(keys) == 1 or _count_up(keys):
            return list(natural_order(keys))
        if all(as_number(each) is not None for each in keys):
            return sorted(keys, key=float)
        column, names = self.column or "", sorted(keys)
        table = table_of(self.source, column, names)
        return [names[at] for at in np.argsort(places_in_time(table, column))]

    def name(self, key: Any, rows: int) -> str:
        """`rows` is the number of rows in the period, where periods go by rows."""
        from classwise._inputs.dates import calendar_name

        if isinstance(self.every, int):
            return f"rows {key * self.every + 1}-{key * self.every + (rows or self.every)}"
        return str(key) if self.every is None else calendar_name(key, self.every)

    def where(self, key: Any) -> dict[str, str]:
        """The value of the option `where` that picks one period's rows."""
        if isinstance(self.every, int):
            name = f"{PLACE_BY}{self.column}" if self.column else PLACE
            return {name: f"{key * self.every + 1} to under {(key + 1) * self.every + 1}"}
        return {
            f"{self.every} of {self.column}" if self.every else str(self.column): self.name(key, 0)
        }


def _days(cells: Any) -> Coded:
    """A worker's cells as text without the time of day, so that few of them differ."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if getattr(cells, "dtype", None) is np.dtype(object):
        cells = pa.array([text_of(each) or None for each in cells], pa.string())
    column = pa.table([cells], ["cells"])["cells"]
    if pa.types.is_timestamp(column.type):
        column = pc.local_timestamp(column).cast(pa.date32())
    text = pc.replace_substring_regex(column.cast(pa.string()), _TIME_OF_DAY, " 00:00:00")
    return encode(text, "", limited=False)


@dataclass(frozen=True)
class _Days:
    texts: frozenset[Any]

    def __add__(self, other: "_Days") -> "_Days":
        return _Days(self.texts | other.texts)


def _distinct_days(periods: Periods, frame: Frame, _before: int | None) -> _Days:
    days = _days(frame[periods.column])
    # No month has more than 31 days.
    periods.refuse_too_many(len(days.values) // 31)
    return _Days(frozenset(days.values[code] for code in np.unique(days.codes).tolist()))


def _looked_up(numbers: Mapping[Any, int], cells: Any) -> Ints:
    days = _days(cells)
    return np.array([numbers.get(each, 0) for each in days.values])[days.codes]


def _value_name(value: object) -> str:
    return clean_text(text_of(value))


def _count_up(names: Collection[str]) -> bool:
    """Whether they are one text around a counter, or a year and a counter, as 2026-Q1 is."""
    shapes = {re.sub(r"\d+", "0", each) for each in names}
    counter = re.compile(r"[^\d-]*(\d{4}\D+)?\d+\D*|[^\W\d]+-\d+")
    is_decimal = any(as_number(each) is not None and not each.isdecimal() for each in names)
    return len(shapes) == 1 and not is_decimal and all(map(counter.fullmatch, names))
