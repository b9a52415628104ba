"""The entry points against scikit-learn and against published figures."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from support import PUBLIC, made_up, near, needs_public_data

import classwise as cw

rows = st.lists(
    st.tuples(st.integers(0, 4), st.integers(0, 6), st.floats(0.1, 10)), min_size=1, max_size=40
)


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(rows, st.booleans(), st.sampled_from(["actual", "seen"]))
def test_label_metrics(rows, is_weighted, average_over):
    truth, pred, weight = map(list, zip(*rows, strict=True))
    weight = weight if is_weighted else None
    result = cw.evaluate(truth, pred, weight=weight, average_over=average_over)
    labels = sorted({*truth, *pred} if average_over == "seen" else set(truth))
    assert result.matrix == near(metrics.confusion_matrix(truth, pred, sample_weight=weight))
    assert result["accuracy"].value == near(
        metrics.accuracy_score(truth, pred, sample_weight=weight)
    )
    for average in ("macro", "weighted", "micro"):
        expected = metrics.precision_recall_fscore_support(
            truth,
            pred,
            labels=None if average == "micro" else labels,
            average=average,
            sample_weight=weight,
            zero_division=0,
        )
        found = [result[f"{average}_{name}"].value for name in ("precision", "recall", "f1")]
        assert found == near(list(expected[:3]))


@pytest.mark.parametrize("classes", [3, 300])
def test_score_metrics(classes):
    truth, _, scores = made_up(1200, classes)
    result = cw.evaluate(truth, scores=scores)
    one_hot = np.eye(classes)[truth]
    assert result["macro_auc"].value == near(metrics.roc_auc_score(one_hot, scores))
    assert result["micro_auc"].value == near(
        metrics.roc_auc_score(one_hot, scores, average="micro")
    )
    assert result["log_loss"].value == near(metrics.log_loss(truth, scores))
    assert result["accuracy"].value == near(np.mean(scores.argmax(axis=1) == truth))


@needs_public_data
def test_published_figures():
    published = {
        "accuracy": 0.708682,
        "macro_f1": 0.570451,
        "mcc": 0.515308,
        "quadratic_kappa": 0.691892,
        "macro_auc": 0.869264,
        "ovo_auc": 0.828867,
        "brier": 0.421679,
    }
    result = cw.evaluate_table(PUBLIC / "hpc_cv.csv", classes=["VF", "F", "M", "L"])
    assert {name: result[name].value for name in published} == near(published, 1e-6)


def test_the_order_of_a_matrix_is_no_scale():
    truth, pred = [1, 2, 5, 5, 2, 1], [1, 5, 5, 2, 2, 2]
    cells = cw.evaluate(truth, pred).to_dict()["confusion"]
    expected = metrics.cohen_kappa_score(truth, pred, labels=range(1, 6), weights="linear")
    assert cw.evaluate_matrix(cells, rows="actual")["linear_kappa"].value == near(expected)
