"""A table's rows as its source has them, for the commands that pass rows on."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import polars as pl

from classwise._common.arrays import Ints
from classwise._inputs.tables.base import Table, numbered


def kept_originals(table: Table, *, flat: bool) -> Iterator[pl.DataFrame]:
    """The original rows that the table has kept."""
    assert table.originals is not None
    for frame, start in numbered(table.originals.frames(flat)):
        yield frame if table.kept is None else frame.filter(table.kept[start : start + len(frame)])


def originals_at(table: Table, places: Ints) -> pl.DataFrame:
    """The original rows at some sorted positions. A row that a join added is null."""
    parts = []
    for frame, start in numbered(kept_originals(table, flat=False)):
        first, last = np.searchsorted(places, [start, start + len(frame)])
        parts.append(frame[places[first:last] - start])
    found = stacked(parts)
    return pl.concat([found, found.clear(len(places) - len(found))])


def stacked(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """Concatenate frames. An all-null column sets no type, since it may have been read as text."""
    with suppress(pl.exceptions.PolarsError):
        return pl.concat(frames, how="vertical_relaxed")
    untyped = (
        pl.DataFrame(x if x.count() else pl.Series(x.name, [None] * len(x)) for x in frame)
        for frame in frames
    )
    return pl.concat(untyped, how="vertical_relaxed")


class Reader:
    """Gives the rows of some frames in pieces of any length."""

    def __init__(self, frames: Iterator[pl.DataFrame]) -> None:
        self._frames, self._ahead = frames, next(frames)

    def take(self, rows: int) -> pl.DataFrame:
        parts = [self._ahead]
        while sum(map(len, parts)) < rows:
            parts.append(next(self._frames))
        whole = stacked(parts)
        self._ahead = whole.slice(rows)
        return whole.head(rows)
