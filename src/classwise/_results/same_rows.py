"""Two models compared on the same rows, by paired tests."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from classwise._common.arrays import sum_by
from classwise._inference.analysis import Bounds
from classwise._inference.labels.paired import PairedLabelAnalysis
from classwise._inputs.options import Missing, Options
from classwise._metrics.label_sets import misfit
from classwise._metrics.registry import Measure
from classwise._results.comparison import Moves, PairComparison
from classwise._results.confusions import NO_ANSWER
from classwise._results.documents import Document
from classwise._results.figures import Finding
from classwise._results.recoded import all_classes, recoded
from classwise._results.report import Report, Undefined
from classwise._results.rows_report import RowsReport
from classwise._results.selection import Selection, select
from classwise._tally.counts.cells import Cells
from classwise._tally.pairs.paired import Paired

if TYPE_CHECKING:
    from classwise._inference.scores.paired import PairedScoreAnalysis


class SameRows(PairComparison):
    baseline: RowsReport
    candidate: RowsReport
    groups: Mapping[str, "SameRows"]
    # Whether the two were trained apart, so that their seeds may explain a change.
    offers_runs = True
    # What became of an id that only one of them has.
    missing: Missing = "error"

    def __init__(
        self, paired: Paired, options: Options, names: tuple[str, str], originals: Sequence[Report]
    ) -> None:
        """`originals` are the reports before pairing, whose doubts about the input still apply."""
        before, after = (RowsReport(side, options) for side in (paired.baseline, paired.candidate))
        super().__init__(before, after, names)
        self.paired, self.originals = paired, originals
        self.fixed, self.broken = (int(self._changed(fixed=x).rows.sum()) for x in (True, False))

    @property
    def selection(self) -> Selection:
        sides = self.paired.baseline, self.paired.candidate
        return select(
            self.baseline.options.metrics,
            has_answers=all(side.has_answers for side in sides),
            is_multilabel=self.classes.sets is not None,
            has_scores=all(side.scoring for side in sides),
            has_confidence=all(side.scoring or side.input.has_confidence for side in sides),
            abstains=any(side.input.abstains for side in sides),
            has_positive=any(side.input.positive is not None for side in sides),
        )

    @cached_property
    def all_findings(self) -> tuple[Finding, ...]:
        from classwise._compute.findings.changes import comparison_findings

        return comparison_findings(
            self,
            self.originals,
            by_position=self.paired.by_position,
            offers_runs=self.offers_runs,
            regrouped=[*self.paired.regrouped().values()],
        )

    @cached_property
    def candidate_alone(self) -> Report:
        return self.fuller(self.candidate, self.originals)

    def fuller(self, paired: Report, originals: Sequence[Report]) -> Report:
        """The candidate as it was evaluated, if pairing took rows from it or added groups."""
        if originals:
            own = originals[1]
            if own.rows > paired.rows or (own.rows == paired.rows and self.paired.regrouped()):
                return recoded(own, all_classes([paired, own]))
        return paired

    def _groups(self) -> Mapping[str, "SameRows"]:
        options, names = self.baseline.options, (self.baseline_name, self.name)
        return {
            name: SameRows(each, options, names, ()) for name, each in self.paired.groups().items()
        }

    def prepare(self) -> None:
        wanted = [each for each in self.selection.all if each.metric.needs != "labels"]
        if wanted and self._scores is not None:
            self._scores.prepare(wanted)

    def entry(self) -> Document:
        for side in (self.baseline, self.candidate):
            side.work_ahead(self.selection)
        return super().entry()

    def __getstate__(self) -> dict[str, object]:
        # These hold formulas, which do not pickle, and are quick to make again.
        return {k: v for k, v in vars(self).items() if k not in ("_labels", "_scores")}

    def _test(self, of: Measure) -> Bounds:
        if reason := misfit(of, self.classes):
            return Undefined(self.classes, reason).bounds(of)
        if of.metric.needs != "labels":
            return (self._scores or Undefined(self.classes, "both models need scores")).bounds(of)
        if self.selection.has_answers:
            return self._labels.bounds(of)
        return Undefined(self.classes, "both models need predictions").bounds(of)

    @cached_property
    def moves(self) -> Moves | None:
        if not self.selection.has_answers:
            return None
        confusion = self.paired.confusion
        (cell, code), _, old, _ = confusion.baseline.decisions
        new, rows = confusion.candidate.decisions.is_hit, confusion.cells.rows[cell]
        fixed, broken = (
            sum_by(code, rows * is_moved, len(self.classes))
            for is_moved in (new & ~old, old & ~new)
        )
        # Among several labels a row, no one answer takes the place of a class that is missed.
        return Moves(fixed, broken, self._went_to() if self.classes.sets is None else {})

    def _went_to(self) -> dict[str, dict[str, int]]:
        went = self._changed(fixed=False).over("actual", "candidate")
        names = (*self.classes.names, NO_ANSWER)
        went_to: dict[str, dict[str, int]] = {}
        for at in np.argsort(-went.rows, kind="stable").tolist():
            actual, answer = (names[went.keys[key][at]] for key in ("actual", "candidate"))
            went_to.setdefault(actual, {})[answer] = round(went.rows[at])
        return went_to

    @property
    def misreads(self) -> tuple[Finding, ...]:
        from classwise._compute.findings.changes import about_inputs

        return tuple(
            about_inputs([*zip((self.baseline_name, self.name), self.originals, strict=False)])
        )

    def _changed(self, *, fixed: bool) -> Cells:
        """The cells that only the candidate gets right, or else only the baseline."""
        confusion = self.paired.confusion
        old, new = confusion.baseline.is_right, confusion.candidate.is_right
        has_answers = self.paired.baseline.has_answers and self.paired.candidate.has_answers
        return confusion.cells[(new & ~old if fixed else old & ~new) & has_answers]

    @cached_property
    def _labels(self) -> PairedLabelAnalysis:
        return PairedLabelAnalysis(self.paired.confusion, self.classes, self.level)

    @cached_property
    def _scores(self) -> "PairedScoreAnalysis | None":
        before, after = self.baseline.analysis.scores, self.candidate.analysis.scores
        if before is None or after is None:
            return None
        from classwise._inference.scores.paired import PairedScoreAnalysis

        return PairedScoreAnalysis(self.paired.source, before, after, self.level)
