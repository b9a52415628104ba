"""A tuned rule and what it is expected to do on new rows: figures, verdict and document."""

import math
from dataclasses import asdict, dataclass, replace

from classwise._common.words import listed
from classwise._inputs.options import Options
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
from classwise._results.figures import Finding, Verdict, in_order
from classwise._results.findings import tuning as checks
from classwise._results.findings.naming import named
from classwise._results.rows_report import RowsReport
from classwise._results.rule import rule_document, stored_rule
from classwise._results.same_rows import SameRows
from classwise._results.selection import Selection, select
from classwise._results.stored import stored_comparisons
from classwise._results.verdicts import Summary, what_changed, who_gained
from classwise._tally.counts.confusion import ClassCounts
from classwise._tally.pairs.paired import Paired
from classwise._tuning.costs import MeanCost, cheapest_rule, cost_table, mean_cost
from classwise._tuning.fit import against_baseline, fit_weights
from classwise._tuning.goal import Aim, Goal, Request
from classwise._tuning.rule import Decide, DecisionRule, usable_scoring
from classwise._tuning.trade_off import TradeOff, trade_off


@dataclass(frozen=True)
class Attained:
    """What the rule gives for one aim."""

    aim: Aim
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
    # Either the aims, or the mean cost.
    attained: tuple[Attained, ...] = ()
    cost: MeanCost | None = None
    # For a goal about one class.
    trade_off: TradeOff | None = None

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
        return listed(aims) or "the least cost"

    def title(self, aim: Aim) -> str:
        title = measure(aim.metric).title
        return (
            title if aim.code is None else f"{title} of {named(self.comparison.classes, aim.code)}"
        )

    def prepare(self) -> None:
        self.comparison.prepare()

    def document(self) -> Document:
        return _document(self)


def tune(report: RowsReport, request: Request, options: Options) -> Tuned:
    usable_scoring(report.predictions, "Tuning")
    if request.costs is not None:
        return _for_costs(report, request.costs, options)
    goal = request.goal(report.predictions)
    fit = fit_weights(report.predictions, goal, options.seed)
    comparison = _AgainstBaseline(report, fit.paired, goal, options)
    movable = goal.movable(fit.sample.scored)
    assert fit.rule.weights is not None
    return Tuned(
        fit.rule,
        comparison,
        in_order([*checks.weight_findings(goal, fit, comparison), *comparison.findings]),
        tuple(_attained(aim, fit.counts, comparison) for aim in goal.aims),
        trade_off=trade_off(fit.sample, movable[0], fit.rule.weights[movable[0]])
        if len(movable) == 1
        else None,
    )


def _attained(aim: Aim, counts: ClassCounts, comparison: PairComparison) -> Attained:
    classes, new = comparison.classes, comparison.candidate.estimate(aim.metric, aim.code or 0)
    is_met = aim.target is None or not aim.shortfall(counts, classes)
    return Attained(aim, float(aim.value(counts, classes)), is_met, new.value, new.low, new.high)


def _for_costs(report: RowsReport, costs: object, options: Options) -> Tuned:
    predictions = report.predictions
    table = cost_table(costs, predictions, options)
    rule = cheapest_rule(table, predictions)
    # Nothing is fitted, so every row is as good as new.
    paired = against_baseline(predictions, Decide.on(predictions, rule).paired)
    comparison = _AgainstBaseline(report, paired, Goal(), options)
    findings = in_order([*checks.cost_findings(table, comparison), *comparison.findings])
    return Tuned(rule, comparison, findings, cost=mean_cost(table, paired.confusion, options.level))


class _AgainstBaseline(SameRows):
    offers_runs = False

    def __init__(self, report: RowsReport, paired: Paired, goal: Goal, options: Options) -> None:
        super().__init__(paired, options, ("today's rule", "the tuned rule"), (report, report))
        self._aimed = ("recall", *(aim.metric for aim in goal.aims))

    @property
    def selection(self) -> Selection:
        """The goal's own metrics are always among them, and none that a rule cannot change."""
        asked, aimed = (select(names) for names in (self.baseline.options.metrics, self._aimed))
        wanted = (each for each in (*asked.all, *aimed.all) if each.metric.needs == "labels")
        return Selection.of(wanted, is_named=asked.is_named)


_GAINS = {
    "better": "Better: the rule tuned for {} beats today's.",
    "unclear": "No clear gain from tuning for {}.",
    "worse": "Keep today's rule: the one tuned for {} does worse.",
}


def tuning_summary(tuned: Tuned) -> Summary:
    """The outcome is "better" when the rule serves the goal, whatever the other classes pay."""
    outcome, gain = _gain(tuned)
    missed = [
        f"{tuned.title(each.aim)} is {each.tuned:.3f}" for each in tuned.attained if not each.is_met
    ]
    if missed:
        best = listed(missed, 3)
        outcome, headline = (
            "worse",
            f"Out of reach: {tuned.goal}. With the best rule found, {best}.",
        )
    elif all(each.aim.target is None for each in tuned.attained):
        headline = _GAINS[outcome].format(tuned.goal)
    elif tuned.rule.is_plain:
        outcome, headline = "better", f"Already met by taking the highest score: {tuned.goal}."
    else:
        outcome, headline = "better", f"Reached on these rows: {tuned.goal}."
    return Summary(outcome, headline, tuple(filter(None, (gain, who_gained(tuned.comparison)))))


def _gain(tuned: Tuned) -> tuple[Verdict, str]:
    """What happened to the cost, or to the figure to maximize."""
    if tuned.cost is not None:
        return _saving(tuned.cost)
    aim, comparison = tuned.attained[0].aim, tuned.comparison
    if aim.target is not None or not (comparison.fixed or comparison.broken):
        return "unclear", ""
    change = comparison.difference(aim.metric, aim.code or 0)
    # One figure was named beforehand, so its test needs no correction for the other classes.
    found = comparison.verdict(measure(aim.metric), change, change.p)
    return found, what_changed(tuned.title(aim), replace(change, verdict=found))


def _saving(cost: MeanCost) -> tuple[Verdict, str]:
    text = f"The mean cost of a row goes from {cost.baseline:.4g} to {cost.candidate:.4g}"
    if cost.low < cost.high:
        text += f", a change of {cost.value:+.3g} [{cost.low:+.3g}, {cost.high:+.3g}]"
    return "better" if cost.high < 0 else "worse" if cost.low > 0 else "unclear", text + "."


def _document(tuned: Tuned) -> Document:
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
            "comparison": tuned.comparison.entry(),
            "trade_off": trade and _trade_entry(trade),
        },
        rule_document(tuned.rule)["format"],
    )


def stored_tuning(document: Document) -> Tuned:
    (comparison,) = stored_comparisons([document["comparison"]]).comparisons
    attained = []
    for entry in document["aims"]:
        code = None if entry["class"] is None else comparison.classes.codes[entry["class"]]
        aim = Aim(entry["metric"], code, entry["target"])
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
        cost and MeanCost(*(stored_column([cost], key).item() for key in cost)),
        trade and _stored_trade(trade),
    )


def _aim_entry(tuned: Tuned, attained: Attained) -> Document:
    aim = attained.aim
    return {
        "metric": aim.metric,
        "class": None if aim.code is None else tuned.comparison.classes.names[aim.code],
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
