"""An evaluation's own rows, held in memory or read again from their table."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from classwise._inputs.batch import Batch
from classwise._inputs.layout import Layout
from classwise._inputs.tables.base import Frame, Table, numbered
from classwise._tally.decoding import Decoder
from classwise._tally.rows import Rows, stacked
from classwise._tally.source import Held, Source, Streamed, Summariser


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
        assert self.table is not None
        assert self.layout is not None
        maker = self.maker
        return self.table.fold(
            lambda frame, start: summarise(maker(frame, start).kept()),
            self.layout.columns(with_id=False),
            self.layout.numeric,
        )
