"""A Dask DataFrame as a table: each partition is summarised where it is, and added up in a tree."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import pandas as pd
from dask import delayed
from dask.base import tokenize

from classwise._common.arrays import spans
from classwise._engines.partitions import RemoteTable, Work, added
from classwise._inputs.batch import Layout
from classwise._inputs.columns.names import distinct_names
from classwise._inputs.labels import as_integer, as_label, clean_text
from classwise._inputs.options import Options
from classwise._inputs.tables.base import HEAD_ROWS, Frame, Summary, Table

# How many summaries one task adds up, and so holds at once.
_BRANCHES = 8
_AS_TEXT = (
    "Dask turns a column of objects into text, so the labels are read as in a text file, where "
    "1 and 1.0 are one class."
)


class DaskTable(RemoteTable):
    def __init__(self, frame: Any) -> None:
        self._token = tokenize(frame)
        # A named index, often the id, is a column in all but name.
        if frame.index.name not in (None, *frame.columns):
            frame = frame.reset_index()
        self.columns = distinct_names([str(name) for name in frame.columns])
        if self.columns != tuple(frame.columns):
            frame = frame.copy()
            frame.columns = list(self.columns)
        self._frame = frame

    def adapted(self, layout: Layout, options: Options) -> tuple[Layout, Options]:
        names = [name for name in (layout.truth, layout.pred) if name is not None]
        texts = [name for name in names if isinstance(self._frame.dtypes[name], pd.StringDtype)]
        if not any(_were_numbers(self._head[name]) for name in texts):
            return layout, options
        self.textual = True
        return replace(layout, notes=(*layout.notes, _AS_TEXT)), options

    def head(self) -> Frame:
        return self._head

    @cached_property
    def _head(self) -> Frame:
        # Early partitions may be empty, and computing all of them would be a pass over the table.
        waiting, heads = self._frame.to_delayed(), [self._frame._meta]
        while waiting and sum(map(len, heads)) < HEAD_ROWS:
            step = _BRANCHES ** (len(heads) - 1)
            parts = [part.head(HEAD_ROWS) for part in waiting[:step]]
            heads.append(delayed(_first_rows)(parts).compute())
            waiting = waiting[step:]
        return _first_rows(heads[1:])

    def fold(
        self,
        summarise: Callable[[Frame, int | None], Summary],
        columns: Sequence[str],
        numeric: Collection[str] = (),
    ) -> Summary | None:
        # One key in the graph, which a worker fetches once for all its partitions.
        work = delayed(Work(summarise, numeric), traverse=False)
        parts = self._frame[list(dict.fromkeys(columns))].to_delayed()
        level = [delayed(Work.on)(work, part) for part in parts]
        while len(level) > 1:
            level = [delayed(added)(level[some]) for some in spans(len(level), _BRANCHES)]
        summary: Summary | None = level[0].compute()
        return summary

    def same_as(self, other: Table) -> bool:
        return isinstance(other, DaskTable) and self._token == other._token


def _were_numbers(column: Any) -> bool:
    labels = {clean_text(each) for each in column.unique() if as_label(each) is not None}
    return bool(labels) and all(as_integer(each) is not None for each in labels)


def _first_rows(parts: Sequence[Any]) -> Any:
    return pd.concat(parts).head(HEAD_ROWS)
