"""Sets of labels as other tools write them, against scikit-learn. The rows are made up."""

import ast
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.multioutput import MultiOutputClassifier
from support import near, write

import classwise as cw

pytestmark = pytest.mark.usefixtures("workspace")

NAMES = ["ant", "bee", "cat", "dog"]
NUMBERS = [0, 1, 2, 3]
_RANDOM = np.random.default_rng(0)
TRUTH = (_RANDOM.random((300, 4)) < 0.3).astype(int)
SCORES = (0.35 * TRUTH + 0.65 * _RANDOM.random((300, 4))).round(4) ** 1.3
PRED = (SCORES >= 0.5).astype(int)


def sets(marks, names=NAMES):
    return [[names[at] for at in np.flatnonzero(row)] for row in marks]


def text(marks, separator="|", names=NAMES):
    return [separator.join(map(str, each)) for each in sets(marks, names)]


def columns(values, form="{}", names=NAMES):
    return {form.format(name): values[:, at] for at, name in enumerate(names)}


def saved(rows, name="rows.csv"):
    frame = pd.DataFrame(rows)
    if name.endswith("jsonl"):
        frame.to_json(name, orient="records", lines=True)
    else:
        getattr(frame, f"to_{name.split('.')[1].replace('xlsx', 'excel')}")(name, index=False)
    return name


def read(rows, name="rows.csv", **options):
    return cw.evaluate_table(saved(rows, name), multilabel=True, **options)


def assert_right(r, names=NAMES, truth=TRUTH, pred=PRED):
    assert (r.rows, sorted(map(str, r.classes))) == (len(truth), sorted(map(str, names)))
    assert r["subset_accuracy"].value == near(metrics.accuracy_score(truth, pred))
    expected = metrics.f1_score(truth, pred, average=None)
    assert [r["f1", name].value for name in names] == near(list(expected))


@pytest.mark.parametrize("name", ["rows.csv", "rows.xlsx", "rows.jsonl"])
def test_a_row_without_label_or_prediction_is_a_row(name):
    # A sheet cannot show empty rows at its end.
    truth, pred = (np.vstack([each, [1, 0, 0, 0]]) for each in (TRUTH, PRED))
    assert (~(truth | pred).any(axis=1)).sum() > 10
    assert_right(read({"y_true": text(truth), "y_pred": text(pred)}, name), NAMES, truth, pred)


def test_so_is_an_empty_line_in_a_file_of_one_column():
    truth, pred = (np.vstack([0 * each[:2], each, 0 * each[:2]]) for each in (TRUTH, PRED))
    for name, marks in (("truth.csv", truth), ("pred.csv", pred)):
        write(name, "\n".join(["tags", *text(marks), ""]))
    r = cw.evaluate_table("pred.csv", truth_file="truth.csv", multilabel=True)
    assert_right(r, NAMES, truth, pred)


@pytest.mark.parametrize(
    "content",
    [
        "id,y_true,y_pred\n1,a|b,a\n2,,\n,,\n",
        "true_a,true_b,pred_a,pred_b\n1,1,1,0\n0,0,0,0\n,,,\n",
        "y_true,y_pred\n['a' 'b'],['a']\n[],[]\n,\n",
        "y_true,y_pred\na|b,a\n\n,\n\n",
        "y_true,y_pred,\na|b,a,\n,,\n",
    ],
)
def test_padding_is_told_from_a_row(content):
    r = cw.evaluate_table(write("rows.csv", content), multilabel=True)
    assert (r.rows, r["hamming_loss"]) == (2, 1 / 4)


ODD = ["a, x", 'b "q"', "c's [1]", "d (e)"]
LITERALS = {
    "frozenset": lambda row: repr(frozenset(row)),
    "array": lambda row: repr(np.array(row)),
    "objects": lambda row: repr(np.array(row, object)),
    "numpy items": lambda row: repr(list(np.array(row))),
    "null": lambda row: json.dumps(row + [None] * bool(row)),
    "R": lambda row: f"c({json.dumps(row)[1:-1]})" if row else "character(0)",
}


@pytest.mark.parametrize("written", LITERALS.values(), ids=LITERALS)
def test_lists_as_text(written):
    rows = {"y_true": [*map(written, sets(TRUTH, ODD))], "y_pred": sets(PRED, ODD)}
    assert_right(read(rows), ODD)


@pytest.mark.parametrize(
    "written",
    [lambda row: list(row.astype(bool)), lambda row: f"tensor({row.astype(float).tolist()})"],
)
def test_indicators_as_text(written):
    assert_right(read({"y_true": [*map(written, TRUTH)], "y_pred": PRED.tolist()}), NUMBERS)


