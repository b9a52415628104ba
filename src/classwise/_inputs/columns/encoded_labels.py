"""Encoded labels in a table: one-hot, lists of one, ordered categories or Spark's indexes."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from classwise._common.errors import InputError, InputWarning, option
from classwise._common.words import counted, listed, quoted
from classwise._inputs.batch import Layout
from classwise._inputs.coding import multi_label
from classwise._inputs.containers import as_numbers, is_collection
from classwise._inputs.labels import Label, as_label, as_number, text_of
from classwise._inputs.options import Options
from classwise._inputs.tables.base import Table, values_of
from classwise._inputs.tables.derived import ComputedColumn, WithColumns
from classwise._inputs.tables.memory import as_series

# A list as Python and JSON write it: an item needs quotes, or "[invalid]" would be one.
_ITEM = r"""'[^'\\]*'|"[^"\\]*"|-?\d+(?:\.0+)?|[Tt]rue|[Ff]alse"""
_ONE_ITEM = rf"^\s*\[\s*({_ITEM})\s*\]\s*$"
_ITEMS = rf"^\s*\[\s*(?:{_ITEM})(?:\s*,?\s*(?:{_ITEM}))+\s*\]\s*$"
_MARKS = re.compile(r"\s*\[\s*[01](\.0*)?([,\s]+[01](\.0*)?)+\s*\]\s*")


def with_plain_labels(table: Table, layout: Layout, options: Options) -> tuple[Table, Layout]:
    """The table with one plain label a row in the truth and the predictions."""
    if table.remote:
        return table, layout
    head = table.head()
    for name in filter(None, (layout.truth, layout.pred)):
        cells = [cell for cell in values_of(head[name]) if is_collection(cell) or text_of(cell)]
        subject = f"Column {quoted(name)}"
        if cells and all(isinstance(cell, str) and re.match(_ONE_ITEM, cell) for cell in cells):
            plain = ComputedColumn(
                name, partial(_only_items, f"{table.name}: column {quoted(name)}")
            )
            table = WithColumns(table, {name: plain}, f"{subject} holds lists of one label each.")
        elif width := _one_hot_width(cells):
            plain = ComputedColumn(
                name, partial(_marked, table, name, one_hot_labels(width, options))
            )
            table = WithColumns(table, {name: plain}, f"{subject} is one-hot, and was decoded.")
    table, layout = without_indexer(table, layout, options)
    return table, _in_order(table, layout, options)


def one_hot_labels(width: int, options: Options) -> Sequence[Label]:
    """The labels of one-hot positions: 0, 1, 2, unless the options name as many classes."""
    places = range(width)
    for labels in () if options.rename else (options.score_classes, options.classes):
        if len(labels) == width and set(map(text_of, labels)) != set(map(str, places)):
            return labels
    return places


def _only_items(subject: str, column: Any, _before: int) -> Any:
    text = as_series("", column).cast(str)
    items = text.str.extract(_ONE_ITEM)
    if (is_several := items.is_null() & text.str.contains(_ITEMS)).any():
        raise multi_label(subject, text.filter(is_several)[0])
    return items.str.replace(r"""^['"](.*)['"]$""", "$1").fill_null(text)


def _marks(cell: Any) -> Any:
    is_text = isinstance(cell, str) and _MARKS.fullmatch(cell)
    return [float(each) for each in re.findall(r"[01](?:\.0*)?", cell)] if is_text else cell


def _one_hot_width(cells: Sequence[Any]) -> int:
    """The length of the rows if they are all one-hot, and otherwise 0."""
    width = 0
    for row in map(_marks, cells):
        if not isinstance(row, list | tuple | np.ndarray) or any(map(is_collection, row)):
            return 0
        marks = [each for each in row if each != 0]
        if marks != [1] or len(row) < 2 or width not in (0, len(row)):
            return 0
        width = len(row)
    return width


def _marked(table: Table, name: str, labels: Sequence[Label], column: Any, before: int) -> Any:
    if any(isinstance(cell, str) for cell in values_of(column[:1])) or table.textual:
        cells = (
            _marks(cell) if is_collection(cell) or cell else None for cell in values_of(column)
        )
        column = np.fromiter(cells, object, len(column))
    elif isinstance(column, list):
        column = np.fromiter(column, object, len(column))
    rows = as_numbers(column, f"{table.name}: column {quoted(name)}").reshape(len(column), -1)
    is_empty = np.isnan(rows).all(axis=1)
    counts = np.count_nonzero(rows, axis=1)
    is_one_hot = (counts == 1) & (rows.sum(axis=1) == 1) & (rows.shape[1] == len(labels))
    for row in np.flatnonzero(~is_one_hot & ~is_empty)[:1].tolist():
        raise InputError(
            f"{table.place(before + row + 1, name)}: column {quoted(name)} is not one-hot: it "
            f"marks {counted(counts[row], 'class', 'classes')} of {rows.shape[1]}. classwise "
            f"does not evaluate soft labels. For multi-label data, pass "
            f"{option('multilabel', True)}."
        )
    places = np.where(is_empty, len(labels), rows.argmax(axis=1))
    if isinstance(labels, range) and not is_empty.any():
        return places
    return np.array([*labels, None], object)[places]


