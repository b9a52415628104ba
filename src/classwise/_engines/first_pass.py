"""The first pass over arrays, a table or a matrix, which yields their `Predictions`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from classwise._common.arrays import Floats
from classwise._common.errors import InputError, require_extra
from classwise._inputs.batch import Batch, Layout, Origin, Weights, frame_batch
from classwise._inputs.coding import Coded
from classwise._inputs.columns.names import ROW_IDS, name_key
from classwise._inputs.labels import Label
from classwise._inputs.options import Options
from classwise._inputs.screening import screen
from classwise._inputs.tables.base import Frame, Table, numbered
from classwise._inputs.tables.readers import ignored_options
from classwise._tally.counts.raw import IdSample, RawCounts
from classwise._tally.labels.extraction import EarlyReader, readings
from classwise._tally.labels.labelling import early_reader, label
from classwise._tally.labels.refusals import Places
from classwise._tally.predictions import InputSummary, Predictions
from classwise._tally.rows.reader import Decoder, RowMaker, RowReader

if TYPE_CHECKING:
    from classwise._inputs.matrix import LabelledMatrix

# A file's rows are held up to this many, and up to this many scores; past that it is read again.
MOST_HELD_ROWS = 2_500_000
MOST_HELD_SCORES = 16_000_000
# With this many score columns, little else is held for each score, so half as many again fit.
_WIDE = 500
# Under `extract`, a file's answers are held up to this many bytes, until its classes are known.
# Past that, one pass finds the classes, and the next reads each answer as it comes.
MOST_HELD_TEXT = 150_000_000
_BYTES_BESIDE_AN_ANSWER, _EXAMPLES = 400, 1_000


def counted_batch(
    batch: Batch, origin: Origin, options: Options, reader: EarlyReader | None = None
) -> tuple[Batch, RawCounts]:
    screened, screening = screen(batch, options, textual=origin.textual)
    screened = screened if reader is None else reader(screened)
    return screened, RawCounts.of(batch, screened, screening, options)


def from_batch(batch: Batch, origin: Origin, options: Options) -> Predictions:
    batch, raw_counts = counted_batch(batch, origin, options)
    return from_raw_counts(raw_counts, [batch], origin, options)


def from_raw_counts(
    raw_counts: RawCounts, batches: Sequence[Batch] | None, origin: Origin, options: Options
) -> Predictions:
    places = Places(origin, find=partial(first_row, batches or ()))
    decoder = _decoder(raw_counts, options, places)
    return _predictions(
        raw_counts, decoder, None if batches is None else RowReader(RowMaker(decoder), batches)
    )


def from_matrix(matrix: "LabelledMatrix", options: Options) -> Predictions:
    actual, predicted = np.nonzero(matrix.counts)
    batch = Batch(
        # A matrix states its classes, and their order, even where they have no rows.
        truth=Coded(actual, matrix.actual, order=tuple(matrix.actual)),
        pred=Coded(predicted, matrix.predicted),
        weights=Weights(count=matrix.counts[actual, predicted].astype(float)),
        start=None,
    )
    warnings = matrix.warnings + ignored_options(matrix, options)
    origin = Origin(name=matrix.name, textual=matrix.textual, notes=matrix.notes, warnings=warnings)
    predictions = from_raw_counts(counted_batch(batch, origin, options)[1], None, origin, options)
    # Most matrices are sorted by name, which is no scale for weighted kappa to measure along.
    return predictions if options.classes else predictions.with_declared(0)


def from_table(
    table: Table, layout: Layout, options: Options, *, in_memory: bool, with_ids: bool
) -> Predictions:
    """Count a table. An `in_memory` table is held whatever its size, so that its AUC is exact."""
    origin = Origin.of(table, layout)
    origin = replace(origin, warnings=origin.warnings + ignored_options(table, options))
    origin = replace(origin, has_free_text=options.extracts)
    counter = _FrameCounter(origin, _for_workers(options))
    batches: list[Batch] | None = None
    ids = None if table.remote else id_sample(origin)
    if table.remote:
        raw_counts = table.fold(counter.raw_counts, layout.columns(with_id=False), layout.numeric)
    else:
        count = partial(_count_and_hold, table, layout, hold_all=in_memory, with_id=with_ids)
        try:
            raw_counts, batches = count(counter, ids)
        except _TooMuchTextError as stop:
            examples = stop.args[0]
        else:
            examples = None
        if examples is not None:
            counter, ids = _reading_early(table, counter, examples), id_sample(origin)
            raw_counts, batches = count(counter, ids)
    if raw_counts is None:
        raise InputError(f"{table.name} has no rows.")

    def find(role: str, label: Label) -> int | None:
        if batches is not None or table.remote:
            return first_row(batches or (), role, label)
        frames = numbered(table.frames(layout.columns(with_id=False), layout.numeric))
        return first_row((counter.both(*piece)[0] for piece in frames), role, label)

    decoder = _decoder(raw_counts, options, Places(origin, table.place, find))
    decoder = replace(decoder, early_reader=counter.reader)
    predictions = _predictions(
        raw_counts, decoder, RowReader(RowMaker(decoder), batches, table, layout, not in_memory)
    )
    return replace(predictions, input=replace(predictions.input, ids=ids))


def id_sample(origin: Origin) -> IdSample | None:
    """An empty sample of the id column. None without one, or if clusters allow for repeats."""
    named = (name for name in origin.unused if name_key(name) in ROW_IDS)
    column = origin.columns.get("id") or next(named, None)
    return None if column is None or "cluster" in origin.columns else IdSample(column)


@dataclass(frozen=True)
class _FrameCounter:
    origin: Origin
    options: Options
    reader: EarlyReader | None = None

    def both(
        self, frame: Frame, start: int | None, with_id: bool = False
    ) -> tuple[Batch, RawCounts]:
        batch = frame_batch(frame, start, self.origin, with_id=with_id)
        return counted_batch(batch, self.origin, self.options, self.reader)

    def raw_counts(self, frame: Frame, start: int | None) -> RawCounts:
        return self.both(frame, start)[1]


class _TooMuchTextError(Exception):
    """Stops a pass that would hold too many answers. Its argument is some examples of them."""


def _reading_early(
    table: Table, counter: _FrameCounter, examples: Iterable[Label | None]
) -> _FrameCounter:
    """A counter that extracts classes as it reads. A pass over the truth finds the classes."""
    origin, options = counter.origin, counter.options
    columns = {x: name for x, name in origin.columns.items() if x in ("truth", "count", "weight")}
    of_truth = _FrameCounter(
        Origin(origin.name, columns, textual=origin.textual, order=origin.order), options
    )
    raw_counts = table.fold(of_truth.raw_counts, list(columns.values()))
    assert raw_counts is not None
    return replace(counter, reader=early_reader(raw_counts, examples, options, Places(origin)))


def _count_and_hold(
    table: Table,
    layout: Layout,
    counter: _FrameCounter,
    ids: IdSample | None,
    *,
    hold_all: bool,
    with_id: bool,
) -> tuple[RawCounts | None, list[Batch] | None]:
    raw_counts, store, text = None, _ScoreStore(), 0
    batches: list[Batch] | None = []
    columns = dict.fromkeys([*layout.columns(with_id=with_id), *([ids.column] if ids else [])])
    for frame, start in numbered(table.frames(list(columns), layout.numeric)):
        batch, part = counter.both(frame, start, with_id)
        if counter.options.extracts and batch.pred and not (hold_all or counter.reader):
            text += sum(len(str(x)) + _BYTES_BESIDE_AN_ANSWER for x in batch.pred.values)
            if text > MOST_HELD_TEXT:
                raise _TooMuchTextError([*islice(batch.pred.values, _EXAMPLES)])
        if ids is not None:
            ids.add(frame[ids.column], batch.kept)
        raw_counts = part if raw_counts is None else raw_counts + part
        rows = start + len(batch)
        fits = rows <= _most_held_rows(raw_counts.width or 0)
        if batches is not None and (fits or hold_all):
            batches.append(batch)
            if not hold_all and rows * (raw_counts.width or 0) > MOST_HELD_SCORES // 16:
                store.take_over(batches)
        else:
            batches, store = None, _ScoreStore()
    return raw_counts, batches


def _most_held_rows(width: int) -> int:
    scores = MOST_HELD_SCORES * (1.5 if width >= _WIDE else 1)
    return min(MOST_HELD_ROWS, int(scores // width)) if width else MOST_HELD_ROWS


class _ScoreStore:
    """One array for a large file's scores, so that joining its batches needs no second copy."""

    def __init__(self) -> None:
        self._room: Floats | None = None
        self._stored = 0

    def take_over(self, batches: list[Batch]) -> None:
        for at in range(self._stored, len(batches)):
            if (scores := batches[at].scores) is None:
                continue
            width = scores.shape[1]
            if self._room is None:
                # The system gives memory only to the part that is written.
                self._room = np.empty((_most_held_rows(width), width), scores.dtype)
            part = self._room[: len(scores)]
            if (part.shape, part.dtype) == (scores.shape, scores.dtype):
                part[:], self._room = scores, self._room[len(scores) :]
                batches[at] = replace(batches[at], scores=part)
        self._stored = len(batches)