def test_indicators_as_savetxt_writes_them():
    np.savetxt("truth.txt", TRUTH)
    np.savetxt("pred.txt", PRED)
    given = {"truth_file": "truth.txt", "no_header": True, "classes": NAMES}
    assert_right(cw.evaluate_table("pred.txt", multilabel=True, **given))


def test_each_column_has_its_own_separator():
    assert_right(read({"y_true": text(TRUTH), "y_pred": text(PRED, ", ")}))
    r = cw.evaluate(["a, x|b", "a, x"], ["a, x", "a, x"], multilabel=True)
    assert (list(r.classes), r["micro_recall"]) == (["a, x", "b"], 2 / 3)


@pytest.mark.parametrize("name", ["rows.csv", "rows.parquet", "rows.jsonl"])
def test_labels_that_look_like_scores(name):
    numbers = {"y_true": text(TRUTH, ",", NUMBERS), "y_pred": text(PRED, ",", NUMBERS)}
    assert_right(read(numbers, name), NUMBERS)
    for codes in (["E11.9", "I10", "J45.1", "N18.3"], ["401.9", "250.1", "428.2", "427.31"]):
        assert_right(read({"y_true": sets(TRUTH, codes), "y_pred": sets(PRED, codes)}, name), codes)


def test_a_blank_among_lists_is_missing_in_text_too():
    rows = {"y_true": sets(TRUTH), "y_pred": [None] * 5 + sets(PRED)[5:]}
    with pytest.raises(cw.InputError, match="5 rows in all"):
        read(rows)
    assert_right(read(rows, missing="drop"), NAMES, TRUTH[5:], PRED[5:])


@pytest.mark.parametrize(
    ("truth", "message"),
    [
        ((2 * TRUTH - 1).tolist(), "0 or 1"),
        ([[0, 1], *TRUTH.tolist()[1:]], "some have 2 items and others 4"),
        (map(iter, sets(TRUTH)), "not a list of labels"),
        (pd.DataFrame(TRUTH, columns=list("aabc")), 'Two columns stand for the class "a"'),
    ],
)
def test_what_only_looks_like_labels_is_refused(truth, message):
    with pytest.raises(cw.InputError, match=message):
        cw.evaluate(truth, PRED, multilabel=True)


WORDY = ["true crime", "class action", "p value", "target audience"]
TABLES = {
    "places named by scores": {"y_true": TRUTH.tolist(), **columns(SCORES, "p_{}")},
    "places named by answers": {"y_true": TRUTH.tolist(), **columns(PRED, "pred_{}")},
    "other columns": {
        **columns(TRUTH, "true_{}"),
        **columns(PRED, "pred_{}"),
        "category": "x",
        "response": "y",
    },
    "other flags": {**columns(TRUTH), **columns(PRED, "{}_pred"), "is_new": 1, "is_long": 0},
    "timings": {"labels": text(TRUTH), **columns(SCORES, "p_{}"), "pred_us": 0.7, "pred_ms": 0.2},
    "tags": {"tags": text(TRUTH), "pred_tags": text(PRED), "category": "x", "response": "y"},
    "genres": {"genres": text(TRUTH), "predicted_genres": text(PRED)},
}


@pytest.mark.parametrize("rows", TABLES.values(), ids=TABLES)
def test_the_columns_are_found(rows):
    assert_right(read(rows))


@pytest.mark.parametrize("names", [WORDY, ["score", "target", "label", "other"]])
def test_a_class_may_be_named_like_a_role(names):
    rows = columns(TRUTH, "true_{}", names) | columns(PRED, "pred_{}", names)
    assert_right(read(rows), names)


def test_a_column_spells_its_class_with_underscores():
    names = ["hate speech", "self-harm", "c", "d"]
    scores = columns(SCORES, "p_{}", ["hate_speech", "self_harm", "c", "d"])
    assert_right(read({"labels": text(TRUTH, "|", names), **scores}), names)


def test_columns_are_listed_and_grouped_by():
    rows = columns(TRUTH) | {"y_pred": text(PRED)}
    assert_right(read(rows, truth=",".join(NAMES)))
    r = read(columns(TRUTH, "true_{}") | columns(SCORES, "p_{}"), by="true_ant")
    assert_right(r)
    assert r.groups["1"].rows == TRUTH[:, 0].sum()
    with pytest.raises(cw.InputError, match="both as the truth"):
        read({"y_true": text(TRUTH)}, pred="y_true")


