"""The report of a recipe: means over training runs, or pooled folds, with intervals to match."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from classwise._common.arrays import Floats, divide
from classwise._common.errors import InputError, option, to_paste
from classwise._common.words import counted, quoted
from classwise._inference.analysis import Bounds, Values
from classwise._inference.components import (
    OVERLAPPING_TRAINING,
    SeedSpread,
    averaged,
    combined,
    moderated,
    recovered_variances,
)
from classwise._inputs.grouping import clashing_edges
from classwise._metrics.registry import Measure
from classwise._results.comparison import PairComparison
from classwise._results.figures import Finding
from classwise._results.recoded import Recoded, all_classes, codes_in, placed, recoded
from classwise._results.report import Curves, Place, Report
from classwise._results.rows_report import RowsReport
from classwise._results.same_rows import SameRows
from classwise._results.selection import Selection, select
from classwise._results.settings import Settings
from classwise._results.terms import refuse_other_terms
from classwise._tally.counts.cells import Cells
from classwise._tally.counts.confusion import Confusion
from classwise._tally.counts.set_confusion import SetTotals
from classwise._tally.labels.classes import Classes
from classwise._tally.pairs.alignment import DifferentIdsError, NamedReader, id_overlap, scored_ids
from classwise._tally.pairs.ids import with_shared_ids
from classwise._tally.pairs.paired import pair
from classwise._tally.predictions import only_counts
from classwise._tally.rows.reader import RowReader

# Pairs of runs are studied until they hold this many labels and scores, which pins down their
# interaction well. Runs from files let go of their rows once they hold that many.
ENOUGH_VALUES = 2_000_000
# A run that scored over this share of all the runs' rows is no random split of them.
_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Recipe:
    """Some runs, and how they came about."""

    members: Mapping[str, Report]
    # Neighbouring runs compared on the rows that they share.
    links: Sequence[PairComparison] = ()
    # What the settings say of the recipe as a whole, such as its source and its `run` column.
    settings: Mapping[str, Any] | None = None
    # False for folds alone, which are pooled into one run.
    has_runs: bool = True
    is_cross_validated: bool = False
    # Where runs scored different rows: the share of a run's rows that another has too, and the
    # distinct rows for each row of one run.
    overlap: float = 1
    reach: float = 1


class RunsReport(Report):
    def __init__(self, recipe: Recipe) -> None:
        self.recipe, members = recipe, list(recipe.members.values())
        self.classes, self.level = all_classes(members), members[0].level
        self._members = {name: recoded(x, self.classes) for name, x in recipe.members.items()}
        self.confusion = _mean_confusion(list(self._members.values()))
        self.rows = round(recipe.reach * np.mean([each.rows for each in members]))
        self.rows_left_out = round(np.mean([each.rows_left_out for each in members]))
        self._values: dict[str, Values] = {}
        self._bounds: dict[str, Bounds] = {}

    @cached_property
    def runs(self) -> Mapping[str, Report]:
        if not self.recipe.is_cross_validated or not self.recipe.has_runs:
            return self._members if self.recipe.has_runs else {}
        alone = replace(self.recipe, links=(), has_runs=False, overlap=1, reach=1)
        return {
            name: RunsReport(replace(alone, members={name: each}))
            for name, each in self._members.items()
        }

    @cached_property
    def with_misses(self) -> Report | None:
        members = self.recipe.members
        if not any(each.with_misses for each in members.values()):
            return None
        runs = ((name, each.with_misses or each) for name, each in members.items())
        found = lined_up(runs, is_cross_validated=self.recipe.is_cross_validated)
        return RunsReport(
            replace(found, settings=self.recipe.settings, has_runs=self.recipe.has_runs)
        )

    @property
    def unanswered_left_out(self) -> float:
        return float(np.mean([x.unanswered_left_out for x in self.recipe.members.values()]))

    @property
    def only(self) -> Report | None:
        """The one run that there is, if so."""
        first, *others = self.recipe.members.values()
        return None if others else first

    def values(self, of: Measure) -> Values:
        of = of.unaliased
        if of.name not in self._values:
            self._values[of.name] = mean_values(self._members, of, self.recipe.overlap < 1)
        return self._values[of.name]

    def bounds(self, of: Measure) -> Bounds:
        of = of.unaliased
        if of.name not in self._bounds:
            first = next(iter(self._members.values()))
            if self.runs:
                rows, seeds = luck_of(self, of)
            else:
                own = recovered_variances(first.values(of).value, first.bounds(of), self.level)
                rows, seeds = OVERLAPPING_TRAINING * own, []
            found = combined(self.values(of).value, rows, seeds, self.level, of.metric.range)
            self._bounds[of.name] = replace(found, note=first.bounds(of).note)
        return self._bounds[of.name]

    def interaction(self, of: Measure) -> Floats:
        """Half the variance of a difference between two runs."""
        changes = [change_variances(link, of, self.classes)[2] for link in self.recipe.links]
        shared = np.nan_to_num(mean_of(changes)) / 2 if changes else super().interaction(of)
        overlap = self.recipe.overlap
        if overlap == 1:
            return shared
        own = _mean_variances(list(self._members.values()), of).mean(axis=0)
        apart: Floats = (1 - overlap) * np.nan_to_num(own) + overlap**2 * shared
        return apart

    @cached_property
    def settings(self) -> Settings:
        recipe = self.recipe
        return replace(
            next(iter(self._members.values())).settings,
            declared=self.classes.names[: self.classes.declared],
            runs=len(self._members) if recipe.has_runs else None,
            cross_validated=recipe.is_cross_validated,
            **(recipe.settings or {}),
        )

    @property
    def selection(self) -> Selection:
        return shared_selection(list(self._members.values()), self.settings.metrics)

    @cached_property
    def all_findings(self) -> tuple[Finding, ...]:
        from classwise._compute.findings import runs

        return runs.findings(self, self.recipe.members)

    @cached_property
    def input_findings(self) -> tuple[Finding, ...]:
        from classwise._compute.findings import runs

        found = runs.misreads(self.recipe.members, self.recipe.overlap, self.rows)
        # A run is read without knowing that the recipe allows for its folds.
        return tuple(x for x in found if x.code != "unused-folds" or not self.is_cross_validated)

    @cached_property
    def groups(self) -> Mapping[str, Report]:
        members = self.recipe.members
        names = dict.fromkeys(name for each in members.values() for name in each.groups)

        def group(name: str) -> Report:
            own = {run: each.groups[name] for run, each in members.items() if name in each.groups}
            links = [link.groups[name] for link in self.recipe.links if name in link.groups]
            return RunsReport(replace(self.recipe, members=own, links=links))

        return {name: group(name) for name in names}

    def differing_groups(self, of: Measure, code: int = 0) -> frozenset[str]:
        """Those that most runs flag."""
        flags = [each.differing_groups(of, code) for each in self._members.values()]
        return frozenset(x for x in self.groups if 2 * sum(x in f for f in flags) > len(flags))

    @cached_property
    def reliability(self) -> Mapping[str, Floats] | None:
        tables = [x.reliability for x in self._members.values() if x.reliability is not None]
        if len(tables) < len(self._members):
            return None
        columns = {key: np.concatenate([each[key] for each in tables]) for key in tables[0]}
        at, rows = np.unique(columns["from"], return_inverse=True)[1], columns["rows"]
        means = {
            key: np.bincount(at, rows * x) / np.bincount(at, rows) for key, x in columns.items()
        }
        return means | {"rows": np.bincount(at, rows) / len(tables)}

    @property
    def curves(self) -> Curves | None:
        return self.only.curves if self.only else None

    def example_ids(self, places: Iterable[Place], most: int) -> Mapping[Place, list[str]]:
        return self.only.example_ids(places, most) if self.only else {}

    def prepare(self) -> None:
        for member in self._members.values():
            member.prepare()
        for link in self.recipe.links:
            link.prepare()


def lined_up(runs: Iterable[tuple[str, Report]], *, is_cross_validated: bool = False) -> Recipe:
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
            if isinstance(last, RowsReport) and held > ENOUGH_VALUES:
                last.release_rows()
        members[name], held = run, held + values_in(run)
    recipe = Recipe(members, links, is_cross_validated=is_cross_validated)
    if not are_splits:
        return recipe
    own = [*map(_reader, members.values())]
    readers = [
        NamedReader(f"run {name}", with_shared_ids(own[at], own[at - 1])[0])
        for at, name in enumerate(members)
    ]
    overlap, reach = id_overlap(readers)
    _refuse_cut_short(readers, reach)
    return replace(recipe, is_cross_validated=True, overlap=overlap, reach=reach)


def values_in(report: Report) -> int:
    return len(report.confusion.cells) + report.rows * (1 + len(report.settings.score_classes))


def mean_values(runs: Mapping[str, Report], of: Measure, are_splits: bool) -> Values:
    """Undefined where any run's is, unless that run merely has no rows of the class."""
    each = {name: run.values(of) for name, run in runs.items()}
    values = np.array([own.value for own in each.values()])
    mean = mean_of(values) if are_splits else values.mean(axis=0)
    notes: dict[int, str] = {}
    for code in {code for own in each.values() for code in own.notes}:
        said = {name: own.notes[code] for name, own in each.items() if code in own.notes}
        name, note = next(iter(said.items()))
        notes[code] = (
            note if list(said.values()) == [note] * len(runs) else f"in run {name}, {note}"
        )
    return Values(mean, notes)


