"""What a page holds besides blocks. As in blocks, every string is plain text."""

from collections.abc import Sequence
from dataclasses import dataclass

from classwise._render.blocks import Block
from classwise._render.html.charts import Charts
from classwise._render.html.heatmap import Heatmap
from classwise._render.html.tables import Cell, Sheet


@dataclass(frozen=True)
class Tile:
    title: str
    figure: Cell
    caption: str = ""
    tone: str = ""


@dataclass(frozen=True)
class Tiles:
    tiles: Sequence[Tile]
    is_small: bool = False


@dataclass(frozen=True)
class Folded:
    """Parts that the reader opens."""

    title: str
    parts: Sequence["Part"]


@dataclass(frozen=True)
class Bar:
    name: str
    amount: str
    percent: int
    examples: str


@dataclass(frozen=True)
class Step:
    title: str
    arithmetic: str
    figure: Cell
    words: str


@dataclass(frozen=True)
class Panel:
    """One class against the rest."""

    code: int
    name: str
    notices: Block
    two_by_two: Heatmap | None
    steps: Sequence[Step]
    # Lists of bars, by their titles.
    confusions: dict[str, list[Bar]]
    curves: Charts
    advice: str


@dataclass(frozen=True)
class Panels:
    """The page shows one at a time, and the first until another is chosen."""

    panels: Sequence[Panel]


Part = Block | Sheet | Tiles | Heatmap | Charts | Folded | Panel | Panels


@dataclass(frozen=True)
class Section:
    # Its name in the page's menu.
    name: str
    title: str
    parts: Sequence[Part]
