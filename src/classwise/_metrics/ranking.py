"""Metrics of how well scores put a class's own rows above the others."""

import numpy as np

from classwise._common.arrays import Floats
from classwise._metrics.label_kinds import declare
from classwise._metrics.registry import register
from classwise._metrics.score_kinds import Pairwise, Ranked, RankShares


def _auc_slopes(s: RankShares) -> tuple[Floats, Floats]:
    """With the own rows' credits, these are DeLong's placement values."""
    own = s.own
    outranked_by = 1 - own.cumsum() + own / 2
    return np.zeros_like(own), (outranked_by - (s.others * outranked_by).sum()) / s.other_mass


@declare(
    Ranked,
    title="AUC",
    slopes=_auc_slopes,
    slack=lambda s: s.others / 2,
    miss=0.215,
    full_size=29,
    symmetric=True,
)
def auc(s: RankShares) -> Floats:
    """The chance that a row of the class scores higher for it than another row does."""
    others = s.ranks.others.mass
    below: Floats = others.cumsum() - others / 2
    return below / s.other_mass


def _precision_slopes(s: RankShares) -> tuple[Floats, Floats]:
    """A row is flagged at its own slot and at every slot below."""
    reach, precision = s.own / s.flagged, s.found / s.flagged
    return (reach * (1 - precision)).cumsum(), -(reach * precision).cumsum()


def _precision_slack(s: RankShares) -> Floats:
    """A row's precision is highest if the slot's others come after it, and lowest if it is the
    first own row after them."""
    own, others = s.ranks.own.mass, s.ranks.others.mass
    highest = s.found / np.maximum(s.flagged - others, s.found)
    lowest = (s.found - own) / np.maximum(s.flagged - own, np.finfo(float).tiny)
    return np.maximum(highest - s.found / s.flagged, s.found / s.flagged - lowest)


def _precision_optimism(s: RankShares) -> Floats:
    """Twice the first-order term, which misses the rows at the very top."""
    return 2 * (1 - s.found / s.flagged) * s.own_mass / s.flagged


@declare(
    Ranked,
    title="average precision",
    slopes=_precision_slopes,
    slack=_precision_slack,
    miss=0.6,
    # Another class's row at the very top lowers the precision of all the own rows.
    sway=1.5,
    optimism=_precision_optimism,
)
def average_precision(s: RankShares) -> Floats:
    """The precision when the threshold is a row's own score, averaged over the class's rows."""
    return s.found / s.flagged


register(
    Pairwise(
        name="ovo_auc",
        title="one-vs-one AUC",
        meaning="The AUC of each class against each other class, averaged over those pairs.",
        of=auc,
    )
)
