"""Arrays as they come: columns, one-hot rows, masks and sequences become one flat batch."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from classwise._common.arrays import Array, Floats
from classwise._common.errors import InputError, option
from classwise._common.words import counted
from classwise._inputs.batch import Batch, Origin, assemble
from classwise._inputs.containers import as_column, as_numbers, column_names, library_of, shape_of
from classwise._inputs.labels import Label
from classwise._inputs.options import COLUMN_ROLES, Options

ARRAY_ROLES = (*COLUMN_ROLES, "scores")


def array_batch(
    given: Mapping[str, Any], options: Options, *, any_shape: bool = False
) -> tuple[Batch, Origin]:
    """With `any_shape`, truth and predictions of one shape hold a label in every element."""
    columns = {
        role: as_column(given[role], role) for role in ARRAY_ROLES if given.get(role) is not None
    }
    if "truth" not in columns or not columns.keys() & {"pred", "scores"}:
        raise InputError("Pass the actual labels, and predicted labels or scores= to judge.")
    refuse_shuffled_indexes(columns)
    index = columns["truth"].index if hasattr(columns["truth"], "iloc") and not any_shape else None
    names = column_names(columns["scores"]) if "scores" in columns else ()
    scores = as_numbers(columns.pop("scores"), "scores") if "scores" in columns else None
    notes = []
    shape = shape_of(columns["truth"])
    if _is_grid(shape, columns, scores, any_shape):
        scores = None if scores is None else _scores_by_element(scores, shape)
        columns = {role: _by_element(column, role, shape) for role, column in columns.items()}
        notes.append("Every element of the arrays counts as a row.")
    for role, column in columns.items():
        if len(shape_of(column)) != 1:
            if role in ("truth", "pred") and shape_of(column)[1:] > (1,):
                notes.append(f"{role} is one-hot, and was decoded.")
            columns[role] = _vector(column, role, options)
    _check_lengths(columns if scores is None else {**columns, "scores": scores})
    if "id" in columns:
        columns["id"] = np.array(columns["id"], object if isinstance(columns["id"], list) else None)
    origin = Origin(score_columns=names, notes=tuple(notes), index=index)
    return Batch(**assemble(columns.get, _own_matrix(scores), origin)), origin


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
    shape: tuple[int, ...], columns: Mapping[str, Any], scores: Floats | None, any_shape: bool
) -> bool:
    if len(shape) < 2 or shape[1:] == (1,):
        return False
    if len(shape) > 2 or (scores is not None and scores.ndim > 2):
        return True
    return any_shape and "pred" in columns and shape_of(columns["pred"])[1:] > (1,)


def _scores_by_element(scores: Floats, shape: tuple[int, ...]) -> Floats:
    if scores.shape == shape:
        return scores.reshape(-1)
    is_last, is_second = scores.shape[:-1] == shape, (scores.shape[0], *scores.shape[2:]) == shape
    if is_last == is_second and (not is_last or scores.ndim > 3):
        raise InputError(
            f"Cannot tell which axis of scores {scores.shape} holds the classes for truth {shape}. "
            "Flatten truth, and give scores one row for each of its elements."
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
            "multi-label data or soft labels. Flatten masks or sequences with .ravel()."
        )
    (unclear,) = np.nonzero(is_marked.sum(axis=1) != 1)
    if len(unclear):
        raise InputError(
            f"{role} is not one-hot: row {unclear[0] + 1} marks "
            f"{counted(is_marked[unclear[0]].sum(), 'class', 'classes')}. classwise does not "
            "evaluate multi-label data. Flatten masks with .ravel()."
        )
    named: list[Sequence[Label]] = [column_names(column), options.score_classes, options.classes]
    labels = next((each for each in named if len(each) == shape[1]), None)
    places = is_marked.argmax(axis=1)
    return places if labels is None else np.array(labels, object)[places]


def _check_lengths(columns: Mapping[str, Any]) -> None:
    rows = len(columns["truth"])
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
    return np.array(scores if scores.ndim == 2 else scores.reshape(-1, 1), order="C")
