"""A way to turn scores into answers, and its use on rows and on bare scores."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from classwise._common.arrays import Array, Floats, Ints, Mask, spans, threaded, top_columns
from classwise._common.errors import InputError, option
from classwise._common.words import counted, listed, quoted
from classwise._inputs.containers import as_column, as_numbers, column_names
from classwise._inputs.labels import Label
from classwise._inputs.options import Options, ScoreKind
from classwise._inputs.score_columns import EVEN_ODDS, FLOAT_ERROR, first_misfit, named_classes
from classwise._inputs.screening import SCORE_RANGES
from classwise._tally.labels.classes import Classes
from classwise._tally.predictions import Predictions
from classwise._tally.rows.coded import BLOCK, Pair, Rows, Scores, Scoring, no_score

# This many scores that all lie between 0 and 1 are taken for probabilities.
TELLING_ROWS = 30
KIND_NAMES = {
    "probability": "probabilities",
    "log-probability": "log-probabilities",
    "logit": "logits",
    "raw": "raw scores",
}


@dataclass(frozen=True)
class DecisionRule:
    """Calibrates the scores, chooses an answer and abstains, each where it has the part for it."""

    # The classes are in the order of the score columns in tuning. A tie goes to the first.
    classes: Classes
    # A weight for each class, costs with actual classes in rows, or a threshold. With none of
    # them the rule keeps the given predictions, and reads their confidence. Costs may have a last
    # column for abstaining. Between two classes they stand beside the threshold that they imply.
    weights: tuple[float, ...] | None = None
    costs: tuple[tuple[float, ...], ...] | None = None
    # The kind of scores that the rule was tuned on.
    score_kind: ScoreKind = "probability"
    # In the units of `score_kind`, before any calibration.
    threshold: float | None = None
    # The place in `classes` of the answer at or above the threshold.
    positive: int = 1
    # The least probability of the answer, or the least confidence.
    abstain_below: float | None = None
    # Log probabilities are divided by the temperature, and then the bias is added.
    temperature: float | None = None
    bias: tuple[float, ...] | None = None
    # A multi-label rule has only this: a threshold for each class's score.
    thresholds: tuple[float, ...] | None = None
    # Places in `classes`, each with a probability from which that answer is never withheld.
    answer_from: tuple[tuple[int, float], ...] = ()

    @property
    def keeps_predictions(self) -> bool:
        return all(x is None for x in (self.weights, self.costs, self.threshold, self.thresholds))

    @property
    def prices_abstaining(self) -> bool:
        return self.costs is not None and len(self.costs[0]) > len(self.classes)

    @property
    def may_abstain(self) -> bool:
        return self.abstain_below is not None or self.prices_abstaining

    @property
    def break_even(self) -> float | None:
        """The score at which two classes' answers cost the same (Elkan, 2001), if there is one."""
        if self.costs is None or len(self.costs[0]) != 2:
            return None
        costs, own, other = self.costs, self.positive, 1 - self.positive
        alarm, miss = costs[other][own] - costs[other][other], costs[own][other] - costs[own][own]
        if min(alarm, miss) <= 0:
            return None
        if self.score_kind == "probability" and self.temperature is None:
            return alarm / (alarm + miss)
        bias = self.bias[own] - self.bias[other] if self.bias else 0
        logit = (math.log(alarm / miss) - bias) * (self.temperature or 1)
        log = -float(np.logaddexp(0, -logit))
        return {"logit": logit, "log-probability": log}.get(self.score_kind, math.exp(log))

    @property
    def takes_highest(self) -> bool:
        if self.threshold is not None:
            return self.threshold == EVEN_ODDS.get(self.score_kind)
        return self.weights is not None and len(set(self.weights)) == 1

    @property
    def is_plain(self) -> bool:
        """Whether it just takes the highest score."""
        return self.takes_highest and self.bias is None and not self.abstain_below

    @property
    def class_weights(self) -> tuple[float, ...] | None:
        """The weights, or those that a threshold on probabilities amounts to."""
        if self.threshold is None or self.score_kind == "raw" or self.temperature is not None:
            return self.weights
        weight = float(weight_at(np.array(self.threshold), self.score_kind))
        return (1.0, weight) if self.positive else (weight, 1.0)

    def probabilities(self, scores: Scores, columns: Sequence[int]) -> Floats:
        """A column for each of `classes`, given the score column of each of those."""
        if self.temperature is None:
            return _in_order(scores.probabilities(), columns)
        logits = self.calibrated_logits(scores, columns)
        return Scores(logits, replace(scores.scoring, kind="logit")).probabilities()

    def calibrated_logits(self, scores: Scores, columns: Sequence[int]) -> Floats:
        logits: Floats = _in_order(logits_of(scores), columns) / (self.temperature or 1)
        logits += self.bias or 0
        return logits

    def choose(self, scores: Scores, columns: Sequence[int]) -> Ints:
        """Each row's answer as a place in `classes`, and the place after them where it abstains."""

        def best(part: slice) -> Ints:
            places = self._best(scores[part], columns)
            if self.abstain_below:
                shares = self.probabilities(scores[part], columns)
                own = shares[np.arange(len(places)), places]
                is_unsure = own < self.abstain_below
                for place, floor in self.answer_from:
                    is_unsure &= (places != place) | (own < floor)
                places[is_unsure] = len(self.classes)
            return places

        parts = spans(len(scores.values), BLOCK // len(columns))
        return np.concatenate(threaded(best, parts, scores.values.size))

    def marks(self, values: Floats, columns: Sequence[int]) -> Mask:
        """For several labels a row, whether each row gets each of `classes`."""
        with np.errstate(over="ignore"):
            return np.asarray(values[:, columns] >= np.array(self.thresholds, values.dtype))

    def _best(self, scores: Scores, columns: Sequence[int]) -> Ints:
        if self.threshold is not None:
            positive_score = positive_scores(scores, columns[self.positive], self.score_kind)
            return np.where(
                reaches(positive_score, self.threshold), self.positive, 1 - self.positive
            )
        if self.weights is None:
            return top_columns(-(self.probabilities(scores, columns) @ self._factors))
        is_given = scores.scoring.kind == "probability" and columns == tuple(
            range(scores.values.shape[1])
        )
        if is_given and self._on_given is not None:
            places = top_columns(scores.values * self._on_given)
            if self.temperature is not None:
                # Calibration gives even odds where every probability is 0.
                places[(places == 0) & (scores.values[:, 0] == 0)] = self._factors.argmax()
            return places
        if self.temperature is not None and self.takes_highest:
            return top_columns(self.calibrated_logits(scores, columns))
        return top_columns(self.probabilities(scores, columns) * self._factors)

    @cached_property
    def _factors(self) -> Floats:
        return np.array(self.costs if self.weights is None else self.weights, float)

    @cached_property
    def _on_given(self) -> Floats | None:
        """Weights that give the same answers without calibrating, unless they would underflow."""
        if self.temperature is None:
            return self._factors
        logs = self.temperature * (np.log(self._factors.clip(5e-324)) + (self.bias or 0))
        return np.exp(logs - logs.max()) if np.ptp(logs) < 500 and self._factors.all() else None

    def check_kind(self, kind: ScoreKind) -> None:
        """Refuse scores of the wrong kind. Only raw scores cannot be converted to the others."""
        if self.thresholds is not None:
            if kind != self.score_kind:
                raise InputError(
                    f"The rule's thresholds are for {KIND_NAMES[self.score_kind]}, and these are "
                    f"{KIND_NAMES[kind]}."
                )
        elif self.threshold is None and self.score_kind != "log-probability":
            check_kind(kind, "A rule")
        elif (kind == "raw") != (self.score_kind == "raw"):
            part = "" if self.threshold is None else f"'s threshold of {self.threshold!r}"
            raise InputError(
                f"The rule{part} is for {KIND_NAMES[self.score_kind]}, and these look like "
                f"{KIND_NAMES[kind]}.\nIf they are on the scale that the rule was tuned on, pass "
                f"{option('score_kind', self.score_kind)}."
            )

    def columns_among(self, labels: Sequence[object]) -> tuple[int, ...]:
        """The column of each of the rule's classes, given the class of each column."""
        places = [self.classes.find(label) for label in labels]
        column_of = {at: column for column, at in enumerate(places)}
        extra = [quoted(label) for label, at in zip(labels, places, strict=True) if at is None]
        lacking = [quoted(name) for name, at in self.classes.codes.items() if at not in column_of]
        if extra or lacking or len(places) != len(self.classes):
            problems = [
                *([f"it knows nothing of {listed(extra)}"] if extra else ()),
                *([f"there is no score for {listed(lacking)}"] if lacking else ()),
            ]
            raise InputError(
                "The rule needs one score column for each of its classes: "
                f"{', and '.join(problems) or 'a class has two'}."
            )
        return tuple(column_of[at] for at in range(len(places)))


@dataclass(frozen=True)
class Unscored:
    """Finds the rows whose scores were missing, which no rule can answer.

    Their placeholder is also a real score, so a row must lack an answer too where that can tell.
    """

    # The code for no answer, or None if every row has scores.
    no_answer: int | None = None
    # Whether the model's own answers include some for rows without scores.
    may_be_answered: bool = False

    @classmethod
    def among(cls, predictions: Predictions) -> "Unscored":
        has_gaps = bool(predictions.input.screening.get("empty", "scores"))
        if not (has_gaps or predictions.has_answers):
            return cls()
        return cls(len(predictions.classes), has_gaps and predictions.input.has_predictions)

    def __call__(self, rows: Rows) -> Ints:
        if self.no_answer is None or rows.scores is None:
            return np.empty(0, np.intp)
        values: Floats = rows.scores.values
        blank = no_score(rows.scores.scoring, values.shape[1])
        is_any = self.may_be_answered and values.shape[1] > 1
        (rest,) = (values[:, 0] == blank if is_any else rows.predicted == self.no_answer).nonzero()
        found: Ints = rest[(values[rest] == blank).all(axis=1)]
        return found


@dataclass(frozen=True)
class Decide:
    """Replaces the predictions of rows, and calibrates their scores. It pickles, for workers."""

    rule: DecisionRule
    columns: tuple[int, ...]
    # The number of classes, which is the code for no answer.
    size: int
    unscored: Unscored = Unscored()
    # Without this, the scores stay as given, for a caller that reads only the answers.
    calibrates: bool = True

    @classmethod
    def on(cls, predictions: Predictions, rule: DecisionRule) -> "Decide":
        classes = predictions.classes
        if rule.keeps_predictions:
            if not predictions.input.has_confidence:
                raise InputError(
                    "The rule keeps the model's predictions and abstains by their confidence. "
                    f"Give both, with {option('pred')} and {option('confidence')}."
                )
            return cls(rule, (), len(classes))
        scoring = class_scoring(predictions, "A rule")
        columns = rule.columns_among([classes.labels[code] for code in scoring.classes])
        rule.check_kind(scoring.kind)
        return cls(rule, columns, len(classes), Unscored.among(predictions))

    def __call__(self, rows: Rows) -> Rows:
        if self.rule.keeps_predictions:
            assert rows.confidence is not None
            predicted = rows.predicted.copy()
            predicted[~reaches(rows.confidence, self.rule.abstain_below or 0)] = self.size
            return replace(rows, predicted=predicted, was_right=rows.actual == rows.predicted)
        scores = rows.scores
        assert scores is not None
        codes = np.append(np.take(scores.scoring.classes, self.columns), self.size)
        predicted = codes.astype(rows.predicted.dtype)[self.rule.choose(scores, self.columns)]
        blank = self.unscored(rows)
        predicted[blank] = self.size
        if self.rule.temperature is not None and self.calibrates:
            values, whole = np.empty(scores.values.shape), scores

            def fill(part: slice) -> None:
                values[part] = self._calibrated(whole[part])

            threaded(fill, spans(len(values), BLOCK // len(self.columns)), values.size)
            values[blank] = scores.values[blank]
            scores = replace(scores, values=values)
        return replace(rows, predicted=predicted, scores=scores, confidence=None)

    def paired(self, rows: Rows) -> Pair:
        return Pair(rows, self(rows))

    def _calibrated(self, scores: Scores) -> Floats:
        """The calibrated scores, in the same columns and of the same kind as the given ones."""
        back, kind = np.argsort(self.columns), scores.scoring.kind
        is_single = scores.values.shape[1] == 1
        if kind == "logit":
            logits = _in_order(self.rule.calibrated_logits(scores, self.columns), back)
            return np.diff(logits) if is_single else logits
        shares = _in_order(self.rule.probabilities(scores, self.columns), back[is_single:])
        with np.errstate(divide="ignore"):
            return shares if kind == "probability" else np.log(shares)


def _in_order(values: Floats, columns: Sequence[int] | Ints) -> Floats:
    """The columns of `values`, with no copy if they are all there in their own order."""
    return values if np.array_equal(columns, np.arange(values.shape[1])) else values[:, columns]


def plain_rule(predictions: Predictions) -> DecisionRule:
    """The rule that takes the highest of the evaluation's scores."""
    scoring = class_scoring(predictions, "Tuning")
    classes = Classes(tuple(predictions.classes.labels[code] for code in scoring.classes))
    return DecisionRule(classes, (1.0,) * len(classes), score_kind=scoring.kind)


def usable_scoring(predictions: Predictions, subject: str) -> Scoring:
    """The evaluation's score columns, if they give a probability for every class."""
    scoring = class_scoring(predictions, subject)
    check_kind(scoring.kind, subject)
    return scoring


def class_scoring(predictions: Predictions, subject: str) -> Scoring:
    scoring = predictions.scoring
    if scoring is None or len(scoring.classes) < 2:
        raise InputError(
            f"{subject} needs each row's probability for every class, such as predict_proba gives. "
            "Predicted labels, a confidence or a matrix do not say which class came second.\n"
            f"Give a column for each class, named such as p_cat or chosen with {option('scores')}."
        )
    return scoring


def check_kind(kind: ScoreKind, subject: str) -> None:
    if kind == "raw":
        raise InputError(
            f"{subject} needs probabilities, and these scores do not sum to 1 in every row.\n"
            f"Pass {option('score_kind', 'logit')} if they are logits or margins, or "
            f"{option('score_kind', 'probability')} if each is a probability on its own."
        )


def answers(rule: DecisionRule, scores: Any, options: Options) -> Array:
    """A label for each row of bare scores, and None where the rule abstains."""
    found, columns = bare_scores(rule, scores, options)
    if rule.thresholds is not None:
        return rule.marks(found.values, columns).astype(np.int8)
    places = rule.choose(found, columns)
    if rule.may_abstain:
        return np.array([*rule.classes.labels, None], object)[places]
    is_mixed = len(set(map(type, rule.classes.labels))) > 1
    return np.array(rule.classes.labels, object if is_mixed else None)[places]


def kept_answers(rule: DecisionRule, confidence: Any, pred: Any) -> Array:
    """The given predictions, and None where their confidence is too low."""
    values = as_numbers(as_column(confidence, "confidence"), "confidence")
    labels = np.array(as_column(pred, "pred"), object)
    if values.size != len(values) or labels.size != len(values):
        raise InputError("The rule takes one confidence and one prediction for each row.")
    if (is_odd := ~((values >= 0) & (values <= 1 + FLOAT_ERROR))).any():
        raise InputError(f"scores, row {is_odd.argmax() + 1}: a confidence lies between 0 and 1.")
    labels = labels.ravel()
    labels[~reaches(values.ravel(), rule.abstain_below or 0)] = None
    return labels


def bare_scores(
    rule: DecisionRule, scores: Any, options: Options
) -> tuple[Scores, tuple[int, ...]]:
    """Scores without an evaluation, and the column of each of the rule's classes."""
    if rule.keeps_predictions:
        raise InputError(
            "This rule keeps the model's predictions and abstains by their confidence, so it has "
            "no use for class scores. Call apply(confidence, pred=predictions)."
        )
    table = as_column(scores, "scores")
    values = as_numbers(table, "scores")
    values = values.reshape(-1, 1) if values.ndim == 1 else values
    named = options.classes or named_classes(column_names(table), rule.classes.names)
    labels = _with_the_other(named or rule.classes.labels, rule)
    columns = rule.columns_among(labels)
    is_single = len(labels) == 2 and values.shape[1:] == (1,) and rule.thresholds is None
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
    rule.check_kind(kind)
    low, high = SCORE_RANGES.get(kind, (-np.inf, np.inf))
    if ((values < low) | (values > high)).any():
        raise InputError(f"These scores cannot be {KIND_NAMES[kind]}. See {option('score_kind')}.")
    # With the labels 0 and 1, a single column is by custom the score of 1.
    if is_single and not named and not rule.positive and labels[1] != 1:
        warnings.warn(
            f"The one column is read as the score of {quoted(labels[1])}, but the rule's threshold "
            f"is for that of {quoted(labels[0])}. Say whose it is with classes=.",
            stacklevel=4,
        )
    return Scores(values, Scoring(tuple(range(len(labels))), kind)), columns


def _with_the_other(labels: Sequence[Label], rule: DecisionRule) -> Sequence[Label]:
    """The labels of two classes, given only that of a single score column, which goes last."""
    if len(labels) == 1 and len(rule.classes) == 2:
        return [rule.classes.labels[1 - rule.classes.code(labels[0])], *labels]
    return labels


def _kind(values: Floats, rule: DecisionRule) -> ScoreKind:
    if rule.thresholds is not None:
        is_outside = (
            rule.score_kind == "probability" and ((values < 0) | (values > 1 + FLOAT_ERROR)).any()
        )
        return "raw" if is_outside else rule.score_kind
    # A single column gives little evidence of its kind.
    if values.shape[1] == 1 and rule.score_kind != "probability":
        is_telling = len(values) >= TELLING_ROWS and rule.score_kind != "log-probability"
        is_share = is_telling and ((values >= 0) & (values <= 1)).all()
        if is_share and rule.score_kind == "logit":
            raise InputError(
                "These scores look like probabilities, but the rule was tuned on logits. Say what "
                f"they are with {option('score_kind')}."
            )
        return "probability" if is_share else rule.score_kind
    if first_misfit(values, None, logarithms=False) is None:
        return "probability"
    if first_misfit(values, None, logarithms=True) is None:
        return "log-probability"
    return "logit" if rule.score_kind == "logit" else "raw"


def logits_of(scores: Scores, least: DTypeLike = float) -> Floats:
    """A column for each class: log probabilities, give or take a constant in each row.

    They have the precision of the scores, or that of `least` if it is higher.
    """
    values = scores.values.astype(np.result_type(scores.values, least), copy=False)
    is_whole = values.shape[1] > 1
    if scores.scoring.kind == "logit":
        return values if is_whole else np.hstack([np.zeros_like(values), values])
    if scores.scoring.kind == "log-probability" and is_whole:
        return values
    with np.errstate(divide="ignore"):
        return np.asarray(np.log((values if is_whole else scores.probabilities()).clip(0)))


def positive_scores(scores: Scores, column: int, kind: ScoreKind) -> Floats:
    """The values that a binary threshold in the units of `kind` is compared with.

    They are the class's scores as given or, for two logits, their difference.
    """
    values = scores.values
    is_single = values.shape[1] == 1
    if kind == scores.scoring.kind and (column if is_single else kind != "logit"):
        return values[:, 0 if is_single else column]
    if kind == "raw":
        return -values[:, 0]
    with np.errstate(divide="ignore", invalid="ignore"):
        if kind == "logit":
            logits = logits_of(scores)
            margin = logits[:, column] - logits[:, 1 - column]
            return np.where(np.isnan(margin), 0, margin)
        shares = scores.probabilities()[:, column]
        return shares if kind == "probability" else np.log(shares.clip(0))


def reaches(values: Floats, threshold: float) -> Mask:
    """Whether values reach a threshold, in their own precision: a float32 0.7 reaches 0.7."""
    with np.errstate(over="ignore"):
        return values >= float(threshold)


def weight_at(threshold: Floats, kind: ScoreKind) -> Floats:
    """The weight on the positive class's probability that gives a threshold's answers."""
    with np.errstate(divide="ignore", over="ignore"):
        if kind == "probability":
            weight = (1 - threshold) / threshold
        else:
            weight = np.exp(-threshold) - (kind == "log-probability")
    return np.asarray(np.clip(weight, 1e-300, 1e300))


def shortest_between(low: float, high: float, dtype: np.dtype[np.floating]) -> float:
    """The decimal of fewest digits that `high` reaches and `low` does not, near their middle."""
    if math.isinf(low) or math.isinf(high):
        edge = next((each for each in (low, high) if math.isfinite(each)), 0.0)
        room = abs(edge) / 10 or 1
        low, high = max(low, edge - room), min(high, edge + room)
    middle, ends = low / 2 + high / 2, np.array([low, high], dtype)
    for each in (0.0, *(float(f"{x:.{digits}e}") for digits in range(17) for x in (middle, high))):
        if low < each and reaches(ends, each).tolist() == [False, True]:
            return each
    return high
