"""Which rows of two models are the same rows."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from support import codes, made_up, near, write

import classwise as cw


def test_ids_pair_rows_in_any_order_and_spelling(command):
    write("old.csv", "id,y_true,y_pred\n1,a,a\n2,b,a\n3,b,b\n")
    write("new.csv", "ID,y_true,y_pred\n3.0,b,x\n 1,a,a\n2,b,b\n")
    (pair,) = command.json("compare", "old.csv", "new.csv")["comparisons"]
    assert (pair["fixed"], pair["broken"], pair["classes"]) == (1, 1, ["a", "b", "x"])
    assert "only-predicted" in {finding["code"] for finding in pair["findings"]}


def test_without_ids_the_position_pairs_and_that_is_said():
    result = cw.evaluate([0, 1], [0, 1])
    assert "paired-by-position" in codes(cw.compare(result, result))


def test_a_row_dropped_from_the_baseline_leaves_both():
    old = cw.evaluate([0, 1, 1, 0], [None, 1, 0, 0], missing="drop")
    new = cw.evaluate([0, 1, 1, 0], [0, None, 1, 0], missing="drop")
    change = cw.compare(old, new)
    assert (change.rows, change.fixed, change.broken) == (3, 1, 1)
    assert "rows-left-out" in codes(change)


@pytest.mark.parametrize(
    ("missing", "rows", "accuracies"), [("drop", 3, (1, 2 / 3)), ("wrong", 4, (0.75, 0.75))]
)
def test_missing_settles_unmatched_ids(missing, rows, accuracies):
    old = cw.evaluate([0, 1, 1], scores=[0.1, 0.9, 0.8], id=[1, 2, 3])
    new = cw.evaluate([0, 1, 0], scores=[0.1, 0.9, 0.2], id=[4, 2, 1])
    with pytest.raises(cw.InputError, match='id "3" is not in the candidate'):
        cw.compare(old, new)
    change = cw.compare(old, new, missing=missing)
    assert (change.rows, change["accuracy"].baseline, change["accuracy"].candidate) == (
        rows,
        *accuracies,
    )


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"truth": [0, 1], "pred": [0, 1]}, "3 rows and the candidate has 2"),
        ({"truth": [1, 0, 1], "pred": [0, 1, 1]}, 'row 1 is "0" in the baseline.*\n.*id='),
        ({"truth": [0, 1, 0], "pred": [0, 1, 1], "id": [7, 8, 9]}, 'id "9" is "1"'),
        ({"truth": [0, 1, 1], "pred": [0, 1, 1], "id": [7, 8, 8]}, 'duplicate id "8"'),
        ({"truth": [0, 1, 1], "pred": [0, 1, 1], "weight": [1, 2, 3]}, "different weights"),
        ({"truth": [0, 1, 1], "pred": [0, 1, 1], "leave_out": 0}, "leave_out"),
    ],
)
def test_other_rows_are_refused(other, message):
    with pytest.raises(cw.InputError, match=message):
        cw.compare(cw.evaluate([0, 1, 1], [0, 1, 0], id=[7, 8, 9]), cw.evaluate(**other))


def test_classes_and_score_columns_match_by_name():
    truth, _, scores = made_up(200, 3)
    sharper = made_up(200, 3, signal=2.5)[2]
    old = cw.evaluate(truth, scores=scores)
    new = cw.evaluate(truth.astype(str), scores=sharper[:, ::-1], classes=["2", "1", "0"])
    before, after = (metrics.roc_auc_score(truth == 0, each[:, 0]) for each in (scores, sharper))
    assert cw.compare(old, new)["auc", 0].value == near(after - before)


def test_a_small_file_may_be_overwritten_once_it_is_evaluated(workspace):
    old = cw.evaluate_table(write("run.csv", "id,y_true,y_pred\n1,a,b\n2,b,b\n"))
    new = cw.evaluate_table(write("run.csv", "id,y_true,y_pred\n2,b,b\n1,a,a\n"))
    assert cw.compare(old, new).fixed == 1


def test_clusters_widen_a_difference():
    truth, old, _ = (np.repeat(each, 10, axis=0) for each in made_up(60, 3))
    new = np.repeat(made_up(60, 3, signal=2.5)[1], 10)

    def width(**options):
        change = cw.compare(cw.evaluate(truth, old, **options), cw.evaluate(truth, new))["accuracy"]
        return change.high - change.low

    assert width(cluster=np.arange(600) // 10) / width() == pytest.approx(10**0.5, rel=0.2)


def test_series_whose_indexes_are_shuffled_are_refused():
    truth, pred = pd.Series([0, 0, 1]), pd.Series([0, 1, 1])
    with pytest.raises(cw.InputError, match="different orders"):
        cw.compare(cw.evaluate(truth, pred), cw.evaluate(truth[[1, 0, 2]], pred[[1, 0, 2]]))


def test_a_side_without_rows_is_compared_unpaired(command):
    command("report", "animals.csv", "--output", "old.json")
    assert "unpaired" in command.text("check", "animals.csv", "--baseline", "old.json")
    lean = cw.evaluate([0, 1, 1], [0, 1, 1], keep_rows=False)
    (entry,) = cw.compare(cw.evaluate([0, 1, 1], [0, 1, 0]), lean).to_dict()["comparisons"]
    assert entry["paired"] is False


def test_clusters_must_agree_though_their_names_need_not():
    def clustered(names):
        return cw.evaluate([0, 1, 0, 1], [0, 1, 1, 1], cluster=names)

    assert cw.compare(clustered([1, 1, 2, 2]), clustered(list("bbaa"))).rows == 4
    with pytest.raises(cw.InputError, match="different clusters"):
        cw.compare(clustered([1, 1, 2, 2]), clustered([1, 2, 3, 4]))


def test_a_model_without_answers_has_lost_no_class():
    truth = np.arange(200) % 2
    change = cw.compare(cw.evaluate(truth, truth), cw.evaluate(truth, scores=np.arange(200.0)))
    assert (change.broken, "never-predicted" in codes(change)) == (0, False)
    assert "Unclear" in str(change)


def test_one_truth_on_standard_input_serves_both_models(command, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("label\na\nb\n"))
    files = write("old.csv", "pred\na\na\n"), write("new.csv", "pred\na\nb\n")
    assert command.json("compare", *files, "--truth-file", "-")["comparisons"][0]["fixed"] == 1


@pytest.mark.parametrize("missing", ["error", "drop", "wrong"])
@pytest.mark.parametrize("start", [6, 10])
def test_ids_that_are_mostly_each_files_own_are_other_rows(missing, start):
    old, new = (cw.evaluate([0, 1] * 5, [0, 1] * 5, id=range(at, at + 10)) for at in (0, start))
    with pytest.raises(cw.InputError, match="hold different rows") as refusal:
        cw.compare(old, new, missing=missing)
    assert "missing" not in str(refusal.value)


def test_a_model_that_answered_few_of_the_rows_misses_the_rest():
    old, new = (cw.evaluate([0, 1] * n, [0, 1] * n, id=range(2 * n)) for n in (5, 1))
    assert cw.compare(old, new, missing="wrong")["accuracy"].candidate == near(0.2)
