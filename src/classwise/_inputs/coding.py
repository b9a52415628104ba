"""A column of labels as small integer codes, in the way that is quickest for its library."""

import itertools
import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from classwise._common.arrays import Array, Ints, code_type, spans, threaded
from classwise._common.errors import InputError, option
from classwise._common.words import quoted
from classwise._inputs.containers import is_collection, library_of
from classwise._inputs.labels import MOST_LABELS, Label, as_label, is_fraction
from classwise._inputs.tables.base import values_of

_CHUNK = 1 << 16
# Longer columns of text are matched by hash against a sample of this many rows.
_SAMPLE_ROWS = 1 << 11
_WORTH_HASHING = 4 * _SAMPLE_ROWS
# A very long column repays a larger sample, which finds more of many classes.
_LONGEST_STRIDE = 128

# Codes, and the values that they index.
Factors = tuple[Ints, Any]


def factorise(column: Any) -> Factors:
    """Codes, and the values as the column has them. Unhashable values raise a TypeError."""
    return _BY_LIBRARY.get(library_of(column), _from_array)(column)


def _from_array(column: Any) -> Factors:
    if isinstance(column, list) or column.dtype.kind in "OT":
        return _from_objects(column)
    if column.dtype.kind == "b":
        return column.astype(np.uint8), [False, True]
    if column.dtype.kind in "iu":
        return from_integers(column)
    if column.dtype.kind in "US":
        return _from_text(column)
    if column.dtype.kind == "f":
        with np.errstate(invalid="ignore"):
            whole = column.astype(np.int32)
        if (whole == column).all():
            return from_integers(whole)
    values, codes = np.unique(column, return_inverse=True)
    # By its shortest spelling, so that a float32 0.1 is the label 0.1.
    is_narrow = column.dtype.kind == "f" and column.itemsize < 8 and len(values) <= MOST_LABELS
    return codes, values.astype(str).astype(float) if is_narrow else values


def _from_objects(column: Any) -> Factors:
    index: defaultdict[Any, int] = defaultdict(itertools.count().__next__)
    codes = np.fromiter(map(index.__getitem__, column), np.uint32, len(column))
    return codes, list(index)


def from_integers(column: Ints) -> Factors:
    if not len(column):
        return np.zeros(0, np.uint8), []
    # Most labels fit a byte, so that copy is made while each chunk is still in the cache.
    codes = np.empty(len(column), np.uint8)

    def narrow(part: slice) -> tuple[int, int]:
        codes[part] = chunk = column[part]
        # Read without its sign, a negative label is a large one.
        top = int(chunk.view(chunk.dtype.str.replace("i", "u")).max())
        return (0, top) if top < 128 else (int(chunk.min()), int(chunk.max()))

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


