"""Gain and decision curves: an operating point at each of many targets, with its band."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from classwise._common.arrays import Floats
from classwise._common.errors import InputError
from classwise._metrics.catalogue import measure
from classwise._render.cells import level_name
from classwise._render.curves import class_colour, class_dashes
from classwise._render.plots.estimates import ShownClasses, chosen
from classwise._render.plots.panel import Panel, unit_square
from classwise._render.plots.scores import SIDE, curve_legend, curves_to_show, diagonal
from classwise._render.plots.typography import QUIET, entitle
from classwise._results.report import Report

# Both are finer at the start, where the curves of a rare class bend.
_SHARES = np.r_[0.2, 0.5, 1:10, 10:30:2, 30:101:5] / 100
_PROBABILITIES = np.r_[1:10, 10:30:2, 30:96:5] / 100


def gain(report: Report, asked: Sequence[int] | None = None) -> Panel:
    choice, curves = _curves(report, "recall_at_top", _SHARES, asked)
    shares, curves = np.append(0, _SHARES), np.pad(curves, [(0, 0), (0, 0), (1, 0)])

    def draw(ax: Axes) -> None:
        handles = [*_bands(ax, choice, shares, curves), diagonal(ax, "chance")]
        unit_square(ax, "Share of rows, highest scores first", "Share of the class found (recall)")
        entitle(ax, f"Gain, with {level_name(report.level)} at each point", choice.note)
        curve_legend(ax, handles, "lower right")

    return Panel(SIDE, SIDE, draw, legend_aside=True)


def decision(report: Report, asked: Sequence[int] | None = None) -> Panel:
    choice, curves = _curves(report, "net_benefit", _PROBABILITIES, asked)
    shares = report.values(measure("share")).value[list(choice.codes)]
    top = float(max(shares.max(), np.nanmax(curves)))

    def draw(ax: Axes) -> None:
        handles, odds = (
            _bands(ax, choice, _PROBABILITIES, curves),
            _PROBABILITIES / (1 - _PROBABILITIES),
        )
        for code, share in zip(choice.codes, shares, strict=True):
            everyone = share - (1 - share) * odds
            ax.plot(_PROBABILITIES, everyone, "--", color=class_colour(code), linewidth=0.8)
        handles += [
            Line2D([], [], linestyle="--", color=QUIET, linewidth=0.8, label="flag every row"),
            ax.axhline(0, linestyle=":", color=QUIET, linewidth=1, label="flag none"),
        ]
        unit_square(ax, "Probability from which a row is flagged", "Net benefit per row")
        ax.set_ylim(-0.25 * top, 1.05 * top)
        entitle(ax, f"Net benefit, with {level_name(report.level)} at each point", choice.note)
        curve_legend(ax, handles, "upper right")

    return Panel(SIDE, SIDE, draw, legend_aside=True)


def _curves(
    report: Report, stem: str, targets: Floats, asked: Sequence[int] | None
) -> tuple[ShownClasses, Floats]:
    """The classes to show, and for each its values, lower bounds and upper bounds."""
    _, choice = curves_to_show(report, "auc", asked)
    if asked is None and report.positive is not None:
        code = report.classes.code(report.positive)
        choice = ShownClasses([code], chosen(report, [code]).names, "")
    points = [measure(f"{stem}_{target:g}") for target in targets]
    first = report.values(points[0])
    for code, name in zip(choice.codes, choice.names, strict=True):
        if np.isnan(first.value[code]):
            raise InputError(f"There is no such curve for class {name}: {first.notes[code]}.")
    if report.analysis is not None:
        report.analysis.prepare(points)
    table = [(report.values(x).value, report.bounds(x).low, report.bounds(x).high) for x in points]
    return choice, np.transpose(table)[list(choice.codes)]


def _bands(ax: Axes, choice: ShownClasses, targets: Floats, curves: Floats) -> list[Line2D]:
    lines = []
    for code, name, (value, low, high) in zip(choice.codes, choice.names, curves, strict=True):
        ax.fill_between(targets, low, high, color=class_colour(code), alpha=0.18, linewidth=0)
        lines += ax.plot(targets, value, color=class_colour(code), label=name)
        lines[-1].set_dashes(class_dashes(code, choice.codes))
    return lines
