"""Line up two readings of the same rows, by id or by position."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from classwise._common.arrays import Ints
from classwise._common.errors import InputError, option
from classwise._common.words import counted, quoted
from classwise._inputs.options import Missing
from classwise._tally.reading import Piece, Reading
from classwise._tally.rows import LEFT_OUT, Rows, stacked

if TYPE_CHECKING:
    import polars as pl


class OutOfOrderError(Exception):
    """The ids come in different orders, or may repeat, so the rows must be held and joined."""


@dataclass(frozen=True)
class Side:
    name: str
    reading: Reading

    @property
    def clusters(self) -> list[str]:
        """The name of each cluster code."""
        return list(map(str, self.reading.maker.decoder.labelling.codes["cluster"]))

    def place(self, row: int, column: str = "") -> str:
        table = self.reading.table
        return f"{self.name}, row {row}" if table is None else table.place(row, column)

    def ids(self, piece: Piece) -> "pl.Series":
        from classwise._inputs.tables.memory import as_series

        ids: pl.Series = as_series(
            self.reading.maker.decoder.origin.columns.get("id", "id"), piece.ids
        )
        return ids

    def keys(self, ids: "pl.Series") -> "pl.Series":
        from classwise._inputs.ids import id_keys

        return id_keys(ids, self.name)


def checked_by_id(first: Side, second: Side) -> Iterator[tuple[Piece, Piece]]:
    """`side_by_side`, where both must have the same distinct ids in the same order."""
    from classwise._tally.pairs.repeats import watching_ids

    with watching_ids(OutOfOrderError) as watch:
        for ours, theirs in side_by_side(first, second, by_id=True):
            keys = first.keys(ours.ids)
            if not (
                ours.ids.equals(theirs.ids, check_dtypes=True)
                or keys.equals(second.keys(theirs.ids))
            ):
                raise OutOfOrderError
            watch(keys)
            yield replace(ours, ids=keys), theirs


def side_by_side(
    first: Side, second: Side, *, by_id: bool = False
) -> Iterator[tuple[Piece, Piece]]:
    """Pieces of equal length, in the order in which both have their rows."""
    streams = [_filled(side, by_id) for side in (first, second)]
    pieces, done = [next(stream, None) for stream in streams], 0
    while pieces[0] is not None and pieces[1] is not None:
        length = min(len(pieces[0].rows), len(pieces[1].rows))
        (ours, our_rest), (theirs, their_rest) = (
            _split(pieces[0], length),
            _split(pieces[1], length),
        )
        yield ours, theirs
        done += length
        pieces = [our_rest or next(streams[0], None), their_rest or next(streams[1], None)]
    if by_id and any(pieces):
        raise OutOfOrderError
    if any(pieces):
        ours_in_all, theirs_in_all = (
            done + sum(len(each.rows) for each in (piece, *stream) if each)
            for piece, stream in zip(pieces, streams, strict=True)
        )
        raise InputError(
            f"{first.name} has {counted(ours_in_all, 'row')} and {second.name} has "
            f"{theirs_in_all:,}, so they cannot be paired by position. Compare models on the "
            f"same rows, or pair the rows by id with {option('id', 'NAME')}."
        )


def joined(first: Side, second: Side, missing: Missing) -> tuple[Piece, Rows, Ints, Ints]:
    """All the rows of both, with the ids of the pairs, and for each pair its row in either.

    A side that lacks a pair's id has -1 there.
    """
    import polars as pl

    (ours, our_keys), (theirs, their_keys) = _whole(first), _whole(second)
    pairs = (
        our_keys.to_frame("id")
        .with_row_index("ours")
        .join(
            their_keys.to_frame("id").with_row_index("theirs"),
            on="id",
            how="full",
            coalesce=True,
            maintain_order="left_right",
        )
    )
    here, there = (
        pairs[name].cast(pl.Int64).fill_null(-1).to_numpy() for name in ("ours", "theirs")
    )
    shared = len(our_keys) + len(their_keys) - len(pairs)
    if 2 * shared < min(len(our_keys), len(their_keys)):
        raise InputError(
            f"{first.name} and {second.name} hold different rows: of {len(our_keys):,} and "
            f"{len(their_keys):,} ids they share {f'only {shared:,}' if shared else 'none'}. "
            f"Their own ids start with {quoted(our_keys[int(here[there < 0][0])])} and "
            f"{quoted(their_keys[int(there[here < 0][0])])}.\n"
            f"Compare models on the same rows, or name the column that pairs them with "
            f"{option('id', 'NAME')}."
        )
    for side, rows, own, other, places in (
        (first, ours, here, second, there),
        (second, theirs, there, first, here),
    ):
        lonely = np.flatnonzero((places < 0) & (rows.actual[own] != LEFT_OUT))
        if len(lonely) and missing == "error":
            raise InputError(
                f"{side.place(int(own[lonely[0]]) + 1)}: id {quoted(pairs['id'][int(lonely[0])])} "
                f"is not in {other.name} ({counted(len(lonely), 'row')} in all).\nPass "
                f"{option('missing', 'drop')} to compare the rows that both have, or "
                f"{option('missing', 'wrong')} to count an absent row as a miss."
            )
    return Piece(ours, 0, pairs["id"]), theirs, here, there


def _whole(side: Side) -> tuple[Rows, "pl.Series"]:
    import polars as pl

    from classwise._inputs.ids import check_ids

    pieces = list(_filled(side, by_id=True))
    keys = pl.concat([side.keys(piece.ids) for piece in pieces])
    check_ids(keys, side.place)
    return stacked([piece.rows for piece in pieces]), keys


def _filled(side: Side, by_id: bool) -> Iterator[Piece]:
    pieces: Iterable[Piece] = side.reading.pieces(with_ids=by_id)
    for piece in pieces:
        if len(piece.rows):
            yield replace(piece, ids=side.ids(piece) if by_id else None)


def _split(piece: Piece, length: int) -> tuple[Piece, Piece | None]:
    if length == len(piece.rows):
        return piece, None

    def part(span: slice, start: int) -> Piece:
        return Piece(piece.rows[span], start, None if piece.ids is None else piece.ids[span])

    return part(slice(length), piece.start), part(slice(length, None), piece.start + length)
