"""Whether ids repeat, among more of them than memory holds."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from tempfile import SpooledTemporaryFile
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import polars as pl

# The hashes wait in this many files, which move to disk as they grow and are read back in turn.
_SHELVES = 64
_HELD_BYTES = 1 << 18
_STARTS = np.arange(1, _SHELVES, dtype=np.uint64) * np.uint64(2**64 // _SHELVES)


@contextmanager
def watching_ids(alarm: type[Exception]) -> Iterator[Callable[["pl.Series"], None]]:
    """Gives a function that takes ids. Raises `alarm` if one is blank, or if two hash alike."""
    with ExitStack() as stack:
        shelves = [stack.enter_context(SpooledTemporaryFile(_HELD_BYTES)) for _ in range(_SHELVES)]

        def add(keys: "pl.Series") -> None:
            if (keys.fill_null("") == "").any():
                raise alarm
            hashes = np.sort(keys.hash().to_numpy())
            parts = np.split(hashes, hashes.searchsorted(_STARTS))
            for shelf, part in zip(shelves, parts, strict=True):
                shelf.write(part.data)

        yield add
        for shelf in shelves:
            shelf.seek(0)
            if not np.diff(np.sort(np.frombuffer(shelf.read(), np.uint64))).all():
                raise alarm
