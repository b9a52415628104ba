"""Spark's StringIndexer numbers classes by frequency, and a model answers in those numbers.

The order is in the metadata of the indexed column, as `ml_attr.vals`.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from pyspark.sql import functions, types

from classwise._common.words import listed, quoted
from classwise._inputs.labels import Label, as_label, as_number

# The last number under handleInvalid="keep", for labels that the indexer never saw.
_UNSEEN = "__unknown"


def indexed_labels(field: Any) -> list[str]:
    """The text of the label that each number stands for, if an indexer made this column."""
    return list(field.metadata.get("ml_attr", {}).get("vals", ()))


def indexing_of(frame: Any, truth: Any, examples: Iterable[Any]) -> tuple[int, list[Label]] | None:
    """The place of the column that indexes the truth, rather than a feature, and its labels."""
    seen = {as_label(each) for each in examples} - {None}
    for at, field in enumerate(frame.schema.fields):
        labels = [_typed(text, truth.dataType) for text in indexed_labels(field)]
        known = [each for each in labels if each != _UNSEEN]
        is_typed = isinstance(truth.dataType, types.StringType) or not any(
            isinstance(each, str) for each in known
        )
        if is_typed and not seen.isdisjoint(known):
            differs = decoded(field, known) != functions.col(truth.name).cast(_wide(truth.dataType))
            if frame.where(differs).isEmpty():
                return at, labels
    return None


def holds_indexes(field: Any, name: str, classes: int) -> bool:
    """Whether predictions are as a model left them. A model of another library marks nothing."""
    if marks := field.metadata.get("ml_attr"):
        return bool(marks.get("type") == "nominal" and marks.get("num_vals", classes) == classes)
    return name == "prediction" and isinstance(field.dataType, types.DoubleType)


def decoded(field: Any, labels: Sequence[Label]) -> Any:
    """The column's numbers as labels; null for a number that stands for none."""
    known = [each for each in labels if each != _UNSEEN]
    number = functions.col(field.name)
    table = functions.array(*map(functions.lit, known))
    label = functions.element_at(table, number.cast("int") + 1)
    return functions.when(number.between(0, len(known) - 1), label).alias(field.name)


def in_words(labels: Sequence[Label]) -> str:
    return listed([f"{at} is {quoted(each)}" for at, each in enumerate(labels)])


def _typed(text: str, kind: Any) -> Label:
    """The indexer cast each label to text."""
    if isinstance(kind, types.BooleanType):
        return {"true": True, "false": False}.get(text, text)
    number = as_label(as_number(text)) if isinstance(kind, types.NumericType) else None
    return text if number is None else number


def _wide(kind: Any) -> Any:
    return types.DoubleType() if isinstance(kind, types.FractionalType) else kind
