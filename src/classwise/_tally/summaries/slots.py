"""The slot of each score among its ranking's cuts, found without a sort."""

from collections.abc import Sequence

import numpy as np

from classwise._common.arrays import Floats, Ints

_BUCKETS_A_CUT, _ALL_BUCKETS = 32, 1 << 21
# Buckets grow with their distance from the lowest threshold, over this many doublings.
_OCTAVES = 20
# The range in which float32 can still take differences.
_LARGEST, _SMALLEST = 1e30, 1e-30


class SlotFinder:
    """Finds the bin of each score without a sort, by a guide table (Chen and Asau, 1974).

    A score's leading bits select a bucket, and most buckets lie within one bin. Only buckets that
    hold thresholds need a binary search. Bins are numbered consecutively across the rankings, with
    a spare one after each ranking's last.
    """

    def __init__(self, cuts: Sequence[Floats]) -> None:
        self._cuts = np.concatenate([part for each in cuts for part in (each, [np.nan])])
        inside = self._cuts[np.abs(self._cuts) < _LARGEST]
        self._ends = np.array([inside.min(), inside.max()] if len(inside) else [0, 0], np.float32)
        self._offset = np.float32(max(np.ptp(self._ends) / 2**_OCTAVES, _SMALLEST))
        wanted = min(_BUCKETS_A_CUT * len(self._cuts), _ALL_BUCKETS) // len(cuts)
        self._shift = min(((_OCTAVES << 23) // max(wanted, 1)).bit_length(), 30)
        lowest, highest = self._leading_bits(self._ends)
        # The last bucket of each ranking is for its spare threshold, and no score falls in it.
        width = int(highest - lowest) + 2
        starts = np.arange(len(cuts)) * width
        self._starts = (starts - lowest)[:, None]
        buckets = np.where(
            np.isnan(self._cuts), width - 1, self._leading_bits(self._cuts) - lowest
        ) + starts.repeat([len(each) + 1 for each in cuts])
        # The bin at which each bucket starts; odd for a bucket that holds thresholds.
        slots = np.arange(0, 2 * len(buckets), 2, dtype=np.int32)
        self._guide = slots.repeat(np.diff(buckets, prepend=-1))
        self._guide[buckets] |= 1

    def __call__(self, scores: Floats) -> Ints:
        """The bins of a row of scores for each ranking, or of any rows for a single ranking."""
        buckets = (self._leading_bits(scores) + self._starts).ravel()
        slots = self._guide.take(buckets, mode="clip")
        (places,) = (slots & 1).astype(bool).nonzero()
        wanted = scores.take(places)
        low, high = slots[places] >> 1, self._guide[buckets[places] + 1] >> 1
        while len(places):
            middle = (low + high) >> 1
            cut = self._cuts.take(middle)
            is_above, is_below = wanted > cut, wanted < cut
            slots[places] = 2 * middle + 1 + is_above - is_below
            low += is_above * (middle + 1 - low)
            high += is_below * (middle - high)
            (left,) = ((low < high) & (is_above | is_below)).nonzero()
            places, wanted, low, high = (each.take(left) for each in (places, wanted, low, high))
        return np.asarray(slots.reshape(scores.shape), np.intp)

    def _leading_bits(self, scores: Floats) -> Ints:
        """The bucket of each score. Every step is monotonic in the score, however it rounds."""
        distance = np.empty(scores.shape, np.float32)
        np.clip(scores, *self._ends, out=distance)
        distance -= self._ends[0]
        distance += self._offset
        bits = distance.view(np.int32)
        bits >>= self._shift
        return bits
