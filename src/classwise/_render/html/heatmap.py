"""The confusion matrix as shaded cells, whole or cut down to the most confused classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from classwise._common.arrays import Floats, divide, sum_by
from classwise._common.words import amount, counted, percent, shorten
from classwise._render.blocks import Display
from classwise._render.cells import UNDEFINED
from classwise._render.tables import tabled_classes
from classwise._results.confusions import answer_name, grid, mistakes, two_by_two, weakest_first
from classwise._results.report import Place, Report, unanswered

_OUTCOMES = (("found", "missed"), ("false alarms", "rightly rejected"))
_LONGEST_ID = 48
# Longer names are written upright over their columns.
_WIDEST_ACROSS = 7


@dataclass(frozen=True)
class Square:
    # As a "count", and as a share of the "actual" class, the "predicted" one and "all" rows.
    readings: Mapping[str, str] = field(default_factory=dict)
    # From 0 to 1: the share of the actual class, or whichever share is shown.
    shade: float = 0
    is_right: bool = False
    caption: str = ""


@dataclass(frozen=True)
class Heatmap:
    down: str
    across: str
    rows: Sequence[str]
    columns: Sequence[str]
    squares: Sequence[Sequence[Square]]
    reading: str
    is_two_by_two: bool = False

    @property
    def is_upright(self) -> bool:
        widest = max(map(len, (*self.rows, *self.columns)))
        return not self.is_two_by_two and widest > (_WIDEST_ACROSS if len(self.rows) < 16 else 3)


def shown_axes(report: Report, most: int) -> tuple[list[int], list[int]]:
    """The actual and the predicted codes: all of them, or those of the largest mistakes."""
    size, actual = len(report.classes), tabled_classes(report, Display())
    codes = list(range(size))
    if size > most:
        confused = [c for m in mistakes(report.confusion, most**2) for c in (m.actual, m.predicted)]
        # A few classes stay whole, however many stray answers there are.
        first = actual if len(actual) <= most else []
        wanted = dict.fromkeys([*first, *confused, *weakest_first(report).tolist()])
        codes = [code for code in wanted if code < size][: max(len(first) + 5, most * 2 // 3)]
    rows = [code for code in codes if code in actual]
    return rows, codes + ([size] if unanswered(report.confusion).any() else [])


def matrix(
    report: Report,
    axes: tuple[list[int], list[int]],
    display: Display,
    examples: Mapping[Place, Sequence[str]],
) -> Heatmap:
    (actual, predicted), counts = axes, report.counts
    answered = np.append(counts.predicted, unanswered(report.confusion).sum())
    values, column_totals = grid(report.confusion, actual, predicted), answered[predicted]
    rows, columns = ([answer_name(report, code) for code in codes] for codes in axes)
    if len(others := np.setdiff1d(np.arange(len(report.classes)), predicted)):
        # One column gathers the classes that are cut, so that each row still sums to its class.
        cells = report.confusion.matrix_cells
        is_cut = np.isin(cells.keys["predicted"], others)
        gathered = sum_by(cells.keys["actual"], cells.weight * is_cut, len(answered))
        values = np.column_stack([values, gathered[actual]])
        column_totals = np.append(column_totals, answered[others].sum())
        predicted, columns = [*predicted, -1], [*columns, f"({counted(len(others), 'other')})"]
    totals = counts.support[actual], column_totals, counts.total

    def caption(row: int, column: int) -> str:
        value, ids = values[row, column], examples.get((actual[row], predicted[column]))
        size = f"Weight {amount(value)}" if report.weighted else counted(value, "row")
        return f"{size}. Example ids: {id_list(ids)}" if ids else f"{size}."

    captions = [[caption(i, j) for j in range(len(predicted))] for i in range(len(actual))]
    squares = _squares(values, totals, np.equal.outer(actual, predicted), captions, display)
    return _oriented(rows, columns, squares=squares, display=display)


def class_matrix(report: Report, code: int, display: Display) -> Heatmap:
    values, names = two_by_two(report, code), [report.classes.names[code], "rest"]
    totals = values.sum(1), values.sum(0), values.sum()
    squares = _squares(values, totals, np.eye(2), _OUTCOMES, display)
    return _oriented(names, names, squares=squares, display=display, is_two_by_two=True)


def id_list(ids: Sequence[str]) -> str:
    return ", ".join(shorten(each, _LONGEST_ID) for each in ids)


def _squares(
    values: Floats,
    totals: tuple[Floats, Floats, float],
    is_right: Floats,
    captions: Sequence[Sequence[str]],
    display: Display,
) -> list[list[Square]]:
    wholes = {"actual": totals[0][:, None], "predicted": totals[1], "all": totals[2]}
    shares = {of: divide(values, whole) for of, whole in wholes.items()}

    def square(i: int, j: int) -> Square:
        readings = {of: _share(float(share[i, j])) for of, share in shares.items()}
        return Square(
            {"count": amount(values[i, j]), **readings},
            float(np.nan_to_num(shares[display.normalize or "actual"][i, j])),
            bool(is_right[i, j]),
            captions[i][j],
        )

    return [[square(i, j) for j in range(values.shape[1])] for i in range(len(values))]


def _share(share: float) -> str:
    return UNDEFINED if np.isnan(share) else percent(share) if share else "0"


def _oriented(
    actual: Sequence[str],
    predicted: Sequence[str],
    *,
    squares: Sequence[Sequence[Square]],
    display: Display,
    is_two_by_two: bool = False,
) -> Heatmap:
    reading = display.normalize or "count"
    if display.transpose:
        turned = list(zip(*squares, strict=True))
        return Heatmap("predicted", "actual", predicted, actual, turned, reading, is_two_by_two)
    return Heatmap("actual", "predicted", actual, predicted, squares, reading, is_two_by_two)
