"""Find the class weights that serve a goal, by coordinate ascent."""

import numpy as np

from classwise._common.arrays import Floats
from classwise._tuning.goal import DECIMALS, Goal, steps
from classwise._tuning.joint_search import LEAST_GAIN, joint_log_weights, optimism
from classwise._tuning.line_search import LineSearch, Outcomes, TopTwo
from classwise._tuning.sample import TuningRows

_MOST_SWEEPS = 8
# With more rows or classes than these, the weights for an overall metric move all at once.
_FEW_ROWS, _FEW_CLASSES = 5000, 10
_MOST_BIDS = 200
# Bidding ends after this many rounds that bring the targets no nearer.
_PATIENCE = 10


def best_log_weights(sample: TuningRows, goal: Goal) -> Floats:
    """The logarithm of a weight for each score column."""
    movable = goal.movable(sample.scored)
    plain, objective = np.zeros(len(sample.scored)), goal.maximize
    if not len(sample):
        # One fold holds every row of a tiny input.
        return plain
    is_large = len(sample) > _FEW_ROWS or len(plain) > _FEW_CLASSES
    if objective is not None and objective.code is None and is_large:
        log_weights = joint_log_weights(sample, objective)
        if not goal.targets:
            return log_weights
        top_two = TopTwo(sample, log_weights)
    else:
        top_two = TopTwo(sample, plain)
        if objective is not None:
            _climb(top_two, Goal(maximize=objective), movable)
    if shortfall(top_two, goal) > 0:
        top_two = TopTwo(sample, _auction(top_two, goal))
        _climb(top_two, goal, movable)
    return top_two.log_weights


def shortfall(top_two: TopTwo, goal: Goal) -> float:
    if not goal.targets:
        return 0
    if goal.is_guaranteed:
        missed = 0.0
        for line in map(top_two.line, Goal(goal.targets).movable(top_two.sample.scored)):
            outcomes = _tried(line, goal)
            walked = goal.about(line.code).shortfall(outcomes.counts, (line.code,))
            missed += walked[np.searchsorted(outcomes.log_weights, line.log_weight)]
        return missed
    line = top_two.line(0)
    counts = line.at(np.array([line.log_weight])).counts
    return float(goal.shortfall(counts)[0])


def _tried(line: LineSearch, goal: Goal) -> Outcomes:
    is_walked = any(
        objective.guarantee and objective.metric == "precision" for objective in goal.targets
    )
    return line.at(
        line.at_ranks(steps(len(line.margins) - 1)) if is_walked else line.worth_trying()
    )


def _auction(top_two: TopTwo, goal: Goal) -> Floats:
    """An auction: each class in turn moves its weight just far enough to meet its own targets.

    This raises rival classes together, where no single move would lower the total shortfall. With
    recall targets, the weights only grow and end at the least that meet them all.
    """
    scored = top_two.sample.scored
    best, nearest, last_gain = top_two.log_weights, shortfall(top_two, goal), 0
    for round in range(_MOST_BIDS):
        for column in Goal(goal.targets).movable(scored):
            line = top_two.line(column)
            outcomes = _tried(line, goal)
            missed = goal.about(line.code).shortfall(outcomes.counts, (line.code,))
            _move(top_two, column, outcomes, [missed])
        missing = shortfall(top_two, goal)
        if missing < nearest:
            best, nearest, last_gain = top_two.log_weights, missing, round
        if nearest == 0 or round - last_gain >= _PATIENCE:
            break
    return best


def _climb(top_two: TopTwo, goal: Goal, movable: list[int]) -> None:
    """Coordinate ascent on the targets first, then the objective, then the fewest broken rows."""
    before = np.inf
    for _ in range(_MOST_SWEEPS if len(movable) > 1 else 1):
        for column in movable:
            line = top_two.line(column)
            outcomes = _tried(line, goal)
            losses = losses_of(goal, line, outcomes, 0)
            chosen = _move(top_two, column, outcomes, losses)
        after = losses[0][chosen] + losses[1][chosen]
        if after == before or abs(before - after) < LEAST_GAIN:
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
    for loss in (each.round(DECIMALS) for each in losses):
        best = best[loss[best] == loss[best].min()]
    return int(best[0])


def _move(top_two: TopTwo, column: int, outcomes: Outcomes, losses: list[Floats]) -> int:
    """Take the outcome of least loss. Later losses settle ties, and then the shorter move."""
    distance = np.abs(outcomes.log_weights - top_two.log_weights[column])
    best = least([*losses, distance])
    if distance[best] > 0:
        top_two.move(column, outcomes.log_weights[best])
    return best
