"""A quick look along a line, since among many classes few weights have anything to gain."""

from dataclasses import dataclass

import numpy as np

from classwise._common.arrays import Floats
from classwise._metrics.catalogue import measure
from classwise._metrics.label_kinds import Balanced, PerClass
from classwise._tally.counts.confusion import ClassCounts
from classwise._tuning.goal import Aim
from classwise._tuning.line_search import LineSearch
from classwise._tuning.sample import TuningRows

# With fewer classes, a line's rows crowd on the same rivals, and the exact search is quick anyway.
_MANY_CLASSES = 50


@dataclass(frozen=True)
class Prospects:
    """For a mean over the classes, in time that does not grow with their number.

    The moving class's term is exact. Each rival's is the sum of what its rows would do one by one.
    """

    metric: PerClass
    # Each class's part in the mean and its support, with a last entry for no answer.
    shares: Floats
    support: Floats
    total: float

    @classmethod
    def of(cls, sample: TuningRows, aim: Aim) -> "Prospects | None":
        wanted, support = measure(aim.metric), sample.support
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

    def along(self, line: LineSearch) -> tuple[Floats, Floats]:
        """From one end of a stretch to the other, the mean's gain and that of the class's
        answers. A gain is NaN from where a term is undefined."""
        assert line.stretch is not None
        order, code, sample = line.margins.argsort(), line.code, line.sample
        rows, rival = line.stretch.rows[order], line.rival[order]
        won = np.count_nonzero(line.margins <= line.log_weight)
        actual, mass = sample.actual[rows], sample.mass[rows]
        predicted, tp = line.stretch.totals[:2]

        def outwards(amounts: Floats) -> Floats:
            return np.concatenate([amounts[:won][::-1].cumsum()[::-1], amounts[won:].cumsum()])

        mass[:won] *= -1
        taken = outwards(mass)
        # The class and the rivals side by side, after the change and as they are.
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
        return own + outwards(rivals), taken
