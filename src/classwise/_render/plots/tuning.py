"""Plots of a rule that abstains or calibrates."""

from matplotlib.axes import Axes

from classwise._common.errors import InputError, option
from classwise._render.cells import decimal
from classwise._render.curves import calibration_axes
from classwise._render.plots.panel import Panel, add_legend, unit_square
from classwise._render.plots.typography import INK, QUIET, entitle
from classwise._results.tuning import Tuned


def abstention(tuned: Tuned) -> Panel:
    curve = tuned.abstention
    if curve is None:
        raise InputError(
            f"This plot is for a rule that was tuned for {option('answered_accuracy')} or "
            f"{option('answer_rate')}."
        )
    new = [tuned.expected.estimate(name).value for name in ("answer_rate", "answered_accuracy")]
    rates, accuracy = curve["answer_rate"], curve["answered_accuracy"]
    own = curve["abstain_below"] == tuned.rule.abstain_below
    target = tuned.target("answered_accuracy")

    def draw(ax: Axes) -> None:
        handles = ax.plot(rates, accuracy, color=INK, label="on these rows")
        for line, goal in ((ax.axhline, target), (ax.axvline, tuned.target("answer_rate"))):
            if goal is not None:
                handles.append(line(goal, linestyle=":", color=QUIET, label=f"goal: {goal:g}"))
        if own.any():
            handles += ax.plot(rates[own], accuracy[own], "o", color="black", label="the rule")
        handles += ax.plot(*new, "x", color="black", label="the rule, expected on new rows")
        unit_square(ax, "Share of rows answered", "Accuracy of the answers")
        room = max(1 - min(accuracy.min(), target or 1, new[1]), 0.01)
        ax.set_ylim(1 - 1.15 * room, 1 + 0.05 * room)
        entitle(ax, "What abstaining gains")
        add_legend(ax, handles, loc="lower left")

    return Panel(3.6, 3.6, draw, legend_aside=True)


def calibration(tuned: Tuned) -> Panel:
    if not tuned.reliability:
        raise InputError(f"This plot is for a rule that was tuned with {option('calibrate')}.")
    ece = tuned.comparison.difference("ece")
    sides = (
        (f"today, on these rows (ECE {decimal(ece.baseline)})", QUIET),
        (f"expected on new rows (ECE {decimal(ece.candidate)})", INK),
    )

    def draw(ax: Axes) -> None:
        handles = ax.plot([0, 1], [0, 1], ":", color=QUIET, lw=1, label="perfect calibration")
        for bins, (label, ink) in zip(tuned.reliability, sides, strict=True):
            sure = bins["confidence"]
            ax.vlines(sure, bins["low"], bins["high"], ink, linewidth=1, alpha=0.5)
            handles += ax.plot(sure, bins["accuracy"], "o-", color=ink, ms=4, lw=1, label=label)
        unit_square(
            ax, *(x[0].upper() + x[1:] for x in calibration_axes(tuned.comparison.baseline))
        )
        entitle(ax, "Before and after calibration")
        add_legend(ax, handles, loc="upper left")

    return Panel(3.6, 3.6, draw, legend_aside=True)
