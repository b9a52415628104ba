"""The rows that went wrong: a table if that shows them whole, and else a paragraph for each."""

from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

from classwise._common.errors import InputError, is_on_the_command_line, option
from classwise._common.words import counted, listed, quoted, shorten
from classwise._inputs.options import as_list
from classwise._inputs.tables.values import flat_text
from classwise._render.blocks import Block, Display, Facts, Notices, Paragraph, TableBlock
from classwise._render.csv_text import Record
from classwise._render.sections import Content, Section, Where
from classwise._render.tables import description
from classwise._render.text import WIDTH, cells_wide, cut
from classwise._render.views.base import ShownModel, View
from classwise._results.comparison import PairComparison
from classwise._results.errors import OWN_COLUMNS, ErrorList, json_records

_SHOWN, _SHOWN_ON_PAGE = 20, 100
# A wider cell is text to be read, and is never cut to fit beside the others.
_WIDEST_CELL = 24
_LONGEST_TEXT, _MOST_TEXTS, _MOST_FACTS = 600, 3, 12
OWN = (*OWN_COLUMNS, "baseline", "margin")


class ErrorsView(View[ErrorList]):
    title = "Errors"

    def sections(self) -> Iterator[Content]:
        errors = self.result
        count = f"{counted(len(errors.table), errors.noun)} in {counted(errors.rows, 'row')}"
        yield Section(Where.BRIEF, Paragraph(count, "strong"))
        yield Section(Where.PLAIN | Where.NOTEBOOK, self._listed)
        yield Section(Where.PAGE, self._page_opening)
        yield Notices(errors.findings)
        yield Section(Where.PAGE, self._page_rows)

    def heading(self) -> str:
        return " against ".join(x.name for x in reversed(self.models()) if x.name) or self.title

    def models(self) -> list[ShownModel]:
        of = self.result.of
        if isinstance(of, PairComparison):
            return [
                ShownModel(of.baseline.settings, of.baseline_name, "baseline"),
                ShownModel(of.candidate.settings, of.name, "candidate"),
            ]
        name = " in ".join(filter(None, (of.settings.model, of.settings.source)))
        return [ShownModel(of.settings, name)]

    def panels(self) -> NoReturn:
        raise InputError("A list of errors has no picture. Save it as a page, with .html.")

    def records(self) -> Iterator[Record]:
        yield from json_records(flat_text(self.result.table))

    def csv_columns(self) -> list[str]:
        return flat_text(self.result.table.head(0)).columns

    @property
    def _order(self) -> str:
        if self.result.wanted.sort == "margin":
            return ", likeliest wrong labels first"
        return ", most confident first" if self.result.table["confidence"].count() else ""

    @property
    def _on_page(self) -> Any:
        return self.result.table if self.display.all else self.result.table.head(_SHOWN_ON_PAGE)

    def _page_opening(self) -> Iterator[Block]:
        errors, shown, of = self.result, len(self._on_page), self.result.of
        labels = {"actual": errors.wanted.actual, "predicted": errors.wanted.predicted}
        only = [
            f"{column} is {listed([*map(quoted, as_list(given))], 8, 'or')}"
            for column, given in (labels | {**(errors.wanted.where or {})}).items()
            if given is not None and as_list(given)
        ]
        among = f"where {' and '.join(only)}, among" if only else "in"
        count = f"{counted(len(errors.table), errors.noun)} {among} {counted(errors.rows, 'row')}"
        which = f"the first {shown:,}" if shown < len(errors.table) else "all of them"
        shows = f" This page shows {which}{self._order}." if shown > 1 else ""
        yield Paragraph(f"{count}.{shows}", "strong")
        if isinstance(of, PairComparison):
            who = "candidate" if errors.is_fixed else "baseline"
            yield Paragraph(
                f'Only the {who} gets these rows right. "predicted" is the candidate\'s answer.'
            )
        model = of.candidate if isinstance(of, PairComparison) else of
        yield Facts(description(model, self.display), "quiet")

    def _page_rows(self) -> Iterator[Block]:
        """Texts are set as paragraphs, which a phone can wrap, and short values as a table."""
        if not len(table := self._on_page):
            return
        columns = shown_columns(table)
        texts = [
            x for x in columns if x not in OWN and max(map(cells_wide, columns[x])) > _WIDEST_CELL
        ]
        rows, hidden = _paragraphs(columns, texts, is_whole=self.display.all)
        if texts:
            yield from rows
        else:
            header = [x for x in columns if x not in hidden]
            cells = [*zip(*(columns[x] for x in header), strict=True)]
            yield TableBlock(header, cells, align="<" * len(header))
        if left := len(self.result.table) - len(table):
            hidden.insert(0, counted(left, f"more {self.result.noun}"))
        if hidden:
            yield Paragraph(self.display.more(listed(hidden, 8)), "quiet")

    def _listed(self) -> list[Block]:
        errors, is_whole = self.result, self.display.all
        table = errors.table if is_whole else errors.table.head(_SHOWN)
        count = counted(len(errors.table), errors.noun)
        title = f"{count} listed, of {counted(errors.rows, 'row')}{self._order}"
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
            rows, hidden = _paragraphs(columns, texts, is_whole=is_whole)
            return [
                Paragraph(title, "strong"),
                *rows,
                Paragraph(_left(self.display, [*more, *hidden]), "quiet"),
            ]
        shown, room = [], WIDTH + 2
        for name, width in widths.items():
            if name in OWN or width + 2 <= room:
                shown.append(name)
                room -= width + 2
        header = [cut(name, _WIDEST_CELL) for name in shown]
        cells = [*zip(*(columns[name] for name in shown), strict=True)]
        notes = [
            *filter(None, [_left(self.display, [*more, *(x for x in columns if x not in shown)])])
        ]
        return [TableBlock(header, cells, title, notes=notes, align=">" + "<" * (len(header) - 1))]


