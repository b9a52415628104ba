"""The rule of least expected cost."""

from dataclasses import replace
from functools import partial

import numpy as np

from classwise._common.arrays import Floats, divide
from classwise._tally.population import Prevalence
from classwise._tally.predictions import Predictions, count_rows
from classwise._tally.rows.coded import Rows
from classwise._tuning.rule import DecisionRule, plain_rule


def cheapest_rule(predictions: Predictions, shift: Floats | None) -> DecisionRule:
    """The rule of least expected cost. A prior `shift` scales each actual class's costs."""
    scoring, classes = predictions.scoring, predictions.classes
    assert scoring is not None
    assert classes.costs is not None
    answers = [*scoring.classes, *([classes.no_answer] if classes.costs.prices_abstaining else [])]
    costs = classes.cost_of(np.array(scoring.classes)[:, None], answers)
    costs = costs if shift is None else costs * shift[:, None]
    # A threshold is on the score of the positive class, or on the only score.
    is_first = not scoring.single and classes.find(predictions.input.positive) == answers[0]
    return replace(
        plain_rule(predictions),
        weights=None,
        costs=tuple(map(tuple, costs.tolist())),
        positive=0 if is_first and len(answers) == 2 else 1,
    )


def prior_shift(predictions: Predictions) -> Floats | None:
    """For each score column, the factor that takes its probability to a stated prevalence.

    This is Elkan's (2001) correction, for probabilities that suit the rows' own shares. A model
    that was trained at the stated prevalence needs none, and the log loss there tells which it is.
    """
    reader, scoring = predictions.reader, predictions.scoring
    if not isinstance(predictions.population, Prevalence) or reader is None or scoring is None:
        return None
    column = reader.reweighted(None).source().summary(count_rows)
    factors = predictions.population.reweighting(column, predictions.classes).factors
    shift = np.where(factors > 0, factors, 1)[list(scoring.classes)]
    gain = reader.source().summary(partial(_log_likelihood_gain, shift))
    return shift if gain[0] > 0 else None


def _log_likelihood_gain(shift: Floats, rows: Rows) -> Floats:
    assert rows.scores is not None
    shares, column = rows.scores.probabilities(), rows.scores.scoring.columns_of(rows.actual)
    gain = np.log(shift[column] * divide(shares.sum(axis=1), shares @ shift))
    mass = 1 if rows.weights.mass is None else rows.weights.mass
    return np.array([np.nansum(gain * mass, where=column >= 0)])
