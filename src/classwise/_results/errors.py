"""The rows that went wrong, most confident first."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from classwise._common.arrays import Floats, Mask
from classwise._common.errors import InputError
from classwise._inputs.options import as_list
from classwise._inputs.tables.base import numbered
from classwise._inputs.tables.memory import as_series
from classwise._results.documents import Document, findings_entry, stamped
from classwise._results.figures import Finding
from classwise._tally.labels.classes import Classes
from classwise._tally.predictions import Predictions
from classwise._tally.rows.coded import LEFT_OUT, Rows
from classwise._tally.rows.reader import Piece, RowReader

OWN_COLUMNS = ("row", "id", "actual", "predicted", "confidence")


@dataclass(frozen=True)
class ErrorList:
    # `OWN_COLUMNS`, then the input's other columns.
    table: pl.DataFrame
    # How many rows were evaluated.
    rows: int
    # Doubts about how the input was read.
    findings: tuple[Finding, ...] = ()

    def prepare(self) -> None:
        """The table is whole already."""

    def document(self) -> Document:
        # Through Polars' own JSON, which has a form for dates, lists and NaN.
        content = {"rows": self.rows, "errors": json.loads(self.table.write_json())}
        return stamped("errors", content | findings_entry(self.findings))


def list_errors(
    predictions: Predictions, where_actual: Any = None, where_predicted: Any = None
) -> pl.DataFrame:
    reader, classes = predictions.rows_for("The list of errors"), predictions.classes
    if reader.is_remote:
        raise InputError(
            "The list of errors would bring rows back from the cluster. Filter the DataFrame "
            "there for rows whose prediction differs, or evaluate a sample locally."
        )
    if not predictions.has_answers:
        raise InputError("One raw score gives no predictions, so no row is right or wrong.")
    actual, predicted = _chosen(classes, where_actual), _chosen(classes, where_predicted)
    parts = []
    for piece in reader.pieces(with_ids=reader.has_ids):
        rows = piece.rows
        is_wrong = (rows.actual != LEFT_OUT) & (rows.actual != rows.predicted)
        is_wanted = is_wrong & actual[rows.actual] & predicted[rows.predicted]
        parts.append(_described(piece, is_wanted, classes))
    table = pl.concat(parts, how="vertical_relaxed")
    table = table.hstack(list(_other_columns(reader, table["row"].to_numpy() - 1)))
    return table.sort("confidence", "row", descending=[True, False], nulls_last=True)


def _chosen(classes: Classes, labels: Any) -> Mask:
    """A flag for each class code, and one for no answer."""
    wanted = [] if labels is None else as_list(labels)
    chosen = np.full(len(classes) + 1, not wanted)
    chosen[[classes.code(label) for label in wanted]] = True
    return chosen


def _described(piece: Piece, is_wanted: Mask, classes: Classes) -> pl.DataFrame:
    (places,) = is_wanted.nonzero()
    rows, names = piece.rows[places], pl.Series([*classes.names, None], dtype=pl.String)
    ids = None if piece.ids is None else as_series("id", piece.ids)[places]
    return pl.DataFrame(
        {
            "row": places + piece.start + 1,
            "id": names.clear(len(places)) if ids is None else _plain(ids),
            "actual": names[rows.actual.astype(np.intp)],
            "predicted": names[rows.predicted.astype(np.intp)],
            "confidence": pl.Series(_confidence(rows, len(classes)), nan_to_null=True),
        }
    )


def _confidence(rows: Rows, size: int) -> Floats:
    """The score of the predicted class: a probability unless the scores are raw."""
    if rows.confidence is not None:
        return rows.confidence
    if rows.scores is None:
        return np.full(len(rows), np.nan)
    scores = rows.scores
    values = scores.comparable() if scores.scoring.kind == "raw" else scores.probabilities()
    column = scores.scoring.columns(size + 1)[rows.predicted]
    return np.where(column < 0, np.nan, values[np.arange(len(rows)), column].astype(float))


def _other_columns(reader: RowReader, places: Any) -> Iterator[pl.Series]:
    """The input's columns that the list does not already show. `places` are in rising order."""
    table, layout = reader.table, reader.layout
    if table is None or layout is None:
        return
    shown = {layout.truth, layout.pred, layout.id, layout.confidence, *layout.scores}
    others = [name for name in table.columns if name not in shown]
    parts: dict[str, list[pl.DataFrame]] = {name: [] for name in others}
    for frame, start in numbered(table.frames(others)) if others else ():
        first, last = np.searchsorted(places, [start, start + len(frame)])
        for name in others:
            column = as_series(name, frame[name])[places[first:last] - start]
            parts[name].append(_plain(column).to_frame(name))
    for name, pieces in parts.items():
        column = pl.concat(pieces, how="vertical_relaxed").to_series()
        yield column.alias(f"{name} (input)" if name in OWN_COLUMNS else name)


def _plain(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Binary:
        return column.bin.encode("hex")
    return column.cast(pl.String) if column.dtype == pl.Categorical else column


def stored_table(document: Document) -> pl.DataFrame:
    rows = document["errors"]
    return (
        pl.DataFrame(rows, infer_schema_length=None) if rows else pl.DataFrame(schema=OWN_COLUMNS)
    )
