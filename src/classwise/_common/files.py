"""Write files whole or not at all, and never over an input."""

import os
from collections.abc import Iterable
from pathlib import Path

from classwise._common.errors import InputError


def paths_among(sources: Iterable[object]) -> tuple[Path, ...]:
    """The sources that name files, in a form that outlives a change of directory."""
    named = (each for each in sources if isinstance(each, str | os.PathLike))
    return tuple(Path(each).expanduser().absolute() for each in named)


def check_target(path: Path, inputs: Iterable[Path]) -> None:
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder.")
    if path.exists() and any(each.exists() and each.samefile(path) for each in inputs):
        raise InputError(f"{path} is an input, and would be lost. Write to another file.")


def write_whole(path: Path, content: bytes, inputs: Iterable[Path] = ()) -> None:
    target = path.resolve()
    partial = target.with_name(f".{os.urandom(6).hex()}.partial")
    try:
        check_target(path, inputs)
        try:
            partial.write_bytes(content)
            if target.exists():
                partial.chmod(target.stat().st_mode)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
