"""A way to turn probabilities into answers, and its use on rows and on bare scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from classwise._common.arrays import Array, Floats, Ints, spans
from classwise._common.errors import InputError, option
from classwise._common.words import counted, listed, quoted
from classwise._inputs.containers import as_column, as_numbers, column_names
from classwise._inputs.labels import Label
from classwise._inputs.options import Options, ScoreKind
from classwise._inputs.score_kind import first_misfit
from classwise._inputs.score_names import named_classes
from classwise._tally.labels.classes import Classes
from classwise._tally.predictions import Predictions
from classwise._tally.rows.coded import Pair, Rows, no_score
from classwise._tally.rows.scores import BLOCK, Scores, Scoring


@dataclass(frozen=True)
class DecisionRule:
    """The class with the highest weighted probability, or with the least expected cost."""

    # In the order of the score columns that it was tuned on. A tie goes to the first.
    classes: Classes
    # Either a weight for each class, or costs with actual classes in rows.
    weights: tuple[float, ...] | None = None
    costs: tuple[tuple[float, ...], ...] | None = None
    # What the scores were that it was tuned on.
    score_kind: ScoreKind = "probability"

    @property
    def is_plain(self) -> bool:
        """Whether it just takes the highest score."""
        return self.weights is not None and len(set(self.weights)) == 1

    def choose(self, scores: Scores, columns: Sequence[int]) -> Ints:
        """Each row's answer as a place in `classes`, given the score column of each of those."""
        factors = np.array(self.costs if self.weights is None else self.weights)

        def best(part: slice) -> Ints:
            probabilities = scores[part].probabilities()[:, columns]
            merit = -(probabilities @ factors) if self.weights is None else probabilities * factors
            places: Ints = merit.argmax(axis=1)
            return places

        return np.concatenate(list(map(best, spans(len(scores.values), BLOCK // len(columns)))))

    def columns_among(self, labels: Sequence[object]) -> tuple[int, ...]:
        """The column of each of the rule's classes, given the class of each column."""
        places = [self.classes.find(label) for label in labels]
        extra = [quoted(label) for label, at in zip(labels, places, strict=True) if at is None]
        lacking = [quoted(name) for name, at in self.classes.codes.items() if at not in places]
        if extra or lacking or len(places) != len(self.classes):
            problems = [
                *([f"it knows nothing of {listed(extra)}"] if extra else ()),
                *([f"there is no score for {listed(lacking)}"] if lacking else ()),
            ]
            raise InputError(
                "The rule needs one score column for each of its classes: "
                f"{', and '.join(problems) or 'a class has two'}."
            )
        return tuple(map(places.index, range(len(places))))


@dataclass(frozen=True)
class Decide:
    """Replaces the predictions of rows. It pickles, for workers."""

    rule: DecisionRule
    columns: tuple[int, ...]
    # The number of classes, which is the code for no answer.
    size: int

    @classmethod
    def on(cls, predictions: Predictions, rule: DecisionRule) -> "Decide":
        codes, classes = usable_scoring(predictions, "A rule").classes, predictions.classes
        return cls(rule, rule.columns_among([classes.labels[c] for c in codes]), len(classes))

    def __call__(self, rows: Rows) -> Rows:
        assert rows.scores is not None
        codes = np.array(rows.scores.scoring.classes, rows.predicted.dtype)[list(self.columns)]
        predicted = codes[self.rule.choose(rows.scores, self.columns)]
        predicted[unscored(rows, self.size)] = self.size
        return replace(rows, predicted=predicted, confidence=None)

    def paired(self, rows: Rows) -> Pair:
        return Pair(rows, self(rows))


def plain_rule(predictions: Predictions) -> DecisionRule:
    """The rule that takes the highest of the evaluation's scores."""
    scoring = usable_scoring(predictions, "Tuning")
    classes = Classes(tuple(predictions.classes.labels[code] for code in scoring.classes))
    return DecisionRule(classes, (1.0,) * len(classes), score_kind=scoring.kind)


def unscored(rows: Rows, size: int) -> Ints:
    """The rows whose scores were missing, which no rule can answer."""
    assert rows.scores is not None
    values: Floats = rows.scores.values
    blank = no_score(rows.scores.scoring, values.shape[1])
    # A lone column's stand-in is also a real score, so there the missing answer tells them apart.
    is_possible = (values[:, 0] == blank) & ((values.shape[1] > 1) | (rows.predicted == size))
    (possible,) = is_possible.nonzero()
    found: Ints = possible[(values[possible] == blank).all(axis=1)]
    return found


def usable_scoring(predictions: Predictions, subject: str) -> Scoring:
    """The evaluation's score columns, if a rule can work on them."""
    scoring = predictions.scoring
    if scoring is None or len(scoring.classes) < 2:
        raise InputError(
            f"{subject} needs each row's probability for every class, such as predict_proba gives. "
            "Predicted labels, a confidence or a matrix do not say which class came second.\n"
            f"Give a column for each class, named such as p_cat or chosen with {option('scores')}."
        )
    check_kind(scoring.kind, subject)
    return scoring


def check_kind(kind: ScoreKind, subject: str) -> None:
    if kind == "raw":
        raise InputError(
            f"{subject} needs probabilities, and these scores do not sum to 1 in every row.\n"
            f"Pass {option('score_kind', 'logit')} if they are logits or margins, or "
            f"{option('score_kind', 'probability')} if each is a probability on its own."
        )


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
