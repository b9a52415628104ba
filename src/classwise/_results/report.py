"""One model's figures, each worked out when first read."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from classwise._common.arrays import Floats
from classwise._inference.analysis import Analysis, Bounds, Values
from classwise._inference.groups import group_p_values
from classwise._inference.labels.single import LabelAnalysis
from classwise._inputs.options import Options
from classwise._metrics.catalogue import measure
from classwise._metrics.registry import Measure
from classwise._results.figures import Estimate, Finding
from classwise._results.selection import Selection, select
from classwise._results.settings import settings_of
from classwise._tally.classes import Classes
from classwise._tally.confusion import ClassCounts, Confusion
from classwise._tally.evidence import Evidence

if TYPE_CHECKING:
    from classwise._inference.scores.single import ScoreAnalysis

_NO_ANSWERS = "one raw score gives no predictions; pass them, or --score-kind logit"
_NO_SCORES = "there are no scores"
_NOT_KEPT = "the scores were not kept; name this metric in --metrics when evaluating"


class Report:
    def __init__(self, evidence: Evidence, options: Options, *, group_count: int = 1) -> None:
        self.evidence = evidence
        self.options = options
        self.group_count = group_count
        self._values: dict[str, Values] = {}
        self._bounds: dict[str, Bounds] = {}

    @property
    def classes(self) -> Classes:
        return self.evidence.classes

    @property
    def confusion(self) -> Confusion:
        return self.evidence.confusion

    @property
    def counts(self) -> ClassCounts:
        """Weighted sums where there are weights; `confusion.row_counts` has plain rows."""
        return self.confusion.counts

    @property
    def level(self) -> float:
        return self.options.level

    @cached_property
    def rows(self) -> int:
        return round(float(self.evidence.cells.rows.sum()))

    @property
    def rows_left_out(self) -> int:
        return round(self.evidence.intake.rows_left_out)

    @cached_property
    def real_classes(self) -> list[int]:
        """Those that have rows or are declared, as against labels that are only predicted."""
        is_declared = np.arange(len(self.classes)) < self.classes.declared
        return np.flatnonzero((self.counts.support > 0) | is_declared).tolist()

    @cached_property
    def settings(self) -> Mapping[str, Any]:
        return settings_of(self.evidence, self.options)

    @cached_property
    def selection(self) -> Selection:
        return select(
            self.options.metrics,
            has_scores=self.evidence.scoring is not None,
            has_confidence=self.evidence.intake.has_confidence,
        )

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        from classwise._results.findings import report_findings

        return report_findings(self)

    @cached_property
    def misreads(self) -> tuple[Finding, ...]:
        """The findings about how the input was read, which concern whatever is made of it."""
        from classwise._results.findings.misreads import findings

        return tuple(findings(self))

    @cached_property
    def groups(self) -> Mapping[str, "Report"]:
        parts = self.evidence.groups()
        return {
            name: Report(part, self.options, group_count=len(parts)) for name, part in parts.items()
        }

    @cached_property
    def flagged_groups(self) -> frozenset[str]:
        """Those whose accuracy differs from the other rows' by more than chance allows."""
        names = self.evidence.group_names
        if len(names) < 2 or not self.evidence.has_answers:
            return frozenset()
        p = group_p_values(self.evidence.cells)
        return frozenset(names[code] for code in np.flatnonzero(p < 1 - self.level))

    @cached_property
    def labels(self) -> LabelAnalysis:
        return LabelAnalysis(self.confusion, self.classes, self.level)

    @cached_property
    def scores(self) -> "ScoreAnalysis | None":
        """The source of curves and calibration. None without scores, or if they were dropped."""
        evidence = self.evidence
        if evidence.source is None or not (evidence.scoring or evidence.intake.has_confidence):
            return None
        from classwise._inference.scores.single import ScoreAnalysis

        return ScoreAnalysis(
            evidence.source,
            evidence.scoring,
            self.confusion,
            self.classes,
            self.level,
            has_confidence=evidence.intake.has_confidence,
            groups=self.group_count,
        )

    @cached_property
    def reliability(self) -> Mapping[str, Floats] | None:
        """The columns of the calibration table, where there are probabilities or a confidence."""
        return self.scores.reliability() if self.scores else None

    def values(self, of: Measure) -> Values:
        of = of.unaliased
        if of.name not in self._values:
            self._values[of.name] = self._analysis(of).values(of)
        return self._values[of.name]

    def bounds(self, of: Measure) -> Bounds:
        of = of.unaliased
        if of.name not in self._bounds:
            self._bounds[of.name] = self._analysis(of).bounds(of)
        return self._bounds[of.name]

    def estimate(self, of: Measure | str, code: int = 0) -> Estimate:
        """`code` is the class, for a per-class measure."""
        wanted = measure(of) if isinstance(of, str) else of
        values = self.values(wanted)

        def interval() -> tuple[float, float, str | None]:
            bounds = self.bounds(wanted)
            low, high = float(bounds.low[code]), float(bounds.high[code])
            return low, high, values.notes.get(code) or (bounds.note if low != low else None)

        return Estimate(float(values.value[code]), interval)

    def prepare(self, measures: Iterable[Measure] = ()) -> None:
        """Gather what the selected measures and the findings need from the rows in few passes."""
        if self.scores is not None:
            from classwise._results.findings.mismatch import against_top, can_disagree

            wanted = [
                each for each in (*self.selection.all, *measures) if each.metric.needs != "labels"
            ]
            self.scores.prepare(wanted, *[against_top] * can_disagree(self))

    def prepared_groups(self) -> Mapping[str, "Report"]:
        """The groups, for reading all their figures: they then share each pass over the rows."""
        for group in self.groups.values():
            group.prepare()
        return self.groups

    def settle(self) -> None:
        """Work out now all that the report shows and that needs the rows."""
        if self.scores is None:
            return
        self.prepare()
        for each in self.selection.all:
            self.values(each), self.bounds(each)
        for group in self.prepared_groups().values():
            group.settle()
        _ = self.findings, self.reliability

    def drop_rows(self) -> None:
        self.settle()
        self.evidence = replace(self.evidence, source=None, reading=None)
        vars(self).pop("scores", None)
        for group in self.groups.values():
            group.drop_rows()

    def __getstate__(self) -> dict[str, Any]:
        # These hold formulas, which do not pickle, and are quick to make again.
        return {k: v for k, v in vars(self).items() if k not in ("labels", "scores", "selection")}

    def _analysis(self, of: Measure) -> Analysis:
        if of.metric.needs == "labels":
            return (
                self.labels if self.evidence.has_answers else Undefined(self.classes, _NO_ANSWERS)
            )
        had_scores = self.settings["score_kind"] or self.evidence.intake.has_confidence
        return self.scores or Undefined(self.classes, _NOT_KEPT if had_scores else _NO_SCORES)


class Undefined:
    """An analysis that can say only why it has no figure."""

    def __init__(self, classes: Classes, reason: str) -> None:
        self._size, self._reason = len(classes), reason

    def values(self, measure: Measure) -> Values:
        size = self._size if measure.per_class else 1
        return Values(np.full(size, np.nan), dict.fromkeys(range(size), self._reason))

    def bounds(self, measure: Measure) -> Bounds:
        nothing = self.values(measure).value
        return Bounds(nothing, nothing, self._reason, nothing)
