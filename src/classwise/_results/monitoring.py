"""A log's periods in order of time, each held against a labelled baseline."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from math import nan

from classwise._results.documents import (
    Document,
    finding_entries,
    number,
    stamped,
    stored_findings,
)
from classwise._results.figures import Estimate, Finding
from classwise._results.settings import Settings


@dataclass(frozen=True)
class Figures:
    """Figures by the metric's name, such as "accuracy", and by class and then metric."""

    overall: Mapping[str, Estimate]
    per_class: Mapping[str, Mapping[str, Estimate]] = field(default_factory=dict)


@dataclass(frozen=True)
class Remark:
    """An alarm, or a note on one period."""

    code: str
    text: str
    classes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Period:
    """One period. A period without rows is a gap, and needs only its name."""

    name: str
    rows: int = 0
    labelled: int = 0
    # Whether it is the last, and has clearly fewer rows than the others.
    is_short: bool = False
    # Each class's share of the predictions.
    shares: Mapping[str, float] = field(default_factory=dict)
    answer_rate: float | None = None
    measured: Figures | None = None
    estimated: Figures | None = None
    alarms: tuple[Remark, ...] = ()
    notes: tuple[Remark, ...] = ()

    def entry(self) -> Document:
        return {
            "name": self.name,
            "rows": self.rows,
            "labelled": self.labelled,
            "short": self.is_short,
            "shares": {name: number(share) for name, share in self.shares.items()},
            "answer_rate": None if self.answer_rate is None else number(self.answer_rate),
            **_figure_entries("measured", self.measured),
            **_figure_entries("estimated", self.estimated),
            "alarms": [asdict(x) | {"classes": list(x.classes)} for x in self.alarms],
            "notes": [asdict(x) | {"classes": list(x.classes)} for x in self.notes],
        }

    @classmethod
    def stored(cls, entry: Document) -> "Period":
        alarms, notes = (
            tuple(Remark(x["code"], x["text"], tuple(x["classes"])) for x in entry[key])
            for key in ("alarms", "notes")
        )
        return cls(
            entry["name"],
            entry["rows"],
            entry["labelled"],
            entry["short"],
            {name: _float(share) for name, share in entry["shares"].items()},
            entry["answer_rate"],
            _stored_figures(entry, "measured"),
            _stored_figures(entry, "estimated"),
            alarms,
            notes,
        )


@dataclass(frozen=True)
class Monitored:
    # The baseline as one period, named after its file, with measured figures.
    baseline: Period
    baseline_settings: Settings
    periods: tuple[Period, ...]
    classes: tuple[str, ...]
    # The log's settings.
    settings: Settings
    # The column of times, and "day", "week", "month" or a number of rows.
    time: str | None = None
    every: str | int | None = None
    tolerance: float | None = None
    # The figure that each period's line shows, such as "accuracy", "cost" or "f1[spam]".
    metric: str = "accuracy"
    findings: tuple[Finding, ...] = ()
    # The command that draws rows to label, as unquoted words from "classwise" on. It may be empty.
    sample_command: tuple[str, ...] = ()

    @property
    def alarmed(self) -> bool:
        return bool(self.periods[-1].alarms)

    def lines(self) -> list[Document]:
        """One flat record for each period, with the leading figure and the overall ones."""
        columns = dict.fromkeys(
            (kind, name)
            for kind in ("measured", "estimated")
            for period in self.periods
            if (figures := getattr(period, kind))
            for name in (self.metric, *figures.overall)
        )
        return [
            {"period": each.name, "rows": each.rows, "labelled": each.labelled}
            | {"short": each.is_short, "answer_rate": each.answer_rate}
            | {
                f"{kind}_{name}{suffix}": number(
                    getattr(figure_in(getattr(each, kind), name), part, nan)
                )
                for kind, name in columns
                for part, suffix in (("value", ""), ("low", "_low"), ("high", "_high"))
            }
            | {"alarms": ",".join(dict.fromkeys(x.code for x in each.alarms))}
            for each in self.periods
        ]

    def prepare(self) -> None:
        """Every figure is already worked out."""

    def document(self) -> Document:
        return stamped(
            "monitoring",
            {
                "alarmed": self.alarmed,
                "metric": self.metric,
                "time": self.time,
                "every": self.every,
                "tolerance": self.tolerance,
                "classes": list(self.classes),
                "baseline": self.baseline.entry() | {"settings": self.baseline_settings.entry()},
                "periods": [each.entry() for each in self.periods],
                "sample_command": list(self.sample_command),
                "findings": finding_entries(self.findings),
                "settings": self.settings.entry(),
            },
        )

    @classmethod
    def stored(cls, document: Document) -> "Monitored":
        return cls(
            Period.stored(document["baseline"]),
            Settings.stored(document["baseline"]["settings"]),
            tuple(map(Period.stored, document["periods"])),
            tuple(document["classes"]),
            Settings.stored(document["settings"]),
            **{key: document[key] for key in ("time", "every", "tolerance", "metric")},
            findings=stored_findings(document),
            sample_command=tuple(document["sample_command"]),
        )


def figure_in(figures: Figures | None, metric: str) -> Estimate | None:
    """Find a figure such as "accuracy" or "recall[cat]"."""
    if figures is None:
        return None
    name, _, label = metric.partition("[")
    own = figures.per_class.get(label[:-1], {}) if label else {}
    return figures.overall.get(metric, own.get(name))


def _figure_entries(key: str, figures: Figures | None) -> Document:
    def entries(estimates: Mapping[str, Estimate]) -> Document:
        return {
            metric: {part: number(float(getattr(x, part))) for part in ("value", "low", "high")}
            | {"note": x.note}
            for metric, x in estimates.items()
        }

    if figures is None:
        return {key: None, f"{key}_per_class": None}
    per_class = {name: entries(each) for name, each in figures.per_class.items()}
    return {key: entries(figures.overall), f"{key}_per_class": per_class}


def _stored_figures(entry: Document, key: str) -> Figures | None:
    def estimates(entries: Document) -> dict[str, Estimate]:
        return {
            metric: Estimate(_float(x["value"]), (_float(x["low"]), _float(x["high"]), x["note"]))
            for metric, x in entries.items()
        }

    if entry[key] is None:
        return None
    per_class = {name: estimates(each) for name, each in entry[f"{key}_per_class"].items()}
    return Figures(estimates(entry[key]), per_class)


def _float(value: float | None) -> float:
    return nan if value is None else float(value)
