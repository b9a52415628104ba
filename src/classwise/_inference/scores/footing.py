"""How many independent rows each figure of a rank metric rests on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from classwise._common.arrays import Floats, divide
from classwise._inference.scores.draws import Draws
from classwise._inference.scores.influence import Mix
from classwise._inference.scores.rankings import Rankings
from classwise._metrics.score_kinds import Ranked


class Footing(NamedTuple):
    """As in `Grounds`: for each contest, and then for each average."""

    size: Floats
    leverage: Floats
    rows: Floats
    freedom: Floats


def footing(metric: Ranked, rankings: Rankings, mixes: Sequence[Mix], draws: Draws) -> Footing:
    (own, others), (own_mass, other_mass) = rankings.sizes(draws), rankings.masses
    say = 1 if metric.symmetric else divide(other_mass, own_mass)
    leverage = np.minimum(np.fmax(1 / own, say / others), 1)
    inverse = 1 / own + 1 / others if metric.symmetric else leverage
    rows = np.minimum(own, others)
    freedom = np.maximum(rows - 1, 1)

    def mixed(shares: Floats) -> Footing:
        # Every row takes part in every contest: two classes are one contest seen twice.
        overlap = 1 + 1 / (np.count_nonzero(shares) - 1 or np.inf)
        parts = shares**2 * inverse
        satterthwaite = divide(parts.sum() ** 2, (parts**2 / freedom).sum())
        return Footing(
            size=divide(1, overlap * parts.sum()),
            leverage=overlap * (shares * leverage).max(),
            rows=1 + divide(parts.sum(), (parts / freedom).sum()),
            freedom=np.minimum(satterthwaite, draws.freedom or np.inf),
        )

    contests = Footing(1 / inverse, leverage, rows, freedom)
    return Footing(*map(np.hstack, zip(contests, *(mixed(m.shares) for m in mixes), strict=True)))
