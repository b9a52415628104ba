"""The variances and effective sizes of AUC and average precision, from each row's influence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from classwise._common.arrays import Floats, Ints, divide, spans, sum_by, threaded
from classwise._inference.analysis import Values
from classwise._inference.design import EffectiveSizes
from classwise._inference.scores.curves import CurveAverage, CurveSummaries, CurveValues
from classwise._inference.scores.figures import Summarisers
from classwise._inference.scores.intervals import ScoreEstimate
from classwise._metrics.kinds import CurveMetric, CurveShares
from classwise._metrics.registry import Measure
from classwise._tally.counts.confusion import Confusion
from classwise._tally.rows.coded import BLOCK, Rows, rows_in_block
from classwise._tally.summaries.bin_finder import BinFinder
from classwise._tally.summaries.moments import SumTerms, TiledTerms
from classwise._tally.summaries.ranks import (
    CountHistograms,
    OneVsRest,
    positive_entries,
    positive_places,
    transposed,
)


@dataclass(frozen=True, eq=False)
class Influence(TiledTerms):
    """Each row's influence on several metrics at once, since binning is most of the work.

    A metric's figures are those of its curves, and then their averages.
    """

    one_vs_rest: OneVsRest
    find_bins: BinFinder
    # By metric and bin: the influence of a negative, and then that of a positive.
    tables: Floats
    # By metric and curve: the sum of the rows' squared influence.
    squares: Floats
    # By metric, average and curve: the fields of `CurveAverage`.
    shares: Floats
    pull: Floats
    # The curves whose own figures are wanted; -1 for a class that has none.
    lines: Ints

    @classmethod
    def of(cls, curves: CurveSummaries, metrics: Sequence[CurveValues]) -> "Influence":
        """Tabulate the influence in each bin."""
        lengths = np.array([2 * len(each.thresholds) + 2 for each in curves.coarse])
        starts, total = lengths.cumsum() - lengths, curves.scored.confusion.counts.total
        tables = np.zeros((len(metrics), 2, lengths.sum()))
        squares = np.zeros((len(metrics), len(lengths)))

        def fill(at: Ints, s: CurveShares) -> None:
            weights = np.array([side.squares() for side in s.sides[::-1]], float)
            slopes = total * np.array([_slopes(each.metric, s) for each in metrics])
            squares[:, at] = np.einsum("msij,msij,sij->mi", slopes, slopes, weights)
            for line, (start, length) in enumerate(zip(starts[at], lengths[at] - 1, strict=True)):
                tables[..., start : start + length] = slopes[:, :, line, :length]

        curves.in_batches(fill, coarse=True)
        shares = np.array([[x.shares for x in each.averages] for each in metrics])
        pull = np.array([[x.pull for x in each.averages] for each in metrics])
        finder = BinFinder([each.thresholds for each in curves.coarse])
        lines = metrics[0].lines[: -shares.shape[1]]
        return cls(curves.one_vs_rest, finder, tables, squares, shares, pull, lines)

    def tiles(self, rows: Rows) -> Iterator[Floats]:
        if self.one_vs_rest.pool is not None:
            return iter([np.einsum("mij->mi", self._pooled(rows))[:, None]])
        if len(self.lines):
            return self._tiles(rows, self.lines)
        *_, averages = self._tiles(rows, np.arange(self.squares.shape[1]))
        return iter([averages])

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
            if self.one_vs_rest.pool is None:
                tiles = self._tiles(sample[part], np.arange(self.squares.shape[1]))
                return np.hstack([np.einsum("mij,mij,j->mi", x, x, squares[part]) for x in tiles])
            terms = self._pooled(sample[part])
            by_row = np.einsum("mij,mij->mi", terms, terms), np.einsum("mij->mi", terms) ** 2
            return np.asarray(np.einsum("kmi,i->mk", np.array(by_row), squares[part]))

        parts = spans(len(sample), self.rows_in_block(confusion.size))
        sums = np.sum(threaded(summed, parts, 4 * len(sample) * confusion.size), axis=0)
        by_column, together = np.split(sums, [-self.shares.shape[1]], axis=1)
        apart = self.squares / total / total
        sampled, counted = ((self.shares**2 * x[:, None]).sum(axis=2) for x in (by_column, apart))
        return np.hstack([apart, together * np.nan_to_num(divide(counted, sampled), nan=1)])

    def rows_in_block(self, width: int) -> int:
        """A column's tables repay their place in the cache only over many rows."""
        is_pooled = self.one_vs_rest.pool is not None
        return max(rows_in_block(width), 0 if is_pooled else min(4096, 64 * BLOCK // width))

    def _tiles(self, rows: Rows, wanted: Ints) -> Iterator[Floats]:
        """By metric, line and row: the terms of some score columns, and last of the averages."""
        scores, positives = self.one_vs_rest.entries(rows)
        length, width = scores.shape
        factors, unknown = self.one_vs_rest.factors(rows), self.one_vs_rest.unknown(rows)
        is_whole, starts = np.array_equal(wanted, np.arange(width)), np.full(width + 1, -length)
        starts[wanted] = np.arange(len(wanted)) * length
        places, columns = positive_entries(positives)
        own = starts.take(columns) + places
        averages = np.zeros((*self.shares.shape[:2], length))
        for metric, average in np.argwhere(self.pull.any(axis=2)):
            averages[metric, average] = sum_by(places, self.pull[metric, average][columns], length)
        for part in spans(len(wanted), 2 * BLOCK // max(length, 1)):
            at, within = wanted[part], own
            if len(at) < width or not is_whole:
                within = own - part.start * length
                within = within[(within >= 0) & (within < len(at) * length)]
            terms = self._terms(transposed(scores[:, part if is_whole else at]), at, within)
            if factors is not None:
                terms *= factors
            if unknown is not None:
                terms *= ~unknown[:, at].T
            averages += np.einsum("mai,mij->maj", self.shares[..., at] * (at >= 0), terms)
            yield terms
        yield averages

    def _pooled(self, rows: Rows) -> Floats:
        """By metric, row and column: each score's term in the one curve of them all."""
        scores, positives = self.one_vs_rest.entries(rows)
        own = positive_places(positives, scores.shape[1])
        terms = self._terms(scores, np.zeros(1, np.intp), own)
        if (unknown := self.one_vs_rest.unknown(rows)) is not None:
            terms *= ~unknown
        return terms

    def _terms(self, scores: Floats, curves: Ints, positives: Ints) -> Floats:
        bins = self.find_bins(scores.reshape(len(curves), -1), curves).ravel()
        bins[positives] += self.tables.shape[2]
        terms = np.empty((len(self.tables), len(bins)))
        for table, out in zip(self.tables, terms, strict=True):
            table.take(bins, out=out, mode="wrap")
        return terms.reshape(len(terms), *scores.shape)


def _slopes(metric: CurveMetric, s: CurveShares) -> tuple[Floats, Floats]:
    credit = metric.formula(s)
    positives, negatives = metric.slopes(s)
    return negatives, positives + (credit - s.mean(credit)) / s.positive_mass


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
        return Influence.of(self.curves, self.each)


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
