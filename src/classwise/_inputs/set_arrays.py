"""Multi-label arrays: lists and sets, text, and indicator matrices, dense or sparse."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from classwise._common.errors import InputError, option
from classwise._inputs.coding import Coded
from classwise._inputs.columns.names import class_families
from classwise._inputs.containers import (
    as_column,
    column_names,
    is_collection,
    library_of,
    shape_of,
)
from classwise._inputs.label_sets import (
    SetReading,
    class_names,
    from_marks,
    from_places,
    labels_among,
    marks_of,
    places_of,
    refuse_other_classes,
    score_classes,
    thresholds_for,
    unnamed_classes,
)
from classwise._inputs.labels import Label
from classwise._inputs.options import Options
from classwise._inputs.score_names import named_classes
from classwise._inputs.set_notation import mark
from classwise._inputs.sets import members_of
from classwise._inputs.tables.base import HEAD_ROWS, rows_of, values_of


def set_columns(given: Mapping[str, Any]) -> dict[str, Any]:
    """The truth and any predictions. Unlike other arguments, a list of lists stays one."""
    found = {role: given[role] for role in ("truth", "pred") if given.get(role) is not None}
    found |= {
        role: list(each) for role, each in found.items() if isinstance(each, tuple | Iterator)
    }
    return {
        role: each if hasattr(each, "tocsr") or isinstance(each, list) else _column(each, role)
        for role, each in found.items()
    }


def coded_sets(
    columns: Mapping[str, Any],
    score_names: Sequence[str],
    width: int,
    options: Options,
    earlier: SetReading | None = None,
) -> tuple[dict[str, Coded], SetReading]:
    """`width` is the number of scores, and `earlier` how the batches before were read."""
    heads = {
        role: (values_of(rows_of(each, slice(50 * HEAD_ROWS))), role)
        for role, each in columns.items()
        if not shape_of(each)[1:]
    }
    reading = SetReading(earlier.notations if earlier else {}, places=options.classes)
    reading, items = replace(reading, score_classes=tuple(range(width))).after(heads, options)
    listed = [*options.classes, *labels_among(items, reading)]
    names = {
        role: _bare(column_names(each), role, listed) if shape_of(each)[1:] else ()
        for role, each in columns.items()
    }
    stated = [names["truth"], options.classes, places_of(options), names.get("pred", ())]
    stated.append(score_labels := _bare(score_names, "scores", [*listed, *names["truth"]]))
    reading = replace(reading, places=tuple(next(filter(None, stated), ())))
    if names["truth"] and names.get("pred"):
        names["pred"] = _named(names["pred"], names["truth"])
    coded = {
        role: _coded(each, role, [names[role], *stated], reading) for role, each in columns.items()
    }
    truth = coded["truth"]
    refuse_other_classes(truth.order, coded["pred"].order if "pred" in coded else (), options)
    if not width:
        return coded, reading
    labels = truth.order or options.classes or tuple(members_of(truth))
    known = [options.score_classes, _named(score_labels, labels), truth.order, options.classes]
    if earlier and not any(known) and set(labels) <= set(earlier.score_classes):
        known.append(earlier.score_classes)
    classes, thresholds = score_classes(width, known, labels), tuple[float, ...]()
    if "pred" not in coded or options.threshold is not None:
        refuse_other_classes(truth.order, classes, options, "score_classes")
        thresholds = thresholds_for(classes, options)
    return coded, replace(reading, score_classes=classes, thresholds=thresholds)


def _column(given: Any, role: str) -> Any:
    """A table of one column is that column, unless it holds one class's 0 and 1."""
    column = as_column(given, role)
    if shape_of(column)[1:] != (1,):
        return column
    only = column[0] if library_of(column) == "pyarrow" else getattr(column, "iloc", column)[:, 0]
    cells = values_of(rows_of(only, slice(HEAD_ROWS)))
    is_sets = any(is_collection(x) or (isinstance(x, str) and mark(x) > 1) for x in cells)
    return only if is_sets else column


def _bare(names: Sequence[str], role: str, labels: Sequence[Label]) -> tuple[Label, ...]:
    """Without a word such as `true_` that they all have, unless the `labels` have it too."""
    whole = [x for x in class_families(names, role) if len(x) == len(names)]
    is_kept = not whole or not set(names).isdisjoint(labels)
    return class_names(names if is_kept else [*whole[0].values()], labels, textual=False)


def _named(names: Sequence[Label], labels: Sequence[Label]) -> tuple[Label, ...]:
    """The classes of named columns, less a prefix such as `p_` that the labels lack."""
    found = named_classes([*map(str, names)], [*map(str, labels)]) or names
    return class_names(found, labels, textual=False)


def _coded(column: Any, role: str, known: Sequence[Sequence[Label]], reading: SetReading) -> Coded:
    shape = shape_of(column)
    if len(shape) == 1:
        return reading.coded(role, column, role)
    if len(shape) > 2:
        raise InputError(
            f"{role} has the shape {shape}. Under {option('multilabel', True)} it takes a set of "
            "labels for each row, or a column of 0 and 1 for each class."
        )
    labels = unnamed_classes(shape[1], known, role)
    if not hasattr(column, "tocsr"):
        values = column.to_numpy() if hasattr(column, "to_numpy") else np.asarray(column)
        return from_marks(marks_of(values, role, lambda row: f"Row {row + 1} of "), labels)
    matrix = column.tocsr(copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    marks_of(matrix.data, role, lambda _: "")
    return from_places(matrix.indptr, matrix.indices, labels)
