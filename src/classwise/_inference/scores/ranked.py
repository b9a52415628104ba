"""Values and variances of the metrics that come from rank summaries."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from classwise._common.arrays import Floats, Ints, Mask, divide, threaded
from classwise._common.words import listed, quoted
from classwise._inference.analysis import Values
from classwise._inference.scores.figures import Summarisers
from classwise._inference.scores.footing import footing
from classwise._inference.scores.grounds import Grounds
from classwise._inference.scores.influence import Influence, Mix, slopes, variances
from classwise._inference.scores.rankings import Rankings
from classwise._metrics.label_values import NO_CLASS
from classwise._metrics.registry import Measure
from classwise._metrics.score_kinds import Ranked, Shares
from classwise._tally.rows.scores import BLOCK
from classwise._tally.summaries.moments import SumTerms


@dataclass(frozen=True)
class RankedFigures:
    """One metric on one set of contests. Its figures are each contest's, then their averages."""

    metric: Ranked
    rankings: Rankings

    def passes(self) -> Iterator[Summarisers]:
        rankings, source = self.rankings, self.rankings.scored.source
        yield [rankings.sample_cuts]
        count = rankings.count_ranks
        wanted: Summarisers = [count]
        if source.alone is source:
            wanted.append(replace(count, contests=rankings.contests))
        if not rankings.scored.draws.clustered:
            yield [*wanted, rankings.sample_rows]
        else:
            yield wanted
            yield [self.terms]

    def values(self, measure: Measure) -> Values:
        value, error = (self.pick(measure, self._mixed(each)[self._lines]) for each in self._values)
        notes = {at: _approximate(error[at]) for at in np.flatnonzero(error > 0).tolist()}
        if measure.per_class:
            undefined = np.flatnonzero(np.isnan(value)).tolist()
            return Values(value, notes | {at: self.rankings.obstacle(at) for at in undefined})
        said = [note for note in (self._skipped(), notes.get(0)) if note]
        if np.isnan(value[0]) and not said:
            said = [NO_CLASS]
        return Values(np.clip(value, 0, 1), {0: "; ".join(said)} if said else {})

    def grounds(self, measure: Measure) -> Grounds:
        scored, value = self.rankings.scored, self.values(measure).value

        def picked(by_figure: Floats) -> Floats:
            return self.pick(measure, by_figure[self._lines])

        on = footing(self.metric, self.rankings, self._mixes, scored.draws)
        size, leverage, rows, freedom = map(picked, on)
        bias = picked(self._mixed(self._flattery * on.leverage[: len(self._flattery)]))
        known = self.metric.miss, size, leverage, rows
        if not scored.draws.clustered:
            return Grounds(value, picked(self._variances), *known, None, bias)
        moments = scored.source.alone.summary(self.terms)
        seen, apart = (self.pick(measure, v) for v in (moments.variance, moments.row_variance))
        bulk = picked(footing(self.metric, self.rankings, self._mixes, scored.draws.rows).size)
        return Grounds(value, seen, *known, freedom, bias).in_clusters(apart, bulk / size)

    @cached_property
    def terms(self) -> SumTerms:
        return SumTerms(self._influence(), 8 * BLOCK)

    def pick(self, measure: Measure, by_term: Floats) -> Floats:
        if not measure.per_class:
            return by_term[[-1 if measure.average == "weighted" else -len(self._mixes)]]
        columns, found = self.rankings.scored.columns, np.zeros(len(self.rankings.scored.classes))
        found[self._has_rows] = by_term[: -len(self._mixes)]
        return np.where((columns >= 0) & self._defined[columns], found, np.nan)

    @property
    def _has_rows(self) -> Mask:
        return self.rankings.scored.confusion.counts.support > 0

    @cached_property
    def _lines(self) -> Ints:
        """The figure behind each term. Two models' terms line up, whatever their columns."""
        averages = np.arange(-len(self._mixes), 0)
        if not self.rankings.is_plain:
            return averages
        return np.append(self.rankings.scored.columns[self._has_rows], averages)

    @cached_property
    def _values(self) -> Floats:
        """Each contest's value and the bound of its error; 0 where it has none."""

        def value(s: Shares) -> tuple[float, float]:
            own = s.ranks.own.mass
            mean = min((own * self.metric.formula(s)).sum() / s.own_mass, 1)
            if s.ranks.exact:
                return mean, 0
            return mean, (s.own * self.metric.slack(s))[::2].sum()

        return self._each(value, 2).T

    @cached_property
    def _defined(self) -> Mask:
        return np.asarray(self.rankings.masses.all(axis=0))

    @cached_property
    def _mixes(self) -> list[Mix]:
        """The macro average, then the weighted one."""
        members = self._defined & self.rankings.averaged
        mass = members * self.rankings.masses[0]
        macro, weighted = (each / (each.sum() or 1) for each in (members, mass))
        if not self.rankings.is_plain:
            return [Mix(macro, np.zeros(len(macro)))]
        # A row also moves the weighted average by giving its class more weight.
        values, total = self._values[0], self.rankings.scored.confusion.counts.total
        pull = members * (values - weighted @ values) * (total / (mass.sum() or total))
        return [Mix(macro, np.zeros(len(macro))), Mix(weighted, pull)]

    def _mixed(self, by_contest: Floats) -> Floats:
        means = [divide((m.shares * by_contest).sum(), m.shares.sum()) for m in self._mixes]
        return np.append(by_contest, means)

    @cached_property
    def _flattery(self) -> Floats:
        flattery = self.metric.flattery
        if flattery is None:
            return np.zeros(len(self._defined))
        return self._each(lambda s: ((s.own * flattery(s)).sum(),), 1)[:, 0]

    @cached_property
    def _variances(self) -> Floats:
        return variances(self._influence(), self.rankings)

    def _influence(self) -> Influence:
        ranks, total = self.rankings.ranks, self.rankings.scored.confusion.counts.total

        def table(at: int) -> Floats:
            if not self._defined[at]:
                return np.zeros((2, len(ranks[at].own.mass)))
            return slopes(self.metric, Shares(ranks[at]), total)

        tables = threaded(table, range(len(ranks)), self.rankings.slots)
        cuts = [each.cuts for each in ranks]
        return Influence(self.rankings.contests, cuts, tables, self._mixes, self._lines)

    def _each(self, work: Callable[[Shares], tuple[float, ...]], width: int) -> Floats:
        found = np.zeros((len(self._defined), width))
        ranks = [r for r, ok in zip(self.rankings.ranks, self._defined, strict=True) if ok]
        if ranks:
            found[self._defined] = threaded(lambda r: work(Shares(r)), ranks, self.rankings.slots)
        return found

    def _skipped(self) -> str | None:
        """A note on the classes with rows that an average passed over."""
        scored = self.rankings.scored
        lacking = scored.columns < 0
        if self.rankings.contests.pool is None:
            lacking |= ~self._defined[scored.columns]
        codes = np.flatnonzero(lacking & scored.classes.included & self._has_rows).tolist()
        if not codes:
            return None
        names = listed([quoted(scored.classes.names[at]) for at in codes])
        return f"leaves out {names}: {self.rankings.obstacle(codes[0])}"


def _approximate(error: float) -> str:
    # Rounded up, so that the printed bound holds too.
    unit = 10 ** (np.floor(np.log10(error)) - 1)
    return f"approximate, within {np.ceil(error / unit) * unit:.2g} of the exact value"
