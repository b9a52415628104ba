"""What each row adds to the metrics of a ranking, from which their variances come."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from classwise._common.arrays import Floats, Ints, divide, spans, threaded
from classwise._metrics.score_kinds import Ranked, RankShares
from classwise._tally.counts.confusion import Confusion
from classwise._tally.rows.coded import Rows
from classwise._tally.rows.scores import rows_in_block
from classwise._tally.summaries.ranks import OneVsRest, Ranks, own_entries, transposed
from classwise._tally.summaries.slots import SlotFinder


@dataclass(frozen=True)
class CurveAverage:
    """An average over the classes' curves."""

    shares: Floats
    # The extra influence of each curve's positives, through their class's weight in the average.
    pull: Floats


@dataclass(frozen=True, eq=False)
class Influence:
    """Each row's influence on several metrics at once, since binning is most of the work.

    A metric's figures are those of its curves, and then their averages.
    """

    one_vs_rest: OneVsRest
    find_bins: SlotFinder
    # By metric and bin: the influence of a negative, and then that of a positive.
    tables: Floats
    # By metric and curve: the sum of the rows' squared influence.
    squares: Floats
    averages: Sequence[Sequence[CurveAverage]]
    # The figures that are wanted of each metric.
    lines: Ints

    @classmethod
    def of(
        cls,
        one_vs_rest: OneVsRest,
        ranks: Sequence[Ranks],
        averages: Mapping[Ranked, Sequence[CurveAverage]],
        lines: Ints,
        total: float,
    ) -> "Influence":
        """Tabulate the influence in each bin, for rows whose weights sum to `total`."""
        ends = np.cumsum([2 * len(each.cuts) + 2 for each in ranks])
        tables, weights = np.zeros((len(averages), 2, ends[-1])), np.zeros((2, ends[-1]))
        starts = np.append(0, ends[:-1])
        for each, start, end in zip(ranks, starts.tolist(), (ends - 1).tolist(), strict=True):
            shares = RankShares(each)
            if shares.own_mass > 0 and shares.negative_mass > 0:
                weights[:, start:end] = each.others.squares, each.own.squares
                tables[:, :, start:end] = [_slopes(metric, shares) for metric in averages]
        tables *= total
        squares = np.add.reduceat(np.einsum("mij,mij,ij->mj", tables, tables, weights), starts, 1)
        finder = SlotFinder([each.cuts for each in ranks])
        return cls(one_vs_rest, finder, tables, squares, list(averages.values()), lines)

    def __call__(self, rows: Rows) -> Floats:
        terms = self._by_column(rows).take(self.lines, axis=1)
        return terms.reshape(len(self.tables) * len(self.lines), len(rows))

    def variances(self, sample: Rows, confusion: Confusion) -> Floats:
        """The variances of each metric's figures on independent rows (DeLong et al., 1988).

        The counts give each variance as if a row's scores were independent of each other. A sample
        of rows gives the factor that corrects for their correlation, which saves a pass.
        """
        assert sample.weights.count is not None
        total = confusion.counts.total
        # Each class's sample stands for all its rows.
        whole = np.bincount(confusion.actual, confusion.cells.squares, confusion.size)
        sampled = np.bincount(sample.actual, sample.weights.count, confusion.size)
        squares = sample.weights.count * divide(whole, sampled)[sample.actual] / total / total

        def summed(part: slice) -> Floats:
            terms = self._by_column(sample[part])
            sums: Floats = np.einsum("mij,mij,j->mi", terms, terms, squares[part])
            return sums

        parts = spans(len(sample), rows_in_block(confusion.size))
        sums = np.sum(threaded(summed, parts, 4 * len(sample) * confusion.size), axis=0)
        by_column, together = np.split(sums, [-len(self.averages[0])], axis=1)
        apart = self.squares / total / total
        shares = np.array([[average.shares**2 for average in each] for each in self.averages])
        sampled, counted = ((shares * each[:, None]).sum(axis=2) for each in (by_column, apart))
        return np.hstack([apart, together * np.nan_to_num(divide(counted, sampled), nan=1)])

    def _by_column(self, rows: Rows) -> Floats:
        """For each metric, a line of terms for each score column and then for each average."""
        scores, positives = self.one_vs_rest.entries(rows)
        bins, width = self.find_bins(transposed(scores)), scores.shape[1]
        places, columns = own_entries(positives)
        bins[columns, places] += self.tables.shape[2]
        factors = self.one_vs_rest.factors(rows)
        if (unknown := self.one_vs_rest.unknown(rows)) is not None:
            factors = ~unknown.T * (1.0 if factors is None else factors)
        terms = np.empty((len(self.tables), width + len(self.averages[0]), len(rows)))
        for lines, table, averages in zip(terms, self.tables, self.averages, strict=True):
            by_column = table.take(bins, out=lines[:width], mode="clip")
            if factors is not None:
                by_column *= factors
            for line, average in zip(lines[width:], averages, strict=True):
                np.einsum("i,ij->j", np.broadcast_to(average.shares, width), by_column, out=line)
                if average.pull.any():
                    line += np.bincount(places, average.pull[columns], len(rows))
        return terms


def _slopes(metric: Ranked, s: RankShares) -> tuple[Floats, Floats]:
    credit = metric.formula(s)
    positives, negatives = metric.slopes(s)
    return negatives, positives + (credit - (s.positives * credit).sum()) / s.own_mass
