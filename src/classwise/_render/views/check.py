"""A check: passed or failed, and why. Its page and picture go on to what was checked."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from classwise._common.words import counted
from classwise._metrics.catalogue import measure
from classwise._render.blocks import Block, Facts, Notices, Paragraph, TableBlock
from classwise._render.cells import Cell, Figure, Judgement, Reason, Term
from classwise._render.csv_text import Record
from classwise._render.html.parts import Section
from classwise._render.tables import MOST_SHOWN, description, recipe_note
from classwise._render.views.base import ShownModel, View
from classwise._render.views.comparison import ComparisonView
from classwise._render.views.pairing import method_note, pairing_facts
from classwise._render.views.report import ReportView
from classwise._results.comparison import Comparisons
from classwise._results.figures import Finding
from classwise._results.findings.naming import at_mix
from classwise._results.gate import Gate, Tested
from classwise._results.report import Report

if TYPE_CHECKING:
    from classwise._render.plots.panel import Panel

_FEW_CONDITIONS = 8
_NOT_WORSE = (
    '"not worse" fails only on a fall beyond chance, with p corrected for the number of tests. '
    "So a large fall on few rows can pass."
)


class CheckView(View[Gate]):
    title = "Check"

    def blocks(self) -> list[Block]:
        gate, display = self.result, self.display
        tested = sorted(gate.tested, key=lambda each: (each.passed, each.margin))
        failed = [each for each in tested if not each.passed]
        explained = [
            Finding("failed", "warning", (), f"{each.text}.")
            for each in failed[: None if display.all else _FEW_CONDITIONS]
        ]
        table = self._table(tested)
        facts: list[Block] = []
        for each in gate.comparisons[:1]:
            facts += pairing_facts(each, display), method_note(each)
        if report := gate.report:
            facts.append(Facts(description(report, display), "quiet"))
            facts.append(Paragraph(recipe_note(report), "quiet"))
        return [
            self._verdict(len(failed)),
            Notices(explained),
            table,
            *facts,
            Notices(gate.findings),
        ]

    def brief(self) -> list[Block]:
        """Its words on runs are kept, since a pass means something else for a recipe."""
        notes = [x for x in self.blocks() if isinstance(x, Paragraph) and x.tone == "quiet"]
        return [*super().brief(), *notes]

    def records(self) -> Iterable[Record]:
        yield from self.result.document()["conditions"]

    def heading(self) -> str:
        if self.result.comparisons and self._checked:
            return self._checked.heading()
        report = self.result.report
        return (report and report.settings["source"]) or "Conditions"

    def tab(self) -> str:
        return f"Check {'passed' if self.result.passed else 'failed'} · {self.heading()}"

    def sections(self) -> Sequence[Section]:
        return self._checked.sections() if self._checked else ()

    def subject(self) -> Report | None:
        return self._checked.subject() if self._checked else None

    def subject_name(self) -> str:
        return self._checked.subject_name() if self._checked else ""

    def models(self) -> Sequence[ShownModel]:
        return self._checked.models() if self._checked else ()

    def caption(self) -> list[Block]:
        conditions = self.result.conditions
        few = conditions if len(conditions) <= _FEW_CONDITIONS else ()
        return [
            *self.blocks(),
            *(Paragraph(f"✓ {c.condition}: {c.text}.") for c in few if c.passed),
        ]

    def panels(self) -> Iterable["Panel"]:
        return self._checked.panels() if self._checked else ()

    @property
    def _checked(self) -> View[Any] | None:
        """A loaded check has only its conditions."""
        gate = self.result
        if gate.comparisons:
            return ComparisonView(Comparisons(tuple(gate.comparisons)), self.display)
        return ReportView(gate.report, self.display) if gate.report else None

    def _table(self, tested: Sequence[Tested]) -> TableBlock:
        gate = self.result
        shown = tested[: None if self.display.all else MOST_SHOWN]
        # A loaded check has its figures in its reasons.
        sides = ["before", "after"] if gate.comparisons else ["value"] if gate.report else []

        def row(each: Tested) -> list[Cell]:
            figures = [each.before, each.after][2 - len(sides) :]
            return [
                Term(each.condition),
                Judgement("passed" if each.passed else "FAILED"),
                *("" if x is None else Figure(x, decimals=each.decimals) for x in figures),
                Reason(each.reason),
            ]

        notes = []
        if gate.comparisons and any(each.condition.endswith(" not worse") for each in shown):
            notes.append(_NOT_WORSE)
            if any(at_mix(each, measure("accuracy")) for each in gate.comparisons):
                notes[0] += " It takes the new model at the baseline's class mix."
        if hidden := len(tested) - len(shown):
            notes.append(self.display.more(counted(hidden, "more condition")))
        header, align = ["condition", "result", *sides, "why"], f"<<{'>' * len(sides)}<"
        return TableBlock(header, list(map(row, shown)), notes=notes, align=align)

    def _verdict(self, failed: int) -> Paragraph:
        total = len(self.result.tested)
        conditions = counted(total, "condition")
        if failed:
            return Paragraph(f"Check failed: {failed:,} of {conditions} not met.", "bad")
        return Paragraph(f"Check passed: {total:,} of {conditions} met.", "good")
