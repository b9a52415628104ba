"""A Spark DataFrame as a table: each partition is summarised where it is, and added up in a tree.

Only DataFrame operations are used, since Spark Connect has no RDDs.
"""

import pickle
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Any

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import functions

from classwise._common.arrays import spans
from classwise._common.errors import InputError
from classwise._engines.partitions import RemoteTable, Work, added
from classwise._inputs.columns.names import distinct_names
from classwise._inputs.tables.base import FRAME_VALUES, HEAD_ROWS, Columns, Frame, Summary, Table

# How many partitions' summaries one task adds up, one after another.
_BRANCHES = 64
# A summary travels in parcels, because rows of many megabytes exhaust the JVM's heap in a sort.
_PARCELS = "part long, start long, data binary"
_PARCEL_BYTES = 1 << 20
# Enough of a vector to tell what it holds. One of features may have millions of entries.
_HEAD_ENTRIES = 20


class SparkTable(RemoteTable):
    def __init__(self, frame: Any) -> None:
        # The pandas API on Spark wraps a DataFrame.
        self._frame = frame.to_spark() if hasattr(type(frame), "to_spark") else frame
        if self._frame.isStreaming:
            raise InputError(
                "A streaming DataFrame has no end. Evaluate each batch, in foreachBatch, instead."
            )
        self.columns = distinct_names(self._frame.columns)

    def head(self) -> Frame:
        rows = self._selected(self.columns, _HEAD_ENTRIES).take(HEAD_ROWS)
        cells = {name: [row[at] for row in rows] for at, name in enumerate(self.columns)}
        return Columns(cells, len(rows))

    def fold(
        self,
        summarise: Callable[[Frame, int | None], Summary],
        columns: Sequence[str],
        numeric: Collection[str] = (),
    ) -> Summary | None:
        count = partial(_count, Work(summarise, numeric), columns)
        parcels = self._selected(columns).mapInArrow(count, _PARCELS)
        # Shuffling by a key, unlike dealing rows out, is safe when a stage is run again. Sorting
        # keeps the order of the additions, and so the last digit of a sum.
        for branch in (functions.floor(functions.col("part") / _BRANCHES), functions.lit(0)):
            parcels = parcels.repartition(branch).sortWithinPartitions("part", "start")
            parcels = parcels.mapInArrow(_add_up, _PARCELS)
        summary: Summary | None = added(_unpacked(parcels.collect()))
        return summary

    def same_as(self, other: Table) -> bool:
        return (
            isinstance(other, SparkTable)
            and self.columns == other.columns
            and (self._frame is other._frame or self._frame.sameSemantics(other._frame))
        )

    def _selected(self, columns: Sequence[str], entries: int | None = None) -> Any:
        # By position, because Spark reads dots in a name as fields, and ignores letter case.
        numbered = self._frame.toDF(*(f"c{at}" for at in range(len(self.columns))))
        fields = dict(zip(self.columns, numbered.schema.fields, strict=True))
        return numbered.select([_plain(fields[name], entries) for name in columns])


def _plain(field: Any, entries: int | None) -> Any:
    """A column, with Spark ML's vectors as lists."""
    column = functions.col(field.name)
    if field.dataType.simpleString() != "vector":
        return column
    from pyspark.ml.functions import vector_to_array

    values = functions.when(column.isNotNull(), vector_to_array(column))
    return (functions.slice(values, 1, entries) if entries else values).alias(field.name)


def _count(work: Work, columns: Sequence[str], batches: Iterator[Any]) -> Iterator[Any]:
    tables = _joined(batches)
    summaries = (work.on(dict(zip(columns, each.columns, strict=True))) for each in tables)
    yield from _packed(summaries)


def _joined(batches: Iterator[Any]) -> Iterator[Any]:
    """Spark's batches have 10,000 rows, too few to pay for a summary each."""
    held, size = [], 0
    for batch in batches:
        held.append(batch)
        size += batch.nbytes
        if size >= 4 * FRAME_VALUES:
            yield pa.Table.from_batches(held)
            held, size = [], 0
    if held:
        yield pa.Table.from_batches(held)


def _add_up(batches: Iterator[Any]) -> Iterator[Any]:
    yield from _packed(_unpacked(parcel for batch in batches for parcel in batch.to_pylist()))


def _packed(summaries: Iterator[Any]) -> Iterator[Any]:
    """Their sum as parcels, of which there are none when there is nothing to add."""
    try:
        content = added(summaries)
    except InputError as error:
        # Spark would run the task again, and then hand the driver a traceback as text.
        content = error
    if content is not None:
        part, data = TaskContext.get().partitionId(), pickle.dumps(content)
        for span in spans(len(data), _PARCEL_BYTES):
            yield pa.record_batch({"part": [part], "start": [span.start], "data": [data[span]]})


def _unpacked(parcels: Iterable[Any]) -> Iterator[Any]:
    for _, of_one_part in groupby(parcels, itemgetter("part")):
        # Only what `_packed` wrote in this same job, never anything from the table.
        content = pickle.loads(b"".join(parcel["data"] for parcel in of_one_part))
        if isinstance(content, InputError):
            raise content
        yield content
