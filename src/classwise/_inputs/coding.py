"""A column of labels as small integer codes and the few distinct values that they stand for."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from classwise._common.arrays import Array, Ints, code_type
from classwise._common.errors import InputError, option
from classwise._common.words import quoted
from classwise._inputs.containers import is_collection
from classwise._inputs.factors import factorise, from_integers
from classwise._inputs.labels import MOST_LABELS, Label, as_label, is_fraction
from classwise._inputs.tables.base import values_of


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
    if isinstance(column, np.ndarray) and column.ndim > 1:
        column = column[:, 0] if column.shape[1:] == (1,) else list(column)
    try:
        codes, values = factorise(column)
    except TypeError:
        codes, values = factorise([_only_item(cell, subject) for cell in values_of(column)])
    if limited and len(values) > MOST_LABELS + 1:
        codes, used = from_integers(codes)
        if len(used) > MOST_LABELS + 1:
            raise too_many_labels(subject, values[int(used[len(used) // 2])])
        values = [values[int(code)] for code in used]
    values = values.tolist() if isinstance(values, np.ndarray) else values
    if not isinstance(values, range):
        if any(map(is_collection, values)):
            values = [_only_item(value, subject) for value in values]
        values = [as_label(value) for value in values]
    return Coded(codes.astype(code_type(len(values)), copy=False), values, _order(column))


def _only_item(cell: Any, subject: str) -> Any:
    """A list of one label is that label."""
    is_list = isinstance(cell, list | tuple) or getattr(cell, "ndim", 0) == 1
    item = cell[0] if is_list and len(cell) == 1 else cell
    if is_collection(item) or not isinstance(item, Hashable):
        raise multi_label(subject, cell) from None
    return item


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
