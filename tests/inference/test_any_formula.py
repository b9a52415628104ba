"""Metrics that are no share of hits get intervals and tests too."""

import numpy as np
import pytest
from inference.labelled import analyse, interval, value
from scipy import stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from support import made_up, near

import classwise as cw
from classwise._metrics.catalogue import all_metrics, measure
from classwise._metrics.kinds import PerClass, Ratio
from classwise._metrics.registry import Measure

TRUTH, PRED, SCORES = made_up(300, 4)
Z = stats.norm.ppf(0.975)


def of_table(tp, fn, fp, tn):
    return analyse([0, 0, 1, 1], [0, 1, 0, 1], count=[tp, fn, fp, tn])


def declared(formula, **fields):
    return PerClass(name="new", title="new", meaning="New.", formula=formula, **fields)


@pytest.mark.parametrize("weight", [None, np.random.default_rng(1).lognormal(size=300)])
def test_values(weight):
    analysis = analyse(TRUTH, PRED, weight=weight)
    recalls = metrics.recall_score(TRUTH, PRED, average=None, sample_weight=weight)
    youden = [
        metrics.balanced_accuracy_score(
            code == TRUTH, code == PRED, sample_weight=weight, adjusted=True
        )
        for code in range(4)
    ]
    assert value(analysis, "fnr") == near(1 - recalls)
    assert value(analysis, "youden") == near(youden)
    assert value(analysis, "macro_youden") == near(np.mean(youden))
    assert value(analysis, "gmean") == near(stats.gmean(recalls))


def test_which_classes_count():
    rows = [0, 0, 1, 1, 2], [0, 3, 1, 1, 0]
    assert value(analyse(*rows), "gmean") == 0
    assert value(analyse(*rows, leave_out=frozenset("2")), "gmean") == near(0.5**0.5)
    assert value(analyse(*rows, average_over="seen"), "macro_fnr") == near(1 - 1.5 / 4)
    assert np.isnan(value(analyse([0, 0], [0, 1]), "youden")).all()


def test_shares_are_told_from_other_formulas():
    per_class = [each for each in all_metrics() if isinstance(each, PerClass)]
    assert [each.name for each in per_class if each.share is None] == ["youden"]
    assert declared(lambda c: Ratio(c.tp**2, c.support**2, "")).share is None
    assert declared(lambda c: Ratio(c.predicted, c.support, "")).share is None
    assert declared(lambda c: Ratio(c.tp - c.fp, c.support, "")).share is None


def test_youden_has_the_interval_of_agresti_and_caffo():
    rows = Z**2 / 4
    sizes = np.array([400, 600]) + 2 * rows
    shares = (np.array([300, 200]) + rows) / sizes
    reach = Z * np.sqrt((shares * (1 - shares) / sizes).sum())
    expected = shares[0] - shares[1] + np.array([-reach, reach])
    assert interval(of_table(300, 100, 200, 400), "youden")[:, 0] == near(expected, 1e-4)


def test_a_new_formula_has_its_large_sample_error():
    """The logarithm of the odds ratio, whose variance is Woolf's (1955)."""
    odds = declared(
        lambda c: Ratio(np.log(c.tp * c.tn / c.fp / c.fn), np.ones_like(c.tp), ""),
        range=(-np.inf, np.inf),
    )
    table = np.array([3e5, 1e5, 2e5, 4e5])
    bounds = of_table(*table).bounds(Measure(odds))
    reach = Z * np.sqrt((1 / table).sum())
    assert [bounds.low[0], bounds.high[0]] == near(np.log(6) + np.array([-reach, reach]), 1e-5)


def test_a_change_in_youden_is_the_sum_of_two_independent_changes():
    paired = analyse(TRUTH, PRED, np.where(np.arange(300) % 3, PRED, TRUTH))
    variances = {x: paired.bounds(measure(x)).variance for x in ("youden", "recall", "fpr")}
    assert variances["youden"] == pytest.approx(variances["recall"] + variances["fpr"], rel=1e-3)
    assert paired.bounds(measure("fnr")).p == near(paired.bounds(measure("recall")).p)


@pytest.mark.parametrize("missed", [1, 2, 3])
def test_gmean_is_not_certain_when_classes_are_never_found(missed):
    truth = np.repeat(range(4), [500, 4, 4, 4])
    low, high = interval(analyse(truth, np.where(truth < 4 - missed, truth, 0)), "gmean")[:, 0]
    # At this recall, all those classes' rows are missed one time in twenty.
    plausible = 1 - 0.05 ** (1 / (4 * missed))
    assert low == 0
    assert plausible ** (missed / 4) < high


def test_tuning_lifts_gmean_from_two_classes_that_are_never_found():
    scores = SCORES * [1, 1, 1e-4, 1e-4]
    result = cw.evaluate(TRUTH, scores=scores / scores.sum(1, keepdims=True))
    assert result["gmean"].value == 0
    answers = result.tune(maximize="gmean").rule.apply(scores / scores.sum(1, keepdims=True))
    fair = metrics.recall_score(TRUTH, SCORES.argmax(1), average=None)
    assert (
        stats.gmean(metrics.recall_score(TRUTH, answers, average=None)) > stats.gmean(fair) - 0.05
    )


@pytest.mark.parametrize("name", ["macro_youden", "youden[2]"])
def test_tuning_raises_youden(name):
    scores = SCORES * [1, 1, 0.05, 1]
    scores /= scores.sum(1, keepdims=True)
    result = cw.evaluate(TRUTH, scores=scores)
    answers = result.tune(maximize=name).rule.apply(scores)
    assert cw.evaluate(TRUTH, answers)[name].value > result[name].value


def test_conditions_and_scorers():
    result = cw.evaluate([0, 0, 1, 1], [0, 1, 1, 1])
    assert result.check(["gmean>=0.7", "fnr[0]<=0.5", "youden[1]>=0.5"]).passed
    assert not result.check(["gmean>=0.71"]).passed
    model = LogisticRegression().fit(SCORES, TRUTH)
    recalls = metrics.recall_score(TRUTH, model.predict(SCORES), average=None)
    assert cw.scorer("gmean")(model, SCORES, TRUTH) == near(stats.gmean(recalls))
    assert cw.scorer("macro_fnr")(model, SCORES, TRUTH) == near(recalls.mean() - 1)
