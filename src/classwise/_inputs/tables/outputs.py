"""Tell the files that classwise wrote from the predictions that they lie among."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from classwise._common.errors import InputError, SavedResultError
from classwise._inputs.options import Options
from classwise._inputs.tables.files import File
from classwise._inputs.tables.readers import open_file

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
