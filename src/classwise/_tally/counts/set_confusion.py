"""Multi-label counts: each class against the rest, and which label is mistaken for which."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from classwise._common.arrays import Floats, Ints, Mask, sum_by
from classwise._inputs.sets import LabelSets
from classwise._tally.counts.cells import Cells
from classwise._tally.counts.confusion import (
    CellClasses,
    ClassCounts,
    Confusion,
    Decisions,
    OutcomeMatrix,
)

# A row whose misses and false alarms make more pairs than this shows no swap of one for another.
_MOST_SWAPS = 25
_MISS, _FALSE_ALARM = 1, 2


@dataclass(frozen=True)
class SetConfusion(Confusion):
    """Multi-label cells. "actual" and "predicted" are codes of sets, equal for an exact match."""

    sets: LabelSets = field(kw_only=True)

    @property
    def is_unanswered(self) -> Mask:
        return np.asarray(self.predicted == self.sets.no_answer)

    @cached_property
    def outcomes(self) -> Any:
        """A sparse indicator matrix: a row for each cell, and a column for each of `kinds`."""
        from scipy.sparse import csr_array

        states = self._states
        columns = 3 * states.indices + (states.data - 1)
        shape = len(self.cells), 3 * self.size
        return csr_array((np.ones(len(columns)), columns, states.indptr), shape)

    @cached_property
    def kinds(self) -> ClassCounts:
        """What a miss, a false alarm and a hit of each class in turn add to its counts."""
        tp, support, predicted = np.tile([[0.0, 0, 1], [1, 0, 1], [0, 1, 1]], self.size)
        return ClassCounts(tp, support, predicted, np.ones(3 * self.size))

    @cached_property
    def decisions(self) -> Decisions:
        states = self._states
        cell = np.repeat(np.arange(len(self.cells)), np.diff(states.indptr))
        has, is_given = states.data != _FALSE_ALARM, states.data != _MISS
        actual, predicted = (
            CellClasses(cell[x], states.indices[x].astype(np.intp)) for x in (has, is_given)
        )
        unknown = None
        if self._unknown is not None:
            unknown = CellClasses(*(x.astype(np.intp) for x in self._unknown.nonzero()))
        return Decisions(actual, predicted, is_given[has], unknown)

    def totals(self, amount: Floats) -> ClassCounts:
        missed, extra, tp = self.kind_totals(amount).reshape(-1, 3).T.copy()
        unknown = 0 if self._unknown is None else amount @ self._unknown
        return ClassCounts(tp, tp + missed, tp + extra, amount.sum(), unknown)

    def kind_totals(self, amount: Floats) -> Floats:
        return np.asarray(amount @ self.outcomes)

    @property
    def labels_per_row(self) -> Ints:
        return self.sets.sizes[self.actual]

    @property
    def outcome_matrix(self) -> OutcomeMatrix | None:
        if self.weighted or self.sets.unknown is not None:
            return None
        return OutcomeMatrix(self.outcomes, self.kinds)

    @cached_property
    def by_cell(self) -> ClassCounts:
        """For one row of each cell, its totals over all the classes."""
        support, predicted = (self.sets.sizes[x] * 1.0 for x in (self.actual, self.predicted))
        tp = support + predicted - np.diff(self._states.indptr)
        unknown = 0 if self._unknown is None else self.sets.unknown_sizes[self.actual]
        return ClassCounts(tp, support, predicted, float(self.size), unknown)

    @cached_property
    def matrix_cells(self) -> Cells:
        """A class's hits on the diagonal. Elsewhere, rows that miss one and are given another."""
        pairs = self.by_cell.fn * self.by_cell.fp
        is_counted = (pairs > 0) & (pairs <= _MOST_SWAPS)
        rows = self.swaps(self.cells.rows, is_counted).tocoo()
        weight = (
            self.swaps(self.cells.weight, is_counted)[rows.row, rows.col]
            if self.weighted and rows.nnz
            else rows.data
        )
        (found,) = self.row_counts.tp.nonzero()
        keys = {"actual": np.append(rows.row, found), "predicted": np.append(rows.col, found)}
        weight = np.append(weight, self.counts.tp[found])
        rows = np.append(rows.data, self.row_counts.tp[found])
        return Cells(keys, rows, weight, weight).regrouped(keys)

    def swaps(self, amount: Floats, is_counted: Mask) -> Any:
        """Sparse: the amount of some cells, by a class that they miss and one given wrongly."""
        states = self._states[is_counted]
        missed = (states == _MISS).T.tocsr().astype(float)
        missed.data = amount[is_counted][missed.indices]
        return missed @ (states == _FALSE_ALARM)

    def given_with(self, codes: Ints) -> Floats:
        """Among some classes, the rows that are given one and have another."""
        marks = self.sets.matrix[:, codes].astype(float)
        given = marks[self.predicted]
        given.data *= self.cells.rows.repeat(np.diff(given.indptr))
        return np.asarray((given.T @ marks[self.actual]).toarray())

    @cached_property
    def _unknown(self) -> Any:
        """Sparse, by cell and class. None where every label is known."""
        return None if self.sets.unknown is None else self.sets.unknown[self.actual]

    @cached_property
    def _states(self) -> Any:
        """Sparse, by cell and class: `_MISS`, `_FALSE_ALARM`, or their sum for a hit."""
        marks = self.sets.matrix.astype(np.int8)
        actual, predicted = marks[self.actual], marks[self.predicted]
        predicted.data *= _FALSE_ALARM
        return actual + predicted


