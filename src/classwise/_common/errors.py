"""What goes wrong with input or a missing extra, and how a message names an option."""

import csv
import io
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any, NamedTuple

from classwise._common.findings import Category
from classwise._common.shell import shell_word


class InputError(ValueError):
    """The input or the options cannot be evaluated. The message says why, and what to do."""

    __module__ = "classwise"


class SavedResultError(InputError):
    """A file holds a document that classwise saved, where rows were expected."""

    def __init__(self, message: str, document: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.document = document or {}


class InputWarning(NamedTuple):
    """A sign that the input may have been misread. Every view of the figures shows it."""

    code: str
    text: str
    # Overrides the category that the catalogue gives this code.
    category: Category | None = None
    # The option that had no effect, for "unused-option".
    option: str = ""


_spell_as_flags = False


@contextmanager
def on_the_command_line() -> Iterator[None]:
    """Make messages name options as flags."""
    global _spell_as_flags
    _spell_as_flags = True
    try:
        yield
    finally:
        _spell_as_flags = False


def is_on_the_command_line() -> bool:
    return _spell_as_flags


def option(name: str, value: str | bool | None = None) -> str:
    """An option as its user would type it: `--score-kind logit` or `score_kind="logit"`."""
    if _spell_as_flags:
        flag = "--" + name.replace("_", "-")
        return f"{flag} {value}" if isinstance(value, str) else flag
    if isinstance(value, str):
        return f'{name}="{value}"'
    return f"{name}={'' if value is None else value}"


def csv_line(items: Sequence[object]) -> str:
    """Join items with commas, quoted as the command line expects a list."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(items)
    return line.getvalue()


def to_paste(name: str, items: Sequence[object] | Mapping[Any, object]) -> str:
    """An option that takes a list or a mapping, quoted so that it can be pasted as it is."""
    if _spell_as_flags:
        cells = [f"{k}={v}" for k, v in items.items()] if isinstance(items, Mapping) else items
        return option(name, shell_word(csv_line(cells)))

    def literal(item: object) -> str:
        return json.dumps(item, ensure_ascii=False) if isinstance(item, str) else repr(item)

    if isinstance(items, Mapping):
        return f"{name}={{{', '.join(f'{literal(k)}: {literal(v)}' for k, v in items.items())}}}"
    return f"{name}=[{', '.join(map(literal, items))}]"


def require_extra(extra: str, *, module: str, package: str, purpose: str) -> None:
    if find_spec(module) is None:
        raise ModuleNotFoundError(
            f"{purpose} needs {package}. Run `pip install {package}`, or "
            f"`pip install '.[{extra}]'` in a checkout of classwise.",
            name=module,
        )
