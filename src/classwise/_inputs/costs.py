"""A matrix of costs: what each answer costs for a row of each actual class."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from classwise._common.arrays import Floats
from classwise._inputs.labels import text_of
from classwise._inputs.matrix import array_cells, labelled, refuse_cells, source_cells
from classwise._inputs.options import Options
from classwise._inputs.tables.readers import is_file

# The names of the column that prices abstaining. The second is for when a class has the first.
ABSTAIN = ("abstain", "(abstain)")


@dataclass(frozen=True)
class Costs:
    """The names are sorted, so equal costs compare equal. A bare grid has no names yet."""

    actual: tuple[str, ...]
    answers: tuple[str, ...]
    # A row for each actual class. It has a column for each answer, and perhaps one for abstaining.
    values: tuple[tuple[float, ...], ...]
    name: str = field(default="the matrix of costs", compare=False)

    @classmethod
    def of(cls, actual: list[str], answers: list[str], values: Any, name: str) -> "Costs":
        grid = np.array(values, float)
        down, across = (sorted(range(len(x)), key=x.__getitem__) for x in (actual, answers))
        grid = grid[np.ix_(down, [*across, *range(len(answers), grid.shape[1])])]
        return cls(tuple(sorted(actual)), tuple(sorted(answers)), _rows(grid), name)

    @property
    def prices_abstaining(self) -> bool:
        return 0 < len(self.answers) < len(self.values[0])

    @cached_property
    def table(self) -> Floats:
        """The values, and a last column for an answer without a price: the highest in its row."""
        values = np.array(self.values)
        return np.column_stack([values, values.max(axis=1)])

    def entry(self) -> Any:
        """As a document holds them, and as `read_costs` takes them."""
        if not self.actual:
            return list(map(list, self.values))
        columns = (*self.answers, ABSTAIN[ABSTAIN[0] in self.actual])
        rows = zip(self.actual, self.values, strict=True)
        return {name: dict(zip(columns, row, strict=False)) for name, row in rows}


def read_costs(source: Any, options: Options) -> Costs:
    """From a file, a table, nested dicts or an array, with actual classes in rows."""
    if isinstance(source, Costs):
        return source
    # The other reading options describe the predictions' file.
    reading = Options(encoding=options.encoding)
    cells = source_cells(source, reading) if is_file(source) else array_cells(source, Costs.name)
    cells.refuse_text()
    refuse_cells(cells, ~np.isfinite(cells.values), "is not a cost")
    classes = {text_of(each).casefold() for each in cells.down}
    names = [each for each in ABSTAIN if each not in classes]
    names += [] if options.abstain is None else [text_of(options.abstain).casefold()]
    extra = [at for at, x in enumerate(cells.across) if text_of(x).casefold() in names][:1]
    height, width = cells.values.shape
    kept = [at for at in range(width) if at not in extra]
    matrix = labelled(cells.part([*range(height)], kept), Options())
    if not (cells.down or cells.across):
        return Costs((), (), _rows(cells.values), cells.name)
    actual, answers = ([*map(text_of, edge)] for edge in (matrix.actual, matrix.predicted))
    return Costs.of(actual, answers, cells.values[:, kept + extra], cells.name)


def with_costs_read(options: Options) -> Options:
    if options.costs is None:
        return options
    return replace(options, costs=read_costs(options.costs, options))


def _rows(grid: Floats) -> tuple[tuple[float, ...], ...]:
    return tuple(map(tuple, grid.astype(float).tolist()))