def _from_text(column: Array) -> Factors:
    """Match each row by a hash to the labels in a sample, and then the rows that are left."""
    if len(column) < _WORTH_HASHING:
        return _from_objects(column.tolist())
    known = np.unique(column[:: min(len(column) // _SAMPLE_ROWS, _LONGEST_STRIDE)])
    word = np.dtype(f"u{math.gcd(column.itemsize, 8)}")
    words = np.ascontiguousarray(column).view(word).reshape(len(column), -1)
    known_words, width = known.view(word).reshape(len(known), -1), words.shape[1]
    bits = 8 * max(word.itemsize, 4)
    factors = np.random.default_rng(len(column)).integers(1, 1 << bits, width, f"u{bits // 8}")

    # A common prefix, or the padding, tells no labels apart.
    (varying,) = (known_words != known_words[0]).any(axis=0).nonzero()
    informative = slice(varying.min(initial=width - 1), varying.max(initial=0) + 1)

    def hashed(rows: Array) -> Array:
        return np.asarray(rows[:, informative] @ factors[informative] >> bits - 16, np.uint16)

    buckets = np.zeros(1 << 16, np.uint32)
    buckets[hashed(known_words)] = np.arange(len(known))
    codes = np.empty(len(column), np.uint32)

    def match(part: slice) -> Ints:
        codes[part] = guess = buckets.take(hashed(words[part]))
        # NumPy's `any` is slow along short rows.
        rows = np.flatnonzero(known_words.take(guess, axis=0) != words[part]) // width
        return np.append(rows[:1], rows[1:][rows[1:] > rows[:-1]]) + int(part.start)

    others = np.concatenate(threaded(match, spans(len(column), _CHUNK // 8), len(column)))
    # A sample of many classes misses some. One of ids misses nearly all, however often it is drawn.
    rest = column[others]
    theirs = _from_text(rest) if 2 * len(rest) < len(column) else _from_objects(rest.tolist())
    return _completed(codes, known.tolist(), others, theirs)


def _completed(codes: Ints, known: list[Any], others: Ints, theirs: Factors) -> Factors:
    """Add the codes of the rows whose labels the sample lacked."""
    codes = codes.astype(np.uint32, copy=False)
    codes[others] = theirs[0].astype(np.uint32) + len(known)
    return codes, known + theirs[1]


def _from_pandas(column: Any) -> Factors:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return _from_array(column.to_numpy())
    if column.dtype == object:
        # pandas would take strings that differ only after a NUL for the same.
        return _from_objects(column.to_numpy())
    if getattr(getattr(column.dtype, "pyarrow_dtype", None), "num_fields", 0):
        return _from_objects(column.tolist())
    codes, values = column.factorize()
    return np.add(codes, 1, dtype=code_type(len(values)), casting="unsafe"), [
        None,
        *values.tolist(),
    ]


def _from_polars(column: Any) -> Factors:
    if column.dtype.is_nested() or column.dtype.is_object():
        return _from_objects(column.to_list())
    if column.dtype.is_numeric() and not column.null_count() and not column.dtype.is_decimal():
        return _from_array(column.to_numpy())
    is_text = type(column.dtype).__name__ == "String"
    if not is_text or len(column) < _WORTH_HASHING:
        return _from_polars_categories(column)
    # As for NumPy's text, except that equal 64-bit hashes are trusted to be equal labels.
    known = column.gather_every(len(column) // _SAMPLE_ROWS).unique()
    known_hashes, hashes = known.hash().to_numpy(), column.hash().to_numpy()
    buckets = np.zeros(1 << 16, np.uint16)
    buckets[known_hashes.astype(np.uint16)] = np.arange(len(known))
    codes = buckets.take(hashes.astype(np.uint16))
    (others,) = (known_hashes.take(codes) != hashes).nonzero()
    if not len(others):
        return codes, known.to_list()
    return _completed(
        codes, known.to_list(), others, _from_polars_categories(column.gather(others))
    )


def _from_polars_categories(column: Any) -> Factors:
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
    physical, labels = column.to_physical(), values.to_list()
    if column.null_count():
        physical, labels = physical.cast(pl.UInt32).fill_null(null), [*labels, None]
    return places.take(physical.to_numpy()), labels


def _from_arrow(column: Any) -> Factors:
    column = column.combine_chunks() if hasattr(column, "combine_chunks") else column
    if column.type.num_fields:
        return _from_objects(column.to_pylist())
    coded = column.dictionary_encode()
    values = coded.dictionary.to_pylist()
    return np.array(coded.indices.cast("int64").fill_null(len(values))), [*values, None]


_BY_LIBRARY = {"pandas": _from_pandas, "polars": _from_polars, "pyarrow": _from_arrow}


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
        labels = [(code, label) for code, label in enumerate(self.values) if label is not None]
        # The first rows usually have them all.
        for codes in (self.codes[:4096], self.codes):
            rows = np.bincount(codes, minlength=len(self.values)).tolist()
            if len(used := [label for code, label in labels if rows[code]]) == len(labels):
                break
        return used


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
        f"{subject} holds several labels in a row, such as {quoted(example)}. "
        f"For multi-label data, pass {option('multilabel', True)}."
    )


def too_many_labels(subject: str, example: object) -> InputError:
    guess = (
        f"They are probably scores, which go in {option('scores')}, or a regression."
        if is_fraction(as_label(example) or "")
        else "It probably holds ids or free text. Name the column of labels instead or, if these "
        f"are a language model's answers, pass {option('extract', True)}."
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
