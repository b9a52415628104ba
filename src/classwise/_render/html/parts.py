"""What a page holds besides blocks. As in blocks, every string is plain text."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from classwise._render.blocks import Block, TableBlock
from classwise._render.cells import Cell, Change, ClassName, Figure, Judgement, Words
from classwise._render.html.charts import Charts
from classwise._render.html.heatmap import Heatmap
from classwise._render.html.timeline import TimeChart


@dataclass(frozen=True)
class Link(Words):
    # The id of a part of the page.
    to: str


def link_of(cell: Cell) -> str:
    if isinstance(cell, ClassName) and cell.link is not None:
        return f"class-{cell.link}"
    return cell.to if isinstance(cell, Link) else ""


@dataclass(frozen=True)
class PageCell:
    text: str
    interval: str = ""
    # The low bound, the value and the high bound, in hundredths of the column's scale.
    whisker: tuple[int, ...] = ()
    is_change: bool = False
    # Set on a verdict, which colours its row.
    tone: str = ""
    link: str = ""


@dataclass(frozen=True)
class PageRow:
    name: Cell
    cells: Sequence[PageCell]

    @property
    def tone(self) -> str:
        return next((cell.tone for cell in self.cells if cell.tone), "")

    @property
    def whiskers(self) -> int:
        return sum(bool(cell.whisker) for cell in self.cells)


def page_rows(table: TableBlock) -> list[PageRow]:
    """The rows, and then the totals."""
    names, *columns = list(zip(*table.rows, *table.totals, strict=True)) or [()]
    cells = map(page_cells, columns)
    return [PageRow(name, others) for name, *others in zip(names, *cells, strict=True)]


def verdict_column(rows: Sequence[PageRow]) -> int | None:
    """Find the last column of verdicts, which stays in sight if it ends the table."""
    found = (at for row in rows for at, cell in enumerate(row.cells, 1) if cell.tone)
    return max(found, default=None)


def page_cell(cell: Cell) -> PageCell:
    return page_cells([cell])[0]


def page_cells(column: Sequence[Cell]) -> list[PageCell]:
    """Changes share a scale that is centred on zero, and other figures one from 0 to 1."""
    ends = (abs(x) for each in column if isinstance(each, Change) for x in _as_written(each)[::2])
    half_width = max(filter(math.isfinite, ends), default=0) or 1

    def drawn(cell: Cell) -> PageCell:
        if not isinstance(cell, Figure):
            tone = cell.tone if isinstance(cell, Judgement) else ""
            return PageCell(str(cell), tone=tone, link=link_of(cell))
        is_change = isinstance(cell, Change)
        places = [0.5 + 0.5 * x / half_width if is_change else x for x in _as_written(cell)]
        fits = all(0 <= place <= 1 for place in places)
        whisker = tuple(round(100 * place) for place in places) if fits else ()
        return PageCell(cell.text + cell.mark, cell.interval, whisker, is_change)

    return list(map(drawn, column))


def _as_written(figure: Figure) -> list[float]:
    """Round the figure as it is printed, so that equal figures get equal whiskers."""
    return [round(float(x), figure.decimals) for x in (figure.low, figure.value, figure.high)]


@dataclass(frozen=True)
class Tile:
    title: str
    figure: PageCell
    caption: str = ""
    tone: str = ""
    # Values that lead up to the figure, each with its label, such as "before". `label` is its own.
    steps: Sequence[tuple[str, str]] = ()
    label: str = ""
    verdict: str = ""


@dataclass(frozen=True)
class Tiles:
    tiles: Sequence[Tile]
    is_small: bool = False


@dataclass(frozen=True)
class Folded:
    """Parts that the reader opens."""

    title: str
    parts: Sequence["PagePart"]


@dataclass(frozen=True)
class Linked:
    """Parts that show only once a link has led to them."""

    id: str
    title: str
    parts: Sequence["PagePart"]


@dataclass(frozen=True)
class Bar:
    name: ClassName
    amount: str
    percent: int
    examples: str


@dataclass(frozen=True)
class Bars:
    largest: Sequence[Bar]
    # The others are folded under these words.
    more: str
    others: Sequence[Bar]
    # A sentence on the bars that did not fit even when unfolded.
    left_out: str


@dataclass(frozen=True)
class Step:
    title: str
    arithmetic: str
    figure: PageCell
    words: str


@dataclass(frozen=True)
class ClassPanel:
    """One class against the rest."""

    code: int
    name: str
    notices: Block
    two_by_two: Heatmap | None
    steps: Sequence[Step]
    # The bars, keyed by title.
    confusions: dict[str, Bars]
    curves: Charts
    advice: str


@dataclass(frozen=True)
class ClassPanels:
    """The panels of all classes. The page shows one at a time, starting with the first."""

    # These are written out, so they can be read with scripts off.
    panels: Sequence[ClassPanel]
    # The codes of the other classes, whose panels the page compresses for as long as it has room.
    packed: Sequence[int]
    make_panel: Callable[[int], ClassPanel]


PagePart = Block | Tiles | Heatmap | Charts | TimeChart | Folded | Linked | ClassPanel | ClassPanels
