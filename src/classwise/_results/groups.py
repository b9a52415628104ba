"""The groups of a report side by side."""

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
    for name, group in report.groups.items():
        others = float(whole.total - group.counts.total)
        right = float(whole.tp.sum() - group.counts.tp.sum())
        accuracy = group.estimate("accuracy").value
        elsewhere = right / others if others else accuracy
        found.append(Standing(name, group, accuracy, elsewhere, name in report.flagged_groups))
    return sorted(found, key=lambda standing: standing.accuracy)