def test_each_model_has_a_column_for_each_class():
    rows = columns(TRUTH, "true_{}") | columns(PRED, "old_{}") | columns(1 - PRED, "new_{}")
    found = cw.evaluate_each(saved(rows), pred=["old_*", "new_*"], multilabel=True)
    assert_right(found["old_*"])
    assert_right(found["new_*"], pred=1 - PRED)


def test_scores_and_truth_need_the_same_classes():
    truth, scores = (pd.DataFrame(each, columns=NAMES) for each in (TRUTH, SCORES))
    with pytest.raises(cw.InputError, match='only the truth has "dog"'):
        cw.evaluate(truth, scores=scores[NAMES[:3]], multilabel=True)
    with pytest.raises(cw.InputError, match='only the predictions have "time"'):
        read(columns(TRUTH, "true_{}") | columns(SCORES, "pred_{}") | {"pred_time": 0.7})
    with pytest.raises(cw.InputError, match="3 columns"):
        read({"y_true": TRUTH.tolist(), "probs": SCORES[:, :3].tolist()})


@pytest.mark.parametrize("names", [[1, 2, 3, 4], [10, 20, 30, 40], ["0", "1", "2", "3"]])
def test_unnamed_scores_follow_integer_labels(names):
    assert_right(cw.evaluate(sets(TRUTH, names), scores=SCORES, multilabel=True), names)
    rows = {"y_true": sets(TRUTH, names), "probs": SCORES.tolist()}
    assert_right(read(rows, "rows.parquet"), names)


def test_unnamed_scores_that_fit_no_order_are_asked_about():
    with pytest.raises(cw.InputError, match="score_classes"):
        cw.evaluate(sets(TRUTH, [1, 2, 3, 4]), scores=SCORES[:, :3], multilabel=True)


def test_the_order_of_the_scores_does_not_move_the_truth():
    given = {"scores": SCORES[:, ::-1], "score_classes": [3, 2, 1, 0]}
    assert_right(cw.evaluate(TRUTH, multilabel=True, **given), NUMBERS)


def test_predictions_that_are_scores_may_repeat_a_zero():
    rows = {"y_true": TRUTH.tolist(), "predictions": (SCORES * PRED).tolist()}
    assert_right(read(rows, "rows.parquet"), NUMBERS)


def test_one_class():
    np.save("truth", TRUTH[:, :1])
    np.save("scores", SCORES[:, :1])
    for r in (
        cw.evaluate_table("scores.npy", truth_file="truth.npy", multilabel=True),
        cw.evaluate(TRUTH[:, :1].tolist(), scores=SCORES[:, :1], multilabel=True),
    ):
        assert r["macro_f1"].value == near(metrics.f1_score(TRUTH[:, 0], PRED[:, 0]))


def test_other_containers():
    lists = pd.Series(sets(TRUTH), dtype=pd.ArrowDtype(pa.list_(pa.string())))
    assert_right(cw.evaluate(lists, pd.DataFrame({"tags": text(PRED)}), multilabel=True))
    groups = {"a": np.arange(300) % 2, "b": np.arange(300) % 3}
    for truth in (sparse.csr_array(TRUTH), iter(sets(TRUTH, NUMBERS))):
        assert_right(cw.evaluate(truth, PRED, by=groups, multilabel=True), NUMBERS)


def test_a_prefix_that_the_labels_have_stays():
    names = [f"label_{x}" for x in NAMES]
    truth = pd.DataFrame(TRUTH, columns=names)
    assert_right(cw.evaluate(truth, sets(PRED, names), multilabel=True), names)


def test_a_small_batch_is_read_as_those_before_it():
    labels, indicators = cw.Tally([0, 1], multilabel=True), cw.Tally(multilabel=True)
    for truth, pred in (([0], [1]), ([0, 1], [1, 0])):
        labels.update([truth], [pred])
    for truth, pred in (([0, 0], [1, 1]), ([0, 1], [0, 1])):
        indicators.update([truth], [pred])
    assert labels.result()["micro_recall"] == 2 / 3
    assert indicators.result()["micro_precision"] == 1 / 3


def test_so_is_the_last_block_of_a_file(monkeypatch):
    monkeypatch.setattr("classwise._inputs.tables.delimited.BLOCK_SIZE", 1)
    truth, pred = (np.vstack([each[:, :2], [[1, 1]] * 300]) for each in (TRUTH, PRED))
    rows = {"y_true": sets(truth, [1, 0]), "y_pred": sets(pred, [1, 0])}
    assert_right(read(rows), [1, 0], truth, pred)


