"""An evaluation's own rows, held in memory or read again from their table."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from classwise._inputs.batch import Batch
from classwise._inputs.layout import Layout
from classwise._inputs.tables.base import Frame, Table, numbered, total
from classwise._tally.decoding import Decoder
from classwise._tally.rows import Rows, stacked
from classwise._tally.source import Held, Source, Streamed, Summariser

_Batch = TypeVar("_Batch")

# A rank summary has millions of slots however few its rows, so it needs about as many values.
BULK_VALUES = 3_000_000


@dataclass(frozen=True)
class Piece:
    """Consecutive rows of the input, those left out among them."""

    rows: Rows
    start: int
    # A column in its own library's type.
    ids: Any = None


@dataclass(frozen=True)
class RowMaker:
    """From a frame to its rows, wherever the frame is."""

    decoder: Decoder
    # Replaces the predictions, as a tuned rule does.
    decide: Callable[[Rows], Rows] | None = None

    def __call__(self, frame: Frame, start: int | None) -> Rows:
        return self.decided(self.decoder.frame_rows(frame, start))

    def decided(self, rows: Rows) -> Rows:
        return rows if self.decide is None else self.decide(rows)


@dataclass(frozen=True)
class Reading:
    maker: RowMaker
    # The screened batches, unless they were too large to hold.
    batches: Sequence[Batch] | None
    # Absent for arrays.
    table: Table | None = None
    layout: Layout | None = None

    @property
    def is_remote(self) -> bool:
        return self.table is not None and self.table.remote

    @property
    def has_ids(self) -> bool:
        if self.batches is not None:
            return all(batch.ids is not None for batch in self.batches)
        return self.layout is not None and self.layout.id is not None

    def source(self) -> Source[Rows]:
        if self.batches is not None:
            return Held(self._all_kept)
        return Streamed(self._fold)

    def pieces(self, *, with_ids: bool = False) -> Iterator[Piece]:
        if self.batches is not None:
            for batch in self.batches:
                rows = self.maker.decided(self.maker.decoder.rows(batch))
                yield Piece(rows, batch.start or 0, batch.ids)
            return
        assert self.table is not None
        assert self.layout is not None
        frames = self.table.frames(self.layout.columns(with_id=with_ids), self.layout.numeric)
        for frame, start in numbered(frames):
            ids = frame[self.layout.id] if with_ids and self.layout.id else None
            yield Piece(self.maker(frame, start), start, ids)

    def _all_kept(self) -> Rows:
        return stacked([piece.rows.kept() for piece in self.pieces()])

    def _fold(self, summarise: Summariser[Rows, Any]) -> Any:
        if not self.is_remote:
            runs = in_bulk((piece.rows.kept() for piece in self.pieces()), values_in)
            return total(map(summarise, map(stacked, runs)))
        assert self.table is not None
        assert self.layout is not None
        maker = self.maker
        return self.table.fold(
            lambda frame, start: summarise(maker(frame, start).kept()),
            self.layout.columns(with_id=False),
            self.layout.numeric,
        )


def in_bulk(batches: Iterable[_Batch], size: Callable[[_Batch], int]) -> Iterator[list[_Batch]]:
    """Runs of consecutive batches that are worth a summary each. Text comes in small blocks."""
    run, values = [], 0
    for batch in batches:
        run.append(batch)
        values += size(batch)
        if values >= BULK_VALUES:
            yield run
            run, values = [], 0
    if run:
        yield run


def values_in(rows: Rows) -> int:
    return 2 * len(rows) + (0 if rows.scores is None else rows.scores.values.size)
