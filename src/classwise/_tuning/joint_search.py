"""Maximize an overall metric on many scores, by moving all the class weights at once.

A pass over the scores shortlists those near the top of their rows. On that list, a round finds
each class's best step with the other weights held. The steps are then taken together, and
shortened so as not to overshoot (a damped Jacobi iteration).
"""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from classwise._common.arrays import Floats, Ints, divide, run_starts, spans, sum_by, threaded
from classwise._metrics.label_values import Formulas
from classwise._tally.counts.confusion import ClassCounts
from classwise._tally.labels.classes import Classes
from classwise._tally.rows.coded import rows_in_block
from classwise._tuning.goal import Objective
from classwise._tuning.line_search import LIMIT, TopTwo
from classwise._tuning.sample import TuningRows

# A search ends when a round over the classes gains less than this.
LEAST_GAIN = 3e-4
# A weight that changes m answers of n gains about sqrt(m) / n by chance. A penalty of most of that
# keeps the rule from fitting noise in every class.
_OPTIMISM_PENALTY = 0.75
_MOST_PASSES, _ROUNDS, _DAMPING = 10, 4, 0.7
# A weight is tried at this many steps on each side. Their reach is the distance that changes the
# answers of a share of the class's rows, and of no fewer than `_LEAST_NEAR` rows.
_STEPS, _LEAST_SHARE, _LEAST_NEAR = 32, 1 / 8, 128
# The search has not settled while a pass changes more than this share of the answers.
_SETTLED = 0.2
# With many rows a class, a subsample is fitted first. If that gains much, it is the warm start.
_MANY_A_CLASS, _FEW_A_CLASS, _FAR = 8000, 2000, 0.01
# These peak where a few classes take all the doubtful rows, which short steps do not reach.
_FAR_PEAKED = ("macro_precision", "weighted_precision")
# Their starts: so many of the smallest classes, or of the largest, take so many of the rows.
_CLASS_SHARES, _ROW_SHARES = (0, 0.1, 0.3), (0.5, 0.75, 0.9)


def optimism(sample: TuningRows, changed: Floats) -> Floats:
    """The penalty on a weight that changes the answers of this mass."""
    share = np.abs(changed) / sample.support.sum()
    return np.asarray(_OPTIMISM_PENALTY * np.sqrt(share / sample.rows))


def joint_log_weights(sample: TuningRows, objective: Objective) -> Floats:
    """The logarithm of a weight for each score column."""
    is_thinned = len(sample) >= _MANY_A_CLASS * len(sample.scored)
    few = sample.thinned(_FEW_A_CLASS) if is_thinned else sample
    is_far = objective.metric in _FAR_PEAKED
    start = _far_start(few, objective) if is_far else np.zeros(len(sample.scored))
    found, gain = _climb(few, objective, start, 1)
    if not is_thinned:
        return found
    return _climb(sample, objective, found if gain > _FAR else start, _LEAST_SHARE)[0]


