"""One class's operating point: where the cut falls, and how far chance could move the figure."""

from dataclasses import dataclass
from functools import cached_property
from math import isqrt

import numpy as np

from classwise._common.arrays import Array, Floats, Ints, Mask, divide, run_starts
from classwise._metrics.operating_points import OperatingPoint
from classwise._tally.counts.confusion import ClassCounts
from classwise._tally.summaries.histograms import ScoreHistogram

# A target that is met up to rounding is met.
_ROUNDING = 1e-12
# How many positives from the cut an interval looks at the curve, each 4% beyond the last.
_OFFSETS = np.unique(np.geomspace(1, 2**32, 560).astype(np.int64)) - 0.499
_OFFSETS = np.r_[-_OFFSETS[::-1], _OFFSETS]
# A curve with more cuts than this is searched in blocks.
_LONG = 4096


def _directions() -> Floats:
    """Unit steps in recall, false positive rate and prevalence, in which the first two agree."""
    turn, tilt = np.meshgrid(np.linspace(0, np.pi / 2, 6), np.linspace(-1.2, 1.2, 9))
    steps = np.array([np.cos(turn) * np.cos(tilt), -np.sin(turn) * np.cos(tilt), np.sin(tilt)])
    steps = np.c_[steps.reshape(3, -1), [0, 0, 1]]
    return np.hstack([steps, -steps])[..., None]


_DIRECTIONS = _directions()


@dataclass(frozen=True, eq=False)
class Cuts:
    """The weight of the positives and of the negatives above each cut, from no row to all."""

    tp: Array
    fp: Array
    # What lies between the cuts: the bins of a histogram, or else distinct scores, highest first.
    ranks: ScoreHistogram | None = None
    scores: Floats | None = None

    @classmethod
    def of(cls, ranks: ScoreHistogram) -> "Cuts":
        above = (side.from_here()[::-1] for side in (ranks.positives, ranks.negatives))
        tp, fp = (np.insert(each, 0, 0) for each in above)
        return cls(tp, fp, ranks)

    @classmethod
    def of_lone_score(cls, scores: Floats, is_own: Mask) -> list["Cuts"]:
        """The cuts of the other class and of the score's own, which share one sort."""
        distinct, below = np.sort(scores), np.arange(len(scores) + 1, dtype=np.int32)
        if (distinct[1:] == distinct[:-1]).any():
            below = np.append(run_starts(distinct), len(scores))
            distinct = distinct[below[:-1]]
        places = distinct.searchsorted(np.sort(scores.compress(is_own)), "right")
        own = np.arange(len(places) + 1, dtype=np.int32).repeat(
            np.diff(np.r_[0, places, len(below)])
        )
        other = below - own
        return [
            cls(other, own, scores=-distinct),
            cls(own[-1] - own[::-1], other[-1] - other[::-1], scores=distinct[::-1]),
        ]

    @cached_property
    def is_exact(self) -> bool:
        return self.ranks is None or self.ranks.exact

    def counts(self, tp: Floats, fp: Floats) -> ClassCounts:
        """Counts as shares of all the rows."""
        total = float(self.tp[-1]) + float(self.fp[-1])
        return _counts(tp / total, fp / total, np.asarray(self.tp[-1] / total))

    def place(self, metric: OperatingPoint, target: float) -> float:
        """The cut that meets a target, as an index. A fraction shares a tie."""
        if metric.held is None:
            return 1
        if len(self.tp) <= _LONG:
            return float(_place(metric, target, self.counts(self.tp, self.fp)))
        # Searching blocks first spares a long curve most of the work. Precision is not monotonic,
        # so each block is also tried with all its positives first.
        last = len(self.tp) - 1
        edges = np.append(np.arange(0, last, isqrt(last)), last)
        tp, fp = self.tp[edges], self.fp[edges]
        blocks = _place(metric, target, self.counts(np.array([tp, np.r_[tp[1:], tp[-1]]]), fp))
        start = edges[max(int(blocks.min()) - 1, 0)]
        part = slice(start, edges[min(int(blocks.max()) + 2, len(edges) - 1)] + 1)
        return float(start + _place(metric, target, self.counts(self.tp[part], self.fp[part])))

    def span(self, place: int) -> tuple[float, float]:
        """The lowest and highest score that a cut flags and the one before does not."""
        if self.ranks is None:
            assert self.scores is not None
            return float(self.scores[place - 1]), float(self.scores[place - 1])
        thresholds, (at, is_tie) = self.ranks.thresholds, divmod(len(self.tp) - 1 - place, 2)
        low = float(thresholds[at - 1]) if at else -np.inf
        high = float(thresholds[at]) if at < len(thresholds) else np.inf
        return (high, high) if is_tie else (np.nextafter(low, high), np.nextafter(high, low))

    def at(self, place: float) -> ClassCounts:
        return self.counts(
            _between(self.tp, np.asarray(place)), _between(self.fp, np.asarray(place))
        )


