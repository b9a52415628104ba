"""Each class's calibration error, slope and ratio, with variances by Taylor linearisation."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from classwise._common.arrays import Floats, Ints, Mask, divide
from classwise._common.words import listed, quoted
from classwise._inference.analysis import Values
from classwise._inference.intervals import normal_quantile
from classwise._inference.scores.calibration import Bins, noise_bias
from classwise._inference.scores.figures import Scored, Summarisers
from classwise._inference.scores.intervals import ScoreEstimate
from classwise._inference.scores.wald import WaldEstimate
from classwise._metrics import interval_constants as constants
from classwise._metrics.calibration import calibration_ratio, calibration_slope, class_ece
from classwise._metrics.label_values import NO_CLASS
from classwise._metrics.registry import Measure
from classwise._tally.rows.coded import Rows
from classwise._tally.summaries.moments import SumTerms, bin_of
from classwise._tally.summaries.probabilities import (
    LARGEST_LOG_ODDS,
    CountClass,
    Forecasts,
    SumLogistic,
    find_extremes,
    sum_bins,
    sum_probabilities,
)

_NEWTON_STEPS, _CONVERGED = 60, 1e-18
_Influence = Callable[[Forecasts], Floats]


class ClassBins(Bins):
    """The reliability diagram of the class `positive`."""

    @property
    def count(self) -> CountClass:
        return CountClass(given=False, positive=self.positive)


@dataclass(frozen=True, eq=False)
class _Terms:
    """Each row's influence on each column's figure, and then on the averages."""

    influence: _Influence
    # By average and column: the column's share, and the pull of its own rows through that share.
    shares: Floats
    pull: Floats

    def __call__(self, rows: Rows) -> Floats:
        each = Forecasts.of(rows)
        terms = np.nan_to_num(self.influence(each), copy=False) * each.known
        averages = np.einsum("ak,ik->ai", self.shares, terms)
        return np.vstack([terms.T, averages + np.einsum("ak,ik->ai", self.pull, each.outcome)])


class ClassFigures(ABC):
    """One metric's figures: one for each score column, and then their averages.

    With `is_pooled`, the averaged columns share their sums, and so each has the micro average.
    """

    def __init__(self, scored: Scored, is_pooled: bool) -> None:
        assert scored.scoring is not None
        self.scored, self.is_pooled = scored, is_pooled
        self.codes: Ints = np.array(scored.scoring.classes)
        counts = scored.confusion.counts
        self.total = float(counts.total)
        self.support: Floats = counts.support[self.codes]
        self.known: Floats = (counts.total - counts.unknown + 0 * counts.support)[self.codes]
        self.averaged: Mask = scored.classes.included[self.codes]

    @property
    @abstractmethod
    def by_column(self) -> Floats: ...

    @abstractmethod
    def influence(self) -> _Influence: ...

    @abstractmethod
    def passes(self) -> Iterator[Summarisers]: ...

    def values(self, measure: Measure) -> Values:
        value = self.pick(measure, self._with_averages(self.by_column))
        if measure.per_class:
            notes = {code: self._note(code, x) for code, x in enumerate(value.tolist())}
            return Values(value, {code: note for code, note in notes.items() if note})
        classes, each = self.scored.classes, self.pick(Measure(measure.metric), self.by_column)
        skipped = np.flatnonzero(classes.included & np.isnan(each))
        if np.isnan(value[0]):
            return Values(value, {0: self._note(skipped[0], np.nan) if len(skipped) else NO_CLASS})
        names = [quoted(classes.names[code]) for code in skipped]
        return Values(
            value, {0: f"without {listed(names)}, where it is undefined"} if names else {}
        )

    @cached_property
    def terms(self) -> SumTerms:
        shares, value = self._shares, np.nan_to_num(self.by_column)
        if self.is_pooled:
            return SumTerms(_Terms(self.influence(), np.sign(shares), 0 * shares))
        pull = np.zeros_like(shares)
        pull[1] = divide(shares[1] * (value - shares[1] @ value) * self.total, self.support)
        return SumTerms(_Terms(self.influence(), shares, np.nan_to_num(pull)))

    def pick(self, measure: Measure, by_term: Floats) -> Floats:
        if measure.per_class:
            return np.where(self.scored.columns < 0, np.nan, by_term[self.scored.columns])
        return by_term[[-1 if measure.average == "weighted" else -2]]

    def _note(self, code: int, value: float) -> str:
        if value == value:
            return ""
        if self.scored.columns[code] < 0:
            return "the class has no score column"
        return "the class has no rows"

    def _pooled(self, sums: Floats) -> Floats:
        if not self.is_pooled:
            return sums
        return np.broadcast_to(sums[..., self.averaged].sum(axis=-1, keepdims=True), sums.shape)

    @cached_property
    def _shares(self) -> Floats:
        """Each column's share of the macro average, and of the weighted one."""
        counted = self.averaged & ~np.isnan(self.by_column)
        shares = np.array([counted, counted * self.support], float)
        return np.nan_to_num(divide(shares, shares.sum(axis=1, keepdims=True)))

    def _with_averages(self, by_column: Floats, power: int = 1) -> Floats:
        """A `power` of 2 averages variances."""
        shares = self._shares ** (1 if self.is_pooled else power)
        averages = np.where(shares > 0, shares * np.nan_to_num(by_column), 0).sum(axis=1)
        return np.append(by_column, np.where(shares.any(axis=1), averages, np.nan))

    @property
    def _observed(self) -> Floats:
        return self.scored.variance(self.scored.source.alone.summary(self.terms))

    def _wald(self, measure: Measure, unseen: Floats, rows: Floats) -> WaldEstimate:
        """`rows` is the effective number of rows that each column's variance rests on."""
        pick, observed = partial(self.pick, measure), self._observed
        rows = np.fmax(rows, 2)
        # An average's degrees of freedom are Satterthwaite's.
        parts = self._shares**2 * np.nan_to_num(observed[:-2] + unseen)
        together = 1 + divide(parts.sum(axis=1) ** 2, (parts**2 / (rows - 1)).sum(axis=1))
        is_alike = self.is_pooled or len(self.codes) == 2
        rows = self._with_averages(rows) if is_alike else np.append(rows, np.fmax(together, 2))
        df = np.fmin(np.fmax(rows - 1, constants.FEWEST_DF), self.scored.sizes.df or np.inf)
        unseen = self._with_averages(unseen, 1 if len(self.codes) == 2 else 2)
        observed, unseen, rows, df = map(pick, (observed, unseen, rows, df))
        return WaldEstimate(self.values(measure).value, observed, unseen, rows, df)

    @property
    def _positives(self) -> Floats:
        """The effective number of each class's rows."""
        sizes = self.scored.sizes
        return np.fmin(self._pooled(np.nan_to_num(sizes.positives[self.codes])), sizes.total)


