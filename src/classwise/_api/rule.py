"""A tuned rule that answers new scores."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from classwise._api.arguments import (
    ArrayLike,
    Labels,
)
from classwise._api.kinds import Kind, StrPath, declare, restored, stored_document
from classwise._common.arrays import Array
from classwise._common.errors import InputError, option
from classwise._common.files import as_path, write_whole
from classwise._common.private import PrivateConstructor
from classwise._inputs.containers import as_column, column_names
from classwise._inputs.labels import Label
from classwise._inputs.options import Options, ScoreKind
from classwise._results.rule import (
    Columns,
    rule_document,
    stored_columns,
    stored_rule,
    tuned_classes,
    with_reading,
)
from classwise._tally.labels.extraction import needs_reading, read_answers
from classwise._tuning.rule import DecisionRule, answers, bare_scores, kept_answers


@dataclass(frozen=True, repr=False)
class Rule(metaclass=PrivateConstructor):
    """Turns each row's scores into an answer. `tune` makes one, and `load` reads one."""

    __module__ = "classwise"

    _rule: DecisionRule
    _columns: Columns = field(compare=False)
    # The files that it was tuned on, which saving must not replace.
    _inputs: tuple[Path, ...] = field(default=(), compare=False)

    @property
    def classes(self) -> tuple[Label, ...]:
        """The classes, in the order of the score columns that it was tuned on."""
        return self._rule.classes.labels

    @property
    def weights(self) -> Array | None:
        """What each class's probability is multiplied by before the highest is taken."""
        weights = self._rule.class_weights
        return None if weights is None else np.array(weights)

    @property
    def threshold(self) -> float | None:
        """Between two classes, the score from which `positive` is answered, in its own units."""
        return self._rule.threshold

    @property
    def thresholds(self) -> dict[Label, float] | None:
        """For several labels a row, the score from which each class is given."""
        cuts = self._rule.thresholds
        return None if cuts is None else dict(zip(self.classes, cuts, strict=True))

    @property
    def positive(self) -> Label | None:
        """The class that is answered at or above the threshold."""
        return None if self.threshold is None else self.classes[self._rule.positive]

    @property
    def abstain_below(self) -> float | None:
        """The least confidence at which it answers."""
        return self._rule.abstain_below

    @property
    def answer_from(self) -> dict[Label, float]:
        """For each class with a recall target, the probability from which it never abstains."""
        return {self.classes[at]: floor for at, floor in self._rule.answer_from}

    @property
    def temperature(self) -> float | None:
        """What the log probabilities are divided by, to calibrate them."""
        return self._rule.temperature

    @property
    def bias(self) -> Array | None:
        """What is added to each class's log probability, after the temperature."""
        return None if self._rule.bias is None else np.array(self._rule.bias)

    @property
    def costs(self) -> Array | None:
        """For a rule of least expected cost, the costs: actual classes in rows, abstaining last."""
        return None if self._rule.costs is None else np.array(self._rule.costs)

    def apply(
        self,
        scores: ArrayLike,
        classes: Labels | None = None,
        score_kind: ScoreKind | None = None,
        *,
        pred: ArrayLike | None = None,
    ) -> Array:
        """The label for each row of scores, or None where the rule abstains.

        For several labels a row, it is a row of 0 and 1 in the order of the rule's `classes`.

        Args:
            scores: A column for each class or, between two classes, one for the later of them.
            classes: The class of each column. Otherwise columns are matched by their names, and
                those without names are in the order of the rule's `classes`.
            score_kind: As in `evaluate`. A rule that was tuned on logits takes logits.
            pred: The model's predictions, for a rule that was tuned on their confidence. Then
                `scores` is that confidence.
        """
        if pred is not None:
            if not self._rule.keeps_predictions:
                raise InputError("This rule answers from the scores alone, so leave out pred=.")
            if needs_reading(options := with_reading(Options(), self._columns)):
                pred = read_answers(
                    as_column(pred, "pred"), self._rule.classes, options, textual=False
                )
            return kept_answers(self._rule, scores, pred)
        return answers(self._rule, scores, self._options(scores, classes, score_kind))

    def probabilities(
        self, scores: ArrayLike, classes: Labels | None = None, score_kind: ScoreKind | None = None
    ) -> Array:
        """A column for each of the rule's `classes`, calibrated if it was tuned to calibrate.

        The arguments are those of `apply`.
        """
        options = self._options(scores, classes, score_kind)
        values, columns = bare_scores(self._rule, scores, options)
        if self._rule.thresholds is not None:
            raise InputError("The rule only cuts the scores, and gives no probabilities.")
        if values.scoring.kind == "raw":
            raise InputError("The rule is a threshold on raw scores, which give no probabilities.")
        return self._rule.probabilities(values, columns)

    def _options(self, scores: Any, classes: Labels | None, kind: ScoreKind | None) -> Options:
        options = with_reading(Options.of({"classes": classes, "score_kind": kind}), self._columns)
        tuned = tuned_classes(column_names(scores), self._rule, self._columns)
        return replace(options, classes=options.classes or tuned)

    def to_dict(self) -> dict[str, Any]:
        """The rule as JSON data."""
        return rule_document(self._rule, self._columns)

    def save(self, path: StrPath) -> None:
        """Write a small JSON file at `path`, for `load` and for the `rule` option."""
        from classwise._render.formats import as_json

        write_whole(as_path(path), as_json(self.to_dict()).encode(), self._inputs)

    def __repr__(self) -> str:
        rule, parts = self._rule, []
        if rule.costs is not None:
            parts.append(f"of least expected cost among {list(self.classes)}")
        if rule.weights is not None:
            parts.append(f"with weights {dict(zip(self.classes, rule.weights, strict=True))}")
        names = ("positive", "threshold", "thresholds", "temperature", "bias", "abstain_below")
        parts += (f"{name}={x!r}" for name in names if (x := getattr(self, name)) is not None)
        parts += [f"answer_from={self.answer_from}"] if self.answer_from else []
        return f"<Rule {', '.join(parts)}>"


declare(Kind("rule", lambda saved: Rule(stored_rule(saved), stored_columns(saved))))


@dataclass(frozen=True)
class RuleFile:
    """A rule's file once it is read. It is still a path, which saving must not replace."""

    path: StrPath
    rule: Rule

    def __fspath__(self) -> str:
        return os.fspath(self.path)


def as_rule(given: Any) -> Rule:
    """What the `rule` option holds: a rule, a tuning, or the file of either."""
    if isinstance(given, RuleFile):
        return given.rule
    rule = getattr(given, "rule", given)
    if is_path := isinstance(given, str | os.PathLike):
        document = stored_document(given)
        own: Any = document.get("rule") if document["kind"] == "tuning" else document
        match own:
            case {"kind": "rule", "format": int()}:
                rule = restored(own, given)
    if not isinstance(rule, Rule):
        raise InputError(
            f"{option('rule')} takes a rule that tune made, or the file that it was saved to, "
            f"not {given if is_path else 'a ' + type(given).__name__}."
        )
    return rule
