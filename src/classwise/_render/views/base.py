"""What a kind of result gives the formats. A new kind needs only `title` and `blocks`."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import TYPE_CHECKING, ClassVar, Generic, NamedTuple, Protocol, TypeVar, cast

from classwise._render.blocks import Block, Display, Facts, Notices, Paragraph, TableBlock
from classwise._render.csv_text import Record, table_records
from classwise._results.documents import Document
from classwise._results.report import Report
from classwise._results.settings import Settings

if TYPE_CHECKING:
    from classwise._render.html.parts import PagePart, Section
    from classwise._render.plots.panel import Panel

# These notes say what the figures are, so the brief form keeps them.
_ALWAYS = ("restated", "stratified")


class Showable(Protocol):
    def prepare(self) -> None: ...

    def document(self) -> Document: ...


_Result = TypeVar("_Result", bound=Showable)


class ShownModel(NamedTuple):
    report: Report
    # What the view calls it, which may be a path.
    name: str | None = None
    # Such as "baseline". It tells apart models whose files differ only in their folders.
    role: str = ""


def named_by(settings: Settings) -> ShownModel:
    """For a model that is not at hand. Its settings are all that is read of it."""
    return ShownModel(cast("Report", SimpleNamespace(settings=settings)))


@dataclass(frozen=True)
class View(ABC, Generic[_Result]):
    result: _Result
    display: Display

    # The kind of result, such as "Comparison".
    title: ClassVar[str]
    # Whether it has neither a page nor a picture.
    is_text_only: ClassVar[bool] = False

    @abstractmethod
    def blocks(self) -> Sequence[Block]:
        """All that the text formats show. The headline has a strong, good or bad tone."""

    def brief(self) -> Sequence[Block]:
        """The headline, or else the first table, and the findings."""
        blocks = self.blocks()
        headline = [
            each
            for each in blocks
            if isinstance(each, Paragraph | Facts) and each.tone not in ("plain", "quiet")
        ]
        notices = [each for each in blocks if isinstance(each, Notices)]
        return [*(headline or _tables(blocks)[:1]), *notices]

    def shown(self) -> Sequence[Block]:
        """What the display asks for. Views leave this as it is."""
        if not self.display.brief:
            return self.blocks()
        return [
            Notices([x for x in each.findings if x.severity == "warning" or x.code in _ALWAYS])
            if isinstance(each, Notices)
            else each
            for each in self.brief()
        ]

    def records(self) -> Iterable[Record]:
        """The rows of the CSV, which no display cuts short."""
        tables = _tables(type(self)(self.result, Display(all=True)).blocks())
        for table in tables:
            leading = {"table": table.title} if len(tables) > 1 else {}
            yield from (leading | each for each in table_records(table))

    def csv_columns(self) -> Sequence[str]:
        """Those that head the CSV even when there are no records."""
        return ()

    def heading(self) -> str:
        """What the page is about, such as a file."""
        return self.title

    def tab(self) -> str:
        """The title in a browser's tab, where little but its first words can be read."""
        return ": ".join(dict.fromkeys([self.title, self.heading()]))

    def opening(self) -> Sequence["PagePart"]:
        """The top of the page."""
        return self.blocks()

    def sections(self) -> Sequence["Section"]:
        """The rest of the page."""
        return ()

    def subject(self) -> Report | None:
        """The model whose own report ends the page."""
        return None

    def subject_name(self) -> str:
        """Whose figures the subject's are, where the page has more than one model's."""
        return ""

    def models(self) -> Sequence[ShownModel]:
        """Those whose files pages and pictures name, and so must name without folders."""
        report = self.subject()
        return [ShownModel(report)] if report else []

    def notebook(self) -> Sequence["PagePart"]:
        return self.blocks()

    def caption(self) -> Sequence[Block]:
        """The words above the picture. Tables among them are passed over."""
        return self.blocks()

    def panels(self) -> Iterable["Panel"]:
        """The plots of the picture. Import `_render.plots` in here, since it loads Matplotlib."""
        from classwise._render.plots.dots import table_panels

        return table_panels(self.blocks(), self.display.short_paths)


def _tables(blocks: Sequence[Block]) -> list[TableBlock]:
    return [each for each in blocks if isinstance(each, TableBlock)]
