"""Predictions in one table and the truth in another, paired by id or by position."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from classwise._common.errors import InputError, InputWarning, option
from classwise._common.words import counted, listed, quoted
from classwise._inputs.coding import encode
from classwise._inputs.columns.encoded_labels import one_hot_labels
from classwise._inputs.columns.ids import check_ids, id_keys, index_ids, shared_id
from classwise._inputs.columns.lookup import (
    absent,
    given,
    inferred,
    is_mere_index,
    labels_in,
    matching,
    not_found,
    sole,
)
from classwise._inputs.columns.names import ID, TRUTH, as_written, distinct_names, name_key
from classwise._inputs.columns.samples import has_strata, is_sample, refuse_part_of_sample
from classwise._inputs.columns.where import narrowed
from classwise._inputs.features import has_feature, rows_where
from classwise._inputs.labels import Label, as_integer, clean_text, text_of
from classwise._inputs.options import Options
from classwise._inputs.score_columns import shared_start
from classwise._inputs.tables.base import Columns, Frame, Table, numbered, values_of
from classwise._inputs.tables.derived import ComputedColumn, Selected, WithColumns
from classwise._inputs.tables.memory import as_series, whole_column


class Joined(Table):
    """The predictions' rows with the truth's columns, then the truth's rows that lack a prediction.

    The predictions stream. The ids, and the truth's columns that are used, are held in memory.
    """

    def __init__(
        self, predictions: Table, truth: Table, ids: tuple[str, str] | None, options: Options
    ) -> None:
        self._predictions, self._truth, self._ids = predictions, truth, ids
        own = set(predictions.columns)
        self.describe_as(predictions)
        self.borrowed = {
            f"{name} in {truth.name}" if name in own else name: name for name in truth.columns
        }
        # For several labels a row: those of them that may hold the truth.
        self.truths: dict[str, str] = {}
        self.header = ()
        self.where = predictions.where or truth.where
        self.left_out = max(predictions.left_out, truth.left_out)
        self.columns = (*predictions.columns, *self.borrowed)
        self.textual = predictions.textual or truth.textual
        self.reading_options |= truth.reading_options
        self.warnings = (*predictions.warnings, *truth.warnings)
        theirs = self.borrowed.items()
        self.orders = {name: truth.orders[each] for name, each in theirs if each in truth.orders}
        how = f"on {quoted(ids[0])}" if ids else "by position, since they share no id column"
        if ids and ids[0] == predictions.index_column:
            how = "on their pandas index"
        if not ids and predictions.regrouped != truth.regrouped:
            self.warnings += (_order_warning(predictions if predictions.regrouped else truth),)
        paired = f"Paired {predictions.name} with {truth.name} {how}."
        self.notes = (*predictions.notes, *truth.notes, paired)
        self._marked: Collection[str] = ()
        self._loaded: dict[tuple[str, bool], pl.Series] = {}
        # For each prediction its row of the truth, and the rows of the truth that are left.
        self._matches: pl.Series | None = None
        self._unmatched = pl.Series(dtype=pl.UInt32)
        if ids:
            self._match(ids, options)

    @property
    def has_unmatched(self) -> bool:
        return bool(
            len(self._unmatched) or (self._matches is not None and self._matches.has_nulls())
        )

    @property
    def unmatched_truths(self) -> int:
        """How many rows of the truth have no prediction."""
        return len(self._unmatched)

    def check_labelled(self, column: str, options: Options) -> None:
        """Refuse blank labels in a truth file that holds only the sampled rows."""
        if self._matches is None or not self._matches.has_nulls():
            return
        labels = id_keys(whole_column(self._truth, column), self._truth.name)
        blank = (labels.fill_null("") == "").arg_true()
        if len(blank) and options.missing == "error":
            raise InputError(
                f"{self._truth.place(blank[0] + 1, column)}: column {quoted(column)} is empty "
                f"({counted(len(blank), 'row')} in all).\nLabel every row that was drawn, or pass "
                f"{option('missing', 'drop')} to leave them out."
            )
        if len(blank):
            text = f"Left out {counted(len(blank), 'drawn row')} with no actual label."
            self.warnings += (InputWarning("rows-left-out", text),)

    def mark_blanks(self, columns: Collection[str]) -> None:
        """Give these columns' empty cells as "", so that a null is a row without a match."""
        self._marked = columns

    def frames(self, columns: Sequence[str], numeric: Collection[str] = ()) -> Iterator[Frame]:
        own = [name for name in columns if name not in self.borrowed]
        theirs = {
            x: self._filled(x, self._column(x, x in numeric)) for x in columns if x not in own
        }
        own_numeric = [name for name in numeric if name not in self.borrowed]
        pieces = self._predictions.frames(own or self._predictions.columns[:1], own_numeric)
        frame, rows = None, 0
        for frame, before in numbered(pieces):
            rows = before + len(frame)
            if not self._ids and any(len(column) < rows for column in theirs.values()):
                rows += sum(map(len, pieces))
                break
            yield self._beside(frame, before, own, theirs)
        if self._ids is None:
            self._check_lengths(rows, theirs.values())
        elif frame is not None and (left := len(self._unmatched)):
            blanks = {name: as_series(name, frame[name]).clear(left) for name in own}
            if self._ids[0] in own:
                blanks[self._ids[0]] = whole_column(self._truth, self._ids[1])[self._unmatched]
            yield Columns(blanks | {n: each[self._unmatched] for n, each in theirs.items()}, left)

    def head(self) -> Frame:
        # Inference needs a sample of each column, so the two halves are not paired.
        ours, theirs = self._predictions.head(), self._truth.head()
        columns = {name: ours[name] for name in self._predictions.columns}
        columns |= {name: theirs[original] for name, original in self.borrowed.items()}
        return Columns(columns, len(ours))

    def place(self, row: int, column: str) -> str:
        matches = self._matches
        if matches is not None and row > len(matches):
            there = self._truth.place(self._unmatched[row - len(matches) - 1] + 1, column)
            return f"{there}, which has no match in {self.name}"
        if column not in self.borrowed:
            return self._predictions.place(row, column)
        match = row - 1 if matches is None else matches[row - 1]
        if match is None:
            here = self._predictions.place(row, column)
            return f"{here}, which has no match in {self._truth.name}"
        return self._truth.place(match + 1, self.borrowed[column])

    def _beside(
        self, frame: Frame, before: int, own: Sequence[str], theirs: dict[str, pl.Series]
    ) -> Frame:
        span = slice(before, before + len(frame))
        rows = span if self._matches is None else self._matches[span]
        borrowed = {name: column[rows] for name, column in theirs.items()}
        return Columns({x: self._filled(x, frame[x]) for x in own} | borrowed, len(frame))

    def _filled(self, name: str, column: Any) -> Any:
        if name not in self._marked:
            return column
        column = as_series(name, column)
        is_plain = column.has_nulls() and not column.dtype.is_nested()
        return column.cast(pl.String).fill_null("") if is_plain else column

    def _column(self, name: str, numeric: bool = False) -> pl.Series:
        if (name, numeric) not in self._loaded:
            self._loaded[name, numeric] = whole_column(self._truth, self.borrowed[name], numeric)
        return self._loaded[name, numeric]

    def _check_lengths(self, rows: int, columns: Collection[pl.Series]) -> None:
        for length in {len(column) for column in columns} - {rows}:
            raise InputError(
                f"{self.name} has {counted(rows, 'row')} and {self._truth.name} has {length:,}, "
                "so they cannot be paired by position.\n"
                f"Pair them by id with {option('id', 'NAME')}, or check that each has one header."
            )

    def _match(self, ids: tuple[str, str], options: Options) -> None:
        ours, theirs = _keys(self._predictions, ids[0]), _keys(self._truth, ids[1])
        rows = theirs.to_frame("id").with_row_index("row")
        matches = ours.to_frame("id").join(rows, on="id", how="left", maintain_order="left")["row"]
        unmatched = np.ones(len(theirs), bool)
        unmatched[matches.drop_nulls().to_numpy()] = False
        self._matches, self._unmatched = matches, pl.Series(unmatched).arg_true()
        self.predicted_rows = len(matches)
        if len(matches) and matches.null_count() == len(matches) and len(theirs):
            raise InputError(
                f"{self.name} and {self._truth.name} have no id in common: they start with "
                f"{quoted(ours[0])} and {quoted(theirs[0])}.\n"
                f"Name the column that pairs them with {option('id', 'NAME')}."
            )
        shared = len(matches) - matches.null_count()
        if 2 * shared < min(len(ours), len(theirs)):
            raise InputError(
                f"{self.name} and {self._truth.name} hold different rows: they share only "
                f"{counted(shared, 'id')}, of {len(ours):,} and {len(theirs):,}.\n"
                "Give the truth of the rows that were predicted, or name the column that pairs "
                f"them with {option('id', 'NAME')}."
            )
        sides = (
            (self._truth, theirs, self._unmatched, self._predictions),
            (self._predictions, ours, matches.is_null().arg_true(), self._truth),
        )
        for table, keys, lonely, other in sides:
            # Under strata, predictions without truth are the unlabelled rest.
            is_allowed = has_strata(self._truth, options) and table is self._predictions
            if options.missing == "error" and len(lonely) and not is_allowed:
                wrong = f", or {option('missing', 'wrong')} to count them as misses"
                raise InputError(
                    f"{table.place(lonely[0] + 1, keys.name)}: id {quoted(keys[lonely[0]])} is not "
                    f"in {other.name} ({counted(len(lonely), 'row')} in all).\n"
                    f"Pass {option('missing', 'drop')} to leave them out"
                    f"{wrong if table is self._truth else ''}."
                )


