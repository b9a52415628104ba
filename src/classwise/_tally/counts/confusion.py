"""Rows counted into sparse cells, and the confusion matrix and per-class totals that they give."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from classwise._common.arrays import Floats, Ints, Mask, code_type, spans, sum_by, threaded
from classwise._inputs.batch import Weights
from classwise._inputs.options import DESIGN_ROLES

# Small enough that a chunk's keys stay in the processor's cache while they are counted.
_CHUNK = 1 << 16
_ALWAYS_DENSE = 1 << 12


@dataclass(frozen=True)
class Cells:
    """Rows counted into sparse cells, one for each combination of keys that occurs."""

    keys: Mapping[str, Ints]
    rows: Floats
    # The sums of the rows' weights and of their squares. Without weights both equal `rows`.
    weight: Floats
    squares: Floats

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: Any) -> "Cells":
        keys = {name: key[index] for name, key in self.keys.items()}
        return Cells._of(keys, [each[index] for each in self._distinct_sums])

    def __add__(self, other: "Cells") -> "Cells":
        keys = {name: np.concatenate([key, other.keys[name]]) for name, key in self.keys.items()}
        sums = map(np.concatenate, zip(self._sums, other._sums, strict=True))
        return Cells(keys, *sums).regrouped(keys)

    def regrouped(self, keys: Mapping[str, Ints]) -> "Cells":
        """The same rows under new keys, one for each of these cells; equal keys merge."""
        return Cells._of(*_sum_by(keys, _sizes(keys), self._distinct_sums))

    def over(self, *names: str) -> "Cells":
        """The cells of some keys alone, summed over the others."""
        return self.regrouped({name: self.keys[name] for name in names})

    @property
    def _sums(self) -> tuple[Floats, Floats, Floats]:
        return self.rows, self.weight, self.squares

    @property
    def _distinct_sums(self) -> Sequence[Floats]:
        """Without weights the three sums are one array, which is worked on once."""
        return (self.rows,) if self.rows is self.weight is self.squares else self._sums

    @classmethod
    def _of(cls, keys: Mapping[str, Ints], sums: Sequence[Floats]) -> "Cells":
        return cls(keys, *sums) if len(sums) > 1 else cls(keys, sums[0], sums[0], sums[0])


def count_cells(
    keys: Mapping[str, Ints], weights: Weights, sizes: Sequence[int] | None = None
) -> Cells:
    """Count rows by their keys, which lie between 0 and `sizes`. Cells come sorted by key."""
    sizes = sizes or _sizes(keys)
    weighted = [] if weights.weight is None else [weights.mass, weights.squares]
    return Cells._of(*_sum_by(keys, sizes, [weights.count, *weighted]))


def _sizes(keys: Mapping[str, Ints]) -> list[int]:
    return [int(key.max(initial=0)) + 1 for key in keys.values()]


def _sum_by(
    keys: Mapping[str, Ints], sizes: Sequence[int], amounts: Sequence[Floats | None]
) -> tuple[dict[str, Ints], list[Floats]]:
    columns = list(keys.values())
    is_dense = math.prod(sizes) <= max(_ALWAYS_DENSE, 2 * len(columns[0]))
    found, sums = (_sum_dense if is_dense else _sum_sorted)(columns, sizes, amounts)
    return dict(zip(keys, found, strict=True)), [each.astype(float, copy=False) for each in sums]


def _sum_dense(
    columns: Sequence[Ints], sizes: Sequence[int], amounts: Sequence[Floats | None]
) -> tuple[Sequence[Ints], list[Any]]:
    space, length = math.prod(sizes), len(columns[0])
    narrow = code_type(space)

    def count(part: slice) -> list[Any]:
        cell = columns[0][part].astype(narrow)
        for column, size in zip(columns[1:], sizes[1:], strict=True):
            cell *= size
            cell += column[part].astype(narrow, copy=False)
        return [np.bincount(cell, None if by is None else by[part], space) for by in amounts]

    if length <= _CHUNK:
        sums = count(slice(None))
    else:
        chunks = threaded(count, spans(length, max(_CHUNK, 16 * space)), length // 4)
        sums = [sum(parts[1:], parts[0]) for parts in zip(*chunks, strict=True)]
    (filled,) = sums[0].nonzero()
    return np.unravel_index(filled, sizes), [each[filled] for each in sums]


def _sum_sorted(
    columns: Sequence[Ints], sizes: Sequence[int], amounts: Sequence[Floats | None]
) -> tuple[Sequence[Ints], list[Any]]:
    cell, space = np.zeros(len(columns[0]), np.int64), 1
    for column, size in zip(columns, sizes, strict=True):
        if space * size >= 1 << 62:
            cell, space = np.unique(cell, return_inverse=True)[1], len(cell)
        cell, space = cell * size + column.astype(np.int64, copy=False), space * size
    if (cell[1:] > cell[:-1]).all():
        sums = [np.ones(len(cell)) if by is None else by.copy() for by in amounts]
        return [column.astype(np.intp) for column in columns], sums
    if all(by is None for by in amounts) and space == math.prod(sizes):
        # A plain sort is several times quicker than finding the order.
        distinct, counts = np.unique(cell, return_counts=True)
        return np.unravel_index(distinct, sizes), [counts] * len(amounts)
    distinct, cell = np.unique(cell, return_inverse=True)
    example = np.empty(len(distinct), np.intp)
    example[cell] = np.arange(len(cell))
    found = [column[example].astype(np.intp) for column in columns]
    return found, [np.bincount(cell, by) for by in amounts]


# Two keys of the design that no column holds. The first repeats the actual class where the classes'
# shares are given. The second is always 0, and marks rows that are only a part of their strata.
GIVEN_CLASS, PARTIAL = "given class", "partial"
DESIGN_KEYS = frozenset({*DESIGN_ROLES, GIVEN_CLASS, PARTIAL})


def ungrouped(cells: Cells) -> Cells:
    """Drop the key "group" from cells that are about to be split by group."""
    keys = {name: key for name, key in cells.keys.items() if name != "group"}
    if "strata" in keys or GIVEN_CLASS in keys:
        keys[PARTIAL] = np.zeros(len(cells), np.intp)
    return replace(cells, keys=keys)


@dataclass(frozen=True)
class ClassCounts:
    """Each class against the rest. Classes lie along the last axis; leading axes are free."""

    tp: Floats
    support: Floats
    predicted: Floats
    # All rows, in a shape that broadcasts against the others. It exceeds the sum of `predicted`
    # by the rows that got no answer.
    total: Any
    # The part of `total` whose label for the class is unknown, as in multi-label data it may be.
    unknown: Any = 0

    @property
    def known(self) -> Any:
        """The rows that count for each class."""
        return self.total - self.unknown

    @property
    def fp(self) -> Floats:
        return np.maximum(self.predicted - self.tp, 0)

    @property
    def fn(self) -> Floats:
        return np.maximum(self.support - self.tp, 0)

    @property
    def tn(self) -> Floats:
        rest: Floats = self.known - self.support - self.fp
        # Sums of weights leave a trace of rounding where the true count is zero.
        return np.where(rest > 1e-14 * self.total, rest, 0)

    def with_hits(self, weight: Any) -> "ClassCounts":
        """These counts with `weight` more true positives in each class that has rows."""
        hits = weight * (self.support > 0)
        total = self.total + hits.sum()
        sums = self.tp + hits, self.support + hits, self.predicted + hits
        return ClassCounts(*sums, total, self.unknown)


class CellClasses(NamedTuple):
    """Pairs of a cell and a class that its rows have. A cell may be in any number of pairs."""

    cell: Ints | slice
    code: Ints


class Decisions(NamedTuple):
    """The classes that rows belong to and those that a model gave them, with no matrix implied."""

    actual: CellClasses
    predicted: CellClasses
    # For each actual pair, whether it is among the predicted.
    is_hit: Mask
    # The classes that a cell's rows do not count for.
    unknown: CellClasses | None = None

    @classmethod
    def of(cls, actual: Ints, predicted: Ints) -> "Decisions":
        """The decisions of single-label cells."""
        each = slice(None)
        return cls(CellClasses(each, actual), CellClasses(each, predicted), actual == predicted)


class OutcomeMatrix(NamedTuple):
    # A row for each cell, and three columns for each class: a miss, a false alarm and a hit.
    indicators: Any
    # What the outcome in each column adds to its class's totals.
    counts: ClassCounts


# "row totals" are each row's TP, FP and FN over all classes. "covariance" is the mean and the
# covariance of the columns of the `OutcomeMatrix`.
Statistic = Literal["row totals", "covariance"]


@dataclass(frozen=True)
class Confusion:
    """Cells keyed by "actual" and "predicted", and perhaps split further by the design's keys.

    A predicted code equal to `size` means that the row got no answer.
    """

    cells: Cells
    size: int
    weighted: bool = False

    @property
    def actual(self) -> Ints:
        return self.cells.keys["actual"]

    @property
    def predicted(self) -> Ints:
        return self.cells.keys["predicted"]

    @property
    def design(self) -> dict[str, Ints]:
        """The keys that say how the rows were sampled."""
        return {role: key for role, key in self.cells.keys.items() if role in DESIGN_KEYS}

    @cached_property
    def is_right(self) -> Mask:
        """Whether each cell is right. A key "right", from a recount, overrules the codes."""
        stated = self.cells.keys.get("right")
        return np.asarray(self.actual == self.predicted if stated is None else stated > 0)

    @property
    def is_unanswered(self) -> Mask:
        return np.asarray(self.predicted == self.size)

    @cached_property
    def decisions(self) -> Decisions:
        return Decisions.of(self.actual, self.predicted)._replace(is_hit=self.is_right)

    @cached_property
    def counts(self) -> ClassCounts:
        return self.totals(self.cells.weight)

    @cached_property
    def row_counts(self) -> ClassCounts:
        """The totals in rows, whatever their weights."""
        return self.totals(self.cells.rows) if self.weighted else self.counts

    @cached_property
    def matrix_cells(self) -> Cells:
        """One cell for each non-zero entry of the matrix, row by row."""
        return self.cells.over("actual", "predicted")

    @property
    def labels_per_row(self) -> Ints | int:
        """How many actual labels the rows of each cell have."""
        return 1

    @property
    def outcome_matrix(self) -> OutcomeMatrix | None:
        """The cells' outcomes as a matrix, where that is quicker to work on than `decisions`."""
        return None

    def condensed(self, keeping: Statistic) -> "Confusion":
        """Equivalent counts in fewer cells, for work that needs only one sufficient statistic."""
        return self

    def totals(self, amount: Floats) -> ClassCounts:
        """Per-class totals of an amount given for each cell."""
        support = sum_by(self.actual, amount, self.size)
        return ClassCounts(
            tp=sum_by(self.actual, amount * self.is_right, self.size),
            support=support,
            predicted=sum_by(self.predicted, amount, self.size + 1)[: self.size],
            total=support.sum(),
        )


@dataclass(frozen=True)
class PairedConfusion:
    """Two models' confusion on the same rows.

    Its cells are keyed by "actual", "baseline", "candidate" and the design's keys. The cells of
    each side line up with these, so their keys may repeat.
    """

    cells: Cells
    size: int
    weighted: bool = False
    # Makes a side's confusion from its cells and whether they are weighted.
    make: Callable[[Cells, bool], Confusion] | None = None

    @cached_property
    def baseline(self) -> Confusion:
        return self._side("baseline")

    @cached_property
    def candidate(self) -> Confusion:
        return self._side("candidate")

    def _side(self, name: str) -> Confusion:
        cells = self.cells
        keys = {key: cells.keys[key] for key in cells.keys if key not in ("baseline", "candidate")}
        side = Cells(
            {**keys, "predicted": cells.keys[name]}, cells.rows, cells.weight, cells.squares
        )
        if self.make is None:
            return Confusion(side, self.size, self.weighted)
        return self.make(side, self.weighted)
