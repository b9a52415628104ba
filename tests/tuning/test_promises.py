"""What a tuning reports is what new rows give."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score
from tuning.models import codes, model, recall

import classwise as cw
from classwise._engines import first_pass
from classwise._inputs.tables import columnar
from classwise._tuning import sample


def gain_on_noise(seed, *, copies=1, is_clustered=False):
    """Rows of pure noise, each there `copies` times."""
    random = np.random.default_rng(seed)
    truth, scores = random.integers(0, 4, 60), random.dirichlet(np.ones(4), 60)
    cluster = np.arange(60).repeat(copies)
    given = {"cluster": cluster} if is_clustered else {"accept": "labels-mismatched"}
    result = cw.evaluate(truth[cluster], scores=scores[cluster], **given)
    return result.tune(maximize="macro_f1").comparison["macro_f1"].value


def test_noise_promises_no_gain():
    assert np.mean([gain_on_noise(seed) for seed in range(20)]) < 0.01


def test_a_cluster_is_not_tested_on_its_own_copies():
    def mean_gain(**options):
        return np.mean([gain_on_noise(seed, copies=10, **options) for seed in range(12)])

    assert mean_gain(is_clustered=True) < 0.015 < 0.05 < mean_gain()


def test_counted_noise_promises_no_gain():
    gains = []
    for seed in range(12):
        random = np.random.default_rng(seed)
        scores = random.dirichlet(np.ones(4), 30).repeat(4, axis=0)
        result = cw.evaluate(np.arange(120) % 4, scores=scores, count=random.poisson(10, 120))
        gains.append(result.tune(maximize="accuracy").comparison["accuracy"].value)
    assert np.mean(gains) < 0.005


def test_the_promised_recall_is_that_of_new_rows():
    new_truth, new_scores = model(10_000, seed=1000)
    errors, held = [], []
    for seed in range(40):
        truth, scores = model(120, seed=seed)
        tuning = cw.evaluate(truth, scores=scores).tune(recall={3: 0.9})
        (promise,) = tuning.to_dict()["aims"]
        found = recall(new_truth, tuning.rule.apply(new_scores), 3)
        errors.append(promise["value"] - found)
        held.append(promise["low"] <= found <= promise["high"])
    assert abs(np.mean(errors)) < 0.03
    assert np.mean(held) >= 0.9


@pytest.mark.parametrize(("rows", "is_warned"), [(100, True), (4000, False)])
def test_few_rows_put_a_target_in_doubt(rows, is_warned):
    truth, scores = model(rows)
    tuning = cw.evaluate(truth, scores=scores).tune(recall={3: 0.9})
    assert ("few-rows" in codes(tuning)) == is_warned


@pytest.mark.parametrize("rows", [1, 4])
def test_a_class_with_one_row_is_met_but_promises_nothing(rows):
    scores = [[0.6, 0.4], [0.9, 0.1], [0.8, 0.2], [0.7, 0.3]][:rows]
    tuning = cw.evaluate([1, 0, 0, 0][:rows], scores=scores).tune(recall={1: 1})
    assert tuning.reached
    assert tuning.comparison["recall", 1].candidate == 0
    assert "few-rows" in codes(tuning)


def test_the_seed_settles_the_folds_and_not_the_rule():
    truth, scores = model()
    result = cw.evaluate(truth, scores=scores)
    first, again, other = (result.tune(maximize="macro_f1", seed=seed) for seed in (1, 1, 2))
    assert first.to_dict() == again.to_dict()
    assert first.rule == other.rule
    assert first.comparison["macro_f1"].value != other.comparison["macro_f1"].value


def test_the_gain_is_against_the_predictions_that_were_given():
    truth, scores = model()
    tuning = cw.evaluate(truth, 0 * truth, scores=scores).tune(recall={3: 0.8})
    assert tuning.comparison["accuracy"].baseline == pytest.approx(np.mean(truth == 0))
    assert "scores-disagree" in codes(tuning)


@pytest.mark.parametrize("has_answers", [False, True])
def test_rows_without_scores_stay_misses(has_answers):
    truth, scores = model()
    pred = scores.argmax(axis=1) if has_answers else None
    scores[:60] = np.nan
    tuning = cw.evaluate(truth, pred, scores=scores, missing="wrong").tune(recall={0: 1})
    assert not tuning.reached
    assert tuning.to_dict()["aims"][0]["tuned"] == np.sum(truth[60:] == 0) / np.sum(truth == 0)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("classes", [2, 4, 12])
@pytest.mark.parametrize("calibrate", [None, "temperature", "bias"])
@pytest.mark.parametrize(
    "goal", [{"maximize": "macro_f1"}, {"recall": {1: 0.85}}, {"recall": {0: 0.9}}], ids=str
)
def test_rows_whose_probabilities_are_all_0_are_tuned_as_they_are_applied(goal, calibrate, classes):
    truth, scores = model(900, classes)
    scores[:60] = 0
    result = cw.evaluate(truth, scores=scores, score_kind="probability")
    tuning = result.tune(**goal, calibrate=calibrate)
    answers = tuning.rule.apply(scores, score_kind="probability")
    reverse = {"classes": [*range(classes)][::-1], "score_kind": "probability"}
    assert (tuning.rule.apply(scores[:, ::-1], **reverse) == answers).all()
    if "recall" in goal:
        ((label, least),) = goal["recall"].items()
        found = np.mean(answers[truth == label] == label)
        assert tuning.reached == (found >= least)
    else:
        found = f1_score(truth, answers, average="macro")
    assert tuning.to_dict()["aims"][0]["tuned"] == pytest.approx(found)


@pytest.mark.parametrize("seed", range(5))
def test_a_file_too_large_to_hold_meets_the_target_on_all_its_rows(seed, tmp_path, monkeypatch):
    truth, scores = model(5000, seed=seed)
    pd.DataFrame(scores).add_prefix("p_").assign(label=truth).to_parquet(tmp_path / "large.parquet")
    monkeypatch.setattr(columnar, "FRAME_VALUES", 4000)
    monkeypatch.setattr(first_pass, "MOST_HELD_SCORES", 100)
    monkeypatch.setattr(sample, "MOST_ROWS", 1000)
    tuning = cw.evaluate_table(tmp_path / "large.parquet").tune(recall={3: 0.8})
    found = recall(truth, tuning.rule.apply(scores), 3)
    assert tuning.reached
    assert 0.8 <= found < 0.9
    assert tuning.comparison.rows == 5000
    assert "tuned-on-sample" in codes(tuning)
    ruled = cw.evaluate_table(tmp_path / "large.parquet", rule=tuning.rule)
    assert ruled["recall", 3].value == pytest.approx(found)


def test_a_sample_keeps_a_rare_class_whole(monkeypatch):
    truth, scores = model(5000)
    truth[100:][truth[100:] == 3] = 0
    result = cw.evaluate(truth, scores=scores)
    whole = result.tune(recall={3: 0.8}).rule.apply(scores)
    monkeypatch.setattr(sample, "MOST_ROWS", 1000)
    sampled = result.tune(recall={3: 0.8}).rule.apply(scores)
    assert recall(truth, sampled, 3) == recall(truth, whole, 3)
