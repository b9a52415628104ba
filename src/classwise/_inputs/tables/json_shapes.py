"""The ways in which JSON can hold a table."""

from collections.abc import Iterable
from typing import Any

from classwise._inputs.columns.names import ID, RECOGNISED, name_key

# A bare list is one column without a name: labels, or rows of scores.
UNNAMED = "1"

Record = dict[str, Any]


def columns_of(document: list[Any] | Record) -> dict[str, list[Any]]:
    """The columns of a list of objects, an object of columns, or a layout that pandas writes."""
    if isinstance(document, list):
        if not all(isinstance(item, dict) for item in document):
            return {UNNAMED: document}
        rows = list(map(flattened, document))
        return {key: [row.get(key) for row in rows] for key in keys_of(rows)}
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    if {"columns", "data"} <= lists.keys():
        header, data = list(map(str, lists["columns"])), lists["data"]
        if all(isinstance(row, list) and len(row) == len(header) for row in data):
            return {name: [row[at] for row in data] for at, name in enumerate(header)}
    wrapped = [items for items in lists.values() if items and isinstance(items[0], dict)]
    if len(wrapped) == 1:
        return columns_of(wrapped[0])
    if all(isinstance(value, dict) for value in document.values()):
        inner = keys_of(list(document.values()))
        if _any_known(document) or not _any_known(inner):
            return {name: [each.get(key) for key in inner] for name, each in document.items()}
        return columns_of([{ID: key, **record} for key, record in document.items()])
    if not lists and not _any_known(document):
        return {ID: list(document), "value": list(document.values())}
    if not lists or _any_known(document.keys() - lists.keys() - {ID}):
        return columns_of([document])
    # Beside the columns there may be other things, such as the list of classes.
    rows_in_all = max(map(len, lists.values()))
    return {
        key: each for key, each in lists.items() if len(each) == rows_in_all or _any_known([key])
    }


def _any_known(keys: Iterable[str]) -> bool:
    return not RECOGNISED.isdisjoint(map(name_key, keys))


def flattened(record: Record) -> Record:
    """The record with the keys of an inner object as `key.inner`."""
    flat = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat.update({f"{key}.{inner}": item for inner, item in value.items()})
        else:
            flat[key] = value
    return flat


def keys_of(records: list[Record]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(key for record in records for key in record))
