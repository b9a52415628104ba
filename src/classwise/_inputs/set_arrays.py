"""Multi-label arrays: lists and sets, text, and indicator matrices, dense or sparse."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from classwise._common.errors import InputError, option
from classwise._common.words import quoted
from classwise._inputs.coding import Coded
from classwise._inputs.columns.names import class_columns
from classwise._inputs.containers import as_column, column_names, is_collection, shape_of
from classwise._inputs.label_sets import (
    SetReading,
    class_names,
    from_marks,
    from_places,
    marks_of,
    refuse_other_classes,
    separator_in,
    thresholds_for,
    unnamed_classes,
)
from classwise._inputs.labels import Label, as_integer
from classwise._inputs.options import Options
from classwise._inputs.score_names import named_classes
from classwise._inputs.sets import members_of
from classwise._inputs.tables.base import HEAD_ROWS, rows_of, values_of


def set_columns(given: Mapping[str, Any]) -> dict[str, Any]:
    """The truth and any predictions. Unlike other arguments, a list of lists stays one."""
    found = {role: given[role] for role in ("truth", "pred") if given.get(role) is not None}
    found |= {
        role: list(each) for role, each in found.items() if isinstance(each, tuple | Iterator)
    }
    return {
        role: each if hasattr(each, "tocsr") or isinstance(each, list) else as_column(each, role)
        for role, each in found.items()
    }


def coded_sets(
    columns: Mapping[str, Any], score_names: Sequence[str], width: int, options: Options
) -> tuple[dict[str, Coded], SetReading]:
    """`width` is the number of scores."""
    names = {
        role: _bare(column_names(each), role) if shape_of(each)[1:] else ()
        for role, each in columns.items()
    }
    stated = [names["truth"], options.classes, options.score_classes, names.get("pred", ())]
    stated.append(score_labels := _bare(score_names, "scores"))
    texts = (
        values_of(rows_of(x, slice(50 * HEAD_ROWS)))
        for x in columns.values()
        if not shape_of(x)[1:]
    )
    separator = options.label_separator or separator_in(x for cells in texts for x in cells)
    reading = SetReading(separator, places=tuple(next(filter(None, stated), ())))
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
    if not any(known) and any(as_integer(each) is None for each in labels):
        raise InputError(f"Say which class each score belongs to, with {option('score_classes')}.")
    classes = unnamed_classes(width, known, "scores")
    is_cut = "pred" not in coded or options.threshold is not None
    thresholds = thresholds_for(classes, options) if is_cut else ()
    return coded, replace(reading, score_classes=classes, thresholds=thresholds)


def _bare(names: Sequence[str], role: str) -> tuple[Label, ...]:
    """Without a word such as `true_` that they all have."""
    found = class_columns(names, role)
    return class_names([*found.values()] if len(found) == len(names) else names, textual=False)


def _named(names: Sequence[Label], labels: Sequence[Label]) -> tuple[Label, ...]:
    """The classes of named columns, less a prefix such as `p_` that the labels lack."""
    found = named_classes([*map(str, names)], [*map(str, labels)]) or names
    by_name = {str(label): label for label in labels}
    return tuple(by_name.get(str(x), x) for x in class_names(found, textual=False))


def _coded(column: Any, role: str, known: Sequence[Sequence[Label]], reading: SetReading) -> Coded:
    shape = shape_of(column)
    if len(shape) == 1:
        return reading.coded(column, role)
    if len(shape) > 2:
        raise InputError(
            f"{role} has the shape {shape}. Under {option('multilabel', True)} it takes a set of "
            "labels for each row, or a column of 0 and 1 for each class."
        )
    labels = unnamed_classes(shape[1], known, role)
    if not hasattr(column, "tocsr"):
        values = column.to_numpy() if hasattr(column, "to_numpy") else np.asarray(column)
        if values.dtype.kind in "OU" and values.size and is_collection(values.flat[0]):
            raise InputError(f"{role} holds {quoted(values.flat[0])}. Pass that column alone.")
        return from_marks(marks_of(values, role, lambda row: f"Row {row + 1} of "), labels)
    matrix = column.tocsr(copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    marks_of(matrix.data, role, lambda _: "")
    return from_places(matrix.indptr, matrix.indices, labels)
