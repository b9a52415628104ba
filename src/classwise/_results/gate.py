"""The result of a check: each condition with its outcome."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field

from classwise._results.comparison import PairComparison
from classwise._results.conditions import (
    WORST_FIRST,
    Condition,
    Outcome,
    Tested,
)
from classwise._results.documents import (
    Document,
    findings_entry,
    number,
    stamped,
    stored_column,
    stored_findings,
)
from classwise._results.figures import Finding
from classwise._results.report import Report

_SAID_BY_CONDITIONS = (
    "never-predicted",
    "class-worse",
    "group-worse",
    "more-wrong-answers",
    "new-classes",
)


@dataclass(frozen=True)
class Gate:
    tested: tuple[Tested, ...]
    # What was checked; neither survives saving and loading.
    report: Report | None = None
    comparisons: Sequence[PairComparison] = ()
    # About the check itself; once it is loaded, all that were saved.
    own_findings: tuple[Finding, ...] = ()
    # For each headline metric, the fall from the baseline beyond which its interval does not reach.
    ruled_out: Mapping[str, float] = field(default_factory=dict)
    # The codes of the findings that were accepted.
    accept: tuple[str, ...] = ()

    @property
    def conditions(self) -> tuple[Condition, ...]:
        return tuple(
            Condition(x.condition, x.value, x.passed, x.text, x.outcome) for x in self.tested
        )

    @property
    def outcome(self) -> Outcome:
        return min((x.outcome for x in self.tested), key=WORST_FIRST.index, default="passed")

    @property
    def passed(self) -> bool:
        return self.outcome == "passed"

    def prepare(self) -> None:
        for each in [self.report] if self.report else self.comparisons:
            each.prepare()

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Any doubt about what was checked, or about how that was read."""
        if self.report is not None:
            found = self.report.findings
        else:
            found = tuple(x for each in self.comparisons for x in each.findings)
        said = () if self.report or self.passed else _SAID_BY_CONDITIONS
        read = self.report.misreads if self.report else ()
        doubts = (x for x in found if x.severity == "warning" or not x.classes or x in read)
        own = (x for x in self.own_findings if x.code not in self.accept)
        return (*own, *dict.fromkeys(x for x in doubts if x.code not in said))

    def document(self) -> Document:
        conditions = [asdict(each) | {"value": number(each.value)} for each in self.conditions]
        content: Document = {
            "passed": self.passed,
            "outcome": self.outcome,
            "conditions": conditions,
        }
        content |= {"ruled_out": dict(self.ruled_out)} if self.ruled_out else {}
        content |= {"accept": list(self.accept)} if self.accept else {}
        return stamped("check", content | findings_entry(self.findings))

    @classmethod
    def stored(cls, document: Document) -> "Gate":
        def tested(entry: Document) -> Tested:
            value, text = stored_column([entry], "value").item(), entry["text"]
            outcome = entry["outcome"]
            return Tested(entry["condition"], value, outcome, text, reason=text)

        return cls(
            tuple(map(tested, document["conditions"])),
            own_findings=stored_findings(document),
            ruled_out=document.get("ruled_out", {}),
            accept=tuple(document.get("accept", ())),
        )
