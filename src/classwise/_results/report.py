"""What findings, documents and views may ask of one model's result, wherever that came from."""

import copy
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, Protocol, Self

import numpy as np

from classwise._common.arrays import Floats, divide, sum_by
from classwise._common.errors import option
from classwise._inference.analysis import Bounds, Values
from classwise._inference.groups import interval_p_values, others_mean
from classwise._metrics.catalogue import measure
from classwise._metrics.label_kinds import PerClass
from classwise._metrics.registry import Measure
from classwise._results.documents import Document, findings_and_accepted, number, stamped
from classwise._results.figures import Estimate, Finding, unaccepted
from classwise._results.selection import OneFigure, Selection, figure_name
from classwise._results.settings import Settings
from classwise._tally.counts.confusion import ClassCounts, Confusion
from classwise._tally.labels.classes import Classes
from classwise._tally.labels.extraction import Reading

# A cell of the matrix: the codes of the actual and of the predicted class.
Place = tuple[int, int]


class Estimates(ABC):
    """Counts, and the value and interval of any measure."""

    classes: Classes
    confusion: Confusion
    level: float

    @abstractmethod
    def values(self, of: Measure) -> Values: ...

    @abstractmethod
    def bounds(self, of: Measure) -> Bounds: ...

    def estimate(self, of: Measure | str, code: int = 0) -> Estimate:
        """`code` is the class, for a per-class measure."""
        wanted = measure(of) if isinstance(of, str) else of
        value = float(self.values(wanted).value[code])
        sd = float(self.sd(wanted)[code]) if self.runs else np.nan
        return Estimate(value, lambda: self._interval(wanted, code), sd)

    def _interval(self, of: Measure, code: int) -> tuple[float, float, str | None]:
        bounds = self.bounds(of)
        low, high = float(bounds.low[code]), float(bounds.high[code])
        return low, high, self.values(of).notes.get(code) or (bounds.note if low != low else None)

    @property
    def runs(self) -> Mapping[str, "Report"]:
        """Where the figures are means over training runs, each run's report, with these classes."""
        return {}

    def sd(self, of: Measure) -> Floats:
        """Over the runs; NaN with fewer than two."""
        if len(self.runs) < 2:
            return np.full(len(self.classes) if of.per_class else 1, np.nan)
        values = np.array([run.values(of).value for run in self.runs.values()])
        squares = np.nansum((values - self.values(of).value) ** 2, axis=0)
        sd = np.sqrt(divide(squares, np.maximum((~np.isnan(values)).sum(axis=0) - 1, 0)))
        return np.where(np.isnan(self.values(of).value), np.nan, sd)

    def interaction(self, of: Measure) -> Floats:
        """The variance over runs that the luck of the rows explains; 0 where it is not known."""
        return np.zeros(len(self.classes) if of.per_class else 1)

    @property
    def counts(self) -> ClassCounts:
        """Weighted sums where there are weights; `confusion.row_counts` has plain rows."""
        return self.confusion.counts

    @property
    def weighted(self) -> bool:
        return self.confusion.weighted

    @cached_property
    def rows(self) -> int:
        return round(float(self.confusion.cells.rows.sum()))

    @cached_property
    def real_classes(self) -> list[int]:
        """Those that have rows or are declared, as against labels that are only predicted."""
        is_declared = np.arange(len(self.classes)) < self.classes.declared
        return np.flatnonzero((self.counts.support > 0) | is_declared).tolist()


class Curves(Protocol):
    def roc(self, code: int) -> dict[str, Floats]: ...

    def precision_recall(self, code: int) -> dict[str, Floats]: ...


