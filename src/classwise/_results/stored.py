"""Reports and comparisons read back from their documents. Stored figures stand as they were."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from classwise._common.arrays import Floats, Ints, divide
from classwise._inference.analysis import Bounds, Values
from classwise._inference.labels.single import LabelAnalysis
from classwise._inputs.options import DESIGN_ROLES
from classwise._inputs.sets import LabelSets
from classwise._metrics.answers import WRONG_ANSWERS
from classwise._metrics.catalogue import measure
from classwise._metrics.label_sets import is_row_mean, misfit
from classwise._metrics.registry import Measure
from classwise._results.comparison import Comparisons, Moves, PairComparison
from classwise._results.documents import Document, stored_column, stored_findings
from classwise._results.figures import Difference, Finding
from classwise._results.ranking import Leaderboard
from classwise._results.report import Report, Undefined, without_rows
from classwise._results.runs import mean_values
from classwise._results.selection import Selection, figure_name
from classwise._results.settings import Settings
from classwise._results.terms import is_older
from classwise._tally.counts.cells import Cells
from classwise._tally.counts.confusion import ClassCounts, Confusion
from classwise._tally.counts.set_confusion import SetTotals
from classwise._tally.labels.classes import Classes
from classwise._tally.labels.extraction import Reading

# Under these settings an interval needs more than the matrix.
_NOT_PLAIN = ("multilabel", "clustered", "runs", "cross_validated", "stratum_sizes", *DESIGN_ROLES)


class StoredReport(Report):
    """Label metrics that were not stored still follow from the matrix."""

    def __init__(self, document: Document, value_key: str = "value") -> None:
        """In a comparison, `value_key` picks the side, whose intervals were not stored."""
        self._document, self._value_key = document, value_key
        settings = Settings.stored(document["settings"])
        self.level, self.rows = float(settings.level), int(document["rows"])
        self.rows_left_out = int(document.get("rows_left_out", 0))
        self.classes = Classes(
            tuple(map(str, document["classes"])),
            len(settings.declared),
            frozenset(settings.leave_out),
            settings.average_over,
        )
        per_class = [document["per_class"][name] for name in document["classes"]]
        has_sets = bool(settings.multilabel)
        has_answers = has_sets or bool(document["confusion"]) or "unanswered" in per_class[0]
        cells = _cells(document, self.classes, has_answers)
        self.confusion = Confusion(cells, len(self.classes), settings.weighted)
        tp, support, predicted = (
            stored_column(per_class, x) for x in ("tp", "support", "predicted")
        )
        self._counts = ClassCounts(tp, support, predicted, support.sum())
        if has_sets:
            self.classes = replace(
                self.classes,
                sets=LabelSets.of(np.zeros(1, int), np.zeros(0, int), self.classes.labels),
            )
            total = sum(per_class[0][key] for key in ("tp", "fp", "fn", "tn"))
            unknown = np.array([each.get("unknown", 0) for each in per_class], float)
            total += unknown[0]
            self._counts = ClassCounts(tp, support, predicted, np.float64(total), unknown)
            own = np.array([each.get("rows", each["support"]) for each in per_class], float)
            scale = np.where(support > 0, divide(own, support), self.rows / total)
            rows = ClassCounts(
                tp * scale,
                own,
                predicted * scale,
                np.float64(self.rows),
                unknown * self.rows / total,
            )
            self.confusion = SetTotals.of(self._counts, rows, cells, settings.weighted)
        figures = _figures(document)
        self._selection = Selection.of(
            (of for of, _ in figures),
            is_named=bool(settings.metrics),
            names=settings.metrics,
            has_answers=has_answers,
            is_multilabel=has_sets,
        )
        self._values: dict[str, Values] = {}
        self._bounds: dict[str, Bounds] = {}
        basis = _figures(document | document["basis"]) if "basis" in document else []
        for of, entries in figures + basis:
            key = of.unaliased.name
            notes = {code: each["note"] for code, each in enumerate(entries) if each["note"]}
            self._values[key] = Values(stored_column(entries, value_key), notes)
            if value_key == "value":
                self._bounds[key] = Bounds(
                    stored_column(entries, "low"), stored_column(entries, "high")
                )

    @cached_property
    def settings(self) -> Settings:
        return Settings.stored(self._document["settings"])

    @property
    def selection(self) -> Selection:
        return self._selection

    @cached_property
    def all_findings(self) -> tuple[Finding, ...]:
        return stored_findings(self._document)

    @cached_property
    def runs(self) -> Mapping[str, Report]:
        return {name: StoredReport(x) for name, x in self._document.get("runs", {}).items()}

    def interaction(self, of: Measure) -> Floats:
        for stored, entries in _figures(self._document) if self.runs else ():
            if stored.unaliased.name == of.unaliased.name:
                return stored_column(entries, "sd_rows") ** 2
        return super().interaction(of)

    @cached_property
    def groups(self) -> Mapping[str, Report]:
        return {name: StoredReport(x) for name, x in self._document.get("groups", {}).items()}

    @property
    def unanswered_left_out(self) -> float:
        if is_older(self) and self.settings.missing == "drop":
            # It did not record which cell of a row was empty, so each may have been the answer.
            lost = (x for x in self.all_findings if x.code == "rows-left-out")
            return self.rows_left_out if any(x.severity == "warning" for x in lost) else 0
        return float(self._document.get("unanswered_left_out", 0))

    @cached_property
    def with_misses(self) -> Report | None:
        stored = self._document.get("with_misses")
        return None if stored is None else StoredReport(stored)

    def _flag_entries(self) -> Document:
        stored = {key: x for key, x in self._document.items() if key.startswith("flagged_")}
        return {"flagged_groups": [], **copy.deepcopy(stored)}

    def differing_groups(self, of: Measure, code: int = 0) -> frozenset[str]:
        flagged = frozenset(self._document.get("flagged_groups", ()))
        if "flagged_by" in self._document:
            is_stored = self._document["flagged_by"] == figure_name(of, code, self.classes)
        elif flagged or is_older(self):
            is_stored = of.name in ("accuracy", "subset_accuracy")
        else:
            is_stored = (of, code) == self.group_figures[0]
        return flagged if is_stored else super().differing_groups(of, code)

    @property
    def reliability(self) -> Mapping[str, Floats] | None:
        bins = self._document.get("reliability")
        return {key: stored_column(bins, key) for key in bins[0]} if bins else None

    @property
    def extracted(self) -> Sequence[Reading]:
        return [Reading(**each) for each in self._document.get("extracted", ())]

    @property
    def counts(self) -> ClassCounts:
        # As stored, since sums of weights differ in their last digit with the order of adding.
        return self._counts

    def values(self, of: Measure) -> Values:
        of = of.unaliased
        if of.name not in self._values:
            are_splits = any(each.code == "different-rows" for each in self.all_findings)
            self._values[of.name] = (
                mean_values(self.runs, of, are_splits)
                if self.runs
                else self._from_matrix(of).values(of)
            )
        return self._values[of.name]

    def bounds(self, of: Measure) -> Bounds:
        of = of.unaliased
        if of.name not in self._bounds:
            lost = Undefined(self.classes, "its interval was not saved with the report")
            is_plain = not (self.weighted or any(getattr(self.settings, x) for x in _NOT_PLAIN))
            if of == WRONG_ANSWERS and not is_plain:
                self._bounds[of.name] = self._like_accuracy(of)
            else:
                self._bounds[of.name] = (self._from_matrix(of) if is_plain else lost).bounds(of)
        return self._bounds[of.name]

    def _like_accuracy(self, of: Measure) -> Bounds:
        """The matrix's interval, widened by the design effect that accuracy's saved one shows."""
        accuracy, matrix = measure("accuracy"), self._from_matrix(of)
        saved, plain, found = self.bounds(accuracy), matrix.bounds(accuracy), matrix.bounds(of)
        stretch = np.maximum(divide(saved.high - saved.low, plain.high - plain.low), 1)
        value = self.values(of).value
        low, high = (value + stretch * (bound - value) for bound in (found.low, found.high))
        return Bounds(low, high, saved.note)

    def __reduce__(self) -> tuple[Any, ...]:
        return StoredReport, (self._document | {"settings": self.settings.entry()}, self._value_key)

    def _from_matrix(self, of: Measure) -> LabelAnalysis | Undefined:
        if is_row_mean(of, self.classes) or misfit(of, self.classes):
            return Undefined(self.classes, "it was not saved with the report")
        if of.metric.needs == "labels" and self.selection.has_answers:
            return LabelAnalysis(self.confusion, self.classes, self.level)
        return without_rows(of, self.classes, had_scores=bool(self.settings.score_kind))


class StoredComparison(PairComparison):
    def __init__(self, entry: Document) -> None:
        def side(key: str) -> Report:
            own = entry[key]
            per_class = {name: x | entry["per_class"][name] for name, x in own["per_class"].items()}
            return StoredReport(
                entry
                | own
                | {"per_class": per_class, "findings": [], "accepted": [], "groups": {}},
                key,
            )

        names = entry["baseline"]["name"], entry["candidate"]["name"]
        super().__init__(side("baseline"), side("candidate"), names)
        self._entry, self.accept = entry, tuple(entry.get("accept", ()))
        self.rows, self.tolerance = int(entry["rows"]), entry.get("tolerance")
        if entry.get("paired", True):
            self.fixed, self.broken = int(entry["fixed"]), int(entry["broken"])
        basis = _figures(entry | entry["basis"]) if "basis" in entry else []
        for of, entries in _figures(entry) + basis:
            key = of.unaliased.name
            low, high, p = (stored_column(entries, x) for x in ("low", "high", "p"))
            note = next((x["note"] for x in entries if x["low"] is None), None)
            self._bounds[key] = Bounds(low, high, note, p)
            self._adjusted[key] = stored_column(entries, "p_adjusted")

    @property
    def selection(self) -> Selection:
        has_answers = self.baseline.selection.has_answers and self.candidate.selection.has_answers
        names = tuple(self._entry.get("metrics", ()))
        return replace(self.baseline.selection, has_answers=has_answers, names=names)

    @cached_property
    def all_findings(self) -> tuple[Finding, ...]:
        return stored_findings(self._entry)

    def at_same_mix(self, of: Measure, code: int = 0) -> Difference:
        fields = self._entry.get("at_baseline_mix", {}).get(of.name)
        return self.difference(of, code) if fields is None else _difference(fields)

    @cached_property
    def hidden_changes(self) -> Mapping[str, Difference]:
        return {name: _difference(x) for name, x in self._entry.get("hidden_changes", {}).items()}

    def seed_variance(self, of: Measure) -> Floats:
        return np.array(
            self._entry.get("seed_variance", {}).get(of.name, super().seed_variance(of))
        )

    def _groups(self) -> Mapping[str, PairComparison]:
        return {name: StoredComparison(x) for name, x in self._entry.get("groups", {}).items()}

    @cached_property
    def moves(self) -> Moves | None:
        if "moves" not in self._entry:
            return None
        entries = [self._entry["moves"][name] for name in self.classes.names]
        went_to = dict(zip(self.classes.names, (each["went_to"] for each in entries), strict=True))
        return Moves(stored_column(entries, "fixed"), stored_column(entries, "broken"), went_to)

    def lost_classes(self, found_before: int = 0) -> Ints:
        # Which classes each run of the baseline predicted was not stored, but the finding was.
        lost = {
            name for x in self.all_findings if x.code == "never-predicted" for name in x.classes
        }
        codes = super().lost_classes(found_before)
        return codes[[self.classes.names[code] in lost for code in codes.tolist()]]

    def entry(self) -> Document:
        """Without the keys that it was saved before there were."""
        return {key: value for key, value in super().entry().items() if key in self._entry}

    def __reduce__(self) -> tuple[Any, ...]:
        return StoredComparison, (self._entry,)

    def _test(self, of: Measure) -> Bounds:
        return Undefined(self.classes, "it was not saved with the comparison").bounds(of)


def stored_comparisons(entries: Sequence[Document], ranking: Document | None = None) -> Comparisons:
    ranked = None if ranking is None else Leaderboard.stored(ranking)
    return Comparisons.among([StoredComparison(entry) for entry in entries], ranked)


def _difference(fields: Document) -> Difference:
    numbers: Document = {
        key: np.nan if x is None and key != "note" else x for key, x in fields.items()
    }
    return Difference(**numbers)


def _cells(document: Document, classes: Classes, has_answers: bool) -> Cells:
    per_class = [document["per_class"][name] for name in classes.names]
    cells = [
        (classes.codes[actual], classes.codes[predicted], amount)
        for actual, row in document["confusion"].items()
        for predicted, amount in row.items()
    ]
    for code, counts in enumerate(per_class):
        if missed := counts.get("unanswered", 0 if has_answers else counts["support"]):
            cells.append((code, len(classes), missed))
    actual, predicted, weight = np.array(cells, float).reshape(-1, 3).T
    keys = {"actual": actual.astype(np.intp), "predicted": predicted.astype(np.intp)}
    # Under weights only each class's rows were stored, so they are spread over its cells.
    share = [each.get("rows", each["support"]) / (each["support"] or 1) for each in per_class]
    rows = weight * np.array(share)[keys["actual"]]
    return Cells(keys, rows, weight, weight * np.nan_to_num(divide(weight, rows)))


def _figures(document: Document) -> list[tuple[Measure, list[Document]]]:
    """The stored entries of each measure: one, or one for each class."""
    per_class = [document["per_class"][name] for name in document["classes"]]
    names = [name for name, entry in per_class[0].items() if isinstance(entry, Mapping)]
    overall = [(measure(name), [entry]) for name, entry in document["overall"].items()]
    return overall + [(measure(x).for_classes, [each[x] for each in per_class]) for x in names]
