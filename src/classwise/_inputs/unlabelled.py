"""A table without actual labels, whose rows are passed on whole."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from classwise._common.arrays import Floats
from classwise._common.errors import InputError, option
from classwise._common.words import listed, quoted
from classwise._inputs.batch import Layout
from classwise._inputs.columns.lookup import Preview, given, given_scores, inferred, matching
from classwise._inputs.columns.names import CONFIDENCE, ID, PRED, name_key
from classwise._inputs.columns.scores import with_scores, without_classes
from classwise._inputs.containers import as_numbers
from classwise._inputs.options import Options
from classwise._inputs.tables.base import Table, numbered
from classwise._inputs.tables.memory import polars_frames
from classwise._inputs.tables.originals import Reader, kept_originals
from classwise._inputs.tables.readers import ignored_options, open_table
from classwise._inputs.tables.values import parse_numbers


class Unlabelled:
    def __init__(self, source: Any, options: Options) -> None:
        self.table: Table = open_table(source, options)
        self._options = options
        for warning in ignored_options(self.table, options):
            raise InputError(f"{warning.text} Leave it out.")
        if not self.table.columns or not len(self.table.head()):
            raise InputError(f"{self.table.name} has no rows.")

    @property
    def id(self) -> str | None:
        if self._options.id is not None:
            return given(self.table, "id", self._options.id)
        ids = matching(self.table, ID)
        return ids[0] if len(ids) == 1 else None

    @property
    def pred(self) -> str | None:
        if self._options.pred is not None:
            return given(self.table, "pred", self._options.pred)
        preview = Preview(self.table, self.table.columns)
        name = inferred(self.table, "pred", PRED, self.table.columns)
        return None if name is None or preview.has_fractions(name) else name

    @property
    def confidence(self) -> str | None:
        if self._options.confidence is not None:
            return given(self.table, "confidence", self._options.confidence)
        return inferred(self.table, "confidence", [CONFIDENCE], self.table.columns)

    def scores(self, classes: Sequence[Any] = ()) -> tuple[str, ...]:
        """The score columns, as given or else inferred for these classes."""
        table, options = self.table, replace(self._options, classes=tuple(classes))
        if options.scores:
            return given_scores(table, options.scores, ())
        free = [name for name in table.columns if name not in (self.id, table.index_column)]
        preview = Preview(table, [name for name in free if name_key(name) not in CONFIDENCE])
        if not table.named:
            return tuple(free) if free == preview.numeric else ()
        found = with_scores(table, preview, Layout(""), options).scores if classes else ()
        return found or without_classes(preview)

    def frames(self, columns: Sequence[str] = ()) -> Iterator[tuple[pl.DataFrame, int]]:
        """Each piece, and the number of rows before it."""
        return numbered(polars_frames(self.table, columns))

    def whole_rows(
        self, columns: Sequence[str], *, flat: bool
    ) -> Iterator[tuple[pl.DataFrame, int, pl.DataFrame]]:
        """Like `frames`, with each piece's original rows. Nested fields are columns if `flat`."""
        if self.table.originals is None:
            return ((frame, start, frame) for frame, start in self.frames())
        originals = Reader(kept_originals(self.table, flat=flat))
        pieces = self.frames(list(dict.fromkeys(columns)))
        return ((frame, start, originals.take(len(frame))) for frame, start in pieces)

    def numbers(self, frame: pl.DataFrame, start: int, columns: Sequence[str]) -> Floats:
        """A row of numbers for each row, with NaN for a blank."""

        def read(column: pl.Series) -> Floats:
            if column.dtype == pl.String:
                plain = column.cast(pl.Float64, strict=False)
                column = plain if plain.null_count() == column.null_count() else column
            subject = f"{self.table.name}: column {quoted(column.name)}"
            return as_numbers(parse_numbers(column, self.table, start), subject)

        return np.column_stack([read(frame[name]) for name in columns])

    def no_scores(self, needed: str) -> InputError:
        return InputError(
            f"{self.table.name}: no column is named like {needed}. Its columns are "
            f"{listed([*map(quoted, self.table.columns)], 12)}.\n"
            f"Name the score columns with {option('scores')}."
        )


def kept_name(name: str, added: Collection[str], columns: Collection[str]) -> str:
    """An input column's name, with "(input)" appended if an added column takes it."""
    keys = set(map(name_key, added))
    if name_key(name) not in keys:
        return name
    while (name := f"{name} (input)") in columns:
        pass
    return name


def with_added(frame: pl.DataFrame, added: Mapping[str, pl.Series]) -> pl.DataFrame:
    kept = [column.alias(kept_name(column.name, added, frame.columns)) for column in frame]
    return pl.DataFrame([*kept, *(column.alias(name) for name, column in added.items())])
