"""The values that results return to users: an estimate, a difference and a finding."""

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Literal, SupportsFloat

import numpy as np

from classwise._common.arrays import Array
from classwise._common.findings import Category, category_of
from classwise._common.private import PrivateConstructor
from classwise._common.words import listed, signed
from classwise._results.settings import Settings

Verdict = Literal["better", "worse", "same", "unclear"]
Severity = Literal["warning", "note"]
_Interval = tuple[float, float, str | None]


_Operation = Callable[[Any, Any], Any]


def _both_ways(operation: _Operation) -> tuple[_Operation, _Operation]:
    """An operator's method and its reflection. The result is a plain number, with no interval."""
    return lambda x, other: operation(float(x), other), lambda x, other: operation(other, float(x))


class _Number:
    """A base for objects that act as their value in formatting, comparisons and arithmetic."""

    __slots__ = ()

    __add__, __radd__ = _both_ways(operator.add)
    __sub__, __rsub__ = _both_ways(operator.sub)
    __mul__, __rmul__ = _both_ways(operator.mul)
    __truediv__, __rtruediv__ = _both_ways(operator.truediv)
    __floordiv__, __rfloordiv__ = _both_ways(operator.floordiv)
    __mod__, __rmod__ = _both_ways(operator.mod)
    __pow__, __rpow__ = _both_ways(operator.pow)

    def __neg__(self) -> float:
        return -float(self)

    def __pos__(self) -> float:
        return float(self)

    def __abs__(self) -> float:
        return abs(float(self))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(float(self), dtype)

    def __float__(self) -> float:
        raise NotImplementedError

    def __format__(self, spec: str) -> str:
        return format(float(self), spec) if spec else str(self)

    def __round__(self, digits: int | None = None) -> float:
        return round(float(self), digits)

    def __eq__(self, other: object) -> bool:
        return float(self) == float(other) if isinstance(other, _Number | Real) else NotImplemented

    def __hash__(self) -> int:
        return hash(float(self))

    def __lt__(self, other: SupportsFloat) -> bool:
        return float(self) < float(other)

    def __le__(self, other: SupportsFloat) -> bool:
        return float(self) <= float(other)

    def __gt__(self, other: SupportsFloat) -> bool:
        return float(self) > float(other)

    def __ge__(self, other: SupportsFloat) -> bool:
        return float(self) >= float(other)


class Estimate(_Number, metaclass=PrivateConstructor):
    """A metric's value and its interval, which is worked out when first read.

    It stands for its value in `float`, `format`, `round`, comparisons and arithmetic, which gives a
    plain float. What is undefined is NaN, and `note` says why.
    """

    __module__ = "classwise"
    __slots__ = ("_interval", "_sd", "_value")

    def __init__(
        self, value: float, interval: _Interval | Callable[[], _Interval], sd: float = math.nan
    ) -> None:
        self._value, self._interval, self._sd = value, interval, sd

    @property
    def value(self) -> float:
        """The metric on these rows, or its mean over runs."""
        return self._value

    @property
    def low(self) -> float:
        """The interval's lower bound."""
        return self._resolved()[0]

    @property
    def high(self) -> float:
        """The interval's upper bound."""
        return self._resolved()[1]

    @property
    def sd(self) -> float:
        """The standard deviation over training runs; NaN with fewer than two."""
        return self._sd

    @property
    def note(self) -> str | None:
        """Why the value or the interval is undefined, or what to know about it; else None."""
        return self._resolved()[2]

    def __float__(self) -> float:
        return self._value

    def __repr__(self) -> str:
        bounds = "" if self.low != self.low else f" [{self.low:z.3f}, {self.high:z.3f}]"
        return f"{self.value:z.3f}{bounds}" + (f" ({self.note})" if self.note else "")

    def __reduce__(self) -> tuple[Any, ...]:
        return Estimate, (self._value, self._resolved(), self._sd)

    def _resolved(self) -> _Interval:
        if callable(self._interval):
            self._interval = self._interval()
        return self._interval


