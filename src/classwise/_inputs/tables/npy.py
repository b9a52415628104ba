"""NumPy's .npy files, mapped into memory and never unpickled."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack
from tokenize import TokenError
from typing import Any

import numpy as np

from classwise._common.arrays import Array
from classwise._common.errors import InputError, option
from classwise._inputs.options import Options
from classwise._inputs.tables.base import Frame, Table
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
