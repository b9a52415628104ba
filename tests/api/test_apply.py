"""A saved rule on rows without truth."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import softmax
from support import near, write

import classwise as cw
from classwise._inputs.tables import delimited

ROWS = ''',id,note,note,prediction,p_dog,p_cat
0,007,"a, ""b""",=1+1,old,0.60,0.40
1,1e3,,NA,old,.9,.1
'''


def rule(**parts):
    plain = {"kind": "rule", "format": 2, "classes": ["cat", "dog"], "score_kind": "probability"}
    return "--rule", write("rule.json", json.dumps(plain | parts))


def test_the_rows_stay_as_they_were(command):
    text = command.text("apply", write("new.csv", ROWS), *rule(weights=[2, 1]))
    text = re.sub(r'classwise_reading,|"{.*}",', "", text)
    assert text == (
        ",id,note,note,prediction (input),p_dog,p_cat,prediction\n"
        '0,007,"a, ""b""",=1+1,old,0.60,0.40,cat\n1,1e3,,NA,old,.9,.1,dog\n'
    )


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_calibrated_and_abstaining_in_pieces(command, monkeypatch, suffix):
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 2000)
    logits = np.random.default_rng(0).normal(0, 3, (300, 2))
    pd.DataFrame(logits, columns=["logit_cat", "logit_dog"]).to_csv("new.csv", index_label="id")
    ruled = rule(weights=[1, 1], score_kind="logit", temperature=2, abstain_below=0.7)
    command("apply", "new.csv", *ruled, "--output", f"out.{suffix}")
    out = getattr(pl, f"read_{suffix.replace('jsonl', 'ndjson')}")(f"out.{suffix}")
    shares = softmax(logits / 2, 1)
    assert out["id"].cast(int).to_list() == list(range(300))
    assert out["logit_dog"].to_numpy() == near(logits[:, 1])
    assert out["calibrated_dog"].to_numpy() == near(shares[:, 1])
    expected = np.where(shares.max(1) < 0.7, None, np.array(["cat", "dog"])[shares.argmax(1)])
    assert out["prediction"].to_list() == list(expected)


def test_a_threshold_and_missing_scores(command):
    ruled = *rule(score_kind="raw", threshold=50, positive="cat"), "--scores", "marker"
    file = write("new.csv", "id,marker\n1,50\n2,\n3,49.9\n")
    assert "row 2" in command.refusal("apply", file, *ruled)
    lines = command.text("apply", file, *ruled, "--missing", "wrong").splitlines()
    assert lines[1:] == ["1,50,cat", "2,,", "3,49.9,dog"]
    assert command.text("apply", file, *ruled, "--missing", "drop").count("\n") == 3


def test_a_rule_on_confidence_keeps_the_predictions(command):
    file = write("new.csv", "gold,pred,confidence\ncat,cat,0.7\ndog,cat,0.69\ndog,dog,1\n")
    lines = command.text("apply", file, *rule(abstain_below=0.7)).splitlines()
    assert [line.split(",")[-1] for line in lines] == ["prediction", "cat", "", "dog"]
    overall = command.json("report", file, *rule(abstain_below=0.7))["overall"]
    assert [overall[x]["value"] for x in ("answer_rate", "answered_accuracy")] == near([2 / 3, 1])


def test_lists_of_scores_in_parquet(command):
    pl.DataFrame({"probs": [[0.2, 0.8], None, [0.7, 0.3]]}).write_parquet("new.parquet")
    done = command("apply", "new.parquet", *rule(weights=[1, 1]), "--missing", "wrong")
    assert done.out == 'probs,prediction\n"[0.2,0.8]",dog\n,\n"[0.7,0.3]",cat\n'
    assert '"cat" and "dog"' in done.err


@pytest.mark.parametrize(
    ("rows", "kind", "words"),
    [
        ("p_cat,p_fox\n0.5,0.5\n", "probability", '"fox"'),
        ("p_ant,p_fox\n0.5,0.5\n", "probability", "not named like the rule's classes"),
        ("p_cat,p_dog,p_fox\n0.5,0.25,0.25\n", "probability", '"fox"'),
        ("p_cat,p_dog\n0.5,0.5\n2.5,-1\n", "probability", "row 2"),
        ("p_cat,p_dog\n0.5,0.5\n0.5,0.1\n", "probability", "do not sum to 1"),
        ("p_cat,p_dog\n0.5,0.5\n", "logit", "tuned on logits"),
        ("id,text\n1,a\n", "probability", "--scores"),
        ("p_cat,p_dog\n", "probability", "no rows"),
    ],
)
def test_other_scores_are_refused_and_nothing_is_written(command, rows, kind, words):
    arguments = "apply", write("new.csv", rows), *rule(weights=[1, 2], score_kind=kind)
    assert words in command.refusal(*arguments)
    write("out.csv", "before")
    command.refusal(*arguments, "--output", "out.csv")
    assert Path("out.csv").read_text(encoding="utf-8") == "before"
    assert not list(Path().glob(".*"))


def test_no_input_is_replaced(command):
    file = write("new.csv", ROWS)
    assert "is an input" in command.refusal("apply", file, *rule(weights=[1, 1]), "--output", file)


def test_a_single_score_is_that_of_the_rules_positive_class(command):
    ruled = rule(score_kind="raw", threshold=50, positive="cat")
    file = write("new.csv", "gold,marker\ncat,50\ndog,0\ndog,49\n")
    report = command.json("report", file, *ruled, "--scores", "marker")
    assert report["overall"]["accuracy"]["value"] == 1
    assert cw.evaluate(["cat", "dog"], scores=[50, 49], rule=ruled[1])["accuracy"] == 1


RISKS = "label,risk,score\n" + "fraud,0.9,0.1\nfraud,0.4,0.1\nlegit,0.2,0.9\nlegit,0.1,0.9\n" * 10


def answered(outcome):
    return [line.rpartition(",")[2] for line in outcome.splitlines()[1:5]]


@pytest.mark.parametrize("saving", ["--save-rule", "--output"])
def test_a_rule_reads_the_column_that_it_was_tuned_on(command, saving):
    asked = "--scores", "risk", "--positive", "fraud", "--recall", "fraud=1"
    assert "scores: risk" in command.text("tune", write("a.csv", RISKS), *asked, saving, "r.json")
    ruled = "a.csv", "--rule", "r.json"
    assert answered(command.text("apply", *ruled)) == ["fraud", "fraud", "legit", "legit"]
    assert cw.evaluate_table("a.csv", rule="r.json")["accuracy"].value == 1
    other = command.text("apply", *ruled, "--scores", "score")
    assert answered(other) == ["legit", "legit", "fraud", "fraud"]
    lacking = command("apply", write("b.csv", "score\n0.5\n"), "--rule", "r.json")
    assert 'tuned on "risk", which the file lacks' in lacking.err


def test_a_rule_keeps_the_classes_that_its_columns_were_given(command):
    rows = "label,p_0,p_1,p_2\n" + "2,.8,.1,.1\n0,.1,.8,.1\n1,.1,.1,.8\n2,.5,.3,.2\n" * 10
    asked = "--scores", "p_*", "--score-classes", "2,0,1", "--recall", "2=0.9"
    command("tune", write("a.csv", rows), *asked, "--save-rule", "r.json")
    assert answered(command.text("apply", "a.csv", "--rule", "r.json")) == ["2", "0", "1", "2"]
    assert cw.evaluate_table("a.csv", rule="r.json")["accuracy"].value == 1


def test_a_rule_keeps_the_columns_of_a_prediction_and_its_confidence(command):
    rows = "label,said,sure,confidence\n" + "a,a,.9,.1\nb,b,.9,.1\na,b,.6,.9\nb,a,.6,.9\n" * 10
    asked = "--pred", "said", "--confidence", "sure", "--answered-accuracy", "0.99"
    command("tune", write("a.csv", rows), *asked, "--save-rule", "r.json")
    assert answered(command.text("apply", "a.csv", "--rule", "r.json")) == ["a", "b", "", ""]


@pytest.mark.parametrize("columns", ["risk", {"scores": "risk"}, {"pred": []}, {"truth": ["a"]}])
def test_broken_columns_are_refused(command, columns):
    with pytest.raises(cw.InputError, match="not a whole rule"):
        cw.load(rule(weights=[1, 1], columns=columns)[1])


@pytest.mark.parametrize("column", ["risk", "model_dog"])
@pytest.mark.parametrize("parts", [{"weights": [1, 1]}, {"threshold": 0.5, "positive": "cat"}])
def test_a_lone_column_keeps_the_class_that_it_was_tuned_for(command, column, parts):
    ruled = rule(classes=["dog", "cat"], columns={"scores": [column]}, **parts)
    write("new.csv", f"y_true,{column}\ncat,0.9\ndog,0.2\n")
    lines = command.text("apply", "new.csv", *ruled).splitlines()
    assert [line.split(",")[-1] for line in lines[1:]] == ["cat", "dog"]
    assert command.json("report", "new.csv", *ruled)["overall"]["accuracy"]["value"] == 1
    assert list(cw.load("rule.json").apply(pd.read_csv("new.csv")[column])) == ["cat", "dog"]


@pytest.mark.parametrize("names", [["b", "a"], ["a"], ["b"]])
def test_the_tuned_columns_are_known_by_name(command, names):
    ruled = rule(weights=[1, 1], columns={"scores": ["a", "b"]})
    table = pd.DataFrame({"a": [0.9, 0.2], "b": [0.1, 0.8]})
    table.to_csv("new.csv", index=False)
    text = command.text("apply", "new.csv", *ruled, "--scores", ",".join(names))
    assert text.endswith("0.1,cat\n0.2,0.8,dog\n")
    assert list(cw.load("rule.json").apply(table[names])) == ["cat", "dog"]
    assert cw.load("rule.json").probabilities(table[names]) == near(table.to_numpy())


def test_a_lone_score_that_is_not_the_thresholds_own(workspace):
    saved = cw.load(rule(threshold=0.3, positive="cat")[1])
    with pytest.warns(UserWarning, match='read as the score of "dog"'):
        assert list(saved.apply([0.9])) == ["dog"]
    assert list(saved.apply([0.9], classes="cat")) == ["cat"]


@pytest.mark.parametrize(
    ("tuned_on", "scale", "stated"),
    [("logit", 1, None), ("log-probability", 1, None), ("probability", 100, "probability")],
)
def test_bare_scores_on_another_scale_are_refused(workspace, tuned_on, scale, stated):
    saved = cw.load(rule(threshold=0, positive="dog", score_kind=tuned_on)[1])
    with pytest.raises(cw.InputError, match="score_kind"):
        saved.apply(np.linspace(0, scale, 40), score_kind=stated)


def test_the_hint_names_the_kind_that_the_rule_was_tuned_on(command):
    write("new.csv", "y_true,p_dog\ncat,-2.3\ndog,-0.1\n")
    ruled = rule(weights=[1, 1], score_kind="log-probability")
    assert "--score-kind log-probability" in command.refusal("report", "new.csv", *ruled)


@pytest.mark.parametrize("kind", ["logit", "raw"])
def test_one_of_two_scores_that_does_not_give_the_other(command, kind):
    ruled = rule(threshold=1, positive="dog", score_kind=kind, columns={"scores": ["a", "b"]})
    write("new.csv", "a,b\n-3,-5\n")
    assert 'both "a" and "b"' in command.refusal("apply", "new.csv", *ruled, "--scores", "a")
