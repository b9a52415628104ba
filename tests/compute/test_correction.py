"""Holm's correction, over the classes and over the candidates."""

from compute.changes import mcnemar, models
from support import near

import classwise as cw


def test_each_class_is_corrected_for_the_classes_that_are_no_clearer():
    broken = [6, 10, 0, 6, 9]
    change = cw.compare(*models(broken))
    recalls = [change["recall", code] for code in range(5)]
    assert [each.p for each in recalls] == near([1 / 32, 1 / 512, 1, 1 / 32, 1 / 256])
    assert [each.p_adjusted for each in recalls] == near([3 / 32, 5 / 512, 1, 3 / 32, 4 / 256])
    assert [each.verdict for each in recalls] == ["unclear", "worse", "unclear", "unclear", "worse"]


def test_a_class_without_rows_is_no_test():
    change = cw.compare(*models([6, 0], classes=[0, 1, 2, 3]))
    assert change["recall", 0].p_adjusted == near(2 * mcnemar(6))


def test_candidates_are_corrected_for_each_other():
    (perfect, first), (_, second) = models([6, 0]), models([0, 8])
    ours, theirs = cw.compare(perfect, first, second).candidates
    assert [each["accuracy"].p_adjusted for each in (ours, theirs)] == near(
        [mcnemar(6), 2 * mcnemar(8)]
    )
    assert [ours["recall", 0].p_adjusted, theirs["recall", 1].p_adjusted] == near(
        [3 * mcnemar(6), 4 * mcnemar(8)]
    )
