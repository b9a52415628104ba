"""The confusion matrix as a table, or its largest mistakes when it is too big to read."""

from collections.abc import Sequence

from classwise._common.arrays import Floats
from classwise._common.words import amount, percent
from classwise._render.blocks import Display, Table
from classwise._render.numbers import decimal
from classwise._render.text import WIDTH, cells_wide, cut
from classwise._results.confusions import answer_name, grid, mistakes
from classwise._results.report import Report, unanswered

MOST_SHOWN = 15
_MOST_ON_REQUEST = 40
_MISTAKES_SHOWN = 8
SHARES = {"actual": "each actual class", "predicted": "each predicted class", "all": "all rows"}


def matrix_table(report: Report, display: Display) -> Table:
    size = len(report.classes)
    if size > (_MOST_ON_REQUEST if display.all else MOST_SHOWN):
        return _mistakes_table(report, display)
    answers = range(size + int(unanswered(report.confusion).any()))
    values = grid(report.confusion, range(size), answers, display.normalize)
    names = [answer_name(report, code) for code in answers]
    title = f"Shares of {SHARES[display.normalize]}" if display.normalize else ""
    return labelled_grid(values, names[:size], names, display, title)


def labelled_grid(
    values: Floats, actual: Sequence[str], predicted: Sequence[str], display: Display, title: str
) -> Table:
    """`values` has actual classes in rows."""
    down, across, rows, columns = "actual", "predicted", actual, predicted
    if display.transpose:
        down, across, rows, columns, values = across, down, columns, rows, values.T
    cells = [[decimal(x, 2) if display.normalize else amount(x) for x in row] for row in values]
    needed = max(map(cells_wide, (down, *rows))) + sum(
        2 + max(cells_wide(name), *map(len, column))
        for name, column in zip(columns, zip(*cells, strict=True), strict=True)
    )
    if needed > WIDTH and max(map(len, columns)) > 4:
        # Numbers stand in for names that would not fit across.
        rows = [f"({i}) {cut(name, 20)}" for i, name in enumerate(rows, 1)]
        columns = [f"({i})" if i <= len(rows) else name for i, name in enumerate(columns, 1)]
    body = [[name, *row] for name, row in zip(rows, cells, strict=True)]
    return Table([down, *columns], body, "<" + ">" * len(columns), title, across=across)


def _mistakes_table(report: Report, display: Display) -> Table:
    support, names = report.counts.support, report.classes.names
    most = len(report.confusion.cells) if display.all else _MISTAKES_SHOWN
    rows = [
        [
            names[each.actual],
            cut(answer_name(report, each.predicted), 36),
            amount(each.amount),
            percent(each.amount / support[each.actual]),
        ]
        for each in mistakes(report.confusion, most)
    ]
    title = ("Every confusion" if display.all else "Most confused") if rows else "No confusions"
    return Table(["actual", "predicted", "rows", "of the class"], rows, "<<>>", title)
