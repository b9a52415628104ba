"""The report: the verdict first, then the evidence. With a focus, one class against the rest."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from classwise._common.arrays import divide
from classwise._common.words import sentence
from classwise._metrics.registry import Measure
from classwise._render import tables
from classwise._render.blocks import Block, Facts, Notices, Paragraph, TableBlock
from classwise._render.cells import Figure, decimal, legend
from classwise._render.csv_text import Record, figure_records, recipe_fields
from classwise._render.curves import weakest_curves
from classwise._render.sections import Content, Heading, Section, Where
from classwise._render.views.base import View
from classwise._results.confusions import advice, confused_with, two_by_two, workings
from classwise._results.figures import Finding, in_order, reading_warnings, unaccepted
from classwise._results.naming import about_class, group_findings, named
from classwise._results.report import Report

if TYPE_CHECKING:
    from classwise._render.html.report import ReportPage
    from classwise._render.plots.panel import Panel

_WORKED_OUT = ("recall", "precision", "f1", "specificity")
_MOST_CLASSES_PLOTTED = 120


class ReportView(View[Report]):
    title = "Report"

    def sections(self) -> Iterator[Content]:
        report, code = self.result, self.display.focus
        if code is None:
            yield self._opening(report.findings, self._headline)
        else:
            concerning = self._class_findings(code)
            yield Section(~Where.HTML, self._opening(concerning, lambda: self._class_name(code)))
            yield Section(Where.NOTEBOOK, self._description)
            yield Section(Where.PAGE, self._opening(report.findings, self._headline))
        yield self.details
        if code is None and tables.is_summary(report, self.display):
            scores = "AUC, calibration and " if report.settings.score_kind else ""
            more = self.display.more(f"{scores}more metrics")
            yield Section(Where.TERMINAL, Paragraph(more, "quiet"))

    def details(self, whose: str | None = None) -> Iterator[Content]:
        """Yield the evidence that follows the headline. Other results' pages end with it too."""
        report, display, code = self.result, self.display, self.display.focus
        inline = Where.TEXT | Where.NOTEBOOK
        whose = sentence(tables.recipe_name(report)) if whose is None else whose
        one_class = (
            Heading("One class", "One class against the rest", whose),
            Section(Where.PAGE, lambda: self._page.class_panels()),
        )
        if code is not None:
            yield one_class
            yield Section(Where.PLAIN, self._class_figures(code))
            yield Section(Where.NOTEBOOK, lambda: self._page.notebook_panel(code))
        yield Section(inline, tables.runs_table(report, display))
        if report.groups:
            yield Heading("Groups", "Group by group", whose)
            yield Section(inline, lambda: tables.groups_table(report, display))
            yield Section(Where.PAGE, lambda: self._page.groups())
        # With a focus, only a page goes on to the other classes.
        yield Section(Where.ANYWHERE if code is None else Where.PAGE, self._classes(whose))
        if code is None:
            yield one_class
        yield Section(Where.ANYWHERE if code is None else Where.PAGE, self._extras(whose))

    def main_table(self) -> TableBlock | None:
        if self.display.focus is not None:
            return super().main_table()
        if self.result.groups:
            return tables.groups_table(self.result, self.display)
        return next(tables.class_tables(self.result, self.display), None) or super().main_table()

    def caption(self) -> list[str]:
        size = tables.description(self.result, self.display)[0]
        figures = self._figures(self.result.selection.headline)
        return [f"Performance on {size}", *figures, *map(sentence, self._key())]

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

    def subject(self) -> Report:
        return self.result

    def panels(self) -> Iterator["Panel"]:
        from classwise._render.plots import estimates, matrix, scores

        report, display, code = self.result, self.display, self.display.focus
        size, focused = len(report.classes), None if code is None else [code]
        everyone = range(size) if display.all and size <= _MOST_CLASSES_PLOTTED else None
        if tables.has_single_answers(report) if code is None else tables.has_matrix(report):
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

    def _opening(self, findings: Sequence[Finding], headline: Content) -> Iterator[Content]:
        """A warning that the input was misread comes above the figures that it casts doubt on."""
        if misread := reading_warnings(findings):
            yield Notices(misread)
        yield Section(~Where.BRIEF, self._description)
        yield headline
        yield Notices([each for each in findings if each not in misread])

    def _description(self) -> Iterator[Content]:
        yield Facts([*tables.description(self.result, self.display), self._level], "quiet")
        yield tables.remarks(self.result)

    def _headline(self) -> Iterator[Content]:
        report, selection = self.result, self.result.selection

        def line(measures: Iterable[Measure], *key: str) -> Content:
            return lambda: Facts([*self._figures(measures), *key], "strong")

        if report.positive_figures:
            yield Section(Where.BRIEF | Where.PLAIN, self._positive_line)
        yield Section(Where.BRIEF, line(tables.brief_measures(selection), *self._key()))
        yield Section(Where.PLAIN, line(selection.headline))
        if selection.has_costs:
            yield Section(Where.PLAIN, lambda: Facts([tables.constant_cost(report)], "quiet"))
        if selection.answering:
            yield Section(Where.PLAIN, line(selection.answering))
        yield Section(Where.HTML, lambda: self._page.headline())

    def _positive_line(self) -> Facts:
        figures = self.result.positive_figures
        first, *others = self._figures((of for of, _ in figures), figures[0][1])
        return Facts([f"{named(self.result.classes, figures[0][1])}: {first}", *others], "strong")

    def _classes(self, whose: str) -> Iterator[Content]:
        report, display = self.result, self.display
        yield Heading("Classes", "Class by class", whose)
        overall = tables.overall_table(report, is_short=tables.is_summary(report, display))
        yield Section(Where.TEXT, tables.class_tables(report, display), overall)
        yield Section(Where.NOTEBOOK, lambda: self._page.notebook_classes())
        yield Section(Where.PAGE, lambda: self._page.classes())
        is_asked = "ece" in report.settings.metrics
        yield Section(Where.TEXT if is_asked else Where.TERMINAL_ALL, self._calibration)
        name = "Matrix" if tables.has_single_answers(report) else "Mistakes"
        yield Heading(name, "What is mistaken for what", whose)
        yield Section(Where.TEXT | Where.NOTEBOOK, tables.outcomes_table(report, display))
        if tables.has_matrix(report):
            yield Section(Where.TEXT, lambda: tables.matrix_table(report, display))
            yield Section(Where.NOTEBOOK, lambda: self._page.notebook_matrix())
            yield Section(Where.PAGE, lambda: self._page.matrix())

    def _calibration(self) -> Content:
        return () if self.result.reliability is None else tables.reliability_table(self.result)

    def _extras(self, whose: str) -> Iterator[Content]:
        report = self.result
        yield Heading("Answers", "Answers inside sentences", whose)
        yield Section(Where.TEXT | Where.PAGE, tables.extraction_table(report, self.display))
        yield Section(
            Where.PAGE,
            Heading("Runs", "The runs behind each mean", whose),
            lambda: self._page.runs(),
        )
        yield Section(Where.PAGE, Heading("Scores", "Scores", whose), lambda: self._page.scores())
        yield Heading("Other figures", "Other figures", whose)
        yield Section(Where.PAGE, lambda: self._page.other_figures())
        yield Section(Where.NOTEBOOK, lambda: self._page.notebook_figures())

    @cached_property
    def _page(self) -> "ReportPage":
        # Imported late, so that a command which writes no page starts sooner.
        from classwise._render.html.report import ReportPage

        return ReportPage(self.result, self.display)

    def _class_name(self, code: int) -> Iterator[Content]:
        selection = self.result.selection
        title = f"{self.result.classes.names[code]} against the rest"
        usual = map(selection.leading, ("recall", "precision", "f1"))
        measures = [*usual, *(selection.per_class if selection.is_named else ())]
        yield Section(Where.PLAIN, Facts([title], "strong"))
        yield Section(
            Where.BRIEF,
            Facts([title, *self._key()], "strong"),
            lambda: Facts(self._figures(measures, code)),
        )

    def _class_figures(self, code: int) -> Iterator[Content]:
        report = self.result
        if tables.has_matrix(report):
            yield self._worked_out(code)
        others = (m for m in report.selection.per_class if m.unaliased.name not in _WORKED_OUT)
        yield Facts(self._figures(others, code))

    def _class_findings(self, code: int) -> list[Finding]:
        report, name = self.result, self.result.classes.names[code]
        concerning = [
            about_class(report, each, code) if name in each.classes else each
            for each in report.findings
            if name in each.classes or not each.classes or each in report.about_input
            if each.code != "group-differs"
        ]
        of_groups = group_findings(report, tables.group_columns(report, code)[0])
        return list(in_order([*concerning, *unaccepted(of_groups, report.settings)]))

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

    @property
    def _level(self) -> str:
        return legend(self.result.level)

    def _key(self) -> list[str]:
        """Describe the figures and intervals for the brief form, which has no description."""
        report = self.result
        interval = tables.interval_legend(report.level, report)
        return [*filter(None, [tables.recipe_name(report)]), interval]

    def _figures(self, measures: Iterable[Measure], code: int = 0) -> list[str]:
        found = {each.title: self.result.estimate(each, code) for each in measures}
        return [
            f"{sentence(title)} {Figure.of(each)}"
            + (f" sd {decimal(each.sd)}" if each.sd >= 0 else "")
            for title, each in found.items()
        ]
