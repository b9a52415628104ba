"""Search the values of some features, and their pairs, for rows that do worse than their classes.

Each row has a residual: its influence on the metric, less the mean of that over its actual class.
A slice is tested by the sum of its residuals, against answers that are shuffled within each class
(Cochran, 1954; Mantel and Haenszel, 1959). Errors are rare and the tails matter, so the sum takes
a gamma distribution with its first three cumulants (Pearson's type III).
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from classwise._common.arrays import Floats, Ints, Mask, code_type, divide, sum_by, threaded
from classwise._inference.design import SamplingDesign, kish_size
from classwise._inference.significance import holm
from classwise._inputs.batch import Weights
from classwise._tally.counts.confusion import count_cells

FEWEST_ROWS = 10
# Features are counted together while their values make no more combinations than this, so that
# one pass over the rows serves several pairs.
_BLOCK_VALUES = 160
# Slices that share this much of their rows (Jaccard's index) are shown once.
_NEARLY_THE_SAME = 0.8
_MOST_EXAMINED = 400

# A feature's place, and the code of one of its values.
Part = tuple[int, int]


class FoundSlice(NamedTuple):
    parts: tuple[Part, ...]
    p_adjusted: float


@dataclass(frozen=True)
class Residuals:
    """The rows' residuals, which are positive where a row did worse than its class's mean."""

    # For each row: its cell, its weights and any cluster.
    cell: Ints
    weights: Weights
    cluster: Ints | None
    # For each cell: its influence, with harm counted as positive, and its class.
    harm: Floats
    stratum: Ints

    @cached_property
    def of_cell(self) -> Floats:
        mean = self._by_class(self.harm, self.weights.mass)
        residual = self.harm - mean
        # A residual this small is rounding error.
        return np.where(np.abs(residual) > 1e-6 * np.abs(self.harm).max(), residual, 0)

    @cached_property
    def terms(self) -> list[Floats | None]:
        """For each row: its count, its residual, and the two cumulants that the residual has."""
        weights = self.weights
        cubes = weights.squares if weights.weight is None else weights.squares * weights.weight  # type: ignore[operator]
        lines = [
            (self.of_cell, weights.mass),
            (self._by_class(self.of_cell**2, weights.squares), weights.squares),
            (self._by_class(self.of_cell**3, cubes), cubes),
        ]
        return [weights.count, *(_times(line.take(self.cell), by) for line, by in lines)]

    @cached_property
    def squares(self) -> Floats:
        return _times((self.of_cell**2).take(self.cell), self.weights.squares)

    def design_p(self, inside: Mask, among: Mask) -> float:
        """Student's test of a slice against the other rows, on the variance that its units show."""
        from scipy.special import stdtr

        keys = {"inside": inside[among].astype(np.uint8), "cell": self.cell[among]}
        keys |= {} if self.cluster is None else {"cluster": self.cluster[among]}
        cells = count_cells(keys, self.weights[among])
        design, residual = SamplingDesign(cells), self.of_cell[cells.keys["cell"]]
        gap, influence, sizes = 0.0, np.zeros(len(design.units.copies)), []
        for sign, side in ((-1, cells.keys["inside"] == 0), (1, cells.keys["inside"] == 1)):
            mass = design.units.totals(side)
            total = design.units.copies @ mass
            size = kish_size(total, design.units.copies @ mass**2)
            if not size >= 2:
                return 1
            mean = cells.weight[side] @ residual[side] / total
            own = design.units.totals(side * (residual - mean)) / total
            gap, influence = gap + sign * mean, influence + sign * own * np.sqrt(size / (size - 1))
            sizes.append(size)
        error = np.sqrt(design.variance(influence))
        return float(stdtr(min(sizes) - 1, -gap / error)) if error else 0

    def _by_class(self, term: Floats, weight: Floats | None) -> Floats:
        """For each cell, the mean of a term over the rows of its class."""
        mass = np.bincount(self.cell, weight, len(term))
        means = divide(sum_by(self.stratum, mass * term), sum_by(self.stratum, mass))
        return np.asarray(np.nan_to_num(means)[self.stratum])