class EceFigures(ClassFigures):
    def passes(self) -> Iterator[Summarisers]:
        yield []
        yield [sum_bins]
        yield [self.terms]

    @cached_property
    def by_column(self) -> Floats:
        weight, _, gap, _ = self._sums
        return np.minimum(divide(np.abs(gap).sum(axis=0), weight.sum(axis=0)), 1)

    def influence(self) -> _Influence:
        weight, _, gap, _ = self._sums
        scale = divide(self.total, weight.sum(axis=0))
        return partial(_ece_influence, np.where(gap < 0, -1.0, 1.0), self.by_column, scale)

    def estimate(self, measure: Measure) -> ScoreEstimate:
        (weight, probability, gap, squares), scored = self._sums, self.scored
        whole, moments = weight.sum(axis=0), scored.source.alone.summary(self.terms)
        # A bin's error is the larger of a calibrated bin's and that at its observed rate.
        rates = np.nan_to_num(divide(np.array([probability, probability + gap]), weight))
        spread = np.maximum((rates * (1 - rates)).max(axis=0), 0)
        effect = np.fmax(divide(self._observed, moments.row_variance), 1)
        effect = effect[-2] if self.is_pooled else effect[:-2]
        errors = divide(np.sqrt(squares * spread * effect), whole)
        bias = self._with_averages(noise_bias(divide(gap, whole), errors))
        # One wrong row moves two classes' figures, however many are averaged.
        miss = constants.ECE_MISS * (1 if measure.per_class else min(2 * self._shares.max(), 1))
        observed, value = self.pick(measure, self._observed), self.values(measure).value
        estimate = ScoreEstimate.of_mean(value, observed, miss, scored.sizes)
        bias, shared = self.pick(measure, bias), constants.CLASS_ECE_SHARED_BIAS
        return replace(estimate, bias=bias * shared, own_bias=bias * (1 - shared))

    @property
    def _sums(self) -> Floats:
        return self._pooled(self.scored.source.summary(sum_bins))


