"""Polars waits for ever in a process that was forked after its threads had started."""

import os
import sys
import threading
from functools import cache

from classwise._common.errors import InputError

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
