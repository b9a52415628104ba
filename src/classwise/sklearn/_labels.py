"""Label metrics: count the rows into a few cells, and give those to scikit-learn as weighted rows.

Its own code then settles every convention, warning and error.
"""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import metrics

from classwise._common.arrays import Array, Ints
from classwise._inputs.weights import Weights
from classwise._tally.counts.cells import count_cells
from classwise.sklearn._shortcut import Labels, Metric, Unusual, sample_weights, with_shortcut

# The end of a report's row: after a figure or nan, a count that weights have made a float.
_FLOAT_SUPPORT = re.compile(r"(?<=[0-9n]) +([0-9]+)\.0$", re.MULTILINE)
_SUPPORT_WIDTH = 9


def _on_cells(
    original: Metric, *, totals_only: bool = True, whole: Callable[[Any], Any] | None = None
) -> Metric:
    """`totals_only` metrics depend on each class's hits, misses and false alarms alone.

    `whole` turns a result's supports back into the integers that unweighted rows give.
    """

    def shortcut(y_true: Any, y_pred: Any, *, sample_weight: Any, **options: Any) -> Any:
        actual, predicted, amount = _cells(y_true, y_pred, sample_weight, totals_only)
        result = original(actual, predicted, sample_weight=amount, **options)
        # Where no row is right, scikit-learn's supports are floats even without weights.
        if whole and sample_weight is None and (actual == predicted).any():
            return whole(result)
        return result

    return with_shortcut(original, shortcut)


def _cells(y_true: Any, y_pred: Any, weight: Any, totals_only: bool) -> tuple[Array, Array, Array]:
    """The actual label, the predicted label and the weight of each cell."""
    truth, pred = Labels.of(y_true), Labels.of(y_pred)
    is_mixed = (truth.dtype.kind in "UO") != (pred.dtype.kind in "UO")
    if is_mixed or len(truth.codes) != len(pred.codes):
        raise Unusual
    weight = sample_weights(weight, len(truth.codes))
    cells = count_cells(
        {"actual": truth.codes, "predicted": pred.codes},
        Weights(weight=None if weight is None else weight.astype(float, copy=False)),
        [len(truth.values), len(pred.values)],
    )
    actual_labels, actual_places = truth.used(cells.keys["actual"])
    predicted_labels, predicted_places = pred.used(cells.keys["predicted"])
    actual, predicted = (
        actual_places[cells.keys["actual"]],
        predicted_places[cells.keys["predicted"]],
    )
    amount: Array = cells.weight
    if weight is None or weight.dtype.kind != "f":
        amount = amount.astype(np.int64)
    if totals_only and weight is None:
        classes = np.union1d(actual_labels, predicted_labels)
        own, given = classes.searchsorted(actual_labels), classes.searchsorted(predicted_labels)
        actual, predicted, amount = _same_totals(own[actual], given[predicted], amount)
        actual, predicted = own.searchsorted(actual), given.searchsorted(predicted)
    return actual_labels[actual], predicted_labels[predicted], amount


def _same_totals(actual: Ints, predicted: Ints, rows: Ints) -> tuple[Ints, Ints, Ints]:
    """At most three cells a class, with every class's hits, misses and false alarms unchanged.

    Lay the misses round a circle class by class, and the false alarms too. Turn the second circle
    until each class's alarms start after its misses end; then no class meets itself, and each arc
    between two boundaries is a cell.
    """
    is_hit = actual == predicted
    size = int(max(actual.max(), predicted.max())) + 1
    misses, alarms = (
        np.bincount(side, rows * ~is_hit, size).astype(np.int64) for side in (actual, predicted)
    )
    miss_ends, alarm_ends, wrong = misses.cumsum(), alarms.cumsum(), misses.sum()
    if not wrong:
        return actual, predicted, rows
    turn = (miss_ends - alarm_ends + alarms).max()
    starts = np.union1d(miss_ends % wrong, (alarm_ends + turn) % wrong)
    return (
        np.append(actual[is_hit], miss_ends.searchsorted(starts, "right")),
        np.append(predicted[is_hit], alarm_ends.searchsorted((starts - turn) % wrong, "right")),
        np.append(rows[is_hit], np.diff(starts, append=wrong)),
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
cohen_kappa_score = _on_cells(metrics.cohen_kappa_score, totals_only=False)
confusion_matrix = _on_cells(metrics.confusion_matrix, totals_only=False)
f1_score = _on_cells(metrics.f1_score)
fbeta_score = _on_cells(metrics.fbeta_score)
matthews_corrcoef = _on_cells(metrics.matthews_corrcoef)
precision_recall_fscore_support = _on_cells(
    metrics.precision_recall_fscore_support, whole=_whole_supports
)
precision_score = _on_cells(metrics.precision_score)
recall_score = _on_cells(metrics.recall_score)
