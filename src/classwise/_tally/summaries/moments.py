"""Sums over the rows: the moments of per-row terms such as log loss, and confidence bins."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from classwise._common.arrays import Floats, Ints, Mask, run_starts, spans, threaded, top_columns
from classwise._inputs.batch import Weights
from classwise._tally.counts.confusion import Cells, count_cells
from classwise._tally.rows.coded import BLOCK, Pair, Rows, rows_in_block
from classwise._tally.summaries.ranks import Each, scores_of

# From some rows to a table with a line for each figure and an entry for each row. It must pickle.
Terms = Callable[[Rows], Floats]


class TiledTerms(ABC):
    """`Terms` with a line for each class, made a few lines at a time so as to stay in the cache."""

    @abstractmethod
    def tiles(self, rows: Rows) -> Iterator[Floats]:
        """Consecutive parts of a table by metric, line and row."""

    def __call__(self, rows: Rows) -> Floats:
        return np.concatenate(np.hstack([*self.tiles(rows)]))

    @abstractmethod
    def rows_in_block(self, width: int) -> int: ...


@dataclass(frozen=True)
class Moments:
    """Sums over the rows. The first line is for a term that is always 1, the rest for the terms."""

    # Each term times the weight, times the squared weight, and squared times the squared weight.
    sums: Floats
    # Each distinct entry of the design's keys, and a column for it with its sums of term times
    # weight. Without keys there is no column.
    keys: Mapping[str, Ints]
    by_key: Floats

    def __add__(self, other: "Moments") -> "Moments":
        return _joined([self, other])

    @property
    def mean(self) -> Floats:
        mean: Floats = self.sums[1:, 0] / self.sums[0, 0]
        return mean

    @property
    def influence(self) -> Floats:
        """The influence on each mean of the rows of each distinct key."""
        return np.asarray((self.by_key[1:] - self.mean[:, None] * self.by_key[0]) / self.sums[0, 0])

    @property
    def row_variance(self) -> Floats:
        """The sum of the rows' squared influence: each mean's variance, were they independent."""
        mean, (_, first, second) = self.mean, self.sums.T / self.sums[0, 0] / self.sums[0, 0]
        return np.asarray(np.maximum(second[1:] - 2 * mean * first[1:] + mean**2 * first[0], 0))


@dataclass(frozen=True)
class SumTerms:
    terms: Terms

    def __call__(self, rows: Rows) -> Moments:
        return _moments(rows, self.terms, lambda at: self.tiles(rows[at]))

    def tiles(self, rows: Rows) -> Iterator[Floats]:
        terms = self.terms
        return terms.tiles(rows) if isinstance(terms, TiledTerms) else iter([terms(rows)[None]])


@dataclass(frozen=True)
class SumChanges:
    """The moments of the candidate's terms less the baseline's."""

    baseline: SumTerms
    candidate: SumTerms

    def __call__(self, pair: Pair) -> Moments:
        def changes(at: slice | Ints) -> Iterator[Floats]:
            sides = self.baseline.tiles(pair.baseline[at]), self.candidate.tiles(pair.candidate[at])
            return (after - before for before, after in zip(*sides, strict=True))

        return _moments(pair.baseline, self.baseline.terms, changes)


def _moments(
    rows: Rows, terms: Terms, tiles: Callable[[slice | Ints], Iterator[Floats]]
) -> Moments:
    width = 1 if rows.scores is None else rows.scores.values.shape[1]
    block = terms.rows_in_block if isinstance(terms, TiledTerms) else rows_in_block
    parts: Sequence[slice | Ints] = spans(len(rows), block(width))
    if rows.design:
        # In the order of the keys, each part has sums for only a few of them.
        order = np.lexsort(list(rows.design.values()))
        parts = [order[part] for part in parts]

    def summed(at: slice | Ints) -> Moments:
        weights = rows.weights[at]
        mass, squares = weights.mass, weights.squares
        keys = {role: key[at] for role, key in rows.design.items()}
        starts = run_starts(_packed(keys)) if keys else np.arange(0)

        def of_tile(table: Floats) -> Floats:
            sums = np.empty((*table.shape[:2], 3 + len(starts)))
            # einsum, because a matrix product would start threads of its own.
            if mass is None or squares is None:
                sums[..., 0] = sums[..., 1] = np.einsum("mij->mi", table)
                sums[..., 2] = np.einsum("mij,mij->mi", table, table)
            else:
                sums[..., 0], sums[..., 1] = (
                    np.einsum("mij,j->mi", table, x) for x in (mass, squares)
                )
                sums[..., 2] = np.einsum("mij,mij,j->mi", table, table, squares)
            if keys:
                sums[..., 3:] = np.add.reduceat(table if mass is None else table * mass, starts, 2)
            return sums

        ones = of_tile(np.ones((1, 1, len(rows.actual[at]))))
        sums = np.vstack([*ones, *np.hstack([*map(of_tile, tiles(at))])])
        return Moments(sums[:, :3], {role: key[starts] for role, key in keys.items()}, sums[:, 3:])

    return _joined(threaded(summed, parts, len(rows) * width))


def distinct(keys: Mapping[str, Ints]) -> tuple[dict[str, Ints], Ints]:
    """The distinct entries of some keys, and the place of each entry among those."""
    _, first, place = np.unique(_packed(keys), return_index=True, return_inverse=True)
    return {role: key[first] for role, key in keys.items()}, place


def _packed(keys: Mapping[str, Ints]) -> Ints:
    sizes = [int(key.max(initial=0)) + 1 for key in keys.values()]
    return np.asarray(np.ravel_multi_index(tuple(keys.values()), sizes))


def _joined(parts: Sequence[Moments]) -> Moments:
    sums, first = np.sum([part.sums for part in parts], axis=0), parts[0]
    if not first.keys or len(parts) == 1:
        return Moments(sums, first.keys, first.by_key)
    keys, place = distinct({x: np.concatenate([p.keys[x] for p in parts]) for x in first.keys})
    by_key = np.zeros((len(sums), place.max(initial=-1) + 1))
    ends = np.cumsum([part.by_key.shape[1] for part in parts])
    for part, places in zip(parts, np.split(place, ends[:-1]), strict=True):
        by_key[:, places] += part.by_key
    return Moments(sums, keys, by_key)


# Rows counted by how confident the model was, and by whether it was right.


BINS = 15


@dataclass(frozen=True)
class CountConfidence:
    """Count rows into cells keyed by "bin", "right" and the design's keys.

    It gives two aligned sets of cells: one with the rows' weights, and one with each weight times
    the distance between the row's confidence and its outcome.
    """

    # Whether to read the confidence column, rather than the top probability.
    given: bool
    # Between two classes: bin this class's probability, against whether the row is of the class.
    positive: int | None = None

    def __call__(self, rows: Rows) -> Each[Cells]:
        confidence, right = self.answers(rows)
        keys = {"bin": bin_of(confidence), "right": right.view(np.int8), **rows.design}
        distance = Weights(np.abs(right - confidence), rows.weights.weight).mass
        weights = rows.weights, Weights(rows.weights.count, distance)
        return Each([count_cells(keys, each) for each in weights])

    def answers(self, rows: Rows) -> tuple[Floats, Mask]:
        """Each row's confidence, and whether the answer that it belongs to is right."""
        if self.positive is not None:
            return self._of_positive(rows, self.positive)
        if self.given:
            is_right = rows.actual == rows.predicted if rows.was_right is None else rows.was_right
            return np.asarray(rows.confidence, float), is_right
        scores = scores_of(rows)
        is_right, confidence = np.empty(len(rows), bool), np.empty(len(rows))
        own = scores.scoring.columns_of(rows.actual)

        def fill(part: slice) -> None:
            shares = scores[part].narrow_probabilities()
            top = top_columns(shares)
            is_right[part] = top == own[part]
            confidence[part] = shares.take(np.arange(0, shares.size, shares.shape[1]) + top)

        threaded(fill, spans(len(rows), BLOCK // scores.values.shape[1]), scores.values.size)
        return confidence, is_right

    def _of_positive(self, rows: Rows, code: int) -> tuple[Floats, Mask]:
        is_positive = rows.actual == code
        if self.given:
            confidence, is_right = CountConfidence(given=True).answers(rows)
            return np.where(is_right == is_positive, confidence, 1 - confidence), is_positive
        scores = scores_of(rows)
        return scores.probabilities()[:, scores.scoring.classes.index(code)], is_positive


def bin_of(confidence: Floats) -> Ints:
    """A bin holds its upper edge, also when float32 has rounded 0.6 to a little more."""
    return np.asarray(np.clip(confidence * BINS - 1e-6, 0, BINS - 1), np.int8)
