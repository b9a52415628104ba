"""Two models compared on the same rows, by paired tests."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from classwise._common.arrays import Mask, sum_by
from classwise._compute.findings.comparisons import about_inputs, comparison_findings
from classwise._compute.model import model_report
from classwise._compute.recoding import all_classes, recoded
from classwise._inference.analysis import Bounds
from classwise._inference.labels.analysis import PairedLabelAnalysis
from classwise._inference.labels.blocks import bounds_of_each
from classwise._inputs.options import Missing, Options
from classwise._metrics.label_sets import misfit
from classwise._metrics.registry import Measure
from classwise._results.analysis import Undefined
from classwise._results.comparison import Moves, PairComparison, Pairing
from classwise._results.confusions import NO_ANSWER
from classwise._results.deferred import Later, PerMeasure, changed
from classwise._results.figures import Finding
from classwise._results.report import Report
from classwise._results.selection import Selection, select
from classwise._results.settings import Settings
from classwise._tally.pairs.paired import Paired

if TYPE_CHECKING:
    from classwise._inference.scores.analysis import PairedScoreAnalysis


def compare_paired(
    paired: Paired,
    options: Options,
    names: tuple[str, str],
    originals: Sequence[Report] = (),
    missing: Missing = "error",
) -> PairComparison:
    """`originals` are the reports before pairing, whose findings about the input still apply."""
    sides = paired.baseline, paired.candidate
    before, after = (model_report(side, options) for side in sides)
    if originals:
        before, after = map(_with_own_rule, (before, after), originals)
    selection = select(
        options.metrics,
        has_answers=all(side.has_answers for side in sides),
        is_multilabel=before.classes.sets is not None,
        has_scores=all(side.scoring for side in sides),
        has_confidence=all(side.scoring or side.input.has_confidence for side in sides),
        abstains=any(side.input.abstains for side in sides),
        has_costs=before.classes.costs is not None,
        has_positive=any(side.input.positive is not None for side in sides),
    )
    tests = PairedTests(paired, before, after)
    return PairComparison(
        baseline=before,
        candidate=after,
        baseline_name=names[0],
        name=names[1],
        selection=selection,
        level=options.level,
        rows=before.rows,
        bounds=PerMeasure(tests.bounds),
        fixed=int(paired.confusion.cells.rows @ _has_changed(paired, fixed=True)),
        broken=int(paired.confusion.cells.rows @ _has_changed(paired, fixed=False)),
        moves=Later(_moves, paired) if selection.has_answers else None,
        unpaired_candidate=Later(unpaired_candidate, paired, after, originals),
        about_input=Later(_about_input, names, originals),
        find=partial(paired_findings, paired, originals),
        groups=Later(_groups, paired, options, names),
        pairing=Pairing(paired, originals, missing),
        preparation=partial(tests.prepare, selection),
    )


def _with_own_rule(side: Report, original: Report) -> Report:
    """The two sides share their options, except for those that made each one's answers."""
    return changed(side, settings=Later(_own_settings, side, original))


def _own_settings(side: Report, original: Report) -> Settings:
    names = ("rule", "rule_file", "threshold")
    return replace(side.settings, **{name: getattr(original.settings, name) for name in names})


class PairedTests:
    """The evaluator behind a paired comparison."""

    def __init__(self, paired: Paired, baseline: Report, candidate: Report) -> None:
        self._paired, self._baseline, self._candidate = paired, baseline, candidate

    def bounds(self, of: Measure) -> Bounds:
        classes = self._baseline.classes
        if reason := misfit(of, classes):
            return Undefined(classes, reason).bounds(of)
        if of.metric.needs != "labels":
            return (self._scores or Undefined(classes, "both models need scores")).bounds(of)
        if self._paired.baseline.has_answers and self._paired.candidate.has_answers:
            return self._labels.bounds(of)
        return Undefined(classes, "both models need predictions").bounds(of)

    def prepare(self, selection: Selection) -> None:
        wanted = [each for each in selection.all if each.metric.needs != "labels"]
        if wanted and self._scores is not None:
            self._scores.prepare(wanted)

    def __getstate__(self) -> dict[str, object]:
        # These hold formulas, which do not pickle, and are quick to make again.
        return {k: v for k, v in vars(self).items() if k not in ("_labels", "_scores")}

    @cached_property
    def _labels(self) -> PairedLabelAnalysis:
        side = self._baseline
        return PairedLabelAnalysis(self._paired.confusion, side.classes, side.level)

    @cached_property
    def _scores(self) -> "PairedScoreAnalysis | None":
        sides = self._baseline, self._candidate
        before, after = (side.analysis.scores if side.analysis else None for side in sides)
        if before is None or after is None:
            return None
        from classwise._inference.scores.analysis import PairedScoreAnalysis

        return PairedScoreAnalysis(self._paired.source, before, after, self._baseline.level)


