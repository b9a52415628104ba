"""Standard output and error, either of which may be closed, full or no longer read."""

import os
import sys
from typing import TextIO

from classwise._common.errors import InputError


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()


def print_result(text: str) -> None:
    if sys.stdout is None:
        raise InputError("Cannot write to standard output: it is closed.")
    _print(text, sys.stdout, "standard output")


def print_aside(text: str) -> None:
    if sys.stderr is not None:
        _print(text, sys.stderr, "standard error")


def _print(text: str, stream: TextIO, name: str) -> None:
    try:
        if text:
            stream.write(text)
        stream.flush()
    except OSError as error:
        # Else Python tries what is left again as it exits, and ends with a status of its own.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        # A reader may have seen enough. The exit status still tells how the command went.
        if not isinstance(error, BrokenPipeError):
            raise InputError(f"Cannot write to {name}: {error.strerror}.") from None
