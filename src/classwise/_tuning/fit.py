"""Fit a rule to a goal, and one more without each fold, to learn what new rows can expect."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from classwise._common.arrays import Floats
from classwise._tally.counts.confusion import ClassCounts
from classwise._tally.pairs.paired import Paired
from classwise._tally.predictions import Predictions
from classwise._tally.rows.coded import Pair, Rows
from classwise._tally.rows.source import Mapped
from classwise._tuning.folds import FOLDS, CrossFit, Folds
from classwise._tuning.goal import Goal
from classwise._tuning.line_search import Standings
from classwise._tuning.rule import Decide, DecisionRule, plain_rule
from classwise._tuning.sample import TuningRows, draw
from classwise._tuning.search import best_log_weights, shortfall

_MOST_FITS = 5


@dataclass(frozen=True)
class Fit:
    rule: DecisionRule
    # With the rule applied to all the rows.
    counts: ClassCounts
    # The baseline's predictions, and answers from rules that did not see the row.
    paired: Paired
    sample: TuningRows


def fit_weights(predictions: Predictions, goal: Goal, seed: int) -> Fit:
    plain, classes, folds = (
        plain_rule(predictions),
        predictions.classes,
        Folds.of(predictions, seed),
    )
    sample = draw(predictions, folds)

    def weighing(log_weights: Floats) -> Decide:
        return Decide.on(predictions, replace(plain, weights=tuple(np.exp(log_weights).tolist())))

    aimed = goal
    for _ in range(_MOST_FITS):
        log_weights = best_log_weights(sample, aimed)
        decide = weighing(log_weights)
        counts = predictions.recounted(decide).confusion.counts
        # What a sample only just meets, all the rows may only just miss.
        if not goal.shortfall(counts, classes) or shortfall(Standings(sample, log_weights), aimed):
            break
        aimed = aimed.raised(counts, classes)
    rules = [
        decide
        if decide.rule.is_plain
        else weighing(best_log_weights(sample[sample.fold != fold], aimed))
        for fold in range(FOLDS)
    ]
    return Fit(decide.rule, counts, against_baseline(predictions, CrossFit(folds, rules)), sample)


def against_baseline(predictions: Predictions, answer: Callable[[Rows], Pair]) -> Paired:
    # A rule changes no score, so only label metrics are compared.
    labels = replace(
        predictions, scoring=None, input=replace(predictions.input, has_confidence=False)
    )
    source = Mapped(predictions.rows_for("Tuning").source(), answer)
    return Paired.of(source, labels, labels, predictions.classes)
