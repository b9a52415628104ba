"""Scores from the folds of a cross-validation, put in one order that can be ranked.

Each fold has its own model, whose scores may sit higher or lower than another's. Pooling them as
they are biases an AUC downwards (Forman and Scholz, 2010; Airola et al., 2011).
"""

from dataclasses import replace

import numpy as np

from classwise._common.arrays import Floats, Ints, Mask, renumbered, sum_by
from classwise._inputs.coding import encode
from classwise._tally.predictions import Predictions
from classwise._tally.rows.coded import LEFT_OUT, Rows, Scoring, stacked
from classwise._tally.rows.reader import RowReader
from classwise._tally.rows.source import split_by
from classwise._tally.summaries.ranks import OneVsRest, scores_of

# Rows are ranked within folds if this share of the positives have negatives in their own fold.
_WITH_NEGATIVES = 0.8
# Log-odds are clipped here in a regression, so that a few certain rows do not decide it.
_CERTAIN = 8
# The training shares cannot explain a steeper slope: the scores are probably another class's.
_STEEPEST = 3


def ranked_by_fold(predictions: Predictions, column: str | None) -> Predictions:
    """Make scores comparable across folds, if there are both. A table's folds are in `column`."""
    reader, scoring = predictions.reader, predictions.scoring
    if reader is None or scoring is None or (fold := _folds(reader, column)) is None:
        return predictions
    rows = stacked([piece.rows for piece in reader.pieces()])
    is_kept = rows.actual != LEFT_OUT
    names, fold = renumbered(fold[is_kept])
    if len(names) < 2:
        return predictions
    ranked = scores_of(rows).ranking().astype(float)
    steepest = np.inf if predictions.input.origin.is_fitted_here else _STEEPEST
    ranked[is_kept] = _ranked(rows[is_kept], fold, steepest)
    reader = replace(reader, ranked=ranked)
    scoring = replace(scoring, by_fold=True)
    return replace(predictions, scoring=scoring, reader=reader, source=reader.source())


def _folds(reader: RowReader, column: str | None) -> Ints | None:
    """The fold of each row of the input, as a code."""
    table = reader.table
    if table is None:
        coded = [each.parts["fold"] for each in reader.batches or () if "fold" in each.parts]
    elif column is not None and column in table.columns and not table.remote:
        coded = [encode(frame[column], column) for frame in table.frames([column])]
    else:
        return None
    names: dict[str, int] = {}
    codes = [
        np.array([names.setdefault(str(x).strip(), len(names)) for x in each.values])[each.codes]
        for each in coded
    ]
    return np.concatenate(codes) if codes else None


def _ranked(rows: Rows, fold: Ints, steepest: float) -> Floats:
    scores, positives = scores_of(rows), OneVsRest().positive_columns(rows)
    given, scoring = scores.ranking().astype(float), scores.scoring
    is_positive = (
        positives.astype(bool)
        if positives.ndim == 2
        else positives[:, None] == np.arange(given.shape[1])
    )
    unknown = OneVsRest().unknown(rows)
    mass, counts = (
        np.ones(len(rows)) if x is None else x for x in (rows.weights.mass, rows.weights.count)
    )

    def order(column: int, known: Mask | slice = slice(None)) -> Floats:
        score, positives, count = given[known, column], is_positive[known, column], counts[known]
        folds = fold[known]
        if positives.all() or not positives.any():
            return score
        has_negatives = sum_by(folds, count * ~positives)[folds] > 0
        if count[positives & has_negatives].sum() >= _WITH_NEGATIVES * count[positives].sum():
            return _placements(score, mass[known] * ~positives, folds)
        return _less_prior(score, positives, count, folds, scoring, column, steepest)

    if scoring.is_one_ranking:
        # Two classes share one ranking. Placements among the commoner class are the more precise.
        rarer = int(counts @ is_positive[:, 1] <= counts @ is_positive[:, 0])
        key = order(rarer) if rarer else -order(rarer)
        keys = zip((-key, key), given.T, strict=True)
        return np.column_stack([_on_scale(key, score, counts) for key, score in keys])
    ranked = given.copy()
    for at in range(given.shape[1]):
        known = slice(None) if unknown is None else ~unknown[:, at]
        ranked[known, at] = _on_scale(order(at, known), given[known, at], counts[known])
    return ranked


