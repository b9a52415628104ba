"""Label metrics: count the rows into a few cells, and give those to scikit-learn as weighted rows.

Its own code then settles every convention, warning and error.
"""

import math
import re
from collections.abc import Callable, Container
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
_NORMALIZED_ALONG = {"true": 1, "pred": 0, "all": None}
# The power of the distance between two classes that a weighted kappa takes.
_POWERS = {"linear": 1, "quadratic": 2}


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


def _matrix(y_true: Any, y_pred: Any, *, sample_weight: Any, labels: Any, normalize: Any) -> Any:
    truth, pred = _columns(y_true, y_pred, with_gaps=True)
    if not (_is_dense(truth, pred) and _is_among(normalize, _NORMALIZED_ALONG)):
        actual, predicted, amount = _cells(truth, pred, sample_weight, totals_only=False)
        return metrics.confusion_matrix(
            actual, predicted, sample_weight=amount, labels=labels, normalize=normalize
        )
    matrix = _dense_matrix(truth, pred, sample_weight, labels)
    if normalize is None:
        return matrix
    totals = matrix.sum(_NORMALIZED_ALONG[normalize], keepdims=True)
    return matrix / np.where(totals > 0, totals, 1)


def _kappa(y1: Any, y2: Any, *, sample_weight: Any, **options: Any) -> Any:
    labels, weights = options["labels"], options["weights"]
    totals_only = all(x is None for x in (sample_weight, labels, weights))
    truth, pred = _columns(y1, y2, with_gaps=True)
    is_known = _is_among(weights, _POWERS) and options.get("replace_undefined_by", np.nan) is np.nan
    if totals_only or not (is_known and _is_dense(truth, pred)):
        actual, predicted, amount = _cells(truth, pred, sample_weight, totals_only=totals_only)
        return metrics.cohen_kappa_score(actual, predicted, sample_weight=amount, **options)
    matrix = _dense_matrix(truth, pred, sample_weight, labels).astype(float, copy=False)
    places, answers = np.arange(len(matrix), dtype=float), matrix.sum(axis=0)
    gaps = np.abs(places - places[:, None])
    costs = gaps > 0 if weights is None else gaps ** _POWERS[weights]
    # The order of these steps is scikit-learn's, so that the rounding is too.
    chance = np.sum(costs * (np.outer(answers, matrix.sum(axis=1)) / (answers.sum() or 1)))
    if not chance:
        raise Unusual
    return float(1 - np.sum(costs * matrix) / chance)


def _is_among(option: Any, names: Container[str]) -> bool:
    return option is None or (isinstance(option, str) and option in names)


def _is_dense(truth: Labels, pred: Labels) -> bool:
    """Whether scikit-learn would take longer to check the cells than we to fill the matrix."""
    return _CACHED < len(truth.values) * len(pred.values) <= _CELLS_PER_ROW * len(truth.codes)


def _dense_matrix(truth: Labels, pred: Labels, weight: Any, labels: Any) -> Array:
    height, width = len(truth.values), len(pred.values)
    cell = np.multiply(truth.codes, width, dtype=np.intp)
    cell += pred.codes
    weight = sample_weights(weight, len(cell))
    counts = np.bincount(cell, weight, height * width).reshape(height, width)
    if weight is None or weight.dtype.kind != "f":
        counts = counts.astype(np.int64, copy=False)
    # A label is a class even if all its rows weigh nothing.
    sides = [
        side.used(totals if totals.all() or weight is None else np.bincount(side.codes))
        for side, totals in ((truth, counts.sum(axis=1)), (pred, counts.sum(axis=0)))
    ]
    classes = np.union1d(sides[0][0], sides[1][0]) if labels is None else _listed(labels)
    size, place = len(classes), {label: at for at, label in enumerate(classes.tolist())}
    # Labels that are not listed go to one more row and column, which are then dropped.
    row, column = ([place.get(x, size) for x in own.tolist()] for own, _ in sides)
    if size == 1 or min(row) == size:
        # scikit-learn warns of a single label, and refuses labels that no row has.
        raise Unusual
    rows, columns = np.take(row, sides[0][1]), np.take(column, sides[1][1])
    if all(np.array_equal(x, np.arange(size)) for x in (rows, columns)):
        return counts
    matrix = np.zeros((size + 1) ** 2, counts.dtype)
    np.add.at(matrix, (rows[:, None] * (size + 1) + columns).ravel(), counts.ravel())
    return matrix.reshape(size + 1, -1)[:size, :size].copy()


def _listed(labels: Any) -> Array:
    if np.ndim(np.asarray(labels, object)) != 1:
        raise Unusual
    return Labels.of(labels).column()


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
