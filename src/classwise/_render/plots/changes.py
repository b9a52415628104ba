"""What changed between two models, and what a tuned rule trades."""

import numpy as np
from matplotlib.axes import Axes

from classwise._common.errors import InputError
from classwise._metrics.catalogue import measure
from classwise._metrics.registry import Measure
from classwise._render.blocks import Display
from classwise._render.cells import decimal, level_name
from classwise._render.curves import class_colour
from classwise._render.plots.dots import DotRow, Dots
from classwise._render.plots.estimates import MOST_ROWS, ROWS_OF_MANY, chosen
from classwise._render.plots.panel import Panel, add_legend, unit_square
from classwise._render.plots.typography import ALARM, INK, QUIET, entitle, literal, short_names
from classwise._results.comparison import PairComparison
from classwise._results.figures import Difference
from classwise._results.naming import at_mix
from classwise._results.tuning import Tuned

_VERDICT_COLOURS = {"better": INK, "worse": ALARM, "same": QUIET, "unclear": QUIET}
_OVERALL = ("accuracy", "macro_precision", "macro_recall", "macro_f1", "mcc", "macro_auc")


def changes(comparison: PairComparison, display: Display, of: Measure, basis: str = "") -> Panel:
    with_rows = np.flatnonzero(comparison.baseline.counts.support).tolist()
    found = {code: comparison.difference(of, code) for code in with_rows}
    if all(np.isnan(each.value) for each in found.values()):
        raise InputError(f"There is no change in {of.title} to plot: {found[with_rows[0]].note}.")
    codes = with_rows
    if len(codes) > MOST_ROWS:
        clearest = comparison.clearest_changes(of)[:ROWS_OF_MANY]
        codes = sorted(clearest, key=lambda code: found[code].value)
    choice = chosen(comparison.baseline, codes, "clearest changes")
    rows = [_row(name, found[code]) for code, name in zip(codes, choice.names, strict=True)]
    title = f"Change in {of.title}{basis}", _sides(comparison, display), choice.note
    across = f"{level_name(comparison.level)}; verdicts are Holm-corrected"
    return Dots(rows, title, across, reference=0).panel


def overall_changes(comparison: PairComparison, display: Display, basis: str = "") -> Panel:
    # As measured, a figure would move with the class mix and seem to clash with the verdict.
    words = at_mix(comparison, measure("accuracy"))
    shown = comparison.selection.headline if words else map(measure, _OVERALL)
    change = comparison.at_same_mix if words else comparison.difference
    found = {each.title: change(each) for each in shown}
    rows = [_row(title, each) for title, each in found.items() if not np.isnan(each.value)]
    title = f"Change overall{words}{basis}", _sides(comparison, display)
    return Dots(rows, title, level_name(comparison.level), reference=0).panel


def trade_off(tuned: Tuned) -> Panel:
    trade = tuned.trade_off
    if trade is None:
        raise InputError("A trade-off is plotted for a goal about one class, such as its recall.")
    columns, (name,) = trade.columns, short_names([trade.name])
    colour = class_colour(tuned.comparison.classes.code(trade.name))
    lines = {
        "precision": (f"precision of {name}", colour, "-"),
        "others_recall": ("mean recall of the others", QUIET, "--"),
        "accuracy": ("accuracy", "black", ":"),
    }

    def draw(ax: Axes) -> None:
        handles = [
            ax.plot(columns["recall"], columns[key], style, color=ink, label=label)[0]
            for key, (label, ink, style) in lines.items()
        ]
        for key, target in tuned.trade_off_targets.items():
            line = ax.axvline if key == "recall" else ax.axhline
            handles.append(
                line(target, linestyle="-.", color=QUIET, lw=1, label=f"goal: {target:g}")
            )
        for at, label, fill in (
            (trade.today, trade.start, "white"),
            (trade.chosen, "the rule", "black"),
        ):
            if at is None:
                continue
            x, y = [columns["recall"][at]] * len(lines), [columns[key][at] for key in lines]
            handles += ax.plot(x, y, "o", color="black", mfc=fill, ms=5, label=label)
        unit_square(ax, f"Recall of {name}", "Value")
        least = min(columns["recall"].min(), tuned.trade_off_targets.get("recall", 1), 0.9)
        ax.set_xlim(least - 0.02, 1.02)
        literal(ax.xaxis.label)
        entitle(ax, f"The cost of finding more of {name}", "on these rows")
        add_legend(ax, handles, loc="lower left")

    return Panel(3.6, 3.6, draw, legend_aside=True)


def _row(name: str, change: Difference) -> DotRow:
    remark = f"{change.verdict}: {decimal(change.baseline)} → {decimal(change.candidate)}"
    return DotRow(
        name, [change], _VERDICT_COLOURS[change.verdict], remark, change.verdict == "unclear"
    )


def _sides(comparison: PairComparison, display: Display) -> str:
    names = map(display.short_paths, (comparison.baseline_name, comparison.name))
    return " → ".join(short_names(names))
