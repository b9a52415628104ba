"""How much each row counts."""

from dataclasses import dataclass
from typing import Any

from classwise._common.arrays import Floats

# Beyond these, squared weights leave the range of a float.
LIGHTEST_TOTAL, HEAVIEST = 1e-140, 1e140


@dataclass(frozen=True)
class Weights:
    """`count` stands for repeated rows and `weight` for importance. None means 1 for every row."""

    count: Floats | None = None
    weight: Floats | None = None

    @property
    def mass(self) -> Floats | None:
        """What each row adds to a weighted sum."""
        if self.weight is None or self.count is None:
            return self.count if self.weight is None else self.weight
        return self.count * self.weight

    @property
    def squares(self) -> Floats | None:
        """What each row adds to a sum of squared weights, from which effective sizes come."""
        return Weights(self.count, None if self.weight is None else self.weight**2).mass

    def __getitem__(self, index: Any) -> "Weights":
        return Weights(*(None if part is None else part[index] for part in vars(self).values()))
