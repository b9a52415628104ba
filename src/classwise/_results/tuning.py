"""A tuned rule and what it is expected to do on new rows: figures and document."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from classwise._common.arrays import Floats
from classwise._common.words import listed
from classwise._inference.analysis import Bounds
from classwise._metrics.catalogue import measure
from classwise._metrics.registry import Measure
from classwise._results.comparison import PairComparison
from classwise._results.deferred import PerMeasure, changed
from classwise._results.documents import (
    Document,
    finding_entries,
    number,
    stamped,
    stored_column,
    stored_findings,
)
from classwise._results.figures import Difference, Finding
from classwise._results.naming import few_rows_text, named
from classwise._results.report import Report, unanswered
from classwise._results.rule import (
    Columns,
    rule_document,
    stored_columns,
    stored_rule,
)
from classwise._results.stored import stored_comparisons
from classwise._tuning.goal import Objective
from classwise._tuning.rule import DecisionRule
from classwise._tuning.trade_off import TradeOff


@dataclass(frozen=True)
class Attained:
    """What the rule gives for one aim."""

    aim: Objective
    # On the rows that it was tuned on.
    tuned: float
    is_met: bool
    # On new rows.
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Tuned:
    rule: DecisionRule
    # Against today's predictions, each row answered by a rule that was tuned without it.
    comparison: PairComparison
    findings: tuple[Finding, ...]
    # Either the aims, or the change in cost.
    attained: tuple[Attained, ...] = ()
    cost: Difference | None = None
    # For a goal about one class.
    trade_off: TradeOff | None = None
    # The level at which the targets were to be guaranteed.
    guarantee: float | None = None
    # On these rows, equally long: "abstain_below", "answer_rate" and "answered_accuracy".
    abstention: Mapping[str, Floats] | None = None
    # The bins of confidence before calibration, and after it.
    reliability: tuple[Mapping[str, Floats], ...] = ()
    columns: Columns = field(default_factory=dict)

    @property
    def reached(self) -> bool:
        """Whether the rule meets every target on the rows that it was tuned on."""
        return all(each.is_met for each in self.attained)

    @property
    def goal(self) -> str:
        """Such as `recall of "cat" at least 0.9`."""
        return self.worded_goal(self.title)

    def worded_goal(self, title: Callable[[Objective], str]) -> str:
        aims = [
            f"the highest {title(each.aim)}"
            if each.aim.target is None
            else f"{title(each.aim)} at least {each.aim.target:g}"
            for each in self.attained
        ]
        aims += ["the least cost"] * (self.cost is not None)
        return listed(aims) or "calibration"

    def target(self, metric: str, code: int | None = None) -> float | None:
        aims = (each.aim for each in self.attained)
        return next((x.target for x in aims if (x.metric, x.code) == (metric, code)), None)

    @property
    def trade_off_targets(self) -> dict[str, float]:
        """The targets that the trade-off can show, by the name of its column."""
        if self.trade_off is None:
            return {}
        classes = self.comparison.classes
        code = classes.codes[self.trade_off.name]
        found = {name: self.target(name, code) for name in ("recall", "precision")}
        if len(classes) == 2:
            found["others_recall"] = self.target("specificity", code) or self.target(
                "recall", 1 - code
            )
        return {name: target for name, target in found.items() if target is not None}

    def title(self, aim: Objective) -> str:
        title = measure(aim.metric).title
        return (
            title if aim.code is None else f"{title} of {named(self.comparison.classes, aim.code)}"
        )

    def stored_title(self, aim: Objective) -> str:
        """A document's goal has no quotes around a class, in any format."""
        return self.title(aim).replace(' of "', " of ", 1).removesuffix('"')

    @cached_property
    def expected(self) -> Report:
        """The report on new rows, in which each aim has the interval that allows for its tuning."""
        report = self.comparison.candidate
        report = changed(report, bounds_of=PerMeasure(_with_aims, report, self.attained))

        def restated(finding: Finding) -> Finding:
            """The warning about few rows quotes the interval of a recall."""
            if finding.code != "few-rows" or len(finding.classes) != 1:
                return finding
            text = few_rows_text(report, report.classes.codes[finding.classes[0]])
            return replace(finding, text=text, fact=text)

        return changed(report, all_findings=tuple(map(restated, report.all_findings)))

    def prepare(self) -> None:
        self.comparison.prepare()

    def document(self) -> Document:
        return _document(self)


