"""The options that several commands share, declared once."""

import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any, TypeVar

import typer

from classwise._inputs.options import AverageOver, Missing, Orientation, ScoreKind
from classwise._render.formats import TextFormat
from classwise._results.confusions import Normalize

_Command = TypeVar("_Command", bound=Callable[..., None])
# For each option its type, its default, the word for its value and its help.
_Panel = Mapping[str, tuple[Any, Any, str | None, str]]

_PANELS: dict[str, _Panel] = {
    "Columns": {
        "truth": (str, None, "COLUMN", "The actual labels. Inferred from names such as y_true."),
        "pred": (str, None, "COLUMN", "The predicted labels. Inferred from names such as y_pred."),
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
        "sheet": (str, None, "NAME", "The sheet of a workbook."),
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


def with_shared_flags(command: _Command) -> _Command:
    """Give a command the shared options, which arrive in its `**flags`."""
    own = list(inspect.signature(command).parameters.values())[:-1]
    shared = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=default,
            annotation=Annotated[
                kind if default is not None else kind | None,
                typer.Option(
                    "--" + name.replace("_", "-"), metavar=word, help=help, rich_help_panel=panel
                ),
            ],
        )
        for panel, flags in _PANELS.items()
        for name, (kind, default, word, help) in flags.items()
    ]
    vars(command)["__signature__"] = inspect.Signature([*own, *shared])
    command.__annotations__ = {each.name: each.annotation for each in (*own, *shared)}
    return command
