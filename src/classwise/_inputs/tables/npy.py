"""NumPy's .npy files, mapped into memory and never unpickled."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from math import prod
from tokenize import TokenError
from typing import Any

import numpy as np

from classwise._common.arrays import Array
from classwise._common.errors import InputError, option
from classwise._inputs.arrays import refuse_colours
from classwise._inputs.options import Options
from classwise._inputs.tables.base import Frame, LazyColumn, Table
from classwise._inputs.tables.files import File
from classwise._inputs.tables.memory import InMemory


class MemoryMapped(InMemory):
    # The whole of a file's plain array, which may turn out to hold masks or sequences.
    array: Array | None = None

    def __init__(
        self, name: str, columns: Iterable[tuple[object, Any]], files: Sequence[File]
    ) -> None:
        super().__init__(name, columns)
        self.files = files

    def frames(self, columns: Sequence[str], numeric: Collection[str] = ()) -> Iterator[Frame]:
        with ExitStack() as stack:
            for file in self.files:
                stack.enter_context(file.reading())
            yield from super().frames(columns, numeric)

    def _piece(self, name: str, span: slice) -> Array:
        # A copy, so that nothing kept in a result points into the file.
        piece = super()._piece(name, span)
        return np.array(piece, piece.dtype.newbyteorder("="), order="C")


def open_npy(file: File, options: Options) -> Table:
    array = load_array(file, any_shape=options.truth_file is not None)
    if array.dtype.names:
        table = MemoryMapped(file.name, ((name, array[name]) for name in array.dtype.names), [file])
    else:
        # On its own a grid must hold the truth too, so it is a table. Otherwise it is scores.
        is_table = array.ndim == 2 and (options.truth_file is None or array.shape[1] == 1)
        table = MemoryMapped(file.name, enumerate(array.T if is_table else [array], 1), [file])
        table.named, table.array = False, array
    return table


def load_array(file: File, *, any_shape: bool = False) -> Array:
    with file.reading("an array of numbers or text", ValueError, SyntaxError, TokenError):
        array: Array = np.lib.format.open_memmap(file.path, mode="r")
    if not array.ndim or (array.ndim > 2 and (array.dtype.names or not any_shape)):
        raise InputError(
            f"{file.name} holds an array of shape {array.shape}. "
            "Expected one label, or one row of scores, for each example.\n"
            f"For masks or sequences, give the truth's .npy file as {option('truth_file')}."
        )
    for field in map(array.__getitem__, array.dtype.names) if array.dtype.names else [array]:
        if field.dtype.kind == "U":
            with file.reading("an array of text", UnicodeError):
                field.astype(field.dtype.newbyteorder("<")).tobytes().decode("utf-32-le")
    return array


# Masks or sequences in two .npy files, as a table with a row for each element.


CLUSTER = "image or sequence"


def elements(predictions: Table, truth: Table, options: Options) -> Table | None:
    """Two .npy files of masks as a table with a row for each element. None for other input.

    Its columns are "truth", "pred" or "scores", and `CLUSTER`.
    """
    arrays = [
        table.array if isinstance(table, MemoryMapped) else None for table in (predictions, truth)
    ]
    ours, theirs = arrays
    if ours is None or theirs is None or not _are_masks(ours, theirs, truth.name):
        for table, array in zip((predictions, truth), arrays, strict=True):
            if array is not None and array.ndim > 2:
                raise InputError(
                    f"{table.name} holds an array of shape {array.shape}. Masks or sequences "
                    "take two .npy files: the truth, and labels of the same shape or scores "
                    "with one more axis."
                )
        return None
    ours, theirs = _squeezed(ours), _squeezed(theirs)
    refuse_colours(theirs, ours, options)
    notes = [
        f"Every element of {predictions.name} and {truth.name} counts as a row, and each image "
        "or sequence along the first axis is a cluster."
    ]
    if theirs.ndim > 2 and (axes := [axis for axis in (-1, 1) if _is_one_hot(theirs, axis)]):
        if ours.shape == theirs.shape:
            ours = np.moveaxis(ours, axes[0], -1)
        theirs = theirs.argmax(axis=axes[0])
        notes.append(f"{truth.name} is one-hot, and was decoded.")
    shape = theirs.shape
    if ours.shape == shape:
        is_labels = ours.dtype.kind != "f" or not any(np.modf(each)[0].any() for each in ours)
    else:
        ours, is_labels = _classes_last(ours, shape, predictions.name, truth.name), False
    size, rows = prod(shape[1:]), prod(shape)

    def column(read: Callable[[slice], Array], *width: int) -> LazyColumn:
        return LazyColumn(rows, read, width)

    columns = {
        "truth": column(partial(_flat, theirs, shape)),
        "pred" if is_labels else "scores": column(
            partial(_flat, ours, shape), *ours.shape[len(shape) :]
        ),
        CLUSTER: column(lambda span: np.arange(*span.indices(rows)) // size),
    }
    files = [
        file
        for each in (predictions, truth)
        if isinstance(each, MemoryMapped)
        for file in each.files
    ]
    table = MemoryMapped(predictions.name, columns.items(), files)
    table.named, table.notes = False, tuple(notes)
    return table


def _are_masks(ours: Array, theirs: Array, name: str) -> bool:
    if theirs.ndim < 2 or theirs.shape[1:] == (1,) or not theirs.size:
        return False
    if max(ours.ndim, theirs.ndim) > 2:
        return True
    kinds = {ours.dtype.kind, theirs.dtype.kind}
    if ours.shape != theirs.shape or not kinds <= set("biu") or _is_one_hot(theirs, 1):
        return False
    if theirs.min() >= 0 and theirs.max() <= 1:
        raise InputError(
            f"{name} holds rows of 0 and 1 that are not one-hot. For multi-label data, pass "
            f"{option('multilabel', True)}.\nIf they are masks or sequences, save them with the "
            f"shape {(*theirs.shape, 1)}."
        )
    return True


def _is_one_hot(array: Array, axis: int) -> bool:
    def holds(part: Array) -> bool:
        marks = (part == 1).sum(axis=axis)
        return bool((marks == 1).all()) and np.count_nonzero(part) == marks.size

    return array.dtype.kind in "biuf" and holds(array[:1]) and holds(array)


def _squeezed(array: Array) -> Array:
    """Drop any channel axis of length 1."""
    return array.squeeze(tuple(at for at in range(1, array.ndim) if array.shape[at] == 1))


def _classes_last(scores: Array, shape: tuple[int, ...], name: str, truth: str) -> Array:
    is_last, is_second = scores.shape[:-1] == shape, scores.shape[:1] + scores.shape[2:] == shape
    if not is_last and not is_second:
        raise InputError(
            f"{truth} has the shape {shape}, but {name} has {scores.shape}. Labels take the same "
            "shape, and scores one more axis, the second or the last."
        )
    if is_last and is_second and scores.ndim > 2:
        raise InputError(
            f"Cannot tell which axis of {name} {scores.shape} holds the classes for {truth} "
            f"{shape}. Flatten the truth, and save one row of scores for each of its elements."
        )
    return scores if is_last else np.moveaxis(scores, 1, -1)


def _flat(array: Array, shape: tuple[int, ...], span: slice) -> Array:
    """Some elements, from only the images that hold them."""
    size = prod(shape[1:])
    start, stop, _ = span.indices(prod(shape))
    first = start // size
    images = array[first : -(-stop // size)].reshape(-1, *array.shape[len(shape) :])
    return images[start - first * size : stop - first * size]
