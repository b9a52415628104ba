"""Values and intervals of the metrics that come from rank summaries, held or streamed.

A ranking sets one class's rows against the rest, or pools all the classes.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from classwise._common.arrays import Floats, Ints, Mask, divide, threaded
from classwise._common.words import listed, quoted
from classwise._inference.analysis import Values
from classwise._inference.design import EffectiveSizes
from classwise._inference.scores.figures import Scored, Summarisers
from classwise._inference.scores.intervals import ScoreEstimate
from classwise._inference.scores.rank_terms import Influence, RankAverage
from classwise._metrics.label_values import NO_CLASS
from classwise._metrics.registry import Measure
from classwise._metrics.score_kinds import Ranked, RankShares
from classwise._tally.summaries.moments import SumTerms
from classwise._tally.summaries.ranks import CountRanks, OneVsRest, Ranks
from classwise._tally.summaries.samples import SampleCuts, SampleRows

# Limits on memory: for one ranking of a streamed source.
_MOST_CUTS, _FEWEST_CUTS = 1 << 16, 1 << 6
# Over all classes and groups.
_ALL_CUTS = 1 << 21
_SAMPLED_SCORES, _FEWEST_SAMPLED_ROWS = 1 << 18, 1 << 11


@dataclass(frozen=True)
class RankSummaries:
    scored: Scored
    one_vs_rest: OneVsRest

    @property
    def is_plain(self) -> bool:
        return self.one_vs_rest == OneVsRest()

    @cached_property
    def ranks(self) -> list[Ranks]:
        source, whole = self.scored.source, self.scored.source.whole
        if source.held is not None:
            return source.summary(CountRanks(self.one_vs_rest)).parts
        sample = self.sample_cuts.mended(whole.summary(self.count_ranks))
        source = source if self.one_vs_rest.balance is None else source.alone
        return source.summary(CountRanks(self.one_vs_rest, whole.summary(sample).cuts)).parts

    @cached_property
    def coarse(self) -> list[Ranks]:
        return threaded(Ranks.coarse, self.ranks, self.slots)

    @cached_property
    def masses(self) -> Floats:
        """The weight of each ranking's own rows, and of its others."""
        return np.array([(each.own.mass.sum(), each.others.mass.sum()) for each in self.ranks]).T

    @property
    def slots(self) -> int:
        return sum(2 * len(ranks.cuts) for ranks in self.ranks)

    @property
    def sample_cuts(self) -> SampleCuts:
        count = len(self._codes) if self.one_vs_rest.pool is None else 1
        limit = min(max(_ALL_CUTS // (count * self.scored.groups), _FEWEST_CUTS), _MOST_CUTS)
        # Weights play no part in the sample, so one serves however the classes are balanced.
        return SampleCuts(OneVsRest(self.one_vs_rest.pool), limit)

    @property
    def count_ranks(self) -> CountRanks:
        """The first count of a streamed source. It is the only one unless the cuts need mending."""
        sample = self.sample_cuts
        return CountRanks(sample.one_vs_rest, self.scored.source.whole.summary(sample).cuts)

    @property
    def sample_rows(self) -> SampleRows:
        width = len(self._codes)
        rows = max(_SAMPLED_SCORES // (width * self.scored.groups), _FEWEST_SAMPLED_ROWS)
        return SampleRows(-(-rows // width))

    @property
    def averaged(self) -> Mask:
        """The rankings that averages may run over."""
        if self.one_vs_rest.pool is None:
            return self.scored.classes.included[self._codes]
        return np.ones(1, bool)

    def sizes(self, sizes: EffectiveSizes) -> tuple[Floats, Floats]:
        """For each ranking, the independent rows on its own side and on the other."""
        if self.one_vs_rest.pool is None:
            return sizes.own[self._codes], sizes.others[self._codes]
        pooled = self._codes[list(self.one_vs_rest.pool)]
        own = min(sizes.own[pooled].sum(), 1 / sizes.leverage)
        return np.array([own]), np.array([sizes.total * max(len(pooled) - 1, 1)])

    def obstacle(self, code: int) -> str:
        """Why a class that has no value has none."""
        if self.scored.columns[code] < 0:
            return "the class has no score column"
        if self.scored.confusion.counts.support[code] > 0:
            return "every row belongs to the class"
        return "the class has no rows"

    @cached_property
    def _codes(self) -> Ints:
        """The class of each score column."""
        assert self.scored.scoring is not None
        return np.array(self.scored.scoring.classes)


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


@dataclass(frozen=True)
class RankedValues:
    """One metric's figures, which are each ranking's and then their averages."""

    metric: Ranked
    rankings: RankSummaries

    def values(self, measure: Measure) -> Values:
        value, error = (self.of(measure, self._with_averages(each)) for each in self._values)
        notes = {at: _approximate(error[at]) for at in np.flatnonzero(error > 0).tolist()}
        if measure.per_class:
            undefined = np.flatnonzero(np.isnan(value)).tolist()
            return Values(value, notes | {at: self.rankings.obstacle(at) for at in undefined})
        said = [note for note in (self._skipped(), notes.get(0)) if note]
        if np.isnan(value[0]) and not said:
            said = [NO_CLASS]
        return Values(np.clip(value, 0, 1), {0: "; ".join(said)} if said else {})

    def of(self, measure: Measure, by_figure: Floats) -> Floats:
        """A measure's entries, from one for each figure."""
        return self.pick(measure, by_figure[self.lines])

    def bias(self, leverage: Floats) -> Floats:
        return self._with_averages(self._optimism * leverage[: len(self._optimism)])

    def pick(self, measure: Measure, by_term: Floats) -> Floats:
        if not measure.per_class:
            return by_term[[-1 if measure.average == "weighted" else -len(self.averages)]]
        columns, found = self.rankings.scored.columns, np.zeros(len(self.rankings.scored.classes))
        found[self._has_rows] = by_term[: -len(self.averages)]
        return np.where((columns >= 0) & self._defined[columns], found, np.nan)

    @property
    def _has_rows(self) -> Mask:
        return self.rankings.scored.confusion.counts.support > 0

    @cached_property
    def lines(self) -> Ints:
        """The figure behind each term. Two models' terms line up, whatever their columns."""
        averages = np.arange(-len(self.averages), 0)
        if not self.rankings.is_plain:
            return averages
        return np.append(self.rankings.scored.columns[self._has_rows], averages)

    @cached_property
    def _values(self) -> Floats:
        """Each ranking's value and the bound of its error; 0 where it has none."""

        def value(s: RankShares) -> tuple[float, float]:
            own = s.ranks.own.mass
            mean = min((own * self.metric.formula(s)).sum() / s.own_mass, 1)
            if s.ranks.exact:
                return mean, 0
            return mean, (s.own * self.metric.slack(s))[::2].sum()

        return self._each(value, self.rankings.ranks, 2).T

    @cached_property
    def _defined(self) -> Mask:
        return np.asarray(self.rankings.masses.all(axis=0))

    @cached_property
    def averages(self) -> list[RankAverage]:
        """The macro average, then the weighted one."""
        members = self._defined & self.rankings.averaged
        mass = members * self.rankings.masses[0]
        macro, weighted = (each / (each.sum() or 1) for each in (members, mass))
        if not self.rankings.is_plain:
            return [RankAverage(macro, np.zeros(len(macro)))]
        # A row also moves the weighted average by giving its class more weight.
        values, total = self._values[0], self.rankings.scored.confusion.counts.total
        pull = members * (values - weighted @ values) * (total / (mass.sum() or total))
        return [RankAverage(macro, np.zeros(len(macro))), RankAverage(weighted, pull)]

    def _with_averages(self, by_ranking: Floats) -> Floats:
        means = [divide((m.shares * by_ranking).sum(), m.shares.sum()) for m in self.averages]
        return np.append(by_ranking, means)

    @cached_property
    def _optimism(self) -> Floats:
        optimism = self.metric.optimism
        if optimism is None:
            return np.zeros(len(self._defined))
        return self._each(lambda s: ((s.own * optimism(s)).sum(),), self.rankings.coarse, 1)[:, 0]

    def _each(
        self, work: Callable[[RankShares], tuple[float, ...]], ranks: list[Ranks], width: int
    ) -> Floats:
        found = np.zeros((len(self._defined), width))
        ranks = [r for r, ok in zip(ranks, self._defined, strict=True) if ok]
        if ranks:
            found[self._defined] = threaded(
                lambda r: work(RankShares(r)), ranks, self.rankings.slots
            )
        return found

    def _skipped(self) -> str | None:
        """A note on the classes with rows that an average passed over."""
        scored = self.rankings.scored
        lacking = scored.columns < 0
        if self.rankings.one_vs_rest.pool is None:
            lacking |= ~self._defined[scored.columns]
        codes = np.flatnonzero(lacking & scored.classes.included & self._has_rows).tolist()
        if not codes:
            return None
        names = listed([quoted(scored.classes.names[at]) for at in codes])
        return f"leaves out {names}: {self.rankings.obstacle(codes[0])}"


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


def _approximate(error: float) -> str:
    # Rounded up, so that the printed bound holds too.
    unit = 10 ** (np.floor(np.log10(error)) - 1)
    return f"approximate, within {np.ceil(error / unit) * unit:.2g} of the exact value"
