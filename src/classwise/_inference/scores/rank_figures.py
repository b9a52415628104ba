"""What the intervals and the paired tests of AUC and its kin need of the rankings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from classwise._common.arrays import Floats, divide
from classwise._inference.analysis import Values
from classwise._inference.design import EffectiveSizes
from classwise._inference.scores.figures import Summarisers
from classwise._inference.scores.intervals import ScoreEstimate
from classwise._inference.scores.rank_terms import CurveAverage, Influence
from classwise._inference.scores.rankings import CurveSummaries, CurveValues
from classwise._metrics.registry import Measure
from classwise._metrics.score_kinds import Ranked
from classwise._tally.summaries.moments import SumTerms
from classwise._tally.summaries.ranks import CountRanks


class _FigureSizes(NamedTuple):
    """The sizes that `ScoreEstimate` needs, for each curve and then for each average."""

    size: Floats
    leverage: Floats
    rows: Floats
    df: Floats


def _figure_sizes(
    metric: Ranked,
    curves: CurveSummaries,
    weightings: Sequence[CurveAverage],
    sizes: EffectiveSizes,
) -> _FigureSizes:
    (positives, negatives), (own_mass, negative_mass) = curves.sizes(sizes), curves.masses
    negative_weight = 1 if metric.symmetric else divide(negative_mass, own_mass)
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

    def __init__(self, metrics: Sequence[Ranked], curves: CurveSummaries) -> None:
        self.curves = curves
        self.each = [CurveValues(metric, curves) for metric in metrics]

    def figures(self, metric: Ranked) -> "CurveFigures":
        return CurveFigures(self, [each.metric.name for each in self.each].index(metric.name))

    @cached_property
    def terms(self) -> SumTerms:
        return SumTerms(self._influence())

    @cached_property
    def variances(self) -> Floats:
        scored = self.curves.scored
        sample = scored.source.summary(self.curves.sample_rows)
        return self._influence().variances(sample.rows, scored.confusion)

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
            wanted: Summarisers = [CountRanks(curves.one_vs_rest)]
        else:
            yield [curves.sample_cuts]
            wanted = [curves.count_ranks]
            if source.alone is source:
                wanted.append(replace(curves.count_ranks, one_vs_rest=curves.one_vs_rest))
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
