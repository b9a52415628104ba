"""Label metrics that have one value for all classes."""

import numpy as np

from classwise._common.arrays import Floats
from classwise._metrics.label_kinds import Across, Balanced, Ordinal, Overall, Ratio, declare
from classwise._metrics.per_class import recall
from classwise._metrics.registry import register
from classwise._tally.counts.confusion import ClassCounts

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


def _unlike_pairs(rows: Floats, alike: Floats) -> Floats:
    """The number of pairs of rows minus those that are alike, with rounding error set to 0."""
    unlike = rows * rows - alike
    return abs(unlike) * (unlike > 1e-14 * alike)
