"""Score histograms: a class's positives and negatives counted into bins between thresholds.

Bin 2j + 1 holds the scores equal to threshold j, and the even bins those between, below and above
the thresholds. When every positive's score is a threshold, the AUC is exact.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import starmap
from operator import add
from typing import Generic, TypeVar

import numpy as np

from classwise._common.arrays import Array, Floats, Ints, Mask, spans, threaded
from classwise._inputs.batch import Weights
from classwise._tally.rows.coded import BLOCK, Rows, Scores, Scoring

# A coarse bin holds one in this many of the positives beyond it.
_FINENESS = 512


@dataclass(frozen=True)
class BinCounts:
    """The weight of the positives, or of the negatives, in each bin."""

    # The sums of the weights and, where there are weights, a second row with their squares. Plain
    # counts stay integers, whose running sums are ten times as quick.
    sums: Array
    # A threshold that the bin's rows reach and those of lower bins do not; it may be infinite.
    lowest: Floats

    @property
    def mass(self) -> Floats:
        mass: Floats = self.sums[0]
        return mass

    @property
    def squares(self) -> Floats:
        squares: Floats = self.sums[-1]
        return squares

    @property
    def total(self) -> float:
        return float(self.mass.sum(dtype=self.sums.dtype))

    def up_to(self) -> Floats:
        """The weight in each bin and below. Counts fit their type, and widening them is slow."""
        return self.mass.cumsum(dtype=self.sums.dtype)

    def from_here(self) -> Floats:
        """The weight in each bin and above."""
        return self.mass[::-1].cumsum(dtype=self.sums.dtype)[::-1]

    def __add__(self, other: "BinCounts") -> "BinCounts":
        return BinCounts(self.sums + other.sums, np.minimum(self.lowest, other.lowest))

    def merged(self, starts: Ints) -> "BinCounts":
        sums = np.add.reduceat(self.sums, starts, axis=1, dtype=self.sums.dtype)
        return BinCounts(sums.astype(np.promote_types(sums.dtype, np.intp)), self.lowest[starts])


@dataclass(frozen=True)
class ScoreHistogram:
    thresholds: Floats
    positives: BinCounts
    negatives: BinCounts

    def __add__(self, other: "ScoreHistogram") -> "ScoreHistogram":
        return ScoreHistogram(
            self.thresholds, self.positives + other.positives, self.negatives + other.negatives
        )

    @property
    def exact(self) -> bool:
        return not self.positives.mass[::2].any()

    def coarse(self) -> "ScoreHistogram":
        """This histogram with a few thousand thresholds at most, which is enough for a variance.

        Misranked rows lie at the ends, so a bin holds only a small share of the positives that lie
        between it and the nearer end.
        """
        count = len(self.thresholds)
        if count <= 16 * _FINENESS:
            return self
        below = self.positives.up_to()
        shares = np.geomspace(0.5 / count, 0.5, int(_FINENESS * np.log(count)))
        bins = below.searchsorted(
            (np.append(shares, 1 - shares[::-1]) * below[-1]).astype(below.dtype)
        )
        kept = np.minimum(bins // 2, count - 1)
        kept = kept[run_starts(kept)]
        starts = np.append(0, (2 * kept[:, None] + [1, 2]).ravel())
        return ScoreHistogram(
            self.thresholds[kept], self.positives.merged(starts), self.negatives.merged(starts)
        )


def count_bins(
    scores: Floats, weights: Weights, thresholds: Floats | None
) -> tuple[Floats, BinCounts]:
    """Count scores into bins, by default one for each distinct score. It may sort `scores`."""
    mass = weights.mass
    if mass is None:
        scores.sort()
    else:
        order = scores.argsort()
        scores = scores[order]
    if thresholds is None:
        starts = run_starts(scores)
        thresholds, edges = scores[starts], np.append(starts, len(scores)).repeat(2)
    else:
        edges = _edges(scores, thresholds)
    starts, sizes = edges[:-1], edges[1:] - edges[:-1]
    lowest = np.full(len(starts), np.inf, scores.dtype)
    within = starts.searchsorted(len(scores))
    scores.take(starts[:within], out=lowest[:within], mode="clip")
    if mass is None:
        return thresholds, BinCounts(sizes[None], lowest)
    sums, (filled,) = np.zeros((1 if weights.weight is None else 2, len(sizes))), sizes.nonzero()
    for line, amount in zip(sums, (mass, np.asarray(weights.squares)), strict=False):
        line[filled] = np.add.reduceat(amount[order], starts[filled])
    return thresholds, BinCounts(sums, lowest)


def _sorted_together(scores: Floats, places: Ints) -> ScoreHistogram:
    """The exact histogram of unweighted, non-negative scores, with the positives at `places`.

    Shifting out the sign bit makes room for a bit that marks positives, so one sort is enough.
    """
    keys = np.left_shift(scores.view(f"u{scores.itemsize}"), 1, order="C").ravel()
    keys[places] |= 1
    keys.sort()
    size, narrow = len(keys), np.int32 if len(keys) < 1 << 31 else np.int64
    is_positive = np.bitwise_and(keys, 1, out=np.empty(size, bool).view(np.uint8), casting="unsafe")
    (marked,) = is_positive.view(bool).nonzero()
    del is_positive
    own = keys.take(marked)
    is_edge = np.ones(len(own) + 1, bool)
    np.not_equal(own[1:], own[:-1], out=is_edge[1:-1])
    first, last, own = marked[is_edge[:-1]], marked[is_edge[1:]], own[is_edge[1:]]
    del marked
    lowest = np.empty(2 * len(first) + 1, keys.dtype)
    last += 1
    lowest[0], lowest[1::2], lowest[2::2] = keys[0], own, keys.take(last, mode="clip")
    ends = last.astype(narrow)
    del last
    # In a tie, the negatives come just before the positives.
    own -= 1
    (tied,) = (keys.take(first - 1) == own).nonzero()
    first = first.astype(narrow)
    ties = first[tied] - keys.searchsorted(own[tied])
    del keys, own
    positives, negatives = np.zeros((2, len(lowest)), narrow)
    positives[1::2], negatives[2 * tied + 1] = ends - first, ties
    negatives[:-1:2], negatives[-1] = first - negatives[1::2], size
    negatives[2::2] -= ends
    lowest >>= 1
    lowest = lowest.view(scores.dtype)
    return ScoreHistogram(
        lowest[1::2], BinCounts(positives[None], lowest), BinCounts(negatives[None], lowest)
    )


def run_starts(ordered: Array) -> Ints:
    """Where each distinct value first occurs."""
    is_new = np.ones(len(ordered), bool)
    is_new[1:] = ordered[1:] != ordered[:-1]
    return is_new.nonzero()[0]


def _edges(ordered: Floats, thresholds: Floats) -> Ints:
    """Where each bin starts among sorted scores, and where the last one ends."""
    edges = np.zeros(2 * len(thresholds) + 2, np.intp)
    if len(ordered):
        edges[1:-1:2] = start = ordered.searchsorted(thresholds)
        # Few thresholds occur twice or more, so only those are searched for again.
        end = start + (ordered.take(start, mode="clip") == thresholds)
        (tied,) = (ordered.take(end, mode="clip") == thresholds).nonzero()
        end[tied] = ordered.searchsorted(thresholds[tied], "right")
        edges[2:-1:2] = end
        edges[-1] = len(ordered)
    return edges


_Part = TypeVar("_Part")

# As many float32 columns as one cache line holds.
_COLUMNS_AT_ONCE = 16


@dataclass(frozen=True, eq=False)
class Each(Generic[_Part]):
    """A summary for each ranking."""

    parts: list[_Part]

    def __add__(self, other: "Each[_Part]") -> "Each[_Part]":
        return Each(list(map(add, self.parts, other.parts)))


@dataclass(frozen=True)
class OneVsRest:
    """A ranking for each score column, its class against the rest; or one for all, pooled."""

    # The columns that are pooled, if any.
    pool: tuple[int, ...] | None = None
    # A factor on the weights of each class's rows.
    balance: tuple[float, ...] | None = None

    def entries(self, rows: Rows) -> tuple[Floats, Ints]:
        """The scores that take part, and `positive_columns`."""
        scores, positives = scores_of(rows), self.positive_columns(rows)
        if self.pool is None:
            return scores.ranking(), positives
        is_all = len(self.pool) == len(scores.scoring.classes)
        return scores.pooled()[:, slice(None) if is_all else list(self.pool)], positives

    def positive_columns(self, rows: Rows) -> Ints:
        """Among the scores that take part, the column of each row's class, or -1.

        For multi-label rows, a mask over the columns instead.
        """
        return self._scoring(rows).positives(rows.actual)

    def unknown(self, rows: Rows) -> Mask | None:
        """The scores that are neither positives nor negatives, since their label is unknown."""
        return self._scoring(rows).unknown(rows.actual)

    def _scoring(self, rows: Rows) -> Scoring:
        scoring = scores_of(rows).scoring
        if self.pool is None or len(self.pool) == len(scoring.classes):
            return scoring
        return replace(scoring, classes=tuple(scoring.classes[at] for at in self.pool))

    def factors(self, rows: Rows) -> Floats | None:
        return None if self.balance is None else np.array(self.balance)[rows.actual]

    def weights(self, rows: Rows) -> Weights:
        factors = self.factors(rows)
        if factors is None:
            return rows.weights
        return Weights(rows.weights.count, Weights(factors, rows.weights.weight).mass)

    def positive_scores(self, rows: Rows) -> Iterator[tuple[Ints, Floats]]:
        """For each ranking, the positions and the scores of its positives."""
        scores, positives = self.entries(rows)
        if self.pool is not None:
            places, columns = positive_entries(positives)
            yield places, scores[places, columns]
            return
        for column, places in enumerate(_places_by_column(positives, scores.shape[1])):
            yield places, scores[:, column][places]


@dataclass(frozen=True)
class CountHistograms:
    one_vs_rest: OneVsRest
    # By default every positive's score is a threshold. Such histograms are exact but cannot merge.
    thresholds: Each[Floats] | None = None

    def __call__(self, rows: Rows) -> Each[ScoreHistogram]:
        scores, positives = self.one_vs_rest.entries(rows)
        weights = self.one_vs_rest.weights(rows)
        length, width = scores.shape
        unknown = self.one_vs_rest.unknown(rows)
        not_negative = positives if unknown is None else positives | unknown

        def positive_bins(ranking: int, places: Ints, values: Floats) -> tuple[Floats, BinCounts]:
            thresholds = None if self.thresholds is None else self.thresholds.parts[ranking]
            return count_bins(values, weights[places], thresholds)

        def is_quicker_together(values: Floats, places: Ints) -> bool:
            has_usual_bits = values.dtype in (np.float32, np.float64)
            is_plain = self.thresholds is None and weights.mass is None and has_usual_bits
            is_plain = is_plain and unknown is None
            return bool(is_plain and 0 < values.size <= 32 * len(places) and values.min() >= 0)

        def against_the_rest(column: int, values: Floats) -> ScoreHistogram:
            places = positive_rows[column]
            if is_quicker_together(values, places):
                return _sorted_together(values, places)
            thresholds, side = positive_bins(column, places, values[places])
            apart = places if unknown is None else np.flatnonzero(not_negative[:, column])
            _, negatives = count_bins(*_without(values, weights, apart), thresholds)
            return ScoreHistogram(thresholds, side, negatives)

        def of_columns(part: slice) -> list[ScoreHistogram]:
            return list(
                starmap(against_the_rest, enumerate(transposed(scores[:, part]), part.start))
            )

        if self.one_vs_rest.pool is None:
            positive_rows = _places_by_column(positives, width)
            step = min(
                _COLUMNS_AT_ONCE, 128 * BLOCK // max(scores[:, 0].nbytes, 1) or 1, -(-width // 2)
            )
            blocks = threaded(of_columns, spans(width, step), scores.size)
            return Each([histogram for block in blocks for histogram in block])
        places = np.ravel_multi_index(positive_entries(positives), scores.shape)
        if is_quicker_together(scores, places):
            return Each([_sorted_together(scores, places)])
        at, columns = np.divmod(places, width)
        thresholds, side = positive_bins(0, at, scores[at, columns])

        def pooled(part: slice) -> BinCounts:
            values, each = scores[part].flatten(), weights[part]
            if each.mass is not None:
                each = each[np.arange(len(values)) // width]
            places, columns = positive_entries(not_negative[part])
            return count_bins(*_without(values, each, places * width + columns), thresholds)[1]

        # Each part is searched for every threshold, so it must be much longer than their list.
        count = -(-scores.size // max(32 * BLOCK, 6 * len(thresholds)))
        parts = spans(length, -(-length // max(count, 1)))
        return Each(
            [ScoreHistogram(thresholds, side, reduce(add, threaded(pooled, parts, scores.size)))]
        )


def scores_of(rows: Rows) -> Scores:
    assert rows.scores is not None
    return rows.scores


def positive_entries(positives: Ints) -> tuple[Ints, ...]:
    """The row and the column of each positive's score."""
    if positives.ndim > 1:
        return positives.nonzero()
    (places,) = (positives >= 0).nonzero()
    return places, positives[places]


