"""No decision rests on a doubtful reading, and a sound reading stops none."""

import json
import re
import warnings

import numpy as np
import pandas as pd
import pytest
from support import ROOT, codes, near

import classwise as cw
from classwise._common.findings import FINDINGS

ROW = np.arange(200)
TRUTH = np.where(ROW % 2, "b", "a")
OTHER = np.where(ROW % 2, "a", "b")
# Right in 180 of the 200 rows, and wrong in both classes.
PRED = np.where(ROW % 20 < 2, OTHER, TRUTH)
P_B = np.where(PRED == "b", 0.6, 0.1) + ROW / 1000
SOUND = {"id": ROW, "label": TRUTH, "pred": PRED, "p_a": 1 - P_B, "p_b": P_B}


def without(*names):
    return {name: column for name, column in SOUND.items() if name not in names}


def labels(**changes):
    return without("p_a", "p_b") | changes


DOUBTFUL = {
    "labels-mismatched": without("pred") | {"p_a": P_B, "p_b": 1 - P_B},
    "repeated-ids": SOUND | {"id": ROW % 20},
    "unused-runs": without("id") | {"seed": ROW // 20},
    "answers-in-text": labels(pred=[f"The answer is {each}." for each in PRED]),
    "no-overlap": labels(pred=np.where(ROW % 3, "x", "y")),
    "similar-labels": labels(label=np.where(ROW % 10 == 4, "a.", TRUTH)),
    "maybe-missing": labels(
        label=np.where(ROW < 50, "NA", TRUTH), pred=np.where(ROW < 50, "NA", PRED)
    ),
    "total-row": labels(label=[*TRUTH[:-1], "Total"]),
    "doubtful-confidence": labels(confidence=P_B),
}
YES_NO = {"a": "No", "b": "Yes"}
CHURN = {
    "Churn": [YES_NO[each] for each in TRUTH],
    "risk": P_B,
    "Partner": np.where(ROW % 3, "Yes", "No"),
    "Dependents": np.where(ROW % 7, "No", "Yes"),
}
NOT_DOUBTFUL = {
    "yes/no features": (CHURN, {"truth": "Churn", "scores": "risk"}),
    "yes/no features, inferred": ({**CHURN, "label": CHURN["Churn"], "score": P_B}, {}),
    "a tree's hard scores": (SOUND | {"p_a": 1.0 * (PRED == "a"), "p_b": 1.0 * (PRED == "b")}, {}),
    "a low threshold": (SOUND | {"p_a": 1 - P_B / 3, "p_b": P_B / 3}, {}),
    "a class named None": (
        labels(label=np.where(TRUTH == "a", "None", "b"), pred=np.where(PRED == "a", "None", "b")),
        {},
    ),
    "one sentence": (labels(pred=["The answer is a.", *PRED[1:]]), {}),
    "some refusals": (labels(pred=np.where(ROW % 10, PRED, "I cannot say.")), {"extract": True}),
    "an option that is not needed today": (SOUND, {"ignore": "x", "abstain": "human"}),
    "a seed for each row": (without("id") | {"seed": ROW}, {}),
}


def shown_codes(document):
    parts = document.get("comparisons", [document])
    return {finding["code"] for each in parts for finding in each.get("findings", ())}


def saved(name, table):
    pd.DataFrame(table).to_csv(name, index=False)
    return name


@pytest.mark.parametrize("code", DOUBTFUL)
def test_a_doubt_stops_every_decision_until_it_is_accepted(code, command):
    file, twin = saved("x.csv", DOUBTFUL[code]), saved("y.csv", DOUBTFUL[code])
    command("report", file, "--output", "x.json")
    decisions = [
        ["check", file, "--require", "accuracy>=0"],
        ["compare", file, twin, "--unpaired"],
        ["compare", "x.json", "x.json"],
        ["check", "x.json", "--baseline", "x.json"],
        ["rank", file, twin, "--unpaired"],
        *[["tune", file, "--recall", "a=0.5"]] * ("p_a" in DOUBTFUL[code]),
    ]
    for words in decisions:
        accepted = re.search(r"--accept (\S+)\.$", command.refusal(*words))[1]
        assert code in accepted.split(",")
        assert code not in shown_codes(command.json(*words, "--accept", accepted))


@pytest.mark.parametrize("code", DOUBTFUL)
def test_a_saved_report_has_the_doubts_of_a_live_one(code, workspace):
    live = cw.evaluate_table(saved("x.csv", DOUBTFUL[code]))
    with pytest.warns(UserWarning, match="accept="):
        live.save("x.json")
    said = []
    for each in (live, cw.load("x.json")):
        with pytest.raises(cw.InputError, match=code) as refusal:
            each.check("accuracy>=0")
        said.append(str(refusal.value))
    assert said[0] == said[1]


@pytest.mark.parametrize("case", NOT_DOUBTFUL)
def test_a_sound_reading_stops_nothing(case, workspace):
    table, options = NOT_DOUBTFUL[case]
    result = cw.evaluate_table(saved("x.csv", table), **options)
    assert result.check("accuracy>=0.75").passed
    assert cw.compare(result, result).check().passed


def test_python_accepts_a_doubt_at_any_step():
    doubtful = cw.evaluate_table(DOUBTFUL["repeated-ids"])
    accepted = cw.evaluate_table(DOUBTFUL["repeated-ids"], accept="repeated-ids")
    assert accepted.to_dict()["settings"]["accept"] == ["repeated-ids"]
    assert "accepted: repeated-ids" in str(accepted)
    decisions = [
        lambda r, **how: r.check("accuracy>=0.5", **how),
        lambda r, **how: r.tune(recall={"a": 0.5}, **how),
        lambda r, **how: cw.compare(r, r, unpaired=True, **how),
        lambda r, **how: cw.rank([r, r], unpaired=True, **how),
    ]
    for decide in decisions:
        for result in (decide(accepted), decide(doubtful, accept="repeated-ids")):
            document = result.to_dict()
            assert '["repeated-ids"]' in json.dumps(document)
            assert "repeated-ids" not in shown_codes(document)
        with pytest.raises(cw.InputError, match=r'accept=\["repeated-ids"\]'):
            decide(doubtful)


def test_accepting_a_finding_does_not_change_the_gate(workspace):
    truth = np.repeat([0, 1, 2], [500, 500, 5])
    lost = np.where(truth == 2, 0, truth)
    change = cw.compare(
        cw.evaluate(truth, truth), cw.evaluate(truth, lost), accept="never-predicted"
    )
    change.save("change.json")
    assert "never-predicted" not in codes(change)
    assert change.check().outcome == cw.load("change.json").check().outcome == "failed"


def test_runs_accept_their_own_findings():
    runs = {"truth": np.tile(TRUTH, 2), "pred": np.tile(PRED, 2), "run": np.repeat([0, 1], 200)}
    assert "few-runs" in codes(cw.evaluate(**runs))
    assert "few-runs" not in codes(cw.evaluate(**runs, accept="few-runs"))


def test_weights_on_one_side_stop_a_comparison():
    plain, weighted = cw.evaluate(TRUTH, PRED), cw.evaluate(TRUTH, PRED, weight=1 + ROW % 3)
    with pytest.raises(cw.InputError, match="weight"):
        cw.compare(plain, weighted, unpaired=True)


def test_a_report_leads_with_its_doubt_and_tells_a_program(command):
    file = saved("x.csv", DOUBTFUL["repeated-ids"])
    for brief in ([], ["--brief"]):
        printed = command("report", file, *brief)
        assert (printed.out[:30], printed.err) == ("! 200 rows have only 20 ids in", "")
    for output in (["--format", "json"], ["--format", "csv"], ["--output", "r.json"]):
        assert "only 20 ids" in command("report", file, *output).err
    assert not command("report", file, "--format", "json", "--accept", "repeated-ids").err
    with pytest.warns(UserWarning, match="only 20 ids"):
        cw.evaluate_table(file).flat()
    with warnings.catch_warnings(action="error"):
        assert cw.evaluate_table(SOUND).flat()["accuracy"] == 0.9


def test_an_unknown_code_is_refused(command):
    assert '"repeated-ids"?' in command.refusal("report", "animals.csv", "--accept", "repeated-id")


@pytest.mark.parametrize("scale", [1, 0.3, 50], ids=["probability", "never highest", "raw"])
def test_a_score_that_contradicts_its_guessed_class_is_a_question(scale, command):
    is_fraud = ROW % 4 == 0
    truth, score = np.where(is_fraud, "fraud", "ok"), scale * (0.1 + 0.7 * is_fraud + ROW / 2000)
    file = saved("x.csv", {"label": truth, "score": score})
    for words in (["report"], ["errors"], ["compare", file], ["tune", "--recall", "fraud=0.9"]):
        assert "--positive fraud" in command.refusal(*words, file)
    assert command.json("report", file, "--positive", "fraud")["overall"]["macro_auc"]["value"] == 1
    assert cw.evaluate(truth, scores=scale - score)["macro_auc"].value == near(1)


def test_a_score_that_says_nothing_bears_out_no_guess():
    with pytest.raises(cw.InputError, match="positive="):
        cw.evaluate(TRUTH, scores=np.full(200, 0.3))
    assert cw.evaluate(ROW % 2, scores=np.full(200, 0.3))["macro_auc"].value == 0.5


def test_every_finding_is_declared():
    source = "".join(each.read_text(encoding="utf-8") for each in (ROOT / "src").rglob("*.py"))
    used = set(re.findall(r'(?:Finding|InputWarning)\(\s*"([a-z-]+)"', source))
    assert len(used) > 50
    # A check draws its failed conditions as it does warnings.
    assert used - FINDINGS.keys() <= {"failed", "inconclusive"}
    assert [code for code in FINDINGS if source.count(f'"{code}"') < 2] == []
