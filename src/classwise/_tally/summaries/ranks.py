"""Each class's scores ranked against the rest, or all pooled, and counted into histograms."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import starmap
from operator import add
from typing import Generic, TypeVar

import numpy as np

from classwise._common.arrays import Floats, Ints, Mask, spans, threaded
from classwise._inputs.batch import Weights
from classwise._tally.rows.coded import BLOCK, Rows, Scores, Scoring
from classwise._tally.summaries.histograms import (
    ScoreHistogram,
    histogram,
    sorted_together,
    sorts_together,
)

_Part = TypeVar("_Part")

# Enough columns to use most of each cache line that is fetched.
_COLUMNS_AT_ONCE = 48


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
        """The scores that take part, and `positive_columns`."""
        scores, positives = scores_of(rows), self.positive_columns(rows)
        if self.pool is None:
            return scores.ranking(), positives
        is_all = len(self.pool) == len(scores.scoring.classes)
        return scores.pooled()[:, slice(None) if is_all else list(self.pool)], positives

    def positive_columns(self, rows: Rows) -> Ints:
        """Among the scores that take part, the column of each row's class, or -1.

        For multi-label rows, a mask over the columns instead.
        """
        return self._scoring(rows).positives(rows.actual)

    def unknown(self, rows: Rows) -> Mask | None:
        """The scores that are neither positives nor negatives, since their label is unknown."""
        return self._scoring(rows).unknown(rows.actual)

    def _scoring(self, rows: Rows) -> Scoring:
        scoring = scores_of(rows).scoring
        if self.pool is None or len(self.pool) == len(scoring.classes):
            return scoring
        return replace(scoring, classes=tuple(scoring.classes[at] for at in self.pool))

    def factors(self, rows: Rows) -> Floats | None:
        return None if self.balance is None else np.array(self.balance)[rows.actual]

    def weights(self, rows: Rows) -> Weights:
        factors = self.factors(rows)
        if factors is None:
            return rows.weights
        return Weights(rows.weights.count, Weights(factors, rows.weights.weight).mass)

    def positive_scores(self, rows: Rows) -> Iterator[tuple[Ints, Floats]]:
        """For each ranking, the positions and the scores of its positives."""
        scores, positives = self.entries(rows)
        if self.pool is not None:
            places, columns = positive_entries(positives)
            yield places, scores[places, columns]
            return
        for column, places in enumerate(_places_by_column(positives, scores.shape[1])):
            yield places, scores[:, column][places]


@dataclass(frozen=True)
class CountHistograms:
    one_vs_rest: OneVsRest
    # By default every positive's score is a threshold. Such histograms are exact but cannot merge.
    thresholds: Each[Floats] | None = None

    def __call__(self, rows: Rows) -> Each[ScoreHistogram]:
        count = self._by_column if self.one_vs_rest.pool is None else self._pooled
        of = self.one_vs_rest
        return Each(count(*of.entries(rows), of.weights(rows), of.unknown(rows)))

    def _by_column(
        self, scores: Floats, positives: Ints, weights: Weights, unknown: Mask | None
    ) -> list[ScoreHistogram]:
        width = scores.shape[1]
        places = _places_by_column(positives, width)

        def against_the_rest(column: int, values: Floats) -> ScoreHistogram:
            thresholds = None if self.thresholds is None else self.thresholds.parts[column]
            if unknown is None:
                return histogram(values, places[column], weights, thresholds)
            return _of_known(values, positives[:, column], weights, ~unknown[:, column], thresholds)

        def of_columns(part: slice) -> list[ScoreHistogram]:
            columns = enumerate(transposed(scores[:, part]), part.start)
            return list(starmap(against_the_rest, columns))

        step = min(
            _COLUMNS_AT_ONCE, 128 * BLOCK // max(scores[:, 0].nbytes, 1) or 1, -(-width // 2)
        )
        return [x for block in threaded(of_columns, spans(width, step), scores.size) for x in block]

    def _pooled(
        self, scores: Floats, positives: Ints, weights: Weights, unknown: Mask | None
    ) -> list[ScoreHistogram]:
        length, width = scores.shape
        if self.thresholds is None:
            places = positive_places(positives, width)
            if weights.mass is None and unknown is None and sorts_together(scores, len(places)):
                return [sorted_together(scores, places)]
            thresholds = np.unique(scores[np.divmod(places, width)])
        else:
            (thresholds,) = self.thresholds.parts

        def pooled(part: slice) -> ScoreHistogram:
            values, each = scores[part].flatten(), weights[part]
            if each.mass is not None:
                each = each[np.arange(len(values)) // width]
            if unknown is None:
                return histogram(values, positive_places(positives[part], width), each, thresholds)
            return _of_known(
                values, positives[part].ravel(), each, ~unknown[part].ravel(), thresholds
            )

        # Each part is searched for every threshold, so it must be much longer than their list.
        count = -(-scores.size // max(32 * BLOCK, 6 * len(thresholds)))
        parts = spans(length, -(-length // max(count, 1)))
        return [reduce(add, threaded(pooled, parts, scores.size))]


def _of_known(
    scores: Floats, is_positive: Ints, weights: Weights, known: Mask, thresholds: Floats | None
) -> ScoreHistogram:
    return histogram(scores[known], np.flatnonzero(is_positive[known]), weights[known], thresholds)


def scores_of(rows: Rows) -> Scores:
    assert rows.scores is not None
    return rows.scores


def positive_entries(positives: Ints) -> tuple[Ints, ...]:
    """The row and the column of each positive's score."""
    if positives.ndim > 1:
        return positives.nonzero()
    (places,) = (positives >= 0).nonzero()
    return places, positives[places].astype(np.intp)


def positive_places(positives: Ints, width: int) -> Ints:
    """The place of each positive's score among all scores, row after row."""
    if positives.ndim > 1:
        return np.flatnonzero(positives)
    places = np.arange(0, len(positives) * width, width)
    places += positives
    return places if positives.min(initial=0) >= 0 else places[positives >= 0]


def _places_by_column(positives: Ints, width: int) -> Sequence[Ints]:
    if positives.ndim > 1:
        return [np.flatnonzero(marks) for marks in np.ascontiguousarray(positives.T)]
    order = positives.argsort(kind="stable")
    return np.split(order, positives[order].searchsorted(np.arange(width)))[1:]


def transposed(scores: Floats) -> Floats:
    """The transpose, copied a few rows at a time so that each cache line is fetched once."""
    columns = np.empty(scores.shape[::-1], scores.dtype)
    step = max(512, BLOCK // max(scores.strides[0], 1)) if len(columns) > 1 else len(scores)
    for part in spans(len(scores), step):
        columns[:, part] = scores[part].T
    return columns
