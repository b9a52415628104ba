"""The calibration's optimum, however its search starts."""

import numpy as np
import pytest
from scipy.special import softmax
from tuning.models import model

import classwise as cw
from classwise._tuning import calibration
from classwise._tuning.calibration import temperature_and_bias


@pytest.mark.parametrize("is_warm", [False, True])
def test_the_fit_solves_the_likelihood_equations_of_the_rows_with_mass(is_warm):
    truth, scores = model(3000, 60, skill=2.5)
    logits = 2 * np.log(scores / scores.max(axis=1, keepdims=True))
    near = temperature_and_bias(logits, truth, np.ones(3000), 3000, 10) if is_warm else None
    kept = np.arange(3000) % 5 > 0
    temperature, bias = temperature_and_bias(logits, truth, kept * 1.0, 2400, 10, near)

    logits, truth = logits[kept], truth[kept]
    residuals = softmax(logits / temperature + bias, axis=1) - np.eye(60)[truth]
    # Each class's expected rows match its actual ones, but for the prior.
    assert residuals.sum(axis=0) + bias / 10**2 == pytest.approx(0, abs=0.1 if is_warm else 0.01)
    assert (residuals * logits).sum() / 2400 == pytest.approx(0, abs=1e-3)


def test_large_logits_with_few_mistakes_are_calibrated_in_single_precision(monkeypatch):
    monkeypatch.setattr(calibration, "_MANY_SCORES", 0)
    truth, scores = model(200, 3, bias=1, skill=3)
    truth[::17] = scores[::17].argmax(axis=1)
    found = [
        cw.evaluate(truth, scores=scale * np.log(scores), score_kind="logit")
        .tune(calibrate="temperature")
        .rule.temperature
        for scale in (1, 3000)
    ]
    assert found[1] == pytest.approx(3000 * found[0], rel=0.01)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("method", ["temperature", "bias"])
@pytest.mark.parametrize("least_factor", [0.05, 1e-25])
def test_single_precision_finds_the_same_fit_in_every_fold(method, least_factor, monkeypatch):
    truth, scores = model(3000, 12, bias=least_factor, skill=2)
    scores[::7, 3] = 0
    scores /= scores.sum(axis=1, keepdims=True)
    losses = []
    for many in (scores.size, 0):
        monkeypatch.setattr(calibration, "_MANY_SCORES", many)
        tuning = cw.evaluate(truth, scores=scores).tune(calibrate=method)
        shares = tuning.rule.probabilities(scores)
        assert (tuning.rule.apply(scores) == shares.argmax(axis=1)).all()
        own = shares[np.arange(len(truth)), truth]
        losses.append([-np.log(own[own > 0]).mean(), tuning.comparison["log_loss"].value])
    assert losses[1] == pytest.approx(losses[0], abs=2e-4)
