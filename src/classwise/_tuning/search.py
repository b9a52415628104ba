"""Find the class weights that serve a goal, by coordinate ascent."""

from collections.abc import Callable
from functools import partial

import numpy as np

from classwise._common.arrays import Floats
from classwise._tuning.goal import DECIMALS, Goal, steps
from classwise._tuning.joint_search import LEAST_GAIN, joint_log_weights, optimism
from classwise._tuning.line_search import LineSearch, Outcomes, TopTwo
from classwise._tuning.sample import TuningRows

_MOST_SWEEPS = 8
# With more rows or classes than these, the weights for an overall metric move all at once.
_FEW_ROWS, _FEW_CLASSES = 5000, 10
# A nearby part of a line has at least this many rows.
_LEAST_NEARBY = 512
_MOST_BIDS = 200
# Bidding ends after this many rounds that bring the targets no nearer.
_PATIENCE = 10
# Targets are far off when they lack this much on average, and 1 in all. A search then tries only
# nearby weights, and ends with a round that takes less than this share off the shortfall.
_FAR_OFF, _STALLED = 0.02, 0.05


def best_log_weights(sample: TuningRows, goal: Goal) -> tuple[Floats, float]:
    """The logarithm of a weight for each score column, and how far they miss the targets."""
    movable = goal.movable(sample.scored)
    plain, objective = np.zeros(len(sample.scored)), goal.maximize
    is_large = len(sample) > _FEW_ROWS or len(plain) > _FEW_CLASSES
    if is_large and objective and objective.code is None:
        log_weights = joint_log_weights(sample, objective)
        if not goal.targets:
            return log_weights, 0
        top_two = TopTwo(sample, log_weights)
    else:
        top_two = TopTwo(sample, plain)
        if objective is not None:
            _climb(top_two, Goal(maximize=objective), movable)
    if (missed := _shortfall(top_two, goal)) > 0:
        _auction(top_two, goal)
        _climb(top_two, goal, movable)
        missed = _shortfall(top_two, goal)
    return top_two.log_weights, missed


def _shortfall(top_two: TopTwo, goal: Goal) -> float:
    if not goal.targets:
        return 0
    if goal.is_guaranteed:
        missed = 0.0
        for line in map(top_two.line, Goal(goal.targets).movable(top_two.sample.scored)):
            outcomes = _tried(line, goal)
            walked = goal.about(line.code).shortfall(outcomes.counts, (line.code,))
            missed += walked[np.searchsorted(outcomes.log_weights, line.log_weight)]
        return missed
    return float(goal.shortfall(top_two.counts))


def _tried(line: LineSearch, goal: Goal) -> Outcomes:
    is_walked = any(
        objective.guarantee and objective.metric == "precision" for objective in goal.targets
    )
    return line.at(
        line.at_ranks(steps(len(line.margins) - 1)) if is_walked else line.worth_trying()
    )


def _auction(top_two: TopTwo, goal: Goal) -> None:
    """An auction: each class in turn moves its weight just far enough to meet its own targets.

    This raises rival classes together, where no single move would lower the total shortfall. With
    recall targets, the weights only grow and end at the least that meet them all.
    """
    scored = top_two.sample.scored
    bidders = {column: goal.about(scored[column]) for column in Goal(goal.targets).movable(scored)}
    best, nearest, last_gain = top_two.log_weights, _shortfall(top_two, goal), 0
    before = np.inf
    for round in range(_MOST_BIDS):
        for column, own in bidders.items():
            if goal.is_guaranteed or own.shortfall(top_two.counts):
                _move(top_two, column, goal, partial(_missed, own))
        missing = _shortfall(top_two, goal)
        if missing < nearest:
            best, nearest, last_gain = top_two.log_weights, missing, round
        if nearest == 0 or round - last_gain >= _PATIENCE or _is_stalled(goal, before, missing):
            break
        before = missing
    for column in np.flatnonzero(best != top_two.log_weights).tolist():
        top_two.move(column, best[column])


def _is_far_off(goal: Goal, missed: float) -> bool:
    return missed > max(1, _FAR_OFF * len(goal.targets))


def _is_stalled(goal: Goal, before: float, after: float) -> bool:
    return _is_far_off(goal, after) and after > (1 - _STALLED) * before


def _missed(goal: Goal, line: LineSearch, outcomes: Outcomes) -> list[Floats]:
    return [goal.shortfall(outcomes.counts, (line.code,))]


def _climb(top_two: TopTwo, goal: Goal, movable: list[int]) -> None:
    """Coordinate ascent on the targets first, then the objective, then the fewest broken rows."""
    before, missed, weigh = np.inf, np.inf, partial(losses_of, goal, plain=0)
    for _ in range(_MOST_SWEEPS if len(movable) > 1 else 1):
        for column in movable:
            after = _move(top_two, column, goal, weigh, may_be_local=len(movable) > 1)
        had_missed, missed = missed, float(goal.shortfall(top_two.counts))
        is_settled = after == before or abs(before - after) < LEAST_GAIN
        if is_settled or _is_stalled(goal, had_missed, missed):
            break
        before = after


def losses_of(
    goal: Goal, line: LineSearch, outcomes: Outcomes, plain: float | None
) -> list[Floats]:
    """The outcomes' losses, by priority. `plain` is the point on the line that takes argmax."""
    sample, total = line.sample, line.sample.support.sum()
    losses = [
        goal.shortfall(outcomes.counts, sample.scored if len(sample.scored) == 2 else (line.code,))
    ]
    if goal.maximize is not None:
        loss = -goal.maximize.merit(outcomes.counts, sample.classes, total / sample.rows)
        if goal.maximize.code is None and plain is not None:
            answered = outcomes.counts.predicted[:, line.code]
            loss += optimism(sample, answered - answered[outcomes.log_weights.searchsorted(plain)])
        losses.append(loss)
    return [*losses, outcomes.broken / total, -outcomes.fixed / total]


def least(losses: list[Floats]) -> int:
    """The place of least loss. Later losses settle ties."""
    best = np.arange(len(losses[0]))
    for loss in losses:
        if np.ptp(among := loss if len(best) == len(loss) else loss[best]):
            among = among.round(DECIMALS)
            best = best[among == among.min()]
    return int(best[0])


def _move(
    top_two: TopTwo,
    column: int,
    goal: Goal,
    weigh: Callable[[LineSearch, Outcomes], list[Floats]],
    *,
    may_be_local: bool = True,
) -> float:
    """Take the log weight of least loss, and of those the nearest. Returns its two first losses.

    On many rows, a nearby one will do if it is not the furthest tried, and the targets are met or
    far off.
    """
    sample = top_two.sample
    count = max(sample.sizes[sample.codes[column]] // 2, _LEAST_NEARBY)
    is_local = may_be_local and len(sample) > _FEW_ROWS and not goal.is_guaranteed
    for is_part in (True, False) if is_local else (False,):
        line = top_two.nearby(column, count) if is_part else top_two.line(column)
        outcomes = _tried(line, goal)
        losses, distance = weigh(line, outcomes), np.abs(outcomes.log_weights - line.log_weight)
        best = least([*losses, distance])
        is_decided = not losses[0][best] or _is_far_off(goal, losses[0][best])
        if is_decided and (0 < best < len(distance) - 1 or not distance[best]):
            break
    if distance[best] > 0:
        top_two.move(column, outcomes.log_weights[best])
    return float(sum(loss[best] for loss in losses[:2]))
