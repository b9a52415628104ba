"""What it saves to draw rows within strata: the luck of how many fall into each.

The textbook variance (Cochran, 1977) is that of unstratified units less (T² - Q) / (n - 1) for each
stratum, where T and Q sum the influence of its n units and their squares. A stratum of one unit
saves nothing, and the saving of all of them is kept from falling below zero.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from classwise._common.arrays import Floats, Ints, divide, sum_by


@dataclass(frozen=True)
class Strata:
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
