"""The exact line search: how the counts change as one class's weight moves.

`TopTwo` keeps each row's two leading classes up to date, so that a search need only visit the rows
near a decision boundary.
"""

from dataclasses import dataclass

import numpy as np

from classwise._common.arrays import Floats, Ints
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
class Bracket:
    """The part of a line between two log weights, and the rows that change their answer there."""

    rows: Ints
    ends: tuple[float, float]
    # Whether more rows of the class lie beyond each end.
    is_open: tuple[bool, bool]
    # The totals of all rows at the present weights, from `TuningRows.totals`.
    totals: Floats
    # The mass that the class would win at a log weight of 0.
    at_plain: float


@dataclass(frozen=True)
class LineSearch:
    """A row answers the column's class when its log weight exceeds the margin, else the rival."""

    sample: TuningRows
    column: int
    log_weight: float
    rival: Ints
    margins: Floats
    # If this is set, `rival` and `margins` cover only its rows.
    bracket: Bracket | None = None

    @property
    def _rows(self) -> Ints | slice:
        return self.bracket.rows if self.bracket else slice(None)

    @property
    def code(self) -> int:
        return int(self.sample.codes[self.column])

    def worth_trying(self) -> Floats:
        """The sorted candidates: 0, the present log weight, and the end of each run of positives.

        Any other log weight loses a positive or takes a negative for nothing in return.
        """
        is_positive = self.sample.actual[self._rows] == self.code
        start, end = self.bracket.ends if self.bracket else (-LIMIT, LIMIT)
        margins = np.minimum(np.maximum(self.margins, start), end)
        positives = np.sort(margins.compress(is_positive & (margins < end)))
        negatives = np.append(np.sort(margins.compress(~is_positive)), end)
        # Each run ends at the next row of another class. The first run is empty.
        low = np.append(start, positives)
        high = negatives[np.searchsorted(negatives[:-1], low + LEAST_GAP)]
        ends_run = np.append(high[1:] > high[:-1], True)
        ends_run[0], high[0] = True, positives.min(initial=high[0])
        low, high = (edge[ends_run & (high - low >= LEAST_GAP)] for edge in (low, high))
        marks = [0, self.log_weight] if start < 0 < end else [self.log_weight]
        return np.union1d(within(low, high), marks)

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

        actual, mass = sample.actual[self._rows], sample.mass[self._rows]
        is_positive, is_rival_right = actual == code, actual == self.rival
        cell = step * width + self.rival
        predicted = left(mass, cell, width)[:, :size]
        tp = left(mass * is_rival_right, cell, width)[:, :size]
        predicted[:, code], tp[:, code] = gained(mass), gained(mass * is_positive)
        right = sample.right_before[self._rows]
        kept = gained(right * is_positive) + left(right * is_rival_right, step, 1)[:, 0]
        if self.bracket:
            answers = np.where(self.margins <= self.log_weight, code, self.rival)
            rest = self.bracket.totals - sample.totals(self._rows, answers)
            # Subtraction leaves a trace of rounding where no row is left.
            rest[rest < sample.lightest / 2] = 0
            predicted, tp = predicted + rest[0, :size], tp + rest[1, :size]
            kept = kept + rest[2].sum()
        counts = ClassCounts(tp, sample.support, predicted, sample.support.sum())
        return Outcomes(log_weights, counts, sample.all_right_before - kept, tp.sum(axis=1) - kept)


_TIE_BREAK = 1e-12
# Scores this close may tie, so no short cut is taken with them.
_NEAR = 1e-5
# A bracket ends early if it would hold more than this many rows for each positive.
_ROWS_PER_POSITIVE = 32


