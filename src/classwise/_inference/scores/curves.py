"""ROC and precision-recall curves, and the areas under them, from counts in score bins.

A curve sets one class's rows against the rest, or pools all the classes for a micro average.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from classwise._common.arrays import Floats, Ints, Mask, divide, threaded
from classwise._common.words import listed, quoted
from classwise._inference.analysis import Values
from classwise._inference.design import EffectiveSizes
from classwise._inference.scores.cuts import Cuts
from classwise._inference.scores.figures import Scored
from classwise._metrics import interval_constants as constants
from classwise._metrics.kinds import CurveMetric, CurveShares
from classwise._metrics.label_values import NO_CLASS
from classwise._metrics.registry import Measure
from classwise._tally.rows.coded import BLOCK, Scoring
from classwise._tally.summaries.histograms import ALL_BINS, TIED_BINS, ScoreHistogram, stacked_bins
from classwise._tally.summaries.ranks import CountHistograms, OneVsRest, scores_of
from classwise._tally.summaries.samples import SampleRows, SampleThresholds


@dataclass(frozen=True)
class Curve:
    """The cumulative weight of positives and of negatives, from the highest threshold down."""

    threshold: Floats
    positives: Floats
    negatives: Floats

    @classmethod
    def of(cls, ranks: ScoreHistogram, scoring: Scoring, column: int) -> "Curve":
        positives, negatives = ranks.positives.mass(), ranks.negatives.mass()
        filled, threshold = np.flatnonzero(positives + negatives)[::-1], ranks.lowest.repeat(2)
        threshold[1:-1:2] = ranks.thresholds
        return cls(
            scoring.thresholds(column, threshold[filled]),
            positives[filled].cumsum(),
            negatives[filled].cumsum(),
        )

    def roc(self) -> dict[str, Floats]:
        return {
            "threshold": np.append(np.inf, self.threshold),
            "fpr": np.append(0, self.negatives / self.negatives[-1]),
            "tpr": np.append(0, self.positives / self.positives[-1]),
        }

    def precision_recall(self) -> dict[str, Floats]:
        return {
            "threshold": self.threshold,
            "precision": self.positives / (self.positives + self.negatives),
            "recall": self.positives / self.positives[-1],
        }


# Limits on memory: the thresholds of one curve of a streamed source.
_MOST_THRESHOLDS, _FEWEST_THRESHOLDS = 1 << 16, 1 << 6
# The limits over all classes and groups together.
_ALL_THRESHOLDS = 1 << 21
# The thresholds in a batch of curves.
_BATCH = 1 << 14
_SAMPLED_SCORES, _FEWEST_SAMPLED_ROWS = 1 << 18, 1 << 11


@dataclass(frozen=True)
class CurveSummaries:
    scored: Scored
    one_vs_rest: OneVsRest

    @property
    def is_plain(self) -> bool:
        return self.one_vs_rest == OneVsRest()

    @cached_property
    def ranks(self) -> list[ScoreHistogram]:
        source, whole = self.scored.source, self.scored.source.whole
        if source.held is not None:
            return source.summary(CountHistograms(self.one_vs_rest)).parts
        sample = self.sample_thresholds.refined(whole.summary(self.count_histograms))
        source = source if self.one_vs_rest.balance is None else source.alone
        return source.summary(
            CountHistograms(self.one_vs_rest, whole.summary(sample).thresholds)
        ).parts

    @cached_property
    def coarse(self) -> list[ScoreHistogram]:
        return threaded(ScoreHistogram.coarse, self.ranks, self.bins)

    @cached_property
    def cuts(self) -> list[Cuts]:
        scored, rows = self.scored, self.scored.source.held
        if rows is not None and self.is_plain and rows.weights.mass is None:
            scores = scores_of(rows)
            is_lone = scores.scoring.single and scores.ranked is None and len(scored.classes) == 2
            if is_lone and BLOCK < len(rows) < 2**31:
                return Cuts.of_lone_score(scores.values[:, 0], rows.actual == self._codes[1])
        return threaded(Cuts.of, self.ranks, self.bins)

    @cached_property
    def masses(self) -> Floats:
        """The weight of each curve's positives, and of its negatives."""
        return np.array([(x.positives.total[0], x.negatives.total[0]) for x in self.ranks], float).T

    @cached_property
    def defined(self) -> Mask:
        return np.asarray(self.masses.all(axis=0))

    def in_batches(
        self, work: Callable[[Ints, CurveShares], None], *, coarse: bool, at: slice = ALL_BINS
    ) -> None:
        """Call `work` with the numbers and the shares of the defined curves.

        Short curves of like length go together, which spares many classes Python's overhead.
        """
        ranks = self.coarse if coarse else self.ranks
        batches: list[list[int]] = []
        length = 0
        for curve in sorted(
            np.flatnonzero(self.defined).tolist(), key=lambda x: -len(ranks[x].thresholds)
        ):
            if not batches or length * len(batches[-1]) > _BATCH:
                batches.append([])
                length = len(ranks[curve].thresholds)
            batches[-1].append(curve)

        def run(batch: list[int]) -> None:
            positives = stacked_bins([ranks[curve].positives for curve in batch])
            negatives = stacked_bins([ranks[curve].negatives for curve in batch])
            work(np.array(batch), CurveShares(positives, negatives, at))

        threaded(run, batches, 8 * sum(len(each.thresholds) for each in ranks))

    @property
    def bins(self) -> int:
        return sum(2 * len(ranks.thresholds) for ranks in self.ranks)

    @property
    def sample_thresholds(self) -> SampleThresholds:
        count = len(self._codes) if self.one_vs_rest.pool is None else 1
        limit = min(
            max(_ALL_THRESHOLDS // (count * self.scored.groups), _FEWEST_THRESHOLDS),
            _MOST_THRESHOLDS,
        )
        # Weights play no part in the sample, so one serves however the classes are balanced.
        return SampleThresholds(OneVsRest(self.one_vs_rest.pool), limit)

    @property
    def count_histograms(self) -> CountHistograms:
        """The first count of a streamed source. A second follows only if a bin is too crowded."""
        sample = self.sample_thresholds
        return CountHistograms(
            sample.one_vs_rest, self.scored.source.whole.summary(sample).thresholds
        )

    @property
    def sample_rows(self) -> SampleRows:
        width = len(self._codes)
        rows = max(_SAMPLED_SCORES // (width * self.scored.groups), _FEWEST_SAMPLED_ROWS)
        return SampleRows(-(-rows // width))

    @property
    def averaged(self) -> Mask:
        """The curves that averages may include."""
        if self.one_vs_rest.pool is None:
            return self.scored.classes.included[self._codes]
        return np.ones(1, bool)

    def sizes(self, sizes: EffectiveSizes) -> tuple[Floats, Floats]:
        """The effective number of positives and of negatives, for each curve."""
        counts = self.scored.confusion.counts
        # The share of each class's negatives whose label is known.
        known = 1 - np.nan_to_num(divide(counts.unknown, counts.total - counts.support))
        if self.one_vs_rest.pool is None:
            return sizes.positives[self._codes], np.fmax(sizes.negatives * known, 1)[self._codes]
        pooled = self._codes[list(self.one_vs_rest.pool)]
        # A row's labels are correlated, so they count as fewer independent ones.
        positives = min(
            sizes.positives[pooled].sum() / self.scored.labels_per_row**constants.LABEL_CORRELATION,
            1 / sizes.leverage,
        )
        return np.array([positives]), np.array(
            [sizes.total * max(len(pooled) - 1, 1) * known[pooled].mean()]
        )

    def obstacle(self, code: int) -> str:
        """Why a class's value is undefined."""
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


@dataclass(frozen=True)
class CurveAverage:
    """An average over the classes' curves."""

    shares: Floats
    # The extra influence of each curve's positives, through their class's weight in the average.
    pull: Floats


@dataclass(frozen=True)
class CurveValues:
    """One metric's figures: one for each curve, and then their averages."""

    metric: CurveMetric
    curves: CurveSummaries

    def values(self, measure: Measure) -> Values:
        value, error = (self.of(measure, each) for each in self._figures)
        notes = {at: approximate(error[at]) for at in np.flatnonzero(error > 0).tolist()}
        if measure.per_class:
            undefined = np.flatnonzero(np.isnan(value)).tolist()
            return Values(value, notes | {at: self.curves.obstacle(at) for at in undefined})
        said = [note for note in (self._skipped(), notes.get(0)) if note]
        if np.isnan(value[0]) and not said:
            said = [NO_CLASS]
        return Values(np.clip(value, 0, 1), {0: "; ".join(said)} if said else {})

    def of(self, measure: Measure, by_figure: Floats) -> Floats:
        """Select a measure's entries from an array with one entry for each figure."""
        return self.pick(measure, by_figure[self.lines])

    def bias(self, leverage: Floats) -> Floats:
        return self._with_averages(self._optimism * leverage[: len(self._optimism)])

    def pick(self, measure: Measure, by_term: Floats) -> Floats:
        if not measure.per_class:
            return by_term[[-1 if measure.average == "weighted" else -len(self.averages)]]
        columns, found = self.curves.scored.columns, np.zeros(len(self.curves.scored.classes))
        found[self._has_rows] = by_term[: -len(self.averages)]
        return np.where((columns >= 0) & self.curves.defined[columns], found, np.nan)

    @property
    def _has_rows(self) -> Mask:
        return self.curves.scored.confusion.counts.support > 0

    @cached_property
    def lines(self) -> Ints:
        """The figure behind each term. Two models' terms line up, whatever their columns."""
        averages = np.arange(-len(self.averages), 0)
        if not self.curves.is_plain:
            return averages
        return np.append(self.curves.scored.columns[self._has_rows], averages)

    @cached_property
    def _values(self) -> Floats:
        """Each curve's value and its error bound; 0 where the value is undefined."""
        found, is_exact = (
            np.zeros((2, len(self.curves.defined))),
            all(x.exact for x in self.curves.ranks),
        )

        def fill(curves: Ints, s: CurveShares) -> None:
            found[0, curves] = np.minimum(s.mean(self.metric.formula(s))[:, 0], 1)
            if not is_exact:
                found[1, curves] = (s.positives * self.metric.error_bound(s))[:, ::2].sum(axis=1)

        self.curves.in_batches(fill, coarse=False, at=TIED_BINS if is_exact else ALL_BINS)
        return found

    @cached_property
    def _figures(self) -> list[Floats]:
        return [self._with_averages(each) for each in self._values]

    @cached_property
    def averages(self) -> list[CurveAverage]:
        """The macro average, then the weighted one."""
        members = self.curves.defined & self.curves.averaged
        mass = members * self.curves.masses[0]
        macro, weighted = (each / (each.sum() or 1) for each in (members, mass))
        if not self.curves.is_plain:
            return [CurveAverage(macro, np.zeros(len(macro)))]
        # A row also moves the weighted average by giving its class more weight.
        values, total = self._values[0], self.curves.scored.confusion.counts.total
        pull = members * (values - weighted @ values) * (total / (mass.sum() or total))
        return [CurveAverage(macro, np.zeros(len(macro))), CurveAverage(weighted, pull)]

    def _with_averages(self, by_curve: Floats) -> Floats:
        means = [divide((m.shares * by_curve).sum(), m.shares.sum()) for m in self.averages]
        return np.append(by_curve, means)

    @cached_property
    def _optimism(self) -> Floats:
        found, optimism = np.zeros(len(self.curves.defined)), self.metric.optimism
        if optimism is not None:
            self.curves.in_batches(lambda at, s: found.put(at, s.mean(optimism(s))), coarse=True)
        return found

    def _skipped(self) -> str | None:
        """A note on the classes with rows that an average skipped."""
        scored = self.curves.scored
        lacking = scored.columns < 0
        if self.curves.one_vs_rest.pool is None:
            lacking |= ~self.curves.defined[scored.columns]
        codes = np.flatnonzero(lacking & scored.classes.included & self._has_rows).tolist()
        if not codes:
            return None
        names = listed([quoted(scored.classes.names[at]) for at in codes])
        return f"leaves out {names}: {self.curves.obstacle(codes[0])}"


def approximate(error: float) -> str:
    # The bound is rounded up, so that it still holds as printed.
    unit = 10 ** (np.floor(np.log10(error)) - 1)
    return f"approximate, within {np.ceil(error / unit) * unit:.2g} of the exact value"
