"""What screening found in the rows: where it first occurs, and how often."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from classwise._common.arrays import Array, Mask
from classwise._inputs.batch import Batch

Reason = Literal[
    "ignored",
    "zero weight",
    "empty",
    "out of range",
    "not probabilities",
    "not log-probabilities",
    # In place of a column's part, this has a trait that every row of a batch shares.
    "throughout",
]


@dataclass(frozen=True)
class Incident:
    # The first such row, from 1; None on a cluster, where rows have no numbers.
    row: int | None
    # How many such rows there are, with a count column summed.
    rows: float
    value: object = None
    # The score column concerned.
    column: int = 0
    left_out: bool = False

    def __add__(self, other: "Incident") -> "Incident":
        first = other if (other.row or 0) < (self.row or 0) else self
        return replace(first, rows=self.rows + other.rows)


@dataclass(frozen=True)
class Incidents:
    """By reason, and by the part that the column plays."""

    found: Mapping[tuple[Reason, str], Incident] = field(default_factory=dict)

    def __add__(self, other: "Incidents") -> "Incidents":
        both = self.found.keys() & other.found.keys()
        sums = {key: self.found[key] + other.found[key] for key in both}
        return Incidents({**self.found, **other.found, **sums})

    def get(self, reason: Reason, role: str) -> Incident | None:
        return self.found.get((reason, role))

    def of(self, reason: Reason) -> dict[str, Incident]:
        return {role: each for (why, role), each in self.found.items() if why == reason}


def by_row(where: Mask) -> Mask:
    """The rows in which anything is set."""
    return where if where.ndim == 1 else np.asarray(where.any(axis=1))


def incident(batch: Batch, where: Mask, values: Array | None = None) -> Incident:
    """For a mask over a batch's rows, or over its scores, in which something is set."""
    rows = by_row(where)
    first = int(rows.argmax())
    column = int(where[first].argmax())
    count = batch.weights.count
    return Incident(
        row=None if batch.start is None else batch.start + first + 1,
        rows=float(rows.sum() if count is None else np.nansum(count[rows])),
        value=None if values is None else np.ravel(values[first])[column].item(),
        column=column,
    )