@dataclass(frozen=True, eq=False, repr=False)
class Difference(_Number):
    """A metric's change from a baseline to a candidate. Like an `Estimate`, it acts as its value.

    Attributes:
        baseline: The baseline's value.
        candidate: The candidate's value.
        value: The candidate's value less the baseline's.
        low: The lower bound of the change's interval.
        high: Its upper bound.
        p: The two-sided p-value, without correction.
        p_adjusted: The p-value after Holm's correction over the classes and the candidates. The
            verdict rests on it.
        verdict: "better", "worse", "same" (within the tolerance) or "unclear".
        note: Why the change is undefined, or what to know about it; else None.
    """

    __module__ = "classwise"

    baseline: float
    candidate: float
    value: float
    low: float
    high: float
    p: float
    p_adjusted: float
    verdict: Verdict
    note: str | None

    def __float__(self) -> float:
        return self.value

    def __repr__(self) -> str:
        is_clear = self.low > 0 or self.high < 0
        value, low, high = (signed(x, is_clear=is_clear) for x in (self.value, self.low, self.high))
        bounds = "" if self.low != self.low else f" [{low}, {high}]"
        return f"{value}{bounds}, p = {self.p:.2g}, {self.verdict}"


@dataclass(frozen=True, init=False)
class Finding:
    """Something that the figures hide.

    Attributes:
        code: A stable name, such as "never-predicted", on which scripts can rely.
        severity: "warning" or "note".
        classes: The names of the classes that it concerns.
        text: The finding in words, which a later release may change.
        category: "reading", "input", "interval" or "result". A warning about the reading stops
            any decision until it is settled or accepted.
        fact: The text without advice on which options to pass, as pages and pictures show it. A
            warning about the reading keeps its advice.
        model: The model or models that it concerns, where it holds for only some; else empty.
        option: The option that had no effect, for "unused-option"; else empty.
    """

    __module__ = "classwise"

    code: str
    severity: Severity
    classes: tuple[str, ...]
    text: str
    category: Category
    # The text already says these, and older documents lack them, so equality ignores them.
    fact: str = field(compare=False, repr=False)
    model: str = field(compare=False, repr=False)
    option: str = field(compare=False, repr=False)

    def __init__(
        self,
        code: str,
        severity: Severity,
        classes: tuple[str, ...],
        text: str,
        category: Category | None = None,
        *,
        advice: str = "",
        fact: str = "",
        model: str = "",
        option: str = "",
    ) -> None:
        # `advice` follows the text. Where advice is inside a sentence, `fact` rewords it instead.
        vars(self).update(code=code, severity=severity, classes=classes, model=model, option=option)
        vars(self).update(text=f"{text} {advice}" if advice else text, fact=fact or text)
        vars(self).update(category=category or category_of(code))

    def __str__(self) -> str:
        return self.text


def prefixed(finding: Finding, opening: str) -> Finding:
    return replace(finding, text=f"{opening}: {finding.text}", fact=f"{opening}: {finding.fact}")


def for_models(finding: Finding, names: Sequence[str], most: int = 4) -> Finding:
    """Say which models a finding concerns, unless it already does."""
    model = listed(names, most)
    return finding if finding.model else replace(prefixed(finding, f"For {model}"), model=model)


def reading_warnings(findings: Iterable[Finding]) -> list[Finding]:
    """Select the findings that stop a decision."""
    return [x for x in findings if x.category == "reading" and x.severity == "warning"]


def accepted_by(*settings: Settings) -> tuple[str, ...]:
    return tuple(sorted({code for each in settings for code in each.accept}))


def unaccepted(findings: Iterable[Finding], *settings: Settings) -> tuple[Finding, ...]:
    """Omit the findings whose code is accepted in any of the settings."""
    accepted = accepted_by(*settings)
    return tuple(each for each in findings if each.code not in accepted)


# These warnings say how to read the figures, so they follow those that say what is wrong.
_CAVEATS = ("imbalance", "few-rows", "miscalibrated-rate", "miscalibrated-class", "overconfident")


def in_order(findings: Iterable[Finding], of_input: Sequence[Finding] = ()) -> tuple[Finding, ...]:
    """Warnings about the input, other warnings, caveats, notes, and notes about the input."""
    warnings = [each for each in of_input if each.severity == "warning"]
    everything = [*warnings, *findings, *(each for each in of_input if each not in warnings)]
    leading = reading_warnings(everything)

    def place(finding: Finding) -> int:
        if finding.severity != "warning":
            return 3
        return 0 if finding in leading else 2 if finding.code in _CAVEATS else 1

    return tuple(sorted(everything, key=place))