@dataclass(frozen=True)
class SetTotals(Confusion):
    """The per-class totals that remain once a `SetConfusion` is saved, averaged or recoded."""

    sums: tuple[ClassCounts, ClassCounts] = field(kw_only=True)
    swaps: Cells = field(kw_only=True)

    @classmethod
    def of(
        cls, counts: ClassCounts, rows: ClassCounts, swaps: Cells, weighted: bool
    ) -> "SetTotals":
        keys = dict.fromkeys(("actual", "predicted"), np.zeros(1, np.intp))
        cells = Cells(keys, *np.array([[rows.total], [counts.total], [counts.total]], float))
        return cls(cells, len(counts.tp), weighted, sums=(counts, rows), swaps=swaps)

    @classmethod
    def mean(
        cls, parts: Sequence[Confusion], codes: Ints | None = None, size: int = 0
    ) -> "SetTotals":
        """The mean of several counts. With `codes`, the classes move to those among `size`."""
        places = np.arange(parts[0].size) if codes is None else codes

        def mean(counts: Sequence[ClassCounts]) -> ClassCounts:
            each = [np.broadcast_arrays(x.tp, x.support, x.predicted, x.unknown) for x in counts]
            tp, support, predicted, unknown = (sum_by(places, x, size) for x in np.mean(each, 0))
            return ClassCounts(tp, support, predicted, np.mean([x.total for x in counts]), unknown)

        cells = sum((each.matrix_cells for each in parts[1:]), parts[0].matrix_cells)
        keys = {name: places[key] for name, key in cells.keys.items()}
        swaps = Cells(keys, *(x / len(parts) for x in (cells.rows, cells.weight, cells.squares)))
        counts, rows = mean([x.counts for x in parts]), mean([x.row_counts for x in parts])
        return cls.of(counts, rows, swaps.regrouped(keys), parts[0].weighted)

    @property
    def is_unanswered(self) -> Mask:
        return np.zeros(1, bool)

    @cached_property
    def counts(self) -> ClassCounts:
        return self.sums[0]

    @cached_property
    def row_counts(self) -> ClassCounts:
        return self.sums[1]

    @cached_property
    def matrix_cells(self) -> Cells:
        return self.swaps
