"""Two recipes compared on the same rows, or one new run against a recipe."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle, islice

import numpy as np

from classwise._common.errors import InputError, option
from classwise._compute.paired import compare_paired, paired_findings, unpaired_candidate
from classwise._compute.recoding import all_classes, recoded
from classwise._compute.runs import (
    ENOUGH_VALUES,
    recipe_report,
    seed_spread,
    shared_selection,
    values_in,
)
from classwise._inference.analysis import Bounds
from classwise._inference.components import averaged, combined
from classwise._inputs.options import Missing, Options
from classwise._metrics.interval_constants import OVERLAPPING_TRAINING
from classwise._metrics.registry import Measure
from classwise._results.comparison import PairComparison, prepare_each
from classwise._results.deferred import Later, PerMeasure, changed
from classwise._results.report import Report, mean_of
from classwise._tally.pairs.paired import pair


def compare_recipes(
    baseline: Report, candidate: Report, options: Options, names: tuple[str, str], missing: Missing
) -> PairComparison:
    sides = [baseline, candidate]
    members = [x.recipe.members if x.recipe else {"": x} for x in sides]
    are_splits = any(x.recipe and x.recipe.overlap < 1 for x in sides)
    if are_splits and len(members[0]) != len(members[1]):
        raise InputError(
            f"The runs of {names[0]} and {names[1]} are not the same splits of the rows. Score "
            f"both on the same splits, or compare them with {option('unpaired', True)}."
        )
    # Each run meets one of the other side, which is enough to learn what the rows' luck does.
    meetings = islice(
        zip(*(cycle(x.items()) for x in members), strict=True), max(map(len, members))
    )
    pairs: list[PairComparison] = []
    own: list[dict[str, Report]] = [{}, {}]
    is_whole = True
    for meeting in meetings:
        if is_whole and not are_splits and len(pairs) * values_in(baseline) > ENOUGH_VALUES:
            break
        before, after = (run.with_rows("A comparison") for _, run in meeting)
        first, second = (
            f"{name}{run and ', run '}{run}" for name, (run, _) in zip(names, meeting, strict=True)
        )
        paired = pair(before.predictions, after.predictions, (first, second), missing)
        pairs.append(found := compare_paired(paired, options, names))
        is_whole &= found.rows == before.rows == after.rows
        is_whole &= _group_sizes(before) == _group_sizes(after) and not paired.regrouped()
        for runs, (run, _), role in zip(own, meeting, ("baseline", "candidate"), strict=True):
            runs.setdefault(run, changed(getattr(found, role), groups=Later(_sides, found, role)))
    if not is_whole:
        # A row that one side lacks has left both, or counts as a miss, and has the pair's group.
        sides = [
            recipe_report(replace(side.recipe, members=runs)) if side.recipe else runs[""]
            for side, runs in zip(sides, own, strict=True)
        ]
    return _from_pairs(sides, pairs, options, names, (baseline, candidate))


def _sides(comparison: PairComparison, role: str) -> dict[str, Report]:
    return {name: getattr(each, role) for name, each in comparison.groups.items()}


def _group_sizes(run: Report) -> dict[str, int]:
    return {name: each.rows for name, each in run.groups.items()}


def _from_pairs(
    sides: Sequence[Report],
    pairs: Sequence[PairComparison],
    options: Options,
    names: tuple[str, str],
    originals: Sequence[Report] = (),
) -> PairComparison:
    """`pairs` each hold a run of the baseline and one of the candidate."""
    classes, selection = all_classes(sides), shared_selection(sides, options.metrics)
    before, after = (recoded(side, classes) for side in sides)
    churn = np.mean([(each.fixed or 0) + (each.broken or 0) for each in pairs])
    were_right, are_right = (
        side.confusion.row_counts.tp.sum()
        if classes.sets is None
        else side.rows * side.estimate("accuracy").value
        for side in sides
    )
    gain = (are_right - were_right) * selection.has_answers
    overlap = min(side.recipe.overlap if side.recipe else 1 for side in sides)
    assert pairs[0].pairing is not None
    first = pairs[0].pairing.paired
    return PairComparison(
        baseline=before,
        candidate=after,
        baseline_name=names[0],
        name=names[1],
        selection=selection,
        level=options.level,
        rows=before.rows,
        bounds=PerMeasure(_bounds, (before, after), pairs, overlap, options.level),
        fixed=max(round((churn + gain) / 2), 0),
        broken=max(round((churn - gain) / 2), 0),
        unpaired_candidate=Later(unpaired_candidate, first, after, originals),
        find=partial(paired_findings, first, originals),
        groups=Later(_groups, sides, pairs, options, names),
        preparation=partial(prepare_each, (*sides, *pairs)),
    )


def _groups(
    sides: Sequence[Report],
    pairs: Sequence[PairComparison],
    options: Options,
    names: tuple[str, str],
) -> dict[str, PairComparison]:
    return {
        name: _from_pairs([side.groups[name] for side in sides], own, options, names)
        for name in sides[0].groups
        if name in sides[1].groups
        and (own := [each.groups[name] for each in pairs if name in each.groups])
    }


def _bounds(
    sides: Sequence[Report],
    pairs: Sequence[PairComparison],
    overlap: float,
    level: float,
    of: Measure,
) -> Bounds:
    change = sides[1].values(of).value - sides[0].values(of).value
    each = np.sqrt([x.change_variances(of, sides[0].classes) for x in pairs])
    rows = mean_of(each[:, :2]) ** 2
    recipes = [side for side in sides if len(side.runs) > 1]
    seeds = [seed_spread(side, of, and_one_more=len(recipes) == 1) for side in recipes]
    if overlap < 1:
        # Other rows bring fresh luck, which averages out as far as the splits differ.
        rows = rows * (overlap + (1 - overlap) / len(pairs))
    elif seeds:
        gone = np.sum([x.interaction * (1 - 1 / x.runs) for x in seeds], axis=0)
        rows = averaged(rows, gone, sum(1 / max(len(side.runs), 1) for side in sides) / 2)
        rows = np.maximum(rows, np.sum([x.share * x.interaction for x in seeds], axis=0))
    if any(side.is_cross_validated for side in sides):
        rows = OVERLAPPING_TRAINING * rows
    span = of.metric.range[1] - of.metric.range[0]
    found = combined(change, rows, seeds, level, (-span, span), tested=True)
    return replace(found, note=pairs[0].bounds(of).note)
