"""The ways in which JSON can hold a table."""

from collections.abc import Collection, Iterable, Iterator
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from classwise._common.errors import InputError, option
from classwise._common.words import listed, quoted, visible
from classwise._inputs.columns.names import ID, RECOGNISED, name_key

# A bare list is one column without a name: labels, or rows of scores.
UNNAMED = "1"
# An index has no name, as in the CSV that pandas writes.
INDEX = ""

Record = dict[str, Any]


class Shape(NamedTuple):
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
