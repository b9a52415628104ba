"""Values, intervals and paired tests of the score metrics, from each measure's `ScoreFigures`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from typing import Any

import numpy as np

from classwise._common.arrays import Floats, Ints, divide, threaded
from classwise._common.errors import InputError
from classwise._common.words import quoted
from classwise._inference.analysis import Bounds, Values, change_of, fitted
from classwise._inference.scores.calibration import Bins, CalibrationFigures
from classwise._inference.scores.class_calibration import CLASS_FIGURES, ClassBins, RatioFigures
from classwise._inference.scores.curve_variances import SharedCurves
from classwise._inference.scores.curves import Curve, CurveSummaries
from classwise._inference.scores.figures import MeanFigures, Scored, ScoreFigures, Summarisers
from classwise._inference.scores.intervals import bessel_factor, paired_test, single_bounds
from classwise._inference.scores.operating_points import PointFigures
from classwise._inference.scores.wald import WaldEstimate
from classwise._metrics.calibration import ClassCalibration, calibration_ratio
from classwise._metrics.kinds import Calibration, CurveMetric, Pairwise, RowMean
from classwise._metrics.label_values import NO_CLASS
from classwise._metrics.operating_points import OperatingPoint
from classwise._metrics.registry import METRICS, Measure
from classwise._metrics.scores import auc
from classwise._tally.counts.confusion import Confusion
from classwise._tally.labels.classes import Classes
from classwise._tally.rows.coded import Pair, Rows, Scoring
from classwise._tally.rows.source import Source, Summariser
from classwise._tally.summaries.moments import SumChanges
from classwise._tally.summaries.ranks import CountHistograms, OneVsRest


class ScoreAnalysis:
    """The values, intervals and curves of one model."""

    def __init__(
        self,
        source: Source[Rows],
        scoring: Scoring | None,
        confusion: Confusion,
        classes: Classes,
        level: float,
        *,
        has_confidence: bool = False,
        groups: int = 1,
        positive: int | None = None,
    ) -> None:
        self.scored = Scored(source, scoring, confusion, classes, level, has_confidence, groups)
        self._top = Bins(self.scored)
        self._bins = self._top if positive is None else Bins(self.scored, positive)
        self._figures: dict[tuple[str, bool], ScoreFigures | PointFigures] = {}
        self._by_pool: dict[tuple[int, ...] | None, SharedCurves] = {}

    def values(self, measure: Measure) -> Values:
        if reason := self._obstacle(measure):
            size = len(self.scored.classes) if measure.per_class else 1
            return Values(np.full(size, np.nan), dict.fromkeys(range(size), reason))
        return self.figures(measure).values(measure)

    def bounds(self, measure: Measure) -> Bounds:
        value = self.values(measure).value
        if np.isnan(value).all():
            return Bounds(value, value)
        if obstacle := self.scored.design.obstacle:
            return Bounds.missing(value, obstacle)
        figures = self.figures(measure)
        if isinstance(figures, PointFigures):
            return figures.bounds(measure)
        estimate, level = figures.estimate(measure), self.scored.level
        low, high = (
            estimate.bounds(level)
            if isinstance(estimate, WaldEstimate)
            else single_bounds(estimate, level)
        )
        return fitted(low, high, value, measure.metric.range)

    def prepare(self, measures: Iterable[Measure], *extra: Summariser[Rows, Any]) -> None:
        """Gather what some measures need of a streamed source, in as few passes as can be."""
        source = self.scored.source
        if source.held is None:
            passes = self.passes(measures)
            source.whole.gather(*next(passes))
            source.gather(*next(passes), *extra)
            # These wait for the next pass, which other groups may then share.
            source.alone.expect(*next(passes))

    def work_ahead(self, measures: Iterable[Measure], beside: Callable[[], object]) -> None:
        """Summarise in-memory rows on threads, for measures that will all be needed.

        `beside` is other work, which may run in Python while NumPy sorts.
        """
        if (rows := self.scored.source.held) is None:
            return
        passes, gather = self.passes(measures), self.scored.source.gather
        # The pooled curve takes longest, so it starts first.
        wanted = sorted([*next(passes), *next(passes)], key=lambda each: not _is_pooled(each))
        size = 0 if rows.scores is None else rows.scores.values.size
        if rows.scores is not None and any(isinstance(x, CountHistograms) for x in wanted):
            # Every curve would wait for this, on threads that can share the work now.
            rows.scores.ranking()
        jobs: list[Callable[[], object]] = [partial(gather, *wanted), beside]
        threaded(lambda job: job(), jobs, size)
        gather(*next(passes))

    def passes(self, measures: Iterable[Measure]) -> Iterator[Summarisers]:
        """The three passes of `ScoreFigures.passes`, for each measure that can be worked out."""
        plans = [self.figures(each).passes() for each in measures if self.can_give(each)]
        for wanted in zip_longest(*plans, [[]] * 3, fillvalue=[]):
            yield [summariser for some in wanted for summariser in some]

    def can_give(self, measure: Measure) -> bool:
        return measure.metric.needs != "labels" and not self._obstacle(measure)

    def roc(self, code: int) -> dict[str, Floats]:
        return self._curve(code, "ROC").roc()

    def precision_recall(self, code: int) -> dict[str, Floats]:
        return self._curve(code, "precision-recall").precision_recall()

    def calibrations(self, codes: Sequence[int]) -> list[dict[str, Floats]]:
        """The reliability tables of some classes, from one pass over the rows."""
        scored = self.scored
        for code in codes:
            reason = scored.lacks("probabilities", by_column=True)
            if reason or scored.columns[code] < 0:
                name, why = quoted(scored.classes.names[code]), reason or "it has no scores"
                raise InputError(f"Class {name} has no calibration curve: {why}.")
        bins = [ClassBins(scored, code) for code in codes]
        scored.source.gather(*(each.count for each in bins))
        return [each.table() for each in bins]

    def off_rate(self, risk: Floats, excess: Floats, level: float) -> Ints:
        """The classes whose mean probability, `risk`, misses their rate by a clear `excess`."""
        figures = self.figures(Measure(calibration_ratio))
        assert isinstance(figures, RatioFigures)
        return figures.clearly_off(risk, excess, level)

    def reliability(self) -> dict[str, Floats] | None:
        return None if self.scored.lacks("confidence") else self._bins.table()

    def bins(self, *, of_top: bool = False) -> Bins | None:
        """The bins of ECE or, with `of_top`, those of the top score even for two classes."""
        return None if self.scored.lacks("confidence") else self._top if of_top else self._bins

    def figures(self, measure: Measure) -> ScoreFigures | PointFigures:
        key = measure.metric.name, measure.average == "micro"
        if key not in self._figures:
            self._figures[key] = self._new_figures(measure)
        return self._figures[key]

    def _new_figures(self, measure: Measure) -> ScoreFigures | PointFigures:
        metric, scored = measure.metric, self.scored
        if isinstance(metric, RowMean):
            return MeanFigures(metric, scored)
        if isinstance(metric, Calibration):
            return CalibrationFigures(metric, self._bins)
        if isinstance(metric, ClassCalibration):
            return CLASS_FIGURES[metric.name](scored, is_pooled=measure.average == "micro")
        if isinstance(metric, Pairwise):
            counts = scored.confusion.counts
            balance = np.nan_to_num(divide(scored.classes.included * counts.total, counts.support))
            curves = CurveSummaries(scored, OneVsRest(balance=tuple(balance)))
            return SharedCurves([metric.of], curves).figures(metric.of)
        shared = self._shared_curves(self._pool if measure.average == "micro" else None)
        if isinstance(metric, OperatingPoint):
            return PointFigures(metric, shared.curves)
        assert isinstance(metric, CurveMetric)
        return shared.figures(metric)

    def _shared_curves(self, pool: tuple[int, ...] | None) -> SharedCurves:
        if pool not in self._by_pool:
            metrics = [metric for metric in METRICS.values() if isinstance(metric, CurveMetric)]
            self._by_pool[pool] = SharedCurves(
                metrics, CurveSummaries(self.scored, OneVsRest(pool))
            )
        return self._by_pool[pool]

    @property
    def _pool(self) -> tuple[int, ...]:
        """The columns that a micro average runs over."""
        columns = self.scored.columns[self.scored.classes.included]
        return tuple(np.sort(columns[columns >= 0]).tolist())

    def _obstacle(self, measure: Measure) -> str | None:
        scoring, is_micro = self.scored.scoring, measure.average == "micro"
        by_column = isinstance(measure.metric, OperatingPoint | ClassCalibration)
        if lack := self.scored.lacks(measure.metric.needs, by_column=by_column):
            return lack
        crosses_columns = is_micro or isinstance(measure.metric, RowMean)
        if crosses_columns and scoring and scoring.single and scoring.kind == "raw":
            return "one column of raw scores does not rank the classes against each other"
        return NO_CLASS if is_micro and not self._pool else None

    def _curve(self, code: int, title: str) -> Curve:
        scored = self.scored
        values = self.values(Measure(auc))
        if scored.scoring is None or np.isnan(values.value[code]):
            name = quoted(scored.classes.names[code])
            raise InputError(f"Class {name} has no {title} curve: {values.notes[code]}.")
        column = int(scored.columns[code])
        return Curve.of(self._shared_curves(None).curves.ranks[column], scored.scoring, column)


def _is_pooled(summarise: Summariser[Rows, Any]) -> bool:
    return isinstance(summarise, CountHistograms) and summarise.one_vs_rest.pool is not None


class PairedScoreAnalysis:
    """The intervals and tests of the change between two models on the same rows."""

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
        if isinstance(baseline, PointFigures) or isinstance(candidate, PointFigures):
            assert isinstance(baseline, PointFigures)
            assert isinstance(candidate, PointFigures)
            return baseline.change_bounds(candidate, measure, moments)
        # Under weights the two sides estimate the strata's sizes differently, so average them.
        variances = [side.scored.variance(moments) for side in self._sides]
        observed = baseline.pick(measure, (variances[0] + variances[1]) / 2)
        estimates = baseline.estimate(measure), candidate.estimate(measure)
        first, second = estimates
        if isinstance(first, WaldEstimate):
            assert isinstance(second, WaldEstimate)
            low, high, p = first.change_to(second, observed, self._level)
        else:
            assert not isinstance(second, WaldEstimate)
            low, high, p = paired_test(first, second, observed, self._level)
        span = measure.metric.range[1] - measure.metric.range[0]
        bounds = fitted(low, high, change, (-span, span))
        bessel = bessel_factor((estimates[0].rows + estimates[1].rows) / 2)
        variance = np.where(np.isnan(change), np.nan, observed * bessel)
        return replace(bounds, p=np.where(change == 0, 1, p), variance=variance)

    def _changes(self, measure: Measure) -> SumChanges:
        return SumChanges(*(side.figures(measure).terms for side in self._sides))
