"""Two recipes compared on the same rows, or one new run against a recipe."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import cycle, islice

import numpy as np

from classwise._common.errors import InputError, option
from classwise._inference.analysis import Bounds
from classwise._inference.components import OVERLAPPING_TRAINING, averaged, combined
from classwise._inputs.options import Missing, Options
from classwise._metrics.registry import Measure
from classwise._results.comparison import PairComparison
from classwise._results.figures import Finding
from classwise._results.recoded import all_classes, recoded
from classwise._results.report import Report
from classwise._results.runs import (
    ENOUGH_VALUES,
    RunsReport,
    change_variances,
    mean_of,
    seed_spread,
    shared_selection,
    values_in,
    with_rows,
)
from classwise._results.same_rows import SameRows
from classwise._results.selection import Selection
from classwise._tally.pairs.paired import pair


class BetweenRecipes(PairComparison):
    def __init__(
        self,
        sides: Sequence[Report],
        pairs: Sequence[SameRows],
        options: Options,
        names: tuple[str, str],
        originals: Sequence[Report],
    ) -> None:
        """`pairs` each hold a run of the baseline and one of the candidate."""
        classes = all_classes(sides)
        super().__init__(recoded(sides[0], classes), recoded(sides[1], classes), names)
        self.level = options.level
        self._sides, self._pairs, self._options, self._originals = sides, pairs, options, originals
        churn = np.mean([(each.fixed or 0) + (each.broken or 0) for each in pairs])
        before, after = (
            side.confusion.row_counts.tp.sum()
            if classes.sets is None
            else side.rows * side.estimate("accuracy").value
            for side in sides
        )
        gain = (after - before) * self.selection.has_answers
        self.fixed, self.broken = (max(round((churn + x) / 2), 0) for x in (gain, -gain))

    @property
    def selection(self) -> Selection:
        return shared_selection(self._sides, self._options.metrics)

    @cached_property
    def all_findings(self) -> tuple[Finding, ...]:
        from classwise._compute.findings.changes import comparison_findings

        by_position = any(each.code == "paired-by-position" for each in self._pairs[0].all_findings)
        regrouped = self._pairs[0].paired.regrouped().values()
        return comparison_findings(
            self, self._originals, by_position=by_position, regrouped=[*regrouped]
        )

    @cached_property
    def candidate_alone(self) -> Report:
        return self._pairs[0].fuller(self.candidate, self._originals)

    def _groups(self) -> Mapping[str, PairComparison]:
        names = self.baseline_name, self.name
        return {
            name: BetweenRecipes(
                [side.groups[name] for side in self._sides], pairs, self._options, names, ()
            )
            for name in self.baseline.groups
            if name in self.candidate.groups
            and (pairs := [each.groups[name] for each in self._pairs if name in each.groups])
        }

    def prepare(self) -> None:
        for side in self._sides:
            side.prepare()
        for each in self._pairs:
            each.prepare()

    def _test(self, of: Measure) -> Bounds:
        sides = self.baseline, self.candidate
        change = sides[1].values(of).value - sides[0].values(of).value
        each = np.sqrt([change_variances(x, of, self.classes) for x in self._pairs])
        rows = mean_of(each[:, :2]) ** 2
        recipes = [side for side in sides if len(side.runs) > 1]
        seeds = [seed_spread(side, of, and_one_more=len(recipes) == 1) for side in recipes]
        overlap = min(
            side.recipe.overlap if isinstance(side, RunsReport) else 1 for side in self._sides
        )
        if overlap < 1:
            # Other rows bring fresh luck, which averages out as far as the splits differ.
            rows = rows * (overlap + (1 - overlap) / len(self._pairs))
        elif seeds:
            gone = np.sum([x.interaction * (1 - 1 / x.runs) for x in seeds], axis=0)
            rows = averaged(rows, gone, sum(1 / max(len(side.runs), 1) for side in sides) / 2)
            rows = np.maximum(rows, np.sum([x.share * x.interaction for x in seeds], axis=0))
        if any(side.is_cross_validated for side in sides):
            rows = OVERLAPPING_TRAINING * rows
        span = of.metric.range[1] - of.metric.range[0]
        found = combined(change, rows, seeds, self.level, (-span, span), tested=True)
        return replace(found, note=self._pairs[0].bounds(of).note)


def between_recipes(
    baseline: Report, candidate: Report, options: Options, names: tuple[str, str], missing: Missing
) -> BetweenRecipes:
    sides = [baseline, candidate]
    members = [x.recipe.members if isinstance(x, RunsReport) else {"": x} for x in sides]
    are_splits = any(isinstance(x, RunsReport) and x.recipe.overlap < 1 for x in sides)
    if are_splits and len(members[0]) != len(members[1]):
        raise InputError(
            f"The runs of {names[0]} and {names[1]} are not the same splits of the rows. Score "
            f"both on the same splits, or compare them with {option('unpaired', True)}."
        )
    # Each run meets one of the other side, which is enough to learn what the rows' luck does.
    meetings = islice(
        zip(*(cycle(x.items()) for x in members), strict=True), max(map(len, members))
    )
    pairs: list[SameRows] = []
    own: list[dict[str, Report]] = [{}, {}]
    is_whole = True
    for meeting in meetings:
        if is_whole and not are_splits and len(pairs) * values_in(baseline) > ENOUGH_VALUES:
            break
        before, after = (with_rows(run, "A comparison") for _, run in meeting)
        first, second = (
            f"{name}{run and ', run '}{run}" for name, (run, _) in zip(names, meeting, strict=True)
        )
        paired = pair(before.predictions, after.predictions, (first, second), missing)
        pairs.append(found := SameRows(paired, options, names, ()))
        is_whole &= found.rows == before.rows == after.rows
        is_whole &= _group_sizes(before) == _group_sizes(after) and not paired.regrouped()
        for runs, (run, _), side in zip(
            own, meeting, (found.baseline, found.candidate), strict=True
        ):
            runs.setdefault(run, side)
    if not is_whole:
        # A row that one side lacks has left both, or counts as a miss, and has the pair's group.
        for each in pairs:
            for role in ("baseline", "candidate"):
                getattr(each, role).groups = {at: getattr(x, role) for at, x in each.groups.items()}
        sides = [
            RunsReport(replace(side.recipe, members=runs))
            if isinstance(side, RunsReport)
            else runs[""]
            for side, runs in zip(sides, own, strict=True)
        ]
    return BetweenRecipes(sides, pairs, options, names, (baseline, candidate))


def _group_sizes(run: Report) -> dict[str, int]:
    return {name: each.rows for name, each in run.groups.items()}
