"""A tuned rule and what it is expected to do on new rows: figures, verdict and document."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from classwise._common.arrays import Floats
from classwise._common.words import apart, listed, percent
from classwise._metrics.catalogue import measure
from classwise._results.comparison import PairComparison
from classwise._results.documents import (
    Document,
    finding_entries,
    number,
    stamped,
    stored_column,
    stored_findings,
)
from classwise._results.figures import Difference, Finding, Verdict
from classwise._results.gate import holds
from classwise._results.naming import named
from classwise._results.rule import (
    Columns,
    rule_document,
    stored_columns,
    stored_rule,
)
from classwise._results.stored import stored_comparisons
from classwise._results.verdicts import Summary, what_changed, who_gained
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
        """Such as "recall of cat at least 0.9"."""
        aims = [
            f"the highest {self.title(each.aim)}"
            if each.aim.target is None
            else f"{self.title(each.aim)} at least {each.aim.target:g}"
            for each in self.attained
        ]
        aims += ["the least cost"] * (self.cost is not None)
        return listed(aims) or "calibration"

    def title(self, aim: Objective) -> str:
        title = measure(aim.metric).title
        return (
            title if aim.code is None else f"{title} of {named(self.comparison.classes, aim.code)}"
        )

    def prepare(self) -> None:
        self.comparison.prepare()

    def document(self) -> Document:
        return _document(self)


_OF_COST = ("baseline", "candidate", "value", "low", "high")
_GAINS = {
    "better": "Better: the rule tuned for {} beats today's.",
    "unclear": "No clear gain from tuning for {}.",
    "worse": "Keep today's rule: the one tuned for {} does worse.",
}


def tuning_summary(tuned: Tuned) -> Summary:
    """The outcome is "better" when the rule serves the goal, whatever the other classes pay.

    The sentences say what to expect on new rows.
    """
    outcome, gain = _gain(tuned)
    missed = [
        f"{tuned.title(each.aim)} is {each.tuned:z.3f}"
        for each in tuned.attained
        if not each.is_met
    ]
    comparison, level = tuned.comparison, f"{100 * (tuned.guarantee or 0):g}%"
    if missed and tuned.guarantee:
        outcome, headline = "worse", f"Out of reach: a {level} guarantee of {tuned.goal}."
    elif missed:
        best = listed(missed, 3)
        outcome, headline = (
            "worse",
            f"Out of reach: {tuned.goal}. With the best rule found, {best} on these rows.",
        )
    elif all(each.aim.target is None for each in tuned.attained):
        headline = _GAINS[outcome].format(tuned.goal)
        if not comparison.selection.has_answers:
            outcome, headline = "better", f"Tuned on these rows for {tuned.goal}."
    elif tuned.guarantee:
        outcome, headline = (
            "better",
            f"Guaranteed on new rows, with {level} confidence: {tuned.goal}.",
        )
    elif tuned.rule.is_plain:
        outcome, headline = "better", f"Already met by taking the highest score: {tuned.goal}."
    else:
        outcome, headline = "better", f"Reached on these rows: {tuned.goal}.{_shortfall(tuned)}"
    said = [gain]
    if tuned.rule.temperature is not None:
        said = [*(_changed(comparison, name)[1] for name in ("log_loss", "ece")), *said]
    if tuned.rule.may_abstain:
        said.append(_answered(comparison))
    elif comparison.selection.has_answers:
        said += who_gained(comparison)
    return Summary(outcome, headline, tuple(filter(None, said)))


def _shortfall(tuned: Tuned) -> str:
    short = [
        f"{apart(each.value, target)}{f' for {tuned.title(each.aim)}' * bool(tuned.attained[1:])}"
        for each in tuned.attained
        if (target := each.aim.target) is not None and holds(each.value, "<", target)
    ]
    return f" On new rows, expect less: {listed(short, 3)}." * bool(short)


def _answered(comparison: PairComparison) -> str:
    candidate = comparison.candidate
    rates = candidate.values(measure("answer_rate").for_classes).value
    codes = [code for code in np.argsort(rates, kind="stable")[:3].tolist() if rates[code] < 1]
    least = [f"{named(comparison.classes, code)} ({percent(rates[code])})" for code in codes]
    text = f"The rule answers {percent(candidate.estimate('answer_rate').value)} of the rows."
    return text + f" The classes answered least are {listed(least)}." * (len(least) > 1)


def _changed(
    comparison: PairComparison, name: str, code: int = 0, title: str = ""
) -> tuple[Verdict, str]:
    change = comparison.difference(name, code)
    # One figure was named beforehand, so its test needs no correction for the other classes.
    found = comparison.verdict(measure(name), change, change.p)
    return found, what_changed(title or measure(name).title, replace(change, verdict=found))


def _gain(tuned: Tuned) -> tuple[Verdict, str]:
    """What happened to the cost, or to the figure to maximize."""
    if tuned.cost is not None:
        return _saving(tuned.cost)
    if not tuned.attained:
        return _changed(tuned.comparison, "log_loss")[0], ""
    aim, comparison = tuned.attained[0].aim, tuned.comparison
    if aim.target is not None or not (comparison.fixed or comparison.broken):
        return "unclear", ""
    return _changed(comparison, aim.metric, aim.code or 0, tuned.title(aim))


def _saving(cost: Difference) -> tuple[Verdict, str]:
    text = f"The mean cost of a row goes from {cost.baseline:.4g} to {cost.candidate:.4g}"
    if cost.low < cost.high:
        text += f", a change of {cost.value:+z.3g} [{cost.low:+z.3g}, {cost.high:+z.3g}]"
    return "better" if cost.high < 0 else "worse" if cost.low > 0 else "unclear", text + "."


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
            "goal": tuned.goal,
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