def luck_of(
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


def change_variances(comparison: PairComparison, of: Measure, classes: Classes) -> Floats:
    """Of a paired difference: what its interval implies below and above, and what the rows show."""
    bounds = comparison.bounds(of)
    change = comparison.candidate.values(of).value - comparison.baseline.values(of).value
    observed = change * np.nan if bounds.variance is None else bounds.variance
    lines = [*recovered_variances(change, bounds, comparison.level), observed]
    codes = codes_in(classes, comparison.classes) if of.per_class else None
    return np.array([x if codes is None else placed(x, codes, len(classes)) for x in lines])


def mean_of(figures: Any) -> Floats:
    """Along the first axis, over those that are defined."""
    return divide(np.nansum(figures, axis=0), (~np.isnan(figures)).sum(axis=0))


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
        has_positive=any(each.positive is not None for each in settings),
    )


def with_rows(report: Report, purpose: str) -> RowsReport:
    """The report of one run's rows, which something needs."""
    if isinstance(report, RunsReport):
        if report.only is None:
            raise InputError(
                f"{purpose} is for one trained model, and this evaluation is of "
                f"{len(report.runs)} runs. Choose one, as in "
                f".runs[{quoted(next(iter(report.runs)))}]."
            )
        return with_rows(report.only, purpose)
    if isinstance(report, Recoded):
        return with_rows(report.report, purpose)
    if not isinstance(report, RowsReport):
        raise only_counts(purpose)
    report.predictions.rows_for(purpose)
    return report


