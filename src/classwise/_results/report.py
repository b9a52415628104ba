"""One model's result as a frozen value: its counts, estimates, findings and settings."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, Protocol

import numpy as np

from classwise._common.arrays import Floats, Ints, divide, sum_by
from classwise._common.errors import InputError
from classwise._common.words import quoted
from classwise._inference.analysis import Bounds, Values
from classwise._inference.groups import interval_p_values, others_mean
from classwise._inputs.options import Options
from classwise._metrics.catalogue import figure
from classwise._metrics.kinds import PerClass
from classwise._metrics.registry import Measure
from classwise._results.analysis import Estimates, ModelAnalysis, example_ids
from classwise._results.deferred import Deferred, Later, changed
from classwise._results.documents import Document, findings_and_accepted, number, stamped
from classwise._results.figures import Finding, unaccepted
from classwise._results.selection import OneFigure, Selection, figure_name
from classwise._results.settings import Settings
from classwise._tally.counts.confusion import ClassCounts, Confusion
from classwise._tally.labels.classes import Classes
from classwise._tally.labels.extraction import Reading
from classwise._tally.predictions import Predictions, only_counts

# A cell of the matrix: the codes of the actual and of the predicted class.
Place = tuple[int, int]
_NO_AND_YES = (("0", "1"), ("-1", "1"), ("false", "true"), ("no", "yes"))


class Curves(Protocol):
    def roc(self, code: int) -> dict[str, Floats]: ...

    def precision_recall(self, code: int) -> dict[str, Floats]: ...

    def calibrations(self, codes: Sequence[int]) -> list[dict[str, Floats]]: ...


class RunPair(Protocol):
    """Two runs compared on the rows that they share."""

    def change_variances(self, of: Measure, classes: Classes) -> Floats: ...

    def prepare(self) -> None: ...

    @property
    def groups(self) -> Mapping[str, "RunPair"]: ...


@dataclass(frozen=True)
class Recipe:
    """The training runs or the folds behind a report."""

    members: Mapping[str, "Report"]
    # Each run against the one before it.
    links: Sequence[RunPair] = ()
    # The fields of `Settings` that describe the whole recipe, such as its source and `run` column.
    settings: Mapping[str, Any] | None = None
    # False for folds alone, which are pooled into one run.
    has_runs: bool = True
    is_cross_validated: bool = False
    # Where runs scored different rows: the share of a run's rows that another has too, and the
    # number of distinct rows in all the runs for each row of one run.
    overlap: float = 1
    distinct_ratio: float = 1


@dataclass(frozen=True, eq=False, kw_only=True)
class Report(Estimates):
    """One model's result. Rows, runs and saved documents all give this one kind of value."""

    classes: Classes
    confusion: Confusion
    selection: Selection
    rows: int
    settings: Deferred[Settings] = Deferred()

    # The table of estimates. It has any measure, not only the selected ones.
    values_of: Callable[[Measure], Values]
    bounds_of: Callable[[Measure], Bounds]
    interaction_of: Callable[[Measure], Floats] | None = None
    # The totals as they were saved, since sums of weights depend on the order of adding.
    saved_counts: ClassCounts | None = None
    # The columns of the calibration table, where there are probabilities or a confidence.
    reliability: Deferred[Mapping[str, Floats] | None] = Deferred(None)
    # The answers from which a class was to be read, commonest first.
    extracted: Sequence[Reading] = ()

    # These include the accepted findings, since accepting one must change no figure or verdict.
    all_findings: Deferred[tuple[Finding, ...]] = Deferred(())
    # Two of their subsets, which are far cheaper to find than the whole.
    input_findings: Deferred[tuple[Finding, ...]] = Deferred(())
    interval_findings: Deferred[tuple[Finding, ...]] = Deferred(())

    rows_left_out: int = 0
    # How many of those lacked only the model's answer, and the report that counts them as misses.
    unanswered_left_out: float = 0
    with_misses: "Deferred[Report | None]" = Deferred(None)

    # Where the figures are means over training runs, each run's report, with these classes.
    runs: "Deferred[Mapping[str, Report]]" = Deferred(Later(dict))
    groups: "Deferred[Mapping[str, Report]]" = Deferred(Later(dict))
    # An exact test of which groups differ in a figure. It gives None where it has none.
    group_test: Callable[[Measure, int], frozenset[str] | None] | None = None
    # The figure by which a saved report's groups were flagged, if not the first of `group_figures`.
    flagged_by: str | None = None

    # Handles on the rows, which are never saved. A report has at most one of them.
    analysis: ModelAnalysis | None = None
    recipe: Recipe | None = None
    # The report that this one was derived from, such as by giving it other class codes.
    original: "Report | None" = None
    # Says that the whole selection is about to be read, which may save passes over a file.
    preparation: Callable[[], None] | None = None

    def values(self, of: Measure) -> Values:
        return self.values_of(of)

    def bounds(self, of: Measure) -> Bounds:
        return self.bounds_of(of)

    def interaction(self, of: Measure) -> Floats:
        """The variance over runs that sampling the rows explains; 0 where it is not known."""
        if self.interaction_of is None:
            return np.zeros(len(self.classes) if of.per_class else 1)
        return self.interaction_of(of)

    def sd(self, of: Measure) -> Floats:
        """Over the runs; NaN with fewer than two."""
        if len(self.runs) < 2:
            return np.full(len(self.classes) if of.per_class else 1, np.nan)
        values = np.array([run.values(of).value for run in self.runs.values()])
        squares = np.nansum((values - self.values(of).value) ** 2, axis=0)
        sd = np.sqrt(divide(squares, np.maximum((~np.isnan(values)).sum(axis=0) - 1, 0)))
        return np.where(np.isnan(self.values(of).value), np.nan, sd)

    def _sd(self, of: Measure, code: int) -> float:
        return float(self.sd(of)[code]) if self.runs else np.nan

    @property
    def counts(self) -> ClassCounts:
        return self.saved_counts or self.confusion.counts

    @property
    def level(self) -> float:
        return self.analysis.level if self.analysis else self.settings.level

    @property
    def is_restated(self) -> bool:
        """Whether the figures are for a population, at a prevalence or from strata."""
        return bool(self.settings.prevalence or self.settings.stratum_sizes)

    @property
    def is_cross_validated(self) -> bool:
        return bool(self.settings.cross_validated)

    @property
    def run_count(self) -> int:
        """Known also for a side of a saved comparison, whose runs were not kept."""
        return int(self.settings.runs or 1)

    @property
    def findings(self) -> tuple[Finding, ...]:
        return unaccepted(self.all_findings, self.settings)

    @property
    def about_input(self) -> tuple[Finding, ...]:
        """The findings about how the input was read."""
        found = self.input_findings
        return found and unaccepted(found, self.settings)

    def accepting(self, codes: Sequence[str]) -> "Report":
        """The same report, with more findings accepted."""
        if not codes:
            return self
        accept = tuple(sorted({*self.settings.accept, *codes}))
        return changed(self, settings=replace(self.settings, accept=accept))

    @cached_property
    def positive(self) -> str | None:
        """The class that a bare per-class name, such as `recall`, means.

        It is the stated one, else that of a lone score, else 1, true or yes.
        """
        settings, names = self.settings, self.classes.names
        if settings.positive is not None or settings.multilabel:
            return settings.positive
        if len(names) > 2:
            names = tuple(names[code] for code in self.real_classes)
        if len(names) != 2:
            return None
        if len(settings.scores) == 1 and len(settings.score_classes) == 2:
            return settings.score_classes[-1]
        folded = {name.casefold(): name for name in names}
        usual = (folded[yes] for no, yes in _NO_AND_YES if folded.keys() == {no, yes})
        return settings.scored_class or next(usual, None)

    @property
    def group_figures(self) -> list[OneFigure]:
        return self.selection.for_groups(self.classes, self.positive, self.positive_figures)

    @property
    def positive_figures(self) -> list[OneFigure]:
        return self.selection.of_positive(self.classes, self.settings.positive)

    def differing_groups(self, of: Measure, code: int = 0) -> frozenset[str]:
        """Those whose figure differs from the other rows' by more than chance allows."""
        if self.group_test and (flagged := self.group_test(of, code)) is not None:
            return flagged
        if len(self.groups) < 2 or np.isnan(whole := self.estimate(of, code).value):
            return frozenset()
        found = [group.estimate(of, code) for group in self.groups.values()]
        estimates = np.array([(each.value, each.low, each.high) for each in found])
        p = interval_p_values(estimates, _group_weights(self, of, code), whole, self.level)
        return frozenset(compress(self.groups, p < 1 - self.level))

    @property
    def has_rows(self) -> bool:
        if self.recipe is not None:
            return all(each.has_rows for each in self.recipe.members.values())
        if self.original is not None:
            return self.original.has_rows
        return self.analysis is not None and self.analysis.predictions.reader is not None

    @property
    def only_run(self) -> "Report | None":
        """The one run of a recipe that has no other."""
        first, *others = self.recipe.members.values() if self.recipe else [None]
        return None if others else first

    def with_rows(self, purpose: str) -> "Report":
        """The report that holds this model's rows. `purpose` names what needs them."""
        if self.recipe is not None and self.only_run is None:
            raise InputError(
                f"{purpose} is for one trained model, and this evaluation is of "
                f"{len(self.runs)} runs. Choose one, as in .runs[{quoted(next(iter(self.runs)))}]."
            )
        if (inner := self.only_run or self.original) is not None:
            return inner.with_rows(purpose)
        if not self.has_rows:
            raise only_counts(purpose)
        return self

    @property
    def predictions(self) -> Predictions:
        """Only for a report that has an `analysis`."""
        assert self.analysis is not None
        return self.analysis.predictions

    @property
    def options(self) -> Options:
        assert self.analysis is not None
        return self.analysis.options

    @property
    def curves(self) -> Curves | None:
        """Only while the scores themselves are at hand."""
        if only := self.only_run:
            return only.curves
        return self.analysis.scores if self.analysis else None

    def example_ids(self, places: Iterable[Place], most: int) -> Mapping[Place, list[str]]:
        """The first ids in some cells of the matrix, where the rows are at hand."""
        if only := self.only_run:
            return only.example_ids(places, most)
        return example_ids(self.predictions, places, most) if self.analysis else {}

    def prepare(self) -> None:
        if self.preparation is not None:
            self.preparation()

    def work_ahead(self, selection: Selection, bounds: Callable[[Measure], Bounds]) -> None:
        """Work out the score metrics of held rows on threads, and the label metrics' `bounds`."""
        if self.analysis is not None and self.analysis.scores is not None:
            of_labels = [each for each in selection.all if each.metric.needs == "labels"]
            self.analysis.scores.work_ahead(selection.all, lambda: [*map(bounds, of_labels)])

    def document(self) -> Document:
        self.work_ahead(self.selection, self.bounds)
        self.prepare()
        per_class = class_entries(self)
        for each in self.selection.per_class:
            for entry, own in zip(per_class.values(), self._entries(each), strict=True):
                entry[each.name] = own
        document = {
            "rows": self.rows,
            "rows_left_out": self.rows_left_out,
            "classes": list(self.classes.names),
            "overall": {each.name: self._entries(each)[0] for each in self.selection.overall},
            "per_class": per_class,
            "confusion": confusion_entry(self),
            **findings_and_accepted(self.findings, self.all_findings),
            "settings": self.settings.entry(),
        }
        if self.unanswered_left_out:
            document["unanswered_left_out"] = self.unanswered_left_out
        if self.with_misses is not None:
            document["with_misses"] = self.with_misses.document()
        if self.reliability is not None:
            document["reliability"] = [
                dict(zip(self.reliability, map(number, map(float, row)), strict=True))
                for row in zip(*self.reliability.values(), strict=True)
            ]
        if self.extracted:
            document["extracted"] = [each._asdict() for each in self.extracted]
        if self.groups:
            for group in self.groups.values():
                group.prepare()
            document["groups"] = {name: each.document() for name, each in self.groups.items()}
            name = self.flagged_by or figure_name(*self.group_figures[0], self.classes)
            of, label = figure(name)
            flagged = self.differing_groups(of, 0 if label is None else self.classes.codes[label])
            document["flagged_groups"] = [x for x in self.groups if x in flagged]
            document["flagged_by"] = name
        if self.runs:
            document["runs"] = {name: run.document() for name, run in self.runs.items()}
        return stamped("report", document)

    def _entries(self, of: Measure) -> list[Document]:
        values, bounds = self.values(of), self.bounds(of)
        columns = values.value.tolist(), bounds.low.tolist(), bounds.high.tolist()
        entries = [
            {
                "value": number(value),
                "low": number(low),
                "high": number(high),
                "note": values.notes.get(code) or (bounds.note if low != low else None),
            }
            for code, (value, low, high) in enumerate(zip(*columns, strict=True))
        ]
        if self.runs:
            spreads = self.sd(of).tolist(), np.sqrt(self.interaction(of)).tolist()
            for entry, sd, sd_rows in zip(entries, *spreads, strict=True):
                entry |= {"sd": number(sd), "sd_rows": number(sd_rows)}
        return entries


