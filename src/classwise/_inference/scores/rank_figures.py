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
from classwise._inference.scores.rank_terms import Influence, RankAverage
from classwise._inference.scores.rankings import RankedValues, RankSummaries
from classwise._metrics.registry import Measure
from classwise._metrics.score_kinds import Ranked
from classwise._tally.summaries.moments import SumTerms
from classwise._tally.summaries.ranks import CountRanks


class _FigureSizes(NamedTuple):
    """How many independent rows a figure rests on, as in `ScoreEstimate`.

    For each ranking, and then for each average.
    """

    size: Floats
    leverage: Floats
    rows: Floats
    df: Floats


def _figure_sizes(
    metric: Ranked,
    rankings: RankSummaries,
    weightings: Sequence[RankAverage],
    sizes: EffectiveSizes,
) -> _FigureSizes:
    (own, others), (own_mass, other_mass) = rankings.sizes(sizes), rankings.masses
    say = 1 if metric.symmetric else divide(other_mass, own_mass)
    leverage = np.minimum(np.fmax(1 / own, say / others), 1)
    inverse = 1 / own + 1 / others if metric.symmetric else leverage
    rows = np.minimum(own, others)
    df = np.maximum(rows - 1, 1)

    def averaged(shares: Floats) -> _FigureSizes:
        # Every row takes part in every ranking: two classes are one ranking seen twice.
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


class RankedMetrics:
    """Some metrics on the same rankings, which share the work on the rows."""

    def __init__(self, metrics: Sequence[Ranked], rankings: RankSummaries) -> None:
        self.rankings = rankings
        self.each = [RankedValues(metric, rankings) for metric in metrics]

    def figures(self, metric: Ranked) -> "RankedFigures":
        return RankedFigures(self, [each.metric.name for each in self.each].index(metric.name))

    @cached_property
    def terms(self) -> SumTerms:
        return SumTerms(self._influence())

    @cached_property
    def variances(self) -> Floats:
        scored = self.rankings.scored
        sample = scored.source.summary(self.rankings.sample_rows)
        return self._influence().variances(sample.rows, scored.confusion)

    def _influence(self) -> Influence:
        averages = {each.metric: each.averages for each in self.each}
        rankings, total = self.rankings, self.rankings.scored.confusion.counts.total
        lines = self.each[0].lines
        return Influence.of(rankings.one_vs_rest, rankings.coarse, averages, lines, total)


@dataclass(frozen=True)
class RankedFigures:
    among: RankedMetrics
    place: int

    def passes(self) -> Iterator[Summarisers]:
        rankings, source = self.among.rankings, self.among.rankings.scored.source
        if source.held is not None:
            yield []
            wanted: Summarisers = [CountRanks(rankings.one_vs_rest)]
        else:
            yield [rankings.sample_cuts]
            wanted = [rankings.count_ranks]
            if source.alone is source:
                wanted.append(replace(rankings.count_ranks, one_vs_rest=rankings.one_vs_rest))
        if rankings.scored.samples_rows:
            yield [*wanted, rankings.sample_rows]
        else:
            yield wanted
            yield [self.terms]

    def values(self, measure: Measure) -> Values:
        return self.among.each[self.place].values(measure)

    def estimate(self, measure: Measure) -> ScoreEstimate:
        own, scored = self.among.each[self.place], self.among.rankings.scored
        value, picked = own.values(measure).value, partial(own.of, measure)
        sizes = partial(_figure_sizes, own.metric, own.rankings, own.averages)
        on = sizes(scored.sizes)
        size, leverage, rows, df = map(picked, on)
        known = partial(
            ScoreEstimate,
            miss=own.metric.miss * scored.error_weight,
            size=size,
            leverage=leverage,
            rows=rows,
            bias=picked(own.bias(on.leverage)),
            sway=own.metric.sway,
            full_size=own.metric.full_size,
        )
        if scored.samples_rows:
            return known(value, picked(self.among.variances[self.place]), df=None)
        moments = scored.source.alone.summary(self.terms)
        observed, apart = (
            self.pick(measure, v) for v in (scored.variance(moments), moments.row_variance)
        )
        bulk = picked(sizes(scored.row_sizes).size)
        return known(value, observed, df=df).in_units(apart, bulk / size)

    @property
    def terms(self) -> SumTerms:
        return self.among.terms

    def pick(self, measure: Measure, by_term: Floats) -> Floats:
        own = by_term.reshape(len(self.among.each), -1)[self.place]
        return self.among.each[self.place].pick(measure, own)
