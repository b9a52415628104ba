"""The rank summary: where a class's own rows and the other rows fall among some cut points.

Slot 2j + 1 holds the scores equal to cut j, and the even slots those between, below and above the
cuts. When every own score is a cut, the order of every pair of an own and another row is known.
"""

from dataclasses import dataclass

import numpy as np

from classwise._common.arrays import Array, Floats, Ints
from classwise._inputs.weights import Weights


@dataclass(frozen=True)
class Side:
    """What each slot holds of the own rows, or of the others."""

    # The sums of the weights and, where there are weights, a second row with their squares.
    sums: Floats
    # Infinite in an empty slot.
    lowest: Floats

    @property
    def mass(self) -> Floats:
        mass: Floats = self.sums[0]
        return mass

    @property
    def squares(self) -> Floats:
        squares: Floats = self.sums[-1]
        return squares

    def __add__(self, other: "Side") -> "Side":
        return Side(self.sums + other.sums, np.minimum(self.lowest, other.lowest))


@dataclass(frozen=True)
class Ranks:
    cuts: Floats
    own: Side
    others: Side

    def __add__(self, other: "Ranks") -> "Ranks":
        return Ranks(self.cuts, self.own + other.own, self.others + other.others)

    @property
    def exact(self) -> bool:
        return not self.own.mass[::2].any()


def count_side(scores: Floats, weights: Weights, cuts: Floats | None) -> tuple[Floats, Side]:
    """Count scores into slots. Without cuts, each distinct score is one. `scores` may be sorted."""
    mass = weights.mass
    if mass is None:
        scores.sort()
    else:
        order = scores.argsort()
        scores = scores[order]
    if cuts is None:
        starts = run_starts(scores)
        cuts, filled = scores[starts], np.arange(1, 2 * len(starts), 2)
    else:
        edges = _edges(scores, cuts)
        (filled,) = (edges[1:] != edges[:-1]).nonzero()
        starts = edges[filled]
    lowest = np.full(2 * len(cuts) + 1, np.inf, scores.dtype)
    lowest[filled] = scores[starts]
    sums = np.zeros((1 if weights.weight is None else 2, len(lowest)))
    if mass is None:
        sums[0][filled] = np.concatenate([starts[1:], [len(scores)]]) - starts
    else:
        for line, amount in zip(sums, (mass, np.asarray(weights.squares)), strict=False):
            line[filled] = np.add.reduceat(amount[order], starts)
    return cuts, Side(sums, lowest)


def run_starts(ordered: Array) -> Ints:
    """Where each distinct value first occurs."""
    is_new = np.ones(len(ordered), bool)
    is_new[1:] = ordered[1:] != ordered[:-1]
    return is_new.nonzero()[0]


def slots_of(scores: Floats, cuts: Floats) -> Ints:
    """The slot of each score. Sorting first is several times quicker than searching for each."""
    order = scores.argsort()
    ordered = scores[order]
    slots = np.empty(len(scores), np.intp)
    if len(cuts) < len(scores):
        slots[order] = np.repeat(np.arange(2 * len(cuts) + 1), np.diff(_edges(ordered, cuts)))
    elif len(cuts):
        below = cuts.searchsorted(ordered)
        slots[order] = 2 * below + (cuts.take(below, mode="clip") == ordered)
    return slots


def _edges(ordered: Floats, cuts: Floats) -> Ints:
    """Where each slot starts among sorted scores, and where the last one ends."""
    edges = np.zeros(2 * len(cuts) + 2, np.intp)
    if len(ordered):
        edges[1:-1:2] = start = ordered.searchsorted(cuts)
        # Few cuts are met twice or more, so only those are searched for again.
        end = start + (ordered.take(start, mode="clip") == cuts)
        (tied,) = (ordered.take(end, mode="clip") == cuts).nonzero()
        end[tied] = ordered.searchsorted(cuts[tied], "right")
        edges[2:-1:2] = end
        edges[-1] = len(ordered)
    return edges
