"""One candidate against the baseline, on the same rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from classwise._common.arrays import Floats
from classwise._inference.analysis import Bounds, PairedAnalysis
from classwise._inference.labels.paired import PairedLabelAnalysis
from classwise._inference.multiplicity import holm
from classwise._inputs.options import Options
from classwise._metrics.catalogue import measure
from classwise._metrics.registry import Measure
from classwise._results.figures import Difference, Finding, Verdict
from classwise._results.report import Report, Undefined
from classwise._results.selection import Selection, select
from classwise._tally.classes import Classes
from classwise._tally.pairs.pairing import Paired

if TYPE_CHECKING:
    from classwise._inference.scores.paired import PairedScoreAnalysis


@dataclass(frozen=True)
class Shift:
    """A cell of the confusion matrix in both models."""

    actual: int
    predicted: int
    before: float
    after: float


class Contrast:
    """`baseline` and `candidate` are reports on the paired rows, with the same class codes."""

    def __init__(
        self, baseline: Report, candidate: Report, names: tuple[str, str], paired: Paired | None
    ) -> None:
        self.baseline, self.candidate = baseline, candidate
        self.baseline_name, self.name = names
        # Absent once the comparison has been saved and loaded.
        self.paired = paired
        # Every candidate that was tried against this baseline, this one among them.
        self.rivals: Sequence[Contrast] = [self]
        # The evaluations before pairing, whose findings about their input still apply.
        self.originals: Sequence[Report] = ()
        self._bounds: dict[str, Bounds] = {}
        self._adjusted: dict[str, Floats] = {}

    @classmethod
    def of(cls, paired: Paired, options: Options, names: tuple[str, str]) -> "Contrast":
        return cls(
            Report(paired.baseline, options), Report(paired.candidate, options), names, paired
        )

    @property
    def classes(self) -> Classes:
        return self.baseline.classes

    @property
    def level(self) -> float:
        return self.baseline.level

    @property
    def rows(self) -> int:
        return self.baseline.rows

    @property
    def has_answers(self) -> bool:
        return self.baseline.evidence.has_answers and self.candidate.evidence.has_answers

    @cached_property
    def fixed(self) -> int:
        return self._rows_only_right_in("candidate", "baseline")

    @cached_property
    def broken(self) -> int:
        return self._rows_only_right_in("baseline", "candidate")

    @cached_property
    def selection(self) -> Selection:
        sides = self.baseline.evidence, self.candidate.evidence
        return select(
            self.baseline.options.metrics,
            has_scores=all(side.scoring for side in sides),
            has_confidence=all(side.scoring or side.intake.has_confidence for side in sides),
        )

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        from classwise._results.findings.changes import contrast_findings

        return contrast_findings(self)

    def bounds(self, of: Measure) -> Bounds:
        if of.name not in self._bounds:
            self._bounds[of.name] = self._analysis(of).bounds(of)
        return self._bounds[of.name]

    def restore(self, name: str, bounds: Bounds, p_adjusted: Floats) -> None:
        """Take a measure's test from a saved comparison."""
        self._bounds[name], self._adjusted[name] = bounds, p_adjusted

    def p(self, of: Measure) -> Floats:
        p = self.bounds(of).p
        assert p is not None
        return p

    def difference(self, of: Measure | str, code: int = 0) -> Difference:
        """`code` is the class, for a per-class measure."""
        wanted = measure(of) if isinstance(of, str) else of
        before, after = self.baseline.values(wanted), self.candidate.values(wanted)
        bounds, p = self.bounds(wanted), float(self._corrected(wanted)[code])
        low, high = float(bounds.low[code]), float(bounds.high[code])
        note = after.notes.get(code) or before.notes.get(code)
        difference = Difference(
            baseline=float(before.value[code]),
            candidate=float(after.value[code]),
            value=float(after.value[code] - before.value[code]),
            low=low,
            high=high,
            p=float(self.p(wanted)[code]),
            p_adjusted=p,
            verdict="unclear",
            note=note or (bounds.note if low != low else None),
        )
        return replace(difference, verdict=verdict(wanted, difference, p, self.level))

    def prepare(self) -> None:
        """Gather what the selected measures need from the rows in few passes."""
        wanted = [each for each in self.selection.all if each.metric.needs != "labels"]
        if wanted and self._scores is not None:
            self._scores.prepare(wanted)

    def clearest_changes(self, of: Measure) -> list[int]:
        """The classes that have rows, by rising p-value; among equals, the larger loss first."""
        change = self.candidate.values(of).value - self.baseline.values(of).value
        order = np.lexsort((change, self.p(of)))
        codes: list[int] = order[self.baseline.counts.support[order] > 0].tolist()
        return codes

    def grown_confusions(self, most: int) -> list[Shift]:
        """The mistakes that the candidate makes more often, by how much more."""
        width = len(self.classes) + 1
        old, new = (side.confusion.matrix_cells for side in (self.baseline, self.candidate))
        old_cell, cell = (
            each.keys["actual"] * width + each.keys["predicted"] for each in (old, new)
        )
        place = old_cell.searchsorted(cell).clip(max=len(old) - 1)
        before = np.where(old_cell[place] == cell, old.weight[place], 0)
        actual, predicted = new.keys["actual"], new.keys["predicted"]
        growth = np.where(actual == predicted, 0, new.weight - before)
        return [
            Shift(int(actual[at]), int(predicted[at]), float(before[at]), float(new.weight[at]))
            for at in np.argsort(-growth, kind="stable")[:most]
            if growth[at] > 0 and self.has_answers
        ]

    def __getstate__(self) -> dict[str, object]:
        # These hold formulas, which do not pickle, and are quick to make again.
        return {k: v for k, v in vars(self).items() if k not in ("_labels", "_scores", "selection")}

    def _corrected(self, of: Measure) -> Floats:
        if of.name not in self._adjusted:
            tests = [rival.p(of) for rival in self.rivals]
            adjusted = np.split(holm(np.concatenate(tests)), np.cumsum([len(p) for p in tests]))
            self._adjusted[of.name] = adjusted[self.rivals.index(self)]
        return self._adjusted[of.name]

    def _rows_only_right_in(self, right: str, wrong: str) -> int:
        assert self.paired is not None
        if not self.has_answers:
            return 0
        cells = self.paired.confusion.cells
        actual = cells.keys["actual"]
        return int(cells.rows @ ((cells.keys[right] == actual) & (cells.keys[wrong] != actual)))

    def _analysis(self, of: Measure) -> PairedAnalysis:
        if self.paired is None:
            return Undefined(self.classes, "it was not saved with the comparison")
        if of.metric.needs != "labels":
            return self._scores or Undefined(self.classes, "both models need scores")
        if self.has_answers:
            return self._labels
        return Undefined(self.classes, "both models need predictions")

    @cached_property
    def _labels(self) -> PairedLabelAnalysis:
        assert self.paired is not None
        return PairedLabelAnalysis(self.paired.confusion, self.classes, self.level)

    @cached_property
    def _scores(self) -> "PairedScoreAnalysis | None":
        before, after = self.baseline.scores, self.candidate.scores
        if self.paired is None or before is None or after is None:
            return None
        from classwise._inference.scores.paired import PairedScoreAnalysis

        return PairedScoreAnalysis(self.paired.source, before, after, self.level)


def verdict(of: Measure, change: Difference, p: float, level: float) -> Verdict:
    """`p` is the difference's p-value after whatever correction applies."""
    if not (p < 1 - level and (change.low > 0 or change.high < 0)):
        return "unclear"
    return "better" if (change.low > 0) == (of.metric.better == "higher") else "worse"


@dataclass(frozen=True)
class Contest:
    """One baseline and its candidates, in the order given."""

    contrasts: tuple[Contrast, ...]

    @classmethod
    def among(cls, contrasts: Sequence[Contrast]) -> "Contest":
        for contrast in contrasts:
            contrast.rivals = contrasts
        return cls(tuple(contrasts))

    def ranked(self) -> list[Contrast]:
        """Best first, by the gain in macro F1."""
        return sorted(self.contrasts, key=lambda c: -np.nan_to_num(c.difference("macro_f1").value))