def _for_workers(options: Options) -> Options:
    if options.truth_file is None and options.rule is None:
        return options
    return replace(options, truth_file=None, rule=None)


def _decoder(raw_counts: RawCounts, options: Options, places: Places) -> Decoder:
    labelling = label(raw_counts, options, places)
    origin = places.origin
    if labelling.notes:
        origin = replace(origin, notes=origin.notes + labelling.notes)
    return Decoder(labelling, origin, _for_workers(options), raw_counts.width)


def _predictions(raw_counts: RawCounts, decoder: Decoder, reader: RowReader | None) -> Predictions:
    labelling, counts = decoder.labelling, raw_counts.counts
    positive, has_threshold = labelling.positive, decoder.threshold is not None
    rows = counts.rows_by_label("pred") if labelling.extracted else {}
    predictions = Predictions(
        classes=labelling.classes,
        cells=decoder.cells(counts),
        weighted=raw_counts.weighted,
        input=InputSummary(
            origin=decoder.origin,
            screening=raw_counts.screening,
            rows_left_out=decoder.origin.unselected
            + sum(each.rows for each in raw_counts.screening.found.values() if each.left_out),
            merged=labelling.merged,
            has_predictions="pred" in counts.labels and not decoder.origin.has_thresholded_labels,
            has_answers=has_threshold or "pred" in counts.labels or bool(labelling.codes["top"]),
            abstains=decoder.options.abstain is not None and "pred" in counts.labels,
            positive=None if positive is None else labelling.classes.names[positive],
            has_confidence=raw_counts.has_confidence,
            is_order_guessed=labelling.is_order_guessed,
            is_score_class_guessed=labelling.is_score_class_guessed,
            extracted=readings(labelling.extracted, rows),
        ),
        scoring=decoder.scoring,
        group_names=tuple(map(str, labelling.codes["by"])),
        stratum_names=tuple(map(str, labelling.codes["strata"])),
        source=None if reader is None else reader.source(),
        reader=reader,
    )
    return predictions.recounted() if has_threshold or decoder.adds_columns else predictions


def first_row(batches: Iterable[Batch], role: str, label: Label) -> int | None:
    """The number of the first row whose column for `role` holds a label."""
    for batch in batches:
        column: Coded = getattr(batch, role)
        rows = column.rows_where([each == label for each in column.values])
        if rows is not None and batch.start is not None:
            return batch.start + int(rows.argmax()) + 1
    return None


# Recognise a DataFrame that lives on a cluster, without importing its library.


def wrapped_if_remote(source: Any) -> Any:
    """A Dask or a Spark DataFrame as a `Table`, and anything else as it is."""
    libraries = {
        kind.__module__.partition(".")[0]
        for kind in type(source).__mro__
        if kind.__name__ == "DataFrame"
    }
    if "dask" in libraries:
        from classwise._engines.dask import DaskTable

        return DaskTable(source)
    if "pyspark" in libraries:
        # PySpark installs neither, and needs both to hand a partition to Python.
        for module in ("pandas", "pyarrow"):
            require_extra("spark", module=module, package=module, purpose="A Spark DataFrame")
        from classwise._engines.spark import SparkTable

        return SparkTable(source)
    return source
