"""The kinds of result. Saving, loading, the command and the notebook all look them up here."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike
from typing import Any

from classwise._common.errors import InputError
from classwise._common.files import as_path
from classwise._common.words import quoted
from classwise._results.documents import Document, latest_format, migrated

StrPath = str | PathLike[str]


@dataclass(frozen=True)
class Kind:
    # As the "kind" of its document has it.
    name: str
    # From its document to what `load` returns.
    read: Callable[[Document], Any]


KINDS: dict[str, Kind] = {}


def declare(kind: Kind) -> Kind:
    KINDS[kind.name] = kind
    return kind


def stored_document(path: StrPath) -> Document:
    if not isinstance(path, str | PathLike):
        raise InputError(f"load takes a path, not this {type(path).__name__}.")
    try:
        document = json.loads(as_path(path).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is not JSON ({error}).\nclasswise loads the .json files that it saved."
        ) from None
    match document:
        case {"kind": str(), "format": int()}:
            return dict(document)
    raise InputError(f'{path} was not saved by classwise: it has no "kind" and "format".')


def restored(document: Document, path: StrPath) -> Any:
    """The result in a document, which came from `path`."""
    name, format = document["kind"], document["format"]
    kind = KINDS.get(name)
    if kind is None or format > latest_format(name):
        known = f"it up to format {latest_format(name)}" if kind else ", ".join(sorted(KINDS))
        raise InputError(
            f"{path} is a {quoted(name)} in format {format}, from a newer classwise. This one "
            f"reads {known}. Upgrade classwise to open it."
        )
    try:
        result = kind.read(migrated(document))
        if hasattr(result, "_kind"):
            # Writing it anew reads every part, so a broken one is refused here.
            result._result.document()
    except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
        raise InputError(
            f"{path} is not a whole {name} ({type(error).__name__}: {error})."
        ) from None
    return result
