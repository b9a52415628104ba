import numpy as np
import pytest
from render.plots.drawn import cells, ticks

import classwise as cw

COUNTS = [[990, 10, 0], [3, 1, 0], [0, 2, 2]]


@pytest.fixture
def skewed():
    return cw.evaluate_matrix(COUNTS, ["cat", "dog", "wolf"], rows="actual")


def test_actual_classes_are_rows(skewed):
    ax = skewed.plot.matrix()
    assert cells(ax) == [["990", "10", "0"], ["3", "1", "0"], ["0", "2", "2"]]
    assert (ax.get_ylabel(), ax.get_xlabel()) == ("Actual", "Predicted")
    assert ticks(ax.xaxis) == ticks(ax.yaxis) == ["cat", "dog", "wolf"]


def test_a_rare_class_is_shaded_by_its_own_rows(skewed):
    shades = skewed.plot.matrix().images[0].get_array()
    np.testing.assert_allclose(shades, [[0.99, 0.01, 0], [0.75, 0.25, 0], [0, 0.5, 0.5]])


def test_transposing_moves_the_axis_labels_too(skewed):
    ax = skewed.plot.matrix(transpose=True, normalize="actual")
    assert cells(ax)[0] == ["99%", "75%", "0%"]
    assert (ax.get_ylabel(), ax.get_xlabel()) == ("Predicted", "Actual")


@pytest.mark.parametrize(
    ("normalize", "dog"), [("actual", "25%"), ("predicted", "8%"), ("all", "<0.1%")]
)
def test_shares(skewed, normalize, dog):
    assert cells(skewed.plot.matrix(normalize=normalize))[1][1] == dog


def test_hidden_classes_are_summed_so_that_rows_add_up(skewed):
    ax = skewed.plot.matrix(classes="dog")
    assert ticks(ax.xaxis) == ["dog", "(others)"]
    assert cells(ax) == [["1", "3"], ["12", ""]]
    assert "1 of 3 classes, 2 hidden" in ax.get_title()


def test_weights_stray_labels_and_missing_answers():
    r = cw.evaluate(list("aabb"), ["a", None, "b", "z"], weight=[1.5, 2, 3, 4], missing="wrong")
    ax = r.plot.matrix()
    assert ticks(ax.xaxis) == ["a", "b", "z", "(no answer)"]
    assert cells(ax)[:2] == [["1.5", "0", "0", "2"], ["0", "3", "4", "0"]]


def test_many_stray_answers_share_a_column():
    r = cw.evaluate(["a"] * 50 + ["b"], [f"guess {i}" for i in range(50)] + ["b"])
    assert cells(r.plot.matrix()) == [["0", "0", "50"], ["0", "1", "0"]]


def test_twenty_thousand_classes_show_the_weakest():
    truth = np.arange(20_000).repeat(2)
    pred = np.where(truth % 1000 == 7, truth + 1, truth)
    pred[0] = 7
    ax = cw.evaluate(truth, pred).plot.matrix()
    assert ticks(ax.yaxis) == [*map(str, range(7, 20_000, 1000)), "(others)"]
    assert "the 20 weakest of 20,000 classes, 19,980 hidden" in ax.get_title()


def test_one_class(skewed):
    ax = skewed.plot.one_class("dog")
    assert [[text.split()[0] for text in row] for row in cells(ax)] == [["1", "3"], ["12", "992"]]
    assert "missed" in cells(ax)[0][1]
    assert "recall 0.250, precision 0.077" in ax.get_title()
