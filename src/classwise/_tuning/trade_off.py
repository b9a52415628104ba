"""What one class gains, and what the others lose, as its weight grows."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from classwise._common.arrays import Floats, divide
from classwise._tuning.goal import Aim
from classwise._tuning.line_search import Standings
from classwise._tuning.sample import TuningRows

_MOST_POINTS = 100


@dataclass(frozen=True)
class TradeOff:
    """On the rows that were tuned on."""

    name: str
    # Equally long, in order of growing weight: "weight" (the class's, with the others at 1, and
    # infinite in the last row, which always answers the class), the class's "recall" and
    # "precision", "others_recall" (the mean over the other classes), "accuracy", and the rows
    # "fixed" and "broken" against the baseline.
    columns: Mapping[str, Floats]
    # The places in the columns of weight 1 and of the rule. The columns start at the earlier one.
    today: int
    chosen: int


def trade_off(sample: TuningRows, column: int, weight: float) -> TradeOff:
    line = Standings(sample, np.zeros(len(sample.scored))).line(column)
    chosen, classes, code = np.log(weight), sample.classes, line.code
    tried = line.worth_trying()
    tried = tried[(tried >= min(chosen, 0)) & ~np.isclose(tried, chosen, rtol=0, atol=1e-9)]
    spread = np.linspace(0, len(tried) - 1, min(len(tried), _MOST_POINTS)).round().astype(int)
    points = np.union1d(tried[spread], [0, chosen, np.inf])
    outcomes = line.at(points)
    others = (sample.support > 0) & (np.arange(len(classes)) != code)
    recalls = Aim("recall").value(outcomes.counts, classes)
    columns = {
        "weight": np.exp(points),
        "recall": recalls[:, code],
        "precision": Aim("precision", code).value(outcomes.counts, classes),
        "others_recall": divide(recalls[:, others].sum(axis=1), others.sum()),
        "accuracy": Aim("accuracy").value(outcomes.counts, classes),
        "fixed": outcomes.fixed.clip(0),
        "broken": outcomes.broken.clip(0),
    }
    return TradeOff(classes.names[code], columns, *np.searchsorted(points, [0, chosen]).tolist())
