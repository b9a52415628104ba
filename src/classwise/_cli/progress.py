"""A progress bar on a terminal, for files that take more than a moment."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from classwise._cli.streams import is_terminal
from classwise._common.words import shorten, visible
from classwise._inputs.tables.progress import watching

if TYPE_CHECKING:
    from rich.progress import Progress

_PATIENCE_SECONDS = 0.3


@contextmanager
def progress_bar() -> Iterator[None]:
    started = time.monotonic()
    bar: Progress | None = None

    def advance(name: str, done: int, total: int) -> None:
        nonlocal bar
        if bar is None and done < total and time.monotonic() - started > _PATIENCE_SECONDS:
            bar = stack.enter_context(_new_bar())
        if bar is not None:
            label = f"Reading {visible(shorten(name, 30))}"
            bar.update(bar.task_ids[0], description=label, completed=done, total=total)

    with ExitStack() as stack:
        if is_terminal(sys.stderr):
            stack.enter_context(watching(advance))
        yield


def _new_bar() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    bar = Progress(*columns, console=Console(stderr=True), transient=True)
    bar.add_task("")
    return bar
