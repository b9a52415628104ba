"""Input that looks like something else gets a warning with the true cause, and clean input none."""

import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn import metrics
from support import PUBLIC, codes, made_up, near, needs_public_data, text_of, write

import classwise as cw
from classwise._tally.counts import raw


def keywords(result, code="labels-mismatched"):
    """The options that a finding prints, as if pasted."""
    return eval("dict({})".format(text_of(result, code).split("pass ")[-1].replace(" and ", ", ")))


def flags(report):
    (text,) = (each["text"] for each in report["findings"] if each["code"] == "labels-mismatched")
    return shlex.split(text.split("pass ")[-1].replace(" and --", " --"))


@pytest.mark.parametrize(
    "numbers",
    [[1, 2, 0], [0, 1, 3, 2, 4], [1, 2, 3, 4], [0, 1, 7], ["c", "a", "b"], np.roll(range(60), 7)],
    ids=["all", "some", "from one", "one stray", "names", "many"],
)
def test_a_model_that_numbers_its_classes_otherwise(numbers):
    truth, pred, _ = made_up(30 * len(numbers), len(numbers), signal=4)
    said = np.array(numbers)[pred]
    result, right = cw.evaluate(truth, said), (truth == pred).mean()
    assert result.findings[0].code == "labels-mismatched"
    assert f"{right:.3f}" in result.findings[0].text
    mended = cw.evaluate(truth, said, **keywords(result))
    assert mended["accuracy"].value == near(right)
    assert "labels-mismatched" not in codes(mended)


def test_small_cycles_tell_together():
    truth = np.arange(200) % 40
    result = cw.evaluate(truth, truth ^ 1)
    assert cw.evaluate(truth, truth ^ 1, **keywords(result))["accuracy"].value == 1


