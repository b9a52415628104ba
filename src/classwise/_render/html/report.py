"""The parts of a report that only HTML can show: tiles, linked tables, heatmaps and charts."""

from collections.abc import Container, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from classwise._common.words import amount, counted, sentence
from classwise._metrics.registry import Measure
from classwise._render import tables
from classwise._render.blocks import Display, Paragraph, TableBlock
from classwise._render.cells import Cell, Figure, decimal
from classwise._render.curves import weakest_curves
from classwise._render.html.charts import Charts, calibration_chart, curve_charts
from classwise._render.html.heatmap import matrix, shown_axes
from classwise._render.html.panels import PanelMaker
from classwise._render.html.parts import (
    ClassPanels,
    Folded,
    Link,
    Linked,
    PagePart,
    Tile,
    Tiles,
    page_cell,
)
from classwise._render.tables import MOST_SHOWN, groups_table, matrix_table
from classwise._results.confusions import weakest_first
from classwise._results.naming import named, on_average
from classwise._results.report import Report, unanswered

# Without --all, the class table stops at this many figures: 1,000 classes with scores fit.
_MOST_FIGURES = 6_000
_MATRIX_CLASSES, _MATRIX_CLASSES_ON_REQUEST = 30, 120
# So many class panels are written out, for readers with scripts off. The others are compressed.
_PLAIN_PANELS = 20
_PANELS_WITH_IDS = 100
_MOST_GROUPS, _MOST_GROUP_ROWS = 30, 450
_MOST_NAMED = 6
_IDS_IN_CELL = 5
_CURVES_TOGETHER = 10
_FINE_POINTS, _COARSE_POINTS = 120, 24


