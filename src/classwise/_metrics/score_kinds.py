"""The kinds of score metric. Declaring one of a kind gives it values, intervals and tests."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from classwise._common.arrays import Floats, Ints
from classwise._metrics.registry import Average, Metric, Needs
from classwise._tally.rows.coded import Scores
from classwise._tally.summaries.ranks import ScoreHistogram


class RankShares:
    """One class's positives and negatives in each score bin, from the lowest scores up."""

    def __init__(self, ranks: ScoreHistogram) -> None:
        self.ranks = ranks
        self.positive_mass = float(ranks.positives.mass.sum())
        self.negative_mass = float(ranks.negatives.mass.sum())

    @property
    def positives(self) -> Floats:
        return self.ranks.positives.mass / self.positive_mass

    @property
    def negatives(self) -> Floats:
        return self.ranks.negatives.mass / self.negative_mass

    @cached_property
    def found(self) -> Floats:
        """The weight of the positives in each bin and above."""
        return self.ranks.positives.mass[::-1].cumsum()[::-1]

    @cached_property
    def flagged(self) -> Floats:
        """The weight of all rows in each bin and above; infinite where there are none."""
        flagged = self.found + self.ranks.negatives.mass[::-1].cumsum()[::-1]
        return np.where(flagged > 0, flagged, np.inf)


@dataclass(frozen=True, kw_only=True)
class Ranked(Metric):
    """An area under a curve: the positives' mean credit, which depends on the scores' order."""

    # The credit of a positive in each bin.
    formula: Callable[[RankShares], Floats]
    # The derivative of the mean by the weight of a bin's positives, and of its negatives, through
    # the change in the credits.
    slopes: Callable[[RankShares], tuple[Floats, Floats]]
    # The largest error in a credit if the scores in a bin are not all tied.
    error_bound: Callable[[RankShares], Floats]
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
    optimism: Callable[[RankShares], Floats] | None = None
    needs: Needs = "scores"
    averages: tuple[Average, ...] = ("macro", "weighted", "micro")


@dataclass(frozen=True, kw_only=True)
class Pairwise(Metric):
    """A one-vs-one average: a macro average in which the negatives' classes weigh the same."""

    of: Ranked
    needs: Needs = "scores"


@dataclass(frozen=True)
class Answers:
    """Some rows' scores, and the column of each row's actual class, or -1."""

    scores: Scores
    actual: Ints

    def at_actual(self, table: Floats) -> Floats:
        """Each row's entry for its actual class; 0 for a class without a column."""
        return np.where(self.actual < 0, 0, table[np.arange(len(table)), self.actual])


@dataclass(frozen=True, kw_only=True)
class RowMean(Metric):
    """The mean of a term that each row has on its own."""

    formula: Callable[[Answers], Floats]
    # Terms above this count as this, with a note.
    ceiling: float = np.inf
    # How far a typical miss moves a term, as in `Ranked`.
    miss: float = 1
    needs: Needs = "probabilities"


@dataclass(frozen=True, kw_only=True)
class Calibration(Metric):
    """The mean over the rows of a function of their bin's accuracy less its confidence."""

    formula: Callable[[Floats], Floats]
    needs: Needs = "confidence"
