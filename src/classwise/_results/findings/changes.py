"""Findings about a candidate against its baseline."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from classwise._common.arrays import Ints
from classwise._common.words import amount, counted, listed, quoted
from classwise._metrics.catalogue import measure
from classwise._results.contrast import Contrast
from classwise._results.figures import Finding, Severity
from classwise._results.findings import warnings_first
from classwise._results.findings.naming import all_named, named, names_of
from classwise._results.report import Report


def contrast_findings(contrast: Contrast) -> tuple[Finding, ...]:
    checks = (_inputs, _lost, _fallen, _strays, _unanswered, _pairing)
    return warnings_first(finding for check in checks for finding in check(contrast))


def lost_classes(contrast: Contrast, found_before: int = 0) -> Ints:
    """Classes that only the baseline predicted, and of which it found so many rows or more."""
    before, after = contrast.baseline.confusion.row_counts, contrast.candidate.confusion.row_counts
    was_found = (before.support > 0) & (before.predicted > 0) & (before.tp >= found_before)
    return np.flatnonzero(was_found & (after.predicted == 0) & contrast.has_answers)


def changed_classes(contrast: Contrast, verdict: str) -> list[int]:
    """The classes whose recall has that verdict, by the size of the change."""
    recall = measure("recall")
    (tested,) = (contrast.p(recall) < 1 - contrast.level).nonzero()
    changes = {code: contrast.difference(recall, code) for code in tested.tolist()}
    codes = [code for code, change in changes.items() if change.verdict == verdict]
    return sorted(codes, key=lambda code: -abs(changes[code].value))


def _lost(contrast: Contrast) -> Iterator[Finding]:
    codes, before = lost_classes(contrast), contrast.baseline.confusion.row_counts
    if len(codes):
        text = (
            f"{all_named(contrast.classes, codes)} {'is' if len(codes) == 1 else 'are'} no longer "
            f"predicted. The baseline found {amount(before.tp[codes].sum())} of "
            f"{amount(before.support[codes].sum())}."
        )
        yield Finding("never-predicted", "warning", names_of(contrast.classes, codes), text)


def _fallen(contrast: Contrast) -> Iterator[Finding]:
    codes = changed_classes(contrast, "worse")
    if codes:
        changes = ((code, contrast.difference("recall", code)) for code in codes)
        falls = [
            f"{named(contrast.classes, code)} ({change.baseline:.2f} to {change.candidate:.2f})"
            for code, change in changes
        ]
        text = f"Recall fell by more than chance explains for {listed(falls, 4)}."
        yield Finding("class-worse", "warning", names_of(contrast.classes, codes), text)


def _strays(contrast: Contrast) -> Iterator[Finding]:
    before, after = contrast.baseline.confusion.row_counts, contrast.candidate.confusion.row_counts
    (codes,) = ((before.support == 0) & (before.predicted + after.predicted > 0)).nonzero()
    if len(codes):
        were, are = before.predicted[codes].sum(), after.predicted[codes].sum()
        text = (
            f"Answers that are no class, such as {quoted(contrast.classes.names[codes[0]])}, went "
            f"from {amount(were)} to {amount(are)}. They count as misses."
        )
        severity: Severity = "warning" if are > were else "note"
        yield Finding("only-predicted", severity, names_of(contrast.classes, codes), text)


def _unanswered(contrast: Contrast) -> Iterator[Finding]:
    def count(report: Report) -> int:
        return report.rows - round(float(report.confusion.row_counts.predicted.sum()))

    were, are = count(contrast.baseline), count(contrast.candidate)
    if (were or are) and contrast.has_answers:
        text = f"Rows without an answer went from {were:,} to {are:,}. They count as misses."
        yield Finding("missing-answers", "warning" if are > were else "note", (), text)


def _pairing(contrast: Contrast) -> Iterator[Finding]:
    if contrast.paired is not None and contrast.paired.by_position:
        text = "The rows are paired by position, since the two do not both have ids."
        yield Finding("paired-by-position", "note", (), text)
    names = contrast.baseline_name, contrast.name
    dropped = [
        f"{counted(original.rows - contrast.rows, 'row')} of {name}"
        for name, original in zip(names, contrast.originals, strict=False)
        if original.rows > contrast.rows
    ]
    if dropped:
        text = f"Left out {listed(dropped)}, which the other model lacks or left out."
        yield Finding("rows-left-out", "warning", (), text)


def _inputs(contrast: Contrast) -> Iterator[Finding]:
    """What was odd about either input; what was odd about both is said once."""
    seen: dict[Finding, list[str]] = {}
    for name, original in zip(
        (contrast.baseline_name, contrast.name), contrast.originals, strict=False
    ):
        for finding in original.misreads:
            if finding.code != "missing-answers":
                seen.setdefault(finding, []).append(name)
    # The command's options serve every file, and may be meant for just one.
    unused = Counter(each.text.split()[0] for each in seen if each.code == "unused-option")
    for finding, names in seen.items():
        if len(names) > 1:
            yield finding
        elif finding.code != "unused-option" or unused[finding.text.split()[0]] > 1:
            yield replace(finding, text=f"For {names[0]}: {finding.text}")
