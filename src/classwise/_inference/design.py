"""How the rows were sampled, and the variances and effective sizes that follow from that.

The independent unit is the row, or else the cluster. Other modules work out a figure's influence:
how far each unit moves it. Only this one reads the design's keys, and turns influence into a
variance (Taylor linearisation with replacement: Wolter, 2007) and degrees of freedom.
Classes whose shares are given count as strata (post-stratification: Holt and Smith, 1979).
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from classwise._common.arrays import Floats, Ints, divide, renumbered, sum_by
from classwise._inference.intervals import normal_quantile, quantile
from classwise._tally.counts.confusion import DESIGN_KEYS, GIVEN_CLASS, PARTIAL, Cells


@dataclass(frozen=True)
class Strata:
    """The reduction in variance from drawing a fixed number of units in each stratum.

    The variance (Cochran, 1977) is that of unstratified units minus (T² - Q) / (n - 1) for each
    stratum, where T and Q sum the influence of its n units and their squares. A stratum of one unit
    saves nothing, and the total saving is never negative.
    """

    # For each unit: its stratum, how often it occurs, and the weight of one copy.
    of_unit: Ints
    copies: Floats
    mass: Floats

    def saving(self, influence: Floats) -> float:
        """The reduction in a figure's variance, from each unit's influence on it."""
        sums, squares = self._total(influence), self._total(influence**2)
        return max(float(self._per_pair @ (sums**2 - squares)), 0)

    def saving_from_sums(self, squares: Floats, stratum: Ints, totals: Floats) -> Floats:
        """The reduction for several figures, from their sums of influence in each stratum.

        Only the overall sum of squares is known, so Bessel's correction is the strata's mean one.
        """
        units, per_pair = self._units[stratum], self._per_pair[stratum]
        between = np.einsum("ij,ij,j->i", totals, totals, (per_pair > 0) / units)
        bessel = 1 + np.average(self._per_pair, weights=self._total(self.mass**2))
        return np.asarray(np.maximum(squares - bessel * np.maximum(squares - between, 0), 0))

    def saving_by_class(self, unit: Ints, code: Ints, influence: Floats, rest: Floats) -> Floats:
        """The reduction for each class's figure, given the influence of each unit that touches it.

        The influence of any other unit is the class's `rest` times the unit's weight.
        """
        size, copies, mass = len(rest), self.copies[unit], self.mass[unit]
        parts, part = np.unique(self.of_unit[unit] * size + code, return_inverse=True)
        stratum, owner = np.divmod(parts, size)
        whole, squares = self._total(self.mass), self._total(self.mass**2)
        # Start as if no unit touched the class, and then correct the strata in which one does.
        untouched = rest[code] * mass
        more = sum_by(part, copies * (influence - untouched))
        more_squares = sum_by(part, copies * (influence**2 - untouched**2))
        correction = more * (more + 2 * rest[owner] * whole[stratum]) - more_squares
        saving = rest**2 * (self._per_pair @ (whole**2 - squares))
        return np.maximum(saving + sum_by(owner, self._per_pair[stratum] * correction, size), 0)

    def _total(self, amount: Floats) -> Floats:
        return sum_by(self.of_unit, self.copies * amount)

    @cached_property
    def _units(self) -> Floats:
        return np.maximum(sum_by(self.of_unit, self.copies), 1)

    @cached_property
    def _per_pair(self) -> Floats:
        return np.where(self._units > 1.5, divide(1, self._units - 1), 0)


def kish_size(weight: Floats, squares: Floats) -> Floats:
    """Kish's (1965) effective size, from the sums of some weights and of their squares."""
    return divide(weight, squares) * weight