def paired_findings(
    paired: Paired,
    originals: Sequence[Report],
    comparison: PairComparison,
    *,
    offers_runs: bool = True,
) -> tuple[Finding, ...]:
    """`offers_runs` says that the two were trained apart, so that seeds may explain a change."""
    return comparison_findings(
        comparison,
        originals,
        by_position=paired.by_position,
        offers_runs=offers_runs,
        regrouped=[*paired.regrouped().values()],
    )


def unpaired_candidate(paired: Paired, side: Report, originals: Sequence[Report]) -> Report | None:
    """The candidate as it was evaluated, if pairing took rows from it or added groups."""
    if originals:
        own = originals[1]
        if own.rows > side.rows or (own.rows == side.rows and paired.regrouped()):
            return recoded(own, all_classes([side, own]))
    return None


def _groups(paired: Paired, options: Options, names: tuple[str, str]) -> dict[str, PairComparison]:
    groups = paired.groups()
    found = tested_together([compare_paired(each, options, names) for each in groups.values()])
    return dict(zip(groups, found, strict=True))


def tested_together(family: Sequence[PairComparison]) -> list[PairComparison]:
    """The same comparisons, whose label metrics are tested all at once, which is far quicker."""
    samples = [
        (x.pairing.paired.confusion, x.classes) if x.pairing and x.selection.has_answers else None
        for x in family
    ]
    shared = PerMeasure(bounds_of_each, samples, family[0].level) if family else None
    return [
        changed(each, bounds=PerMeasure(_own_bounds, shared, at, each.bounds))
        for at, each in enumerate(family)
    ]


def _own_bounds(
    shared: PerMeasure[dict[int, Bounds]], at: int, alone: Callable[[Measure], Bounds], of: Measure
) -> Bounds:
    return shared(of).get(at) or alone(of)


def _about_input(names: tuple[str, str], originals: Sequence[Report]) -> tuple[Finding, ...]:
    return tuple(about_inputs([*zip(names, originals, strict=False)]))


def _moves(paired: Paired) -> Moves:
    confusion = paired.confusion
    (cell, code), _, old, _ = confusion.baseline.decisions
    new, rows = confusion.candidate.decisions.is_hit, confusion.cells.rows[cell]
    fixed, broken = (
        sum_by(code, rows * is_moved, len(paired.baseline.classes))
        for is_moved in (new & ~old, old & ~new)
    )
    # Among several labels a row, no one answer takes the place of a class that is missed.
    return Moves(fixed, broken, _went_to(paired) if paired.baseline.classes.sets is None else {})


def _went_to(paired: Paired) -> dict[str, dict[str, int]]:
    went = paired.confusion.cells[_has_changed(paired, fixed=False)].over("actual", "candidate")
    names = (*paired.baseline.classes.names, NO_ANSWER)
    went_to: dict[str, dict[str, int]] = {}
    for at in np.argsort(-went.rows, kind="stable").tolist():
        actual, answer = (names[went.keys[key][at]] for key in ("actual", "candidate"))
        went_to.setdefault(actual, {})[answer] = round(went.rows[at])
    return went_to


def _has_changed(paired: Paired, *, fixed: bool) -> Mask:
    """The cells that only the candidate gets right, or else only the baseline."""
    confusion = paired.confusion
    old, new = confusion.baseline.is_right, confusion.candidate.is_right
    has_answers = paired.baseline.has_answers and paired.candidate.has_answers
    return (new & ~old if fixed else old & ~new) & has_answers
