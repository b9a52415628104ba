"""What the figures hide, in plain words."""

from collections.abc import Iterable

from classwise._results.figures import Finding
from classwise._results.findings import groups, labels, scores
from classwise._results.report import Report


def report_findings(report: Report) -> tuple[Finding, ...]:
    found = (finding for each in (labels, scores, groups) for finding in each.findings(report))
    # A doubt about the reading is the first warning, and what was inferred the last note.
    doubts = [each for each in report.misreads if each.severity == "warning"]
    return warnings_first([*doubts, *found, *(x for x in report.misreads if x not in doubts)])


def warnings_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda finding: finding.severity != "warning"))