def shared_positive(reports: Sequence[Report]) -> str | None:
    """The positive class on which the reports agree. A stated one overrules those implied."""
    found = {x.settings.positive for x in reports} - {None} or {x.positive for x in reports} - {
        None
    }
    return found.pop() if len(found) == 1 else None


def ranking_figure(reports: Sequence[Report], usual: Measure) -> tuple[Measure, str | None]:
    """What models are ranked by, unless asked: a stated positive class replaces a macro average."""
    is_stated = any(each.settings.positive is not None for each in reports)
    positive = shared_positive(reports) if is_stated and usual.average == "macro" else None
    return (usual, None) if positive is None else (Measure(usual.metric), positive)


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


def mean_of(figures: Any) -> Floats:
    """Along the first axis, over those that are defined."""
    return divide(np.nansum(figures, axis=0), (~np.isnan(figures)).sum(axis=0))


def codes_in(classes: Classes, own: Classes) -> Ints:
    return np.array(list(map(classes.code, own.labels)))


def placed(figures: Floats, codes: Ints, size: int) -> Floats:
    """A figure for each of `size` classes, NaN for those that have none."""
    found = np.full(size, np.nan)
    found[codes] = figures
    return found


@dataclass(frozen=True)
class Standing:
    name: str
    report: Report
    value: float
    # The other groups' mean, which for a ratio or a mean over rows is the other rows' figure.
    elsewhere: float
    # Whether the two differ by more than chance allows.
    differs: bool


