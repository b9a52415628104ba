"""A rule as a document, and back."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, get_args

import numpy as np

from classwise._common.errors import InputError
from classwise._common.words import listed, quoted
from classwise._inputs.labels import Label
from classwise._inputs.options import Options, ScoreKind, choice
from classwise._results.documents import Document, stamped
from classwise._tally.labels.classes import Classes
from classwise._tuning.rule import DecisionRule

# The names of the columns that a rule was tuned on, by the option that names them.
Columns = Mapping[str, tuple[str, ...]]
_ROLES = ("scores", "pred", "confidence")


def tuned_columns(rule: DecisionRule, settings: Mapping[str, Any]) -> Columns:
    """Several scores are in the order of the rule's classes. A bare number is only a place."""
    if rule.keeps_predictions:
        found = {role: (settings[role] or "",) for role in _ROLES[1:]}
    else:
        found = {"scores": tuple(settings["scores"])}
    return {
        role: names
        for role, names in found.items()
        if len(names) in (1, len(rule.classes)) and all(x and not x.isdigit() for x in names)
    }


def with_columns(
    options: Options, rule: DecisionRule, columns: Columns, present: Collection[str]
) -> Options:
    """Where the user names no column, the rule's own come before any that would be inferred."""
    own: dict[str, Any] = {
        role: names if role == "scores" else names[0]
        for role, names in columns.items()
        if not getattr(options, role) and all(name in present for name in names)
    }
    scores = own.get("scores", options.scores or ())
    is_mapped = options.score_classes or options.rename or options.rename_pred
    if not is_mapped and (len(scores) > 1 or options.positive is None):
        own["score_classes"] = tuned_classes(scores, rule, columns)
    return replace(options, **own)


def tuned_classes(names: Sequence[str], rule: DecisionRule, columns: Columns) -> tuple[Label, ...]:
    """The classes that these columns had in tuning, whatever their names suggest, if any."""
    tuned, labels = columns.get("scores", ()), rule.classes.labels
    if not names or not set(names) <= set(tuned):
        return ()
    # A lone probability gives the other, but a lone logit or raw score does not.
    kind, is_half = rule.score_kind, len(names) < len(tuned) == 2
    if is_half and (kind == "logit" or (kind == "raw" and tuned[rule.positive] != names[0])):
        raise InputError(f"The rule needs both {listed([*map(quoted, tuned)])}, as in its tuning.")
    # One column holds a list of all the scores, or the score of the last class.
    return labels if len(tuned) == 1 else tuple(labels[tuned.index(name)] for name in names)


def stored_columns(document: Document) -> Columns:
    columns = document.get("columns") or {}
    for role, names in columns.items():
        if role not in _ROLES or not names or names != [*map(str, names)]:
            raise ValueError('"columns" needs a list of names for scores, pred or confidence')
    return {role: tuple(names) for role, names in columns.items()}


def rule_document(rule: DecisionRule, columns: Columns) -> Document:
    content: Document = {"classes": list(rule.classes.names)}
    if rule.classes.labels != rule.classes.names:
        content["labels"] = list(rule.classes.labels)
    first = {"weights": rule.class_weights, "costs": rule.costs}
    # A reader of format 1 would pass over these, and answer otherwise.
    later = {
        "threshold": rule.threshold,
        "positive": None if rule.threshold is None else rule.classes.names[rule.positive],
        "abstain_below": rule.abstain_below,
        "temperature": rule.temperature,
        "bias": rule.bias,
        "thresholds": rule.thresholds,
    }
    content |= {key: np.array(x).tolist() for key, x in (first | later).items() if x is not None}
    format = 1 if content.keys().isdisjoint(later) else 2
    content["score_kind"] = rule.score_kind
    # A reader that passes over these asks for the columns or infers them, as it always did.
    if columns:
        content["columns"] = {role: list(names) for role, names in columns.items()}
    return stamped("rule", content, format)


def stored_rule(document: Document) -> DecisionRule:
    """People edit these files, so every part is checked."""
    names = document["classes"]
    classes = Classes(tuple(document.get("labels") or names))
    if len(classes.codes) != len(classes) or classes.names != tuple(map(str, names)):
        raise ValueError("the classes must differ from each other, and agree with any labels")
    size = len(classes)
    kind = choice("score_kind", document.get("score_kind", "probability"), get_args(ScoreKind))

    def part(key: str, wanted: str, *shape: int, least: float = -np.inf) -> Any:
        if document.get(key) is None:
            return None
        values = np.array(document[key], float)
        if values.shape != shape or not (np.isfinite(values) & (values >= least)).all():
            raise ValueError(f'"{key}" needs {wanted}')
        plain = values.tolist()
        return tuple(map(tuple, plain) if len(shape) > 1 else plain) if shape else plain

    threshold = part("threshold", "a number")
    costs = part("costs", "a row and a column of numbers for each class", size, size)
    weights = part("weights", "a number from 0 for each class", size, least=0)
    bias = part("bias", "a number for each class", size)
    rule = DecisionRule(
        classes,
        weights if costs is None and threshold is None else None,
        costs,
        kind,
        threshold,
        1 if threshold is None else classes.codes[str(document["positive"])],
        part("abstain_below", "a number from 0", least=0),
        part("temperature", "a number above 0", least=1e-300) or (bias and 1.0),
        bias,
        part("thresholds", "a number for each class", size),
    )
    if rule.thresholds is not None and rule != DecisionRule(
        classes, score_kind=kind, thresholds=rule.thresholds
    ):
        raise ValueError("a threshold for each class goes with no other part")
    if threshold is not None and (size != 2 or costs is not None):
        raise ValueError("a threshold needs two classes, and no costs")
    if rule.keeps_predictions and (rule.abstain_below is None or rule.temperature):
        raise ValueError("it needs weights, costs or a threshold")
    if kind == "raw" and threshold is not None and (rule.abstain_below or rule.temperature):
        raise ValueError("raw scores have no probabilities to calibrate or to abstain by")
    return rule
