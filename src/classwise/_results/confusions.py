"""Questions put to the confusion matrix: its weakest classes, its largest mistakes, its grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from classwise._common.arrays import Floats, Ints, divide, sum_by
from classwise._common.errors import InputError
from classwise._results.report import Report
from classwise._tally.counts.confusion import Confusion

Normalize = Literal["actual", "predicted", "all"]

NO_ANSWER = "(no answer)"
# A dense matrix of this many classes takes 800 MB.
MOST_DENSE_CLASSES = 10_000


@dataclass(frozen=True)
class Mistake:
    actual: int
    # The number of classes stands for no answer.
    predicted: int
    amount: float


def answer_name(report: Report, code: int) -> str:
    return report.classes.names[code] if code < len(report.classes) else NO_ANSWER


def weakest_first(report: Report) -> Ints:
    """Class codes by rising F1, larger classes first among equals; those without rows go last."""
    value, support = report.values(report.selection.leading("f1")).value, report.counts.support
    return np.lexsort((-report.counts.predicted, -support, value, support == 0))


def mistakes(
    confusion: Confusion, most: int, *, actual: int | None = None, predicted: int | None = None
) -> list[Mistake]:
    """The largest cells off the diagonal, perhaps of one row or one column."""
    cells = confusion.matrix_cells
    rows, columns = cells.keys["actual"], cells.keys["predicted"]
    wanted = rows != columns
    for key, only in ((rows, actual), (columns, predicted)):
        wanted = wanted if only is None else wanted & (key == only)
    (places,) = wanted.nonzero()
    largest = places[np.argsort(-cells.weight[places], kind="stable")[:most]]
    return [Mistake(int(rows[at]), int(columns[at]), float(cells.weight[at])) for at in largest]


def two_by_two(report: Report, code: int) -> Floats:
    """The class and the rest, in that order, with the actual ones in rows."""
    c = report.counts
    return np.array([[c.tp[code], c.fn[code]], [c.fp[code], c.tn[code]]])


def refuse_sets(confusion: Confusion) -> None:
    if type(confusion) is not Confusion:
        raise InputError(
            "Rows with several labels have no confusion matrix. Each class has its own, as in "
            '.of("cat").matrix, and .per_class has all their counts.'
        )


def grid(
    confusion: Confusion,
    actual: Sequence[int] | Ints,
    predicted: Sequence[int] | Ints,
    normalize: Normalize | None = None,
) -> Floats:
    """Chosen rows and columns of the matrix. Shares are of whole ones, and NaN in empty ones."""
    refuse_sets(confusion)
    if len(actual) * len(predicted) > MOST_DENSE_CLASSES * (MOST_DENSE_CLASSES + 1):
        raise InputError(
            f"A dense matrix is limited to {MOST_DENSE_CLASSES:,} classes, and there are "
            f'{len(actual):,}. The non-zero cells are under "confusion" in to_dict() and the JSON.'
        )
    cells, size = confusion.matrix_cells, confusion.size + 1
    amounts = cells.weight
    row_of, column_of = np.full((2, size), -1)
    row_of[actual], column_of[predicted] = np.arange(len(actual)), np.arange(len(predicted))
    rows, columns = row_of[cells.keys["actual"]], column_of[cells.keys["predicted"]]
    shown = (rows >= 0) & (columns >= 0)
    values = np.zeros((len(actual), len(predicted)))
    values[rows[shown], columns[shown]] = amounts[shown]
    if normalize in ("actual", "predicted"):
        totals = sum_by(cells.keys[normalize], amounts, size)
        return divide(values, totals[actual, None] if normalize == "actual" else totals[predicted])
    return values / amounts.sum() if normalize else values
