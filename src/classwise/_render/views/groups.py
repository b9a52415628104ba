"""Groups side by side, worst first."""

from classwise._common.words import amount
from classwise._metrics.catalogue import measure
from classwise._render.blocks import Display, Table
from classwise._render.numbers import with_interval
from classwise._render.views.matrix import MOST_SHOWN
from classwise._results.report import Report, Standing, standings


def groups_table(report: Report, display: Display) -> Table:
    selection, everyone = report.selection, standings(report)
    shown = everyone if display.all else everyone[:MOST_SHOWN]
    named = [
        each
        for each in selection.overall
        if each.average in (None, "macro") or each.name in report.settings["metrics"]
    ]
    default = [each.name for each in report.selection.headline]
    columns = [(each, 0) for each in (named if selection.is_named else map(measure, default))]
    if display.focus is not None:
        columns = [(measure(name), display.focus) for name in ("recall", "precision")]
    rows = [
        [
            each.name,
            amount(each.report.rows),
            *(with_interval(each.report.estimate(*column)) for column in columns),
            _flag(each),
        ]
        for each in shown
    ]
    hidden = f": {len(shown)} of {len(everyone):,} (--all shows the rest)" * (shown != everyone)
    header = [report.settings["by"] or "group", "rows", *(each.title for each, _ in columns), ""]
    notes = ["lower, higher: its accuracy differs from the other rows' by more than chance allows"]
    return Table(
        header,
        rows,
        "<>" + "<" * (len(columns) + 1),
        f"Groups, worst first{hidden}",
        notes=notes if report.flagged_groups else (),
    )


def _flag(standing: Standing) -> str:
    if not standing.differs:
        return ""
    return "lower" if standing.accuracy < standing.others_accuracy else "higher"
