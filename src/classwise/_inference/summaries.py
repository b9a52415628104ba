"""The uncertainty of a measure that sums up all classes, for one model or a difference of two.

The jackknife gives the spread and the bias. It sees only what happened, so a class of four rows that
were all found looks certain to it. A few imagined rows, as in Agresti and Coull's interval, supply
what could have happened, and go where they would move the measure most.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from classwise._common.arrays import Floats
from classwise._inference.jackknife import Replicates
from classwise._inference.proportions import normal_quantile
from classwise._inference.sample import Sample
from classwise._inference.spread import Spread
from classwise._inference.units import Units
from classwise._metrics.registry import Measure
from classwise._tally.classes import Classes

T = dict(m1=1.0, m2=1.0, v=1.0, pw=2, probe=1.0)


@dataclass(frozen=True)
class Summaries:
    sample: Sample
    classes: Classes

    def spread(self, measure: Measure) -> Spread:
        """Of the one model's value, or of the second model's less the first's."""
        removed = [each.steps(measure) for each in self._removed]
        added = [each.steps(measure).reshape(4, -1) / T["probe"] for each in self._added]
        # A true positive and a true negative, then a miss and a false alarm.
        right, wrong = [each[:2] for each in added], [each[2:] for each in added]
        if len(removed) == 1:
            steps, imagined = removed[0], [right[0], wrong[0]]
            rows = normal_quantile(self.sample.level) ** 2 / 2 * T["m1"]
        else:
            steps, imagined = removed[1] - removed[0], [right[1] - wrong[0], wrong[1] - right[0]]
            rows = T["m2"]
        units = self.sample.units
        # The delete-m jackknife of Busing, Meijer and van der Leeden (1999), for unequal units.
        kept = units.copies * np.maximum(1 - units.mass / (units.copies @ units.mass), 0)
        bias = kept @ steps
        # Over trillions of rows, rounding in the steps adds up to more than any true bias.
        bias *= abs(bias) > 1e-15 * kept.sum()
        shift, extra = rows * np.sum([_moments(each) for each in imagined], 0)
        freedom = None
        if self.sample.clustered:
            freedom = max(units.mass.sum() ** 2 / (units.mass @ units.mass) - 1, 1)
        return Spread(shift - bias, kept @ steps**2, extra * T["v"], freedom)

    @cached_property
    def _removed(self) -> list[Replicates]:
        return self._replicates(self.sample.units, -1)

    @cached_property
    def _added(self) -> list[Replicates]:
        """For each class with rows: a hit, a hit of its rival, a miss and a false alarm."""
        models = self.sample.models
        support, size = models[0].counts.support, models[0].size
        (own,) = support.nonzero()
        # The largest other class, or no answer where there is none.
        largest, second, *_ = [*own[np.argsort(-support[own], kind="stable")[:2]], size]
        rival = np.where(own == largest, second, largest)
        source = np.where(rival < size, rival, own)
        actual = np.concatenate([own, source, own, source])
        predicted = np.concatenate([own, source, rival, own])
        weight = np.tile(self.sample.grain[:, own].ravel(), 2) * T["probe"]
        each = np.arange(len(weight))
        units = Units(size, each, actual, [predicted] * len(models), weight, np.ones(len(each)))
        return self._replicates(units, 1)

    def _replicates(self, units: Units, sign: int) -> list[Replicates]:
        models = enumerate(self.sample.models)
        return [Replicates(model, self.classes, units, at, sign) for at, model in models]


def _moments(steps: Floats) -> tuple[float, float]:
    """The mean step and mean square of one row that is shared out in proportion to those squares."""
    pull = np.abs(steps) ** T["pw"]
    pull /= pull.sum() or 1
    return float((pull * steps).sum()), float((pull * steps**2).sum())