class SliceSearch:
    def __init__(self, residuals: Residuals, features: Sequence[Ints]) -> None:
        """Test every slice of `features`, each of which has a code for each row."""
        self._residuals, self._features = residuals, features
        self._sizes = [int(codes.max()) + 1 for codes in features]
        self._singles, self._pairs = self._counted()
        self._whole = self._singles[0].sum(axis=1)
        self._parts, self._p, self._z = self._tested()

    @property
    def tested(self) -> int:
        return len(self._p)

    def rows_of(self, parts: Sequence[Part]) -> Mask:
        return np.asarray(np.logical_and.reduce([self._features[at] == x for at, x in parts]))

    def found(self, level: float) -> Iterator[FoundSlice]:
        """The slices that are significant after Holm's correction, the clearest first."""
        adjusted = holm(self._p)
        (places,) = (adjusted < 1 - level).nonzero()
        shown: list[Ints] = []
        for at in places[np.argsort(-self._z[places], kind="stable")][:_MOST_EXAMINED]:
            parts = tuple((int(x), int(code)) for x, code in self._parts[at] if x >= 0)
            inside = self.rows_of(parts)
            packed = np.packbits(inside)
            if any(_ones(packed & x) >= _NEARLY_THE_SAME * _ones(packed | x) for x in shown):
                continue
            p = max(float(adjusted[at]), self.tested * self._design_p(inside, parts))
            if p < 1 - level:
                shown.append(packed)
                yield FoundSlice(parts, p)

    def _design_p(self, inside: Mask, parts: Sequence[Part]) -> float:
        """A second test for clusters and weights, which the permutation test ignores."""
        residuals = self._residuals
        if residuals.cluster is None and residuals.weights.weight is None:
            return 0
        parents = [self.rows_of([each]) for each in parts] if parts[1:] else []
        return max(residuals.design_p(inside, x) for x in (np.ones(len(inside), bool), *parents))

    def _counted(self) -> tuple[dict[int, Floats], dict[tuple[int, int], Floats]]:
        """The sums of the terms, by the values of each feature and of each pair."""
        sizes, terms = self._sizes, self._residuals.terms
        blocks: list[list[int]] = []
        for at in np.argsort(sizes, kind="stable").tolist():
            if not blocks or math.prod(sizes[x] for x in (*blocks[-1], at)) > _BLOCK_VALUES:
                blocks.append([])
            blocks[-1].append(at)
        keys = list(map(self._key, blocks))

        def table(of: tuple[int, ...]) -> Floats:
            key = keys[of[0]].astype(np.intp)
            if of[1:]:
                key *= math.prod(sizes[at] for at in blocks[of[1]])
                key += keys[of[1]]
            shape = [sizes[at] for block in of for at in blocks[block]]
            lines = terms if of[1:] else [*terms, self._residuals.squares]
            sums = [np.bincount(key, line, math.prod(shape)) for line in lines]
            return np.array(sums, float).reshape(-1, *shape)

        def margin(sums: Floats, *axes: int) -> Floats:
            return np.asarray(sums.sum(tuple(x for x in range(1, sums.ndim) if x - 1 not in axes)))

        places = range(len(blocks))
        wanted = [*combinations(places, 1), *combinations(places, 2)]
        singles, pairs = dict[int, Floats](), dict[tuple[int, int], Floats]()
        for of, sums in zip(wanted, threaded(table, wanted, 16 * len(keys[0])), strict=True):
            members = [at for block in of for at in blocks[block]]
            first, axes = len(blocks[of[0]]), range(len(members))
            for i, j in product(axes[:first], axes[first:]) if of[1:] else combinations(axes, 2):
                pairs[members[i], members[j]] = margin(sums, i, j)[:4]
            singles |= {} if of[1:] else {at: margin(sums, i) for i, at in enumerate(members)}
        return singles, pairs

    def _key(self, block: Sequence[int]) -> Ints:
        key = np.zeros(len(self._features[0]), code_type(math.prod(self._sizes[x] for x in block)))
        for place, at in enumerate(block):
            key *= self._sizes[at] if place else 0
            key += self._features[at].astype(key.dtype, copy=False)
        return key

    def _tested(self) -> tuple[Ints, Floats, Floats]:
        """For each slice, its two parts with -1 for none, its p-value and its z."""
        whole, parts, p, z = self._whole[:, None], [], [], []
        for at, sums in sorted(self._singles.items()):
            (codes,) = _is_testable(sums, whole).nonzero()
            parts.append(np.stack(np.broadcast_arrays(at, codes, -1, -1), 1))
            against_all = _against(sums[:, codes], whole)
            p.append(against_all[0])
            z.append(against_all[1])
        for (first, second), sums in self._pairs.items():
            parents = self._singles[first][:, :, None], self._singles[second][:, None, :]
            ours, theirs = (
                _is_testable(sums, parents[0]) & _is_testable(sums, parents[1])
            ).nonzero()
            ends = [(first, ours), (second, theirs)][:: 1 if first < second else -1]
            parts.append(np.stack(np.broadcast_arrays(*ends[0], *ends[1]), 1))
            own = sums[:, ours, theirs]
            wholes = whole, parents[0][:, ours, 0], parents[1][:, 0, theirs]
            tests = [_against(own, each) for each in wholes]
            # An intersection-union test: the pair must be worse than each of its parts too.
            p.append(np.max([each[0] for each in tests], axis=0))
            z.append(tests[0][1])
        return np.concatenate(parts).reshape(-1, 2, 2), np.concatenate(p), np.concatenate(z)


def _is_testable(sums: Floats, whole: Floats) -> Mask:
    """Whether a slice has enough rows, and holds some but not all of the variance."""
    has_rows = (sums[0] >= FEWEST_ROWS) & (whole[0] - sums[0] >= FEWEST_ROWS)
    return np.asarray(has_rows & (sums[2] > 0) & (sums[2] < whole[2] * (1 - 1e-9)))


def _against(sums: Floats, whole: Floats) -> tuple[Floats, Floats]:
    """The one-sided p-value and the z of some slices, as parts of a whole."""
    from scipy.special import gammaincc, ndtr

    _, total, variance, third = sums[:4]
    share = variance / whole[2]
    # A whole that has more errors than its classes explain has a larger variance too.
    scale = np.maximum(divide(whole[4], whole[2]), 1)
    error = np.sqrt(variance * (1 - share) * scale)
    # The third cumulant over the second is about what one error weighs; half of that is Yates's
    # correction.
    z = (total - share * whole[1] - np.abs(third) / variance / 2) / error
    skew = third * (1 - share) * (1 - 2 * share) * scale / error**3
    shape = 4 / np.maximum(skew, 1e-3) ** 2
    return np.maximum(gammaincc(shape, np.maximum(shape + z * np.sqrt(shape), 0)), ndtr(-z)), z


def _times(values: Floats, weights: Floats | None) -> Floats:
    return values if weights is None else values * weights


def _ones(packed: Ints) -> int:
    return int.from_bytes(packed.tobytes()).bit_count()
