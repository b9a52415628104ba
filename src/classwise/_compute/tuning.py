"""Tune a decision rule on a report's rows, and measure what it would do on new ones."""

from dataclasses import replace
from functools import partial

import numpy as np

from classwise._common.arrays import Floats
from classwise._common.errors import InputError, option
from classwise._compute.comparing import judged
from classwise._compute.findings import tuning as checks
from classwise._compute.model import model_report
from classwise._compute.paired import PairedTests, compare_paired, paired_findings
from classwise._inference.analysis import Bounds
from classwise._inference.design import SamplingDesign
from classwise._inputs.options import Options
from classwise._inputs.score_columns import EVEN_ODDS
from classwise._metrics.catalogue import measure
from classwise._metrics.cost import COST
from classwise._metrics.registry import Measure
from classwise._results.comparison import PairComparison
from classwise._results.deferred import PerMeasure, changed
from classwise._results.figures import in_order, unaccepted
from classwise._results.gate import holds
from classwise._results.report import Report
from classwise._results.rule import (
    tuned_columns,
)
from classwise._results.selection import Selection, select
from classwise._results.tuning import Attained, Tuned
from classwise._tally.pairs.paired import Paired
from classwise._tuning.costs import cheapest_rule, prior_shift
from classwise._tuning.expected import Expectation, when_calibrated, when_maximized, when_targeted
from classwise._tuning.fit import Fit, against_baseline, fit
from classwise._tuning.goal import DECIMALS, Goal, Objective, Request
from classwise._tuning.rule import Decide, DecisionRule, plain_rule, reaches, usable_scoring
from classwise._tuning.set_thresholds import SetThresholds
from classwise._tuning.threshold import Abstention
from classwise._tuning.trade_off import TradeOff, threshold_trade_off, trade_off

_OF_ABSTAINING = ("missing-answers", "class-worse")
_OF_CALIBRATION = ("log_loss", "ece", "brier")


def tune(report: Report, request: Request, options: Options) -> Tuned:
    tuner = _with_one_answer if report.classes.sets is None else _with_thresholds
    tuned = tuner(report, request, options)
    findings = unaccepted(tuned.findings, report.settings)
    return replace(tuned, findings=findings, columns=tuned_columns(tuned.rule, report.settings))


def _with_one_answer(report: Report, request: Request, options: Options) -> Tuned:
    predictions = report.predictions
    start = _start(report, request, options)
    if request.costs is not None:
        # A bias is fitted at the stated prevalence, so it makes the shift by itself.
        shift = None if request.calibrate == "bias" else prior_shift(predictions)
        if shift is not None and request.calibrate:
            raise InputError(
                f"A temperature cannot move the probabilities to another {option('prevalence')}, "
                f"as {option('costs')} needs. Pass {option('calibrate', 'bias')}."
            )
        start = cheapest_rule(predictions, shift)
    goal, level = request.goal(predictions), options.level if request.guarantee else None
    if request.costs is not None and not request.calibrate:
        start = replace(start, threshold=start.break_even)
        # Nothing is fitted, so every row is as good as new.
        paired = against_baseline(predictions, Decide.on(predictions, start).paired, start)
        comparison = _against_today(report, paired, goal, options)
        tuned = Tuned(start, comparison, comparison.findings)
    else:
        fitted = fit(
            predictions, start, goal, calibrate=request.calibrate, level=level, seed=options.seed
        )
        paired, parameters = fitted.paired, bool(request.calibrate) + len(fitted.rule.bias or ())
        comparison = _against_today(report, paired, goal, options, parameters)
        # Rows without an answer are what was asked for.
        is_expected = request.abstains
        found = (x for x in comparison.findings if not (is_expected and x.code in _OF_ABSTAINING))
        sides = (comparison.baseline, comparison.candidate) if request.calibrate else ()
        attained = tuple(
            _attained(aim, fitted, comparison, options) for aim in fitted.goal.objectives
        )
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
    if request.costs is None:
        return tuned
    rule = replace(tuned.rule, threshold=tuned.rule.break_even)
    found = (x for x in tuned.findings if not (rule.prices_abstaining and x.code in _OF_ABSTAINING))
    return replace(tuned, rule=rule, findings=tuple(found), cost=comparison.difference(COST))


def _with_thresholds(report: Report, request: Request, options: Options) -> Tuned:
    fitted = SetThresholds(report.predictions, request, options)
    comparison = _against_today(report, fitted.cross_fitted(), fitted.goal, options)
    here, attained = model_report(fitted.on_these_rows().candidate, options), []
    for aim in fitted.goal.objectives:
        tuned = here.estimate(aim.metric, aim.code or 0).value
        is_met = aim.target is None or holds(tuned, ">=", aim.target)
        new = _expected(aim, comparison, here, fitted.freedom(aim))
        attained.append(Attained(aim, tuned, is_met, *new))
    findings = (each for each in comparison.findings if each.code != "default-threshold")
    return Tuned(fitted.rule, comparison, tuple(findings), tuple(attained))


