"""A rule as a document, and back."""

import re
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any, get_args

import numpy as np

from classwise._common.errors import InputError, option
from classwise._common.words import listed, quoted
from classwise._inputs.columns.lookup import Preview
from classwise._inputs.columns.names import RECOGNISED, name_key
from classwise._inputs.labels import Label
from classwise._inputs.options import Options, ScoreKind, choice
from classwise._inputs.score_columns import Spellings
from classwise._inputs.tables.base import Table
from classwise._results.documents import Document, stamped
from classwise._results.settings import Settings
from classwise._tally.labels.classes import Classes
from classwise._tuning.rule import DecisionRule

# How the model's output was read in tuning, by option: the names of its columns for each of
# `ROLES`, and the value of any other option that it needed.
Columns = Mapping[str, Any]
ROLES = ("scores", "pred", "confidence")
_OF_ANSWERS = ("abstain", "rename", "rename_pred", "extract", "extract_pattern", "exact_labels")
_READING = (*_OF_ANSWERS, "score_kind")


def tuned_columns(rule: DecisionRule, settings: Settings) -> Columns:
    """Several scores are in the order of the rule's classes. A bare number is only a place."""
    given = settings.options or {}
    if rule.keeps_predictions:
        found: dict[str, tuple[str, ...]] = {
            role: (getattr(settings, role) or "",) for role in ROLES[1:]
        }
        reading = {name: given[name] for name in _OF_ANSWERS if name in given}
    else:
        found = {"scores": tuple(settings.scores)}
        # Probabilities and raw scores can look like each other.
        is_stated = given.get("score_kind") in ("probability", "log-probability", "raw")
        reading = {"score_kind": rule.score_kind} if is_stated else {}
    return reading | {
        role: names
        for role, names in found.items()
        if len(names) in (1, len(rule.classes)) and all(x and not x.isdigit() for x in names)
    }


def with_reading(options: Options, columns: Columns) -> Options:
    """With the rule's own options for reading its model's output, where the user gives none."""
    own, unset = Options.of({name: columns.get(name) for name in _READING}), Options()
    lacking = [x for x in _READING if getattr(options, x) == getattr(unset, x)]
    return replace(options, **{name: getattr(own, name) for name in lacking})


def remembered(rule: Any) -> Mapping[str, Any]:
    """The reading options of what the `rule` option holds."""
    return {} if rule is None else getattr(rule, "rule", rule).to_dict().get("reading", {})


def with_columns(options: Options, rule: DecisionRule, columns: Columns, table: Table) -> Options:
    """Where the user names no column, the rule's own come before any that would be inferred."""
    own: dict[str, Any] = {
        role: names if role == "scores" else names[0]
        for role, names in columns.items()
        if role in ROLES and not getattr(options, role) and set(names) <= set(table.columns)
    }
    if "scores" in own:
        _refuse_new_classes(own["scores"], rule, table)
    scores = own.get("scores", options.scores or ())
    is_mapped = options.score_classes or options.rename or options.rename_pred
    if not is_mapped and (len(scores) > 1 or options.positive is None):
        own["score_classes"] = tuned_classes(scores, rule, columns)
    return replace(options, **own)


def _refuse_new_classes(scores: Sequence[str], rule: DecisionRule, table: Table) -> None:
    """A column that is named like the rule's scores is the score of a class that it lacks."""
    numbers = re.findall(r"\d+", " ".join(scores)) if len(scores) > 1 else ()
    spellings = Spellings({*rule.classes.names, *numbers})
    affixes = [*filter(any, set.intersection(*(set(spellings.affixes(x)) for x in scores)))]
    alike = [
        name
        for name in table.columns
        if name not in scores
        and name_key(name) not in RECOGNISED
        and any(x.fits(name) and spellings.find(x.strip(name)) is None for x in affixes)
    ]
    preview = Preview(table, [*scores, *alike])
    new = [name for name in alike if name in preview.numeric]
    # Beside probabilities that are complete without it, it is something else, such as p_value.
    if new and (not preview.sum_to_one(scores) or preview.sum_to_one([*scores, *new])):
        raise InputError(
            f"{table.name} has scores in {listed([*map(quoted, new)])}, but the rule knows only "
            f"{listed([*map(quoted, rule.classes.names)])}.\nTune the rule again for the new "
            f"model. If they are not scores of a class, name the rule's with {option('scores')}."
        )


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
        if role not in ROLES or not names or names != [*map(str, names)]:
            raise ValueError('"columns" needs a list of names for scores, pred or confidence')
    reading = dict(document.get("reading") or {})
    if not reading.keys() <= set(_READING):
        raise ValueError(f'"reading" takes only {listed(_READING, len(_READING))}')
    Options.of(reading)
    return reading | {role: tuple(names) for role, names in columns.items()}


def rule_document(rule: DecisionRule, columns: Columns) -> Document:
    content: Document = {"classes": list(rule.classes.names)}
    if rule.classes.labels != rule.classes.names:
        content["labels"] = list(rule.classes.labels)
    parts = {
        "weights": None if rule.costs else rule.class_weights,
        "costs": rule.costs,
        "threshold": rule.threshold,
        "positive": None if rule.threshold is None else rule.classes.names[rule.positive],
        "abstain_below": rule.abstain_below,
        "temperature": rule.temperature,
        "bias": rule.bias,
        "thresholds": rule.thresholds,
    }
    content |= {key: np.array(x).tolist() for key, x in parts.items() if x is not None}
    if rule.answer_from:
        content["answer_from"] = {rule.classes.names[at]: x for at, x in rule.answer_from}
    content["score_kind"] = rule.score_kind
    if named := {role: list(columns[role]) for role in ROLES if role in columns}:
        content["columns"] = named
    if reading := {name: columns[name] for name in _READING if name in columns}:
        content["reading"] = deepcopy(reading)
    return stamped("rule", content)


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
    # A last column is the cost of abstaining.
    width = size + (np.array(document.get("costs"), float).shape == (size, size + 1))
    costs = part("costs", "a row and a column of numbers for each class", size, width)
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
    floors = dict(document.get("answer_from") or {})
    if not all(name in classes.codes and 0 <= float(x) <= 1 for name, x in floors.items()):
        raise ValueError('"answer_from" needs a probability for some of the classes')
    if floors and rule.keeps_predictions:
        raise ValueError('"answer_from" needs weights or a threshold')
    rule = replace(rule, answer_from=tuple((classes.codes[k], float(x)) for k, x in floors.items()))
    if rule.thresholds is not None and rule != DecisionRule(
        classes, score_kind=kind, thresholds=rule.thresholds
    ):
        raise ValueError("a threshold for each class goes with no other part")
    if threshold is not None and size != 2:
        raise ValueError("a threshold needs two classes")
    if (
        costs
        and threshold is not None
        and not np.isclose(threshold, np.array(rule.break_even, float))
    ):
        raise ValueError("the threshold is not the one that the costs imply; keep one of them")
    if rule.keeps_predictions and (rule.abstain_below is None or rule.temperature):
        raise ValueError("it needs weights, costs or a threshold")
    if kind == "raw" and threshold is not None and (rule.abstain_below or rule.temperature):
        raise ValueError("raw scores have no probabilities to calibrate or to abstain by")
    return rule
