"""The finding about groups that differ."""

from collections.abc import Iterator

from classwise._common.words import listed, quoted, sentence
from classwise._results.figures import Finding
from classwise._results.report import Report, standings
from classwise._results.selection import OneFigure, figure_title


def findings(report: Report, figure: OneFigure | None = None) -> Iterator[Finding]:
    if not report.groups:
        return
    of, code = figure or report.group_figures[0]
    differing = [each for each in standings(report, of, code) if each.differs]
    is_higher_better = of.metric.better == "higher"
    worse = [each for each in differing if (each.value < each.elsewhere) == is_higher_better]
    if differing:
        shown = [
            f"{quoted(each.name)} ({each.value:.3f}; elsewhere {each.elsewhere:.3f})"
            for each in worse or differing
        ]
        text = (
            f"{sentence(figure_title(of, code, report.classes))} is "
            f"{'lower' if bool(worse) == is_higher_better else 'higher'} in {listed(shown, 4)}, by "
            f"more than chance allows among {len(report.groups):,} groups."
        )
        yield Finding("group-differs", "warning" if worse else "note", (), text)