@dataclass(frozen=True)
class Units:
    """The independent units, as groups of cells. Units that are alike are kept once."""

    # Each cell's unit, and the cell's weight in one copy of that unit.
    of_cell: Ints
    weight: Floats
    # How many identical units each entry stands for.
    copies: Floats

    @cached_property
    def mass(self) -> Floats:
        """The weight of one copy of each unit."""
        return sum_by(self.of_cell, self.weight)

    def totals(self, term: Floats) -> Floats:
        """For one copy of each unit, the weighted sum of a term that each cell's rows have."""
        return sum_by(self.of_cell, self.weight * term)

    @cached_property
    def jackknife_weights(self) -> Floats:
        """Quenouille and Tukey's (n - 1) / n, for all copies of units of unequal weight."""
        weights: Floats = self.copies * np.maximum(
            1 - self.mass / (self.copies * self.mass).sum(), 0
        )
        return weights

    def bias(self, steps: Floats) -> float:
        """The jackknife bias of a figure, from its change when each unit is left out."""
        bias = float((self.jackknife_weights * steps).sum())
        # Over trillions of rows, rounding in the steps adds up to more than any true bias.
        return bias if abs(bias) > 1e-15 * self.jackknife_weights.sum() else 0


class EffectiveSizes(NamedTuple):
    """Kish's effective sample sizes. A cluster counts as one row with its total weight."""

    total: float
    # Per class: the effective number of rows in the class, and of rows outside it.
    positives: Floats
    negatives: Floats
    # The largest share of the total weight that a typical unit of any class carries.
    leverage: float
    df: float | None


@dataclass(frozen=True)
class Domains:
    """Variances of per-class figures, with each class as a domain in the survey sense.

    The arrays have an entry for each pair of a unit and a class that it touches, and then one for
    each class that stands for all the units that do not touch it.
    """

    code: Ints
    copies: Floats
    # The weight of the whole unit.
    mass: Floats
    is_clustered: bool
    # The unit of each entry that has one.
    unit: Ints
    strata: Strata | None

    def total(self, amount: Floats) -> Floats:
        return sum_by(self.code, self.copies * amount)

    def variance(self, influence: Floats) -> Floats:
        return np.asarray(np.maximum(self.total(influence**2) - self._saving(influence), 0))

    def strata_effect(self, residual: Floats, unseen: Floats) -> Floats:
        """The design effect of stratification, after adding `unseen` to the variance."""
        whole = self.total(residual**2)
        saved = divide(np.minimum(self._saving(residual), whole), whole + unseen)
        return np.asarray(1 - np.nan_to_num(saved))

    def _saving(self, influence: Floats) -> Floats | float:
        if self.strata is None:
            return 0
        touched = len(self.unit)
        rest = np.nan_to_num(divide(influence[touched:], self.mass[touched:]))
        return self.strata.saving_by_class(
            self.unit, self.code[:touched], influence[:touched], rest
        )

    def df(self, amount: Floats) -> Floats | None:
        """Degrees of freedom: the effective number of clusters that hold the amount, minus 1."""
        if not self.is_clustered:
            return None
        return np.fmax(kish_size(self.total(amount), self.total(amount**2)) - 1, 1)

    def design_effect(
        self, numerator: Floats, denominator: Floats, of_rows: tuple[Floats, Floats], level: float
    ) -> Floats:
        """Kish's design effect of clustering on each class's ratio.

        `of_rows` has two sums of squares over single rows: of residuals, and of denominators.
        """
        share = np.nan_to_num(divide(self.total(numerator), self.total(denominator)))
        observed = divide(self.total((numerator - share[self.code] * denominator) ** 2), of_rows[0])
        # Worst case: rows in a cluster are perfectly correlated.
        worst = np.fmax(divide(self.total(denominator**2), of_rows[1]), 1)
        df = self.df(denominator)
        assert df is not None
        # Korn and Graubard's (1998) allowance for few clusters, which the worst case does not need.
        allowance = (1 + 1 / df) * (quantile(level, df) / normal_quantile(level)) ** 2
        observed = np.fmax(np.fmin(observed * allowance, np.fmax(observed, worst)), 1)
        # Hits or misses in only a cluster or two say little about their correlation, so the
        # estimate shrinks geometrically towards the worst case.
        informative = np.minimum(
            self.total(np.sign(numerator)), self.total(np.sign(denominator - numerator))
        )
        shrinkage = 1 / np.maximum(informative, 1)
        effect: Floats = observed ** (1 - shrinkage) * worst**shrinkage
        return effect


