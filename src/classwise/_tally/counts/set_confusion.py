"""Multi-label counts: each class against the rest, and which label is mistaken for which."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from classwise._common.arrays import Floats, Ints, Mask, renumbered, sum_by, threaded
from classwise._inputs.sets import LabelSets
from classwise._tally.counts.confusion import (
    CellClasses,
    Cells,
    ClassCounts,
    Confusion,
    Decisions,
    OutcomeMatrix,
    Statistic,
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


# Multi-label rows of few classes and many cells, counted by their bits and then condensed.
#
# With twenty labels nearly every row is a cell of its own, and a sparse pass over them for each
# figure takes most of a report's time.


_MOST_CLASSES, _FEWEST_CELLS = 32, 20_000
# A byte holds four classes: whether a row has each, and whether it is given each.
_HAS, _IS_GIVEN = np.split((np.arange(256)[:, None] >> np.arange(8)) & 1, 2, axis=1)
# For each value of a byte, its classes' `SetConfusion.kinds`.
_KINDS = np.stack([_HAS > _IS_GIVEN, _HAS < _IS_GIVEN, _HAS & _IS_GIVEN], 2).reshape(256, 12) * 1.0


def confusion_of(cells: Cells, size: int, weighted: bool, sets: LabelSets | None) -> Confusion:
    if sets is None:
        return Confusion(cells, size, weighted)
    is_packed = size <= _MOST_CLASSES and len(cells) >= _FEWEST_CELLS and sets.unknown is None
    return (PackedSets if is_packed else SetConfusion)(cells, size, weighted, sets=sets)


@dataclass(frozen=True)
class PackedSets(SetConfusion):
    def kind_totals(self, amount: Floats) -> Floats:
        sums = [sum_by(each, amount, 256) @ _KINDS for each in self._bytes]
        return np.concatenate(sums)[: 3 * self.size]

    @cached_property
    def by_cell(self) -> ClassCounts:
        actual, predicted = self._bits
        sizes = (np.bitwise_count(x) * 1.0 for x in (actual & predicted, actual, predicted))
        tp, support, given = sizes
        return ClassCounts(tp, support, given, float(self.size))

    def swaps(self, amount: Floats, is_counted: Mask) -> Any:
        from scipy.sparse import csr_array

        if amount is not self.cells.rows:
            return csr_array(self._together(amount * is_counted)[0::3, 1::3])
        # Whole numbers subtract exactly, and few cells with a swap go uncounted.
        (left,) = (~is_counted & (self.by_cell.fn * self.by_cell.fp > 0)).nonzero()
        return csr_array((self._rows_together - self._together(amount, left))[0::3, 1::3])

    def given_with(self, codes: Ints) -> Floats:
        by_kind = self._rows_together.reshape(self.size, 3, self.size, 3)
        return np.asarray(by_kind[:, 1:, :, ::2].sum((1, 3))[np.ix_(codes, codes)])

    def condensed(self, keeping: Statistic) -> SetConfusion:
        return self._by_row_totals if keeping == "row totals" else self._sigma_points

    @cached_property
    def _by_row_totals(self) -> SetConfusion:
        if self.design:
            return self
        row, width = self.by_cell, self.size + 1
        key = ((row.tp * width + row.support) * width + row.predicted).astype(np.intp)
        kinds, kind = renumbered(2 * key + self.is_unanswered)
        example = np.empty(len(kinds), np.intp)
        example[kind] = np.arange(len(kind))
        keys = {"actual": self.actual[example], "predicted": self.predicted[example]}
        cells = replace(self.cells.regrouped({"kind": kind}), keys=keys)
        return SetConfusion(cells, self.size, self.weighted, sets=self.sets)

    @cached_property
    def _sigma_points(self) -> SetConfusion:
        """A few stand-ins with the mean and covariance of the rows' outcomes, which is all that
        the jackknife sees of so many rows: Julier and Uhlmann's (1997) sigma points."""
        counts = self.counts
        # Without its only row a class leaves an average, and that is no small step.
        if self.design or self.weighted or 1 in counts.support or 1 in counts.predicted:
            return self
        second = self._rows_together / self.counts.total
        mean = second.diagonal()
        variances, axes = np.linalg.eigh(second - np.outer(mean, mean))
        steps = (axes * np.sqrt(len(mean) * variances.clip(0))).T * (mean > 0)
        rows = np.full(2 * len(steps), self.counts.total / (2 * len(steps)))
        cells = Cells({}, rows, rows, rows)
        points = mean + np.vstack([steps, -steps])
        return _SigmaPoints(cells, self.size, sets=self.sets, points=points, sums=self.counts)

    @cached_property
    def _rows_together(self) -> Floats:
        return self._together(self.cells.rows)

    def _together(self, amount: Floats, cells: Ints | slice = slice(None)) -> Floats:
        """For each two of `kinds`, the amount of the cells that have both."""
        amount, parts, count = amount[cells], [x[cells] for x in self._bytes], len(self._bytes)
        pairs = [*combinations_with_replacement(range(count), 2)]
        sums = np.empty((count, 12, count, 12))

        def fill(pair: tuple[int, int]) -> None:
            first, second = pair
            both = parts[first].astype(np.uint16) << 8 | parts[second]
            table = sum_by(both, amount, 1 << 16).reshape(256, 256)
            # einsum, because a matrix product would start threads of its own.
            block = np.einsum("ia,ib->ab", _KINDS, np.einsum("ij,bj->ib", table, _KINDS.T.copy()))
            sums[first, :, second], sums[second, :, first] = block, block.T

        threaded(fill, pairs, len(amount) * len(pairs))
        return sums.reshape(12 * count, -1)[: 3 * self.size, : 3 * self.size]

    @cached_property
    def _bits(self) -> tuple[Ints, Ints]:
        bits = np.append(self.sets.keys, 0).astype(np.uint32)
        return bits.take(self.actual), bits.take(self.predicted)

    @cached_property
    def _bytes(self) -> list[Ints]:
        actual, predicted = self._bits
        return [
            (actual >> at).astype(np.uint8) & 15 | (predicted >> at).astype(np.uint8) << 4
            for at in range(0, self.size, 4)
        ]


@dataclass(frozen=True)
class _SigmaPoints(SetConfusion):
    points: Floats = field(kw_only=True)
    sums: ClassCounts = field(kw_only=True)

    @cached_property
    def outcomes(self) -> Floats:
        return self.points

    @cached_property
    def counts(self) -> ClassCounts:
        return self.sums
