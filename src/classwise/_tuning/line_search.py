"""The exact line search: how the counts change as one class's weight moves.

`TopTwo` keeps each row's two leading classes up to date, so that a line needs only one column.
"""

from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

from classwise._common.arrays import Floats, Ints, sum_by
from classwise._tally.counts.confusion import ClassCounts
from classwise._tuning.sample import TuningRows

# Weights are handled as logarithms. Up to this size their exponentials are finite.
LIMIT = 700.0
# Closer rows count as tied, because rounding could put a weight between them on either side.
LEAST_GAP = 1e-6


def within(low: Floats, high: Floats) -> Floats:
    """A log weight in a gap: its middle if it is narrow, and otherwise a point nearer to 0."""
    room = np.minimum((high - low) / 2, 1)
    return np.asarray(np.clip(0, low + room, high - room))


@dataclass(frozen=True)
class Outcomes:
    """The counts that each of some log weights gives, along the first axis."""

    log_weights: Floats
    counts: ClassCounts
    # The mass of the rows that the baseline gets right and these do not, and the reverse.
    broken: Floats
    fixed: Floats


@dataclass(frozen=True)
class LineSearch:
    """A row answers the column's class when its log weight exceeds the margin, else the rival."""

    sample: TuningRows
    column: int
    log_weight: float
    rival: Ints
    margins: Floats
    # A part of the line has only the rows whose answers change between its ends, and the totals of
    # the other rows.
    ends: tuple[float, float] = (-LIMIT, LIMIT)
    rows: Ints | slice = field(default_factory=lambda: slice(None))
    rest: Floats | None = None

    @property
    def code(self) -> int:
        return int(self.sample.codes[self.column])

    def worth_trying(self) -> Floats:
        """The sorted candidates: 0, the present log weight, and the end of each run of positives.

        Any other log weight loses a positive or takes a negative for nothing in return.
        """
        is_positive = self.sample.actual[self.rows] == self.code
        start, end = self.ends
        margins = self.margins.clip(start, end)
        positives = np.sort(margins.compress(is_positive & (margins < end)))
        negatives = np.append(np.sort(margins.compress(~is_positive)), end)
        # Each run ends at the next row of another class. The first run is empty.
        low = np.append(start, positives)
        high = negatives[np.searchsorted(negatives[:-1], low + LEAST_GAP)]
        ends_run = np.append(high[1:] > high[:-1], True)
        ends_run[0], high[0] = True, positives.min(initial=high[0])
        low, high = (edge[ends_run & (high - low >= LEAST_GAP)] for edge in (low, high))
        return np.union1d(within(low, high), [0, self.log_weight])

    def at_ranks(self, ranks: Ints) -> Floats:
        """The sorted candidates: 0, the present log weight, and those that just win `ranks`."""
        margins = np.sort(self.margins)[ranks].clip(-LIMIT, LIMIT)
        return np.union1d(margins + LEAST_GAP / 2, [0, self.log_weight])

    def at(self, log_weights: Floats) -> Outcomes:
        """The outcomes at ascending `log_weights`. An infinite one always answers the class."""
        sample, code, size = self.sample, self.code, len(self.sample.classes)
        steps, width = len(log_weights), size + 1
        # The step at which each row leaves its rival for the class.
        step = np.full(len(self.margins), steps)
        (moving,) = (self.margins <= log_weights[-1]).nonzero()
        moving = moving[np.argsort(self.margins[moving])]
        taken = np.searchsorted(self.margins[moving], log_weights, side="right")
        step[moving] = np.repeat(np.arange(steps), np.diff(taken, prepend=0))

        def gained(amount: Floats) -> Floats:
            return np.bincount(step, amount, steps + 1)[:-1].cumsum()

        def left(amount: Floats, cell: Ints, cells: int) -> Floats:
            table = np.bincount(cell, amount, (steps + 1) * cells).reshape(-1, cells)
            return table[::-1].cumsum(axis=0)[-2::-1]

        actual, mass = sample.actual[self.rows], sample.mass[self.rows]
        is_positive, is_rival_right = actual == code, actual == self.rival
        cell = step * width + self.rival
        predicted = left(mass, cell, width)[:, :size]
        tp = left(mass * is_rival_right, cell, width)[:, :size]
        predicted[:, code], tp[:, code] = gained(mass), gained(mass * is_positive)
        right = sample.right_before[self.rows]
        kept = gained(right * is_positive) + left(right * is_rival_right, step, 1)[:, 0]
        if self.rest is not None:
            predicted, tp = predicted + self.rest[0], tp + self.rest[1]
            kept = kept + self.rest[2].sum()
        counts = ClassCounts(tp, sample.support, predicted, sample.support.sum())
        return Outcomes(log_weights, counts, sample.all_right_before - kept, tp.sum(axis=1) - kept)


_TIE_BREAK = 1e-12


