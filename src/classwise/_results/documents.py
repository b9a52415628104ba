"""Results as strict JSON documents. Their keys are a promise: add to them, never change them."""

import copy
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from classwise._metrics import catalogue
from classwise._metrics.registry import Measure
from classwise._results.confusions import unanswered
from classwise._results.contrast import Contest, Contrast
from classwise._results.figures import Finding
from classwise._results.gate import Gate
from classwise._results.report import Report
from classwise._results.selection import Selection, headline_names
from classwise._results.wrong_rows import WrongRows

Document = dict[str, Any]

FORMAT = 1
# A document takes a later format only when it holds something that an older reader would misread.
LATEST_FORMATS = {"tally": 2}


def stamped(kind: str, content: Mapping[str, Any], format: int = FORMAT) -> Document:
    return {"kind": kind, "format": format, **content}


def number(value: float) -> float | None:
    """Strict JSON has no NaN and no infinity."""
    return value if value - value == 0 else None


def report_document(report: Report) -> Document:
    report.prepare()
    selection, flagged = report.selection, report.flagged_groups
    per_class = _class_counts(report)
    for measure in selection.per_class:
        for entry, figure in zip(per_class, _figures(report, measure), strict=True):
            entry[measure.name] = figure
    document = {
        "rows": report.rows,
        "rows_left_out": report.rows_left_out,
        "classes": list(report.classes.names),
        "overall": {measure.name: _figures(report, measure)[0] for measure in selection.overall},
        "per_class": dict(zip(report.classes.names, per_class, strict=True)),
        "confusion": _confusion(report),
        "findings": finding_entries(report.findings),
        "settings": copy.deepcopy(dict(report.settings)),
    }
    if report.reliability is not None:
        document["reliability"] = [
            dict(zip(report.reliability, map(number, map(float, row)), strict=True))
            for row in zip(*report.reliability.values(), strict=True)
        ]
    if groups := report.prepared_groups():
        document["groups"] = {name: report_document(each) for name, each in groups.items()}
        document["flagged_groups"] = [name for name in report.groups if name in flagged]
    return stamped("report", document)


def comparison_document(contest: Contest) -> Document:
    return stamped("comparison", {"comparisons": list(map(contrast_entry, contest.contrasts))})


def contrast_entry(contrast: Contrast) -> Document:
    contrast.prepare()
    selection = contrast.selection

    def change(of: Measure, code: int = 0) -> Document:
        fields = vars(contrast.difference(of, code))
        return {
            key: number(each) if isinstance(each, float) else each for key, each in fields.items()
        }

    def side(name: str, report: Report) -> Document:
        return {
            "name": name,
            "confusion": _confusion(report),
            "per_class": dict(zip(report.classes.names, _class_counts(report), strict=True)),
            "settings": copy.deepcopy(dict(report.settings)),
        }

    def changes(chosen: Selection) -> Document:
        return {
            "overall": {each.name: change(each) for each in chosen.overall},
            "per_class": {
                name: {each.name: change(each, code) for each in chosen.per_class}
                for code, name in enumerate(contrast.classes.names)
            },
        }

    # The verdict and the default gate rest on these, whatever metrics were named.
    basis = map(catalogue.measure, (*headline_names(has_answers=contrast.has_answers), "recall"))
    unnamed = Selection.of((each for each in basis if each not in selection.all), is_named=False)
    return {
        "rows": contrast.rows,
        "fixed": contrast.fixed,
        "broken": contrast.broken,
        "classes": list(contrast.classes.names),
        **changes(selection),
        **({"basis": changes(unnamed)} if unnamed.all else {}),
        "findings": finding_entries(contrast.findings),
        "baseline": side(contrast.baseline_name, contrast.baseline),
        "candidate": side(contrast.name, contrast.candidate),
    }


def check_document(gate: Gate) -> Document:
    conditions = [asdict(each) | {"value": number(each.value)} for each in gate.conditions]
    return stamped("check", {"passed": gate.passed, "conditions": conditions})


def errors_document(errors: WrongRows) -> Document:
    # Through Polars' own JSON, which has a form for dates, lists and NaN.
    rows = json.loads(errors.table.write_json())
    return stamped("errors", {"rows": errors.rows, "errors": rows})


def _figures(report: Report, measure: Measure) -> list[Document]:
    values, bounds = report.values(measure), report.bounds(measure)
    columns = values.value.tolist(), bounds.low.tolist(), bounds.high.tolist()
    return [
        {
            "value": number(value),
            "low": number(low),
            "high": number(high),
            "note": values.notes.get(code) or (bounds.note if low != low else None),
        }
        for code, (value, low, high) in enumerate(zip(*columns, strict=True))
    ]


def _class_counts(report: Report) -> list[Document]:
    counts = report.counts
    columns = {
        key: getattr(counts, key) for key in ("support", "predicted", "tp", "fp", "fn", "tn")
    }
    if report.evidence.has_answers and (missed := unanswered(report.confusion)).any():
        columns["unanswered"] = missed
    if report.evidence.weighted:
        columns["rows"] = report.confusion.row_counts.support
    rows = zip(*(map(_amount, column.tolist()) for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _confusion(report: Report) -> dict[str, dict[str, float]]:
    cells, names = report.confusion.matrix_cells, report.classes.names
    confusion: dict[str, dict[str, float]] = {}
    keys = cells.keys["actual"].tolist(), cells.keys["predicted"].tolist()
    for actual, predicted, amount in zip(*keys, cells.weight.tolist(), strict=True):
        if predicted < len(names):
            confusion.setdefault(names[actual], {})[names[predicted]] = _amount(amount)
    return confusion


def finding_entries(findings: Sequence[Finding]) -> list[Document]:
    return [vars(finding) | {"classes": list(finding.classes)} for finding in findings]


def _amount(value: float) -> float:
    return int(value) if value.is_integer() and value < 2**53 else value
