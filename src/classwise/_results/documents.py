"""What all JSON documents share, and the migrations from earlier formats.

A document's keys are a promise: add to them, never change them.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from classwise._common.arrays import Floats
from classwise._results.figures import Finding

Document = dict[str, Any]


# A kind's format rises from 1 when an earlier release would misread its document.
_FORMATS = dict.fromkeys(("report", "comparison", "tuning", "rule", "tally"), 3)


def latest_format(kind: str) -> int:
    return _FORMATS.get(kind, 1)


def stamped(kind: str, content: Mapping[str, Any]) -> Document:
    return {"kind": kind, "format": latest_format(kind), **content}


def migrated(document: Document) -> Document:
    """A document of any released format, with what the readers of the latest one expect."""
    match document["kind"]:
        case "report" if document["format"] < 3:
            return _migrated_report(document)
        case "comparison":
            return document | {"comparisons": [*map(_migrated_entry, document["comparisons"])]}
        case "tuning":
            return document | {"comparison": _migrated_entry(document["comparison"])}
        case "tally" if document["format"] < 3:
            options = {"rename_pred": [], "prevalence": []} | document["options"]
            added: Document = {"warnings": [], "sets": None, "images": 0, "pools": 0}
            return {**added, **document, "options": options}
        case "check":
            outcomes = {True: "passed", False: "failed"}
            conditions = [{"outcome": outcomes[x["passed"]]} | x for x in document["conditions"]]
            return document | {"conditions": conditions}
    return document


def _migrated_report(document: Document) -> Document:
    settings, found = document["settings"], _migrated_findings(document)
    for key in {"groups", "runs"} & document.keys():
        found[key] = {name: _migrated_report(each) for name, each in document[key].items()}
    if "groups" in document:
        # Groups were always flagged by their accuracy.
        found["flagged_by"] = "subset_accuracy" if settings.get("multilabel") else "accuracy"
    warnings = {x["code"] for x in document["findings"] if x["severity"] == "warning"}
    if settings["missing"] == "drop" and "rows-left-out" in warnings:
        # It did not record which cell of a row was empty, so each may have been the answer.
        found["unanswered_left_out"] = document["rows_left_out"]
    return found


def _migrated_entry(entry: Document) -> Document:
    """In format 1 every comparison was paired, and did not say so."""
    groups = {name: _migrated_entry(each) for name, each in entry.get("groups", {}).items()}
    return {"paired": True} | _migrated_findings(entry) | ({"groups": groups} if groups else {})


def _migrated_findings(document: Document) -> Document:
    """Formats 1 and 2 named a finding's model or unused option only in its text."""

    def migrate(entry: Document) -> Document:
        if found := re.match(r"For (.+?): ", entry["text"]):
            return {"model": found[1]} | entry
        if found := re.match(r"-*([\w-]+)=? has no effect: ", entry["text"]):
            return {"option": found[1].replace("-", "_")} | entry
        return entry

    keys = {"findings", "accepted"} & document.keys()
    return document | {key: [*map(migrate, document[key])] for key in keys}


def number(value: float) -> float | None:
    """Strict JSON has no NaN and no infinity."""
    return value if value - value == 0 else None


def finding_entries(findings: Sequence[Finding]) -> list[Document]:
    return [*map(_finding_entry, findings)]


def _finding_entry(finding: Finding) -> Document:
    """Omit the fields that the constructor would restore."""
    defaults = {"fact": finding.text, "model": "", "option": ""}
    entry = {key: value for key, value in vars(finding).items() if value != defaults.get(key)}
    return entry | {"classes": list(finding.classes)}


def findings_and_accepted(shown: Sequence[Finding], everything: Sequence[Finding]) -> Document:
    accepted = finding_entries([each for each in everything if each not in shown])
    return {"findings": finding_entries(shown), **({"accepted": accepted} if accepted else {})}


def stored_column(entries: Sequence[Document], key: str) -> Floats:
    return np.array([entry[key] for entry in entries], float)


def stored_findings(document: Document) -> tuple[Finding, ...]:
    return tuple(
        Finding(
            x["code"],
            x["severity"],
            tuple(x["classes"]),
            x["text"],
            x.get("category"),
            fact=x.get("fact", ""),
            model=x.get("model", ""),
            option=x.get("option", ""),
        )
        for x in (*document.get("findings", ()), *document.get("accepted", ()))
    )


def findings_entry(findings: Sequence[Finding]) -> Document:
    """For the kinds that have the key only when there are findings."""
    return {"findings": finding_entries(findings)} if findings else {}