@pytest.mark.parametrize("form", [text, sets])
def test_an_id_without_a_match_is_no_empty_set(form):
    truth = saved({"id": range(295), "tags": form(TRUTH[:295])}, "truth.csv")
    rows = {"id": range(5, 300), "tags": form(PRED[5:])}
    assert_right(read(rows, truth_file=truth, missing="drop"), NAMES, TRUTH[5:295], PRED[5:295])
    r = read(rows, truth_file=truth, missing="wrong")
    assert r["accuracy"].value == near((TRUTH == PRED).all(axis=1)[5:295].sum() / 295)


def finding(r, code):
    return next((each.text for each in r.findings if each.code == code), "")


@pytest.mark.parametrize(
    ("truth", "given"),
    [
        (TRUTH, {"pred": PRED[:, [1, 2, 3, 0]]}),
        (TRUTH, {"scores": SCORES[:, [0, 1, 3, 2]]}),
        (sets(TRUTH, [1, 2, 3, 0]), {"pred": PRED}),
    ],
)
def test_classes_in_another_order_are_pointed_out(truth, given):
    said = finding(cw.evaluate(truth, multilabel=True, **given), "labels-mismatched")
    assert f"find {(TRUTH & PRED).sum()} of the {TRUTH.sum()} " in said
    renames = ast.literal_eval(said.split("rename_pred=")[1])
    r = cw.evaluate(truth, multilabel=True, rename_pred=renames, **given)
    assert r["hamming_loss"].value == near((TRUTH != PRED).mean())


@pytest.mark.parametrize("signal", [0, 0.5, 1])
def test_a_weak_model_on_correlated_labels_is_not_suspected(signal):
    random = np.random.default_rng(1)
    for _ in range(10):
        truth = 2 * random.normal(size=(2000, 1)) + random.normal(size=(2000, 8)) > np.arange(8) / 2
        pred = signal * truth + random.normal(size=truth.shape) > random.uniform(0, 2, 8)
        assert not finding(cw.evaluate(truth, pred, multilabel=True), "labels-mismatched")


def test_doubtful_labels_and_scores_are_pointed_out():
    padded = {"y_true": [x or "NA" for x in text(TRUTH)], "y_pred": text(PRED)}
    assert f'"NA" ({(~TRUTH.any(axis=1)).sum()} rows)' in finding(read(padded), "maybe-missing")
    assert not finding(read(padded, classes=[*NAMES, "NA"]), "maybe-missing")
    binary = read({"y_true": TRUTH[:, 0], "y_pred": PRED[:, 0]})
    assert "leave out multilabel" in finding(binary, "joined-labels")
    cut_short = cw.evaluate([["a", "b"]], ["['a', 'b"], multilabel=True)
    assert "malformed" in finding(cut_short, "joined-labels")
    softmax = cw.evaluate(TRUTH, scores=SCORES / SCORES.sum(axis=1)[:, None], multilabel=True)
    assert "softmax" in finding(softmax, "misread-scores")
    assert not finding(cw.evaluate(TRUTH, scores=SCORES, multilabel=True), "misread-scores")


def test_the_separator_that_is_offered_works():
    rows = {"y_true": text(TRUTH, " "), "y_pred": text(PRED, " ")}
    assert 'label_separator="space"' in finding(read(rows), "joined-labels")
    assert_right(read(rows, label_separator="space"))


def test_scores_are_no_labels():
    with pytest.raises(cw.InputError, match="pass them as scores"):
        cw.evaluate(TRUTH, SCORES.tolist(), multilabel=True)


def test_named_scores_do_not_follow_the_predictions_new_names():
    given = {"classes": NAMES, "score_classes": NAMES, "rename_pred": {"ant": "bee", "bee": "ant"}}
    r = cw.evaluate(TRUTH, PRED[:, [1, 0, 2, 3]], scores=SCORES, multilabel=True, **given)
    assert_right(r)
    assert r["macro_auc"].value == near(metrics.roc_auc_score(TRUTH, SCORES))


@pytest.mark.parametrize("marks", [(0, 1), ("0", "1"), ("false", "true")])
def test_a_models_list_of_tables_gives_its_scores(marks):
    truth = np.array(marks)[TRUTH]
    model = MultiOutputClassifier(LogisticRegression()).fit(SCORES, truth)
    tables = model.predict_proba(SCORES)
    expected = metrics.roc_auc_score(TRUTH, np.column_stack([each[:, 1] for each in tables]))
    assert cw.evaluate_model(model, SCORES, truth, multilabel=True)["macro_auc"].value == near(
        expected
    )
    assert cw.evaluate(truth, scores=tables, multilabel=True)["macro_auc"].value == near(expected)
    with pytest.raises(cw.InputError, match="evaluate_model"):
        cw.evaluate(truth, scores=[*tables[:3], np.ones((300, 1))], multilabel=True)


