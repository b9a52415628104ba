"""Two ways to get worse that accuracy at the baseline's class mix does not show."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from classwise._common.words import amount, from_to, percent
from classwise._metrics.answers import WRONG_ANSWERS
from classwise._metrics.catalogue import measure
from classwise._results.comparison import PairComparison
from classwise._results.figures import Difference
from classwise._results.naming import all_named, at_mix, on_average
from classwise._results.report import unanswered


class HiddenLoss(NamedTuple):
    # The code of its finding, and the name of its condition in the default gate.
    code: str
    condition: str
    change: Difference
    # Whether it is beyond chance and the tolerance.
    is_clear: bool
    cause: str
    text: str


def hidden_losses(comparison: PairComparison) -> Iterator[HiddenLoss]:
    changes, sides = comparison.hidden_changes, (comparison.baseline, comparison.candidate)
    # Bonferroni's correction, over the groups.
    tests = 1 if comparison.whole is None else len(comparison.whole.groups)
    if (change := changes.get("wrong_answers")) and change.value > 0:
        were, are = (percent(unanswered(x.confusion).sum() / x.counts.total) for x in sides)
        text = (
            f"wrong answers grew {from_to(change.baseline, change.candidate)} of the rows"
            f"{at_mix(comparison, WRONG_ANSWERS)}{on_average(*sides)}, as the model abstains less: "
            f"it leaves {are} of the rows unanswered, against {were}"
        )
        is_clear = comparison.verdict(WRONG_ANSWERS, change, change.p * tests) == "worse"
        names = "more-wrong-answers", "no more wrong answers"
        yield HiddenLoss(*names, change, is_clear, "it abstains less", text)
    if (change := changes.get("with_new_classes")) and change.value < 0:
        counts = comparison.candidate.confusion.row_counts
        new = np.flatnonzero((counts.support > 0) & (comparison.baseline.counts.support == 0))
        text = (
            f"rows of {all_named(comparison.classes, new)}, which the baseline never had, pull "
            f"accuracy down {from_to(change.baseline, change.candidate)} "
            f"({amount(counts.tp[new].sum())} of {amount(counts.support[new].sum())} found)"
        )
        is_clear = comparison.verdict(measure("accuracy"), change, change.p * tests) == "worse"
        names = "new-classes", "accuracy with new classes"
        yield HiddenLoss(*names, change, is_clear, "new rows are missed", text)
