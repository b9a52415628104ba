"""JSON Lines, streamed, and JSON documents, read whole."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import IO, Any

import polars as pl

from classwise._common.errors import InputError
from classwise._common.words import quoted
from classwise._inputs.tables.ahead import mapped_ahead
from classwise._inputs.tables.base import HEAD_ROWS, Frame, Table, numbered
from classwise._inputs.tables.files import File
from classwise._inputs.tables.json_shapes import UNNAMED, Record, columns_of, flattened, keys_of
from classwise._inputs.tables.memory import InMemory
from classwise._inputs.tables.numbers import with_numbers

BLOCK_SIZE = 1 << 22
# The columns are the keys of this many records.
_SAMPLE_RECORDS = 1000


class JsonLines(Table):
    textual = True

    def __init__(self, file: File) -> None:
        self.name, self._file = file.name, file
        with file.text() as (stream, _):
            lines = ((number, text) for number, text in enumerate(stream, 1) if text.strip())
            sample = [self._object(*each) for each in islice(lines, _SAMPLE_RECORDS)]
        flat = list(map(flattened, sample))
        self.columns = keys_of(flat)
        self._nested = set(self.columns) - set(keys_of(sample))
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


def open_json(file: File) -> Table:
    with file.text() as (stream, _):
        lines = list(islice(filter(str.strip, stream), 2))
    if not lines:
        raise InputError(f"{file.name} is empty.")
    first = lines[0].strip().lstrip("\ufeff")
    if first.startswith("{") and first.endswith("}") and len(lines) > 1:
        return JsonLines(file)
    document = load_document(file)
    if (
        isinstance(document, dict)
        and document.keys() >= {"kind", "format"}
        and isinstance(document["format"], int)
    ):
        raise InputError(
            f"{file.name} is a {quoted(document['kind'])} that classwise saved, which holds no "
            "rows. Give the file of predictions that it was made from."
        )
    columns = columns_of(document)
    table = InMemory(file.name, ((name, _column(values)) for name, values in columns.items()))
    table.textual, table.named = True, list(columns) != [UNNAMED]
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
