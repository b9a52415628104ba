"""Results read back from their documents. What was stored is shown as it was, not recomputed."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from classwise._common.arrays import Floats
from classwise._inference.analysis import Bounds, Values
from classwise._inputs.options import Options
from classwise._metrics.catalogue import measure
from classwise._metrics.registry import Measure
from classwise._results.contrast import Contest, Contrast
from classwise._results.documents import Document
from classwise._results.figures import Finding
from classwise._results.gate import Condition, Gate
from classwise._results.report import Report, Undefined
from classwise._results.selection import Selection
from classwise._tally.cells import Cells
from classwise._tally.classes import Classes
from classwise._tally.evidence import Evidence, Intake


class StoredReport(Report):
    """Label metrics that were not stored still follow from the matrix."""

    def __init__(self, document: Document, value_key: str = "value") -> None:
        settings = document["settings"]
        options = Options.of({key: settings[key] for key in ("level", "seed", "metrics")})
        super().__init__(_evidence(document), options)
        self._document, self._value_key = copy.deepcopy(document), value_key
        self.rows, self.settings = int(document["rows"]), self._document["settings"]
        self.findings = stored_findings(document)
        self.misreads = ()
        self.groups = {
            name: StoredReport(each) for name, each in document.get("groups", {}).items()
        }
        self.flagged_groups = frozenset(document.get("flagged_groups", ()))
        bins = document.get("reliability")
        self.reliability = {key: stored_column(bins, key) for key in bins[0]} if bins else None
        for name, entries in _figures(document).items():
            notes = {code: each["note"] for code, each in enumerate(entries) if each["note"]}
            name = measure(name).unaliased.name
            self._values[name] = Values(stored_column(entries, value_key), notes)
            if value_key == "value":
                self._bounds[name] = Bounds(
                    stored_column(entries, "low"), stored_column(entries, "high")
                )
        self.selection = _selection(document, is_named=bool(options.metrics))

    def bounds(self, of: Measure) -> Bounds:
        if of.unaliased.name in self._bounds or not (
            self.settings["weighted"] or self.settings["clustered"]
        ):
            return super().bounds(of)
        return Undefined(self.classes, "its interval was not saved with the report").bounds(of)

    def __reduce__(self) -> tuple[Any, ...]:
        return StoredReport, (self._document, self._value_key)


def stored_contest(entries: Sequence[Document]) -> Contest:
    return Contest.among([_contrast(entry) for entry in entries])


def stored_gate(document: Document) -> Gate:
    return Gate(
        tuple(
            Condition(
                each["condition"],
                stored_column([each], "value")[0].item(),
                each["passed"],
                each["text"],
            )
            for each in document["conditions"]
        )
    )


def _contrast(entry: Document) -> Contrast:
    def side(key: str) -> Report:
        own = entry[key]
        per_class = {
            name: each | entry["per_class"][name] for name, each in own["per_class"].items()
        }
        return StoredReport(entry | own | {"per_class": per_class, "findings": []}, key)

    names = entry["baseline"]["name"], entry["candidate"]["name"]
    contrast = Contrast(side("baseline"), side("candidate"), names, None)
    contrast.fixed, contrast.broken = int(entry["fixed"]), int(entry["broken"])
    contrast.findings, contrast.selection = stored_findings(entry), contrast.baseline.selection
    basis = _figures(entry | entry["basis"]) if "basis" in entry else {}
    for name, entries in (_figures(entry) | basis).items():
        low, high, p = (stored_column(entries, key) for key in ("low", "high", "p"))
        contrast.restore(
            measure(name).unaliased.name,
            Bounds(low, high, p=p),
            stored_column(entries, "p_adjusted"),
        )
    return contrast


def _evidence(document: Document) -> Evidence:
    settings, names = document["settings"], document["classes"]
    classes = Classes(
        tuple(map(str, names)),
        len(settings["declared"]),
        frozenset(settings["leave_out"]),
        settings["average_over"],
    )
    per_class = [document["per_class"][name] for name in names]
    cells = [
        (classes.codes[actual], classes.codes[predicted], amount)
        for actual, row in document["confusion"].items()
        for predicted, amount in row.items()
    ]
    has_answers = bool(cells) or "unanswered" in per_class[0]
    for code, counts in enumerate(per_class):
        if missed := counts.get("unanswered", 0 if has_answers else counts["support"]):
            cells.append((code, len(names), missed))
    actual, predicted, weight = np.array(cells, float).T
    keys = {"actual": actual.astype(np.intp), "predicted": predicted.astype(np.intp)}
    # Under weights only each class's rows were stored, so they are spread over its cells.
    share = [each.get("rows", each["support"]) / (each["support"] or 1) for each in per_class]
    rows = weight * np.array(share)[keys["actual"]]
    intake = Intake(rows_left_out=document.get("rows_left_out", 0), has_answers=has_answers)
    return Evidence(classes, Cells(keys, rows, weight, weight), settings["weighted"], intake)


def _figures(document: Document) -> dict[str, list[Document]]:
    """The stored entries of each measure: one, or one for each class."""
    per_class = [document["per_class"][name] for name in document["classes"]]
    names = [name for name, entry in per_class[0].items() if isinstance(entry, Mapping)]
    overall = {name: [entry] for name, entry in document["overall"].items()}
    return overall | {name: [each[name] for each in per_class] for name in names}


def _selection(document: Document, *, is_named: bool) -> Selection:
    return Selection.of(map(measure, _figures(document)), is_named=is_named)


def stored_column(entries: Sequence[Document], key: str) -> Floats:
    return np.array([entry[key] for entry in entries], float)


def stored_findings(document: Document) -> tuple[Finding, ...]:
    return tuple(
        Finding(each["code"], each["severity"], tuple(each["classes"]), each["text"])
        for each in document["findings"]
    )
