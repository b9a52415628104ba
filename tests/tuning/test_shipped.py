"""A model as it ships: a rule on each side, the output of apply, and a budget of answers."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit, softmax
from support import near

import classwise as cw

RNG = np.random.default_rng(0)
NAMES = ["ant", "bee", "cat"]
LOGITS = RNG.normal(0, 2, (600, 3))
SHARES = softmax(LOGITS, 1)
TRUTH = np.array(NAMES)[(SHARES.cumsum(1) < RNG.random((600, 1))).sum(1)]
TOP = np.array(NAMES)[SHARES.argmax(1)]
RISK = expit(RNG.normal(-1.5, 1.5, 600))
ILL = (RNG.random(600) < RISK).astype(int)


def saved(name, **columns):
    pd.DataFrame({"id": range(600), **columns}).to_csv(name, index=False)
    return name


def by_class(prefix, values):
    return {f"{prefix}{name}": values[:, at] for at, name in enumerate(NAMES)}


SETS = ["|".join(np.array(NAMES)[row]) for row in RNG.random((600, 3)) < expit(LOGITS)]
THREE = {"label": TRUTH, "pred": TOP, "confidence": SHARES.max(1), **by_class("p_", SHARES)}
MARKER = {"label": np.array(["well", "ill"])[ILL], "marker": 10 * logit(RISK) + 50}
CASES = {
    "weights": (THREE, "--precision ant=0.97"),
    "calibrated": (THREE, "--calibrate bias --answer-rate 0.7 --recall bee=0.9"),
    "logits": (
        {"label": TRUTH, **by_class("z", LOGITS)},
        "--scores z* --score-classes ant,bee,cat --score-kind logit --recall cat=0.9",
    ),
    "raw": (MARKER, "--scores marker --positive ill --recall ill=0.9"),
    "lone": (
        {"label": ILL, "risk": RISK},
        "--scores risk --calibrate temperature --answer-rate 0.8",
    ),
    "confidence": (
        {"label": TRUTH, "pred": TOP, "sure": SHARES.max(1)},
        "--confidence sure --answer-rate 0.8",
    ),
    "sets": (
        {"labels": SETS, "pred": TOP, **by_class("p_", expit(LOGITS))},
        "--multilabel --maximize macro_f1",
    ),
}


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize("case", CASES)
def test_what_apply_writes_reads_back(command, case, suffix):
    columns, goal = CASES[case]
    command("tune", saved("in.csv", **columns), *goal.split(), "--save-rule", "rule.json")
    command.text("apply", "in.csv", "--rule", "rule.json", "--output", f"out.{suffix}")
    ruled, read = cw.evaluate_table("in.csv", rule="rule.json"), cw.evaluate_table(f"out.{suffix}")
    assert read.classes == ruled.classes
    assert read.keys() == ruled.keys()
    # The output does not keep whether an answer that was withheld would have been right.
    for key in (x for x in ruled.keys() if case != "confidence" or "ece" not in x):  # noqa: SIM118
        assert read[key].value == pytest.approx(ruled[key].value, nan_ok=True), key
    change = cw.compare(ruled, read)
    assert (change.fixed, change.broken) == (0, 0)


def test_a_missing_answer_is_no_abstention(command):
    command("tune", saved("in.csv", **THREE), "--answer-rate", "0.8", "--save-rule", "rule.json")
    command.text("apply", "in.csv", "--rule", "rule.json", "--output", "out.csv")
    out = pd.read_csv("out.csv")
    assert out.abstained.sum() == 120
    assert (out.abstained == out.prediction.isna()).all()
    assert cw.evaluate_table("out.csv", pred="pred")["accuracy"].value == near(
        np.mean(TOP == TRUTH)
    )
    out.loc[out.abstained.idxmin(), "prediction"] = None
    out.to_csv("lost.csv", index=False)
    assert "is empty" in command.refusal("report", "lost.csv")
    out.assign(classwise_reading="[").to_csv("edited.csv", index=False)
    assert "classwise_reading" in command.refusal("report", "edited.csv")


def changed_rows(command, *words):
    (entry,) = command.json("compare", *words)["comparisons"]
    return entry["fixed"] + entry["broken"]


def test_each_side_under_its_own_rule(command):
    for name, shift in (("old", 0), ("new", 1)):
        file = saved(f"{name}.csv", label=ILL, score=expit(logit(RISK) + shift))
        command("tune", file, "--recall", "1=0.9", "--save-rule", f"{name}.json")
    rules = "--baseline-rule", "old.json", "--rule", "new.json"
    assert changed_rows(command, "old.csv", "new.csv", *rules) == 0
    text = " ".join(command.text("check", "new.csv", "--baseline", "old.csv", *rules).split())
    assert "rule old.json" in text
    assert "rule new.json" in text
    cut = cw.load("old.json").threshold
    assert changed_rows(command, "old.csv", "new.csv", "--threshold", str(cut), *rules[2:]) == 0
    assert "--baseline FILE" in command.refusal("errors", "new.csv", *rules)
    command("tune", saved("in.csv", **THREE), "--recall", "ant=0.9", "--save-rule", "other.json")
    assert '"ant"' in command.refusal("compare", "old.csv", "new.csv", rules[0], "other.json")


def test_options_for_each_file(command):
    files = saved("old.csv", label=ILL, risk=RISK), saved("new.csv", label=ILL, z=logit(RISK))
    old = "--scores", "risk", "--score-kind", "probability", "--threshold", "0.2"
    new = "--scores", "z", "--score-kind", "logit", "--threshold", str(logit(0.2))
    assert changed_rows(command, *files, *old, *new) == 0
    command.text("check", "new.csv", "--baseline", "old.csv", *new, *old)
    assert "3 times" in command.refusal("compare", *files, *old, *new, "--threshold", "0.7")
    both = saved("both.csv", label=ILL, a=RISK, b=RISK**2, p_0=1 - RISK, p_1=RISK)
    expected = np.sum((RISK > 0.5) != (RISK**2 > 0.5))
    assert changed_rows(command, both, both, "--scores", "a", "--scores", "b") == expected
    twin = saved("twin.csv", label=ILL, a=RISK, b=RISK**2, p_0=1 - RISK, p_1=RISK)
    assert changed_rows(command, both, twin, "--scores", "p_0", "--scores", "p_1") == 0
    assert "--scores a,b" in command.refusal(
        "compare", both, twin, "--scores", "a", "--scores", "b"
    )


def test_a_budget_answers_the_surest_rows():
    tuning = cw.evaluate(TRUTH, scores=SHARES, score_classes=NAMES).tune(answer_rate=0.8)
    answers, surest = tuning.rule.apply(SHARES), np.argsort(-SHARES.max(1))[:480]
    assert {at for at, x in enumerate(answers) if x is not None} == set(surest)
    accuracy, rate = tuning.to_dict()["aims"]
    assert [accuracy["tuned"], rate["tuned"]] == near([np.mean((TOP == TRUTH)[surest]), 0.8])
    assert accuracy["low"] < SHARES.max(1)[surest].mean() < accuracy["high"]


@pytest.mark.parametrize("guarantee", [False, True])
@pytest.mark.parametrize("calibrate", [None, "bias"])
@pytest.mark.parametrize("recall", [None, 0.6, 0.85])
@pytest.mark.parametrize("is_binary", [False, True])
@pytest.mark.parametrize(("name", "target"), [("answer_rate", 0.7), ("answered_accuracy", 0.6)])
@pytest.mark.usefixtures("workspace")
def test_abstaining_meets_the_other_goals(name, target, is_binary, recall, calibrate, guarantee):
    truth, scores, label = (ILL, RISK, 0) if is_binary else (TRUTH, SHARES, "bee")
    goal = {name: target, "recall": recall and {label: recall}}
    model = cw.evaluate(truth, scores=scores, score_classes=np.unique(truth))
    tuning = model.tune(**goal, calibrate=calibrate, guarantee=guarantee)
    tuning.rule.save("rule.json")
    answers = cw.load("rule.json").apply(scores)
    is_answered, is_right = np.not_equal(answers, None), answers == truth
    found = is_answered.mean() if name == "answer_rate" else is_right[is_answered].mean()
    assert tuning.reached
    assert found >= target + 0.01 * guarantee
    assert is_right[truth == label].mean() >= (recall or 0)
    assert name != "answer_rate" or found < 0.8
    assert "expected on new rows" in tuning.to_text()


@pytest.mark.parametrize(
    ("goal", "words"),
    [
        ({"answer_rate": 0}, "above 0"),
        ({"answer_rate": 80}, "between 0 and 1"),
        ({"answer_rate": 1, "guarantee": True}, "below 1"),
        ({"answer_rate": 0.8, "answered_accuracy": 0.9}, "answered_accuracy"),
        ({"answer_rate": 0.8, "precision": {"ant": 0.9}}, "precision"),
        ({"answer_rate": 0.8, "maximize": "macro_f1"}, "maximize"),
        ({"answer_rate": 0.8, "costs": 1 - np.eye(3)}, "costs"),
        ({"answer_rate": 0.8, "recall": {"ant": 0.9}}, "Abstaining beside recall"),
    ],
)
def test_goals_that_a_budget_refuses(goal, words):
    with pytest.raises(cw.InputError, match=words):
        cw.evaluate(TRUTH, TOP, confidence=SHARES.max(1)).tune(**goal)


def test_two_models_that_rank_alike_answer_alike_at_one_recall():
    random = np.random.default_rng(0)
    odds = random.normal(-2, 1.5, 2000)
    truth = random.random(2000) < 1 / (1 + np.exp(-odds))
    answers = []
    # The second model finds over 80% at a probability of 0.5, and the first far fewer.
    for risk in (1 / (1 + np.exp(-odds)), 1 / (1 + np.exp(-odds - 3))):
        answers.append(cw.evaluate(truth, scores=risk).tune(recall={True: 0.8}).rule.apply(risk))
    assert (answers[0] == answers[1]).all()
    assert answers[0][truth].sum() == np.ceil(0.8 * truth.sum())
