"""A StringIndexer's numbers in a DataFrame on the cluster, read with Spark's own expressions."""

from collections.abc import Iterable, Sequence
from typing import Any

from pyspark.sql import functions, types

from classwise._common.words import listed, quoted
from classwise._inputs.columns.string_indexer import seen, typed_labels
from classwise._inputs.labels import Label, as_label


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
