"""ROC and precision-recall curves, with a point for each slot of a rank summary that has rows."""

from dataclasses import dataclass

import numpy as np

from classwise._common.arrays import Floats
from classwise._tally.rows.scores import Scoring
from classwise._tally.summaries.ranks import Ranks


@dataclass(frozen=True)
class Curve:
    """From the highest threshold down, the weight of the rows that reach it."""

    threshold: Floats
    own: Floats
    others: Floats

    @classmethod
    def of(cls, ranks: Ranks, scoring: Scoring, column: int) -> "Curve":
        filled = np.flatnonzero(ranks.own.mass + ranks.others.mass)[::-1]
        threshold = np.minimum(ranks.own.lowest, ranks.others.lowest)[filled]
        return cls(
            scoring.thresholds(column, threshold),
            ranks.own.mass[filled].cumsum(),
            ranks.others.mass[filled].cumsum(),
        )

    def roc(self) -> dict[str, Floats]:
        return {
            "threshold": np.append(np.inf, self.threshold),
            "fpr": np.append(0, self.others / self.others[-1]),
            "tpr": np.append(0, self.own / self.own[-1]),
        }

    def precision_recall(self) -> dict[str, Floats]:
        return {
            "threshold": self.threshold,
            "precision": self.own / (self.own + self.others),
            "recall": self.own / self.own[-1],
        }
