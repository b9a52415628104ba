import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context, metrics
from sklearn.datasets import make_blobs
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV, cross_validate
from sklearn.multiclass import OneVsOneClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import classwise as cw

# Sorted as scikit-learn sorts them, which is not the natural order.
NAMES = np.array(["Wolf", "c10", "c2", "cat"])


def blobs(classes=4):
    X, codes = make_blobs(160, centers=classes, cluster_std=3, random_state=0)
    return X, NAMES[codes]


def aucs(result, names):
    return [result["auc", name].value for name in names]


def expected_aucs(y, scores, names):
    return pytest.approx([metrics.roc_auc_score(y == n, scores[:, i]) for i, n in enumerate(names)])


def test_classes_and_scores_follow_the_model():
    X, y = blobs()
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y)
    r = cw.evaluate_model(model, X, pd.DataFrame({"y": y}), level=0.9)
    assert r.classes == tuple(NAMES)
    assert (r.matrix == metrics.confusion_matrix(y, model.predict(X))).all()
    assert r["log_loss"].value == pytest.approx(metrics.log_loss(y, model.predict_proba(X)))
    assert aucs(r, NAMES) == expected_aucs(y, model.predict_proba(X), NAMES)
    assert r.to_dict()["settings"]["level"] == 0.9


def test_a_binary_margin_is_no_probability_even_between_0_and_1():
    X, y = blobs(2)
    model = RidgeClassifier(alpha=1e4).fit(X, y)
    model.intercept_ = model.intercept_ + 0.5
    margins = model.decision_function(X)
    assert 0 < margins.min() < margins.max() < 1
    r = cw.evaluate_model(model, X, y)
    assert r["auc", "c10"].value == pytest.approx(metrics.roc_auc_score(y, margins))
    assert np.isnan(r["log_loss"].value)


@pytest.mark.parametrize("classes", [3, 4])
@pytest.mark.parametrize(
    "wrap", [make_pipeline, lambda svc: GridSearchCV(make_pipeline(svc), {}, cv=2)]
)
def test_margins_of_pairs_become_scores_of_classes(classes, wrap):
    X, y = blobs(classes)
    r = cw.evaluate_model(wrap(SVC(decision_function_shape="ovo")).fit(X, y), X, y)
    by_class = SVC(decision_function_shape="ovr").fit(X, y).decision_function(X)
    assert aucs(r, NAMES[:classes]) == expected_aucs(y, by_class, NAMES[:classes])


@pytest.mark.parametrize("model", [SVC(), OneVsOneClassifier(SVC(decision_function_shape="ovo"))])
def test_three_margins_of_classes_stay_as_they_are(model):
    X, y = blobs(3)
    r = cw.evaluate_model(model.fit(X, y), X, y)
    assert aucs(r, NAMES[:3]) == expected_aucs(y, model.decision_function(X), NAMES[:3])


@pytest.mark.parametrize("model", [GaussianNB(), RidgeClassifier()])
@pytest.mark.parametrize("unseen", [["Wolf"], ["Wolf", "c2"]])
@pytest.mark.parametrize("absent", ["none", "c10"])
def test_a_test_set_may_add_a_class_and_lack_one(model, unseen, absent):
    X, y = blobs()
    model.fit(X[~np.isin(y, unseen)], y[~np.isin(y, unseen)])
    X, y = X[y != absent], y[y != absent]
    r = cw.evaluate_model(model, X, y)
    assert r.classes == (*model.classes_, *sorted(unseen, key=str.lower))
    assert (r.rows, r["recall", "Wolf"].value) == (len(y), 0)
    assert np.isnan(r["recall", "c10"].value) == (absent == "c10")
    scores = getattr(model, "predict_proba", None) or model.decision_function
    cat = scores(X).reshape(len(y), -1)[:, -1]
    assert r["auc", "cat"].value == pytest.approx(metrics.roc_auc_score(y == "cat", cat))
    assert "Wolf" in str(r)


