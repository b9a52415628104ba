"""Parse the next blocks of a file on other threads while the present one is being counted."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_AHEAD = 3
_LARGE_BUFFER = 30 << 20


def mapped_ahead(work: Callable[[_Item], _Result], items: Iterator[_Item]) -> Iterator[_Result]:
    """Like `map`, but a few items ahead. A single item starts no thread."""
    first = list(islice(items, 2))
    if len(first) < 2:
        yield from map(work, first)
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    # Freeing one large, untouched buffer makes glibc reuse smaller ones instead of mapping fresh
    # pages for every block, which would take a third of the time.
    bytes(_LARGE_BUFFER)
    pending: deque[Future[_Result]] = deque()
    with ThreadPoolExecutor(_AHEAD) as pool:
        for item in chain(first, items):
            pending.append(pool.submit(work, item))
            if len(pending) > _AHEAD:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
