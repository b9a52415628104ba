"""The values, intervals and paired tests of operating points, for each class and averaged.

Each class has its own interval. The rows' influence then gives the design effect and the
correlations with which those intervals combine (MOVER: Zou and Donner, 2008).
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from classwise._common.arrays import Array, Floats, Ints, Mask, divide
from classwise._common.words import listed, quoted
from classwise._inference.analysis import Bounds, Values, change_of, fitted
from classwise._inference.intervals import normal_quantile, quantile
from classwise._inference.scores.curves import CurveSummaries, approximate
from classwise._inference.scores.cuts import Cuts, Point
from classwise._inference.scores.figures import Summarisers
from classwise._metrics.label_values import NO_CLASS
from classwise._metrics.operating_points import OperatingPoint
from classwise._metrics.registry import Measure
from classwise._tally.rows.coded import Rows
from classwise._tally.summaries.moments import Moments, SumTerms
from classwise._tally.summaries.ranks import OneVsRest, positive_entries, scores_of

# The rows that a change's interval adds, on which only one of the two models crosses its cut.
_PAIRED_PSEUDO_ROWS = 1.0
# The rows of the worst case that a design effect starts from.
_DESIGN_PSEUDO_ROWS = 2.0
# The share of the classes' mean skew that an average allows for as bias.
_BIAS = 0.5


@dataclass(frozen=True)
class _Outcomes:
    """The scores that a cut applies to, and which of them are positives and negatives."""

    one_vs_rest: OneVsRest
    # If given, a score is 1 where its probability reaches this, and else 0.
    probability: float | None

    def entries(self, rows: Rows) -> tuple[Array, Mask, Mask]:
        scores: Array
        if self.probability is None:
            scores = self.one_vs_rest.entries(rows)[0]
        else:
            given, pool = scores_of(rows), self.one_vs_rest.pool
            # A float32 0.7 is at a threshold of 0.7, and 1 - 0.9 at one of 0.1.
            least = min(self.probability, float(given.values.dtype.type(self.probability)))
            scores = given.probabilities() >= least - 2e-16
            scores = scores if pool is None else scores[:, list(pool)]
        positive = np.zeros(scores.shape, bool)
        positive[positive_entries(self.one_vs_rest.positive_columns(rows))] = True
        unknown = self.one_vs_rest.unknown(rows)
        return scores, positive, ~(positive if unknown is None else positive | unknown)

    def __call__(self, rows: Rows) -> Floats:
        """For each column, the weight of the flagged positives and of all; then of negatives."""
        flagged, *sides = self.entries(rows)
        mass = np.ones(len(rows)) if rows.weights.mass is None else rows.weights.mass
        sums = np.array([[np.einsum("i,ij->j", mass, x) for x in (s & flagged, s)] for s in sides])
        return sums if self.one_vs_rest.pool is None else sums.sum(axis=2, keepdims=True)


@dataclass(frozen=True, eq=False)
class _Terms:
    """Each row's influence on each class's figure, and then on the two averages."""

    outcomes: _Outcomes
    # By curve: `Point.flagging` and `Point.influence`.
    flagging: Floats
    influence: Floats
    # By average and curve: the curve's share, and the pull of its positives on that share.
    shares: Floats
    pull: Floats
    # The curve behind each line, or -1, so that two models' lines agree whatever their columns.
    curves: Ints

    def __call__(self, rows: Rows) -> Floats:
        scores, positive, negative = self.outcomes.entries(rows)
        (low, high, part), (tn, fp, fn, tp) = self.flagging.T, self.influence.T
        flagged = np.where(scores > high, 1, (scores >= low) * part)
        terms = positive * (fn + flagged * (tp - fn)) + negative * (tn + flagged * (fp - tn))
        if self.outcomes.one_vs_rest.pool is not None:
            return np.tile(terms.sum(axis=1), (3, 1))
        means = np.einsum("aj,ij->ai", self.shares, terms)
        means[1] += np.einsum("j,ij->i", self.pull, positive)
        return np.vstack([terms.T[self.curves] * (self.curves >= 0)[:, None], means])


@dataclass(frozen=True)
class PointFigures:
    """One operating point's figures. A line is a class, or the pooled classes, or an average."""

    metric: OperatingPoint
    curves: CurveSummaries

    def passes(self) -> Iterator[Summarisers]:
        curves, is_held = self.curves, self.curves.scored.source.held is not None
        if self.metric.held is None:
            yield []
            yield [self._outcomes]
        elif not is_held:
            yield [curves.sample_thresholds]
            yield [curves.count_histograms]
        yield [] if is_held else [self.terms]

    def values(self, measure: Measure) -> Values:
        value, error = (self.pick(measure, each) for each in self._values)
        notes = {at: approximate(error[at]) for at in np.flatnonzero(error > 0).tolist()}
        is_missed = self._each(lambda p: not p.is_reached) > 0
        missed = f"no cut of the scores reaches {self.metric.title.partition(' at ')[2]}"
        if measure.per_class:
            notes |= {
                at: self.curves.obstacle(at) for at in np.flatnonzero(np.isnan(value)).tolist()
            }
            notes |= dict.fromkeys(np.flatnonzero(is_missed).tolist(), missed)
            return Values(np.where(is_missed, np.nan, value), notes)
        members = self._shares[0] > 0
        if not members.any() or is_missed[members].all():
            return Values(value * np.nan, {0: missed if members.any() else NO_CLASS})
        said = [notes[0]] if notes else []
        if self.curves.is_plain:
            scored = self.curves.scored
            skipped = scored.classes.included & (scored.confusion.counts.support > 0) & ~members
            if skipped.any():
                why = self.curves.obstacle(int(skipped.argmax()))
                said.append(f"leaves out {self._names(skipped)}: {why}")
            # Skipping such a class would raise the average when the class gets worse.
            if (is_missed & members).any():
                said.append(f"counts {self._names(is_missed & members)} as 0: {missed}")
        return Values(value, {0: "; ".join(said)} if said else {})

    def bounds(self, measure: Measure) -> Bounds:
        value = self.values(measure).value
        below, above = self._margins if measure.per_class else self._average_margins(measure)
        return fitted(value - below, value + above, value, self.metric.range)

    def change_bounds(self, after: "PointFigures", measure: Measure, changes: Moments) -> Bounds:
        """Newcombe's (1998) interval for a paired difference, and the p-value that agrees."""
        from scipy.special import ndtr

        sides = self, after
        old, new = (side.values(measure).value for side in sides)
        was, now = (side.bounds(measure) for side in sides)
        observed = sum(self.pick(measure, s.curves.scored.variance(changes)) for s in sides) / 2
        own = np.array([side.pick(measure, side._observed) for side in sides])
        unseen = _PAIRED_PSEUDO_ROWS * sum(side._lone_unit(measure) for side in sides) / 2
        scale = 2 * np.sqrt((own + unseen / 2).prod(axis=0))
        correlation = np.clip(np.nan_to_num(divide(own.sum(axis=0) - observed, scale)), -1, 1)

        def margin(a: Floats, b: Floats) -> Floats:
            return np.asarray(np.sqrt(np.maximum(a * a + b * b - 2 * correlation * a * b, 0)))

        change, span = change_of(old, new), self.metric.range[1] - self.metric.range[0]
        below, above = margin(new - now.low, was.high - old), margin(now.high - new, old - was.low)
        z = normal_quantile(self.curves.scored.level)
        p = 2 * ndtr(-z * divide(np.abs(change), np.where(change > 0, below, above)))
        return replace(
            fitted(change - below, change + above, change, (-span, span)),
            p=np.where(change == 0, 1, p),
            variance=np.where(np.isnan(change), np.nan, observed),
        )

    @cached_property
    def terms(self) -> SumTerms:
        flagging, influence = np.zeros((len(self._points), 3)), np.zeros((len(self._points), 4))
        total = self.curves.scored.confusion.counts.total
        for at, point in enumerate(self._points):
            if point is not None:
                # A pooled curve has more entries than there are rows, and one with unknown labels
                # has fewer.
                scale = total / (float(point.cuts.tp[-1]) + float(point.cuts.fp[-1]))
                flagging[at], influence[at] = point.flagging, point.influence * scale
        shares, pull = np.zeros((2, len(self._points))), np.zeros(len(self._points))
        lines, value = self._lines, np.nan_to_num(self._each(lambda p: p.value))
        (members,) = self._shares[0].nonzero()
        shares[:, lines[members]] = self._shares[:, members]
        mass = self._each(lambda p: p.cuts.tp[-1])[members].sum()
        pull[lines[members]] = (value[members] - self._shares[1] @ value) * total / mass
        return SumTerms(_Terms(self._outcomes, flagging, influence, shares, pull, lines))

    def pick(self, measure: Measure, by_line: Floats) -> Floats:
        if measure.per_class:
            return by_line[:-2]
        return by_line[[-1 if measure.average == "weighted" else -2]]

    @property
    def _outcomes(self) -> _Outcomes:
        return _Outcomes(self.curves.one_vs_rest, None if self.metric.held else self.metric.target)

    @property
    def _lines(self) -> Ints:
        return self.curves.scored.columns if self.curves.is_plain else np.zeros(1, int)

    @cached_property
    def _points(self) -> list[Point | None]:
        """The point on each curve that has both positives and negatives."""
        scored = self.curves.scored
        if self.metric.held is None:
            sums = np.pad(scored.source.summary(self._outcomes), [(0, 0), (1, 0), (0, 0)])
            cuts = [Cuts(*each) for each in sums.transpose(2, 0, 1)]
        else:
            cuts = self.curves.cuts
        positives, negatives = self.curves.sizes(scored.row_sizes)
        copies = np.fmax(divide(positives, self.curves.sizes(scored.sizes)[0]), 1)
        return [
            Point(self.metric, each, *sizes) if each.tp[-1] > 0 and each.fp[-1] > 0 else None
            for each, *sizes in zip(cuts, positives, negatives, copies, strict=True)
        ]

    @cached_property
    def _by_line(self) -> list[Point | None]:
        return [self._points[at] if at >= 0 else None for at in self._lines]

    def _each(self, figure: Callable[[Point], float]) -> Floats:
        return np.array([np.nan if p is None else figure(p) for p in self._by_line], float)

    @cached_property
    def _shares(self) -> Floats:
        """Each line's share in the macro average, and in the weighted one."""
        mass = np.nan_to_num(self._each(lambda p: p.cuts.tp[-1]))
        if self.curves.is_plain:
            mass *= self.curves.scored.classes.included
        return np.array([each / (each.sum() or 1) for each in (mass > 0, mass)])

    @cached_property
    def _values(self) -> Floats:
        """Each line's value, and its error bound."""
        lines = np.array([self._each(lambda p: p.value), self._each(lambda p: p.error)])
        return np.hstack([lines, np.nan_to_num(lines) @ self._shares.T])

    def _names(self, marked: Mask) -> str:
        return listed([quoted(self.curves.scored.classes.names[at]) for at in marked.nonzero()[0]])

    @cached_property
    def _observed(self) -> Floats:
        scored = self.curves.scored
        return scored.variance(scored.source.alone.summary(self.terms))

    def _lone_unit(self, measure: Measure, power: int = 1) -> Floats:
        """The variance that one cluster's positives add if independent, or at power 2 if copies."""
        lone = self._each(lambda p: p.lone_row * p.copies**power)
        return self.pick(measure, np.append(lone, self._shares**2 @ np.nan_to_num(lone)))

    @cached_property
    def _margins(self) -> Floats:
        """How far each line's interval reaches below its value, and above."""
        scored, z = self.curves.scored, np.ones(len(self._lines))
        if scored.samples_rows and not scored.confusion.weighted and self.curves.is_plain:
            z *= normal_quantile(scored.level)
        else:
            worst = self._each(lambda p: p.copies)
            units = self.curves.sizes(scored.sizes)[0][self._lines]
            unseen = _DESIGN_PSEUDO_ROWS * self._each(lambda p: p.lone_row)
            assumed = self._each(lambda p: p.variance(p.influence))
            effect = divide(self._observed[:-2] + unseen * worst, assumed + unseen)
            df = np.maximum(units - 1, 1) if scored.design.is_clustered else None
            z *= quantile(scored.level, df) * np.sqrt(np.where(effect > 0, effect, worst))
        margins = np.full((2, len(z)), np.nan)
        for at, point in enumerate(self._by_line):
            if point is not None:
                margins[:, at] = np.abs(np.array(point.bounds(z[at])) - point.value)
        return margins

    def _average_margins(self, measure: Measure) -> Floats:
        if not self.curves.is_plain:
            return self._margins
        shares, margins = self._shares[int(measure.average == "weighted")], self._margins
        margins = np.nan_to_num(margins) * shares
        z = normal_quantile(self.curves.scored.level)
        # The classes' covariances, and what the luck of their shares adds.
        apart = shares**2 @ self._observed[:-2]
        together = float(self.pick(measure, self._observed)[0])
        squares = (margins**2).sum(axis=1)
        # Negative covariances narrow the interval only at a given cut. At a chosen one, the width
        # that they would save is needed for the bias.
        unseen = _DESIGN_PSEUDO_ROWS * self._lone_unit(measure, 2)[0]
        kept = (
            np.fmin(divide(together + unseen, apart + unseen), 1) if self.metric.held is None else 1
        )
        spread = np.sqrt(squares * kept + max(z * z * (together - apart), 0))
        # A cut that is chosen on few rows is biased, and bias does not average out.
        skew = (margins[0] - margins[1]).sum() * (1 - (shares**2).sum() ** 0.5)
        bias = _BIAS * np.maximum([skew, -skew], 0) if self.metric.held else 0
        return np.asarray(spread + bias)[:, None]
