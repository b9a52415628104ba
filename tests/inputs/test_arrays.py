"""Arrays as they come."""

from collections import Counter
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn import metrics
from support import codes, near

import classwise as cw

CONTAINERS = {
    "list": list,
    "tuple": tuple,
    "iterator": iter,
    "numpy": np.array,
    "objects": lambda values: np.array(values, object),
    "column": lambda values: np.array(values)[:, None],
    "pandas": pd.Series,
    "pandas frame": lambda values: pd.DataFrame({"x": values}),
    "nullable": pd.array,
    "categorical": pd.Categorical,
    "polars": pl.Series,
    "arrow": pa.array,
    "chunked": lambda values: pa.chunked_array([values[:2], values[2:]]),
}


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize(
    "labels", [("a", "b", "c"), (-100, 2, 10), (0, 300, 2**53 + 1), (0.5, 1.5, 2.5)]
)
def test_containers(container, labels):
    a, b, c = labels
    make = CONTAINERS[container]
    result = cw.evaluate(make([c, a, a, b, c]), make([c, a, b, b, a]))
    assert result.classes == labels
    assert result.matrix.tolist() == [[1, 1, 0], [0, 1, 0], [1, 0, 1]]


@pytest.mark.parametrize(
    "container", ["list", "objects", "pandas", "nullable", "categorical", "polars", "arrow"]
)
@pytest.mark.parametrize("labels", [("a", "b"), (1, 2)])
def test_nulls_are_missing(container, labels):
    a, b = labels
    truth, pred = [a, b, b], CONTAINERS[container]([a, None, b])
    with pytest.raises(cw.InputError, match=r"row 2: pred is empty \(1 row in all\)"):
        cw.evaluate(truth, pred)
    assert cw.evaluate(truth, pred, missing="wrong")["accuracy"].value == near(2 / 3)
    assert cw.evaluate(truth, pred, missing="drop").rows == 2


@pytest.mark.parametrize("kind", ["U", "S", np.int8, np.uint16, np.int64, np.float32])
@pytest.mark.parametrize("classes", [3, 120])
def test_long_arrays_with_rare_labels(kind, classes):
    rng = np.random.default_rng(0)
    truth, pred = rng.integers(0, classes, (2, 600_001))
    truth[[5, 599_999]] = 125, 126
    result = cw.evaluate(truth.astype(kind), pred.astype(kind))
    labels = np.array([*range(classes), 125, 126])
    expected = np.bincount(truth * 127 + pred, minlength=127**2).reshape(127, 127)
    assert [int(label) for label in result.classes] == labels.tolist()
    assert (result.matrix == expected[labels][:, labels]).all()


@pytest.mark.parametrize("classes", [3, 5000])
def test_long_polars_text_with_rare_labels_and_nulls(classes):
    truth = [f"c{code}" for code in np.random.default_rng(0).integers(0, classes, 30_000)]
    pred = [*truth[:-3], "rare", None, ""]
    result = cw.evaluate(pl.Series(truth), pl.Series(pred), missing="drop")
    assert dict(
        result.per_class["class", "predicted"].filter(pl.col("predicted") > 0).iter_rows()
    ) == Counter(pred[:-2])


def test_equal_numbers_are_one_class():
    result = cw.evaluate([0, 1, 1], [False, 1.0, True])
    assert (result.classes, result["accuracy"].value) == ((0, 1), 1)
    assert cw.evaluate([True, False], [1, 1])["recall[1]"].value == 1
    assert cw.evaluate([Decimal("1.0"), Decimal(2)], [1, 2])["accuracy"].value == 1


@pytest.mark.parametrize(
    ("truth", "pred"), [([1, 2], ["1", "2"]), ([1, "1"], [1, 1]), ([1, 2], ["1.0", "2.0"])]
)
def test_a_number_beside_its_text_is_refused(truth, pred):
    with pytest.raises(cw.InputError, match="as a number"):
        cw.evaluate(truth, pred)


def test_only_ordered_truth_declares_its_categories():
    ordered = pd.Categorical(["low", "high"], ["low", "mid", "high"], ordered=True)
    assert cw.evaluate(ordered, ["low", "low"]).classes == ("low", "mid", "high")
    assert cw.evaluate(["low", "high"], ordered).classes == ("high", "low")
    assert cw.evaluate(ordered.as_unordered(), ordered).classes == ("high", "low")
    enum = pl.Series(["low", "high"], dtype=pl.Enum(["low", "mid", "high"]))
    assert cw.evaluate(enum, enum).classes == ("low", "mid", "high")


def test_one_hot_truth_is_decoded_with_a_note():
    truth = ["b", "a", "c", "a"]
    result = cw.evaluate(pd.get_dummies(pd.Series(truth)), ["b", "a", "a", "a"])
    assert (result["accuracy"].value, result.classes) == (0.75, ("a", "b", "c"))
    assert "one-hot" in str(result)


