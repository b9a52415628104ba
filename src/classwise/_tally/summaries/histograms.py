"""Score histograms: a class's positives and negatives counted into bins between thresholds.

Bin 2j + 1 holds the scores equal to threshold j, and the even bins those between, below and above
the thresholds. When every positive's score is a threshold, the AUC is exact.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from classwise._common.arrays import Array, Floats, Ints, odd_places, run_starts
from classwise._inputs.batch import Weights

# A coarse bin holds one in this many of the positives beyond it.
_FINENESS = 256
ALL_BINS, TIED_BINS = slice(None), slice(1, None, 2)


@dataclass(frozen=True)
class BinCounts:
    """The positives, or the negatives, of unweighted rows. The last axis is the bin."""

    # The rows before each bin, and then all rows. A sort gives these without any summing.
    edges: Array

    def mass(self, at: slice = ALL_BINS) -> Floats:
        return np.asarray(self.up_to(at) - self.edges[..., :-1][..., at])

    squares = mass

    @property
    def total(self) -> Floats:
        return self.edges[..., -1:]

    def up_to(self, at: slice = ALL_BINS) -> Floats:
        """The weight in each bin and below."""
        return self.edges[..., 1:][..., at]

    def from_here(self, at: slice = ALL_BINS) -> Floats:
        """The weight in each bin and above."""
        return np.asarray(self.total - self.edges[..., :-1][..., at])

    def __add__(self, other: "BinSums") -> "BinSums":
        return BinCounts(self.edges + other.edges) if isinstance(other, BinCounts) else other + self

    def merged(self, starts: Ints) -> "BinCounts":
        return BinCounts(self.edges[np.append(starts, -1)].astype(np.intp))


@dataclass(frozen=True)
class BinWeights:
    """The same for weighted rows, whose running sums would lose a light bin to rounding."""

    # The sums of the weights, and of their squares.
    sums: Floats

    def mass(self, at: slice = ALL_BINS) -> Floats:
        return self.sums[0, ..., at]

    def squares(self) -> Floats:
        return self.sums[-1, ...]

    @property
    def total(self) -> Floats:
        return np.asarray(self.mass().sum(axis=-1, keepdims=True))

    def up_to(self, at: slice = ALL_BINS) -> Floats:
        return self.mass().cumsum(axis=-1)[..., at]

    def from_here(self, at: slice = ALL_BINS) -> Floats:
        return self.mass()[..., ::-1].cumsum(axis=-1)[..., ::-1][..., at]

    def __add__(self, other: "BinSums") -> "BinWeights":
        return BinWeights(
            self.sums + (other.sums if isinstance(other, BinWeights) else other.mass())
        )

    def merged(self, starts: Ints) -> "BinWeights":
        return BinWeights(np.add.reduceat(self.sums, starts, axis=1))


BinSums = BinCounts | BinWeights


def stacked_bins(some: Sequence[BinSums]) -> BinSums:
    """A line for each. The shorter ones get empty bins at the top."""
    parts = [each.edges if isinstance(each, BinCounts) else each.sums for each in some]
    is_counted = isinstance(some[0], BinCounts)
    table = parts[0][..., None, :]
    if len(parts) > 1:
        length = max(part.shape[-1] for part in parts)
        table = np.zeros((*parts[0].shape[:-1], len(parts), length), np.result_type(*parts))
        for line, part in enumerate(parts):
            table[..., line, : part.shape[-1]] = part
        table = np.maximum.accumulate(table, axis=-1) if is_counted else table
    return BinCounts(table) if is_counted else BinWeights(table)


@dataclass(frozen=True)
class ScoreHistogram:
    thresholds: Floats
    positives: BinSums
    negatives: BinSums
    # For each even bin, a threshold that its rows reach and those of lower bins do not.
    lowest: Floats
    # Whether every positive's score is a threshold.
    exact: bool

    def __add__(self, other: "ScoreHistogram") -> "ScoreHistogram":
        return ScoreHistogram(
            self.thresholds,
            self.positives + other.positives,
            self.negatives + other.negatives,
            np.minimum(self.lowest, other.lowest),
            self.exact and other.exact,
        )

    def coarse(self) -> "ScoreHistogram":
        """This histogram with a few thousand thresholds at most, which is enough for a variance.

        Misranked rows lie at the ends, so a bin holds only a small share of the positives that lie
        between it and the nearer end.
        """
        count = len(self.thresholds)
        if count <= 32 * _FINENESS:
            return self
        below = self.positives.up_to()
        shares = np.geomspace(0.5 / count, 0.5, int(_FINENESS * np.log(count)))
        bins = below.searchsorted(
            (np.append(shares, 1 - shares[::-1]) * below[-1]).astype(below.dtype)
        )
        kept = np.minimum(bins // 2, count - 1)
        kept = kept[run_starts(kept)]
        starts = np.append(0, (2 * kept[:, None] + [1, 2]).ravel())
        sides = self.positives.merged(starts), self.negatives.merged(starts)
        return ScoreHistogram(self.thresholds[kept], *sides, self.lowest[starts[::2] // 2], False)


def histogram(
    scores: Floats, places: Ints, weights: Weights, thresholds: Floats | None = None
) -> ScoreHistogram:
    """Count scores, with the positives at `places`. It overwrites `scores`.

    By default, each distinct score of a positive is a threshold.
    """
    if thresholds is None and weights.mass is None and sorts_together(scores, len(places)):
        return sorted_together(scores, places, out=scores)
    own, is_exact = scores[places], thresholds is None
    positives: BinSums
    negatives: BinSums
    if weights.mass is None:
        thresholds, own_edges = _counted(_sorted(own), thresholds)
        edges = bin_edges(_sorted(scores), thresholds)
        positives, negatives = BinCounts(own_edges), BinCounts(edges - own_edges)
    else:
        amounts = np.array([weights.mass, weights.squares][: 1 if weights.weight is None else 2])
        own_order, order = _order(own), _order(scores)
        thresholds, own_edges = _counted(own[own_order], thresholds)
        edges = bin_edges(scores := scores.take(order), thresholds)
        positives = _weighed(amounts, places[own_order], own_edges)
        amounts[:, places] = 0
        negatives = _weighed(amounts, order, edges)
    starts = edges[:-1:2]
    lowest = np.full(len(starts), np.inf, scores.dtype)
    within = starts.searchsorted(len(scores))
    lowest[:within] = scores[starts[:within]]
    is_exact = is_exact or not positives.mass(slice(0, None, 2)).any()
    return ScoreHistogram(thresholds, positives, negatives, lowest, is_exact)


def sorts_together(scores: Floats, positives: int) -> bool:
    """Whether `sorted_together` applies, and the positives are many enough for it to be quicker."""
    has_usual_bits = scores.dtype in (np.float32, np.float64)
    return bool(has_usual_bits and 0 < scores.size <= 32 * positives and scores.min() >= 0)


def sorted_together(scores: Floats, places: Ints, out: Floats | None = None) -> ScoreHistogram:
    """The exact histogram of unweighted, non-negative scores, with the positives at `places`.

    Shifting out the sign bit makes room for a bit that marks positives, so one sort is enough.
    """
    bits = f"u{scores.itemsize}"
    keys = np.left_shift(scores.view(bits), 1, None if out is None else out.view(bits), order="C")
    keys = keys.ravel()
    keys[places] |= 1
    keys.sort()
    marked = odd_places(keys)
    # Beside the keys, these arrays set the peak memory of a report, so each is narrow or brief.
    narrow = np.int32 if len(keys) < 1 << 31 else np.int64
    starts = run_starts(keys.take(marked))
    first, starts = marked.take(starts), starts.astype(narrow)
    del marked
    own = keys.take(first) - 1
    below = np.subtract(first, starts, dtype=narrow)
    # In a tie, the negatives come just before the positives.
    first -= 1
    (tied,) = (keys.take(first) == own).nonzero()
    tied_below = keys.searchsorted(own[tied]) - starts[tied]
    # The bin above a threshold starts after its last positive.
    first += np.diff(starts, append=narrow(len(places))) + 1
    lowest = np.empty(len(own) + 1, keys.dtype)
    lowest[0] = keys[0]
    keys.take(first, out=lowest[1:], mode="clip")
    del first, keys
    positives, negatives = np.empty((2, len(own) + 1, 2), narrow)
    positives[:-1, 0], positives[-1, 0] = starts, len(places)
    positives[:, 1] = positives[:, 0]
    negatives[0, 0], negatives[-1, 1] = 0, scores.size - len(places)
    negatives[:-1, 1] = negatives[1:, 0] = below
    negatives[tied, 1] = tied_below
    own >>= 1
    lowest >>= 1
    sides = BinCounts(positives.ravel()), BinCounts(negatives.ravel())
    return ScoreHistogram(own.view(scores.dtype), *sides, lowest.view(scores.dtype), True)


def bin_edges(ordered: Floats, thresholds: Floats) -> Ints:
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


def _counted(ordered: Floats, thresholds: Floats | None) -> tuple[Floats, Ints]:
    if thresholds is not None:
        return thresholds, bin_edges(ordered, thresholds)
    starts = run_starts(ordered)
    return ordered[starts], np.append(starts, len(ordered)).repeat(2)


def _sorted(scores: Floats) -> Floats:
    if scores.dtype not in (np.float32, np.float64):
        return np.sort(scores)
    return _sorted_bits(scores.view(f"i{scores.itemsize}")).view(scores.dtype)


def _order(scores: Floats) -> Ints:
    """`argsort`. A float32 leaves room for its place in 64 bits, whose plain sort is quicker."""
    if scores.dtype != np.float32 or len(scores) >= 1 << 32:
        return scores.argsort()
    keys = np.left_shift(scores.view(np.int32), 32, dtype=np.int64)
    keys |= np.arange(len(keys))
    return np.asarray(_sorted_bits(keys) & 0xFFFFFFFF)


def _sorted_bits(bits: Ints) -> Ints:
    """Sort in place. Floats sort sooner as integers, but the negative ones come in reverse."""
    bits.sort()
    if len(bits) and bits[0] < 0:
        negative = bits[: bits.searchsorted(bits.dtype.type(0))]
        negative[:] = negative[::-1]
    return bits


def _weighed(amounts: Floats, order: Ints, edges: Ints) -> BinWeights:
    sums, (filled,) = np.zeros((len(amounts), len(edges) - 1)), np.diff(edges).nonzero()
    for line, amount in zip(sums, amounts, strict=True):
        line[filled] = np.add.reduceat(amount.take(order), edges[filled])
    return BinWeights(sums)
