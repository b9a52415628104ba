"""Choose one threshold: on the score of one of two classes, or on confidence, to abstain."""

from dataclasses import dataclass

import numpy as np

from classwise._common.arrays import Floats, Ints
from classwise._inputs.score_columns import EVEN_ODDS
from classwise._tuning.goal import Goal, Objective, steps
from classwise._tuning.line_search import LineSearch, Outcomes
from classwise._tuning.rule import DecisionRule, positive_scores, reaches, shortest_between
from classwise._tuning.sample import TuningRows
from classwise._tuning.search import least, losses_of

_MOST_TESTS = 20_000
_RANGES = {"probability": (0.0, 1.0), "log-probability": (-np.inf, 0.0)}


@dataclass(frozen=True)
class Thresholds:
    """Every distinct binary threshold. Index i predicts the positive class for the top i scores."""

    line: LineSearch
    levels: Floats
    limits: tuple[float, float]
    # The threshold that takes the likelier class. Raw scores have none.
    even: float | None
    # The index that takes the highest score. A row at even odds then goes to the first column.
    plain: int | None

    @classmethod
    def of(cls, sample: TuningRows, positive: int) -> "Thresholds":
        scores = sample.drawn_rows.scores
        assert scores is not None
        kind = scores.scoring.kind
        positive_score, limits = (
            positive_scores(scores, positive, kind),
            _RANGES.get(kind, (-np.inf, np.inf)),
        )
        # As with a weight, no threshold wins a row whose probability is 0.
        can_win = sample.is_scored & (positive_score > limits[0])
        levels, place = np.unique(-positive_score[can_win], return_inverse=True)
        margins = np.full(len(positive_score), np.inf)
        margins[can_win] = place + 1
        rival = np.where(sample.is_scored, sample.scored[1 - positive], len(sample.classes))
        line = LineSearch(sample, positive, 0, rival, margins)
        even, is_above = EVEN_ODDS.get(kind), np.greater if positive else np.greater_equal
        plain = None if even is None else int(is_above(-levels, even).sum())
        return cls(line, -levels, limits, even, plain)

    def index_of(self, threshold: float) -> int:
        return int(reaches(self.levels, threshold).sum())

    def threshold(self, index: int) -> float:
        high = float(self.levels[index - 1]) if index else self.limits[1]
        low = float(self.levels[index]) if index < len(self.levels) else self.limits[0]
        if self.even is not None and index == self.index_of(self.even):
            if index == self.plain:
                return self.even
            # This index wins the ties, so its threshold must differ from that of argmax.
            below = float(np.nextafter(self.levels[index - 1], -np.inf))
            high = below if below > low else high
        return shortest_between(low, high, self.levels.dtype)

    def outcomes(self, *, in_steps: bool = False) -> Outcomes:
        count = len(self.levels)
        indices = np.arange(count + 1)
        if in_steps:
            indices = np.union1d(steps(count), [*(count - steps(count)), self.plain or 0])
        # No threshold lies above the highest score that there can be.
        is_full = count and self.levels[0] >= self.limits[1]
        return self.line.at(indices[int(is_full) :].astype(float))

    def best(self, goal: Goal) -> tuple[float, float]:
        """The threshold, and how far it misses the targets."""
        is_walked = any(objective.metric == "precision" for objective in goal.targets)
        in_steps = goal.is_guaranteed and (is_walked or len(self.levels) > _MOST_TESTS)
        outcomes = self.outcomes(in_steps=in_steps)
        indices, plain = outcomes.log_weights, self.plain
        # A sensitivity or a specificity names a point on the ROC curve, wherever today's answers
        # lie, so the opposite rate is maximized. So it is too if there are no answers to preserve.
        metrics = [objective.metric for objective in goal.targets]
        is_free = plain is None or "specificity" in metrics or metrics == ["recall"]
        if goal.maximize is None and is_free:
            first = goal.targets[0]
            other = "specificity" if first.metric == "recall" else "recall"
            goal = Goal(goal.targets, Objective(other, first.code))
        losses = losses_of(goal, self.line, outcomes, plain)
        if goal.maximize is None:
            losses.insert(1, (indices != plain).astype(float))
        chosen = least([*losses, np.abs(indices - (plain or 0))])
        return self.threshold(int(indices[chosen])), float(losses[0][chosen])


