"""A model's rows as class codes: held in memory, or read again from their table."""

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from classwise._common.arrays import Floats, Ints, has_nan
from classwise._inputs.batch import Batch, Layout, Origin, frame_batch
from classwise._inputs.labels import Label
from classwise._inputs.options import Options
from classwise._inputs.screening import screen
from classwise._inputs.tables.base import Frame, Table, numbered, total
from classwise._tally.counts.confusion import Cells
from classwise._tally.counts.raw import Counts, coded_columns, id_hashes
from classwise._tally.labels.extraction import EarlyReader
from classwise._tally.labels.labelling import Labelling
from classwise._tally.rows.coded import LEFT_OUT, Rows, Scores, Scoring, no_score, stacked
from classwise._tally.rows.source import Held, Source, Streamed, Summariser

_KEYS = {"truth": "actual", "pred": "predicted", "top": "predicted", "by": "group"}


@dataclass(frozen=True)
class Decoder:
    """Turns screened batches into class codes. It is small enough to send to every worker."""

    labelling: Labelling
    origin: Origin
    options: Options
    width: int | None
    early_reader: EarlyReader | None = None

    @cached_property
    def scoring(self) -> Scoring | None:
        columns = tuple(dict.fromkeys(x for x in self.labelling.columns if x != LEFT_OUT))
        kind, classes = self.labelling.kind, self.labelling.classes
        return Scoring.of(columns, kind, self.width, classes) if columns else None

    @property
    def threshold(self) -> float | None:
        """The threshold on the positive class's score, if that makes the predictions."""
        given = self.options.threshold
        return given if isinstance(given, float) and self.labelling.positive is not None else None

    @property
    def adds_columns(self) -> bool:
        """Whether a rename gave several score columns to one class, or a column is ignored."""
        return self.scoring is not None and self.scoring.classes != self.labelling.columns

    def cells(self, counts: Counts) -> Cells:
        keys = counts.cells.keys
        coded = {_KEYS.get(x, x): self._codes(x, counts.labels[x])[keys[x]] for x in keys}
        return counts.cells.regrouped(self._on_known_labels(coded))

    def _on_known_labels(self, coded: dict[str, Any]) -> dict[str, Any]:
        predicted = self.labelling.classes.judged(coded["actual"], coded["predicted"])
        return coded | {"predicted": predicted}

    def frame_rows(self, frame: Frame, start: int | None) -> Rows:
        batch = frame_batch(frame, start, self.origin)
        batch = screen(batch, self.options, textual=self.origin.textual)[0]
        return self.rows(batch if self.early_reader is None else self.early_reader(batch))

    def rows(self, batch: Batch) -> Rows:
        """Decode a screened batch. Rows that do not count are marked LEFT_OUT."""
        coded: dict[str, Any] = {
            _KEYS.get(role, role): _looked_up(self._codes(role, column.values), column.codes)
            for role, column in coded_columns(batch, self.options.score_kind).items()
        }
        if batch.kept is not None:
            coded["actual"][~batch.kept] = LEFT_OUT
        coded = self._on_known_labels(coded)
        scores = None if batch.scores is None else self._scores(batch.scores)
        if scores is not None and self.adds_columns and batch.pred is None:
            best = np.array(scores.scoring.classes)[scores.values.argmax(axis=1)]
            is_answered = coded["predicted"] < len(self.labelling.classes)
            coded["predicted"][is_answered] = best[is_answered]
        if scores is not None and self.threshold is not None:
            coded["predicted"] = self._thresholded(scores, batch, self.threshold)
        confidence = None if batch.confidence is None else np.nan_to_num(batch.confidence)
        design = {role: coded.pop(role) for role in batch.design}
        return Rows(
            **coded, weights=batch.weights, scores=scores, confidence=confidence, design=design
        )

    def _thresholded(self, scores: Scores, batch: Batch, threshold: float) -> Ints:
        assert batch.scores is not None
        classes, size = scores.scoring.classes, len(self.labelling.classes)
        column = classes.index(self.labelling.positive)
        answers = np.array([classes[1 - column], classes[column]], np.min_scalar_type(-size - 1))
        predicted: Ints = answers[scores.reaches(column, threshold).astype(np.uint8)]
        predicted[np.isnan(batch.scores).any(axis=1)] = size
        return predicted

    def _codes(self, role: str, labels: Sequence[Label | None]) -> Ints:
        codes, size = self.labelling.codes[role], self.labelling.classes.no_answer
        other = size if role in ("pred", "top") else LEFT_OUT
        narrow = np.min_scalar_type(-max(size, len(codes)) - 1)
        return np.array(self.labelling.classes.row_codes(labels, codes, other), narrow)

    def _scores(self, values: Floats) -> Scores | None:
        if self.scoring is None or self.width is None:
            return None
        if has_nan(values) or values.shape[1] != self.width:
            is_empty = np.isnan(values).any(axis=1, keepdims=True)
            values = np.where(is_empty, no_score(self.scoring, self.width), values)
            values = np.broadcast_to(values, (len(values), self.width))
        if self.adds_columns:
            add = np.add if self.scoring.kind == "probability" else np.logaddexp
            owners = np.array(self.labelling.columns)
            sums = [add.reduce(values[:, owners == code], axis=1) for code in self.scoring.classes]
            values = np.column_stack(sums)
        return Scores(values, self.scoring)


