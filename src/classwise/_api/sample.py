"""Choose the rows to label, from predictions that have no actual labels yet."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from classwise._api.arguments import Names, TableLike
from classwise._common.arrays import Ints
from classwise._common.errors import InputError, option
from classwise._common.words import counted, quoted
from classwise._inputs.coding import Coded, encode
from classwise._inputs.columns.lookup import given, not_found
from classwise._inputs.columns.samples import FEWEST_DRAWN, STRATUM, STRATUM_SIZE, allocation
from classwise._inputs.labels import clean_text, natural_order
from classwise._inputs.options import WHOLE_NUMBER, Options
from classwise._inputs.tables.readers import with_folder_opened
from classwise._tally.counts.raw import highest
from classwise._tally.rows.source import split_by

if TYPE_CHECKING:
    import polars as pl

    from classwise._inputs.unlabelled import Unlabelled


def sample(
    source: TableLike,
    *,
    size: int,
    strata: str | None = None,
    seed: int = 0,
    pred: str | None = None,
    scores: Names | None = None,
    id: str | None = None,
    where: Mapping[str, object] | None = None,
) -> pl.DataFrame:
    """Rows to label, in random order, with an empty `label` column and an id to join on.

    Rare strata get more than their share. The rows get a column `stratum_size`, by which
    `evaluate_table` weights them back to the whole source, so keep it. Where the source has no ids,
    `id` is the row's number; where it has only scores, `stratum` is the column of the highest.

    Args:
        source: A file or a table of predictions, as for `evaluate_table`.
        size: How many rows to draw.
        strata: The column to draw within. Otherwise that is the predicted class.
        seed: Settles the draw.
        pred: The predicted labels. Inferred from names such as y_pred.
        scores: The score columns, where there are no predicted labels.
        id: The ids. Inferred from the name id.
        where: Draw only from the rows with these values, such as {"split": "test"}.
    """
    rows = draw(source, size, Options.of(locals())).rows
    from classwise._inputs.tables.originals import typed

    return typed(rows)


@dataclass(frozen=True)
class Draw:
    rows: pl.DataFrame
    # The column of `rows` that holds the strata.
    strata: str
    # The rows of each stratum in the source, and how many of them were drawn.
    sizes: dict[str, int]
    drawn: dict[str, int]
    # Whether the source has the ids and the strata too, so that labels can be joined to it.
    can_join: bool
    # The names in `rows` of the source's columns that gave way to added ones.
    moved: dict[str, str]
    # How many rows of the source `where` left out.
    left_out: float


def draw(source: Any, size: int, options: Options, *, flat: bool = False) -> Draw:
    """Stratified random sampling in two passes: one counts the strata, and one takes the rows."""
    import polars as pl

    from classwise._inputs.tables.originals import stacked
    from classwise._inputs.unlabelled import Unlabelled, kept_name, with_added

    size, rows = (
        WHOLE_NUMBER.check("size", size),
        Unlabelled(with_folder_opened(source, options), options),
    )
    strata = _Strata.of(rows, options)
    counts: Counter[str] = Counter()
    for frame, start in rows.frames(strata.columns):
        counts.update({name: len(places) for name, places in strata.split(frame, start)})
    sizes = {str(name): counts[str(name)] for name in natural_order(counts)}
    _check_size(size, sizes, rows.table.name)
    drawn = dict(zip(sizes, allocation(np.array([*sizes.values()]), size).tolist(), strict=True))

    random = np.random.default_rng(options.seed)
    # The chosen rows' places within their strata, less the rows that have gone by.
    ahead = {name: random.choice(sizes[name], drawn[name], replace=False) for name in sizes}
    parts, numbers, names = [], [], []
    for frame, start, original in rows.whole_rows(strata.columns, flat=flat):
        chosen = []
        for name, places in strata.split(frame, start):
            own = places[ahead[name][(ahead[name] >= 0) & (ahead[name] < len(places))]].tolist()
            ahead[name] -= len(places)
            chosen += own
            names += [name] * len(own)
        parts.append(original[pl.Series(chosen, dtype=pl.Int64)])
        numbers += [start + at + 1 for at in chosen]

    added = {} if rows.id else {"id": pl.Series(rows.table.source_rows(np.array(numbers)))}
    added |= {} if strata.column else {STRATUM: pl.Series(names)}
    can_join = not added
    # This column marks the rows as a sample, and gives any evaluation of them their weights.
    added[STRATUM_SIZE] = pl.Series([sizes[name] for name in names])
    added["label"] = pl.repeat(None, size, dtype=pl.String, eager=True)
    table = with_added(stacked(parts), added)
    given = rows.table.columns
    moved = {name: kept for name in given if (kept := kept_name(name, added, given)) != name}
    column = moved.get(strata.column, strata.column) if strata.column else STRATUM
    # Sorted first, so that how the file was cut into pieces plays no part.
    order = np.argsort(numbers)[random.permutation(size)]
    can_join = can_join and not moved.keys() & {strata.column, options.pred}
    return Draw(table[order], column, sizes, drawn, can_join, moved, rows.table.left_out)


def _check_size(size: int, sizes: dict[str, int], name: str) -> None:
    total, fewest = sum(sizes.values()), sum(min(each, FEWEST_DRAWN) for each in sizes.values())
    if size > total:
        raise InputError(
            f"{option('size')} asks for {counted(size, 'row')}, but {name} has only {total:,}."
        )
    if size < fewest:
        raise InputError(
            f"{option('size')} must be at least {fewest:,}, for two rows from each of "
            f"{counted(len(sizes), 'stratum', 'strata')}. For fewer, give {option('strata')} a "
            "column with fewer values."
        )


@dataclass(frozen=True)
class _Strata:
    """A column's values, or else the column of each row's highest score."""

    rows: Unlabelled
    column: str | None
    columns: Sequence[str]

    @classmethod
    def of(cls, rows: Unlabelled, options: Options) -> _Strata:
        column = (
            rows.pred if options.strata is None else given(rows.table, "strata", options.strata)
        )
        if not (columns := (column,) if column else rows.scores()):
            ways = f"name the scores with {option('scores')}", f"draw within {option('strata')}"
            raise not_found(rows.table, "pred", *ways)
        return cls(rows, column, columns)

    def split(self, frame: pl.DataFrame, start: int) -> Iterator[tuple[str, Ints]]:
        """Each stratum's name, and its rows of the frame in order."""
        table = self.rows.table
        if self.column:
            coded = encode(frame[self.column], f"{table.name}: column {quoted(self.column)}")
        else:
            coded = self._highest(frame, start)
        texts = ["" if each is None else str(each) for each in coded.values]
        names, codes = np.unique(
            [*map(clean_text if table.textual else str, texts)], return_inverse=True
        )
        for code, places in split_by(codes[coded.codes]):
            if not names[code]:
                raise InputError(
                    f"{table.place(start + int(places[0]) + 1, self.columns[0])}: "
                    f"{f'column {quoted(self.column)}' if self.column else 'a score'} is empty, so "
                    f"the row is in no stratum. Fill it in, or name other {option('strata')}."
                )
            yield str(names[code]), places

    def _highest(self, frame: pl.DataFrame, start: int) -> Coded:
        scores = self.rows.numbers(frame, start, self.columns)
        if scores.shape[1] == 1 and ((scores < 0) | (scores > 1)).any():
            raise InputError(
                f"One raw score gives no predicted class to draw by. Add the predictions with "
                f"classwise apply, or name a column with {option('strata')}."
            )
        top = highest(scores, None)
        names = self.columns if len(self.columns) > 1 else range(len(top.values) - 1)
        return Coded(top.codes, [*names, None])
