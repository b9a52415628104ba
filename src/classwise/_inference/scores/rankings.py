"""The rank summaries of one set of contests, from rows that are held or streamed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from classwise._common.arrays import Floats, Ints, Mask
from classwise._inference.scores.draws import Draws
from classwise._inference.scores.figures import Scored
from classwise._tally.summaries.contests import Contests, CountRanks
from classwise._tally.summaries.ranks import Ranks
from classwise._tally.summaries.samples import SampleCuts, SampleRows

_MOST_CUTS, _FEWEST_CUTS = 1 << 16, 1 << 6
# Over all classes and groups.
_ALL_CUTS = 1 << 21
_SAMPLED_SCORES, _FEWEST_SAMPLED_ROWS = 1 << 18, 1 << 11


@dataclass(frozen=True)
class Rankings:
    scored: Scored
    contests: Contests

    @property
    def is_plain(self) -> bool:
        return self.contests == Contests()

    @cached_property
    def ranks(self) -> list[Ranks]:
        source, whole = self.scored.source, self.scored.source.whole
        if source.held is not None:
            return source.summary(CountRanks(self.contests)).parts
        sample = self.sample_cuts.mended(whole.summary(self.count_ranks))
        source = source if self.contests.balance is None else source.alone
        return source.summary(CountRanks(self.contests, whole.summary(sample).cuts)).parts

    @cached_property
    def masses(self) -> Floats:
        """The weight of each contest's own rows, and of its others."""
        return np.array([(each.own.mass.sum(), each.others.mass.sum()) for each in self.ranks]).T

    @property
    def slots(self) -> int:
        return sum(2 * len(ranks.cuts) for ranks in self.ranks)

    @property
    def sample_cuts(self) -> SampleCuts:
        contests = len(self._codes) if self.contests.pool is None else 1
        limit = min(max(_ALL_CUTS // (contests * self.scored.groups), _FEWEST_CUTS), _MOST_CUTS)
        # Weights play no part in the sample, so one serves however the classes are balanced.
        return SampleCuts(Contests(self.contests.pool), limit)

    @property
    def count_ranks(self) -> CountRanks:
        """The first count of a streamed source. It is the only one unless the cuts need mending."""
        sample = self.sample_cuts
        return CountRanks(sample.contests, self.scored.source.whole.summary(sample).cuts)

    @property
    def sample_rows(self) -> SampleRows:
        width = len(self._codes)
        rows = max(_SAMPLED_SCORES // (width * self.scored.groups), _FEWEST_SAMPLED_ROWS)
        return SampleRows(-(-rows // width))

    @property
    def averaged(self) -> Mask:
        """The contests that averages may run over."""
        if self.contests.pool is None:
            return self.scored.classes.included[self._codes]
        return np.ones(1, bool)

    def sizes(self, draws: Draws) -> tuple[Floats, Floats]:
        """For each contest, the independent rows on its own side and on the other."""
        if self.contests.pool is None:
            return draws.own[self._codes], draws.others[self._codes]
        pooled = self._codes[list(self.contests.pool)]
        own = min(draws.own[pooled].sum(), 1 / draws.leverage)
        return np.array([own]), np.array([draws.total * max(len(pooled) - 1, 1)])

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
