"""The variances and effective sizes of AUC and average precision, from each row's influence."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from classwise._common.arrays import Floats, Ints, divide, spans, threaded
from classwise._inference.analysis import Values
from classwise._inference.design import EffectiveSizes
from classwise._inference.scores.curves import CurveAverage, CurveSummaries, CurveValues
from classwise._inference.scores.figures import Summarisers
from classwise._inference.scores.intervals import ScoreEstimate
from classwise._metrics.kinds import CurveMetric, CurveShares
from classwise._metrics.registry import Measure
from classwise._tally.counts.confusion import Confusion
from classwise._tally.rows.coded import Rows, rows_in_block
from classwise._tally.summaries.moments import SumTerms
from classwise._tally.summaries.ranks import (
    BinFinder,
    CountHistograms,
    OneVsRest,
    ScoreHistogram,
    positive_entries,
    transposed,
)


@dataclass(frozen=True, eq=False)
class Influence:
    """Each row's influence on several metrics at once, since binning is most of the work.

    A metric's figures are those of its curves, and then their averages.
    """

    one_vs_rest: OneVsRest
    find_bins: BinFinder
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
        ranks: Sequence[ScoreHistogram],
        averages: Mapping[CurveMetric, Sequence[CurveAverage]],
        lines: Ints,
        total: float,
    ) -> "Influence":
        """Tabulate the influence in each bin, for rows whose weights sum to `total`."""
        ends = np.cumsum([2 * len(each.thresholds) + 2 for each in ranks])
        tables, weights = np.zeros((len(averages), 2, ends[-1])), np.zeros((2, ends[-1]))
        starts = np.append(0, ends[:-1])
        for each, start, end in zip(ranks, starts.tolist(), (ends - 1).tolist(), strict=True):
            shares = CurveShares(each)
            if shares.positive_mass > 0 and shares.negative_mass > 0:
                weights[:, start:end] = each.negatives.squares, each.positives.squares
                tables[:, :, start:end] = [_slopes(metric, shares) for metric in averages]
        tables *= total
        squares = np.add.reduceat(np.einsum("mij,mij,ij->mj", tables, tables, weights), starts, 1)
        finder = BinFinder([each.thresholds for each in ranks])
        return cls(one_vs_rest, finder, tables, squares, list(averages.values()), lines)

    def __call__(self, rows: Rows) -> Floats:
        terms = self._by_column(rows)
        if not np.array_equal(self.lines % terms.shape[1], np.arange(terms.shape[1])):
            terms = terms.take(self.lines, axis=1)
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
        places, columns = positive_entries(positives)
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


def _slopes(metric: CurveMetric, s: CurveShares) -> tuple[Floats, Floats]:
    credit = metric.formula(s)
    positives, negatives = metric.slopes(s)
    return negatives, positives + (credit - (s.positives * credit).sum()) / s.positive_mass


class _FigureSizes(NamedTuple):
    """The sizes that `ScoreEstimate` needs, for each curve and then for each average."""

    size: Floats
    leverage: Floats
    rows: Floats
    df: Floats


def _figure_sizes(
    metric: CurveMetric,
    curves: CurveSummaries,
    weightings: Sequence[CurveAverage],
    sizes: EffectiveSizes,
) -> _FigureSizes:
    (positives, negatives), (positive_mass, negative_mass) = curves.sizes(sizes), curves.masses
    negative_weight = 1 if metric.symmetric else divide(negative_mass, positive_mass)
    leverage = np.minimum(np.fmax(1 / positives, negative_weight / negatives), 1)
    inverse = 1 / positives + 1 / negatives if metric.symmetric else leverage
    rows = np.minimum(positives, negatives)
    df = np.maximum(rows - 1, 1)

    def averaged(shares: Floats) -> _FigureSizes:
        # Every row is in every curve, so the curves are correlated. Two classes have the same one.
        overlap = 1 + 1 / (np.count_nonzero(shares) - 1 or np.inf)
        parts = shares**2 * inverse
        satterthwaite = divide(parts.sum() ** 2, (parts**2 / df).sum())
        return _FigureSizes(
            size=divide(1, overlap * parts.sum()),
            leverage=overlap * (shares * leverage).max(),
            rows=1 + divide(parts.sum(), (parts / df).sum()),
            df=np.minimum(satterthwaite, sizes.df or np.inf),
        )

    each = _FigureSizes(1 / inverse, leverage, rows, df)
    return _FigureSizes(
        *map(np.hstack, zip(each, *(averaged(m.shares) for m in weightings), strict=True))
    )


class SharedCurves:
    """Several metrics of the same curves, which share the work on the rows."""

    def __init__(self, metrics: Sequence[CurveMetric], curves: CurveSummaries) -> None:
        self.curves = curves
        self.each = [CurveValues(metric, curves) for metric in metrics]

    def figures(self, metric: CurveMetric) -> "CurveFigures":
        return CurveFigures(self, [each.metric.name for each in self.each].index(metric.name))

    @cached_property
    def terms(self) -> SumTerms:
        return SumTerms(self._influence())

    @cached_property
    def variances(self) -> Floats:
        scored = self.curves.scored
        sample = scored.source.summary(self.curves.sample_rows)
        # The tables are large, so they are kept only where the terms need them too.
        influence = vars(self)["terms"].terms if "terms" in vars(self) else self._influence()
        variances: Floats = influence.variances(sample.rows, scored.confusion)
        return variances

    def _influence(self) -> Influence:
        averages = {each.metric: each.averages for each in self.each}
        curves, total = self.curves, self.curves.scored.confusion.counts.total
        lines = self.each[0].lines
        return Influence.of(curves.one_vs_rest, curves.coarse, averages, lines, total)


@dataclass(frozen=True)
class CurveFigures:
    among: SharedCurves
    place: int

    def passes(self) -> Iterator[Summarisers]:
        curves, source = self.among.curves, self.among.curves.scored.source
        if source.held is not None:
            yield []
            wanted: Summarisers = [CountHistograms(curves.one_vs_rest)]
        else:
            yield [curves.sample_thresholds]
            wanted = [curves.count_histograms]
            if source.alone is source:
                wanted.append(replace(curves.count_histograms, one_vs_rest=curves.one_vs_rest))
        if curves.scored.samples_rows:
            yield [*wanted, curves.sample_rows]
        else:
            yield wanted
            yield [self.terms]

    def values(self, measure: Measure) -> Values:
        return self.among.each[self.place].values(measure)

    def estimate(self, measure: Measure) -> ScoreEstimate:
        values, scored = self.among.each[self.place], self.among.curves.scored
        value, picked = values.values(measure).value, partial(values.of, measure)
        sizes = partial(_figure_sizes, values.metric, values.curves, values.averages)
        on = sizes(scored.sizes)
        size, leverage, rows, df = map(picked, on)
        known = partial(
            ScoreEstimate,
            miss=values.metric.miss * scored.error_weight,
            size=size,
            leverage=leverage,
            rows=rows,
            bias=picked(values.bias(on.leverage)),
            relative_leverage=values.metric.relative_leverage,
            full_size=values.metric.full_size,
        )
        if scored.samples_rows:
            return known(value, picked(self.among.variances[self.place]), df=None)
        moments = scored.source.alone.summary(self.terms)
        observed, apart = (
            self.pick(measure, v) for v in (scored.variance(moments), moments.row_variance)
        )
        unclustered = picked(sizes(scored.row_sizes).size)
        return known(value, observed, df=df).in_units(apart, unclustered / size)

    @property
    def terms(self) -> SumTerms:
        return self.among.terms

    def pick(self, measure: Measure, by_term: Floats) -> Floats:
        of_metric = by_term.reshape(len(self.among.each), -1)[self.place]
        return self.among.each[self.place].pick(measure, of_metric)
