"""Values and variances of the metrics that are a mean over the rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from classwise._common.arrays import Floats
from classwise._common.words import counted
from classwise._inference.analysis import Values
from classwise._inference.scores.figures import Scored, Summarisers
from classwise._inference.scores.intervals import ScoreEstimate
from classwise._metrics.catalogue import measure as find_measure
from classwise._metrics.registry import Measure
from classwise._metrics.score_kinds import Answers, RowMean
from classwise._tally.rows.coded import Rows
from classwise._tally.summaries.moments import SumTerms
from classwise._tally.summaries.ranks import scores_of


@dataclass(frozen=True)
class MeanFigures:
    metric: RowMean
    scored: Scored

    def passes(self) -> Iterator[Summarisers]:
        yield []
        yield [self.terms]

    def values(self, measure: Measure) -> Values:
        mean = self.scored.source.summary(self.terms).mean
        clipped = round(mean[1] * self.scored.confusion.counts.total)
        note = f"{counted(clipped, 'row')} clipped at {self.metric.ceiling:.4g}"
        return Values(np.clip(mean[:1], *self.metric.range), {0: note} if clipped else {})

    def estimate(self, measure: Measure) -> ScoreEstimate:
        scale = min(self.metric.range[1], self.metric.ceiling)
        value = np.minimum(self.values(measure).value / scale, 1)
        scored, moments = self.scored, self.scored.source.summary(self.terms)
        observed, apart = (
            x[:1] / scale**2 for x in (scored.variance(moments), moments.row_variance)
        )
        estimate = ScoreEstimate.of_mean(value, observed, self.metric.miss / scale, scored.sizes)
        estimate = estimate.in_units(
            apart, scored.design.simple.effective_size / scored.sizes.total
        )
        return replace(estimate, scale=scale)

    @property
    def terms(self) -> SumTerms:
        return SumTerms(_RowTerms(self.metric.name))

    def pick(self, measure: Measure, by_term: Floats) -> Floats:
        return by_term[:1]


@dataclass(frozen=True)
class _RowTerms:
    """Each row's term, and a line whose weighted sum is the number of clipped rows."""

    # The metric is held by name, because a declared formula does not pickle.
    metric: str

    def __call__(self, rows: Rows) -> Floats:
        metric, scores = find_measure(self.metric).metric, scores_of(rows)
        assert isinstance(metric, RowMean)
        terms = metric.formula(Answers(scores, scores.scoring.columns_of(rows.actual)))
        clipped = terms > metric.ceiling
        weight = 1 if rows.weights.weight is None else rows.weights.weight
        counts = np.divide(1, weight, out=np.zeros(len(rows)), where=clipped & (weight > 0))
        return np.stack([np.minimum(terms, metric.ceiling), counts])