def _start(report: Report, request: Request, options: Options) -> DecisionRule:
    """The kind of rule that suits the scores and the request, before anything is fitted."""
    predictions = report.predictions
    today = (
        getattr(predictions.rows_for("Tuning").maker.decide, "rule", None)
        if predictions.reader
        else None
    )
    if today is not None and (today.temperature or today.abstain_below or today.prices_abstaining):
        raise InputError(
            f"Tuning starts from the model's own scores, so it takes no {option('rule')} that "
            "calibrates or abstains. Leave it out, and give all the goals to one tuning."
        )
    if request.abstains and predictions.input.has_confidence and not request.calibrate:
        if not request.targets:
            return DecisionRule(predictions.classes, abstain_below=0.0)
        usable_scoring(predictions, f"Abstaining beside {option('recall')}")
    plain = plain_rule(predictions)
    is_weighing = bool(request.targets or request.maximize)
    if len(plain.classes) == 2 and is_weighing:
        assert predictions.scoring is not None
        named = [options.positive, *(label for _, label, _ in request.targets)]
        named.append(request.maximize and request.maximize[1])
        places = [at for x in named if x is not None and (at := plain.classes.find(x)) is not None]
        positive = 1 if predictions.scoring.single or not places else places[0]
        if request.calibrate or request.abstains:
            usable_scoring(predictions, "Calibration" if request.calibrate else "Abstaining")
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


def _attained(
    aim: Objective, fitted: Fit, comparison: PairComparison, options: Options
) -> Attained:
    is_met = aim.target is None or fitted.is_reached
    is_met = is_met or not (aim.guarantee or aim.shortfall(fitted.counts))
    tuned = float(aim.value(fitted.counts, comparison.classes))
    # A cut at an answer rate is not fitted to the accuracy of the answers.
    freedom = 0 if aim.target is None and fitted.goal.abstaining else fitted.freedom
    new = _expected(aim, comparison, model_report(fitted.applied, options), freedom)
    return Attained(aim, tuned, is_met, *new)


def _expected(
    aim: Objective, comparison: PairComparison, here: Report, freedom: int
) -> Expectation:
    """`here` has the rule applied to the rows that it was tuned on."""
    new, tuned = (x.estimate(aim.metric, aim.code or 0) for x in (comparison.candidate, here))
    folds = Expectation(new.value, new.low, new.high)
    if not freedom:
        return folds
    if aim.target is None:
        return when_maximized(
            folds, tuned.value, freedom, here.level, measure(aim.metric).metric.range
        )
    return when_targeted(
        folds, Expectation(tuned.value, tuned.low, tuned.high), freedom, here.level
    )


def _trade_off(fitted: Fit) -> TradeOff | None:
    rule, sample = fitted.rule, fitted.sample
    if fitted.goal.abstaining:
        return None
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
    curve = Abstention.of(fitted.sample, fitted.rule)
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


def _against_today(
    report: Report, paired: Paired, goal: Goal, options: Options, parameters: int = 0
) -> PairComparison:
    """`parameters` is how many a calibration fitted."""
    found = compare_paired(paired, options, ("today's rule", "the tuned rule"))
    has_sets = found.classes.sets is not None
    # The goal's own metrics are always shown, and none that the rule cannot change.
    aimed = ["recall", *(aim.metric for aim in goal.objectives)]
    aimed += ["answer_rate"] if "answered_accuracy" in aimed else []
    costs = found.classes.costs
    aimed += ["answer_rate"] if costs and costs.prices_abstaining else []
    aimed += _OF_CALIBRATION if paired.candidate.scoring and not has_sets else ()
    asked = select(options.metrics, is_multilabel=has_sets, has_costs=costs is not None)
    selection = Selection.of(
        [*(each for each in asked.all if each.metric.needs == "labels"), *select(tuple(aimed)).all],
        is_named=asked.is_named,
        has_answers=paired.baseline.has_answers,
        is_multilabel=has_sets,
    )
    tests = PairedTests(paired, found.baseline, found.candidate)
    found = changed(
        found,
        selection=selection,
        bounds=PerMeasure(_allowing_for_fit, tests, found, parameters),
        moves=found.moves if selection.has_answers else None,
        find=partial(paired_findings, paired, (report, report), offers_runs=False),
        preparation=partial(tests.prepare, selection),
    )
    return judged([found], accept=options.accept)[0]


def _allowing_for_fit(
    tests: PairedTests, comparison: PairComparison, parameters: int, of: Measure
) -> Bounds:
    if not parameters or of.name != "log_loss":
        return tests.bounds(of)
    change = comparison.candidate.values(of).value - comparison.baseline.values(of).value
    assert comparison.pairing is not None
    rows = SamplingDesign(comparison.pairing.paired.confusion.cells).effective_size
    return when_calibrated(tests.bounds(of), change, parameters, rows, comparison.level)
