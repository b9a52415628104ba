"""A threshold between two classes, and the positive class."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from support import codes, figures, near, write

import classwise as cw
from classwise._engines import first_pass

TRUTH = ["well", "well", "well", "ill", "ill", "well"]
MARKER = [0, 12, 50, 50, 80, 49.9]


def counts(result, label):
    entry = result.to_dict()["per_class"][label]
    return [entry[key] for key in ("tp", "fp", "fn", "tn")]


@pytest.mark.parametrize(
    ("threshold", "expected"), [(50, [2, 1, 0, 3]), (50.1, [1, 0, 1, 4]), (0, [2, 4, 0, 0])]
)
def test_the_positive_class_is_answered_at_or_above(threshold, expected):
    result = cw.evaluate(TRUTH, scores=MARKER, positive="ill", threshold=threshold)
    assert counts(result, "ill") == expected
    assert result["auc", "ill"].value == near(7.5 / 8)


@pytest.mark.parametrize("threshold", [0.7, 0.3])
def test_a_float32_score_is_at_its_own_spelling(threshold):
    scores = np.array([0.1, threshold], np.float32)
    assert cw.evaluate([0, 1], scores=scores, threshold=threshold)["accuracy"].value == 1


@pytest.mark.parametrize("positive", [0, 1])
def test_two_columns_are_cut_by_the_positive_one(positive):
    own = np.array([0.1, 0.25, 0.3, 0.9])
    scores = np.column_stack([1 - own, own])[:, :: 1 if positive else -1]
    truth = np.where(own >= 0.25, positive, 1 - positive)
    for given, kind, cut in ((scores, None, 0.25), (np.log(scores) + 3, "logit", np.log(1 / 4))):
        options = {"score_kind": kind, "positive": positive, "threshold": cut}
        assert cw.evaluate(truth, scores=given, **options)["accuracy"].value == 1


def test_it_replaces_predictions_whatever_is_wrong_with_them():
    result = cw.evaluate([0, 1, 1], [1, None, 0], scores=[0.1, 0.3, 0.4], threshold=0.3)
    assert result["accuracy"].value == 1
    assert any("replaces the predictions" in each.text for each in result.findings)


def test_a_missing_score_is_no_answer_and_zero_is_a_score():
    options = {"threshold": -1, "missing": "wrong"}
    result = cw.evaluate([1, 1, 0], scores=[0, np.nan, -5], **options)
    assert counts(result, "1") == [1, 0, 1, 1]


def test_only_a_reversed_score_is_called_one():
    rng = np.random.default_rng(0)
    truth = rng.random(400) < 0.2
    marker = rng.normal(40 + 20 * truth, 10)
    assert "labels-mismatched" not in codes(cw.evaluate(truth, scores=marker, threshold=5))
    reversed_ = cw.evaluate(truth, scores=marker, threshold=50, positive=False)
    assert "labels-mismatched" in codes(reversed_)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"truth": [0, 1, 2], "scores": np.eye(3), "threshold": 0.5}, "for two classes"),
        ({"truth": [0, 1, 2], "scores": [1, 2, 3], "threshold": 2}, "for two classes"),
        ({"truth": [0, 1, 2], "pred": [0, 1, 2], "positive": 1}, "for two classes"),
        ({"truth": [0, 1], "pred": [0, 1], "threshold": 0.5}, "there is none"),
        ({"truth": TRUTH, "pred": TRUTH, "positive": "il"}, 'Did you mean "ill"'),
        ({"truth": TRUTH, "scores": MARKER, "positive": "il"}, 'Did you mean "ill"'),
        ({"truth": TRUTH, "scores": MARKER, "threshold": 1, "abstain": "?"}, "abstain="),
        ({"truth": TRUTH, "scores": pd.DataFrame({"p_well": MARKER}), "positive": "ill"}, "p_well"),
        (
            {"truth": [0, 1], "scores": [1, 2], "score_classes": 0, "positive": 1, "threshold": 1},
            'that of "0"',
        ),
    ],
)
def test_refusals(options, words):
    with pytest.raises(cw.InputError, match=words):
        cw.evaluate(**options)


def test_rows_that_are_all_negative():
    result = cw.evaluate(["well"] * 4, scores=[1, 2, 3, 9], positive="ill", threshold=5)
    assert result["specificity", "ill"].value == 0.75


@pytest.mark.parametrize("given", [{"pred": TRUTH[::-1]}, {"scores": MARKER}])
def test_a_tally_waits_for_the_positive_class(given, tmp_path):
    tally = cw.Tally(positive="ill")
    for part in (slice(1), slice(1, 3), slice(3, 6)):
        tally.update(TRUTH[part], **{role: column[part] for role, column in given.items()})
    tally.save(tmp_path / "tally.json")
    whole = cw.evaluate(TRUTH, **given, positive="ill")
    assert figures(cw.load(tmp_path / "tally.json").result().to_dict()) == near(
        figures(whole.to_dict())
    )


def test_the_text_shows_the_positive_class_once(command):
    rows = "".join(f"{label},{value}\n" for label, value in zip(TRUTH, MARKER, strict=True))
    file = write("markers.csv", "y_true,marker\n" + rows)
    options = "--scores", "marker", "--positive", "ILL", "--threshold", 50
    text = command.text("report", file, *options, "--output", "r.json", "--output", "r.html")
    assert [text.count(x) for x in ("sensitivity", "specificity", "PPV", "NPV")] == [1] * 4
    assert "2 of 2 found" in text
    assert "ill from 50 up" in text
    assert str(cw.load("r.json")) == text.strip().replace("--all", "to_text(all=True)")


@pytest.mark.parametrize("most_held", [10, 10_000])
def test_it_meets_the_other_options(command, monkeypatch, most_held):
    monkeypatch.setattr(first_pass, "MOST_HELD_ROWS", most_held)
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"id": range(300), "gold": rng.choice([*"abcx"], 300)})
    table["margin"] = rng.normal(3.0 * (table.gold == "a"), 2)
    table = table.assign(w=rng.random(300), site=table.id % 2, patient=table.id // 3)
    table.drop(columns="gold").to_csv("new.csv", index=False)
    table[["id", "gold"]][::-1].to_csv("gold.csv", index=False)
    options = "--truth-file gold.csv --scores margin --rename a=yes,b=no,c=no --ignore x"
    options += " --positive a --threshold -0.5 --weight w --cluster patient"
    kept = table[table.gold != "x"]
    report = command.json("report", "new.csv", *options.split(), "--by", "site")
    for entry, rows in ((report, kept), (report["groups"]["1"], kept[kept.site == 1])):
        expected = metrics.precision_score(
            rows.gold == "a", rows.margin >= -0.5, sample_weight=rows.w
        )
        assert entry["per_class"]["yes"]["precision"]["value"] == near(expected)
    errors = command.json("errors", "new.csv", *options.split())["errors"]
    assert len(errors) == ((kept.gold == "a") != (kept.margin >= -0.5)).sum()
    (same,) = command.json("compare", "new.csv", "new.csv", *options.split())["comparisons"]
    assert same["per_class"]["yes"]["npv"]["value"] == 0
    command("check", "new.csv", *options.split(), "--require", "sensitivity[yes]>0.8")