@dataclass(frozen=True)
class Abstention:
    """The right weight and the answered weight at each confidence threshold, highest first."""

    levels: Floats
    hits: Floats
    trials: Floats
    # The weight of all the rows.
    total: float

    @classmethod
    def of(cls, sample: TuningRows, rule: DecisionRule) -> "Abstention":
        answer, confidence = _answers(sample, rule)
        for column, floor in rule.answer_from:
            is_kept = (answer == sample.scored[column]) & (confidence >= floor)
            confidence = np.where(is_kept, np.inf, confidence)
        is_answered = (answer < len(sample.classes)) & ~np.isnan(confidence)
        levels, place = np.unique(-confidence[is_answered], return_inverse=True)
        mass = sample.mass[is_answered]
        right = mass * (answer == sample.actual)[is_answered]
        hits, trials = (np.bincount(place, each).cumsum() for each in (right, mass))
        return cls(-levels, hits, trials, float(sample.mass.sum()))

    def parts(self, objective: Objective) -> tuple[Floats, Floats]:
        """The hits and the trials of a target's share, at each threshold."""
        if objective.metric == "answer_rate":
            return self.trials, np.full(len(self.levels), self.total)
        return self.hits, self.trials

    def best(self, objective: Objective) -> tuple[int, float]:
        """The place and its shortfall: the most answers at an accuracy, the fewest at a rate."""
        count, is_rate = len(self.levels), objective.metric == "answer_rate"
        tried = np.arange(count) if objective.guarantee is None else steps(count - 1)
        if is_rate and objective.guarantee:
            tried = np.unique(np.linspace(0, count - 1, _MOST_TESTS).astype(np.intp))
        elif objective.guarantee and np.isinf(self.levels[0]):
            # Answers that are never withheld come first and may be poor. A sequence of tests that
            # began with them alone would end at once, so it begins with as many others again.
            forced = self.trials[0]
            tried = tried[
                self.trials[tried] >= forced + min(forced, (self.trials[-1] - forced) / 2)
            ]
        hits, trials = self.parts(objective)
        missed = objective.missed(hits[tried], trials[tried], along=True)
        return int(tried[missed == missed.min()][0 if is_rate else -1]), float(missed.min())

    def below(self, place: int) -> float:
        if place == len(self.levels) - 1:
            return 0.0
        high, low = self.levels[place : place + 2].tolist()
        return shortest_between(low, high, self.levels.dtype)


def _answers(sample: TuningRows, rule: DecisionRule) -> tuple[Ints, Floats]:
    """The class that the rule chooses for each row before it abstains, and its confidence."""
    rows = sample.drawn_rows
    if rows.confidence is not None:
        return sample.baseline, rows.confidence
    logs = sample.log_scores
    if rule.threshold is None:
        places = logs.leaders(sample.places, np.log([*(rule.weights or ()), 1]))[0][0]
    else:
        assert rows.scores is not None
        values = positive_scores(rows.scores, rule.positive, rule.score_kind)
        places = np.where(reaches(values, rule.threshold), rule.positive, 1 - rule.positive)
        places[~sample.is_scored] = len(sample.scored)
    return sample.codes[places], np.exp(logs.table[sample.places, places])


def recall_floors(
    sample: TuningRows, rule: DecisionRule, recalls: tuple[Objective, ...]
) -> tuple[tuple[int, float], ...]:
    """For each class with a recall target, the confidence from which it must be answered."""
    if not recalls:
        return ()
    (answer, confidence), floors = _answers(sample, rule), []
    for aim in recalls:
        assert aim.code is not None
        is_hit = (answer == aim.code) & (sample.actual == aim.code)
        levels, place = np.unique(-confidence[is_hit], return_inverse=True)
        hits = np.bincount(place, sample.mass[is_hit]).cumsum()
        missed = aim.missed(hits, np.full(len(hits), sample.support[aim.code]), along=False)
        # The last level leaves no answer to spare, and nor does a rule that only just reaches it.
        (met,) = (missed[:-1] == 0).nonzero()
        floor = 0.0
        if len(met) and rule.takes_highest:
            high, low = (-levels[met[0] : met[0] + 2]).tolist()
            floor = shortest_between(low, high, levels.dtype)
        floors.append((sample.scored.index(aim.code), floor))
    return tuple(floors)
