"""Each class's probability for a row without a label, calibrated on a labelled baseline.

Scores are scaled by a temperature and biases. A logistic regression then corrects the chance that
the answer is right, which is all that a confidence column tells.
"""

from dataclasses import dataclass, replace

import numpy as np

from classwise._common.arrays import Floats, Ints
from classwise._inference.estimation import Estimator
from classwise._tally.labels.classes import Classes
from classwise._tally.rows.coded import Rows, Scores
from classwise._tuning.calibration import temperature_and_bias
from classwise._tuning.rule import logits_of

# An estimator holds a few tables of classes by classes.
MOST_CLASSES = 2000
# A larger baseline is sampled down to these, and the ranges reflect the sample's size.
_MOST_ROWS, _MOST_VALUES = 100_000, 10_000_000
# The correction bends at these quantiles of the baseline's log-odds, where most errors are.
_KNOTS = (0.005, 0.05, 0.15, 0.3, 0.6, 0.95)
_TINY = 1e-7
# The quantiles of the model's own confidence between which the doubt and its correction are linear.
_LEVELS = np.array([0.01, 0.1, 0.25, 0.5, 0.75, 0.99])


def fit_estimator(baseline: Rows, classes: Classes) -> Estimator | None:
    """Fit on labelled rows, whose `predicted` holds the answers after any rule or abstention.

    It uses the scores if the rows have them, and else the confidence; the log must have the same.
    It is None without either, for multi-label data, and past `MOST_CLASSES`. Rows count alike and
    as independent: weights and clusters are not read.
    """
    size = len(classes)
    has_evidence = baseline.scores is not None or baseline.confidence is not None
    if not has_evidence or classes.sets is not None or not 2 <= size <= MOST_CLASSES:
        return None
    rows = Rows(
        baseline.actual, baseline.predicted, scores=baseline.scores, confidence=baseline.confidence
    )
    if len(rows) > (most := min(_MOST_ROWS, _MOST_VALUES // size)):
        rows = rows[np.random.default_rng(0).choice(len(rows), most, replace=False)]
    first = _Confidence.fit(rows, size) if rows.scores is None else _Scaled.fit(rows, size)
    return Estimator(rows, classes, _Posterior.fit(rows, first, size))


@dataclass(frozen=True)
class _Scaled:
    """Probabilities from scores of any kind, by temperature scaling with biases."""

    # The least logit below the top one, which stands in for a probability of 0.
    floor: float
    scale: float
    bias: Floats

    @classmethod
    def fit(cls, rows: Rows, size: int) -> "_Scaled":
        assert rows.scores is not None
        gaps = _gaps(rows.scores, size, -np.inf)
        floor = 1.1 * float(gaps[np.isfinite(gaps)].min(initial=0)) or float(np.log(_TINY))
        actual = rows.actual.astype(np.intp)
        # A loose prior would let a class with few baseline rows be ruled out for good.
        bias_sd = 10 if np.bincount(actual, minlength=size).min() >= 20 else 1
        logits, mass = gaps.clip(floor).T, np.ones(len(rows))
        temperature, bias = temperature_and_bias(logits, actual, mass, len(rows), bias_sd)
        return cls(floor, 1 / temperature, (bias - bias.max()).clip(-60).astype(np.float32))

    def __call__(self, rows: Rows) -> tuple[Floats, Floats, Floats]:
        """The other classes' odds, the answer's log-odds, and the top score's before scaling."""
        assert rows.scores is not None
        size, at = len(self.bias), np.arange(len(rows))
        odds = _gaps(rows.scores, size, self.floor).astype(np.float32, copy=False)
        unscaled = odds.clip(-70, 0)
        raw = -np.log(np.exp(unscaled, out=unscaled).sum(axis=0).astype(float) - 1 + _TINY)
        odds *= self.scale
        odds += self.bias[:, None]
        # The clip keeps single precision from underflowing.
        np.exp(odds.clip(-70, 0, out=odds), out=odds)
        answers = np.minimum(rows.predicted, size - 1)
        own = odds[answers, at]
        odds[answers, at] = own * (rows.predicted == size)
        return odds, np.log(own) - np.log(odds.sum(axis=0)), raw


@dataclass(frozen=True)
class _Confidence:
    """With only a confidence, a wrong answer stands for the classes that it did in the baseline."""

    # Actual classes by answers, with no answer last.
    mistaken: Floats

    @classmethod
    def fit(cls, rows: Rows, size: int) -> "_Confidence":
        mistaken = np.zeros((size, size + 1), np.float32)
        np.add.at(mistaken, (rows.actual, rows.predicted), 1)
        # Each answer gets one more mistake, spread over the classes.
        mistaken += (mistaken.sum(axis=1, keepdims=True) + 0.01) / len(rows)
        np.fill_diagonal(mistaken, 0)
        return cls(mistaken)

    def __call__(self, rows: Rows) -> tuple[Floats, Floats, Floats]:
        assert rows.confidence is not None
        sure = np.nan_to_num(rows.confidence.astype(float), nan=0.5).clip(_TINY, 1 - _TINY)
        raw = np.log(sure / (1 - sure))
        return self.mistaken.take(rows.predicted, axis=1), raw, raw


@dataclass(frozen=True)
class _Posterior:
    """Platt scaling of the answer's log-odds, with a term for each answer and two linear splines.

    The second is in the model's own confidence, which may tell what temperature scaling lost.
    """

    first: _Scaled | _Confidence
    slope: float
    knots: Floats
    bends: Floats
    raw_knots: Floats
    raw_bends: Floats
    # For no answer, the last entry is minus infinity.
    offsets: Floats

    @classmethod
    def fit(cls, rows: Rows, first: _Scaled | _Confidence, size: int) -> "_Posterior":
        from scipy.optimize import minimize
        from scipy.special import expit

        _, given, raw = first(rows)
        knots, raw_knots = np.unique(np.quantile(given, _KNOTS)), np.quantile(raw, _LEVELS)
        # Tied scores would tie the knots, which must rise.
        raw_knots += _LEVELS * 1e-3
        answered = rows.predicted < size
        given, raw, answers = given[answered], raw[answered], rows.predicted[answered].astype(int)
        is_right = answers == rows.actual[answered]
        splines = (given, knots), (raw, raw_knots)
        hats = [np.interp(x, at, unit) for x, at in splines for unit in np.eye(len(at))]
        terms = np.stack([given, np.ones(len(given)), *hats])
        # Normal priors shrink towards the log-odds as given. Only the intercept's is loose.
        precision = np.ones(len(terms) + size)
        precision[1] = 0.1
        # The search converges in a few steps on parameters of like curvature.
        curvature = np.append((terms**2).sum(axis=1), np.bincount(answers, minlength=size))
        unit = (0.1 * curvature + precision) ** -0.5

        def loss(x: Floats) -> tuple[float, Floats]:
            x = x * unit
            logit = given + x[: len(terms)] @ terms + x[len(terms) :][answers]
            residual = expit(logit) - is_right
            value = np.logaddexp(0, logit).sum() - logit @ is_right + precision @ x**2 / 2
            slope = np.append(terms @ residual, np.bincount(answers, residual, size))
            return value, (slope + precision * x) * unit

        limits = {"ftol": 1e-8, "maxiter": 200}
        x = minimize(loss, 0 * unit, jac=True, method="L-BFGS-B", options=limits).x * unit
        offsets = np.append(x[1] + x[len(terms) :], -np.inf)
        bends, raw_bends = np.split(x[2 : len(terms)], [len(knots)])
        return cls(first, 1 + x[0], knots, bends, raw_knots, raw_bends, offsets)

    def __call__(self, rows: Rows) -> tuple[Floats, Floats]:
        from scipy.special import expit

        chances, given, raw = self.first(rows)
        bend = np.interp(given, self.knots, self.bends) + np.interp(
            raw, self.raw_knots, self.raw_bends
        )
        right = expit(self.slope * given + bend + self.offsets[rows.predicted])
        chances *= ((1 - right) / chances.sum(axis=0)).astype(np.float32)
        answers: Ints = np.minimum(rows.predicted, len(chances) - 1)
        chances[answers, np.arange(len(rows))] += right.astype(np.float32)
        return chances, np.interp(raw, self.raw_knots, 1 - _LEVELS)


def _gaps(scores: Scores, size: int, floor: float) -> Floats:
    """Each class's logit less the row's top one, classes first. Raw scores count as logits."""
    scoring, values = scores.scoring, scores.values
    if scoring.kind == "raw":
        scores = replace(scores, scoring=replace(scoring, kind="logit"))
    with np.errstate(divide="ignore", invalid="ignore"):
        if values.shape[1] > 1 and scoring.kind == "probability":
            # Single precision is quicker, and loses only probabilities that are below the floor.
            gaps = np.zeros((size, len(values)), np.float32 if floor > -70 else float)
            gaps[list(scoring.classes)] = values.T
            np.log(gaps.clip(0, np.inf, out=gaps), out=gaps)
        else:
            gaps = np.full((size, len(values)), -np.inf)
            gaps[list(scoring.classes)] = logits_of(scores).T
        top = gaps.max(axis=0)
        if np.isfinite(top).all():
            gaps -= top
        else:
            gaps = np.where(gaps == top, 0, gaps - top)
    return gaps.clip(floor, 0, out=gaps)
