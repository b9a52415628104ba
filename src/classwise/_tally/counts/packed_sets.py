"""Multi-label rows of few classes and many cells, counted by their bits and then condensed.

With twenty labels nearly every row is a cell of its own, and a sparse pass over them for each
figure takes most of a report's time.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from classwise._common.arrays import Floats, Ints, Mask, renumbered, sum_by, threaded
from classwise._inputs.sets import LabelSets
from classwise._tally.counts.cells import Cells
from classwise._tally.counts.confusion import ClassCounts, Confusion, Statistic
from classwise._tally.counts.set_confusion import SetConfusion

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
