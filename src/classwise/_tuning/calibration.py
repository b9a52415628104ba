"""Temperature scaling (Guo et al., 2017), perhaps with a bias for each class."""

from dataclasses import replace
from typing import Literal

import numpy as np

from classwise._common.arrays import Floats, Ints, Mask, spans, threaded
from classwise._tally.rows.coded import BLOCK
from classwise._tuning.folds import FOLDS
from classwise._tuning.rule import DecisionRule, logits_of
from classwise._tuning.sample import TuningRows

Calibration = Literal["temperature", "bias"]
# The search covers this factor on either side of the logits' own spread, whatever their scale.
_TEMPERATURE_RANGE = 1e6
# The sd of a normal prior on each bias, which keeps it finite for a class without rows.
_BIAS_SD = 10
# Within this limit on the biases, a row's odds cannot all underflow.
_MOST_BIAS = 100
# This stands in for the logit of a probability of 0, so that its product with 0 is 0.
_IMPOSSIBLE = -1e150
# With more scores than this, each fold's search starts from the fit to all rows. It ends when a
# step adds less than this to the log likelihood, so that next to nothing of the start remains.
_MANY_SCORES, _LEAST_GAIN = 1_000_000, 1e-3


def calibrated(rule: DecisionRule, sample: TuningRows, method: Calibration) -> list[DecisionRule]:
    """The rule calibrated to the least log loss: on all the rows, and then without each fold."""
    scores = sample.drawn_rows.scores
    assert scores is not None
    column = scores.scoring.columns(len(sample.classes))[sample.actual]
    logits, usable = np.empty((len(sample), len(sample.scored))), sample.is_scored & (column >= 0)

    def fill(part: slice) -> None:
        block = logits_of(scores[part])
        top = block.max(axis=1)
        with np.errstate(invalid="ignore"):
            # No parameter changes the loss of a row whose actual class has probability 0 or 1.
            usable[part] &= np.isfinite(block[np.arange(len(top)), column[part]] + top)
            np.maximum(block - top[:, None], _IMPOSSIBLE, out=logits[part])
        logits[part][~usable[part]] = 0

    def fitted(among: Mask, near: tuple[float, Floats] | None = None) -> tuple[float, Floats]:
        bias_sd, mass = _BIAS_SD if method == "bias" else None, sample.mass * among
        return temperature_and_bias(logits, column.clip(0), mass, sample.rows, bias_sd, near)

    def rounded(temperature: float, bias: Floats) -> DecisionRule:
        biases = tuple((bias.round(6) + 0).tolist()) or None
        return replace(rule, temperature=float(f"{temperature:.6g}"), bias=biases)

    threaded(fill, spans(len(logits), BLOCK // logits.shape[1]), logits.size)
    whole = fitted(usable)
    near = whole if logits.size > _MANY_SCORES else None
    folds = (fitted(usable & (sample.fold != fold), near) for fold in range(FOLDS))
    return [rounded(*each) for each in (whole, *folds)]


def temperature_and_bias(
    logits: Floats,
    column: Ints,
    mass: Floats,
    count: float,
    bias_sd: float | None,
    near: tuple[float, Floats] | None = None,
) -> tuple[float, Floats]:
    """Fit `count` rows of finite logits whose top is 0. There are biases only with a `bias_sd`."""
    from scipy.optimize import minimize

    width, actual = logits.shape[1], logits[np.arange(len(column)), column]
    (rows,) = mass.nonzero()
    size, parts = width if bias_sd else 0, [rows[part] for part in spans(len(rows), BLOCK // width)]
    # Without a mistake, the loss would fall for ever as the model grew surer.
    if not (is_mistaken := (actual < 0) & (mass > 0)).any():
        return 1.0, np.zeros(size)
    share, ridge = mass / mass.sum(), 1 / ((bias_sd or 1) ** 2 * count)
    observed, mean_actual = np.bincount(column, share, width), (share * actual).sum()
    # A bias's curvature is about its class's share. Scaling by that saves most of the steps.
    unit = (observed + 1 / len(column))[:size] ** -0.5

    def biases(x: Floats) -> Floats:
        """They are centred, as the prior would leave them: a common shift changes no answer."""
        bias = x[1:] * unit
        return bias - bias.mean() if size else np.zeros(width)

    def loss(x: Floats) -> tuple[float, Floats]:
        scale, bias = np.exp(-x[0]), biases(x)
        factors = np.exp(bias)

        def sums(part: Ints) -> Floats:
            """The mean log partition, the expected logit, and each class's expected share."""
            block = (
                logits.take(part, axis=0)
                if len(rows) < len(mass)
                else logits[part[0] : part[-1] + 1]
            )
            odds = block * scale
            totals = np.exp(odds, out=odds) @ factors
            each = share[part] / totals
            expected = (each @ odds) * factors
            odds *= block
            means = (share[part] * np.log(totals)).sum(), (each @ odds) @ factors
            return np.append(means, expected)

        found = np.sum(threaded(sums, parts, logits.size), axis=0)
        value = found[0] - scale * mean_actual - (observed - ridge * bias / 2) @ bias
        slopes = (found[2:] - observed + ridge * bias)[:size] * unit
        return value, np.append(scale * (mean_actual - found[1]), slopes)

    # A few rows with a mistake show the logits' spread.
    few = logits[is_mistaken.nonzero()[0][: BLOCK // width + 1]]
    start = np.append(np.log(few.std(where=few > _IMPOSSIBLE) or 1), np.zeros(size))
    room = np.append(np.log(_TEMPERATURE_RANGE), _MOST_BIAS / unit)
    bounds = np.column_stack([start - room, start + room])
    limits = {"ftol": 1e-12, "gtol": 1e-7, "maxiter": 200}
    if near:
        start = np.append(np.log(near[0]), near[1] / unit)
        limits["ftol"] = _LEAST_GAIN / len(rows) / max(np.log(width), 1)
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=limits).x
    return float(np.exp(best[0])), biases(best)[:size]
