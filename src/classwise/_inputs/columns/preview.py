"""What the first rows, and if need be the labels of all rows, show about a table."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from classwise._common.arrays import Floats
from classwise._common.errors import InputError
from classwise._inputs.coding import encode
from classwise._inputs.containers import is_collection
from classwise._inputs.labels import MOST_LABELS, clean_text, text_of
from classwise._inputs.tables.base import HEAD_ROWS, Frame, Table, rows_of, values_of

_SAMPLE_VALUES = 200_000
# Wide enough for probabilities that were rounded to two decimals.
_TOLERANCE = 0.021
_LIST_TEXT = re.compile(r"\s*(array\(|tensor\()?[\[(]\s*(np\.float\d+\()?-?[\d.]")
_FRACTION = re.compile(r"\.\d*[1-9]|\de-\d")


class Preview:
    """The first rows of a table, and the columns that have no role yet."""

    def __init__(self, table: Table, free: Sequence[str]) -> None:
        self.table, self.free = table, list(free)
        self._rows = min(max(_SAMPLE_VALUES // len(table.columns), 10), HEAD_ROWS)
        self._numbers: dict[str, Floats | None] = {}

    def take(self, names: Iterable[str | None]) -> None:
        taken = set(names)
        self.free = [name for name in self.free if name not in taken]

    @cached_property
    def head(self) -> Frame:
        return self.table.head()

    @property
    def numeric(self) -> list[str]:
        """The free columns that mostly hold numbers. A stray value is refused later, by place."""
        return [name for name in self.free if self._values(name) is not None]

    def is_list(self, name: str) -> bool:
        cell = next((cell for cell in self._cells(name) if is_collection(cell) or text_of(cell)), 0)
        return bool(_LIST_TEXT.match(cell)) if isinstance(cell, str) else is_collection(cell)

    def is_row(self, name: str) -> bool:
        """Whether it holds lists of more than one item."""
        return self.is_list(name) and any(
            len(cell if is_collection(cell) else re.findall(r"[^\s,\[\]]+", text_of(cell))) > 1
            for cell in self._cells(name)
        )

    def has_fractions(self, name: str) -> bool:
        values = self._values(name)
        if values is None:
            return self.is_list(name) and bool(_FRACTION.search(str(self._cells(name)[:10])))
        return bool((np.abs(np.modf(values)[0]) > 0).any())

    def is_within(self, name: str, low: float, high: float) -> bool:
        values = self._values(name)
        return values is not None and not ((values < low) | (values > high)).any()

    def sum_to_one(self, names: Sequence[str]) -> bool:
        columns = [values for values in map(self._values, names) if values is not None]
        with np.errstate(all="ignore"):
            near = np.abs(np.sum(columns, axis=0) - 1) < _TOLERANCE
        return len(columns) > 1 and bool(near.mean() > 0.9)

    def _values(self, name: str) -> Floats | None:
        if name not in self._numbers:
            cells = self._cells(name)
            values = np.array(list(map(_number, cells)))
            read = np.count_nonzero(~np.isnan(values))
            is_numeric = 2 * read > len(cells) or (read and 2 * read >= sum(map(_is_filled, cells)))
            self._numbers[name] = values if is_numeric else None
        return self._numbers[name]

    def _cells(self, name: str) -> list[Any]:
        return values_of(rows_of(self.head[name], slice(self._rows)))


def labels_in(frame: Frame, columns: Sequence[str]) -> set[str]:
    """The clean text of the labels in some columns."""
    labels: set[str] = set()
    for name in columns:
        # A column of lists has no labels to offer. It is refused, by name, when it is counted.
        with suppress(InputError):
            labels.update(clean_text(str(label)) for label in encode(frame[name], name).used())
    return labels - {""}


def all_labels(table: Table, columns: Sequence[str]) -> set[str]:
    """The labels of every row, which takes a pass over the table."""
    seen = table.fold(partial(_seen, columns), columns)
    return seen.labels if seen else set()


@dataclass(frozen=True)
class _Seen:
    labels: set[str]

    def __add__(self, other: "_Seen") -> "_Seen":
        # Too many labels are refused when they are counted. Until then, memory stays bounded.
        return self if len(self.labels) > MOST_LABELS else _Seen(self.labels | other.labels)


def _seen(columns: Sequence[str], frame: Frame, _before: int | None) -> _Seen:
    return _Seen(labels_in(frame, columns))


def _is_filled(cell: Any) -> bool:
    return is_collection(cell) or text_of(cell).strip() not in ("", "NA")


def _number(cell: Any) -> float:
    if isinstance(cell, np.ndarray):
        return np.nan
    try:
        return float(cell.replace(",", ".") if isinstance(cell, str) else cell)
    except (TypeError, ValueError, OverflowError):
        return np.nan
