"""How much each row moves a rank metric. For AUC, the variance of that is DeLong's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from classwise._common.arrays import Floats, Ints, divide, spans, threaded
from classwise._inference.scores.rankings import Rankings
from classwise._metrics.score_kinds import Ranked, Shares
from classwise._tally.rows.coded import Rows
from classwise._tally.summaries.contests import Contests, transposed
from classwise._tally.summaries.ranks import slots_of


@dataclass(frozen=True)
class Mix:
    """An average of contests."""

    shares: Floats
    # What an own row of each contest adds besides.
    pull: Floats


@dataclass(frozen=True, eq=False)
class Influence:
    """Terms of the rows for some of the figures, which are the contests and then their averages."""

    contests: Contests
    cuts: Sequence[Floats]
    # For each contest and slot: a line for the other rows, then one for the own rows.
    tables: Sequence[Floats]
    mixes: Sequence[Mix]
    lines: Ints

    def __call__(self, rows: Rows) -> Floats:
        terms = self.of_scores(rows)
        return np.vstack([terms, self.averages(rows, terms)])[self.lines]

    def of_scores(self, rows: Rows) -> Floats:
        """What each score adds to its contest: a line for each column."""
        scores, own = self.contests.entries(rows)
        terms = np.empty(scores.shape[::-1])
        for column, values in enumerate(transposed(scores)):
            contest = column if self.contests.pool is None else 0
            table, slots = self.tables[contest], slots_of(values, self.cuts[contest])
            slots[own == column] += table.shape[1]
            table.take(slots, out=terms[column], mode="clip")
        factors = self.contests.factors(rows)
        return terms if factors is None else terms * factors

    def averages(self, rows: Rows, terms: Floats) -> Floats:
        if self.contests.pool is not None:
            return np.asarray(terms.sum(axis=0, keepdims=True))
        own = self.contests.own_columns(rows)
        return np.array(
            [np.einsum("i,ij", m.shares, terms) + np.append(m.pull, 0)[own] for m in self.mixes]
        )


def slopes(metric: Ranked, s: Shares, total: float) -> Floats:
    """The table of an `Influence`, for a source whose rows weigh `total`."""
    credit = metric.formula(s)
    own, others = metric.slopes(s)
    return np.stack([others, own + (credit - (s.own * credit).sum()) / s.own_mass]) * total


def variances(influence: Influence, rankings: Rankings) -> Floats:
    """Of each contest and average, when the rows are independent.

    The counts give every variance as if a row's scores were independent too. How far they move
    together is one ratio for each figure, which a sample of the rows gives without another pass.
    """
    confusion = rankings.scored.confusion
    total = confusion.counts.total
    apart = np.array(
        [
            np.einsum("i,i,i", ranks.others.squares, table[0], table[0])
            + np.einsum("i,i,i", ranks.own.squares, table[1], table[1])
            for ranks, table in zip(rankings.ranks, influence.tables, strict=True)
        ]
    )
    rows = rankings.scored.source.summary(rankings.sample_rows).rows
    assert rows.weights.count is not None
    # Each class's sample stands for all its rows.
    whole = np.bincount(confusion.actual, confusion.cells.squares, confusion.size)
    sampled = np.bincount(rows.actual, rows.weights.count, confusion.size)
    squares = rows.weights.count * divide(whole, sampled)[rows.actual] / total / total

    def summed(part: slice) -> Floats:
        terms = influence.of_scores(rows[part])
        lines = np.vstack([terms, influence.averages(rows[part], terms)])
        sums: Floats = np.einsum("ij,ij,j->i", lines, lines, squares[part])
        return sums

    halves = spans(len(rows), -(-len(rows) // 2) if len(rows) > 2000 else len(rows))
    sums = np.sum(threaded(summed, halves, len(rows) * confusion.size), axis=0)
    by_column, together = np.split(sums, [-len(influence.mixes)])
    apart = apart / total / total
    means = []
    for mix, joint in zip(influence.mixes, together, strict=True):
        expected = (mix.shares**2 * by_column).sum()
        means.append(joint * (mix.shares**2 @ apart / expected if expected > 0 else 1))
    return np.append(apart, means)
