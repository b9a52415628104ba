"""What Python users do next with a result: folds, printed calls, integer targets and MAE."""

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets, metrics, model_selection
from sklearn.naive_bayes import GaussianNB

import classwise as cw


def test_cross_validation_gives_folds_and_predictions():
    features, labels = datasets.load_iris(return_X_y=True)
    model, cv = GaussianNB(), model_selection.KFold(3, shuffle=True, random_state=0)
    result = cw.evaluate_cv(model, features, labels, cv)
    expected = model_selection.cross_val_score(model, features, labels, cv=cv)
    assert [x["accuracy"].value for x in result.folds.values()] == pytest.approx(expected)
    table = result.predictions
    scores = model_selection.cross_val_predict(
        model, features, labels, cv=cv, method="predict_proba"
    )
    assert table["predicted"].to_list() == scores.argmax(1).tolist()
    assert table["score_1"].to_numpy() == pytest.approx(scores[:, 1])
    assert cw.evaluate_table(table, fold="fold")["accuracy"] == result["accuracy"]


def test_repeats_are_told_apart_in_the_predictions():
    features, labels = datasets.load_iris(return_X_y=True)
    cv = model_selection.RepeatedKFold(n_splits=2, n_repeats=2, random_state=0)
    names = pd.Series(np.array(["a", "b", "c"])[labels])
    result = cw.evaluate_cv(GaussianNB(), features, names, cv)
    assert list(result.folds) == ["0", "1", "2", "3"]
    assert result.predictions["run"].to_list() == [0] * 150 + [1] * 150
    assert result.predictions["actual"].to_list() == [*names] * 2


@pytest.mark.parametrize("column", ["region", "age"])
def test_the_call_that_slices_print_runs(column):
    truth, place = np.arange(400) % 2, np.arange(400)
    is_wrong = (place < 100) & (place % 3 > 0)
    r = cw.evaluate(truth, truth ^ is_wrong)
    over = pd.DataFrame({"region": np.where(place < 100, "north", "south"), "age": place // 4})
    calls = [x for x in r.slices(over=over[[column]]).to_text().splitlines() if "r.errors(" in x]
    listed = eval(calls[0], {"r": r})
    assert listed["row"].to_list() == (np.flatnonzero(is_wrong) + 1).tolist()
    outside = {"region": "south"} if column == "region" else {"age": 50}
    assert r.errors(where=outside).is_empty()


def test_a_tally_reads_integers_as_places():
    tally = cw.Tally(["dog", "cat", "bird"], ignore=-100)
    tally.update(np.array([0, 1, 2, -100]), np.array([0, 1, 1, 0]))
    tally.update(["bird"], ["bird"])
    assert tally.result().matrix.tolist() == [[1, 0, 0], [0, 1, 0], [0, 1, 1]]
    with pytest.raises(cw.InputError):
        tally.update([3], [0])
    scored = cw.Tally(["dog", "cat", "bird"])
    scored.update([0, 1, 2], scores=np.eye(3)[[0, 1, 1]])
    assert [scored.result()["recall", x] for x in ("dog", "cat", "bird")] == [1, 1, 0]


def test_a_tally_keeps_integers_where_a_class_is_a_number():
    tally = cw.Tally([2, 1, 0])
    tally.update([0, 0, 2], [0, 0, 1])
    assert tally.result()["recall", 0] == 1


def test_mae_and_its_interval():
    rng = np.random.default_rng(0)
    truth = rng.integers(1, 6, 2000)
    old, new = (np.clip(truth + rng.integers(-x, x + 1, 2000), 1, 5) for x in (2, 1))
    result = cw.evaluate(10 * truth, 10 * old)
    assert result["mae"].value == pytest.approx(10 * metrics.mean_absolute_error(truth, old))
    error = 10 * np.abs(truth - old).std() / 2000**0.5
    assert result["mae"].high - result["mae"].low == pytest.approx(2 * 1.96 * error, rel=0.05)
    assert cw.compare(result, cw.evaluate(10 * truth, 10 * new))["mae"].verdict == "better"


def test_mae_of_one_class_has_no_interval():
    result = cw.evaluate([1] * 9, [1] * 9)
    assert result["mae"] == 0
    assert np.isnan(result["mae"].high)
    assert cw.compare(result, result)["mae"].verdict == "unclear"
    assert "one class" in cw.evaluate([1] * 9, [1] * 9, classes=[1, 2, 3])["mae"].note
    assert cw.evaluate([1] * 9, [1] * 8 + [2])["mae"].high > 1 / 9


def test_mae_needs_an_order():
    truth, pred = ["low", "high"], ["high", "high"]
    assert "no order" in cw.evaluate(truth, pred)["mae"].note
    assert cw.evaluate(truth, pred, classes=["low", "mid", "high"])["mae"] == 1