def _with_aims(report: Report, attained: Sequence[Attained], of: Measure) -> Bounds:
    bounds = report.bounds(of)
    low, high = bounds.low.copy(), bounds.high.copy()
    # Between two classes, the specificity of one is the recall of the other.
    is_pair = report.classes.sets is None and len(report.classes) == 2
    is_pair = is_pair and not unanswered(report.confusion).any()
    for each in attained:
        name, code = measure(each.aim.metric).unaliased.name, each.aim.code or 0
        if name == of.name:
            low[code], high[code] = each.low, each.high
        elif is_pair and {name, of.name} == {"recall", "specificity"}:
            low[1 - code], high[1 - code] = each.low, each.high
    return replace(bounds, low=low, high=high)


_OF_COST = ("baseline", "candidate", "value", "low", "high")


def _document(tuned: Tuned) -> Document:
    cost, trade, rule = tuned.cost, tuned.trade_off, rule_document(tuned.rule, tuned.columns)
    where_asked = {
        "guarantee": tuned.guarantee,
        "abstention": tuned.abstention and _points(tuned.abstention),
        "reliability": dict(
            zip(("before", "after"), map(_points, tuned.reliability), strict=False)
        ),
    }
    return stamped(
        "tuning",
        {
            "goal": tuned.worded_goal(tuned.stored_title),
            "reached": tuned.reached,
            "rule": rule,
            "aims": [_aim_entry(tuned, each) for each in tuned.attained],
            "cost": cost and {key: number(getattr(cost, key)) for key in _OF_COST},
            "findings": finding_entries(tuned.findings),
            "comparison": tuned.comparison.entry(),
            "trade_off": trade and _trade_entry(trade),
            **{key: each for key, each in where_asked.items() if each},
        },
    )


def stored_tuning(document: Document) -> Tuned:
    (comparison,) = stored_comparisons([document["comparison"]]).comparisons
    attained = []
    for entry in document["aims"]:
        code = None if entry["class"] is None else comparison.classes.codes[entry["class"]]
        aim = Objective(entry["metric"], code, entry["target"])
        tuned, *expected = (
            stored_column([entry], key).item() for key in ("tuned", "value", "low", "high")
        )
        attained.append(Attained(aim, tuned, entry["reached"], *expected))
    cost, trade = document["cost"], document["trade_off"]
    return Tuned(
        stored_rule(document["rule"]),
        comparison,
        stored_findings(document),
        tuple(attained),
        cost and _stored_cost(cost),
        trade and _stored_trade(trade),
        document.get("guarantee"),
        _columns(document["abstention"]) if document.get("abstention") else None,
        tuple(map(_columns, (document.get("reliability") or {}).values())),
        stored_columns(document["rule"]),
    )


def _stored_cost(entry: Document) -> Difference:
    """Earlier releases kept cost only here, and not in the comparison."""
    figures = {key: stored_column([entry], key).item() for key in _OF_COST}
    return Difference(**figures, p=math.nan, p_adjusted=math.nan, verdict="unclear", note=None)


def _aim_entry(tuned: Tuned, attained: Attained) -> Document:
    aim = attained.aim
    return {
        "metric": aim.metric,
        "class": None if aim.code is None else tuned.comparison.classes.names[aim.code],
        "target": aim.target,
        "reached": attained.is_met,
        **{key: number(getattr(attained, key)) for key in ("tuned", "value", "low", "high")},
    }


def _points(columns: Mapping[str, Floats]) -> list[Document]:
    points = zip(*(np.asarray(column, float).tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, map(number, each), strict=True)) for each in points]


def _columns(points: list[Document]) -> dict[str, Floats]:
    return {key: stored_column(points, key) for key in points[0]}


def _trade_entry(trade: TradeOff) -> Document:
    points = _points(trade.columns)
    return {"class": trade.name, "today": trade.today, "chosen": trade.chosen, "points": points}


def _stored_trade(entry: Document) -> TradeOff:
    columns = _columns(entry["points"])
    if "weight" in columns:
        columns["weight"][-1] = math.inf
    return TradeOff(entry["class"], columns, entry["today"], entry["chosen"])
