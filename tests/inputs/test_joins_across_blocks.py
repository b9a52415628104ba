"""A file that is read in many blocks is paired as if it were read in one."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from support import made_up, near

import classwise as cw
from classwise._inputs.tables import delimited

ROWS = 900
TRUTH, PRED, _ = made_up(ROWS)
TABLE = pd.DataFrame({"id": np.arange(ROWS) + 1000, "label": TRUTH, "pred": PRED})
SHUFFLED = TABLE.sample(frac=1, random_state=0)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch, tmp_path):
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 500)
    monkeypatch.chdir(tmp_path)


def saved(table, name):
    table.to_csv(name, index=False)
    return name


def with_truth(run, truth, **options):
    return cw.evaluate_table(saved(run, "run.csv"), truth_file=saved(truth, "truth.csv"), **options)


@pytest.mark.parametrize(
    ("columns", "truth"),
    [
        (["pred"], TABLE[["label"]]),
        (["id", "pred"], TABLE[["id", "label"]]),
        (["id", "pred"], SHUFFLED[["id", "label"]]),
        (["id", "pred"], SHUFFLED[["id", "label"]].rename(columns={"label": "species"})),
        (["pred"], pd.get_dummies(TABLE["label"], prefix="label", dtype=int)),
    ],
    ids=["by position", "by id", "by shuffled id", "under any name", "one-hot"],
)
def test_each_block_meets_its_own_truth(columns, truth):
    result = with_truth(TABLE[columns], truth)
    assert result.matrix.tolist() == metrics.confusion_matrix(TRUTH, PRED).tolist()


@pytest.mark.parametrize(("missing", "rows"), [("drop", ROWS - 100), ("wrong", ROWS)])
def test_truth_without_a_prediction_is_counted_once(missing, rows):
    result = with_truth(TABLE[["id", "pred"]][100:], SHUFFLED[["id", "label"]], missing=missing)
    assert (result.rows, result["accuracy"].value) == (
        rows,
        near(sum((TRUTH == PRED)[100:]) / rows),
    )


@pytest.mark.parametrize(("ours", "theirs"), [(900, 400), (400, 900), (900, 899)])
def test_unequal_lengths_are_refused_with_both_in_full(ours, theirs):
    with pytest.raises(cw.InputError, match=f"has {ours} rows and truth.csv has {theirs},"):
        with_truth(TABLE[["pred"]][:ours], TABLE[["label"]][:theirs])


def test_a_blank_truth_is_placed_in_its_own_file():
    truth = SHUFFLED[["id", "label"]].astype(str)
    truth.iloc[700, 1] = ""
    with pytest.raises(cw.InputError, match=r"truth\.csv, row 701:"):
        with_truth(TABLE[["id", "pred"]], truth)


def test_a_bad_cell_of_truth_without_a_prediction_is_placed_too():
    truth = TABLE[["id", "label"]].assign(label=np.where(TABLE.index == 850, 9, TRUTH))
    with pytest.raises(cw.InputError, match=r"truth\.csv, row 851, which has no match"):
        with_truth(TABLE[["id", "pred"]][:800], truth, missing="wrong", classes=range(4))


def compared(old, new):
    # A column that only one file has makes their blocks end at different rows.
    files = saved(old, "old.csv"), saved(new.assign(remark="padding"), "new.csv")
    return cw.compare(*map(cw.evaluate_table, files))


@pytest.mark.parametrize(
    ("columns", "order"),
    [
        (["label", "pred"], TABLE),
        (["id", "label", "pred"], TABLE),
        (["id", "label", "pred"], SHUFFLED),
    ],
    ids=["by position", "by id", "by shuffled id"],
)
def test_two_models_are_paired_row_by_row(columns, order):
    other = np.where(np.arange(ROWS) % 3, TRUTH, 0)
    change = compared(TABLE[columns], order.assign(pred=other[order.index])[columns])
    was_right, is_right = PRED == TRUTH, other == TRUTH
    assert (change.fixed, change.broken) == (sum(is_right & ~was_right), sum(was_right & ~is_right))


def test_two_models_that_differ_late_are_refused_with_the_place():
    old = TABLE[["label", "pred"]]
    with pytest.raises(cw.InputError, match="labels differ: row 801 is"):
        compared(old, old.assign(label=np.where(old.index == 800, (TRUTH + 1) % 4, TRUTH)))
    with pytest.raises(cw.InputError, match=r"has 900 rows and new\.csv has 500,"):
        compared(old, old[:500])
    with pytest.raises(cw.InputError, match=r"has 500 rows and new\.csv has 900,"):
        compared(old[:500], old)
