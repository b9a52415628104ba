"""What a view is made of. Every string is plain text: each format escapes it in its own way."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from classwise._common.errors import InputError, option
from classwise._results.confusions import Normalize
from classwise._results.figures import Finding

Tone = Literal["plain", "strong", "quiet", "good", "bad"]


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

    def __post_init__(self) -> None:
        if self.brief and self.all:
            raise InputError(
                f"{option('brief', True)} shows less and {option('all', True)} shows more. "
                "Choose one."
            )


@dataclass(frozen=True)
class Paragraph:
    text: str
    tone: Tone = "plain"
    # A line that stands out above the text.
    lead: str = ""
    # It tells how to get more text, which is no use on a picture.
    is_hint: bool = False


@dataclass(frozen=True)
class Facts:
    """Short items in a line."""

    items: Sequence[str]
    tone: Tone = "plain"


@dataclass(frozen=True)
class Notices:
    findings: Sequence[Finding]


@dataclass(frozen=True)
class Table:
    """The first column names the rows."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    # For each column, "<" to align it left or ">" to align it right.
    align: str
    title: str = ""
    # Rows set apart at the foot, such as averages.
    totals: Sequence[Sequence[str]] = ()
    notes: Sequence[str] = ()
    # What the columns after the first have in common, for a matrix's second axis.
    across: str = ""


Block = Paragraph | Facts | Notices | Table
