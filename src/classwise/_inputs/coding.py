"""A column of labels as small integer codes and the few distinct values that they stand for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from classwise._common.arrays import Array, Ints, code_type
from classwise._common.errors import InputError, option
from classwise._common.words import quoted
from classwise._inputs.containers import is_collection
from classwise._inputs.factors import factorise, from_integers
from classwise._inputs.labels import MOST_LABELS, Label, as_label, is_fraction


@dataclass(frozen=True)
class Coded:
    codes: Ints
    # None is a missing label. A value may repeat, or belong to no row.
    values: Sequence[Label | None]
    # The categories of an ordered categorical column.
    order: tuple[Label, ...] = ()

    def __len__(self) -> int:
        return len(self.codes)

    def rows_where(self, flags: Sequence[bool]) -> Array | None:
        """The rows whose value is flagged, as a mask; None when there are none."""
        rows = np.array(flags)[self.codes] if any(flags) else None
        return rows if rows is not None and rows.any() else None

    def used(self) -> list[Label]:
        """The labels that some row has."""
        labels = (self.values[code] for code in np.bincount(self.codes).nonzero()[0].tolist())
        return [label for label in labels if label is not None]


def encode(column: Any, subject: str, *, limited: bool = True) -> Coded:
    """Code one column. The codes never share the caller's memory."""
    try:
        codes, values = factorise(column)
    except TypeError:
        cells = column.to_list() if hasattr(column, "to_list") else column
        raise multi_label(subject, next(filter(is_collection, cells), "")) from None
    if limited and len(values) > MOST_LABELS + 1:
        codes, used = from_integers(codes)
        if len(used) > MOST_LABELS + 1:
            raise too_many_labels(subject, values[int(used[len(used) // 2])])
        values = [values[int(code)] for code in used]
    values = values.tolist() if isinstance(values, np.ndarray) else values
    if not isinstance(values, range):
        if (several := next(filter(is_collection, values), None)) is not None:
            raise multi_label(subject, several)
        values = [as_label(value) for value in values]
    return Coded(codes.astype(code_type(len(values)), copy=False), values, _order(column))


def multi_label(subject: str, example: object) -> InputError:
    return InputError(
        f"{subject} holds several labels in a row, such as {quoted(example)}. classwise does not "
        "evaluate multi-label data: give one label a row, or evaluate each label on its own."
    )


def too_many_labels(subject: str, example: object) -> InputError:
    guess = (
        f"They are probably scores, which go in {option('scores')}, or a regression."
        if is_fraction(as_label(example) or "")
        else "It probably holds ids or free text; name the column of labels instead."
    )
    return InputError(
        f"{subject} has more than {MOST_LABELS:,} distinct labels, such as {quoted(example)}. "
        + guess
    )


def _order(column: Any) -> tuple[Label, ...]:
    kind: Any = getattr(column, "dtype", None)
    if getattr(kind, "ordered", False) or type(kind).__name__ == "Enum":
        categories = list(kind.categories)
    elif getattr(getattr(column, "type", None), "ordered", False):
        whole = column.combine_chunks() if hasattr(column, "combine_chunks") else column
        categories = whole.dictionary.to_pylist()
    else:
        return ()
    return tuple(label for label in map(as_label, categories) if label is not None)
