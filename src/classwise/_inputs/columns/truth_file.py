"""Find the truth and the ids in a second file."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from classwise._common.errors import InputError, option
from classwise._inputs.columns.joined import Joined, whole_column
from classwise._inputs.columns.names import ID, TRUTH, as_written, name_key
from classwise._inputs.columns.picking import given, inferred, matching, not_found, sole
from classwise._inputs.columns.preview import Preview
from classwise._inputs.options import Options
from classwise._inputs.tables.base import Table
from classwise._inputs.tables.memory import InMemory

_ID_LIKE = re.compile(r".*id|file|filename|filepath|path|image|key")


def joined(predictions: Table, truth: Table, options: Options) -> tuple[Table, dict[str, str]]:
    """The two as one table, and its columns for the roles `truth` and, if paired by it, `id`."""
    if predictions.remote or truth.remote:
        raise InputError(
            f"{option('truth_file')} is for local tables. Join the two on the cluster first."
        )
    ids = _ids(predictions, truth, options)
    column = _truth_column(truth, ids[1:] if ids else matching(truth, ID), options)
    if len(truth.columns) == 1 and Preview(truth, [column]).is_list(column):
        truth = _decoded(truth, column)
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
    if len(alike) == 1 and whole_column(truth, given(truth, "id", alike[0])).is_unique().all():
        return given(predictions, "id", alike[0]), given(truth, "id", alike[0])
    return None


def _truth_column(truth: Table, ids: Sequence[str], options: Options) -> str:
    if options.truth is not None:
        return given(truth, "truth", options.truth)
    others = [name for name in truth.columns if name not in ids and as_written(name)]
    if len(others) == 1:
        return sole(truth, "truth", others[0])
    found = inferred(truth, "truth", TRUTH, others)
    if found is None:
        raise not_found(truth, "truth")
    return found


def _decoded(truth: Table, column: str) -> Table:
    """One-hot rows as class numbers. Other lists are left to be refused as multi-label."""
    lists = whole_column(truth, column)
    rows = lists.to_numpy() if lists.dtype == pl.Array else None
    if (
        rows is None
        or not ((rows == 1).sum(axis=1) == 1).all()
        or np.count_nonzero(rows) > len(rows)
    ):
        return truth
    decoded = InMemory(truth.name, [(column, rows.argmax(axis=1))])
    decoded.notes = (f"{truth.name} is one-hot, and was decoded.",)
    return decoded