def test_options_that_change_the_classes():
    X, y = blobs()
    model = GaussianNB().fit(X, y)
    assert cw.evaluate_model(model, X, y, classes=NAMES[::-1]).classes == tuple(NAMES[::-1])
    merged = cw.evaluate_model(model, X, y, rename={"c10": "c", "c2": "c"})
    assert merged.classes == ("Wolf", "c", "cat")
    assert cw.evaluate_model(model, X, y, ignore="Wolf").rows == (y != "Wolf").sum()


def test_the_models_alphabetical_order_is_no_scale():
    X, y = blobs()
    model = GaussianNB().fit(X, y)
    unordered = cw.evaluate_model(model, X, y)["linear_kappa"]
    assert np.isnan(unordered.value)
    assert "order" in unordered.note
    scale = ["c2", "cat", "Wolf", "c10"]
    r = cw.evaluate_model(model, X, pd.Series(pd.Categorical(y, scale, ordered=True)))
    expected = metrics.cohen_kappa_score(y, model.predict(X), labels=scale, weights="linear")
    assert r["linear_kappa"].value == pytest.approx(expected)


class LabelsOnly:
    def predict(self, X):
        return X


def test_a_model_needs_only_predict():
    assert cw.evaluate_model(LabelsOnly(), ["a", "b"], ["a", "a"])["accuracy"].value == 0.5


def test_refusals():
    X, y = blobs()
    with pytest.raises(cw.InputError, match="no predict method"):
        cw.evaluate_model(StandardScaler(), X, y)
    with pytest.raises(cw.InputError, match="several outputs"):
        cw.evaluate_model(DecisionTreeClassifier().fit(X, np.c_[y, y]), X, y)
    with pytest.raises(TypeError, match='Did you mean "level"'):
        cw.evaluate_model(GaussianNB().fit(X, y), X, y, levle=0.9)


def scoring_pairs():
    recall = metrics.make_scorer(
        metrics.recall_score, labels=["cat"], average="macro", pos_label=None
    )
    return {
        "recall[cat]": recall,
        "macro_f1": "f1_macro",
        "mcc": "matthews_corrcoef",
        "macro_auc": "roc_auc_ovr",
        "log_loss": "neg_log_loss",
    }


def test_scorers_equal_scikit_learns_in_parallel():
    pairs = scoring_pairs()
    scoring = {name: cw.scorer(name) for name in pairs} | {f"{k}!": v for k, v in pairs.items()}
    found = cross_validate(GaussianNB(), *blobs(), scoring=scoring, n_jobs=2, error_score="raise")
    for name in pairs:
        assert found[f"test_{name}"] == pytest.approx(found[f"test_{name}!"])


@pytest.mark.parametrize("several", [False, True])
def test_a_search_passes_its_weights_on(several):
    X, y = blobs()
    weight = np.random.default_rng(0).random(len(y))

    def scores(scoring):
        search = GridSearchCV(
            GaussianNB(),
            {"var_smoothing": [1e-9, 1]},
            scoring={"score": scoring} if several else scoring,
            refit="score",
        ).fit(X, y, sample_weight=weight)
        return pickle.loads(pickle.dumps(search)).cv_results_["mean_test_score"]

    assert scores(cw.scorer("macro_f1")) == pytest.approx(scores("f1_macro"))


class NeverScores(GaussianNB):
    def predict_proba(self, X):
        raise RuntimeError("asked for scores")


def test_scores_are_asked_for_only_when_the_metric_needs_them():
    X, y = blobs()
    model = NeverScores().fit(X, y)
    assert cw.scorer("accuracy")(model, X, y) == pytest.approx(model.score(X, y))
    with pytest.raises(RuntimeError, match="asked for scores"):
        cw.scorer("macro_auc")(model, X, y)


