"""ROC and precision-recall curves, with a point for each slot of a rank summary that has rows."""

from dataclasses import dataclass

import numpy as np

from classwise._common.arrays import Floats
from classwise._tally.rows.scores import Scoring
from classwise._tally.summaries.ranks import Ranks


@dataclass(frozen=True)
class Curve:
    """The cumulative weight of positives and of negatives, from the highest threshold down."""

    threshold: Floats
    positives: Floats
    negatives: Floats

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
            "fpr": np.append(0, self.negatives / self.negatives[-1]),
            "tpr": np.append(0, self.positives / self.positives[-1]),
        }

    def precision_recall(self) -> dict[str, Floats]:
        return {
            "threshold": self.threshold,
            "precision": self.positives / (self.positives + self.negatives),
            "recall": self.positives / self.positives[-1],
        }
