"""Read back any document that classwise saved."""

import json
from collections.abc import Callable
from os import PathLike
from typing import Any

from classwise._api.check import Check
from classwise._api.comparison import Comparison
from classwise._api.evaluation import Evaluation
from classwise._api.result import Presented, StrPath
from classwise._api.rule import Rule
from classwise._api.tally import tally_from
from classwise._api.tuning import Tuning
from classwise._common.errors import InputError
from classwise._common.files import as_path
from classwise._common.words import quoted
from classwise._results.documents import FORMAT, LATEST_FORMATS, Document
from classwise._results.errors import OWN_COLUMNS
from classwise._results.gate import Gate
from classwise._results.stored import StoredReport, stored_comparisons
from classwise._results.tuning import stored_rule, stored_tuning


def load(path: StrPath) -> Any:
    """The report, comparison, check, tuning, rule, tally or table of errors in a JSON file.

    A loaded result shows the figures that were saved. It has no rows, so it cannot be compared
    or tuned.
    """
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
    kind, format = (
        document.get(key) if isinstance(document, dict) else None for key in ("kind", "format")
    )
    if not isinstance(kind, str) or not isinstance(format, int):
        raise InputError(f'{path} was not saved by classwise: it has no "kind" and "format".')
    latest = LATEST_FORMATS.get(kind, FORMAT)
    if format > latest or kind not in _READERS:
        raise InputError(
            f"{path} is a {quoted(kind)} in format {format}, from a newer classwise. This one "
            f"reads {', '.join(_READERS)}, up to format {latest}. Upgrade classwise to open it."
        )
    try:
        loaded = _READERS[kind](document)
        if isinstance(loaded, Presented):
            # Writing it anew reads every part, so a broken one is refused here.
            loaded.to_dict()
    except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
        raise InputError(
            f"{path} is not a whole {kind} ({type(error).__name__}: {error})."
        ) from None
    return loaded


def _errors(document: Document) -> Any:
    import polars as pl

    rows = document["errors"]
    return (
        pl.DataFrame(rows, infer_schema_length=None) if rows else pl.DataFrame(schema=OWN_COLUMNS)
    )


_READERS: dict[str, Callable[[Document], Any]] = {
    "report": lambda document: Evaluation(StoredReport(document)),
    "comparison": lambda document: Comparison(stored_comparisons(document["comparisons"])),
    "check": lambda document: Check(Gate.stored(document)),
    "tuning": lambda document: Tuning(stored_tuning(document)),
    "rule": lambda document: Rule(stored_rule(document)),
    "errors": _errors,
    "tally": tally_from,
}
