"""Score metrics against scikit-learn, published figures and arithmetic."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn import metrics

import classwise as cw
from benchmarks.scored import SCORE_MEASURES, analyse, made_up, rows_of
from classwise._common.errors import InputError
from classwise._metrics.catalogue import measure
from classwise._tally.rows.coded import Rows

HPC = Path(__file__).parents[3] / "shared/data/public/hpc_cv.csv"


def value(analysis, name):
    return analysis.values(measure(name)).value


def note(analysis, name, code=0):
    return analysis.values(measure(name)).notes[code]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("decimals", [1, 15])
@pytest.mark.parametrize("average", [None, "macro", "weighted", "micro"])
def test_rank_metrics_agree_with_scikit_learn(average, decimals, weighted):
    truth, scores, weight = made_up(300, 4)
    scores, weight = scores.round(decimals), weight if weighted else None
    analysis, prefix = analyse(rows_of(truth, scores, weight=weight)), f"{average}_" * bool(average)
    for name, peer in [
        ("auc", metrics.roc_auc_score),
        ("average_precision", metrics.average_precision_score),
    ]:
        expected = peer(np.eye(4)[truth], scores, average=average, sample_weight=weight)
        assert value(analysis, prefix + name) == pytest.approx(expected, abs=1e-12)


def test_rows_enough_for_threads_and_blocks():
    truth, scores, _ = made_up(130_000, 35, np.float32)
    analysis, own = analyse(rows_of(truth, scores)), scores[np.arange(len(truth)), truth]
    for code in (0, 17, 34):
        expected = metrics.roc_auc_score(truth == code, scores[:, code])
        assert value(analysis, "auc")[code] == pytest.approx(expected, abs=1e-12)
    ordered = np.sort(scores, axis=None)
    ranks = (ordered.searchsorted(own) + ordered.searchsorted(own, "right") + 1) / 2
    wins = ranks.sum() - len(own) * (len(own) + 1) / 2
    assert value(analysis, "micro_auc") == pytest.approx(wins / len(own) ** 2 / 34, abs=1e-12)
    assert value(analysis, "log_loss") == pytest.approx(-np.log(own.astype(float)).mean())


def test_other_metrics_agree_with_scikit_learn():
    truth, scores, weight = made_up(300, 4)
    analysis, args = analyse(rows_of(truth, scores, weight=weight)), {"sample_weight": weight}
    expected = {
        "log_loss": metrics.log_loss(truth, scores, **args),
        "brier": metrics.brier_score_loss(truth, scores, **args),
        "top2_accuracy": metrics.top_k_accuracy_score(truth, scores, k=2, **args),
    }
    assert {name: value(analysis, name)[0] for name in expected} == pytest.approx(expected)
    ovo = metrics.roc_auc_score(truth, scores, multi_class="ovo")
    assert value(analyse(rows_of(truth, scores)), "ovo_auc") == pytest.approx(ovo)


@pytest.mark.skipif(not HPC.exists(), reason="needs the shared data")
def test_figures_published_by_yardstick():
    table, names = pd.read_csv(HPC), ["VF", "F", "M", "L"]
    analysis = analyse(rows_of(table.obs.map(names.index), table[names].to_numpy()))
    published = {
        "macro_auc": 0.869264,
        "weighted_auc": 0.868318,
        "ovo_auc": 0.828867,
        "macro_average_precision": 0.623566,
        "log_loss": 0.802137,
        "brier": 0.421679,
    }
    found = {name: value(analysis, name)[0] for name in published}
    assert found == pytest.approx(published, abs=1e-6)


@pytest.mark.parametrize("each", SCORE_MEASURES, ids=lambda each: each.name)
def test_what_changes_neither_value_nor_interval(each):
    truth, scores, weight = made_up(90, 3)
    count, order = np.arange(90) % 3 + 1, np.random.default_rng(0).permutation(90)

    def found(rows):
        analysis = analyse(rows)
        bounds = analysis.bounds(each)
        return np.array([analysis.values(each).value, bounds.low, bounds.high])

    rows = rows_of(truth, scores, count=count, weight=weight)
    for same in [
        rows[order],
        rows_of(truth.repeat(count), scores.repeat(count, 0), weight=weight.repeat(count)),
        rows_of(truth, scores, count=count, weight=weight * 1e-100),
        rows_of(truth, scores, count=count, weight=weight * 1e100),
        rows_of(truth, scores[:, [2, 0, 1]], columns=[2, 0, 1], count=count, weight=weight),
        rows_of(truth, np.log(scores), "log-probability", count=count, weight=weight),
        rows_of(truth, np.log(scores) + order[:, None], "logit", count=count, weight=weight),
    ]:
        # A net benefit's bound can lie next to zero, where a relative error means little.
        floor = 1e-10 if "net_benefit" in each.name else 1e-12
        assert found(same) == pytest.approx(found(rows), rel=1e-9, abs=floor)
    kept = weight > 0.5
    assert found(rows_of(truth, scores, weight=weight * kept)) == pytest.approx(
        found(rows_of(truth[kept], scores[kept], weight=weight[kept]))
    )


@pytest.mark.parametrize("each", SCORE_MEASURES, ids=lambda each: each.name)
def test_one_column_stands_for_two(each):
    truth, scores, _ = made_up(60, 2)
    expected = analyse(rows_of(truth, scores)).values(each).value
    logits = np.log(scores[:, 1] / scores[:, 0])
    for rows in (rows_of(truth, scores[:, 1]), rows_of(truth, logits, "logit")):
        assert analyse(rows).values(each).value == pytest.approx(expected)


def test_ties_share_the_credit():
    analysis = analyse(rows_of([0, 1, 2, 3], np.full((4, 4), 0.25)))
    names = ["top1_accuracy", "top3_accuracy", "top9_accuracy", "macro_auc"]
    assert [value(analysis, name)[0] for name in names] == [0.25, 0.75, 1, 0.5]


def test_large_logits_do_not_tie():
    analysis = analyse(rows_of([0, 0, 1, 1], [[0, 50.0], [0, 70], [0, 60], [0, 80]], "logit"))
    assert list(value(analysis, "auc")) == [0.75, 0.75]


def test_a_class_without_a_column_has_no_auc_and_probability_zero():
    rows = rows_of([0, 1, 2], [[0.8, 0.2], [0.4, 0.6], [0.5, 0.5]], count=[1, 1, 2])
    analysis = analyse(rows)
    assert np.isnan(value(analysis, "auc")[2])
    assert note(analysis, "auc", 2) == "the class has no score column"
    assert value(analysis, "macro_auc") == 1
    assert note(analysis, "macro_auc") == 'leaves out "2": the class has no score column'
    assert value(analysis, "brier") == pytest.approx((0.08 + 0.32 + 2 * 1.5) / 4)
    assert value(analysis, "log_loss") == pytest.approx(-np.log(0.8 * 0.6 * 2.0**-104) / 4)
    assert note(analysis, "log_loss") == "2 rows clipped at 36.04"
    assert value(analysis, "top3_accuracy") == 0.5


def test_a_class_that_is_left_out_is_in_no_average():
    truth, scores, _ = made_up(200, 4)
    analysis = analyse(rows_of(truth, scores), leave_out=frozenset("0"))
    for average in ("macro", "weighted", "micro"):
        expected = metrics.roc_auc_score(np.eye(4)[truth][:, 1:], scores[:, 1:], average=average)
        assert value(analysis, f"{average}_auc") == pytest.approx(expected)
    pairs = [(a, (truth == a) | (truth == b)) for a in (1, 2, 3) for b in (1, 2, 3) if a != b]
    aucs = [metrics.roc_auc_score(truth[at] == a, scores[at, a]) for a, at in pairs]
    assert value(analysis, "ovo_auc") == pytest.approx(np.mean(aucs))


def test_undefined_values_say_why():
    raw = analyse(rows_of([0, 0], [[2.0, 1], [0, 3]], "raw"))
    assert note(raw, "auc", 0) == "every row belongs to the class"
    assert note(raw, "auc", 1) == "the class has no rows"
    assert 'score_kind="logit"' in note(raw, "log_loss")
    assert raw.reliability() is None
    with pytest.raises(InputError, match='"1" has no ROC curve: the class has no rows'):
        raw.roc(1)
    bare = analyse(Rows(np.array([0, 1]), np.array([0, 1])))
    for each in SCORE_MEASURES:
        assert np.isnan([bare.values(each).value, bare.bounds(each).low]).all()
        assert "no scores" in bare.values(each).notes[0]


def test_calibration_from_a_confidence_column():
    confidence = np.array([0.98, 0.98, 0.98, 1, 0.6, 0.6], np.float32)
    analysis = analyse(Rows(np.arange(6) % 2, np.array([0, 1, 0, 0, 0, 1]), confidence=confidence))
    assert value(analysis, "ece") == pytest.approx((0.94 + 0.8) / 6)
    table = analysis.reliability()
    assert [list(table[name]) for name in ("to", "rows", "confidence", "accuracy")] == [
        pytest.approx(column) for column in ([0.6, 1], [2, 4], [0.6, 0.985], [1, 0.75])
    ]
    assert analysis.bins().overconfidence()[:2] == pytest.approx((5.14 / 6, 5 / 6))


@pytest.mark.parametrize("kind", ["probability", "logit", "one column"])
@pytest.mark.parametrize("code", [0, 1])
def test_each_threshold_reproduces_its_point(kind, code):
    truth, scores, weight = made_up(80, 2)
    logits = np.log(scores).round(1)
    scores = softmax(logits, axis=1)
    rows = rows_of(truth, scores, weight=weight)
    if kind == "logit":
        rows = rows_of(truth, logits * np.pi, kind, weight=weight)
        scores = softmax(logits * np.pi, axis=1)
    elif kind == "one column":
        rows = rows_of(truth, scores[:, 1], weight=weight)
        scores[:, 0] = 1 - scores[:, 1]
    analysis, own = analyse(rows), weight * (truth == code)
    roc, curve = analysis.roc(code), analysis.precision_recall(code)
    flagged = scores[:, code] >= roc["threshold"][:, None]
    assert flagged @ own / own.sum() == pytest.approx(roc["tpr"])
    assert flagged @ (weight - own) / (weight - own).sum() == pytest.approx(roc["fpr"])
    assert np.trapezoid(roc["tpr"], roc["fpr"]) == pytest.approx(value(analysis, "auc")[code])
    flagged = scores[:, code] >= curve["threshold"][:, None]
    assert flagged @ own / (flagged @ weight) == pytest.approx(curve["precision"])
    steps = np.diff(curve["recall"], prepend=0) @ curve["precision"]
    assert steps == pytest.approx(value(analysis, "average_precision")[code])


def test_logits_rank_rightly_whatever_their_lead():
    leads = np.array([-2000, -700, -599, -40, -1, 0, 1, 40, 599, 601, 700, 2000, np.inf])
    logits = np.c_[leads, np.zeros((len(leads), 2))]
    for cut in range(1, len(leads)):
        truth = (np.arange(len(leads)) < cut).astype(int)
        report = cw.evaluate(truth, scores=logits, score_kind="logit", classes=[0, 1, 2])
        assert report["auc", 0].value == 1
