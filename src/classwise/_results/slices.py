"""The slices of the rows on which a model does worse than their class mix explains."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass

from classwise._results.documents import (
    Document,
    finding_entries,
    number,
    stamped,
    stored_column,
    stored_findings,
)
from classwise._results.figures import Finding
from classwise._results.settings import Settings

MOST_LISTED = 50
_FIGURES = ("value", "low", "high", "expected", "p_adjusted")


@dataclass(frozen=True)
class Slice:
    where: Mapping[str, str]
    rows: int
    value: float
    low: float
    high: float
    # What its rows would give, did each class fare as it does on the whole.
    expected: float
    p_adjusted: float

    @property
    def name(self) -> str:
        return " and ".join(f"{column} is {value}" for column, value in self.where.items())


@dataclass(frozen=True)
class Searched:
    # As it was asked for, such as "fpr[cat]".
    metric: str
    # The metric on all the rows.
    value: float
    rows: int
    over: tuple[str, ...]
    tested: int
    slices: tuple[Slice, ...]
    findings: tuple[Finding, ...]
    settings: Settings

    def prepare(self) -> None:
        """The search is over already."""

    def document(self) -> Document:
        entries = [
            asdict(each) | {key: number(getattr(each, key)) for key in _FIGURES}
            for each in self.slices
        ]
        content: Document = {
            "value": number(self.value),
            "over": list(self.over),
            "slices": entries,
        }
        content |= {"findings": finding_entries(self.findings), "settings": self.settings.entry()}
        return stamped("slices", vars(self) | content)

    @classmethod
    def stored(cls, document: Document) -> "Searched":
        slices = (
            Slice(x["where"], x["rows"], *(stored_column([x], key).item() for key in _FIGURES))
            for x in document["slices"]
        )
        return cls(
            document["metric"],
            stored_column([document], "value").item(),
            document["rows"],
            tuple(document["over"]),
            document["tested"],
            tuple(slices),
            stored_findings(document),
            Settings.stored(document["settings"]),
        )
