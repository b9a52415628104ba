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
_LEAST_GAP = 1e-6


def _within(low: Floats, high: Floats) -> Floats:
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
        high = negatives[np.searchsorted(negatives[:-1], low + _LEAST_GAP)]
        ends_run = np.append(high[1:] > high[:-1], True)
        ends_run[0], high[0] = True, positives.min(initial=high[0])
        low, high = (edge[ends_run & (high - low >= _LEAST_GAP)] for edge in (low, high))
        marks = [0, self.log_weight] if start < 0 < end else [self.log_weight]
        return np.union1d(_within(low, high), marks)

    def at_ranks(self, ranks: Ints) -> Floats:
        """The sorted candidates: 0, the present log weight, and those that just win `ranks`."""
        margins = np.sort(self.margins)[ranks].clip(-LIMIT, LIMIT)
        return np.union1d(margins + _LEAST_GAP / 2, [0, self.log_weight])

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