def shown_columns(table: Any) -> dict[str, list[str]]:
    """Return the cells as text, leaving out the id and confidence columns if they are empty."""
    return {
        column.name: list(map(_cell, column))
        for column in flat_text(table)
        if column.count() or column.name not in ("id", "confidence")
    }


def _paragraphs(
    columns: dict[str, list[str]], texts: Sequence[str], *, is_whole: bool
) -> tuple[Iterator[Paragraph], list[str]]:
    """Return a paragraph for each row, and the names of what they leave out."""
    facts = [x for x in columns if x not in texts][: None if is_whole else _MOST_FACTS]
    texts = texts[: None if is_whole else _MOST_TEXTS]
    hidden = [x for x in columns if x not in (*facts, *texts)]
    if not is_whole and any(len(y) > _LONGEST_TEXT for x in (*facts, *texts) for y in columns[x]):
        columns = {x: [shorten(y, _LONGEST_TEXT) for y in columns[x]] for x in columns}
        hidden.append("the ends of the longest texts")
    return (_paragraph(columns, at, facts, texts) for at in range(len(columns["row"]))), hidden


def _paragraph(
    columns: dict[str, list[str]], at: int, facts: Sequence[str], texts: Sequence[str]
) -> Paragraph:
    read = (
        (f"{name}: " if len(texts) > 1 else "") + text
        for name in texts
        if (text := " ".join(columns[name][at].split()))
    )
    said = (f"{name}: {columns[name][at] or '(none)'}" for name in facts)
    return Paragraph(" · ".join(said), "quiet", lead=" · ".join(read))


def _left(display: Display, hidden: list[str]) -> str:
    if hidden and (display.is_saved or display.is_sent_on):
        return display.more(listed(hidden, 8))
    saving = option("output", "errors.csv") if is_on_the_command_line() else 'save("errors.csv")'
    return f"Not shown: {listed(hidden, 8)}. {saving} saves everything." if hidden else ""


def _cell(value: Any) -> str:
    return "" if value is None else f"{value:z.3f}" if isinstance(value, float) else str(value)
