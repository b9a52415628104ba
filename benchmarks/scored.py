"""Score analyses straight from arrays, without the input checks, for simulations and tests."""

from dataclasses import replace
from operator import attrgetter

import numpy as np

from classwise._inference.scores.analysis import PairedScoreAnalysis, ScoreAnalysis
from classwise._inputs.batch import Weights
from classwise._metrics.catalogue import all_metrics, forms
from classwise._tally.counts.confusion import Confusion, count_cells
from classwise._tally.labels.classes import Classes
from classwise._tally.rows.coded import Pair, Rows, Scores, Scoring
from classwise._tally.rows.source import Held, Mapped

SCORE_MEASURES = [form for each in all_metrics() if each.needs != "labels" for form in forms(each)]


def made_up(rows, size, dtype=float):
    """Actual classes of unequal size, a fair model's probabilities, and weights."""
    rng = np.random.default_rng(rows)
    truth = (size * rng.random(rows) ** 1.5).astype(int)
    odds = np.exp(rng.standard_normal((rows, size), dtype))
    odds[np.arange(rows), truth] *= 3
    return truth, odds / odds.sum(axis=1, keepdims=True), rng.lognormal(0, 0.7, rows)


def rows_of(
    truth, scores, kind="probability", columns=None, count=None, weight=None, cluster=None, **others
):
    values = np.asarray(scores).reshape(len(truth), -1)
    scoring = Scoring(tuple(columns or range(max(values.shape[1], 2))), kind, values.shape[1] == 1)
    scores = Scores(values, scoring)
    predicted = np.array(scoring.classes)[scores.comparable().argmax(axis=1)]
    weights = Weights(
        *(None if each is None else np.array(each, float) for each in (count, weight))
    )
    design = {} if cluster is None else {"cluster": np.asarray(cluster)}
    return Rows(np.asarray(truth), predicted, weights, scores, design=design, **others)


def analyse(rows, source=None, size=None, level=0.95, groups=1, **classes):
    size = size or int(max(rows.actual.max(), rows.predicted.max(), *_columns(rows))) + 1
    keys = {"actual": rows.actual, "predicted": rows.predicted, **rows.design}
    return ScoreAnalysis(
        source or Held(lambda: rows),
        rows.scores and rows.scores.scoring,
        Confusion(count_cells(keys, rows.weights), size, rows.weights.weight is not None),
        replace(Classes(tuple(range(size))), **classes),
        level,
        has_confidence=rows.confidence is not None,
        groups=groups,
    )


def analyse_pair(baseline, candidate, pairs=None, level=0.95, size=None):
    """The analysis of the difference, then those of the two models."""
    pairs = pairs or Held(lambda: Pair(baseline, candidate))
    sides = [
        analyse(rows, Mapped(pairs, attrgetter(name)), size, level)
        for name, rows in (("baseline", baseline), ("candidate", candidate))
    ]
    return PairedScoreAnalysis(pairs, *sides, level), *sides


def _columns(rows):
    return rows.scores.scoring.classes if rows.scores else ()
