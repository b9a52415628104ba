"""Labels that a table encodes: one-hot, in lists of one, or as ordered categories."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from classwise._common.errors import InputError, InputWarning, option
from classwise._common.words import counted, quoted
from classwise._inputs.coding import multi_label
from classwise._inputs.columns.string_indexer import without_indexer
from classwise._inputs.containers import as_numbers, is_collection
from classwise._inputs.labels import Label, as_label, text_of
from classwise._inputs.layout import Layout
from classwise._inputs.options import Options
from classwise._inputs.tables.base import Table, values_of
from classwise._inputs.tables.computed_columns import ComputedColumn, WithColumns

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
    from classwise._inputs.tables.memory import as_series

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
