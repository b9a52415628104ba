"""What the first rows, and if need be the labels of all rows, show about a table."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from classwise._common.arrays import Floats
from classwise._inputs.labels import MOST_LABELS, clean_text, text_of
from classwise._inputs.layout import Layout
from classwise._inputs.options import Options
from classwise._inputs.tables.base import Frame, Table, values_of

_SAMPLE_VALUES = 200_000
# Wide enough for probabilities that were rounded to two decimals.
_TOLERANCE = 0.021


class Sample:
    """What the first rows show about the columns that have no part yet."""

    def __init__(self, table: Table, own: Sequence[str], taken: Collection[str] = ()) -> None:
        self._table = table
        self.free = [name for name in own if name not in taken]
        self._rows = max(_SAMPLE_VALUES // len(table.columns), 10)

    @cached_property
    def head(self) -> Frame:
        return self._table.head()

    @cached_property
    def numbers(self) -> dict[str, Floats]:
        """The columns that mostly hold numbers. A stray value is refused later, by its place."""
        parsed = {name: _numbers(self._cells(name)) for name in self.free}
        return {name: values for name, values in parsed.items() if values is not None}

    def is_list(self, name: str) -> bool:
        cell = next((cell for cell in self._cells(name) if cell is not None), None)
        if isinstance(cell, str):
            return re.match(r"\s*(array\(|tensor\()?[\[(]\s*-?[\d.]", cell) is not None
        return hasattr(cell, "__len__") and not isinstance(cell, bytes | dict)

    def is_fractional(self, name: str) -> bool:
        return name in self.numbers and bool((np.modf(self.numbers[name])[0] ** 2 > 0).any())

    def is_within(self, name: str, low: float, high: float) -> bool:
        return not ((self.numbers[name] < low) | (self.numbers[name] > high)).any()

    def sum_to_one(self, names: Sequence[str]) -> bool:
        sums = np.sum([self.numbers[name] for name in names], axis=0)
        return len(names) > 1 and bool(np.mean(np.abs(sums - 1) < _TOLERANCE) > 0.9)

    def _cells(self, name: str) -> list[Any]:
        column = self.head[name]
        return values_of(getattr(column, "iloc", column)[: self._rows])


@dataclass(frozen=True)
class _Seen:
    labels: frozenset[str]

    def __add__(self, other: "_Seen") -> "_Seen":
        # Too many labels are refused when they are counted. Until then, memory stays bounded.
        return self if len(self.labels) > MOST_LABELS else _Seen(self.labels | other.labels)


class Labels:
    """The labels of the first rows, and on demand those of the whole table."""

    def __init__(self, table: Table, layout: Layout, options: Options, sample: Sample) -> None:
        self._table, self._options = table, options
        self._columns = [name for name in (layout.truth, layout.pred) if name is not None]
        self.first = self._spelled(_seen(self._columns, sample.head, 0))

    @cached_property
    def all(self) -> set[str]:
        seen = self._table.fold(partial(_seen, self._columns), self._columns)
        return self._spelled(seen) if seen else self.first

    def _spelled(self, seen: _Seen) -> set[str]:
        options = self._options
        labels = {*seen.labels, *map(text_of, (*options.classes, *options.rename.values()))}
        return set(map(clean_text, labels)) - {"", *map(text_of, options.ignore)}


def _seen(columns: Sequence[str], frame: Frame, _before: int | None) -> _Seen:
    labels: set[str] = set()
    for name in columns:
        column = frame[name]
        first = values_of(getattr(column, "iloc", column)[:1])
        if not first or isinstance(first[0], list | tuple | dict | np.ndarray):
            continue
        hashable = getattr(column, "dtype", None) is not np.dtype(object)
        distinct = column.unique() if hashable and hasattr(column, "unique") else column
        labels.update(map(text_of, values_of(distinct)))
    return _Seen(frozenset(labels))


def _numbers(cells: list[Any]) -> Floats | None:
    texts = [cell.strip() if isinstance(cell, str) else cell for cell in cells]
    values = np.array(list(map(_number, texts)), float)
    filled = sum(cell is not None and (not isinstance(cell, str) or cell != "") for cell in texts)
    return values if 2 * np.count_nonzero(~np.isnan(values)) >= max(filled, 1) else None


def _number(cell: Any) -> float:
    try:
        return float(cell.replace(",", ".") if isinstance(cell, str) else cell)
    except (TypeError, ValueError, OverflowError):
        return np.nan