def standings(report: Report, of: Measure, code: int = 0) -> list[Standing]:
    """Worst first, by one figure. Groups in which it is undefined come last."""

    def value(group: Report) -> float:
        if of.name != "accuracy" or report.classes.sets or not report.selection.has_answers:
            return group.estimate(of, code).value
        # Straight from the cells, since there may be many groups and few are shown.
        cells = group.confusion.cells
        is_right = cells.keys["actual"] == cells.keys["predicted"]
        return float(cells.weight[is_right].sum() / cells.weight.sum())

    groups, flagged = list(report.groups.items()), report.differing_groups(of, code)
    values = np.array([value(group) for _, group in groups])
    others = others_mean(values, _group_weights(report, of, code))
    order = np.argsort(of.metric.merit(values), kind="stable")
    found = [
        Standing(name, group, own, elsewhere, name in flagged)
        for (name, group), own, elsewhere in zip(groups, values, others, strict=True)
    ]
    return [found[at] for at in order]


def _group_weights(report: Report, of: Measure, code: int) -> Floats:
    """A ratio's denominator in each group, or else the group's rows."""
    groups = report.groups.values()
    if of.per_class and isinstance(of.metric, PerClass):
        return np.array(
            [of.metric.formula(each.counts).denominator[code] for each in groups], float
        )
    return np.array([each.confusion.cells.weight.sum() for each in groups], float)