def _ece_influence(signs: Floats, value: Floats, scale: Floats, each: Forecasts) -> Floats:
    sign = np.take_along_axis(signs, bin_of(each.probability), axis=0)
    return np.asarray(((each.outcome - each.probability) * sign - value) * scale)


class RatioFigures(ClassFigures):
    def passes(self) -> Iterator[Summarisers]:
        yield []
        yield [sum_probabilities]
        yield [self.terms]

    @cached_property
    def by_column(self) -> Floats:
        expected = self.scored.source.summary(sum_probabilities)
        return divide(self._pooled(expected), self._pooled(self.support))

    def influence(self) -> _Influence:
        scale = divide(self.total, self._pooled(self.support))
        return partial(_ratio_influence, self.by_column, scale)

    def values(self, measure: Measure) -> Values:
        values = super().values(measure)
        if measure.per_class or np.isnan(values.value[0]):
            return values
        cancel = "over- and under-predicted classes cancel in this average"
        return Values(values.value, {0: "; ".join([cancel, *values.notes.values()])})

    def estimate(self, measure: Measure) -> WaldEstimate:
        unseen = (
            constants.RATIO_PSEUDO_ROWS * divide(np.fmax(self.by_column, 1), self._positives) ** 2
        )
        return replace(self._wald(measure, unseen, self._positives), is_ratio=True)

    def clearly_off(self, risk: Floats, excess: Floats, level: float) -> Ints:
        """The classes for which chance cannot explain `excess`, a part of |`risk` - rate|.

        This is a score test with a continuity correction. Independent rows of a calibrated model
        vary by no more than a binomial count, so only other designs need another pass.
        """
        scored, z = self.scored, normal_quantile(level)
        rate = scored.confusion.counts.support / self.total
        size = scored.row_sizes.total
        larger = np.minimum(np.maximum(risk, rate), 0.5)
        is_off = excess - 1 / size > z * np.sqrt(larger * (1 - larger) / size)
        if is_off.any() and (scored.confusion.weighted or not scored.design.is_simple):
            estimate = self.estimate(Measure(calibration_ratio))
            low, high = estimate.bounds(level)
            margin = np.where(estimate.value > 1, estimate.value - low, high - estimate.value)
            is_off &= excess > margin * rate
        return np.flatnonzero(is_off)


def _ratio_influence(ratio: Floats, scale: Floats, each: Forecasts) -> Floats:
    return np.asarray((each.probability - ratio * each.outcome) * scale)


