"""A column of dates and times: its days, weeks and months, and its rows in order of time."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from classwise._common.arrays import Array, Ints
from classwise._common.errors import InputError
from classwise._common.words import quoted
from classwise._inputs.coding import Coded, from_integers
from classwise._inputs.containers import library_of
from classwise._inputs.labels import as_number, text_of
from classwise._inputs.tables.base import Frame, Table
from classwise._inputs.tables.memory import as_series, in_memory

_YEAR_FIRST = r"^\d{4}[-/.]\d"
_COMPACT = r"^((?:19|20)\d\d)(\d\d)(\d\d)$"
_YEAR_LAST = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})"
_ZONE = re.compile(r"Z|UTC|[+-]\d\d(:?\d\d)?")
_UTC = ("Z", "UTC", "+00", "+0000", "+00:00")
# Day 0, 1 January 1970, was a Thursday.
_SINCE_MONDAY = 3


def no_date(subject: str, value: object) -> InputError:
    held = f"holds {quoted(value)}, which is no date" if text_of(value) else "has an empty cell"
    return InputError(
        f"{subject} {held}. Every row needs a time, such as 2026-03-25 or 2026-03-25 14:30:00."
    )


@dataclass(frozen=True)
class Dates:
    """Reads one column as local dates and times."""

    source: str
    column: str
    # A pattern and its replacement, for dates such as 25/03/2026 or 20260325.
    respelling: tuple[str, str] | None = None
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
            dates = replace(dates, respelling=(_YEAR_LAST, "$3-$2-$1" if over[0] else "$3-$1-$2"))
        elif re.match(_COMPACT, head[0]):
            dates = replace(dates, respelling=(_COMPACT, "$1-$2-$3"))
        return replace(dates, zone=_zones(head[:1])[0])

    @property
    def subject(self) -> str:
        return f"{self.source}: column {quoted(self.column)}"

    def numbers(self, unit: str, cells: Any) -> Ints:
        """Each cell's day, ISO week or month, counted from the start of 1970."""
        numbers: Ints = (
            self.times(cells).astype("M8[M]" if unit == "month" else "M8[D]").astype(np.int64)
        )
        return (numbers + _SINCE_MONDAY) // 7 if unit == "week" else numbers

    def times(self, cells: Any) -> Array:
        given = times = _series(self.column, cells)
        if given.dtype == pl.String:
            times = self._parsed(given.str.strip_chars())
        times = times.cast(pl.Datetime("us")) if times.dtype == pl.Date else times
        if times.has_nulls():
            raise no_date(self.subject, given.filter(times.is_null())[0])
        return times.dt.replace_time_zone(None).to_numpy().astype("M8[us]")

    def _parsed(self, text: pl.Series) -> pl.Series:
        zones = _zones(text)
        for zone in zones.drop_nulls().unique(maintain_order=True):
            example = text.filter(zones == zone)[0]
            if (zone and not _ZONE.fullmatch(zone)) or not example[:1].isdecimal():
                raise no_date(self.subject, example)
            if zone != self.zone and not (zone in _UTC and self.zone in _UTC):
                raise InputError(
                    f"{self.subject} mixes time zones ({self.zone or 'none'} and {zone or 'none'})"
                    ", so it is unclear where a period ends. Write all the times in one, such as "
                    "UTC."
                )
        if self.zone:
            text = text.str.head(text.str.len_chars() - zones.str.len_chars())
            text = text.str.strip_chars_end()
        if self.respelling:
            text = text.str.replace(*self.respelling)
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


def calendar_name(number: int, unit: str) -> str:
    if unit != "week":
        return str(np.datetime64(number, "M" if unit == "month" else "D"))
    monday = date.fromordinal(date(1970, 1, 1).toordinal() + 7 * number - _SINCE_MONDAY)
    return "{:04}-W{:02}".format(*monday.isocalendar()[:2])


def calendar_names(table: Table, column: str, unit: str) -> Coded:
    """The name of each row's day, week or month."""
    dates = Dates.of(table, column)
    parts = [dates.numbers(unit, x[column]) for x in table.frames([column])]
    codes, numbers = from_integers(np.concatenate(parts))
    return Coded(codes, [calendar_name(int(each), unit) for each in numbers])


def places_in_time(table: Table, column: str) -> Ints:
    """Each row's place from 0, in order of time. Rows of one time keep their order."""
    head = _series(column, table.head()[column])
    if head.dtype == pl.String and all(as_number(text_of(x).strip()) is not None for x in head):
        parts = [as_series(column, x[column]) for x in table.frames([column], [column])]
        times = pl.concat(parts, how="vertical_relaxed").cast(pl.Float64).fill_nan(None)
        if times.has_nulls():
            raise no_date(Dates(table.name, column).subject, None)
    else:
        dates = Dates.of(table, column)
        times = pl.concat([pl.Series(dates.times(x[column])) for x in table.frames([column])])
    if times.is_sorted():
        return np.arange(len(times), dtype=np.uint32)
    places = np.empty(len(times), np.uint32)
    places[np.argsort(times.to_numpy(), kind="stable")] = np.arange(len(times), dtype=np.uint32)
    return places


def table_of(source: str, column: str, cells: Sequence[str | None]) -> Table:
    """Some distinct cells of a column, to be read in its place."""
    table = in_memory(pl.DataFrame({column: cells}, {column: pl.String}))
    table.name = source
    return table
