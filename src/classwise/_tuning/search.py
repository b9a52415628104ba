"""Find the weights that serve a goal, by moving one at a time to its best place."""

import numpy as np

from classwise._common.arrays import Floats
from classwise._tuning.goal import DECIMALS, Goal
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
    line = standings.line(0)
    counts = line.at(np.array([line.log_weight])).counts
    return float(goal.shortfall(counts, standings.sample.classes)[0])


def _bid(standings: Standings, goal: Goal) -> Floats:
    """Each class in turn moves just far enough to meet its own targets, whoever pays.

    Rivals that must rise together get there this way, where no single move would help the whole.
    With recall targets, the weights only grow and end at the least that meet them all.
    """
    scored = standings.sample.scored
    best, least, last_gain = standings.log_weights, shortfall(standings, goal), 0
    for round in range(_MOST_BIDS):
        for column in Goal(goal.targets).movable(scored):
            line = standings.line(column)
            outcomes = line.at(line.worth_trying())
            missed = goal.about(line.code).shortfall(outcomes.counts, standings.sample.classes)
            _move(standings, column, outcomes, [missed])
        missing = shortfall(standings, goal)
        if missing < least:
            best, least, last_gain = standings.log_weights, missing, round
        if least == 0 or round - last_gain >= _PATIENCE:
            break
    return best


def _climb(standings: Standings, goal: Goal, movable: list[int]) -> None:
    """Targets come first, then the figure to maximize, then the least harm."""
    sample, total = standings.sample, standings.sample.support.sum()
    before = np.inf
    for _ in range(_MOST_SWEEPS if len(movable) > 1 else 1):
        for column in movable:
            line = standings.line(column)
            outcomes = line.at(line.worth_trying())
            losses = [goal.shortfall(outcomes.counts, sample.classes)]
            if goal.maximize is not None:
                merit = goal.maximize.merit(outcomes.counts, sample.classes, total / sample.rows)
                optimism = _optimism(line, outcomes) if goal.maximize.code is None else 0
                losses.append(optimism - merit)
            losses += [outcomes.broken / total, -outcomes.fixed / total]
            chosen = _move(standings, column, outcomes, losses)
        after = losses[0][chosen] + losses[1][chosen]
        if abs(before - after) < _LEAST_GAIN:
            break
        before = after


def _optimism(line: LineSearch, outcomes: Outcomes) -> Floats:
    share = outcomes.counts.predicted[:, line.code] / outcomes.counts.total
    changed = np.abs(share - share[np.searchsorted(outcomes.log_weights, 0)])
    optimism: Floats = _OPTIMISM * np.sqrt(changed / line.sample.rows)
    return optimism


def _move(standings: Standings, column: int, outcomes: Outcomes, losses: list[Floats]) -> int:
    """Take the outcome of least loss. Later losses settle ties, and then the shorter move."""
    distance = np.abs(outcomes.log_weights - standings.log_weights[column])
    best = np.arange(len(distance))
    for loss in (*(each.round(DECIMALS) for each in losses), distance):
        best = best[loss[best] == loss[best].min()]
    if distance[best[0]] > 0:
        standings.move(column, outcomes.log_weights[best[0]])
    return int(best[0])
