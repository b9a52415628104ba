"""Findings about the scores: their kind, their columns and their calibration."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from classwise._common.words import amount, percent
from classwise._inputs.weights import Weights
from classwise._metrics.catalogue import measure
from classwise._results.figures import Finding
from classwise._results.findings.naming import all_named, named, names_of
from classwise._results.report import Report
from classwise._tally.cells import Cells, count_cells
from classwise._tally.rows import Rows
from classwise._tally.scores import Scoring
from classwise._tally.source import Mapped, Summariser

_CLEARLY_OVERCONFIDENT = 0.03
_RANKS_WELL = 0.7
_ENOUGH_TO_DISAGREE = 3


def summarisers(report: Report) -> list[Summariser[Rows, Any]]:
    """What these findings gather from the rows, so that it can share a pass."""
    scoring = report.evidence.scoring
    can_disagree = scoring is not None and len(scoring.classes) > 1
    is_given = report.evidence.intake.has_predictions and report.options.rule is None
    # A lone raw column has no point at which it favours either class.
    has_top = not (scoring and scoring.single and scoring.kind == "raw")
    return [_against_top] if can_disagree and is_given and has_top else []


def findings(report: Report) -> Iterator[Finding]:
    scoring = report.evidence.scoring
    if report.scores is None:
        return
    if scoring is not None:
        yield from _disagreement(report)
        yield from _columns(report, scoring)
        yield from _kind(report, scoring)
        yield from _worth_tuning(report, scoring)
    yield from _overconfidence(report)


def _against_top(rows: Rows) -> Cells:
    """Predictions by the class with the highest score, which is their own where it ties."""
    assert rows.scores is not None
    values, classes = rows.scores.comparable(), np.array(rows.scores.scoring.classes)
    predicted, places = rows.predicted.astype(np.intp), np.arange(len(rows))
    size = max(int(predicted.max(initial=0)), int(classes.max())) + 1
    own, top = rows.scores.scoring.columns(size)[predicted], values.argmax(axis=1)
    top = np.where(values[places, own] >= values[places, top], own, top)
    keys = {"predicted": predicted[own >= 0], "top": classes[top][own >= 0]}
    return count_cells(keys, Weights(rows.weights.count)[own >= 0])


def _disagreement(report: Report) -> Iterator[Finding]:
    source, classes = report.evidence.source, report.classes
    if source is None or not summarisers(report):
        return
    cells = source.summary(_against_top)
    predicted = cells.keys["predicted"]
    rows = np.bincount(predicted, cells.rows, len(classes))
    apart = np.bincount(predicted, cells.rows * (predicted != cells.keys["top"]), len(classes))
    is_general = 2 * apart.sum() > rows.sum()
    (codes,) = ((2 * apart > rows) & (is_general | (apart >= _ENOUGH_TO_DISAGREE))).nonzero()
    if len(codes):
        chosen = slice(None) if is_general else codes
        which = "predictions" if is_general else f"predictions of {all_named(classes, codes)}"
        text = (
            f"{amount(apart[chosen].sum())} of {amount(rows[chosen].sum())} {which} are not the "
            "class with the highest score. Unless a threshold or a rule made them so, the score "
            "columns are out of order: name their classes with --score-classes."
        )
        yield Finding("scores-disagree", "warning", names_of(classes, codes), text)


def _columns(report: Report, scoring: Scoring) -> Iterator[Finding]:
    classes = report.classes
    if scoring.single and not report.options.score_classes:
        own = scoring.classes[-1]
        text = (
            f"The one score column is read as the score of {named(classes, own)}. "
            "--score-classes names another class."
        )
        yield Finding("single-score", "note", names_of(classes, [own]), text)
    (unscored,) = ((scoring.columns(len(classes)) < 0) & (report.counts.support > 0)).nonzero()
    if len(unscored):
        text = (
            f"There is no score column for {all_named(classes, unscored)}, so the averages of "
            "AUC and average precision leave that out."
        )
        yield Finding("unscored-classes", "warning", names_of(classes, unscored), text)


def _kind(report: Report, scoring: Scoring) -> Iterator[Finding]:
    evidence, declared = report.evidence, report.options.score_kind
    reason: Any = {"probability": "not probabilities", "log-probability": "not log-probabilities"}
    misfit = evidence.intake.incidents.get(reason.get(declared or "probability"), "scores")
    where = f" (first in row {misfit.row:,})" if misfit and misfit.row else ""
    if declared and misfit and not scoring.single:
        text = f"The probabilities do not sum to 1{where}. They are used as they are, not rescaled."
        yield Finding("unnormalised-scores", "warning", (), text)
    if declared or scoring.kind != "raw" or len(scoring.classes) < 2 or evidence.source is None:
        return
    as_logits = replace(
        evidence,
        scoring=replace(scoring, kind="logit"),
        source=Mapped(evidence.source, _as_logits),
    )
    auc = report.estimate("macro_auc").value
    softened = Report(as_logits, report.options, group_count=report.group_count)
    other = softened.estimate("macro_auc").value
    how = "lie outside 0 to 1" if scoring.single else "do not sum to 1"
    text = (
        f"The scores {how}{where}, so they are ranked as given (macro AUC {auc:.4f}) and get no "
        f"log loss, Brier score or ECE. If they are logits, pass --score-kind logit (macro AUC "
        f"{other:.4f})."
    )
    yield Finding("raw-scores", "note" if evidence.has_answers else "warning", (), text)


def _as_logits(rows: Rows) -> Rows:
    assert rows.scores is not None
    scores = replace(rows.scores, scoring=replace(rows.scores.scoring, kind="logit"))
    return replace(rows, scores=scores)


def _worth_tuning(report: Report, scoring: Scoring) -> Iterator[Finding]:
    is_missed = (report.counts.support > 0) & (report.counts.predicted == 0)
    if not (is_missed.any() and report.evidence.has_answers) or len(scoring.classes) < 2:
        return
    auc, bounds = report.values(measure("auc")).value, report.bounds(measure("auc"))
    (codes,) = (is_missed & (auc >= _RANKS_WELL) & ~(bounds.low <= 0.5)).nonzero()
    if len(codes):
        best = int(codes[auc[codes].argmax()])
        text = (
            f"The scores rank {all_named(report.classes, codes)} well (AUC "
            f"{'up to ' * (len(codes) > 1)}{auc[best]:.2f}), yet never highest. classwise tune "
            "can change the decision rule to catch more, without retraining."
        )
        yield Finding("try-tuning", "note", names_of(report.classes, codes), text)


def _overconfidence(report: Report) -> Iterator[Finding]:
    figures = report.scores.overconfidence() if report.scores else None
    if figures is not None and figures[2] > _CLEARLY_OVERCONFIDENT:
        confidence, accuracy, *_ = figures
        text = (
            f"The model is overconfident: it is {percent(confidence)} sure on average, and right "
            f"{percent(accuracy)} of the time. Calibrate its scores before reading them as chances."
        )
        yield Finding("overconfident", "warning", (), text)
