"""Choose the reader for a source. Readers are imported on use, as most need Polars."""

import os
from typing import Any, Protocol

from classwise._common.errors import InputError, InputWarning, option
from classwise._common.files import as_path
from classwise._inputs.columns.where import with_rows_where
from classwise._inputs.containers import library_of, refuse_stalled_polars
from classwise._inputs.options import Options
from classwise._inputs.tables.base import Table
from classwise._inputs.tables.files import File
from classwise._inputs.tables.memory import in_memory
from classwise._inputs.tables.npy import open_npy

_SIGNATURES = {
    b"PAR1": "parquet",
    b"ARROW1": "arrow",
    b"\xff\xff\xff\xff": "arrow",
    b"\x93NUMPY": "npy",
    b"PK\x03\x04": "workbook",
    b"\xd0\xcf\x11\xe0": "workbook",
}
_SUFFIXES = {
    **dict.fromkeys((".csv", ".tsv"), "delimited"),
    **dict.fromkeys((".json", ".jsonl", ".jsonlines", ".ndjson"), "json"),
    **dict.fromkeys((".arrow", ".feather"), "arrow"),
    **dict.fromkeys((".parquet", ".parq"), "parquet"),
    ".npy": "npy",
}
_NOT_READ = (".pkl", ".pickle", ".joblib", ".pt", ".pth", ".npz", ".h5", ".zip", ".bz2", ".xz")
_IMAGES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".nii")
READING_OPTIONS = {
    "no_header": "it has no header row",
    "skip_lines": "it is not read line by line",
    "separator": "it is not delimited text",
    "encoding": "it is not a text file",
    "sheet": "it is not a workbook",
}


class _Read(Protocol):
    """A table or a matrix."""

    @property
    def name(self) -> str: ...

    @property
    def reading_options(self) -> frozenset[str]: ...


def open_table(source: Any, options: Options) -> Table:
    """A path, "-", a stream or a table in memory, as a `Table` of the rows that `where` keeps."""
    table = _whole_table(source, options)
    # With a truth file, either table may have the column, so the join picks the rows.
    if not options.where or table.where or options.truth_file is not None:
        return table
    return with_rows_where(table, options.where, options)


def with_folder_opened(source: Any, options: Options) -> Any:
    """A folder of a log's files as one table, whatever their names; anything else as it is."""
    if not isinstance(source, str | os.PathLike) or not as_path(source).is_dir():
        return source
    return open_file(File(source, options.encoding), options, is_log=True)


def _whole_table(source: Any, options: Options) -> Table:
    if isinstance(source, Table):
        return source
    if is_file(source):
        return open_file(File(source, options.encoding), options)
    if library_of(source) == "polars":
        refuse_stalled_polars()
    return in_memory(source)


def ignored_options(source: _Read, options: Options) -> tuple[InputWarning, ...]:
    return tuple(
        InputWarning(
            "unused-option",
            f"{option(name)} has no effect on {source.name}, since {why}.",
            option=name,
        )
        for name, why in READING_OPTIONS.items()
        if getattr(options, name) not in (None, 0) and name not in source.reading_options
    )


def is_file(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) or callable(getattr(source, "read", None))


def open_file(file: File, options: Options, *, is_log: bool = False) -> Table:
    refuse_stalled_polars()
    match format_of(file):
        case "folder":
            from classwise._inputs.tables.parts import open_folder

            return open_folder(file, lambda part: _open_part(part, options), is_log=is_log)
        case "parquet" | "arrow" as kind:
            from classwise._inputs.tables.columnar import open_columnar

            return open_columnar(file, kind)
        case "npy":
            return open_npy(file, options)
        case "workbook":
            from classwise._inputs.tables.workbook import Worksheet

            return Worksheet(file, options)
        case "json":
            from classwise._inputs.tables.json_text import open_json

            return open_json(file, options)
        case _:
            from classwise._inputs.tables.delimited import Delimited

            return Delimited(file, options)


def _open_part(file: File, options: Options) -> Table:
    """Open one part of a folder. A JSON part is JSON Lines even if it has only one line."""
    if format_of(file) == "json":
        with file.text() as (stream, _):
            first = stream.readline().strip()
        if first.startswith("{") and first.endswith("}"):
            from classwise._inputs.tables.json_text import JsonLines

            return JsonLines(file, options.skip_lines)
    return open_file(file, options)


def format_of(file: File) -> str:
    """A file's format, from its first bytes if they tell, and else from its name."""
    if file.path.is_dir():
        return "folder"
    if file.suffix in _NOT_READ:
        raise InputError(
            f"{file.name}: {file.suffix} files are not read. "
            "Save the table as CSV, JSON, Parquet, Arrow, xlsx or .npy."
        )
    if file.suffix in _IMAGES:
        raise InputError(f"{file.name}: images are not read. Stack the masks in one .npy file.")
    start = file.start()
    if not start:
        raise InputError(f"{file.name} is empty.")
    for signature, kind in _SIGNATURES.items():
        if start.startswith(signature):
            return kind
    if file.suffix in _SUFFIXES:
        return _SUFFIXES[file.suffix]
    with file.text() as (stream, _):
        opening = "".join(stream.read(100).split())
    return "json" if opening.startswith(('{"', "[{", "[[", '["')) else "delimited"