def _order_warning(folder: Table) -> InputWarning:
    return InputWarning(
        "order-lost",
        f"{folder.name} is partitioned, which changes the order of its rows, and they are paired "
        f"by position. Pair them by id with {option('id', 'NAME')}.",
    )


def _keys(table: Table, name: str) -> pl.Series:
    keys = id_keys(whole_column(table, name), table.name)
    check_ids(keys, table.place)
    return keys


_MARKS = {"0": 0.0, "1": 1.0, "false": 0.0, "true": 1.0}


def joined(predictions: Table, truth: Table, options: Options) -> tuple[Joined, dict[str, str]]:
    """The two as one table, and its columns for the roles `truth` and, if paired by it, `id`."""
    if predictions.remote or truth.remote:
        raise InputError(
            f"{option('truth_file')} is for local tables. Join the two on the cluster first."
        )
    predictions, truth, ids = _selected(predictions, truth, options)
    refuse_part_of_sample(truth if is_sample(truth, options) else predictions, options)
    if ids is None:
        predictions, truth, ids = index_ids(predictions, truth)
    keys = (*(ids[1:] if ids else matching(truth, ID)), truth.index_column)
    others = [name for name in truth.columns if name not in keys and as_written(name)]
    if len(others) > 1:
        others = [name for name in others if not is_mere_index(truth, name)]
    paired_by = {"id": ids[0]} if ids else {}
    if options.multilabel:
        table = Joined(predictions, truth, ids, options)
        table.truths = {x: own for x, own in table.borrowed.items() if own in others}
        return table, paired_by
    column = _truth_column(truth, others, options)
    if column is None:
        truth, column = _decoded(truth, others, predictions, options)
    table = Joined(predictions, truth, ids, options)
    name = next(name for name, original in table.borrowed.items() if original == column)
    if options.strata is not None and not is_sample(table, options):
        table.check_labelled(column, options)
    return table, {"truth": name} | paired_by