@dataclass
class ReportPage:
    """The parts of a page or a notebook's cell. Nothing is computed until used."""

    report: Report
    display: Display

    def headline(self) -> list[PagePart]:
        return [*_spread_of_runs(self.report), Tiles(_headline_tiles(self.report))]

    def other_figures(self) -> list[PagePart]:
        parts: list[PagePart] = []
        for table in tables.overall_table(self.report):
            tiles = [Tile(sentence(str(title)), page_cell(cell)) for title, cell in table.rows]
            parts += [Tiles(tiles, is_small=True), *(Paragraph(x, "quiet") for x in table.notes)]
        return parts

    def notebook_figures(self) -> Folded:
        return Folded("Other figures", self.other_figures())

    def notebook_panel(self, code: int) -> PagePart:
        return PanelMaker(self.report, self.display).panel(code, _FINE_POINTS)

    def notebook_classes(self) -> TableBlock:
        codes, title = self._tabled, ""
        if len(codes) > MOST_SHOWN:
            title = f"The 10 weakest of {len(codes):,} classes"
            codes = weakest_first(self.report)[:10].tolist()
        return _class_table(self.report, self.display, codes, title)

    def notebook_matrix(self) -> PagePart:
        report = self.report
        if len(report.classes) <= MOST_SHOWN and tables.has_single_answers(report):
            return matrix(report, shown_axes(report, MOST_SHOWN), self.display, {})
        return matrix_table(report, self.display)

    def class_panels(self) -> ClassPanels:
        plain, packed = self._listed[:_PLAIN_PANELS], self._listed[_PLAIN_PANELS:]
        points = _FINE_POINTS if len(packed) < _PANELS_WITH_IDS else _COARSE_POINTS
        panels = [self._maker.panel(code, _FINE_POINTS) for code in plain]
        return ClassPanels(panels, packed, lambda code: self._maker.panel(code, points))

    @cached_property
    def _tabled(self) -> list[int]:
        return tables.tabled_classes(self.report, self.display)

    @cached_property
    def _links(self) -> frozenset[int]:
        return frozenset(self._listed)

    @cached_property
    def _axes(self) -> tuple[list[int], list[int]]:
        most = _MATRIX_CLASSES_ON_REQUEST if self.display.all else _MATRIX_CLASSES
        return shown_axes(self.report, most)

    @cached_property
    def _maker(self) -> PanelMaker:
        """One pass over the rows finds the example ids for both the panels and the matrix."""
        maker, (actual, predicted) = PanelMaker(self.report, self.display, self._links), self._axes
        places = [place for code in self._listed[:_PANELS_WITH_IDS] for place in maker.places(code)]
        places += [(row, column) for row in actual for column in predicted]
        maker.examples = self.report.example_ids(places, _IDS_IN_CELL)
        return maker

    @cached_property
    def _listed(self) -> list[int]:
        """The classes of the table, weakest first, after the one that was asked about."""
        report, display, tabled = self.report, self.display, set(self._tabled)
        first = [] if display.focus is None else [display.focus]
        codes = [code for code in weakest_first(report).tolist() if code in tabled]
        columns = max(3, sum(map(len, tables.shown_measures(report, Display()))))
        return list(dict.fromkeys(first + codes))[
            : None if display.all else _MOST_FIGURES // columns
        ]

    def classes(self) -> list[PagePart]:
        listed, size, title = self._listed, len(self._tabled), ""
        if len(listed) < size:
            title = f"The {len(listed):,} weakest of {size:,} classes"
        elif size > MOST_SHOWN:
            title = f"{size:,} classes, weakest first"
        codes = listed if title else sorted(listed)
        return [_class_table(self.report, self.display, codes, title, self._links)]

    def matrix(self) -> Iterator[PagePart]:
        report, size = self.report, len(self.report.classes)
        if not tables.has_single_answers(report):
            yield from tables.outcomes_table(report, self.display, self._links)
            yield matrix_table(report, Display(), self._links)
            return
        shown = sum(code < size for code in self._axes[1])
        if shown < size:
            text = f"The matrix shows {shown} of {size:,} labels, chosen by the largest mistakes."
            yield Paragraph(text, "quiet")
        yield matrix(report, self._axes, self.display, self._maker.examples)
        if size > MOST_SHOWN:
            yield tables.mistakes_table(report, Display(), self._links)

    def groups(self) -> Iterator[PagePart]:
        report, display = self.report, self.display
        if not _usual(report):
            yield groups_table(report, display)
            return
        table = groups_table(report, display, _MOST_GROUPS)
        names = [str(row[0]) for row in table.rows]
        yield replace(
            table,
            rows=[[Link(names[at], f"group-{at}"), *row[1:]] for at, row in enumerate(table.rows)],
            notes=[*table.notes, "Choose a group to see its classes."],
        )
        most = None if display.all else _MOST_GROUP_ROWS // len(names)
        for at, name in enumerate(names):
            group = report.groups[name]
            title = f"Only the {counted(group.rows, 'row')} where {table.header[0]} is {name}"
            yield Linked(f"group-{at}", title, [self._group_classes(group, most)])

    def _group_classes(self, group: Report, most: int | None) -> TableBlock:
        """Show a group's classes, each beside its recall on all rows for comparison."""
        whole, size = self.report, np.count_nonzero(group.counts.support)
        # Ordered by F1, the list would lead with the classes whose only row was missed.
        codes = np.lexsort((-group.counts.support, -group.counts.fn))[:size][:most].tolist()
        title = f"The {len(codes):,} of its {size:,} classes with the most misses"
        title = title if len(codes) < size else "Its classes, most misses first"
        of = whole.selection.leading("recall")
        table = tables.class_table(
            group, sorted(_usual(group), key=lambda x: x != of), codes, title
        )
        rows = []
        for name, count, own, *others in table.rows:
            value = whole.estimate(of, whole.classes.codes[str(name)]).value
            overall = Figure(value, decimals=own.decimals if isinstance(own, Figure) else 2)
            rows.append([name, count, own, overall, *others])
        header = [*table.header[:3], "in all groups", *table.header[3:]]
        return replace(table, header=header, rows=rows, totals=(), align=table.align + "<")

    def runs(self) -> Iterator[PagePart]:
        report, runs = self.report, self.report.runs
        if len(runs) < 2:
            return
        measures = tables.brief_measures(report.selection)

        def row(name: str, of: Report) -> list[Cell]:
            return [name, *(Figure.of(of.estimate(each)) for each in measures)]

        sds: list[Cell] = ["sd", *(Figure(report.estimate(each).sd) for each in measures)]
        yield TableBlock(
            ["run", *(each.title for each in measures)],
            [row(name, run) for name, run in runs.items()],
            totals=[row("mean", report), sds],
            notes=["A run's interval is for that trained model, and the mean's is for the recipe."],
        )
        of = report.selection.leading("recall")
        values = np.array([run.values(of).value for run in runs.values()])
        columns = report.sd(of), np.fmin.reduce(values), np.fmax.reduce(values)
        codes = sorted(self._listed, key=lambda code: -np.nan_to_num(columns[0][code]))
        rows: list[list[Cell]] = [
            [
                tables.class_name(report, code, self._links),
                Figure.of(report.estimate(of, code)),
                *(Figure(float(each[code])) for each in columns),
            ]
            for code in codes[: None if self.display.all else MOST_SHOWN]
        ]
        header = ["class", of.title, "sd", "lowest run", "highest run"]
        yield TableBlock(header, rows, "The classes that swing most")

    def scores(self) -> Iterator[PagePart]:
        report = self.report
        weakest = weakest_curves(report, "auc", len(report.classes))
        if len(weakest) > _CURVES_TOGETHER:
            text = (
                f"The curves are those of the 5 classes with the lowest AUC, of {len(weakest):,}."
            )
            yield Paragraph(text, "quiet")
        codes = sorted(weakest[:5] if len(weakest) > _CURVES_TOGETHER else weakest)
        if charts := [*curve_charts(report, codes, _FINE_POINTS), *calibration_chart(report)]:
            yield Charts(charts)
        if report.reliability is not None:
            yield Folded(
                "Calibration as a table", [replace(tables.reliability_table(report), title="")]
            )


