"""Metrics of a model that may abstain: how much it answers, and how well."""

from dataclasses import dataclass, replace

import numpy as np

from classwise._metrics.kinds import PerClass, Ratio
from classwise._metrics.per_class import recall
from classwise._metrics.registry import Measure, Metric, register
from classwise._tally.counts.confusion import ClassCounts, Confusion


@dataclass(frozen=True, kw_only=True)
class OfAnswers(Metric):
    """A share of a class's rows, or of all rows, that depends on which of them were answered.

    The rows are counted again so that `share` gives it, and it takes that share's intervals.
    """

    share: PerClass
    # Whether a hit must be right, or only answered.
    needs_right: bool
    also_by_class: bool = True

    def recounted(self, confusion: Confusion, of: Measure) -> Confusion:
        """Recount so that each answered row is a hit. For an overall figure, pool the classes."""
        size = confusion.size if of.per_class else 1
        actual = confusion.actual if of.per_class else np.zeros(len(confusion.cells), np.intp)
        predicted = np.where(confusion.predicted < confusion.size, actual.astype(np.intp), size)
        keys = {**confusion.design, "actual": actual, "predicted": predicted}
        if self.needs_right:
            keys["right"] = confusion.is_right.astype(np.intp)
        return replace(confusion, cells=replace(confusion.cells, keys=keys), size=size)


@dataclass(frozen=True, kw_only=True)
class _OfWrongAnswers(OfAnswers):
    def recounted(self, confusion: Confusion, of: Measure) -> Confusion:
        """Recount the rows so that only those with a wrong answer count as answered."""
        predicted = np.where(confusion.is_right, confusion.size, confusion.predicted)
        cells = replace(confusion.cells, keys={**confusion.cells.keys, "predicted": predicted})
        return super().recounted(replace(confusion, cells=cells), of)


# The default gate tests this. It is not offered by name, being answer_rate less accuracy.
WRONG_ANSWERS = Measure(
    _OfWrongAnswers(
        name="wrong_answers",
        title="wrong answers",
        meaning="The share of rows that got an answer, and a wrong one.",
        better="lower",
        share=recall,
        needs_right=False,
    )
)


def _right_of_answered(c: ClassCounts) -> Ratio:
    return Ratio(c.tp, c.predicted, "no row is answered")


answer_rate = register(
    OfAnswers(
        name="answer_rate",
        title="answer rate",
        meaning="The share of rows, or of a class's rows, on which the model did not abstain.",
        share=recall,
        needs_right=False,
    )
)
answered_accuracy = register(
    OfAnswers(
        name="answered_accuracy",
        title="answered accuracy",
        meaning="Of the answered rows, of all classes or of one, the share that are right.",
        share=PerClass(name="right_of_answered", title="", meaning="", formula=_right_of_answered),
        needs_right=True,
    )
)
