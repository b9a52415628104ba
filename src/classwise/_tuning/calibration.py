"""Temperature scaling (Guo et al., 2017), perhaps with a bias for each class."""

from dataclasses import replace
from typing import Literal

import numpy as np

from classwise._common.arrays import Floats, Ints
from classwise._tuning.rule import DecisionRule, logits_of
from classwise._tuning.sample import TuningRows

Calibration = Literal["temperature", "bias"]
# The search covers this factor on either side of the logits' own spread, whatever their scale.
_TEMPERATURE_RANGE = 1e6
# The sd of a normal prior on each bias, which keeps it finite for a class without rows.
_BIAS_SD = 10


def calibrated(rule: DecisionRule, sample: TuningRows, method: Calibration) -> DecisionRule:
    """The rule with the temperature, and perhaps the biases, that minimize the log loss."""
    scores = sample.drawn_rows.scores
    assert scores is not None
    logits, column = logits_of(scores), scores.scoring.columns(len(sample.classes))[sample.actual]
    # No parameter changes the loss of a row whose actual class has probability 0 or 1.
    usable = (column >= 0) & np.isfinite(
        logits[np.arange(len(column)), column] + logits.max(axis=1)
    )
    usable &= sample.is_scored
    logits, column, mass = logits[usable], column[usable], sample.mass[usable]
    logits -= logits.max(axis=1, keepdims=True)
    bias_sd = _BIAS_SD if method == "bias" else None
    temperature, bias = temperature_and_bias(logits, column, mass, sample.rows, bias_sd)
    biases = tuple((bias.round(6) + 0).tolist()) or None
    return replace(rule, temperature=float(f"{temperature:.6g}"), bias=biases)


def temperature_and_bias(
    logits: Floats, column: Ints, mass: Floats, count: float, bias_sd: float | None
) -> tuple[float, Floats]:
    """Fit `count` rows whose top logit is 0. Without a prior's `bias_sd`, there are no biases."""
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    rows, finite = np.arange(len(column)), np.nan_to_num(logits, neginf=0)
    size = logits.shape[1] if bias_sd else 0
    share, ridge = mass / (mass.sum() or 1), 1 / ((bias_sd or 1) ** 2 * count)

    def loss(x: Floats) -> tuple[float, Floats]:
        scale, bias = np.exp(-x[0]), x[1:]
        logs = log_softmax(logits * scale + (bias if size else 0), axis=1)
        residual = np.exp(logs)
        residual[rows, column] -= 1
        slope = -scale * (share @ np.einsum("ij,ij->i", residual, finite))
        value = -share @ logs[rows, column] + ridge * (bias @ bias) / 2
        return value, np.append(slope, (share @ residual)[:size] + ridge * bias)

    best = np.zeros(1 + size)
    # Without a mistake, the loss would fall for ever as the model grew surer.
    if (logits[rows, column] < 0).any():
        best[0] = np.log(finite.std() or 1)
        bounds = [best[0] + np.log(_TEMPERATURE_RANGE) * np.array([-1, 1]), *[(None, None)] * size]
        limits = {"ftol": 1e-12, "gtol": 1e-7, "maxiter": 200}
        best = minimize(loss, best, jac=True, method="L-BFGS-B", bounds=bounds, options=limits).x
    return float(np.exp(best[0])), best[1:]
