"""A report under other class codes, so that two reports can stand side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, reduce

import numpy as np

from classwise._common.arrays import Floats, Ints
from classwise._inference.analysis import Bounds, Values
from classwise._metrics.registry import Measure
from classwise._results.figures import Finding
from classwise._results.report import Report
from classwise._results.selection import Selection
from classwise._results.settings import Settings
from classwise._tally.counts.set_confusion import SetTotals
from classwise._tally.labels.classes import Classes
from classwise._tally.pairs.matching import united


class Recoded(Report):
    """`classes` holds all of the report's own."""

    def __init__(self, report: Report, classes: Classes) -> None:
        self.report, self.classes, self.level = report, classes, report.level
        self.rows, self.rows_left_out = report.rows, report.rows_left_out
        self._codes = codes_in(classes, report.classes)
        if classes.sets is not None:
            self.confusion = SetTotals.mean([report.confusion], self._codes, len(classes))
            return
        table, cells = np.append(self._codes, len(classes)), report.confusion.cells
        keys = {**cells.keys, **{x: table[cells.keys[x]] for x in ("actual", "predicted")}}
        self.confusion = replace(report.confusion, cells=cells.regrouped(keys), size=len(classes))

    def values(self, of: Measure) -> Values:
        own = self.report.values(of)
        if not of.per_class:
            return own
        absent = np.setdiff1d(np.arange(len(self.classes)), self._codes).tolist()
        notes = {int(self._codes[code]): note for code, note in own.notes.items()}
        return Values(self._placed(of, own.value), dict.fromkeys(absent, _ABSENT) | notes)

    def bounds(self, of: Measure) -> Bounds:
        own = self.report.bounds(of)
        return replace(own, low=self._placed(of, own.low), high=self._placed(of, own.high))

    def interaction(self, of: Measure) -> Floats:
        return self._placed(of, self.report.interaction(of))

    @cached_property
    def runs(self) -> Mapping[str, Report]:
        return {name: recoded(run, self.classes) for name, run in self.report.runs.items()}

    @cached_property
    def groups(self) -> Mapping[str, Report]:
        return {name: recoded(each, self.classes) for name, each in self.report.groups.items()}

    def differing_groups(self, of: Measure, code: int = 0) -> frozenset[str]:
        own = self.report.classes.codes.get(self.classes.names[code]) if of.per_class else 0
        return frozenset() if own is None else self.report.differing_groups(of, own)

    @property
    def settings(self) -> Settings:
        return replace(self.report.settings, declared=self.classes.names[: self.classes.declared])

    @property
    def selection(self) -> Selection:
        return self.report.selection

    @property
    def all_findings(self) -> tuple[Finding, ...]:
        return self.report.all_findings

    @property
    def input_findings(self) -> tuple[Finding, ...]:
        return self.report.input_findings

    @property
    def reliability(self) -> Mapping[str, Floats] | None:
        return self.report.reliability

    def prepare(self) -> None:
        self.report.prepare()

    def _placed(self, of: Measure, figures: Floats) -> Floats:
        return placed(figures, self._codes, len(self.classes)) if of.per_class else figures


_ABSENT = "the class has no rows and is never predicted"


def recoded(report: Report, classes: Classes) -> Report:
    return report if report.classes.names == classes.names else Recoded(report, classes)


def all_classes(reports: Sequence[Report]) -> Classes:
    return reduce(united, (each.classes for each in reports))


def codes_in(classes: Classes, own: Classes) -> Ints:
    return np.array(list(map(classes.code, own.labels)))


def placed(figures: Floats, codes: Ints, size: int) -> Floats:
    """A figure for each of `size` classes, NaN for those that have none."""
    found = np.full(size, np.nan)
    found[codes] = figures
    return found


def own_classes(report: Report) -> Report:
    return report.report if isinstance(report, Recoded) else report
