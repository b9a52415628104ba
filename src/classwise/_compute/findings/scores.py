"""Findings about the scores: their kind, their calibration, and what tuning could gain."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from classwise._common.errors import is_on_the_command_line, option
from classwise._common.words import percent, quoted
from classwise._compute.findings.reading import doubtful_confidence, holds_throughout, scores_cause
from classwise._metrics.catalogue import measure
from classwise._results.analysis import ModelAnalysis
from classwise._results.figures import Finding
from classwise._results.naming import all_named, names_of
from classwise._tally.rows.coded import Rows
from classwise._tally.rows.scores import Scoring
from classwise._tally.rows.source import Mapped

_CLEARLY_MISCALIBRATED = 0.03
_RANKS_WELL = 0.7
# For a rare class, a gap of this share of its rate counts as miscalibration.
_CLEARLY_OFF_RATE = 0.25
_CALIBRATE = "Calibrate its scores before reading them as chances"


def findings(model: ModelAnalysis) -> Iterator[Finding]:
    scoring = model.predictions.scoring
    if model.scores is None:
        return
    if scoring is not None:
        yield from _kind(model, scoring)
        yield from _worth_tuning(model, scoring)
    if scores_cause(model) is None and not any(doubtful_confidence(model)):
        off_rate = list(_off_rate(model))
        yield from off_rate
        yield from _calibration(model, is_advised=bool(off_rate))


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
    fact, if_logits = text, f" If they are logits, pass {option('score_kind', 'logit')}"
    if scores_cause(model) is None and scoring.by_fold:
        fact = text = f"{text}{if_logits}."
    elif scores_cause(model) is None:
        source = Mapped(predictions.source, _as_logits)
        as_logits = replace(predictions, scoring=replace(scoring, kind="logit"), source=source)
        other = ModelAnalysis(as_logits, model.options, group_count=model.group_count)
        auc = f"macro AUC {other.estimate('macro_auc'):.4f}"
        text += f"{if_logits} ({auc})."
        fact += f" Read as logits, they give {auc}."
    if not predictions.has_answers:
        text += f" To judge its answers, say where to cut it with {option('threshold')}."
    yield Finding(
        "raw-scores", "note" if predictions.has_answers else "warning", (), text, fact=fact
    )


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
        opening = (
            f"The scores rank {all_named(model.classes, codes)} well (AUC "
            f"{'up to ' if len(codes) > 1 else ''}{auc[best]:.2f}), yet never highest."
        )
        tune = "classwise tune" if is_on_the_command_line() else "The method tune"
        effect = "can change the decision rule to catch more, without retraining."
        text, fact = f"{opening} {tune} {effect}", f"{opening} Tuning {effect}"
        yield Finding("try-tuning", "note", names_of(model.classes, codes), text, fact=fact)


def _off_rate(model: ModelAnalysis) -> Iterator[Finding]:
    """Test calibration in the large: the positive class's mean probability against its rate."""
    bins = model.scores.bins() if model.scores else None
    if bins is None or bins.positive is None:
        return
    risk, rate, low, high = bins.overconfidence()
    limit = min(_CLEARLY_MISCALIBRATED, _CLEARLY_OFF_RATE * min(risk + rate, 2 - risk - rate) / 2)
    if low > limit or high < -limit:
        name = model.classes.names[bins.positive]
        text = (
            f"The model gives {quoted(name)} a probability of {risk:.3g} on average, but its "
            f"actual rate is {rate:.3g}. {_CALIBRATE}"
        )
        how = _how_to_calibrate(model, "bias")
        whole = f"{text}{how}. That takes an offset as well as a temperature."
        fact = f"{text}." if how else whole
        yield Finding("miscalibrated-rate", "warning", (name,), whole, fact=fact)


def _how_to_calibrate(model: ModelAnalysis, method: str) -> str:
    can_tune = model.predictions.scoring and not model.predictions.input.has_confidence
    return f": tune does it with {option('calibrate', method)}" if can_tune else ""


def _calibration(model: ModelAnalysis, *, is_advised: bool) -> Iterator[Finding]:
    bins = model.scores.bins(of_top=True) if model.scores else None
    if bins is None:
        return
    confidence, accuracy, low, high = bins.overconfidence()
    if low > _CLEARLY_MISCALIBRATED or high < -_CLEARLY_MISCALIBRATED:
        code = "overconfident" if low > 0 else "underconfident"
        text = (
            f"The model is {code}: it is {percent(confidence)} sure on average, and right "
            f"{percent(accuracy)} of the time."
        )
        fact = text
        if not is_advised:
            fact = f"{text} {_CALIBRATE}."
            text += f" {_CALIBRATE}{_how_to_calibrate(model, 'temperature')}."
        yield Finding(code, "warning" if low > 0 else "note", (), text, fact=fact)
