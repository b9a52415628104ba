"""The list of errors as a result."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from classwise._results.figures import Finding

if TYPE_CHECKING:
    import polars as pl

OWN_COLUMNS = ("row", "id", "actual", "predicted", "confidence")


@dataclass(frozen=True)
class WrongRows:
    # `OWN_COLUMNS`, then the input's other columns.
    table: "pl.DataFrame"
    # How many rows were evaluated.
    rows: int
    # Doubts about how the input was read.
    findings: tuple[Finding, ...] = ()
