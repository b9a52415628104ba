"""May the model ship? Stated conditions, or the default gate against a baseline."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from classwise._common.errors import InputError, option
from classwise._common.words import amount, apart
from classwise._inference.multiplicity import holm
from classwise._results.conditions import (
    Requirement,
    Target,
    allowed_drops,
    holds,
    requirements,
    targets,
)
from classwise._results.contrast import Contrast, verdict
from classwise._results.findings.changes import lost_classes
from classwise._results.findings.naming import named
from classwise._results.report import Report

# A class is lost when the baseline found this many of its rows and the candidate never predicts it.
FOUND_BEFORE = 5


@dataclass(frozen=True)
class Condition:
    """One test of a check. `text` says in words what was found."""

    __module__ = "classwise"

    condition: str
    value: float
    passed: bool
    text: str


@dataclass(frozen=True)
class Gate:
    conditions: tuple[Condition, ...]
    # What was checked; neither survives saving and loading.
    report: Report | None = None
    contrasts: Sequence[Contrast] = ()
    # Requirements alone replace the default gate, and look only at the candidate.
    ignores_baseline: bool = False

    @property
    def passed(self) -> bool:
        return all(condition.passed for condition in self.conditions)


def check_report(report: Report, require: Sequence[Any]) -> Gate:
    wanted = requirements(require)
    if not wanted:
        raise InputError(
            f"There is nothing to check. State a condition with "
            f"{option('require', 'macro_f1>=0.8')}, or compare with a baseline."
        )
    return Gate(tuple(_required(report, wanted)), report)


def check_contrasts(contrasts: Sequence[Contrast], require: Sequence[Any], max_drop: Any) -> Gate:
    wanted, drops = requirements(require), allowed_drops(max_drop)
    conditions: list[Condition] = []
    for contrast in contrasts:
        found = [*_required(contrast.candidate, wanted), *_dropped(contrast, drops)]
        prefix = f"{contrast.name}: " if len(contrasts) > 1 else ""
        conditions += (
            replace(each, condition=prefix + each.condition)
            for each in found or _default_gate(contrast)
        )
    return Gate(tuple(conditions), contrasts=contrasts, ignores_baseline=bool(wanted and not drops))


def _required(report: Report, wanted: Sequence[Requirement]) -> Iterator[Condition]:
    for each in wanted:
        for target in targets(each.figure, report):
            estimate = report.estimate(target.measure, target.code)
            value: float = getattr(estimate, each.part)
            part = "" if each.part == "value" else f".{each.part}"
            subject = {"value": "", "low": "the lower bound of ", "high": "the upper bound of "}
            if value != value:
                text = f"{subject[each.part]}{target.name} is undefined: {estimate.note}"
            else:
                text = f"{subject[each.part]}{target.name} is {apart(value, each.limit)}"
                text += _found(target, report)
            condition = f"{target.name}{part}{each.sign}{each.limit:.15g}"
            yield Condition(condition, value, each.holds_for(value), text)


def _dropped(contrast: Contrast, drops: Sequence[tuple[str, float]]) -> Iterator[Condition]:
    for name, allowed in drops:
        for target in targets(name, contrast.baseline):
            before, after = (
                side.estimate(target.measure, target.code)
                for side in (contrast.baseline, contrast.candidate)
            )
            change = after.value - before.value
            drop = -change if target.measure.metric.better == "higher" else change
            if drop != drop:
                text = f"{target.name} is undefined: {after.note or before.note}"
            else:
                text = f"{target.name} went from {before:.3f} to {after:.3f}"
                text += f", worse by {apart(drop, allowed)}" if drop > 0 else ""
            condition = f"{target.name} drops by at most {allowed:.15g}"
            yield Condition(condition, drop + 0.0, holds(drop, "<=", allowed), text)


def _default_gate(contrast: Contrast) -> Iterator[Condition]:
    report = contrast.baseline
    tested = [
        each for name in ("accuracy", "macro_f1", "recall[*]") for each in targets(name, report)
    ]
    tested = [
        each for each in tested if not each.measure.per_class or report.counts.support[each.code]
    ]
    changes = [contrast.difference(each.measure, each.code) for each in tested]
    corrected = holm(np.array([change.p for change in changes]))
    for target, change, p in zip(tested, changes, corrected, strict=True):
        is_worse = verdict(target.measure, change, p, contrast.level) == "worse"
        text = f"{target.name} went from {change.baseline:.3f} to {change.candidate:.3f}"
        if p != p:
            text = f"{target.name} cannot be tested: {change.note}"
        elif change.value < 0:
            text += f", {'beyond' if is_worse else 'within'} chance (corrected p = {p:.2g})"
        yield Condition(
            f"{target.name} not worse", change.value, bool(p == p and not is_worse), text
        )
    counts, lost = report.confusion.row_counts, lost_classes(contrast, FOUND_BEFORE)
    for code in lost:
        name = named(contrast.classes, code)
        text = (
            f"{name} is no longer predicted; the baseline found {amount(counts.tp[code])} of "
            f"{amount(counts.support[code])}"
        )
        yield Condition(f"{name} still predicted", 0.0, False, text)
    if not len(lost):
        text = f"every class that the baseline found {FOUND_BEFORE} times is still predicted"
        yield Condition("no class lost", 0.0, True, text)


def _found(target: Target, report: Report) -> str:
    counts, code = report.counts, target.code
    totals = {"recall": (counts.support, "found"), "precision": (counts.predicted, "right")}
    if target.measure.name not in totals:
        return ""
    total, word = totals[target.measure.name]
    return f" ({amount(counts.tp[code])} of {amount(total[code])} {word})"
