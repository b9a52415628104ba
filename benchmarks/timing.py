"""Timing that a busy machine disturbs least."""

import time

REPEATS = 9
# Past this many seconds on one call, it is not run again: noise is small beside it.
PATIENCE = 3


def best_of(function, *args, **options):
    """The shortest of several runs in seconds, and the function's answer."""
    times = []
    while len(times) < REPEATS and sum(times) < PATIENCE:
        start = time.perf_counter()
        answer = function(*args, **options)
        times.append(time.perf_counter() - start)
    return min(times), answer
