"""The options that several commands share, declared once."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any, get_args

import typer

from classwise._common.errors import InputError
from classwise._common.words import listed, quoted
from classwise._inputs.options import AverageOver, Missing, Orientation, ScoreKind
from classwise._render.formats import TextFormat
from classwise._results.confusions import Normalize

# For each option its type, its default, the word for its value and its help.
_Panel = Mapping[str, tuple[Any, Any, str | None, str]]

_PANELS: dict[str, _Panel] = {
    "Columns": {
        "truth": (str, None, "COLUMN", "The actual labels. Inferred from names such as y_true."),
        "pred": (
            list[str],
            None,
            "COLUMN",
            "The predicted labels. Inferred from names such as y_pred.",
        ),
        "scores": (list[str], None, "LIST", "The score columns, or a pattern such as 'p_*'."),
        "confidence": (str, None, "COLUMN", "The score of the predicted class."),
        "weight": (str, None, "COLUMN", "Each row's importance."),
        "count": (str, None, "COLUMN", "How many rows each row stands for."),
        "id": (str, None, "COLUMN", "The ids that pair rows across files."),
        "cluster": (str, None, "COLUMN", "What makes rows alike, such as a patient."),
    },
    "Files": {
        "truth_file": (str, None, "FILE", "A second file with the actual labels."),
        "matrix": (bool, False, None, "The file is a confusion matrix; say --rows too."),
        "rows": (Orientation, None, None, "Which classes are the matrix's rows."),
        "no_header": (bool, False, None, "No header: columns are named 1, 2 and so on."),
        "skip_lines": (int, 0, "N", "Skip this many lines of notes above the table."),
        "separator": (str, None, "CHAR", "The separator of a text file; else inferred."),
        "encoding": (str, None, "NAME", "The encoding of a text file; else UTF-8."),
        "sheet": (str, None, "SHEET", "The sheet of a workbook."),
    },
    "Labels": {
        "classes": (list[str], None, "LIST", "The classes in order; no other is allowed."),
        "score_classes": (list[str], None, "LIST", "The class of each score column."),
        "rename": (list[str], None, "OLD=NEW", "Read one label as another."),
        "rename_pred": (list[str], None, "OLD=NEW", "The same, for the predictions alone."),
        "ignore": (list[str], None, "LABEL", "Drop the rows with this actual label."),
        "leave_out": (list[str], None, "LABEL", "Keep this class out of the averages."),
        "average_over": (
            AverageOver,
            "actual",
            None,
            "Whether only-predicted labels are averaged.",
        ),
        "missing": (Missing, "error", None, "What an empty value or unmatched id is."),
        "exact_labels": (bool, False, None, "Keep labels apart that differ in letter case."),
    },
    "Numbers": {
        "score_kind": (ScoreKind, None, "KIND", "probability, log-probability, logit or raw."),
        "rule": (str, None, "FILE", "Remake the predictions with a tuned rule."),
        "metrics": (list[str], None, "LIST", "What to show, such as recall,f2,mcc."),
        "level": (float, 0.95, "SHARE", "The level of the intervals."),
        "seed": (int, 0, "N", "Settles the folds of tune."),
    },
    "Output": {
        "format": (TextFormat, "text", None, "What to print."),
        "output": (
            list[str],
            None,
            "FILE",
            "Also save .html, .json, .md, .txt, .csv, .png, .svg or .pdf.",
        ),
        "all": (bool, False, None, "Show every class and metric."),
        "transpose": (bool, False, None, "Show predicted classes in rows."),
        "normalize": (Normalize, None, None, "Show the matrix as shares."),
    },
}


# An option whose value is one of these says what is measured, so a second must not replace it.
_NAMING = ("COLUMN", "FILE", "SHEET", "LABEL", "METRIC")


def with_shared_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the shared options, which arrive in its `**flags`."""
    own = list(inspect.signature(command).parameters.values())[:-1]
    shared = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=default,
            annotation=Annotated[
                kind if default is not None else kind | None,
                typer.Option(_flag(name), metavar=word, help=help, rich_help_panel=panel),
            ],
        )
        for panel, flags in _PANELS.items()
        for name, (kind, default, word, help) in flags.items()
    ]
    return _refusing_repeats(command, [*own, *shared])


def only_value(flag: str, values: list[str] | None) -> str | None:
    """Of an option that may be repeated, but not with another value."""
    distinct = list(dict.fromkeys(values or ()))
    if len(distinct) > 1:
        raise InputError(
            f"{flag} takes one value here, and was given {listed([*map(quoted, distinct)])}. "
            "Keep one of them."
        )
    return distinct[0] if distinct else None


def _refusing_repeats(
    command: Callable[..., None], parameters: list[inspect.Parameter]
) -> Callable[..., None]:
    """Typer keeps only the last value of an option, unless it is declared as a list."""
    flags: dict[str, str] = {}
    for at, each in enumerate(parameters):
        kind, info = get_args(each.annotation)
        if kind == str | None and info.metavar in _NAMING:
            # Inside Annotated, Typer holds an option's first name as its default.
            flags[each.name] = info.default if isinstance(info.default, str) else _flag(each.name)
            parameters[at] = each.replace(annotation=Annotated[list[str] | None, info])

    @functools.wraps(command)
    def checked(**given: Any) -> None:
        command(**given | {name: only_value(flag, given[name]) for name, flag in flags.items()})

    vars(checked)["__signature__"] = inspect.Signature(parameters)
    checked.__annotations__ = {each.name: each.annotation for each in parameters}
    return checked


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
