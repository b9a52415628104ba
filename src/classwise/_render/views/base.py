"""The base of every view. A new kind of result needs only `title` and `sections`."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Generic, NamedTuple, Protocol, TypeVar

from classwise._render.blocks import Block, Display, Notices, TableBlock
from classwise._render.cells import legend
from classwise._render.csv_text import Record, table_records
from classwise._render.sections import Content, Heading, Where, walk
from classwise._results.documents import Document
from classwise._results.report import Report
from classwise._results.settings import Settings

if TYPE_CHECKING:
    from classwise._render.html.parts import PagePart
    from classwise._render.plots.panel import Panel

# These notes say what the figures are, so the brief form keeps them.
_ALWAYS = ("restated", "stratified")


class Showable(Protocol):
    def prepare(self) -> None: ...

    def document(self) -> Document: ...


_Result = TypeVar("_Result", bound=Showable)


class ShownModel(NamedTuple):
    settings: Settings
    # What the view calls it, which may be a path.
    name: str | None = None
    # A role such as "baseline" tells apart models whose files differ only in their folders.
    role: str = ""


@dataclass(frozen=True)
class View(ABC, Generic[_Result]):
    result: _Result
    display: Display

    # The kind of result, such as "Comparison".
    title: ClassVar[str]

    @abstractmethod
    def sections(self) -> Content:
        """Return the tree that every format draws. Content outside a `Section` appears anywhere."""

    def parts(self, place: Where) -> list["PagePart | Heading"]:
        """Return what appears in a place, or the brief form if the display asks for that."""
        if not self.display.brief:
            return list(walk(self.sections, place))
        return [
            Notices([x for x in each.findings if x.severity == "warning" or x.code in _ALWAYS])
            if isinstance(each, Notices)
            else each
            for each in walk(self.sections, Where.BRIEF)
        ]

    def blocks(self, place: Where | None = None) -> list[Block]:
        """Return the parts for a format without HTML; by default, those of the terminal."""
        place = place or (Where.TERMINAL_ALL if self.display.all else Where.TERMINAL)
        return [each for each in self.parts(place) if isinstance(each, Block)]

    def main_table(self) -> TableBlock | None:
        """Return the one table for a paper."""
        return next((each for each in self.blocks() if isinstance(each, TableBlock)), None)

    def caption(self) -> list[str]:
        """Say what a table's figures and intervals are, for a table that stands alone."""
        report = self.subject()
        return [legend(report.level)] if report else []

    def records(self) -> Iterable[Record]:
        """Yield the rows of the CSV, which is never cut short."""
        blocks = type(self)(self.result, Display(all=True)).blocks()
        tables = [each for each in blocks if isinstance(each, TableBlock)]
        for table in tables:
            leading = {"table": table.title} if len(tables) > 1 else {}
            yield from (leading | each for each in table_records(table))

    def csv_columns(self) -> Sequence[str]:
        """Return the columns that head the CSV even when there are no records."""
        return ()

    def heading(self) -> str:
        """Name what the page is about, such as a file."""
        return self.title

    def tab(self) -> str:
        """The title in a browser's tab, where little but its first words can be read."""
        return ": ".join(dict.fromkeys([self.title, self.heading()]))

    def subject(self) -> Report | None:
        """Return the model whose own report ends the page, and whose metrics the page explains."""
        return None

    def models(self) -> Sequence[ShownModel]:
        """Return the models whose files are named, so that a page can leave out their folders."""
        report = self.subject()
        return [ShownModel(report.settings)] if report else []

    def panels(self) -> Iterable["Panel"]:
        """Yield the picture's plots. `_render.plots` loads Matplotlib, so it is imported late."""
        from classwise._render.plots.dots import table_panels

        return table_panels(self.blocks(Where.PICTURE), self.display.short_paths)
