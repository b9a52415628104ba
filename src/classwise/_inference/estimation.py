"""Label metrics estimated without labels, and the test that they have fallen.

Two things can change, and each has its own estimate. If the rows got harder or easier, calibrated
probabilities stay true, and their sums are the expected counts. If the class mix moved, each class
keeps the baseline's answers, and the mix is found from the mean probabilities (black box shift
estimation; Lipton et al., 2018). A range is the hull of the two intervals.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from classwise._common.arrays import Floats, Ints, divide, spans, threaded
from classwise._inference.intervals import normal_quantile, proportion_bounds, quantile
from classwise._inference.significance import independence_p
from classwise._metrics.answers import answered_accuracy
from classwise._metrics.cost import COST, range_of
from classwise._metrics.kinds import OfCounts
from classwise._metrics.label_values import Formulas
from classwise._metrics.overall import accuracy
from classwise._metrics.registry import Measure
from classwise._tally.counts.confusion import ClassCounts
from classwise._tally.labels.classes import Classes
from classwise._tally.rows.coded import Rows

ACCURACY = Measure(accuracy)
# Half of 5% over 52 periods. Bonferroni's bound holds although the periods share one baseline.
ALARM_LEVEL = 0.05 / 104
_ANSWERED_ACCURACY = Measure(answered_accuracy)
# The number of perturbed counts over which a metric's variance is taken.
_DRAWS = 256
# The probabilities in a block, which fits the processor's cache.
_BLOCK = 1 << 18

# For some rows: their calibrated probabilities, with the classes along the first axis, and their
# doubt, which runs from 0 to 1 as the model's own confidence falls through the baseline's.
Posterior = Callable[[Rows], tuple[Floats, Floats]]


class Range(NamedTuple):
    """An entry for each class if the measure is per class, or else one. NaN where undefined."""

    value: Floats
    low: Floats
    high: Floats


class Fall(NamedTuple):
    """An estimated worsening beyond chance and the tolerance."""

    measure: Measure
    # The baseline's figure and the period's, as the calibrated probabilities give them.
    before: float
    after: float
    # The codes of the classes concerned, worst first. There is at least one.
    classes: tuple[int, ...]


@dataclass(frozen=True)
class Expected:
    """Sums over the rows of one period. They add up."""

    # By class: the rows with that answer, the chances that those are right, the variance of the
    # number right, and all rows' probabilities of the class. The last column is for no answer.
    table: Floats
    # The expected cost of all rows, and its variance.
    cost: Floats
    doubt: float

    def __add__(self, other: "Expected") -> "Expected":
        return Expected(self.table + other.table, self.cost + other.cost, self.doubt + other.doubt)

    @property
    def rows(self) -> float:
        return float(self.table[0].sum())

    @property
    def shares(self) -> Floats:
        return np.asarray(self.table[3, :-1] / self.rows)

    def loss(self, of: Measure | None) -> float:
        """The expected mean cost or share of rows without a right answer; for None, mean doubt."""
        if of == ACCURACY:
            return float(1 - self.table[1].sum() / self.rows)
        return float(self.doubt if of is None else self.cost[0]) / self.rows


@dataclass(frozen=True)
class Summaries:
    """The sums of each period that has rows, by its key. They add up."""

    periods: Mapping[int, Expected]

    def __add__(self, other: "Summaries") -> "Summaries":
        merged = dict(self.periods)
        for key, part in other.periods.items():
            merged[key] = merged[key] + part if key in merged else part
        return Summaries(merged)


@dataclass(frozen=True)
class Summariser:
    """The part of an `Estimator` that a pass over the log needs. It pickles."""

    posterior: Posterior
    size: int
    # The cost of each answer (columns, with no answer last) for each actual class.
    costs: Floats | None

    def __call__(self, rows: Rows, period: Ints) -> Summaries:
        """Sum a batch by `period`, any integer key for each row. `rows.actual` is not read."""
        rows = Rows(rows.predicted, rows.predicted, scores=rows.scores, confidence=rows.confidence)
        order = np.argsort(period, kind="stable") if (period[1:] < period[:-1]).any() else None
        parts = spans(len(rows), _BLOCK // self.size) if len(rows) else []
        blocks: list[slice | Ints] = [part if order is None else order[part] for part in parts]
        sums = threaded(lambda at: self._sums(rows[at], period[at]), blocks, len(rows) * self.size)
        return sum(sums, Summaries({}))

    def _sums(self, rows: Rows, period: Ints) -> Summaries:
        (chances, doubt), width = self.posterior(rows), self.size + 1
        is_first = np.append(True, period[1:] != period[:-1])
        (starts,), cell = is_first.nonzero(), (is_first.cumsum() - 1) * width + rows.predicted
        right = _chance_right(chances, rows.predicted)
        table = np.zeros((len(starts), 4, width))
        for at, terms in enumerate((None, right, right * (1 - right))):
            table[:, at] = np.bincount(cell, terms, len(starts) * width).reshape(-1, width)
        table[:, 3, :-1] = np.add.reduceat(chances, starts, axis=1, dtype=float).T
        cost = np.zeros((len(starts), 2))
        if self.costs is not None:
            cost = np.add.reduceat(_cost_moments(chances, self.costs, rows.predicted), starts, 1).T
        sums = map(Expected, table, cost, np.add.reduceat(doubt, starts))
        return Summaries(dict(zip(period[starts].tolist(), sums, strict=True)))


class _Outcomes(NamedTuple):
    """Counts and mean cost under one assumption: the estimate first, and then its perturbations."""

    formulas: Formulas
    cost: Floats

    def values(self, of: Measure) -> Floats:
        counts = self.formulas.counts
        if of == COST:
            return self.cost[:, None]
        if of == _ANSWERED_ACCURACY:
            return divide(counts.tp.sum(1), counts.predicted.sum(1))[:, None]
        return self.formulas.ratio(of).value.reshape(_DRAWS + 1, -1)


class Estimator:
    """What a labelled baseline says about rows without labels. `fit_estimator` makes one."""

    def __init__(self, baseline: Rows, classes: Classes, posterior: Posterior):
        size, codes = len(classes), np.arange(len(classes) + 1)
        self.classes, self._actual = classes, baseline.actual.astype(np.intp)
        actual, answers = self._actual, baseline.predicted.astype(np.intp)
        costs = None if classes.costs is None else classes.cost_of(codes[:-1, None], codes)
        self.summarise = Summariser(posterior, size, costs)
        self._baseline = self.summarise(baseline, np.zeros(len(actual), int)).periods[0]
        self._support = np.bincount(actual, minlength=size).astype(float)
        self._mix = self._support / len(actual)
        self._answers = np.zeros((size, size + 1))
        np.add.at(self._answers, (actual, answers), 1 / self._support[actual])
        self._recall = self._answers.diagonal().copy()
        np.fill_diagonal(self._answers, 0)

        chances, doubt = (each.astype(float) for each in posterior(baseline))
        means = self._class_means(chances)
        residuals = chances - means[:, actual]
        # A ridge of the size of the means' noise keeps the baseline's mix among classes that its
        # rows cannot tell apart.
        ridge = 1e-6 + np.sum(residuals**2) * size / len(actual) ** 2
        self._unmix = np.linalg.solve(means.T @ means + ridge * np.eye(size), means.T)
        mix_noise, self._noise = np.hsplit(_standard_draws(3 * size + 1), [size])
        # How far each row would pull the estimated mix from its own class.
        pulls = self._unmix @ residuals
        self._pull_variance = self._class_means(pulls**2)
        # The square root of the pulls' covariance gives the draws their correlation.
        roots, axes = np.linalg.eigh(pulls @ pulls.T)
        draws = mix_noise @ (axes * np.sqrt(roots.clip(0))) @ axes.T
        self._mix_noise = np.nan_to_num(divide(draws, draws[1:].std(0)))

        right = _chance_right(chances, answers)
        self._right_squares = np.bincount(answers, right**2, size + 1)
        losses = {ACCURACY: 1 - right, None: doubt}
        if costs is not None:
            losses[COST] = _cost_moments(chances, costs, answers)[0]
            paid = costs[actual, answers]
            self._paid = self._class_means(np.stack([paid, paid**2]))
        # For each loss: the slope of its mean in the mean probabilities as the mix moves, and the
        # moments of what that leaves unexplained, by class.
        self._explained: dict[Measure | None, tuple[Floats, Floats]] = {}
        self._moments: dict[Measure | None, Floats] = {}
        for of, loss in losses.items():
            centred = loss - loss.mean()
            slope = self._class_means(centred[None])[0] @ self._unmix
            rest = centred - slope @ (chances - self._baseline.shares[:, None])
            powers = np.stack([rest**2, rest**3])
            # Two average rows in each class keep a small class's variance from vanishing.
            pooled = self._class_means(powers) * self._support + 2 * powers.mean(1, keepdims=True)
            self._explained[of] = slope, pooled / (self._support + 2)
            self._moments[of] = np.array([np.mean(centred**2), np.mean(centred**3)])

    def can_estimate(self, of: Measure) -> bool:
        """Whether the measure follows from each class's counts, or is the cost."""
        of = of.unaliased
        return isinstance(of.metric, OfCounts) or of in (_ANSWERED_ACCURACY, *self._moments)

    def estimate(
        self, period: Expected, measures: Iterable[Measure], level: float = 0.95
    ) -> dict[Measure, Range]:
        """The value and range of those measures that can be estimated, for the period's own rows.

        The value assumes a moved mix if the answers clearly moved and that explains the scores.
        """
        mix, error = self._mix_of(period)
        both = self._if_harder(period), self._if_moved(period.rows, mix, error)
        has_moved = independence_p(np.stack([self._baseline.table[0], period.table[0]])) < 0.001
        rests = (self._unexplained(period, of) for of in (ACCURACY, None))
        chosen = int(has_moved and all(abs(rest) < margin for rest, margin in rests))
        if not (known := list(filter(self.can_estimate, measures))):
            return {}
        # All the figures are worked on at once: by assumption, by perturbation and by figure.
        parts = [np.stack([each.values(of.unaliased) for each in both]) for of in known]
        widths = [part.shape[2] for part in parts]
        limits = np.repeat([range_of(of, self.classes) for of in known], widths, axis=0).T
        value, low, high = _intervals(np.concatenate(parts, axis=2), limits, level)
        value = np.where(np.isnan(value).any(axis=0), value[0], value[chosen])
        table = np.where(np.isnan(value), np.nan, [value, np.fmin(*low), np.fmax(*high)])
        columns = np.split(table, np.cumsum(widths)[:-1], axis=1)
        return {of: Range(*each) for of, each in zip(known, columns, strict=True)}

    def fall(self, period: Expected, tolerance: float = 0, of: Measure = ACCURACY) -> Fall | None:
        """Test whether accuracy, or the cost, is worse than the baseline's by over `tolerance`.

        The expected loss must be beyond the tolerance by a one-sided test, and the rise in the loss
        or in the doubt must be more than a moved class mix explains.
        """
        before, after, rows = self._baseline.loss(of), period.loss(of), len(self._actual)
        if after - before <= tolerance + _margin(self._moments[of], period.rows, rows, ALARM_LEVEL):
            return None
        if all(
            rest <= margin for rest, margin in (self._unexplained(period, x) for x in (of, None))
        ):
            return None
        if of != COST:
            before, after = 1 - before, 1 - after
        return Fall(of, before, after, self._concerned(period))

    def _class_means(self, terms: Floats) -> Floats:
        """The mean of each line of `terms` over each class's baseline rows, or 0 without any."""
        sums = [np.bincount(self._actual, line, len(self._support)) for line in terms]
        return np.asarray(sums / np.maximum(self._support, 1))

    def _luck(self, mix: Floats, rows: float) -> Floats:
        """Each class's weight in the variance of a mean: the period's luck and the baseline's."""
        return np.asarray(mix / rows + mix**2 / np.maximum(self._support, 1))

    def _mix_of(self, period: Expected) -> tuple[Floats, Floats]:
        """The period's class shares if only they have moved, and their standard errors."""
        mix = (self._mix + self._unmix @ (period.shares - self._baseline.shares)).clip(0)
        mix = mix / mix.sum() if mix.any() else self._mix
        return mix, np.sqrt(self._pull_variance @ self._luck(mix, period.rows))

    def _unexplained(self, period: Expected, of: Measure | None) -> tuple[float, float]:
        """The rise in loss that a moved mix does not explain, and its margin of chance."""
        (slope, moments), mix = self._explained[of], self._mix_of(period)[0]
        rise = period.loss(of) - self._baseline.loss(of)
        rest = rise - slope @ (period.shares - self._baseline.shares)
        # The effective size of the baseline, once its rows are weighted to the period's mix.
        rows = divide(moments[0] @ mix, moments[0] @ self._luck(mix, np.inf))
        size = float(np.fmin(rows, len(self._actual)))
        return float(rest), _margin(moments @ mix, period.rows, size, ALARM_LEVEL / 2)

    def _if_harder(self, period: Expected) -> _Outcomes:
        answered, hits, variance, support = period.table[:, :-1]
        _, old_hits, old_variance, old_support = self._baseline.table[:, :-1]
        size, old_missed = len(hits), self._support * (1 - self._recall)
        # Calibration on the baseline is off by about 1 / sqrt(its variance) in log-odds.
        spread = variance / (answered - hits + 1e-9) * (1 + variance / (old_variance + 1))
        wrong = self._perturbed(answered - hits, spread, slice(size)).clip(0, answered)
        # The baseline shows how far the probabilities misplace the rows that are answered wrongly.
        missed = (support - hits).clip(0) * (old_missed + 1) / (old_support - old_hits + 1)
        missed = self._perturbed(missed, 1 + missed / (old_missed + 1), slice(size, -1))
        # A class that the baseline lacks stays out of the averages until a row of it is expected.
        absent = (self._support == 0) & (hits < 1)
        wrong[:, absent], missed[:, absent] = answered[absent], 0
        tp = answered - wrong
        missed = _scaled_to(missed, period.rows - tp.sum(1))
        counts = ClassCounts(tp, tp + missed, np.broadcast_to(answered, tp.shape), period.rows)
        cost = np.zeros(0)
        if COST in self._moments:
            ratio = period.cost[1] / (self._baseline.cost[1] or np.inf)
            offset = self._paid[0] @ self._support - self._baseline.cost[0]
            error = np.sqrt(period.cost[1] * (1 + ratio))
            cost = (period.cost[0] + offset * ratio + error * self._noise[:, -1]) / period.rows
        return _Outcomes(Formulas(counts, self.classes), cost)

    def _if_moved(self, rows: float, mix: Floats, error: Floats) -> _Outcomes:
        size, luck = len(mix), self._luck(mix, rows)
        mixes = _scaled_to((mix + error * self._mix_noise).clip(0), np.ones(_DRAWS + 1))
        recall, miss = (self._recall * self._support + 0.5) / (self._support + 1), 1 - self._recall
        spread = 1 + rows * mix / np.maximum(self._support, 1)
        # A class's errors are perturbed at the estimated mix, and then follow the perturbed mix.
        missed = self._perturbed(rows * mix * miss, spread * recall, slice(size))
        missed = (missed + rows * (mixes - mix) * miss).clip(0, rows * mixes)
        wrong = rows * mix @ self._answers
        spread = (rows**2 * luck @ self._answers + 1e-9) / (wrong + 1e-9)
        wrong = self._perturbed(wrong, spread, slice(size, None))
        wrong = (wrong + rows * (mixes - mix) @ self._answers).clip(0)
        wrong = _scaled_to(wrong, missed.sum(1))[:, :-1]
        tp = rows * mixes - missed
        cost = np.zeros(0)
        if COST in self._moments:
            mean, square = self._paid
            cost = mixes @ mean + np.sqrt(luck @ (square - mean**2).clip(0)) * self._noise[:, -1]
        counts = ClassCounts(tp, tp + missed, tp + wrong, rows)
        return _Outcomes(Formulas(counts, self.classes), cost)

    def _perturbed(self, count: Floats, spread: Floats, columns: slice) -> Floats:
        """Counts, and then their perturbations, whose variance is `spread` times the count.

        These are normal in the square root. Half a row more leaves room for errors not yet seen.
        """
        count = count.clip(0)
        roots = np.sqrt(count + spread / 2) + np.sqrt(spread) / 2 * self._noise[1:, columns]
        return np.vstack([count, roots**2])

    def _concerned(self, period: Expected) -> tuple[int, ...]:
        """The classes whose answers are clearly less sure, or else the one that loses most rows."""
        answered, hits, _, support = period.table[:, :-1]
        old_answered, old_hits, _, old_support = self._baseline.table[:, :-1]
        before, after = divide(old_hits, old_answered), divide(hits, answered)
        spread = (divide(self._right_squares[:-1], old_answered) - before**2).clip(0)
        # One row of the widest spread keeps a class with few answers from being named by chance.
        spread = spread + divide(0.25, old_answered)
        error = np.sqrt(spread * (divide(1, answered) + divide(1, old_answered)))
        (clear,) = np.nonzero(before - after > normal_quantile(1 - 0.05 / len(hits)) * error)
        if len(clear):
            return tuple(clear[np.argsort((after - before)[clear], kind="stable")].tolist())
        return (int(np.nan_to_num(support * divide(old_hits, old_support) - hits).argmax()),)


