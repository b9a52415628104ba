"""A report's parts: the verdict, then the classes, the matrix, the scores and the groups."""

from collections.abc import Container, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from classwise._common.words import counted, sentence
from classwise._metrics.registry import Measure
from classwise._render import tables
from classwise._render.blocks import Display, Facts, Notices, Paragraph, TableBlock, doubts_first
from classwise._render.cells import Cell, Figure, level_name
from classwise._render.curves import weakest_curves
from classwise._render.html.charts import Charts, calibration_chart, curve_charts
from classwise._render.html.headline import headline_tiles
from classwise._render.html.heatmap import matrix, shown_axes
from classwise._render.html.panels import PanelMaker
from classwise._render.html.parts import (
    ClassPanel,
    ClassPanels,
    Folded,
    Link,
    Linked,
    PagePart,
    Section,
    Tile,
    Tiles,
    page_cell,
)
from classwise._render.tables import MOST_SHOWN, groups_table, has_matrix, matrix_table
from classwise._results.confusions import weakest_first
from classwise._results.report import Report

# Without --all, the class table stops at this many figures: 1,000 classes with scores fit.
_MOST_FIGURES = 6_000
_MATRIX_CLASSES, _MATRIX_CLASSES_ON_REQUEST = 30, 120
# ClassPanels that are written out, and so can be read with scripts off. The others are packed.
_PLAIN_PANELS = 20
_PANELS_WITH_IDS = 100
_MOST_GROUPS, _MOST_GROUP_ROWS = 30, 450
_IDS_IN_CELL = 5
_CURVES_TOGETHER = 10
_FINE_POINTS, _COARSE_POINTS = 120, 24


def verdict_parts(report: Report, display: Display) -> list[PagePart]:
    tiles = Tiles(headline_tiles(report))
    return doubts_first([*_heading(report, display), tiles, Notices(report.findings)])


def compact_parts(report: Report, display: Display) -> list[PagePart]:
    """For a notebook."""
    runs = tables.runs_table(report, display)
    if display.focus is not None:
        panel = PanelMaker(report, display).panel(display.focus, _FINE_POINTS)
        return [*_heading(report, display), panel, *runs, *_groups(report, display)]
    parts = [*verdict_parts(report, display), *runs, *_groups(report, display)]
    codes, title = tables.tabled_classes(report, display), ""
    if len(codes) > MOST_SHOWN:
        title = f"The 10 weakest of {len(codes):,} classes"
        codes = weakest_first(report)[:10].tolist()
    parts.append(_class_table(report, display, codes, title))
    parts += tables.outcomes_table(report, display)
    if has_matrix(report):
        parts.append(
            matrix(report, shown_axes(report, MOST_SHOWN), display, {})
            if len(report.classes) <= MOST_SHOWN and report.classes.sets is None
            else matrix_table(report, display)
        )
    return [*parts, Folded("Other figures", _other_figures(report))]


