"""Tables derived from another: some of its rows, or with computed columns."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from classwise._common.arrays import Ints, Mask
from classwise._inputs.containers import library_of
from classwise._inputs.tables.base import (
    HEAD_ROWS,
    Columns,
    Frame,
    Summary,
    Table,
    numbered,
    rows_of,
)


class Selected(Table):
    def __init__(self, table: Table, mask: Mask) -> None:
        self.whole, self.mask = table, mask
        self.describe_as(table)
        self.has_plain_index = False
        self.kept = mask
        if table.kept is not None:
            # A join adds the truth's unmatched rows after the source's own.
            self.kept = table.kept.copy()
            self.kept[table.kept] = mask[: np.count_nonzero(table.kept)]

    def frames(self, columns: Sequence[str], numeric: Collection[str] = ()) -> Iterator[Frame]:
        for frame, start in numbered(self.whole.frames(columns, numeric)):
            (places,) = self.mask[start : start + len(frame)].nonzero()
            if len(places):
                yield taken(frame, columns, places)

    def head(self) -> Frame:
        return self._head

    @cached_property
    def _head(self) -> Frame:
        if self.mask[:HEAD_ROWS].all():
            return self.whole.head()
        first = next(self.frames(self.columns))
        head = {name: rows_of(first[name], slice(HEAD_ROWS)) for name in self.columns}
        return Columns(head, min(len(first), HEAD_ROWS))

    def place(self, row: int, column: str) -> str:
        return self.whole.place(int(np.flatnonzero(self.mask)[row - 1]) + 1, column)


def taken(frame: Frame, columns: Sequence[str], places: Ints) -> Frame:
    def some(column: Any) -> Any:
        if isinstance(column, list):
            return [column[at] for at in places.tolist()]
        if isinstance(column, np.ndarray) or library_of(column) == "polars":
            return column[places]
        return column.take(places)

    return Columns({name: some(frame[name]) for name in columns}, len(places))


class ComputedColumn(NamedTuple):
    source: str
    # Takes some rows of the source, and the number of rows before them.
    make: Callable[[Any, int], Any]
    numeric: bool = False


class WithColumns(Table):
    """A table with some columns replaced or added, each made from one of its own."""

    def __init__(self, table: Table, computed: Mapping[str, ComputedColumn], *notes: str) -> None:
        self._table, self._computed = table, computed
        self.describe_as(table)
        self.columns = tuple(dict.fromkeys((*table.columns, *computed)))
        self.notes += notes

    def frames(self, columns: Sequence[str], numeric: Collection[str] = ()) -> Iterator[Frame]:
        for frame, before in numbered(self._table.frames(*self._sources(columns, numeric))):
            yield _made(self._computed, columns, frame, before)

    def fold(
        self,
        summarise: Callable[[Frame, int | None], Summary],
        columns: Sequence[str],
        numeric: Collection[str] = (),
    ) -> Summary | None:
        # On a cluster the work must not hold the table.
        computed = self._computed
        return self._table.fold(
            lambda frame, before: summarise(_made(computed, columns, frame, before or 0), before),
            *self._sources(columns, numeric),
        )

    def _sources(
        self, columns: Sequence[str], numeric: Collection[str]
    ) -> tuple[list[str], set[str]]:
        computed = {name: self._computed[name] for name in columns if name in self._computed}
        sources = dict.fromkeys(computed[n].source if n in computed else n for n in columns)
        numbers = {*numeric} - {*computed} | {r.source for r in computed.values() if r.numeric}
        return list(sources), numbers

    def head(self) -> Frame:
        return _made(self._computed, self.columns, self._table.head(), 0)

    def place(self, row: int, column: str) -> str:
        made = self._computed.get(column)
        return self._table.place(row, made.source if made else column)


def _made(
    computed: Mapping[str, ComputedColumn], columns: Sequence[str], frame: Frame, before: int
) -> Frame:
    def column(name: str) -> Any:
        made = computed.get(name)
        return made.make(frame[made.source], before) if made else frame[name]

    return Columns({name: column(name) for name in columns}, len(frame))
