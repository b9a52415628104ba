"""Read back any document that classwise saved."""

from __future__ import annotations

from typing import TYPE_CHECKING

from classwise._api import errors  # noqa: F401 (it declares its kind)
from classwise._api.check import Check
from classwise._api.comparison import Comparison
from classwise._api.evaluation import Evaluation
from classwise._api.kinds import StrPath, restored, stored_document
from classwise._api.monitoring import Monitoring
from classwise._api.ranking import Ranking
from classwise._api.rule import Rule
from classwise._api.slices import Slices
from classwise._api.tally import Tally
from classwise._api.tuning import Tuning

if TYPE_CHECKING:
    import polars as pl


def load(
    path: StrPath,
) -> (
    Evaluation
    | Comparison
    | Ranking
    | Slices
    | Monitoring
    | Check
    | Tuning
    | Rule
    | Tally
    | pl.DataFrame
):
    """Open the result, rule, tally or table of errors that was saved at `path` as JSON.

    A loaded result shows the figures that were saved. It has no rows, so a report is compared
    unpaired, and cannot be tuned.
    """
    return restored(stored_document(path), path)  # type: ignore[no-any-return]
