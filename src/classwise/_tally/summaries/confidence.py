"""Rows counted by how confident the model was, and by whether it was right."""

from dataclasses import dataclass

import numpy as np

from classwise._common.arrays import Floats, Ints, Mask, spans, threaded, top_columns
from classwise._inputs.weights import Weights
from classwise._tally.counts.cells import Cells, count_cells
from classwise._tally.rows.coded import Rows
from classwise._tally.rows.scores import BLOCK
from classwise._tally.summaries.ranks import Each, scores_of

BINS = 15


@dataclass(frozen=True)
class CountConfidence:
    """Count rows into cells keyed by "bin", "right" and the design's keys.

    It gives two aligned sets of cells: one with the rows' weights, and one with each weight times
    the distance between the row's confidence and its outcome.
    """

    # Whether to read the confidence column, rather than the top probability.
    given: bool
    # Between two classes: bin this class's probability, against whether the row is of the class.
    positive: int | None = None

    def __call__(self, rows: Rows) -> Each[Cells]:
        confidence, right = self.answers(rows)
        keys = {"bin": bin_of(confidence), "right": right.view(np.int8), **rows.design}
        distance = Weights(np.abs(right - confidence), rows.weights.weight).mass
        weights = rows.weights, Weights(rows.weights.count, distance)
        return Each([count_cells(keys, each) for each in weights])

    def answers(self, rows: Rows) -> tuple[Floats, Mask]:
        """Each row's confidence, and whether the answer that it belongs to is right."""
        if self.positive is not None:
            return self._of_positive(rows, self.positive)
        if self.given:
            is_right = rows.actual == rows.predicted if rows.was_right is None else rows.was_right
            return np.asarray(rows.confidence, float), is_right
        scores = scores_of(rows)
        top, confidence = np.empty(len(rows), np.intp), np.empty(len(rows))

        def fill(part: slice) -> None:
            shares = scores[part].narrow_probabilities()
            top[part] = top_columns(shares)
            confidence[part] = shares[np.arange(len(shares)), top[part]]

        threaded(fill, spans(len(rows), BLOCK // scores.values.shape[1]), scores.values.size)
        return confidence, top == scores.scoring.columns_of(rows.actual)

    def _of_positive(self, rows: Rows, code: int) -> tuple[Floats, Mask]:
        is_positive = rows.actual == code
        if self.given:
            confidence, is_right = CountConfidence(given=True).answers(rows)
            return np.where(is_right == is_positive, confidence, 1 - confidence), is_positive
        scores = scores_of(rows)
        return scores.probabilities()[:, scores.scoring.classes.index(code)], is_positive


def bin_of(confidence: Floats) -> Ints:
    """A bin holds its upper edge, also when float32 has rounded 0.6 to a little more."""
    return np.asarray(np.clip(confidence * BINS - 1e-6, 0, BINS - 1), np.int8)