class TopTwo:
    """Each row's two leading columns, and the totals of the answers."""

    def __init__(self, sample: TuningRows, log_weights: Floats) -> None:
        self.sample = sample
        # The sample's last column, for no answer, keeps its weight.
        self._log_weights = np.append(log_weights, 0)
        if log_weights.any():
            leaders = sample.log_scores.leaders(sample.places, self._log_weights)
        else:
            columns, scores = sample.log_scores.plain_leaders
            leaders = columns.take(sample.places, axis=1), scores.take(sample.places, axis=1)
        # After any moves, the third score is only a bound on those of the other columns.
        (self._first, self._second), (self._highest, self._next, self._third) = leaders
        self._totals = self._totals_of(slice(None))

    @property
    def log_weights(self) -> Floats:
        return self._log_weights[:-1].copy()

    @property
    def answers(self) -> Ints:
        """Each row's leading column."""
        return np.array(self._first)

    @property
    def leads(self) -> Floats:
        """How far each row's leading log score is above the next."""
        return np.asarray(self._highest - self._next)

    @property
    def counts(self) -> ClassCounts:
        support, (predicted, tp, _) = self.sample.support, self._totals[:, :-1]
        return ClassCounts(tp, support, predicted, support.sum())

    def answered(self, column: int) -> float:
        """The mass of the rows that get the column's class."""
        return float(self._totals[0, self.sample.codes[column]])

    def move(self, column: int, log_weight: float) -> None:
        logs, was = self.sample.log_column(column), self._log_weights[column]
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
        others = self._totals - self._totals_of(rows[at])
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

    def line(self, column: int) -> LineSearch:
        rival, margins = self._contest(column, slice(None), self.sample.log_column(column))
        return LineSearch(self.sample, column, self._log_weights[column], rival, margins)

    def bracket(self, column: int, down: int, up: int) -> LineSearch:
        """The line within a bracket that passes `down` positives below and `up` positives above.

        It covers only the rows whose answer changes within the bracket.
        """
        sample, now = self.sample, self._log_weights[column]
        logs, positives = sample.log_column(column), sample.rows_of[sample.codes[column]]
        leads = self._first[positives] == column
        turns = np.sort(
            np.where(leads, self._next[positives], self._highest[positives]) - logs[positives]
        )
        first, last, end = turns.searchsorted([now - _NEAR, now + _NEAR, LIMIT])
        is_open = bool(first >= down and turns[first - down] > -LIMIT), bool(last + up < end)
        low, ahead = turns[first - down] if is_open[0] else -LIMIT, self._highest - logs
        if is_open[1]:
            high = turns[last + up]
        else:
            # The last run of positives ends at the next negative.
            furthest = max(turns[:end].max(initial=0), now) + _NEAR
            high = np.where(ahead > furthest, ahead, LIMIT).min(initial=LIMIT)
        is_inside = ahead <= high
        if is_open[0]:
            is_inside &= self._next > np.add(logs, low, out=ahead)
        (rows,) = is_inside.nonzero()
        if len(rows) > (
            most := np.count_nonzero(self._first[rows] == column) + _ROWS_PER_POSITIVE * up
        ):
            gaps = self._highest[rows] - logs[rows]
            high, is_open = np.partition(gaps, most)[most], (is_open[0], True)
            rows = rows[gaps <= high]
        rival, margins = self._contest(column, rows, logs[rows])
        if low < 0 < high:
            turned = (margins <= 0).astype(float) - (margins <= now)
            at_plain = self.answered(column) + (sample.mass[rows] * turned).sum()
        else:
            at_plain = (sample.mass * (logs > (self._next if now > 0 else self._highest))).sum()
        bracket = Bracket(rows, (low, high), is_open, self._totals, at_plain)
        return LineSearch(sample, column, now, rival, margins, bracket)

    def _contest(self, column: int, rows: Ints | slice, logs: Floats) -> tuple[Ints, Floats]:
        """The class that each row answers if not the column's, and by what margin."""
        first = self._first[rows]
        leads = first == column
        rival = np.where(leads, self._second[rows], first)
        margins = np.where(leads, self._next[rows], self._highest[rows]) - logs
        margins += np.where(column < rival, -_TIE_BREAK, _TIE_BREAK)
        return self.sample.codes[rival], margins

    def _totals_of(self, rows: Ints | slice) -> Floats:
        return self.sample.totals(rows, self.sample.codes[self._first[rows]])
