"""Cut a log into periods: by the calendar, by a number of rows, or by the values of a column."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from classwise._common.arrays import Array, Ints
from classwise._common.errors import InputError, option
from classwise._common.words import quoted
from classwise._inputs.coding import Coded, encode, from_integers
from classwise._inputs.containers import library_of
from classwise._inputs.labels import as_number, clean_text, natural_order, text_of
from classwise._inputs.tables.base import Frame, Table
from classwise._inputs.tables.memory import as_series, in_memory

MOST_PERIODS = 10_000
CALENDAR = ("day", "week", "month")
# The names by which `where` picks rows by their place: in the table, or in order of a column.
PLACE, PLACE_BY = "row number", "row number by "
_YEAR_FIRST = r"^\s*(\d{4}[-/.]\d|(19|20)\d{6}($|[T ]))"
_YEAR_LAST = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})"
_ZONE = re.compile(r"Z|UTC|[+-]\d\d(:?\d\d)?")
_UTC = ("Z", "UTC", "+00", "+0000", "+00:00")
# Day 0, 1 January 1970, was a Thursday.
_SINCE_MONDAY = 3


def checked_every(every: object) -> str | int | None:
    if every is None or (isinstance(every, str) and every in CALENDAR):
        return every
    rows = int(every) if isinstance(every, Integral) or str(every).isdecimal() else 0  # type: ignore[call-overload]
    if rows < 1 or every is True:
        raise InputError(
            f"{option('every')} takes day, week, month or a number of rows, not {quoted(every)}."
        )
    return rows


@dataclass(frozen=True)
class Dates:
    """Reads one column as local dates and times. It is small enough to send to every worker."""

    source: str
    column: str
    # How to put the year first, for dates such as 25/03/2026.
    reordering: str | None = None
    # The time zone that the first row states, which every row must share.
    zone: str = ""

    @classmethod
    def of(cls, table: Table, column: str) -> "Dates":
        dates, head = cls(table.name, column), _series(column, table.head()[column])
        if head.dtype != pl.String or not len(head := head.drop_nulls().str.strip_chars()):
            return dates
        if re.match(_YEAR_LAST, head[0]):
            over = table.fold(partial(_over_twelve, column), [column])
            if over is None or bool(over[0]) == bool(over[1]):
                raise InputError(
                    f"{dates.subject} holds dates such as {quoted(head[0])}, whose day and month "
                    "could be swapped. Write them with the year first, as in 2026-03-25."
                )
            dates = replace(dates, reordering="$3-$2-$1" if over[0] else "$3-$1-$2")
        return replace(dates, zone=_zones(head[:1])[0])

    @property
    def subject(self) -> str:
        return f"{self.source}: column {quoted(self.column)}"

    def times(self, cells: Any) -> Array:
        given = times = _series(self.column, cells)
        if given.dtype == pl.String:
            times = self._parsed(given.str.strip_chars())
        times = times.cast(pl.Datetime("us")) if times.dtype == pl.Date else times
        if times.has_nulls():
            raise self.no_date(given.filter(times.is_null())[0])
        return times.dt.replace_time_zone(None).to_numpy().astype("M8[us]")

    def no_date(self, value: object) -> InputError:
        held = f"holds {quoted(value)}, which is no date" if text_of(value) else "has an empty cell"
        return InputError(
            f"{self.subject} {held}. Every row needs a time, such as 2026-03-25 or "
            "2026-03-25 14:30:00."
        )

    def _parsed(self, text: pl.Series) -> pl.Series:
        zones = _zones(text)
        for zone in zones.drop_nulls().unique(maintain_order=True):
            example = text.filter(zones == zone)[0]
            if (zone and not _ZONE.fullmatch(zone)) or not example[:1].isdecimal():
                raise self.no_date(example)
            if zone != self.zone and not (zone in _UTC and self.zone in _UTC):
                raise InputError(
                    f"{self.subject} mixes time zones ({self.zone or 'none'} and {zone or 'none'})"
                    ", so it is unclear where a period ends. Write all the times in one, such as "
                    "UTC."
                )
        if self.zone:
            text = text.str.head(text.str.len_chars() - zones.str.len_chars())
            text = text.str.strip_chars_end()
        if self.reordering:
            text = text.str.replace(_YEAR_LAST, self.reordering)
        # Polars would also read a date with the year last, and guess which part is the day.
        text = pl.select(pl.when(text.str.contains(_YEAR_FIRST)).then(text)).to_series()
        try:
            return text.str.to_datetime(time_unit="us", strict=False)
        except pl.exceptions.ComputeError:
            return text.clear(len(text)).cast(pl.Datetime)


def _series(name: str, cells: Any) -> pl.Series:
    """A column as dates or times if it has that type, and else as text."""
    if library_of(cells) == "pandas" and cells.dtype.kind == "M":
        cells = (
            cells.dt.tz_localize(None).to_numpy("M8[us]") if hasattr(cells.dtype, "tz") else cells
        )
    if isinstance(getattr(cells, "dtype", None), np.dtype) and cells.dtype.kind == "M":
        return pl.Series(name, np.asarray(cells).astype("M8[us]"))
    if isinstance(cells, list) or getattr(cells, "dtype", None) is np.dtype(object):
        # Python's objects may each have their own time zone, which their text keeps.
        cells = pl.Series([text_of(each) or None for each in cells], dtype=pl.String)
    column: pl.Series = as_series(name, cells)
    if column.dtype in (pl.Date, pl.Datetime):
        return column
    is_plain = not (column.dtype.is_nested() or column.dtype in (pl.Object, pl.Duration, pl.Binary))
    return (
        column.cast(pl.String) if is_plain else pl.Series(name, [*map(text_of, column)], pl.String)
    )


def _zones(text: pl.Series) -> pl.Series:
    """What follows the date and the time of day."""
    return text.str.slice(10).str.strip_chars_start("T 0123456789:.")


def _over_twelve(column: str, frame: Frame, _before: int | None) -> Array:
    """How many dates with the year last have a first part over 12, and how many a second."""
    text = _series(column, frame[column]).str.strip_chars()
    parts = text.str.extract_groups(_YEAR_LAST).struct.unnest().cast(pl.Int32)
    return np.array([(parts[:, at] > 12).sum() for at in (0, 1)])


def calendar_numbers(times: Array, unit: str) -> Ints:
    """Each time's day, ISO week or month, counted from the start of 1970."""
    numbers: Ints = times.astype("M8[M]" if unit == "month" else "M8[D]").astype(np.int64)
    return (numbers + _SINCE_MONDAY) // 7 if unit == "week" else numbers


