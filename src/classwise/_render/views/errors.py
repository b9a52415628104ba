"""The rows that went wrong."""

from collections.abc import Iterator
from typing import Any

from classwise._common.words import counted, listed
from classwise._render.blocks import Block, Display, Notices, Paragraph, TableBlock
from classwise._render.csv_text import Record
from classwise._render.text import WIDTH, cells_wide, cut
from classwise._render.views.base import View
from classwise._results.errors import OWN_COLUMNS, ErrorList

_SHOWN = 20
_WIDEST_CELL = 24
_NARROWEST_CELL = 10


class ErrorsView(View[ErrorList]):
    title = "Errors"
    is_text_only = True

    def blocks(self) -> list[Block]:
        return [*_listed(self.result, self.display), Notices(self.result.findings)]

    def brief(self) -> list[Block]:
        count = f"{counted(len(self.result.table), 'error')} in {counted(self.result.rows, 'row')}"
        return [Paragraph(count, "strong"), Notices(self.result.findings)]

    def records(self) -> Iterator[Record]:
        yield from self.result.document()["errors"]

    def csv_columns(self) -> list[str]:
        return self.result.table.columns


def _listed(errors: ErrorList, display: Display) -> list[Block]:
    table = errors.table if display.all else errors.table.head(_SHOWN)
    order = ", most confident first" if table["confidence"].count() else ""
    title = f"{counted(len(errors.table), 'error')} listed, of {counted(errors.rows, 'row')}{order}"
    if not len(table):
        return [Paragraph(title, "strong")]
    columns: list[list[str]] = []
    hidden, room = [], WIDTH + 2
    for column in table.iter_columns():
        if column.name in ("id", "confidence") and not column.count():
            continue
        is_last = column.name == table.columns[-1] and column.name not in OWN_COLUMNS
        most = room - 2 if is_last else min(_WIDEST_CELL, room - 2)
        if most < _NARROWEST_CELL and column.name not in OWN_COLUMNS:
            hidden.append(column.name)
            continue
        cells = [cut(_cell(each), max(most, _NARROWEST_CELL)) for each in (column.name, *column)]
        columns.append(cells)
        room -= max(map(cells_wide, cells)) + 2
    more = [f"{len(errors.table) - len(table):,} more"] * (len(table) < len(errors.table))
    notes = [f"Not shown: {listed([*more, *hidden], 8)}. --output errors.csv saves everything."]
    header, *rows = zip(*columns, strict=True)
    align = ">" + "<" * (len(header) - 1)
    return [TableBlock(header, rows, title, notes=notes if more or hidden else (), align=align)]


def _cell(value: Any) -> str:
    return "" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)
