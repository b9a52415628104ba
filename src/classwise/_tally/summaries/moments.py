"""The means of some terms that every row has, and what their variances need."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from classwise._common.arrays import Floats, Ints, spans, threaded
from classwise._tally.rows.coded import Pair, Rows
from classwise._tally.rows.scores import BLOCK

# From some rows to a table with a line for each figure and an entry for each row. It must pickle.
Terms = Callable[[Rows], Floats]


@dataclass(frozen=True)
class Moments:
    """Sums over the rows. The first line is for a term that is always 1, the rest for the terms."""

    # Each term times the weight, times the squared weight, and squared times the squared weight.
    sums: Floats
    # The clusters that occur, and a column for each with its sums of term times weight.
    clusters: Ints | None = None
    by_cluster: Floats | None = None

    def __add__(self, other: "Moments") -> "Moments":
        return _joined([self, other])

    @property
    def mean(self) -> Floats:
        mean: Floats = self.sums[1:, 0] / self.sums[0, 0]
        return mean

    @property
    def variance(self) -> Floats:
        """Of each mean, over draws of rows or else of clusters; not corrected for few draws."""
        if self.by_cluster is None:
            return self.row_variance
        gaps = (self.by_cluster[1:] - self.mean[:, None] * self.by_cluster[0]) / self.sums[0, 0]
        variance: Floats = np.einsum("ij,ij->i", gaps, gaps)
        return variance

    @property
    def row_variance(self) -> Floats:
        """As if the rows were independent."""
        mean, (_, first, second) = self.mean, self.sums.T / self.sums[0, 0] / self.sums[0, 0]
        return np.asarray(np.maximum(second[1:] - 2 * mean * first[1:] + mean**2 * first[0], 0))


@dataclass(frozen=True)
class SumTerms:
    terms: Terms
    # How many scores to work on at once.
    block: int = BLOCK

    def __call__(self, rows: Rows) -> Moments:
        return _moments(rows, lambda at: self.terms(rows[at]), self.block)


@dataclass(frozen=True)
class SumChanges:
    """The moments of the candidate's terms less the baseline's."""

    baseline: SumTerms
    candidate: SumTerms

    def __call__(self, pair: Pair) -> Moments:
        def changes(at: slice | Ints) -> Floats:
            before = self.baseline.terms(pair.baseline[at])
            return self.candidate.terms(pair.candidate[at]) - before

        return _moments(pair.baseline, changes, self.baseline.block)


def _moments(rows: Rows, terms: Callable[[slice | Ints], Floats], block: int) -> Moments:
    width = 1 if rows.scores is None else rows.scores.values.shape[1]
    parts: Sequence[slice | Ints] = spans(len(rows), block // width)
    if rows.cluster is not None:
        # In the order of the clusters, each part has sums for only a few of them.
        order = rows.cluster.argsort(kind="stable")
        parts = [order[part] for part in parts]

    def summed(at: slice | Ints) -> Moments:
        table, weights = terms(at), rows.weights[at]
        ones = np.ones(table.shape[1])
        table = np.vstack([ones, table])
        mass, squares = (ones if each is None else each for each in (weights.mass, weights.squares))
        # einsum, because a matrix product would start threads of its own.
        sums = [np.einsum("ij,j->i", table, each) for each in (mass, squares)]
        sums.append(np.einsum("ij,ij,j->i", table, table, squares))
        if rows.cluster is None:
            return Moments(np.column_stack(sums))
        clusters, starts = np.unique(rows.cluster[at], return_index=True)
        return Moments(np.column_stack(sums), clusters, np.add.reduceat(table * mass, starts, 1))

    return _joined(threaded(summed, parts, len(rows) * width))


def _joined(parts: Sequence[Moments]) -> Moments:
    sums = np.sum([part.sums for part in parts], axis=0)
    if parts[0].clusters is None:
        return Moments(sums)
    clusters = np.unique(np.concatenate([np.asarray(part.clusters) for part in parts]))
    by_cluster = np.zeros((len(sums), len(clusters)))
    for part in parts:
        by_cluster[:, clusters.searchsorted(np.asarray(part.clusters))] += np.asarray(
            part.by_cluster
        )
    return Moments(sums, clusters, by_cluster)
