"""The kinds of metric. Declaring one of a kind gives it values, intervals and tests."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from classwise._common.arrays import Floats, Ints, Mask
from classwise._metrics.registry import Average, Metric, Needs, register
from classwise._tally.counts.confusion import ClassCounts
from classwise._tally.rows.coded import Scores
from classwise._tally.summaries.histograms import ALL_BINS, BinSums

# Sums an array over its classes.
Across = Callable[[Any], Floats]


class Ratio(NamedTuple):
    numerator: Floats
    denominator: Floats
    # Why the denominator would be zero, as a lower-case clause.
    undefined: str
    # Where a zero denominator gives 0 with a note, rather than NaN.
    zero_where: Mask | None = None

    @property
    def value(self) -> Floats:
        value = self.numerator / np.where(self.denominator > 0, self.denominator, np.nan)
        if self.zero_where is None:
            return value
        return np.where(self.zero_where & (self.denominator == 0), 0, value)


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
        is_hit_or_miss = ((row.numerator == 0) | (row.numerator == row.denominator)) & (
            row.denominator >= 0
        )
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
    """A mean distance along a scale, or a weighted kappa: 1 minus its ratio to chance."""

    # From the places of the classes and a mass on each: every place's total distance to the mass.
    formula: Callable[[Floats, Floats], Floats]
    # The distance that a difference of places stands for.
    distance: Callable[[Floats], Floats]
    is_kappa: bool = True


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


class CurveShares:
    """Some curves' positives and negatives in the score bins `at`, from the lowest scores up.

    The last axis is the bin.
    """

    def __init__(self, positives: BinSums, negatives: BinSums, at: slice = ALL_BINS) -> None:
        self.sides, self._at = (positives, negatives), at
        self.positive_mass, self.negative_mass = positives.total, negatives.total

    @cached_property
    def positives(self) -> Floats:
        return self.sides[0].mass(self._at) / self.positive_mass

    @cached_property
    def negatives(self) -> Floats:
        return self.sides[1].mass(self._at) / self.negative_mass

    @property
    def outranked(self) -> Floats:
        """The share of the negatives below each bin, with half of those in it."""
        below: Floats = self.sides[1].mass(self._at) * -0.5
        below += self.sides[1].up_to(self._at)
        below /= self.negative_mass
        return below

    @cached_property
    def found(self) -> Floats:
        """The weight of the positives in each bin and above."""
        return self.sides[0].from_here(self._at)

    @cached_property
    def flagged(self) -> Floats:
        """The weight of all rows in each bin and above; infinite where there are none."""
        flagged: Floats = np.add(self.found, self.sides[1].from_here(self._at), dtype=float)
        flagged[flagged <= 0] = np.inf
        return flagged

    def mean(self, credits: Floats) -> Floats:
        """The positives' mean credit. Plain counts are summed first, so a perfect curve gives 1."""
        weighted = credits * self.sides[0].mass(self._at)
        return np.asarray(weighted.sum(axis=-1, keepdims=True) / self.positive_mass)


@dataclass(frozen=True, kw_only=True)
class CurveMetric(Metric):
    """An area under a curve: the positives' mean credit, which depends on the scores' order."""

    # The credit of a positive in each bin.
    formula: Callable[[CurveShares], Floats]
    # The derivative of the mean by the weight of a bin's positives, and of its negatives, through
    # the change in the credits.
    slopes: Callable[[CurveShares], tuple[Floats, Floats]]
    # The largest error in a credit if the scores in a bin are not all tied.
    error_bound: Callable[[CurveShares], Floats]
    # The credit that a misranked row typically loses. An interval allows for such rows when the
    # test set happens to hold none.
    miss: float
    # The effective sample size from which that allowance is made in full.
    full_size: float = 1
    # How many times its share of the rows one row can move the figure.
    relative_leverage: float = 1
    # Whether the negatives count as much as the positives, however few they are.
    symmetric: bool = False
    # The upward bias of a positive's credit from counting itself, per share of the positives.
    optimism: Callable[[CurveShares], Floats] | None = None
    needs: Needs = "scores"
    averages: tuple[Average, ...] = ("macro", "weighted", "micro")


@dataclass(frozen=True, kw_only=True)
class Pairwise(Metric):
    """A one-vs-one average: a macro average in which the negatives' classes weigh the same."""

    of: CurveMetric
    needs: Needs = "scores"


@dataclass(frozen=True)
class Answers:
    """Some rows' scores, and the column of each row's actual class, or -1."""

    scores: Scores
    actual: Ints

    @property
    def places(self) -> Ints:
        """Where each row's actual class is among all the scores, row after row."""
        width = len(self.scores.scoring.classes)
        return np.arange(0, len(self.actual) * width, width) + self.actual

    def at_actual(self, table: Floats) -> Floats:
        """Each row's entry for its actual class; 0 for a class without a column."""
        own = table.take(self.places, mode="wrap")
        own[self.actual < 0] = 0
        return own


@dataclass(frozen=True, kw_only=True)
class RowMean(Metric):
    """The mean of a term that each row has on its own."""

    formula: Callable[[Answers], Floats]
    # Terms above this count as this, with a note.
    ceiling: float = np.inf
    # How far a typical miss moves a term, as in `CurveMetric`.
    miss: float = 1
    needs: Needs = "probabilities"


@dataclass(frozen=True, kw_only=True)
class Calibration(Metric):
    """The mean over the rows of a function of their bin's accuracy less its confidence."""

    formula: Callable[[Floats], Floats]
    needs: Needs = "confidence"
