"""Find the weights that serve a goal, by moving one at a time to its best place."""

import numpy as np

from classwise._common.arrays import Floats
from classwise._tuning.goal import DECIMALS, Goal
from classwise._tuning.guarantee import steps
from classwise._tuning.line_search import LineSearch, Outcomes, Standings
from classwise._tuning.sample import TuningRows

_MOST_SWEEPS = 8
# A sweep over the classes that gains less than this is the last.
_LEAST_GAIN = 3e-4
# A weight that changes m answers of n gains about sqrt(m) / n by luck alone. Charging most of that
# keeps the rule from chasing noise in every class at once.
_OPTIMISM = 0.75
_MOST_BIDS = 200
# Bidding ends after this many rounds that bring the targets no nearer.
_PATIENCE = 10


def best_log_weights(sample: TuningRows, goal: Goal) -> Floats:
    """The logarithm of a weight for each score column."""
    movable = goal.movable(sample.scored)
    standings = Standings(sample, np.zeros(len(sample.scored)))
    if not len(sample):
        # One fold holds every row of a tiny input.
        return standings.log_weights
    if goal.maximize is not None:
        _climb(standings, Goal(maximize=goal.maximize), movable)
    if shortfall(standings, goal) > 0:
        standings = Standings(sample, _bid(standings, goal))
        _climb(standings, goal, movable)
    return standings.log_weights


def shortfall(standings: Standings, goal: Goal) -> float:
    if not goal.targets:
        return 0
    if goal.is_guaranteed:
        missed = 0.0
        for line in map(standings.line, Goal(goal.targets).movable(standings.sample.scored)):
            outcomes = _tried(line, goal)
            walked = goal.about(line.code).shortfall(outcomes.counts, (line.code,))
            missed += walked[np.searchsorted(outcomes.log_weights, line.log_weight)]
        return missed
    line = standings.line(0)
    counts = line.at(np.array([line.log_weight])).counts
    return float(goal.shortfall(counts)[0])


def _tried(line: LineSearch, goal: Goal) -> Outcomes:
    is_walked = any(aim.guarantee and aim.metric == "precision" for aim in goal.targets)
    return line.at(
        line.at_ranks(steps(len(line.margins) - 1)) if is_walked else line.worth_trying()
    )


def _bid(standings: Standings, goal: Goal) -> Floats:
    """Each class in turn moves just far enough to meet its own targets, whoever pays.

    Rivals that must rise together get there this way, where no single move would help the whole.
    With recall targets, the weights only grow and end at the least that meet them all.
    """
    scored = standings.sample.scored
    best, nearest, last_gain = standings.log_weights, shortfall(standings, goal), 0
    for round in range(_MOST_BIDS):
        for column in Goal(goal.targets).movable(scored):
            line = standings.line(column)
            outcomes = _tried(line, goal)
            missed = goal.about(line.code).shortfall(outcomes.counts, (line.code,))
            _move(standings, column, outcomes, [missed])
        missing = shortfall(standings, goal)
        if missing < nearest:
            best, nearest, last_gain = standings.log_weights, missing, round
        if nearest == 0 or round - last_gain >= _PATIENCE:
            break
    return best


def _climb(standings: Standings, goal: Goal, movable: list[int]) -> None:
    """Targets come first, then the figure to maximize, then the least harm."""
    before = np.inf
    for _ in range(_MOST_SWEEPS if len(movable) > 1 else 1):
        for column in movable:
            line = standings.line(column)
            outcomes = _tried(line, goal)
            losses = losses_of(goal, line, outcomes, 0)
            chosen = _move(standings, column, outcomes, losses)
        after = losses[0][chosen] + losses[1][chosen]
        if abs(before - after) < _LEAST_GAIN:
            break
        before = after


def losses_of(
    goal: Goal, line: LineSearch, outcomes: Outcomes, plain: float | None
) -> list[Floats]:
    """`plain` is the place on the line that takes the highest score, if there is one."""
    sample, total = line.sample, line.sample.support.sum()
    losses = [
        goal.shortfall(outcomes.counts, sample.scored if len(sample.scored) == 2 else (line.code,))
    ]
    if goal.maximize is not None:
        loss = -goal.maximize.merit(outcomes.counts, sample.classes, total / sample.rows)
        if goal.maximize.code is None and plain is not None:
            loss += _optimism(line, outcomes, plain)
        losses.append(loss)
    return [*losses, outcomes.broken / total, -outcomes.fixed / total]


def least(losses: list[Floats]) -> int:
    """The place of least loss. Later losses settle ties."""
    best = np.arange(len(losses[0]))
    for loss in (each.round(DECIMALS) for each in losses):
        best = best[loss[best] == loss[best].min()]
    return int(best[0])


def _optimism(line: LineSearch, outcomes: Outcomes, plain: float) -> Floats:
    share = outcomes.counts.predicted[:, line.code] / outcomes.counts.total
    changed = np.abs(share - share[np.searchsorted(outcomes.log_weights, plain)])
    optimism: Floats = _OPTIMISM * np.sqrt(changed / line.sample.rows)
    return optimism


def _move(standings: Standings, column: int, outcomes: Outcomes, losses: list[Floats]) -> int:
    """Take the outcome of least loss. Later losses settle ties, and then the shorter move."""
    distance = np.abs(outcomes.log_weights - standings.log_weights[column])
    best = least([*losses, distance])
    if distance[best] > 0:
        standings.move(column, outcomes.log_weights[best])
    return best
