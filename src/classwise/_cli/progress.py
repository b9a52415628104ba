"""One line on a terminal that says what a long command is doing, and for how long."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from typing import Any, TextIO, cast

from classwise._cli.streams import is_terminal
from classwise._inputs.tables.files import watching
from classwise._render.text import WIDTH, cells_wide, cut

_PATIENCE_SECONDS = 0.7
_TICK_SECONDS = 0.1


class Progress:
    def __init__(self, *, is_wanted: bool = True) -> None:
        self._is_wanted = is_wanted
        self._step, self._file = "Reading", ""

    def step(self, name: str) -> None:
        """Name the step that starts now."""
        self._step, self._file = name, ""

    @contextmanager
    def shown(self) -> Iterator[None]:
        if not self._is_wanted or not is_terminal(sys.stderr) or os.environ.get("TERM") == "dumb":
            yield
            return
        line, is_done, started = _Line(sys.stderr), threading.Event(), time.monotonic()

        def tick() -> None:
            is_done.wait(_PATIENCE_SECONDS)
            while not is_done.is_set():
                line.draw(f"[{time.monotonic() - started:.0f} s] {self._step}{self._file}")
                is_done.wait(_TICK_SECONDS)

        # A thread keeps the clock going while NumPy or Polars works.
        clock = threading.Thread(target=tick, daemon=True)
        try:
            with redirect_stderr(cast(TextIO, line)), watching(self._read):
                clock.start()
                yield
        finally:
            is_done.set()
            line.finish()

    def _read(self, name: str, done: int, total: int) -> None:
        self._file = f": {cut(name, 30)}, {100 * done // total}%" if done < total else ""


class _Line:
    """Standard error, with a last line that makes way for whatever else is written to it."""

    def __init__(self, stream: TextIO) -> None:
        self._stream, self._shown, self._lock = stream, "", threading.RLock()
        self._is_free, self._is_finished = True, False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._lock:
            self._replace("")
            self._is_free = text.endswith("\n") if text else self._is_free
            return self._stream.write(text)

    def draw(self, text: str) -> None:
        with self._lock, suppress(OSError):
            if self._is_free and not self._is_finished:
                # A line that wrapped could not be erased.
                columns = os.get_terminal_size(self._stream.fileno()).columns or WIDTH
                self._replace(cut(text, max(columns - 1, 1)))

    def finish(self) -> None:
        with self._lock:
            self._is_finished = True
            self._replace("")

    def _replace(self, text: str) -> None:
        """Redraw without escape codes, so that a killed command leaves the terminal as it was."""
        if text != self._shown:
            blanks = " " * (cells_wide(self._shown) - cells_wide(text))
            self._shown = text
            with suppress(OSError):
                self._stream.write(f"\r{text}{blanks}\r")
                self._stream.flush()
