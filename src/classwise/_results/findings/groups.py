"""The finding about groups that differ."""

from collections.abc import Iterator

from classwise._common.words import listed, quoted
from classwise._results.figures import Finding
from classwise._results.report import Report, standings


def findings(report: Report) -> Iterator[Finding]:
    differing = [each for each in standings(report) if each.differs]
    worse = [each for each in differing if each.accuracy < each.others_accuracy]
    if differing:
        shown = [
            f"{quoted(each.name)} ({each.accuracy:.3f}; elsewhere {each.others_accuracy:.3f})"
            for each in worse or differing
        ]
        text = (
            f"Accuracy is {'lower' if worse else 'higher'} in {listed(shown, 4)}, by more than "
            f"chance allows among {len(report.groups):,} groups."
        )
        yield Finding("group-differs", "warning" if worse else "note", (), text)
