"""JSON Lines, streamed, and JSON documents, read whole."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import IO, Any

import polars as pl

from classwise._common.errors import InputError
from classwise._common.words import quoted
from classwise._inputs.column_names import RECOGNISED, name_key
from classwise._inputs.tables.ahead import mapped_ahead
from classwise._inputs.tables.base import HEAD_ROWS, Frame, Table, numbered
from classwise._inputs.tables.files import File
from classwise._inputs.tables.memory import InMemory
from classwise._inputs.tables.numbers import with_numbers

BLOCK_SIZE = 1 << 22
# The columns are the keys of this many records.
_SAMPLE_RECORDS = 1000

Record = dict[str, Any]


class JsonLines(Table):
    textual = True

    def __init__(self, file: File) -> None:
        self.name, self._file = file.name, file
        with file.text() as (stream, _):
            lines = ((number, text) for number, text in enumerate(stream, 1) if text.strip())
            sample = [self._object(*each) for each in islice(lines, _SAMPLE_RECORDS)]
        flat = list(map(_flattened, sample))
        self.columns = _keys(flat)
        self._nested = set(self.columns) - set(_keys(sample))
        self._head = _frame(flat[:HEAD_ROWS], self.columns)

    def frames(self, columns: Sequence[str], numeric: Collection[str] = ()) -> Iterator[Frame]:
        def blocks(stream: IO[str]) -> Iterator[tuple[str, int]]:
            line = 0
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
            filled = (number for number, text in enumerate(stream, 1) if not text.isspace())
            line = next(islice(filled, row - 1, None), row)
        return super().place(row, column) + (f" (line {line})" if line != row else "")

    def _parse(
        self, text: str, line: int, columns: Sequence[str], numeric: Collection[str]
    ) -> pl.DataFrame:
        if self._nested.isdisjoint(columns):
            schema = {name: self._head[name].dtype for name in columns}
            schema |= {name: pl.Float64() for name in numeric if schema[name] == pl.String}
            with suppress(pl.exceptions.PolarsError):
                return pl.read_ndjson(text.encode(), schema=schema)
        # Python's parser also takes the NaN that Python writes, and says where a fault is.
        lines = enumerate(text.split("\n"), line + 1)
        return _frame(
            [_flattened(self._object(*each)) for each in lines if each[1].strip()], columns
        )

    def _object(self, line: int, text: str) -> Record:
        record = _loads(text, self.name, line)
        if not isinstance(record, dict):
            raise InputError(
                f"{self.name}, line {line}: expected an object with a key for each column, "
                f"not {quoted(text.strip())}."
            )
        return record


def open_json(file: File) -> Table:
    with file.text() as (stream, _):
        lines = list(islice(filter(str.strip, stream), 2))
    if not lines:
        raise InputError(f"{file.name} is empty.")
    first = lines[0].strip().lstrip("\ufeff")
    if first.startswith("{") and first.endswith("}") and len(lines) > 1:
        return JsonLines(file)
    document = load_document(file)
    records = _records(document)
    # A bare list is one column without a name: labels, or rows of scores.
    flat = [{"1": item} for item in document] if records is None else map(_flattened, records)
    rows = list(flat)
    table = InMemory(file.name, ((each.name, each) for each in _frame(rows, _keys(rows))))
    table.textual, table.named = True, records is not None
    return table


def load_document(file: File) -> list[Any] | Record:
    with file.text() as (stream, _):
        document = _loads(stream.read(), file.name, 1)
    if not isinstance(document, list | dict):
        raise InputError(f"{file.name} holds a single value, not a table.")
    return document


def _loads(text: str, name: str, line: int) -> Any:
    try:
        return json.loads(text.lstrip("\ufeff").rstrip())
    except json.JSONDecodeError as error:
        raise InputError(
            f"{name}, line {line + error.lineno - 1}: this is not valid JSON. "
            f"{error.msg.removesuffix(' at')} at character {error.colno}."
        ) from None
    except (RecursionError, ValueError):
        raise InputError(f"{name}, line {line}: a value is too long or too deep.") from None


def _records(document: list[Any] | Record) -> list[Record] | None:
    """The rows of a list of objects, an object of columns, or any layout that pandas writes."""
    if isinstance(document, list):
        return document if all(isinstance(item, dict) for item in document) else None
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    if {"columns", "data"} <= lists.keys():
        header, rows = list(map(str, lists["columns"])), lists["data"]
        if all(isinstance(row, list) and len(row) == len(header) for row in rows):
            return [dict(zip(header, row, strict=True)) for row in rows]
    if len(lists) == 1 and (wrapped := _records(*lists.values())):
        return wrapped
    if len(lists) == len(document) and len(set(map(len, lists.values()))) == 1:
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    if all(isinstance(value, dict) for value in document.values()):
        inner = _keys(list(document.values()))
        if RECOGNISED.isdisjoint(map(name_key, inner)):
            return [{name: column.get(key) for name, column in document.items()} for key in inner]
        return [{"id": key, **record} for key, record in document.items()]
    return [document]


def _flattened(record: Record) -> Record:
    """The record with the keys of an inner object as `key.inner`."""
    flat = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat.update({f"{key}.{inner}": item for inner, item in value.items()})
        else:
            flat[key] = value
    return flat


def _keys(records: list[Record]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(key for record in records for key in record))


def _frame(records: list[Record], columns: Sequence[str]) -> pl.DataFrame:
    return pl.DataFrame({name: _column([each.get(name) for each in records]) for name in columns})


def _column(values: list[Any]) -> pl.Series:
    """Text, as in a CSV file, unless every value is a list."""
    if {type(value) for value in values} - {type(None)} == {list}:
        kinds = {type(item) for value in values for item in value or ()} - {type(None)}
        with suppress(OverflowError, TypeError):
            if kinds <= {int, float} or kinds == {str}:
                return pl.Series(values, dtype=pl.List(pl.String if str in kinds else pl.Float64))
    return pl.Series(list(map(_text, values)), dtype=pl.String)


def _text(value: Any) -> str | None:
    if isinstance(value, str):
        # JSON can spell half of a surrogate pair, which is not text.
        return value.encode(errors="backslashreplace").decode()
    return None if value is None or value != value else json.dumps(value)
