"""The conditions of a check, which are parsed and never run, and their outcomes."""

import math
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from classwise._common.errors import InputError, option
from classwise._common.words import quoted
from classwise._inputs.options import as_list
from classwise._metrics.catalogue import figure, measure_in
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
from classwise._results.naming import titled
from classwise._results.report import Report
from classwise._results.selection import figure_name

Outcome = Literal["failed", "inconclusive", "passed"]
WORST_FIRST: tuple[Outcome, ...] = ("failed", "inconclusive", "passed")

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


@dataclass(frozen=True)
class Target:
    """One figure of a report."""

    measure: Measure
    code: int
    # As it is typed in a condition, and as it is said in a sentence.
    name: str
    title: str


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
        low, high = measure_in(name).metric.range
        if amount > high - low:
            raise InputError(f"{name} cannot drop by {amount:g}. Drops are absolute, such as 0.01.")
        drops.append((name, amount))
    return drops


def targets(name: str, report: Report, positive: str | None = None) -> list[Target]:
    """The figures that a name stands for: `recall[*]` is every class, declared or with rows."""
    measure, label = figure(name, positive)
    classes = report.classes
    refuse_misfit(measure, classes)
    if label is None:
        return [Target(measure, 0, measure.name, measure.title)]
    codes = report.real_classes if label == "*" else [classes.code(label)]
    return [
        Target(measure, x, figure_name(measure, x, classes), titled(measure, x, classes))
        for x in codes
    ]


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
    measure = measure_in(match["figure"])
    low, high = measure.metric.range
    if not low <= limit <= high:
        raise InputError(
            f"The condition {quoted(text)} decides nothing: {measure.name} lies between "
            f"{low:g} and {high:g}."
        )
    return Requirement(match["figure"], match["part"] or "value", match["sign"], limit)


@dataclass(frozen=True)
class Condition:
    """One test of a check.

    Attributes:
        condition: What was asked, such as "recall[cat]>=0.8".
        value: The figure or the change that was tested.
        passed: Whether the condition is met.
        text: What was found, in words.
        outcome: "passed", "failed", or "inconclusive" when the rows cannot tell.
    """

    __module__ = "classwise"

    condition: str
    value: float
    passed: bool
    text: str
    outcome: Outcome


@dataclass(frozen=True)
class Tested:
    """A condition with its line in a table, which a document does not keep."""

    condition: str
    value: float
    outcome: Outcome
    text: str
    # A few words on the reason for the outcome.
    reason: str
    # The figure of the baseline and that of the model, where the condition has them.
    before: float | None = None
    after: float | None = None
    decimals: int = 3
    # For one class among many, how well it did: the worst are shown first.
    margin: float = -math.inf
    # It does not stop the check, but a large fall is not ruled out, so it is not shown as a pass.
    is_too_few: bool = False

    @property
    def passed(self) -> bool:
        return self.outcome == "passed"


def outcome_of(is_met: bool) -> Outcome:
    return "passed" if is_met else "failed"


def margin_of(target: Target, gain: float) -> float:
    return gain if target.measure.per_class and gain == gain else -math.inf


def in_group(name: str, conditions: Iterable[Tested]) -> Iterator[Tested]:
    return about(name, f"in {quoted(name)}", conditions)


def about(name: str, opening: str, conditions: Iterable[Tested]) -> Iterator[Tested]:
    for each in conditions:
        yield replace(each, condition=f"{name}: {each.condition}", text=f"{opening}, {each.text}")


_SAID_BY_CONDITIONS = (
    "never-predicted",
    "class-worse",
    "group-worse",
    "more-wrong-answers",
    "new-classes",
)


@dataclass(frozen=True)
class Gate:
    tested: tuple[Tested, ...]
    # What was checked; neither survives saving and loading.
    report: Report | None = None
    comparisons: Sequence[PairComparison] = ()
    # About the check itself; once it is loaded, all that were saved.
    own_findings: tuple[Finding, ...] = ()
    # For each headline metric, the fall from the baseline beyond which its interval does not reach.
    ruled_out: Mapping[str, float] = field(default_factory=dict)
    # The codes of the findings that were accepted.
    accept: tuple[str, ...] = ()

    @property
    def conditions(self) -> tuple[Condition, ...]:
        return tuple(
            Condition(x.condition, x.value, x.passed, x.text, x.outcome) for x in self.tested
        )

    @property
    def outcome(self) -> Outcome:
        return min((x.outcome for x in self.tested), key=WORST_FIRST.index, default="passed")

    @property
    def passed(self) -> bool:
        return self.outcome == "passed"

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
        # A pass claims no change, so there is none for a seed to explain.
        said = () if self.report else ("one-run",) if self.passed else _SAID_BY_CONDITIONS
        read = self.report.about_input if self.report else ()
        doubts = (x for x in found if x.severity == "warning" or not x.classes or x in read)
        own = (x for x in self.own_findings if x.code not in self.accept)
        return (*own, *dict.fromkeys(x for x in doubts if x.code not in said))

    def document(self) -> Document:
        conditions = [asdict(each) | {"value": number(each.value)} for each in self.conditions]
        content: Document = {
            "passed": self.passed,
            "outcome": self.outcome,
            "conditions": conditions,
        }
        content |= {"ruled_out": dict(self.ruled_out)} if self.ruled_out else {}
        content |= {"accept": list(self.accept)} if self.accept else {}
        return stamped("check", content | findings_entry(self.findings))

    @classmethod
    def stored(cls, document: Document) -> "Gate":
        def tested(entry: Document) -> Tested:
            value, text = stored_column([entry], "value").item(), entry["text"]
            outcome = entry["outcome"]
            return Tested(entry["condition"], value, outcome, text, reason=text)

        return cls(
            tuple(map(tested, document["conditions"])),
            own_findings=stored_findings(document),
            ruled_out=document.get("ruled_out", {}),
            accept=tuple(document.get("accept", ())),
        )
