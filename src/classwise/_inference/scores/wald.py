"""Wald intervals and paired tests, for score metrics that are not bounded like a share."""

from dataclasses import dataclass

import numpy as np

from classwise._common.arrays import Floats, divide
from classwise._inference.analysis import change_of
from classwise._inference.intervals import Uncertainty, quantile
from classwise._inference.scores.intervals import bessel_factor
from classwise._metrics import interval_constants as constants


@dataclass(frozen=True)
class WaldEstimate:
    """The inputs to the t interval of a figure that is not a share."""

    value: Floats
    observed: Floats
    # The variance that is added for errors that the rows may happen to lack.
    unseen: Floats
    rows: Floats
    df: Floats
    # Whether the interval is symmetric in the logarithm.
    is_ratio: bool = False

    def bounds(self, level: float) -> tuple[Floats, Floats]:
        variance = self.observed * bessel_factor(self.rows) + self.unseen
        margin = quantile(level, self.df) * np.sqrt(variance)
        if not self.is_ratio:
            return self.value - margin, self.value + margin
        # The limit keeps the bound finite where the ratio is nearly 0.
        factor = np.exp(np.fmin(divide(margin, self.value), constants.LARGEST_LOG_MARGIN))
        return self.value / factor, np.maximum(self.value * factor, self.value + margin)

    def change_to(
        self, after: "WaldEstimate", observed: Floats, level: float
    ) -> tuple[Floats, Floats, Floats]:
        """The bounds and the p-value of a change that has an `observed` variance."""
        change = change_of(self.value, after.value)
        # Models that differ little on the rows seen are taken to share most unseen errors too.
        unlike = np.fmin(divide(observed, self.observed + after.observed), 1)
        unseen = (self.unseen + after.unseen) * np.maximum(unlike, constants.LEAST_UNSHARED)
        observed = observed * bessel_factor((self.rows + after.rows) / 2)
        spread = Uncertainty(0.0, observed, unseen, np.minimum(self.df, after.df))
        return *spread.bounds(change, level), spread.p(np.abs(change))
