"""Which files of a folder hold its rows, and what their paths say about them."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

from classwise._common.errors import InputError
from classwise._common.words import visible
from classwise._inputs.labels import natural_order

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
