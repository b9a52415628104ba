"""May the model ship? Stated conditions, which are parsed and never run, or the default gate."""

import math
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from classwise._common.errors import InputError, option
from classwise._common.words import amount, apart, decimals_apart, from_to, quoted
from classwise._inference.multiplicity import holm
from classwise._inference.proportions import normal_quantile
from classwise._inputs.options import as_list
from classwise._metrics.catalogue import figure
from classwise._metrics.label_sets import refuse_misfit
from classwise._metrics.registry import Measure
from classwise._results.comparison import PairComparison
from classwise._results.documents import (
    Document,
    findings_entry,
    number,
    stamped,
    stored_column,
    stored_findings,
)
from classwise._results.figures import Finding
from classwise._results.findings.naming import at_mix, named, on_average
from classwise._results.report import Report

_REQUIREMENT = re.compile(
    r"(?P<figure>.+?)(?:\.(?P<part>value|low|high))?\s*(?P<sign>[<>]=?|==)\s*(?P<limit>[^<>=\]]+)",
    re.DOTALL,
)
_SIGNS: dict[str, Callable[[float, float], bool]] = {
    ">=": operator.ge,
    ">": operator.gt,
    "<=": operator.le,
    "<": operator.lt,
    "==": operator.eq,
}
# Where a value stands to its limit, when the sign does not hold and when it does.
_STANDING = {
    ">=": ("below", "at least"),
    ">": ("not above", "above"),
    "<=": ("above", "at most"),
    "<": ("not below", "below"),
    "==": ("not equal to", "equal to"),
}


@dataclass(frozen=True)
class Target:
    """One figure of a report."""

    measure: Measure
    code: int
    name: str


@dataclass(frozen=True)
class Requirement:
    figure: str
    part: str
    sign: str
    limit: float

    def holds_for(self, value: float) -> bool:
        return holds(value, self.sign, self.limit)


def holds(value: float, sign: str, limit: float) -> bool:
    """NaN fails. Rounding error does not decide: a drop from 0.8 to 0.7 is a drop of 0.1."""
    is_at_limit = math.isclose(value, limit, rel_tol=1e-12, abs_tol=1e-12)
    return _SIGNS[sign](limit if is_at_limit else value, limit)


def requirements(arguments: Iterable[Any]) -> list[Requirement]:
    """Each argument is a condition, a list of them, or None."""
    return [
        _requirement(each) for given in arguments if given is not None for each in as_list(given)
    ]


def allowed_drops(given: Any) -> list[tuple[str, float]]:
    """From a mapping, or from texts such as `macro_f1=0.01`."""
    if isinstance(given, Mapping):
        pairs = [(str(name), amount) for name, amount in given.items()]
    else:
        pairs = [
            str(each).rpartition("=")[::2] for each in ([] if given is None else as_list(given))
        ]
    drops = []
    for name, text in pairs:
        amount = _number(text)
        if not name or amount is None or amount < 0:
            raise InputError(
                f"{option('max_drop')} takes a metric and an amount from 0, such as "
                f"macro_f1=0.01, not {quoted(f'{name}={text}' if name else text)}."
            )
        low, high = figure(name)[0].metric.range
        if amount > high - low:
            raise InputError(f"{name} cannot drop by {amount:g}. Drops are absolute, such as 0.01.")
        drops.append((name, amount))
    return drops


def targets(name: str, report: Report) -> list[Target]:
    """The figures that a name stands for: `recall[*]` is every class, declared or with rows."""
    measure, label = figure(name)
    classes = report.classes
    refuse_misfit(measure, classes)
    if label is None:
        return [Target(measure, 0, measure.name)]
    codes = report.real_classes if label == "*" else [classes.code(label)]
    return [Target(measure, code, f"{measure.name}[{classes.names[code]}]") for code in codes]


def _number(text: Any) -> float | None:
    try:
        value = float(text)
    except (TypeError, ValueError):
        return None
    return value if math.isfinite(value) else None


def _requirement(text: Any) -> Requirement:
    match = _REQUIREMENT.fullmatch(text.strip()) if isinstance(text, str) else None
    limit = _number(match["limit"]) if match else None
    if match is None or limit is None:
        raise InputError(
            f"Cannot read the condition {quoted(text)}. Write a metric, one of >=, >, <=, < and "
            "==, and a number, as in 'recall[cat]>=0.8' or 'macro_f1.low>0.7'. In a shell, keep "
            "the quotes."
        )
    measure = figure(match["figure"])[0]
    low, high = measure.metric.range
    if not low <= limit <= high:
        raise InputError(
            f"The condition {quoted(text)} decides nothing: {measure.name} lies between "
            f"{low:g} and {high:g}."
        )
    return Requirement(match["figure"], match["part"] or "value", match["sign"], limit)


