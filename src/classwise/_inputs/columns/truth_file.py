"""Find the truth and the ids in a second file."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from classwise._common.errors import InputError, option
from classwise._common.words import listed, quoted
from classwise._inputs.coding import encode
from classwise._inputs.columns.indexes import index_ids
from classwise._inputs.columns.joined import Joined, whole_column
from classwise._inputs.columns.names import ID, TRUTH, as_written, distinct_names, name_key
from classwise._inputs.columns.picking import (
    given,
    inferred,
    is_mere_index,
    matching,
    not_found,
    sole,
)
from classwise._inputs.columns.preview import labels_in
from classwise._inputs.columns.spelled import one_hot_labels
from classwise._inputs.labels import Label, as_integer, clean_text, text_of
from classwise._inputs.options import Options
from classwise._inputs.score_names import shared_start
from classwise._inputs.tables.base import Table, values_of
from classwise._inputs.tables.derived import Derived, Recipe

_ID_LIKE = re.compile(r".*id|file|filename|filepath|path|image|key")
_MARKS = {"0": 0.0, "1": 1.0, "false": 0.0, "true": 1.0}


def joined(predictions: Table, truth: Table, options: Options) -> tuple[Table, dict[str, str]]:
    """The two as one table, and its columns for the roles `truth` and, if paired by it, `id`."""
    if predictions.remote or truth.remote:
        raise InputError(
            f"{option('truth_file')} is for local tables. Join the two on the cluster first."
        )
    ids = _ids(predictions, truth, options)
    if ids is None:
        predictions, truth, ids = index_ids(predictions, truth)
    keys = (*(ids[1:] if ids else matching(truth, ID)), truth.index_column)
    others = [name for name in truth.columns if name not in keys and as_written(name)]
    if len(others) > 1:
        others = [name for name in others if not is_mere_index(truth, name)]
    column = _truth_column(truth, others, options)
    if column is None:
        truth, column = _decoded(truth, others, predictions, options)
    table = Joined(predictions, truth, ids, strict=options.missing == "error")
    name = next(name for name, original in table.borrowed.items() if original == column)
    return table, {"truth": name} | ({"id": ids[0]} if ids else {})


def _ids(predictions: Table, truth: Table, options: Options) -> tuple[str, str] | None:
    if options.id is not None:
        return given(predictions, "id", options.id), given(truth, "id", options.id)
    shared = set(map(name_key, predictions.columns)) & set(map(name_key, truth.columns))
    if ID in shared:
        return given(predictions, "id", ID), given(truth, "id", ID)
    # A shared column such as image_id pairs the rows too, unless it repeats, as user_id may.
    alike = [key for key in shared - TRUTH[1] if _ID_LIKE.fullmatch(key)]
    unique = [
        key for key in alike if whole_column(truth, given(truth, "id", key)).is_unique().all()
    ]
    if len(unique) == 1:
        return given(predictions, "id", unique[0]), given(truth, "id", unique[0])
    return None


def _truth_column(truth: Table, others: Sequence[str], options: Options) -> str | None:
    if options.truth is not None:
        return given(truth, "truth", options.truth)
    if len(others) == 1:
        return sole(truth, "truth", others[0])
    return inferred(truth, "truth", TRUTH, others)


def _decoded(
    truth: Table, others: Sequence[str], predictions: Table, options: Options
) -> tuple[Table, str]:
    """A column of 0 and 1 for each class, as one column of labels."""
    head = truth.head()
    flags = [name for name in others if _are_flags(values_of(head[name]))]
    # Beside other columns, flags may be features, unless the predictions have them too.
    names = flags if flags == others else [name for name in flags if name in predictions.columns]
    if len(names) < 2:
        raise not_found(truth, "truth")
    cells = [encode(whole_column(truth, name), f"{truth.name}: {quoted(name)}") for name in names]
    marks = np.column_stack([np.array([*map(_mark, each.values)])[each.codes] for each in cells])
    for row in np.flatnonzero(marks.sum(axis=1) != 1)[:1].tolist():
        raise InputError(
            f"{truth.place(row + 1, names[0])}: the columns {listed(list(map(quoted, names)))} are "
            "not one-hot, with one 1 among zeros. classwise does not evaluate multi-label data."
            f"\nIf one column holds the actual class, name it with {option('truth', 'NAME')}."
        )
    labels = _classes(names, predictions) if truth.named else one_hot_labels(len(names), options)
    actual = pl.Series(list(labels), strict=False).gather(marks.argmax(axis=1))
    name = distinct_names([*truth.columns, "truth"])[-1]
    recipe = Recipe(names[0], lambda column, before: actual.slice(before, len(column)))
    return Derived(truth, {name: recipe}, f"{truth.name} is one-hot, and was decoded."), name


def _mark(cell: object) -> float:
    return _MARKS.get(clean_text(text_of(cell)).lower(), np.nan)


def _are_flags(cells: Sequence[object]) -> bool:
    return 2 * sum(_mark(cell) in (0, 1) for cell in cells) > len(cells)


def _classes(names: Sequence[str], predictions: Table) -> Sequence[Label]:
    """The columns' names, less a prefix such as `label_` that the predictions do not use."""
    used = {*predictions.columns, *labels_in(predictions.head(), predictions.columns)}
    prefix = re.sub(r"[^_.= ]*$", "", shared_start(names))
    if any(name in each for name in names for each in used) or prefix in names:
        prefix = ""
    labels = [name.removeprefix(prefix) for name in names]
    numbers = [number for number in map(as_integer, labels) if number is not None]
    return numbers if len(numbers) == len(labels) else labels
