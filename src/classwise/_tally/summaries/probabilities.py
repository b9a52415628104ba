"""Sums over each class's probabilities and outcomes. The last axis is the score column."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import NamedTuple, TypeVar

import numpy as np

from classwise._common.arrays import Floats, Mask, spans, threaded
from classwise._tally.counts.confusion import Cells
from classwise._tally.rows.coded import Rows, rows_in_block
from classwise._tally.summaries.moments import BINS, CountConfidence, bin_of
from classwise._tally.summaries.ranks import Each, scores_of

_Summary = TypeVar("_Summary")
_SAFE_EXPONENT = 200
# Probabilities are clipped here, as for log loss.
_EPSILON = float(np.finfo(float).eps)
LARGEST_LOG_ODDS = float(np.log1p(-_EPSILON) - np.log(_EPSILON))


class Forecasts(NamedTuple):
    """Tables with a line for each row and an entry for each score column."""

    probability: Floats
    outcome: Mask
    # False where a multi-label row's label is unknown.
    known: Mask

    @classmethod
    def of(cls, rows: Rows) -> "Forecasts":
        scores = scores_of(rows)
        probability, outcome = scores.probabilities(), scores.scoring.positives(rows.actual)
        if outcome.ndim == 1:
            outcome = outcome[:, None] == np.arange(probability.shape[1])
        unknown = scores.scoring.unknown(rows.actual)
        return cls(probability, outcome, np.ones_like(outcome) if unknown is None else ~unknown)

    @property
    def log_odds(self) -> Floats:
        clipped = np.clip(self.probability, _EPSILON, 1 - _EPSILON)
        return np.asarray(np.log(clipped / (1 - clipped)))


def _in_blocks(rows: Rows, summarise: Callable[[Rows], _Summary]) -> _Summary:
    values = scores_of(rows).values
    parts = spans(len(rows), rows_in_block(values.shape[1]))
    return reduce(add, threaded(lambda at: summarise(rows[at]), parts, values.size))


def _weights(rows: Rows) -> tuple[Floats, Floats]:
    """Each row's weight and squared weight, both times its count."""
    mass, squares = rows.weights.mass, rows.weights.squares
    return (np.ones(len(rows)),) * 2 if mass is None or squares is None else (mass, squares)


def _summed(table: Floats | Mask, weights: Floats) -> Floats:
    # einsum, because a matrix product would start threads of its own.
    return np.asarray(np.einsum("ij,i->j", table, weights))


def sum_probabilities(rows: Rows) -> Floats:
    """Each column's weighted sum. Every default report needs it, so it does nothing else."""

    def summed(block: Rows) -> Floats:
        scores, mass = scores_of(block), block.weights.mass
        scoring, values = scores.scoring, scores.values
        is_softmax = scoring.kind == "logit" and not scoring.single and scoring.sets is None
        if is_softmax and np.abs(values).max(initial=0) < _SAFE_EXPONENT:
            # These cannot overflow, which spares the slow search for each row's highest logit.
            odds = np.exp(values, dtype=float)
            return _summed(odds, _weights(block)[0] / np.einsum("ij->i", odds))
        table = scores.narrow_probabilities()
        if (unknown := scores.scoring.unknown(block.actual)) is not None:
            table = table * ~unknown
        return np.einsum("ij->j", table, dtype=float) if mass is None else _summed(table, mass)

    return _in_blocks(rows, summed)


def sum_bins(rows: Rows) -> Floats:
    """By bin: the weight, its products with the probability and the gap, and the squared weight."""

    def summed(block: Rows) -> Floats:
        (probability, outcome, known), (mass, squares) = Forecasts.of(block), _weights(block)
        width, weight = probability.shape[1], known * mass[:, None]
        place = (bin_of(probability).astype(np.intp) * width + np.arange(width)).ravel()
        gap = outcome - probability
        tables = weight, weight * probability, weight * gap, known * squares[:, None]
        sums = [np.bincount(place, each.ravel(), BINS * width) for each in tables]
        return np.reshape(sums, (len(tables), BINS, width))

    return _in_blocks(rows, summed)


@dataclass(frozen=True)
class Extremes:
    """The range of the log-odds: first among the other rows, then among the class's own."""

    lowest: Floats
    highest: Floats

    def __add__(self, other: "Extremes") -> "Extremes":
        return Extremes(
            np.minimum(self.lowest, other.lowest), np.maximum(self.highest, other.highest)
        )


def find_extremes(rows: Rows) -> Extremes:
    def found(block: Rows) -> Extremes:
        each = Forecasts.of(block)
        counts = each.known & (_weights(block)[0] > 0)[:, None]
        sides, x = (counts & ~each.outcome, counts & each.outcome), each.log_odds
        return Extremes(
            np.array([x.min(axis=0, where=side, initial=np.inf) for side in sides]),
            np.array([x.max(axis=0, where=side, initial=-np.inf) for side in sides]),
        )

    return _in_blocks(rows, found)


@dataclass(frozen=True)
class SumLogistic:
    """For each column's logistic regression on its log-odds, the sums of one Newton step.

    The lines are the loss (1), the gradient (2), the information (3), and the information with
    squared weights (3).
    """

    intercept: tuple[float, ...]
    slope: tuple[float, ...]

    def __call__(self, rows: Rows) -> Floats:
        return _in_blocks(rows, self._summed)

    def fitted(self, log_odds: Floats) -> tuple[Floats, Floats, Floats]:
        """The fitted log-odds and probabilities, and the chance of the likelier outcome."""
        line = np.array(self.intercept) + np.array(self.slope) * log_odds
        odds = np.exp(-np.abs(line))
        likelier = 1 / (1 + odds)
        return line, np.where(line < 0, odds * likelier, likelier), likelier

    def _summed(self, rows: Rows) -> Floats:
        each, (mass, squares) = Forecasts.of(rows), _weights(rows)
        line, fitted, likelier = self.fitted(x := each.log_odds)
        # The first two terms are `np.logaddexp(0, line)`, which takes several times as long.
        loss = (np.maximum(line, 0) - np.log(likelier) - each.outcome * line) * each.known
        residual, spread = (each.outcome - fitted) * each.known, fitted * (1 - fitted) * each.known
        information = spread, spread * x, spread * x * x
        sums = [_summed(table, mass) for table in (loss, residual, residual * x, *information)]
        squared = sums[3:] if squares is mass else [_summed(x, squares) for x in information]
        return np.array([*sums, *squared])


@dataclass(frozen=True)
class CountClass(CountConfidence):
    """The bins of one class's probability, among any number of classes or labels."""

    def __call__(self, rows: Rows) -> Each[Cells]:
        unknown = scores_of(rows).scoring.unknown(rows.actual)
        return super().__call__(rows if unknown is None else rows[~unknown[:, self._column(rows)]])

    def answers(self, rows: Rows) -> tuple[Floats, Mask]:
        scores, column = scores_of(rows), self._column(rows)
        outcome = scores.scoring.positives(rows.actual)
        outcome = outcome == column if outcome.ndim == 1 else outcome[:, column]
        if scores.scoring.kind == "logit" and scores.ranked is None:
            # The ranking holds each class's log-odds, which spares a softmax for each class.
            return np.exp(-np.logaddexp(0, -scores.ranking()[:, column], dtype=float)), outcome
        return scores.narrow_probabilities()[:, column].astype(float), outcome

    def _column(self, rows: Rows) -> int:
        return scores_of(rows).scoring.classes.index(self.positive)
