"""Thresholds, guarantees, abstaining and calibration, against arithmetic and SciPy."""

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from scipy.stats import binom
from support import PUBLIC, needs_public_data
from tuning.models import model

import classwise as cw
from benchmarks.tuning import calibrated_model

TRUTH, SCORES = model(1500, 3, bias=1)
RESULT = cw.evaluate(TRUTH, scores=SCORES)
ILL = (np.arange(600) % 3 == 0).astype(int)
MARKER = np.random.default_rng(0).normal(40 + 20 * ILL, 11)


def test_a_threshold_is_the_shortest_decimal_in_its_gap_and_a_zero_is_a_score():
    scores = [-3, 0, 17.26, 17.41, 90]
    rule = cw.evaluate([0, 0, 0, 1, 1], scores=scores).tune(specificity={1: 1}).rule
    assert (rule.threshold, rule.positive) == (17.3, 1)
    assert rule.to_dict()["format"] >= 2
    assert rule.apply([17.29, 17.3]).tolist() == [0, 1]
    assert cw.evaluate([0, 0, 0, 1, 1], scores=scores, rule=rule)["accuracy"].value == 1
    with pytest.raises(cw.InputError, match="raw scores"):
        rule.apply([[0.2, 0.8]])


@pytest.mark.parametrize("code", [0, 1])
def test_a_guarantee_allows_the_misses_of_the_exact_test(code):
    rule = cw.evaluate(ILL, scores=MARKER).tune(recall={code: 0.9}, guarantee=True).rule
    answers, own, towards = rule.apply(MARKER), code == ILL, MARKER * (2 * code - 1)
    allowed = int(binom.ppf(0.05, own.sum(), 0.1)) - 1
    assert np.sum(answers[own] != code) <= allowed
    # The other class loses just the rows that the last passing threshold takes.
    assert np.sum(answers[~own] == code) == np.sum(towards[~own] >= np.sort(towards[own])[allowed])


@pytest.mark.parametrize(("rows", "reached"), [(58, False), (59, True)])
def test_59_rows_back_a_recall_of_95_percent(rows, reached):
    truth = np.arange(2 * rows) % 2
    tuning = cw.evaluate(truth, scores=truth * 10.0 + 1).tune(recall={1: 0.95}, guarantee=True)
    assert tuning.reached == reached
    assert ("About" in tuning.to_text()) != reached


def test_copies_in_a_cluster_back_no_guarantee():
    truth = np.arange(400) % 2
    result = cw.evaluate(truth, scores=truth * 10.0 + 1, cluster=np.arange(400) // 10)
    assert not result.tune(recall={1: 0.95}, guarantee=True).reached


def test_abstaining_answers_the_most_rows_that_meet_the_target():
    pred, sure = SCORES.argmax(axis=1), SCORES.max(axis=1)
    accuracy = (pred == TRUTH)[np.argsort(-sure)].cumsum() / np.arange(1, len(sure) + 1)
    most = np.flatnonzero(accuracy >= 0.9)[-1] + 1
    expected = np.where(sure >= np.sort(sure)[-most], pred, None).tolist()
    assert RESULT.tune(answered_accuracy=0.9).rule.apply(SCORES).tolist() == expected
    rule = cw.evaluate(TRUTH, pred, confidence=sure).tune(answered_accuracy=0.9).rule
    assert rule.apply(sure, pred=pred).tolist() == expected
    report = cw.evaluate(TRUTH, pred, confidence=sure, rule=rule)
    assert report["answer_rate"].value == pytest.approx(most / len(sure))


def test_the_temperature_is_scipys_and_a_report_uses_it():
    def loss(temperature):
        return -log_softmax(np.log(SCORES) / temperature, 1)[np.arange(len(TRUTH)), TRUTH].mean()

    best = minimize_scalar(loss, bounds=(0.1, 10))
    rule = RESULT.tune(calibrate="temperature").rule
    assert rule.temperature == pytest.approx(best.x, 1e-4)
    assert rule.probabilities(SCORES) == pytest.approx(
        softmax(np.log(SCORES) / best.x, 1), abs=1e-4
    )
    assert cw.evaluate(TRUTH, scores=SCORES, rule=rule)["log_loss"].value == pytest.approx(best.fun)


@needs_public_data
@pytest.mark.parametrize(("method", "ece"), [("temperature", 0.115), ("bias", 0.037)])
def test_calibration_matches_ferrers_figures(method, ece):
    truth, logs = (np.load(PUBLIC / f"agnews_{name}.npy") for name in ("targets", "logprobs"))
    tuning = cw.evaluate(truth, scores=logs, score_kind="logit").tune(calibrate=method)
    assert tuning.comparison["ece"].candidate == pytest.approx(ece, abs=0.01)


@pytest.mark.parametrize(
    "goal",
    [
        {"calibrate": "bias", "answered_accuracy": 0.9, "guarantee": True},
        {"calibrate": "temperature", "costs": 1 - np.eye(3)},
        {"calibrate": "bias", "recall": {0: 0.85}, "precision": {1: 0.8}, "guarantee": True},
    ],
)
def test_goals_combine_and_load_as_they_were(goal, tmp_path):
    fresh = RESULT.tune(**goal)
    fresh.save(tmp_path / "tuning.json")
    loaded = cw.load(tmp_path / "tuning.json")
    assert fresh.reached
    assert (loaded.rule, loaded.to_text()) == (fresh.rule, fresh.to_text())


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        ({"answered_accuracy": 0.9, "precision": {0: 0.9}}, "does not go with precision"),
        ({"answered_accuracy": 98}, "between 0 and 1"),
        ({"maximize": "mcc", "guarantee": True}, "needs targets"),
        ({"calibrate": "isotonic"}, "temperature"),
    ],
)
def test_goals_that_do_not_combine_are_refused(goal, message):
    with pytest.raises(cw.InputError, match=message):
        RESULT.tune(**goal)


def test_offsets_promise_no_gain_to_a_model_that_is_already_calibrated():
    # No rule can lower the log loss of the true probabilities, and each of 50 offsets that is
    # fitted to 500 rows raises it by about 1 / (2 * 500).
    rng, changes = np.random.default_rng(0), []
    for _ in range(3):
        truth, scores = calibrated_model(rng, [1 / 50] * 50, 1.5, 500)
        tuning = cw.evaluate(truth, scores=scores).tune(calibrate="bias")
        changes.append(tuning.comparison["log_loss"].value)
    assert np.mean(changes) == pytest.approx(50 / 1000, abs=0.04)


def test_the_change_in_log_loss_holds_what_the_final_rule_does_on_new_rows():
    rng, held = np.random.default_rng(0), []
    new_truth, new_scores = calibrated_model(rng, [1 / 30] * 30, 1.5, 20_000)
    own = np.arange(len(new_truth)), new_truth
    for _ in range(20):
        truth, scores = calibrated_model(rng, [1 / 30] * 30, 1.5, 300)
        tuning = cw.evaluate(truth, scores=scores, classes=range(30)).tune(calibrate="bias")
        true = np.log(new_scores[own] / tuning.rule.probabilities(new_scores)[own]).mean()
        change = tuning.comparison["log_loss"]
        held.append(change.low <= true <= change.high)
        assert (change.p < 0.05) == (change.low > 0 or change.high < 0)
    assert sum(held) >= 18
