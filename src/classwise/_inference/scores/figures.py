"""What the analyses of every kind of score metric stand on, and what they provide."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from classwise._common.arrays import Floats, Ints, divide
from classwise._common.errors import option
from classwise._inference.analysis import Values
from classwise._inference.design import EffectiveSizes, SamplingDesign
from classwise._inference.scores.intervals import ScoreEstimate
from classwise._metrics.registry import Measure, Needs
from classwise._tally.counts.confusion import Confusion
from classwise._tally.labels.classes import Classes
from classwise._tally.rows.coded import Rows
from classwise._tally.rows.scores import Scoring
from classwise._tally.rows.source import Source, Summariser
from classwise._tally.summaries.moments import Moments, SumTerms

Summarisers = list[Summariser[Rows, Any]]


@dataclass(frozen=True, eq=False)
class Scored:
    """One model's rows."""

    source: Source[Rows]
    scoring: Scoring | None
    confusion: Confusion
    classes: Classes
    level: float
    has_confidence: bool
    # How many groups share the memory for summaries.
    groups: int

    @cached_property
    def design(self) -> SamplingDesign:
        return SamplingDesign(self.confusion.cells)

    @cached_property
    def sizes(self) -> EffectiveSizes:
        return self.design.effective_sizes(*self._classes_of_cells)

    @cached_property
    def row_sizes(self) -> EffectiveSizes:
        """As if the rows were independent."""
        return self.design.simple.effective_sizes(*self._classes_of_cells)

    @cached_property
    def error_weight(self) -> float:
        """How many right rows of its class a wrong row weighs, within 1 to 2."""
        confusion, cells = self.confusion, self.confusion.cells
        if not confusion.weighted or self.classes.sets is not None:
            return 1
        # Mean weights are taken as in Kish's effective size, so rows of no weight play no part.
        usual = divide(confusion.totals(cells.squares).support, confusion.counts.support)
        rows = np.nan_to_num(divide(cells.weight, usual[confusion.actual]))
        weight = rows * np.nan_to_num(divide(cells.squares, cells.weight * usual[confusion.actual]))
        # A few rows of the usual weight on each side keep one odd weight from deciding.
        wrong, right = (
            (weight[side].sum() + 4) / (rows[side].sum() + 4)
            for side in (~confusion.is_right, confusion.is_right)
        )
        return float(np.clip(wrong / right, 1, 2))

    @cached_property
    def labels_together(self) -> float:
        """How many actual labels a label's row has, on average."""
        sizes = self.confusion.labels_per_row
        labels = self.confusion.cells.squares * sizes
        return float(np.nan_to_num(divide((labels * sizes).sum(), labels.sum()), nan=1))

    @property
    def samples_rows(self) -> bool:
        """Whether a sample of each class's rows gives the variances, which spares a pass."""
        return self.design.is_simple and self.classes.sets is None

    @property
    def _classes_of_cells(self) -> tuple[Ints, int, Ints | slice]:
        cell, code = self.confusion.decisions.actual
        return code, self.confusion.size, cell

    def lacks(self, needs: Needs) -> str | None:
        """What the input lacks, as a lower-case clause."""
        scoring = self.scoring
        if not self.confusion.counts.total > 0:
            return "there are no rows"
        if needs != "scores" and self.classes.sets is not None:
            return "it takes one label a row"
        if needs == "confidence" and self.has_confidence:
            return None
        if scoring is None:
            either = f" or {option('confidence')}" if needs == "confidence" else ""
            return f"there are no scores; pass {option('scores')}{either}"
        if needs != "scores" and scoring.kind == "raw":
            as_logits = option("score_kind", "logit")
            return f"the scores are not probabilities; if they are logits, pass {as_logits}"
        return None

    def variance(self, moments: Moments) -> Floats:
        """Of each mean; not corrected for few units."""
        return self.design.variance_from_sums(moments.row_variance, moments.keys, moments.influence)

    @cached_property
    def columns(self) -> Ints:
        """The score column of each class, or -1."""
        size = len(self.classes)
        return np.full(size, -1) if self.scoring is None else self.scoring.columns(size)


class Figures(Protocol):
    """The measures of one metric that come from the same summaries."""

    def passes(self) -> Iterator[Summarisers]:
        """What values and intervals need from up to three passes in turn: cut points from the whole
        source, counts, and unless the design is simple the terms. Each may read the earlier."""

    def values(self, measure: Measure) -> Values: ...

    def estimate(self, measure: Measure) -> ScoreEstimate:
        """For a measure that has a value."""

    @property
    def terms(self) -> SumTerms:
        """Terms of the rows whose means vary from one test set to the next as the figures do."""

    def pick(self, measure: Measure, by_term: Floats) -> Floats:
        """A measure's entries, from one for each of the terms."""
