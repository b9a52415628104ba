"""Array types, and NumPy work spread over threads."""

import os
from collections import deque
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

# Below this many values, starting threads costs more than they save.
_WORTH_THREADS = 1 << 19
_MOST_THREADS = 8
# Up to this many columns, NumPy's own max and argmax spend most of their time starting each row.
_SHORT_ROW = 24


def code_type(size: int) -> np.dtype[Any]:
    """The narrowest unsigned type that holds 0 to `size`."""
    return np.min_scalar_type(size)


def spans(length: int, step: int) -> list[slice]:
    """Slices that cover `length` items; one empty slice when there are none."""
    step = max(step, 1)
    return [slice(start, start + step) for start in range(0, max(length, 1), step)]


def threaded(work: Callable[[_Item], _Result], items: Sequence[_Item], size: int) -> list[_Result]:
    """`work` on each item, in order, on several threads when it touches `size` values in all."""
    threads = min(_cores(), _MOST_THREADS, len(items))
    if size < _WORTH_THREADS or threads < 2:
        return [work(item) for item in items]
    waiting, results = iter(range(len(items))), {}

    def take_turns() -> None:
        try:
            for at in waiting:
                results[at] = work(items[at])
        finally:
            # After an error or an interrupt, no thread starts another item.
            deque(waiting, 0)

    helpers = [_pool(os.getpid()).submit(take_turns) for _ in range(threads - 1)]
    take_turns()
    for helper in helpers:
        # Cancelling tasks that have not started prevents a deadlock when `work` uses the pool too.
        if not helper.cancel():
            helper.result()
    return [results[at] for at in range(len(items))]


def concatenated(parts: Sequence[Array]) -> Array:
    """Concatenate arrays, without a copy if they are consecutive rows of one array."""
    whole, start = parts[0].base, 0
    for part in parts:
        if not isinstance(whole, np.ndarray) or part.base is not whole or not whole.ndim:
            return np.concatenate(parts)
        if part.__array_interface__ != whole[start : start + len(part)].__array_interface__:
            return np.concatenate(parts)
        start += len(part)
    return np.asarray(whole)[:start]


def divide(numerator: Any, denominator: Any) -> Floats:
    """The quotient, with NaN where the denominator is zero."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        return np.where(denominator == 0, np.nan, np.true_divide(numerator, denominator))


def has_nan(values: Floats) -> bool:
    parts = spans(len(values), -(-len(values) // _MOST_THREADS))
    return any(threaded(lambda at: np.isnan(values[at].min(initial=0)), parts, values.size // 8))


def row_maxima(table: Floats) -> Floats:
    if table.shape[1] > _SHORT_ROW:
        return np.asarray(table.max(axis=1))
    return np.asarray(np.ascontiguousarray(table.T).max(axis=0))


def top_columns(block: Floats) -> Ints:
    """`argmax` of each row without NaN, for a block that fits the processor's cache."""
    width = block.shape[1]
    if width > _SHORT_ROW:
        return np.asarray(block.argmax(axis=1))
    columns = np.ascontiguousarray(block.T)
    from_the_end = np.arange(width, 0, -1, dtype=np.uint8)[:, None]
    return np.asarray(width - ((columns == columns.max(axis=0)) * from_the_end).max(axis=0))


def sum_by(codes: Ints, amounts: Array, size: int = 0) -> Floats:
    """The sum of the amounts for each code, for at least `size` codes."""
    return np.bincount(codes, amounts, size).astype(float, copy=False)


def run_starts(ordered: Array) -> Ints:
    """Where each distinct value first occurs."""
    is_new = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_new[1:])
    return is_new.nonzero()[0]


def odd_places(numbers: Ints) -> Ints:
    """Where the odd numbers are, found with one byte of scratch space for each number."""
    is_odd = np.bitwise_and(numbers, 1, out=np.empty(len(numbers), np.uint8), casting="unsafe")
    return is_odd.view(bool).nonzero()[0]


def renumbered(codes: Ints) -> tuple[Ints, Ints]:
    """`np.unique` with the inverse, but with no sort where the codes lie close together."""
    space = int(codes.max(initial=0)) + 1
    if space > 16 * len(codes):
        return np.unique(codes, return_inverse=True)
    occurs, place = np.zeros(space, bool), np.empty(space, np.intp)
    occurs[codes] = True
    (distinct,) = occurs.nonzero()
    place[distinct] = np.arange(len(distinct))
    return distinct, place[codes]


@cache
def _pool(_process: int) -> "ThreadPoolExecutor":
    """The thread pool of this process. A forked child has none of its parent's threads.

    The pool is kept, because glibc gives each new thread another heap of tens of MiB.
    """
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(min(_cores(), _MOST_THREADS) - 1, "classwise")


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