def _places_by_column(positives: Ints, width: int) -> Sequence[Ints]:
    if positives.ndim > 1:
        return [np.flatnonzero(marks) for marks in np.ascontiguousarray(positives.T)]
    order = positives.argsort(kind="stable")
    return np.split(order, positives[order].searchsorted(np.arange(width)))[1:]


def _without(scores: Floats, weights: Weights, places: Ints) -> tuple[Floats, Weights]:
    """The scores and weights without some sorted positions. `scores` is overwritten."""
    if weights.mass is not None:
        kept = np.delete(np.arange(len(scores)), places)
        return scores[kept], weights[kept]
    # Moving the last scores into the holes is quicker than copying the rest.
    length = len(scores) - len(places)
    holes = places.searchsorted(length)
    scores[places[:holes]] = np.delete(scores[length:], places[holes:] - length)
    return scores[:length], weights


def transposed(scores: Floats) -> Floats:
    """The transpose, copied a few rows at a time so that each cache line is fetched once."""
    columns = np.empty(scores.shape[::-1], scores.dtype)
    for part in spans(len(scores), 512 if len(columns) > 1 else len(scores)):
        columns[:, part] = scores[part].T
    return columns


_BUCKETS_A_THRESHOLD, _ALL_BUCKETS = 32, 1 << 21
# Buckets grow with their distance from the lowest threshold, over this many doublings.
_OCTAVES = 20
# The range in which float32 can still take differences.
_LARGEST, _SMALLEST = 1e30, 1e-30


