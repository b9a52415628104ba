import re

import pytest

import classwise as cw

# Weights & Biases' rule for metric names. MLflow takes all of these, up to 250 characters.
KEY = re.compile(r"[_a-zA-Z][_a-zA-Z0-9]{0,249}")
NAMES = ["cat", "low_cat", "a b", "a/b", "a_b", "../x", "猫", "犬", "=1+1", "x" * 300, "x" * 301]


def test_every_figure_has_a_key_of_its_own_that_trackers_accept():
    r = cw.evaluate(NAMES * 2, NAMES + NAMES[::-1], metrics=["recall", "f0.5"])
    flat = r.flat(intervals=True)
    assert all(KEY.fullmatch(key) for key in flat)
    assert {type(value) for value in flat.values()} == {float}
    # Two metrics; each class and three averages; a value and two bounds.
    assert len(flat) == 2 * (len(NAMES) + 3) * 3
    assert flat["recall__cat"] == 0.5
    assert flat["recall_low__cat"] == r["recall", "cat"].low


def test_a_key_does_not_depend_on_the_other_classes():
    few, many = (cw.evaluate(names, names).flat() for names in (NAMES[3:8], NAMES))
    assert few.keys() < many.keys()


def test_undefined_figures_are_left_out():
    flat = cw.evaluate(["a", "a", "b"], ["a", "c", "b"], metrics="recall").flat(prefix="val_")
    assert flat == pytest.approx(
        {
            "val_macro_recall": 0.75,
            "val_weighted_recall": 2 / 3,
            "val_micro_recall": 2 / 3,
            "val_recall__a": 0.5,
            "val_recall__b": 1,
        }
    )
