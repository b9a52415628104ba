"""A table's other columns as a few values each, by which rows can be sliced and picked."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from classwise._common.arrays import Floats, Ints, Mask, code_type
from classwise._common.errors import InputError, option
from classwise._common.words import before_equals, listed, quoted, suggestion, visible
from classwise._inputs.coding import encode
from classwise._inputs.columns.lookup import given, matching
from classwise._inputs.dates import calendar_names, places_in_time
from classwise._inputs.grouping import (
    FEW_VALUES,
    NO_GROUP,
    ONE_BIN,
    binned,
    like,
    quantile_edges,
    range_named,
)
from classwise._inputs.labels import clean_text, text_of
from classwise._inputs.periods import CALENDAR, PLACE, PLACE_BY
from classwise._inputs.tables.base import Table
from classwise._inputs.tables.derived import Selected
from classwise._inputs.tables.memory import whole_column
from classwise._inputs.tables.values import BLANKS

_QUANTILES = 4
_SAMPLE = 20_000
_DATE = r"^\d{4}-\d\d-\d\d"
# Numbers under such a name are codes, whose order means nothing.
_CODES = re.compile(r"(?i:(^|[\W_])(id|code|zip))$|[a-z]Id$")
_LENGTH, _MONTH = "length of ", "month of "


@dataclass(frozen=True)
class Feature:
    # The column's name, or such as "length of text".
    name: str
    codes: Ints
    # The distinct values, spelled as `rows_where` takes them.
    values: list[str]


def feature(column: pl.Series, repeats: Floats | None = None) -> Feature | None:
    """Discretise a column; None for one such as an id. `repeats` holds the rows' counts."""
    name, column = column.name, _without_objects(column)
    if column.dtype.is_nested() or column.dtype == pl.Binary:
        return None
    sample = column.gather_every(len(column) // _SAMPLE + 1).drop_nulls()
    if sample.dtype == pl.String:
        sample = sample.filter(~_is_blank(sample))
    distinct = sample.n_unique()
    is_crowded = 4 * distinct < len(sample)
    is_amount = distinct > FEW_VALUES and not _CODES.search(name) and _numbers(sample) is not None
    if is_amount and (values := _numbers(column)) is not None:
        is_id = repeats is None and _counts_rows(values)
        return None if is_id else _in_quantiles(name, values, repeats)
    text = sample.cast(pl.String) if sample.dtype != pl.Duration else sample.clear()
    if distinct > FEW_VALUES and len(text) and text.str.contains(_DATE).all():
        return _categories(_MONTH + name, _months(column))
    if is_crowded or distinct <= FEW_VALUES:
        return _categories(name, column)
    is_free = len(text) and 2 * text.str.contains(r"\S\s+\S|\p{Han}").sum() > len(text)
    return _in_quantiles(_LENGTH + name, _lengths(column), repeats) if is_free else None


def rows_where(table: Table, wanted: Mapping[str, object]) -> Mask:
    """The rows that have all these values of features, or lie in these ranges."""
    places = [x for x in wanted if x.startswith(PLACE) and not matching(table, x)]
    masks = [_rows_with(_derived(table, x), text_of(wanted[x])) for x in wanted if x not in places]
    mask = np.logical_and.reduce(masks or [np.ones(_size(table), bool)])
    for name in places if mask.any() else ():
        # Rows are numbered after the other values have picked them, as periods of a log are.
        numbers: Ints = np.arange(np.count_nonzero(mask))
        if name != PLACE:
            column = given(table, "where", name.removeprefix(PLACE_BY))
            numbers = places_in_time(Selected(table, mask.copy()), column)
        mask[mask] = _rows_with(pl.Series(name, numbers + 1), text_of(wanted[name]))
    return np.asarray(mask)


def _size(table: Table) -> int:
    return sum(map(len, table.frames(table.columns[:1])))


def has_feature(table: Table, name: str) -> bool:
    """Whether `rows_where` can pick this table's rows by that name."""
    prefixes = (_LENGTH, PLACE_BY, *(f"{unit} of " for unit in CALENDAR))
    sources = {name, *map(name.removeprefix, prefixes)}
    is_known = (matching(table, x) or x in map(before_equals, table.columns) for x in sources)
    return name == PLACE or any(is_known)


def _derived(table: Table, name: str) -> pl.Series:
    known = {before_equals(x): x for x in table.columns} | {x: x for x in table.columns}
    unit, _, dated = name.partition(" of ")
    if name not in known and unit in CALENDAR and (source := known.get(dated)):
        # Slices cut months from ISO text, so that a blank or a stray cell does no harm.
        is_iso = any(re.match(_DATE, text_of(cell)) for cell in table.first_cells(source))
        if unit != "month" or not is_iso:
            periods = calendar_names(table, source, unit)
            return pl.Series(name, periods.values, pl.Categorical).gather(periods.codes)
    for prefix, derive in ((_LENGTH, _lengths), (_MONTH, _months)):
        if name not in known and (source := known.get(name.removeprefix(prefix))):
            return pl.Series(name, derive(_without_objects(whole_column(table, source))))
    return _without_objects(whole_column(table, given(table, "where", known.get(name, name))))


def _without_objects(column: pl.Series) -> pl.Series:
    """Convert Python objects, such as pandas' intervals and periods, to text."""
    if column.dtype != pl.Object:
        return column
    return pl.Series(column.name, [text_of(each) or None for each in column], pl.String)


def _is_blank(text: pl.Series) -> pl.Series:
    return text.str.strip_chars().str.to_lowercase().is_in([*BLANKS, "nan"])


def _rows_with(column: pl.Series, value: str) -> Mask:
    ends = (-np.inf, np.inf) if value == ONE_BIN else range_named(value)
    if (ends or value == NO_GROUP) and (numbers := _numbers(column)) is not None:
        if ends is None:
            return np.isnan(numbers)
        low, high = (like(numbers, each) for each in ends)
        return np.asarray((numbers >= low) & ((numbers < high) | (high == np.inf)))
    found, value = _categories(column.name, column), clean_text(value) or NO_GROUP
    if value not in found.values:
        value = next((each for each in found.values if visible(each) == value), value)
    if value not in found.values and value.lower() in ("true", "false"):
        value = next((each for each in found.values if each.lower() == value.lower()), value)
    if value not in found.values:
        hint = suggestion(value, found.values[:1000])
        raise InputError(
            f"{option('where')}: no row has {quoted(value)} in column {quoted(column.name)}.{hint} "
            f"Its values are {listed([*map(quoted, found.values[:1000])], 8)}."
        )
    return np.asarray(found.codes == found.values.index(value))


def _categories(name: str, column: pl.Series) -> Feature:
    coded, index = encode(column, f"column {quoted(name)}", limited=False), dict[str, int]()
    texts = (clean_text(text_of(each)) or NO_GROUP for each in coded.values)
    table = [index.setdefault(text, len(index)) for text in texts]
    return Feature(name, np.array(table, code_type(len(index))).take(coded.codes), list(index))


def _in_quantiles(name: str, values: Floats, repeats: Floats | None) -> Feature:
    # A sample of counted rows could miss the few that stand for most.
    sample = values[:: len(values) // _SAMPLE + 1] if repeats is None else values
    coded = binned(values, quantile_edges(sample, _QUANTILES, repeats))
    return Feature(name, coded.codes, [text_of(each) or NO_GROUP for each in coded.values])


def _numbers(column: pl.Series) -> Floats | None:
    """A column as numbers, with NaN for a blank. None if it holds anything else."""
    if column.dtype == pl.Duration:
        column = column.dt.total_milliseconds() / 1000
    if column.dtype == pl.String:
        numbers = column.cast(pl.Float64, strict=False)
        if numbers.null_count() > column.null_count():
            text = column.str.strip_chars()
            # A comma before just three digits may mark thousands, as in 1,234.
            is_decimal = (text.str.contains(r",(\d{1,2}|\d{4,})$")).any()
            plain = text.str.replace_all(",", "." if is_decimal else "", literal=True)
            numbers = plain.cast(pl.Float64, strict=False)
            if (numbers.is_null() & ~_is_blank(text)).any():
                return None
        column = numbers
    kind = pl.Float32 if column.dtype == pl.Float32 else pl.Float64
    return column.cast(kind).to_numpy() if column.dtype.is_numeric() else None


def _counts_rows(values: Floats) -> bool:
    """Whether they are whole numbers that never repeat and leave few gaps, as row numbers are."""
    sample = values[:_SAMPLE]
    is_dense = np.nanmax(values) - np.nanmin(values) < 10 * len(values)
    is_whole = bool(is_dense and (sample == np.floor(sample)).all())
    return is_whole and len(np.unique(sample)) == len(sample)


def _lengths(column: pl.Series) -> Floats:
    return column.cast(pl.String).str.len_chars().cast(pl.Float64).to_numpy()


def _months(column: pl.Series) -> pl.Series:
    return column.cast(pl.String).str.slice(0, 7)
