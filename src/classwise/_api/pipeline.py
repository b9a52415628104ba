"""From a source and options to an evaluation: the path that the library and the command share."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from classwise._api.evaluation import Evaluation
from classwise._common.errors import InputError, option
from classwise._common.files import paths_among
from classwise._engines.first_pass import from_matrix, from_table
from classwise._engines.remote import adapted_if_remote, wrapped_if_remote
from classwise._inputs.arrays import ARRAY_ROLES
from classwise._inputs.options import Options
from classwise._results.rows_report import RowsReport
from classwise._results.selection import check_metrics
from classwise._tally.predictions import Predictions


def array_options(given: Mapping[str, Any]) -> Options:
    """The options among arguments where `truth` and its like are arrays, not column names."""
    return Options.of({name: value for name, value in given.items() if name not in ARRAY_ROLES})


def table_evaluation(
    source: Any, options: Options, *, with_ids: bool = True, on_disk: bool = False
) -> Evaluation:
    """Of one model. `on_disk` says that a table which is already open comes from a file."""
    from classwise._inputs.columns.roles import resolve

    check_metrics(options.metrics)
    source = wrapped_if_remote(source)
    if options.matrix:
        _refuse_column_options(options)
        from classwise._inputs.matrix.reading import read_matrix

        predictions = from_matrix(read_matrix(source, options), options)
    elif options.rows:
        raise InputError(
            f"{option('rows')} describes a matrix, so it needs {option('matrix', True)}."
        )
    else:
        truth_file = wrapped_if_remote(options.truth_file)
        table, layout = resolve(source, replace(options, truth_file=truth_file))
        layout, options = adapted_if_remote(table, layout, options)
        if options.rule is not None and layout.scores:
            # The rule replaces the predictions, so whatever is wrong with them does not matter.
            layout = replace(layout, pred=None, confidence=None)
        is_lazy = on_disk or is_on_disk(source)
        with_ids = with_ids and options.keep_rows
        predictions = from_table(table, layout, options, in_memory=not is_lazy, with_ids=with_ids)
    return evaluation_of(predictions, options, paths_among([source]))


def is_on_disk(source: Any) -> bool:
    from classwise._inputs.tables.readers import is_file

    return is_file(source) or type(source).__name__ == "LazyFrame"


def _refuse_column_options(options: Options) -> None:
    for name in (*ARRAY_ROLES, "truth_file"):
        value = getattr(options, name)
        if value if name == "scores" else value is not None:
            raise InputError(
                f"A matrix has no use for {option(name)}. If the file has a row for each pair of "
                f"classes, leave out {option('matrix', True)} and pass {option('count', 'NAME')}."
            )


def evaluation_of(
    predictions: Predictions, options: Options, inputs: tuple[Path, ...] = ()
) -> Evaluation:
    check_metrics(options.metrics, predictions.classes)
    if options.rule is not None:
        from classwise._api.rule import decision_rule
        from classwise._tuning.rule import Decide

        predictions = predictions.recounted(Decide.on(predictions, decision_rule(options.rule)))
    report = RowsReport(predictions.for_population(options), options)
    if not options.keep_rows:
        report.drop_rows()
    elif predictions.reader is not None and predictions.reader.is_remote:
        # The cluster may be gone by the time that the figures are read.
        report.settle()
    return Evaluation(report, inputs + paths_among(options.files))
