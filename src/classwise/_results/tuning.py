"""A tuned rule and what it is expected to do on new rows: figures, verdict and document."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace

import numpy as np

from classwise._common.arrays import Floats
from classwise._common.errors import InputError, option
from classwise._common.words import apart, listed, percent
from classwise._compute.findings import tuning as checks
from classwise._inference.analysis import Bounds
from classwise._inference.design import SamplingDesign
from classwise._inputs.options import Options
from classwise._inputs.score_kind import EVEN_ODDS
from classwise._metrics.catalogue import measure
from classwise._metrics.registry import Measure
from classwise._results.comparison import PairComparison
from classwise._results.conditions import holds
from classwise._results.documents import (
    Document,
    finding_entries,
    number,
    stamped,
    stored_column,
    stored_findings,
)
from classwise._results.figures import Finding, Verdict, in_order, unaccepted
from classwise._results.naming import named
from classwise._results.rows_report import RowsReport
from classwise._results.rule import (
    Columns,
    rule_document,
    stored_columns,
    stored_rule,
    tuned_columns,
)
from classwise._results.same_rows import SameRows
from classwise._results.selection import Selection, select
from classwise._results.stored import stored_comparisons
from classwise._results.verdicts import Summary, what_changed, who_gained
from classwise._tally.pairs.paired import Paired
from classwise._tuning.abstention import Abstention
from classwise._tuning.costs import MeanCost, cheapest_rule, cost_table, mean_cost, prior_shift
from classwise._tuning.expected import Promise, when_calibrated, when_maximized, when_targeted
from classwise._tuning.fit import Fit, against_baseline, fit
from classwise._tuning.goal import DECIMALS, Aim, Goal, Request
from classwise._tuning.rule import Decide, DecisionRule, plain_rule, usable_scoring
from classwise._tuning.set_thresholds import SetThresholds
from classwise._tuning.trade_off import TradeOff, threshold_trade_off, trade_off
from classwise._tuning.units import reaches

_OF_ABSTAINING = ("missing-answers", "class-worse")
_OF_CALIBRATION = ("log_loss", "ece", "brier")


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
    tuner = _with_one_answer if report.classes.sets is None else _with_thresholds
    tuned = tuner(report, request, options)
    findings = unaccepted(tuned.findings, report.settings)
    return replace(tuned, findings=findings, columns=tuned_columns(tuned.rule, report.settings))


def _with_one_answer(report: RowsReport, request: Request, options: Options) -> Tuned:
    predictions, table = report.predictions, None
    start = _start(report, request, options)
    if request.costs is not None:
        table = cost_table(request.costs, predictions, options)
        # A bias is fitted at the stated prevalence, so it makes the shift by itself.
        shift = None if request.calibrate == "bias" else prior_shift(predictions)
        if shift is not None and request.calibrate:
            raise InputError(
                f"A temperature cannot move the probabilities to another {option('prevalence')}, "
                f"as {option('costs')} needs. Pass {option('calibrate', 'bias')}."
            )
        start = cheapest_rule(table, predictions, shift)
    goal, level = request.goal(predictions), options.level if request.guarantee else None
    if table is not None and not request.calibrate:
        # Nothing is fitted, so every row is as good as new.
        paired = against_baseline(predictions, Decide.on(predictions, start).paired, start)
        comparison = _AgainstBaseline(report, paired, goal, options)
        tuned = Tuned(start, comparison, comparison.findings)
    else:
        fitted = fit(
            predictions, start, goal, calibrate=request.calibrate, level=level, seed=options.seed
        )
        paired, comparison = fitted.paired, _AgainstBaseline(report, fitted.paired, goal, options)
        comparison.parameters = bool(request.calibrate) + len(fitted.rule.bias or ())
        # Rows without an answer are what was asked for.
        is_expected = request.answered_accuracy is not None
        found = (x for x in comparison.findings if not (is_expected and x.code in _OF_ABSTAINING))
        sides = (comparison.baseline, comparison.candidate) if request.calibrate else ()
        attained = tuple(_attained(aim, fitted, comparison, options) for aim in fitted.goal.aims)
        lows = {each.aim: each.low for each in attained}
        tuned = Tuned(
            fitted.rule,
            comparison,
            in_order([*checks.fit_findings(fitted, comparison, lows), *found]),
            attained,
            trade_off=_trade_off(fitted),
            guarantee=level,
            abstention=_abstention(fitted),
            reliability=tuple(bins for side in sides if (bins := side.reliability)),
        )
    if table is None:
        return tuned
    findings = in_order([*checks.cost_findings(table, comparison), *tuned.findings])
    return replace(tuned, findings=findings, cost=mean_cost(table, paired.confusion, options.level))


def _with_thresholds(report: RowsReport, request: Request, options: Options) -> Tuned:
    fitted = SetThresholds(report.predictions, request, options)
    comparison = _AgainstBaseline(report, fitted.cross_fitted(), fitted.goal, options)
    here, attained = RowsReport(fitted.on_these_rows().candidate, options), []
    for aim in fitted.goal.aims:
        tuned = here.estimate(aim.metric, aim.code or 0).value
        is_met = aim.target is None or holds(tuned, ">=", aim.target)
        new = _expected(aim, comparison, here, fitted.freedom(aim))
        attained.append(Attained(aim, tuned, is_met, *new))
    findings = (each for each in comparison.findings if each.code != "default-threshold")
    return Tuned(fitted.rule, comparison, tuple(findings), tuple(attained))


def _start(report: RowsReport, request: Request, options: Options) -> DecisionRule:
    """The kind of rule that suits the scores and the request, before anything is fitted."""
    predictions = report.predictions
    today = (
        getattr(predictions.rows_for("Tuning").maker.decide, "rule", None)
        if predictions.reader
        else None
    )
    if today is not None and (today.temperature or today.abstain_below):
        raise InputError(
            f"Tuning starts from the model's own scores, so it takes no {option('rule')} that "
            "calibrates or abstains. Leave it out, and give all the goals to one tuning."
        )
    abstains = request.answered_accuracy is not None
    if abstains and predictions.input.has_confidence and not request.calibrate:
        return DecisionRule(predictions.classes, abstain_below=0.0)
    plain = plain_rule(predictions)
    is_weighing = bool(request.targets or request.maximize)
    if len(plain.classes) == 2 and is_weighing:
        assert predictions.scoring is not None
        named = [options.positive, *(label for _, label, _ in request.targets)]
        named.append(request.maximize and request.maximize[1])
        places = [at for x in named if x is not None and (at := plain.classes.find(x)) is not None]
        positive = 1 if predictions.scoring.single or not places else places[0]
        if request.calibrate:
            usable_scoring(predictions, "Calibration")
        return replace(
            plain, weights=None, threshold=EVEN_ODDS.get(plain.score_kind, 0.0), positive=positive
        )
    usable_scoring(predictions, "Tuning")
    if request.guarantee and request.maximize and request.maximize[1] is None:
        raise InputError(
            f"{option('guarantee', True)} does not go with {option('maximize')} of an overall "
            "metric among more than two classes, which fits every weight to the rows that would "
            "test the target. Maximize one class's metric, such as recall[cat]."
        )
    return plain


def _attained(aim: Aim, fitted: Fit, comparison: PairComparison, options: Options) -> Attained:
    is_met = aim.target is None or fitted.is_reached
    is_met = is_met or not (aim.guarantee or aim.shortfall(fitted.counts))
    tuned = float(aim.value(fitted.counts, comparison.classes))
    new = _expected(aim, comparison, RowsReport(fitted.applied, options), fitted.freedom)
    return Attained(aim, tuned, is_met, *new)


def _expected(aim: Aim, comparison: PairComparison, here: RowsReport, freedom: int) -> Promise:
    """`here` has the rule applied to the rows that it was tuned on."""
    new, tuned = (x.estimate(aim.metric, aim.code or 0) for x in (comparison.candidate, here))
    folds = Promise(new.value, new.low, new.high)
    if not freedom:
        return folds
    if aim.target is None:
        return when_maximized(
            folds, tuned.value, freedom, here.level, measure(aim.metric).metric.range
        )
    return when_targeted(folds, Promise(tuned.value, tuned.low, tuned.high), freedom, here.level)


def _trade_off(fitted: Fit) -> TradeOff | None:
    rule, sample = fitted.rule, fitted.sample
    movable = fitted.goal.movable(sample.scored)
    if rule.threshold is not None:
        column = movable[0] if len(movable) == 1 else rule.positive
        return threshold_trade_off(sample, rule, sample.scored[column])
    if len(movable) != 1 or rule.weights is None:
        return None
    return trade_off(sample, movable[0], rule.weights[movable[0]])


def _abstention(fitted: Fit) -> dict[str, Floats] | None:
    if fitted.rule.abstain_below is None:
        return None
    curve = Abstention.of(fitted.sample)
    if not len(curve.levels):
        return None
    rates = (curve.trials / fitted.sample.mass.sum()).round(DECIMALS)
    places = np.unique(rates.searchsorted(np.linspace(0.01, 1, 100)).clip(max=len(rates) - 1))
    # The rule's own point, unless the curve is of probabilities that the folds calibrated.
    if not (fitted.goal.is_guaranteed and fitted.rule.temperature):
        places = np.union1d(places, [reaches(curve.levels, fitted.rule.abstain_below).sum() - 1])
    return {
        "abstain_below": np.array([curve.below(at) for at in places]),
        "answer_rate": rates[places],
        "answered_accuracy": (curve.hits / curve.trials)[places],
    }


class _AgainstBaseline(SameRows):
    offers_runs = False
    # How many a calibration fitted.
    parameters = 0

    def __init__(self, report: RowsReport, paired: Paired, goal: Goal, options: Options) -> None:
        super().__init__(paired, options, ("today's rule", "the tuned rule"), (report, report))
        self.accept = options.accept
        self._aimed = ["recall", *(aim.metric for aim in goal.aims)]
        self._aimed += ["answer_rate"] * ("answered_accuracy" in self._aimed)
        self._aimed += _OF_CALIBRATION if paired.candidate.scoring and not self.classes.sets else ()

    def _test(self, of: Measure) -> Bounds:
        found = super()._test(of)
        if not self.parameters or of.name != "log_loss":
            return found
        change = self.candidate.values(of).value - self.baseline.values(of).value
        rows = SamplingDesign(self.paired.confusion.cells).effective_size
        return when_calibrated(found, change, self.parameters, rows, self.level)

    @property
    def selection(self) -> Selection:
        """The goal's own metrics are always among them, and none that the rule cannot change."""
        has_sets = self.classes.sets is not None
        asked = select(self.baseline.options.metrics, is_multilabel=has_sets)
        aimed = select(tuple(self._aimed))
        wanted = [*(each for each in asked.all if each.metric.needs == "labels"), *aimed.all]
        has_answers = self.paired.baseline.has_answers
        return Selection.of(
            wanted, is_named=asked.is_named, has_answers=has_answers, is_multilabel=has_sets
        )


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
    if tuned.rule.abstain_below is not None:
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


def _saving(cost: MeanCost) -> tuple[Verdict, str]:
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
            "cost": cost and {key: number(each) for key, each in asdict(cost).items()},
            "findings": finding_entries(tuned.findings),
            "comparison": tuned.comparison.entry(),
            "trade_off": trade and _trade_entry(trade),
            **{key: each for key, each in where_asked.items() if each},
        },
        rule["format"],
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
        document.get("guarantee"),
        _columns(document["abstention"]) if document.get("abstention") else None,
        tuple(map(_columns, (document.get("reliability") or {}).values())),
        stored_columns(document["rule"]),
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
