"""Which classes a plot shows, and how it owns up to the rest."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from classwise._render.plots.typography import short_names
from classwise._results.confusions import weakest_first
from classwise._results.report import Report

# Up to the first number, a plot has a row for everything; beyond it, for the second number.
MOST_ROWS, ROWS_OF_MANY = 30, 20


@dataclass(frozen=True)
class ShownClasses:
    codes: Sequence[int]
    names: Sequence[str]
    # A line for the title; empty when no class is hidden.
    note: str


def chosen(report: Report, codes: Sequence[int], which: str = "") -> ShownClasses:
    """`which` is what picked them, such as "weakest"."""
    has_rows = report.counts.support > 0
    note = hidden_note(int(has_rows[list(codes)].sum()), int(has_rows.sum()), "classes", which)
    return ShownClasses(codes, short_names(report.classes.names[code] for code in codes), note)


def asked_or_weakest(report: Report, asked: Sequence[int] | None) -> ShownClasses:
    if asked is not None:
        return chosen(report, asked)
    with_rows = np.flatnonzero(report.counts.support).tolist()
    if len(with_rows) <= MOST_ROWS:
        return chosen(report, with_rows)
    return chosen(report, weakest_first(report)[:ROWS_OF_MANY].tolist(), "weakest")


def hidden_note(shown: int, total: int, things: str, which: str) -> str:
    some = f"the {shown:,} {which}" if which else f"{shown:,}"
    return f"{some} of {total:,} {things}, {total - shown:,} hidden" if shown < total else ""
