"""Label metrics: count the rows into a few cells, and give those to scikit-learn as weighted rows.

Its own code then settles every convention, warning and error.
"""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import metrics

from classwise._common.arrays import Array, Floats, Ints, spans, sum_by, threaded
from classwise._inputs.batch import Weights
from classwise._tally.counts.confusion import count_cells
from classwise.sklearn._shortcut import Labels, Metric, Unusual, sample_weights, with_shortcut

# The end of a report's row: after a figure or nan, a count that weights have made a float.
_FLOAT_SUPPORT = re.compile(r"(?<=[0-9n]) +([0-9]+)\.0$", re.MULTILINE)
_SUPPORT_WIDTH = 9
# So many values stay in the processor's cache. A larger matrix is slower to count than its totals.
_CACHED = 1 << 15
# A matrix with more cells than this for each row is mostly empty, so its cells are listed.
_CELLS_PER_ROW = 16


def _on_cells(original: Metric, *, whole: Callable[[Any], Any] | None = None) -> Metric:
    """Wrap a metric that needs only each class's true positives, false positives and negatives.

    `whole` turns a result's supports back into the integers that unweighted rows give.
    """

    def shortcut(y_true: Any, y_pred: Any, *, sample_weight: Any, **options: Any) -> Any:
        truth, pred = _columns(y_true, y_pred, with_gaps=sample_weight is None)
        actual, predicted, amount = _cells(truth, pred, sample_weight, totals_only=True)
        names_no_class = options.get("average", "binary") != "binary" and options["labels"] is None
        if names_no_class and actual.dtype.kind in "UO":
            # Only the labels' order matters then, and scikit-learn is quicker on integers.
            actual, predicted = np.unique([actual, predicted], return_inverse=True)[1].reshape(
                2, -1
            )
        result = original(actual, predicted, sample_weight=amount, **options)
        # Where no row is right, scikit-learn's supports are floats even without weights.
        if whole and sample_weight is None and (actual == predicted).any():
            return whole(result)
        return result

    return with_shortcut(original, shortcut)


def _matrix(y_true: Any, y_pred: Any, *, sample_weight: Any, **options: Any) -> Any:
    is_plain = all(x is None for x in (sample_weight, *options.values()))
    truth, pred = _columns(y_true, y_pred, with_gaps=is_plain)
    shape = len(truth.values), len(pred.values)
    if is_plain and _CACHED < math.prod(shape) <= _CELLS_PER_ROW * len(truth.codes):
        # With so many cells, scikit-learn would take longer to check them than we to count.
        return _dense_matrix(truth, pred)
    actual, predicted, amount = _cells(truth, pred, sample_weight, totals_only=False)
    return metrics.confusion_matrix(actual, predicted, sample_weight=amount, **options)


def _dense_matrix(truth: Labels, pred: Labels) -> Ints:
    height, width = len(truth.values), len(pred.values)
    cell = np.multiply(truth.codes, width, dtype=np.intp)
    cell += pred.codes
    counts = np.bincount(cell, minlength=height * width).reshape(height, width)
    actual_labels, actual_places = truth.used(counts.sum(axis=1) > 0)
    predicted_labels, predicted_places = pred.used(counts.sum(axis=0) > 0)
    classes = np.union1d(actual_labels, predicted_labels)
    if len(classes) == 1:
        # scikit-learn warns of a single label.
        raise Unusual
    row = classes.searchsorted(actual_labels)[actual_places]
    column = classes.searchsorted(predicted_labels)[predicted_places]
    if all(np.array_equal(x, np.arange(len(classes))) for x in (row, column)):
        return counts
    matrix = np.zeros(len(classes) ** 2, np.int64)
    np.add.at(matrix, (row[:, None] * len(classes) + column).ravel(), counts.ravel())
    return matrix.reshape(len(classes), -1)


def _kappa(y1: Any, y2: Any, *, sample_weight: Any, **options: Any) -> Any:
    totals_only = all(x is None for x in (sample_weight, options["labels"], options["weights"]))
    truth, pred = _columns(y1, y2, with_gaps=totals_only)
    actual, predicted, amount = _cells(truth, pred, sample_weight, totals_only=totals_only)
    return metrics.cohen_kappa_score(actual, predicted, sample_weight=amount, **options)


def _columns(y_true: Any, y_pred: Any, *, with_gaps: bool) -> tuple[Labels, Labels]:
    truth, pred = (Labels.of(each, with_gaps=with_gaps) for each in (y_true, y_pred))
    is_mixed = (truth.dtype.kind in "UO") != (pred.dtype.kind in "UO")
    if is_mixed or len(truth.codes) != len(pred.codes):
        raise Unusual
    return truth, pred


