"""A rule holds all that is needed to read its model's output."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from support import near, write

import classwise as cw

TRUTH = ["cat", "dog", "cat", "dog", "cat"]
CONFIDENCE = [0.9, 0.9, 0.6, 0.6, 0.99]
SAID = ["Answer: cat", "It is a dog.", "Answer: dog", "cat", "Answer: unsure"]


def answers(said, name="a.csv", times=20):
    table = pl.DataFrame({"label": TRUTH, "pred": said, "confidence": CONFIDENCE})
    pl.concat([table[: 5 if times > 1 else 4]] * times).write_csv(name)
    return name


@pytest.mark.parametrize("saving", ["--save-rule", "--output"])
@pytest.mark.parametrize(
    ("said", "options"),
    [
        (["cat", "dog", "dog", "cat", "unsure"], []),
        (["0", "1", "1", "0", "unsure"], ["--rename-pred", "0=cat,1=dog"]),
        (["dog", "cat", "cat", "dog", "unsure"], ["--rename-pred", "dog=cat,cat=dog"]),
        (["puss", "dog", "dog", "cat", "unsure"], ["--rename", "puss=cat"]),
        (SAID, ["--extract"]),
        (["dog<cat>", "<dog>", "<dog>", "<cat>", "<unsure>"], ["--extract-pattern", "<(.*)>"]),
    ],
)
def test_answers_are_read_as_in_tuning(command, said, options, saving):
    asked = "--abstain", "unsure", *options, "--answered-accuracy", "0.95"
    command.text("tune", answers(said), *asked, saving, "r.json")
    assert json.loads(Path("r.json").read_text(encoding="utf-8"))["format"] == 3
    expected = ["cat", "dog", None, None, None]
    command.text("apply", "a.csv", "--rule", "r.json", "--output", "out.parquet")
    assert pl.read_parquet("out.parquet")["prediction"].to_list() == expected * 20
    saved = cw.load("r.json")
    assert list(getattr(saved, "rule", saved).apply(CONFIDENCE, pred=said)) == expected
    for report in (
        cw.evaluate_table("a.csv", rule="r.json"),
        cw.evaluate(TRUTH, said, confidence=CONFIDENCE, rule="r.json"),
    ):
        assert [report[x].value for x in ("answer_rate", "answered_accuracy")] == near([0.4, 1])
    never_abstains = cw.evaluate_table(answers(said, "b.csv", 1), rule="r.json")
    assert "unused-option" not in {each.code for each in never_abstains.findings}


@pytest.mark.parametrize(("kind", "shift"), [("logit", -0.5), ("probability", 0.1)])
def test_scores_are_of_the_kind_that_was_stated(command, kind, shift):
    table = pl.DataFrame(0.7 * np.eye(3)[np.arange(60) % 3] + shift, ["s_a", "s_b", "s_c"])
    table.with_columns(label=pl.Series(list("abc") * 20)).write_csv("a.csv")
    asked = "--scores", "s_*", "--score-kind", kind, "--recall", "a=0.9"
    command.text("tune", "a.csv", *asked, "--save-rule", "r.json")
    assert cw.evaluate_table("a.csv", rule="r.json")["accuracy"].value == 1
    assert command.text("apply", "a.csv", "--rule", "r.json").endswith('}",c\n')


def rule(scores, kind, **parts):
    plain = {"kind": "rule", "format": 2, "classes": ["a", "b"], "score_kind": kind}
    own = {"columns": {"scores": scores}, **(parts or {"weights": [1, 1]})}
    return "--rule", write("rule.json", json.dumps(plain | own))


@pytest.mark.parametrize("name", ["apply", "report"])
@pytest.mark.parametrize(
    ("header", "row", "kind"),
    [
        ("l_a,l_b,l_d", "0.1,-2,9", "logit"),
        ("a_score,b_score,d_score", "0.1,-2,9", "logit"),
        ("logit0,logit1,logit2", "0.1,-2,9", "logit"),
        ("p_a,p_b,p_d", "0.6,0.4,0.0", "probability"),
    ],
)
def test_a_score_for_a_new_class_is_refused(command, name, header, row, kind):
    *scores, new = header.split(",")
    line = name, write("a.csv", f"label,{header}\na,{row}\nb,{row}\n"), *rule(scores, kind)
    assert f'has scores in "{new}"' in command.refusal(*line)
    assert command.text(*line, "--scores", ",".join(scores))


def test_a_column_beside_complete_probabilities_is_no_class(command):
    file = write("a.csv", "p_a,p_b,p_value\n0.6,0.4,0.3\n")
    assert command.text("apply", file, *rule(["p_a", "p_b"], "probability")).endswith(",a\n")


def test_a_rule_knows_that_it_is_for_several_labels(command):
    ruled = rule(["p_a", "p_b"], "probability", thresholds=[0.2, 0.8])
    file = write("a.csv", "label,p_a,p_b\na,0.3,0.7\na|b,0.3,0.9\n")
    assert command.json("report", file, *ruled)["overall"]["macro_f1"]["value"] == 1


@pytest.mark.parametrize("reading", [{"truth_file": "a.csv"}, {"extract_pattern": "("}, "extract"])
def test_a_broken_reading_is_refused(workspace, reading):
    with pytest.raises(cw.InputError):
        cw.load(rule(["a", "b"], "probability", weights=[1, 1], reading=reading)[1])
