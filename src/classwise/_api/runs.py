"""From runs and folds, however they are given, to the evaluation of their recipe."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from os import PathLike, fsdecode
from pathlib import Path
from typing import Any

from classwise._api.evaluation import Evaluation
from classwise._api.kinds import restored
from classwise._api.pipeline import evaluation_from, is_on_disk, table_evaluation, with_rule_read
from classwise._api.restating import restated
from classwise._common.errors import InputError, SavedResultError, option
from classwise._common.files import as_path, paths_among, shortest_names
from classwise._common.words import quoted, visible
from classwise._engines.first_pass import from_batch, wrapped_if_remote
from classwise._inputs.batch import Batch, Origin
from classwise._inputs.columns.lookup import given, matching
from classwise._inputs.options import Options, as_list
from classwise._inputs.tables.files import data_files
from classwise._inputs.tables.readers import open_table
from classwise._inputs.tables.split import in_natural_order, split, split_batch
from classwise._results.report import Report


def source_evaluation(
    source: Any,
    options: Options,
    *,
    with_ids: bool = True,
    on_disk: bool = False,
    may_be_single: bool = False,
) -> Evaluation:
    """Of a file, folder or table. With `may_be_single`, one without runs is a single model."""
    options = with_rule_read(options)
    if options.run_per_file:
        if options.run is not None:
            raise InputError(
                f"Give the runs by {option('run')} or by {option('run_per_file', True)}."
            )
        if isinstance(source, str | PathLike) and as_path(source).is_dir():
            return _of_folder(source, replace(options, run_per_file=False))
        if not may_be_single:
            raise InputError(
                f"{option('run_per_file', True)} takes a folder with a file for each run."
            )
    if options.matrix or (options.run is None and options.fold is None):
        return table_evaluation(source, options, with_ids=with_ids, on_disk=on_disk)
    on_disk = on_disk or is_on_disk(source)
    table = open_table(wrapped_if_remote(source), options)
    run = None
    if options.run is not None and (matching(table, options.run) or not may_be_single):
        run = given(table, "run", options.run)
    fold = None if options.fold is None else given(table, "fold", options.fold)
    if fold is not None and (fold == run or len(split(table, fold, "fold", on_disk=on_disk)) < 2):
        raise _no_folds(f"{table.name}: column {quoted(fold)}", is_run=fold == run)
    inputs = paths_among([source, *options.files])
    single = replace(_for_each_run(options), fold=fold)
    if run is None and fold is None:
        return Evaluation(table_evaluation(table, single, on_disk=on_disk)._result, inputs)
    parts = (
        {"": table} if run is None else in_natural_order(split(table, run, "run", on_disk=on_disk))
    )

    def reports() -> Iterator[tuple[str, Report]]:
        for name, part in parts.items():
            with _naming(name):
                report = table_evaluation(part, single, on_disk=on_disk)._result
            yield name, report

    return _recipe(reports(), {"run": run, "fold": fold}, inputs, has_runs=run is not None)


def array_evaluation(batch: Batch, origin: Origin, options: Options) -> Evaluation:
    if not batch.parts:
        return evaluation_from(partial(from_batch, batch, origin), options)
    if "fold" in batch.parts and len(split_batch(batch, "fold")) < 2:
        raise _no_folds("fold", is_run=False)
    parts = (
        in_natural_order(split_batch(batch, "run")) if "run" in batch.parts else {"": slice(None)}
    )
    single = _for_each_run(options)

    def reports() -> Iterator[tuple[str, Report]]:
        for name, rows in parts.items():
            own = replace(origin, index=None if origin.index is None else origin.index[rows])
            with _naming(name):
                report = evaluation_from(partial(from_batch, batch[rows], own), single)._result
            yield name, report

    settings = {role: role if role in batch.parts else None for role in ("run", "fold")}
    return _recipe(reports(), settings, paths_among(options.files), has_runs="run" in batch.parts)


def listed_runs(
    runs: Any, options: Options, *, ignored: Sequence[str] = (), **settings: Any
) -> Evaluation:
    """`ignored` are the options that were given, which evaluations cannot take any more."""
    from classwise._compute.runs import align_runs, recipe_report

    if hasattr(runs, "columns") or not isinstance(runs, Iterable) or not (given := _named(runs)):
        raise InputError(
            "evaluate_runs takes a list of evaluations or files, one for each run. For one table "
            f"that holds all the runs, pass {option('run')} to evaluate_table."
        )
    if ignored and any(isinstance(each, Evaluation) for each in given.values()):
        raise InputError(
            f"{option(ignored[0])} cannot change a run that is already evaluated. Pass it when "
            "you evaluate each run."
        )
    inputs = list(paths_among(options.files))
    folds: list[bool] = []

    def reports() -> Iterator[tuple[str, Report]]:
        for name, each in given.items():
            with _naming("" if isinstance(each, str | PathLike) else name):
                run = each if isinstance(each, Evaluation) else evaluated_or_loaded(each, single)
            inputs.extend(run._inputs)
            report = run._result
            if len(report.runs) > 1:
                raise InputError(
                    f"Run {name} is itself of {len(report.runs)} runs. List those instead."
                )
            folds.append(report.is_cross_validated)
            yield name, report.only_run or report

    single = replace(_for_each_run(with_rule_read(options)), fold=options.fold)
    recipe = align_runs(reports())
    if len(set(folds)) > 1:
        raise InputError(
            f"Some runs are cross-validated and others are not. Give all a {option('fold')}."
        )
    is_cross_validated = recipe.is_cross_validated or folds[0]
    settings = {"source": None, "fold": options.fold} | settings
    first = next(iter(recipe.members.values()))
    settings["remarks"] = (*first.settings.remarks, *settings.get("remarks", ()))
    recipe = replace(recipe, settings=settings, is_cross_validated=is_cross_validated)
    return Evaluation(recipe_report(recipe), tuple(inputs))


def evaluated_or_loaded(source: Any, options: Options, **how: bool) -> Evaluation:
    """A saved report can stand in for its predictions where counts and intervals will do."""
    try:
        return source_evaluation(source, options, **how)
    except SavedResultError as error:
        if error.document["kind"] != "report":
            raise
        report: Report = restored(error.document, source)._result
        subject = visible(fsdecode(source)) if isinstance(source, str | PathLike) else "The report"
        report = restated(report, with_rule_read(options), subject).accepting(options.accept)
        return Evaluation(report, paths_among([source]))


def _recipe(
    runs: Iterable[tuple[str, Report]],
    settings: Mapping[str, Any],
    inputs: tuple[Path, ...],
    *,
    has_runs: bool,
) -> Evaluation:
    from classwise._compute.runs import align_runs, recipe_report

    recipe = align_runs(runs, is_cross_validated=settings["fold"] is not None)
    return Evaluation(recipe_report(replace(recipe, settings=settings, has_runs=has_runs)), inputs)


def _for_each_run(options: Options) -> Options:
    if not options.keep_rows:
        raise InputError(
            f"Runs and folds need their rows, so leave out {option('keep_rows', False)}."
        )
    return replace(options, run=None, fold=None, run_per_file=False)


def _of_folder(folder: str | PathLike[str], options: Options) -> Evaluation:
    from classwise._inputs.own_files import own_outputs

    name, path = visible(fsdecode(folder)), as_path(folder)
    # The truth, a rule or an earlier report may lie among the runs.
    others = {each.resolve() for each in paths_among(options.files)}
    try:
        files = [x for x in data_files(path, name) if (path / x).resolve() not in others]
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror}.") from None
    outputs = own_outputs(path, files, options)
    if not (files := [each for each in files if each not in outputs]):
        raise InputError(f"{name} holds no file of predictions.")
    skipped = [f"{quoted(str(x))} is {kind}, not a run." for x, kind in outputs.items()]
    result = listed_runs([Path(folder) / x for x in files], options, source=name, remarks=skipped)
    return Evaluation(result._result, (*result._inputs, *paths_among([folder])))


def _named(runs: Iterable[Any]) -> dict[str, Any]:
    """By their files where those tell them apart, else by their places."""
    if isinstance(runs, Mapping):
        return {str(name): each for name, each in runs.items()}
    listed = as_list(runs)
    sources: list[Any] = [
        x._result.settings.source if isinstance(x, Evaluation) else x for x in listed
    ]
    names = [str(place) for place in range(len(listed))]
    if all(isinstance(each, str | PathLike) for each in sources):
        found = shortest_names([fsdecode(each) for each in sources], suffixes=False)
        names = found if len(set(found)) == len(found) else names
    return dict(zip(names, listed, strict=True))


def _no_folds(subject: str, *, is_run: bool) -> InputError:
    why = "is also the run" if is_run else "has just one value"
    return InputError(f"{subject} {why}, so it cannot be the fold of a cross-validation.")


@contextmanager
def _naming(run: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if not run:
            raise
        raise InputError(f"In run {visible(run)}: {error}") from None