def test_a_binarizers_columns_follow_the_sorted_labels():
    truth, expected = sets(TRUTH, [1, 2, 3, 10]), metrics.f1_score(TRUTH, PRED, average="macro")
    rows = pd.DataFrame({"y_true": truth, "y_pred": PRED.tolist()})
    assert cw.evaluate_table(rows, multilabel=True)["macro_f1"].value == near(expected)
    for given in ({"pred": PRED}, {"scores": SCORES}, {"pred": PRED.tolist(), "scores": SCORES}):
        assert cw.evaluate(truth, multilabel=True, **given)["macro_f1"].value == near(expected)
    with pytest.raises(cw.InputError, match="classes="):
        cw.evaluate(sets(TRUTH), PRED, multilabel=True)


@pytest.mark.parametrize("before", [0, 2000])
def test_large_integers_in_json_lists_stay_apart(tmp_path, before):
    rows = [{"y_true": [5, 7], "y_pred": [5, 7]}] * before
    rows += [{"y_true": [5, 2**60 + 1], "y_pred": [5, 2**60 + 2]}, {"y_true": [], "y_pred": []}]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / "a.json").write_text(json.dumps(rows))
    for name in ("a.jsonl", "a.json"):
        found = cw.evaluate_table(tmp_path / name, multilabel=True)
        assert found["subset_accuracy"].value == near(1 - 1 / len(rows))
        assert str(2**60 + 1) in found.classes


def test_sparse_matrices_are_taken_for_one_label_a_row():
    truth, scores = np.eye(4)[SCORES.argmax(1)], SCORES[::-1] / SCORES[::-1].sum(1, keepdims=True)
    found = cw.evaluate(sparse.csr_array(truth), scores=sparse.coo_matrix(scores))
    assert found["macro_auc"].value == near(metrics.roc_auc_score(truth, scores))
    with pytest.raises(cw.InputError, match="too large"):
        cw.evaluate([0, 1], scores=sparse.coo_array((2, 1 << 30)))


def test_an_unused_column_of_runs_is_noticed_beside_indicators():
    columns = [f"{role}_{x}" for role in ("true", "pred") for x in NAMES]
    rows = pd.DataFrame(np.hstack([TRUTH, PRED]), columns=columns)
    found = cw.evaluate_table(pd.concat(rows.assign(run=x) for x in (1, 2)), multilabel=True)
    assert [x.severity for x in found.findings if x.code == "unused-runs"] == ["warning"]


def test_the_truth_in_several_columns_asks_for_multilabel():
    rows = pd.DataFrame({f"{x}_{role}": [0, 1] for x in NAMES for role in ("true", "pred")})
    with pytest.raises(cw.InputError, match="multilabel=True"):
        cw.evaluate_table(rows)


@pytest.mark.parametrize("width", [3, 32, 33, 62, 63])
def test_a_sparse_matrix_is_read_however_it_is_stored(width):
    truth, pred = np.random.default_rng(0).random((2, 40_000, width)) < 0.3
    # The columns of each row are stored in falling order.
    flipped = sparse.csr_array(truth[:, ::-1])
    unsorted = sparse.csr_array((flipped.data, width - 1 - flipped.indices, flipped.indptr))
    with_zeros = sparse.csr_array(truth | pred, dtype=float)
    with_zeros.data[:] = pred[truth | pred]
    stored = unsorted.indices.copy(), with_zeros.nnz
    found = cw.evaluate(unsorted, with_zeros, multilabel=True)
    recalls = [found["recall", label].value for label in range(width)]
    assert recalls == pytest.approx((truth & pred).sum(0) / truth.sum(0))
    assert found["micro_precision"].value == pytest.approx((truth & pred).sum() / pred.sum())
    assert np.array_equal(unsorted.indices, stored[0])
    assert with_zeros.nnz == stored[1]


def test_a_sparse_entry_that_is_stored_twice_is_their_sum():
    twice = sparse.csr_array(([1, 1, 1], [0, 0, 1], [0, 2, 3]), shape=(2, 3))
    with pytest.raises(cw.InputError, match="Row 1 of truth"):
        cw.evaluate(twice, np.eye(2, 3), multilabel=True)
