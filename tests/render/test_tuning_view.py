"""A tuning says what was gained and who pays, briefly, and each figure has one interval."""

import re
from functools import cache

import matplotlib.pyplot as plt
import numpy as np
import polars as pl
import pytest
from support import ROOT

import classwise as cw
from classwise._render.html.charts import trade_off_chart
from classwise._results.tuning_summary import tuning_summary

DIGITS = ROOT / "examples" / "data" / "digits_b.csv"
GOALS = {
    "recall": {"recall": {"nine": 0.8}},
    "precision": {"precision": {"one": 0.95}},
    "maximize": {"maximize": "macro_f1"},
    "temperature": {"calibrate": "temperature"},
    "bias": {"calibrate": "bias"},
    "abstaining": {"answered_accuracy": 0.95},
    "answer rate": {"answer_rate": 0.8},
    "protected": {"answer_rate": 0.8, "recall": {"nine": 0.8}},
    "guarantee": {"recall": {"nine": 0.8}, "guarantee": True},
    "costs": {"costs": 1 - np.eye(10) + np.diag([1] * 9, -1) * 9},
}


@cache
def tuned(goal):
    return cw.evaluate_table(DIGITS).tune(**GOALS[goal])


def words(result, **options):
    return " ".join(result.to_text(**options).split())


def page(result, tmp_path):
    result.save(tmp_path / "page.html")
    return (tmp_path / "page.html").read_text(encoding="utf-8")


def patients(ill, well, **options):
    truth = ["ill"] * len(ill) + ["well"] * len(well)
    return cw.evaluate(truth, scores=np.array([*ill, *well]), positive="ill", **options)


@pytest.mark.parametrize("goal", GOALS)
def test_the_digits_take_at_most_30_lines(goal):
    assert len(tuned(goal).to_text().splitlines()) <= 30


def test_all_has_the_tables_that_the_default_leaves_out():
    assert "change in recall" not in words(tuned("recall"))
    assert "change in recall" in words(tuned("recall"), all=True)


def test_between_two_classes_it_counts_who_is_found_and_who_pays():
    result = patients([0.9] * 20 + [0.3] * 20, [0.3] * 25 + [0.1] * 75).tune(recall={"ill": 0.9})
    assert 'finds 40 of 40 rows of "ill" (today 20).' in words(result)
    assert '25 of 100 rows of "well" are wrongly called "ill" (today 0).' in words(result)
    assert tuning_summary(result._result).outcome == "better"


def test_costs_count_who_pays_too():
    costs = {"ill": {"well": 9}, "well": {"ill": 1}}
    result = patients([0.9] * 20 + [0.3] * 20, [0.3] * 25 + [0.05] * 75, costs=costs).tune()
    assert '25 of 100 rows of "well" are wrongly called "ill" (today 0).' in words(result)


def test_among_more_classes_it_names_those_that_lose_rows():
    truth = ["a"] * 20 + ["b"] * 30 + ["c"] * 20
    scores = [[0.4, 0.5, 0.1]] * 27 + [[0.05, 0.9, 0.05]] * 23 + [[0.05, 0.05, 0.9]] * 20
    result = cw.evaluate(truth, scores=scores, classes=["a", "b", "c"]).tune(recall={"a": 0.9})
    assert '7 of 50 other rows are wrongly called "a" (today 0).' in words(result)
    assert 'misses 7 more rows of "b".' in words(result)


def test_abstaining_counts_the_rows_that_go_to_a_person():
    truth, pred = ["a"] * 50 + ["b"] * 50, ["a"] * 50 + ["b"] * 30 + ["a"] * 20
    result = cw.evaluate(truth, pred, confidence=[0.9] * 80 + [0.6] * 20)
    said = words(result.tune(answered_accuracy=0.99))
    assert '20 of 100 rows (20.0%) go to a person, among them 20 of the 50 rows of "b".' in said
    assert "Of the other 80, the rule gets 0 wrong." in said


def test_a_calibration_sets_confidence_beside_accuracy():
    rows = pl.read_csv(DIGITS)
    sure = rows.select("^p_.*$").to_numpy().max(axis=1).mean()
    right = (rows["label"] == rows["pred"]).mean()
    said = words(tuned("temperature"))
    assert f"was {sure:.0%} sure on average and right {right:.0%} of the time." in said
    assert "Now the two match" in said
    assert "No prediction changes." in said
    assert "No prediction changes." not in words(tuned("bias"))


def test_a_calibration_prints_its_biases():
    rule = tuned("bias").rule.to_dict()
    printed = {
        name: float(x) for x, name in re.findall(r'(-?[\d.]+) for "(\w+)"', words(tuned("bias")))
    }
    assert printed == dict(zip(rule["classes"], rule["bias"], strict=True))


def test_a_target_that_new_rows_are_expected_to_miss_is_not_green():
    result = tuned("recall")
    assert result.reached
    assert result.comparison["recall", "nine"].candidate < 0.8
    assert tuning_summary(result._result).outcome == "unclear"
    assert "Reached on these rows only" in words(result)


def test_the_goal_has_one_interval_all_over_the_page(tmp_path):
    (aim,) = tuned("recall").to_dict()["aims"]
    text = " ".join(re.sub("<[^>]+>", " ", page(tuned("recall"), tmp_path)).split())
    assert text.count(f"0.750 [{aim['low']:.3f}, {aim['high']:.3f}]") > 1
    # Wilson's interval for 15 of 20, which ignores the tuning.
    assert not re.search(r"0\.531?(,| to) 0\.(89|888)", text)


def test_precision_is_undefined_until_the_class_is_predicted():
    assert np.isnan(tuned("recall").trade_off["precision"][0])
    assert re.search(r"today 1 0.000 n/a ", words(tuned("recall")))


@pytest.mark.parametrize(
    ("goal", "plot", "target"),
    [
        ("recall", "trade_off", 0.8),
        ("precision", "trade_off", 0.95),
        ("abstaining", "abstention", 0.95),
        ("answer rate", "abstention", 0.8),
    ],
)
def test_plots_mark_the_rule_and_the_goal(goal, plot, target):
    _, ax = plt.subplots()
    getattr(tuned(goal).plot, plot)(ax=ax)
    lines = {each.get_label(): each for each in ax.lines}
    plt.close("all")
    assert "the rule" in lines
    is_upright = goal in ("recall", "answer rate")
    assert list(lines[f"goal: {target}"].get_data()[0 if is_upright else 1]) == [target, target]


def test_the_page_marks_the_goal_and_draws_no_undefined_precision():
    lines = {each.label: each.path for each in trade_off_chart(tuned("recall")._result).lines}
    assert lines["goal"] == "M800 1000 800 0"
    assert lines["the rule"].startswith("M800 ")
    assert not lines["precision of nine"].startswith("M0 ")
