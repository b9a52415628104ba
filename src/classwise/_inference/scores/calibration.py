"""Calibration: how often the model is right at each level of confidence."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from classwise._common.arrays import Array, Floats, Ints, divide, sum_by
from classwise._inference.analysis import Values
from classwise._inference.intervals import quantile
from classwise._inference.labels.analysis import LabelAnalysis
from classwise._inference.scores.figures import Scored, Summarisers
from classwise._inference.scores.intervals import ScoreEstimate
from classwise._metrics import interval_constants as constants
from classwise._metrics.kinds import Calibration
from classwise._metrics.per_class import recall
from classwise._metrics.registry import Measure
from classwise._tally.counts.confusion import DESIGN_KEYS, Cells, Confusion
from classwise._tally.labels.classes import Classes
from classwise._tally.rows.coded import Rows
from classwise._tally.summaries.moments import BINS, CountConfidence, SumTerms, bin_of, distinct


@dataclass(frozen=True)
class Bins:
    """The bins of a reliability diagram. A row's gap is its outcome minus its confidence.

    The outcome is 1 if the row is right and 0 if not. With a `positive` class, the outcome is
    whether the row belongs to that class, and the confidence is that class's probability.
    """

    scored: Scored
    positive: int | None = None

    @property
    def count(self) -> CountConfidence:
        return CountConfidence(self.scored.has_confidence, self.positive)

    @cached_property
    def shares(self) -> Floats:
        """Each bin's share of the total weight."""
        return self._summed(self._cells, self._cells.weight) / self._total

    @cached_property
    def gaps(self) -> Floats:
        """Each bin's mean gap; 0 for an empty bin."""
        sums = self._summed(self._distances, self._signed) / self._total
        return np.nan_to_num(divide(sums, self.shares))

    @property
    def accuracy(self) -> Floats:
        right = self._summed(self._cells, self._cells.weight * self._cells.keys["right"])
        return np.nan_to_num(divide(right / self._total, self.shares))

    @property
    def confidence(self) -> Floats:
        return np.clip(self.accuracy - self.gaps, 0, 1)

    @property
    def errors(self) -> Floats:
        """The standard error of each bin's share times its gap; at least a calibrated bin's."""
        squares = self._summed(self._cells, self._cells.squares) / self._total / self._total
        calibrated = squares * self.confidence * (1 - self.confidence)
        errors: Floats = np.sqrt(np.maximum([*map(self.variance, np.eye(BINS))], calibrated))
        return errors

    def variance(self, factors: Floats) -> float:
        """The variance of the mean, over all rows, of the gap times its bin's factor."""
        cells, mean = self._distances, (self.shares * self.gaps * factors).sum()
        factor = factors[cells.keys["bin"]]
        design, total = self.scored.design, self._total
        second = (cells.squares * factor**2).sum() / total / total
        of_rows = max(second - mean**2 / design.simple.effective_size, 0)
        if design.is_simple:
            return float(of_rows)
        keys, place, weight = self._by_key
        influence = (sum_by(place, self._signed * factor) - mean * weight) / total
        return float(design.variance_from_sums(np.array([of_rows]), keys, influence[None])[0])

    def table(self) -> dict[str, Floats]:
        cells, filled = self._cells, np.flatnonzero(self.shares)
        # A bin's accuracy is the recall of a class whose rows are those of the bin.
        keys = self._design_keys
        keys["actual"] = cells.keys["bin"]
        keys["predicted"] = np.where(cells.keys["right"], cells.keys["bin"], BINS)
        confusion = Confusion(replace(cells, keys=keys), BINS, self.scored.confusion.weighted)
        labels = LabelAnalysis(confusion, Classes(tuple(range(BINS))), self.scored.level)
        bounds = labels.bounds(Measure(recall))
        columns = {
            "from": np.arange(BINS) / BINS,
            "to": np.arange(1, BINS + 1) / BINS,
            "rows": self._summed(cells, cells.rows),
            "confidence": self.confidence,
            "accuracy": labels.values(Measure(recall)).value,
            "low": bounds.low,
            "high": bounds.high,
        }
        return {name: column[filled] for name, column in columns.items()}

    def overconfidence(self) -> tuple[float, float, float, float]:
        """The mean confidence, the accuracy, and both bounds of the first less the second."""
        design, accuracy = self.scored.design, float((self.shares * self.accuracy).sum())
        excess = float(-(self.shares * self.gaps).sum())
        if design.obstacle:
            return accuracy + excess, accuracy, math.nan, math.nan
        critical = quantile(self.scored.level, design.df)
        # One pseudo-row keeps the error above zero when all the gaps happen to be equal.
        error = math.sqrt(self.variance(np.ones(BINS)) + 1 / design.effective_size**2)
        margin = float(critical * error)
        return accuracy + excess, accuracy, excess - margin, excess + margin

    @property
    def _cells(self) -> Cells:
        return self.scored.source.summary(self.count).parts[0]

    @property
    def _distances(self) -> Cells:
        return self.scored.source.summary(self.count).parts[1]

    @property
    def _design_keys(self) -> dict[str, Ints]:
        return {role: key for role, key in self._cells.keys.items() if role in DESIGN_KEYS}

    @cached_property
    def _by_key(self) -> tuple[dict[str, Ints], Ints, Floats]:
        """The distinct entries of the design's keys, each cell's place among them, and weights."""
        keys, place = distinct(self._design_keys)
        return keys, place, sum_by(place, self._cells.weight)

    @cached_property
    def _signed(self) -> Floats:
        return np.where(self._distances.keys["right"], 1, -1) * self._distances.weight

    @property
    def _total(self) -> float:
        return float(self.scored.confusion.counts.total)

    def _summed(self, cells: Cells, amount: Floats) -> Array:
        return np.bincount(cells.keys["bin"], amount, BINS)