def calendar_name(number: int, unit: str) -> str:
    if unit != "week":
        return str(np.datetime64(number, "M" if unit == "month" else "D"))
    monday = date.fromordinal(date(1970, 1, 1).toordinal() + 7 * number - _SINCE_MONDAY)
    return "{:04}-W{:02}".format(*monday.isocalendar()[:2])


def calendar_names(table: Table, column: str, unit: str) -> Coded:
    """The name of each row's day, week or month."""
    dates = Dates.of(table, column)
    parts = [calendar_numbers(dates.times(x[column]), unit) for x in table.frames([column])]
    codes, numbers = from_integers(np.concatenate(parts))
    return Coded(codes, [calendar_name(int(each), unit) for each in numbers])


def places_in_time(table: Table, column: str) -> Ints:
    """Each row's place from 0, in order of time. Rows of one time keep their order."""
    head = _series(column, table.head()[column])
    if head.dtype == pl.String and all(as_number(text_of(x).strip()) is not None for x in head):
        parts = [as_series(column, x[column]) for x in table.frames([column], [column])]
        times = pl.concat(parts, how="vertical_relaxed").cast(pl.Float64).fill_nan(None)
        if times.has_nulls():
            raise Dates(table.name, column).no_date(None)
    else:
        dates = Dates.of(table, column)
        times = pl.concat([pl.Series(dates.times(x[column])) for x in table.frames([column])])
    if times.is_sorted():
        return np.arange(len(times), dtype=np.uint32)
    places = np.empty(len(times), np.uint32)
    places[np.argsort(times.to_numpy(), kind="stable")] = np.arange(len(times), dtype=np.uint32)
    return places


@dataclass(frozen=True, eq=False)
class Periods:
    """Gives each row the key of its period: a number on the calendar or of rows, or a value."""

    source: str
    column: str | None
    every: str | int | None
    dates: Dates | None = None
    # For periods of so many rows, where the log has times: each row's period.
    numbers: Ints | None = None
    # The values in order, where the column states one.
    order: tuple[str, ...] = ()

    @classmethod
    def of(cls, table: Table, column: str | None, every: str | int | None) -> "Periods":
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
        if isinstance(every, str):
            return replace(periods, dates=Dates.of(table, column))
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
                raise Dates(self.source, self.column or "").no_date(None)
            return Coded(coded.codes, names)
        if isinstance(self.every, str):
            assert self.dates is not None
            numbers = calendar_numbers(self.dates.times(frame[self.column]), self.every)
        else:
            assert start is not None
            rows = np.arange(start, start + len(frame))
            numbers = rows // self.every if self.numbers is None else self.numbers[rows]
        self.refuse_too_many(int(numbers.max() - numbers.min()) + 1)
        codes, keys = from_integers(numbers.astype(np.int64))
        return Coded(codes, [*map(int, keys)])

    def refuse_too_many(self, periods: int) -> None:
        if periods > MOST_PERIODS:
            way = "longer periods" if self.every else "day, week or month"
            stray = ", or look for a stray date" if self.dates else ""
            raise InputError(
                f"{self.subject} makes more than {MOST_PERIODS:,} periods. Choose {way} with "
                f"{option('every')}{stray}."
            )

    def in_order(self, keys: Collection[Any]) -> list[Any]:
        """The periods in order of time, with those between them that have no rows."""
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
        table = in_memory(pl.DataFrame({column: names}))
        table.name = self.source
        return [names[at] for at in np.argsort(places_in_time(table, column))]

    def name(self, key: Any, rows: int) -> str:
        """`rows` is the number of rows in the period, where periods go by rows."""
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


def _value_name(value: object) -> str:
    return clean_text(text_of(value))


def _count_up(names: Collection[str]) -> bool:
    """Whether they are one text around a counter, or a year and a counter, as 2026-Q1 is."""
    shapes = {re.sub(r"\d+", "0", each) for each in names}
    counter = re.compile(r"[^\d-]*(\d{4}\D+)?\d+\D*|[^\W\d]+-\d+")
    is_decimal = any(as_number(each) is not None and not each.isdecimal() for each in names)
    return len(shapes) == 1 and not is_decimal and all(map(counter.fullmatch, names))
