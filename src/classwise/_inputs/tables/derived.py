"""A table with some columns replaced or added, each made from one of its own."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from classwise._inputs.tables.base import Columns, Frame, Table, numbered


class Recipe(NamedTuple):
    source: str
    # Takes some rows of the source, and the number of rows before them.
    make: Callable[[Any, int], Any]
    numeric: bool = False


class Derived(Table):
    def __init__(self, table: Table, recipes: Mapping[str, Recipe], *notes: str) -> None:
        self._table, self._recipes = table, recipes
        self.describe_as(table)
        self.columns = tuple(dict.fromkeys((*table.columns, *recipes)))
        self.notes += notes

    def frames(self, columns: Sequence[str], numeric: Collection[str] = ()) -> Iterator[Frame]:
        recipes = {name: self._recipes[name] for name in columns if name in self._recipes}
        sources = dict.fromkeys(recipes[n].source if n in recipes else n for n in columns)
        numbers = {*numeric} - {*recipes} | {r.source for r in recipes.values() if r.numeric}
        for frame, before in numbered(self._table.frames(list(sources), numbers)):
            yield self._made(frame, before, columns)

    def head(self) -> Frame:
        return self._made(self._table.head(), 0, self.columns)

    def place(self, row: int, column: str) -> str:
        recipe = self._recipes.get(column)
        return self._table.place(row, recipe.source if recipe else column)

    def _made(self, frame: Frame, before: int, columns: Sequence[str]) -> Frame:
        def column(name: str) -> Any:
            recipe = self._recipes.get(name)
            return recipe.make(frame[recipe.source], before) if recipe else frame[name]

        return Columns({name: column(name) for name in columns}, len(frame))
