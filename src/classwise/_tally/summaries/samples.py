"""Mergeable samples that depend on neither the order of the rows nor their batches.

They are bottom-k samples: each keeps the distinct items whose hashes are lowest.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat

import numpy as np

from classwise._common.arrays import Array, Floats, Ints, run_starts, spans, threaded
from classwise._inputs.batch import Weights
from classwise._tally.rows.coded import BLOCK, Rows, stacked
from classwise._tally.summaries.histograms import ScoreHistogram
from classwise._tally.summaries.ranks import Each, OneVsRest, scores_of

# A bin with this many times its expected share of the positives hides a large tie.
_CROWDED = 32
# The leading bits of a row's hash that come from the quick one.
_PRIORITY_BITS = 12

# The lower ends of some closed ranges of scores, and their upper ends, in order.
Ranges = tuple[tuple[float, ...], tuple[float, ...]]


@dataclass(frozen=True)
class ScoreSample:
    # Distinct and in order.
    scores: Floats
    limit: int
    favoured: Ranges

    def __add__(self, other: "ScoreSample") -> "ScoreSample":
        return _sample(np.concatenate([self.scores, other.scores]), self.limit, self.favoured)


@dataclass(frozen=True, eq=False)
class ThresholdSample:
    samples: Each[ScoreSample]

    def __add__(self, other: "ThresholdSample") -> "ThresholdSample":
        return ThresholdSample(self.samples + other.samples)

    @cached_property
    def thresholds(self) -> Each[Floats]:
        return Each([sample.scores for sample in self.samples.parts])


@dataclass(frozen=True)
class SampleThresholds:
    """Sample up to `limit` positives' scores for each ranking, to serve as thresholds."""

    one_vs_rest: OneVsRest
    limit: int
    # For each ranking, where scores are a thousand times likelier to be kept.
    favoured: tuple[Ranges, ...] = ()

    def __call__(self, rows: Rows) -> ThresholdSample:
        rankings = zip(
            self.one_vs_rest.positive_scores(rows), self.favoured or repeat(((), ())), strict=False
        )
        return ThresholdSample(
            Each([_sample(positives, self.limit, ranges) for (_, positives), ranges in rankings])
        )

    def refined(self, counted: Each[ScoreHistogram]) -> "SampleThresholds":
        """A sampler that finds any large tie that this one missed; else this one."""
        crowded = [
            r.positives.mass() > _CROWDED / self.limit * r.positives.total for r in counted.parts
        ]
        if not any(bins[::2].any() for bins in crowded):
            return self
        favoured = []
        for histogram, is_crowded in zip(counted.parts, crowded, strict=True):
            ends, (bins,) = np.r_[-np.inf, histogram.thresholds, np.inf], is_crowded.nonzero()
            favoured.append((tuple(ends[(bins + 1) // 2]), tuple(ends[bins // 2 + 1])))
        return replace(self, favoured=tuple(favoured))


@dataclass(frozen=True)
class RowSample:
    # Distinct in class or scores. Each one's count is the sum of its copies' squared weights.
    rows: Rows
    hashes: Array
    limit: int

    def __add__(self, other: "RowSample") -> "RowSample":
        rows = stacked([self.rows, other.rows])
        hashes = np.concatenate([self.hashes, other.hashes])
        return _lowest_rows(rows, np.arange(len(rows)), hashes, self.limit)


@dataclass(frozen=True)
class SampleRows:
    """Sample up to `limit` rows of each class."""

    limit: int

    def __call__(self, rows: Rows) -> RowSample:
        scores = scores_of(rows)
        values = scores.values if scores.ranked is None else scores.ranked
        length, width = values.shape
        odd = _mixed(np.arange(1, 2 * width + 1, dtype=np.uint64)) | np.uint64(1)
        parts, narrow = spans(length, BLOCK // width), odd.astype(np.uint32)

        def priority(part: slice) -> Array:
            """A quick hash in 32 bits, which spares most rows the full one."""
            sums = np.einsum("ij,j->i", _bits(values[part]).view(np.uint32), narrow)
            return np.asarray((sums ^ sums >> 15) * np.uint32(0x2C1B3C6D) >> (32 - _PRIORITY_BITS))

        def lowest_of(places: Ints) -> RowSample:
            def hashed(part: slice) -> Array:
                bits = _bits(values[places[part]])
                bits ^= bits >> np.uint64(32)
                return _mixed(np.einsum("ij,j->i", bits, odd[:width]))

            blocks = spans(len(places), BLOCK // width)
            hashes = np.concatenate(threaded(hashed, blocks, len(places) * width)) >> _PRIORITY_BITS
            hashes |= priorities[places].astype(np.uint64) << (64 - _PRIORITY_BITS)
            return _lowest_rows(rows, places, hashes, self.limit)

        priorities = np.concatenate(threaded(priority, parts, values.size))
        rows = Rows(rows.actual, rows.predicted, Weights(rows.weights.squares), scores)
        # Priorities are uniform, so the lowest lie under a known bar unless many rows are alike.
        sizes, enough = np.bincount(rows.actual), 3 * self.limit // 2 + 16
        bars = (enough << _PRIORITY_BITS) // np.maximum(sizes, 1)
        (low,) = (priorities <= bars.max(initial=0).item()).nonzero()
        sample = lowest_of(low[priorities[low] <= bars[rows.actual[low]]])
        found = np.bincount(sample.rows.actual, minlength=len(sizes))
        (short,) = ((found < self.limit) & (sizes > enough)).nonzero()
        if not len(short):
            return sample
        bars[short] = 1 << _PRIORITY_BITS
        return lowest_of(np.flatnonzero(priorities <= bars[rows.actual]))


def _sample(scores: Floats, limit: int, favoured: Ranges) -> ScoreSample:
    scores = np.sort(scores)
    scores = scores[run_starts(scores)]
    if len(scores) > limit:
        hashes, (lows, highs) = _mixed(_bits(scores)), favoured
        if lows:
            hashes[np.searchsorted(lows, scores, "right") > np.searchsorted(highs, scores)] >>= 10
        scores = scores[hashes < np.partition(hashes, limit)[limit]]
    return ScoreSample(scores, limit, favoured)


def _lowest_rows(rows: Rows, among: Ints, hashes: Array, limit: int) -> RowSample:
    """`hashes` are those of the rows at the places `among`."""
    # The class takes the top bits, so that one sort orders the rows by class and then by hash.
    actual = rows.actual[among]
    keys = actual.astype(np.uint64) << np.uint64(46) | hashes >> np.uint64(18)
    order = keys.argsort()
    starts = run_starts(keys[order])
    places = order[starts]
    sizes = np.bincount(actual[places])
    kept = np.arange(len(places)) < (sizes.cumsum() - sizes + limit)[actual[places]]
    count = rows.weights.count
    squares = np.add.reduceat(np.ones(len(order)) if count is None else count[among[order]], starts)
    found = rows[among[places[kept]]]
    found = Rows(found.actual, found.predicted, Weights(squares[kept]), found.scores)
    return RowSample(found, hashes[places[kept]], limit)


def _bits(scores: Floats) -> Array:
    """The bits of each score. Adding zero turns -0.0 into 0.0, so equal scores have equal bits."""
    return np.add(scores, 0.0, dtype=float, order="C").view(np.uint64)


def _mixed(bits: Array) -> Array:
    """SplitMix64's last step, which maps distinct words to distinct and unrelated words."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    bits ^= bits >> np.uint64(31)
    return bits
