"""A tuned rule that answers new scores."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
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
from classwise._inputs.labels import Label
from classwise._inputs.options import Options, ScoreKind
from classwise._results.tuning import rule_document, stored_rule
from classwise._tuning.rule import DecisionRule, answers


@dataclass(frozen=True, repr=False)
class Rule(metaclass=PrivateConstructor):
    """Turns each row's probabilities into an answer. `tune` makes one, and `load` reads one."""

    __module__ = "classwise"

    _rule: DecisionRule
    # The files that it was tuned on, which saving must not replace.
    _inputs: tuple[Path, ...] = field(default=(), compare=False)

    @property
    def classes(self) -> tuple[Label, ...]:
        """In the order of the score columns that it was tuned on."""
        return self._rule.classes.labels

    @property
    def weights(self) -> Array | None:
        """What each class's probability is multiplied by before the highest is taken."""
        return None if self._rule.weights is None else np.array(self._rule.weights)

    @property
    def costs(self) -> Array | None:
        """For a rule of least expected cost, the costs, with actual classes in rows."""
        return None if self._rule.costs is None else np.array(self._rule.costs)

    def apply(
        self, scores: ArrayLike, classes: Labels | None = None, score_kind: ScoreKind | None = None
    ) -> Array:
        """The label for each row of scores.

        Args:
            scores: A column for each class or, between two classes, one for the later of them.
            classes: The class of each column. Otherwise columns are matched by their names, and
                those without names are in the order of the rule's `classes`.
            score_kind: As in `evaluate`. A rule that was tuned on logits takes logits.
        """
        options = Options.of({"classes": classes, "score_kind": score_kind})
        return answers(self._rule, scores, options)

    def to_dict(self) -> dict[str, Any]:
        """The rule as JSON data."""
        return rule_document(self._rule)

    def save(self, path: StrPath) -> None:
        """Write a small JSON file, for `load` and for the `rule` option."""
        from classwise._render.formats import as_json

        write_whole(as_path(path), as_json(self.to_dict()).encode(), self._inputs)

    def __repr__(self) -> str:
        if self._rule.weights is None:
            return f"<Rule of least expected cost among {list(self.classes)}>"
        return f"<Rule with weights {dict(zip(self.classes, self._rule.weights, strict=True))}>"


declare(Kind("rule", lambda document: Rule(stored_rule(document))))


def decision_rule(given: Any) -> DecisionRule:
    """What the `rule` option holds: a rule, a tuning, or the file of either."""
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
    return rule._rule
