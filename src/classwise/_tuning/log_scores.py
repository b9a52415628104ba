"""Log probabilities, laid out for a search that reads one class at a time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from classwise._common.arrays import Floats, Ints, Mask, spans, threaded, top_columns
from classwise._tally.rows.scores import BLOCK, Scores

# This is below the logarithm of any weighted probability but zero.
_NO_ANSWER = -1e4


@dataclass(frozen=True, eq=False)
class LogScores:
    """Log probabilities, stored by class. One table serves every fold, and is ranked once."""

    # There is one for each class, and a last for no answer, which wins in a row without scores.
    columns: Floats

    @classmethod
    def of(cls, scores: Scores | None, width: int, is_scored: Mask) -> "LogScores":
        columns = np.empty((width + 1, len(is_scored)))

        def fill(part: slice) -> None:
            assert scores is not None
            with np.errstate(divide="ignore"):
                columns[:-1, part] = np.log(scores[part].probabilities().clip(0)).T

        if scores is None or scores.scoring.kind == "raw":
            columns[:] = _NO_ANSWER
        else:
            threaded(fill, spans(len(is_scored), BLOCK // width), columns.size)
        columns[-1], columns[:-1, ~is_scored] = _NO_ANSWER, -np.inf
        return cls(columns)

    @cached_property
    def plain_leaders(self) -> tuple[Ints, Floats]:
        return self.leaders(np.arange(self.columns.shape[1]), np.zeros(len(self.columns)))

    def leaders(self, rows: Ints, log_weights: Floats) -> tuple[Ints, Floats]:
        """The top two columns and the top three scores of some rows, under `log_weights`."""
        columns, highest = np.empty((2, len(rows)), np.intp), np.empty((3, len(rows)))

        def rank(part: slice) -> None:
            scores = self.columns.take(rows[part], axis=1)
            scores += log_weights[:, None]
            places = np.arange(scores.shape[1])
            for place in (0, 1):
                best = top_columns(scores.T)
                columns[place, part], highest[place, part] = best, scores[best, places]
                scores[best, places] = -np.inf
            highest[2, part] = scores.max(axis=0)

        threaded(rank, spans(len(rows), BLOCK // len(log_weights)), len(rows) * len(log_weights))
        return columns, highest