@dataclass(frozen=True)
class SamplingDesign:
    # The counts of all rows. Their keys include those of the design.
    cells: Cells

    @cached_property
    def is_simple(self) -> bool:
        """Whether the rows are a simple random sample, weighted or not."""
        return DESIGN_KEYS.isdisjoint(self.cells.keys)

    @property
    def is_clustered(self) -> bool:
        return self._cluster is not None

    @property
    def is_stratified(self) -> bool:
        """Whether rows were drawn within strata, any of which may hold a row of any class."""
        return "strata" in self.cells.keys

    @property
    def has_given_shares(self) -> bool:
        return GIVEN_CLASS in self.cells.keys and PARTIAL not in self.cells.keys

    def strata_settle(self, code: Ints) -> bool:
        """Whether all the rows of each stratum have one code, as strata by prediction do."""
        return self.is_stratified and code_by_key(self.cells.keys["strata"], code) is not None

    @property
    def unit_role(self) -> str | None:
        """The key that names each row's unit; None where each row is its own."""
        return "cluster" if "cluster" in self.cells.keys else None

    @cached_property
    def obstacle(self) -> str | None:
        """Why these rows can give no interval, as a lower-case clause."""
        cluster = self._cluster
        if cluster is not None and (cluster == cluster[:1]).all():
            return "all rows are in one cluster"
        return None

    @cached_property
    def simple(self) -> "SamplingDesign":
        """The same rows, treated as a simple random sample."""
        keys = {name: key for name, key in self.cells.keys.items() if name not in DESIGN_KEYS}
        return SamplingDesign(replace(self.cells, keys=keys))

    @cached_property
    def units(self) -> Units:
        cells = self.cells
        if self._cluster is None:
            # Rows of unequal weight act like fewer equal rows with the same sum and sum of squares.
            weight = cells.squares / cells.weight
            return Units(np.arange(len(cells)), weight, cells.weight / weight)
        clusters, unit = renumbered(self._cluster)
        return Units(unit, cells.weight, np.ones(len(clusters)))

    @cached_property
    def effective_size(self) -> float:
        if self._cluster is None:
            return float(kish_size(self._total, self.cells.squares.sum()))
        return float(1 / ((self.units.mass / self._total) ** 2).sum())

    @property
    def df(self) -> float | None:
        """The degrees of freedom of a clustered sample; None for the normal quantile."""
        return max(self.effective_size - 1, 1) if self.is_clustered else None

    def effective_sizes(
        self, code: Ints, size: int, cell: Ints | slice = slice(None)
    ) -> EffectiveSizes:
        """The effective sizes, given each cell's class `code`, or pairs of `code` and `cell`."""
        total, cells = self._total, self.cells[cell]
        shares = sum_by(code, cells.weight, size) / total
        if self._cluster is None:
            inside: Floats = sum_by(code, cells.squares, size) / total / total
            outside = self.cells.squares.sum() / total / total - inside
        else:
            parts = cells.regrouped({"code": code, "unit": self.units.of_cell[cell]})
            code, share, whole = parts.keys["code"], parts.weight / total, self.units.mass / total
            inside = sum_by(code, share**2, size)
            lost = sum_by(code, share * (2 * whole[parts.keys["unit"]] - share), size)
            outside = whole @ whole - lost
        positives = np.fmax(divide(shares**2, inside), 1)
        if self.is_stratified:
            # A heavy stratum may hold rows of the class and show none.
            heavy = self.cells.squares.sum() / total / total
            positives = np.minimum(positives, kish_size(shares + heavy, inside + heavy**2))
        negatives = np.fmax(divide((1 - shares) ** 2, outside), 1)
        leverage = max(1 / self.effective_size, float((shares / positives).max()))
        return EffectiveSizes(self.effective_size, positives, negatives, leverage, self.df)

    def variance(self, influence: Floats) -> float:
        """The variance of a figure, from each unit's influence on it."""
        return max(float((self.units.copies * influence**2).sum()) - self._saving(influence), 0)

    def variance_from_sums(
        self, squares: Floats, keys: Mapping[str, Ints], totals: Floats
    ) -> Floats:
        """The variances of several figures, from sums that were taken while the rows streamed by.

        For each figure, `squares` sums the squared influence of the rows, and `totals` sums their
        influence for each distinct entry of the design's `keys`.
        """
        if self._strata is None and "cluster" not in keys:
            return squares
        if "cluster" not in keys:
            assert self._strata is not None
            stratum = _stratum(keys)
            assert stratum is not None
            return squares - self._strata.saving_from_sums(squares, stratum, totals)
        if len(keys) == 1:
            return np.asarray(np.einsum("ij,ij->i", totals, totals))
        _, unit = renumbered(keys["cluster"].astype(np.intp))
        return np.array([self.variance(sum_by(unit, each)) for each in totals])

    def jackknife(self, steps: Floats) -> tuple[float, float]:
        """The bias and variance of a figure, from how it changes without each unit in turn."""
        variance = float((self.units.jackknife_weights * steps * steps).sum())
        return self.units.bias(steps), max(variance - self._saving(steps), 0)

    @cached_property
    def mean_units(self) -> Units | None:
        """The average unit of each stratum, with as many copies as the stratum has units."""
        if self._strata is None:
            return None
        _, stratum = renumbered(self._strata.of_unit)
        copies, of_cell = sum_by(stratum, self.units.copies), stratum[self.units.of_cell]
        return Units(of_cell, self.cells.weight / copies[of_cell], copies)

    def mean(self, term: Floats) -> float:
        """The weighted mean of a term that is given for each cell."""
        return float((self.cells.weight * term).sum() / self._total)

    def margin(self, term: Floats, level: float) -> float:
        """Half the width of Student's interval for `mean`; NaN for a single unit."""
        count = float(self.units.copies.sum())
        if count <= 1:
            return np.nan
        variance = self.variance(self.units.totals(term - self.mean(term)) / self._total)
        return float(quantile(level, count - 1) * np.sqrt(variance * count / (count - 1)))

    def design_effect(self, term: Floats) -> float:
        """How many times the design inflates the variance of `mean`; at least 1."""
        if not self.is_clustered:
            return 1
        residual = term - self.mean(term)
        of_rows = float(self.cells.squares @ residual**2)
        return max(1, self.variance(self.units.totals(residual)) / of_rows) if of_rows else 1

    def domains(self, unit: Ints, code: Ints, size: int) -> Domains:
        """The classes as domains, given each pair of a unit and a class that it touches."""
        copies, mass = self.units.copies, self.units.mass

        def untouched(amount: Floats) -> Floats:
            whole = (copies * amount).sum()
            rest = whole - sum_by(code, (copies * amount)[unit], size)
            return np.where(rest > 1e-14 * whole, rest, 0)

        # The other units are replaced by equal ones with the same sum and sum of squares.
        weight = untouched(mass)
        each = untouched(mass**2) / np.where(weight > 0, weight, np.inf)
        return Domains(
            np.append(code, np.arange(size)),
            np.append(copies[unit], weight / np.where(each > 0, each, np.inf)),
            np.append(mass[unit], each),
            self.is_clustered,
            unit,
            self._strata,
        )

    def independent_rows(self, code: Ints, size: int) -> Floats:
        """The rows of each cell, where a unit counts as at most one row of each class."""
        if self._cluster is None:
            return self.cells.rows
        _, part = renumbered(self._cluster * size + code)
        return self.cells.rows / sum_by(part, self.cells.rows)[part]

    def _saving(self, influence: Floats) -> float:
        return 0 if self._strata is None else self._strata.saving(influence)

    @cached_property
    def _strata(self) -> Strata | None:
        """The strata, unless clusters cut across them or their sizes are random, as in a group."""
        stratum = _stratum(self.cells.keys)
        if stratum is None or PARTIAL in self.cells.keys:
            return None
        of_unit = code_by_key(self.units.of_cell, stratum)
        return None if of_unit is None else Strata(of_unit, self.units.copies, self.units.mass)

    @property
    def _cluster(self) -> Ints | None:
        return self.cells.keys.get("cluster")

    @cached_property
    def _total(self) -> Floats:
        total: Floats = self.cells.weight.sum()
        return total


def _stratum(keys: Mapping[str, Ints]) -> Ints | None:
    return keys.get("strata", keys.get(GIVEN_CLASS))


def code_by_key(key: Ints, code: Ints) -> Ints | None:
    """The code that goes with each key, if only one does."""
    table = np.zeros(int(key.max(initial=0)) + 1, np.intp)
    table[key] = code
    return table if (table[key] == code).all() else None