@dataclass(frozen=True, eq=False)
class Point:
    """A metric on the cuts of a class that has both positives and negatives."""

    metric: OperatingPoint
    cuts: Cuts
    # The effective numbers of positives and of negatives, if the rows were independent.
    positives: float
    negatives: float
    # The positives in a typical cluster, which at worst are copies of one row.
    copies: float

    @cached_property
    def place(self) -> float:
        place, tp = self.cuts.place(self.metric, self.metric.target), self.cuts.tp
        # Cuts that find the same positives have the same recall, so take the first of them.
        return float(tp.searchsorted(tp[int(place)])) if self.metric.cut == "keep" else place

    @cached_property
    def counts(self) -> ClassCounts:
        return self.cuts.at(self.place)

    @cached_property
    def value(self) -> float:
        """The figure, which is 0 where no cut reaches the target."""
        return float(np.clip(self.metric.formula(self.counts), *self.metric.range))

    @property
    def is_reached(self) -> bool:
        return self.metric.held is None or not np.isnan(self.metric.held(self.counts))

    @cached_property
    def error(self) -> float:
        """How far the figure could be from exact, where a streamed source's bins mix scores."""
        metric, cuts = self.metric, self.cuts
        if cuts.is_exact:
            return 0
        # Every other bin lies between thresholds. Its positives may all come first, or all last.
        tp, fp = np.array([cuts.tp] * 2), np.array([cuts.fp] * 2)
        tp[0, :-1:2], fp[1, :-1:2] = cuts.tp[1::2], cuts.fp[1::2]
        places = np.append(_place(metric, metric.target, cuts.counts(tp, fp)), self.place)
        ends = np.array([places.min() // 2 * 2, np.ceil(places.max()) // 2 * 2 + 1], int)
        corners = metric.formula(cuts.counts(cuts.tp[ends, None], cuts.fp[ends]))
        return float(np.nanmax(np.abs(corners - self.value)))

    def bounds(self, z: float) -> tuple[float, float]:
        """A profile score interval, which needs no estimate of the curve's slope.

        Recall, the false positive rate and prevalence are independent proportions. Each is moved
        to a Wilson bound, by a total of `z` standard errors, and the cut is found again.
        """
        metric, cuts, steps = self.metric, self.cuts, z * _DIRECTIONS
        near = np.arange(3) if metric.held is None else self._near
        share = float(self.counts.support)
        rows = 1 / (share * (1 - share) * (1 / self.positives + 1 / self.negatives))
        prevalence = _wilson(np.asarray(share), rows, steps[2])
        recall = _wilson(cuts.tp[near] / cuts.tp[-1], self.positives, steps[0])
        alarms = _wilson(cuts.fp[near] / cuts.fp[-1], self.negatives, steps[1])
        # Whatever the sample, one can flag no row or every row.
        tp, fp = np.zeros((2, len(prevalence), len(near) + 2))
        tp[:, 1:-1], fp[:, 1:-1], tp[:, -1], fp[:, -1] = recall, alarms, 1, 1
        tp, fp = tp * prevalence, fp * (1 - prevalence)
        if metric.held is None:
            places = np.full(len(tp), 2.0)
        else:
            places = _place(metric, metric.target, _counts(tp, fp, prevalence))
        found = metric.formula(
            _counts(_between(tp, places), _between(fp, places), prevalence[:, 0])
        )
        return min(float(found.min()), self.value), max(float(found.max()), self.value)

    @property
    def _near(self) -> Ints:
        """The cuts on each side of some positives: all near this cut, and fewer further off."""
        tp = self.cuts.tp
        found = _between(tp, np.asarray(self.place)) + _OFFSETS * tp[-1] / self.positives
        found = np.clip(found, tp[-1] / self.positives / 2, tp[-1])
        after = tp.searchsorted(found if tp.dtype.kind == "f" else np.ceil(found).astype(tp.dtype))
        near = np.sort(np.r_[0, after - 1, after, len(tp) - 1])
        return near[run_starts(near)]

    @cached_property
    def influence(self) -> Floats:
        """The influence of a TN, FP, FN and TP, per share of the rows.

        A row moves the figure directly, and also through the cut. The figure's slope in the
        target is a secant over the target's own interval, as in Woodruff's (1952) method.
        """
        metric, c, step = self.metric, self.counts, 1e-7 * float(self.counts.support)
        is_flagged, is_positive = np.array([[0, 1, 0, 1], [0, 0, 1, 1]]) * step
        moved = ClassCounts(
            c.tp + is_flagged * is_positive / step,
            support=c.support + is_positive,
            predicted=c.predicted + is_flagged,
            total=c.total + step,
        )
        direct: Floats = (metric.formula(moved) - metric.formula(c)) / step
        if metric.held is None or not self.is_reached:
            return direct
        held = (metric.held(moved) - metric.held(c)) / step
        half_unit = 0.5 * self.copies / (self.positives + self.negatives)
        reach = 1.5 * max((self.variance(held) * self.copies) ** 0.5, half_unit)
        low, high = max(metric.target - reach, metric.target / 2), min(metric.target + reach, 1)
        below, above = (
            metric.formula(self.cuts.at(self.cuts.place(metric, x))) for x in (low, high)
        )
        return np.asarray(direct - (above - below) / (high - low) * held)

    def variance(self, influence: Floats) -> float:
        """The variance that `bounds` assumes for a figure with this influence."""
        c = self.counts
        return float((np.array([c.tn, c.fp, c.fn, c.tp]) * self._row_shares) @ influence**2)

    @property
    def lone_row(self) -> float:
        """The variance that comes of one row crossing the cut, on the side where it moves most."""
        return float(np.max((np.diff(self.influence)[::2] * self._row_shares[::2]) ** 2))

    @property
    def flagging(self) -> tuple[float, float, float]:
        """The lowest and highest score of the rows at the cut, and the share that is flagged.

        Those rows are a tie, or else all the negatives between two positives.
        """
        cuts, last = self.cuts, int(np.ceil(self.place))
        if not last:
            return np.inf, np.inf, 0
        if self.metric.held is None:
            return 1, 1, 1
        first, part = last - 1, self.place - last + 1
        if cuts.tp[first] == cuts.tp[last]:
            first = int(cuts.tp.searchsorted(cuts.tp[last]))
            last = int(cuts.tp.searchsorted(cuts.tp[last], "right")) - 1
            flagged = _between(cuts.fp, np.asarray(self.place)) - cuts.fp[first]
            part = float(flagged / (cuts.fp[last] - cuts.fp[first]))
        return cuts.span(last)[0], cuts.span(first + 1)[1], part

    @property
    def _row_shares(self) -> Floats:
        share = float(self.counts.support)
        return np.repeat([(1 - share) / self.negatives, share / self.positives], 2)


def _counts(tp: Floats, fp: Floats, prevalence: Floats) -> ClassCounts:
    return ClassCounts(tp, support=prevalence, predicted=tp + fp, total=np.ones(()))


def _place(metric: OperatingPoint, target: float, counts: ClassCounts) -> Floats:
    """The index of the cut along the last axis; 0 if none meets the target."""
    assert metric.held is not None
    held = np.broadcast_to(metric.held(counts), counts.predicted.shape)
    meets = held >= target * (1 - _ROUNDING)
    if metric.cut == "keep":
        return np.asarray((held.shape[-1] - 1 - meets[..., ::-1].argmax(-1)) * meets.any(-1))
    first = meets.argmax(-1)
    if metric.cut == "reach":
        return np.asarray(first)
    before, after = _between(held, np.maximum(first - 1, 0)), _between(held, first)
    return np.asarray(first - np.fmax(divide(after - target, after - before), 0))


def _between(line: Floats, place: Floats) -> Floats:
    """Linear interpolation along the last axis."""
    rows = (np.arange(len(line)),) if line.ndim > 1 else ()
    low, high = (line[(*rows, end(place).astype(int))] for end in (np.floor, np.ceil))
    return np.asarray(low + (high - low) * (place % 1))


def _wilson(share: Floats, size: float, z: Floats) -> Floats:
    """Wilson's (1927) bound on the side of the sign of `z`."""
    bound: Floats = np.maximum(share * (1 - share), 0) * size + z * z / 4
    # In place, since these tables are most of an interval's work.
    np.sqrt(bound, out=bound)
    bound += z / 2
    bound *= z
    bound += share * size
    bound /= size + z * z
    return bound
