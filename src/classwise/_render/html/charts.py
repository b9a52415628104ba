"""Charts within the unit square, as the paths of an SVG that is 1,000 units wide."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from classwise._common.arrays import Floats
from classwise._metrics.catalogue import measure
from classwise._render.cells import decimal
from classwise._render.curves import calibration_axes, class_colour, class_dashes, stepped, thinned
from classwise._results.report import Report

if TYPE_CHECKING:
    from classwise._results.tuning import Tuned

_SIDE = 1000
_INK = "currentColor"
# For each metric: its curve, and the columns and titles of the curve's axes.
_CURVES = {
    "auc": ("ROC", "roc", ("fpr", "false positive rate"), ("tpr", "recall")),
    "average_precision": (
        "Precision and recall",
        "precision_recall",
        ("recall", "recall"),
        ("precision", "precision"),
    ),
}


@dataclass(frozen=True)
class Stroke:
    path: str
    colour: str = _INK
    # What the legend calls it; a line without a label is not in the legend.
    label: str = ""
    figure: str = ""
    dashes: Sequence[float] = ()
    # "line", "dots", "thin" or "guide".
    kind: str = "line"


@dataclass(frozen=True)
class Chart:
    title: str
    across: str
    up: str
    lines: Sequence[Stroke]
    # The metric whose figures the legend gives.
    metric: str = ""


@dataclass(frozen=True)
class Charts:
    charts: Sequence[Chart]


_DIAGONAL = Stroke(f"M0 {_SIDE} {_SIDE} 0", kind="guide")


def curve_charts(report: Report, codes: Sequence[int], points: int) -> list[Chart]:
    """The ROC and the precision-recall curves of classes that have them."""
    return [_curve_chart(report, name, codes, points) for name in _CURVES] if codes else []


def calibration_chart(report: Report) -> list[Chart]:
    bins = report.reliability
    return [] if bins is None else [reliability_chart(report, bins, "Calibration")]


def abstention_chart(tuned: "Tuned") -> Chart:
    assert tuned.abstention is not None
    rates, accuracy = tuned.abstention["answer_rate"], tuned.abstention["answered_accuracy"]
    lines = [Stroke(_path(rates, accuracy), class_colour(0))]
    for name in ("answer_rate", "answered_accuracy"):
        if (target := tuned.target(name)) is not None:
            lines.append(_goal(target, is_upright=name == "answer_rate"))
    if (own := tuned.abstention["abstain_below"] == tuned.rule.abstain_below).any():
        lines.append(Stroke(_dots(rates[own], accuracy[own]), _INK, "the rule", kind="dots"))
    return Chart("On these rows", "answer rate", "answered accuracy", lines)


def _goal(target: float, *, is_upright: bool) -> Stroke:
    level, ends = np.full(2, target), np.array([0.0, 1.0])
    path = _path(level, ends) if is_upright else _path(ends, level)
    return Stroke(path, _INK, "goal", f"{target:g}", (2, 2), "thin")


def reliability_chart(
    report: Report, bins: Mapping[str, Floats], title: str, name: str | None = None
) -> Chart:
    """`name` is the class whose probability is binned, unless the bins are the report's own."""
    sure, right, low, high = (
        np.asarray(bins[key], float) for key in ("confidence", "accuracy", "low", "high")
    )
    bounds = "".join(
        _path(np.array([x, x]), np.array(ends)) for x, *ends in zip(sure, low, high, strict=True)
    )
    lines = [
        Stroke(_DIAGONAL.path, label="perfect calibration", dashes=(2, 2), kind="guide"),
        Stroke(bounds, class_colour(0), kind="thin"),
        Stroke(_dots(sure, right), class_colour(0), "rows with similar scores", kind="dots"),
    ]
    return Chart(title, *calibration_axes(report, name), lines)


def trade_off_chart(tuned: "Tuned") -> Chart:
    trade = tuned.trade_off
    assert trade is not None
    recall, name = trade.columns["recall"], trade.name
    others = "specificity" if "threshold" in trade.columns else "mean recall of the others"
    titles, lines = {"precision": f"precision of {name}", "others_recall": others}, []
    for at, (key, title) in enumerate(titles.items()):
        # Precision is undefined until the class is predicted.
        if (known := np.isfinite(recall + trade.columns[key])).any():
            path = _path(*thinned(recall[known], trade.columns[key][known], 200))
            lines.append(Stroke(path, class_colour(at), title))
    lines += (_goal(x, is_upright=key == "recall") for key, x in tuned.trade_off_targets.items())
    marks = (trade.start, trade.today, class_colour(2)), ("the rule", trade.chosen, _INK)
    for label, place, colour in marks:
        if place is not None:
            values = np.array([trade.columns[key][place] for key in titles])
            lines.append(Stroke(_dots(recall[[place, place]], values), colour, label, kind="dots"))
    return Chart("On these rows", f"recall of {name}", "", lines)


def _curve_chart(report: Report, metric: str, codes: Sequence[int], points: int) -> Chart:
    title, method, (x, across), (y, up) = _CURVES[metric]
    lines = [_DIAGONAL] if metric == "auc" else []
    for code in codes:
        curve = getattr(report.curves, method)(code)
        xs, ys = curve[x], curve[y]
        if metric == "average_precision":
            xs, ys = stepped(xs, ys)
        name, value = report.classes.names[code], report.estimate(metric, code).value
        path, dashes = _path(*thinned(xs, ys, points)), class_dashes(code, codes)
        lines.append(Stroke(path, class_colour(code), name, decimal(value), dashes))
    return Chart(title, across, up, lines, measure(metric).title)


def _points(x: Floats, y: Floats) -> list[str]:
    places = np.rint(_SIDE * np.column_stack([x, 1 - y])[np.isfinite(x + y)]).astype(int)
    return [f"{across} {down}" for across, down in places.tolist()]


def _path(x: Floats, y: Floats) -> str:
    points = _points(x, y)
    return "M" + " ".join(points) if points else ""


def _dots(x: Floats, y: Floats) -> str:
    """Draw dots as strokes of no length with round caps."""
    return "".join(f"M{point}h0" for point in _points(x, y))