class TopTwo:
    """Each row's two leading columns, as the weights move."""

    def __init__(self, sample: TuningRows, log_weights: Floats) -> None:
        self.sample, self._log_column = sample, lru_cache(1)(sample.log_column)
        # The sample's last column, for no answer, keeps its weight.
        self._log_weights = np.append(log_weights, 0)
        leaders = sample.log_scores.leaders(sample.places, self._log_weights)
        # After any moves, the third score is only a bound on those of the other columns.
        (self._first, self._second), (self._highest, self._next, self._third) = leaders
        self._totals = self._totals_of(slice(None))

    @property
    def log_weights(self) -> Floats:
        return self._log_weights[:-1].copy()

    @property
    def counts(self) -> ClassCounts:
        predicted, tp, _ = self._totals
        return ClassCounts(tp, self.sample.support, predicted, self.sample.support.sum())

    def move(self, column: int, log_weight: float) -> None:
        logs, was = self._log_column(column), self._log_weights[column]
        self._log_weights[column] = log_weight
        scores = logs + log_weight
        (rows,) = ((scores if log_weight > was else logs + was) >= self._next).nonzero()
        third = self._third[rows]
        if log_weight > was:
            np.maximum(self._third, scores, out=self._third)
            self._third[rows] = third
        scores = scores[rows]
        # Most rows keep their order, and only need the new score.
        leads = (self._first[rows] == column) & (scores > self._next[rows])
        follows = (self._second[rows] == column) & (scores < self._highest[rows]) & (scores > third)
        for stays, kept in ((leads, self._highest), (follows, self._next)):
            (at,) = stays.nonzero()
            kept[rows[at]] = scores[at]
        (at,) = (~(leads | follows)).nonzero()
        others = self._totals_without(rows[at])
        self._reorder(column, rows[at], scores[at])
        self._totals = others + self._totals_of(rows[at])

    def _reorder(self, column: int, rows: Ints, score: Floats) -> None:
        """Rows in which the column enters the leading two, leaves them or changes places."""
        first, second, third = self._first[rows], self._second[rows], self._third[rows]
        # The best of the other columns, and the next score among them or a bound on it.
        led, was_in = first == column, (first == column) | (second == column)
        rival = np.where(led, second, first)
        ahead = np.where(led, self._next[rows], self._highest[rows])
        behind = np.where(was_in, third, self._next[rows])
        columns = np.where([score > ahead, score < ahead], column, rival)
        scores = np.array([np.maximum(score, ahead), np.minimum(score, ahead), behind])
        # Only a tie, or a fall among the columns that were not kept, needs a row ranked afresh.
        (unclear,) = ((score == ahead) | (score <= behind)).nonzero()
        columns[:, unclear], scores[:, unclear] = self.sample.log_scores.leaders(
            self.sample.places[rows[unclear]], self._log_weights
        )
        self._first[rows], self._second[rows] = columns
        self._highest[rows], self._next[rows], self._third[rows] = scores

    def line(self, column: int, rows: Ints | slice = slice(None)) -> LineSearch:
        leads = self._first[rows] == column
        rival = np.where(leads, self._second[rows], self._first[rows])
        margins = np.where(leads, self._next[rows], self._highest[rows])
        margins -= self._log_column(column)[rows]
        margins += np.where(column < rival, -_TIE_BREAK, _TIE_BREAK)
        sample = self.sample
        return LineSearch(sample, column, self._log_weights[column], sample.codes[rival], margins)

    def nearby(self, column: int, count: int) -> LineSearch:
        """The part of the line from 0 to the present log weight, and about `count` rows more."""
        low, high = sorted((0, self._log_weights[column]))
        few = self.line(column, slice(None, None, count // 16)).margins
        outside = np.sort(np.maximum(low - few, few - high))
        room = float(outside[outside > 0][:16].max(initial=0)) + 2 * LEAST_GAP
        low, high = max(low - room, -LIMIT), min(high + room, LIMIT)
        logs = self._log_column(column)
        (rows,) = ((logs + high >= self._highest) & (logs + low <= self._next)).nonzero()
        return replace(
            self.line(column, rows), ends=(low, high), rows=rows, rest=self._totals_without(rows)
        )

    def _totals_of(self, rows: Ints | slice) -> Floats:
        """For each class: the mass that gets it, that is right, and that was right before too."""
        sample, answers = self.sample, self.sample.codes[self._first[rows]]
        mass, is_right = sample.mass[rows], answers == sample.actual[rows]
        amounts = mass, mass * is_right, sample.right_before[rows] * is_right
        return np.array([sum_by(answers, each, len(sample.classes) + 1)[:-1] for each in amounts])

    def _totals_without(self, rows: Ints) -> Floats:
        rest = self._totals - self._totals_of(rows)
        # Subtraction leaves a trace of rounding where no row is left.
        return np.where(rest < self.sample.lightest / 2, 0, rest)
