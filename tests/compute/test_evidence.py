"""A pass needs evidence: the gate's limits, the losses that accuracy hides, and the class mix."""

import re

import numpy as np
import pytest
from compute.changes import models
from support import codes, near

import classwise as cw


@pytest.fixture(autouse=True)
def _in_a_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def outcomes(check):
    return {each.condition: each.outcome for each in check.conditions if not each.passed}


def from_counts(cells, **options):
    """From the number of rows of each pair of an actual class and an answer."""
    rows = [pair for pair, count in cells.items() for _ in range(count)]
    return cw.evaluate([x[0] for x in rows], [x[1] for x in rows], **options)


def reloaded(result):
    result.save("saved.json")
    return cw.load("saved.json")


def needed(text, unit):
    return int(re.search(rf"About ([\d,]+)\s+{unit}", text)[1].replace(",", ""))


@pytest.mark.parametrize(
    ("broken", "tolerance", "outcome"),
    [([2, 2], None, "passed"), ([3, 2], None, "inconclusive"), ([3, 2], 0.06, "passed")],
)
def test_a_fall_in_accuracy_of_five_points_is_inconclusive(broken, tolerance, outcome):
    check = cw.compare(*models(broken), tolerance=tolerance).check()
    assert (check.outcome, check.passed, bool(check)) == (outcome, *[outcome == "passed"] * 2)


