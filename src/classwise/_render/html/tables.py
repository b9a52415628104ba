"""The views' tables for a page: intervals drawn, verdicts coloured, classes linked."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from classwise._render.blocks import Table

# As `numbers.with_interval` and `numbers.change` write a figure, perhaps with a footnote's mark.
_INTERVAL = re.compile(r">?([-+.\d]+) (\[([-+.\d]+), ([-+.\d]+)\])(\*?)")
TONES = {
    **dict.fromkeys(("better", "passed", "higher"), "good"),
    **dict.fromkeys(("worse", "FAILED", "lower"), "bad"),
    **dict.fromkeys(("unclear", "mixed"), "unsure"),
}
_CLASS_COLUMNS = ("class", "actual", "predicted")
_METRIC_COLUMNS = ("", "condition")


@dataclass(frozen=True)
class Cell:
    text: str
    interval: str = ""
    # The low bound, the value and the high bound, in hundredths of the column's scale.
    whisker: tuple[int, ...] = ()
    is_change: bool = False


@dataclass(frozen=True)
class Row:
    name: str
    cells: Sequence[Cell]
    # Set when the last cell is a verdict.
    tone: str = ""


@dataclass(frozen=True)
class Sheet:
    table: Table
    rows: Sequence[Row]
    totals: Sequence[Row]
    # The codes of the classes, by name, where the rows are classes that can be chosen.
    links: Mapping[str, int] = field(default_factory=dict)

    @property
    def intervals(self) -> int:
        """How many columns have intervals drawn."""
        return max((sum(bool(cell.whisker) for cell in row.cells) for row in self.rows), default=0)

    @property
    def lists_metrics(self) -> bool:
        return self.table.header[0] in _METRIC_COLUMNS

    @property
    def lists_classes(self) -> bool:
        return self.table.header[0] == "class"


def sheet(table: Table, links: Mapping[str, int] | None = None) -> Sheet:
    names, *columns = list(zip(*table.rows, *table.totals, strict=True)) or [()]
    cells = [
        [Cell(text) for text in column] if title in _CLASS_COLUMNS else figures(column)
        for title, column in zip(table.header[1:], columns, strict=False)
    ]
    has_verdicts = table.header[-1] not in _CLASS_COLUMNS
    rows = [
        Row(name, others, TONES.get(others[-1].text, "") if has_verdicts else "")
        for name, *others in zip(names, *cells, strict=True)
    ]
    return Sheet(table, rows[: len(table.rows)], rows[len(table.rows) :], links or {})


def figure(text: str) -> Cell:
    return figures([text])[0]


def figures(column: Sequence[str]) -> list[Cell]:
    """Changes share a scale that is centred on zero, and shares one from 0 to 1."""
    matches = [_INTERVAL.fullmatch(text) for text in column]
    reach = max((abs(float(x)) for each in matches if each for x in each.group(3, 4)), default=0)

    def cell(match: re.Match[str]) -> Cell:
        is_change = match[3][0] in "+-" and match[4][0] in "+-"
        numbers = [float(x) for x in match.group(3, 1, 4)]
        places = [0.5 + 0.5 * x / (reach or 1) for x in numbers] if is_change else numbers
        fits = all(0 <= place <= 1 for place in places)
        whisker = tuple(round(100 * place) for place in places) if fits else ()
        return Cell(match[0].partition(" ")[0] + match[5], match[2], whisker, is_change)

    return [cell(each) if each else Cell(text) for text, each in zip(column, matches, strict=True)]
