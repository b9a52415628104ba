"""What a comparison makes of rows, classes and mistakes that only one model has."""

import numpy as np
import pytest
from compute.changes import models
from support import codes, figures, made_up, near

import classwise as cw

ROW = np.arange(120)


@pytest.mark.parametrize(
    ("role", "ours", "theirs"),
    [
        ("weight", 1 + ROW % 5, 10 * (1 + ROW % 5)),
        ("count", 1 + ROW % 5, 1 + ROW % 5),
        ("cluster", ROW // 10, ROW // 10),
        # Other names for the same clusters, of which the first happens to agree.
        ("cluster", ROW // 10, ROW // 10 * 5 % 12),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_an_absent_row_is_an_unanswered_row_of_the_same_design(role, ours, theirs, order):
    truth, old, _ = made_up(120, 3)
    new, is_there = made_up(120, 3, signal=2.5)[1], ROW % 7 != 3
    whole = cw.evaluate(truth, old, id=ROW, **{role: ours})
    absent = cw.evaluate(
        truth[is_there], new[is_there], id=ROW[is_there], **{role: theirs[is_there]}
    )
    blank = cw.evaluate(
        truth, np.where(is_there, new, None), id=ROW, missing="wrong", **{role: ours}
    )
    found, expected = (
        figures(cw.compare(*(whole, other)[::order], missing="wrong").to_dict()["comparisons"][0])
        for other in (absent, blank)
    )
    assert found == near(expected)


@pytest.mark.parametrize("order", [1, -1])
def test_the_declared_order_of_classes_holds_whichever_model_declared_it(order):
    labels = list("abc")
    pair = cw.evaluate(labels, labels, classes=list("cab")), cw.evaluate(labels, labels)
    assert cw.compare(*pair[::order]).to_dict()["comparisons"][0]["classes"] == list("cab")


def test_counts_unlike_weights_must_agree_in_scale():
    pair = (cw.evaluate([0, 1], [0, 1], count=count) for count in ([1, 2], [2, 4]))
    with pytest.raises(cw.InputError, match="different counts"):
        cw.compare(*pair)


def test_an_id_that_both_models_repeat_in_the_same_place_is_refused():
    result = cw.evaluate([0, 1, 1], [0, 1, 0], id=[7, 8, 8])
    with pytest.raises(cw.InputError, match='duplicate id "8"'):
        cw.compare(result, result)


def test_an_absent_row_is_a_miss_without_confidence():
    whole = cw.evaluate([0, 1, 1], [0, 1, 1], confidence=[1, 1, 1], id=[1, 2, 3])
    short = cw.evaluate([0, 1], [0, 1], confidence=[1, 1], id=[1, 2])
    assert cw.compare(whole, short, missing="wrong")["ece"].candidate == near(0)


def test_a_class_of_one_row_can_be_lost():
    change = cw.compare(cw.evaluate([0, 0, 1], [0, 0, 1]), cw.evaluate([0, 0, 1], [0, 0, 0]))
    assert codes(change)["never-predicted"] == ["1"]


def test_the_class_that_fell_furthest_is_named_first():
    assert codes(cw.compare(*models([12, 30, 0, 20])))["class-worse"][:1] == ["1"]


def test_equal_models_in_many_clusters_differ_by_little():
    change = cw.compare(*models([0, 0], rows=200, cluster=np.arange(400) % 100))["accuracy"]
    # The rule of three, were each cluster worth only one row.
    assert -3 / 100 < change.low < 0 < change.high < 3 / 100


def test_rows_that_are_paired_by_id_are_not_said_to_be_paired_by_position():
    result = cw.evaluate([0, 1], [0, 1], id=[7, 8])
    assert "paired-by-position" not in codes(cw.compare(result, result))