class BinFinder:
    """Finds the bin of each score without a sort, by a guide table (Chen and Asau, 1974).

    A score's leading bits select a bucket, and most buckets lie within one bin. Only buckets that
    hold thresholds need a binary search. Bins are numbered consecutively across the rankings, with
    a spare one after each ranking's last.
    """

    def __init__(self, thresholds: Sequence[Floats]) -> None:
        self._thresholds = np.concatenate(
            [part for each in thresholds for part in (each, [np.nan])]
        )
        inside = self._thresholds[np.abs(self._thresholds) < _LARGEST]
        self._ends = np.array([inside.min(), inside.max()] if len(inside) else [0, 0], np.float32)
        self._offset = np.float32(max(np.ptp(self._ends) / 2**_OCTAVES, _SMALLEST))
        wanted = min(_BUCKETS_A_THRESHOLD * len(self._thresholds), _ALL_BUCKETS) // len(thresholds)
        self._shift = min(((_OCTAVES << 23) // max(wanted, 1)).bit_length(), 30)
        lowest, highest = self._leading_bits(self._ends)
        # The last bucket of each ranking is for its spare threshold, and no score falls in it.
        width = int(highest - lowest) + 2
        starts = np.arange(len(thresholds)) * width
        self._starts = (starts - lowest)[:, None]
        buckets = np.where(
            np.isnan(self._thresholds), width - 1, self._leading_bits(self._thresholds) - lowest
        ) + starts.repeat([len(each) + 1 for each in thresholds])
        # The bin at which each bucket starts; odd for a bucket that holds thresholds.
        bins = np.arange(0, 2 * len(buckets), 2, dtype=np.int32)
        self._guide = bins.repeat(np.diff(buckets, prepend=-1))
        self._guide[buckets] |= 1

    def __call__(self, scores: Floats) -> Ints:
        """The bins of a row of scores for each ranking, or of any rows for a single ranking."""
        buckets = (self._leading_bits(scores) + self._starts).ravel()
        bins = self._guide.take(buckets, mode="clip")
        (places,) = (bins & 1).astype(bool).nonzero()
        wanted = scores.take(places)
        low, high = bins[places] >> 1, self._guide[buckets[places] + 1] >> 1
        while len(places):
            middle = (low + high) >> 1
            threshold = self._thresholds.take(middle)
            is_above, is_below = wanted > threshold, wanted < threshold
            bins[places] = 2 * middle + 1 + is_above - is_below
            low += is_above * (middle + 1 - low)
            high += is_below * (middle - high)
            (left,) = ((low < high) & (is_above | is_below)).nonzero()
            places, wanted, low, high = (each.take(left) for each in (places, wanted, low, high))
        return np.asarray(bins.reshape(scores.shape), np.intp)

    def _leading_bits(self, scores: Floats) -> Ints:
        """The bucket of each score. Every step is monotonic in the score, however it rounds."""
        distance = np.empty(scores.shape, np.float32)
        np.clip(scores, *self._ends, out=distance)
        distance -= self._ends[0]
        distance += self._offset
        bits = distance.view(np.int32)
        bits >>= self._shift
        return bits
