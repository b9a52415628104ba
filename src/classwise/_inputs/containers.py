"""Arrays and tables from other libraries, handled without importing those libraries."""

import math
import os
import sys
import threading
from collections.abc import Iterable, Mapping, Sequence, Set
from functools import cache
from typing import Any

import numpy as np

from classwise._common.arrays import Array, Floats
from classwise._common.errors import InputError
from classwise._common.words import quoted

# A sparse matrix with more cells than this is not made dense.
_MOST_CELLS = 1 << 30


def library_of(value: object) -> str:
    return type(value).__module__.partition(".")[0]


def as_column(value: Any, subject: str) -> Any:
    """The argument as a list, a NumPy array, or a pandas, Polars or Arrow column or table."""
    if hasattr(value, "toarray") or _is_sparse_tensor(value):
        if math.prod(value.shape) > _MOST_CELLS:
            raise InputError(
                f"{subject} is sparse, with the shape {tuple(value.shape)}, which is too large to "
                "fill in. Pass it in batches to a Tally or, if it holds multi-label truth or "
                "predictions, pass multilabel=True."
            )
        value = value.toarray() if hasattr(value, "toarray") else value.to_dense()
    if hasattr(value, "detach"):
        tensor = value.detach().cpu()
        # NumPy has no bfloat16, and float32 holds every narrower type exactly.
        is_narrow = tensor.is_floating_point() and tensor.element_size() < 4
        return (tensor.float() if is_narrow else tensor).numpy()
    if isinstance(value, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(value), np.array(None), value.data)
    if library_of(value) in ("pandas", "polars", "pyarrow") and hasattr(value, "__len__"):
        return value
    if hasattr(value, "__array__"):
        return np.asarray(value)
    if isinstance(value, str | bytes | Mapping | Set) or not isinstance(value, Iterable):
        raise InputError(
            f"{subject} takes a list or an array with one entry for each row, not this "
            f"{type(value).__name__}. For a file or a table, call evaluate_table."
        )
    items = value if isinstance(value, list) else list(value)
    is_nested = items and (is_collection(items[0]) or hasattr(items[0], "detach"))
    return _nested(items, subject) if is_nested else items


def as_sparse(value: Any) -> Any:
    """A sparse PyTorch matrix as SciPy's, and anything else as it is."""
    if not _is_sparse_tensor(value) or value.ndim != 2 or value.dense_dim():
        return value
    from scipy.sparse import coo_array

    tensor = value.detach().cpu().to_sparse_coo().coalesce()
    places = tuple(tensor.indices().numpy())
    return coo_array((as_column(tensor.values(), "values"), places), tuple(tensor.shape))


def _is_sparse_tensor(value: Any) -> bool:
    return hasattr(value, "to_dense") and "sparse" in str(getattr(value, "layout", ""))


def is_collection(value: object) -> bool:
    if type(value) is str:
        # The tests below are slow, and a column of free text has a value for each row.
        return False
    return isinstance(value, list | tuple | Set | Mapping) or bool(getattr(value, "ndim", 0))


def shape_of(column: Any) -> tuple[int, ...]:
    return tuple(column.shape) if hasattr(column, "shape") else (len(column),)


def column_names(table: Any) -> tuple[str, ...]:
    """The names of a table's columns, unless they are only the positions that a library gave."""
    if library_of(table) == "pyarrow":
        return tuple(getattr(table, "column_names", ()))
    if not hasattr(table, "columns"):
        name = getattr(table, "name", None)
        return (name,) if name and isinstance(name, str) else ()
    names = tuple(map(str, table.columns))
    is_default = names == tuple(f"column_{i}" for i in range(len(names))) or (
        type(table.columns).__name__ == "RangeIndex"
        and list(table.columns) == list(range(len(names)))
    )
    return () if is_default else names


def as_numbers(column: Any, subject: str) -> Floats:
    """float32 or float64 values with NaN for null, which may share the caller's memory.

    A column of lists gives a row for each list.
    """
    if library_of(column) == "polars" and _holds_even_lists(column):
        column = column.list.to_array(column.list.len().max())
    if library_of(column) == "pandas":
        column = column.to_numpy(na_value=np.nan) if _has_nulls(column) else column.to_numpy()
    try:
        values = np.asarray(column)
        if values.dtype == object and values.ndim == 1:
            values = _rows_of_lists(values)
        if values.dtype.kind not in "biufOU":
            raise TypeError(f"its type is {values.dtype}")
        is_narrow = values.dtype.kind == "f" and values.dtype.itemsize <= 4
        return values.astype(np.float32 if is_narrow else float, copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        cause = "its rows differ in length" if "sequence" in str(error) else error
        raise InputError(f"{subject} must hold numbers, as many in every row: {cause}.") from None


def as_matrix(frame: Any, names: Sequence[str], source: str | None) -> Floats:
    """Some columns of numbers, side by side in a new array."""
    columns = [frame[name] for name in names]
    is_polars = library_of(frame) == "polars" and len(set(names)) == len(names)
    if is_polars and all(each.dtype.is_float() for each in columns):
        # One conversion for all, since each has a fixed cost that a thousand classes would repeat.
        return as_numbers(type(frame)(columns).to_numpy(order="c", writable=True), str(source))
    subjects = (f"{source}: column {quoted(name)}" for name in names)
    return np.column_stack([*map(as_numbers, columns, subjects)])


def _holds_even_lists(column: Any) -> bool:
    is_list = type(getattr(column, "dtype", None)).__name__ == "List"
    lengths = column.list.len().drop_nulls() if is_list else ()
    return len(lengths) > 0 and lengths.min() == lengths.max() > 0  # type: ignore[union-attr]


def _has_nulls(column: Any) -> bool:
    is_plain = isinstance(getattr(column, "dtype", None), np.dtype) and column.dtype != object
    return not is_plain and bool(np.asarray(column.isna()).any())


def _rows_of_lists(values: Array) -> Array:
    first = next(filter(is_collection, values), None)
    if first is None:
        return values
    blank = np.full(len(first), np.nan, np.float32)
    return np.array([row if is_collection(row) else blank for row in values])


def _nested(items: list[Any], subject: str) -> Any:
    if isinstance(items[0], Set | Mapping):
        return items
    rows = [as_column(row, subject) if hasattr(row, "detach") else row for row in items]
    try:
        values = np.array(rows)
    except ValueError:
        return items
    # NumPy would turn the numbers among text into text.
    return np.array(rows, object) if values.dtype.kind in "SU" else values


# Polars hangs in a process that was forked after its threads had started.


_FIRST_PROCESS = os.getpid()
_PATIENCE = 3


def refuse_stalled_polars() -> None:
    # A worker may have imported classwise only after the fork.
    workers = sys.modules.get("multiprocessing")
    is_child = os.getpid() != _FIRST_PROCESS or (workers and workers.parent_process())
    if is_child and "polars" in sys.modules and _is_stalled(os.getpid()):
        raise InputError(
            "This process was forked from one that had used Polars, which classwise needs here, "
            "and Polars would hang in it. Start the workers with "
            'multiprocessing.get_context("spawn"), or use threads.'
        )


@cache
def _is_stalled(_process: int) -> bool:
    """Polars does not say whether its threads are alive, so a tiny query tries them."""
    import polars as pl

    trial = threading.Thread(target=pl.LazyFrame({"a": [1, 1]}).unique().collect, daemon=True)
    trial.start()
    trial.join(_PATIENCE)
    return trial.is_alive()