def has_rows(report: Report) -> bool:
    if isinstance(report, RunsReport):
        return all(map(has_rows, report.recipe.members.values()))
    if isinstance(report, Recoded):
        return has_rows(report.report)
    return isinstance(report, RowsReport) and report.predictions.reader is not None


def _reader(run: Report) -> RowReader:
    return with_rows(run, "Lining up runs").predictions.rows_for("Lining up runs")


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


def _refuse_cut_short(runs: Sequence[NamedReader], reach: float) -> None:
    """No random split tests all the rows, so beside a run that does, the others have lost some."""
    sizes = {each.name: len(scored_ids(each)) for each in runs}
    shortest, *_, longest = sorted(sizes, key=sizes.__getitem__)
    distinct = reach * np.mean([*sizes.values()])
    if sizes[shortest] < sizes[longest] and sizes[longest] > _NEARLY_ALL * distinct:
        raise InputError(
            f"The runs are not on the same rows: {shortest} has {counted(sizes[shortest], 'row')} "
            f"and {longest} has {sizes[longest]:,}, of {round(distinct):,} in all. They are not "
            "random splits either, since no split tests nearly every row.\nComplete the short "
            f"runs or leave them out. With the actual labels in {option('truth_file', 'FILE')}, "
            f"{option('missing', 'wrong')} counts each absent row as a miss."
        )


def _refuse_doubled(name: str, run: Report) -> None:
    if isinstance(run, RowsReport) and run.settings.id and run.predictions.input.ids:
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
    if not (has_rows(first) and has_rows(run)):
        refuse_other_terms(first, run, (f"run {first_name}", f"run {name}"), have_rows=False)
    if edges := clashing_edges(first.groups, run.groups):
        raise InputError(
            f"Run {first_name} and run {name} are cut into different bins, so their groups cannot "
            f"be averaged. Give the edges, as in {to_paste('bins', edges)}."
        )


def _checksums(run: Report) -> object:
    """Equal for runs that plainly have the same rows in one order, which spares pairing them."""
    if not has_rows(run) or _reader(run).is_remote:
        return object()
    return run.classes, _reader(run).checksums()


def _linked(first: Report, second: Report, names: tuple[str, str]) -> tuple[SameRows | None, bool]:
    """The two compared on the rows that they share, and whether either has others."""
    if not (has_rows(first) and has_rows(second)):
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
    ours, theirs = (with_rows(each, "Lining up runs") for each in (first, second))
    try:
        paired, differs = pair(ours.predictions, theirs.predictions, names, "error"), False
    except DifferentIdsError as error:
        if not error.shared:
            return None, True
        paired, differs = pair(ours.predictions, theirs.predictions, names, "split"), True
    except InputError as error:
        # A comparison's advice, which runs cannot follow.
        if option("unpaired", True) not in str(error):
            raise
        raise InputError(
            f"{str(error).splitlines()[0]}\nRuns must agree on each row's actual label. If they "
            f"differ in their rows or their order, line them up with {option('id', 'NAME')}. "
            f"If they are folds, pool them with {option('fold')}."
        ) from None
    return SameRows(paired, ours.options, names, (first, second)), differs