def test_a_fold_without_the_class_scores_nan():
    X, y = blobs()
    model = DummyClassifier().fit(X, y)
    for name in ("recall[cat]", "auc[cat]"):
        assert np.isnan(cw.scorer(name)(model, X[y != "cat"], y[y != "cat"]))


def test_a_scorer_takes_options():
    X, y = blobs()
    model = GaussianNB().fit(X, y)
    scorer = cw.scorer("macro_f1", leave_out="Wolf")
    expected = metrics.f1_score(y, model.predict(X), labels=NAMES[1:], average="macro")
    assert scorer(model, X, y) == pytest.approx(expected)
    assert repr(scorer) == "scorer('macro_f1', leave_out='Wolf')"


def test_a_scorer_refuses_mistakes():
    with pytest.raises(cw.InputError, match='Did you mean "macro_f1"'):
        cw.scorer("macro_f")
    with pytest.raises(cw.InputError, match="average_over"):
        cw.scorer("macro_f1", average_over="all")
    with pytest.raises(TypeError, match="weight"):
        cw.scorer("macro_f1", weight=[1, 2])
    X, y = blobs()
    model = RidgeClassifier().fit(X, y)
    with pytest.raises(cw.InputError, match="Name a class"):
        cw.scorer("recall")(model, X, y)
    with pytest.raises(cw.InputError, match='no class "cta"'):
        cw.scorer("recall[cta]")(model, X, y)
    with pytest.raises(cw.InputError, match="needs predict_proba"):
        cw.scorer("log_loss")(model, X, y)


@pytest.mark.parametrize("classes", [2, 4])
def test_probabilities_are_never_read_as_logits(classes):
    X, y = blobs(classes)
    model = GaussianNB().fit(X, y)
    expected = metrics.log_loss(y, model.predict_proba(X))
    assert cw.scorer("log_loss", score_kind="logit")(model, X, y) == pytest.approx(-expected)
    r = cw.evaluate_model(model, X, y, score_kind="logit")
    assert r["log_loss"].value == pytest.approx(expected)
    assert "predict_proba" in str(r)


class Rounding(LogisticRegression):
    def predict_proba(self, X):
        return super().predict_proba(X).round()


@pytest.mark.parametrize(
    ("ours", "theirs"), [("macro_auc", "roc_auc"), ("average_precision[1]", "average_precision")]
)
def test_two_classes_are_ranked_by_their_margins(ours, theirs):
    X, y = make_blobs(160, centers=2, cluster_std=3, random_state=0)
    model = Rounding().fit(X, y)
    assert cw.scorer(ours)(model, X, y) == pytest.approx(metrics.get_scorer(theirs)(model, X, y))


@pytest.mark.parametrize("wanted", [None, False])
def test_weights_are_routed(wanted):
    X, y = blobs()
    params = {"sample_weight": np.random.default_rng(0).random(len(y))}
    with config_context(enable_metadata_routing=True):
        ours = cw.scorer("accuracy")
        ours = ours if wanted is None else ours.set_score_request(sample_weight=wanted)
        theirs = metrics.get_scorer("accuracy").set_score_request(sample_weight=wanted is None)
        model = GaussianNB().set_fit_request(sample_weight=True)
        found = cross_validate(model, X, y, scoring={"a": ours, "b": theirs}, params=params)
        alone = cross_validate(model, X, y, scoring=ours, params=params)
    assert found["test_a"] == pytest.approx(found["test_b"])
    assert alone["test_score"] == pytest.approx(found["test_b"])


def test_a_threshold_is_tuned_with_a_scorer():
    def tuned(scoring):
        search = TunedThresholdClassifierCV(GaussianNB(), scoring=scoring, thresholds=10, cv=2)
        search.fit(*blobs(2))
        return search.best_threshold_, search.best_score_

    assert tuned(cw.scorer("macro_f1")) == pytest.approx(tuned("f1_macro"))
    with pytest.raises(cw.InputError, match="no threshold changes it"):
        tuned(cw.scorer("macro_auc"))
