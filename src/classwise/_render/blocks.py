"""What a view is made of. Every string is plain text: each format escapes it in its own way."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

from classwise._common.errors import InputError, is_on_the_command_line, option
from classwise._render.cells import Cell, Figure, Words
from classwise._results.confusions import Normalize
from classwise._results.figures import Finding

Tone = Literal["plain", "strong", "quiet", "good", "bad"]
_Item = TypeVar("_Item")
SHARES = {"actual": "each actual class", "predicted": "each predicted class", "all": "all rows"}
# The warning on a page that holds more of the user's rows than ids and labels.
HOLDS_ROWS = "This table holds data from the rows themselves."


@dataclass(frozen=True)
class Display:
    """Choices that change how a result is shown, never its figures."""

    all: bool = False
    transpose: bool = False
    normalize: Normalize | None = None
    # Headline figures and warnings only.
    brief: bool = False
    # The code of one class to explain.
    focus: int | None = None
    # Whether to use terminal colours.
    colour: bool = False
    # Takes the folders out of a text. A view needs it only for text that it cuts short.
    short_paths: Callable[[str], str] = str
    # On the command line, the words of the command that lists the rows behind the result.
    errors_command: Sequence[str] = ()
    # True for a page or a picture, whose reader cannot rerun the command with other options.
    is_sent_on: bool = False
    # Whether the command also saves the result, so that advice to save it is needless.
    is_saved: bool = False

    @property
    def rest(self) -> str:
        """The words that end the title of a table that is cut short."""
        return "" if self.is_sent_on else f" ({_all()} shows the rest)"

    def more(self, hidden: str) -> str:
        """Say what is left out, and how to see it."""
        if self.is_sent_on:
            return f"Not shown: {hidden}."
        return f"{_all()} shows {hidden}."

    def __post_init__(self) -> None:
        if self.brief and self.all:
            raise InputError(
                f"{option('brief', True)} shows less and {option('all', True)} shows more. "
                "Choose one."
            )


def _all() -> str:
    return option("all") if is_on_the_command_line() else "to_text(all=True)"


@dataclass(frozen=True)
class Paragraph:
    text: str
    tone: Tone = "plain"
    # A line that stands out above the text.
    lead: str = ""


@dataclass(frozen=True)
class Facts:
    """Short items in a line."""

    items: Sequence[str]
    tone: Tone = "plain"


@dataclass(frozen=True)
class Notices:
    findings: Sequence[Finding]

    def apart(self) -> tuple["Notices", "Notices"]:
        """Split into the warnings, which a page puts above its figures, and the notes."""
        warnings = [each for each in self.findings if each.severity == "warning"]
        return Notices(warnings), Notices([x for x in self.findings if x.severity != "warning"])


@dataclass(frozen=True)
class Commands:
    """Lines to paste, which are never wrapped. A paper, a page and a picture leave them out."""

    title: str
    lines: Sequence[str]


@dataclass(frozen=True)
class TableBlock:
    """A table whose first column names the rows."""

    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    title: str = ""
    # Rows set apart at the foot, such as averages.
    totals: Sequence[Sequence[Cell]] = ()
    notes: Sequence[str] = ()
    # What the columns after the first have in common, for a matrix's second axis.
    across: str = ""
    # For each column, "<" to align it left or ">" to align it right; by default, as its cells need.
    align: str = ""

    @property
    def sides(self) -> str:
        columns = zip(self.header, *self.rows, strict=True)
        return self.align or "".join(_side(cells) for _, *cells in columns)

    def with_verdict_first(self) -> "TableBlock":
        """Move the last column beside the names, where a phone shows it without a swipe."""

        def moved(row: Sequence[_Item]) -> list[_Item]:
            return [row[0], row[-1], *row[1:-1]]

        rows, totals = ([*map(moved, some)] for some in (self.rows, self.totals))
        align = "".join(moved(self.sides))
        return replace(self, header=moved(self.header), rows=rows, totals=totals, align=align)

    @property
    def corner(self) -> str:
        """The first heading, for a format with no line of its own for `across`."""
        return f"{self.header[0]} ↓ {self.across} →" if self.across else self.header[0]


def _side(cells: Sequence[Cell]) -> str:
    """Bare numbers line up at the right, and words and intervals at the left."""
    numbers = [each for each in cells if not isinstance(each, str | Words)]
    has_interval = any(isinstance(each, Figure) and each.interval for each in numbers)
    return ">" if numbers and not has_interval else "<"


Block = Paragraph | Facts | Notices | Commands | TableBlock
