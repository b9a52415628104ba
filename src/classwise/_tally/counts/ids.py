"""Whether ids repeat, from a sample of bounded size that holds every copy of the ids in it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from classwise._common.arrays import Array, Mask
from classwise._inputs.containers import library_of

_MOST_HELD = 1 << 20
_LARGEST = (1 << 64) - 1


@dataclass
class IdSample:
    """The ids with hashes in the lowest 1 / `step` of the range: Wegman's adaptive sampling."""

    column: str
    step: int = 1
    _parts: list[Array] = field(default_factory=list)

    def add(self, ids: Any, kept: Mask | None) -> None:
        hashes, is_present = id_hashes(ids)
        is_sampled = is_present & (hashes <= _LARGEST // self.step)
        self._parts.append(hashes[is_sampled if kept is None else is_sampled & kept])
        while sum(map(len, self._parts)) > _MOST_HELD and self.step < 1 << 32:
            self.step *= 4
            self._parts = [part[part <= _LARGEST // self.step] for part in self._parts]

    def repeats(self) -> tuple[int, int, Array]:
        """The numbers of sampled rows and of distinct ids, and the hashes that repeat."""
        hashes = np.sort(np.concatenate(self._parts))
        again = hashes[1:][hashes[1:] == hashes[:-1]]
        return len(hashes), len(hashes) - len(again), np.unique(again)


def id_hashes(ids: Any) -> tuple[Array, Mask]:
    """A hash for each row, and which rows have an id."""
    import polars as pl

    from classwise._inputs.tables.memory import as_series

    is_arrow = library_of(ids) == "pandas" and getattr(ids.dtype, "storage", None) == "pyarrow"
    column = pl.Series(ids) if is_arrow else as_series("id", ids)
    if column.dtype.is_nested() or column.dtype == pl.Object:
        return np.zeros(len(column), np.uint64), np.zeros(len(column), bool)
    is_present = (column.fill_nan(None) if column.dtype.is_float() else column).is_not_null()
    return column.hash().to_numpy(), is_present.to_numpy()
