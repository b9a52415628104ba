"""A tuned rule, and what it is expected to do on new rows."""

from dataclasses import dataclass
from functools import cached_property

from classwise._common.words import listed
from classwise._inputs.options import Options
from classwise._metrics.catalogue import measure
from classwise._results.contrast import Contrast
from classwise._results.figures import Finding
from classwise._results.findings import tuning as checks
from classwise._results.findings import warnings_first
from classwise._results.findings.naming import named
from classwise._results.report import Report
from classwise._results.selection import Selection, select
from classwise._tally.confusion import ClassCounts
from classwise._tally.pairs.pairing import Paired
from classwise._tuning.costs import MeanCost, cheapest_rule, cost_table, mean_cost
from classwise._tuning.fitting import against_today, fit_weights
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
    contrast: Contrast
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
        return title if aim.code is None else f"{title} of {named(self.contrast.classes, aim.code)}"


def tune(report: Report, request: Request, options: Options) -> Tuned:
    usable_scoring(report.evidence, "Tuning")
    if request.costs is not None:
        return _for_costs(report, request.costs, options)
    goal = request.goal(report.evidence)
    fit = fit_weights(report.evidence, goal, options.seed)
    contrast = _AgainstToday(report, fit.paired, goal, options)
    movable = goal.movable(fit.sample.scored)
    assert fit.rule.weights is not None
    return Tuned(
        fit.rule,
        contrast,
        warnings_first([*checks.weight_findings(goal, fit, contrast), *contrast.findings]),
        tuple(_attained(aim, fit.counts, contrast) for aim in goal.aims),
        trade_off=trade_off(fit.sample, movable[0], fit.rule.weights[movable[0]])
        if len(movable) == 1
        else None,
    )


def _attained(aim: Aim, counts: ClassCounts, contrast: Contrast) -> Attained:
    classes, new = contrast.classes, contrast.candidate.estimate(aim.metric, aim.code or 0)
    is_met = aim.target is None or not aim.shortfall(counts, classes)
    return Attained(aim, float(aim.value(counts, classes)), is_met, new.value, new.low, new.high)


def _for_costs(report: Report, costs: object, options: Options) -> Tuned:
    evidence = report.evidence
    table = cost_table(costs, evidence, options)
    rule = cheapest_rule(table, evidence)
    # Nothing is fitted, so every row is as good as new.
    paired = against_today(evidence, Decide.on(evidence, rule).paired)
    contrast = _AgainstToday(report, paired, Goal(), options)
    findings = warnings_first([*checks.cost_findings(table, contrast), *contrast.findings])
    return Tuned(rule, contrast, findings, cost=mean_cost(table, paired.confusion, options.level))


class _AgainstToday(Contrast):
    def __init__(self, report: Report, paired: Paired, goal: Goal, options: Options) -> None:
        today, tuned = Report(paired.baseline, options), Report(paired.candidate, options)
        super().__init__(today, tuned, ("today's rule", "the tuned rule"), paired)
        self.originals = report, report
        self._aimed = ("recall", *(aim.metric for aim in goal.aims))

    @cached_property
    def selection(self) -> Selection:
        """The goal's own metrics are always among them, and none that a rule cannot change."""
        asked, aimed = (
            select(names, has_scores=False, has_confidence=False)
            for names in (self.baseline.options.metrics, self._aimed)
        )
        wanted = (each for each in (*asked.all, *aimed.all) if each.metric.needs == "labels")
        return Selection.of(wanted, is_named=asked.is_named)
