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
from classwise._inference.analysis import fitted
from classwise._inference.intervals import normal_quantile, proportion_bounds, quantile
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
# This keeps the baseline's mix among classes that the scores cannot tell apart.
_RIDGE = 1e-5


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

    def __add__(self, other: "Expected") -> "Expected":
        return Expected(self.table + other.table, self.cost + other.cost)

    @property
    def rows(self) -> float:
        return float(self.table[0].sum())

    @property
    def shares(self) -> Floats:
        return np.asarray(self.table[3, :-1] / self.rows)

    def loss(self, of: Measure) -> float:
        """The expected mean cost, or the expected share of rows without a right answer."""
        return float(
            self.cost[0] / self.rows if of == COST else 1 - self.table[1].sum() / self.rows
        )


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

    # Calibrated probabilities, with the classes along the first axis and the rows along the second.
    posterior: Callable[[Rows], Floats]
    size: int
    # The cost of each answer (columns, with no answer last) for each actual class.
    costs: Floats | None

    def __call__(self, rows: Rows, period: Ints) -> Summaries:
        """Sum a batch by `period`, any integer key for each row. `rows.actual` is not read."""
        rows = Rows(rows.predicted, rows.predicted, scores=rows.scores, confidence=rows.confidence)
        order = np.argsort(period, kind="stable") if (period[1:] < period[:-1]).any() else None
        parts = spans(len(rows), _BLOCK // self.size) if len(rows) else []
        blocks = parts if order is None else [order[part] for part in parts]
        sums = threaded(lambda at: self._sums(rows[at], period[at]), blocks, len(rows) * self.size)
        return sum(sums, Summaries({}))

    def _sums(self, rows: Rows, period: Ints) -> Summaries:
        chances, width = self.posterior(rows), self.size + 1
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
        return Summaries(
            dict(zip(period[starts].tolist(), map(Expected, table, cost), strict=True))
        )


class _Outcomes(NamedTuple):
    """Counts and mean cost under one assumption: the estimate first, and then its perturbations."""

    formulas: Formulas
    cost: Floats


class Estimator:
    """What a labelled baseline says about rows without labels. `fit_estimator` makes one."""

    def __init__(self, baseline: Rows, classes: Classes, posterior: Callable[[Rows], Floats]):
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

        chances = posterior(baseline).astype(float)
        means = self._class_means(chances)
        self._unmix = np.linalg.solve(means.T @ means + _RIDGE * np.eye(size), means.T)
        rng = np.random.default_rng(0)
        self._noise = _standard_draws(rng, 2 * size + 1)
        # How far each row would pull the estimated mix from its own class.
        pulls = self._unmix @ (chances - means[:, actual])
        self._pull_variance = self._class_means(pulls**2)
        some = pulls[:, rng.permutation(len(actual))[:5000]]
        draws = rng.standard_normal((_DRAWS, some.shape[1])) @ some.T
        self._mix_noise = np.vstack([np.zeros(size), np.nan_to_num(divide(draws, draws.std(0)))])

        right = _chance_right(chances, answers)
        self._right_squares = np.bincount(answers, right**2, size + 1)
        self._losses = {ACCURACY: 1 - right}
        if costs is not None:
            self._losses[COST] = _cost_moments(chances, costs, answers)[0]
            paid = costs[actual, answers]
            self._paid = self._class_means(np.stack([paid, paid**2]))
        # By measure: the slope of the mean loss in the mean probabilities as the mix moves, and the
        # moments of what that leaves unexplained, by class.
        self._explained: dict[Measure, tuple[Floats, Floats]] = {}
        self._moments: dict[Measure, Floats] = {}
        for of, loss in self._losses.items():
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
        return isinstance(of.metric, OfCounts) or of in (_ANSWERED_ACCURACY, *self._losses)

    def estimate(
        self, period: Expected, measures: Iterable[Measure], level: float = 0.95
    ) -> dict[Measure, Range]:
        """The value and range of those measures that can be estimated, for the period's own rows.

        The value assumes that the mix moved if it clearly did and that explains the scores.
        """
        mix, error = self._mix_of(period)
        both = self._if_harder(period), self._if_moved(period.rows, mix, error)
        has_moved = (np.abs(mix - self._mix) > normal_quantile(1 - 0.01 / len(mix)) * error).any()
        rest, variance, _ = self._unexplained(period, ACCURACY)
        chosen = int(has_moved and rest**2 < normal_quantile(0.99) ** 2 * variance)
        found = {}
        for of in filter(self.can_estimate, measures):
            each = [self._interval(of.unaliased, outcomes, level) for outcomes in both]
            value = np.where(np.isnan(each[chosen].value), each[0].value, each[chosen].value)
            low, high = np.fmin(each[0].low, each[1].low), np.fmax(each[0].high, each[1].high)
            found[of] = Range(value, *np.where(np.isnan(value), np.nan, [low, high]))
        return found

    def fall(self, period: Expected, tolerance: float = 0, of: Measure = ACCURACY) -> Fall | None:
        """Test whether accuracy, or the cost, is worse than the baseline's by over `tolerance`.

        Two one-sided tests must both reject: that the expected loss is within the tolerance of the
        baseline's, and that a moved class mix explains it.
        """
        before, after, rows = self._baseline.loss(of), period.loss(of), len(self._actual)
        margin = _margin(self._moments[of], period.rows, rows)
        rest, _, rest_margin = self._unexplained(period, of)
        # Probabilities are in single precision, so identical rows can differ by rounding.
        rounding = 1e-6 * max(abs(before), 1)
        if after - before <= tolerance + margin + rounding or rest <= rest_margin + rounding:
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

    def _unexplained(self, period: Expected, of: Measure) -> tuple[float, float, float]:
        """The rise in loss that a moved mix does not explain, its variance and its alarm margin."""
        (slope, moments), mix = self._explained[of], self._mix_of(period)[0]
        rise = period.loss(of) - self._baseline.loss(of)
        rest = rise - slope @ (period.shares - self._baseline.shares)
        # The effective size of the baseline, once its rows are weighted to the period's mix.
        rows = divide(moments[0] @ mix, moments[0] @ self._luck(mix, np.inf))
        margin = _margin(moments @ mix, period.rows, float(np.fmin(rows, len(self._actual))))
        return float(rest), float(moments[0] @ self._luck(mix, period.rows)), margin

    def _if_harder(self, period: Expected) -> _Outcomes:
        answered, hits, variance, support = period.table[:, :-1]
        _, old_hits, old_variance, old_support = self._baseline.table[:, :-1]
        size, old_missed = len(hits), self._support * (1 - self._recall)
        # Calibration on the baseline is off by about 1 / sqrt(its variance) in log-odds.
        variance = variance * (1 + variance / (old_variance + 1))
        wrong = self._perturbed(answered - hits, variance, slice(size)).clip(0, answered)
        # The baseline shows how far the probabilities misplace the rows that are answered wrongly.
        missed = (support - hits).clip(0) * (old_missed + 1) / (old_support - old_hits + 1)
        missed = self._perturbed(missed, missed * (1 + missed / (old_missed + 1)), slice(size, -1))
        tp = answered - wrong
        missed = _scaled_to(missed, period.rows - tp.sum(1))
        counts = ClassCounts(tp, tp + missed, np.broadcast_to(answered, tp.shape), period.rows)
        cost = np.zeros(0)
        if COST in self._losses:
            ratio = period.cost[1] / (self._baseline.cost[1] or np.inf)
            offset = self._paid[0] @ self._support - self._baseline.cost[0]
            error = np.sqrt(period.cost[1] * (1 + ratio))
            cost = (period.cost[0] + offset * ratio + error * self._noise[:, -1]) / period.rows
        return _Outcomes(Formulas(counts, self.classes), cost)

    def _if_moved(self, rows: float, mix: Floats, error: Floats) -> _Outcomes:
        size, luck = len(mix), self._luck(mix, rows)
        mixes = _scaled_to((mix + error * self._mix_noise).clip(0), np.ones(_DRAWS + 1))
        recall, miss = self._recall, 1 - self._recall
        # A class's errors are perturbed at the estimated mix, and then follow the perturbed mix.
        missed = self._perturbed(rows * mix * miss, rows**2 * luck * miss * recall, slice(size))
        missed = (missed + rows * (mixes - mix) * miss).clip(0, rows * mixes)
        wrong = rows * mix @ self._answers
        wrong = self._perturbed(wrong, rows**2 * luck @ self._answers, slice(size, None))
        wrong = (wrong + rows * (mixes - mix) @ self._answers).clip(0)
        wrong = _scaled_to(wrong, missed.sum(1))[:, :-1]
        tp = rows * mixes - missed
        cost = np.zeros(0)
        if COST in self._losses:
            mean, square = self._paid
            cost = mixes @ mean + np.sqrt(luck @ (square - mean**2).clip(0)) * self._noise[:, -1]
        counts = ClassCounts(tp, tp + missed, tp + wrong, rows)
        return _Outcomes(Formulas(counts, self.classes), cost)

    def _perturbed(self, count: Floats, variance: Floats, columns: slice) -> Floats:
        """Counts and their perturbations, which are normal in the square root."""
        count = count.clip(0)
        step = np.sqrt((variance + 1e-9) / (count + 1e-9)) / 2
        return np.asarray((np.sqrt(count) + step * self._noise[:, columns]) ** 2)

    def _interval(self, of: Measure, outcomes: _Outcomes, level: float) -> Range:
        counts, limits = outcomes.formulas.counts, range_of(of, self.classes)
        if of == COST:
            values = outcomes.cost
        elif of == _ANSWERED_ACCURACY:
            values = divide(counts.tp.sum(1), counts.predicted.sum(1))
        else:
            values = outcomes.formulas.ratio(of).value
        values = values.reshape(_DRAWS + 1, -1)
        value, draws = values[0], np.where(np.isnan(values[1:]), values[0], values[1:])
        mean, variance = draws.mean(0), draws.var(0)
        low, high = value + np.outer([-1, 1], normal_quantile(level) * np.sqrt(variance))
        if limits == (0, 1) and of != COST:
            # Wilson's interval, for the number of rows that gives a proportion this variance.
            rows = (mean * (1 - mean) + 1e-12) / (variance + 1e-12)
            low, high = proportion_bounds(value * rows, rows, level)
        bounds = fitted(low, high, value := value.clip(*limits), limits)
        return Range(value, bounds.low, bounds.high)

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


def _standard_draws(rng: np.random.Generator, width: int) -> Floats:
    """A line of zeros, and normal draws whose nearby columns are exactly uncorrelated."""
    blocks = []
    for part in spans(width, _DRAWS // 2):
        draws = rng.standard_normal((_DRAWS, len(range(width)[part])))
        blocks.append(np.linalg.qr(draws - draws.mean(0))[0] * np.sqrt(_DRAWS))
    return np.vstack([np.zeros(width), np.hstack(blocks)])


def _margin(moments: Floats, rows: float, baseline_rows: float) -> float:
    """How far a period's mean may exceed the baseline's by chance, given two central moments.

    A loss is skewed, so Student's quantile gets the Cornish-Fisher term for a difference of means
    whose variance is estimated from the baseline.
    """
    variance, third = moments
    if baseline_rows < 2:
        return np.inf
    if variance <= 0:
        return 0
    z = float(quantile(1 - 2 * ALARM_LEVEL, baseline_rows - 1))
    luck = 1 / rows + 1 / baseline_rows
    shift = (rows**-2 - baseline_rows**-2) / luck * (z * z - 1) / 6 + z * z / (2 * baseline_rows)
    return float(z * np.sqrt(variance * luck) + max(third / variance * shift, 0))
