"""The calibration of each class's probability, against whether a row belongs to the class."""

import math
from dataclasses import dataclass

from classwise._metrics.registry import Average, Metric, Needs, register


@dataclass(frozen=True, kw_only=True)
class ClassCalibration(Metric):
    """A figure whose estimator is in `_inference/scores/class_calibration.py`."""

    needs: Needs = "probabilities"
    averages: tuple[Average, ...] = ("macro", "weighted", "micro")


class_ece = register(
    ClassCalibration(
        name="class_ece",
        title="class ECE",
        meaning="How far the class's probability lies from its actual rate, over 15 bins.",
        better="lower",
    )
)
calibration_slope = register(
    ClassCalibration(
        name="calibration_slope",
        title="calibration slope",
        meaning="The slope of a logistic regression of the outcome on the class's log-odds, "
        "which is below 1 when the probabilities are too extreme.",
        range=(-math.inf, math.inf),
        better="nearer 1",
    )
)
calibration_ratio = register(
    ClassCalibration(
        name="calibration_ratio",
        title="calibration ratio",
        meaning="The class's mean probability over its actual share, which is above 1 when the "
        "class is over-predicted.",
        range=(0, math.inf),
        better="nearer 1",
    )
)