def _far_start(sample: TuningRows, objective: Objective) -> Floats:
    """The plain log weights, or better ones under which a few classes take most rows."""
    by_size = sample.support[sample.codes[:-1]].argsort(kind="stable")
    logs = sample.log_scores.rough.table[sample.places[:: len(sample) // 1000 + 1]]
    starts, row = [np.zeros(len(by_size))], sample.support.sum() / sample.rows
    highest = logs.max(axis=1)
    for order, share in product((by_size, by_size[::-1]), _CLASS_SHARES):
        takers = order[: max(int(share * len(order)), 1)]
        gaps = (highest - logs[:, takers].max(axis=1)).clip(0, LIMIT)
        is_taker = np.isin(np.arange(len(by_size)), takers)
        starts += [lift * is_taker for lift in np.quantile(gaps.astype(float), _ROW_SHARES)]
    merits = [objective.merit(TopTwo(sample, each).counts, sample.classes, row) for each in starts]
    return starts[int(np.argmax(merits))]


def _climb(
    sample: TuningRows, objective: Objective, log_weights: Floats, share: float
) -> tuple[Floats, float]:
    """The log weights, and what they gain. `share` sets the first pass's reach."""
    # On few rows, the least gain is a tenth of a share's standard error.
    least, gained = max(LEAST_GAIN, 0.05 / np.sqrt(len(sample))), 0.0
    for _ in range(_MOST_PASSES):
        near = _Shortlist(sample, log_weights, share)
        start = now = _Round(near, objective, moved := log_weights)
        for left in reversed(range(_ROUNDS)):
            steps, hoped = now.best_steps()
            if left or hoped < least:
                # A step back to the plain weight is taken whole.
                moved = np.where(steps == -moved, 0, moved + _DAMPING * steps)
            else:
                # Half a last step ends between the swings of rival classes.
                moved = moved + _DAMPING / 2 * steps
            now = _Round(near, objective, moved)
            if hoped < least:
                break
        if (gain := now.merit - start.merit) <= 0:
            break
        furthest = np.max(np.abs(moved - log_weights) / near.reach[:-1].clip(1e-9))
        share, gained = np.clip(2 * share * furthest, _LEAST_SHARE, 1), gained + gain
        # Only the ratios matter, so the median weight is made the plain one.
        log_weights = (moved - np.sort(moved)[len(moved) // 2]).clip(-LIMIT, LIMIT)
        if gain < _ROUNDS * least and np.sum(now.first != start.first) < _SETTLED * len(sample):
            break
    return log_weights, gained


class _Shortlist:
    """The scores that could come to lead their rows, while no weight moves beyond its reach."""

    def __init__(self, sample: TuningRows, log_weights: Floats, share: float) -> None:
        self.sample, self.log_weights = sample, log_weights
        # The last column, for no answer, keeps its weight.
        logs, lifts = sample.log_scores.rough, np.append(log_weights, 0).astype(np.float32)
        (first, second), (highest, following, _) = logs.leaders(sample.places, lifts)
        leads = highest - following
        self.reach, self.changed = self._survey(lifts, first, highest, leads, share)
        (close,) = (leads < self.reach.max()).nonzero()

        def find(part: slice) -> Ints:
            rows = close[part]
            is_near = logs.weighted(sample.places[rows], lifts + self.reach) > highest[rows, None]
            is_near[np.arange(len(rows)), [first[rows], second[rows]]] = True
            return np.flatnonzero(is_near) + int(part.start) * len(lifts)

        found = threaded(
            find, spans(len(close), rows_in_block(len(lifts))), len(close) * len(lifts)
        )
        # Each score's row is a place among the `close` rows. The other rows keep their answers.
        self.row, self.columns = np.divmod(np.concatenate(found), len(lifts))
        self.logs = logs.table[sample.places[close][self.row], self.columns]
        self.actual, self.mass = sample.actual[close], sample.mass[close]
        self._starts = run_starts(self.row)
        mass = sample.mass.copy()
        mass[close] = 0
        self._others = self._totals(first, sample.actual, mass)

    def take_best(self, scores: Floats) -> tuple[Ints, Floats]:
        """The column and the score that lead each row. They are struck from `scores`."""
        highest = np.maximum.reduceat(scores, self._starts)
        (at,) = (scores == highest[self.row]).nonzero()
        at = at if len(at) == len(highest) else at[run_starts(self.row[at])]
        scores[at] = -np.inf
        return self.columns[at], highest

    def counts(self, first: Ints) -> ClassCounts:
        """The counts of all rows, if the listed ones answer these columns."""
        wrong, tp = self._others + self._totals(first, self.actual, self.mass)
        return ClassCounts(tp, self.sample.support, wrong + tp, self.sample.support.sum())

    def _totals(self, columns: Ints, actual: Ints, mass: Floats) -> Floats:
        """The mass of each class's wrong answers, and that of its right ones."""
        answers, size = self.sample.codes[columns], len(self.sample.classes)
        cells = sum_by(2 * answers + (answers == actual), mass, 2 * size)
        return cells[: 2 * size].reshape(-1, 2).T

    def _survey(
        self, lifts: Floats, first: Ints, highest: Floats, leads: Floats, share: float
    ) -> tuple[Floats, Floats]:
        """From a few rows: each weight's reach, and the mass that it has changed so far."""
        sample = self.sample
        sizes = np.maximum(
            sample.sizes[sample.codes[:-1]], np.bincount(first, minlength=len(lifts))[:-1]
        )
        wanted = np.maximum(share * np.maximum(sizes, len(sample) / len(sizes)), _LEAST_NEAR)
        stride = int(min(wanted.min() // 8, len(sample) // _LEAST_NEAR + 1))
        few = slice(None, None, stride)
        gaps = highest[few, None] - sample.log_scores.rough.weighted(sample.places[few], lifts)
        gaps[np.arange(len(gaps)), first[few]] = -leads[few]
        gaps = np.ascontiguousarray(gaps[:, :-1].T)
        changed = stride * np.einsum(
            "ij,j", (gaps < 0) != (gaps < -lifts[:-1, None]), sample.mass[few]
        )
        np.abs(gaps, out=gaps).sort()
        rank, last = (wanted // stride).astype(np.intp), (gaps < LIMIT).sum(axis=1) - 1
        reach, most = (gaps[np.arange(len(gaps)), np.minimum(x, last)] for x in (rank, 8 * rank))
        # The odd factors keep the steps off gaps that rounded scores share. The reach ends short
        # of a gap that very many rows share, as under label smoothing, to keep the list short.
        reach = np.minimum(1.013 * reach + 1e-3, np.where(8 * rank < last, 0.987 * most, np.inf))
        return np.append(np.where(last < 0, 1, reach), 0).astype(np.float32), changed


class _Turns(NamedTuple):
    """Answers that pass between a column and a rival when its weight moves by a gap."""

    rows: Ints
    columns: Ints
    rivals: Ints
    gaps: Floats


class _Round:
    """The answers under some log weights, and what each weight alone could change."""

    def __init__(self, near: _Shortlist, objective: Objective, log_weights: Floats) -> None:
        self._near, self._objective, self.log_weights = near, objective, log_weights
        self._scores = near.logs + np.append(log_weights, 0).astype(np.float32)[near.columns]
        self.first, self._highest = near.take_best(self._scores)
        self._counts = near.counts(self.first)
        self.merit = float(self._merit(self._counts, Formulas))

    def best_steps(self) -> tuple[Floats, float]:
        """Each log weight's step that gains most after the penalty, and the sum of those gains."""
        near, plain, reach = self._near, -self.log_weights, self._near.reach[:-1]
        down, up = self._along(self._falling(), -1), self._along(self._rising(), 1)
        gains, taken = np.hstack([down[:, ::-1], 0 * up[:, :1], up])[..., near.sample.codes[:-1]]
        offsets, at = np.arange(-_STEPS, _STEPS + 1)[:, None], np.arange(len(plain))
        # The step nearest to the plain weight stands for it. Beyond reach, the survey counts.
        back = np.rint(plain * _STEPS / reach.clip(1e-9))
        steps = np.where(offsets == back, plain, offsets * (reach / _STEPS))
        at_plain = taken[back.clip(-_STEPS, _STEPS).astype(np.intp) + _STEPS, at]
        beyond = np.sign(back) * np.maximum(np.abs(at_plain), near.changed)
        gains -= optimism(near.sample, taken - np.where(np.abs(back) > _STEPS, beyond, at_plain))
        gains -= gains[_STEPS].copy()
        gains[np.abs(steps - plain - near.log_weights) > 1.001 * reach] = -np.inf
        # Of equal gains, the shortest step wins.
        best = (gains - 1e-12 * np.abs(offsets)).argmax(axis=0)
        return steps[best, at], float(gains[best, at].sum())

    def _rising(self) -> _Turns:
        near, gaps = self._near, self._highest[self._near.row] - self._scores
        (at,) = (gaps < near.reach[near.columns]).nonzero()
        return _Turns(near.row[at], near.columns[at], self.first[near.row[at]], gaps[at])

    def _falling(self) -> _Turns:
        second, following = self._near.take_best(self._scores.copy())
        leads = self._highest - following
        (at,) = (leads < self._near.reach[self.first]).nonzero()
        return _Turns(at, self.first[at], second[at], leads[at])

    def _along(self, turns: _Turns, sign: int) -> Floats:
        """By step and class, the change in merit and in the class's answers."""
        near, sample, now = self._near, self._near.sample, self._counts
        size = len(sample.classes)
        mass, actual = near.mass[turns.rows], near.actual[turns.rows]
        own, rivals = sample.codes[turns.columns], sample.codes[turns.rivals]
        step = (turns.gaps / near.reach[turns.columns] * _STEPS).astype(np.intp)
        cell, kind = np.minimum(step, _STEPS - 1) * size + own, 2 * rivals + (actual == rivals)

        def summed(amounts: Floats) -> Floats:
            return sum_by(cell, amounts, _STEPS * size).reshape(_STEPS, size).cumsum(axis=0)

        # A rival's terms change linearly, at the rate of one miss or one hit of the usual mass.
        one = np.array(
            [
                np.full(size, now.total / len(sample)),
                np.nan_to_num(divide(sample.support, sample.sizes)),
            ]
        )
        one = one if sign < 0 else np.minimum(one, [now.fp, now.tp])

        def of_rivals(changes: Floats) -> Floats:
            rates = np.divide(changes, one, out=np.zeros_like(one), where=one > 0)
            return summed(mass * np.append(rates.T, [0, 0])[kind])

        taken, none = sign * summed(mass), np.zeros(size)
        tp = now.tp + np.vstack([none, none, -sign * one[1], sign * summed(mass * (actual == own))])
        predicted = now.predicted + np.vstack([none, -sign * one, taken])
        # Subtraction leaves a trace of rounding where no row is left.
        tp, predicted = (x * (x > 1e-12 * now.total) for x in (tp, predicted))
        merits = self._merit(
            ClassCounts(tp, now.support, predicted, now.total), partial(_OneAtATime, of_rivals)
        )
        return np.array([merits[3:] - merits[0], taken])

    def _merit(
        self, counts: ClassCounts, formulas: Callable[[ClassCounts, Classes], Formulas]
    ) -> Floats:
        sample = self._near.sample
        return self._objective.merit(counts, sample.classes, counts.total / sample.rows, formulas)


class _OneAtATime(Formulas):
    """The value at every step of every class, in time that does not grow with the other classes.

    The counts' rows are: the present ones, those of each class as a rival in one miss and in one
    hit, and those after each of its own steps.
    """

    def __init__(
        self, of_rivals: Callable[[Floats], Floats], counts: ClassCounts, classes: Classes
    ) -> None:
        super().__init__(counts, classes)
        self._of_rivals = of_rivals

    def across(self, terms: Any) -> Floats:
        terms = np.broadcast_to(terms, self.counts.tp.shape).astype(float, copy=False)
        changes: Floats = terms - terms[0]
        if changes[1:3].any():
            changes[3:] += self._of_rivals(changes[1:3])
        changes += terms[0].sum()
        return changes
