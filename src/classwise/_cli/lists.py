"""Lists on the command line: one CSV line, or `@file` with one item a line."""

import csv
import re
from collections.abc import Iterable, Iterator

from classwise._common.errors import InputError, option
from classwise._common.files import as_path
from classwise._common.words import quoted

_EQUALS = re.compile(r"(?<![<>])=")


def items(arguments: Iterable[str]) -> list[str]:
    return [item for argument in arguments for item in _items(argument)]


def figures(arguments: Iterable[str]) -> list[str]:
    """Items that name figures, where a comma between brackets belongs to the class."""
    joined: list[str] = []
    for argument in arguments:
        is_open = False
        for item in _items(argument, strip=False):
            joined.append(f"{joined.pop()},{item}" if is_open else item)
            is_open = joined[-1].count("[") > joined[-1].count("]")
    return [item.strip() for item in joined]


def conditions(name: str, arguments: Iterable[str]) -> list[str]:
    """As `figures`, but an empty argument, as from an unset variable, must not weaken a gate."""
    found: list[str] = []
    for argument in arguments:
        if not (stated := figures([argument])):
            raise InputError(
                f"{option(name)} {quoted(argument)} is empty. State a condition, or leave the "
                "option out."
            )
        found += stated
    return found


def pairs(name: str, arguments: Iterable[str], shape: str) -> dict[str, str]:
    """Items such as `cat=0.9`, split at the last equals sign that is not part of <= or >=."""
    found: dict[str, str] = {}
    for item in items(arguments):
        *before, value = _EQUALS.split(item)
        key = "=".join(before)
        if not key or not value:
            raise InputError(f"{option(name)} takes {shape}, not {quoted(item)}.")
        if found.setdefault(key.strip(), value.strip()) != value.strip():
            raise InputError(f"{option(name)} gives {quoted(key.strip())} two values.")
    return found


def _items(argument: str, *, strip: bool = True) -> Iterator[str]:
    try:
        if argument.startswith("@"):
            found = as_path(argument[1:]).read_text(encoding="utf-8-sig").splitlines()
        else:
            found = [
                cell
                for row in csv.reader(argument.splitlines(), skipinitialspace=strip)
                for cell in row
            ]
    except (OSError, UnicodeError, csv.Error) as error:
        raise InputError(
            f"Cannot read the list {quoted(argument)}: {getattr(error, 'strerror', error)}. "
            "A list is one CSV line, or @file with one item a line in UTF-8."
        ) from None
    return (item.strip() if strip else item for item in found if item.strip())
