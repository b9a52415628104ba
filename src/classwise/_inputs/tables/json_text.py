"""JSON Lines, streamed, and JSON documents, read whole."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import IO, Any

import polars as pl

from classwise._common.errors import InputError, InputWarning, SavedResultError, option
from classwise._common.words import quoted
from classwise._inputs.columns.names import ID
from classwise._inputs.options import COLUMN_ROLES, Options
from classwise._inputs.tables.ahead import mapped_ahead
from classwise._inputs.tables.base import HEAD_ROWS, Frame, Originals, Table, numbered
from classwise._inputs.tables.files import File
from classwise._inputs.tables.heading import nothing_left
from classwise._inputs.tables.json_shapes import (
    UNNAMED,
    Record,
    any_known,
    flattened,
    keys_of,
    shape_of,
)
from classwise._inputs.tables.json_values import json_frames
from classwise._inputs.tables.memory import InMemory
from classwise._inputs.tables.numbers import with_numbers
from classwise._inputs.tables.records import skip

BLOCK_SIZE = 1 << 22
# The columns are the keys of this many records.
_SAMPLE_RECORDS = 1000
_EXACT_FLOATS = 1 << 53
_LINE_SUFFIXES = (".jsonl", ".jsonlines", ".ndjson")
_READING_OPTIONS = frozenset({"encoding", "skip_lines"})


class JsonLines(Table):
    textual = True
    reading_options = _READING_OPTIONS

    def __init__(self, file: File, skip_lines: int = 0) -> None:
        self.name, self._file, self._skipped = file.name, file, skip_lines
        with file.text() as (stream, _):
            lines = _filled_lines(stream, skip_lines)
            sample = [self._object(*each) for each in islice(lines, _SAMPLE_RECORDS)]
        flat = list(map(flattened, sample))
        self.columns = keys_of(flat)
        self._nested = set(self.columns) - set(keys_of(sample))
        self._head = _frame(flat[:HEAD_ROWS], self.columns)
        self.originals = Originals(self.columns, partial(_originals, self._records))

    def frames(self, columns: Sequence[str], numeric: Collection[str] = ()) -> Iterator[Frame]:
        def blocks(stream: IO[str]) -> Iterator[tuple[str, int]]:
            skip(stream, line := self._skipped)
            while text := stream.read(BLOCK_SIZE) + stream.readline():
                yield text, line
                line += text.count("\n")

        with self._file.text() as (stream, report):
            frames = mapped_ahead(lambda each: self._parse(*each, columns, numeric), blocks(stream))
            for frame, before in numbered(filter(len, frames)):
                yield with_numbers(frame, numeric, self, before)
                report()

    def head(self) -> Frame:
        return self._head

    def place(self, row: int, column: str) -> str:
        with self._file.text() as (stream, _):
            filled = (number for number, _ in _filled_lines(stream, self._skipped))
            line = next(islice(filled, row - 1, None), row)
        return super().place(row, column) + (f" (line {line})" if line != row else "")

    def _records(self) -> Iterator[Record]:
        with self._file.text() as (stream, _):
            yield from (self._object(*each) for each in _filled_lines(stream, self._skipped))

    def _parse(
        self, text: str, line: int, columns: Sequence[str], numeric: Collection[str]
    ) -> pl.DataFrame:
        if self._nested.isdisjoint(columns):
            schema = {name: self._head[name].dtype for name in columns}
            schema |= {name: pl.Float64() for name in numeric if schema[name] == pl.String}
            with suppress(pl.exceptions.PolarsError):
                frame = pl.read_ndjson(text.encode(), schema=schema)
                lists = [
                    x for x in columns if schema[x] == pl.List(pl.Float64) and x not in numeric
                ]
                if not any((frame[x].explode().abs() >= _EXACT_FLOATS).any() for x in lists):
                    return frame
        # Python's parser also takes the NaN that Python writes, and says where a fault is.
        lines = enumerate(text.split("\n"), line + 1)
        return _frame(
            [flattened(self._object(*each)) for each in lines if each[1].strip()], columns
        )

    def _object(self, line: int, text: str) -> Record:
        record = _loads(text, self.name, line)
        if not isinstance(record, dict):
            raise InputError(
                f"{self.name}, line {line}: expected an object with a key for each column, "
                f"not {quoted(text.strip())}."
            )
        return record


def open_json(file: File, options: Options) -> Table:
    with file.text() as (stream, _):
        lines = [text for _, text in islice(_filled_lines(stream, options.skip_lines), 2)]
    if not lines:
        raise nothing_left(file.name, options.skip_lines)
    first = lines[0].strip().lstrip("\ufeff")
    is_object = first.startswith("{") and first.endswith("}")
    if is_object and len(lines) > 1:
        return JsonLines(file, options.skip_lines)
    document = load_document(file, options.skip_lines)
    if (
        isinstance(document, dict)
        and document.keys() >= {"kind", "format"}
        and isinstance(document["format"], int)
    ):
        raise SavedResultError(
            f"{file.name} is a {quoted(document['kind'])} that classwise saved, which holds no "
            "rows. Give the file of predictions that it was made from.",
            document,
        )
    # JSON Lines of one line are one row, but a whole document is sometimes saved under that name.
    row = document if isinstance(document, dict) and file.suffix in _LINE_SUFFIXES else {}
    if is_object and any_known(
        k for k, v in row.items() if k != ID and not isinstance(v, list | dict)
    ):
        return JsonLines(file, options.skip_lines)
    asked = options.named(*COLUMN_ROLES, "scores")
    columns, index, items = shape_of(document, file.name, asked)
    lists_are_columns = is_object and any(row.get(key) is each for key, each in columns.items())
    if lists_are_columns:
        has_others = len(columns) == 1 < len(row)
        if has_others or len({len(values) for values in columns.values()}) > 1:
            return JsonLines(file, options.skip_lines)
    table = InMemory(file.name, ((name, _column(values)) for name, values in columns.items()))
    table.textual, table.named = True, list(columns) != [UNNAMED]
    table.reading_options = _READING_OPTIONS
    table.index_column = None if index is None else table.columns[list(columns).index(index)]

    def records() -> Iterable[Record]:
        if items is not None and table.named:
            return items
        rows = zip(*columns.values(), strict=True)
        return (dict(zip(table.columns, row, strict=True)) for row in rows)

    table.originals = Originals(table.columns, partial(_originals, records))
    if lists_are_columns:
        text = (
            f"{file.name} has one line, whose lists were read as columns, with a row for each "
            "item. If they are columns, give the file a name that ends in .json."
        )
        table.warnings = (InputWarning("lists-as-columns", text),)
    return table


def _originals(records: Callable[[], Iterable[Record]], flat: bool) -> Iterator[pl.DataFrame]:
    """The records as frames. A first pass finds the keys, since any record may add one."""

    def rows() -> Iterable[Record]:
        return map(flattened, records()) if flat else records()

    return json_frames(rows(), list(dict.fromkeys(key for row in rows() for key in row)))


def _filled_lines(stream: IO[str], skip_lines: int) -> Iterator[tuple[int, str]]:
    skip(stream, skip_lines)
    return ((line, text) for line, text in enumerate(stream, skip_lines + 1) if text.strip())


def load_document(file: File, skip_lines: int = 0) -> list[Any] | Record:
    with file.text() as (stream, _):
        skip(stream, skip_lines)
        document = _loads(stream.read(), file.name, skip_lines + 1)
    if not isinstance(document, list | dict):
        raise InputError(f"{file.name} holds a single value, not a table.")
    return document


def _loads(text: str, name: str, line: int) -> Any:
    try:
        return json.loads(text.lstrip("\ufeff").rstrip())
    except json.JSONDecodeError as error:
        is_note = line == 1 and not text.lstrip("\ufeff \t\n").startswith(("{", "["))
        hint = f"\nIf notes stand above it, pass {option('skip_lines', 'N')}." if is_note else ""
        raise InputError(
            f"{name}, line {line + error.lineno - 1}: this is not valid JSON. "
            f"{error.msg.removesuffix(' at')} at character {error.colno}.{hint}"
        ) from None
    except (RecursionError, ValueError):
        raise InputError(f"{name}, line {line}: a value is too long or too deep.") from None


def _frame(records: list[Record], columns: Sequence[str]) -> pl.DataFrame:
    return pl.DataFrame({name: _column([each.get(name) for each in records]) for name in columns})


def _column(values: list[Any]) -> pl.Series:
    """JSON values as a column of text, as in a CSV file, unless every value is a list."""
    if {type(value) for value in values} - {type(None)} == {list}:
        kinds = {type(item) for value in values for item in value or ()} - {type(None)}
        with suppress(OverflowError, TypeError):
            items = (x for value in values for x in value or ()) if int in kinds else ()
            if any(type(x) is int and abs(x) >= _EXACT_FLOATS for x in items):
                # As floats, neighbouring ids would become one label.
                values, kinds = [each and [*map(_text, each)] for each in values], {str}
            if kinds <= {int, float} or kinds == {str}:
                return pl.Series(values, dtype=pl.List(pl.String if str in kinds else pl.Float64))
    return pl.Series(list(map(_text, values)), dtype=pl.String)


def _text(value: Any) -> str | None:
    if isinstance(value, str):
        # JSON can spell half of a surrogate pair, which is not text.
        return value.encode(errors="backslashreplace").decode()
    return None if value is None or value != value else json.dumps(value)
