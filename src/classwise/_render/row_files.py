"""Rows written as they come, in bounded memory. Only `guarded` changes a cell."""

import csv
import io
import json
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import polars as pl

from classwise._common.errors import InputError
from classwise._common.words import listed
from classwise._inputs.columns.names import as_written
from classwise._inputs.own_files import file_keeping_labels
from classwise._inputs.tables.originals import JSON, as_cells, as_kind, json_text, kind_of
from classwise._inputs.tables.values import readable
from classwise._render.csv_text import with_guard


def save_rows(frames: Iterable[pl.DataFrame], path: Path, inputs: Iterable[Path]) -> None:
    write = _WRITERS.get(path.suffix.lower())
    if write is None:
        raise InputError(
            f"Cannot write {path}: rows are saved as {listed(list(_WRITERS), last='or')}."
        )
    with file_keeping_labels(path, inputs) as partial:
        write(frames, partial)


def guarded(frame: pl.DataFrame) -> pl.DataFrame:
    """For CSV that people open in a spreadsheet, which would run a formula."""

    def guard(column: pl.Series) -> pl.Series:
        if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
            return column
        return pl.Series([x and with_guard(x) for x in column], dtype=pl.String)

    return pl.DataFrame(guard(_flat(x)).alias(with_guard(x.name)) for x in frame)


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
    if column.dtype == JSON:
        return as_cells(column)
    column = readable(column, for_text=True)
    is_nested = column.dtype.is_nested()
    return _as_json(column).replace("null", None).alias(column.name) if is_nested else column


def _as_json(column: pl.Series) -> pl.Series:
    if column.dtype == JSON:
        return json_text(column)
    text = readable(column, for_text=True).to_frame("x").to_struct().struct.json_encode()
    return text.str.slice(len('{"x":')).str.head(-1)


def _write_lines(frames: Iterable[pl.DataFrame], path: Path) -> None:
    """A key that a JSON record lacked is left out again."""
    with path.open("wb") as file:
        for frame in frames:
            names = (as_written(x.name) if x.dtype == JSON else x.name for x in frame)
            keys = (json.dumps(name, ensure_ascii=False) + ":" for name in names)
            pairs = (pl.lit(key) + pl.nth(at) for at, key in enumerate(keys))
            line = "{" + pl.concat_str(pairs, separator=",", ignore_nulls=True) + "}"
            lines = pl.DataFrame([_as_json(x).alias(x.name) for x in frame]).select(line)
            lines.write_csv(file, include_header=False, quote_style="never")


def _write_parquet(frames: Iterable[pl.DataFrame], path: Path) -> None:
    """Through parts, since a column's type may be known only once all of them are."""
    with tempfile.TemporaryDirectory(prefix=".classwise-", dir=path.parent) as folder:
        parts: list[Path] = []
        kinds: dict[str, Any] = {}
        for frame in frames:
            kinds |= {x.name: kind_of(x, kinds.get(x.name)) for x in frame if x.dtype == JSON}
            parts.append(Path(folder, f"{len(parts)}.parquet"))
            frame.write_parquet(parts[-1], compression="lz4")
        for part in parts if kinds else ():
            frame = pl.read_parquet(part.read_bytes())
            typed = (as_kind(x, kinds[x.name]) if x.name in kinds else x for x in frame)
            pl.DataFrame(typed).write_parquet(part, compression="lz4")
        scans = (pl.scan_parquet(part, glob=False, hive_partitioning=False) for part in parts)
        pl.concat(scans, how="vertical_relaxed", parallel=False).sink_parquet(path)


_WRITERS: dict[str, Callable[[Iterable[pl.DataFrame], Path], None]] = {
    ".csv": _write_csv,
    ".jsonl": _write_lines,
    ".parquet": _write_parquet,
}
