"""The columns of a log, whose actual labels may be all there, partly there, elsewhere or absent."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from classwise._common.errors import InputError, option
from classwise._common.words import counted, quoted
from classwise._inputs.batch import Layout
from classwise._inputs.columns.applied import as_applied
from classwise._inputs.columns.lookup import given, inferred, matching
from classwise._inputs.columns.names import ID, TRUTH, distinct_names
from classwise._inputs.columns.roles import adapted_if_remote, truth_table, with_roles
from classwise._inputs.columns.samples import STRATUM_SIZE
from classwise._inputs.labels import Label
from classwise._inputs.options import Options
from classwise._inputs.tables.base import Table
from classwise._inputs.tables.derived import ComputedColumn, Selected, WithColumns
from classwise._inputs.tables.readers import ignored_options, with_folder_opened

if TYPE_CHECKING:
    from classwise._inputs.columns.truth_file import Joined


@dataclass(frozen=True)
class Log:
    table: Table
    # Its `truth` is a blank column that stands in where the log has no labels of its own.
    layout: Layout
    options: Options
    time: str | None
    # The columns of actual labels. A row takes its label from the first that has one.
    truths: tuple[str, ...]
    # Where `sample` drew the rows that were labelled: the column of their strata's sizes.
    stratum_size: str | None = None


def open_log(table: Table, time: str | None, options: Options, classes: tuple[Label, ...]) -> Log:
    """`table` has the rows that `where` keeps. The baseline's `classes` help to find the scores."""
    if not table.columns or not len(table.head()):
        raise InputError(f"{table.name} has no rows.")
    if STRATUM_SIZE in table.columns:
        raise InputError(
            f"{table.name} is a sample that favours rare classes, as its column "
            f"{quoted(STRATUM_SIZE)} shows. Give the whole log, and the sample as "
            f"{option('truth_file')}."
        )
    time = time and given(table, "time", time)
    taken = {time, *options.named("pred", "scores", "confidence", "id")}
    own = next(iter(matching(table, options.truth or "")), None)
    own = own or inferred(table, "truth", TRUTH, [x for x in table.columns if x not in taken])
    whole, truth = table, own or distinct_names([*table.columns, "(no labels)"])[-1]
    if own is None:
        table = WithColumns(table, {truth: ComputedColumn(time or table.columns[0], _blank)})
    finding = replace(
        options, truth=truth, truth_file=None, by=(time,) if time else (), classes=classes
    )
    table, layout = with_roles(table, finding)
    layout = replace(as_applied(table, layout, options), by=None, order=())
    if own is not None:
        layout, options = adapted_if_remote(table, layout, options)
    table = whole if table.remote else table
    layout = replace(layout, warnings=layout.warnings + ignored_options(whole, options))
    log = Log(table, layout, options, time, (layout.truth,) if own else ())
    return log if options.truth_file is None else _with_truth_file(log)


def _blank(column: Any, _before: int) -> Any:
    return np.full(len(column), "")


def _with_truth_file(log: Log) -> Log:
    """Rows that the file lacks are unlabelled."""
    from classwise._inputs.columns.truth_file import joined

    table, options = log.table, log.options
    source = with_folder_opened(options.truth_file, options)
    truth = truth_table(replace(options, truth_file=source, where={}))
    is_sample = STRATUM_SIZE in truth.columns
    if is_sample and options.id is None and matching(truth, ID) and not matching(table, ID):
        # `sample` numbers the rows of a log that has no ids.
        numbers = ComputedColumn(table.columns[0], partial(_row_numbers, table))
        table, options = WithColumns(table, {ID: numbers}), replace(options, id=ID)
    named = "label" if is_sample and matching(truth, "label") else options.truth
    named = named if named and matching(truth, named) else None
    both, roles = joined(table, truth, replace(options, truth=named, where={}, missing="drop"))
    _refuse_unmatched(both, truth, options)
    size = next((x for x, own in both.borrowed.items() if own == STRATUM_SIZE), None)
    rows = both.predicted_rows
    return replace(
        log,
        table=Selected(both, np.ones(rows, bool)) if rows and both.unmatched_truths else both,
        layout=replace(log.layout, id=roles.get("id")),
        truths=(roles["truth"], *log.truths),
        stratum_size=size,
    )


def _row_numbers(table: Table, column: Any, before: int) -> Any:
    return table.source_rows(np.arange(before, before + len(column)) + 1)


def _refuse_unmatched(both: "Joined", truth: Table, options: Options) -> None:
    if both.unmatched_truths and options.missing == "error" and not options.where:
        raise InputError(
            f"{truth.name} has {counted(both.unmatched_truths, 'id')} that {both.name} lacks.\n"
            f"Pass {option('missing', 'drop')} to leave them out."
        )
    if both.unmatched_truths:
        left = counted(both.unmatched_truths, "label")
        both.notes += (f"Left out {left} of {truth.name}, whose rows are not among these.",)
