"""The rank summary: where a class's own rows and the other rows fall among some cut points.

Slot 2j + 1 holds the scores equal to cut j, and the even slots those between, below and above the
cuts. When every own score is a cut, the order of every pair of an own and another row is known.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Generic, TypeVar

import numpy as np

from classwise._common.arrays import Array, Floats, Ints, spans, threaded
from classwise._inputs.weights import Weights
from classwise._tally.rows.coded import Rows
from classwise._tally.rows.scores import BLOCK, Scores


@dataclass(frozen=True)
class SlotCounts:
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

    def __add__(self, other: "SlotCounts") -> "SlotCounts":
        return SlotCounts(self.sums + other.sums, np.minimum(self.lowest, other.lowest))


@dataclass(frozen=True)
class Ranks:
    cuts: Floats
    own: SlotCounts
    others: SlotCounts

    def __add__(self, other: "Ranks") -> "Ranks":
        return Ranks(self.cuts, self.own + other.own, self.others + other.others)

    @property
    def exact(self) -> bool:
        return not self.own.mass[::2].any()


def count_slots(scores: Floats, weights: Weights, cuts: Floats | None) -> tuple[Floats, SlotCounts]:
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
    return cuts, SlotCounts(sums, lowest)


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


_Part = TypeVar("_Part")

# As many float32 columns as one cache line holds.
_COLUMNS_AT_ONCE = 16


@dataclass(frozen=True, eq=False)
class Each(Generic[_Part]):
    """A summary for each ranking."""

    parts: list[_Part]

    def __add__(self, other: "Each[_Part]") -> "Each[_Part]":
        return Each(list(map(add, self.parts, other.parts)))


@dataclass(frozen=True)
class OneVsRest:
    """A ranking for each score column, its class against the rest; or one for all, pooled."""

    # The columns that are pooled, if any.
    pool: tuple[int, ...] | None = None
    # A factor on the weights of each class's rows.
    balance: tuple[float, ...] | None = None

    def entries(self, rows: Rows) -> tuple[Floats, Ints]:
        """The scores that take part, and `own_columns`."""
        scores, own = scores_of(rows), self.own_columns(rows)
        if self.pool is None:
            return scores.ranking(), own
        is_all = len(self.pool) == len(scores.scoring.classes)
        return scores.pooled()[:, slice(None) if is_all else list(self.pool)], own

    def own_columns(self, rows: Rows) -> Ints:
        """Among the scores that take part, the column of each row's class, or -1.

        For several labels a row, a mark in each of its columns instead.
        """
        scoring = scores_of(rows).scoring
        if self.pool is not None:
            scoring = replace(scoring, classes=tuple(scoring.classes[at] for at in self.pool))
        if scoring.sets is not None:
            return scoring.sets.marks(rows.actual, scoring.classes)  # type: ignore[return-value]
        return scoring.columns_of(rows.actual)

    def factors(self, rows: Rows) -> Floats | None:
        return None if self.balance is None else np.array(self.balance)[rows.actual]

    def weights(self, rows: Rows) -> Weights:
        factors = self.factors(rows)
        if factors is None:
            return rows.weights
        return Weights(rows.weights.count, Weights(factors, rows.weights.weight).mass)

    def own_scores(self, rows: Rows) -> Iterator[tuple[Ints, Floats]]:
        """For each ranking, the places of its own rows and their scores."""
        scores, own = self.entries(rows)
        if self.pool is not None:
            places, columns = _own_entries(own)
            yield places, scores[places, columns]
            return
        for column, its_own in enumerate(_places_by_column(own, scores.shape[1])):
            yield its_own, scores[:, column][its_own]


@dataclass(frozen=True)
class CountRanks:
    one_vs_rest: OneVsRest
    # Without cuts, every own score is one. Such summaries are exact, and cannot be added.
    cuts: Each[Floats] | None = None

    def __call__(self, rows: Rows) -> Each[Ranks]:
        scores, own = self.one_vs_rest.entries(rows)
        weights = self.one_vs_rest.weights(rows)
        length, width = scores.shape

        def own_side(ranking: int, places: Ints, values: Floats) -> tuple[Floats, SlotCounts]:
            cuts = None if self.cuts is None else self.cuts.parts[ranking]
            return count_slots(values, weights[places], cuts)

        def against_the_rest(part: slice) -> list[Ranks]:
            found = []
            for column, values in enumerate(transposed(scores[:, part]), part.start):
                cuts, side = own_side(column, owns[column], values[owns[column]])
                others = _without(values, weights, owns[column])
                found.append(Ranks(cuts, side, count_slots(*others, cuts)[1]))
            return found

        if self.one_vs_rest.pool is None:
            owns = _places_by_column(own, width)
            step = min(_COLUMNS_AT_ONCE, 64 * BLOCK // max(length, 1) or 1, -(-width // 2))
            blocks = threaded(against_the_rest, spans(width, step), scores.size)
            return Each([ranks for block in blocks for ranks in block])
        cuts, side = own_side(0, *next(self.one_vs_rest.own_scores(rows)))

        def pooled(part: slice) -> SlotCounts:
            values, each = scores[part].flatten(), weights[part]
            if each.mass is not None:
                each = each[np.arange(len(values)) // width]
            places, columns = _own_entries(own[part])
            return count_slots(*_without(values, each, places * width + columns), cuts)[1]

        # Each part is searched for every cut, so parts must be large beside the cuts.
        parts = spans(length, max(32 * BLOCK, 5 * len(cuts)) // width)
        return Each([Ranks(cuts, side, reduce(add, threaded(pooled, parts, scores.size)))])


def scores_of(rows: Rows) -> Scores:
    assert rows.scores is not None
    return rows.scores


def _own_entries(own: Ints) -> tuple[Ints, ...]:
    """The row and the column of each own score."""
    if own.ndim > 1:
        return own.nonzero()
    (places,) = (own >= 0).nonzero()
    return places, own[places]


def _places_by_column(own: Ints, width: int) -> Sequence[Ints]:
    if own.ndim > 1:
        return [np.flatnonzero(marks) for marks in np.ascontiguousarray(own.T)]
    order = own.argsort(kind="stable")
    return np.split(order, own[order].searchsorted(np.arange(width)))[1:]


def _without(scores: Floats, weights: Weights, places: Ints) -> tuple[Floats, Weights]:
    """All but some places, which are in order. `scores` is overwritten."""
    if weights.mass is not None:
        kept = np.delete(np.arange(len(scores)), places)
        return scores[kept], weights[kept]
    # Moving the last scores into the holes is quicker than copying the rest.
    length = len(scores) - len(places)
    holes = places.searchsorted(length)
    scores[places[:holes]] = np.delete(scores[length:], places[holes:] - length)
    return scores[:length], weights


def transposed(scores: Floats) -> Floats:
    """The transpose, copied a few rows at a time so that each cache line is fetched once."""
    columns = np.empty(scores.shape[::-1], scores.dtype)
    for part in spans(len(scores), 512 if len(columns) > 1 else len(scores)):
        columns[:, part] = scores[part].T
    return columns
