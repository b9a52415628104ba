"""The interval for new rows is for the final rule, not for the folds' rules."""

import numpy as np
import pytest
from scipy import stats
from tuning.models import model

import classwise as cw


def test_a_tuned_recall_is_within_its_interval():
    """Scores are uniform within the class, so the recall of a threshold is known exactly."""
    random, truth, held = np.random.default_rng(0), np.repeat([0, 1], [40, 10]), []
    for _ in range(80):
        scores = random.random(50) * np.where(truth, 1, 0.6)
        tuning = cw.evaluate(truth, scores=scores).tune(recall={1: 0.9})
        (aim,) = tuning.to_dict()["aims"]
        held.append(aim["low"] <= 1 - tuning.rule.threshold <= aim["high"])
    assert np.mean(held) >= 0.93


@pytest.mark.parametrize("seed", range(3))
def test_a_target_has_about_the_interval_of_its_order_statistic(seed):
    truth, scores = model(120, seed=seed)
    rows = np.sum(truth == 3)
    (aim,) = cw.evaluate(truth, scores=scores).tune(recall={3: 0.9}).to_dict()["aims"]
    hits = round(aim["tuned"] * rows)
    expected = stats.beta.interval(0.95, hits, rows + 1 - hits)
    assert (aim["low"], aim["high"]) == pytest.approx(expected, abs=0.02)


def test_a_threshold_on_raw_scores_has_that_interval_too():
    truth = np.repeat([0, 1], [40, 30])
    result = cw.evaluate(truth, scores=np.random.default_rng(0).normal(truth), score_kind="raw")
    (aim,) = result.tune(recall={1: 0.9}).to_dict()["aims"]
    assert (aim["low"], aim["high"]) == pytest.approx(stats.beta.interval(0.95, 27, 4), abs=0.015)


def test_copies_in_a_cluster_do_not_narrow_the_interval():
    truth, scores = model(400)
    widths = []
    for copies in (1, 5):
        cluster = np.arange(400).repeat(copies)
        result = cw.evaluate(truth[cluster], scores=scores[cluster], cluster=cluster)
        (aim,) = result.tune(recall={3: 0.8}).to_dict()["aims"]
        widths.append(aim["high"] - aim["low"])
    assert widths[1] == pytest.approx(widths[0], rel=0.05)


def test_the_luck_of_the_folds_moves_the_interval_less_than_the_value():
    truth, scores = model(300)
    result = cw.evaluate(truth, scores=scores)
    aims = [result.tune(maximize="macro_f1", seed=seed).to_dict()["aims"][0] for seed in range(8)]
    middles = [(aim["low"] + aim["high"]) / 2 for aim in aims]
    assert np.std(middles) < 0.7 * np.std([aim["value"] for aim in aims])