def noise_bias(gaps: Floats, errors: Floats) -> Floats:
    """Noise biases ECE upwards, except in bins whose gap is many standard errors."""
    clearance = np.nan_to_num(divide(gaps, errors))
    decay = np.exp(-(np.minimum(np.abs(clearance), 99) ** 2) / constants.ECE_BIAS_DECAY)
    return np.asarray((constants.ECE_NOISE_BIAS * errors * decay).sum(axis=0))


@dataclass(frozen=True)
class CalibrationFigures:
    metric: Calibration
    bins: Bins

    def passes(self) -> Iterator[Summarisers]:
        yield []
        # Findings read the bins of the top score, between two classes too.
        yield [self.bins.count, replace(self.bins.count, positive=None)]

    def values(self, measure: Measure) -> Values:
        value = (self.bins.shares * self.metric.formula(self.bins.gaps)).sum()
        return Values(np.clip([value], *self.metric.range))

    def estimate(self, measure: Measure) -> ScoreEstimate:
        bins, value = self.bins, self.values(measure).value
        observed = np.array([bins.variance(self._factors)])
        bias = noise_bias(bins.shares * bins.gaps, bins.errors)
        return replace(
            ScoreEstimate.of_mean(value, observed, constants.ECE_MISS, bins.scored.sizes),
            own_bias=bias,
        )

    @cached_property
    def terms(self) -> SumTerms:
        return SumTerms(_GapTerms(self.bins.count, tuple(self._factors)))

    def pick(self, measure: Measure, by_term: Floats) -> Floats:
        return by_term

    @property
    def _factors(self) -> Floats:
        """What each bin's gap is multiplied by: for ECE, its sign."""
        gaps = self.bins.gaps
        return np.nan_to_num(divide(self.metric.formula(gaps), gaps), nan=1)


@dataclass(frozen=True)
class _GapTerms:
    count: CountConfidence
    factors: tuple[float, ...]

    def __call__(self, rows: Rows) -> Floats:
        confidence, right = self.count.answers(rows)
        terms: Floats = (right - confidence) * np.array(self.factors)[bin_of(confidence)]
        return terms[None]
