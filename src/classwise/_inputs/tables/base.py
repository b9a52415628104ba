"""What every table offers, whatever its format and wherever it lives."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from classwise._common.arrays import Ints, Mask
from classwise._common.errors import InputWarning

# A Polars, pandas or Arrow table. Its consumers use only `len(frame)` and `frame[name]`.
Frame = Any

HEAD_ROWS = 200
# How many values a frame should hold: enough to work in bulk, few enough to bound memory.
FRAME_VALUES = 1 << 22


class Columns:
    """A frame whose columns may come from different libraries."""

    def __init__(self, columns: dict[str, Any], rows: int) -> None:
        self._columns, self._rows = columns, rows

    def __len__(self) -> int:
        return self._rows

    def __getitem__(self, name: str) -> Any:
        return self._columns[name]


class LazyColumn:
    """A column whose rows are made when they are asked for. `width` is the shape of one row."""

    def __init__(self, rows: int, read: Callable[[slice], Any], width: Sequence[int] = ()) -> None:
        self.shape, self._read = (rows, *width), read

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, span: slice) -> Any:
        return self._read(span)


class Originals(NamedTuple):
    """A source's rows with the keys, types and nesting that reading them as a table changes."""

    # The columns that were made from them.
    columns: tuple[str, ...]
    # Polars frames of all the rows. It takes whether nested fields should be columns, as for CSV.
    frames: Callable[[bool], Iterator[Any]]


class Mergeable(Protocol):
    def __add__(self, other: Self, /) -> Self: ...


Summary = TypeVar("Summary", bound=Mergeable)


class Table(ABC):
    """Named columns that can be read any number of times, a bounded piece at a time."""

    # What messages call the table: a file name, or "the table".
    name: str
    columns: tuple[str, ...]
    # Whether labels are text to be cleaned, as in CSV, rather than typed values taken as given.
    textual: bool = False
    # Whether the rows live on other machines, so that only `head` and `fold` may be used.
    remote: bool = False
    # What was inferred or skipped while opening it, as sentences for the report.
    notes: tuple[str, ...] = ()
    warnings: tuple[InputWarning, ...] = ()
    # Which of no_header, skip_lines, separator, encoding and sheet its reader heeds.
    reading_options: frozenset[str] = frozenset()
    # Whether the columns have names of their own, rather than 1, 2 and so on.
    named: bool = True
    # The header's cells as written, where a row of the file was taken for the header.
    header: tuple[str, ...] = ()
    # The column that holds a pandas index without a name of its own.
    index_column: str | None = None
    # The columns that hold any other pandas index: one with a name, or with several levels.
    index_levels: tuple[str, ...] = ()
    # Whether it has pandas' index 0, 1, 2 and so on, which no column holds.
    has_plain_index: bool = False
    # Whether its rows were sorted into partitions, and so have lost their order.
    regrouped: bool = False
    # A file's ordered categorical columns, and their categories where those can be read.
    orders: Mapping[str, Sequence[Any] | None] = {}
    # Spark ML's columns of class numbers, and the labels that they stand for where it says.
    indexed_labels: Mapping[str, tuple[str, ...]] = {}
    # The values that its rows were picked by, and how many rows that left out.
    where: Mapping[str, str] = {}
    left_out: float = 0
    # Which rows of the source it has; None for all.
    kept: Mask | None = None
    # None where the frames are as the source has them.
    originals: Originals | None = None
    # After a join: the truth's columns, by their names here, and the rows that have a prediction.
    borrowed: Mapping[str, str] = {}
    predicted_rows: int | None = None

    @abstractmethod
    def frames(self, columns: Sequence[str], numeric: Collection[str] = ()) -> Iterator[Frame]:
        """Every row in order, in frames that hold at least `columns`.

        Those also in `numeric` come as numbers, or lists of numbers, and null where blank.
        """

    @abstractmethod
    def head(self) -> Frame:
        """The first rows of every column, for inferring columns. Text files give text."""

    def first_cells(self, column: str) -> list[Any]:
        """A column's cells in `head`, with no long list cut short."""
        return values_of(self.head()[column])

    def fold(
        self,
        summarise: Callable[[Frame, int | None], Summary],
        columns: Sequence[str],
        numeric: Collection[str] = (),
    ) -> Summary | None:
        """The sum of `summarise(frame, rows before it)` over the frames; None without frames.

        A remote table passes None for the rows before, which it does not know.
        """
        return total(summarise(*piece) for piece in numbered(self.frames(columns, numeric)))

    def place(self, row: int, column: str) -> str:
        """Where a cell is, for a message. `row` counts from 1, below the header."""
        return f"{self.name}, row {row}"

    def source_rows(self, rows: Ints) -> Ints:
        """The numbers, from 1, that some rows had before others were left out."""
        if self.kept is None:
            return rows
        # A join adds the truth's unmatched rows after the source's own.
        added = np.ones(int(rows.max(initial=0)), bool)
        return np.flatnonzero(np.concatenate([self.kept, added]))[rows - 1] + 1

    def describe_as(self, other: "Table") -> None:
        """Copy another table's attributes, for a table that is derived from it."""
        for name in Table.__annotations__:
            setattr(self, name, getattr(other, name))

    def same_as(self, other: "Table") -> bool:
        """Whether one pass over this table also gives the other's rows."""
        return self is other


def values_of(column: Any) -> list[Any]:
    """A column of any library as plain Python values."""
    for method in ("to_pylist", "to_list", "tolist"):
        if hasattr(column, method):
            return list(getattr(column, method)())
    return list(column)


def rows_of(column: Any, span: slice) -> Any:
    """Some rows of a column of any library, by position."""
    return getattr(column, "iloc", column)[span]


def numbered(frames: Iterator[Frame]) -> Iterator[tuple[Frame, int]]:
    start = 0
    for frame in frames:
        yield frame, start
        start += len(frame)


def total(summaries: Iterator[Summary]) -> Summary | None:
    first = next(summaries, None)
    return None if first is None else reduce(operator.add, summaries, first)
