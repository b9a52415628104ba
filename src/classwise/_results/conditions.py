"""Conditions as users write them. They are parsed, never run as code."""

import math
import operator
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from classwise._common.errors import InputError, option
from classwise._common.words import quoted
from classwise._inputs.options import as_list
from classwise._metrics.catalogue import figure
from classwise._metrics.registry import Measure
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
        amount = number(text)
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
    if label is None:
        return [Target(measure, 0, measure.name)]
    codes = report.real_classes if label == "*" else [classes.code(label)]
    return [Target(measure, code, f"{measure.name}[{classes.names[code]}]") for code in codes]


def number(text: Any) -> float | None:
    try:
        value = float(text)
    except (TypeError, ValueError):
        return None
    return value if math.isfinite(value) else None


def _requirement(text: Any) -> Requirement:
    match = _REQUIREMENT.fullmatch(text.strip()) if isinstance(text, str) else None
    limit = number(match["limit"]) if match else None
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
