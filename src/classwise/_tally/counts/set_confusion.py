"""The counts of multi-label rows: each class against the rest, and which is given for which."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from classwise._common.arrays import Floats, Ints, Mask, sum_by
from classwise._tally.counts.cells import Cells
from classwise._tally.counts.confusion import CellClasses, ClassCounts, Confusion, Decisions
from classwise._tally.labels.sets import LabelSets

# A row whose misses and false alarms make more pairs than this shows no swap of one for another.
_MOST_SWAPS = 25


@dataclass(frozen=True)
class SetConfusion(Confusion):
    """Its keys "actual" and "predicted" are codes of sets, and a row is right if they are equal."""

    sets: LabelSets = field(kw_only=True)

    @property
    def is_unanswered(self) -> Mask:
        return np.asarray(self.predicted == len(self.sets.members))

    @cached_property
    def decisions(self) -> Decisions:
        actual, predicted = (
            CellClasses(*self.sets.pairs(x)) for x in (self.actual, self.predicted)
        )
        return Decisions(actual, predicted, self._among(actual, predicted))

    def totals(self, amount: Floats) -> ClassCounts:
        actual, predicted, is_hit = self.decisions
        own = amount[actual.cell]
        return ClassCounts(
            tp=sum_by(actual.code, own * is_hit, self.size),
            support=sum_by(actual.code, own, self.size),
            predicted=sum_by(predicted.code, amount[predicted.cell], self.size),
            total=amount.sum(),
        )

    @cached_property
    def by_cell(self) -> ClassCounts:
        """For one row of each cell, its totals over all the classes."""
        (cell, _), _, is_hit = self.decisions
        hits = np.bincount(np.asarray(cell)[is_hit], minlength=len(self.cells))
        found = (hits, self.sets.sizes[self.actual], self.sets.sizes[self.predicted])
        tp, support, predicted = (each.astype(float) for each in found)
        return ClassCounts(tp, support, predicted, float(self.size))

    @cached_property
    def matrix_cells(self) -> Cells:
        """A class's hits on the diagonal. Elsewhere, rows that miss one and are given another."""
        (actual, predicted, is_hit), size = self.decisions, len(self.cells)
        is_extra = ~self._among(predicted, actual)
        cell, missed = np.asarray(actual.cell)[~is_hit], actual.code[~is_hit]
        extras = np.bincount(np.asarray(predicted.cell)[is_extra], minlength=size)
        times = extras[cell] * (
            extras[cell] * np.bincount(cell, minlength=size)[cell] <= _MOST_SWAPS
        )
        at = np.repeat(np.arange(len(cell)), times)
        within = np.arange(len(at)) - (times.cumsum() - times)[at]
        given = predicted.code[is_extra][(extras.cumsum() - extras)[cell[at]] + within]
        rows, hits, cells = self.row_counts.tp, self.counts.tp, self.cells
        (found,) = rows.nonzero()
        keys = {"actual": np.append(missed[at], found), "predicted": np.append(given, found)}
        weight = np.append(cells.weight[cell[at]], hits[found])
        return Cells(keys, np.append(cells.rows[cell[at]], rows[found]), weight, weight).regrouped(
            keys
        )

    def _among(self, ours: CellClasses, theirs: CellClasses) -> Mask:
        own, others = (np.asarray(x.cell) * self.size + x.code for x in (ours, theirs))
        return np.asarray(np.append(others, -1)[others.searchsorted(own)] == own)


@dataclass(frozen=True)
class SetTotals(Confusion):
    """What is left of a `SetConfusion` once it is saved, averaged or given other classes."""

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
        """With `codes`, the classes take those places among `size`."""
        places = np.arange(parts[0].size) if codes is None else codes

        def mean(counts: Sequence[ClassCounts]) -> ClassCounts:
            tp, support, predicted = (
                sum_by(places, np.mean([getattr(x, name) for x in counts], axis=0), size)
                for name in ("tp", "support", "predicted")
            )
            return ClassCounts(tp, support, predicted, np.mean([x.total for x in counts]))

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


def confusion_of(cells: Cells, size: int, weighted: bool, sets: LabelSets | None) -> Confusion:
    return (
        Confusion(cells, size, weighted)
        if sets is None
        else SetConfusion(cells, size, weighted, sets=sets)
    )
