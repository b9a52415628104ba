"""Slices: whether any stands out, which, and how to list their rows."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from classwise._common.words import counted, listed, shorten, visible
from classwise._render.blocks import Block, Commands, Facts, Notices, Paragraph, TableBlock
from classwise._render.cells import Amount, Cell, Figure, PValue, decimal, legend
from classwise._render.csv_text import Record
from classwise._render.hints import errors_call
from classwise._render.sections import Content, Section, Where
from classwise._render.views.base import ShownModel, View
from classwise._results.selection import title_of
from classwise._results.slices import MOST_LISTED, Searched, Slice

if TYPE_CHECKING:
    from classwise._render.plots.panel import Panel

_SHOWN = 10


class SlicesView(View[Searched]):
    title = "Slices"

    def sections(self) -> Iterator[Content]:
        found = self.result
        columns = listed([shorten(each, 30) for each in found.over], 8)
        facts = [counted(found.rows, "row"), f"{self._title} {decimal(found.value)}"]
        facts += f"searched: {columns}", legend(found.settings.level)
        verdict, reason = self._verdict()
        yield Section(~Where.BRIEF, Facts(facts, "quiet"))
        yield verdict
        yield reason if found.slices else Section(~Where.BRIEF, reason)
        yield Notices(found.findings)
        if found.slices:
            yield Section(Where.TEXT | Where.HTML, self._table)

    def caption(self) -> list[str]:
        return [legend(self.result.settings.level)]

    def records(self) -> Iterator[Record]:
        entries = self.result.document()["slices"]
        for each, entry in zip(self.result.slices, entries, strict=True):
            del entry["where"]
            yield {"slice": each.name, "metric": self.result.metric, **entry}

    def csv_columns(self) -> list[str]:
        return ["slice", "metric", "rows", "value", "low", "high", "expected", "p_adjusted"]

    def panels(self) -> Iterator["Panel"]:
        from classwise._render.plots.dots import DotRow, Dots
        from classwise._render.plots.typography import INK

        rows = [
            DotRow(
                visible(_short_name(x)),
                [Figure.of(x)],
                INK,
                f"{decimal(x.value)} against {decimal(x.expected)} expected",
            )
            for x in self.result.slices[:_SHOWN]
        ]
        if rows:
            yield Dots(rows, ("Clearest first",), visible(self._title)).panel

    def heading(self) -> str:
        return self.result.settings.source or "Predictions"

    def models(self) -> list[ShownModel]:
        return [ShownModel(self.result.settings)]

    @property
    def _title(self) -> str:
        return title_of(self.result.metric)

    def _table(self) -> list[Block]:
        found, display = self.result, self.display
        shown = found.slices[: None if display.all else _SHOWN]
        rows: list[list[Cell]] = [
            [_short_name(x), Amount(x.rows), Figure.of(x), Figure(x.expected), PValue(x.p_adjusted)]
            for x in shown
        ]
        notes = [
            "expected: what the slice's mix of classes would give. p is corrected for the number "
            "of slices tested. The intervals are not, so they may overstate a weakness."
        ]
        if any(len(each.where) > 1 for each in shown):
            notes.append("A slice of two columns is also tested against each column alone.")
        if hidden := len(found.slices) - len(shown):
            notes.append(display.more(counted(hidden, "more slice")))
        header = ["slice", "rows", self._title, "expected", "p"]
        calls = [errors_call(display, where=each.where) for each in shown]
        return [
            TableBlock(header, rows, "Clearest first", notes=notes, align="<><>>"),
            Commands("To list the errors in each", calls),
        ]

    def _verdict(self) -> Iterator[Paragraph]:
        found = self.result
        tested = f"{found.tested:,} tested"
        if not found.tested:
            yield Paragraph("No slice could be tested.", "strong")
            yield Paragraph(
                "A slice needs 10 rows inside it and 10 outside, and classes that have both right "
                "and wrong rows."
            )
        elif not found.slices:
            yield Paragraph(f"No slice stands out, of {tested}.", "strong")
            yield Paragraph(
                "None does worse than its mix of classes explains, by more than chance allows "
                "among so many. A small or slight weakness may still go unseen."
            )
        else:
            first, count = found.slices[0], len(found.slices)
            amount = ("At least " if count == MOST_LISTED else "") + counted(count, "slice")
            yield Paragraph(
                f"{amount} of {tested} {'does' if count == 1 else 'do'} worse "
                f"than {'its' if count == 1 else 'their'} mix of classes explains.",
                "bad",
            )
            yield Paragraph(
                f"Where {_short_name(first)}, {self._title} is {decimal(first.value)} on "
                f"{counted(first.rows, 'row')}, against {decimal(first.expected)} expected."
            )


def _short_name(of: Slice) -> str:
    return " and ".join(f"{shorten(x, 30)} is {shorten(of.where[x], 40)}" for x in of.where)
