"""Tunings and rules as JSON documents, and read back from them."""

import math
from dataclasses import asdict
from typing import get_args

import numpy as np

from classwise._inputs.options import ScoreKind, choice
from classwise._results.documents import (
    Document,
    contrast_entry,
    finding_entries,
    number,
    stamped,
)
from classwise._results.stored import stored_column, stored_contest, stored_findings
from classwise._results.tuning import Attained, Tuned
from classwise._tally.classes import Classes
from classwise._tuning.costs import MeanCost
from classwise._tuning.goal import Aim
from classwise._tuning.rule import DecisionRule
from classwise._tuning.trade_off import TradeOff


def rule_document(rule: DecisionRule) -> Document:
    content: Document = {"classes": list(rule.classes.names)}
    if rule.classes.labels != rule.classes.names:
        content["labels"] = list(rule.classes.labels)
    key = "costs" if rule.weights is None else "weights"
    content[key] = np.array(getattr(rule, key)).tolist()
    return stamped("rule", content | {"score_kind": rule.score_kind})


def stored_rule(document: Document) -> DecisionRule:
    """People edit these files, so every part is checked."""
    names = document["classes"]
    classes = Classes(tuple(document.get("labels") or names))
    if len(classes.codes) != len(classes) or classes.names != tuple(map(str, names)):
        raise ValueError("the classes must differ from each other, and agree with any labels")
    kind = choice("score_kind", document.get("score_kind", "probability"), get_args(ScoreKind))
    if "costs" in document:
        costs = np.array(document["costs"], float)
        if costs.shape != (len(classes),) * 2 or not np.isfinite(costs).all():
            raise ValueError("the costs need a row and a column of numbers for each class")
        return DecisionRule(classes, costs=tuple(map(tuple, costs.tolist())), score_kind=kind)
    weights = np.array(document["weights"], float)
    if weights.shape != (len(classes),) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("the weights need a number from 0 for each class")
    return DecisionRule(classes, tuple(weights.tolist()), score_kind=kind)


def tuning_document(tuned: Tuned) -> Document:
    cost, trade = tuned.cost, tuned.trade_off
    return stamped(
        "tuning",
        {
            "goal": tuned.goal,
            "reached": tuned.reached,
            "rule": rule_document(tuned.rule),
            "aims": [_aim_entry(tuned, each) for each in tuned.attained],
            "cost": cost and {key: number(each) for key, each in asdict(cost).items()},
            "findings": finding_entries(tuned.findings),
            "comparison": contrast_entry(tuned.contrast),
            "trade_off": trade and _trade_entry(trade),
        },
    )


def stored_tuning(document: Document) -> Tuned:
    (contrast,) = stored_contest([document["comparison"]]).contrasts
    attained = []
    for entry in document["aims"]:
        code = None if entry["class"] is None else contrast.classes.codes[entry["class"]]
        aim = Aim(entry["metric"], code, entry["target"])
        tuned, *expected = (
            stored_column([entry], key).item() for key in ("tuned", "value", "low", "high")
        )
        attained.append(Attained(aim, tuned, entry["reached"], *expected))
    cost, trade = document["cost"], document["trade_off"]
    return Tuned(
        stored_rule(document["rule"]),
        contrast,
        stored_findings(document),
        tuple(attained),
        cost and MeanCost(*(stored_column([cost], key).item() for key in cost)),
        trade and _stored_trade(trade),
    )


def _aim_entry(tuned: Tuned, attained: Attained) -> Document:
    aim = attained.aim
    return {
        "metric": aim.metric,
        "class": None if aim.code is None else tuned.contrast.classes.names[aim.code],
        "target": aim.target,
        "reached": attained.is_met,
        **{key: number(getattr(attained, key)) for key in ("tuned", "value", "low", "high")},
    }


def _trade_entry(trade: TradeOff) -> Document:
    points = zip(*(column.tolist() for column in trade.columns.values()), strict=True)
    return {
        "class": trade.name,
        "today": trade.today,
        "chosen": trade.chosen,
        "points": [dict(zip(trade.columns, map(number, each), strict=True)) for each in points],
    }


def _stored_trade(entry: Document) -> TradeOff:
    columns = {key: stored_column(entry["points"], key) for key in entry["points"][0]}
    columns["weight"][-1] = math.inf
    return TradeOff(entry["class"], columns, entry["today"], entry["chosen"])
