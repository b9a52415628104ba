"""Plots that need scores: ROC curves, precision-recall curves and calibration."""

from collections.abc import Callable, Sequence
from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from classwise._common.arrays import Floats
from classwise._common.errors import InputError, option
from classwise._render.cells import decimal, level_name
from classwise._render.curves import (
    calibration_axes,
    class_colour,
    class_dashes,
    stepped,
    thinned,
    weakest_curves,
)
from classwise._render.plots.estimates import ShownClasses, chosen
from classwise._render.plots.panel import Panel, add_legend, unit_square
from classwise._render.plots.typography import INK, QUIET, entitle
from classwise._results.report import Curves, Report

SIDE = 3.6
_MOST_CURVES, _CURVES_OF_MANY = 12, 8
_MOST_POINTS = 2_000
_LEGEND_ROWS = 18


def roc(report: Report, asked: Sequence[int] | None = None) -> Panel:
    scores, choice = curves_to_show(report, "auc", asked)
    curves = [scores.roc(code) for code in choice.codes]
    lines = _lines(report, choice, "auc", "AUC", [(c["fpr"], c["tpr"]) for c in curves])

    def draw(ax: Axes) -> None:
        handles = [*lines(ax), diagonal(ax, "chance")]
        unit_square(ax, "False positive rate", "True positive rate (recall)")
        entitle(ax, f"ROC, one against the rest{_macro(report, 'auc', 'AUC')}", choice.note)
        curve_legend(ax, handles, "lower right")

    return Panel(SIDE, SIDE, draw, legend_aside=True)


def precision_recall(report: Report, asked: Sequence[int] | None = None) -> Panel:
    metric = "average_precision"
    scores, choice = curves_to_show(report, metric, asked)
    curves = [scores.precision_recall(code) for code in choice.codes]
    steps = [stepped(each["recall"], each["precision"]) for each in curves]
    lines = _lines(report, choice, metric, "AP", steps)

    def draw(ax: Axes) -> None:
        handles = lines(ax)
        unit_square(ax, "Recall", "Precision")
        entitle(ax, f"Precision and recall{_macro(report, metric, 'AP')}", choice.note)
        curve_legend(ax, handles, "lower left")

    return Panel(SIDE, SIDE, draw, legend_aside=True)


def calibration(report: Report) -> Panel:
    bins, ece = report.reliability, report.estimate("ece")
    if bins is None:
        raise InputError(f"There is no calibration to plot: {ece.note}.")
    score, outcome = calibration_axes(report)

    def draw(ax: Axes) -> None:
        shares, widths = bins["rows"] / bins["rows"].sum(), 0.9 * (bins["to"] - bins["from"])
        bars = ax.bar((bins["from"] + bins["to"]) / 2, shares, widths, color=QUIET, alpha=0.2)
        bars[0].set_label("share of the rows")
        ax.vlines(bins["confidence"], bins["low"], bins["high"], INK, linewidth=1, alpha=0.6)
        label = f"{outcome}, {level_name(report.level)}"
        dots = ax.plot(bins["confidence"], bins["accuracy"], "o", color=INK, ms=4.5, label=label)
        handles = [*dots, diagonal(ax, "perfect calibration"), bars[0]]
        unit_square(ax, *(x[0].upper() + x[1:] for x in (score, outcome)))
        entitle(ax, "Calibration" + ("" if np.isnan(ece.value) else f": ECE {decimal(ece.value)}"))
        add_legend(ax, handles, loc="best")

    return Panel(SIDE, SIDE, draw, legend_aside=True)


def class_calibration(report: Report, asked: Sequence[int]) -> Panel:
    scores, choice = curves_to_show(report, "auc", asked)
    curves = scores.calibrations(choice.codes)

    def curve(ax: Axes, code: int, name: str, bins: dict[str, Floats]) -> Line2D:
        label = f"{name} (ECE {decimal(report.estimate('class_ece', code).value)})"
        colour, probability = class_colour(code), bins["confidence"]
        ax.vlines(probability, bins["low"], bins["high"], colour, linewidth=1, alpha=0.45)
        (line,) = ax.plot(probability, bins["accuracy"], "o-", color=colour, ms=3.5, label=label)
        line.set_dashes(class_dashes(code, choice.codes))
        return line

    def draw(ax: Axes) -> None:
        lines = [curve(ax, *each) for each in zip(choice.codes, choice.names, curves, strict=True)]
        handles = [*lines, diagonal(ax, "perfect calibration")]
        unit_square(ax, "Probability of the class", "Actual rate")
        entitle(ax, "Calibration, one against the rest", f"bars: {level_name(report.level)}s")
        curve_legend(ax, handles, "best")

    return Panel(SIDE, SIDE, draw, legend_aside=True)


def curves_to_show(
    report: Report, metric: str, asked: Sequence[int] | None
) -> tuple[Curves, ShownClasses]:
    if report.curves is None and report.settings.score_kind:
        if report.recipe and report.only_run is None:
            report.with_rows("A curve")  # Refuses, and says how to choose a run.
        raise InputError(
            "Curves need the scores, which a loaded report and one made with "
            "keep_rows=False do not hold. Evaluate the predictions again."
        )
    if report.curves is None or not report.settings.score_kind:
        raise InputError(f"Curves need a score for each class. Pass {option('scores')}.")
    if asked is not None:
        return report.curves, chosen(report, asked)
    codes = weakest_curves(report, metric, _MOST_CURVES + 1)
    if not codes:
        raise InputError(f"No class has a curve: {report.estimate('auc').note}.")
    if len(codes) > _MOST_CURVES:
        return report.curves, chosen(report, codes[:_CURVES_OF_MANY], "weakest")
    return report.curves, chosen(report, sorted(codes))


def _lines(
    report: Report,
    choice: ShownClasses,
    metric: str,
    abbreviation: str,
    points: Sequence[tuple[Floats, Floats]],
) -> Callable[[Axes], list[Line2D]]:
    def line(ax: Axes, code: int, name: str, xy: tuple[Floats, Floats]) -> Line2D:
        label = f"{name} ({abbreviation} {decimal(report.estimate(metric, code).value)})"
        (drawn,) = ax.plot(*thinned(*xy, _MOST_POINTS), color=class_colour(code), label=label)
        drawn.set_dashes(class_dashes(code, choice.codes))
        return drawn

    return lambda ax: [
        line(ax, *each) for each in zip(choice.codes, choice.names, points, strict=True)
    ]


def curve_legend(ax: Axes, lines: Sequence[Line2D], corner: str) -> None:
    # The samples are long enough to show a whole pattern of dashes.
    add_legend(ax, lines, ceil(len(lines) / _LEGEND_ROWS), loc=corner, handlelength=2.8)


def diagonal(ax: Axes, label: str) -> Line2D:
    return ax.plot([0, 1], [0, 1], ":", color=QUIET, linewidth=1, label=label, zorder=1)[0]


def _macro(report: Report, metric: str, abbreviation: str) -> str:
    value = report.estimate(f"macro_{metric}").value
    return "" if np.isnan(value) else f": macro {abbreviation} {decimal(value)}"
