"""The uncertainty of a measure that sums up all classes, for one model or a difference of two.

The jackknife gives the spread and the bias. It sees only what happened, so a class whose four rows
were all found looks certain to it. A few imagined rows, as in Agresti and Coull's interval, supply
what could have happened, and go where they would move the measure most.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from classwise._common.arrays import Floats, Ints
from classwise._inference.labels.jackknife import Replicates
from classwise._inference.labels.sample import Sample
from classwise._inference.labels.units import Units
from classwise._inference.proportions import normal_quantile
from classwise._inference.spread import Spread
from classwise._metrics.registry import Measure
from classwise._tally.counts.confusion import Confusion
from classwise._tally.labels.classes import Classes

# Imagined rows are tried two at a time, because in a small class the first overstates the rest.
_TRIED = 2


@dataclass(frozen=True)
class Summaries:
    sample: Sample
    classes: Classes

    def of_value(self, measure: Measure) -> Spread:
        """With z² / 2 imagined rows right and as many wrong."""
        ((right, wrong),) = self._imagined_steps(measure)
        shift, variance = _shared_out(right) + _shared_out(wrong)
        rows = normal_quantile(self.sample.level) ** 2 / 2
        # Half their variance gives a perfect sample about the reach of Wilson's interval.
        return self._spread(self._removed[0].steps(measure), rows * shift, rows * variance / 2)

    def of_difference(self, measure: Measure) -> Spread:
        """With half an imagined row that only one model gets right, for each model."""
        (old_right, old_wrong), (new_right, new_wrong) = self._imagined_steps(measure)
        shift, variance = _shared_out(new_right - old_wrong) + _shared_out(new_wrong - old_right)
        old, new = (each.steps(measure) for each in self._removed)
        return self._spread(new - old, shift / 2, variance / 2)

    def _spread(self, steps: Floats, shift: float, imagined: float) -> Spread:
        units = self.sample.units
        shares = units.mass / (units.copies * units.mass).sum()
        # The jackknife's (n - 1) / n, for units of unequal weight.
        kept = units.copies * np.maximum(1 - shares, 0)
        bias = (kept * steps).sum()
        # Over trillions of rows, rounding in the steps adds up to more than any true bias.
        bias *= abs(bias) > 1e-15 * kept.sum()
        # The bias is itself a rough estimate, so half of it counts as noise.
        seen = (kept * steps**2).sum() + (bias / 2) ** 2
        effective = 1 / (units.copies * shares**2).sum()
        if seen + imagined < 1e-30:
            # No row moves the measure, as with kappa on one class. Reach as far as Wilson's
            # interval does on a perfect sample.
            z = normal_quantile(self.sample.level)
            imagined = (z / (effective + z * z)) ** 2
        freedom = max(effective - 1, 1) if self.sample.clustered else None
        return Spread(shift - bias, seen, imagined, freedom, (kept * steps**2).sum())

    def _imagined_steps(self, measure: Measure) -> list[Floats]:
        """For each model, what one more row would do: were it right, and were it wrong."""
        return [each.steps(measure).reshape(2, -1) / _TRIED for each in self._added]

    @cached_property
    def _removed(self) -> list[Replicates]:
        return self._replicates(self.sample.units, -1)

    @cached_property
    def _added(self) -> list[Replicates]:
        """For each class with rows: a row of its own and one of its rival, right and then wrong."""
        models = self.sample.models
        support, size = models[0].counts.support, models[0].size
        (own,) = support.nonzero()
        # The rival is the largest other class, or no answer where there is none.
        largest, second, *_ = [*_largest_first(models)[:2], size]
        rival = np.where(own == largest, second, largest)
        source = np.where(np.append(support, 0)[rival] > 0, rival, own)
        actual = np.concatenate([own, source, own, source])
        predicted = np.concatenate([own, source, rival, own])
        weight = _TRIED * np.tile(self.sample.grain[:, own].ravel(), 2)
        each = np.arange(len(weight))
        units = Units(size, each, actual, [predicted] * len(models), weight, np.ones(len(each)))
        return self._replicates(units, 1)

    def _replicates(self, units: Units, sign: int) -> list[Replicates]:
        models = enumerate(self.sample.models)
        return [Replicates(model, self.classes, units, at, sign) for at, model in models]


def _largest_first(models: Sequence[Confusion]) -> Ints:
    """The classes that occur. Their totals break ties, so that names, rounding and the order of
    the models play no part."""
    totals = np.array([[model.counts.tp, model.counts.predicted] for model in models])
    support = models[0].counts.support
    keys = np.vstack([*np.sort(totals, 0), totals.sum(0), support])
    return np.lexsort(-keys.astype(np.float32))[: np.count_nonzero(keys.any(0))]


def _shared_out(steps: Floats) -> Floats:
    """The mean step and mean square of a row that is shared out in proportion to those squares."""
    squares = steps**2
    shares = squares / (squares.sum() or 1)
    return np.array([(shares * steps).sum(), (shares * squares).sum()])
