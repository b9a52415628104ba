"""A column of labels as small integer codes and the few distinct values that they stand for."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from classwise._common.arrays import Array, Ints, code_type, spans, threaded
from classwise._common.errors import InputError, option
from classwise._common.words import quoted
from classwise._inputs.containers import is_collection, library_of
from classwise._inputs.labels import MOST_LABELS, Label, as_label, is_fraction

_CHUNK = 1 << 16
# Below this many rows a dictionary codes fixed-width text as fast as hashing it does.
_WORTH_HASHING = 1 << 13

# Codes, and the values that they index.
_Factors = tuple[Ints, Any]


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

    def with_values(self, values: Sequence[Label | None]) -> "Coded":
        return replace(self, values=values)


def encode(column: Any, subject: str, *, limited: bool = True) -> Coded:
    """Code one column. The codes never share the caller's memory."""
    try:
        codes, values = factorise(column)
    except TypeError:
        cells = column.to_list() if hasattr(column, "to_list") else column
        raise multi_label(subject, next(filter(is_collection, cells), "")) from None
    if limited and len(values) > MOST_LABELS + 1:
        codes, used = _from_integers(codes)
        if len(used) > MOST_LABELS + 1:
            raise too_many_labels(subject, values[int(used[len(used) // 2])])
        values = [values[int(code)] for code in used]
    values = values.tolist() if isinstance(values, np.ndarray) else values
    if not isinstance(values, range):
        if (several := next(filter(is_collection, values), None)) is not None:
            raise multi_label(subject, several)
        values = [as_label(value) for value in values]
    return Coded(codes.astype(code_type(len(values)), copy=False), values, _order(column))


def factorise(column: Any) -> _Factors:
    """Codes, and the values as the column has them. Unhashable values raise a TypeError."""
    return _BY_LIBRARY.get(library_of(column), _from_array)(column)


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


def _from_array(column: Any) -> _Factors:
    if isinstance(column, list) or column.dtype.kind in "OT":
        return _from_objects(column)
    if column.dtype.kind == "b":
        return column.astype(np.uint8), [False, True]
    if column.dtype.kind in "iu":
        return _from_integers(column)
    if column.dtype.kind in "US":
        return _from_text(column)
    if column.dtype.kind == "f":
        with np.errstate(invalid="ignore"):
            whole = column.astype(np.int32)
        if (whole == column).all():
            return _from_integers(whole)
    values, codes = np.unique(column, return_inverse=True)
    # By its shortest spelling, so that a float32 0.1 is the label 0.1.
    is_narrow = column.dtype.kind == "f" and column.itemsize < 8 and len(values) <= MOST_LABELS
    return codes, values.astype(str).astype(float) if is_narrow else values


def _from_objects(column: Any) -> _Factors:
    index: defaultdict[Any, int] = defaultdict(itertools.count().__next__)
    codes = np.fromiter(map(index.__getitem__, column), np.uint32, len(column))
    return codes, list(index)


def _from_integers(column: Ints) -> _Factors:
    if not len(column):
        return np.zeros(0, np.uint8), []
    # Most labels fit a byte, so that copy is made while each chunk is still in the cache.
    codes = np.empty(len(column), np.uint8)

    def narrow(part: slice) -> tuple[int, int]:
        codes[part] = chunk = column[part]
        return int(chunk.min()), int(chunk.max())

    # So little work on each value repays threads only on a longer column than usual.
    lows, highs = zip(*threaded(narrow, spans(len(column), _CHUNK), len(column) // 4), strict=True)
    low, high = min(lows), max(highs)
    if high - low < 256:
        if low:
            codes -= low % 256
        return codes, range(low, high + 1)
    if high - low > len(column) or high >= 1 << 63:
        values, places = np.unique(column, return_inverse=True)
        return places, values
    offsets = column.astype(np.int64) - low
    is_used = np.zeros(high - low + 1, bool)
    is_used[offsets] = True
    ranks = np.cumsum(is_used) - 1
    return ranks.astype(code_type(high - low))[offsets], np.flatnonzero(is_used) + low


def _from_text(column: Array) -> _Factors:
    """Match each row by a hash to the labels in a sample, and code the few others one by one."""
    if len(column) < _WORTH_HASHING:
        return _from_objects(column.tolist())
    known = np.unique(column[:: len(column) // _WORTH_HASHING])
    unit = np.uint32 if column.dtype.kind == "U" else np.uint8
    letters = np.ascontiguousarray(column).view(unit).reshape(len(column), -1)
    known_letters = known.view(unit).reshape(len(known), -1)
    factors = np.random.default_rng(0).integers(1, 1 << 32, letters.shape[1], np.uint32)
    slots = np.zeros(1 << 16, np.uint32)
    slots[known_letters @ factors >> 16] = np.arange(len(known))
    codes = np.empty(len(column), np.uint32)

    def match(part: slice) -> Ints:
        codes[part] = guess = slots.take(letters[part] @ factors >> 16)
        differs = known_letters.take(guess, axis=0) != letters[part]
        return np.flatnonzero(differs.any(axis=1) if differs.any() else []) + int(part.start)

    others = np.concatenate(threaded(match, spans(len(column), _CHUNK // 8), len(column)))
    other_codes, other_values = _from_objects(column[others].tolist())
    codes[others] = other_codes + len(known)
    return codes, known.tolist() + other_values


def _from_pandas(column: Any) -> _Factors:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return _from_array(column.to_numpy())
    if column.dtype == object:
        # pandas would take strings that differ only after a NUL for the same.
        return _from_objects(column.to_numpy())
    codes, values = column.factorize()
    return codes + 1, [None, *values.tolist()]


def _from_polars(column: Any) -> _Factors:
    if column.dtype.is_nested() or column.dtype.is_object():
        return _from_objects(column.to_list())
    if column.dtype.is_numeric() and not column.null_count() and not column.dtype.is_decimal():
        return _from_array(column.to_numpy())
    import polars as pl

    if column.dtype == pl.String:
        column = column.cast(pl.Categorical(pl.Categories.random()))
    values = column.unique().drop_nulls()
    if not isinstance(column.dtype, pl.Categorical | pl.Enum):
        places = column.rank("dense").fill_null(0)
        return places.to_numpy(writable=True), [None, *values.sort().to_list()]
    # Categories may be shared with other columns, so their own codes can be sparse.
    own = values.to_physical().to_numpy()
    null = int(own.max(initial=0)) + 1
    places = np.full(null + 1, len(own), code_type(len(own)))
    places[own] = np.arange(len(own))
    physical = column.to_physical()
    physical = physical.cast(pl.UInt32).fill_null(null) if column.null_count() else physical
    return places.take(physical.to_numpy()), [*values.to_list(), None]


def _from_arrow(column: Any) -> _Factors:
    column = column.combine_chunks() if hasattr(column, "combine_chunks") else column
    if column.type.num_fields:
        return _from_objects(column.to_pylist())
    coded = column.dictionary_encode()
    values = coded.dictionary.to_pylist()
    return np.array(coded.indices.cast("int64").fill_null(len(values))), [*values, None]


_BY_LIBRARY = {"pandas": _from_pandas, "polars": _from_polars, "pyarrow": _from_arrow}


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
