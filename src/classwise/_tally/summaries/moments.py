"""The means of some terms that every row has, and what their variances need."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from classwise._common.arrays import Floats, Ints, spans, threaded
from classwise._tally.rows.coded import Pair, Rows
from classwise._tally.rows.scores import rows_in_block
from classwise._tally.summaries.ranks import run_starts

# From some rows to a table with a line for each figure and an entry for each row. It must pickle.
Terms = Callable[[Rows], Floats]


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
        return _moments(rows, lambda at: self.terms(rows[at]))


@dataclass(frozen=True)
class SumChanges:
    """The moments of the candidate's terms less the baseline's."""

    baseline: SumTerms
    candidate: SumTerms

    def __call__(self, pair: Pair) -> Moments:
        def changes(at: slice | Ints) -> Floats:
            before = self.baseline.terms(pair.baseline[at])
            return self.candidate.terms(pair.candidate[at]) - before

        return _moments(pair.baseline, changes)


def _moments(rows: Rows, terms: Callable[[slice | Ints], Floats]) -> Moments:
    width = 1 if rows.scores is None else rows.scores.values.shape[1]
    parts: Sequence[slice | Ints] = spans(len(rows), rows_in_block(width))
    if rows.design:
        # In the order of the keys, each part has sums for only a few of them.
        order = np.lexsort(list(rows.design.values()))
        parts = [order[part] for part in parts]

    def summed(at: slice | Ints) -> Moments:
        table, weights = terms(at), rows.weights[at]
        mass, squares, sums = weights.mass, weights.squares, np.empty((len(table) + 1, 3))
        # einsum, because a matrix product would start threads of its own.
        if mass is None or squares is None:
            mass, sums[0] = np.ones(table.shape[1]), table.shape[1]
            sums[1:, :2] = np.einsum("ij->i", table)[:, None]
            sums[1:, 2] = np.einsum("ij,ij->i", table, table)
        else:
            sums[0] = mass.sum(), squares.sum(), squares.sum()
            sums[1:, 0], sums[1:, 1] = (np.einsum("ij,j->i", table, x) for x in (mass, squares))
            sums[1:, 2] = np.einsum("ij,ij,j->i", table, table, squares)
        if not rows.design:
            return Moments(sums, {}, np.empty((len(sums), 0)))
        keys = {role: key[at] for role, key in rows.design.items()}
        starts = run_starts(_packed(keys))
        keys = {role: key[starts] for role, key in keys.items()}
        return Moments(sums, keys, np.add.reduceat(np.vstack([mass, table * mass]), starts, 1))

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
