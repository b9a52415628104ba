"""Apply a labelling: from spellings to class codes, for counted cells and for rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from classwise._common.arrays import Floats, Ints
from classwise._inputs.batch import Batch, Origin, frame_batch
from classwise._inputs.labels import Label
from classwise._inputs.options import Options
from classwise._inputs.screening import screen
from classwise._inputs.tables.base import Frame
from classwise._tally.cells import Cells
from classwise._tally.census import Counts, coded_columns
from classwise._tally.labelling import Labelling
from classwise._tally.rows import LEFT_OUT, Rows, no_score
from classwise._tally.scores import Scores, Scoring

_KEYS = {"truth": "actual", "pred": "predicted", "top": "predicted", "by": "group"}


@dataclass(frozen=True)
class Decoder:
    """Small enough to send to every worker."""

    labelling: Labelling
    origin: Origin
    options: Options
    width: int | None

    @cached_property
    def scoring(self) -> Scoring | None:
        columns = tuple(dict.fromkeys(self.labelling.columns))
        return Scoring(columns, self.labelling.kind, self.width == 1) if columns else None

    @property
    def adds_columns(self) -> bool:
        """Whether a rename gave several score columns to one class."""
        return self.scoring is not None and self.scoring.classes != self.labelling.columns

    def cells(self, counts: Counts) -> Cells:
        keys = counts.cells.keys
        return counts.cells.regrouped(
            {
                _KEYS.get(role, role): self._codes(role, counts.labels[role])[keys[role]]
                for role in keys
            }
        )

    def frame_rows(self, frame: Frame, start: int | None) -> Rows:
        batch = frame_batch(frame, start, self.origin)
        return self.rows(screen(batch, self.options, textual=self.origin.textual)[0])

    def rows(self, batch: Batch) -> Rows:
        """A screened batch's rows, those left out among them."""
        coded = {
            _KEYS.get(role, role): self._codes(role, column.values).take(column.codes)
            for role, column in coded_columns(batch, self.options.score_kind).items()
        }
        if batch.kept is not None:
            coded["actual"][~batch.kept] = LEFT_OUT
        scores = None if batch.scores is None else self._scores(batch.scores)
        if scores is not None and self.adds_columns and batch.pred is None:
            best = np.array(scores.scoring.classes)[scores.values.argmax(axis=1)]
            is_answered = coded["predicted"] < len(self.labelling.classes)
            coded["predicted"][is_answered] = best[is_answered]
        confidence = None if batch.confidence is None else np.nan_to_num(batch.confidence)
        return Rows(**coded, weights=batch.weights, scores=scores, confidence=confidence)

    def _codes(self, role: str, labels: Sequence[Label | None]) -> Ints:
        codes, size = self.labelling.codes[role], len(self.labelling.classes)
        other = size if role in ("pred", "top") else LEFT_OUT
        narrow = np.min_scalar_type(-max(size, len(codes)) - 1)
        return np.array([codes.get(each, other) for each in labels], narrow)

    def _scores(self, values: Floats) -> Scores | None:
        if self.scoring is None or self.width is None:
            return None
        if np.isnan(values.min(initial=0)) or values.shape[1] != self.width:
            is_empty = np.isnan(values).any(axis=1, keepdims=True)
            values = np.where(is_empty, no_score(self.scoring, self.width), values)
            values = np.broadcast_to(values, (len(values), self.width))
        if self.adds_columns:
            add = np.add if self.scoring.kind == "probability" else np.logaddexp
            owners = np.array(self.labelling.columns)
            sums = [add.reduce(values[:, owners == code], axis=1) for code in self.scoring.classes]
            values = np.column_stack(sums)
        return Scores(values, self.scoring)