def _intervals(values: Floats, limits: Floats, level: float) -> tuple[Floats, Floats, Floats]:
    """Each estimate and its bounds, from the variance of the perturbed values that follow it."""
    value, draws = values[:, 0].clip(*limits), values[:, 1:]
    draws = np.where(np.isnan(draws), value[:, None], draws)
    mean, variance = draws.mean(1), draws.var(1)
    reach = normal_quantile(level) * np.sqrt(variance)
    # A share gets Wilson's interval, for the number of rows that gives a proportion this variance.
    rows = (mean * (1 - mean) + 1e-12) / (variance + 1e-12)
    is_share = (limits[0] == 0) & (limits[1] == 1)
    wilson = proportion_bounds(value * rows, rows, level)
    low, high = np.where(is_share, wilson, (value - reach, value + reach))
    return value, low.clip(limits[0], value), high.clip(value, limits[1])


def _chance_right(chances: Floats, answers: Ints) -> Floats:
    own = chances[np.minimum(answers, len(chances) - 1), np.arange(len(answers))]
    return np.where(answers < len(chances), own, 0).astype(float)


def _cost_moments(chances: Floats, costs: Floats, answers: Ints) -> Floats:
    """The mean and the variance of each row's cost."""
    prices = costs[:, answers]
    mean = np.einsum("ij,ij->j", chances, prices)
    return np.stack([mean, np.einsum("ij,ij->j", chances, (prices - mean) ** 2)])


