"""The evaluator behind a report: it holds the rows, and works out each figure once."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from classwise._common.errors import option
from classwise._inference.analysis import Bounds, Values
from classwise._inference.labels.analysis import LabelAnalysis
from classwise._inputs.options import Options
from classwise._metrics.catalogue import measure
from classwise._metrics.label_sets import misfit
from classwise._metrics.registry import Measure
from classwise._results.figures import Estimate
from classwise._tally.counts.confusion import ClassCounts, Confusion
from classwise._tally.labels.classes import Classes
from classwise._tally.predictions import Predictions
from classwise._tally.rows.coded import Rows
from classwise._tally.rows.source import Summariser

if TYPE_CHECKING:
    from classwise._inference.scores.analysis import ScoreAnalysis


class Estimates(ABC):
    """Counts, and the value and interval of any measure."""

    classes: Classes
    confusion: Confusion

    @abstractmethod
    def values(self, of: Measure) -> Values: ...

    @abstractmethod
    def bounds(self, of: Measure) -> Bounds: ...

    def estimate(self, of: Measure | str, code: int = 0) -> Estimate:
        """`code` is the class, for a per-class measure."""
        wanted = measure(of) if isinstance(of, str) else of
        value = float(self.values(wanted).value[code])
        return Estimate(value, lambda: self._interval(wanted, code), self._sd(wanted, code))

    def _sd(self, of: Measure, code: int) -> float:
        return np.nan

    def _interval(self, of: Measure, code: int) -> tuple[float, float, str | None]:
        bounds = self.bounds(of)
        low, high = float(bounds.low[code]), float(bounds.high[code])
        return low, high, self.values(of).notes.get(code) or (bounds.note if low != low else None)

    @property
    def counts(self) -> ClassCounts:
        """Weighted sums where there are weights; `confusion.row_counts` has plain rows."""
        return self.confusion.counts

    @property
    def weighted(self) -> bool:
        return self.confusion.weighted

    @cached_property
    def real_classes(self) -> list[int]:
        """Those that have rows or are declared, as against labels that are only predicted."""
        is_declared = np.arange(len(self.classes)) < self.classes.declared
        return np.flatnonzero((self.counts.support > 0) | is_declared).tolist()


class Undefined:
    """Stands in for an analysis, and can say only why there is no figure."""

    def __init__(self, classes: Classes, reason: str) -> None:
        self._size, self._reason = len(classes), reason

    def values(self, measure: Measure) -> Values:
        size = self._size if measure.per_class else 1
        return Values(np.full(size, np.nan), dict.fromkeys(range(size), self._reason))

    def bounds(self, measure: Measure) -> Bounds:
        nothing = self.values(measure).value
        return Bounds(nothing, nothing, self._reason, nothing)


def without_rows(of: Measure, classes: Classes, *, had_scores: bool) -> Undefined:
    """For a measure that the counts alone cannot give."""
    if of.metric.needs == "labels":
        reason = (
            f"one raw score gives no predictions; pass them, {option('threshold')} or "
            f"{option('score_kind', 'logit')}"
        )
    elif had_scores:
        reason = (
            f"the scores were not kept; name this metric in {option('metrics')} when evaluating"
        )
    else:
        reason = "there are no scores"
    return Undefined(classes, reason)


class ModelAnalysis(Estimates):
    def __init__(self, predictions: Predictions, options: Options, *, group_count: int = 1) -> None:
        self.predictions, self.options, self.group_count = predictions, options, group_count
        self.classes, self.confusion = predictions.classes, predictions.confusion
        self.level, self.rows = options.level, round(float(self.confusion.cells.rows.sum()))
        self._values: dict[str, Values] = {}
        self._bounds: dict[str, Bounds] = {}

    def values(self, of: Measure) -> Values:
        if (known := self._values.get(name := of.unaliased.name)) is None:
            known = self._values[name] = self._method(of).values(of.unaliased)
        return known

    def bounds(self, of: Measure) -> Bounds:
        of = of.unaliased
        if of.name not in self._bounds:
            self._bounds[of.name] = self._method(of).bounds(of)
        return self._bounds[of.name]

    @cached_property
    def labels(self) -> LabelAnalysis:
        return LabelAnalysis(self.confusion, self.classes, self.level)

    @cached_property
    def scores(self) -> "ScoreAnalysis | None":
        """None without scores or a confidence, or once the rows are dropped."""
        predictions = self.predictions
        if predictions.source is None or not self._had_scores:
            return None
        from classwise._inference.scores.analysis import ScoreAnalysis

        return ScoreAnalysis(
            predictions.source,
            predictions.scoring,
            self.confusion,
            self.classes,
            self.level,
            has_confidence=predictions.input.has_confidence,
            groups=self.group_count,
            positive=self.calibrated_class,
        )

    @property
    def calibrated_class(self) -> int | None:
        """Between two classes, the one whose probability ECE bins."""
        scoring, summary = self.predictions.scoring, self.predictions.input
        if summary.has_confidence:
            codes = tuple(range(len(self.classes)))
        else:
            codes = scoring.classes if scoring and scoring.kind != "raw" else ()
        if len(codes) != 2 or self.classes.sets is not None:
            return None
        named = [code for code in codes if self.classes.names[code] == summary.positive]
        if summary.has_confidence and not named:
            # A confidence is that of the answer, whichever class that is.
            return None
        is_lone = scoring is not None and scoring.single
        return named[0] if named else codes[1] if is_lone else max(codes)

    def prepare(self, measures: Iterable[Measure], *extra: Summariser[Rows, Any]) -> None:
        """Gather what some measures need from the rows in few passes."""
        if self.scores is not None:
            self.scores.prepare([x for x in measures if x.metric.needs != "labels"], *extra)

    def read_from(self, predictions: Predictions) -> None:
        """Keep what was worked out, and let go of the rows that were held for it."""
        self.predictions = predictions
        vars(self).pop("scores", None)

    def __getstate__(self) -> dict[str, Any]:
        # These hold formulas, which do not pickle, and are quick to make again.
        return {k: v for k, v in vars(self).items() if k not in ("labels", "scores")}

    @property
    def _had_scores(self) -> bool:
        return self.predictions.scoring is not None or self.predictions.input.has_confidence

    def _method(self, of: Measure) -> "LabelAnalysis | ScoreAnalysis | Undefined":
        if reason := misfit(of, self.classes):
            return Undefined(self.classes, reason)
        if of.metric.needs != "labels":
            return self.scores or without_rows(of, self.classes, had_scores=self._had_scores)
        if self.predictions.has_answers:
            return self.labels
        return without_rows(of, self.classes, had_scores=True)


# A few rows' ids for cells of the confusion matrix.


def example_ids(
    predictions: Predictions, places: Iterable[tuple[int, int]], most: int
) -> dict[tuple[int, int], list[str]]:
    """The first ids of each cell. There are none unless the rows are at hand and have ids."""
    reader, width = predictions.reader, len(predictions.classes) + 1
    if reader is None or reader.is_remote or not reader.has_ids or predictions.classes.sets:
        return {}
    import polars as pl

    from classwise._inputs.tables.memory import as_series

    found: dict[tuple[int, int], list[str]] = {}
    wanted = {actual * width + predicted for actual, predicted in places}
    for piece in reader.pieces(with_ids=True):
        # A row that is left out gets a key below zero, which no cell has.
        keys = piece.rows.actual.astype(np.int64) * width + piece.rows.predicted
        is_wanted, mass = np.isin(keys, list(wanted)), piece.rows.weights.mass
        (at,) = np.nonzero(is_wanted if mass is None else is_wanted & (mass > 0))
        rows = pl.DataFrame({"key": keys[at], "id": as_series("id", piece.ids)[at]}).drop_nulls()
        for key, identity in rows.group_by("key").head(most).iter_rows():
            ids = found.setdefault(divmod(key, width), [])
            if key in wanted:
                ids.append(identity.hex() if isinstance(identity, bytes) else str(identity))
            if len(ids) == most:
                wanted.discard(key)
        if not wanted:
            break
    return found
