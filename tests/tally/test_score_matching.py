"""Which class each score column belongs to, and what kind the scores are."""

import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn import metrics
from support import codes, made_up, near, text_of

import classwise as cw

TRUTH, PRED, SCORES = made_up(200, 3)
NAMES = np.array(["oak", "elm", "ash"])
AUC = metrics.roc_auc_score(TRUTH, SCORES, multi_class="ovr")


@pytest.mark.parametrize(
    "arguments",
    [
        {"truth": NAMES[TRUTH], "scores": SCORES, "classes": NAMES},
        {"truth": NAMES[TRUTH], "scores": SCORES, "score_classes": NAMES, "classes": sorted(NAMES)},
        {
            "truth": NAMES[TRUTH],
            "scores": pd.DataFrame(SCORES, columns=NAMES),
            "classes": sorted(NAMES),
        },
        {"truth": NAMES[TRUTH], "scores": pd.DataFrame(SCORES, columns=NAMES).add_prefix("p_")},
        {"truth": TRUTH + 1, "scores": SCORES},
        {"truth": TRUTH + 1, "scores": pd.DataFrame(SCORES)},
        {"truth": TRUTH, "scores": pd.DataFrame(SCORES)[[2, 0, 1]]},
        {"truth": TRUTH, "scores": pd.Series(list(SCORES))},
        {"truth": TRUTH, "scores": SCORES, "rename": dict(enumerate(NAMES))},
    ],
)
def test_columns_find_their_classes(arguments):
    assert cw.evaluate(**arguments)["macro_auc"].value == near(AUC)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"truth": NAMES[TRUTH], "scores": SCORES}, "do not say which class"),
        ({"truth": [1, 5], "scores": SCORES[:2]}, "do not say which class"),
        ({"truth": TRUTH, "scores": SCORES, "score_classes": [0, 1]}, "names 2 classes"),
        ({"truth": TRUTH, "scores": SCORES, "score_classes": [0, 1, 7]}, 'no score column.*"2"'),
        ({"truth": TRUTH, "pred": PRED, "scores": SCORES.max(axis=1)}, "confidence="),
        ({"truth": TRUTH, "scores": SCORES * 9, "score_kind": "probability"}, "is no probability"),
    ],
)
def test_ambiguity_is_refused(arguments, message):
    with pytest.raises(cw.InputError, match=message):
        cw.evaluate(**arguments)


SURE = np.eye(3) * 0.7 + 0.1


@pytest.mark.parametrize(
    ("truth", "scores", "options"),
    [
        ([0, 1], [0.1, 0.9], {"rename": {0: "stay", 1: "churn"}}),
        ([1, 2, 3], SURE, {"rename": {3: 2}}),
        ([1, 2, 3], SURE, {"rename": {1: 3, 3: 1}}),
        ([1, 2, 3], SURE, {"rename": {1: "z", 2: "y", 3: "x"}}),
        ([1, 2, 3], SURE, {"ignore": 1}),
        ([1, 2, 3], SURE, {"weight": [1, 1, 0]}),
        ([0, 1, -100], SURE, {"ignore": -100}),
        (list("cab"), SURE, {"rename": {"c": 0, "a": 1, "b": 2}}),
        (list("abc"), SURE, {"classes": list("abc"), "rename": {"b": "a"}}),
        (list("abc"), SURE, {"classes": list("bac"), "rename": {"a": "b", "b": "a"}}),
    ],
)
def test_columns_follow_their_labels_through_renames_and_dropped_rows(truth, scores, options):
    assert cw.evaluate(truth, scores=scores, **options)["accuracy"].value == 1


def test_an_ignored_label_that_may_or_may_not_have_a_column_is_a_question():
    with pytest.raises(cw.InputError, match="score_classes"):
        cw.evaluate([1, 2, 3], scores=SURE, ignore=3)


def test_names_that_are_overridden_by_position_get_a_note():
    result = cw.evaluate([1, 2, 3], scores=pd.DataFrame(SURE, columns=["x", "y", "z"]))
    assert '"x" is "1"' in text_of(result, "input")


@pytest.mark.parametrize(
    "options", [{"score_classes": ["dog", "cat"]}, {"rename": {"0": "dog", "1": "cat"}}]
)
def test_numbered_columns_are_inferred_once_their_classes_are_given(options):
    table = {"label": ["cat", "dog"], "p_0": [0.1, 0.8], "p_1": [0.9, 0.2]}
    assert cw.evaluate_table(table, **options)["accuracy"].value == 1


def test_coarse_rounding_of_many_classes_does_not_explain_any_sum():
    for scores in (np.eye(20) * 0.1, np.eye(20) + np.eye(20)[::-1]):
        assert "raw-scores" in codes(cw.evaluate(np.arange(20), scores=scores))


