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
# A temperature, and the biases if there are any.
_Fitted = tuple[float, Floats]
# The search covers this factor on either side of the logits' own spread, whatever their scale.
_TEMPERATURE_RANGE = 1e6
# The sd of a normal prior on each bias, which keeps it finite for a class without rows.
_BIAS_SD = 10
# Within this limit on the biases, a row's odds cannot all underflow.
_MOST_BIAS = 100
# This stands in for the logit of a probability of 0, so that its product with 0 is 0.
_IMPOSSIBLE = -1e18
# With more scores than this, the logits are held in single precision, and each fold's search starts
# from the fit to all rows. It ends when about this little is left to add to the log likelihood, so
# that next to nothing of the start remains.
_MANY_SCORES, _LEAST_GAIN = 1_000_000, 1e-3
_STRIDE, _FEW_MISTAKES = 17, 30
# Single precision holds the odds only while the biases lie within this range.
_NARROW_BIASES = 40


def calibrated(rule: DecisionRule, sample: TuningRows, method: Calibration) -> list[DecisionRule]:
    """The rule calibrated to the least log loss: on all the rows, and then without each fold."""
    scores = sample.drawn_rows.scores
    assert scores is not None
    column = scores.scoring.columns(len(sample.classes))[sample.actual]
    bias_sd = _BIAS_SD if method == "bias" else None
    is_large = len(sample) * len(sample.scored) > _MANY_SCORES
    usable = sample.is_scored & (column >= 0)
    logits = np.empty((len(sample), len(sample.scored)), np.float32 if is_large else float)

    def fill(part: slice) -> None:
        block = logits_of(scores[part], logits.dtype)
        top = block.max(axis=1)
        with np.errstate(invalid="ignore"):
            # No parameter changes the loss of a row whose actual class has probability 0 or 1.
            usable[part] &= np.isfinite(block[np.arange(len(top)), column[part]] + top)
            np.maximum(block - top[:, None], _IMPOSSIBLE, out=logits[part])
        logits[part][~usable[part]] = 0

    def fitted(among: Mask, bias_sd: float | None, near: _Fitted | None = None) -> _Fitted:
        mass = sample.mass * among
        return temperature_and_bias(logits, column.clip(0), mass, sample.rows, bias_sd, near)

    def rounded(temperature: float, bias: Floats) -> DecisionRule:
        biases = tuple((bias.round(6) + 0).tolist()) or None
        return replace(rule, temperature=float(f"{temperature:.6g}"), bias=biases)

    threaded(fill, spans(len(logits), BLOCK // logits.shape[1]), logits.size)
    # A few rows give the temperature to start from, if they hold enough mistakes to tell it.
    few = usable & (np.arange(len(sample)) % _STRIDE == 0)
    is_telling = is_large and np.count_nonzero(logits[few, column[few]]) >= _FEW_MISTAKES
    whole = fitted(usable, bias_sd, fitted(few, None) if is_telling else None)
    near = whole if is_large else None
    folds = (fitted(usable & (sample.fold != fold), bias_sd, near) for fold in range(FOLDS))
    return [rounded(*each) for each in (whole, *folds)]


def temperature_and_bias(
    logits: Floats,
    column: Ints,
    mass: Floats,
    count: float,
    bias_sd: float | None,
    near: _Fitted | None = None,
) -> _Fitted:
    """Fit `count` rows of finite logits whose top is 0. There are biases only with a `bias_sd`."""
    from scipy.optimize import minimize

    width, actual = logits.shape[1], logits[np.arange(len(column)), column]
    (rows,) = mass.nonzero()
    size, parts = width if bias_sd else 0, [rows[part] for part in spans(len(rows), BLOCK // width)]
    # Without a mistake, the loss would fall for ever as the model grew surer.
    if not (is_mistaken := (actual < 0) & (mass > 0)).any():
        return 1.0, np.zeros(size)
    share, ridge = mass / mass.sum(), 1 / ((bias_sd or 1) ** 2 * count)
    least_gain = _LEAST_GAIN / len(rows) if logits.dtype == np.float32 else 0
    observed, mean_actual = np.bincount(column, share, width), (share * actual).sum()
    # A few rows with a mistake show the logits' spread.
    few = logits[is_mistaken.nonzero()[0][: BLOCK // width + 1]].astype(float)
    spread = few.std(where=few > _IMPOSSIBLE / 2) or 1
    temperature, bias = near or (spread, np.zeros(0))
    # Far above the spread the loss is flat, and a search that started there would stay.
    temperature, bias = min(temperature, 10 * spread), bias if len(bias) else np.zeros(size)
    # Scaling by the curvatures saves most of the steps. A bias's is about its class's share.
    some = rows[:: len(rows) // len(few)]
    curvature = _curvature(logits[some].astype(float) / temperature, bias, column[some])
    unit = np.append(curvature, (observed + 1 / len(column))[:size]) ** -0.5

    def biases(x: Floats) -> Floats:
        """They are centred, as the prior would leave them: a common shift changes no answer."""
        bias = (x * unit)[1:]
        return bias - bias.mean() if size else np.zeros(width)

    def loss(x: Floats) -> tuple[float, Floats]:
        # Each term must use the same rounded parameters, or the loss would be rough.
        kind = logits.dtype.type if np.ptp(biases(x)) < _NARROW_BIASES else np.float64
        scale, factors = kind(np.exp(-x[0] * unit[0])), np.exp(biases(x)).astype(kind)
        bias = np.log(factors, dtype=float)

        def sums(part: Ints) -> Floats:
            """The mean log partition, the expected logit, and each class's expected share."""
            block = (
                logits.take(part, axis=0)
                if len(rows) < len(mass)
                else logits[part[0] : part[-1] + 1]
            )
            odds = block * scale
            totals = np.exp(odds, out=odds) @ factors
            each = (share[part] / totals).astype(kind)
            expected = (each @ odds) * factors
            odds *= block
            means = (share[part] * np.log(totals, dtype=float)).sum(), (each @ odds) @ factors
            return np.append(means, expected)

        found = np.sum(threaded(sums, parts, logits.size), axis=0)
        value = found[0] - scale * mean_actual - (observed - ridge * bias / 2) @ bias
        of_biases = (found[2:] - observed + ridge * bias)[:size]
        slopes = np.append(scale * (mean_actual - found[1]), of_biases) * unit
        # With a curvature of 1, this is the gain that is left. A slope of 0 ends the search.
        return value, slopes * (slopes @ slopes / 2 > least_gain / 10)

    start, middle = np.append(np.log(temperature), bias), np.append(np.log(spread), 0 * bias)
    room = np.append(np.log(_TEMPERATURE_RANGE), np.full(size, _MOST_BIAS))
    bounds = np.column_stack([middle - room, middle + room]) / unit[:, None]
    limits = {"ftol": max(least_gain / max(np.log(width), 1), 1e-12), "gtol": 1e-7, "maxiter": 200}
    end = minimize(loss, start / unit, jac=True, method="L-BFGS-B", bounds=bounds, options=limits)
    return float(np.exp(end.x[0] * unit[0])), biases(end.x)[:size]


def _curvature(logits: Floats, bias: Floats, column: Ints) -> float:
    """The loss's curvature in the log temperature, or more if Newton's step would exceed 1."""
    from scipy.special import softmax

    shares = softmax(logits + bias if len(bias) else logits, axis=1)
    centred = logits - (shares * logits).sum(axis=1, keepdims=True)
    slope = centred[np.arange(len(column)), column].mean()
    return float(max((shares * centred**2).sum(axis=1).mean(), abs(slope), 0.01))
