"""What the figures hide, in plain words. Texts spell options as flags, wherever they are read."""

from collections.abc import Iterable

from classwise._results.figures import Finding
from classwise._results.findings import groups, intake, labels, scores, spellings
from classwise._results.report import Report


def report_findings(report: Report) -> tuple[Finding, ...]:
    checks = (
        spellings.findings,
        labels.findings,
        scores.findings,
        groups.findings,
        intake.findings,
    )
    return warnings_first(finding for check in checks for finding in check(report))


def warnings_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda finding: finding.severity != "warning"))