class ReportSections:
    def __init__(self, report: Report, display: Display) -> None:
        self.report, self._display = report, display
        self._tabled = tables.tabled_classes(report, display)
        most = _MATRIX_CLASSES_ON_REQUEST if display.all else _MATRIX_CLASSES
        self._axes = actual, predicted = shown_axes(report, most)
        self._links = frozenset(self._listed)
        self._maker = maker = PanelMaker(report, display, self._links)
        places = [place for code in self._listed[:_PANELS_WITH_IDS] for place in maker.places(code)]
        places += [(row, column) for row in actual for column in predicted]
        maker.examples = report.example_ids(places, _IDS_IN_CELL)

    def sections(self) -> list[Section]:
        report, display = self.report, self._display
        plain = [self._maker.panel(code, _FINE_POINTS) for code in self._listed[:_PLAIN_PANELS]]
        one = Section("One class", "One class against the rest", [ClassPanels(plain)])
        groups = Section("Groups", "Group by group", list(self._groups()))
        others = [
            Section("Classes", "Class by class", self._classes()),
            Section(
                "Mistakes" if report.classes.sets else "Matrix",
                "What is mistaken for what",
                list(self._matrix()),
            ),
        ]
        ordered = [groups, *others, one] if display.focus is None else [one, groups, *others]
        answers = list(tables.extraction_table(report, display))
        ordered.append(Section("Answers", "Answers inside sentences", answers))
        ordered.append(Section("Runs", "The runs behind each mean", list(self._runs())))
        ordered.append(Section("Scores", "Scores", list(self._scores())))
        ordered.append(Section("Other figures", "Other figures", _other_figures(report)))
        return [each for each in ordered if each.parts]

    @property
    def packed_count(self) -> int:
        return len(self._listed[_PLAIN_PANELS:])

    def packed_panels(self) -> Iterator[ClassPanel]:
        """Those that `sections` leaves out, weakest first."""
        points = _FINE_POINTS if self.packed_count < _PANELS_WITH_IDS else _COARSE_POINTS
        return (self._maker.panel(code, points) for code in self._listed[_PLAIN_PANELS:])

    @cached_property
    def _listed(self) -> list[int]:
        """The classes of the table, weakest first, after the one that was asked about."""
        report, display, tabled = self.report, self._display, set(self._tabled)
        first = [] if display.focus is None else [display.focus]
        codes = [code for code in weakest_first(report).tolist() if code in tabled]
        columns = max(3, sum(map(len, tables.shown_measures(report, Display()))))
        return list(dict.fromkeys(first + codes))[
            : None if display.all else _MOST_FIGURES // columns
        ]

    def _classes(self) -> list[PagePart]:
        listed, size, title = self._listed, len(self._tabled), ""
        if len(listed) < size:
            title = f"The {len(listed):,} weakest of {size:,} classes"
        elif size > MOST_SHOWN:
            title = f"{size:,} classes, weakest first"
        codes = listed if title else sorted(listed)
        return [_class_table(self.report, self._display, codes, title, self._links)]

    def _matrix(self) -> Iterator[PagePart]:
        report, size = self.report, len(self.report.classes)
        if not has_matrix(report):
            return
        if report.classes.sets is not None:
            yield from tables.outcomes_table(report, self._display, self._links)
            yield matrix_table(report, Display(), self._links)
            return
        shown = sum(code < size for code in self._axes[1])
        if shown < size:
            text = f"The matrix shows {shown} of {size:,} labels, chosen by the largest mistakes."
            yield Paragraph(text, "quiet")
        yield matrix(report, self._axes, self._display, self._maker.examples)
        if size > MOST_SHOWN:
            yield tables.mistakes_table(report, Display(), self._links)

    def _groups(self) -> Iterator[PagePart]:
        report, display = self.report, self._display
        if not (report.groups and _usual(report)):
            yield from _groups(report, display)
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
        """Beside each class's figures stands its recall on all rows, to hold them against."""
        whole, size = self.report, np.count_nonzero(group.counts.support)
        codes = weakest_first(group)[:size][:most].tolist()
        title = f"The {len(codes):,} weakest of its {size:,} classes"
        title = title if len(codes) < size else "Its classes, weakest first"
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

    def _runs(self) -> Iterator[PagePart]:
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
            for code in codes[: None if self._display.all else MOST_SHOWN]
        ]
        header = ["class", of.title, "sd", "lowest run", "highest run"]
        yield TableBlock(header, rows, "The classes that swing most")

    def _scores(self) -> Iterator[PagePart]:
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


def _heading(report: Report, display: Display) -> list[PagePart]:
    facts = [*tables.description(report, display), f"[ ] {level_name(report.level)}"]
    return [Facts(facts, "quiet"), tables.remarks(report)]


def _class_table(
    report: Report, display: Display, codes: list[int], title: str, links: Container[int] = ()
) -> TableBlock:
    measures = [each for some in tables.shown_measures(report, display) for each in some]
    return tables.class_table(report, measures or _usual(report), codes, title, links=links)


def _usual(report: Report) -> list[Measure]:
    usual = map(report.selection.leading, ("precision", "recall", "f1"))
    return [each for each in dict.fromkeys(usual) if report.selection.can_give(each)]


def _groups(report: Report, display: Display) -> list[PagePart]:
    return [groups_table(report, display)] if report.groups else []


def _other_figures(report: Report) -> list[PagePart]:
    parts: list[PagePart] = []
    for table in tables.overall_table(report):
        tiles = [Tile(sentence(str(title)), page_cell(cell)) for title, cell in table.rows]
        parts += [Tiles(tiles, is_small=True), *(Paragraph(note, "quiet") for note in table.notes)]
    return parts
