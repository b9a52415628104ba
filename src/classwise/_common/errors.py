"""The one error that input can cause, and how its messages name an option."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple


class InputError(ValueError):
    """The input or the options cannot be evaluated. The message says why, and what to do."""

    __module__ = "classwise"


class InputWarning(NamedTuple):
    """A doubt about how the input was read. It becomes a warning in every view of the figures."""

    code: str
    text: str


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


def option(name: str, value: str | bool | None = None) -> str:
    """An option as its user would type it: `--score-kind logit` or `score_kind="logit"`."""
    if _spell_as_flags:
        flag = "--" + name.replace("_", "-")
        return f"{flag} {value}" if isinstance(value, str) else flag
    if isinstance(value, str):
        return f'{name}="{value}"'
    return f"{name}={'' if value is None else value}"
