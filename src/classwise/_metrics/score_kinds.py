"""The kinds of score metric. Declaring one of a kind gives it values, intervals and tests."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from classwise._common.arrays import Floats, Ints
from classwise._metrics.registry import Average, Metric, Needs
from classwise._tally.rows.scores import Scores
from classwise._tally.summaries.ranks import Ranks


class RankShares:
    """A rank summary as shares of each side, slot by slot from the lowest scores to the highest."""

    def __init__(self, ranks: Ranks) -> None:
        self.ranks = ranks
        self.own_mass = float(ranks.own.mass.sum())
        self.other_mass = float(ranks.others.mass.sum())

    @property
    def own(self) -> Floats:
        return self.ranks.own.mass / self.own_mass

    @property
    def others(self) -> Floats:
        return self.ranks.others.mass / self.other_mass

    @cached_property
    def found(self) -> Floats:
        """The weight of the own rows in the slot and above."""
        return self.ranks.own.mass[::-1].cumsum()[::-1]

    @cached_property
    def flagged(self) -> Floats:
        """The weight of all rows in the slot and above; infinite where that is none."""
        flagged = self.found + self.ranks.others.mass[::-1].cumsum()[::-1]
        return np.where(flagged > 0, flagged, np.inf)


@dataclass(frozen=True, kw_only=True)
class Ranked(Metric):
    """The mean, over a class's own rows, of a credit that depends on the order of the scores."""

    # The credit of an own row in each slot.
    formula: Callable[[RankShares], Floats]
    # How fast weight that is added to a slot, as own rows and as others, moves the mean by changing
    # the credits.
    slopes: Callable[[RankShares], tuple[Floats, Floats]]
    # How far a credit may be out if the rows of a slot are not tied.
    slack: Callable[[RankShares], Floats]
    # The credit that a misranked row typically loses. An interval allows for such rows when the
    # test set happens to hold none.
    miss: float
    # The independent rows from which such a row is allowed for in full.
    full_size: float = 1
    # How many times its share of the rows one row can move the figure.
    sway: float = 1
    # Whether the other rows have as much say as the own rows, however few they are.
    symmetric: bool = False
    # How much an own row's credit gains from counting the row itself, per share of the own rows.
    optimism: Callable[[RankShares], Floats] | None = None
    needs: Needs = "scores"
    averages: tuple[Average, ...] = ("macro", "weighted", "micro")


@dataclass(frozen=True, kw_only=True)
class Pairwise(Metric):
    """A macro average in which every class has the same weight among the other rows too."""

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