def test_weak_and_random_models_are_not_called_mismatched():
    rng = np.random.default_rng(0)
    for classes, rows in [(2, 30), (2, 20_000), (3, 300), (10, 100), (10, 5000), (300, 900)] * 8:
        # Guesses that lean towards a rare class gain accuracy from any renaming.
        truth, guess = (rng.choice(classes, rows, p=rng.dirichlet([1] * classes)) for _ in "tg")
        twin = np.minimum(truth // 2 * 2 + (rng.random(rows) < 0.7), classes - 1)
        for pred in (guess, twin, np.where(rng.random(rows) < 0.2, truth, guess)):
            assert "labels-mismatched" not in codes(cw.evaluate(truth, pred))


def test_a_few_unlucky_clusters_are_no_mismatch():
    truth = np.repeat([0, 1, 0, 1], 500)
    result = cw.evaluate(truth, 1 - truth, cluster=np.repeat(range(4), 500))
    assert "labels-mismatched" not in codes(result)


@pytest.mark.parametrize("with_pred", ["no", "right", "renumbered"])
def test_score_columns_in_another_order(with_pred):
    truth, pred, scores = made_up(signal=3)
    order = np.array([2, 0, 3, 1])
    said = {"no": None, "right": pred, "renumbered": order.argsort()[pred]}[with_pred]
    result = cw.evaluate(truth, said, scores=scores[:, order])
    mended = cw.evaluate(truth, said, scores=scores[:, order], **keywords(result))
    assert mended["accuracy"].value == near((truth == pred).mean())
    assert mended["macro_auc"].value == near(
        metrics.roc_auc_score(truth, scores, multi_class="ovr")
    )


def test_the_models_score_columns_follow_its_renamed_predictions():
    truth, pred, scores = made_up()
    names = np.array(list("dbca"))
    auc = metrics.roc_auc_score(truth, scores, multi_class="ovr")
    for given in (scores, pd.DataFrame(scores).add_prefix("p_")):
        for said in (pred, None):
            result = cw.evaluate(
                names[truth], said, scores=given, rename_pred=dict(enumerate(names))
            )
            assert result["macro_auc"].value == near(auc)
            assert "unused-option" not in codes(result)


def test_the_printed_flag_can_be_pasted_beside_a_rename(command):
    rows = 'a b,"x,y"\n"x,y",old\nold,A B\n'
    write("f.csv", "y_true,y_pred\n" + rows * 20)
    report = command.json("report", "f.csv", "--rename", "old=new")
    mended = command.json("report", "f.csv", "--rename", "old=new", *flags(report))
    assert mended["overall"]["accuracy"]["value"] == 1


def test_labels_that_a_model_sorts_as_text():
    truth, scores = ["1", "2", "10"] * 2, np.eye(3)[[0, 2, 1] * 2] * 0.7 + 0.1
    result = cw.evaluate(truth, scores=scores)
    assert '"1", "2" and "10"' in text_of(result, "input")
    assert keywords(result, "guessed-order") == {"score_classes": ["1", "10", "2"]}
    assert "guessed-order" not in codes(cw.evaluate(truth, scores=scores[:, [0, 2, 1]]))
    assert "input" not in codes(cw.evaluate(truth, scores=scores, score_classes=["1", "10", "2"]))


@pytest.mark.parametrize("scale", [1, 0.3, 50], ids=["probability", "never highest", "raw"])
def test_a_score_of_the_other_class_shows_in_every_view(command, scale):
    is_first = np.arange(200) % 4 == 0
    score = scale * (0.1 + 0.7 * is_first + np.arange(200) / 2000)
    pd.DataFrame({"label": np.where(is_first, 0, 1), "score": score}).to_csv("f.csv")
    mended = command.json("report", "f.csv", *flags(command.json("report", "f.csv")))
    assert mended["overall"]["macro_auc"]["value"] == 1
    for view in [["report", "--class", "0"]] + [["errors"]] * (scale < 50):
        assert re.search(r"--score-classes\s+0", command.text(*view, "f.csv"))


def test_predictions_in_a_column_that_is_taken_for_the_truth():
    table = {"Class": [0, 0, 0, 0, 1, 1, 1, 1], "Label": [0, 0, 0, 1, 1, 1, 0, 0]}
    table["Score"] = [0.1, 0.2, 0.35, 0.8, 0.9, 0.7, 0.4, 0.3]
    assert 'truth="Class" and pred="Label"' in text_of(cw.evaluate_table(table), "unused-labels")
    assert '"Label"' in text_of(cw.evaluate_table(table, truth="Class"), "unused-labels")
    assert "unused-labels" not in codes(cw.evaluate_table(table, truth="Class", pred="Label"))


def test_a_feature_of_zeros_and_ones_is_only_a_note():
    table = {"label": [0, 1] * 4, "smoker": [0, 0, 1, 1] * 2, "age": range(30, 38)}
    result = cw.evaluate_table(table | {"score": [0.2, 0.6, 0.7, 0.9] * 2})
    assert "unused-labels" in codes(result, "note")
    assert "age" not in text_of(result, "unused-labels")


@pytest.mark.parametrize("column", ["id", "doc_id"])
@pytest.mark.parametrize("most", [10**6, 500], ids=["all", "sampled"])
def test_each_id_once_for_each_filter(column, most, monkeypatch):
    monkeypatch.setattr(raw, "_MOST_HELD", most)
    table = pd.DataFrame({column: [f"q{i % 1000}" for i in range(2000)], "time": range(2000)})
    table = table.assign(task="t", filter=np.repeat(["a", "b"], 1000), label=[0, 1] * 1000, pred=0)
    assert 'Column "filter" tells' in text_of(cw.evaluate_table(table), "repeated-ids")
    assert "repeated-ids" not in codes(cw.evaluate_table(table, cluster=column))
    assert "repeated-ids" not in codes(cw.evaluate_table(table[:1000]))


def test_repeated_ids_in_arrays():
    assert "4 rows have only 3" in text_of(
        cw.evaluate([0, 1] * 2, [0] * 4, id=[7, 8, 9, 7]), "repeated-ids"
    )
    assert "repeated-ids" not in codes(cw.evaluate([0, 1] * 2, [0] * 4, id=["a", None, None, "b"]))
    assert "repeated-ids" not in codes(cw.evaluate([0, 1, 2], [0] * 3, id=[1, 2, 2], ignore=2))


MARGINS = np.linspace(-2, 2, 40)
SHARES = softmax(np.column_stack([-MARGINS, MARGINS]), 1)


@pytest.mark.parametrize(
    ("scores", "kind", "cause"),
    [
        (MARGINS > 0, None, "0 or 1"),
        (SHARES.round(), None, "0 or 1"),
        (SHARES, "logit", "sum to 1"),
        (SHARES[:, 1], "logit", "between 0 and 1"),
        (np.column_stack([1 - MARGINS, MARGINS]), None, "outside"),
        (100 * SHARES, None, "percentages"),
        (SHARES, None, None),
        (MARGINS, "logit", None),
        (np.log(SHARES), "logit", None),
    ],
)
def test_scores_of_another_kind(scores, kind, cause):
    tally = cw.Tally(score_kind=kind)
    for half in (slice(20), slice(20, 40)):
        tally.update(MARGINS[half] > 0, scores=scores[half])
    for result in (cw.evaluate(MARGINS > 0, scores=scores, score_kind=kind), tally.result()):
        assert ("misread-scores" in codes(result, "warning")) == (cause is not None)
        assert cause is None or cause in text_of(result, "misread-scores")


def test_one_batch_of_hard_scores_is_not_all():
    tally = cw.Tally()
    tally.update([0, 1], scores=[0.0, 1.0])
    tally.update([0, 1], scores=[0.3, 0.6])
    assert "misread-scores" not in codes(tally.result())


@pytest.mark.parametrize(
    ("labels", "suspect"),
    [
        ([0, 1, 2, 255], 255),
        ([0, 2, 8, 13, 255], 255),
        ([*range(150), 255], 255),
        ([-100, 0, 1], -100),
        ([-1, 0, 1, 2], -1),
        ([1, 2, 3, 99], 99),
        ([0, 255], None),
        ([0, 128, 255], None),
        ([-1, 0, 1], None),
        ([-2, -1, 0, 1, 2], None),
        (range(256), None),
    ],
)
def test_a_value_for_no_data(labels, suspect):
    result = cw.evaluate(list(labels), list(labels))
    assert codes(result).get("maybe-missing") == (suspect and [str(suspect)])
    assert "maybe-missing" not in codes(
        cw.evaluate(list(labels), list(labels), classes=list(labels))
    )


def test_underconfidence():
    truth, pred = np.arange(400) % 2, np.arange(400) % 4 > 0
    assert "underconfident" in codes(cw.evaluate(truth, pred, confidence=np.full(400, 0.55)))
    assert "underconfident" not in codes(cw.evaluate(truth, pred, confidence=np.full(400, 0.74)))


@pytest.mark.parametrize("rows", ["True,1\nFalse,0\nTrue,0\n", "1,TRUE\n0,FALSE\n1.0,FALSE\n"])
def test_true_and_false_against_one_and_zero(rows, workspace):
    result = cw.evaluate_table(write("f.csv", "label,pred\n" + rows))
    assert result["accuracy"].value == near(2 / 3)
    assert "merged-labels" in codes(result)


@pytest.mark.parametrize(
    "given",
    [
        ["--sheet", "2"],
        ["--score-kind", "logit"],
        ["--score-classes", "cat,dog"],
        ["--ignore", "wolf,fox"],
        ["--rename", "fox=dog"],
        ["--rename-pred", "fox=dog"],
    ],
)
def test_an_option_without_effect_gets_a_warning(command, given):
    for view in (["report"], ["compare", "animals_more_cats.csv"]):
        assert f"! {given[0]} has no effect" in command.text(*view, "animals.csv", *given).replace(
            "For animals.csv: ", ""
        )


def test_options_with_effect_get_none(command):
    given = [
        "--separator",
        ",",
        "--encoding",
        "cp1252",
        "--ignore",
        "wolf",
        "--rename",
        "tiger=cat",
    ]
    assert "no effect" not in command.text("report", "animals.csv", *given)
    pd.read_csv("animals.csv").to_parquet("animals.parquet")
    assert "--separator has no effect" in command.text("report", "animals.parquet", *given)
    # One of two files may be all that needs it.
    assert "no effect" not in command.text("compare", "animals.csv", "animals.parquet", *given)


@pytest.mark.parametrize(
    ("alias", "name"),
    [
        *[("sensitivity[1]", "recall[1]"), ("micro_tpr", "micro_recall"), ("uar", "macro_recall")],
        *[("ppv[1]", "precision[1]"), ("tnr[0]", "specificity[0]"), ("miou", "macro_jaccard")],
        *[("iou[2]", "jaccard[2]"), ("macro_dice", "macro_f1"), ("roc_auc", "macro_auc")],
    ],
)
def test_other_fields_names(alias, name, tmp_path):
    truth, pred, scores = made_up()
    result = cw.evaluate(truth, scores=scores, metrics=alias)
    result.save(tmp_path / "r.json")
    for each in (
        result,
        cw.load(tmp_path / "r.json"),
        cw.compare(result, cw.evaluate(truth, np.maximum(pred, 1), scores=scores**0.99)),
    ):
        assert repr(each[alias]) == repr(
            result[name] if isinstance(each, cw.Evaluation) else each[name]
        )
    document = result.to_dict()
    assert alias.partition("[")[0] in document["overall"] | document["per_class"]["0"]


@needs_public_data
def test_real_models_get_no_false_warning(command, monkeypatch):
    monkeypatch.chdir(PUBLIC)
    for case in json.loads((PUBLIC / "expected.json").read_bytes()):
        report = command.json(*case["args"])
        assert {name: report["overall"][name]["value"] for name in case["expect"]} == near(
            case["expect"], 2e-6
        )
        said = {each["code"] for each in report["findings"] if each["severity"] == "warning"}
        doubts = {
            "labels-mismatched",
            "misread-scores",
            "unused-labels",
            "unused-option",
            "repeated-ids",
        }
        assert not said & doubts, case["id"]


def test_one_class_probability_given_as_a_confidence():
    chance = np.linspace(0.001, 0.999, 400)
    truth, pred = np.random.default_rng(0).random(400) < chance, chance > 0.5
    assert "doubtful-confidence" in codes(cw.evaluate(truth, pred, confidence=chance))
    for cut in (0.5, 0.15):
        sure = np.where(chance > cut, chance, 1 - chance)
        assert "doubtful-confidence" not in codes(cw.evaluate(truth, chance > cut, confidence=sure))


def test_the_options_that_a_file_needs_are_named(command):
    assert re.search(r"--model\s+and\s+--run", command.text("report", "digits_runs.csv"))
    pd.DataFrame([[5, 1], [2, 7]], ["cat", "dog"], ["cat", "dog"]).to_csv("matrix.csv")
    assert "--matrix" in command.refusal("report", "matrix.csv")
