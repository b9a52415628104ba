"""A local file or folder that can be read again, and that must not change meanwhile."""

import gzip
import io
import os
import shutil
import sys
import tempfile
import weakref
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from classwise._common.errors import InputError, option
from classwise._common.words import quoted, suggestion, visible
from classwise._inputs.tables import progress
from classwise._inputs.tables.folders import data_files

_GZIP = b"\x1f\x8b"


class File:
    def __init__(self, source: Any, encoding: str | None) -> None:
        self.encoding = encoding
        if hasattr(source, "read"):
            self.name = visible(str(getattr(source, "name", "the stream")))
            self.path = self._spool(source)
        elif source == "":
            raise InputError("The name of the file is empty.")
        elif source == "-":
            self.name = "standard input"
            self.path = self._spool(getattr(sys.stdin, "buffer", sys.stdin or io.BytesIO()))
        else:
            self.name = visible(os.fsdecode(source))
            self.path = self._locate(Path(os.fsdecode(source)))
        self._state = self._stat()

    @property
    def suffix(self) -> str:
        return Path(self.name.lower().removesuffix(".gz")).suffix

    def start(self) -> bytes:
        """The first bytes, which tell most formats apart."""
        with self.reading(), self.path.open("rb") as raw:
            return raw.read(8)

    def is_empty(self) -> bool:
        """Whether it holds nothing but blanks, once it is unpacked."""
        with self.reading(), self.path.open("rb") as raw:
            binary: Any = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(_GZIP) else raw
            return not any(map(bytes.strip, iter(lambda: binary.read(4096), b"")))

    @contextmanager
    def reading(self, kind: str = "", *failures: type[BaseException]) -> Iterator[None]:
        """Turn a reader's `failures` into refusals, and refuse a file that changed."""
        self._check_unchanged()
        refused: tuple[type[BaseException], ...] = (OSError, EOFError, zlib.error, *failures)
        try:
            yield
        except InputError:
            raise
        except refused as error:
            raise self._unreadable(error, kind) from error
        self._check_unchanged()

    @contextmanager
    def text(self) -> Iterator[tuple[IO[str], Callable[[], None]]]:
        """The text with "\\n" for every line end, and a function that reports progress."""
        with self.reading(), self.path.open("rb") as raw:
            binary: Any = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(_GZIP) else raw
            size = os.fstat(raw.fileno()).st_size
            try:
                stream = io.TextIOWrapper(binary, self.encoding or "utf-8-sig")
            except LookupError:
                raise InputError(
                    f"{option('encoding')} takes a text encoding such as cp1252 or utf-16, "
                    f"not {quoted(self.encoding)}."
                ) from None
            try:
                with stream:
                    yield stream, lambda: progress.report(self.name, raw.tell(), size)
            except UnicodeError as error:
                raise self.undecodable(error) from error

    def undecodable(self, error: UnicodeError | None = None) -> InputError:
        near = ""
        if isinstance(error, UnicodeDecodeError):
            around = error.object[max(error.start - 15, 0) : error.end + 10]
            near = f", near {quoted(around.decode('ascii', 'backslashreplace'))}"
        return InputError(
            f"{self.name} is not {self.encoding or 'UTF-8'} text{near}.\n"
            f"Name its encoding, such as {option('encoding', 'cp1252')} "
            f"or {option('encoding', 'utf-16')}."
        )

    def _locate(self, path: Path) -> Path:
        try:
            path = path.expanduser() if path.parts[:1] == ("~",) else path
            if path.is_file() or path.is_dir():
                return path.absolute()
            with path.open("rb") as pipe:
                return self._spool(pipe)
        except FileNotFoundError:
            hint = suggestion(path.name, (each.name for each in path.parent.glob("*")))
            if "://" in self.name:
                hint = " Only local files are read: download it first."
            raise InputError(f"{self.name}: no such file.{hint}") from None
        except InputError:
            raise
        except (OSError, ValueError, RuntimeError) as error:
            raise self._unreadable(error) from error

    def _spool(self, stream: Any) -> Path:
        try:
            return self._copy(stream)
        except UnicodeError as error:
            raise self.undecodable(error) from error
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(
                f"{self.name} cannot be copied to a temporary file: {str(cause).rstrip('.')}.\n"
                "Name a file in its place, or set TMPDIR to a folder that has room."
            ) from error

    def _copy(self, stream: Any) -> Path:
        handle, name = tempfile.mkstemp(prefix="classwise-")
        weakref.finalize(self, Path(name).unlink, missing_ok=True)
        is_text = isinstance(stream.read(0), str)
        if is_text:
            self.encoding = None
        with os.fdopen(handle, "wb") as copy:
            target = io.TextIOWrapper(copy, "utf-8", newline="") if is_text else copy
            with target:
                shutil.copyfileobj(stream, target)
        return Path(name)

    def _stat(self) -> list[tuple[int, int]]:
        try:
            inside = data_files(self.path, self.name) if self.path.is_dir() else [Path()]
            paths = (self.path / each for each in inside)
            return [(each.st_size, each.st_mtime_ns) for each in map(Path.stat, paths)]
        except OSError as error:
            raise self._unreadable(error) from error

    def _check_unchanged(self) -> None:
        if self._stat() != self._state:
            raise InputError(
                f"{self.name} has changed since it was first read. "
                "Evaluate it again once nothing is writing to it."
            )

    def _unreadable(self, error: BaseException, kind: str = "") -> InputError:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        return InputError(
            f"{self.name} cannot be read{kind and ' as ' + kind}: {visible(cause).rstrip('.')}."
        )