def _ids(predictions: Table, truth: Table, options: Options) -> tuple[str, str] | None:
    if options.id is not None:
        return given(predictions, "id", options.id), given(truth, "id", options.id)
    outputs = set(map(name_key, options.named("truth", "pred", "scores")))
    ours = [name for name in predictions.columns if name_key(name) not in outputs]
    return shared_id(predictions, ours, truth, truth.columns) if predictions.named else None


def _selected(
    predictions: Table, truth: Table, options: Options
) -> tuple[Table, Table, tuple[str, str] | None]:
    """Apply `where` to both tables, whichever has its columns, and find their id columns."""
    wholes, sides = (predictions, truth), [predictions, truth]
    for name in options.where:
        if not any(has_feature(table, name) for table in wholes):
            raise absent(predictions, "where", name)
    for at, table in enumerate(wholes):
        if own := {x: value for x, value in options.where.items() if has_feature(table, x)}:
            sides[at] = narrowed(table, rows_where(table, own), options)
    ids = _ids(sides[0], sides[1], options)
    if not options.where:
        return predictions, truth, ids
    if ids is None and len({sum(map(len, x.frames(x.columns[:1]))) for x in wholes}) == 1:
        predictions, truth, ids = index_ids(predictions, truth)
        wholes = predictions, truth
        if ids is None:
            both = np.logical_and.reduce([x.mask for x in sides if isinstance(x, Selected)])
            return narrowed(predictions, both, options), narrowed(truth, both, options), None
    if ids is None:
        return sides[0], sides[1], None
    # A row that one table leaves out goes from the other too.
    keys = [id_keys(whole_column(x, name), x.name) for x, name in zip(wholes, ids, strict=True)]
    masks = [
        x.mask if isinstance(x, Selected) else np.ones(len(own), bool)
        for x, own in zip(sides, keys, strict=True)
    ]
    gone = pl.concat(
        own.filter(~own.is_in(own.filter(mask).implode()))
        for own, mask in zip(keys, masks, strict=True)
    )
    predictions, truth = (
        narrowed(table, mask & ~own.is_in(gone.implode()).fill_null(False).to_numpy(), options)
        for table, own, mask in zip(wholes, keys, masks, strict=True)
    )
    return predictions, truth, ids


