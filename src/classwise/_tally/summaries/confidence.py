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
    """Cells keyed by "bin", "right" and the design's keys: once as the rows are weighted, and
    once with each weight times the row's distance between confidence and outcome. The two line up.
    """

    # Whether to read the confidence column, rather than the top probability.
    given: bool

    def __call__(self, rows: Rows) -> Each[Cells]:
        confidence, right = self.answers(rows)
        keys = {"bin": bin_of(confidence), "right": right.view(np.int8), **rows.design}
        distance = Weights(np.abs(right - confidence), rows.weights.weight).mass
        weights = rows.weights, Weights(rows.weights.count, distance)
        return Each([count_cells(keys, each) for each in weights])

    def answers(self, rows: Rows) -> tuple[Floats, Mask]:
        """Each row's confidence, and whether the answer that it belongs to is right."""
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


def bin_of(confidence: Floats) -> Ints:
    """A bin holds its upper edge, also when float32 has rounded 0.6 to a little more."""
    return np.asarray(np.clip(confidence * BINS - 1e-6, 0, BINS - 1), np.int8)
