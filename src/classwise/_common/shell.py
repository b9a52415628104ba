"""The user's shell: how words are quoted for it, and what it leaves to the program."""

import glob
import os
import re
import shlex
import sys
from collections.abc import Iterable

_PLAIN_ON_WINDOWS = re.compile(r"[\w+=:./\\-]+")


def shell_line(words: Iterable[str]) -> str:
    """The words, quoted so that they can be pasted into a command."""
    return " ".join(map(shell_word, words))


def shell_word(word: str) -> str:
    if not _is_windows():
        return shlex.quote(word)
    if _PLAIN_ON_WINDOWS.fullmatch(word):
        return word
    # cmd knows only double quotes. Backslashes before one are doubled, or they would escape it.
    return '"' + re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""') + '"'


def expanded_files(names: Iterable[str]) -> list[str]:
    """Expand patterns such as `runs/*.csv`, which Windows shells pass on unexpanded."""

    def matches(name: str) -> list[str]:
        is_pattern = _is_windows() and not os.path.exists(name)  # noqa: PTH110
        return sorted(glob.glob(name.replace("[", "[[]"))) if is_pattern else []  # noqa: PTH207

    return [path for name in names for path in matches(name) or [name]]


def _is_windows() -> bool:
    return sys.platform == "win32"