def test_sequences_with_scores_are_flattened():
    truth = np.array([[0, 1, -100], [1, -100, -100]])
    scores = np.array([[[0.9, 0.1], [0.6, 0.4], [np.nan] * 2], [[0.2, 0.8], [0, 0], [0, 0]]])
    result = cw.evaluate(truth, scores=scores, ignore=-100)
    assert (result.rows, result["log_loss"].value) == near((3, -np.log([0.9, 0.4, 0.8]).mean()))
    assert "rows-left-out" in codes(result)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"truth": [0, 1, 1], "pred": [0, 1]}, "3 rows, but pred has 2"),
        ({"truth": [], "pred": []}, "no rows"),
        ({"truth": [0]}, "predicted labels or scores"),
        ({"truth": "a.csv", "pred": [0]}, "evaluate_table"),
        ({"truth": [[1, 1], [0, 1]], "pred": [[1, 0], [0, 1]]}, "multi-label"),
        ({"truth": [["a"], ["a", "b"]], "pred": ["a", "b"]}, "multi-label"),
        ({"truth": [{"a"}, {"b"}], "pred": ["a", "b"]}, "multi-label"),
        ({"truth": pd.Series([("a", "b"), ("a",)]), "pred": ["a", "b"]}, "multi-label"),
        ({"truth": ["a", "b", "a|b"], "pred": ["a", "b", "a"]}, "row 3.*multi-label"),
        ({"truth": [0, 1], "pred": [0.0, 0.7]}, "row 2.*fraction 0.7.*scores="),
        ({"truth": [0, 1], "pred": [[0.9, 0.1], [0.2, 0.8]]}, "scores="),
        ({"truth": [0, 1], "scores": [[0.9, 0.1], [0.2]]}, "as many in every row"),
        ({"truth": [0, 1], "scores": ["x", "y"]}, "must hold numbers"),
        ({"truth": [0, 1], "pred": [0, 1], "weight": [1, -1]}, "row 2: weight holds -1"),
        ({"truth": [0, 1], "pred": [0, 1], "weight": [1, np.nan], "missing": "drop"}, "row 2"),
        ({"truth": [0, 1], "pred": [0, 1], "weight": [0, 0]}, "no rows"),
        ({"truth": [0, 1], "pred": [0, 1], "weight": [1, 1e200]}, "from 0 to 1e"),
        ({"truth": [0, 1], "pred": [0, 1], "weight": [1e-310] * 2}, "Multiply"),
        ({"truth": [0, 1], "pred": [0, 1], "count": [1, 0.5]}, "whole number"),
        ({"truth": [0, 1], "pred": [0, 1], "confidence": [50, 90]}, "between 0 and 1"),
        ({"truth": [0, 1], "pred": [0, 1], "classes": [0, 0, 1]}, "twice"),
        ({"truth": ["cat", "cot"], "pred": ["a", "b"], "classes": "cat"}, 'row 2.*"cot".*"cat"'),
        ({"truth": [0, 1], "pred": [0, 1], "classes": {0, 1}}, "list in order"),
        ({"truth": [0, 1], "pred": [0, 1], "by": [1, "1"]}, "as a number"),
        ({"truth": [0, 1], "pred": [0, 1], "leave_out": 7}, 'no class "7"'),
        ({"truth": [0, 1], "pred": [0, 1], "metrics": "macro_fl"}, 'mean "macro_f1"'),
        ({"truth": [0, 1], "pred": [0, 1], "level": 95}, "between 0 and 1"),
        ({"truth": np.arange(150_000), "pred": np.zeros(150_000)}, "more than 100,000"),
        ({"truth": pd.Series([0, 1]), "pred": pd.Series([1, 0], index=[1, 0])}, "different orders"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(cw.InputError, match=message):
        cw.evaluate(**arguments)


def test_results_do_not_follow_the_callers_arrays():
    truth, weight = np.array([0, 1, 1], np.uint8), np.ones(3)
    scores = np.array([[0.9, 0.1], [0.2, 0.8], [0.3, 0.7]])
    result = cw.evaluate(truth, scores=scores, weight=weight)
    truth[:], scores[:], weight[:], result.matrix[:] = 0, 0.5, [5, 0, 0], 9
    assert (result["macro_auc"].value, len(result.errors())) == (1, 0)
    assert result.matrix.tolist() == [[1, 0], [0, 2]]


def test_many_classes_need_no_dense_matrix():
    rng = np.random.default_rng(0)
    truth = np.arange(60_000) % 20_000
    pred = np.where(rng.random(60_000) < 0.7, truth, rng.integers(0, 20_000, 60_000))
    result = cw.evaluate(truth, pred)
    assert result["macro_f1"].value == near(metrics.f1_score(truth, pred, average="macro"))
    assert len(str(result).splitlines()) < 50
    with pytest.raises(cw.InputError, match="10,000 classes"):
        _ = result.matrix
