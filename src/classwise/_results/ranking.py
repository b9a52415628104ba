"""Models in the order of one figure, with those that may be the best."""

from dataclasses import dataclass
from math import nan

from classwise._common.words import listed
from classwise._metrics.catalogue import figure
from classwise._metrics.registry import Measure
from classwise._results.documents import Document, finding_entries, number, stamped, stored_findings
from classwise._results.figures import Difference, Finding
from classwise._results.settings import Settings

_NUMBERS = ("value", "low", "high", "sd")
_CHANGES = ("baseline", "candidate", "value", "low", "high", "p", "p_adjusted")


@dataclass(frozen=True)
class RankedModel:
    name: str
    value: float
    low: float
    high: float
    sd: float
    note: str | None
    # Its value less the leader's.
    behind: Difference
    may_be_best: bool
    # The model that rules it out.
    beaten_by: str | None
    rows: int
    settings: Settings

    @property
    def is_defined(self) -> bool:
        return self.value == self.value


@dataclass(frozen=True)
class Leaderboard:
    # Such as "macro_f1" or "recall[cat]".
    metric: str
    level: float
    is_paired: bool
    # Best first.
    models: tuple[RankedModel, ...]
    findings: tuple[Finding, ...] = ()

    @property
    def measure(self) -> Measure:
        return figure(self.metric)[0]

    @property
    def title(self) -> str:
        of, label = figure(self.metric)
        return of.title if label is None else f"{of.title} of {label}"

    @property
    def may_be_best(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.models if each.may_be_best)

    def headline(self, noun: str = "model") -> str:
        (leader, *others), title = self.models, self.title
        best = self.may_be_best
        if not any(each.is_defined for each in others):
            return f"{leader.name} is the only {noun} with a value of {title}."
        if len(best) == 1:
            among = "" if others[-1].is_defined else ", among those that have a value"
            return f"{leader.name} is the best {noun} by {title}{among}."
        evidence = "rows and runs" if any(x.settings.runs for x in self.models) else "rows"
        which = "either" if len(best) == 2 else "any"
        return (
            f"{len(best)} of {len(self.models)} {noun}s may be the best by {title}: "
            f"{listed(best, 5)}. These {evidence} do not rule out {which} of them."
        )

    def prepare(self) -> None:
        """Every figure is already worked out."""

    def document(self) -> Document:
        return stamped(
            "ranking",
            {
                "metric": self.metric,
                "better": self.measure.metric.better,
                "level": self.level,
                "paired": self.is_paired,
                "models": list(map(_entry, self.models)),
                "findings": finding_entries(self.findings),
            },
        )

    @classmethod
    def stored(cls, document: Document) -> "Leaderboard":
        first, *others = map(_stored_model, document["models"])
        level, is_paired = float(document["level"]), bool(document["paired"])
        return cls(
            document["metric"], level, is_paired, (first, *others), stored_findings(document)
        )


def _entry(model: RankedModel) -> Document:
    def strict(fields: Document, keys: tuple[str, ...]) -> Document:
        return fields | {key: number(fields[key]) for key in keys}

    return strict(vars(model), _NUMBERS) | {
        "behind": strict(vars(model.behind), _CHANGES),
        "settings": model.settings.entry(),
    }


def _stored_model(entry: Document) -> RankedModel:
    def fields(kind: type, stored: Document, numbers: tuple[str, ...]) -> Document:
        found = {key: nan if stored[key] is None else float(stored[key]) for key in numbers}
        return {key: stored[key] for key in kind.__annotations__} | found

    behind = Difference(**fields(Difference, entry["behind"], _CHANGES))
    own: Document = {"behind": behind, "settings": Settings.stored(entry["settings"])}
    return RankedModel(**fields(RankedModel, entry, _NUMBERS) | own)
