"""The rows that went wrong, or that a change broke or fixed, in the order to read them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np
import polars as pl

from classwise._common.arrays import Floats, Ints, Mask
from classwise._common.errors import InputError, option
from classwise._inputs.columns.names import as_written
from classwise._inputs.features import rows_where
from classwise._inputs.options import ErrorOrder, as_list, choice
from classwise._inputs.tables.base import Table, numbered
from classwise._inputs.tables.memory import as_series
from classwise._inputs.tables.originals import originals_at, stacked, typed
from classwise._inputs.tables.values import readable
from classwise._results.comparison import PairComparison
from classwise._results.documents import Document, findings_entry, stamped
from classwise._results.figures import Finding
from classwise._results.report import Report
from classwise._tally.labels.classes import Classes
from classwise._tally.pairs.paired import pair
from classwise._tally.predictions import Predictions
from classwise._tally.rows.coded import LEFT_OUT, Pair, Rows
from classwise._tally.rows.reader import Piece, RowReader

OWN_COLUMNS = ("row", "id", "actual", "predicted", "confidence")


@dataclass(frozen=True)
class ErrorList:
    # `OWN_COLUMNS`, any "baseline" and "margin", then the input's other columns.
    table: pl.DataFrame
    of: Report | PairComparison
    wanted: "Wanted"
    # Whether a comparison's rows are those that it fixed, and not those that it broke.
    is_fixed: bool = False

    @property
    def rows(self) -> int:
        """How many rows were evaluated."""
        return self.of.rows

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Doubts about how the input was read."""
        found = self.of.about_input
        return tuple(x for x in found if x.severity == "warning" or x.code == "rows-left-out")

    @property
    def noun(self) -> str:
        """What one of its rows is called."""
        if isinstance(self.of, Report):
            return "error"
        return "fixed row" if self.is_fixed else "broken row"

    def prepare(self) -> None:
        """The table is whole already."""

    def document(self) -> Document:
        content = {"rows": self.rows, "errors": json_records(self.table)}
        return stamped("errors", content | findings_entry(self.findings))


def json_records(table: pl.DataFrame) -> list[Document]:
    """Through Polars' own JSON, which has a form for dates, lists and NaN."""
    plain = pl.DataFrame(readable(column, for_text=True) for column in table)
    return list(json.loads(plain.write_json()))


@dataclass(frozen=True)
class Wanted:
    """Which rows to list, and in what order."""

    actual: Any = None
    predicted: Any = None
    where: Mapping[str, object] | None = None
    sort: ErrorOrder = "confidence"
    # The table that `where` speaks of, row for row, if it is not the input.
    over: Table | None = None

    @classmethod
    def of(cls, actual: Any, predicted: Any, where: Any, sort: Any) -> "Wanted":
        return cls(actual, predicted, where, choice("sort", sort, get_args(ErrorOrder)))

    def by_labels(self, rows: Rows, classes: Classes) -> Mask:
        actual, predicted = (_chosen(classes, each) for each in (self.actual, self.predicted))
        return np.asarray(actual[rows.actual] & predicted[rows.predicted])


def list_errors(predictions: Predictions, wanted: Wanted) -> pl.DataFrame:
    return _in_order(_listed(predictions, wanted), predictions, wanted.sort)


def list_changes(
    comparison: PairComparison, wanted: Wanted, *, fixed: bool, group: str | None = None
) -> pl.DataFrame:
    """The candidate's rows that only the baseline gets right or, if `fixed`, only it does."""
    if not can_list(comparison):
        raise InputError(
            "Broken and fixed rows need two single models' predictions on the same rows. This "
            "comparison is of runs, different rows, one group or saved counts."
        )
    assert comparison.pairing is not None
    sides = (
        each.with_rows("The list of errors").predictions for each in comparison.pairing.originals
    )
    old, new = (replace(x, reader=replace(_local_reader(x), is_numbered=True)) for x in sides)
    names, missing = (comparison.baseline_name, comparison.name), comparison.pairing.missing
    paired = pair(old, new, names, missing)
    classes = paired.baseline.classes
    source = paired.source if group is None else paired.groups()[group].source
    ours, theirs, answers = np.hstack(source.summary(_Changed(wanted, classes, fixed)))
    is_absent = ours < 0

    def listed(side: Predictions, places: Ints, taken: Mask) -> pl.DataFrame:
        order = np.argsort(places[taken])
        table = _listed(side, Wanted(where=wanted.where, sort=wanted.sort), places[taken][order])
        at = places[taken][order].searchsorted(table["row"].to_numpy() - 1)
        table = table.rename({"baseline": "baseline (input)"}, strict=False)
        return table.insert_column(3, _names(classes, answers[taken][order][at]).alias("baseline"))

    table = listed(new, ours, ~is_absent)
    if is_absent.any():
        # The candidate has no such row, so the baseline's describes it.
        blank = (pl.lit(None).alias(name) for name in ("row", "predicted", "confidence"))
        lacking = listed(old, theirs, is_absent).with_columns(*blank)
        table = pl.concat([table, lacking], how="diagonal_relaxed")
    return _in_order(table, new, wanted.sort)