def _placements(score: Floats, negatives: Floats, fold: Ints) -> Floats:
    """DeLong's placement values: the share of its own fold's negatives that each row outscores."""
    # A fold without negatives is ranked against the negatives of all folds.
    placements = _share_below(score, negatives)
    for _, rows in split_by(fold):
        if negatives[rows].any():
            placements[rows] = _share_below(score[rows], negatives[rows])
    return placements.round(12)


def _share_below(score: Floats, mass: Floats) -> Floats:
    """The share of the total mass below each score, with ties counted as one half."""
    place = np.unique(score, return_inverse=True)[1]
    tied = sum_by(place, mass)
    shares: Floats = (tied.cumsum() - tied / 2)[place] / tied.sum()
    return shares


def _less_prior(
    score: Floats,
    positives: Mask,
    count: Floats,
    fold: Ints,
    scoring: Scoring,
    column: int,
    steepest: float,
) -> Floats:
    """Log-odds minus those of the training prior, for folds of one class as in leave-one-out.

    Leaving a row out lowers its class's prior, and most models lower their scores with it. For a
    model that does not, such as one with balanced class weights, a full correction would leak the
    label. So the correction is scaled by the slope of the scores on the prior.
    """
    inside, outside = (
        count @ x - sum_by(fold, count * x)[fold] + 0.5 for x in (positives, ~positives)
    )
    prior = np.log(inside / outside)
    shift = prior - np.average(prior, weights=count)
    odds = _log_odds(score, scoring, column)
    clipped = np.clip(odds, -_CERTAIN, _CERTAIN)
    spread = np.average((clipped - np.average(clipped, weights=count)) ** 2, weights=count) ** 0.5
    slope = (count * shift) @ clipped / ((count * shift) @ shift) if np.ptp(prior) else 0
    levels, tie = np.unique(score, return_inverse=True)
    shares = len(np.unique(prior))
    if slope > 0 and len(np.unique(np.c_[tie, prior], axis=0)) == shares <= count.sum() / 2:
        # The prior alone determines the score, so the model is constant up to rounding.
        return np.zeros(len(score))
    if scoring.kind != "raw":
        mean = _logit(np.average(1 / (1 + np.exp(-clipped)), weights=count))
        is_centred = abs(mean - np.average(prior, weights=count)) < min(
            spread, abs(mean - scoring.uniform_log_odds) / 2
        )
        slope = max(slope, 1) if is_centred or slope > 0.5 else slope
    # Tied rows move together, since only their labels could tell them apart.
    shift = (sum_by(tie, count * shift, len(levels)) / sum_by(tie, count, len(levels)))[tie]
    return np.asarray(odds - np.clip(slope, 0, steepest) * shift)


def _log_odds(score: Floats, scoring: Scoring, column: int) -> Floats:
    if scoring.kind in ("raw", "logit"):
        return score
    given = scoring.thresholds(column, score)
    return _logit(given if scoring.kind == "probability" else np.exp(given))


def _logit(share: Floats) -> Floats:
    share = np.clip(share, 0, 1)
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(share) - np.log1p(-share))


def _on_scale(key: Floats, score: Floats, count: Floats) -> Floats:
    """Map `key` to the scale of `score` by matching quantiles, so that curves have thresholds."""
    is_finite = np.isfinite(score)
    levels, first = np.unique(score[is_finite], return_index=True)
    if len(levels) < 2:
        return score
    quantiles = _share_below(score, count)[is_finite][first]
    quantiles[[0, -1]] = 0, 1
    return np.interp(_share_below(key, count), quantiles, levels)
