"""Intervals and tests for the difference between two models' score metrics."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from classwise._inference.analysis import Bounds, change_of, fitted
from classwise._inference.scores.intervals import bessel_factor, paired_test
from classwise._inference.scores.single import ScoreAnalysis
from classwise._metrics.registry import Measure
from classwise._tally.rows.coded import Pair
from classwise._tally.rows.source import Source
from classwise._tally.summaries.moments import SumChanges


class PairedScoreAnalysis:
    def __init__(
        self, pairs: Source[Pair], baseline: ScoreAnalysis, candidate: ScoreAnalysis, level: float
    ) -> None:
        self._pairs, self._sides, self._level = pairs, (baseline, candidate), level

    def prepare(self, measures: Iterable[Measure]) -> None:
        """Gather what some measures need of a streamed source, in as few passes as can be."""
        if self._pairs.held is not None:
            return
        measures = list(measures)
        plans = [(side.scored.source, side.passes(measures)) for side in self._sides]
        for is_last in (False, False, True):
            # Plan both sides first: planning reads summaries, which would start a pass too early.
            for source, wanted in [(source, next(passes)) for source, passes in plans]:
                source.expect(*wanted)
            shared = [m for m in measures if is_last and all(s.can_give(m) for s in self._sides)]
            self._pairs.gather(*map(self._changes, shared))

    def bounds(self, measure: Measure) -> Bounds:
        """The interval and the p-value of the candidate's value minus the baseline's."""
        before, after = (side.values(measure).value for side in self._sides)
        change = change_of(before, after)
        scored, missing = self._sides[0].scored, change * np.nan
        obstacle = scored.design.obstacle
        if obstacle or np.isnan(change).all():
            return Bounds(missing, missing, obstacle, np.where(change == 0, 1, missing), missing)
        baseline, candidate = (side.figures(measure) for side in self._sides)
        moments = self._pairs.summary(self._changes(measure))
        # Under weights the two sides estimate the strata's sizes differently, so average them.
        variances = [side.scored.variance(moments) for side in self._sides]
        observed = baseline.pick(measure, (variances[0] + variances[1]) / 2)
        estimates = baseline.estimate(measure), candidate.estimate(measure)
        low, high, p = paired_test(*estimates, observed, self._level)
        span = measure.metric.range[1] - measure.metric.range[0]
        bounds = fitted(low, high, change, (-span, span))
        bessel = bessel_factor((estimates[0].rows + estimates[1].rows) / 2)
        variance = np.where(np.isnan(change), np.nan, observed * bessel)
        return replace(bounds, p=np.where(change == 0, 1, p), variance=variance)

    def _changes(self, measure: Measure) -> SumChanges:
        return SumChanges(*(side.figures(measure).terms for side in self._sides))
