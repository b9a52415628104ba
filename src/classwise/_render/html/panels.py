"""One class against the rest: its 2 x 2, its arithmetic, its curves and its confusions."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from classwise._common.arrays import Ints
from classwise._common.words import amount, counted, sentence
from classwise._render.blocks import Display, Notices
from classwise._render.cells import ClassName, Figure
from classwise._render.curves import weakest_curves
from classwise._render.html.charts import Chart, Charts, curve_charts, reliability_chart
from classwise._render.html.heatmap import class_matrix, id_list
from classwise._render.html.parts import Bar, Bars, ClassPanel, Step, page_cell
from classwise._render.tables import class_name, has_matrix, has_single_answers
from classwise._results.confusions import advice, workings
from classwise._results.figures import Finding
from classwise._results.naming import about_class
from classwise._results.report import Place, Report

_BARS = 5
# The limit, over all panels, on the bars that are folded under the largest ones.
_MOST_FOLDED_BARS = 20_000
_IDS_IN_BAR = 3
# With more classes than this, only some panels have a calibration curve.
_MOST_CALIBRATIONS = 30
_SIDES = {"actual": "Its rows are mistaken for", "predicted": "Mistaken for it"}
# With several labels a row, a label can be missed or added without another being involved.
_SET_SIDES = {"actual": "Labels given in its place", "predicted": "Labels that it replaced"}


@dataclass
class PanelMaker:
    report: Report
    display: Display
    # The classes that have a panel to link to.
    links: Container[int] = ()
    examples: Mapping[Place, Sequence[str]] = field(default_factory=dict)

    def places(self, code: int) -> list[Place]:
        """The cells that a class's panel shows."""
        return [place for side in _SIDES for place in self._largest(side, code, _BARS)]

    def panel(self, code: int, points: int) -> ClassPanel:
        """`points` is the most that a curve may have."""
        report, name = self.report, self.report.classes.names[code]
        is_counted = has_matrix(report)
        sides = _SET_SIDES if report.selection.is_multilabel else _SIDES
        charts = curve_charts(report, [code] if code in self._with_curves else [], points)
        return ClassPanel(
            code,
            name,
            Notices([about_class(report, x, code) for x, names in self._findings if name in names]),
            class_matrix(report, code, self.display) if is_counted else None,
            self._steps(code),
            {title: self._bars(side, code) for side, title in sides.items() if is_counted},
            Charts([*charts, *self._calibrations.get(code, ())]),
            advice(report, code) if is_counted else "",
        )

    def _steps(self, code: int) -> list[Step]:
        report = self.report
        worked = workings(report, code) if has_matrix(report) else []
        steps = {each.title: (each.arithmetic, each.estimate, each.words) for each in worked}
        for each in report.selection.per_class:
            if report.selection.can_give(each):
                steps.setdefault(sentence(each.title), ("", report.estimate(each, code), ""))
        return [
            Step(title, sum_, page_cell(Figure.of(e)), f"{sentence(e.note)}." if e.note else words)
            for title, (sum_, e, words) in steps.items()
        ]

    def _bars(self, side: str, code: int) -> Bars:
        report, counts = self.report, self.report.counts
        room = max(1, _MOST_FOLDED_BARS // (2 * len(report.real_classes)))
        sizes = self._largest(side, code, _BARS + min(room, 100))
        whole, bars = max(counts.fn[code], counts.fp[code]), list[Bar]()
        for place, size in sizes.items():
            name = class_name(report, place[side == "actual"], self.links)
            ids = id_list(self.examples.get(place, ())[:_IDS_IN_BAR]) * (len(bars) < _BARS)
            bars.append(Bar(name, amount(size), round(100 * size / whole) if whole else 0, ids))
        total = (counts.fn if side == "actual" else counts.fp)[code]
        if total and not bars:
            how = "left out" if side == "actual" else "added"
            name = ClassName(f"none in particular: it was just {how}")
            bars.append(Bar(name, amount(total), round(100 * total / whole), ""))
        _, starts = self._sorted_mistakes[side]
        count, more, left_out = starts[code + 1] - starts[code], "", ""
        if count > _BARS:
            more = f"{count - _BARS:,} more"
        if more and has_single_answers(report):
            rest = round(total - sum(list(sizes.values())[:_BARS]), 9)
            more += (
                f", with {f'weight {amount(rest)}' if report.weighted else counted(rest, 'row')}"
            )
        if count > len(bars):
            left_out = f"The other {count - len(bars):,} have at most {bars[-1].amount} each."
        return Bars(bars[:_BARS], more, bars[_BARS:], left_out)

    def _largest(self, side: str, code: int, most: int) -> dict[Place, float]:
        order, starts = self._sorted_mistakes[side]
        cells = self.report.confusion.matrix_cells[order[starts[code] : starts[code + 1]][:most]]
        places = zip(cells.keys["actual"].tolist(), cells.keys["predicted"].tolist(), strict=True)
        return dict(zip(places, cells.weight.tolist(), strict=True))

    @cached_property
    def _sorted_mistakes(self) -> Mapping[str, tuple[Ints, Ints]]:
        """For each side, the wrong cells by class and falling size, and where each class starts.

        One sort serves a thousand panels, where searching the cells for each would take seconds.
        """
        cells, found = self.report.confusion.matrix_cells, {}
        (wrong,) = np.nonzero(cells.keys["actual"] != cells.keys["predicted"])
        for side in _SIDES:
            order = wrong[np.lexsort((-cells.weight[wrong], cells.keys[side][wrong]))]
            codes = np.arange(len(self.report.classes) + 1)
            found[side] = order, np.searchsorted(cells.keys[side][order], codes)
        return found

    @cached_property
    def _findings(self) -> list[tuple[Finding, frozenset[str]]]:
        return [(each, frozenset(each.classes)) for each in self.report.findings]

    @cached_property
    def _calibrations(self) -> Mapping[int, list[Chart]]:
        """The curves of the class in focus, of those found miscalibrated, and of the weakest."""
        report, names, focus = self.report, self.report.classes.names, self.display.focus
        if report.curves is None or report.settings.score_kind in (None, "raw"):
            return {}
        off = {
            name for x in report.findings if x.code == "miscalibrated-class" for name in x.classes
        }
        codes = weakest_curves(report, "auc", len(names))
        codes.sort(key=lambda code: (code != focus, names[code] not in off))
        codes = codes[:_MOST_CALIBRATIONS]
        return {
            code: [reliability_chart(report, bins, "Calibration", names[code])]
            for code, bins in zip(codes, report.curves.calibrations(codes), strict=True)
        }

    @cached_property
    def _with_curves(self) -> frozenset[int]:
        return frozenset(weakest_curves(self.report, "auc", len(self.report.classes)))
