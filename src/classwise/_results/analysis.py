"""The machine behind a report of rows: it works each figure out once, when first asked."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from classwise._inference.analysis import Bounds, Values
from classwise._inference.labels.single import LabelAnalysis
from classwise._inputs.options import Options
from classwise._metrics.label_sets import misfit
from classwise._metrics.registry import Measure
from classwise._results.report import Estimates, Undefined, without_rows
from classwise._tally.predictions import Predictions
from classwise._tally.rows.coded import Rows
from classwise._tally.rows.source import Summariser

if TYPE_CHECKING:
    from classwise._inference.scores.single import ScoreAnalysis


class ModelAnalysis(Estimates):
    def __init__(self, predictions: Predictions, options: Options, *, group_count: int = 1) -> None:
        self.predictions, self.options, self.group_count = predictions, options, group_count
        self.classes, self.confusion = predictions.classes, predictions.confusion
        self.level = options.level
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
        from classwise._inference.scores.single import ScoreAnalysis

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
