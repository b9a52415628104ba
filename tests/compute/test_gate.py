"""What the gate looks at, and that it passes nothing that it could not test."""

import math

import numpy as np
import pytest
from compute.changes import mcnemar, models
from support import near, write

import classwise as cw


def failed(check):
    names = [each.condition for each in check.conditions if not each.passed]
    assert check.passed is (not names)
    return names


def test_a_requirement_is_about_the_candidate():
    perfect, worse = models([10, 10])
    fall, *_ = cw.compare(perfect, worse).check("accuracy>=0.9").conditions
    rise, *_ = cw.compare(worse, perfect).check("accuracy>=0.9").conditions
    assert (fall.value, fall.passed, rise.value, rise.passed) == (near(0.8), False, 1, True)


def test_the_command_requires_it_of_the_file_and_not_of_the_baseline(command):
    good, bad = (
        write("good.csv", "label,pred\n" + "a,a\nb,b\n" * 20),
        write("bad.csv", "label,pred\n" + "a,a\nb,a\n" * 20),
    )
    for file, baseline, status, value in ((good, bad, 0, 1), (bad, good, 1, 0.5)):
        arguments = file, "--baseline", baseline, "--require", "accuracy>0.9"
        assert command.json("check", *arguments, status=status)["conditions"][0]["value"] == value


def test_small_losses_in_every_class_fail_on_accuracy_and_macro_f1():
    # Three rows prove nothing about a class (p = 1/4), but thirty do about the model.
    old, new = models([3] * 10)
    assert failed(cw.compare(old, new).check()) == ["accuracy not worse", "macro_f1 not worse"]
    assert cw.compare(new, old).check().passed


def test_a_loss_in_one_class_fails_though_another_class_makes_up_for_it():
    change = cw.compare(*models([0, 0, 15], [15, 0, 0]))
    assert change["accuracy"].value == 0
    assert failed(change.check()) == ["recall[2] not worse"]


@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize(
    "asked", [{}, {"require": "accuracy>0.9"}, {"max_drop": {"accuracy": 0.1}}], ids=str
)
def test_every_candidate_is_checked(place, asked):
    perfect, worse = models([15, 15])
    candidates = {name: worse if at == place else perfect for at, name in enumerate("abc")}
    names = failed(cw.compare(perfect, candidates).check(**asked))
    assert {name.split(":")[0] for name in names} == {"abc"[place]}


def test_a_change_that_cannot_be_tested_fails():
    change = cw.compare(*models([1, 0], cluster=np.zeros(100, int)))
    assert math.isnan(change["accuracy"].p)
    assert "accuracy not worse" in failed(change.check())


@pytest.mark.parametrize("sign", [">=", ">", "<=", "<", "=="])
def test_an_undefined_figure_or_bound_meets_no_requirement(sign):
    result = cw.evaluate([0, 1, 1], [0, 1, 0], classes=[0, 1, 2], cluster=[7, 7, 7])
    for figure in ("recall[2]", "macro_auc", "accuracy.low", "accuracy.high"):
        (condition,) = result.check(f"{figure}{sign}0.5").conditions
        assert math.isnan(condition.value)
        assert not condition.passed


def test_an_undefined_figure_on_either_side_is_no_small_drop():
    scored, plain = cw.evaluate([0, 1], scores=[0.2, 0.7]), cw.evaluate([0, 1], [0, 1])
    for pair in ((scored, plain), (plain, scored)):
        assert not cw.compare(*pair).check(max_drop={"macro_auc": 1}).passed


@pytest.mark.parametrize(
    ("level", "names"), [(0.9, []), (0.95, []), (0.8, ["recall[0] not worse"])]
)
def test_the_gate_corrects_for_its_tests_and_keeps_to_the_level(level, names):
    # Five classes, accuracy and macro F1 make seven tests.
    corrected = 7 * mcnemar(7)
    assert 0.1 < corrected < 0.2
    counts = [7, 0, 0, 0, 0], [0, 0, 4, 3, 0]
    for change in (
        cw.compare(*models(*counts), level=level),
        cw.compare(*models(*counts, level=level)),
    ):
        assert failed(change.check()) == names
        assert f"p={corrected:.3f}" in change.check()._result.tested[2].reason


def test_only_the_side_that_has_runs_is_called_an_average():
    truth = np.arange(60) % 2
    single, *others = (cw.evaluate(truth, truth ^ (np.arange(60) % n == 0)) for n in (5, 7, 9, 11))
    runs = cw.evaluate_runs(others)

    def texts(*sides):
        check = cw.compare(*sides).check("accuracy>0.5", max_drop={"accuracy": 0.5}, gate=True)
        return [each.text for each in check.conditions]

    required, dropped, tested, *_ = texts(runs, single)
    assert "on average" not in required
    assert all("on average over the baseline's runs" in each for each in (dropped, tested))
    assert "on average over the candidate's runs" in texts(single, runs)[1]
    assert "on average over the runs" in texts(runs, runs)[1]
