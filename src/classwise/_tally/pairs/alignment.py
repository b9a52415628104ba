"""Line up two models' rows, by id or by position."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from tempfile import SpooledTemporaryFile
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from classwise._common.arrays import Ints
from classwise._common.errors import InputError, option
from classwise._common.words import counted, quoted
from classwise._inputs.containers import refuse_stalled_polars
from classwise._inputs.options import Missing
from classwise._inputs.tables.base import rows_of
from classwise._inputs.tables.memory import as_series, whole_column
from classwise._tally.pairs.matching import DifferentRowsError
from classwise._tally.rows.coded import LEFT_OUT, Rows, stacked
from classwise._tally.rows.reader import Piece, RowReader

if TYPE_CHECKING:
    import polars as pl

# The hashes are partitioned into this many temporary files, which are checked one at a time.
_PARTITIONS = 64
_HELD_BYTES = 1 << 18
_STARTS = np.arange(1, _PARTITIONS, dtype=np.uint64) * np.uint64(2**64 // _PARTITIONS)


@contextmanager
def watching_ids(alarm: type[Exception]) -> Iterator[Callable[["pl.Series"], None]]:
    """Yield a function that collects ids. It raises `alarm` for a blank or a duplicate."""
    with ExitStack() as stack:
        partitions = [
            stack.enter_context(SpooledTemporaryFile(_HELD_BYTES)) for _ in range(_PARTITIONS)
        ]

        def add(keys: "pl.Series") -> None:
            if keys.has_nulls() or (not keys.dtype.is_integer() and (keys == "").any()):
                raise alarm
            hashes = np.sort(keys.hash().to_numpy())
            parts = np.split(hashes, hashes.searchsorted(_STARTS))
            for partition, part in zip(partitions, parts, strict=True):
                partition.write(part.data)

        yield add
        for partition in partitions:
            partition.seek(0)
            if not np.diff(np.sort(np.frombuffer(partition.read(), np.uint64))).all():
                raise alarm


class OutOfOrderError(Exception):
    """The ids come in different orders, or may repeat, so the rows must be held and joined."""


class DifferentIdsError(InputError):
    """One of two models has ids that the other lacks."""

    def __init__(self, message: str, shared: int = 0) -> None:
        super().__init__(message)
        self.shared = shared


# What to do with ids that only one model has. Random splits leave them out, however many they are.
Unmatched = Missing | Literal["split"]


@dataclass(frozen=True)
class NamedReader:
    name: str
    reader: RowReader

    @property
    def codes(self) -> Mapping[str, Mapping[Any, int]]:
        return self.reader.maker.decoder.labelling.codes

    def place(self, row: int, column: str = "") -> str:
        table = self.reader.table
        return f"{self.name}, row {row}" if table is None else table.place(row, column)

    def ids(self, piece: Piece) -> "pl.Series":
        ids: pl.Series = as_series(
            self.reader.maker.decoder.origin.columns.get("id", "id"), piece.ids
        )
        return ids

    def keys(self, ids: "pl.Series") -> "pl.Series":
        from classwise._inputs.columns.ids import id_keys

        return id_keys(ids, self.name)


def checked_by_id(first: NamedReader, second: NamedReader) -> Iterator[tuple[Piece, Piece]]:
    """Like `side_by_side`, but raise OutOfOrderError unless the ids are unique and in step."""

    with watching_ids(OutOfOrderError) as watch:
        for ours, theirs in side_by_side(first, second, by_id=True):
            are_equal = ours.ids.equals(theirs.ids, check_dtypes=True)
            keys = ours.ids if are_equal and ours.ids.dtype.is_integer() else first.keys(ours.ids)
            if not (are_equal or keys.equals(second.keys(theirs.ids))):
                raise OutOfOrderError
            watch(keys)
            yield replace(ours, ids=keys), theirs


def side_by_side(
    first: NamedReader, second: NamedReader, *, by_id: bool = False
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
        raise DifferentRowsError(
            f"{first.name} has {counted(ours_in_all, 'row')} and {second.name} has "
            f"{theirs_in_all:,}, so they cannot be paired by position.",
            f"Pair the rows by id with {option('id', 'NAME')}, or compare other rows with "
            f"{option('unpaired', True)}.",
        )


def joined(
    first: NamedReader, second: NamedReader, missing: Unmatched
) -> tuple[Piece, Rows, Ints, Ints]:
    """Outer-join two models by id: the rows of each, and each pair's row number in either.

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
    if 2 * shared < min(len(our_keys), len(their_keys)) and missing != "split":
        raise DifferentIdsError(
            f"{first.name} and {second.name} hold different rows: of {len(our_keys):,} and "
            f"{len(their_keys):,} ids they share {f'only {shared:,}' if shared else 'none'}. "
            f"Their own ids start with {quoted(our_keys[int(here[there < 0][0])])} and "
            f"{quoted(their_keys[int(there[here < 0][0])])}.\n"
            f"Compare different rows with {option('unpaired', True)}, or name the column that "
            f"pairs them with {option('id', 'NAME')}.",
            shared,
        )
    for side, rows, own, other, places in (
        (first, ours, here, second, there),
        (second, theirs, there, first, here),
    ):
        alone = np.flatnonzero((places < 0) & (rows.actual[own] != LEFT_OUT))
        if len(alone) and missing == "error":
            raise DifferentIdsError(
                f"{side.place(int(own[alone[0]]) + 1)}: id {quoted(pairs['id'][int(alone[0])])} "
                f"is not in {other.name} ({counted(len(alone), 'row')} in all).\nPass "
                f"{option('missing', 'wrong')} to count an absent row as a miss, or "
                f"{option('missing', 'drop')} to leave out those that the baseline lacks.",
                shared,
            )
    return Piece(ours, 0, pairs["id"]), theirs, here, there


