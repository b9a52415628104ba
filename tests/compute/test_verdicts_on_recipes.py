"""Different rows, tolerance, and the gate beside stated conditions."""

import math

import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest
from support import codes, near, text_of

import classwise as cw


def of_counts(a, b):
    """From the rows found and missed in each of two classes."""
    truth = ["a"] * sum(a) + ["b"] * sum(b)
    return cw.evaluate(truth, ["a"] * a[0] + ["b"] * (a[1] + b[0]) + ["a"] * b[1])


def test_an_unpaired_recall_joins_two_wilson_intervals():
    d = cw.compare(of_counts((56, 14), (20, 5)), of_counts((48, 32), (30, 9)), unpaired=True)
    old, new = (binomtest(*x).proportion_ci(method="wilson") for x in ((56, 70), (48, 80)))
    low = -0.2 - math.hypot(0.6 - new.low, old.high - 0.8)
    high = -0.2 + math.hypot(new.high - 0.6, 0.8 - old.low)
    change = d["recall", "a"]
    assert (change.value, change.low, change.high) == near((-0.2, low, high), 1e-6)
    assert d.fixed is d.broken is None
    assert "only-counts" not in codes(d)


def test_a_new_mix_is_not_a_worse_model():
    before, after = of_counts((810, 90), (50, 50)), of_counts((90, 10), (450, 450))
    d = cw.compare(before, after, unpaired=True)
    assert d["accuracy"].value == near(0.54 - 0.86)
    assert "to 0.860 (" in text_of(d, "class-mix-changed")
    assert d.check().passed


def test_a_new_mix_does_not_hide_a_worse_model():
    before, after = of_counts((90, 10), (450, 450)), of_counts((810, 90), (20, 80))
    d = cw.compare(before, after, unpaired=True)
    assert d["accuracy"].value > 0
    assert not d.check().passed


def test_more_rows_of_the_same_mix_are_no_change_of_mix():
    d = cw.compare(of_counts((80, 20), (30, 20)), of_counts((800, 200), (300, 200)), unpaired=True)
    assert "class-mix-changed" not in codes(d)


@pytest.mark.parametrize("design", ["weight", "cluster"])
def test_a_mix_that_a_few_heavy_rows_or_clusters_moved_is_no_change_of_mix(design):
    def side(ones):
        """Twenty units of 50 rows, or 20 heavy rows among light ones."""
        truth = (np.arange(1000) < 50 * ones).astype(int)
        weight = np.where(np.arange(1000) % 50, 1e-6, 1)
        given = {"weight": weight, "cluster": np.arange(1000) // 50}[design]
        return cw.evaluate(truth, truth, **{design: given})

    # 10 of 20 against 12 of 20 is well within chance, and against 19 of 20 it is not.
    assert "class-mix-changed" not in codes(cw.compare(side(10), side(12), unpaired=True))
    assert "class-mix-changed" in codes(cw.compare(side(10), side(19), unpaired=True))


def test_the_scale_of_a_saved_sides_weights_changes_no_interval(workspace):
    rng = np.random.default_rng(0)
    truth, weight = rng.choice(3, 600, p=[0.7, 0.2, 0.1]), rng.lognormal(size=600)
    pred, found = np.where(rng.random(600) < 0.8, truth, 0), []
    for scale in (1e-3, 1e3):
        cw.evaluate(truth, pred, weight=scale * weight).save("new.json")
        old = cw.evaluate([0, 1, 2] * 50, [0, 1, 1] * 50, weight=[1, 2] * 75)
        d = cw.compare(old, cw.load("new.json"))
        change = d.to_dict()["comparisons"][0]["at_baseline_mix"]["macro_f1"]
        found.append((change["low"], change["high"]))
    assert found[0] == near(found[1])


def test_every_output_says_why_a_saved_side_is_unpaired(command):
    command("report", "animals.csv", "--output", "old.json")
    sides = "old.json", "animals_more_cats.csv"
    (entry,) = command.json("compare", *sides)["comparisons"]
    assert (
        "the baseline has only counts"
        in {x["code"]: x["text"] for x in entry["findings"]}["only-counts"]
    )
    assert "unpaired, for want of rows" in command.text("compare", *sides, "--brief")
    assert "only-counts" in str(command.json("check", sides[1], "--baseline", sides[0]))


@pytest.mark.parametrize(
    ("tolerance", "fall", "rise"),
    [
        (None, "worse", "better"),
        (0.02, "worse", "better"),
        (0.05, "unclear", "unclear"),
        (0.08, "same", "same"),
    ],
)
def test_tolerance(tolerance, fall, rise):
    """50 of 1,000 rows break, which is -0.05 give or take 0.014."""
    good, bad = of_counts((450, 50), (450, 50)), of_counts((425, 75), (425, 75))
    d = cw.compare(good, bad, tolerance=tolerance)
    assert d["accuracy"].verdict == fall
    assert cw.compare(bad, good, tolerance=tolerance)["accuracy"].verdict == rise
    assert (
        d.check().outcome == {"worse": "failed", "unclear": "inconclusive", "same": "passed"}[fall]
    )


@pytest.mark.parametrize("tolerance", ["-0.01", "nan", "much"])
def test_a_bad_tolerance_is_refused(command, tolerance):
    sides = "animals.csv", "animals_more_cats.csv"
    assert "--tolerance" in command.refusal("compare", *sides, "--tolerance", tolerance)


def test_the_gate_runs_beside_stated_conditions(command):
    check = "check", "animals_all_cat.csv", "--max-drop", "accuracy=0.5"
    stated = command.json(*check, "--baseline", "animals.csv")
    assert [x["condition"] for x in stated["conditions"]] == ["accuracy drops by at most 0.5"]
    assert "gate-would-fail" in [x["code"] for x in stated["findings"]]
    both = command.json(*check, "--baseline", "animals.csv", "--gate", status=1)
    assert both["conditions"][0] == stated["conditions"][0]
    assert "--baseline" in command.refusal(*check[:2], "--gate")


def test_a_saved_recipe_passes_its_retraining_and_fails_a_worse_one(command):
    for (name,), rows in pl.read_csv("digits_runs.csv").group_by("model"):
        rows.drop("model").write_csv(f"{name}.csv")
    for name, candidate, status in (("small", "small_again.csv", 0), ("wide", "small.csv", 1)):
        command("report", f"{name}.csv", "--run", "seed", "--output", "baseline.json")
        for baseline in ("baseline.json", f"{name}.csv"):
            command("check", candidate, "--baseline", baseline, "--run", "seed", status=status)
