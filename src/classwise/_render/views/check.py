"""A check: its outcome, and why. Its page and picture go on to what was checked."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from classwise._common.words import counted, listed
from classwise._metrics.catalogue import measure
from classwise._render.blocks import Facts, Notices, Paragraph, TableBlock
from classwise._render.cells import Cell, Figure, Judgement, Reason, Term
from classwise._render.csv_text import Record
from classwise._render.html.parts import Folded
from classwise._render.sections import Content, Section, Where
from classwise._render.tables import MOST_SHOWN, description, recipe_note
from classwise._render.views.base import ShownModel, View
from classwise._render.views.changes import SIDES
from classwise._render.views.comparison import ComparisonView, method_note, pairing_facts
from classwise._render.views.report import ReportView
from classwise._results.comparison import Comparisons
from classwise._results.figures import Finding
from classwise._results.gate import WORST_FIRST, Gate, Tested
from classwise._results.naming import at_mix
from classwise._results.report import Report

if TYPE_CHECKING:
    from classwise._render.plots.panel import Panel

_FEW_CONDITIONS = 8
_MOST_ON_A_PAGE = 1_200
_NOT_WORSE = (
    '"not worse" fails only on a {0} beyond chance, with p corrected for the number of tests. '
    "A large {0} that may be chance is inconclusive."
)
_AT_MIX = '"not worse" takes the candidate at the baseline\'s class mix.'
_TOO_FEW = '"too few" marks a figure that cannot tell, and does not stop the check.'


def _is_default(tested: Tested) -> bool:
    return tested.condition.endswith(" not worse")


class CheckView(View[Gate]):
    title = "Check"

    def sections(self) -> Iterator[Content]:
        tested, findings = self._worst_first(), Notices(self.result.findings)
        warnings, notes = findings.apart()
        verdict, unmet = self._outcome(tested)
        yield verdict, Section(~Where.TERMINAL, unmet)
        # The note on runs stays in the brief form, since a pass means something else for a recipe.
        yield Section(Where.BRIEF, findings, self._facts)
        yield Section(Where.TERMINAL, self._summary(tested, unmet), self._facts)
        whole = Where.TERMINAL_ALL | Where.PICTURE | Where.NOTEBOOK
        yield Section(whole, self._text_table(tested), self._facts, findings)
        yield Section(Where.PICTURE, self._ticks)
        yield Section(Where.PAGE, warnings, self._page_tables(tested), notes, self._facts)
        if self._checked:
            yield Section(Where.PAGE, self._checked.details)

    def main_table(self) -> TableBlock:
        tested = self._worst_first()
        return self._table(tested, self._meanings(tested))

    def records(self) -> Iterable[Record]:
        yield from self.result.document()["conditions"]

    def heading(self) -> str:
        if self.result.comparisons and self._checked:
            return self._checked.heading()
        report = self.result.report
        return (report and report.settings.source) or "Conditions"

    def tab(self) -> str:
        return f"Check {self.result.outcome} · {self.heading()}"

    def subject(self) -> Report | None:
        return self._checked.subject() if self._checked else None

    def models(self) -> Sequence[ShownModel]:
        return self._checked.models() if self._checked else ()

    def panels(self) -> Iterable["Panel"]:
        return self._checked.panels() if self._checked else ()

    @property
    def _checked(self) -> ComparisonView | ReportView | None:
        """A loaded check has only its conditions."""
        gate = self.result
        if gate.comparisons:
            return ComparisonView(Comparisons(tuple(gate.comparisons)), self.display)
        return ReportView(gate.report, self.display) if gate.report else None

    def _worst_first(self) -> list[Tested]:
        return sorted(
            self.result.tested,
            key=lambda each: (WORST_FIRST.index(each.outcome), each.margin),
        )

    def _outcome(self, tested: Sequence[Tested]) -> tuple[Content, Notices]:
        conditions = counted(len(tested), "condition")
        unmet = [Finding("failed", "warning", (), f"{x.text}.") for x in tested if not x.passed]
        if not unmet:
            passed = Paragraph(f"Check passed: {len(tested):,} of {conditions} met.", "good")
            return [passed, Section(~Where.BRIEF, Paragraph(self._ruled_out()))], Notices([])
        failed = sum(each.outcome == "failed" for each in tested)
        if failed:
            unsure = f", and {len(unmet) - failed:,} inconclusive" if unmet[failed:] else ""
            said = Paragraph(f"Check failed: {failed:,} of {conditions} not met{unsure}.", "bad")
        else:
            text = f"Check inconclusive: too little evidence for {len(unmet):,} of {conditions}."
            said = Paragraph(text, "strong")
        return said, Notices(unmet[: None if self.display.all else _FEW_CONDITIONS])

    def _ruled_out(self) -> str:
        falls = []
        for name, fall in self.result.ruled_out.items():
            way = "rise" if measure(name).metric.better == "lower" else "fall"
            # Rounded up, so as to claim no more than the interval does.
            size = f"a {way} of over {math.ceil(fall * 1000) / 1000:.3f}" if fall else f"any {way}"
            falls.append(f"{size} in {measure(name).title}")
        return f"This rules out {listed(falls)}." if falls else ""

    def _summary(self, tested: Sequence[Tested], unmet: Notices) -> Iterator[Content]:
        """Leave out the classes that passed, and in a long check those that a sentence covers."""
        gate, told = self.result, len(unmet.findings)
        # Another seed could explain a failure, but a pass claims no change.
        findings = [x for x in gate.findings if x.code != "one-run" or not gate.passed]
        yield Notices([*unmet.findings, *findings])
        is_long = len(tested) > _FEW_CONDITIONS

        groups = tuple(f"{name}: " for each in gate.comparisons for name in each.groups)
        # The user's own conditions, those nearest to failing first.
        asked = [x for x in tested if x.after is not None and not _is_default(x)]

        def matters(at: int, each: Tested) -> bool:
            # Only a class's figure has a margin, and only a count of rows has no decimals.
            is_overall = each.margin == -math.inf and each.decimals > 0
            if not each.passed or each.is_too_few:
                return at >= told or is_overall or not is_long
            if each in asked[:_FEW_CONDITIONS] or not (gate.report or gate.comparisons):
                return True
            return is_overall and each.after is not None and not each.condition.startswith(groups)

        rows = [each for at, each in enumerate(tested) if matters(at, each)]
        rows = sorted(rows, key=lambda each: each.passed and not each.is_too_few)[:MOST_SHOWN]
        hidden = len(tested) - len(rows)
        more = [self.display.more(f"all {len(tested):,} conditions")] if hidden else []
        notes = [*self._caveats(rows), *more]
        yield self._table(rows, notes) if rows else Paragraph(" ".join(notes), "quiet")

    def _text_table(self, tested: Sequence[Tested]) -> Iterator[Content]:
        shown = tested[: None if self.display.all else MOST_SHOWN]
        yield self._table(shown, [*self._meanings(shown), *self._more(len(tested) - len(shown))])

    def _page_tables(self, tested: Sequence[Tested]) -> Iterator[Content]:
        first = tested[:MOST_SHOWN]
        others = tested[MOST_SHOWN : None if self.display.all else _MOST_ON_A_PAGE]
        rest = self._table(others, self._more(len(tested) - len(first) - len(others)))
        # Plain names save a definition on each of what may be a thousand rows.
        rest = replace(rest, rows=[[str(name), *cells] for name, *cells in rest.rows])
        yield self._table(first, self._meanings(tested))
        yield Folded(counted(len(others), "more condition"), [rest] if others else [])

    def _ticks(self) -> Iterator[Content]:
        """A picture has no table, so it lists the conditions that passed if they are few."""
        tested = self.result.tested
        for each in tested if len(tested) <= _FEW_CONDITIONS else ():
            if each.passed and not each.is_too_few:
                yield Paragraph(f"✓ {each.condition}: {each.text}.")

    def _table(self, tested: Sequence[Tested], notes: Sequence[str]) -> TableBlock:
        gate = self.result
        # A loaded check has its figures in its reasons.
        sides = SIDES if gate.comparisons else ["value"] if gate.report else []

        def row(each: Tested) -> list[Cell]:
            figures = [each.before, each.after][2 - len(sides) :]
            return [
                Term(each.condition),
                Judgement(
                    "too few" if each.is_too_few else each.outcome.replace("failed", "FAILED")
                ),
                *("" if x is None else Figure(x, decimals=each.decimals) for x in figures),
                Reason(each.reason),
            ]

        header, align = ["condition", "result", *sides, "why"], f"<<{'>' * len(sides)}<"
        return TableBlock(header, list(map(row, tested)), notes=notes, align=align)

    def _meanings(self, tested: Sequence[Tested]) -> list[str]:
        if not any(map(_is_default, tested)):
            return []
        way = "rise" if any(x.selection.has_costs for x in self.result.comparisons) else "fall"
        return [_NOT_WORSE.format(way), *self._caveats(tested)]

    def _caveats(self, tested: Sequence[Tested]) -> list[str]:
        is_at_mix = any(at_mix(each, measure("accuracy")) for each in self.result.comparisons)
        is_gated = any(map(_is_default, tested))
        return [
            *([_AT_MIX] if is_at_mix and is_gated else []),
            *([_TOO_FEW] if any(x.is_too_few for x in tested) else []),
        ]

    def _more(self, hidden: int) -> list[str]:
        return [self.display.more(counted(hidden, "more condition"))] if hidden else []

    def _facts(self) -> Iterator[Content]:
        for each in self.result.comparisons[:1]:
            facts = pairing_facts(each, self.display)
            yield Section(Where.PAGE | Where.PICTURE, facts)
            # A check's own table has no intervals, so the legend gives way to the level.
            items = [*facts.items[:-1], f"{each.level * 100:.10g}% confidence"]
            yield Section(Where.TEXT | Where.NOTEBOOK, replace(facts, items=items))
            yield method_note(each)
        if report := self.result.report:
            yield Section(~Where.BRIEF, Facts(description(report, self.display), "quiet"))
            yield Paragraph(recipe_note(report), "quiet")
