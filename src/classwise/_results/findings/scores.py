"""Findings about the scores: their kind, their calibration, and what few of them can hide."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from classwise._common.errors import is_on_the_command_line, option
from classwise._common.words import percent
from classwise._metrics import ranking
from classwise._metrics.catalogue import measure
from classwise._results.analysis import ModelAnalysis
from classwise._results.figures import Finding
from classwise._results.findings.misreads import doubtful_confidence, holds_throughout, scores_cause
from classwise._results.findings.naming import all_named, names_of
from classwise._results.report import Report
from classwise._tally.rows.coded import Rows
from classwise._tally.rows.scores import Scoring
from classwise._tally.rows.source import Mapped

_CLEARLY_MISCALIBRATED = 0.03
_RANKS_WELL = 0.7
_MOST_WRONG_LABELS = 0.2


def findings(model: ModelAnalysis) -> Iterator[Finding]:
    scoring = model.predictions.scoring
    if model.scores is None:
        return
    if scoring is not None:
        yield from _kind(model, scoring)
        yield from _worth_tuning(model, scoring)
    if scores_cause(model) is None and not any(doubtful_confidence(model)):
        yield from _calibration(model)


def few_misranked(report: Report) -> Iterator[Finding]:
    """Where an AUC's interval rules out wrong labels that so few rows could hide."""
    of, rows = measure("auc"), report.confusion.row_counts.support
    is_rare = (rows > 0) & (rows < ranking.auc.full_size)
    if not (is_rare.any() and of in (each.unaliased for each in report.selection.per_class)):
        return
    # The share of which so many rows hold none, with a chance of 1 - level. Those rank at random.
    hidden = np.minimum(1 - (1 - report.level) ** (1 / np.maximum(rows, 1)), _MOST_WRONG_LABELS)
    value = report.values(of).value
    (codes,) = (is_rare & (report.bounds(of).low > value - hidden * (value - 0.5))).nonzero()
    if len(codes):
        text = (
            f"The AUC's interval is doubtful for {all_named(report.classes, codes)} if some labels "
            "are wrong, since so few rows may hold none of those by chance."
        )
        yield Finding("few-misranked", "note", names_of(report.classes, codes), text)


def _kind(model: ModelAnalysis, scoring: Scoring) -> Iterator[Finding]:
    predictions, declared = model.predictions, model.options.score_kind
    reason: Any = {"probability": "not probabilities", "log-probability": "not log-probabilities"}
    misfit = predictions.input.screening.get(reason.get(declared or "probability"), "scores")
    where = f" (first in row {misfit.row:,})" if misfit and misfit.row else ""
    if declared and misfit and not scoring.single:
        text = f"The probabilities do not sum to 1{where}. They are used as they are, not rescaled."
        yield Finding("unnormalised-scores", "warning", (), text)
    if declared or scoring.kind != "raw" or len(scoring.classes) < 2 or predictions.source is None:
        return
    if scoring.single and (model.options.threshold is not None or model.options.rule is not None):
        # A score that is cut in its own units was never meant as a probability.
        return
    is_outside = scoring.single or holds_throughout(model, "sum to 1")
    text = (
        f"The scores {'lie outside 0 to 1' if is_outside else 'do not sum to 1'}{where}, so they "
        f"are ranked as given (macro AUC {model.estimate('macro_auc'):.4f}) and get no log loss, "
        "Brier score or ECE."
    )
    if scores_cause(model) is None:
        source = Mapped(predictions.source, _as_logits)
        as_logits = replace(predictions, scoring=replace(scoring, kind="logit"), source=source)
        other = ModelAnalysis(as_logits, model.options, group_count=model.group_count)
        text += (
            f" If they are logits, pass {option('score_kind', 'logit')} (macro AUC "
            f"{other.estimate('macro_auc'):.4f})."
        )
    if not predictions.has_answers:
        text += f" To judge its answers, say where to cut it with {option('threshold')}."
    yield Finding("raw-scores", "note" if predictions.has_answers else "warning", (), text)


def _as_logits(rows: Rows) -> Rows:
    assert rows.scores is not None
    scores = replace(rows.scores, scoring=replace(rows.scores.scoring, kind="logit"))
    return replace(rows, scores=scores)


def _worth_tuning(model: ModelAnalysis, scoring: Scoring) -> Iterator[Finding]:
    is_missed = (model.counts.support > 0) & (model.counts.predicted == 0)
    if not (is_missed.any() and model.predictions.has_answers) or len(scoring.classes) < 2:
        return
    auc, bounds = model.values(measure("auc")).value, model.bounds(measure("auc"))
    (codes,) = (is_missed & (auc >= _RANKS_WELL) & ~(bounds.low <= 0.5)).nonzero()
    if len(codes):
        best = int(codes[auc[codes].argmax()])
        text = (
            f"The scores rank {all_named(model.classes, codes)} well (AUC "
            f"{'up to ' * (len(codes) > 1)}{auc[best]:.2f}), yet never highest. "
            f"{'classwise tune' if is_on_the_command_line() else 'The method tune'} "
            "can change the decision rule to catch more, without retraining."
        )
        yield Finding("try-tuning", "note", names_of(model.classes, codes), text)


def _calibration(model: ModelAnalysis) -> Iterator[Finding]:
    figures = model.scores.overconfidence() if model.scores else None
    if figures is None:
        return
    confidence, accuracy, low, high = figures
    if low > _CLEARLY_MISCALIBRATED or high < -_CLEARLY_MISCALIBRATED:
        code = "overconfident" if low > 0 else "underconfident"
        text = (
            f"The model is {code}: it is {percent(confidence)} sure on average, and right "
            f"{percent(accuracy)} of the time. Calibrate its scores before reading them as chances"
        )
        can_tune = model.predictions.scoring and not model.predictions.input.has_confidence
        text += f": tune does it with {option('calibrate', 'temperature')}." if can_tune else "."
        yield Finding(code, "warning" if low > 0 else "note", (), text)
