"""A Spark DataFrame as a table: each partition is summarised where it is, and added up in a tree.

Only DataFrame operations are used, since Spark Connect has no RDDs.
"""

import pickle
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import groupby
from operator import itemgetter
from typing import Any

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import functions, types

from classwise._common.arrays import spans
from classwise._common.errors import InputError
from classwise._common.words import listed, quoted
from classwise._engines.partitions import RemoteTable, Work, added
from classwise._inputs.batch import Layout
from classwise._inputs.columns.encoded_labels import seen, typed_labels
from classwise._inputs.columns.names import distinct_names
from classwise._inputs.labels import Label, as_label, text_of
from classwise._inputs.options import Options
from classwise._inputs.tables.base import FRAME_VALUES, HEAD_ROWS, Columns, Frame, Summary, Table

# How many partitions' summaries one task adds up, one after another.
_BRANCHES = 64
# A summary travels in parcels, because rows of many megabytes exhaust the JVM's heap in a sort.
_PARCELS = "part long, start long, data binary"
_PARCEL_BYTES = 1 << 20
# Enough of a vector to tell what it holds. One of features may have millions of entries.
_HEAD_ENTRIES = 20
# A suffix to the name of an indexed column, which selects the labels instead of their numbers.
_DECODED = " (decoded)"


class SparkTable(RemoteTable):
    def __init__(self, frame: Any) -> None:
        # The pandas API on Spark wraps a DataFrame.
        self._frame = frame.to_spark() if hasattr(type(frame), "to_spark") else frame
        if self._frame.isStreaming:
            raise InputError(
                "A streaming DataFrame has no end. Evaluate each batch, in foreachBatch, instead."
            )
        self.columns = distinct_names(self._frame.columns)
        # By position, because Spark reads dots in a name as fields, and ignores letter case.
        self._numbered = self._frame.toDF(*(f"c{at}" for at in range(len(self.columns))))
        self._fields = dict(zip(self.columns, self._numbered.schema.fields, strict=True))
        # The label that each of a StringIndexer's numbers stands for.
        self._labels: Sequence[Label] = ()

    def adapted(self, layout: Layout, options: Options) -> tuple[Layout, Options]:
        truth, pred = self._fields[layout.truth], self._fields.get(layout.pred or "")
        if labels := indexed_labels(truth):
            self._labels, indexed = labels, layout.truth
            if pred is None or pred.dataType.typeName() != "string":
                note = (
                    f"The classes are the numbers that a StringIndexer gave in column "
                    f"{quoted(indexed)}: {in_words(labels)}."
                )
                return replace(layout, notes=(*layout.notes, note)), options
            # IndexToString has turned the predictions back into labels.
            layout, read = replace(layout, truth=indexed + _DECODED), [indexed]
        elif found := self._indexing_of(layout.truth):
            indexed, self._labels, read = self.columns[found[0]], found[1], []
            numbers = set(map(str, range(len(self._labels)))) - set(map(text_of, self._labels))
            is_renamed = options.rename_pred or numbers.intersection(map(text_of, options.rename))
            if list(self._labels) == list(range(len(self._labels))):
                return layout, options
            if (
                layout.pred is not None
                and not is_renamed
                and holds_indexes(pred, layout.pred, len(self._labels))
            ):
                read, layout = [layout.pred], replace(layout, pred=layout.pred + _DECODED)
        else:
            return layout, options
        kinds = [self._fields[name].dataType.typeName() for name in layout.scores]
        if kinds in (["vectorudt"], ["array"]) and not options.score_classes:
            options = replace(options, score_classes=tuple(self._labels))
            read += layout.scores
        note = (
            f"Read {listed([*map(quoted, read)])} by the numbers that a StringIndexer gave in "
            f"column {quoted(indexed)}: {in_words(self._labels)}."
        )
        return replace(layout, notes=(*layout.notes, *[note] * bool(read))), options

    def _indexing_of(self, truth: str) -> tuple[int, list[Label]] | None:
        if not any(map(indexed_labels, self._fields.values())):
            return None
        return indexing_of(self._numbered, self._fields[truth], self._head[truth])

    def head(self) -> Frame:
        return self._head

    @cached_property
    def _head(self) -> Frame:
        rows = self._selected(self.columns, _HEAD_ENTRIES).take(HEAD_ROWS)
        cells = {name: [row[at] for row in rows] for at, name in enumerate(self.columns)}
        return Columns(cells, len(rows))

    def first_cells(self, column: str) -> list[Any]:
        if self._fields[column].dataType.simpleString() != "vector":
            return super().first_cells(column)
        return [row[0] for row in self._selected([column]).take(HEAD_ROWS)]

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
        return self._numbered.select(
            [
                _plain(self._fields[name], entries)
                if name in self._fields
                else decoded(self._fields[name.removesuffix(_DECODED)], self._labels)
                for name in columns
            ]
        )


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
    """Merge Spark's batches of 10,000 rows, which are too small to summarise one by one."""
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
    """The sum of some summaries, pickled and split into parcels. Nothing if there are none."""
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


# A StringIndexer's numbers in a DataFrame on the cluster, read with Spark's own expressions.


def indexed_labels(field: Any) -> list[str]:
    """The text of the label that each number stands for, if an indexer made this column."""
    return list(field.metadata.get("ml_attr", {}).get("vals", ()))


def indexing_of(frame: Any, truth: Any, examples: Iterable[Any]) -> tuple[int, list[Label]] | None:
    """The position and labels of the indexed column that encodes the truth, if there is one."""
    actual = {as_label(each) for each in examples} - {None}
    kinds = {types.BooleanType: bool, types.NumericType: float, types.StringType: str}
    kind = next((own for spark, own in kinds.items() if isinstance(truth.dataType, spark)), None)
    for at, field in enumerate(frame.schema.fields):
        labels = typed_labels(indexed_labels(field), kind) if kind else []
        if not actual.isdisjoint(seen(labels)):
            differs = decoded(field, labels) != functions.col(truth.name).cast(
                _wide(truth.dataType)
            )
            if frame.where(differs).isEmpty():
                return at, labels
    return None


def holds_indexes(field: Any, name: str, classes: int) -> bool:
    """Whether predictions are class indexes. Models outside Spark ML write no metadata."""
    if marks := field.metadata.get("ml_attr"):
        return bool(marks.get("type") == "nominal" and marks.get("num_vals", classes) == classes)
    return name == "prediction" and isinstance(field.dataType, types.DoubleType)


def decoded(field: Any, labels: Sequence[Label]) -> Any:
    """The column's numbers as labels; null for a number that stands for none."""
    known = seen(labels)
    number = functions.col(field.name)
    table = functions.array(*map(functions.lit, known))
    label = functions.element_at(table, number.cast("int") + 1)
    return functions.when(number.between(0, len(known) - 1), label).alias(field.name)


def in_words(labels: Sequence[Label]) -> str:
    return listed([f"{at} is {quoted(each)}" for at, each in enumerate(labels)])


def _wide(kind: Any) -> Any:
    return types.DoubleType() if isinstance(kind, types.FractionalType) else kind
