"""Spark's StringIndexer numbers the classes by frequency, and a model answers in those numbers.

The order is in the metadata of the indexed column, on a cluster and in the files that Spark writes.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from classwise._common.words import listed, quoted
from classwise._inputs.labels import Label, as_label, as_number
from classwise._inputs.layout import Layout
from classwise._inputs.options import Options
from classwise._inputs.tables.base import Table, values_of
from classwise._inputs.tables.computed_columns import ComputedColumn, WithColumns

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

    from classwise._inputs.tables.memory import as_series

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