def _truth_column(truth: Table, others: Sequence[str], options: Options) -> str | None:
    if options.truth is not None:
        return given(truth, "truth", options.truth)
    if len(others) == 1:
        return sole(truth, "truth", others[0])
    return inferred(truth, "truth", TRUTH, others)


def _decoded(
    truth: Table, others: Sequence[str], predictions: Table, options: Options
) -> tuple[Table, str]:
    """A column of 0 and 1 for each class, as one column of labels."""
    head = truth.head()
    flags = [name for name in others if _are_flags(values_of(head[name]))]
    # Beside other columns, flags may be features, unless the predictions have them too.
    names = flags if flags == others else [name for name in flags if name in predictions.columns]
    if len(names) < 2:
        raise not_found(truth, "truth")
    cells = [encode(whole_column(truth, name), f"{truth.name}: {quoted(name)}") for name in names]
    marks = np.column_stack([np.array([*map(_mark, each.values)])[each.codes] for each in cells])
    for row in np.flatnonzero(marks.sum(axis=1) != 1)[:1].tolist():
        raise InputError(
            f"{truth.place(row + 1, names[0])}: the columns {listed(list(map(quoted, names)))} are "
            "not one-hot, with one 1 among zeros. For multi-label data, pass "
            f"{option('multilabel', True)}."
            f"\nIf one column holds the actual class, name it with {option('truth', 'NAME')}."
        )
    labels = _classes(names, predictions) if truth.named else one_hot_labels(len(names), options)
    actual = pl.Series(list(labels), strict=False).gather(marks.argmax(axis=1))
    name = distinct_names([*truth.columns, "truth"])[-1]
    plain = ComputedColumn(names[0], lambda column, before: actual.slice(before, len(column)))
    return WithColumns(truth, {name: plain}, f"{truth.name} is one-hot, and was decoded."), name


def _mark(cell: object) -> float:
    return _MARKS.get(clean_text(text_of(cell)).lower(), np.nan)


def _are_flags(cells: Sequence[object]) -> bool:
    return 2 * sum(_mark(cell) in (0, 1) for cell in cells) > len(cells)


def _classes(names: Sequence[str], predictions: Table) -> Sequence[Label]:
    """The columns' names, less a prefix such as `label_` that the predictions do not use."""
    used = {*predictions.columns, *labels_in(predictions.head(), predictions.columns)}
    prefix = re.sub(r"[^_.= ]*$", "", shared_start(names))
    if any(name in each for name in names for each in used) or prefix in names:
        prefix = ""
    labels = [name.removeprefix(prefix) for name in names]
    numbers = [number for number in map(as_integer, labels) if number is not None]
    return numbers if len(numbers) == len(labels) else labels