def test_the_rows_that_are_said_to_settle_it_do():
    check = cw.compare(*models([2, 2], rows=15)).check()
    times = -(-needed(check.conditions[0].text, "rows") // 30)
    assert 1 < times < 6
    assert cw.compare(*models([2 * times] * 2, rows=15 * times)).check().outcome == "failed"


def test_an_unclear_comparison_says_how_many_rows_it_needs():
    # McNemar's test has 80% power at (1.96 + 0.84)^2 * 0.1 / 0.02^2 = 1,960 rows.
    change = cw.compare(*models([6, 6], [4, 4], rows=100))
    assert 1_700 < needed(" ".join(str(change).split()), "rows") < 2_600


@pytest.mark.parametrize(("lost", "outcome"), [(5, "passed"), (6, "inconclusive")])
def test_a_class_that_loses_half_its_rows_and_six_is_no_pass(lost, outcome):
    truth = np.repeat(np.arange(20), [200] * 19 + [8])
    new = np.where(np.arange(len(truth)) >= len(truth) - lost, 0, truth)
    check = cw.compare(cw.evaluate(truth, truth), cw.evaluate(truth, new)).check()
    assert check.outcome == outcome
    assert not re.search(r"recall\[19\] not worse +passed", str(check))


def test_two_rows_rule_nothing_out():
    old = reloaded(from_counts({"aa": 90, "ab": 10, "bb": 90, "ba": 10}))
    check = cw.compare(old, from_counts({"aa": 1, "bb": 1})).check()
    assert outcomes(check) == {"accuracy not worse": "inconclusive"}


def test_rows_that_lack_half_of_the_baselines_classes_rule_nothing_out():
    old = from_counts({"aa": 450, "ab": 50, "bb": 450, "ba": 50})
    check = cw.compare(old, from_counts({"aa": 450, "ab": 50}), unpaired=True).check()
    assert outcomes(check) == {"accuracy not worse": "inconclusive"}


def test_noisy_seeds_ask_for_runs():
    truth, place = np.arange(2000) % 2, np.arange(2000) // 2 % 100

    def recipe(*percents):
        return cw.evaluate_runs([cw.evaluate(truth, truth ^ (place >= x)) for x in percents])

    change = cw.compare(recipe(90, 91, 92, 93, 91), recipe(80, 70, 52))
    check = change.check()
    assert check.outcome == "inconclusive"
    assert 3 < needed(check.conditions[0].text, "runs of each model would") < 12
    assert reloaded(change).check().conditions == check.conditions


def test_a_pass_says_what_it_rules_out():
    change = cw.compare(*models([6, 6], [4, 4], rows=100))
    check = change.check()
    assert check.to_dict()["ruled_out"]["accuracy"] == near(-change["accuracy"].low)
    assert "rules out a fall" in str(check)
    assert "rules out a fall" in str(reloaded(check))


def test_an_inconclusive_check_is_one_in_every_format(tmp_path):
    check = cw.compare(*models([3, 2])).check()
    assert reloaded(check).outcome == "inconclusive"
    for suffix in ("txt", "md", "html", "csv"):
        check.save(path := tmp_path / f"check.{suffix}")
        assert "inconclusive" in path.read_text(encoding="utf-8")


def test_a_requirement_adds_to_the_gate_and_a_drop_replaces_it():
    change = cw.compare(*models([20, 20]))
    assert change.check("accuracy>=0.5").outcome == "failed"
    assert change.check("accuracy>=0.5", max_drop="accuracy=0.5").passed
    assert not change.check(max_drop="accuracy=0.5", gate=True).passed


@pytest.mark.parametrize("unpaired", [False, True])
@pytest.mark.parametrize(
    ("blank", "options"), [("?", {"abstain": "?"}), (None, {"missing": "wrong"})]
)
def test_wrong_answers_in_place_of_abstentions_fail(blank, options, unpaired):
    def model(a, b):
        cells = {("a", "a"): 400, ("a", a): 100, ("b", "b"): 400, ("b", b): 100}
        return from_counts(cells, **options)

    old, new = model(blank, blank), model("b", "a")
    change = cw.compare(old, new, unpaired=unpaired)
    for each in (change, reloaded(change)):
        (found,) = (x for x in each.check().conditions if x.condition == "no more wrong answers")
        assert (found.outcome, found.value) == ("failed", near(0.2))
        assert "more-wrong-answers" in codes(each)
        assert "Worse:" in str(each)
    assert "more-wrong-answers" not in codes(cw.compare(old, new, tolerance=0.3))
    perfect = from_counts({"aa": 500, "bb": 500}, **options)
    assert cw.compare(old, perfect, unpaired=unpaired).check().passed


@pytest.mark.parametrize(
    ("new", "fails"), [({"ca": 180}, True), ({"cc": 162, "ca": 18}, False), ({"ca": 2}, False)]
)
def test_a_new_class_fails_if_it_pulls_accuracy_down(new, fails):
    known = {"aa": 450, "ab": 50, "bb": 450, "ba": 50}
    change = cw.compare(from_counts(known), from_counts(known | new), unpaired=True)
    for each in (change, reloaded(change)):
        assert outcomes(each.check()) == ({"accuracy with new classes": "failed"} if fails else {})
        assert ("new-classes" in codes(each)) == ("Worse:" in str(each)) == fails
        assert each.check(max_drop="accuracy=0.01").passed is not fails


# Both recalls fall, from 1 and 0.5 to 17/19 and 0.2, but the easy class grows.
EVEN, EASY = {"aa": 100, "bb": 50, "ba": 50}, {"aa": 170, "ab": 20, "bb": 2, "ba": 8}
AT_EVEN_MIX = (17 / 19 + 0.2) / 2


def test_conditions_take_the_baselines_class_mix():
    change = cw.compare(from_counts(EVEN), from_counts(EASY), unpaired=True)
    for each in (change, reloaded(change)):
        required, dropped = each.check("accuracy>=0.8", max_drop="accuracy=0.01").conditions
        assert (required.passed, required.value) == (False, near(AT_EVEN_MIX))
        assert (dropped.passed, dropped.value) == (False, near(0.75 - AT_EVEN_MIX))


def test_a_baseline_does_not_ease_a_requirement():
    # At the easy mix the accuracy would be 0.975, but it was measured at 0.75.
    change = cw.compare(from_counts(EASY), from_counts(EVEN), unpaired=True)
    assert outcomes(change.check("accuracy>=0.8")) == {"accuracy>=0.8": "failed"}


def test_a_score_metric_cannot_tell_when_the_mix_moved():
    def model(easy, hard):
        return cw.evaluate([0] * easy + [1] * hard, scores=[0.1] * easy + [0.6] * hard)

    change = cw.compare(model(100, 100), model(190, 10), unpaired=True)
    assert change.check(max_drop="log_loss=0.01").outcome == "inconclusive"
    assert change.check(max_drop="macro_auc=0.01").passed


def test_rankings_take_the_first_models_class_mix():
    both = {"even": from_counts(EVEN), "easy": from_counts(EASY)}
    table = cw.rank(both, "accuracy", unpaired=True).table
    assert table.select("name", "value").rows() == [("even", 0.75), ("easy", near(AT_EVEN_MIX))]
    skewed = {"aa": 19, "ab": 1, "bb": 90, "ba": 90}
    change = cw.compare(both["even"], both | {"hard": from_counts(skewed)}, unpaired=True)
    ranked = change.to_dict()["ranking"]["models"]
    assert [each["name"] for each in ranked] == ["even", "hard", "easy"]


def test_a_small_group_stops_the_gate_only_if_it_collapses():
    truth, group = np.arange(1200) % 2, np.arange(1200) // 10

    def check(lost):
        sides = truth, truth ^ (np.arange(1200) < lost)
        return cw.compare(*(cw.evaluate(truth, x, by=group) for x in sides)).check()

    assert check(2).passed
    assert outcomes(check(6))["0: accuracy not worse"] != "passed"


@pytest.mark.parametrize("design", [{"weight": [1, 3] * 500}, {"cluster": np.arange(1000) % 50}])
def test_wrong_answers_are_tested_against_a_saved_sample(design):
    old = from_counts({"aa": 480, "a?": 20, "bb": 480, "b?": 20}, abstain="?", **design)
    new = from_counts({"aa": 480, "ab": 20, "bb": 480, "ba": 20}, abstain="?", **design)
    assert outcomes(cw.compare(reloaded(old), new).check())["no more wrong answers"] == "failed"
