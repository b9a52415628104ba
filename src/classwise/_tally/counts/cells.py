"""Rows counted into sparse cells, one for each combination of keys that occurs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from classwise._common.arrays import Floats, Ints, code_type, spans, threaded
from classwise._inputs.batch import Weights

# Small enough that a chunk's keys stay in the processor's cache while they are counted.
_CHUNK = 1 << 16
_ALWAYS_DENSE = 1 << 12


@dataclass(frozen=True)
class Cells:
    keys: Mapping[str, Ints]
    rows: Floats
    # The sums of the rows' weights and of their squares. Without weights both equal `rows`.
    weight: Floats
    squares: Floats

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: Any) -> "Cells":
        keys = {name: key[index] for name, key in self.keys.items()}
        return Cells(keys, self.rows[index], self.weight[index], self.squares[index])

    def __add__(self, other: "Cells") -> "Cells":
        keys = {name: np.concatenate([key, other.keys[name]]) for name, key in self.keys.items()}
        sums = map(np.concatenate, zip(self._sums, other._sums, strict=True))
        return Cells(keys, *sums).regrouped(keys)

    def regrouped(self, keys: Mapping[str, Ints]) -> "Cells":
        """The same rows under new keys, one for each of these cells; equal keys merge."""
        found, sums = _sum_by(keys, _sizes(keys), self._sums)
        return Cells(found, *sums)

    def over(self, *names: str) -> "Cells":
        """The cells of some keys alone, summed over the others."""
        return self.regrouped({name: self.keys[name] for name in names})

    @property
    def _sums(self) -> tuple[Floats, Floats, Floats]:
        return self.rows, self.weight, self.squares


def count_cells(
    keys: Mapping[str, Ints], weights: Weights, sizes: Sequence[int] | None = None
) -> Cells:
    """Count rows by their keys, which lie between 0 and `sizes`. Cells come sorted by key."""
    sizes = sizes or _sizes(keys)
    if weights.weight is None:
        found, (rows,) = _sum_by(keys, sizes, [weights.count])
        return Cells(found, rows, rows, rows)
    found, sums = _sum_by(keys, sizes, [weights.count, weights.mass, weights.squares])
    return Cells(found, *sums)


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