def _class_table(
    report: Report, display: Display, codes: list[int], title: str, links: Container[int] = ()
) -> TableBlock:
    measures = [each for some in tables.shown_measures(report, display) for each in some]
    return tables.class_table(report, measures or _usual(report), codes, title, links=links)


def _usual(report: Report) -> list[Measure]:
    usual = map(report.selection.leading, ("precision", "recall", "f1"))
    return [each for each in dict.fromkeys(usual) if report.selection.can_give(each)]


def _spread_of_runs(report: Report) -> Iterator[Paragraph]:
    """Say how far the runs lie apart, which their mean hides."""
    ranges = []
    for of in report.selection.headline if len(report.runs) > 1 else ():
        values = [run.estimate(of).value for run in report.runs.values()]
        if np.isfinite(values).all():
            ranges.append(f"{of.title} from {decimal(min(values))} to {decimal(max(values))}")
    if ranges:
        luck = "split and the seed matter" if report.is_cross_validated else "seed matters"
        spans = " and in ".join(ranges)
        yield Paragraph(f"How much the {luck}: the {len(report.runs):,} runs range in {spans}.")


def _headline_tiles(report: Report) -> list[Tile]:
    """What was asked about comes first: the cost, a threshold's errors, or the answered rows."""
    selection, words = report.selection, _counts_in_words(report)
    positive = tables.positive_code(report, Display())
    usual = [*selection.answering, *selection.headline]
    asked = [x for x in tables.brief_measures(selection) if x not in usual][:_MOST_NAMED]
    tiles = [_tile(report, x, x.title, words.get(x.name, "")) for x in (*usual, *asked)]
    if positive is None:
        return [*tiles, *_weakest_tile(report)]
    whose = dict.fromkeys(("recall", "precision"), f"{named(report.classes, positive)}: ")
    shares = [
        _tile(report, of, title, whose.get(of.name, "") + _or_population(report, counts), positive)
        for of, title, counts in tables.positive_shares(report, positive)
    ]
    return [*tiles, *shares] if selection.has_costs else [*shares, *tiles]


def _counts_in_words(report: Report) -> dict[str, str]:
    """Return the counts behind each headline figure, keyed by the figure's name."""
    if not tables.has_matrix(report):
        return {}
    first = "subset_accuracy" if report.selection.is_multilabel else "accuracy"
    hits, total = report.counts.tp.sum(), report.counts.total
    answered = total - unanswered(report.confusion).sum()
    right = f"{amount(hits)} of {amount(total)} right"
    if not tables.has_single_answers(report):
        hits = round(report.estimate("accuracy").value * total, 6)
        right = f"{amount(hits)} of {amount(total)} right in every label"
    right = _or_population(report, right)
    return {
        first: right + ("; no answer counts as wrong" if answered < total else ""),
        "macro_f1": "every class counts the same",
        "cost": tables.constant_cost(report) if report.selection.has_costs else "",
        "answer_rate": _or_population(report, f"{amount(answered)} of {amount(total)} answered"),
        "answered_accuracy": _or_population(
            report, f"{amount(hits)} of {amount(answered)} answers right"
        ),
    }


def _weakest_tile(report: Report) -> Iterator[Tile]:
    counts = report.counts
    if tables.has_matrix(report) and (counts.fn.any() or counts.fp.any()):
        code = int(weakest_first(report)[0])
        causes = [f"{amount(counts.tp[code])} of {amount(counts.support[code])} found"]
        if alarms := counts.fp[code]:
            # The larger of the two kinds of mistake comes first.
            at = 0 if alarms > counts.fn[code] else 1
            causes.insert(at, f"{amount(alarms)} false alarm{'' if alarms == 1 else 's'}")
        found = _or_population(report, ", ".join(causes))
        if report.is_restated:
            found = f"rests on {counted(report.confusion.row_counts.support[code], 'row')}"
        f1 = report.selection.leading("f1")
        yield _tile(report, f1, "lowest F1", f"{named(report.classes, code)}: {found}", code)


def _or_population(report: Report, counts: str) -> str:
    """Reweighted counts are not observed rows, so the population is named in their place."""
    if report.is_restated:
        return tables.population_name(report)
    return counts + (" by weight" if report.weighted else "") + on_average(report)


def _tile(report: Report, of: Measure, title: str, words: str, code: int = 0) -> Tile:
    estimate = report.estimate(of, code)
    words = words or ("" if of.metric.better == "higher" else f"{of.metric.better} is better")
    said = (
        words,
        f"sd {decimal(estimate.sd)} between runs" if estimate.sd >= 0 else "",
        estimate.note,
    )
    return Tile(sentence(title), page_cell(Figure.of(estimate)), "; ".join(filter(None, said)))
