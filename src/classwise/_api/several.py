"""Several models: as files, as the values of a column, or as several columns of predictions."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike, fsdecode
from typing import Any

from classwise._api.evaluation import Evaluation
from classwise._api.pipeline import is_on_disk
from classwise._api.runs import evaluated_or_loaded, source_evaluation
from classwise._common.errors import InputError, SavedResultError, option
from classwise._common.files import paths_among, shortest_names
from classwise._common.words import listed, quoted, suggestion, visible
from classwise._engines.first_pass import wrapped_if_remote
from classwise._inputs.columns.lookup import given, is_pattern, matching
from classwise._inputs.labels import clean_text
from classwise._inputs.options import COLUMN_ROLES, SPLIT_ROLES, Options
from classwise._inputs.tables.base import Table
from classwise._inputs.tables.readers import open_table
from classwise._results.deferred import changed


@dataclass(frozen=True)
class ModelSource:
    """A file or a table, with the names or patterns of its columns of predictions."""

    given: Any
    options: Options
    preds: Sequence[str] = ()
    # Whether even one column of predictions is a model of that name.
    is_wide: bool = False


@dataclass(frozen=True)
class Model:
    """A model that is not evaluated yet."""

    source: ModelSource
    options: Options
    # Its value of the model column, or its column of predictions; empty if it is the whole source.
    own_name: str = ""
    # Its part of the source, if that is already open.
    table: Table | None = None
    # What tells it from the others.
    name: str = ""

    def evaluation(self, *, may_be_saved: bool = False, **how: bool) -> Evaluation:
        given = self.source.given
        if self.table is None:
            evaluate = evaluated_or_loaded if may_be_saved else source_evaluation
            return evaluate(given, self.options, **how)
        try:
            found = source_evaluation(self.table, self.options, on_disk=is_on_disk(given), **how)
        except InputError as error:
            if not self.own_name:
                raise
            raise InputError(f"For model {visible(self.own_name)}: {error}") from None
        report = found._result
        if self.own_name:
            report = changed(report, settings=replace(report.settings, model=self.own_name))
        return Evaluation(report, (*found._inputs, *paths_among([given])))


def models_of(
    sources: Sequence[ModelSource], column: str | None, only: Sequence[str]
) -> list[Model]:
    """In the order of the sources, or of `only`. `column` says which model a row belongs to."""
    inside = [_inside(each, column, only, may_lack=len(sources) > 1) for each in sources]
    if column is not None and not any(names for names, _ in inside):
        raise InputError(f"None of the files has a column {quoted(column)} for {option('model')}.")
    given = [x.given if isinstance(x.given, str | PathLike) else "" for x in sources]
    files = [visible(name) for name in shortest_names([*map(fsdecode, given)])]
    models = [
        replace(each, name=each.own_name or file)
        for file, (_, found) in zip(files, inside, strict=True)
        for each in found
    ]
    if only:
        models = _picked(models, only, [name for names, _ in inside for name in names])
    times = Counter(each.name for each in models)
    file_of = {id(source): file for source, file in zip(sources, files, strict=True)}

    def full_name(model: Model) -> str:
        file, own = file_of[id(model.source)], model.own_name or model.options.pred
        return f"{file}: {own}" if own else file

    return [replace(x, name=full_name(x)) if times[x.name] > 1 else x for x in models]


def _picked(models: list[Model], only: Sequence[str], inner: Sequence[str]) -> list[Model]:
    """Beside models that share a file, one that is a whole file keeps its place."""
    known = list(dict.fromkeys(inner or [each.name for each in models]))
    order = [_spelt(name, known) for name in only]
    for name in order:
        if name not in known:
            raise InputError(
                f"There is no model {quoted(name)} for {option('only')}.{suggestion(name, known)} "
                f"The models are {listed([*map(quoted, known)], 12)}."
            )
    chosen = [x for x in models if x.name in order and (x.own_name or not inner)]
    chosen.sort(key=lambda each: order.index(each.name))
    if not inner:
        return chosen
    return [chosen.pop(0) if x.own_name else x for x in models if not x.own_name or x.name in order]


def _spelt(name: str, known: Sequence[str]) -> str:
    """Values in a text file are cleaned, so that 1.0 is the model 1."""
    return clean_text(name) if name not in known and clean_text(name) in known else name


def _inside(
    source: ModelSource, column: str | None, only: Sequence[str], *, may_lack: bool
) -> tuple[list[str], list[Model]]:
    """The names of the models that share a source, and those of them that may be wanted."""
    preds = list(dict.fromkeys(source.preds))
    options = replace(source.options, pred=preds[0] if preds else None)
    whole = Model(source, options)
    # For several labels a row, a pattern names one model's column for each class.
    has_pattern = any(map(is_pattern, preds)) and not options.multilabel
    is_wide = source.is_wide or len(preds) > 1 or has_pattern
    if column is None and not is_wide:
        return [], [whole]
    from classwise._inputs.columns.models import ModelColumns
    from classwise._inputs.tables.split import split

    for name in ("matrix", "run_per_file"):
        if getattr(options, name):
            if column is None and len(preds) == 1 and not source.is_wide:
                return [], [whole]
            what = option("model") if column else f"several {option('pred')} columns"
            raise InputError(
                f"{option(name, True)} does not go with {what}. Give each model a "
                f"{'file' if name == 'matrix' else 'folder'} of its own."
            )
    try:
        table = open_table(wrapped_if_remote(source.given), options)
    except SavedResultError:
        if may_lack:
            return [], [whole]
        raise
    on_disk = is_on_disk(source.given)
    if hasattr(options.truth_file, "read"):
        # It serves every model, and can be read only once.
        options = replace(options, truth_file=open_table(options.truth_file, options))
    if is_wide and (source.is_wide or len(preds) > 1 or preds[0] not in table.columns):
        columns = ModelColumns(table, preds, options)
        if column is None:
            chosen = [name for name in columns.names if name in only or not only]
            parts = columns.tables(chosen, on_disk=on_disk)
            return columns.names, [
                Model(source, x, name, part) for name, (part, x) in parts.items()
            ]
        if len(columns.names) > 1:
            raise InputError(
                f"Give the models by {option('model')} or by several {option('pred')} columns."
            )
        options = replace(options, pred=columns.names[0])
    if column is None or (may_lack and not matching(table, column)):
        return [], [Model(source, options, table=table)]
    column = given(table, "model", column)
    for role in (*COLUMN_ROLES, *SPLIT_ROLES):
        if any(matching(table, other) == [column] for other in options.named(role)):
            raise InputError(
                f"{table.name}: column {quoted(column)} is named both by {option('model')} and by "
                f"{option(role)}. Leave out one of them."
            )
    tables = split(table, column, "model", on_disk=on_disk)
    return list(tables), [Model(source, options, name, part) for name, part in tables.items()]
