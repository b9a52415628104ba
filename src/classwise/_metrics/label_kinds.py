"""The kinds of label metric. Declaring one of a kind gives it values, intervals and tests."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from classwise._common.arrays import Floats, Mask
from classwise._metrics.registry import Average, Metric, register
from classwise._tally.counts.confusion import ClassCounts

# Sums an array over its classes.
Across = Callable[[Any], Floats]


class Ratio(NamedTuple):
    top: Floats
    bottom: Floats
    # Why the bottom would be zero: a lower-case clause.
    undefined: str
    # Where a zero bottom gives 0, marked, rather than NaN.
    zero_where: Mask | None = None

    @property
    def value(self) -> Floats:
        value = self.top / np.where(self.bottom > 0, self.bottom, np.nan)
        if self.zero_where is None:
            return value
        return np.where(self.zero_where & (self.bottom == 0), 0, value)


@dataclass(frozen=True, kw_only=True)
class PerClass(Metric):
    """A share: its top and bottom are sums of multiples of TP, FP, FN and TN."""

    formula: Callable[[ClassCounts], Ratio]
    averages: tuple[Average, ...] = ("macro", "weighted", "micro")


@dataclass(frozen=True, kw_only=True)
class Overall(Metric):
    """One value from sums over the classes.

    The formula takes every sum through its second argument, the number of rows included, which lets
    the jackknife update the few terms that a row touches.
    """

    formula: Callable[[ClassCounts, Across], Ratio]


@dataclass(frozen=True, kw_only=True)
class Balanced(Metric):
    """The plain mean of a per-class metric over the classes that have rows."""

    of: PerClass


@dataclass(frozen=True, kw_only=True)
class Ordinal(Metric):
    """One less the ratio of the distance between actual and predicted to that of chance."""

    # From the places of the classes and a mass on each: every place's total distance to the mass.
    formula: Callable[[Floats, Floats], Floats]
    # The distance that a difference of places stands for.
    distance: Callable[[Floats], Floats]


_Kind = TypeVar("_Kind", bound=Metric)


def declare(kind: type[_Kind], **fields: Any) -> Callable[[Callable[..., Any]], _Kind]:
    """Register a formula under its own name, with its docstring as the meaning."""

    def decorate(formula: Callable[..., Any]) -> _Kind:
        title = fields.get("title", formula.__name__)
        # `python -OO` strips docstrings.
        defaults = {"name": formula.__name__, "title": title, "meaning": formula.__doc__ or title}
        declared: dict[str, Any] = defaults | fields | {"formula": formula}
        return register(kind(**declared))

    return decorate
