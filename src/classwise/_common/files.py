"""Paths as users give them, and files written whole or not at all, never over an input."""

import io
import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath

from classwise._common.errors import InputError

# Files that are never read as parts of a folder, and files that are skipped beside Parquet parts.
_PAGES = (".html", ".md", ".png", ".svg", ".pdf")
_TEXTS = (".csv", ".json", ".txt")


def as_path(given: str | os.PathLike[str]) -> Path:
    """`~/a.csv` is in the home folder, and `~a.csv` is a file of that name."""
    text = os.fsdecode(given)
    if text.startswith("~") and (Path(text) == Path("~") or len(Path(text).parts) > 1):
        # There may be no such user, and then it is a folder's name.
        with suppress(RuntimeError):
            return Path(text).expanduser()
    return Path(text)


def paths_among(sources: Iterable[object]) -> tuple[Path, ...]:
    """The absolute paths of those sources that are files."""
    names = (getattr(x, "name", None) if isinstance(x, io.IOBase) else x for x in sources)
    return tuple(
        as_path("/dev/stdin" if each in ("-", "<stdin>") else each).absolute()
        for each in names
        if isinstance(each, str | os.PathLike)
    )


def check_target(path: Path, inputs: Iterable[Path]) -> None:
    with _writing(path):
        target = Path(os.path.realpath(path))
        if obstacle := _obstacle(path, target.parent):
            raise InputError(f"Cannot write {path}: {obstacle}.")
        for each in filter(os.path.exists, inputs):
            if target.exists() and each.samefile(target):
                raise InputError(f"{path} is an input, and would be lost. Write to another file.")
            if _is_part(target, each):
                raise InputError(
                    f"{path} is inside the input folder {each.name}, where it would replace a "
                    "part or be read as one. Write to another folder."
                )


def write_whole(path: Path, content: bytes, inputs: Iterable[Path] = ()) -> None:
    with whole_file(path, inputs) as partial:
        partial.write_bytes(content)


@contextmanager
def whole_file(path: Path, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield a temporary file that replaces `path` atomically, unless an error is raised."""
    check_target(path, inputs)
    with _writing(path):
        target = Path(os.path.realpath(path))
        partial = target.with_name(f".{os.urandom(6).hex()}.partial")
        try:
            yield partial
            if target.exists():
                partial.chmod(target.stat().st_mode)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    if "\0" in str(path):
        raise InputError(f"Cannot write {str(path)!r}: its name holds a null character.")
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def _obstacle(path: Path, folder: Path) -> str | None:
    try:
        mode = path.stat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        if not folder.is_dir():
            return f"there is no folder {folder if path.is_symlink() else path.parent}"
    else:
        if stat.S_ISDIR(mode):
            return "it is a folder"
        if not stat.S_ISREG(mode):
            return "it is a pipe or a device, which a file would replace"
        # Renaming over a file needs no permission on the file, and root has every permission.
        if not (mode & 0o222 and os.access(path, os.W_OK)):
            return "it is write-protected"
    return None if os.access(folder, os.W_OK) else "there is no permission to write in its folder"


def _is_part(target: Path, source: Path) -> bool:
    suffix = target.suffix.lower()
    if suffix in _PAGES or source.resolve() not in target.parents:
        return False
    return suffix not in _TEXTS or not any(source.rglob("*.parquet"))


def shortest_names(paths: Sequence[str], *, suffixes: bool = True) -> list[str]:
    """The files' names, or where those are alike, the fewest parts of their paths that differ."""
    parts = [PurePath(each).parts or ("",) for each in paths]
    if not suffixes and len({PurePath(each).suffix for each in paths}) == 1:
        parts = [(*each[:-1], PurePath(each[-1]).stem) for each in parts]

    def tail(own: tuple[str, ...]) -> tuple[str, ...]:
        rivals = set(parts) - {own}
        for depth in range(1, len(own)):
            if not (rivals := {each for each in rivals if each[-depth:] == own[-depth:]}):
                return own[-depth:]
        return own

    tails = list(map(tail, parts))
    # A last part that all the paths share does not distinguish them.
    while min(map(len, tails)) > 1 and len({each[-1] for each in tails}) == 1:
        tails = [each[:-1] for each in tails]
    return [PurePath(*each).as_posix() if any(each) else "" for each in tails]
