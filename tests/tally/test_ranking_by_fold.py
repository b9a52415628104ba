"""Scores of different folds come from different models, so they are not ranked together."""

import json

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import KFold, LeaveOneOut, RepeatedKFold, cross_val_score
from sklearn.preprocessing import scale

import classwise as cw
from benchmarks.folds import ROWS, on_noise

Y = (np.arange(20) < 8).astype(int)


def shifted():
    """Five folds, whose raw scores differ in level and in scale."""
    rng = np.random.default_rng(0)
    y, fold = (np.arange(500) // 5 % 4 == 0).astype(int), np.arange(500) % 5
    score = (rng.normal(size=500) + 1.5 * y) * (1 + fold) + 10 * fold
    return y, score, fold


@pytest.mark.parametrize("scores", [(0.3684, 0.4211), (0.5, 0.5), (0.4, 0.4), (0.0, 1.0)])
def test_a_constant_model_under_leave_one_out(scores):
    report = cw.evaluate(Y, scores=np.where(Y, *scores), fold=np.arange(20))
    assert report["macro_auc"].value == 0.5
    assert report["average_precision", 1].value == pytest.approx(0.4)


def test_a_constant_model_of_three_classes():
    X, y = load_iris(return_X_y=True)
    report = cw.evaluate_cv(DummyClassifier(), X[::4], y[::4], LeaveOneOut())
    assert report["macro_auc"].value == report["ovo_auc"].value == 0.5


def test_leave_one_out_keeps_a_good_models_auc_and_its_ties():
    votes = np.r_[[1, 1, 1, 0.8, 0.6, 0.4, 0.2, 0], [0] * 6, [0.2, 0.2, 0.4, 0.4, 0.6, 0.8]]
    report = cw.evaluate(Y, scores=votes, fold=np.arange(20))
    assert report["macro_auc"].value == pytest.approx(roc_auc_score(Y, votes))


@pytest.mark.parametrize("cv", [KFold(5), RepeatedKFold(n_repeats=2, random_state=0)])
def test_a_strongly_regularised_model_is_near_the_mean_of_its_folds(cv):
    X, y = load_breast_cancer(return_X_y=True)
    model, X = LogisticRegression(C=1e-5), scale(X)
    within = cross_val_score(model, X, y, cv=cv, scoring="roc_auc").mean()
    assert cw.evaluate_cv(model, X, y, cv)["macro_auc"].value == pytest.approx(within, abs=0.01)


def test_a_strongly_regularised_model_under_leave_one_out():
    X, y = load_breast_cancer(return_X_y=True)
    model, X, y = LogisticRegression(C=1e-4, tol=1e-9), scale(X)[::10], y[::10]
    fitted = roc_auc_score(y, model.fit(X, y).decision_function(X))
    report = cw.evaluate_cv(model, X, y, LeaveOneOut())
    assert report["macro_auc"].value == pytest.approx(fitted, abs=0.03)


def test_files_curves_groups_and_comparisons_agree(tmp_path):
    y, score, fold = shifted()
    each = [(y[fold == at], score[fold == at]) for at in range(5)]
    aucs = [roc_auc_score(*x) for x in each]
    columns = {"id": range(500), "label": y, "score": score, "fold": fold, "part": fold}
    pl.DataFrame(columns).reverse().write_csv(tmp_path / "p.csv")
    report = cw.evaluate_table(tmp_path / "p.csv", scores="score", fold="fold", by="part")
    assert [report["auc", x].value for x in (0, 1)] == pytest.approx([np.mean(aucs)] * 2)
    precision = np.mean([average_precision_score(*x) for x in each])
    assert report["average_precision", 1].value == pytest.approx(precision, abs=0.02)
    assert [x["auc", 1].value for x in report.groups.values()] == pytest.approx(aucs)
    curve = report.of(1).roc()
    area = (curve["fpr"].diff() * curve["tpr"].rolling_mean(2)).sum()
    assert area == pytest.approx(np.mean(aucs))
    level = cw.evaluate(y, scores=score - 10 * fold, fold=fold, id=np.arange(500))
    change = cw.compare(level, report)["macro_auc"]
    assert (change.value, change.candidate) == (0, pytest.approx(np.mean(aucs)))


@pytest.mark.parametrize("folds", [5, ROWS])
def test_on_noise_the_interval_holds_a_half(folds):
    pooled, auc, held = on_noise(folds, 1e4, 40)
    assert pooled < 0.4
    assert auc == pytest.approx(0.5, abs=0.07)
    assert held >= 0.9


def test_an_auc_that_was_saved_pooled_is_not_compared(tmp_path):
    y, score, fold = shifted()
    report = cw.evaluate(y, scores=score, fold=fold)
    document = report.to_dict()
    del document["settings"]["ranked_by_fold"]
    (tmp_path / "old.json").write_text(json.dumps(document))
    assert np.isnan(cw.compare(cw.load(tmp_path / "old.json"), report)["macro_auc"].value)


def test_unknown_labels_take_no_part():
    y, score, fold = shifted()
    marks = np.c_[np.where((y == 0) & (np.arange(500) < 100), -1, y), 1 - y]
    options = {"multilabel": True, "ignore": -1, "threshold": 20.0}
    report = cw.evaluate(marks, scores=np.c_[score, -score], fold=fold, **options)
    parts = [(fold == at) & (marks[:, 0] >= 0) for at in range(5)]
    within = np.mean([roc_auc_score(y[x], score[x]) for x in parts])
    assert report["auc", 0].value == pytest.approx(within)
