"""How common each class is. It describes the rows, whatever the model answered."""

from classwise._metrics.kinds import PerClass, Ratio, declare
from classwise._tally.counts.confusion import ClassCounts


@declare(PerClass, averages=(), only_per_class=True)
def share(c: ClassCounts) -> Ratio:
    """Of all the rows, or of the population that they stand for, the share in the class."""
    return Ratio(c.support, c.support * 0 + c.known, "there are no rows")
