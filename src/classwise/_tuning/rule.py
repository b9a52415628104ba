"""A way to turn probabilities into answers, and its use on an evaluation's rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from classwise._common.arrays import Floats, Ints, spans
from classwise._common.errors import InputError, option
from classwise._common.words import listed, quoted
from classwise._inputs.options import ScoreKind
from classwise._tally.classes import Classes
from classwise._tally.evidence import Evidence
from classwise._tally.rows import Pair, Rows, no_score
from classwise._tally.scores import BLOCK, Scores, Scoring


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
    def on(cls, evidence: Evidence, rule: DecisionRule) -> "Decide":
        codes, classes = usable_scoring(evidence, "A rule").classes, evidence.classes
        return cls(rule, rule.columns_among([classes.labels[c] for c in codes]), len(classes))

    def __call__(self, rows: Rows) -> Rows:
        assert rows.scores is not None
        codes = np.array(rows.scores.scoring.classes, rows.predicted.dtype)[list(self.columns)]
        predicted = codes[self.rule.choose(rows.scores, self.columns)]
        predicted[unscored(rows, self.size)] = self.size
        return replace(rows, predicted=predicted, confidence=None)

    def paired(self, rows: Rows) -> Pair:
        return Pair(rows, self(rows))


def plain_rule(evidence: Evidence) -> DecisionRule:
    """The rule that takes the highest of the evaluation's scores."""
    scoring = usable_scoring(evidence, "Tuning")
    classes = Classes(tuple(evidence.classes.labels[code] for code in scoring.classes))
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


def usable_scoring(evidence: Evidence, subject: str) -> Scoring:
    """The evaluation's score columns, if a rule can work on them."""
    scoring = evidence.scoring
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
