"""Intervals and tests for the difference between two models' label metrics."""

import numpy as np

from classwise._inference.analysis import Bounds
from classwise._metrics.registry import Measure
from classwise._tally.classes import Classes
from classwise._tally.confusion import PairedConfusion


class PairedLabelAnalysis:
    def __init__(self, paired: PairedConfusion, classes: Classes, level: float) -> None:
        self.paired = paired
        self.classes = classes
        self.level = level

    def bounds(self, measure: Measure) -> Bounds:
        missing = np.full(len(self.classes) if measure.per_class else 1, np.nan)
        return Bounds(missing, missing, p=missing)
