"""Which scores are ranked against which, and the summariser that counts them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Generic, TypeVar

import numpy as np

from classwise._common.arrays import Floats, Ints, spans, threaded
from classwise._inputs.weights import Weights
from classwise._tally.rows.coded import Rows
from classwise._tally.rows.scores import BLOCK, Scores
from classwise._tally.summaries.ranks import Ranks, Side, count_side

_Part = TypeVar("_Part")

# As many float32 columns as one cache line holds.
_COLUMNS_AT_ONCE = 16


@dataclass(frozen=True, eq=False)
class Each(Generic[_Part]):
    """A summary for each contest."""

    parts: list[_Part]

    def __add__(self, other: "Each[_Part]") -> "Each[_Part]":
        return Each(list(map(add, self.parts, other.parts)))


@dataclass(frozen=True)
class Contests:
    """A contest for each score column, its class against the rest; or one for all, pooled."""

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
        """Among the scores that take part, the column of each row's class, or -1."""
        scoring = scores_of(rows).scoring
        if self.pool is not None:
            scoring = replace(scoring, classes=tuple(scoring.classes[at] for at in self.pool))
        return scoring.columns_of(rows.actual)

    def factors(self, rows: Rows) -> Floats | None:
        return None if self.balance is None else np.array(self.balance)[rows.actual]

    def weights(self, rows: Rows) -> Weights:
        factors = self.factors(rows)
        if factors is None:
            return rows.weights
        return Weights(rows.weights.count, Weights(factors, rows.weights.weight).mass)

    def own_scores(self, rows: Rows) -> Iterator[tuple[Ints, Floats]]:
        """For each contest, the places of its own rows and their scores."""
        scores, own = self.entries(rows)
        if self.pool is not None:
            (places,) = (own >= 0).nonzero()
            yield places, scores[places, own[places]]
            return
        for column, its_own in enumerate(_places_by_column(own, scores.shape[1])):
            yield its_own, scores[:, column][its_own]


@dataclass(frozen=True)
class CountRanks:
    contests: Contests
    # Without cuts, every own score is one. Such summaries are exact, and cannot be added.
    cuts: Each[Floats] | None = None

    def __call__(self, rows: Rows) -> Each[Ranks]:
        scores, own = self.contests.entries(rows)
        weights = self.contests.weights(rows)
        length, width = scores.shape

        def own_side(contest: int, places: Ints, values: Floats) -> tuple[Floats, Side]:
            cuts = None if self.cuts is None else self.cuts.parts[contest]
            return count_side(values, weights[places], cuts)

        def against_the_rest(part: slice) -> list[Ranks]:
            found = []
            for column, values in enumerate(transposed(scores[:, part]), part.start):
                cuts, side = own_side(column, owns[column], values[owns[column]])
                others = _without(values, weights, owns[column])
                found.append(Ranks(cuts, side, count_side(*others, cuts)[1]))
            return found

        if self.contests.pool is None:
            owns = _places_by_column(own, width)
            step = min(_COLUMNS_AT_ONCE, 64 * BLOCK // max(length, 1) or 1, -(-width // 2))
            blocks = threaded(against_the_rest, spans(width, step), scores.size)
            return Each([ranks for block in blocks for ranks in block])
        cuts, side = own_side(0, *next(self.contests.own_scores(rows)))

        def pooled(part: slice) -> Side:
            values, each = scores[part].flatten(), weights[part]
            if each.mass is not None:
                each = each[np.arange(len(values)) // width]
            (places,) = (own[part] >= 0).nonzero()
            return count_side(*_without(values, each, places * width + own[part][places]), cuts)[1]

        # Each part is searched for every cut, so parts must be large beside the cuts.
        parts = spans(length, max(32 * BLOCK, 5 * len(cuts)) // width)
        return Each([Ranks(cuts, side, reduce(add, threaded(pooled, parts, scores.size)))])


def scores_of(rows: Rows) -> Scores:
    assert rows.scores is not None
    return rows.scores


def _places_by_column(own: Ints, width: int) -> Sequence[Ints]:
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
