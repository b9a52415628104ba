"""The groups of a report side by side."""

import math
from dataclasses import dataclass

from classwise._results.report import Report


@dataclass(frozen=True)
class Standing:
    name: str
    report: Report
    accuracy: float
    others_accuracy: float
    # Whether its accuracy differs from the other rows' by more than chance allows.
    differs: bool


def standings(report: Report) -> list[Standing]:
    """Worst first, by accuracy."""
    whole, found = report.counts, []
    all_right = float(whole.tp.sum())
    for name, group in report.groups.items():
        # Straight from the cells, since there may be many groups and few are shown.
        cells = group.evidence.cells
        total = float(cells.weight.sum())
        right = float(cells.weight[cells.keys["actual"] == cells.keys["predicted"]].sum())
        accuracy = right / total if report.evidence.has_answers else math.nan
        others = float(whole.total - total)
        elsewhere = (all_right - right) / others if others else accuracy
        found.append(Standing(name, group, accuracy, elsewhere, name in report.flagged_groups))
    return sorted(found, key=lambda standing: standing.accuracy)
