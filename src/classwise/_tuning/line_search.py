"""What happens to every count as one class's weight moves and the others stand still."""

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
    """Midway leaves room for new rows, but in a wide gap there is no call to go far from 1."""
    room = np.minimum((high - low) / 2, 1)
    return np.asarray(np.clip(0, low + room, high - room))


@dataclass(frozen=True)
class Outcomes:
    """Along the first axis, what each of some weights gives."""

    log_weights: Floats
    counts: ClassCounts
    # The mass of the rows that the baseline gets right and these do not, and the reverse.
    broken: Floats
    fixed: Floats


@dataclass(frozen=True)
class Stretch:
    """The part of a line between two log weights, and the rows that change their answer there."""

    rows: Ints
    ends: tuple[float, float]
    # Whether more rows of the class lie beyond each end.
    is_open: tuple[bool, bool]
    # Of all the rows at the present weights, as `TuningRows.totals` gives them.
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
    # Where the above are for some of the rows only.
    stretch: Stretch | None = None

    @property
    def _rows(self) -> Ints | slice:
        return self.stretch.rows if self.stretch else slice(None)

    @property
    def code(self) -> int:
        return int(self.sample.codes[self.column])

    def worth_trying(self) -> Floats:
        """In order: any 0, the present log weight, and all that end a run of the class's rows.

        Any other gives up one of its rows, or takes one of another class, for nothing in return.
        """
        is_own = self.sample.actual[self._rows] == self.code
        start, end = self.stretch.ends if self.stretch else (-LIMIT, LIMIT)
        margins = np.minimum(np.maximum(self.margins, start), end)
        own = np.sort(margins.compress(is_own & (margins < end)))
        others = np.append(np.sort(margins.compress(~is_own)), end)
        # Each run ends at the next row of another class. The first run is empty.
        low = np.append(start, own)
        high = others[np.searchsorted(others[:-1], low + _LEAST_GAP)]
        ends_run = np.append(high[1:] > high[:-1], True)
        ends_run[0], high[0] = True, own.min(initial=high[0])
        low, high = (edge[ends_run & (high - low >= _LEAST_GAP)] for edge in (low, high))
        marks = [0, self.log_weight] if start < 0 < end else [self.log_weight]
        return np.union1d(_within(low, high), marks)

    def at_ranks(self, ranks: Ints) -> Floats:
        """In order: 0, the present log weight, and those that just win the rows of some ranks."""
        margins = np.sort(self.margins)[ranks].clip(-LIMIT, LIMIT)
        return np.union1d(margins + _LEAST_GAP / 2, [0, self.log_weight])

    def at(self, log_weights: Floats) -> Outcomes:
        """`log_weights` ascend. An infinite one always answers the class."""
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
        is_own, is_rival_right = actual == code, actual == self.rival
        cell = step * width + self.rival
        predicted = left(mass, cell, width)[:, :size]
        tp = left(mass * is_rival_right, cell, width)[:, :size]
        predicted[:, code], tp[:, code] = gained(mass), gained(mass * is_own)
        right = sample.right_before[self._rows]
        kept = gained(right * is_own) + left(right * is_rival_right, step, 1)[:, 0]
        if self.stretch:
            answers = np.where(self.margins <= self.log_weight, code, self.rival)
            rest = self.stretch.totals - sample.totals(self._rows, answers)
            # Subtraction leaves a trace of rounding where no row is left.
            rest[rest < sample.lightest / 2] = 0
            predicted, tp = predicted + rest[0, :size], tp + rest[1, :size]
            kept = kept + rest[2].sum()
        counts = ClassCounts(tp, sample.support, predicted, sample.support.sum())
        return Outcomes(log_weights, counts, sample.all_right_before - kept, tp.sum(axis=1) - kept)