def _looked_up(table: Ints, codes: Ints) -> Ints:
    if table.itemsize > 1 or codes.itemsize > 1 or not len(table):
        return table.take(codes)
    # NumPy would first widen every code to eight bytes, which takes most of the time.
    each = table.take(np.arange(256).astype(codes.dtype), mode="wrap")
    return np.frombuffer(bytearray(codes.data).translate(each.tobytes()), table.dtype)


_Batch = TypeVar("_Batch")

# A score histogram has millions of bins however few its rows, so it pays only on as many values.
CHUNK_VALUES = 3_000_000


@dataclass(frozen=True)
class Piece:
    """Consecutive rows of the input, including those marked LEFT_OUT."""

    rows: Rows
    start: int
    # A column in its own library's type.
    ids: Any = None


@dataclass(frozen=True)
class RowMaker:
    """Turns a frame into rows, locally or on a worker."""

    decoder: Decoder
    # Replaces the predictions, as a tuned rule does.
    decide: Callable[[Rows], Rows] | None = None
    # Weights the rows to stand for a population.
    weigh: Callable[[Rows], Rows] | None = None

    def __call__(self, frame: Frame, start: int | None) -> Rows:
        return self.decided(self.decoder.frame_rows(frame, start))

    def decided(self, rows: Rows) -> Rows:
        rows = rows if self.weigh is None else self.weigh(rows)
        return rows if self.decide is None else self.decide(rows)


@dataclass(frozen=True)
class RowReader:
    maker: RowMaker
    # The screened batches, unless they were too large to hold.
    batches: Sequence[Batch] | None
    # Absent for arrays.
    table: Table | None = None
    layout: Layout | None = None
    on_disk: bool = False
    is_numbered: bool = False
    # `Scores.ranked` for every row of the input.
    ranked: Floats | None = None

    @property
    def is_remote(self) -> bool:
        return self.table is not None and self.table.remote

    @property
    def has_ids(self) -> bool:
        if self.batches is not None:
            return all(batch.ids is not None for batch in self.batches)
        return self.layout is not None and self.layout.id is not None

    def reweighted(self, weigh: Callable[[Rows], Rows] | None) -> "RowReader":
        if weigh is self.maker.weigh:
            return self
        return replace(self, maker=replace(self.maker, weigh=weigh))

    def source(self) -> Source[Rows]:
        if self.batches is not None:
            return Held(self._all_kept)
        return Streamed(self._fold)

    def pieces(self, *, with_ids: bool = False) -> Iterator[Piece]:
        if self.batches is not None:
            for batch in self.batches:
                rows = self.maker.decided(self.maker.decoder.rows(batch))
                yield self._piece(rows, batch.start or 0, batch.ids)
            return
        assert self.table is not None
        assert self.layout is not None
        frames = self.table.frames(self.layout.columns(with_id=with_ids), self.layout.numeric)
        for frame, start in numbered(frames):
            ids = frame[self.layout.id] if with_ids and self.layout.id else None
            yield self._piece(self.maker(frame, start), start, ids)

    def _piece(self, rows: Rows, start: int, ids: Any) -> Piece:
        numbers = np.arange(start, start + len(rows)) if self.is_numbered else None
        if self.ranked is not None and rows.scores is not None:
            ranked = self.ranked[start : start + len(rows)]
            rows = replace(rows, scores=replace(rows.scores, ranked=ranked))
        return Piece(replace(rows, number=numbers), start, ids)

    def checksums(self) -> dict[str, int]:
        """A checksum of each column that describes the rows and not a model's predictions."""
        sums: dict[str, int] = {}
        for piece in self.pieces(with_ids=True):
            rows = piece.rows
            columns = {"actual": rows.actual, **vars(rows.weights), **rows.design}
            columns["id"] = None if piece.ids is None else id_hashes(piece.ids)[0]
            for role, column in columns.items():
                if column is not None:
                    sums[role] = zlib.crc32(np.ascontiguousarray(column).data, sums.get(role, 0))
        return sums

    def _all_kept(self) -> Rows:
        return stacked([piece.rows.kept() for piece in self.pieces()])

    def _fold(self, summarise: Summariser[Rows, Any]) -> Any:
        if not self.is_remote:
            runs = in_chunks((piece.rows.kept() for piece in self.pieces()), values_in)
            return total(map(summarise, map(stacked, runs)))
        assert self.table is not None
        assert self.layout is not None
        maker = self.maker
        return self.table.fold(
            lambda frame, start: summarise(maker(frame, start).kept()),
            self.layout.columns(with_id=False),
            self.layout.numeric,
        )


def in_chunks(batches: Iterable[_Batch], size: Callable[[_Batch], int]) -> Iterator[list[_Batch]]:
    """Group consecutive batches into chunks that are large enough to summarise efficiently."""
    run, values = [], 0
    for batch in batches:
        run.append(batch)
        values += size(batch)
        if values >= CHUNK_VALUES:
            yield run
            run, values = [], 0
    if run:
        yield run


def values_in(rows: Rows) -> int:
    return 2 * len(rows) + (0 if rows.scores is None else rows.scores.values.size)
