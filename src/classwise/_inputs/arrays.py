"""Arrays as they come: columns, one-hot rows, masks and sequences become one flat batch."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from classwise._common.arrays import Array, Floats, code_type, spans, threaded
from classwise._common.errors import InputError, InputWarning, option
from classwise._common.words import counted
from classwise._inputs.batch import Batch, Origin, assemble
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
from classwise._inputs.grouping import Grouping
from classwise._inputs.label_sets import (
    SetReading,
    class_names,
    from_sparse,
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
from classwise._inputs.options import COLUMN_ROLES, SPLIT_ROLES, Options
from classwise._inputs.score_columns import named_classes
from classwise._inputs.sets import members_of
from classwise._inputs.tables.base import HEAD_ROWS, rows_of, values_of

ARRAY_ROLES = (*COLUMN_ROLES, *SPLIT_ROLES, "scores")

ONE_HOT = "is one-hot, and was decoded."
ONE_IMAGE = (
    "There is only one image or sequence, so there are no intervals: it does not show how much "
    "others would differ. Evaluate several together."
)
_BY_ELEMENT = "Every element of the arrays counts as a row."
BY_IMAGE_FACT = (
    "Each image or sequence along the first axis is a cluster, which the intervals allow for."
)
BY_IMAGE = f"{BY_IMAGE_FACT} cluster= gives other clusters."
_BY_SEQUENCE = (
    "Arrays of two axes are read as a sequence in each row. Pass a single image as mask[None]."
)
_THIRD_AXIS = "Give sequences a third axis, as in labels[:, None], and one image as mask[None]."
# Fewer sequences of 0 and 1 than this may each hold a single 1 by chance.
_TELLING_ROWS = 10


def array_batch(
    given: Mapping[str, Any],
    options: Options,
    *,
    sequences: bool | None = False,
    earlier: SetReading | None = None,
) -> tuple[Batch, Origin]:
    """Turn the arrays given to `evaluate` or `Tally.update` into one batch.

    `sequences` says whether 2-D truth and predictions hold a label in every element. With None they
    do, unless they are one-hot. `earlier` is how previous multi-label batches were read.
    """
    columns = set_columns(given) if options.multilabel else {}
    given = {**given, "by": _groups({**given, **columns}, options)}
    options.refuse_other_task(given)
    if "truth" in columns:
        given["scores"] = set_scores(given.get("scores"), shape_of(columns["truth"])[0])
    others = (x for x in ARRAY_ROLES if given.get(x) is not None and x not in columns)
    columns |= {role: as_column(given[role], role) for role in others}
    if "truth" not in columns or not columns.keys() & {"pred", "scores"}:
        raise InputError("Pass the actual labels, and predicted labels or scores= to judge.")
    refuse_shuffled_indexes(columns)
    index = columns["truth"].index if hasattr(columns["truth"], "iloc") else None
    names = column_names(columns["scores"]) if "scores" in columns else ()
    scores = as_numbers(columns.pop("scores"), "scores") if "scores" in columns else None
    notes: list[str] = []
    warnings: tuple[InputWarning, ...] = ()
    sets = None
    if options.multilabel:
        labels: dict[str, Any] = {
            role: columns[role] for role in ("truth", "pred") if role in columns
        }
        width = 0 if scores is None else math.prod(scores.shape[1:])
        coded, sets = coded_sets(labels, names, width, options, earlier)
        columns |= coded
    shape, images = shape_of(columns["truth"]), None
    if not sets and _is_grid(shape, columns, scores, sequences):
        if "pred" in columns:
            refuse_colours(np.asarray(columns["truth"]), np.asarray(columns["pred"]), options)
        warnings, index = _one_hot_masks(np.asarray(columns["truth"])), None
        scores = None if scores is None else _scores_by_element(scores, shape)
        columns = {role: _by_element(column, role, shape) for role, column in columns.items()}
        notes.append(_BY_ELEMENT)
        if "cluster" not in columns:
            codes = np.arange(shape[0], dtype=code_type(shape[0]))
            images = Coded(codes.repeat(math.prod(shape[1:])), range(shape[0]))
            notes.append(BY_IMAGE)
            notes += [_BY_SEQUENCE] * (len(shape) == 2 and "pred" in columns)
            notes += [ONE_IMAGE] * (shape[0] == 1)
    for role, column in columns.items():
        if len(shape_of(column)) != 1:
            if role in ("truth", "pred") and shape_of(column)[1:] > (1,):
                notes.append(f"{role} {ONE_HOT}")
            columns[role] = _vector(column, role, options)
    _check_lengths(columns if scores is None else {**columns, "scores": scores})
    if "id" in columns:
        columns["id"] = np.array(columns["id"], object if isinstance(columns["id"], list) else None)
    origin = Origin(
        score_columns=names,
        notes=tuple(notes),
        warnings=warnings,
        index=index,
        sets=sets,
        has_free_text=options.extracts,
    )
    fields = assemble(columns.get, _own_matrix(scores), origin)
    if images is not None:
        fields["design"]["cluster"] = images
    return Batch(**fields), origin


def by_columns(by: Any, rows: int) -> dict[str, Any] | None:
    """The columns by name, where `by` is a mapping, a table or a list of columns."""
    is_table = library_of(by) in ("pandas", "polars") and len(getattr(by, "columns", ())) > 1
    if isinstance(by, Mapping) or is_table:
        return {str(name): by[name] for name in getattr(by, "columns", by)}
    is_list = isinstance(by, list | tuple) and by and all(getattr(x, "ndim", 0) == 1 for x in by)
    if is_list and all(len(each) == rows != len(by) for each in by):
        return {f"by[{at}]": each for at, each in enumerate(by)}
    return None


def _groups(given: Mapping[str, Any], options: Options) -> Any:
    """One name for each row, where `by` is several columns or is to be cut into bins."""
    by: Any = given.get("by")
    parts = {} if by is None else by_columns(by, math.prod(shape_of(given["truth"])[:1]))
    if (parts is None or by is None) and options.bins is None:
        return by
    parts = {"by": by} if parts is None else parts
    columns = {name: as_column(each, name) for name, each in parts.items()}
    truth = {"truth": given["truth"] if options.multilabel else as_column(given["truth"], "truth")}
    refuse_shuffled_indexes(truth | columns)
    _check_lengths(truth | columns)

    def repeats() -> Any:
        counts = {"count": as_column(given["count"], "count")}
        _check_lengths(truth | counts)
        return as_numbers(counts["count"], "count").ravel()

    grouping = Grouping.of(
        columns,
        options.bins,
        lambda name: as_numbers(columns[name], name),
        None if given.get("count") is None else repeats,
    )
    coded = grouping.coded(columns.__getitem__, textual=False)
    return np.array(coded.values, object)[coded.codes]


def refuse_shuffled_indexes(columns: Mapping[str, Any]) -> None:
    indexes = [
        (role, column.index)
        for role, column in columns.items()
        if library_of(column) == "pandas" and hasattr(column, "index")
    ]
    for role, index in indexes[1:]:
        first_role, first = indexes[0]
        if is_shuffled(first, index):
            raise InputError(
                f"{first_role} and {role} have the same index in different orders, so their rows "
                f"could be paired in two ways. Pass {role}.loc[{first_role}.index] to pair by "
                f"index, or {role}.to_numpy() to pair by position."
            )


def is_shuffled(first: Any, second: Any) -> bool:
    """Whether two pandas indexes hold the same keys in different orders."""
    differ = len(first) == len(second) and not first.equals(second)
    return bool(differ and first.isin(second).all() and second.isin(first).all())


def _is_grid(
    shape: tuple[int, ...],
    columns: Mapping[str, Any],
    scores: Floats | None,
    sequences: bool | None,
) -> bool:
    if len(shape) < 2 or shape[1:] == (1,):
        return False
    if len(shape) > 2 or (scores is not None and scores.ndim > 2):
        return True
    if "pred" not in columns or shape_of(columns["pred"])[1:] <= (1,):
        return False
    if sequences is not None:
        return sequences
    truth, pred = np.asarray(columns["truth"]), np.asarray(columns["pred"])
    return not (_is_one_hot(truth, 1) or (len(pred) >= _TELLING_ROWS and _is_one_hot(pred, 1)))


def _is_one_hot(values: Array, axis: int) -> bool:
    if values.shape[axis] < 2 or not values.size:
        return False
    # One line along the axis settles nearly every array that is not.
    line = np.moveaxis(values, axis, -1)[(0,) * (values.ndim - 1)]
    return all(
        ((part == 0) | (part == 1)).all() and ((part == 1).sum(along) == 1).all()
        for part, along in ((line, 0), (values, axis))
    )


def _one_hot_masks(truth: Array) -> tuple[InputWarning, ...]:
    for axis in (1, -1) if truth.ndim > 2 else ():
        if truth.size >= _TELLING_ROWS * truth.shape[axis] and _is_one_hot(truth, axis):
            text = (
                f"truth looks one-hot along axis {axis}, but each 0 and 1 was counted as a label. "
                f"If that axis holds the classes, pass truth.argmax({axis}), and pred likewise."
            )
            return (InputWarning("one-hot-masks", text),)
    return ()


def _scores_by_element(scores: Floats, shape: tuple[int, ...]) -> Floats:
    if scores.shape == shape:
        return scores.reshape(-1)
    is_last, is_second = scores.shape[:-1] == shape, (scores.shape[0], *scores.shape[2:]) == shape
    if is_last == is_second:
        way = (
            "If it is the last, pass truth[:, None] and scores[:, None]; if it is the second, "
            "truth[..., None] and scores[..., None]."
            if is_last
            else "Give scores the shape of truth, with one more axis, the last or the second."
        )
        raise InputError(
            f"Cannot tell which axis of scores {scores.shape} holds the classes for truth {shape}. "
            + way
        )
    scores = scores if is_last else np.moveaxis(scores, 1, -1)
    return scores.reshape(-1, scores.shape[-1])


def _by_element(column: Any, role: str, shape: tuple[int, ...]) -> Array:
    """One value for each element; a value for each image or sequence is spread over its own."""
    values = np.asarray(column)
    if values.shape == shape[:1] and role not in ("truth", "pred"):
        return np.repeat(values, np.prod(shape[1:]))
    if values.squeeze().shape != tuple(size for size in shape if size != 1):
        raise InputError(f"truth has the shape {shape}, but {role} has {values.shape}.")
    return values.reshape(-1)


def _vector(column: Any, role: str, options: Options) -> Any:
    shape = shape_of(column)
    if shape[1:] == (1,):
        return (
            column.squeeze(axis=1) if library_of(column) == "pandas" else np.asarray(column)[:, 0]
        )
    if role not in ("truth", "pred") or len(shape) != 2:
        raise InputError(f"{role} takes one value for each row, but has the shape {shape}.")
    values = np.asarray(column)
    is_marked = values == 1
    if not (is_marked | (values == 0)).all():
        if values.dtype.kind == "f" and role == "pred":
            raise InputError(f"pred has the shape {shape}. Pass scores as {option('scores')}.")
        raise InputError(
            f"{role} has the shape {shape}, and is not one-hot. classwise does not evaluate "
            f"soft labels. For multi-label data, pass {option('multilabel', True)}. {_THIRD_AXIS}"
        )
    (unclear,) = np.nonzero(is_marked.sum(axis=1) != 1)
    if len(unclear):
        raise InputError(
            f"{role} is not one-hot: row {unclear[0] + 1} marks "
            f"{counted(is_marked[unclear[0]].sum(), 'class', 'classes')}. For multi-label data, "
            f"pass {option('multilabel', True)}. {_THIRD_AXIS}"
        )
    named: list[Sequence[Label]] = [column_names(column), options.score_classes, options.classes]
    labels = next((each for each in named if len(each) == shape[1]), None)
    places = is_marked.argmax(axis=1)
    return places if labels is None else np.array(labels, object)[places]


def _check_lengths(columns: Mapping[str, Any]) -> None:
    truth = columns["truth"]
    rows = truth.shape[0] if hasattr(truth, "tocsr") else len(truth)
    for role, column in columns.items():
        length = shape_of(column)[0] if shape_of(column) else 1
        if length != rows:
            raise InputError(f"truth has {counted(rows, 'row')}, but {role} has {length:,}.")


def _own_matrix(scores: Floats | None) -> Floats | None:
    if scores is None:
        return None
    if scores.ndim > 2 or scores.shape[1:] == (0,):
        raise InputError(
            f"scores has the shape {scores.shape}. It takes one row for each label, and one "
            "column for each class."
        )
    given = scores if scores.ndim == 2 else scores.reshape(-1, 1)
    own, parts = np.empty(given.shape, given.dtype), spans(len(given), len(given) // 8)
    threaded(lambda part: np.copyto(own[part], given[part]), parts, own.size // 8)
    return own


# Multi-label arrays: lists and sets, text, and indicator matrices, dense or sparse.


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
        if (found := from_sparse(column, labels)) is not None:
            return found
        column = as_column(column.tocsr(), role)
    values = column.to_numpy() if hasattr(column, "to_numpy") else np.asarray(column)
    return reading.from_matrix(role, values, labels, role, lambda row: f"Row {row + 1} of ")


# Masks that were read as colour images, whose channels would each count as a pixel.


_CHANNELS = (3, 4)
_SAMPLED = 1_000_000
# Fewer pixels than this may be alike in all channels by chance.
_TELLING_PIXELS = 100


def refuse_colours(truth: Array, pred: Array, options: Options) -> None:
    """Refuse RGB masks. A volume may be three wide too, so the values must look like colours."""
    if truth.ndim < 3 or truth.shape != pred.shape or not truth.size or options.classes:
        return
    if not {truth.dtype.kind, pred.dtype.kind} <= set("iuf"):
        return
    for axis in (-1, 1) if truth.ndim == 4 else (-1,):
        if truth.shape[axis] not in _CHANNELS:
            continue
        step = 1 + truth.size // _SAMPLED
        actual, predicted = (
            np.moveaxis(each[::step], axis, -1).reshape(-1, truth.shape[axis])
            for each in (truth, pred)
        )
        if _is_palette(actual, options) or (truth.ndim > 3 and _is_grey(actual, predicted)):
            moved = "mask" if axis == -1 else "np.moveaxis(mask, 1, -1)"
            raise InputError(
                f"The masks have the shape {truth.shape}, and axis {axis} seems to hold colour "
                "channels, each of which would count as a pixel. Give each pixel one label, as "
                f"{moved}[..., :3] @ [65536, 256, 1] does.\nIf every element is a label, list "
                f"the labels with {option('classes')}."
            )


def _is_palette(pixels: Array, options: Options) -> bool:
    """Whether the values spread over 0 to 255 as colours do. Class ids count up from 0."""
    values = [x for x in np.unique(pixels).tolist() if not {x, f"{x:g}"} & set(options.ignore)]
    if not values or values[0] < 0 or values[-1] > 255:
        return False
    inner = [x for x in values if 0 < x < 255]
    if not inner:
        return bool(values[-1] == 255)
    return bool(np.median(inner) >= max(32, len(inner)))


def _is_grey(actual: Array, predicted: Array) -> bool:
    is_telling = len(actual) >= _TELLING_PIXELS and np.ptp(actual[:, 0]) > 0
    return bool(is_telling and all((x[:, 1:3] == x[:, :1]).all() for x in (actual, predicted)))