def _cells(
    truth: Labels, pred: Labels, weight: Any, *, totals_only: bool
) -> tuple[Array, Array, Array]:
    """The actual label, the predicted label and the weight of each cell."""
    by_totals = totals_only and weight is None
    sizes = len(truth.values), len(pred.values)
    if by_totals and math.prod(sizes) > _CACHED:
        return _few_cells(truth, pred, None)
    weight = sample_weights(weight, len(truth.codes))
    cells = count_cells(
        {"actual": truth.codes, "predicted": pred.codes},
        Weights(weight=None if weight is None else weight.astype(float, copy=False)),
        sizes,
    )
    truth, pred = (
        replace(truth, codes=cells.keys["actual"]),
        replace(pred, codes=cells.keys["predicted"]),
    )
    if by_totals:
        return _few_cells(truth, pred, cells.rows)
    is_whole = weight is None or weight.dtype.kind != "f"
    return truth.column(), pred.column(), cells.weight.astype(np.int64 if is_whole else float)


def _few_cells(truth: Labels, pred: Labels, rows: Floats | None) -> tuple[Array, Array, Array]:
    """Few cells with the same per-class totals. `rows` counts each pair of codes."""
    length = len(truth.codes)
    support, predicted = threaded(
        lambda side: np.bincount(side.codes, rows, len(side.values)), (truth, pred), length
    )
    actual_labels, actual_places = truth.used(support)
    predicted_labels, predicted_places = pred.used(predicted)
    classes = np.union1d(actual_labels, predicted_labels)
    own, given = classes.searchsorted(actual_labels), classes.searchsorted(predicted_labels)
    actual_class, predicted_class = own[actual_places], given[predicted_places]
    are_labels = all(isinstance(x.values, range) and x.values.start == 0 for x in (truth, pred))

    def wrong_among(part: slice) -> Ints:
        actual, answer = truth.codes[part], pred.codes[part]
        if not are_labels:
            actual, answer = actual_class.take(actual), predicted_class.take(answer)
        return np.flatnonzero(actual != answer) + int(part.start)

    wrong = np.concatenate(threaded(wrong_among, spans(length, _CACHED), length))
    missed = np.bincount(truth.codes[wrong], None if rows is None else rows[wrong], len(support))
    misses = sum_by(actual_class, missed, len(classes))
    hits = sum_by(actual_class, support, len(classes)) - misses
    alarms = sum_by(predicted_class, predicted, len(classes)) - hits
    actual, answer, amount = _same_totals(*(x.astype(np.int64) for x in (hits, misses, alarms)))
    return (
        actual_labels[own.searchsorted(actual)],
        predicted_labels[given.searchsorted(answer)],
        amount,
    )


def _same_totals(hits: Ints, misses: Ints, alarms: Ints) -> tuple[Ints, Ints, Ints]:
    """At most three cells a class that give it these hits, misses and false alarms.

    Lay the misses round a circle class by class, and the false alarms too. Turn the second circle
    until each class's alarms start after its misses end; then no class meets itself, and each arc
    between two boundaries is a cell.
    """
    (right,) = hits.nonzero()
    miss_ends, alarm_ends, wrong = misses.cumsum(), alarms.cumsum(), misses.sum()
    if not wrong:
        return right, right, hits[right]
    turn = (miss_ends - alarm_ends + alarms).max()
    starts = np.union1d(miss_ends % wrong, (alarm_ends + turn) % wrong)
    return (
        np.append(right, miss_ends.searchsorted(starts, "right")),
        np.append(right, alarm_ends.searchsorted((starts - turn) % wrong, "right")),
        np.append(hits[right], np.diff(starts, append=wrong)),
    )


def _whole_supports(result: tuple[Any, ...]) -> tuple[Any, ...]:
    *figures, supports = result
    return *figures, None if supports is None else supports.astype(np.int64)


def _whole_report(report: Any) -> Any:
    if not isinstance(report, str):
        return report
    return _FLOAT_SUPPORT.sub(lambda found: f" {found[1]:>{_SUPPORT_WIDTH}}", report)


accuracy_score = _on_cells(metrics.accuracy_score)
balanced_accuracy_score = _on_cells(metrics.balanced_accuracy_score)
classification_report = _on_cells(metrics.classification_report, whole=_whole_report)
cohen_kappa_score = with_shortcut(metrics.cohen_kappa_score, _kappa)
confusion_matrix = with_shortcut(metrics.confusion_matrix, _matrix)
f1_score = _on_cells(metrics.f1_score)
fbeta_score = _on_cells(metrics.fbeta_score)
matthews_corrcoef = _on_cells(metrics.matthews_corrcoef)
precision_recall_fscore_support = _on_cells(
    metrics.precision_recall_fscore_support, whole=_whole_supports
)
precision_score = _on_cells(metrics.precision_score)
recall_score = _on_cells(metrics.recall_score)
