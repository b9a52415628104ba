"""The rows that score metrics are computed on, and the interface of each kind of metric."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from classwise._common.arrays import Floats, Ints, divide
from classwise._common.errors import option
from classwise._common.words import counted
from classwise._inference.analysis import Values
from classwise._inference.design import EffectiveSizes, SamplingDesign
from classwise._inference.scores.intervals import ScoreEstimate
from classwise._inference.scores.wald import WaldEstimate
from classwise._metrics import interval_constants as constants
from classwise._metrics.catalogue import measure as find_measure
from classwise._metrics.kinds import Answers, RowMean
from classwise._metrics.registry import Measure, Needs
from classwise._tally.counts.confusion import Confusion
from classwise._tally.labels.classes import Classes
from classwise._tally.rows.coded import Rows, Scoring
from classwise._tally.rows.source import Source, Summariser
from classwise._tally.summaries.moments import Moments, SumTerms
from classwise._tally.summaries.ranks import scores_of

Summarisers = list[Summariser[Rows, Any]]


@dataclass(frozen=True, eq=False)
class Scored:
    """One model's rows and scores, with their sampling design."""

    source: Source[Rows]
    scoring: Scoring | None
    confusion: Confusion
    classes: Classes
    level: float
    has_confidence: bool
    # How many groups share the memory for summaries.
    groups: int

    @cached_property
    def design(self) -> SamplingDesign:
        return SamplingDesign(self.confusion.cells)

    @cached_property
    def sizes(self) -> EffectiveSizes:
        return self.design.effective_sizes(*self._classes_of_cells)

    @cached_property
    def row_sizes(self) -> EffectiveSizes:
        """The effective sizes if the rows were independent."""
        return self.design.simple.effective_sizes(*self._classes_of_cells)

    @cached_property
    def error_weight(self) -> float:
        """The weight of a wrong row relative to a right row of its class; at least 1."""
        confusion, cells = self.confusion, self.confusion.cells
        if not confusion.weighted or self.classes.sets is not None:
            return 1
        # Mean weights are taken as in Kish's effective size, so rows of no weight play no part.
        usual = divide(confusion.totals(cells.squares).support, confusion.counts.support)
        rows = np.nan_to_num(divide(cells.weight, usual[confusion.actual]))
        weight = rows * np.nan_to_num(divide(cells.squares, cells.weight * usual[confusion.actual]))
        wrong, right = (
            (weight[side].sum() + constants.ERROR_WEIGHT_PSEUDO_ROWS)
            / (rows[side].sum() + constants.ERROR_WEIGHT_PSEUDO_ROWS)
            for side in (~confusion.is_right, confusion.is_right)
        )
        return float(np.clip(wrong / right, 1, constants.MOST_ERROR_WEIGHT))

    @cached_property
    def labels_per_row(self) -> float:
        """How many actual labels a label's row has, on average."""
        sizes = self.confusion.labels_per_row
        labels = self.confusion.cells.squares * sizes
        return float(np.nan_to_num(divide((labels * sizes).sum(), labels.sum()), nan=1))

    @property
    def samples_rows(self) -> bool:
        """Whether a sample of each class's rows gives the variances, which spares a pass."""
        return self.design.is_simple and self.classes.sets is None

    @property
    def _classes_of_cells(self) -> tuple[Ints, int, Ints | slice]:
        cell, code = self.confusion.decisions.actual
        return code, self.confusion.size, cell

    def lacks(self, needs: Needs, *, by_column: bool = False) -> str | None:
        """What the input lacks, as a lower-case clause. Figures `by_column` suit label sets too."""
        scoring = self.scoring
        if not self.confusion.counts.total > 0:
            return "there are no rows"
        if needs != "scores" and self.classes.sets is not None and not by_column:
            return "it takes one label a row"
        if needs == "confidence" and self.has_confidence:
            return None
        if scoring is None:
            either = f" or {option('confidence')}" if needs == "confidence" else ""
            return f"there are no scores; pass {option('scores')}{either}"
        if needs != "scores" and scoring.kind == "raw":
            as_logits = option("score_kind", "logit")
            return f"the scores are not probabilities; if they are logits, pass {as_logits}"
        return None

    def variance(self, moments: Moments) -> Floats:
        """The variance of each mean, without Bessel's correction."""
        return self.design.variance_from_sums(moments.row_variance, moments.keys, moments.influence)

    @cached_property
    def columns(self) -> Ints:
        """The score column of each class, or -1."""
        size = len(self.classes)
        return np.full(size, -1) if self.scoring is None else self.scoring.columns(size)


class ScoreFigures(Protocol):
    """The measures of one metric that come from the same summaries."""

    def passes(self) -> Iterator[Summarisers]:
        """The summaries to gather in each of up to three passes over the rows.

        The first finds thresholds, the second counts, and the third sums the `terms` unless the
        design is simple. Each pass may read the results of earlier ones.
        """

    def values(self, measure: Measure) -> Values: ...

    def estimate(self, measure: Measure) -> ScoreEstimate | WaldEstimate:
        """What the interval needs. The measure must have a value."""

    @property
    def terms(self) -> SumTerms:
        """The linearisation: row terms whose means have the same variance as the figures."""

    def pick(self, measure: Measure, by_term: Floats) -> Floats:
        """Select a measure's entries from an array with one entry for each term."""


@dataclass(frozen=True)
class MeanFigures:
    """The `ScoreFigures` of a metric that is a mean over the rows."""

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
        table, weight = np.zeros((2, len(rows))), rows.weights.weight
        np.minimum(terms, metric.ceiling, out=table[0])
        (clipped,) = (terms > metric.ceiling).nonzero()
        table[1, clipped] = 1 if weight is None else np.nan_to_num(divide(1, weight[clipped]))
        return table