def class_entries(report: Report) -> dict[str, Document]:
    """Each class's counts, for a document."""
    counts, confusion = report.counts, report.confusion
    keys = ("support", "predicted", "tp", "fp", "fn", "tn")
    columns = {key: getattr(counts, key) for key in keys}
    if np.any(counts.unknown):
        columns["unknown"] = counts.unknown
    if report.selection.has_answers and (missed := unanswered(confusion)).any():
        columns["unanswered"] = missed
    if report.weighted:
        columns["rows"] = confusion.row_counts.support.round()
    rows = zip(*map(_amounts, columns.values()), strict=True)
    entries = (dict(zip(columns, row, strict=True)) for row in rows)
    return dict(zip(report.classes.names, entries, strict=True))


def unanswered(confusion: Confusion) -> Floats:
    """For each class, the rows that got no answer."""
    if type(confusion) is not Confusion:
        # Among several labels, those are simply misses.
        return np.zeros(confusion.size)
    amounts = confusion.cells.weight * confusion.is_unanswered
    return sum_by(confusion.actual, amounts, confusion.size)


def confusion_entry(report: Report) -> dict[str, dict[str, float]]:
    cells, names = report.confusion.matrix_cells, report.classes.names
    cells, confusion = cells[cells.keys["predicted"] < len(names)], defaultdict[str, Any](dict)
    keys = cells.keys["actual"].tolist(), cells.keys["predicted"].tolist()
    for actual, predicted, amount in zip(*keys, _amounts(cells.weight), strict=True):
        confusion[names[actual]][names[predicted]] = amount
    return dict(confusion)


def _amounts(values: Floats) -> list[float]:
    """With the whole ones as integers."""
    is_whole = (values == np.floor(values)) & (values < 2**53)
    amounts = values.astype(object)
    amounts[is_whole] = values[is_whole].astype(np.int64)
    return list(amounts)
