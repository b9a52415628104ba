"""Rows written as they come, in bounded memory. They are data, so no cell is changed."""

import csv
import io
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import polars as pl

from classwise._common.errors import InputError
from classwise._common.files import whole_file
from classwise._common.words import listed
from classwise._inputs.columns.names import as_written


def save_rows(frames: Iterable[pl.DataFrame], path: Path, inputs: Iterable[Path]) -> None:
    write = _WRITERS.get(path.suffix.lower())
    if write is None:
        raise InputError(
            f"Cannot write {path}: rows are saved as {listed(list(_WRITERS), last='or')}."
        )
    with whole_file(path, inputs) as partial:
        write(frames, partial)


def as_csv_text(frames: Iterable[pl.DataFrame]) -> Iterator[str]:
    """The text in pieces. Every row is made first, so that a refusal leaves nothing printed."""
    folder = tempfile.TemporaryDirectory(prefix="classwise-")
    try:
        _write_csv(frames, Path(folder.name, "rows.csv"))
    except BaseException:
        folder.cleanup()
        raise

    def pieces() -> Iterator[str]:
        with folder, Path(folder.name, "rows.csv").open(encoding="utf-8", newline="") as text:
            yield from iter(lambda: text.read(1 << 20), "")

    return pieces()


def _write_csv(frames: Iterable[pl.DataFrame], path: Path) -> None:
    with path.open("wb") as file:
        for at, frame in enumerate(frames):
            if not at:
                header = io.StringIO()
                csv.writer(header, lineterminator="\n").writerow(map(as_written, frame.columns))
                file.write(header.getvalue().encode())
                file.flush()
            pl.DataFrame(list(map(_flat, frame))).write_csv(file, include_header=False)


def _flat(column: pl.Series) -> pl.Series:
    """CSV has no lists, so they are written as JSON."""
    if not column.dtype.is_nested():
        return _plain(column)
    text = column.to_frame("x").to_struct().struct.json_encode()
    return text.str.slice(len('{"x":')).str.head(-1).replace("null", None).alias(column.name)


def _plain(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Duration:
        return column.dt.to_string()
    return column.bin.encode("hex") if column.dtype == pl.Binary else column


def _write_lines(frames: Iterable[pl.DataFrame], path: Path) -> None:
    with path.open("wb") as file:
        for frame in frames:
            pl.DataFrame(list(map(_plain, frame))).write_ndjson(file)


def _write_parquet(frames: Iterable[pl.DataFrame], path: Path) -> None:
    """Through parts, since a column's type may be known only once all of them are."""
    with tempfile.TemporaryDirectory(prefix=".classwise-", dir=path.parent) as folder:
        parts = []
        for at, frame in enumerate(frames):
            frame.write_parquet(part := Path(folder, f"{at}.parquet"), compression="lz4")
            parts.append(pl.scan_parquet(part, glob=False, hive_partitioning=False))
        pl.concat(parts, how="vertical_relaxed", parallel=False).sink_parquet(path)


_WRITERS: dict[str, Callable[[Iterable[pl.DataFrame], Path], None]] = {
    ".csv": _write_csv,
    ".jsonl": _write_lines,
    ".parquet": _write_parquet,
}
