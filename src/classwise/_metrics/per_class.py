"""Label metrics that have a value for each class, taken against the rest."""

from classwise._metrics.kinds import PerClass, Ratio, declare
from classwise._metrics.registry import register_family
from classwise._tally.counts.confusion import ClassCounts

_UNSEEN = "the class has no rows and is never predicted"
_ALONE = "every row belongs to the class"


@declare(PerClass)
def precision(c: ClassCounts) -> Ratio:
    """Of the rows predicted as the class, the share that belong to it."""
    return Ratio(c.tp, c.predicted, "the class is never predicted", zero_where=c.support > 0)


@declare(PerClass)
def recall(c: ClassCounts) -> Ratio:
    """Of the rows that belong to the class, the share that the model found."""
    return Ratio(c.tp, c.support, "the class has no rows")


@declare(PerClass, title="F1")
def f1(c: ClassCounts) -> Ratio:
    """The harmonic mean of precision and recall, which is high only when both are."""
    return Ratio(2 * c.tp, c.support + c.predicted, _UNSEEN)


@declare(PerClass)
def specificity(c: ClassCounts) -> Ratio:
    """Of the rows of other classes, the share not predicted as the class."""
    tn = c.tn
    return Ratio(tn, tn + c.fp, _ALONE)


@declare(PerClass, title="NPV")
def npv(c: ClassCounts) -> Ratio:
    """Of the rows not predicted as the class, the share that belong to another."""
    tn = c.tn
    return Ratio(tn, tn + c.fn, "every row is predicted as the class")


@declare(PerClass, title="false positive rate", better="lower")
def fpr(c: ClassCounts) -> Ratio:
    """Of the rows of other classes, the share predicted as the class."""
    return Ratio(c.fp, c.tn + c.fp, _ALONE)


@declare(PerClass, title="false negative rate", better="lower")
def fnr(c: ClassCounts) -> Ratio:
    """Of the rows that belong to the class, the share that the model missed."""
    return Ratio(c.fn, c.support, "the class has no rows")


@declare(PerClass, title="Youden's J", range=(-1, 1))
def youden(c: ClassCounts) -> Ratio:
    """Recall less the false positive rate: 1 is perfect and 0 is chance."""
    rate = fpr.formula(c)
    numerator, denominator = c.tp - c.support * rate.value, c.support * (rate.denominator > 0)
    return Ratio(numerator, denominator, "the class has no rows, or has every row")


@declare(PerClass, title="Jaccard index")
def jaccard(c: ClassCounts) -> Ratio:
    """Of the rows that belong to the class or are predicted as it, the share that are both."""
    return Ratio(c.tp, c.support + c.fp, _UNSEEN)


def _f_beta(beta: str) -> PerClass:
    squared = float(beta) ** 2

    def formula(c: ClassCounts) -> Ratio:
        numerator = (1 + squared) * c.tp
        return Ratio(numerator, numerator + squared * c.fn + c.fp, _UNSEEN)

    return PerClass(
        name=f"f{beta}",
        title=f"F{beta}",
        meaning=f"Like F1, but recall matters {beta} times as much as precision.",
        formula=formula,
    )


# Any positive number of a sensible length.
register_family(r"f((?=.*[1-9])[0-9]{1,6}(?:\.[0-9]{1,6})?)", _f_beta, example="f2")
