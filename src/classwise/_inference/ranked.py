"""Values and variances of the metrics that come from rank summaries."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from classwise._common.arrays import Floats, Mask, divide, threaded
from classwise._common.words import listed, quoted
from classwise._inference.analysis import Values
from classwise._inference.evidence import Evidence
from classwise._inference.figures import Summarisers
from classwise._inference.influence import Influence, Mix, slopes, variances
from classwise._inference.rankings import Rankings
from classwise._metrics.registry import Measure
from classwise._metrics.score_kinds import Ranked, Shares
from classwise._tally.moments import SumTerms
from classwise._tally.scores import BLOCK


@dataclass(frozen=True)
class RankedFigures:
    """One metric on one set of contests. Its figures are each contest's, then their averages."""

    metric: Ranked
    rankings: Rankings

    def passes(self) -> Iterator[Summarisers]:
        scored = self.rankings.scored
        yield [self.rankings.sample_cuts]
        if scored.draws.clustered:
            yield [self.rankings.count_ranks]
            yield [self.terms]
        else:
            yield [self.rankings.count_ranks, self.rankings.sample_rows]

    def values(self, measure: Measure) -> Values:
        value, error = (self.pick(measure, self._mixed(each)) for each in self._values)
        notes = {at: _approximate(error[at]) for at in np.flatnonzero(error > 0).tolist()}
        if measure.per_class:
            undefined = np.flatnonzero(np.isnan(value)).tolist()
            return Values(value, notes | {at: self.rankings.obstacle(at) for at in undefined})
        said = [note for note in (self._skipped(), notes.get(0)) if note]
        if np.isnan(value[0]) and not said:
            said = ["no class has a value"]
        return Values(np.clip(value, 0, 1), {0: "; ".join(said)} if said else {})

    def evidence(self, measure: Measure) -> Evidence:
        lines = self._variances, self._mixed(self._flattery), *self._sizes
        seen, bias, size, leverage, rows, freedom = (self.pick(measure, each) for each in lines)
        counted = freedom if self.rankings.scored.draws.clustered else None
        value = self.values(measure).value
        return Evidence(value, seen, self.metric.miss, size, leverage, rows, counted, bias)

    @cached_property
    def terms(self) -> SumTerms:
        return SumTerms(self._influence(), 8 * BLOCK)

    def pick(self, measure: Measure, by_term: Floats) -> Floats:
        if not measure.per_class:
            return by_term[[-1 if measure.average == "weighted" else len(self._defined)]]
        columns = self.rankings.scored.columns
        return np.where((columns >= 0) & self._defined[columns], by_term[columns], np.nan)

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
        return np.array([r.own.mass.any() and r.others.mass.any() for r in self.rankings.ranks])

    @cached_property
    def _mixes(self) -> list[Mix]:
        """The macro average, then the weighted one."""
        members = self._defined & self.rankings.averaged
        mass = members * np.array([ranks.own.mass.sum() for ranks in self.rankings.ranks])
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
    def _sizes(self) -> Floats:
        """The `Evidence` of each figure's size, leverage, rows and degrees of freedom."""
        own, others = self.rankings.sizes
        rows = np.minimum(own, others)
        inverse, leverage = 1 / own + 1 / others, 1 / rows
        if not self.metric.symmetric:
            inverse = leverage = 1 / own
        freedom = np.maximum(rows - 1, 1)
        figures = [*zip(1 / inverse, leverage, rows, freedom, strict=True)]
        for mix in self._mixes:
            # Every row takes part in every contest: two classes are one contest seen twice.
            overlap = 1 + 1 / (np.count_nonzero(mix.shares) - 1 or np.inf)
            parts = mix.shares**2 * inverse
            satterthwaite = divide(parts.sum() ** 2, (parts**2 / freedom).sum())
            figures.append(
                (
                    divide(1, overlap * parts.sum()),
                    overlap * (mix.shares * leverage).max(),
                    1 + divide(parts.sum(), (parts / freedom).sum()),
                    np.minimum(satterthwaite, self.rankings.scored.draws.freedom or np.inf),
                )
            )
        return np.array(figures).T

    @cached_property
    def _flattery(self) -> Floats:
        flattery = self.metric.flattery
        if flattery is None:
            return np.zeros(len(self._defined))
        return self._each(lambda s: ((s.own * flattery(s)).sum(),), 1)[:, 0]

    @cached_property
    def _variances(self) -> Floats:
        if self.rankings.scored.draws.clustered:
            return self.rankings.scored.source.summary(self.terms).variance
        return variances(self._influence(), self.rankings)

    def _influence(self) -> Influence:
        ranks, total = self.rankings.ranks, self.rankings.scored.confusion.counts.total

        def table(at: int) -> Floats:
            if not self._defined[at]:
                return np.zeros((2, len(ranks[at].own.mass)))
            return slopes(self.metric, Shares(ranks[at]), total)

        tables = threaded(table, range(len(ranks)), self.rankings.slots)
        return Influence(self.rankings.contests, [r.cuts for r in ranks], tables, self._mixes)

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
        has_rows = scored.classes.included & (scored.confusion.counts.support > 0)
        codes = np.flatnonzero(lacking & has_rows).tolist()
        if not codes:
            return None
        names = listed([quoted(scored.classes.names[at]) for at in codes])
        return f"leaves out {names}: {self.rankings.obstacle(codes[0])}"


def _approximate(error: float) -> str:
    # Rounded up, so that the printed bound holds too.
    unit = 10 ** (np.floor(np.log10(error)) - 1)
    return f"approximate, within {np.ceil(error / unit) * unit:.2g} of the exact value"
