"""What all JSON documents share. Their keys are a promise: add to them, never change them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from classwise._common.arrays import Floats
from classwise._results.figures import Finding

Document = dict[str, Any]


def stamped(kind: str, content: Mapping[str, Any], format: int = 1) -> Document:
    """A document takes a later format only when an older reader would misread what it holds."""
    return {"kind": kind, "format": format, **content}


def number(value: float) -> float | None:
    """Strict JSON has no NaN and no infinity."""
    return value if value - value == 0 else None


def finding_entries(findings: Sequence[Finding]) -> list[Document]:
    return [vars(finding) | {"classes": list(finding.classes)} for finding in findings]


def findings_and_accepted(shown: Sequence[Finding], everything: Sequence[Finding]) -> Document:
    accepted = finding_entries([each for each in everything if each not in shown])
    return {"findings": finding_entries(shown), **({"accepted": accepted} if accepted else {})}


def stored_column(entries: Sequence[Document], key: str) -> Floats:
    return np.array([entry[key] for entry in entries], float)


def stored_findings(document: Document) -> tuple[Finding, ...]:
    return tuple(
        Finding(x["code"], x["severity"], tuple(x["classes"]), x["text"], x.get("category"))
        for x in (*document.get("findings", ()), *document.get("accepted", ()))
    )


def findings_entry(findings: Sequence[Finding]) -> Document:
    """For the kinds that have the key only when there are findings."""
    return {"findings": finding_entries(findings)} if findings else {}