def can_list(comparison: PairComparison) -> bool:
    pairing = comparison.pairing
    return pairing is not None and bool(pairing.originals) and comparison.selection.has_answers


@dataclass(frozen=True, eq=False)
class _Changed:
    """For each changed row: its place in the candidate and in the baseline, and the old answer."""

    wanted: Wanted
    classes: Classes
    fixed: bool

    def __call__(self, rows: Pair) -> list[Ints]:
        old, new = rows.baseline, rows.candidate
        right, wrong = (new, old) if self.fixed else (old, new)
        taken = (right.predicted == old.actual) & (wrong.predicted != old.actual)
        taken &= self.wanted.by_labels(new, self.classes)
        return [np.stack([new[taken].number, old[taken].number, old.predicted[taken]])]  # type: ignore[list-item]


def _local_reader(predictions: Predictions) -> RowReader:
    reader = predictions.rows_for("The list of errors")
    if reader.is_remote:
        raise InputError(
            "The list of errors would bring rows back from the cluster. Filter the DataFrame "
            "there for rows whose prediction differs, or evaluate a sample locally."
        )
    if not predictions.has_answers:
        raise InputError("One raw score gives no predictions, so no row is right or wrong.")
    return reader


def _listed(predictions: Predictions, wanted: Wanted, places: Ints | None = None) -> pl.DataFrame:
    """The wrong rows, or else those at `places`, in the input's order."""
    reader, classes = _local_reader(predictions), predictions.classes
    if wanted.sort == "margin" and classes.sets is not None:
        raise InputError(f"{option('sort', 'margin')} is for one label a row.")
    if wanted.sort == "margin" and (not predictions.scoring or not predictions.scoring.classes[1:]):
        raise InputError(
            f"{option('sort', 'margin')} needs a score for each class. Name them with "
            f"{option('scores')}."
        )
    is_where = None
    if wanted.where:
        source = reader.table if wanted.over is None else wanted.over
        if source is None or not hasattr(wanted.where, "items"):
            raise InputError(f"{option('where')} takes columns of a table, and a value for each.")
        is_where = rows_where(source, wanted.where)
    parts = []
    for piece in reader.pieces(with_ids=reader.has_ids):
        rows, span = piece.rows, np.arange(piece.start, piece.start + len(piece.rows))
        if places is None:
            is_wrong = (rows.actual != LEFT_OUT) & (rows.actual != rows.predicted)
            taken = is_wrong & wanted.by_labels(rows, classes)
        else:
            taken = np.isin(span, places)
        taken = taken if is_where is None else taken & is_where[span]
        parts.append(_described(piece, taken, classes, wanted.sort))
    table = pl.concat(parts, how="vertical_relaxed")
    others = _other_columns(predictions, table["row"].to_numpy() - 1)
    return table.hstack([x.alias(f"{x.name} (input)") if x.name in table else x for x in others])


def _in_order(table: pl.DataFrame, predictions: Predictions, sort: ErrorOrder) -> pl.DataFrame:
    """With each row's number in the input, before any rows were left out."""
    if (source := _local_reader(predictions).table) is not None:
        rows = pl.Series(source.source_rows(table["row"].fill_null(1).to_numpy()))
        table = table.with_columns(row=pl.when(pl.col("row").is_not_null()).then(rows))
    return table.sort(sort, "row", descending=[sort == "confidence", False], nulls_last=True)


def _chosen(classes: Classes, labels: Any) -> Mask:
    """A flag for each class code, and one for no answer."""
    wanted = [] if labels is None else as_list(labels)
    chosen = np.full(len(classes) + 1, not wanted)
    chosen[[classes.code(label) for label in wanted]] = True
    if classes.sets is not None:
        return np.asarray((classes.sets.matrix @ chosen[:-1]) | (not wanted))
    return chosen


def _names(classes: Classes, codes: Ints) -> pl.Series:
    distinct, places = np.unique(codes, return_inverse=True)
    return pl.Series([*map(classes.name_of, distinct.tolist())], dtype=pl.String)[places]


