"""Apply a rule to bare scores, which come without labels to say what their columns are."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from classwise._common.arrays import Array, Floats
from classwise._common.errors import InputError, option
from classwise._common.words import counted
from classwise._inputs.containers import as_column, as_numbers, column_names
from classwise._inputs.labels import Label
from classwise._inputs.options import Options, ScoreKind
from classwise._inputs.score_kind import first_misfit
from classwise._inputs.score_names import named_classes
from classwise._tally.scores import Scores, Scoring
from classwise._tuning.rule import DecisionRule, check_kind


def answers(rule: DecisionRule, scores: Any, options: Options) -> Array:
    table = as_column(scores, "scores")
    values = as_numbers(table, "scores")
    values = values.reshape(-1, 1) if values.ndim == 1 else values
    named = options.classes or named_classes(column_names(table), rule.classes.names)
    labels = _with_the_other(named or rule.classes.labels, rule)
    columns = rule.columns_among(labels)
    is_single = len(labels) == 2 and values.shape[1:] == (1,)
    if not is_single and values.shape[1:] != (len(labels),):
        raise InputError(
            f"scores has the shape {np.shape(table)}, but the rule takes rows of "
            f"{counted(len(labels), 'score')}. A single row is a list within a list."
        )
    if np.isnan(values).any():
        raise InputError(
            f"scores, row {np.isnan(values).any(axis=1).argmax() + 1}: a score is NaN."
        )
    kind = options.score_kind or _kind(values, rule)
    check_kind(kind, "A rule")
    if kind == "probability" and not ((values >= 0) & np.isfinite(values)).all():
        raise InputError(f"These scores cannot be probabilities. See {option('score_kind')}.")
    places = rule.choose(Scores(values, Scoring(tuple(range(len(labels))), kind)), columns)
    is_mixed = len(set(map(type, rule.classes.labels))) > 1
    return np.array(rule.classes.labels, object if is_mixed else None)[places]


def _with_the_other(labels: Sequence[Label], rule: DecisionRule) -> Sequence[Label]:
    """One column between two classes stands for the other class's, then its own."""
    if len(labels) == 1 and len(rule.classes) == 2:
        return [rule.classes.labels[1 - rule.classes.code(labels[0])], *labels]
    return labels


def _kind(values: Floats, rule: DecisionRule) -> ScoreKind:
    # Nothing in a lone column shows what it is.
    if values.shape[1] == 1 and rule.score_kind != "probability":
        return rule.score_kind
    if first_misfit(values, None, logarithms=False) is None:
        return "probability"
    if first_misfit(values, None, logarithms=True) is None:
        return "log-probability"
    return "logit" if rule.score_kind == "logit" else "raw"
