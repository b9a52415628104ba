"""Options that may be given once for all the files, or once for each in their order."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from classwise._cli import lists
from classwise._common.errors import InputError, csv_line, option
from classwise._common.files import as_path
from classwise._common.words import counted, listed, quoted
from classwise._inputs.columns.lookup import Preview, given, given_scores, labels_in
from classwise._inputs.columns.roles import inferred_truth
from classwise._inputs.options import DECLARED, Options
from classwise._inputs.score_columns import named_classes
from classwise._inputs.tables.base import Table
from classwise._inputs.tables.readers import open_table


def preds_for_each(preds: list[str], files: int) -> Sequence[Sequence[str]]:
    if len(preds) == files:
        return [[each] for each in preds]
    if files > 1 and len(set(preds)) > 1:
        raise _miscounted("pred", len(preds), files)
    return [preds] * files


def values_for_each(
    values: Mapping[str, Any], typed: Mapping[str, Any], files: int
) -> dict[str, list[Any]]:
    """The checked values of `score_kind` and `threshold`, by name, where each file has its own."""
    found: dict[str, list[Any]] = {}
    for name in ("score_kind", "threshold"):
        if files < 2 or name not in values:
            continue
        parts = [lists.items([x]) if name == "threshold" else x for x in typed[name]]
        check = DECLARED[name].value.check
        if len(set(typed[name])) == 1:
            continue
        if name == "threshold":
            # Thresholds for different classes add up to one setting, for all the files.
            with suppress(InputError):
                check(name, values[name])
                continue
        if len(parts) != files:
            raise _miscounted(name, len(parts), files)
        found[name] = [check(name, part) for part in parts]
    return found


def scores_for_each(
    typed: Sequence[str], files: Sequence[str], options: Options
) -> list[tuple[str, ...]]:
    """A repeated --scores may also list one model's columns, so the files' columns decide."""
    parts = [tuple(lists.items([each])) for each in typed]
    shared = [options.scores] * len(files)
    if len(parts) != len(files) or len(set(parts)) == 1:
        return shared
    for file in files:
        if (table := _peeked(file, options)) is None:
            continue
        try:
            columns = [given_scores(table, part, ()) for part in parts]
        except InputError:
            return parts
        every = [name for own in columns for name in own]
        preview = Preview(table, every)
        if len(set(every)) < len(every) or any(
            preview.sum_to_one(own) or preview.is_row(own[0]) for own in columns
        ):
            return parts
        if not _are_one_models(preview, every, options):
            break
    else:
        return shared
    if len(set(files)) == 1 or options.positive is not None or options.threshold is not None:
        return parts
    raise InputError(
        f"{file} has {listed([*map(quoted, every)])}, so --scores could list one model's columns "
        f"or give each file its own.\nFor one model's, pass {option('scores', csv_line(every))}. "
        "For a single score in each file, name its class with --positive."
    )


def _peeked(file: str, options: Options) -> Table | None:
    """The file's table, unless it is a saved report or a pipe, which opens only once."""
    if file != "-" and (as_path(file).is_file() or as_path(file).is_dir()):
        with suppress(InputError):
            return open_table(file, replace(options, where={}))
    return None


def _are_one_models(preview: Preview, columns: Sequence[str], options: Options) -> bool:
    """Whether the columns are the scores of different classes."""
    if preview.sum_to_one(columns) or len(options.score_classes) == len(columns):
        return True
    table, labels = preview.table, {*map(str, (*options.classes, *options.rename))}
    with suppress(InputError):
        if options.truth is None:
            truth = inferred_truth(table, list(table.columns))
        else:
            truth = given(table, "truth", options.truth)
        labels |= labels_in(preview.head, [truth])
    return options.multilabel or bool(named_classes(columns, sorted(labels)))


def _miscounted(name: str, times: int, files: int) -> InputError:
    return InputError(
        f"{option(name)} was given {times} times for {counted(files, 'file')}. Give it once "
        "for all of them, or once for each, in order."
    )