def test_renamed_classes_add_their_probabilities():
    result = cw.evaluate(TRUTH, scores=SCORES, score_classes=[0, 1, 2], rename={2: 1})
    either = SCORES[:, 1:].sum(axis=1)
    assert result["log_loss"].value == near(metrics.log_loss(TRUTH > 0, either))
    assert result["accuracy"].value == near(np.mean((either > 0.5) == (TRUTH > 0)))


def test_a_single_column_belongs_to_the_later_class_unless_named():
    truth, score = ["no", "yes", "yes", "no"], [0.2, 0.9, 0.4, 0.5]
    result = cw.evaluate(truth, scores=score)
    assert (result["auc[yes]"].value, result["accuracy"].value) == (0.75, 0.75)
    assert codes(result)["single-score"] == ["yes"]
    assert cw.evaluate(truth, scores=pd.Series(score, name="p_no"))["auc[no]"].value == 0.25


def test_a_single_raw_column_leaves_label_metrics_undefined():
    result = cw.evaluate([0, 1, 1, 0], scores=[-2, 3, 0.5, 1])
    assert result["auc[1]"].value == 0.75
    assert np.isnan(result["accuracy"].value)
    assert "AUC" in str(result)
    as_logit = cw.evaluate([0, 1, 1, 0], scores=[-2, 3, 0.5, 1], score_kind="logit")
    assert as_logit["accuracy"].value == 0.75


def significant(values, digits):
    return np.array([[float(f"{x:.{digits}g}") for x in row] for row in values])


@pytest.mark.parametrize(
    ("scores", "kind"),
    [
        (SCORES.round(2), "probability"),
        (SCORES.round(3).astype(np.float32), "probability"),
        (SCORES.astype(np.float16), "probability"),
        (significant(SCORES, 3), "probability"),
        (np.log(SCORES), "log-probability"),
        (np.log(SCORES).round(2), "log-probability"),
        (np.log(SCORES).astype(np.float16), "log-probability"),
        (np.where(np.eye(3)[TRUTH], 0, -np.inf), "log-probability"),
        (SCORES * 0.99, "raw"),
        ((SCORES * 0.99).round(4), "raw"),
        (SCORES * 100, "raw"),
        (np.eye(3)[TRUTH] * 900, "raw"),
        (SCORES.astype(np.float16).astype(str).astype(float), "probability"),
        (special.log_softmax((SCORES * 9).astype(np.float16), axis=1), "log-probability"),
        (np.vstack([SCORES[1:], [[1, 1, 0]]]), "raw"),
    ],
)
def test_score_kind(scores, kind):
    assert cw.evaluate(TRUTH, scores=scores).to_dict()["settings"]["score_kind"] == kind


def test_raw_scores_get_the_auc_either_way():
    logits = np.log(SCORES) + np.random.default_rng(0).normal(size=(200, 1))
    result = cw.evaluate(TRUTH, scores=logits)
    as_given = metrics.roc_auc_score(np.eye(3)[TRUTH], logits)
    assert result["macro_auc"].value == near(as_given)
    assert f"{as_given:.4f}" in text_of(result, "raw-scores")
    assert f"{AUC:.4f}" in text_of(result, "raw-scores")


def test_swapped_columns_are_noticed_even_when_only_two_of_many():
    truth, pred, scores = made_up(500, 10)
    assert "scores-disagree" not in codes(cw.evaluate(truth, pred, scores=scores))
    swapped = cw.evaluate(truth, pred, scores=scores[:, [1, 0, *range(2, 10)]])
    assert codes(swapped)["scores-disagree"] == ["0", "1"]


def test_a_tie_is_no_disagreement():
    result = cw.evaluate([0, 1] * 5, [1] * 10, scores=np.full((10, 2), 0.5))
    assert "scores-disagree" not in codes(result)


def test_a_row_without_scores_is_a_miss_on_request():
    scores = [[0.9, 0.1], [np.nan, np.nan], [0.2, 0.8]]
    result = cw.evaluate([0, 0, 1], scores=scores, missing="wrong")
    assert (result["accuracy"].value, result["auc[0]"].value) == near((2 / 3, 0.5))


@pytest.mark.parametrize("width", [2, 3, 24, 25, 300])
def test_the_first_of_the_highest_scores_is_the_prediction(width):
    scores = np.random.default_rng(width).choice([-np.inf, -1, 0, 2, np.inf], (5000, width))
    result = cw.evaluate(scores.argmax(axis=1), scores=scores, classes=range(width))
    assert result["accuracy"].value == 1
