import re

import numpy as np
import pytest
from scipy import stats
from support import EXAMPLES, codes, made_up, text_of

import classwise as cw


def test_accuracy_that_only_reflects_the_majority():
    result = cw.evaluate_table(EXAMPLES / "imbalanced.csv")
    assert result.findings[0].text == (
        f"Accuracy {513 / 533:.3f} is worse than always answering cat, "
        f"which scores {520 / 533:.3f}."
    )
    assert "macro" in text_of(result, "imbalance")
    assert text_of(result, "never-predicted") == "wolf is never predicted: 0 of 4 found."


def test_always_answering_cat():
    result = cw.evaluate_table(EXAMPLES / "animals_all_cat.csv")
    assert re.search(r"recall of 1 .* precision of 0\.27", text_of(result, "one-answer"))
    assert codes(result)["never-predicted"] == ["dog", "tiger", "wolf"]


@pytest.mark.parametrize(("times", "is_doubted"), [(1, True), (100, False)])
def test_a_lead_over_the_majority_must_exceed_chance(times, is_doubted):
    result = cw.evaluate_matrix(np.array([[55, 5], [32, 8]]) * times, rows="actual")
    assert ("no-better-than-majority" in codes(result)) == is_doubted


@pytest.mark.parametrize("classes", [2, 10, 100])
def test_a_healthy_model_gets_no_warning(classes):
    truth, _, scores = made_up(100 * classes, classes, signal=3.0)
    calibrated = scores**3 / (scores**3).sum(axis=1, keepdims=True)
    assert codes(cw.evaluate(truth, scores=calibrated), "warning") == {}


def test_stray_answers_come_with_the_other_average():
    result = cw.evaluate(list("aaabbb"), [*"aa", "unsure", *"bbb"])
    assert f"{(0.8 + 1 + 0) / 3:.3f}" in text_of(result, "only-predicted")
    assert "no-overlap" in codes(cw.evaluate(["cat", "dog"], ["LABEL_0", "LABEL_1"]))


def test_few_rows_says_how_many_would_do():
    result = cw.evaluate_matrix([[900, 100], [4, 4]], rows="actual")
    assert codes(result)["few-rows"] == ["1"]
    needed = int(re.search(r"about (\d+) rows", text_of(result, "few-rows"))[1])
    low, high = stats.binomtest(needed // 2, needed).proportion_ci(method="wilson")
    assert 0.09 < (high - low) / 2 <= 0.1


def test_overconfidence():
    truth, pred = np.arange(400) % 2, np.arange(400) % 4 > 0
    assert "overconfident" in codes(cw.evaluate(truth, pred, confidence=np.full(400, 0.99)))
    assert "overconfident" not in codes(cw.evaluate(truth, pred, confidence=np.full(400, 0.77)))


def test_a_class_that_ranks_well_points_to_tune():
    result = cw.evaluate_table(EXAMPLES / "digits_b.csv")
    assert codes(result)["try-tuning"] == ["eight", "nine"]


def test_a_column_of_counts_is_pointed_out_but_not_used():
    result = cw.evaluate_table({"actual": list("ab"), "predicted": list("aa"), "count": [9, 1]})
    assert result["accuracy"].value == 0.5
    assert "--count" in text_of(result, "input")


@pytest.mark.parametrize(
    ("options", "is_missed"),
    [
        ({"ignore": "Wolf"}, True),
        ({"rename": {"Wolf": "dog"}}, True),
        ({"ignore": "wolf"}, False),
        ({"ignore": -100}, False),
        ({"rename": {"Wolf": "wolf"}}, False),
    ],
)
def test_an_option_that_misspells_a_class(options, is_missed):
    result = cw.evaluate_table(EXAMPLES / "animals.csv", **options)
    assert ('"Wolf" does not match the class "wolf"' in str(result)) == is_missed
    assert ("similar-labels" in codes(result)) == is_missed
