"""`evaluate_cv` against scikit-learn's own cross-validation."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import metrics
from sklearn import model_selection as splitters
from sklearn.datasets import load_iris
from sklearn.linear_model import LinearRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.svm import SVC

import classwise as cw

X, Y = load_iris(return_X_y=True)
X = X[:, :2]
GROUPS = np.arange(150) // 3


def codes(result):
    return {each.code for each in result.findings}


def pooled_accuracy(model, x, **how):
    return (splitters.cross_val_predict(model, x, Y, **how) == Y).mean()


def test_folds_are_pooled_with_their_scores_and_twice_the_variance():
    model = GaussianNB()
    result = cw.evaluate_cv(model, X, Y)
    scores = splitters.cross_val_predict(model, X, Y, method="predict_proba")
    assert result["log_loss"].value == pytest.approx(metrics.log_loss(Y, scores))
    ours, plain = result["accuracy"], cw.evaluate(Y, scores=scores)["accuracy"]
    assert ours.high - ours.low == pytest.approx(2**0.5 * (plain.high - plain.low))
    assert not result.runs
    assert not hasattr(model, "classes_")


@pytest.mark.parametrize(
    ("model", "x"),
    [
        (MultinomialNB(), sparse.coo_matrix(X)),
        (GaussianNB(), pd.DataFrame(X, index=np.arange(150)[::-1])),
        (GaussianNB(), X.tolist()),
        (SVC(kernel="precomputed"), X @ X.T),
    ],
)
def test_kinds_of_features(model, x):
    result = cw.evaluate_cv(model, x, Y, cv=3)
    assert result["accuracy"].value == pytest.approx(pooled_accuracy(model, x, cv=3))


@pytest.mark.parametrize(
    ("cv", "runs"),
    [
        (splitters.RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0), 2),
        (splitters.ShuffleSplit(4, test_size=0.3, random_state=0), 4),
        (splitters.ShuffleSplit(8, test_size=6, random_state=0), 8),
        (splitters.ShuffleSplit(1, test_size=0.3, random_state=0), 0),
        (splitters.LeaveOneOut(), 0),
        (list(splitters.KFold(5, shuffle=True, random_state=0).split(X)), 0),
    ],
)
def test_splitters_give_runs_that_compare(cv, runs):
    models = GaussianNB(), MultinomialNB()
    first, second = (cw.evaluate_cv(each, X, Y, cv) for each in models)
    before, after = (splitters.cross_val_score(each, X, Y, cv=cv).mean() for each in models)
    assert len(first.runs) == runs
    assert first["accuracy"].value == pytest.approx(before)
    change = cw.compare(first, second).to_dict()["comparisons"][0]["overall"]["accuracy"]
    assert change["value"] == pytest.approx(after - before)
    assert change["low"] < change["value"] < change["high"]


def test_rows_that_are_never_tested_are_told():
    order = np.random.default_rng(0).permutation(150)
    result = cw.evaluate_cv(GaussianNB(), X[order], Y[order], splitters.TimeSeriesSplit(4))
    assert result.rows == 120
    assert "No split tests 30 of the 150 rows" in " ".join(str(result).split())


def test_groups_stay_whole_and_are_clusters():
    result = cw.evaluate_cv(GaussianNB(), X, Y, groups=GROUPS, n_jobs=1)
    expected = pooled_accuracy(GaussianNB(), X, cv=splitters.StratifiedGroupKFold(), groups=GROUPS)
    assert result["accuracy"].value == pytest.approx(expected)
    assert result.to_dict()["settings"]["clustered"]
    assert "groups-in-training" not in codes(result)
    with pytest.warns(UserWarning, match="groups"):
        mixed = cw.evaluate_cv(GaussianNB(), X, Y, splitters.StratifiedKFold(), groups=GROUPS)
    assert "groups-in-training" in codes(mixed)


@pytest.mark.parametrize("model", [GaussianNB(), RidgeClassifier()])
def test_a_model_that_lacks_a_class_gives_it_no_chance(model):
    # Each fold holds one whole class, so every row's own class has the lowest score.
    result = cw.evaluate_cv(model, X, np.array(["a", "b", "c"])[Y], splitters.KFold(3))
    assert (result["accuracy"].value, result["macro_auc"].value) == (0, pytest.approx(0, abs=0.01))


def test_values_for_each_row_follow_their_rows():
    weight, cv = np.arange(1.0, 151), splitters.KFold(4, shuffle=True, random_state=0)
    y = pd.Series(pd.Categorical.from_codes(Y, ["z", "m", "a"], ordered=True))
    result = cw.evaluate_cv(GaussianNB(), X, y, cv, weight=weight, by=list(GROUPS % 2))
    right = splitters.cross_val_predict(GaussianNB(), X, Y, cv=cv) == Y
    assert result["accuracy"].value == pytest.approx(np.average(right, weights=weight))
    assert (list(result.classes), len(result.groups)) == (["z", "m", "a"], 2)


@pytest.mark.parametrize(
    ("given", "saying"),
    [
        ({"cv": 1}, "cv cannot split"),
        ({"cv": iter(())}, "no splits"),
        ({"cv": [(np.arange(100), np.arange(90, 150))]}, "trains on"),
        ({"cv": splitters.GroupKFold()}, "groups"),
        ({"weight": [1, 2]}, "weight has 2"),
        ({"keep_rows": False}, "keep_rows"),
        ({"estimator": LinearRegression()}, "takes a classifier"),
        ({"estimator": SVC(kernel="precomputed")}, "square"),
    ],
)
def test_refusals(given, saying):
    with pytest.raises(cw.InputError, match=saying):
        cw.evaluate_cv(**{"estimator": GaussianNB(), "X": X, "y": Y} | given)


@pytest.mark.parametrize("kind", ["string[pyarrow]", "category"])
def test_labels_in_an_array_of_pandas(kind):
    labels = pd.Series(np.array(["a", "b", "c"])[Y], dtype=kind).array
    result = cw.evaluate_cv(GaussianNB(), X, labels, by=labels)
    assert result["accuracy"].value == pytest.approx(pooled_accuracy(GaussianNB(), X))
