"""Each score's histogram bin, found without a sort by a guide table (Chen and Asau, 1974)."""

from collections.abc import Sequence

import numpy as np

from classwise._common.arrays import Array, Floats, Ints, odd_places

# More buckets for each threshold leave fewer scores to search, while a ranking's fit the cache.
_FEWEST_BUCKETS, _MOST_BUCKETS, _CACHED, _ALL_BUCKETS = 16, 128, 1 << 13, 1 << 23
# Buckets are even up to this share of the thresholds, and then grow with their distance.
_EVEN_SHARE = 1 / 128
# The range in which float32 can still take differences.
_LARGEST, _SMALLEST = 1e30, 1e-30


class BinFinder:
    """A score's leading bits select a bucket, and most buckets lie within one bin.

    Only buckets that hold thresholds need a search. Bins are numbered consecutively across the
    rankings, with a spare one after each ranking's last.
    """

    def __init__(self, thresholds: Sequence[Floats]) -> None:
        lengths = np.array([len(each) + 1 for each in thresholds])
        self._thresholds = np.concatenate([x for each in thresholds for x in (each, [np.nan])])
        is_spare, rankings = np.isnan(self._thresholds), np.arange(len(lengths)).repeat(lengths)
        self._keys = _keys(rankings + is_spare / 2, np.where(is_spare, 0, self._thresholds))
        inside = self._thresholds[np.abs(self._thresholds) < _LARGEST]
        low, even, high = np.quantile(inside if len(inside) else [0], [0, _EVEN_SHARE, 1])
        gap = max(even - low, (high - low) / 2**20, abs(low) / 2**20, _SMALLEST)
        self._origin, self._shift = np.float32(low - gap), 0
        wanted = np.clip(_CACHED, _FEWEST_BUCKETS * lengths.mean(), _MOST_BUCKETS * lengths.mean())
        wanted = min(int(wanted), _ALL_BUCKETS // len(lengths))
        ends = self._leading_bits(np.array([low, high]))
        self._shift = max(int(np.ptp(ends) // max(wanted, 1)).bit_length(), 1)
        # Scores beyond the thresholds have a bucket at each end, and the spare threshold one more.
        self._ends = (ends >> self._shift) + np.array([-1, 1], np.int32)
        width = int(np.ptp(self._ends)) + 2
        self._starts = np.arange(len(lengths), dtype=np.int32) * width - self._ends[0]
        own = np.where(
            is_spare, self._ends[1] + 1, self._leading_bits(self._thresholds).clip(*self._ends)
        )
        buckets = own + self._starts[rankings]
        # The bin at which each bucket starts; odd for a bucket that holds thresholds.
        bins = np.arange(0, 2 * len(buckets), 2, dtype=np.int32)
        self._guide = bins.repeat(np.diff(buckets, prepend=-1))
        self._guide[buckets] |= 1

    def __call__(self, scores: Floats, rankings: Ints) -> Ints:
        """The bins of a line of scores for each of `rankings`."""
        bits = self._leading_bits(scores)
        bits.clip(*self._ends, out=bits)
        bits += self._starts[rankings, None]
        buckets = bits.astype(np.intp)
        # No index is out of range, and "wrap" is the quickest mode.
        found = self._guide.take(buckets.ravel(), mode="wrap")
        places = odd_places(found)
        bins = buckets.reshape(-1)
        bins[:] = found
        wanted, own = scores.take(places), bins.take(places)
        first = self._thresholds.take(own >> 1)
        (far,) = (wanted >= self._thresholds[1:].take(own >> 1, mode="clip")).nonzero()
        own += (wanted > first).view(np.int8) - (wanted < first).view(np.int8)
        # Few scores reach a second threshold in their bucket.
        keys = _keys(rankings[places[far] // scores.shape[1]], wanted[far])
        at = self._keys.searchsorted(keys)
        own[far] = 2 * at + (self._keys[at] == keys)
        bins[places] = own
        return bins.reshape(scores.shape)

    def _leading_bits(self, scores: Floats) -> Ints:
        """Monotonic in the score, however each step rounds. It is negative below the origin."""
        with np.errstate(over="ignore"):
            bits: Ints = np.subtract(scores, self._origin, dtype=np.float32, order="C").view(
                np.int32
            )
        bits >>= self._shift
        return bits


def _keys(rankings: Array, scores: Floats) -> Array:
    """Complex numbers sort by their real part first, so one search serves every ranking."""
    keys = np.empty(len(scores), np.result_type(scores, complex))
    keys.real, keys.imag = rankings, scores
    return keys
