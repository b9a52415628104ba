"""A way to turn probabilities into answers."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DecisionRule:
    classes: tuple[str, ...]
    # One for each class, or else costs with actual classes in rows.
    weights: tuple[float, ...] | None = None
    costs: tuple[tuple[float, ...], ...] | None = None