def _scaled_to(counts: Floats, totals: Floats) -> Floats:
    return np.nan_to_num(counts * divide(totals.clip(0), counts.sum(1))[:, None])


def _standard_draws(width: int) -> Floats:
    """A line of zeros, and fixed normal draws whose nearby columns are exactly uncorrelated."""
    rng, blocks = np.random.default_rng(0), []
    for part in spans(width, _DRAWS // 2):
        draws = rng.standard_normal((_DRAWS, len(range(width)[part])))
        blocks.append(np.linalg.qr(draws - draws.mean(0))[0] * np.sqrt(_DRAWS))
    return np.vstack([np.zeros(width), np.hstack(blocks)])


def _margin(moments: Floats, rows: float, baseline_rows: float, level: float) -> float:
    """How far a period's mean may exceed the baseline's by chance, given two central moments.

    A loss is skewed, so Student's quantile gets the Cornish-Fisher term for a difference of means
    whose variance is estimated from the baseline.
    """
    variance, third = moments
    if baseline_rows < 2:
        return np.inf
    # The floor is the rounding of probabilities in single precision.
    variance = max(variance, 1e-10)
    z = float(quantile(1 - 2 * level, baseline_rows - 1))
    luck = 1 / rows + 1 / baseline_rows
    shift = (rows**-2 - baseline_rows**-2) / luck * (z * z - 1) / 6 + z * z / (2 * baseline_rows)
    return float(z * np.sqrt(variance * luck) + max(third / variance * shift, 0))
