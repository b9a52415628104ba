import numpy as np
import pytest
from support import EXAMPLES, near

import classwise as cw

ANIMALS = cw.evaluate_table(EXAMPLES / "animals.csv")


@pytest.mark.parametrize(
    ("condition", "passes"),
    [
        ("recall[cat]>=0.6", True),
        (" recall[cat] > .6", False),
        ("recall[cat]==0.6", True),
        ("recall[cat].low>=0.6", False),
        ("recall[cat].high>=0.6", True),
        ("recall[*]>=0.25", True),
        ("recall[*]>=0.3", False),
        ("f0.5[cat]<0.52", True),
        ("macro_auc>=0", False),
    ],
)
def test_conditions(condition, passes):
    check = ANIMALS.check(condition)
    assert check.passed is bool(check) is passes


def test_any_label_can_be_named(command):
    labels = ["a>=1]", "x, y"]
    assert cw.evaluate(labels, labels).check("recall[a>=1]]>=1").passed
    command(
        "check",
        "animals.csv",
        "--rename",
        '"cat=x, y"',
        "--require",
        "recall[x, y]>=0.6,accuracy>0.4",
    )


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("macro_fl>=0.6", 'mean "macro_f1"'),
        ("recall[cot]>=0.6", 'mean "cat"'),
        ("recall>=0.6", "Name a class"),
        ("accuracy[cat]>=0.6", "takes no class"),
        ("accuracy>=80", "between 0 and 1"),
        ("accuracy>=nan", "Cannot read"),
        ("accuracy", "Cannot read"),
        ("accuracy>=__import__('os').getpid()", "Cannot read"),
        ([], "nothing to check"),
    ],
)
def test_a_mistake_is_never_a_pass(condition, message):
    with pytest.raises(cw.InputError, match=message):
        ANIMALS.check(condition)


def test_the_default_gate(command):
    text = command.text("check", "digits_b.csv", "--baseline", "digits_a.csv", status=1)
    assert '"nine" is no longer predicted; the baseline found 17 of 20' in " ".join(text.split())
    assert command.json("check", "digits_c.csv", "--baseline", "digits_a.csv")["passed"] is True


@pytest.mark.parametrize(("found", "passes"), [(4, True), (5, False)])
def test_a_lost_class_fails_from_five_found_rows(found, passes):
    truth = np.repeat([0, 1, 2], [200, 200, 6])
    old, new = truth.copy(), np.where(truth == 2, 0, truth)
    old[400 + found :], old[:found] = 0, 1
    conditions = cw.compare(cw.evaluate(truth, old), cw.evaluate(truth, new)).check().conditions
    assert conditions[-1].passed is passes


def test_max_drop_is_absolute_and_in_the_metrics_direction():
    truth = [0] * 10 + [1] * 10
    old, new = ([0] * hits + [1] * (20 - hits) for hits in (8, 7))
    change = cw.compare(cw.evaluate(truth, old), cw.evaluate(truth, new))
    assert change.check(max_drop={"recall[0]": 0.1}).passed
    assert not change.check(max_drop="recall[*]=0.09").passed
    (rise,) = change.check(max_drop={"fpr[1]": 0.05}).conditions
    assert (rise.value, rise.passed) == (near(0.1), False)


def test_usage(command):
    assert "--require" in command.refusal("check", "animals.csv")
    assert "--baseline" in command.refusal("check", "animals.csv", "--max-drop", "accuracy=0.1")
    assert "macro_f1=0.01" in command.refusal(
        "check", "animals.csv", "--baseline", "animals.csv", "--max-drop", "accuracy"
    )
