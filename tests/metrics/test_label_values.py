"""Values of the label metrics, against scikit-learn, published figures and arithmetic."""

import subprocess
import sys

import numpy as np
import pytest
from inference.labelled import OF_TOTALS, analyse, value
from sklearn import metrics
from support import PUBLIC, made_up, near, needs_public_data

import classwise as cw
from classwise._metrics.catalogue import measure
from classwise._metrics.kinds import Ordinal
from classwise._metrics.label_values import label_value
from classwise._tally.counts.confusion import ClassCounts


@pytest.mark.parametrize("weight", [None, np.random.default_rng(1).lognormal(size=300)])
def test_agreement_with_scikit_learn(weight):
    truth, pred, _ = made_up(classes=5)
    truth = np.minimum(truth, np.roll(truth, 1))
    analysis = analyse(truth, pred, weight=weight)

    def theirs(score, **options):
        return near(score(truth, pred, sample_weight=weight, **options))

    assert value(analysis, "mcc") == theirs(metrics.matthews_corrcoef)
    assert value(analysis, "balanced_accuracy") == theirs(metrics.balanced_accuracy_score)
    assert value(analysis, "kappa") == theirs(metrics.cohen_kappa_score)
    for cost in ("linear", "quadratic"):
        assert value(analysis, f"{cost}_kappa") == theirs(metrics.cohen_kappa_score, weights=cost)
    for average in (None, "macro", "weighted", "micro"):
        prefix = f"{average}_" if average else ""
        assert value(analysis, f"{prefix}jaccard") == theirs(metrics.jaccard_score, average=average)
        for beta in (0.5, 2):
            expected = theirs(metrics.fbeta_score, beta=beta, average=average)
            assert value(analysis, f"{prefix}f{beta}") == expected
    tables = metrics.multilabel_confusion_matrix(truth, pred, sample_weight=weight)
    tn, fp, fn, _ = tables.reshape(-1, 4).T
    assert value(analysis, "specificity") == near(tn / (tn + fp))
    assert value(analysis, "npv") == near(tn / (tn + fn))
    assert value(analysis, "micro_fpr") == near(fp.sum() / (tn + fp).sum())


@needs_public_data
def test_the_figures_of_yardstick():
    published = {
        "macro_precision": 0.631422,
        "macro_recall": 0.560340,
        "kappa": 0.508248,
        "linear_kappa": 0.593303,
    }
    result = cw.evaluate_table(PUBLIC / "hpc_cv.csv", classes=["VF", "F", "M", "L"])
    assert {name: result[name].value for name in published} == near(published, 1e-6)


def test_a_class_that_is_never_predicted_and_one_that_is_absent():
    analysis = analyse([0, 0, 1], [0, 0, 0], size=3)
    precision = analysis.values(measure("precision"))
    assert precision.value == near([2 / 3, 0, np.nan])
    assert "counts as 0" in precision.notes[1]
    assert "counts as 0" not in precision.notes[2]
    assert np.isnan(analysis.bounds(measure("precision")).low).tolist() == [False, True, True]
    assert value(analysis, "macro_precision") == near(1 / 3)


def test_an_average_names_the_class_that_it_skips():
    found = analyse([0, 0, 1], [0, 0, 0]).values(measure("macro_npv"))
    assert found.value == near([2 / 3])
    assert found.notes == {0: 'leaves out "0": every row is predicted as the class'}


def test_which_classes_are_averaged():
    rows = [0, 0, 1, 1], [0, 2, 1, 1]
    assert value(analyse(*rows), "macro_recall") == near(1.5 / 2)
    assert value(analyse(*rows), "micro_precision") == near(3 / 4)
    seen = analyse(*rows, average_over="seen")
    assert value(seen, "macro_recall") == near(1.5 / 3)
    assert value(seen, "balanced_accuracy") == near(1.5 / 2)
    without = analyse(*rows, leave_out=frozenset("1"))
    for name in ("macro_recall", "weighted_recall", "micro_precision", "balanced_accuracy"):
        assert value(without, name) == near(1 / 2)
    assert value(without, "accuracy") == near(3 / 4)


def test_no_answer_is_a_miss_and_a_category_of_its_own():
    truth, pred = [0, 0, 0, 1, 1, 1], [0, 0, 2, 1, 0, 2]
    analysis = analyse(truth, pred, size=2)
    assert value(analysis, "micro_recall") == near(3 / 6)
    assert value(analysis, "micro_precision") == near(3 / 4)
    assert value(analysis, "mcc") == near(metrics.matthews_corrcoef(truth, pred))
    assert value(analysis, "kappa") == near(metrics.cohen_kappa_score(truth, pred))


@pytest.mark.parametrize(
    ("rules", "saying"),
    [
        ({"labels": ("a", "b", "c")}, "classes="),
        ({"labels": ("a", "b", "c"), "declared": 2}, '"c" has no place'),
        ({"size": 2}, "no answer"),
    ],
)
def test_weighted_kappa_needs_a_scale(rules, saying):
    found = analyse([0, 1, 1], [0, 1, 2], **rules).values(measure("linear_kappa"))
    assert np.isnan(found.value[0])
    assert saying in found.notes[0]


def test_rounding_in_weights_does_not_define_an_undefined_value():
    weight = np.random.default_rng(0).random(99)
    assert np.isnan(value(analyse(np.arange(99) % 7, [3] * 99, weight=weight), "mcc"))


@pytest.mark.parametrize("name", ["f0", "f0.0", "f-1", "f1e3"])
def test_beta_is_a_plain_positive_number(name):
    with pytest.raises(cw.InputError, match="no metric"):
        measure(name)


def test_many_sets_of_totals_at_once():
    analyses = [analyse(*made_up(60, seed=seed)[:2]) for seed in range(3)]
    totals = zip(*(vars(each.confusion.counts).values() for each in analyses), strict=True)
    stacked = ClassCounts(*(np.reshape(each, (3, -1)) for each in totals))
    for each in OF_TOTALS:
        if isinstance(each.metric, Ordinal):
            with pytest.raises(cw.InputError, match=each.name):
                label_value(each, stacked, analyses[0].classes)
        else:
            expected = np.array([value(analysis, each.name) for analysis in analyses])
            assert label_value(each, stacked, analyses[0].classes) == near(expected)


def test_intervals_need_neither_docstrings_nor_scipy():
    script = (
        "import sys, classwise as cw; r = cw.evaluate([0, 1, 1], [0, 1, 0]);"
        "print(r['mcc'].low < 0.5, r['recall', 1].high > 0.5, 'scipy' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-OO", "-c", script], text=True)
    assert printed.split() == ["True", "True", "False"]