# A class is lost when the baseline found this many of its rows and the candidate never predicts it.
FOUND_BEFORE = 5


@dataclass(frozen=True)
class Condition:
    """One test of a check.

    Attributes:
        condition: What was asked, such as "recall[cat]>=0.8".
        value: The figure or the change that was tested.
        passed: Whether the condition is met.
        text: What was found, in words.
    """

    __module__ = "classwise"

    condition: str
    value: float
    passed: bool
    text: str


@dataclass(frozen=True)
class Tested(Condition):
    """A condition with its line in a table, which a document does not keep."""

    # A few words on why it passed or failed.
    reason: str
    # The figure of the baseline and that of the model, where the condition has them.
    before: float | None = None
    after: float | None = None
    decimals: int = 3
    # For one class among many, how well it did: the worst are shown first.
    margin: float = -math.inf


@dataclass(frozen=True)
class Gate:
    tested: tuple[Tested, ...]
    # What was checked; neither survives saving and loading.
    report: Report | None = None
    comparisons: Sequence[PairComparison] = ()
    # About the check itself; once it is loaded, all that were saved.
    own_findings: tuple[Finding, ...] = ()

    @property
    def conditions(self) -> tuple[Condition, ...]:
        return tuple(Condition(x.condition, x.value, x.passed, x.text) for x in self.tested)

    @property
    def passed(self) -> bool:
        return all(each.passed for each in self.tested)

    def prepare(self) -> None:
        for each in [self.report] if self.report else self.comparisons:
            each.prepare()

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Any doubt about what was checked, or about how that was read."""
        if self.report is not None:
            found = self.report.findings
        else:
            found = tuple(x for each in self.comparisons for x in each.findings)
        said = (
            () if self.report or self.passed else ("never-predicted", "class-worse", "group-worse")
        )
        read = self.report.misreads if self.report else ()
        doubts = (x for x in found if x.severity == "warning" or not x.classes or x in read)
        return (*self.own_findings, *dict.fromkeys(x for x in doubts if x.code not in said))

    def document(self) -> Document:
        conditions = [asdict(each) | {"value": number(each.value)} for each in self.conditions]
        content = {"passed": self.passed, "conditions": conditions}
        return stamped("check", content | findings_entry(self.findings))

    @classmethod
    def stored(cls, document: Document) -> "Gate":
        def tested(entry: Document) -> Tested:
            value, text = stored_column([entry], "value").item(), entry["text"]
            return Tested(entry["condition"], value, entry["passed"], text, reason=text)

        return cls(
            tuple(map(tested, document["conditions"])), own_findings=stored_findings(document)
        )


def check_report(report: Report, require: Sequence[Any]) -> Gate:
    wanted = requirements(require)
    if not wanted:
        raise InputError(
            f"There is nothing to check. State a condition with "
            f"{option('require', 'macro_f1>=0.8')}, or compare with a baseline."
        )
    of_groups = _required_of_groups(report.groups, wanted, {})
    return Gate((*_required(report, wanted), *of_groups), report)


def check_comparisons(
    comparisons: Sequence[PairComparison], require: Sequence[Any], max_drop: Any, gate: bool = False
) -> Gate:
    """Stated conditions take the place of the default gate, unless `gate` asks for both."""
    wanted, drops = requirements(require), allowed_drops(max_drop)
    conditions: list[Tested] = []
    unheeded: list[Tested] = []
    for each in comparisons:
        groups = {name: group.candidate for name, group in each.groups.items()}
        old_groups = {name: group.baseline for name, group in each.groups.items()}
        found = [*_required(each.candidate, wanted, each.baseline), *_dropped(each, drops)]
        found += _required_of_groups(each.candidate.groups or groups, wanted, old_groups)
        for name, group in each.groups.items():
            found += _in_group(name, _dropped(group, drops, is_group=True))
        default = list(_default_gate(each))
        if gate or not found:
            found += default
        else:
            unheeded += (x for x in default if not x.passed and x.value == x.value)
        if drops or gate or not wanted:
            found += _groups_match(each)
        conditions += _about(each.name, f"for {each.name}", found) if comparisons[1:] else found
    both = f"{option('gate', True)} runs it beside them."
    own = []
    if unheeded:
        text = (
            "The stated conditions replace the default gate, which would have failed: "
            f"{unheeded[0].text}. {both}"
        )
        own.append(Finding("gate-would-fail", "warning", (), text))
    elif wanted and not (drops or gate):
        text = (
            "Nothing was tested against the baseline, because the stated conditions replace the "
            f"default gate. {both}"
        )
        own.append(Finding("baseline-ignored", "note", (), text))
    return Gate(tuple(conditions), comparisons=comparisons, own_findings=tuple(own))


def _required_of_groups(
    groups: Mapping[str, Report], wanted: Sequence[Requirement], baselines: Mapping[str, Report]
) -> Iterator[Tested]:
    for name, group in groups.items():
        yield from _in_group(name, _required(group, wanted, baselines.get(name), len(groups)))


def _in_group(name: str, conditions: Iterable[Tested]) -> Iterator[Tested]:
    return _about(name, f"in {quoted(name)}", conditions)


def _about(name: str, opening: str, conditions: Iterable[Tested]) -> Iterator[Tested]:
    for each in conditions:
        yield replace(each, condition=f"{name}: {each.condition}", text=f"{opening}, {each.text}")


def _is_absent(target: Target, report: Report) -> bool:
    """Whether a figure is undefined for want of rows of its class, as it may be in a group."""
    value = report.values(target.measure).value[target.code]
    return target.measure.per_class and not report.counts.support[target.code] and value != value


def _required(
    report: Report, wanted: Sequence[Requirement], baseline: Report | None = None, among: int = 0
) -> Iterator[Tested]:
    """The baseline's figure decides nothing. It is shown beside the model's."""
    for each in wanted:
        for target in targets(each.figure, report):
            if among and _is_absent(target, report):
                continue
            value, of = _part(report, target, each.part, among), target.measure
            passed, before = each.holds_for(value), None
            if baseline is not None:
                code = baseline.classes.find(report.classes.names[target.code])
                if code is not None or not of.per_class:
                    own = replace(target, code=code if code and of.per_class else 0)
                    before = _part(baseline, own, each.part, among)
            part = "" if each.part == "value" else f".{each.part}"
            subject = {"value": "", "low": "the lower bound of ", "high": "the upper bound of "}
            if value != value:
                note, reason = report.estimate(of, target.code).note, "undefined"
                text = f"{subject[each.part]}{target.name} is undefined: {note}"
            else:
                reason = f"{_STANDING[each.sign][passed]} {each.limit:.15g}"
                text = f"{subject[each.part]}{target.name} is {apart(value, each.limit)}"
                text += f", corrected for {among:,} groups" * (among > 1 and bool(part))
                text += _found(target, report) + on_average(report)
                text += f", which is {reason}" * (not passed)
                reason += _found(target, report)
            condition = f"{target.name}{part}{each.sign}{each.limit:.15g}"
            margin = _margin(target, (value - each.limit) * (-1 if "<" in each.sign else 1))
            decimals = decimals_apart(value, each.limit)
            yield Tested(condition, value, passed, text, reason, before, value, decimals, margin)


def _part(report: Report, target: Target, part: str, among: int) -> float:
    """For one `among` several groups, bounds hold for them all together (Bonferroni)."""
    estimate = report.estimate(target.measure, target.code)
    value: float = getattr(estimate, part)
    if among < 2:
        return value
    reach = normal_quantile(1 - (1 - report.level) / among) / normal_quantile(report.level)
    widened = estimate.value + reach * (value - estimate.value)
    return float(np.clip(widened, *target.measure.metric.range))


def _margin(target: Target, gain: float) -> float:
    return gain if target.measure.per_class and gain == gain else -math.inf


def _dropped(
    comparison: PairComparison, drops: Sequence[tuple[str, float]], *, is_group: bool = False
) -> Iterator[Tested]:
    sides = comparison.baseline, comparison.candidate
    for name, allowed in drops:
        for target in targets(name, comparison.baseline):
            if is_group and any(_is_absent(target, side) for side in sides):
                continue
            before, after = (
                side.estimate(target.measure, target.code)
                for side in (comparison.baseline, comparison.candidate)
            )
            change = after.value - before.value
            drop = -change if target.measure.metric.better == "higher" else change
            passed, reason = holds(drop, "<=", allowed), "undefined"
            if drop != drop:
                text = f"{target.name} is undefined: {after.note or before.note}"
            else:
                reason = "unchanged" if holds(drop, "==", 0) else f"better by {apart(-drop, 0)}"
                text = f"{target.name} went {from_to(before.value, after.value)}"
                if holds(drop, ">", 0):
                    decimals = max(decimals_apart(drop, each) for each in (0, allowed))
                    reason = f"worse by {drop:.{decimals}f}"
                    text += f", {reason}"
                text += on_average(comparison.baseline, comparison.candidate)
                text += ", each on its own class mix" * bool(at_mix(comparison, target.measure))
                text += f", where the limit is {allowed:.15g}" * (not passed)
            condition = f"{target.name} drops by at most {allowed:.15g}"
            sizes = before.value, after.value, decimals_apart(before.value, after.value)
            yield Tested(
                condition, drop + 0.0, passed, text, reason, *sizes, _margin(target, -drop)
            )


def _default_gate(comparison: PairComparison) -> Iterator[Tested]:
    """The whole, and then all the groups, each as one family of tests."""
    yield from (condition for _, condition in _not_worse([comparison]))
    yield from _none_lost(comparison)
    names = {id(group): name for name, group in comparison.groups.items()}
    for group, condition in _not_worse(list(comparison.groups.values())):
        yield from _in_group(names[id(group)], [condition])


def _not_worse(family: Sequence[PairComparison]) -> Iterator[tuple[PairComparison, Tested]]:
    tests = [
        (each, target, each.at_same_mix(target.measure, target.code))
        for each in family
        for name in ("accuracy", "macro_f1", "recall[*]")
        for target in targets(name, each.baseline)
        if not target.measure.per_class
        or (
            each.baseline.counts.support[target.code] and each.candidate.counts.support[target.code]
        )
    ]
    corrected = holm(np.array([change.p for _, _, change in tests]))
    for (comparison, target, change), p in zip(tests, corrected, strict=True):
        if p != p and comparison.whole is not None:
            # A group may be too small for a test, which is no fault of the model's.
            continue
        is_worse = comparison.verdict(target.measure, change, p) == "worse"
        text = f"{target.name} went {from_to(change.baseline, change.candidate)}"
        text += at_mix(comparison, target.measure)
        text += on_average(comparison.baseline, comparison.candidate)
        if p != p:
            text, reason = f"{target.name} cannot be tested: {change.note}", "cannot be tested"
        elif holds(change.value, ">=", 0):
            reason = "unchanged" if holds(change.value, "==", 0) else "rose"
        elif p < 1 - comparison.level and comparison.tolerance:
            how_far = f"{'' if is_worse else 'not '}clearly by more than {comparison.tolerance:g}"
            text, reason = f"{text}, {how_far}", f"fell, {how_far}"
        else:
            shown = "p<0.001" if p < 0.001 else f"p={p:.3f}"
            text += f", {'beyond' if is_worse else 'within'} chance (corrected p = {p:.2g})"
            reason = f"{'beyond' if is_worse else 'may be'} chance ({shown})"
        outcome = f"{target.name} not worse", change.value, bool(p == p and not is_worse)
        sizes = change.baseline, change.candidate, decimals_apart(change.baseline, change.candidate)
        yield comparison, Tested(*outcome, text, reason, *sizes, _margin(target, change.value))


def _groups_match(comparison: PairComparison) -> Iterator[Tested]:
    """A new group is only a warning, but a check that skips most of the rows must not pass."""
    groups = comparison.candidate.groups
    if not (groups and comparison.baseline.groups):
        return
    matched = sum(each.rows for name, each in groups.items() if name in comparison.groups)
    if (share := matched / sum(each.rows for each in groups.values())) < 0.5:
        text = f"only {share:.0%} of the rows are in groups that the baseline has too"
        yield Tested("groups match", share, False, text, f"only {share:.0%} of the rows do")


def _none_lost(comparison: PairComparison) -> Iterator[Tested]:
    report = comparison.baseline
    counts, lost = report.confusion.row_counts, comparison.lost_classes(FOUND_BEFORE)
    for code in lost:
        name = named(comparison.classes, code)
        text = (
            f"{name} is no longer predicted; the baseline found {amount(counts.tp[code])} of "
            f"{amount(counts.support[code])}{on_average(report)}"
        )
        reason, found = "rows found; class lost", float(counts.tp[code])
        yield Tested(f"{name} still predicted", 0.0, False, text, reason, found, 0, decimals=0)
    if not len(lost):
        text = f"every class that the baseline found {FOUND_BEFORE} times is still predicted"
        reason = "all are still predicted"
        if len(comparison.lost_classes()):
            reason = f"any that is gone was found under {FOUND_BEFORE} times"
        yield Tested("no class lost", 0.0, True, text, reason)


def _found(target: Target, report: Report) -> str:
    counts, code = report.counts, target.code
    totals = {"recall": (counts.support, "found"), "precision": (counts.predicted, "right")}
    if target.measure.name not in totals:
        return ""
    total, word = totals[target.measure.name]
    return f" ({amount(counts.tp[code])} of {amount(total[code])} {word})"
