"""Two reports on different rows, compared unpaired. Counts and intervals are all that it needs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from classwise._common.arrays import Floats, divide
from classwise._inference.analysis import Bounds, Values
from classwise._inference.components import combined
from classwise._inference.labels.single import LabelAnalysis
from classwise._inputs.options import Options
from classwise._metrics.catalogue import measure
from classwise._metrics.registry import Measure
from classwise._metrics.score_kinds import Calibration, Pairwise, Ranked
from classwise._results.comparison import PairComparison
from classwise._results.figures import Difference, Finding
from classwise._results.recoded import Recoded, all_classes, recoded
from classwise._results.report import Report, Undefined
from classwise._results.runs import has_rows, luck_of, mean_values, shared_selection
from classwise._results.selection import Selection
from classwise._tally.labels.classes import Classes
from classwise._tally.population import Reweighting


class DifferentRows(PairComparison):
    def __init__(
        self, baseline: Report, candidate: Report, options: Options, names: tuple[str, str]
    ) -> None:
        classes = all_classes([baseline, candidate])
        sides = [recoded(baseline, classes), recoded(candidate, classes)]
        for at, (own, other) in enumerate([(baseline, candidate), (candidate, baseline)]):
            if outdated := _outdated(own, other):
                sides[at] = _Outdated(own, classes, outdated)
        super().__init__(sides[0], sides[1], names)
        self.rows, self.level = candidate.rows, options.level
        self._options = options
        self._is_shared = (self.baseline.counts.support > 0) & (self.candidate.counts.support > 0)

    @property
    def selection(self) -> Selection:
        return shared_selection([self.baseline, self.candidate], self._options.metrics)

    @cached_property
    def all_findings(self) -> tuple[Finding, ...]:
        from classwise._compute.findings.changes import comparison_findings, only_counts

        sides = self.baseline, self.candidate
        return (*comparison_findings(self, sides), *only_counts(list(map(has_rows, sides))))

    def _groups(self) -> Mapping[str, PairComparison]:
        names, theirs = (self.baseline_name, self.name), self.candidate.groups
        return {
            name: DifferentRows(ours, theirs[name], self._options, names)
            for name, ours in self.baseline.groups.items()
            if name in theirs
        }

    def at_same_mix(self, of: Measure, code: int = 0) -> Difference:
        if (
            of.metric.needs != "labels"
            or of.unaliased.name == "recall"
            or not self._is_shared.any()
            or self.classes.sets is not None
        ):
            return self.difference(of, code)
        self._at_mix.rivals = [
            each._at_mix if isinstance(each, DifferentRows) and each._is_shared.any() else each
            for each in self.family
        ]
        return self._at_mix.difference(of, code)

    @cached_property
    def hidden_changes(self) -> Mapping[str, Difference]:
        found, counts = dict(super().hidden_changes), self.candidate.counts
        is_new = (counts.support > 0) & ~self._is_shared
        if is_new.any() and self.selection.has_answers and self.classes.sets is None:
            before, after = at_one_mix([self.baseline, self.candidate])
            both = DifferentRows(before, after, self._options, (self.baseline_name, self.name))
            change = both.difference(accuracy := measure("accuracy"))
            # The new rows are named as the cause only if they explain a fair part of the fall.
            pull = change.value - self.at_same_mix(accuracy).value
            if pull < min(change.value / 4, 0) or not self._is_shared.any():
                found["with_new_classes"] = change
        return found

    def prepare(self) -> None:
        self.baseline.prepare()
        self.candidate.prepare()

    def _test(self, of: Measure) -> Bounds:
        """Newcombe's (1998) method: the two intervals' facing sides add in squares."""
        sides = self.baseline, self.candidate
        is_one_more = min(len(side.runs) for side in sides) < 2
        (before, old), (after, new) = (luck_of(x, of, and_one_more=is_one_more) for x in sides)
        change = sides[1].values(of).value - sides[0].values(of).value
        span = of.metric.range[1] - of.metric.range[0]
        found = combined(
            change, after + before[::-1], old + new, self.level, (-span, span), tested=True
        )
        return replace(found, note=sides[1].bounds(of).note or sides[0].bounds(of).note)

    @cached_property
    def _at_mix(self) -> "DifferentRows":
        shares = self.baseline.counts.support * self._is_shared
        before, after = (_Reweighted(side, shares) for side in (self.baseline, self.candidate))
        found = DifferentRows(before, after, self._options, (self.baseline_name, self.name))
        found.tolerance = self.tolerance
        return found


def _outdated(report: Report, other: Report) -> tuple[type, ...]:
    """The kinds of metric that `report` holds under an earlier definition than `other` does."""
    own, theirs = report.settings, other.settings
    is_binary = len(own.score_classes or report.classes) == 2
    has_scores = own.score_kind not in (None, "raw") or own.confidence
    # Random splits have no folds to rank within, whichever release saved them.
    has_folds = report.is_cross_validated and (own.fold or not report.runs)
    kinds: list[type] = []
    if is_binary and has_scores and theirs.calibrated_class and not own.calibrated_class:
        kinds += [Calibration]
    if has_folds and own.score_kind and theirs.ranked_by_fold and not own.ranked_by_fold:
        kinds += [Ranked, Pairwise]
    return tuple(kinds)


class _Outdated(Recoded):
    """A saved report, without the figures whose meaning has since changed."""

    def __init__(self, report: Report, classes: Classes, kinds: tuple[type, ...]) -> None:
        super().__init__(report, classes)
        self._kinds = kinds
        why = "an earlier classwise defined it otherwise; save the report again"
        self._undefined = Undefined(classes, why)

    def values(self, of: Measure) -> Values:
        is_outdated = isinstance(of.metric, self._kinds)
        return self._undefined.values(of) if is_outdated else super().values(of)

    def bounds(self, of: Measure) -> Bounds:
        is_outdated = isinstance(of.metric, self._kinds)
        return self._undefined.bounds(of) if is_outdated else super().bounds(of)


def at_one_mix(reports: Sequence[Report]) -> Sequence[Report]:
    """Reports with the same classes, with their label metrics at the first one's class mix.

    A class of the first counts only if all have rows of it. A class that the first lacks keeps its
    own share of a report's rows, so that missing it still costs.
    """
    sizes = np.array([each.counts.support / each.counts.total for each in reports])
    mix = sizes[0] * sizes.all(axis=0)
    if reports[0].classes.sets is not None or not mix.any() or np.allclose(sizes, sizes[0]):
        return reports
    return [
        _Reweighted(report, new + (1 - new.sum()) * mix / mix.sum())
        for report, new in zip(reports, sizes * (sizes[0] == 0), strict=True)
    ]


class _Reweighted(Recoded):
    """A report's label metrics, had its classes come in other shares."""

    def __init__(self, report: Report, shares: Floats) -> None:
        super().__init__(report, report.classes)
        self._shares, own = shares, report.counts.support
        factors = np.nan_to_num(divide(shares / shares.sum(), own / own.sum()))
        self._is_same = bool(np.allclose(factors[own > 0], 1))
        cells = report.confusion.matrix_cells
        self._plain = replace(report.confusion, cells=cells)
        cells = Reweighting("actual", factors).cells(cells)
        self.confusion = replace(self._plain, cells=cells[cells.weight > 0], weighted=True)

    @cached_property
    def runs(self) -> Mapping[str, Report]:
        return {name: _Reweighted(run, self._shares) for name, run in self.report.runs.items()}

    def values(self, of: Measure) -> Values:
        if self._is_same:
            return self.report.values(of)
        return (
            mean_values(self.runs, of, are_splits=False) if self.runs else self._labels.values(of)
        )

    def bounds(self, of: Measure) -> Bounds:
        own = self.report.bounds(of)
        if self._is_same:
            return own
        # The matrix knows nothing of clusters or folds, so their effect on the width carries over.
        plain = LabelAnalysis(self._plain, self.classes, self.level).bounds(of)
        stretch, found = divide(own.high - own.low, plain.high - plain.low), self._labels.bounds(of)
        value = self._labels.values(of).value
        return Bounds(
            value - stretch * (value - found.low), value + stretch * (found.high - value), own.note
        )

    @property
    def _labels(self) -> LabelAnalysis:
        return LabelAnalysis(self.confusion, self.classes, self.level)
