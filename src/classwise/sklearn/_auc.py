"""scikit-learn's `roc_auc_score`, from score histograms."""

from typing import Any

import numpy as np
from sklearn import __version__, metrics

from classwise._common.arrays import Array, Floats, Ints, threaded
from classwise._inputs.batch import Weights
from classwise._metrics.kinds import CurveShares
from classwise._metrics.scores import auc
from classwise._tally.rows.coded import Rows, Scores, Scoring
from classwise._tally.summaries.histograms import TIED_BINS, BinCounts, BinSums, bin_edges
from classwise._tally.summaries.ranks import CountHistograms, OneVsRest
from classwise.sklearn._shortcut import Labels, Unusual, numbers, sample_weights, with_shortcut

# The averages that scikit-learn takes with a column of scores for each class.
_AVERAGES = {"ovr": ("macro", "weighted", "micro", None), "ovo": ("macro", "weighted")}
# scikit-learn takes a total weight near zero for none.
_LEAST_WEIGHT = 1e-7
# Before 1.10, scikit-learn gives one-vs-one AUC as a NumPy scalar.
_OVO_TYPE = np.float64 if tuple(map(int, __version__.split(".")[:2])) < (1, 10) else float


def _shortcut(
    y_true: Any,
    y_score: Any,
    *,
    average: Any,
    sample_weight: Any,
    max_fpr: Any,
    multi_class: Any,
    labels: Any,
) -> Any:
    truth = Labels.of(y_true)
    classes, places = truth.used(np.bincount(truth.codes))
    actual = places.astype(np.min_scalar_type(-len(classes))).take(truth.codes)
    weight = sample_weights(sample_weight, len(actual))
    weights = Weights(count=None if weight is None else weight.astype(float, copy=False))
    support = np.bincount(actual, weights.mass)
    is_named = isinstance(multi_class, str) and isinstance(average, str | None)
    if max_fpr is not None or not is_named or support.min() < _LEAST_WEIGHT:
        raise Unusual
    if labels is not None and not np.array_equal(labels, classes):
        raise Unusual
    scores = _checked_scores(y_score, len(actual), len(classes))

    if len(classes) == 2:
        if multi_class not in ("raise", *_AVERAGES) or average not in _AVERAGES["ovr"]:
            raise Unusual
        rows = Rows(actual, actual, weights, Scores(scores, Scoring((1,), "raw")))
        return float(_areas(rows, OneVsRest())[0])
    if average not in _AVERAGES.get(multi_class, ()):
        raise Unusual
    columns = tuple(range(len(classes)))
    rows = Rows(actual, actual, weights, Scores(scores, Scoring(columns, "raw")))
    if multi_class == "ovo":
        # scikit-learn takes neither weights nor a column of labels here.
        if weight is not None or len(getattr(y_true, "shape", ())) > 1:
            raise Unusual
        return _OVO_TYPE(_one_against_one(actual, scores, support, average))
    if average == "micro":
        return float(_areas(rows, OneVsRest(pool=columns))[0])
    areas = _areas(rows, OneVsRest())
    if average is None:
        return areas
    return float(np.average(areas, weights=support if average == "weighted" else None))


def _checked_scores(given: Any, length: int, classes: int) -> Floats:
    """One finite column for two classes, or rows of probabilities for more."""
    scores = numbers(given)
    if scores.dtype.kind != "f":
        scores = _exactly_as_floats(scores)
    if classes == 2 and scores.shape in ((length,), (length, 1)) and np.isfinite(scores).all():
        return scores.reshape(-1, 1)
    if classes > 2 and scores.shape == (length, classes):
        with np.errstate(all="ignore"):
            if np.allclose(1, scores.sum(axis=1)):
                return scores
    raise Unusual


def _exactly_as_floats(scores: Array) -> Floats:
    floats = scores.astype(float)
    if np.abs(floats).max(initial=0) >= 2**53:
        raise Unusual
    return floats


def _one_against_one(actual: Ints, scores: Floats, support: Array, average: str) -> Any:
    order, starts = actual.argsort(kind="stable"), support.cumsum()[:-1]

    def against_each(own: int) -> list[float]:
        by_class = [np.sort(each) for each in np.split(scores[:, own][order], starts)]
        thresholds = np.unique(by_class[own])
        bins = [BinCounts(bin_edges(each, thresholds)) for each in by_class]
        return [_area(bins[own], each) for each in bins]

    areas = np.array(threaded(against_each, range(len(support)), scores.size))
    is_pair = ~np.eye(len(support), dtype=bool)
    rows = np.add.outer(support, support)[is_pair]
    return np.average(areas[is_pair], weights=rows if average == "weighted" else None)


def _areas(rows: Rows, one_vs_rest: OneVsRest) -> Floats:
    histograms = CountHistograms(one_vs_rest)(rows).parts
    return np.array([_area(each.positives, each.negatives) for each in histograms])


def _area(positives: BinSums, negatives: BinSums) -> float:
    shares = CurveShares(positives, negatives, TIED_BINS)
    return min(shares.mean(auc.formula(shares)).item(), 1.0)


roc_auc_score = with_shortcut(metrics.roc_auc_score, _shortcut)
