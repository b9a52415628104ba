"""Find the class weights that serve a goal, by coordinate ascent."""

import numpy as np

from classwise._common.arrays import Floats
from classwise._tuning.class_means import ClassMean, Gains
from classwise._tuning.goal import DECIMALS, Goal, Objective, steps
from classwise._tuning.line_search import LineSearch, Outcomes, TopTwo
from classwise._tuning.sample import TuningRows

_MOST_SWEEPS = 8
# A sweep over the classes that gains less than this is the last.
_LEAST_GAIN = 3e-4
# A weight that changes m answers of n gains about sqrt(m) / n by chance. A penalty of most of that
# keeps the rule from fitting noise in every class.
_OPTIMISM_PENALTY = 0.75
# With more rows than this, an overall metric is searched in a bracket around the present weight.
# The bracket spans a share of the class's rows, and at least a few of them downwards and upwards.
_FEW_ROWS = 5000
_BRACKET_SHARE, _LEAST_DOWN, _LEAST_UP = 1 / 32, 32, 8
# The search has settled when a sweep changes less than this share of the answers.
_SETTLED = 0.1
# With many rows a class, a subsample is fitted first. If that gains much, it is the warm start.
_MANY_A_CLASS, _FEW_A_CLASS, _FAR = 8000, 2000, 0.01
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
    if objective is not None and objective.code is None and len(sample) > _FEW_ROWS:
        start = _warm_start(sample, objective)
        top_two = TopTwo(sample, plain if start is None else start)
        _climb_nearby(top_two, objective, _MOST_SWEEPS if start is None else 1)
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
            outcomes, losses = _weighed(top_two.line(column), goal)
            chosen = _move(top_two, column, outcomes, losses)
        after = losses[0][chosen] + losses[1][chosen]
        if after == before or abs(before - after) < _LEAST_GAIN:
            break
        before = after


def _warm_start(sample: TuningRows, objective: Objective) -> Floats | None:
    """Log weights from a few rows of each class, since long moves are slow on many rows."""
    if len(sample) < _MANY_A_CLASS * len(sample.scored):
        return None
    few = TopTwo(sample.thinned(_FEW_A_CLASS), np.zeros(len(sample.scored)))
    return few.log_weights if _climb_nearby(few, objective, _MOST_SWEEPS) > _FAR else None


def _climb_nearby(top_two: TopTwo, objective: Objective, sweeps: int) -> float:
    """Coordinate ascent within brackets, for an overall metric on many rows. Returns the gain."""
    sample, goal = top_two.sample, Goal(maximize=objective)
    mean, row = ClassMean.of(sample, objective), sample.support.sum() / sample.rows
    due = movable = goal.movable(sample.scored)
    start = after = float(objective.merit(top_two.counts, sample.classes, row))
    for _ in range(sweeps):
        before, answers, log_weights = after, top_two.answers, top_two.log_weights
        for column in due:
            _move_nearby(top_two, column, goal, mean)
        after = float(objective.merit(top_two.counts, sample.classes, row))
        if after - before < _LEAST_GAIN:
            break
        # Once the answers have settled, a weight that stood still has no new reason to move.
        is_settled = np.mean(top_two.answers != answers) < _SETTLED
        due = np.flatnonzero(top_two.log_weights != log_weights).tolist() if is_settled else movable
    return after - start


def _weighed(line: LineSearch, goal: Goal) -> tuple[Outcomes, list[Floats]]:
    outcomes = _tried(line, goal)
    return outcomes, losses_of(goal, line, outcomes, 0)


def _move_nearby(top_two: TopTwo, column: int, goal: Goal, mean: ClassMean | None) -> None:
    """Move one weight within a bracket, which grows until the figure is lower at both ends."""
    sample = top_two.sample
    code = sample.codes[column]
    positives = len(sample.rows_of[code])
    # A class that is seldom answered has further to go, until its weight has moved.
    is_new = positives and not top_two.log_weights[column]
    lacking = 1 - top_two.answered(column) / sample.support[code] if is_new else 0
    down = max(int(_BRACKET_SHARE * positives), _LEAST_DOWN)
    up = max(int(max(_BRACKET_SHARE, lacking / 4) * positives), _LEAST_UP)
    while True:
        line = top_two.bracket(column, down, up)
        gains = mean.along(line) if mean and positives and len(line.margins) else None
        if gains and not np.isnan(gains.mean).any():
            if not _may_gain_beyond(line, gains.mean):
                _move_by_gains(top_two, line, gains)
                return
        else:
            outcomes, losses = _weighed(line, goal)
            loss = losses[1] - _optimism(line, outcomes, 0)
            now = loss[outcomes.log_weights.searchsorted(line.log_weight)]
            if not _may_gain_beyond(line, now - loss):
                _move(top_two, column, outcomes, losses)
                return
        down, up = 4 * down, 4 * up


def _move_by_gains(top_two: TopTwo, line: LineSearch, gains: Gains) -> None:
    assert line.bracket is not None
    totals = line.bracket.totals[0]
    changed = totals[line.code] - line.bracket.at_plain if line.log_weight else 0
    penalty = _penalty(line.sample, np.abs(np.append(gains.taken, 0) + changed) / totals.sum())
    net = gains.mean - (penalty[:-1] - penalty[-1])
    if net.max() > 0 and (log_weight := gains.best(net)) is not None:
        top_two.move(line.column, log_weight)


def _may_gain_beyond(line: LineSearch, gains: Floats) -> bool:
    """Whether more may be gained beyond an end of the bracket."""
    assert line.bracket is not None
    return any(line.bracket.is_open[end] and gains[end] >= 0 for end in (0, -1))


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
    answered = outcomes.counts.predicted[:, line.code]
    if line.bracket and not line.bracket.ends[0] < plain < line.bracket.ends[1]:
        at_plain = line.bracket.at_plain
    else:
        at_plain = answered[np.searchsorted(outcomes.log_weights, plain)]
    total = outcomes.counts.total
    return _penalty(line.sample, np.abs(answered / total - at_plain / total))


def _penalty(sample: TuningRows, changed: Floats) -> Floats:
    return np.asarray(_OPTIMISM_PENALTY * np.sqrt(changed / sample.rows))


def _move(top_two: TopTwo, column: int, outcomes: Outcomes, losses: list[Floats]) -> int:
    """Take the outcome of least loss. Later losses settle ties, and then the shorter move."""
    distance = np.abs(outcomes.log_weights - top_two.log_weights[column])
    best = least([*losses, distance])
    if distance[best] > 0:
        top_two.move(column, outcomes.log_weights[best])
    return best
