"""What happens to every count as one class's weight moves and the others stand still."""

from dataclasses import dataclass

import numpy as np

from classwise._common.arrays import Floats, Ints
from classwise._tally.counts.confusion import ClassCounts
from classwise._tuning.sample import TuningRows

# Weights are handled as logarithms. Up to this size their exponentials are finite.
_LIMIT = 700.0
# Closer rows count as tied, because rounding could put a weight between them on either side.
_LEAST_GAP = 1e-6
_TIE_BREAK = 1e-12


@dataclass(frozen=True)
class Outcomes:
    """Along the first axis, what each of some weights gives."""

    log_weights: Floats
    counts: ClassCounts
    # The mass of the rows that the baseline gets right and these do not, and the reverse.
    broken: Floats
    fixed: Floats


class Standings:
    """Each row's two leading columns under some weights, kept up to date as those move."""

    def __init__(self, sample: TuningRows, log_weights: Floats) -> None:
        self.sample = sample
        # The sample's last column, for no answer, keeps its weight.
        self._lifts = np.append(log_weights, 0)
        self._columns = np.empty((2, len(sample)), np.intp)
        self._scores = np.empty((2, len(sample)))
        self._rank(np.arange(len(sample)))

    @property
    def log_weights(self) -> Floats:
        return self._lifts[:-1].copy()

    def move(self, column: int, log_weight: float) -> None:
        was = self._lifts[column]
        self._lifts[column] = log_weight
        highest = self.sample.logs[:, column] + max(was, log_weight)
        self._rank(np.flatnonzero(highest >= self._scores[1]))

    def line(self, column: int) -> "LineSearch":
        leads = self._columns[0] == column
        rival = np.where(leads, self._columns[1], self._columns[0])
        margins = np.where(leads, self._scores[1], self._scores[0]) - self.sample.logs[:, column]
        margins += np.where(column < rival, -_TIE_BREAK, _TIE_BREAK)
        return LineSearch(
            self.sample, column, self._lifts[column], self.sample.codes[rival], margins
        )

    def _rank(self, rows: Ints) -> None:
        scores, places = self.sample.logs[rows], np.arange(len(rows))
        scores += self._lifts
        for rank in (0, 1):
            best = scores.argmax(axis=1)
            self._columns[rank, rows], self._scores[rank, rows] = best, scores[places, best]
            scores[places, best] = -np.inf


@dataclass(frozen=True)
class LineSearch:
    """A row answers the column's class when its log weight exceeds the margin, else the rival."""

    sample: TuningRows
    column: int
    log_weight: float
    rival: Ints
    margins: Floats

    @property
    def code(self) -> int:
        return int(self.sample.codes[self.column])

    def worth_trying(self) -> Floats:
        """In order: 0, the present log weight, and all that end a run of the class's own rows.

        Any other gives up one of its rows, or takes one of another class, for nothing in return.
        """
        is_own = self.sample.actual == self.code
        own = np.sort(self.margins[is_own & (self.margins < _LIMIT)]).clip(-_LIMIT)
        others = np.append(np.sort(self.margins[~is_own]).clip(-_LIMIT, _LIMIT), _LIMIT)
        # Each run ends at the next row of another class. The first run is empty.
        low = np.append(-_LIMIT, own)
        high = others[np.searchsorted(others[:-1], low + _LEAST_GAP)]
        ends_run = np.append(high[1:] > high[:-1], True)
        ends_run[0], high[0] = True, own.min(initial=high[0])
        low, high = (edge[ends_run & (high - low >= _LEAST_GAP)] for edge in (low, high))
        # Midway leaves room for new rows, but in a wide gap there is no call to go far from 1.
        room = np.minimum((high - low) / 2, 1)
        return np.union1d(np.clip(0, low + room, high - room), [0, self.log_weight])

    def at_ranks(self, ranks: Ints) -> Floats:
        """In order: 0, the present log weight, and those that just win the rows of some ranks."""
        margins = np.sort(self.margins)[ranks].clip(-_LIMIT, _LIMIT)
        return np.union1d(margins + _LEAST_GAP / 2, [0, self.log_weight])

    def at(self, log_weights: Floats) -> Outcomes:
        """`log_weights` ascend. An infinite one always answers the class."""
        sample, code, size = self.sample, self.code, len(self.sample.classes)
        steps, width = len(log_weights), size + 1
        # The step at which each row leaves its rival for the class.
        step = np.full(len(sample), steps)
        (moving,) = (self.margins <= log_weights[-1]).nonzero()
        moving = moving[np.argsort(self.margins[moving])]
        taken = np.searchsorted(self.margins[moving], log_weights, side="right")
        step[moving] = np.repeat(np.arange(steps), np.diff(taken, prepend=0))

        def gained(amount: Floats) -> Floats:
            return np.bincount(step, amount, steps + 1)[:-1].cumsum()

        def left(amount: Floats, cell: Ints, cells: int) -> Floats:
            table = np.bincount(cell, amount, (steps + 1) * cells).reshape(-1, cells)
            return table[::-1].cumsum(axis=0)[-2::-1]

        is_own, is_rival_right = sample.actual == code, sample.actual == self.rival
        cell = step * width + self.rival
        predicted = left(sample.mass, cell, width)[:, :size]
        tp = left(sample.mass * is_rival_right, cell, width)[:, :size]
        predicted[:, code], tp[:, code] = gained(sample.mass), gained(sample.mass * is_own)
        right = sample.right_before
        kept = gained(right * is_own) + left(right * is_rival_right, step, 1)[:, 0]
        counts = ClassCounts(tp, sample.support, predicted, sample.support.sum())
        return Outcomes(log_weights, counts, right.sum() - kept, tp.sum(axis=1) - kept)
