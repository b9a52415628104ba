"""Fit a rule to a goal, and one more without each fold, to learn what new rows can expect."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from classwise._common.arrays import threaded
from classwise._tally.counts.confusion import ClassCounts
from classwise._tally.pairs.paired import Paired
from classwise._tally.predictions import Predictions
from classwise._tally.rows.coded import Pair, Rows
from classwise._tally.rows.source import Mapped
from classwise._tuning.calibration import Calibration, calibrated
from classwise._tuning.folds import FOLDS, CrossFit, Folds
from classwise._tuning.goal import Goal
from classwise._tuning.rule import Decide, DecisionRule
from classwise._tuning.sample import TuningRows, draw
from classwise._tuning.search import best_log_weights
from classwise._tuning.threshold import Abstention, Thresholds, recall_floors

_MOST_FITS = 5


@dataclass(frozen=True)
class Fit:
    rule: DecisionRule
    # The answers that the rule gives on all the rows, beside the scores as given.
    applied: Predictions
    # The baseline's predictions, and answers from rules that did not see the row.
    paired: Paired
    # The rows that the rule was fitted on, after any calibration.
    sample: TuningRows
    goal: Goal
    is_reached: bool
    # The number of fitted weights or thresholds; 0 if every fold got the same rule.
    freedom: int

    @property
    def counts(self) -> ClassCounts:
        return self.applied.confusion.counts


def fit(
    predictions: Predictions,
    start: DecisionRule,
    goal: Goal,
    *,
    calibrate: Calibration | None,
    level: float | None,
    seed: int,
) -> Fit:
    """Fit a rule and cross-fit it. `start` holds the fixed parts. A `level` guarantees targets."""
    folds = Folds.of(predictions, seed, fits_shares=calibrate == "bias")
    sample = draw(predictions, folds, by_confidence=start.keeps_predictions)
    goal = goal if level is None else goal.guaranteed(sample, level)
    starts, given = [start] * FOLDS, sample
    if calibrate:
        start, *starts = calibrated(start, given, calibrate)
        sample = given.calibrated_by(start)
        # A guarantee is tested on probabilities that were calibrated without the row.
        for k, each in enumerate(starts if goal.is_guaranteed else ()):
            sample.logs[given.fold == k] = given[given.fold == k].calibrated_by(each).logs

    def serving(fold: int | None, aimed: Goal) -> tuple[DecisionRule, float]:
        """The rule fitted without `fold`, or on all rows for None, and its shortfall."""
        if fold is None:
            rule, missed = _serving(start, sample, aimed)
            return _with_short_weights(rule, sample), missed
        if not aimed.objectives:
            return starts[fold], 0
        rest = given[given.fold != fold]
        return _serving(
            starts[fold], rest.calibrated_by(starts[fold]) if calibrate else rest, aimed
        )

    aimed, work = goal, len(given) * FOLDS
    for _ in range(_MOST_FITS):
        rule, missed = serving(None, aimed)
        applied = predictions.recounted(replace(Decide.on(predictions, rule), calibrates=False))
        counts = applied.confusion.counts
        # A target that the sample only just meets may be missed on all rows. Then aim higher.
        if missed or goal.is_guaranteed or not goal.shortfall(counts):
            break
        aimed = aimed.raised(counts)

    def without(fold: int) -> Decide:
        is_kept = rule.is_plain and not calibrate
        return Decide.on(predictions, rule if is_kept else serving(fold, aimed)[0])

    rules = threaded(without, range(FOLDS), work)
    paired = against_baseline(predictions, CrossFit(folds, rules), rule)
    is_reached = not (missed if goal.is_guaranteed else goal.shortfall(counts))
    freedom = 0 if all(each.rule == rule for each in rules) else _freedom(rule, goal, sample)
    applied = replace(applied, input=replace(applied.input, has_answers=True))
    return Fit(rule, applied, paired, sample, goal, is_reached, freedom)


def _freedom(rule: DecisionRule, goal: Goal, sample: TuningRows) -> int:
    if rule.weights is None or rule.abstain_below is not None:
        return 1
    # Only the weights' ratios matter, and the optimism penalty holds some weights at 1.
    moved = sum(rule.weights[column] != 1 for column in goal.movable(sample.scored))
    return min(moved, len(rule.weights) - 1)


def _serving(rule: DecisionRule, sample: TuningRows, goal: Goal) -> tuple[DecisionRule, float]:
    """The rule that serves the goal on these rows, and how far it misses the targets."""
    if not goal.objectives or not len(sample):
        return rule, 0
    if aim := goal.abstaining:
        # The recall targets choose the answers, and then the least sure of the others are withheld.
        recalls = Goal(tuple(each for each in goal.targets if each is not aim))
        rule, lacking = _serving(rule, sample, recalls)
        rule = replace(rule, answer_from=recall_floors(sample, rule, recalls.targets))
        curve = Abstention.of(sample, rule)
        if not len(curve.levels):
            return replace(rule, abstain_below=0.0), 1
        place, missed = curve.best(aim)
        return replace(rule, abstain_below=curve.below(place)), missed + lacking
    if rule.threshold is not None:
        threshold, missed = Thresholds.of(sample, rule.positive).best(goal)
        return replace(rule, threshold=threshold), missed
    log_weights, missed = best_log_weights(sample, goal)
    return replace(rule, weights=tuple(np.exp(log_weights).tolist())), missed


def _with_short_weights(rule: DecisionRule, sample: TuningRows) -> DecisionRule:
    """Round the weights as far as changes no answer, so that the printed ones are the rule."""
    if rule.weights is None or rule.takes_highest:
        return rule
    exact, scores = np.log(rule.weights), sample.drawn_rows.scores
    columns = tuple(range(len(exact)))
    assert scores is not None
    _, (highest, following, _) = sample.log_scores.rough.leaders(sample.places, np.append(exact, 0))
    for digits in range(3, 17):
        weights = tuple(float(f"{each:.{digits}g}") for each in rule.weights)
        # Only a row whose two leading classes are closer than the rounding can change.
        near = scores[highest - following <= 2 * np.abs(np.log(weights) - exact).max() + 1e-3]
        short = replace(rule, weights=weights)
        if np.array_equal(short.choose(near, columns), rule.choose(near, columns)):
            return short
    return rule


def against_baseline(
    predictions: Predictions, answer: Callable[[Rows], Pair], rule: DecisionRule
) -> Paired:
    # Only calibration changes a score, so otherwise only label metrics are compared.
    before = replace(
        predictions,
        scoring=None if rule.temperature is None else predictions.scoring,
        input=replace(predictions.input, has_confidence=False),
    )
    after = replace(before, input=replace(before.input, has_answers=True))
    source = Mapped(predictions.rows_for("Tuning").source(), answer)
    return Paired.of(source, before, after, predictions.classes)
