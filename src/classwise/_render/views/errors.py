"""The rows that went wrong: a table if that shows them whole, and else a paragraph for each."""

from collections.abc import Iterator
from typing import Any

from classwise._common.errors import is_on_the_command_line, option
from classwise._common.words import counted, listed, shorten
from classwise._inputs.tables.values import flat_text
from classwise._render.blocks import Block, Notices, Paragraph, TableBlock
from classwise._render.csv_text import Record
from classwise._render.sections import Content, Section, Where
from classwise._render.text import WIDTH, cells_wide, cut
from classwise._render.views.base import View
from classwise._results.errors import OWN_COLUMNS, ErrorList, json_records

_SHOWN = 20
# A wider cell is text to be read, and is never cut to fit beside the others.
_WIDEST_CELL = 24
_LONGEST_TEXT, _MOST_TEXTS, _MOST_FACTS = 600, 3, 12
OWN = (*OWN_COLUMNS, "baseline", "margin")


class ErrorsView(View[ErrorList]):
    title = "Errors"
    is_text_only = True

    def sections(self) -> Iterator[Content]:
        errors = self.result
        count = f"{counted(len(errors.table), errors.noun)} in {counted(errors.rows, 'row')}"
        yield Section(Where.BRIEF, Paragraph(count, "strong"))
        yield Section(~Where.BRIEF, self._listed)
        yield Notices(errors.findings)

    def records(self) -> Iterator[Record]:
        yield from json_records(flat_text(self.result.table))

    def csv_columns(self) -> list[str]:
        return flat_text(self.result.table.head(0)).columns

    def _listed(self) -> list[Block]:
        errors, is_whole = self.result, self.display.all
        table = errors.table if is_whole else errors.table.head(_SHOWN)
        order = ", most confident first" if table["confidence"].count() else ""
        order = ", likeliest wrong labels first" if errors.sort == "margin" else order
        count = counted(len(errors.table), errors.noun)
        title = f"{count} listed, of {counted(errors.rows, 'row')}{order}"
        if not len(table):
            return [Paragraph(title, "strong")]
        columns = shown_columns(table)
        widths = {x: max(map(cells_wide, (cut(x, _WIDEST_CELL), *columns[x]))) for x in columns}
        texts = [x for x in columns if x not in OWN and widths[x] > _WIDEST_CELL]
        more = (
            [f"{len(errors.table) - len(table):,} more"] if len(table) < len(errors.table) else []
        )
        needed = widths if texts else [x for x in widths if x in OWN]
        if sum(widths[x] + 2 for x in needed) > WIDTH + 2:
            facts = [x for x in columns if x not in texts][: None if is_whole else _MOST_FACTS]
            texts = texts[: None if is_whole else _MOST_TEXTS]
            hidden = [x for x in columns if x not in (*facts, *texts)]
            if not is_whole and any(widths[x] > _LONGEST_TEXT for x in (*facts, *texts)):
                columns = {x: [shorten(y, _LONGEST_TEXT) for y in columns[x]] for x in columns}
                hidden.append("the ends of the longest texts")
            rows = (_paragraph(columns, at, facts, texts) for at in range(len(table)))
            return [Paragraph(title, "strong"), *rows, Paragraph(_left([*more, *hidden]), "quiet")]
        shown, room = [], WIDTH + 2
        for name, width in widths.items():
            if name in OWN or width + 2 <= room:
                shown.append(name)
                room -= width + 2
        header = [cut(name, _WIDEST_CELL) for name in shown]
        cells = [*zip(*(columns[name] for name in shown), strict=True)]
        notes = [*filter(None, [_left([*more, *(x for x in columns if x not in shown)])])]
        return [TableBlock(header, cells, title, notes=notes, align=">" + "<" * (len(header) - 1))]


def shown_columns(table: Any) -> dict[str, list[str]]:
    """Return the cells as text, leaving out the id and confidence columns if they are empty."""
    return {
        column.name: list(map(_cell, column))
        for column in flat_text(table)
        if column.count() or column.name not in ("id", "confidence")
    }


def _paragraph(
    columns: dict[str, list[str]], at: int, facts: list[str], texts: list[str]
) -> Paragraph:
    read = (
        (f"{name}: " if len(texts) > 1 else "") + text
        for name in texts
        if (text := " ".join(columns[name][at].split()))
    )
    said = (f"{name}: {columns[name][at] or '(none)'}" for name in facts)
    return Paragraph(" · ".join(said), "quiet", lead=" · ".join(read))


def _left(hidden: list[str]) -> str:
    saving = option("output", "errors.csv") if is_on_the_command_line() else 'save("errors.csv")'
    return f"Not shown: {listed(hidden, 8)}. {saving} saves everything." if hidden else ""


def _cell(value: Any) -> str:
    return "" if value is None else f"{value:z.3f}" if isinstance(value, float) else str(value)