class SlopeFigures(ClassFigures):
    """Cox's (1958) calibration slope, with a sandwich variance."""

    def passes(self) -> Iterator[Summarisers]:
        yield []
        yield [find_extremes]

    @cached_property
    def by_column(self) -> Floats:
        line, _, is_fitted = self._fit
        return np.where(is_fitted, line.slope, np.nan)

    def influence(self) -> _Influence:
        return partial(_slope_influence, self._fit[0], self._inverse * self.total)

    def estimate(self, measure: Measure) -> WaldEstimate:
        (a, b), sums = self._inverse, self._fit[1]
        # The sandwich is too small when few rows are misranked, so the fitted model's own variance
        # is a floor, and the rows that it is unsure of give the degrees of freedom.
        expected = a * a * sums[6] + 2 * a * b * sums[7] + b * b * sums[8]
        # At worst, a cluster's rows are copies of one row.
        copies = self.scored.row_sizes.total / self.scored.sizes.total
        unsure = divide(sums[3] ** 2, sums[6]) / copies
        by_row = self.scored.source.alone.summary(self.terms).row_variance
        lacking = np.maximum(expected - (by_row[-2] if self.is_pooled else by_row[:-2]), 0)
        unseen = lacking + constants.SLOPE_PSEUDO_ROWS * divide(expected, np.fmax(unsure, 1))
        return self._wald(measure, unseen * copies, constants.SLOPE_ROWS_PER_UNSURE * unsure)

    def _note(self, code: int, value: float) -> str:
        column, ends = self.scored.columns[code], self.scored.source.summary(find_extremes)
        if column < 0 or not self.support[column] > 0:
            return super()._note(code, value)
        if value == value:
            worst = max(ends.highest[0, column], -ends.lowest[1, column])
            is_clipped = worst > LARGEST_LOG_ODDS - 1e-6
            return "a wrong probability of 0 or 1 was clipped, and weighs heavily" * int(is_clipped)
        if np.isinf(ends.lowest[0, column]):
            return "every row belongs to the class"
        if ends.lowest[:, column].min() == ends.highest[:, column].max():
            return "the class's probability never varies"
        return "the probabilities separate the class from the rest, so no slope fits best"

    @property
    def _inverse(self) -> Floats:
        """The slope's line of the inverse information matrix."""
        first, cross, second = self._fit[1][3:6]
        return divide(np.array([-cross, first]), first * second - cross**2)

    @cached_property
    def _fit(self) -> tuple[SumLogistic, Floats, Mask]:
        """Newton's method with step halving, at one pass over the rows for each step."""
        ends = self.scored.source.summary(find_extremes)
        low, high = ends.lowest, ends.highest
        if self.is_pooled:
            low, high = low[:, self.averaged].min(axis=1), high[:, self.averaged].max(axis=1)
        # The likelihood has a maximum only if the two kinds of row overlap.
        overlap = np.broadcast_to((low[1] < high[0]) & (low[0] < high[1]), self.codes.shape)
        rate = np.where(overlap, divide(self._pooled(self.support), self._pooled(self.known)), 0.5)
        best = np.array([np.log(rate) - np.log1p(-rate), 0 * rate])
        step, loss = np.zeros_like(best), np.full(len(rate), np.inf)
        for _ in range(_NEWTON_STEPS):
            line = SumLogistic(*map(tuple, (best + step).tolist()))
            sums = self._pooled(self.scored.source.alone.summary(line))
            new_loss, g0, g1, first, cross, second = sums[:6]
            is_better = new_loss <= loss * (1 + 1e-10)
            best, loss = best + step * is_better, np.where(is_better, new_loss, loss)
            newton = np.array([second * g0 - cross * g1, first * g1 - cross * g0])
            newton = np.nan_to_num(divide(newton, first * second - cross**2)) * overlap
            # The fitted log-odds have settled when the step's mean square is negligible.
            is_done = is_better & (newton[0] * g0 + newton[1] * g1 <= _CONVERGED * first)
            if (is_done | ~overlap).all():
                break
            step = np.where(is_better, newton, step / 2)
        return line, sums, overlap & is_done


def _slope_influence(line: SumLogistic, inverse: Floats, each: Forecasts) -> Floats:
    residual = each.outcome - line.fitted(x := each.log_odds)[1]
    return np.asarray(residual * (inverse[0] + inverse[1] * x))


CLASS_FIGURES: dict[str, type[EceFigures | RatioFigures | SlopeFigures]] = {
    class_ece.name: EceFigures,
    calibration_ratio.name: RatioFigures,
    calibration_slope.name: SlopeFigures,
}
