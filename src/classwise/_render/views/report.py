"""The report: the verdict first, then the evidence. With a focus, one class against the rest."""

import math
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from classwise._common.arrays import divide
from classwise._common.words import sentence
from classwise._compute.findings import groups
from classwise._compute.findings.one_class import about_class
from classwise._metrics.registry import Measure
from classwise._render import tables
from classwise._render.blocks import Block, Facts, Notices, Paragraph, doubts_first
from classwise._render.cells import Figure, decimal, level_name
from classwise._render.csv_text import Record, figure_records, recipe_fields
from classwise._render.curves import weakest_curves
from classwise._render.views.base import View
from classwise._results.confusions import two_by_two
from classwise._results.explanation import advice, confused_with, workings
from classwise._results.figures import in_order, unaccepted
from classwise._results.report import Report

if TYPE_CHECKING:
    from classwise._render.html.parts import PagePart
    from classwise._render.plots.panel import Panel

_WORKED_OUT = ("recall", "precision", "f1", "specificity")
_MOST_CLASSES_PLOTTED = 120


class ReportView(View[Report]):
    title = "Report"

    def blocks(self) -> list[Block]:
        report, display = self.result, self.display
        rest = self._whole() if display.focus is None else self._one_class(display.focus)
        opening = Facts(tables.description(report, display), "quiet"), tables.remarks(report)
        return doubts_first([*opening, *rest])

    def brief(self) -> list[Block]:
        selection, code = self.result.selection, self.display.focus
        if code is None:
            figures = self._figures(tables.brief_measures(selection))
            notices = Notices(self.result.findings)
            return doubts_first([Facts([*figures, *self._key()], "strong"), notices])
        usual = map(selection.leading, ("recall", "precision", "f1"))
        measures = [*usual, *(selection.per_class if selection.is_named else ())]
        name, notices = self._class_opening(code)
        return doubts_first([name, Facts(self._figures(measures, code)), notices])

    def records(self) -> Iterator[Record]:
        document = self.result.document()
        groups = document.get("groups", {})
        for name, entry in ((None, document), *groups.items()):
            leading = {"group": name} if groups else {}
            for record in figure_records(entry, leading):
                yield record | recipe_fields(entry["settings"])

    def heading(self) -> str:
        settings = self.result.settings
        return " in ".join(filter(None, (settings.model, settings.source))) or "Predictions"

    def opening(self) -> list["PagePart"]:
        from classwise._render.html.report import verdict_parts

        return verdict_parts(self.result, self.display)

    def subject(self) -> Report:
        return self.result

    def subject_name(self) -> str:
        """Only figures that are not plain counts of one model's rows need it."""
        return sentence(tables.recipe_name(self.result))

    def notebook(self) -> list["PagePart"]:
        from classwise._render.html.report import compact_parts

        return compact_parts(self.result, self.display)

    def panels(self) -> Iterator["Panel"]:
        from classwise._render.plots import estimates, matrix, scores

        report, display, code = self.result, self.display, self.display.focus
        size, focused = len(report.classes), None if code is None else [code]
        everyone = range(size) if display.all and size <= _MOST_CLASSES_PLOTTED else None
        if tables.has_matrix(report) and (code is not None or report.classes.sets is None):
            yield (
                matrix.matrix(report, display, everyone)
                if code is None
                else matrix.one_class(report, code, display)
            )
        yield estimates.per_class(report, asked=focused or everyone)
        if len(report.runs) > 1:
            yield estimates.runs(report, asked=focused or everyone)
        curves = weakest_curves(report, "auc", size)
        if curves and code in (None, *curves):
            yield from (scores.roc(report, focused), scores.precision_recall(report, focused))
        if not report.groups:
            return
        of, own = tables.group_columns(report, code)[0]
        if not math.isnan(report.estimate(of, own).value):
            yield estimates.groups(report, display, of, own)

    def _whole(self) -> Iterator[Block]:
        report, display = self.result, self.display
        figures = self._figures(report.selection.headline)
        yield Facts([*figures, f"[ ] {level_name(report.level)}"], "strong")
        if report.selection.answering:
            yield Facts(self._figures(report.selection.answering), "strong")
        yield Notices(report.findings)
        yield from tables.runs_table(report, display)
        if report.groups:
            yield tables.groups_table(report, display)
        yield from (*tables.class_tables(report, display), *tables.overall_table(report))
        is_asked = display.all or "ece" in report.settings.metrics
        if is_asked and report.reliability is not None:
            yield tables.reliability_table(report)
        yield from tables.outcomes_table(report, display)
        if tables.has_matrix(report):
            yield tables.matrix_table(report, display)
        yield from tables.extraction_table(report, display)

    def _one_class(self, code: int) -> Iterator[Block]:
        report = self.result
        yield from self._class_opening(code)
        if tables.has_matrix(report):
            yield from self._worked_out(code)
        others = (m for m in report.selection.per_class if m.unaliased.name not in _WORKED_OUT)
        yield Facts(self._figures(others, code))
        yield from tables.runs_table(report, self.display)
        if report.groups:
            yield tables.groups_table(report, self.display)

    def _class_opening(self, code: int) -> tuple[Facts, Notices]:
        report, name = self.result, self.result.classes.names[code]
        concerning = [
            about_class(report, each, code) if name in each.classes else each
            for each in report.findings
            if name in each.classes or not each.classes or each in report.misreads
            if each.code != "group-differs"
        ]
        of_groups = groups.findings(report, tables.group_columns(report, code)[0])
        concerning = list(in_order([*concerning, *unaccepted(of_groups, report.settings)]))
        key = self._key() if self.display.brief else [f"[ ] {level_name(report.level)}"]
        return Facts([f"{name} against the rest", *key], "strong"), Notices(concerning)

    def _worked_out(self, code: int) -> Iterator[Block]:
        report, display = self.result, self.display
        names, values = [report.classes.names[code], "rest"], two_by_two(report, code)
        if display.normalize:
            axis = {"actual": 1, "predicted": 0, "all": None}[display.normalize]
            values = divide(values, values.sum(axis, keepdims=True))
        yield tables.labelled_grid(values, names, names, display, "")
        for step in workings(report, code):
            note = f" ({step.estimate.note})" if step.estimate.note else ""
            lead = f"{step.title} = {step.arithmetic} = {Figure.of(step.estimate)}{note}"
            yield Paragraph(step.words, lead=lead)
        yield Paragraph(" ".join(confused_with(report, code)))
        yield Paragraph(advice(report, code))

    def _key(self) -> list[str]:
        """The brief form has no other place to say what its figures are."""
        report = self.result
        interval = tables.interval_name(report.level, report)
        return [*filter(None, [tables.recipe_name(report)]), f"[ ] {interval}"]

    def _figures(self, measures: Iterable[Measure], code: int = 0) -> list[str]:
        found = {each.title: self.result.estimate(each, code) for each in measures}
        return [
            f"{sentence(title)} {Figure.of(each)}" + f" sd {decimal(each.sd)}" * (each.sd >= 0)
            for title, each in found.items()
        ]
