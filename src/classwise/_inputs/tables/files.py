"""Local files and folders that can be read again, with progress reports and parsing ahead."""

import gzip
import io
import os
import re
import shutil
import sys
import tempfile
import weakref
import zlib
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import IO, Any, TypeVar
from urllib.parse import unquote

from classwise._common.errors import InputError, option
from classwise._common.words import quoted, suggestion, visible
from classwise._inputs.labels import natural_order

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
                    yield stream, lambda: report_progress(self.name, raw.tell(), size)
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


# Which files of a folder hold its rows, and what their paths say about them.


_PARQUET = (".parquet", ".parq", ".pq")
_TABLES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".jsonlines", ".ndjson")
_TABLES_TYPED = (".arrow", ".feather", ".npy", ".xlsx")
# What writers put after a part's own suffix, or in its place.
_TAIL = re.compile(r"(\.(gz|gzip|bz2|xz|snappy|zstd?|lz4|deflate|part|c?\d+))+$")
_PART = re.compile(r"(^|[-_.])(part|shard|chunk)(?![a-z])|\d-of-\d|^\d{6}_\d")
# A log says which of such a table's files are current.
_LOGS = {
    "_delta_log": "a Delta",
    ".hoodie": "a Hudi",
    "metadata/*.metadata.json*": "an Iceberg",
}
_NULL = "__HIVE_DEFAULT_PARTITION__"


def data_files(folder: Path, name: str) -> list[Path]:
    """Each file that may hold a table, once, in natural order and relative to the folder.

    Markers, checksums and unfinished parts, whose names start with "." or "_", are not among them.
    """
    # A partition, or Iceberg's `data`, has its log further up.
    here = folder.resolve()
    for inner in takewhile(lambda at: "=" in at.name or at.name == "data", (here, *here.parents)):
        _refuse_logged(inner.parent, f"{name} is part of")
    found = {str(path.relative_to(folder)): path for path in _walk(folder, name, (here,))}
    ordered = [str(each) for each in natural_order(found)]
    # Of several ways to one file, the one without a link is kept.
    kept: dict[Path, str] = {}
    for each in ordered:
        real = found[each].resolve()
        if real not in kept or real == here / each:
            kept[real] = each
    chosen = set(kept.values())
    return [Path(each) for each in ordered if each in chosen]


def is_parquet(path: Path) -> bool:
    if _suffix(path):
        return _suffix(path) in _PARQUET
    with path.open("rb") as raw:
        return raw.read(4) == b"PAR1"


def is_part(path: Path) -> bool:
    """Whether a relative path is that of a piece of a table, rather than of a whole one."""
    return bool(_PART.search(path.name.lower()) or _partition(path))


def partitions(paths: Sequence[Path], name: str) -> dict[str, list[str | None]]:
    """The columns that Hive's folders `column=value` stand for, with a value for each path."""
    found = list(map(_partition, paths))
    for path, each in zip(paths, found, strict=True):
        if each.keys() != found[0].keys():
            raise InputError(
                f"{name}: {visible(str(paths[0]))} and {visible(str(path))} are partitioned in "
                "different ways, so they may be two copies of the rows. Remove one."
            )
    return {key: [each[key] for each in found] for key in found[0]}


def _partition(path: Path) -> dict[str, str | None]:
    pairs = (part.split("=", 1) for part in path.parent.parts if "=" in part)
    return {unquote(key): None if value == _NULL else unquote(value) for key, value in pairs}


def _walk(folder: Path, name: str, above: tuple[Path, ...]) -> Iterator[Path]:
    _refuse_logged(folder, f"{name} {'is' if len(above) == 1 else 'holds'}")
    with os.scandir(folder) as entries:
        listed = list(entries)
    for entry in listed:
        path = Path(entry.path)
        is_partition = "=" in entry.name and entry.is_dir()
        if entry.name.startswith(".") or (entry.name.startswith("_") and not is_partition):
            continue
        if entry.is_dir():
            if path.resolve() not in above:
                yield from _walk(path, name, (*above, path.resolve()))
        elif _suffix(path) in (*_PARQUET, *_TABLES, *_TABLES_TYPED) or (
            entry.is_file() and not _suffix(path) and (is_part(Path(path.name)) or is_parquet(path))
        ):
            # A link that leads nowhere is a lost part, and raises here.
            entry.stat()
            yield path


def _suffix(path: Path) -> str:
    return Path(_TAIL.sub("", path.name.lower())).suffix


def _refuse_logged(folder: Path, subject: str) -> None:
    for log, kind in _LOGS.items():
        if any(folder.glob(log)):
            raise InputError(
                f"{subject} {kind} table, whose files include rows that were since replaced or "
                "deleted.\nRead it with Spark or Polars and evaluate that table in Python, or "
                "save its rows as plain Parquet."
            )


# How far the readers have come, for whoever wants to show it.


Watcher = Callable[[str, int, int], object]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watching(callback: Watcher) -> Iterator[None]:
    """Have readers call `callback(name, done, total)`, in bytes or rows. Each pass starts anew."""
    token = _watcher.set(callback)
    try:
        yield
    finally:
        _watcher.reset(token)


def report_progress(name: str, done: int, total: int) -> None:
    if callback := _watcher.get():
        callback(name, done, total)


# Parse the next blocks of a file on other threads while the present one is being counted.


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
