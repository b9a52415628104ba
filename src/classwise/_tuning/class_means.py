"""A line search for a mean over many classes, in time that does not grow with their number."""

from dataclasses import dataclass

import numpy as np

from classwise._common.arrays import Floats
from classwise._metrics.catalogue import measure
from classwise._metrics.kinds import Balanced, PerClass
from classwise._tally.counts.confusion import ClassCounts
from classwise._tuning.goal import Objective
from classwise._tuning.line_search import LEAST_GAP, LineSearch, within
from classwise._tuning.sample import TuningRows

# With fewer classes, a line's rows crowd on the same rivals, and the exact search is quick anyway.
_MANY_CLASSES = 50


@dataclass(frozen=True)
class Gains:
    """What it does to move the weight just past each row of a bracket, in the order of margins."""

    # The change in the mean, which is NaN from where a term is undefined.
    mean: Floats
    # The change in the mass that the class wins.
    taken: Floats
    margins: Floats
    # How many of the rows the class wins now.
    won: int
    ends: tuple[float, float]

    def best(self, gains: Floats) -> float | None:
        """The log weight of the highest of some gains, if one is positive and splits no tie."""
        start, end = self.ends
        edges = np.concatenate([[start], self.margins, [end]]).clip(start, end)
        gains = np.concatenate([gains[: self.won], [0], gains[self.won :]])
        at = int(np.where(edges[1:] - edges[:-1] >= LEAST_GAP, gains, 0).argmax())
        low, high = edges[at : at + 2]
        if not (gains[at] > 0 and high - low >= LEAST_GAP):
            return None
        return 0.0 if low + LEAST_GAP < 0 < high - LEAST_GAP else float(within(low, high))


@dataclass(frozen=True)
class ClassMean:
    """The moving class's term is exact. A rival's change is the sum of its rows' single changes."""

    metric: PerClass
    # Each class's part in the mean and its support, with a last entry for no answer.
    shares: Floats
    support: Floats
    total: float

    @classmethod
    def of(cls, sample: TuningRows, objective: Objective) -> "ClassMean | None":
        wanted, support = measure(objective.metric), sample.support
        metric, is_mean = wanted.metric, wanted.average in ("macro", "weighted")
        if isinstance(metric, Balanced):
            metric, is_mean = metric.of, metric.formula is None
        members = sample.classes.averaged(support, support)
        if not (is_mean and isinstance(metric, PerClass) and members.sum() >= _MANY_CLASSES):
            return None
        shares = members * (support if wanted.average == "weighted" else 1.0)
        return cls(
            metric, np.append(shares / shares.sum(), 0), np.append(support, 0), support.sum()
        )

    def along(self, line: LineSearch) -> Gains:
        assert line.bracket is not None
        order, code, sample = line.margins.argsort(), line.code, line.sample
        rows, rival = line.bracket.rows[order], line.rival[order]
        won = int(np.count_nonzero(line.margins <= line.log_weight))
        actual, mass = sample.actual[rows], sample.mass[rows]
        predicted, tp = line.bracket.totals[:2]

        def outwards(amounts: Floats) -> Floats:
            return np.concatenate([amounts[:won][::-1].cumsum()[::-1], amounts[won:].cumsum()])

        mass[:won] *= -1
        taken = outwards(mass)
        # The class and the rivals stand side by side, after the change and as they are.
        codes = np.concatenate([np.full(len(rows), code), rival])
        hits = np.concatenate([outwards(mass * (actual == code)), -mass * (actual == rival)])
        after = np.array([[1], [0]])
        counts = ClassCounts(
            tp[codes] + after * hits,
            self.support[codes],
            predicted[codes] + after * np.concatenate([taken, -mass]),
            self.total,
        )
        terms, shares = self.metric.formula(counts).value, self.shares[codes]
        own, rivals = np.where(shares > 0, shares * (terms[0] - terms[1]), 0).reshape(2, -1)
        return Gains(own + outwards(rivals), taken, line.margins[order], won, line.bracket.ends)