def id_overlap(runs: Sequence[NamedReader]) -> tuple[float, float]:
    """The mean share of rows that two runs have in common, and distinct ids over mean run size."""
    import polars as pl

    refuse_stalled_polars()
    times = pl.concat(map(scored_ids, runs)).unique_counts().to_numpy().astype(float)
    overlap = (times * (times - 1)).sum() / (times.sum() * (len(runs) - 1))
    return float(overlap), len(times) * len(runs) / float(times.sum())


def scored_ids(run: NamedReader) -> "pl.Series":
    rows, keys = _whole(run)
    return keys.filter(rows.actual != LEFT_OUT)


def _whole(side: NamedReader) -> tuple[Rows, "pl.Series"]:
    import polars as pl

    from classwise._inputs.columns.ids import check_ids

    refuse_stalled_polars()
    pieces = list(_filled(side, by_id=True))
    keys = pl.concat([side.keys(piece.ids) for piece in pieces])
    hint = f" If the rows are of several training runs, name their column with {option('run')}."
    check_ids(keys, side.place, hint)
    return stacked([piece.rows for piece in pieces]), keys


def _filled(side: NamedReader, by_id: bool) -> Iterator[Piece]:
    pieces: Iterable[Piece] = side.reader.pieces(with_ids=by_id)
    for piece in pieces:
        if len(piece.rows):
            yield replace(piece, ids=side.ids(piece) if by_id else None)


def _split(piece: Piece, length: int) -> tuple[Piece, Piece | None]:
    if length == len(piece.rows):
        return piece, None

    def part(span: slice, start: int) -> Piece:
        return Piece(piece.rows[span], start, None if piece.ids is None else piece.ids[span])

    return part(slice(length), piece.start), part(slice(length, None), piece.start + length)


# Give two models the ids that their tables share, where those are not named `id`.


def with_shared_ids(first: RowReader, second: RowReader) -> tuple[RowReader, RowReader]:
    """Give both readers the id column that their tables share, unless both already have ids."""
    if not (first.table and first.layout and second.table and second.layout):
        return first, second
    is_given = any(each.maker.decoder.options.id for each in (first, second))
    if first.is_remote or second.is_remote or (is_given and first.has_ids and second.has_ids):
        return first, second
    if first.table is second.table:
        return first, second
    from classwise._inputs.columns.ids import shared_id

    ours, theirs = (
        [layout.id] if layout.id and each.maker.decoder.options.id else layout.may_be_ids
        for each, layout in ((first, first.layout), (second, second.layout))
    )
    names = shared_id(first.table, ours, second.table, theirs)
    if names is None:
        return first, second
    return _with_id(first, names[0]), _with_id(second, names[1])


def _with_id(reader: RowReader, name: str) -> RowReader:
    assert reader.table is not None
    assert reader.layout is not None
    if reader.layout.id == name and reader.has_ids:
        return reader
    batches, decoder = reader.batches, reader.maker.decoder
    if batches is not None:
        ids = whole_column(reader.table, name)
        batches = [
            replace(x, ids=rows_of(ids, slice(x.start, (x.start or 0) + len(x)))) for x in batches
        ]
    origin = replace(decoder.origin, columns={**decoder.origin.columns, "id": name})
    maker = replace(reader.maker, decoder=replace(decoder, origin=origin))
    return replace(reader, maker=maker, batches=batches, layout=replace(reader.layout, id=name))
