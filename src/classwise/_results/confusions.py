"""Questions put to the confusion matrix: its weakest classes, its largest mistakes, its grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from classwise._common.arrays import Floats, Ints, divide, sum_by
from classwise._common.errors import InputError
from classwise._common.words import amount, listed, sentence
from classwise._results.figures import Estimate
from classwise._results.naming import named, on_average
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


# One class against the rest, worked out and said in words.


@dataclass(frozen=True)
class Working:
    title: str
    arithmetic: str
    estimate: Estimate
    words: str


def workings(report: Report, code: int) -> list[Working]:
    c, name = report.counts, named(report.classes, code)
    tp, fp, fn, tn = (amount(each[code]) for each in (c.tp, c.fp, c.fn, c.tn))
    rows, predicted, rest = map(
        amount, (c.support[code], c.predicted[code], c.fp[code] + c.tn[code])
    )
    mean = on_average(report)
    steps = {
        "recall": (
            f"{tp} / ({tp} + {fn})",
            f"The model found {tp} of {rows} rows of {name}{mean}.",
        ),
        "precision": (
            f"{tp} / ({tp} + {fp})",
            f"When it said {name}, it was right {tp} of {predicted} times{mean}."
            if c.predicted[code]
            else f"It never said {name}.",
        ),
        "f1": (
            f"2 x {tp} / (2 x {tp} + {fp} + {fn})",
            "The harmonic mean of recall and precision: high only when both are.",
        ),
        "specificity": (
            f"{tn} / ({tn} + {fp})",
            f"Of the other {rest} rows, {tn} were rightly not called {name}{mean}.",
        ),
    }
    # A mean of ratios is not the ratio of the mean counts, so those would not work out.
    of_runs = f"the mean of {report.run_count:,} runs" if mean else ""
    return [
        Working(sentence(metric), of_runs or arithmetic, report.estimate(metric, code), words)
        for metric, (arithmetic, words) in steps.items()
    ]


def confused_with(report: Report, code: int) -> list[str]:
    """What the class is mistaken for, and what is mistaken for it."""
    name, confusion, counts = named(report.classes, code), report.confusion, report.counts
    everything = len(report.classes) + 1
    outgoing = [(m.predicted, m.amount) for m in mistakes(confusion, everything, actual=code)]
    incoming = [(m.actual, m.amount) for m in mistakes(confusion, everything, predicted=code)]

    def each_of(cells: list[tuple[int, float]], wrong: float) -> str:
        parts = [
            f"{named(report.classes, at) if at < len(report.classes) else answer_name(report, at)} "
            f"({amount(n)})"
            for at, n in cells
        ]
        # With several labels a row, one can be missed or added without another being involved.
        return listed(parts, 6) or ("no label in particular" if wrong else "nothing")

    return [
        f"Rows of {name} are mistaken for {each_of(outgoing, counts.fn[code])}"
        f"{on_average(report)}.",
        f"Mistaken for {name}: {each_of(incoming, counts.fp[code])}.",
    ]


def advice(report: Report, code: int) -> str:
    name = named(report.classes, code)
    return (
        f"Watch recall when missing {name} costs more than a false alarm, and F1 when the two cost "
        f"about the same. Never watch recall alone: always answering {name} gives recall 1, at "
        f"precision {(report.counts.support / report.counts.known)[code]:.2f}."
    )
