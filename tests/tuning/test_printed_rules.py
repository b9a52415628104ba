"""The rule that a tuning prints and saves is the one that serves its goal."""

import re

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import expit, log_softmax, logit
from support import made_up

import classwise as cw


@pytest.mark.parametrize("seed", range(8))
def test_the_printed_weights_give_the_rules_answers(seed):
    truth, _, scores = made_up(2000, 4, seed)
    tuning = cw.evaluate(truth, scores=scores).tune(recall={0: 0.8, 2: 0.75})
    text, weights = " ".join(str(tuning).split()), np.ones(4)
    for code, weight in re.findall(r"(\d)\W* by (\d+(?:\.\d+)?)", text.partition("multiply")[2]):
        weights[int(code)] = float(weight)
    answers = (scores * weights).argmax(axis=1)
    assert (answers == tuning.rule.apply(scores)).all()
    assert (answers[truth == 0] == 0).mean() >= 0.8


def test_each_weight_of_the_trade_off_gives_its_recall():
    truth, _, scores = made_up(2000, 4)
    table = cw.evaluate(truth, scores=scores).tune(recall={1: 0.8}).trade_off
    for weight, recall in table.select("weight", "recall").rows()[:-1]:
        answers = (scores * [1, weight, 1, 1]).argmax(axis=1)
        assert (answers[truth == 1] == 1).mean() == pytest.approx(recall)


@pytest.mark.parametrize("scale", [1e-5, 0.01, 1, 1e6])
def test_the_temperature_suits_logits_of_any_scale(scale):
    random = np.random.default_rng(0)
    truth = random.integers(0, 5, 1000)
    logits = random.normal(size=(1000, 5)) + 2 * np.eye(5)[truth]

    def loss(temperature):
        return -log_softmax(logits / temperature, axis=1)[np.arange(1000), truth].mean()

    best = minimize_scalar(loss, bounds=(0.01, 100)).x
    result = cw.evaluate(truth, scores=logits * scale, score_kind="logit")
    found = result.tune(calibrate="temperature").rule.to_dict()["temperature"]
    assert found == pytest.approx(best * scale, rel=0.01)


def balanced_rows():
    """With probabilities that are calibrated at equal shares."""
    truth = np.arange(4000) % 2
    return truth, expit(2 * (np.random.default_rng(0).normal(size=4000) + 2 * truth - 1))


@pytest.mark.parametrize("trained_at", [0.5, 0.02])
def test_a_rule_of_costs_is_right_for_the_stated_prevalence(trained_at):
    truth, even = balanced_rows()
    result = cw.evaluate(truth, scores=expit(logit(even) + logit(trained_at)), prevalence={1: 0.02})
    rule = result.tune(costs=[[0, 1], [1, 0]]).rule
    # At odds of 1 to 49, the answer turns where the evidence is 49 to 1.
    around = expit(np.log([48, 50]) + logit(trained_at))
    assert list(rule.apply(around)) == [0, 1]


def test_only_a_bias_calibrates_costs_for_another_prevalence():
    truth, even = balanced_rows()
    result = cw.evaluate(truth, scores=even, prevalence={1: 0.02})
    rule = result.tune(costs=[[0, 1], [1, 0]], calibrate="bias").rule
    assert list(rule.apply(expit(np.log([30, 80])))) == [0, 1]
    with pytest.raises(cw.InputError, match='calibrate="bias"'):
        result.tune(costs=[[0, 1], [1, 0]], calibrate="temperature")


def test_specificity_needs_rows_of_another_class():
    result = cw.evaluate([0] * 3, scores=[[0.9, 0.1], [0.4, 0.6], [0.7, 0.3]])
    with pytest.raises(cw.InputError, match="other classes"):
        result.tune(specificity={0: 0.9})
