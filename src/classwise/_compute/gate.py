"""May the model ship? The conditions that the user stated, beside the default gate."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from classwise._common.errors import InputError, option
from classwise._common.words import amount, apart, decimals_apart, from_to
from classwise._compute.default_gate import default_gate, groups_match, possible_fall, possible_rise
from classwise._compute.recoding import at_one_mix
from classwise._inference.intervals import normal_quantile
from classwise._metrics.cost import COST, range_of
from classwise._metrics.registry import Measure
from classwise._results.comparison import PairComparison
from classwise._results.figures import Finding, accepted_by
from classwise._results.gate import (
    WORST_FIRST,
    Gate,
    Requirement,
    Target,
    Tested,
    about,
    allowed_drops,
    holds,
    in_group,
    margin_of,
    outcome_of,
    requirements,
    targets,
)
from classwise._results.naming import at_mix, on_average
from classwise._results.report import Report

# Where a value stands to its limit, when the sign does not hold and when it does.
_STANDING = {
    ">=": ("below", "at least"),
    ">": ("not above", "above"),
    "<=": ("above", "at most"),
    "<": ("not below", "below"),
    "==": ("not equal to", "equal to"),
}


def check_report(report: Report, require: Sequence[Any]) -> Gate:
    wanted = requirements(require)
    if not wanted:
        raise InputError(
            f"There is nothing to check. State a condition with "
            f"{option('require', 'macro_f1>=0.8')}, or compare with a baseline."
        )
    of_groups = _required_of_groups(report.groups, wanted, {})
    return Gate(
        (*_required(report, wanted), *of_groups), report, accept=accepted_by(report.settings)
    )


def check_comparisons(
    comparisons: Sequence[PairComparison], require: Sequence[Any], max_drop: Any, gate: bool = False
) -> Gate:
    """Requirements add to the default gate. Allowed drops replace it, unless `gate` keeps it."""
    wanted, drops = requirements(require), allowed_drops(max_drop)
    conditions: list[Tested] = []
    ignored: list[Tested] = []
    ruled_out: dict[str, float] = {}
    for each in comparisons:
        groups = {name: group.candidate for name, group in each.groups.items()}
        found = [*_required(each.candidate_alone, wanted, each), *_dropped(each, drops, each)]
        found += _required_of_groups(each.candidate_alone.groups or groups, wanted, each.groups)
        for name, group in each.groups.items():
            found += in_group(name, _dropped(group, drops, each))
        if gate or not drops:
            found += default_gate(each)
        else:
            ignored += (x for x in default_gate(each) if not x.passed and x.value == x.value)
        found += groups_match(each)
        conditions += about(each.name, f"for {each.name}", found) if comparisons[1:] else found
        for of in each.selection.headline:
            fall = (possible_rise if of == COST else possible_fall)(each, each.at_same_mix(of))
            ruled_out[of.name] = float(np.maximum(fall, ruled_out.get(of.name, 0)))
    own = []
    if ignored:
        first = min(ignored, key=lambda x: WORST_FIRST.index(x.outcome))
        text = (
            f"{option('max_drop')} replaces the default gate, which would not have passed: "
            f"{first.text}. {option('gate', True)} runs both."
        )
        own.append(Finding("gate-would-fail", "warning", (), text))
    known = {name: fall for name, fall in ruled_out.items() if fall == fall}
    return Gate(tuple(conditions), None, comparisons, tuple(own), known, comparisons[0].accept)


def _required_of_groups(
    groups: Mapping[str, Report],
    wanted: Sequence[Requirement],
    compared: Mapping[str, PairComparison],
) -> Iterator[Tested]:
    for name, group in groups.items():
        yield from in_group(name, _required(group, wanted, compared.get(name), len(groups)))


def _is_absent(target: Target, report: Report) -> bool:
    """Whether a figure is undefined for want of rows of its class, as it may be in a group."""
    value = report.values(target.measure).value[target.code]
    return target.measure.per_class and not report.counts.support[target.code] and value != value


def _required(
    report: Report,
    wanted: Sequence[Requirement],
    comparison: PairComparison | None = None,
    among: int = 0,
) -> Iterator[Tested]:
    """On different rows a limit must hold both as measured and at the baseline's class mix.

    So neither an easier mix nor the choice of a baseline can turn a failure into a pass.
    """
    restated = _at_one_mix(comparison)[1] if comparison and wanted else report
    for each in wanted:
        for target in targets(each.figure, report, (comparison or report).positive):
            if among and _is_absent(target, report):
                continue
            of, value, before, mix = (
                target.measure,
                _part(report, target, each.part, among),
                None,
                "",
            )
            code = comparison and comparison.classes.find(report.classes.names[target.code])
            if comparison and (code is not None or not of.per_class):
                own = replace(target, code=code if code and of.per_class else 0)
                before = _part(comparison.baseline, own, each.part, among)
                if each.holds_for(value) and (words := _mix_words(comparison, of)):
                    at_same_mix = _part(restated, own, each.part, among)
                    if at_same_mix == at_same_mix and not each.holds_for(at_same_mix):
                        value, mix = at_same_mix, words
            passed = each.holds_for(value)
            part = "" if each.part == "value" else f".{each.part}"
            subject = {"value": "", "low": "the lower bound of ", "high": "the upper bound of "}
            if value != value:
                note, reason = report.estimate(of, target.code).note, "undefined"
                text = f"{subject[each.part]}{target.title} is undefined: {note}"
            else:
                reason = f"{_STANDING[each.sign][passed]} {each.limit:.15g}"
                text = f"{subject[each.part]}{target.title} is {apart(value, each.limit)}"
                text += f", corrected for {among:,} groups" * (among > 1 and bool(part))
                text += (mix or _found(target, report)) + on_average(report)
                text += f", which is {reason}" * (not passed)
                reason += mix or _found(target, report)
            condition = f"{target.name}{part}{each.sign}{each.limit:.15g}"
            margin = margin_of(target, (value - each.limit) * (-1 if "<" in each.sign else 1))
            sizes = before, value, decimals_apart(value, each.limit)
            yield Tested(condition, value, outcome_of(passed), text, reason, *sizes, margin)


def _at_one_mix(comparison: PairComparison) -> Sequence[Report]:
    sides = comparison.baseline, comparison.candidate
    return sides if comparison.is_paired else at_one_mix(sides)


def _mix_words(comparison: PairComparison, of: Measure) -> str:
    words = at_mix(comparison, of)
    has_new = comparison.candidate.counts.support[comparison.baseline.counts.support == 0].any()
    return f"{words}, new classes included" if words and has_new else words


def _follows_the_mix(comparison: PairComparison, of: Measure) -> bool:
    """Whether a score metric, which counts cannot restate, may have moved with the class mix.

    An AUC compares rows of different classes, so it hardly depends on their shares.
    """
    if of.metric.needs == "labels" or (
        "auc" in of.name and not of.name.startswith(("micro", "weighted"))
    ):
        return False
    return any(each.code == "class-mix-changed" for each in comparison.all_findings)


def _part(report: Report, target: Target, part: str, among: int) -> float:
    """For one `among` several groups, bounds hold for them all together (Bonferroni)."""
    estimate = report.estimate(target.measure, target.code)
    value: float = getattr(estimate, part)
    if among < 2:
        return value
    reach = normal_quantile(1 - (1 - report.level) / among) / normal_quantile(report.level)
    widened = estimate.value + reach * (value - estimate.value)
    return float(np.clip(widened, *range_of(target.measure, report.classes)))


def _dropped(
    comparison: PairComparison, drops: Sequence[tuple[str, float]], whole: PairComparison
) -> Iterator[Tested]:
    sides = comparison.baseline, comparison.candidate
    restated = _at_one_mix(comparison) if drops else sides
    for name, allowed in drops:
        for target in targets(name, comparison.baseline, whole.positive):
            if comparison is not whole and any(_is_absent(target, side) for side in sides):
                continue
            mix = _mix_words(comparison, target.measure)
            before, after = (
                side.estimate(target.measure, target.code) for side in (restated if mix else sides)
            )
            merit = target.measure.metric.merit
            drop = merit(before.value) - merit(after.value)
            passed, reason = holds(drop, "<=", allowed), "undefined"
            if drop != drop:
                text = f"{target.title} is undefined: {after.note or before.note}"
            else:
                reason = "unchanged" if holds(drop, "==", 0) else f"better by {apart(-drop, 0)}"
                text = f"{target.title} went {from_to(before.value, after.value)}{mix}"
                if holds(drop, ">", 0):
                    decimals = max(decimals_apart(drop, each) for each in (0, allowed))
                    reason = f"worse by {drop:.{decimals}f}"
                    text += f", {reason}"
                text += on_average(comparison.baseline, comparison.candidate)
                text += f", where the limit is {allowed:.15g}" * (not passed)
            outcome = outcome_of(passed)
            if passed and _follows_the_mix(whole, target.measure):
                outcome, reason = "inconclusive", "the class mix changed"
                text += (
                    ", but the class mix changed, which alone can move it. Evaluate both sides at "
                    f"one {option('prevalence')}"
                )
            condition = f"{target.name} drops by at most {allowed:.15g}"
            sizes = before.value, after.value, decimals_apart(before.value, after.value)
            yield Tested(
                condition, drop + 0.0, outcome, text, reason, *sizes, margin_of(target, -drop)
            )


def _found(target: Target, report: Report) -> str:
    counts, code = report.counts, target.code
    totals = {"recall": (counts.support, "found"), "precision": (counts.predicted, "right")}
    if target.measure.name not in totals:
        return ""
    total, word = totals[target.measure.name]
    return f" ({amount(counts.tp[code])} of {amount(total[code])} {word})"
