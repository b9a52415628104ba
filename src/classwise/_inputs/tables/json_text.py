"""JSON Lines, streamed, and JSON documents, read whole."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial
from itertools import islice
from typing import IO, Any, NamedTuple

import polars as pl

from classwise._common.errors import InputError, InputWarning, SavedResultError, option
from classwise._common.words import listed, quoted, visible
from classwise._inputs.columns.names import ID, RECOGNISED, name_key
from classwise._inputs.options import COLUMN_ROLES, Options
from classwise._inputs.tables.base import HEAD_ROWS, Frame, Originals, Table, numbered
from classwise._inputs.tables.delimited import skip
from classwise._inputs.tables.files import File, mapped_ahead
from classwise._inputs.tables.heading import nothing_left
from classwise._inputs.tables.memory import InMemory
from classwise._inputs.tables.originals import json_frames
from classwise._inputs.tables.values import with_numbers

# A bare list is one column without a name: labels, or rows of scores.
UNNAMED = "1"
# An index has no name, as in the CSV that pandas writes.
INDEX = ""

Record = dict[str, Any]


class Shape(NamedTuple):
    """The columns of a JSON document, in whichever way it holds a table."""

    columns: dict[str, list[Any]]
    # The column that may hold a pandas index without a name of its own.
    index_column: str | None = None
    # The list that the columns were taken from, if they were.
    records: list[Any] | None = None


def shape_of(document: list[Any] | Record, name: str, asked: Collection[str] = ()) -> Shape:
    """A list of objects, an object of columns, or a layout that pandas writes.

    `asked` holds the column names that the user gave, which may start with the records' key.
    """
    if isinstance(document, list):
        return Shape(_columns(document), None, document)
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    if {"columns", "data"} <= lists.keys():
        header, data = list(map(str, lists["columns"])), lists["data"]
        if all(isinstance(row, list) and len(row) == len(header) for row in data):
            columns = {key: [row[at] for row in data] for at, key in enumerate(header)}
            return _indexed(columns, lists.get("index", []))
    if document.keys() == {"name", "index", "data"} and lists.keys() == {"index", "data"}:
        return Shape(lists, "index")
    if (key := _key_of_records(document, name, asked)) is not None:
        columns = _columns(flattened(document)[key])
        is_indexed = flattened(document).get("schema.primaryKey") == ["index"]
        columns = {_as_asked(key, each, asked): values for each, values in columns.items()}
        index = "index" if is_indexed and "index" in columns else None
        return Shape(columns, index, flattened(document)[key])
    if all(isinstance(value, dict) for value in document.values()):
        inner = keys_of(list(document.values()))
        if any_known(document) or not any_known(inner):
            columns = {key: [each.get(row) for row in inner] for key, each in document.items()}
            return _indexed(columns, list(inner))
        columns = _columns([{ID: key, **record} for key, record in document.items()])
        return _indexed(columns, list(document)) if ID in inner else Shape(columns, ID)
    if not lists and not any_known(document):
        return Shape({ID: list(document), "value": list(document.values())}, ID)
    if not lists or any_known(document.keys() - lists.keys() - {ID}):
        return Shape(_columns([document]), None, [document])
    # Beside the columns there may be other things, such as the list of classes.
    rows = max(map(len, lists.values()))
    return Shape(
        {key: each for key, each in lists.items() if len(each) == rows or any_known([key])}
    )


def _columns(items: list[Any]) -> dict[str, list[Any]]:
    if not all(isinstance(item, dict) for item in items):
        return {UNNAMED: items}
    rows = list(map(flattened, items))
    return {key: [row.get(key) for row in rows] for key in keys_of(rows)}


def _indexed(columns: dict[str, list[Any]], index: list[Any]) -> Shape:
    if INDEX in columns or {len(values) for values in columns.values()} != {len(index)}:
        return Shape(columns)
    return Shape({**columns, INDEX: index}, INDEX)


def _key_of_records(document: Record, name: str, asked: Collection[str]) -> str | None:
    """The dotted key of the list of records that is the table, if the document has one."""
    found = {
        key: set(flattened(value[0]))
        for key, value in flattened(document).items()
        if isinstance(value, list) and value and isinstance(value[0], dict)
    }
    if not found:
        return None
    named = [key for key in found if any(each.startswith(key + ".") for each in asked)]
    outer = [key for key in found if key in document]
    if len(outer) == 1 and named in ([], outer) and any_known(found[outer[0]]):
        return outer[0]
    if not named and _has_own_columns(document):
        return None
    keys = (
        named
        or [key for key in found if not found[key].isdisjoint(asked)]
        or [key for key in found if any_known(found[key] - {ID})]
        or outer
    )
    if len(keys) > 1:
        raise InputError(
            f"{name} has records under {listed(list(map(quoted, keys)))}. Start the columns' names "
            f"with one of these, as in {option('pred', visible(keys[0]) + '.NAME')}."
        )
    return keys[0] if keys else None


def _has_own_columns(document: Record) -> bool:
    """Whether the document is a table itself, so that any records in it are only cells."""

    def is_plain(value: Any) -> bool:
        cells = value.values() if isinstance(value, dict) else value
        return isinstance(value, list | dict) and not any(isinstance(c, list | dict) for c in cells)

    if all(isinstance(value, dict) for value in document.values()) and len(document) > 1:
        first, *others = document.values()
        if all(each.keys() == first.keys() for each in others):
            return True
    return sum(any_known([key]) and is_plain(value) for key, value in document.items()) > 1


def _as_asked(key: str, column: str, asked: Collection[str]) -> str:
    """A column goes by its own name, unless it was asked for with the records' key before it."""
    full = f"{key}.{column}"
    patterns = [each for each in asked if each.startswith(key + ".")]
    is_asked = any(
        full == each or fnmatchcase(full, each) or full.startswith(each + ".") for each in patterns
    )
    return full if is_asked else column


def any_known(keys: Iterable[str]) -> bool:
    return not RECOGNISED.isdisjoint(map(name_key, keys))


def flattened(record: Record) -> Record:
    """The record with the keys of inner objects, at any depth, as `key.inner`."""
    flat = {}
    opened: list[tuple[str, Iterator[tuple[str, Any]]]] = [("", iter(record.items()))]
    while opened:
        prefix, items = opened[-1]
        for key, value in items:
            if isinstance(value, dict):
                opened.append((f"{prefix}{key}.", iter(value.items())))
                break
            flat[prefix + key] = value
        else:
            opened.pop()
    return flat


def keys_of(records: list[Record]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(key for record in records for key in record))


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
