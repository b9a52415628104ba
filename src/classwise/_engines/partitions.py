"""What a worker does with its part of a table, on any cluster. It does without Polars."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from classwise._common.arrays import spans
from classwise._common.errors import InputError
from classwise._inputs.batch import Layout
from classwise._inputs.options import Options
from classwise._inputs.tables.base import FRAME_VALUES, Columns, Frame, Table, rows_of, total

# Brackets, and what NumPy prints around the numbers.
_WRAPPING = r"np\.float\d+|[\[\](),]"


class RemoteTable(Table):
    name = "the table"
    remote = True

    def adapted(self, layout: Layout, options: Options) -> tuple[Layout, Options]:
        """Undo the library's encoding of the labels, once their columns are known."""
        return layout, options

    def frames(self, columns: Sequence[str], numeric: Collection[str] = ()) -> Iterator[Frame]:
        raise InputError(
            "This needs the rows themselves, and they stay on the cluster. Bring those that you "
            "need to one machine, and evaluate them there."
        )


@dataclass(frozen=True)
class Work:
    """The task sent to every worker. It is stateless, so a retry counts nothing twice."""

    summarise: Callable[[Frame, int | None], Any]
    numeric: Collection[str]

    def on(self, columns: Mapping[str, Any]) -> Any:
        """The summary of some pandas or Arrow columns; None when they have no rows."""
        ready = {
            name: _for_numpy(column) if name in self.numeric else column
            for name, column in columns.items()
        }
        rows = len(next(iter(ready.values())))
        width = sum(each[0].size if rows and _is_grid(each) else 1 for each in ready.values())
        pieces = (
            Columns({name: rows_of(each, at) for name, each in ready.items()}, len(range(rows)[at]))
            for at in spans(rows, FRAME_VALUES // width)
        )
        return total(self.summarise(piece, None) for piece in pieces if len(piece))


def added(summaries: Iterable[Any]) -> Any:
    """The sum of some summaries, where None stands for a partition without rows."""
    return total(each for each in summaries if each is not None)


def _is_grid(column: Any) -> bool:
    return getattr(column, "ndim", 1) > 1


def _for_numpy(column: Any) -> Any:
    """Lists of equal length as one array. Other columns are read, or refused, as they are."""
    if getattr(getattr(column, "dtype", None), "kind", "O") in "biuf":
        return column
    try:
        cells = pa.table([column], ["cells"])["cells"]
        # Dask turns a pandas column of lists into text, unless it is told not to.
        if "string" in str(cells.type) and pc.all(pc.starts_with(cells, "[")).as_py():
            bare = pc.utf8_trim_whitespace(pc.replace_substring_regex(cells, _WRAPPING, " "))
            column = cells = pc.utf8_split_whitespace(bare).cast(pa.list_(pa.float64()))
        even = (
            cells.cast(pa.list_(cells.type.value_type, len(cells[0]))) if _is_full(cells) else None
        )
    except pa.ArrowException:
        return column
    return column if even is None else pc.list_flatten(even).to_numpy().reshape(len(cells), -1)


def _is_full(cells: Any) -> bool:
    return hasattr(cells.type, "value_field") and len(cells) > 0 and not cells.null_count
