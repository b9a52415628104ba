"""Recognise the files that classwise wrote, so as not to evaluate them or erase labels in them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from classwise._common.errors import InputError, SavedResultError
from classwise._common.files import whole_file
from classwise._common.words import quoted
from classwise._inputs.columns.names import TRUTH, name_key
from classwise._inputs.labels import clean_text, text_of
from classwise._inputs.options import Options
from classwise._inputs.tables.base import Table, values_of
from classwise._inputs.tables.files import File
from classwise._inputs.tables.readers import open_file, open_table

_ERROR_COLUMNS = {"row", "id", "actual", "predicted", "confidence"}


def own_outputs(folder: Path, files: Sequence[Path], options: Options) -> dict[Path, str]:
    """The kind of each file that classwise wrote. A folder of only reports or samples is input."""
    columns: dict[Path, set[str]] = {}
    found: dict[Path, str] = {}
    for path in files:
        try:
            columns[path] = set(open_file(File(folder / path, options.encoding), options).columns)
        except SavedResultError as error:
            is_report = error.document["kind"] == "report"
            found[path] = "a saved report" if is_report else "a saved result"
        except InputError:
            # It is refused, with its cause, when it is evaluated.
            columns[path] = set()
    found |= {path: kind for path in columns if (kind := _kind(columns[path], columns))}
    if len(found) < len(files):
        return found
    kept = next((x for x in ("a sample to label", "a saved report") if x in found.values()), None)
    return {path: kind for path, kind in found.items() if kind != kept}


def _kind(own: set[str], columns: Mapping[Path, set[str]]) -> str | None:
    if own >= _ERROR_COLUMNS:
        return "a list of errors"
    if "stratum_size" in own:
        return "a sample to label"
    is_extended = any(
        other and other < own and "prediction" in own - other for other in columns.values()
    )
    if "prediction (input)" in own or is_extended:
        return "the output of a rule"
    return None


# Write a file, unless that would erase labels which someone has filled in.


_TABLES = (".csv", ".jsonl", ".parquet")
# The columns by which a sample and a list of errors are known.
_SAMPLE, _ERRORS = {"stratum_size"}, {"row", "actual", "predicted"}
_WRITTEN = ("row", "id", "baseline", "confidence", "margin", "stratum", "stratum_size")
_LABEL_WORD = re.compile("label|fix|correct|truth|gold|annot|review|verdict|should")


def write_keeping_labels(path: Path, content: bytes, inputs: Iterable[Path]) -> None:
    with file_keeping_labels(path, inputs) as partial:
        partial.write_bytes(content)


@contextmanager
def file_keeping_labels(path: Path, inputs: Iterable[Path]) -> Iterator[Path]:
    with whole_file(path, inputs) as partial:
        yield partial
        if path.suffix.lower() in _TABLES and path.exists() and (held := _lost(path, partial)):
            raise InputError(
                f"{path} {held}, and they would be lost.\nWrite to another file, or delete this "
                "one first."
            )


def _lost(path: Path, replacement: Path) -> str | None:
    # A spreadsheet may have saved it in a code page.
    for encoding in (None, "latin-1"):
        with suppress(InputError):
            name = _lost_column(open_table(path, Options(encoding=encoding)), replacement)
            return name and f"has labels in column {quoted(name)}"
    with path.open("rb") as file:
        start = file.read(1 << 16)
    is_ours = any(all(x.encode() in start for x in names) for names in (_SAMPLE, _ERRORS))
    return "was edited by hand, so it may hold labels" if is_ours else None


def _lost_column(old: Table, replacement: Path) -> str | None:
    is_sample, is_errors = (names <= set(old.columns) for names in (_SAMPLE, _ERRORS))
    named = [x for x in old.columns if name_key(x) in TRUTH[0] and _is_filled(old, x)]
    if not (named or is_sample or is_errors):
        return None
    new = open_table(replacement, Options())
    for name in named:
        # A column that the new file fills too has come from an input.
        if not (_is_filled(new, name) or (is_errors and name == "actual")):
            return name
        if is_sample and name == "label" and _cells(old, [name]) != _cells(new, [name]):
            return name
    if not (is_sample or is_errors):
        return None
    answers = [x for x in ("actual", "predicted", "prediction", "pred") if x in old.columns]
    classes = {cell for row in _cells(old, answers) for cell in row}
    for name in old.columns:
        if name in (*answers, *_WRITTEN) or name.endswith("(input)") or _is_filled(new, name):
            continue
        cells = {cell for (cell,) in _cells(old, [name])} - {""}
        # A column that was empty, or that the new file lacks, may be one that a person added.
        is_like_labels = _LABEL_WORD.search(name_key(name)) or 2 * len(cells & classes) > len(cells)
        if cells and (is_like_labels or set(old.columns) - {name} <= set(new.columns)):
            return name
    return "actual" if is_errors and _is_relabelled(old, new) else None


def _is_relabelled(old: Table, new: Table) -> bool:
    """Whether two lists of errors are of the same rows, and give one of them different labels."""
    if not set(new.columns) >= _ERRORS:
        return False
    keys = [x for x in ("row", "id") if x in old.columns and x in new.columns]
    before, after = ({x[1:]: x[0] for x in _cells(each, ["actual", *keys])} for each in (old, new))
    shared = before.keys() & after.keys()
    is_same_data = 2 * len(shared) > min(len(before), len(after))
    return is_same_data and any(before[key] != after[key] for key in shared)


def _is_filled(table: Table, name: str) -> bool:
    frames = table.frames([name]) if name in table.columns else ()
    return any(text_of(cell).strip() for frame in frames for cell in values_of(frame[name]))


def _cells(table: Table, names: Sequence[str]) -> list[tuple[str, ...]]:
    return [
        tuple(clean_text(text_of(cell)) for cell in row)
        for frame in (table.frames(names) if names else ())
        for row in zip(*(values_of(frame[name]) for name in names), strict=True)
    ]
