"""A scikit-learn function that tries a quicker way first, and the input that such a way takes."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from types import NoneType
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.utils import column_or_1d

from classwise._common.arrays import Array, Ints
from classwise._inputs.coding import factorise
from classwise._inputs.containers import library_of

Metric = Callable[..., Any]

# Sums of whole numbers are exact in float64 up to here.
_EXACT = 2.0**53


class Unusual(Exception):
    """The input is not plain, valid single-label data, so scikit-learn gets the whole call."""


def with_shortcut(original: Metric, shortcut: Metric) -> Metric:
    """Wrap a metric to try `shortcut` first, with the data by position and options by name."""
    signature = inspect.signature(original)

    @wraps(original)
    def metric(*args: Any, **kwargs: Any) -> Any:
        try:
            call = _bound(signature, args, kwargs)
            return shortcut(*call.args, **call.kwargs)
        except Unusual:
            pass
        return original(*args, **kwargs)

    metric.__module__ = "classwise.sklearn"
    return metric


def _bound(signature: inspect.Signature, args: Any, kwargs: Any) -> inspect.BoundArguments:
    if get_config()["array_api_dispatch"]:
        raise Unusual
    try:
        call = signature.bind(*args, **kwargs)
    except TypeError:
        raise Unusual from None
    call.apply_defaults()
    return call


@dataclass(frozen=True)
class Labels:
    """A column of labels. A value may repeat, or belong to no row."""

    codes: Ints
    values: Any
    # The type that scikit-learn would read the column as, which shows in reports and messages.
    dtype: np.dtype[Any]

    @classmethod
    def of(cls, given: Any, *, with_gaps: bool = False) -> "Labels":
        """Code a column. With `with_gaps`, small integers are their own codes, even if unused."""
        try:
            column, dtype = _vector(given)
            if dtype.kind not in "biufUO" or not len(column):
                raise Unusual
            # Labels that fit a byte are quicker to count as bytes.
            if with_gaps and dtype.kind == "i" and column[:1000].max() > 127:
                # Read without its sign, a negative label is a large one.
                top = int(column.view(column.dtype.str.replace("i", "u")).max())
                if top < min(len(column), np.iinfo(dtype).max):
                    return cls(column, range(top + 1), dtype)
            return cls(*factorise(column), dtype)
        except (TypeError, ValueError):
            raise Unusual from None

    def column(self) -> Array:
        labels, places = self.used(np.bincount(self.codes))
        return labels[places[self.codes]]

    def used(self, rows: Array) -> tuple[Array, Ints]:
        """The sorted distinct labels of the codes that have `rows`, and each code's place there."""
        (used,) = rows.nonzero()
        values = [self.values[code] for code in used.tolist()]
        is_text = self.dtype.kind in "UO"
        if any(x is NoneType or issubclass(x, str) != is_text for x in set(map(type, values))):
            raise Unusual
        labels = np.array(values, str if self.dtype.kind == "U" else self.dtype)
        if labels.dtype.kind == "f" and not _are_whole(labels):
            raise Unusual
        places = np.zeros(len(self.values), np.intp)
        labels, places[used] = np.unique(labels, return_inverse=True)
        return labels, places


def numbers(given: Any) -> Array:
    """Scores or weights as an array."""
    try:
        values = _array(given)
    except (TypeError, ValueError):
        raise Unusual from None
    if values.dtype.kind not in "iuf" or values.itemsize not in (4, 8):
        raise Unusual
    return values


def sample_weights(given: Any, length: int) -> Array | None:
    if given is None:
        return None
    weights = numbers(given)
    if weights.shape != (length,) or weights.min() < 0 or not 0 < weights.sum(dtype=float) < _EXACT:
        raise Unusual
    return weights


def _vector(given: Any) -> tuple[Any, np.dtype[Any]]:
    if isinstance(given, list | tuple) and given and isinstance(given[0], str):
        return list(given), np.dtype(str)
    is_column = library_of(given) in ("pandas", "polars") and len(getattr(given, "shape", ())) == 1
    if is_column and (dtype := column_or_1d(given[:1]).dtype).kind in "UO":
        # Text is coded fastest by the library that holds it.
        return given, dtype
    column = given if is_column else _array(given)
    if is_column or column.ndim != 1:
        column = column_or_1d(column)
    # Coding would drop the sign of -0.0, which scikit-learn prints.
    if column.dtype.kind == "f" and np.signbit(column[column == 0]).any():
        raise Unusual
    return column, column.dtype


def _array(given: Any) -> Array:
    is_special = isinstance(given, np.matrix | np.ma.MaskedArray) or hasattr(given, "sparse")
    if is_special or not (isinstance(given, list | tuple | range) or hasattr(given, "__array__")):
        raise Unusual
    return np.asarray(given)


def _are_whole(values: Array) -> bool:
    return bool(((np.abs(values, dtype=float) < _EXACT) & (values == np.trunc(values))).all())
