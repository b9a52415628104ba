"""Distances between actual and predicted classes along their scale, for weighted kappas."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from classwise._common.arrays import Floats, Ints
from classwise._common.errors import option
from classwise._common.words import quoted
from classwise._metrics.label_kinds import Ordinal, Ratio
from classwise._metrics.overall import ONE_CLASS
from classwise._tally.counts.confusion import Confusion
from classwise._tally.labels.classes import Classes


@dataclass(frozen=True)
class Distances:
    # The distance between classes, given their codes.
    between: Callable[[Ints, Ints], Floats]
    # The mean distance from each class to a random prediction, and to a random actual label.
    to_predicted: Floats
    to_actual: Floats
    # The mean distance over rows: as observed, and as expected of shuffled predictions.
    mean: Floats
    chance: Floats

    @property
    def ratio(self) -> Ratio:
        return Ratio(self.chance - self.mean, self.chance, ONE_CLASS)


def off_scale(confusion: Confusion, classes: Classes) -> str | None:
    """Why the rows cannot be placed on a scale, if they cannot."""
    if classes.positions is None:
        return f"the classes have no order; give one with {option('classes')}"
    counts = confusion.counts
    (strays,) = (np.isnan(classes.positions) & (counts.support + counts.predicted > 0)).nonzero()
    if len(strays):
        stray = quoted(classes.names[strays[0]])
        return f"{stray} has no place on the scale; give the whole order with {option('classes')}"
    if (confusion.predicted == confusion.size).any():
        return "a row with no answer has no place on the scale"
    return None if counts.total > 0 else "there are no rows"


def distances(metric: Ordinal, confusion: Confusion, classes: Classes) -> Distances:
    """The distances of a weighted kappa. The rows must not be `off_scale`."""
    assert classes.positions is not None
    counts = confusion.counts
    # Places are measured from the largest class, so that a lone class lies at exactly zero.
    places = np.nan_to_num(classes.positions - classes.positions[counts.support.argmax()])

    def between(one: Ints, other: Ints) -> Floats:
        return metric.distance(places[one] - places[other])

    actual = counts.support / counts.total
    to_predicted = metric.formula(places, counts.predicted / counts.total)
    return Distances(
        between,
        to_predicted,
        to_actual=metric.formula(places, actual),
        mean=between(confusion.actual, confusion.predicted)
        @ (confusion.cells.weight / counts.total),
        chance=actual @ to_predicted,
    )