def _in_order(table: Table, layout: Layout, options: Options) -> Layout:
    """The layout with the order that a file gives the truth's categories."""
    if layout.truth not in table.orders or options.classes:
        return layout
    order = table.orders[layout.truth]
    if order is not None:
        labels = (label for label in map(as_label, order) if label is not None)
        return replace(layout, order=tuple(labels))
    if not any(isinstance(cell, str) for cell in values_of(table.head()[layout.truth])):
        return layout
    text = (
        f"Column {quoted(layout.truth)} holds ordered categories, whose order cannot be read "
        f"without PyArrow. Install it, or give the order with {option('classes')}."
    )
    return replace(layout, warnings=(*layout.warnings, InputWarning("order-lost", text, "input")))


# Spark's StringIndexer numbers the classes by frequency, and a model answers in those numbers.
#
# The order is in the indexed column's metadata, on a cluster and in the files that Spark writes.


# The last number under handleInvalid="keep", for labels that the indexer never saw.
_UNSEEN = "__unknown"


def typed_labels(texts: Sequence[str], kind: type) -> list[Label]:
    """Parse the indexer's labels as bool, float or str. Empty if they are not of that type."""

    def typed(text: str) -> Label | None:
        if kind is str or text == _UNSEEN:
            return text
        return (
            {"true": True, "false": False}.get(text) if kind is bool else as_label(as_number(text))
        )

    labels = [label for label in map(typed, texts) if label is not None]
    return labels if len(labels) == len(texts) and seen(labels) else []


def seen(labels: Sequence[Label]) -> list[Label]:
    """The labels that the indexer was fitted on."""
    return [each for each in labels if each != _UNSEEN]


def without_indexer(table: Table, layout: Layout, options: Options) -> tuple[Table, Layout]:
    """A local table, with the model's answers and scores named by the labels."""
    numbered = table.indexed_labels
    others = [name for name in numbered if numbered[name] and name in table.columns]
    if layout.truth in numbered:
        return table, layout
    found = ((name, _labels_behind(table, name, layout.truth)) for name in others)
    indexed, labels = next((each for each in found if each[1]), ("", []))
    computed, scores = {}, layout.scores
    if labels and layout.pred and layout.pred in numbered and not options.rename_pred:
        computed[layout.pred] = ComputedColumn(
            layout.pred, lambda column, _: _named(column, labels)
        )
    if labels and len(scores) == 1 and scores[0].endswith(".values") and not options.score_classes:
        vector = scores[0]
        if all(row is None or len(row) == len(labels) for row in values_of(table.head()[vector])):
            scores = tuple(f"{vector.removesuffix('values')}{label}" for label in labels)
            for at, name in enumerate(scores):
                computed[name] = ComputedColumn(vector, partial(_entry, at), numeric=True)
    if not computed:
        return table, layout
    note = (
        f"The model numbers the classes as column {quoted(indexed)} does: from 0, they are "
        f"{listed(list(map(quoted, labels)))}."
    )
    is_named = layout.scores_named or scores != layout.scores
    layout = replace(layout, scores=scores, scores_named=is_named, notes=(*layout.notes, note))
    return WithColumns(table, computed), layout


def _labels_behind(table: Table, indexed: str, truth: str) -> list[Label]:
    """The labels that a column's numbers stand for, as the truth has them, if it is the truth."""
    import polars as pl

    labels: list[Label] = []
    for frame in table.frames([indexed, truth]):
        actual = as_series(truth, frame[truth])
        kind = bool if actual.dtype == pl.Boolean else float if actual.dtype.is_numeric() else str
        labels = typed_labels(table.indexed_labels[indexed], kind)
        if actual.dtype.is_nested() or not labels:
            return []
        actual = actual.cast(kind)
        known = pl.Series(seen(labels), dtype=actual.dtype, strict=False)
        meant = _named(frame[indexed], labels).cast(kind)
        is_known = as_series(indexed, frame[indexed]).is_not_null() & actual.is_not_null()
        if (meant.ne_missing(actual) & is_known & actual.is_in(known.implode())).any():
            return []
        if not (meant == actual).any() and is_known.any():
            return []
    return labels


def _named(column: Any, labels: Sequence[Label]) -> Any:
    import polars as pl

    # The indexer's text for unseen labels cannot share a column with numbers, so it becomes null.
    known = labels if isinstance(labels[0], str) else seen(labels)
    kind = pl.Float64 if float in map(type, known) else None
    places, named = list(map(float, range(len(known)))), pl.Series(known, dtype=kind, strict=False)
    return column.cast(pl.Float64).replace_strict(places, named, default=None)


def _entry(at: int, column: Any, _before: int) -> Any:
    return column.list.get(at, null_on_oob=True)
