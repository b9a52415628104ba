"""Charts within the unit square, as the paths of an SVG that is 1,000 units wide."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from classwise._common.arrays import Floats
from classwise._metrics.catalogue import measure
from classwise._render.cells import decimal
from classwise._render.curves import calibration_axes, class_colour, class_dashes, stepped, thinned
from classwise._results.report import Report
from classwise._tuning.trade_off import TradeOff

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


def abstention_chart(curve: Mapping[str, Floats], abstain_below: float | None) -> Chart:
    rates = curve["answer_rate"]
    lines = [Stroke(_path(rates, curve["answered_accuracy"]), class_colour(0))]
    for rate in rates[curve["abstain_below"] == abstain_below]:
        upright = _path(np.array([rate, rate]), np.array([0.0, 1.0]))
        lines.append(Stroke(upright, _INK, "rule", decimal(rate), kind="thin"))
    return Chart("On these rows", "answer rate", "answered accuracy", lines)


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


def trade_off_chart(trade_off: TradeOff) -> Chart:
    recall, name = trade_off.columns["recall"], trade_off.name
    titles = {"precision": f"precision of {name}", "others_recall": "mean recall of the others"}
    lines = [
        Stroke(_path(*thinned(recall, np.nan_to_num(trade_off.columns[key]), 200)), colour, title)
        for (key, title), colour in zip(titles.items(), map(class_colour, range(2)), strict=True)
    ]
    marks = (trade_off.start, trade_off.today, (2, 2)), ("rule", trade_off.chosen, ())
    for label, at, dashes in marks:
        if at is None:
            continue
        upright = _path(recall[[at, at]], np.array([0.0, 1.0]))
        lines.append(Stroke(upright, _INK, label, decimal(recall[at]), dashes, "thin"))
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
