"""The mean cost of a row, and the costs against which it is judged."""

import math
from dataclasses import dataclass

import numpy as np

from classwise._common.arrays import Floats
from classwise._metrics.registry import Measure, Metric, register
from classwise._tally.counts.confusion import Confusion
from classwise._tally.labels.classes import Classes


@dataclass(frozen=True, kw_only=True)
class Priced(Metric):
    """A mean over the rows of what each one's answer costs."""


COST = Measure(
    register(
        Priced(
            name="cost",
            title="cost",
            meaning="The mean cost of a row, under the matrix of costs that was given.",
            range=(-math.inf, math.inf),
            better="lower",
        )
    )
)


def cell_costs(confusion: Confusion, classes: Classes) -> Floats:
    return classes.cost_of(confusion.actual, confusion.predicted)


def mean_cost(confusion: Confusion, classes: Classes) -> float:
    return float(np.average(cell_costs(confusion, classes), weights=confusion.cells.weight))


def range_of(of: Measure, classes: Classes) -> tuple[float, float]:
    """A measure's range, which for cost depends on the costs."""
    if of != COST or classes.costs is None:
        return of.metric.range
    return float(classes.costs.table.min()), float(classes.costs.table.max())


def best_constant(support: Floats, classes: Classes) -> tuple[int, float]:
    """The one answer that costs least when every row gets it, perhaps none, and its mean cost."""
    (present,), (answers,) = support.nonzero(), np.nonzero(classes.cost_places[1] >= 0)
    means = support[present] @ classes.cost_of(present[:, None], answers) / support.sum()
    return int(answers[means.argmin()]), float(means.min())


def cost_at_stake(confusion: Confusion, classes: Classes) -> float:
    """The unit in which a change of cost is large or small, whatever the currency.

    It is what a perfect model would save over the best constant answer, or over this model if that
    is dearer.
    """
    assert classes.costs is not None
    support = confusion.counts.support
    least = classes.costs.table.min(axis=1)[classes.cost_places[0]]
    dearer = max(best_constant(support, classes)[1], mean_cost(confusion, classes))
    return dearer - float(np.average(least, weights=support))
