"""The calibration's optimum, however its search starts."""

import numpy as np
import pytest
from scipy.special import softmax
from tuning.models import model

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