def _described(piece: Piece, is_wanted: Mask, classes: Classes, sort: ErrorOrder) -> pl.DataFrame:
    (places,) = is_wanted.nonzero()
    rows = piece.rows[places]
    ids = None if piece.ids is None else as_series("id", piece.ids)[places]
    figures = {"confidence": _confidence(rows, len(classes))}
    if sort == "margin":
        figures["margin"] = _margin(rows)
    return pl.DataFrame(
        {
            "row": places + piece.start + 1,
            "id": pl.Series(dtype=pl.String).clear(len(places)) if ids is None else _plain(ids),
            "actual": _names(classes, rows.actual),
            "predicted": _names(classes, rows.predicted),
            **{name: pl.Series(each, nan_to_null=True) for name, each in figures.items()},
        }
    )


def _shown_scores(rows: Rows) -> Floats:
    """Probabilities, unless the scores are raw."""
    assert rows.scores is not None
    is_raw = rows.scores.scoring.kind == "raw"
    return (rows.scores.comparable() if is_raw else rows.scores.probabilities()).astype(float)


def _confidence(rows: Rows, size: int) -> Floats:
    """The score of the predicted class."""
    if rows.confidence is not None:
        return rows.confidence
    if rows.scores is None:
        return np.full(len(rows), np.nan)
    if (sets := (scoring := rows.scores.scoring).sets) is not None:
        # How sure the model was of its surest wrong decision.
        has, given = (sets.marks(x, scoring.classes) for x in (rows.actual, rows.predicted))
        sure = np.where(given, shares := _shown_scores(rows), 1 - shares)
        surest = np.fmax.reduce(np.where(has != given, sure, np.nan), axis=1)
        return np.asarray(surest * (np.nan if scoring.kind == "raw" else 1))
    column = rows.scores.scoring.columns(size + 1)[rows.predicted]
    return np.where(column < 0, np.nan, _shown_scores(rows)[np.arange(len(rows)), column])


def _margin(rows: Rows) -> Floats:
    """The score of the actual class, less the highest of the others."""
    assert rows.scores is not None
    values, column = _shown_scores(rows), rows.scores.scoring.columns_of(rows.actual)
    own = values[np.arange(len(rows)), column]
    values[np.arange(len(rows)), column] = -np.inf
    with np.errstate(invalid="ignore"):
        return np.where(column < 0, np.nan, own - values.max(axis=1))


def _other_columns(predictions: Predictions, places: Any) -> list[pl.Series]:
    """The input's columns that the list does not already show. `places` are in rising order."""
    reader = _local_reader(predictions)
    table, layout = reader.table, reader.layout
    if table is None or layout is None:
        return []
    # Where a class was read from an answer, the answer itself is worth reading too.
    pred = None if predictions.input.extracted else layout.pred
    shown = {layout.truth, pred, layout.id, layout.confidence, *layout.scores}
    shown |= {x for own in (layout.sets.indicators.values() if layout.sets else ()) for x in own}
    others = [x for x in table.columns if x not in shown and (as_written(x) or not layout.sets)]
    originals = _original_columns(table, others, places)
    made = table.originals.columns if table.originals else ()
    others = [name for name in others if name not in made]
    parts: dict[str, list[pl.DataFrame]] = {name: [] for name in others}
    for frame, start in numbered(table.frames(others)) if others else ():
        first, last = np.searchsorted(places, [start, start + len(frame)])
        for name in others:
            column = as_series(name, frame[name])[places[first:last] - start]
            parts[name].append(column.to_frame(name))
    rest = [stacked(pieces).to_series() for pieces in parts.values()]
    return [*(x.alias(f"{x.name} (input)") if x.name in others else x for x in originals), *rest]


def _original_columns(table: Table, wanted: list[str], places: Ints) -> list[pl.Series]:
    """Those that hold a wanted column, and those that the table's first rows did not show."""
    if table.originals is None:
        return []
    made = table.originals.columns

    def is_wanted(name: str) -> bool:
        own = [x for x in made if name in (x, as_written(x)) or x.startswith(name + ".")]
        return not own or any(x in wanted for x in own)

    found = originals_at(table, places)
    return typed(pl.DataFrame([x for x in found if is_wanted(x.name)])).get_columns()


def _plain(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Binary:
        return column.bin.encode("hex")
    return column.cast(pl.String) if column.dtype == pl.Categorical else column


def stored_table(document: Document) -> pl.DataFrame:
    rows = document["errors"]
    return (
        pl.DataFrame(rows, infer_schema_length=None) if rows else pl.DataFrame(schema=OWN_COLUMNS)
    )
