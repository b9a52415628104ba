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
    as_numbers,
    as_sparse,
    column_names,
    is_collection,
    library_of,
    shape_of,
)
from classwise._inputs.label_sets import (
    SetReading,
    class_names,
    from_places,
    indicator_classes,
    is_among,
    labels_among,
    mark,
    places_of,
    refuse_other_classes,
    score_classes,
    thresholds_for,
    unnamed_classes,
)
from classwise._inputs.labels import Label
from classwise._inputs.options import Options
from classwise._inputs.score_columns import named_classes
from classwise._inputs.sets import members_of
from classwise._inputs.tables.base import HEAD_ROWS, rows_of, values_of


def set_columns(given: Mapping[str, Any]) -> dict[str, Any]:
    """The truth and any predictions. Unlike other arguments, a list of lists stays one."""
    found = {role: given[role] for role in ("truth", "pred") if given.get(role) is not None}
    found |= {
        role: list(each) for role, each in found.items() if isinstance(each, tuple | Iterator)
    }
    found = {role: as_sparse(each) for role, each in found.items()}
    return {
        role: each if hasattr(each, "tocsr") or isinstance(each, list) else _column(each, role)
        for role, each in found.items()
    }


def set_scores(scores: Any, rows: int) -> Any:
    """A column for each label, where `predict_proba` gave a list with a table for each label."""
    is_list = isinstance(scores, list | tuple) or len(getattr(scores, "shape", ())) == 3
    if not (is_list and len(scores) and getattr(scores[0], "shape", ())[:-1] == (rows,)):
        return scores
    tables = [as_numbers(as_column(each, "scores"), "scores") for each in scores]
    for at, table in enumerate(tables):
        if table.shape != (rows, 2):
            raise InputError(
                f"scores[{at}] has the shape {table.shape}, so it does not show which column is "
                "the probability of a 1. Pass a column for each label, or call evaluate_model, "
                "which reads the model's classes_."
            )
    return np.column_stack([table[:, 1] for table in tables])


def coded_sets(
    columns: Mapping[str, Any],
    score_names: Sequence[str],
    width: int,
    options: Options,
    earlier: SetReading | None = None,
) -> tuple[dict[str, Coded], SetReading]:
    """Code multi-label arrays. `width` is the number of scores; `earlier` read prior batches."""
    heads = {
        role: (values_of(rows_of(each, slice(50 * HEAD_ROWS))), role)
        for role, each in columns.items()
        if not shape_of(each)[1:]
    }
    reading = SetReading(earlier.notations if earlier else {}, places=options.classes).under(
        options
    )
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
    truth = _coded(columns["truth"], "truth", stated, reading)
    coded = {"truth": truth}
    labels = truth.order or options.classes
    labels = labels or tuple(x for x in members_of(truth) if not is_among(x, options.ignore))
    if "pred" in columns:
        coded["pred"] = _coded(columns["pred"], "pred", [names["pred"], *stated], reading)
        if coded["pred"].order and not (truth.order or reading.places):
            # The labels of earlier batches keep the columns' classes from changing.
            before = earlier.places if earlier else ()
            places = indicator_classes(len(coded["pred"].order), {*before, *labels}, "pred")
            if places != coded["pred"].order:
                coded["pred"] = _coded(
                    columns["pred"], "pred", [places], replace(reading, places=places)
                )
            reading = replace(reading, places=places)
    refuse_other_classes(truth.order, coded["pred"].order if "pred" in coded else (), options)
    if not width:
        return coded, reading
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
    """Column names as classes, without a shared word such as `true_` that `labels` lack."""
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
    if hasattr(column, "tocsr"):
        matrix = column.tocsr(copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        if (matrix.data == 1).all():
            return from_places(matrix.indptr, matrix.indices, labels)
        column = as_column(matrix, role)
    values = column.to_numpy() if hasattr(column, "to_numpy") else np.asarray(column)
    return reading.from_matrix(role, values, labels, role, lambda row: f"Row {row + 1} of ")