class Report(Estimates):
    """Rows and saved documents implement this, and nothing that reads it can tell which."""

    rows_left_out: int

    @property
    @abstractmethod
    def settings(self) -> Settings:
        """How it was made, as the document stores it."""

    @property
    @abstractmethod
    def selection(self) -> Selection: ...

    @property
    @abstractmethod
    def all_findings(self) -> tuple[Finding, ...]:
        """The accepted ones too, since accepting a finding must change no figure or verdict."""

    @property
    def input_findings(self) -> tuple[Finding, ...]:
        """Those of `all_findings` about the input, which may be far cheaper to find."""
        return tuple(x for x in self.all_findings if x.category in ("reading", "input"))

    @property
    def findings(self) -> tuple[Finding, ...]:
        return unaccepted(self.all_findings, self.settings)

    @property
    def misreads(self) -> tuple[Finding, ...]:
        """The findings about how the input was read."""
        return unaccepted(self.input_findings, self.settings)

    @property
    def doubts(self) -> tuple[Finding, ...]:
        """The findings that say why the intervals may not hold."""
        return tuple(each for each in self.findings if each.category == "interval")

    def accepting(self, codes: Sequence[str]) -> Self:
        """The same report, with more findings accepted."""
        if not codes:
            return self
        twin, accepted = copy.copy(self), {*self.settings.accept, *codes}
        vars(twin)["settings"] = replace(self.settings, accept=tuple(sorted(accepted)))
        return twin

    @property
    def unanswered_left_out(self) -> float:
        """How many of the rows left out lacked only the model's answer."""
        return 0

    @property
    def with_misses(self) -> "Report | None":
        """The report with those rows counted as misses, where there are any and it is known."""
        return None

    @property
    def groups(self) -> Mapping[str, "Report"]:
        return {}

    @property
    def group_figures(self) -> list[OneFigure]:
        return self.selection.for_groups(self.classes, self.settings.positive)

    def differing_groups(self, of: Measure, code: int = 0) -> frozenset[str]:
        """Those whose figure differs from the other rows' by more than chance allows."""
        if len(self.groups) < 2 or np.isnan(whole := self.estimate(of, code).value):
            return frozenset()
        found = [group.estimate(of, code) for group in self.groups.values()]
        estimates = np.array([(each.value, each.low, each.high) for each in found])
        p = interval_p_values(estimates, _group_weights(self, of, code), whole, self.level)
        return frozenset(compress(self.groups, p < 1 - self.level))

    @property
    def reliability(self) -> Mapping[str, Floats] | None:
        """The columns of the calibration table, where there are probabilities or a confidence."""
        return None

    @property
    def extracted(self) -> Sequence[Reading]:
        """The answers from which a class was to be read, commonest first."""
        return ()

    @property
    def curves(self) -> Curves | None:
        """Only while the scores themselves are at hand."""
        return None

    def example_ids(self, places: Iterable[Place], most: int) -> Mapping[Place, list[str]]:
        """The first ids in some cells of the matrix, where the rows are at hand."""
        return {}

    def prepare(self) -> None:
        """Hear that all of the selection is about to be read, which may save passes over rows."""

    def document(self) -> Document:
        self.prepare()
        per_class = class_entries(self)
        for each in self.selection.per_class:
            for entry, figure in zip(per_class.values(), self._entries(each), strict=True):
                entry[each.name] = figure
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
        if self.unanswered_left_out and self.settings.options is not None:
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
            document |= self._flag_entries()
        if self.runs:
            document["runs"] = {name: run.document() for name, run in self.runs.items()}
        # A reader of format 1 would take mean, pooled or restated counts for those of one test set.
        is_plain = not (
            self.runs or self.is_cross_validated or self.is_restated or self.classes.sets
        )
        # A reader of format 2 would take any group's flag to be about its accuracy.
        least = 3 if "flagged_by" in document else 1 if is_plain else 2
        return stamped("report", document, max(least, self.format_of_counts))

    @property
    def format_of_counts(self) -> int:
        """A reader of format 2 would count a class's unknown cells as true negatives."""
        return 3 if np.any(self.counts.unknown) else 1

    def _flag_entries(self) -> Document:
        of, code = self.group_figures[0]
        flagged = self.differing_groups(of, code)
        entries: Document = {"flagged_groups": [x for x in self.groups if x in flagged]}
        if flagged and of.name not in ("accuracy", "subset_accuracy"):
            entries["flagged_by"] = figure_name(of, code, self.classes)
        return entries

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


class Undefined:
    """Stands in for an analysis, and can say only why there is no figure."""

    def __init__(self, classes: Classes, reason: str) -> None:
        self._size, self._reason = len(classes), reason

    def values(self, measure: Measure) -> Values:
        size = self._size if measure.per_class else 1
        return Values(np.full(size, np.nan), dict.fromkeys(range(size), self._reason))

    def bounds(self, measure: Measure) -> Bounds:
        nothing = self.values(measure).value
        return Bounds(nothing, nothing, self._reason, nothing)


def without_rows(of: Measure, classes: Classes, *, had_scores: bool) -> Undefined:
    """For a measure that the counts alone cannot give."""
    if of.metric.needs == "labels":
        reason = (
            f"one raw score gives no predictions; pass them, {option('threshold')} or "
            f"{option('score_kind', 'logit')}"
        )
    elif had_scores:
        reason = (
            f"the scores were not kept; name this metric in {option('metrics')} when evaluating"
        )
    else:
        reason = "there are no scores"
    return Undefined(classes, reason)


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
    order = np.argsort(values if of.metric.better == "higher" else -values, kind="stable")
    found = [
        Standing(name, group, own, elsewhere, name in flagged)
        for (name, group), own, elsewhere in zip(groups, values, others, strict=True)
    ]
    return [found[at] for at in order]


def _group_weights(report: Report, of: Measure, code: int) -> Floats:
    """A ratio's denominator in each group, or else the group's rows."""
    groups = report.groups.values()
    if of.per_class and isinstance(of.metric, PerClass):
        return np.array([of.metric.formula(each.counts).bottom[code] for each in groups], float)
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
