"""A table with some columns replaced or added, each made from one of its own."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from classwise._inputs.tables.base import Columns, Frame, Table, numbered


class ComputedColumn(NamedTuple):
    source: str
    # Takes some rows of the source, and the number of rows before them.
    make: Callable[[Any, int], Any]
    numeric: bool = False


class WithColumns(Table):
    def __init__(self, table: Table, computed: Mapping[str, ComputedColumn], *notes: str) -> None:
        self._table, self._computed = table, computed
        self.describe_as(table)
        self.columns = tuple(dict.fromkeys((*table.columns, *computed)))
        self.notes += notes

    def frames(self, columns: Sequence[str], numeric: Collection[str] = ()) -> Iterator[Frame]:
        computed = {name: self._computed[name] for name in columns if name in self._computed}
        sources = dict.fromkeys(computed[n].source if n in computed else n for n in columns)
        numbers = {*numeric} - {*computed} | {r.source for r in computed.values() if r.numeric}
        for frame, before in numbered(self._table.frames(list(sources), numbers)):
            yield self._made(frame, before, columns)

    def head(self) -> Frame:
        return self._made(self._table.head(), 0, self.columns)

    def place(self, row: int, column: str) -> str:
        made = self._computed.get(column)
        return self._table.place(row, made.source if made else column)

    def _made(self, frame: Frame, before: int, columns: Sequence[str]) -> Frame:
        def column(name: str) -> Any:
            made = self._computed.get(name)
            return made.make(frame[made.source], before) if made else frame[name]

        return Columns({name: column(name) for name in columns}, len(frame))
