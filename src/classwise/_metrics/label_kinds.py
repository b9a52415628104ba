"""The kinds of label metric. Declaring one of a kind gives it values, intervals and tests."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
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
    # Why the denominator would be zero, as a lower-case clause.
    undefined: str
    # Where a zero denominator gives 0 with a note, rather than NaN.
    zero_where: Mask | None = None

    @property
    def value(self) -> Floats:
        value = self.top / np.where(self.bottom > 0, self.bottom, np.nan)
        if self.zero_where is None:
            return value
        return np.where(self.zero_where & (self.bottom == 0), 0, value)


def outcomes(counts: ClassCounts) -> Floats:
    """TP, FN, FP and TN along a new leading axis."""
    return np.stack([counts.tp, counts.fn, counts.fp, counts.tn])


def from_outcomes(table: Floats) -> ClassCounts:
    tp, fn, fp, tn = table
    return ClassCounts(tp, support=tp + fn, predicted=tp + fp, total=tp + fn + fp + tn)


@dataclass(frozen=True, kw_only=True)
class OfCounts(Metric):
    """A metric that needs only each class's totals."""

    # For a single value that is not smooth where a class has no hit, as under a root or a
    # logarithm: the right rows that its interval adds to each class. Never part of the value.
    pseudo_count: float = 0


@dataclass(frozen=True, kw_only=True)
class PerClass(OfCounts):
    """Any formula of one class's TP, FP, FN and TN."""

    formula: Callable[[ClassCounts], Ratio]
    averages: tuple[Average, ...] = ("macro", "weighted", "micro")

    @cached_property
    def share(self) -> Ratio | None:
        """What a TP, FN, FP and TN each add to the numerator and the denominator.

        It is None unless the formula is hits over hits and misses, and so is like a proportion.
        """
        # Linearity is tried on unrelated counts, with each outcome the largest in turn.
        probe = np.array([np.roll([2.0, 13, 47, 211], turn) for turn in range(4)])
        with np.errstate(all="ignore"):
            row, whole = (self.formula(from_outcomes(x)) for x in (np.eye(4)[..., None], probe))
            is_linear = all(
                np.allclose((each * probe).sum(0), total, rtol=1e-9)
                for each, total in zip(row[:2], whole[:2], strict=True)
            )
        is_hit_or_miss = ((row.top == 0) | (row.top == row.bottom)) & (row.bottom >= 0)
        return row if is_linear and is_hit_or_miss.all() else None


@dataclass(frozen=True, kw_only=True)
class Overall(OfCounts):
    """One value from sums over the classes.

    The formula takes every sum through its second argument, the number of rows included, which lets
    the jackknife update the few terms that a row touches.
    """

    formula: Callable[[ClassCounts, Across], Ratio]


@dataclass(frozen=True, kw_only=True)
class Balanced(OfCounts):
    """A mean of a per-class metric in which each class that has rows counts alike."""

    of: PerClass
    # From the classes' values and a function that takes a plain mean; None for that mean itself.
    formula: Callable[[Floats, Across], Floats] | None = None


@dataclass(frozen=True, kw_only=True)
class Ordinal(Metric):
    """A weighted kappa: 1 minus the observed mean distance over that expected by chance."""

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
