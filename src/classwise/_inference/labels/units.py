"""The independent draws that a test set is made of: its rows, or else its clusters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from classwise._common.arrays import Floats, Ints, sum_by
from classwise._tally.counts.confusion import ClassCounts, Confusion


@dataclass(frozen=True)
class Parts:
    """What units add to the totals of classes: one entry for each class that a unit touches."""

    unit: Ints
    code: Ints
    copies: Floats
    # For each model. `total` is the weight of the whole unit.
    counts: Sequence[ClassCounts]

    def by_class(self, amount: Floats) -> Floats:
        return sum_by(self.code, self.copies * amount)


@dataclass(frozen=True)
class Units:
    """Units as groups of cells, under the predictions of one model or of two."""

    # How many classes there are.
    size: int
    # For each cell: its unit, its labels and its weight in one copy of the unit.
    unit: Ints
    actual: Ints
    predicted: Sequence[Ints]
    weight: Floats
    # For each unit: how often it occurs.
    copies: Floats

    @classmethod
    def of(cls, models: Sequence[Confusion]) -> "Units":
        """From models whose cells line up."""
        first = models[0]
        cells = first.cells
        unit: Ints
        weight: Floats
        if first.cluster is None:
            # Rows of unequal weight act like fewer equal rows with the same sum and sum of squares.
            weight = cells.squares / cells.weight
            unit, copies = np.arange(len(cells)), cells.weight / weight
        else:
            clusters, unit = np.unique(first.cluster, return_inverse=True)
            weight, copies = cells.weight, np.ones(len(clusters))
        return cls(first.size, unit, first.actual, [m.predicted for m in models], weight, copies)

    @cached_property
    def mass(self) -> Floats:
        """The weight of one copy of each unit."""
        return sum_by(self.unit, self.weight)

    @cached_property
    def parts(self) -> Parts:
        labels = np.stack([self.actual, *self.predicted])
        pairs, part = np.unique(self.unit * (self.size + 1) + labels, return_inverse=True)
        unit, code = np.divmod(pairs, self.size + 1)
        is_class = code < self.size
        unit, code = unit[is_class], code[is_class]

        def summed(column: Ints, amount: Floats) -> Floats:
            return sum_by(column, amount, len(pairs))[is_class]

        actual, *predicted = part.reshape(labels.shape)
        support, mass = summed(actual, self.weight), self.mass[unit]
        counts = [
            ClassCounts(
                summed(actual, self.weight * (actual == said)),
                support,
                summed(said, self.weight),
                mass,
            )
            for said in predicted
        ]
        return Parts(unit, code, self.copies[unit], counts)

    @cached_property
    def all_parts(self) -> Parts:
        """The parts, and one more for each class: the units that are only true negatives to it."""
        parts = self.parts

        def untouched(amount: Floats) -> Floats:
            whole = (self.copies * amount).sum()
            rest = whole - sum_by(parts.code, parts.copies * amount[parts.unit], self.size)
            return np.where(rest > 1e-14 * whole, rest, 0)

        weight = untouched(self.mass)
        mass = untouched(self.mass**2) / np.where(weight > 0, weight, np.inf)
        none = np.zeros(self.size)
        rest = ClassCounts(none, none, none, mass)
        return replace(
            parts,
            code=np.append(parts.code, np.arange(self.size)),
            copies=np.append(parts.copies, weight / np.where(mass > 0, mass, np.inf)),
            counts=[
                ClassCounts(*map(np.append, vars(each).values(), vars(rest).values()))
                for each in parts.counts
            ],
        )
