"""The report of a recipe: means over training runs, or pooled folds, with intervals to match."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from classwise._common.arrays import Floats
from classwise._common.errors import InputError, option, to_paste
from classwise._common.words import counted
from classwise._compute.findings import runs as run_findings
from classwise._compute.model import release_rows
from classwise._compute.paired import compare_paired
from classwise._compute.recoding import all_classes, recoded
from classwise._compute.terms import refuse_other_terms
from classwise._inference.analysis import Bounds
from classwise._inference.components import (
    SeedSpread,
    averaged,
    combined,
    moderated,
    recovered_variances,
)
from classwise._inputs.grouping import clashing_edges
from classwise._metrics.cost import range_of
from classwise._metrics.interval_constants import OVERLAPPING_TRAINING
from classwise._metrics.registry import Measure
from classwise._results.comparison import PairComparison
from classwise._results.deferred import Later, PerMeasure, changed
from classwise._results.figures import Finding
from classwise._results.report import Recipe, Report, mean_of, mean_values
from classwise._results.selection import Selection, select
from classwise._tally.counts.confusion import Cells, Confusion
from classwise._tally.counts.set_confusion import SetTotals
from classwise._tally.labels.classes import Classes
from classwise._tally.pairs.alignment import (
    DifferentIdsError,
    NamedReader,
    id_overlap,
    scored_ids,
    with_shared_ids,
)
from classwise._tally.pairs.matching import DifferentRowsError
from classwise._tally.pairs.paired import pair
from classwise._tally.rows.reader import RowReader

# Pairs of runs are studied until they hold this many labels and scores, which pins down their
# interaction well. Runs from files let go of their rows once they hold that many.
ENOUGH_VALUES = 2_000_000
# A run that scored over this share of all the runs' rows is no random split of them.
_NEARLY_ALL = 0.9


def recipe_report(recipe: Recipe) -> Report:
    given = list(recipe.members.values())
    classes = all_classes(given)
    members = {name: recoded(each, classes) for name, each in recipe.members.items()}
    alike = list(members.values())
    report = Report(
        classes=classes,
        confusion=_mean_confusion(alike),
        selection=shared_selection(alike, given[0].settings.metrics),
        rows=round(recipe.distinct_ratio * np.mean([each.rows for each in given])),
        settings=replace(
            alike[0].settings,
            declared=classes.names[: classes.declared],
            runs=len(members) if recipe.has_runs else None,
            cross_validated=recipe.is_cross_validated,
            **(recipe.settings or {}),
        ),
        values_of=PerMeasure(partial(mean_values, members, are_splits=recipe.overlap < 1)),
        bounds_of=alike[0].bounds_of,
        interaction_of=PerMeasure(_interaction, recipe, classes, alike),
        reliability=Later(_mean_reliability, given),
        rows_left_out=round(np.mean([each.rows_left_out for each in given])),
        unanswered_left_out=float(np.mean([each.unanswered_left_out for each in given])),
        with_misses=Later(_with_misses, recipe),
        runs=Later(_runs, recipe, members),
        groups=Later(_groups, recipe),
        group_test=partial(_flagged_by_most, alike),
        recipe=recipe,
        preparation=partial(_prepare, recipe),
    )
    report = changed(
        report,
        bounds_of=PerMeasure(_bounds, report, alike[0]),
        input_findings=Later(_input_findings, recipe, report.rows),
        interval_findings=Later(getattr, given[0], "interval_findings"),
    )
    return changed(report, all_findings=Later(run_findings.findings, report, recipe.members))


def _runs(recipe: Recipe, members: Mapping[str, Report]) -> Mapping[str, Report]:
    if not (recipe.is_cross_validated and recipe.has_runs):
        return members if recipe.has_runs else {}
    # Each repeat of a cross-validation is itself a set of pooled folds.
    alone = replace(recipe, links=(), has_runs=False, overlap=1, distinct_ratio=1)
    return {name: recipe_report(replace(alone, members={name: x})) for name, x in members.items()}


def _bounds(report: Report, first: Report, of: Measure) -> Bounds:
    if report.runs:
        rows, seeds = variance_components(report, of)
    else:
        own = recovered_variances(first.values(of).value, first.bounds(of), report.level)
        rows, seeds = OVERLAPPING_TRAINING * own, []
    limits = range_of(of, report.classes)
    found = combined(report.values(of).value, rows, seeds, report.level, limits)
    return replace(found, note=first.bounds(of).note)


def _interaction(recipe: Recipe, classes: Classes, runs: Sequence[Report], of: Measure) -> Floats:
    """Half the variance of a difference between two runs."""
    changes = [link.change_variances(of, classes)[2] for link in recipe.links]
    none = np.zeros(len(classes) if of.per_class else 1)
    shared = np.nan_to_num(mean_of(changes)) / 2 if changes else none
    if (overlap := recipe.overlap) == 1:
        return shared
    own = _mean_variances(runs, of).mean(axis=0)
    return np.asarray((1 - overlap) * np.nan_to_num(own) + overlap**2 * shared)


def _with_misses(recipe: Recipe) -> Report | None:
    if not any(each.with_misses for each in recipe.members.values()):
        return None
    runs = ((name, each.with_misses or each) for name, each in recipe.members.items())
    found = align_runs(runs, is_cross_validated=recipe.is_cross_validated)
    return recipe_report(replace(found, settings=recipe.settings, has_runs=recipe.has_runs))


def _input_findings(recipe: Recipe, rows: int) -> tuple[Finding, ...]:
    found = run_findings.input_findings(recipe.members, recipe.overlap, rows)
    # A run is read without knowing that the recipe allows for its folds.
    return tuple(x for x in found if x.code != "unused-folds" or not recipe.is_cross_validated)


def _groups(recipe: Recipe) -> dict[str, Report]:
    def group(name: str) -> Report:
        own = {run: x.groups[name] for run, x in recipe.members.items() if name in x.groups}
        links = [link.groups[name] for link in recipe.links if name in link.groups]
        return recipe_report(replace(recipe, members=own, links=links))

    names = dict.fromkeys(name for each in recipe.members.values() for name in each.groups)
    return {name: group(name) for name in names}


def _flagged_by_most(runs: Sequence[Report], of: Measure, code: int) -> frozenset[str]:
    times = Counter(name for each in runs for name in each.differing_groups(of, code))
    return frozenset(name for name, count in times.items() if 2 * count > len(runs))


def _mean_reliability(runs: Sequence[Report]) -> Mapping[str, Floats] | None:
    tables = [each.reliability for each in runs if each.reliability is not None]
    if len(tables) < len(runs):
        return None
    columns = {key: np.concatenate([each[key] for each in tables]) for key in tables[0]}
    at, rows = np.unique(columns["from"], return_inverse=True)[1], columns["rows"]
    means = {key: np.bincount(at, rows * x) / np.bincount(at, rows) for key, x in columns.items()}
    return means | {"rows": np.bincount(at, rows) / len(tables)}


def _prepare(recipe: Recipe) -> None:
    for member in recipe.members.values():
        member.prepare()
    for link in recipe.links:
        link.prepare()


def align_runs(runs: Iterable[tuple[str, Report]], *, is_cross_validated: bool = False) -> Recipe:
    """Check that each run scored the rows of the one before it. Only two need be in memory."""
    members: dict[str, Report] = {}
    links: list[PairComparison] = []
    are_splits, held, checksums = False, 0, cache(_checksums)
    for name, run in runs:
        _refuse_doubled(name, run)
        if members:
            last_name, last = next(reversed(members.items()))
            _check_alike(last_name, last, name, run)
            wants_link = held < ENOUGH_VALUES or not links
            if wants_link or checksums(last) != checksums(run):
                link, differs = _linked(last, run, (f"run {last_name}", f"run {name}"))
                are_splits |= differs
                links += [link] if link is not None and wants_link else []
            if held > ENOUGH_VALUES:
                release_rows(last)
        members[name], held = run, held + values_in(run)
    recipe = Recipe(members, links, is_cross_validated=is_cross_validated)
    if not are_splits:
        return recipe
    own = [*map(_reader, members.values())]
    readers = [
        NamedReader(f"run {name}", with_shared_ids(own[at], own[at - 1])[0])
        for at, name in enumerate(members)
    ]
    overlap, distinct_ratio = id_overlap(readers)
    _refuse_cut_short(readers, distinct_ratio)
    return replace(recipe, is_cross_validated=True, overlap=overlap, distinct_ratio=distinct_ratio)


def values_in(report: Report) -> int:
    return len(report.confusion.cells) + report.rows * (1 + len(report.settings.score_classes))


def variance_components(
    report: Report, of: Measure, *, and_one_more: bool = False
) -> tuple[Floats, list[SeedSpread]]:
    """The rows' variances below and above a report's figure, and how its runs vary.

    `and_one_more` adds the seed of a single run that is judged against this recipe.
    """
    runs = list(report.runs.values())
    rows = _mean_variances(runs or [report], of)
    if len(runs) < 2:
        return rows, []
    seeds = seed_spread(report, of, and_one_more=and_one_more)
    factor = OVERLAPPING_TRAINING if report.is_cross_validated else 1
    return averaged(rows, factor * seeds.interaction * (1 - 1 / len(runs)), 1 / len(runs)), [seeds]


def seed_spread(report: Report, of: Measure, *, and_one_more: bool) -> SeedSpread:
    runs, variance, interaction = len(report.runs), report.sd(of) ** 2, report.interaction(of)
    if and_one_more:
        variance = moderated(variance, interaction)
    return SeedSpread(variance, interaction, runs, 1 / runs + and_one_more)


def shared_selection(reports: Sequence[Report], metrics: Sequence[str]) -> Selection:
    """The named metrics, or else the default ones that all the reports have."""
    settings = [each.settings for each in reports]
    return select(
        tuple(metrics),
        has_answers=all(each.selection.has_answers for each in reports),
        is_multilabel=reports[0].classes.sets is not None,
        has_scores=all(each.score_kind for each in settings),
        has_confidence=all(any(x.name == "ece" for x in each.selection.all) for each in reports),
        abstains=any(each.selection.answering for each in reports),
        has_costs=reports[0].classes.costs is not None,
        has_positive=any(each.positive is not None for each in settings),
    )


def _reader(run: Report) -> RowReader:
    return run.with_rows("Lining up runs").predictions.rows_for("Lining up runs")


def _mean_variances(reports: Sequence[Report], of: Measure) -> Floats:
    errors = [
        np.sqrt(recovered_variances(x.values(of).value, x.bounds(of), x.level)) for x in reports
    ]
    return mean_of(errors) ** 2


def _mean_confusion(runs: Sequence[Report]) -> Confusion:
    first = runs[0].confusion
    if len(runs) == 1:
        return first
    if runs[0].classes.sets is not None:
        return SetTotals.mean([run.confusion for run in runs])
    cells = sum((run.confusion.matrix_cells for run in runs[1:]), first.matrix_cells)
    sums = (each / len(runs) for each in (cells.rows, cells.weight, cells.squares))
    return replace(first, cells=Cells(cells.keys, *sums))


def _refuse_cut_short(runs: Sequence[NamedReader], distinct_ratio: float) -> None:
    """No random split tests all the rows, so beside a run that does, the others have lost some."""
    sizes = {each.name: len(scored_ids(each)) for each in runs}
    shortest, *_, longest = sorted(sizes, key=sizes.__getitem__)
    distinct = distinct_ratio * np.mean([*sizes.values()])
    if sizes[shortest] < sizes[longest] and sizes[longest] > _NEARLY_ALL * distinct:
        raise InputError(
            f"The runs are not on the same rows: {shortest} has {counted(sizes[shortest], 'row')} "
            f"and {longest} has {sizes[longest]:,}, of {round(distinct):,} in all. They are not "
            "random splits either, since no split tests nearly every row.\nComplete the short "
            f"runs or leave them out. With the actual labels in {option('truth_file', 'FILE')}, "
            f"{option('missing', 'wrong')} counts each absent row as a miss."
        )


def _refuse_doubled(name: str, run: Report) -> None:
    if run.analysis and run.settings.id and run.predictions.input.ids:
        rows, distinct, _ = run.predictions.input.ids.repeats()
        try:
            if distinct < rows:
                id_overlap([NamedReader(f"run {name}", _reader(run))] * 2)
        except InputError as error:
            raise InputError(
                f"{str(error).splitlines()[0]}\nA run scores each row once. If this one holds "
                f"several runs, repeats or models, name the column that tells them apart with "
                f"{option('run')} or {option('model')}."
            ) from None


def _check_alike(first_name: str, first: Report, name: str, run: Report) -> None:
    for what, one, other in (
        ("level", first.level, run.level),
        ("weight", first.weighted, run.weighted),
        ("cluster", first.settings.clustered, run.settings.clustered),
        ("by", bool(first.groups), bool(run.groups)),
    ):
        if one != other:
            raise InputError(
                f"Run {first_name} and run {name} differ in {option(what)}. Evaluate them alike."
            )
    if not (first.has_rows and run.has_rows):
        refuse_other_terms(first, run, (f"run {first_name}", f"run {name}"), have_rows=False)
    if edges := clashing_edges(first.groups, run.groups):
        raise InputError(
            f"Run {first_name} and run {name} are cut into different bins, so their groups cannot "
            f"be averaged. Give the edges, as in {to_paste('bins', edges)}."
        )


def _checksums(run: Report) -> object:
    """Equal for runs that plainly have the same rows in one order, which spares pairing them."""
    if not run.has_rows or _reader(run).is_remote:
        return object()
    return run.classes, _reader(run).checksums()


def _linked(
    first: Report, second: Report, names: tuple[str, str]
) -> tuple[PairComparison | None, bool]:
    """The two compared on the rows that they share, and whether either has others."""
    if not (first.has_rows and second.has_rows):
        sizes = [
            {
                x.classes.names[code]: x.counts.support[code]
                for code in x.counts.support.nonzero()[0]
            }
            for x in (first, second)
        ]
        if sizes[0].keys() != sizes[1].keys() or not all(
            np.isclose(size, sizes[1][name]) for name, size in sizes[0].items()
        ):
            raise InputError(
                f"The classes of {names[0]} and {names[1]} differ in size, so they are not runs "
                "on the same rows."
            )
        return None, False
    ours, theirs = (each.with_rows("Lining up runs") for each in (first, second))
    try:
        paired, differs = pair(ours.predictions, theirs.predictions, names, "error"), False
    except DifferentIdsError as error:
        if not error.shared:
            return None, True
        paired, differs = pair(ours.predictions, theirs.predictions, names, "split"), True
    except DifferentRowsError as error:
        raise InputError(
            f"{error.fact}\nRuns must agree on each row's actual label. If they "
            f"differ in their rows or their order, line them up with {option('id', 'NAME')}. "
            f"If they are folds, pool them with {option('fold')}."
        ) from None
    return compare_paired(paired, ours.options, names), differs
