"""Label metrics that have one value for all classes, with the distances of weighted kappas."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from classwise._common.arrays import Floats, Ints
from classwise._common.errors import option
from classwise._common.words import quoted
from classwise._metrics.kinds import Across, Balanced, Ordinal, Overall, Ratio, declare
from classwise._metrics.per_class import recall
from classwise._metrics.registry import register
from classwise._tally.counts.confusion import ClassCounts, Confusion
from classwise._tally.labels.classes import Classes

ONE_CLASS = "every row belongs to one class and is predicted as it"


@declare(Overall)
def accuracy(c: ClassCounts, across: Across) -> Ratio:
    """The share of all rows that the model got right."""
    return Ratio(across(c.tp), across(c.support), "there are no rows")


register(
    Balanced(
        name="balanced_accuracy",
        title="balanced accuracy",
        meaning="The accuracy that the model would have if all classes were equally common.",
        of=recall,
    )
)


# Half a hit is Haldane's (1956) correction, which leaves the logarithm of a share nearly unbiased.
@declare(Balanced, title="G-mean", of=recall, pseudo_count=0.5)
def gmean(recalls: Floats, mean: Across) -> Floats:
    """The geometric mean of the classes' recalls, which is 0 if any class is never found."""
    is_zero = recalls == 0
    return np.where(mean(is_zero) > 0, 0, np.exp(mean(np.log(recalls + is_zero))))


@declare(Overall, title="MCC", range=(-1, 1))
def mcc(c: ClassCounts, across: Across) -> Ratio:
    """The correlation of actual and predicted classes: 1 is perfect and 0 is chance."""
    rows = across(c.support)
    unanswered = rows - across(c.predicted)
    actual = _unlike_pairs(rows, across(c.support**2))
    predicted = _unlike_pairs(rows, across(c.predicted**2) + unanswered**2)
    return Ratio(
        rows * across(c.tp) - across(c.support * c.predicted),
        np.sqrt(actual * predicted),
        "every row has the same actual class or the same prediction",
    )


@declare(Overall, range=(-1, 1))
def kappa(c: ClassCounts, across: Across) -> Ratio:
    """How far accuracy has come from chance (0) towards perfect (1): Cohen's kappa."""
    rows, chance = across(c.support), across(c.support * c.predicted)
    return Ratio(rows * across(c.tp) - chance, _unlike_pairs(rows, chance), ONE_CLASS)


@declare(Ordinal, title="linear kappa", range=(-1, 1), distance=np.abs)
def linear_kappa(places: Floats, mass: Floats) -> Floats:
    """Kappa for ordered classes, where a miss costs its distance along the scale."""
    order = np.argsort(places)
    below, moment = np.cumsum(mass[order]), np.cumsum((mass * places)[order])
    distances = np.empty(len(places))
    distances[order] = places[order] * (2 * below - below[-1]) - (2 * moment - moment[-1])
    return distances


@declare(Ordinal, title="quadratic kappa", range=(-1, 1), distance=np.square)
def quadratic_kappa(places: Floats, mass: Floats) -> Floats:
    """Kappa for ordered classes, where a miss costs the square of its distance along the scale."""
    from_mean = (places - np.average(places, weights=mass)) ** 2
    distances: Floats = mass.sum() * from_mean + mass @ from_mean
    return distances


register(
    replace(
        linear_kappa,
        name="mae",
        title="MAE",
        meaning="For ordered classes, the mean distance between actual and predicted class.",
        range=(0, np.inf),
        better="lower",
        is_kappa=False,
    )
)


def _unlike_pairs(rows: Floats, alike: Floats) -> Floats:
    """The number of pairs of rows minus those that are alike, with rounding error set to 0."""
    unlike = rows * rows - alike
    return abs(unlike) * (unlike > 1e-14 * alike)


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

    def ratio(self, metric: Ordinal) -> Ratio:
        if not metric.is_kappa:
            return Ratio(self.mean, np.ones_like(self.mean), "there are no rows")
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
    """The distances behind an ordinal metric. The rows must not be `off_scale`."""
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
