"""Findings about one model: what its headline figures hide, in its labels and in its scores."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from classwise._common.errors import is_on_the_command_line, option
from classwise._common.words import apart, counted, listed, percent, quoted
from classwise._compute.findings import label_sets
from classwise._compute.findings.costs import against_constant
from classwise._compute.findings.reading import doubtful_confidence, holds_throughout, scores_cause
from classwise._compute.findings.sampling import what_is_counted
from classwise._compute.findings.spellings import answers_naming_a_class
from classwise._inference.labels.analysis import lowest_accuracy_gain
from classwise._metrics.catalogue import measure
from classwise._metrics.label_values import label_value
from classwise._results.analysis import ModelAnalysis
from classwise._results.figures import Finding
from classwise._results.naming import (
    WANTED_HALF_WIDTH,
    all_named,
    few_rows_text,
    named,
    names_of,
    never_predicted_text,
)
from classwise._results.report import Report
from classwise._tally.counts.confusion import PairedConfusion
from classwise._tally.labels.extraction import UNCLEAR
from classwise._tally.rows.coded import Rows, Scoring
from classwise._tally.rows.source import Mapped

_DOMINANT_SHARE = 0.75
_FEW_ROWS = 30
_CLEARLY_MISCALIBRATED = 0.03
_RANKS_WELL = 0.7
# For a rare class, a gap of this share of its rate counts as miscalibration.
_CLEARLY_OFF_RATE = 0.25
_CALIBRATE = "Calibrate the scores"


def label_findings(report: Report) -> Iterator[Finding]:
    if not report.selection.has_answers:
        return
    if report.classes.sets is not None:
        yield from label_sets.findings(report)
    elif np.count_nonzero(report.counts.support) == 1:
        yield _one_class(report)
    elif report.selection.has_costs:
        yield from against_constant(report)
    else:
        yield from _majority(report)
        yield from _imbalance(report)
        yield from _one_answer(report)
    yield from _least_answered(report)
    yield from _never_predicted(report)
    yield from _only_predicted(report)
    yield from _few_rows(report)


def _one_class(report: Report) -> Finding:
    only = int(report.counts.support.argmax())
    text = (
        f"Every row is {named(report.classes, only)}, so nothing here shows whether the model "
        "can tell classes apart."
    )
    return Finding("one-class", "warning", names_of(report.classes, [only]), text)


def _majority(report: Report) -> Iterator[Finding]:
    confusion, counts = report.confusion, report.counts
    largest = int(counts.support.argmax())
    share, accuracy = counts.support[largest] / counts.total, report.estimate("accuracy").value
    always = (
        f"always answering {named(report.classes, largest)}, which scores {apart(share, accuracy)}"
    )
    if accuracy <= share * (1 + 1e-12):
        how = "worse than" if accuracy < share * (1 - 1e-12) else "no better than"
        text = f"Accuracy {apart(accuracy, share)} is {how} {always}."
    elif not (confusion.weighted or confusion.design) and accuracy - share > 10 / counts.total**0.5:
        # The gap is at least ten standard errors, so no test is needed.
        return
    else:
        keys = {name: key for name, key in confusion.cells.keys.items() if name != "predicted"}
        keys |= {
            "baseline": np.full(len(confusion.cells), largest),
            "candidate": confusion.predicted,
        }
        paired = PairedConfusion(
            confusion.cells.regrouped(keys), confusion.size, confusion.weighted
        )
        if not lowest_accuracy_gain(paired, report.level) <= 0:
            return
        text = (
            f"Accuracy {apart(accuracy, share)} is not clearly better than {always}: on "
            f"{counted(report.rows, 'row')} the gap may be chance."
        )
    yield Finding("no-better-than-majority", "warning", names_of(report.classes, [largest]), text)


def _imbalance(report: Report) -> Iterator[Finding]:
    classes, counts = report.classes, report.counts
    largest = int(counts.support.argmax())
    smallest = int(np.where(counts.support > 0, counts.support, np.inf).argmin())
    big, small = counts.support[[largest, smallest]] / counts.total
    gap = report.estimate("accuracy").value - report.estimate("balanced_accuracy").value
    # Equally common classes also differ by chance, so require a gap of five standard errors.
    is_beyond_chance = (big - small) ** 2 * report.rows > 25 * (big + small)
    whole, verb = what_is_counted(report)
    if big >= _DOMINANT_SHARE:
        text = f"{percent(big)} of the {whole} {verb} {named(classes, largest)}"
    elif is_beyond_chance and big >= 3 * small and gap >= 0.05:
        text = (
            f"Classes range from {percent(big)} of the {whole} ({named(classes, largest)}) to "
            f"{percent(small)} ({named(classes, smallest)})"
        )
    else:
        return
    macro = report.estimate("macro_f1").value
    text += f", so accuracy hides the small classes. Read macro F1 ({macro:.2f})."
    yield Finding("imbalance", "warning", names_of(classes, [largest]), text)


def _one_answer(report: Report) -> Iterator[Finding]:
    (answers,) = report.counts.predicted.nonzero()
    if len(answers) == 1 and report.counts.support[only := int(answers[0])] > 0:
        recall, precision = (report.estimate(name, only).value for name in ("recall", "precision"))
        text = (
            f"Every answer is {named(report.classes, only)}, so its recall of {recall:.3g} shows "
            f"no skill. Its precision is {precision:.2f}."
        )
        yield Finding("one-answer", "warning", names_of(report.classes, [only]), text)


def _least_answered(report: Report) -> Iterator[Finding]:
    if not report.selection.answering or (overall := report.estimate("answer_rate").value) == 1:
        return
    of = measure("answer_rate").for_classes
    rates, high = report.values(of).value, report.bounds(of).high
    codes = [code for code in np.argsort(rates, kind="stable")[:3] if rates[code] < overall - 1e-9]
    text = f"The model answers {percent(overall)} of the rows"
    if codes:
        least = [f"{named(report.classes, code)} ({percent(rates[code])})" for code in codes]
        text += f", and least often those of {listed(least)}"
    text += ". The rest count as misses in every figure but answered accuracy."
    is_avoided = bool((high[codes] < overall / 2).any())
    yield Finding(
        "least-answered", "warning" if is_avoided else "note", names_of(report.classes, codes), text
    )


def _never_predicted(report: Report) -> Iterator[Finding]:
    counts = report.confusion.row_counts
    (codes,) = ((counts.support > 0) & (counts.predicted == 0)).nonzero()
    if len(codes):
        text = never_predicted_text(report, codes)
        yield Finding("never-predicted", "warning", names_of(report.classes, codes), text)


def _only_predicted(report: Report) -> Iterator[Finding]:
    classes, counts = report.classes, report.confusion.row_counts
    (codes,) = ((counts.support == 0) & (counts.predicted > 0)).nonzero()
    is_averaged = classes.average_over == "seen"
    # "answers-in-text" covers some of these labels, but not their effect on the macro averages.
    if (
        len(codes)
        and not is_averaged
        and (explained := answers_naming_a_class(report.input_findings))
    ):
        codes = codes[[classes.names[code] not in explained for code in codes]]
    # "extracted" already reports the answers that could not be read.
    if names_of(classes, codes[:2]) in ((), (UNCLEAR,)):
        return
    commonest = codes[np.argsort(-counts.predicted[codes], kind="stable")]
    strays = listed([quoted(classes.names[code]) for code in commonest])
    rows = counts.predicted[codes].sum()
    other = replace(classes, average_over="actual" if is_averaged else "seen")
    figure = float(label_value(measure("macro_f1"), report.counts, other))
    opening = (
        f"{strays} {'is' if len(codes) == 1 else 'are'} predicted ({counted(rows, 'row')}) but "
        f"never the actual label, and {'' if is_averaged else 'not '}averaged."
    )
    effect = f"gives macro F1 {figure:.3f}."
    text = f"{opening} {option('average_over', other.average_over)} {effect}"
    fact = f"{opening} {'Leaving such labels out' if is_averaged else 'Including them'} {effect}"
    yield Finding("only-predicted", "warning", names_of(classes, codes), text, fact=fact)


def _few_rows(report: Report) -> Iterator[Finding]:
    classes, rows = report.classes, report.confusion.row_counts.support
    bounds = report.bounds(measure("recall"))
    half_width = (bounds.high - bounds.low) / 2
    # With weights or clusters, many rows can have a small effective sample size.
    is_few = half_width > np.where(rows < _FEW_ROWS, WANTED_HALF_WIDTH, 2 * WANTED_HALF_WIDTH)
    # "never-predicted" already gives the rows of such a class, and more rows would not help it.
    (codes,) = (is_few & (report.confusion.row_counts.predicted > 0)).nonzero()
    if not len(codes):
        return
    worst = int(codes[half_width[codes].argmax()])
    others = f"Few rows for {all_named(classes, codes)}. " if len(codes) > 1 else ""
    text = others + few_rows_text(report, worst)
    yield Finding("few-rows", "warning", names_of(classes, codes), text)


def score_findings(model: ModelAnalysis) -> Iterator[Finding]:
    scoring = model.predictions.scoring
    if model.scores is None or model.classes.sets is not None:
        return
    if scoring is not None:
        yield from _kind(model, scoring)
        yield from _worth_tuning(model, scoring)
    if scores_cause(model) is None and not any(doubtful_confidence(model)):
        is_flat = any(x.code == "underconfident" for x in _calibration(model, is_advised=True))
        off_rate = [*_off_rate(model), *_off_classes(model, is_flat=is_flat)]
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
        f"give macro AUC {model.estimate('macro_auc'):.4f} but no log loss, Brier score or ECE."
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
            f"{'up to ' if len(codes) > 1 else ''}{auc[best]:.2f}), but never first."
        )
        tune = "classwise tune" if is_on_the_command_line() else "tune()"
        effect = "can find more of them without retraining."
        text, fact = f"{opening} {tune} {effect}", f"{opening} Tuning {effect}"
        yield Finding("try-tuning", "note", names_of(model.classes, codes), text, fact=fact)


def _off_rate(model: ModelAnalysis) -> Iterator[Finding]:
    """Test calibration in the large: the positive class's mean probability against its rate."""
    bins = model.scores.bins() if model.scores else None
    if bins is None or bins.positive is None:
        return
    risk, rate, low, high = bins.overconfidence()
    limit = _rate_limit(risk, rate)
    if low > limit or high < -limit:
        name = model.classes.names[bins.positive]
        text = (
            f"The mean probability of {named(model.classes, bins.positive)} is {risk:.3g}, but its "
            f"actual rate is {rate:.3g}."
        )
        advice = _how_to_calibrate(model, "bias")
        fact = f"{text} {_CALIBRATE}."
        yield Finding("miscalibrated-rate", "warning", (name,), text, advice=advice, fact=fact)


def _rate_limit(risk: Any, rate: Any) -> Any:
    """The gap between a class's mean probability and its rate from which it matters."""
    rarer = np.minimum(risk + rate, 2 - risk - rate) / 2
    return np.minimum(_CLEARLY_MISCALIBRATED, _CLEARLY_OFF_RATE * rarer)


def _off_classes(model: ModelAnalysis, *, is_flat: bool) -> Iterator[Finding]:
    """Test each of three or more classes as `_off_rate` does, with Bonferroni's correction."""
    scores, counts = model.scores, model.counts
    if scores is None or model.calibrated_class is not None or scores.scored.design.obstacle:
        return
    rate = counts.support / counts.total
    ratio = model.values(measure("calibration_ratio")).value
    risk, tests = ratio * rate, np.count_nonzero(~np.isnan(ratio))
    if tests < 2:
        return
    excess = np.abs(risk - rate) - _rate_limit(risk, rate)
    codes = scores.off_rate(risk, excess, 1 - (1 - model.level) / tests)
    if is_flat:
        # Underconfidence alone pulls every class's mean probability towards 1/K. A temperature
        # cures that, so a class counts only if its share of the answers is off as well.
        answered = counts.predicted[codes] / counts.total
        codes = codes[(answered - rate[codes]) / (risk - rate)[codes] > 0.5]
    if not len(codes):
        return
    codes = codes[np.argsort(-excess[codes], kind="stable")]
    sides = [
        f"{verb} {all_named(model.classes, some)}"
        for verb, is_over in (("over-predict", True), ("under-predict", False))
        if len(some := codes[(ratio[codes] > 1) == is_over])
    ]
    worst = int(codes[0])
    text = (
        f"The probabilities {', and '.join(sides)}: "
        f"{named(model.classes, worst) if len(codes) > 1 else 'it'} averages {risk[worst]:.3g}, "
        f"but its actual rate is {rate[worst]:.3g}."
    )
    names, advice = names_of(model.classes, codes), _how_to_calibrate(model, "bias")
    fact = f"{text} {_CALIBRATE}."
    yield Finding("miscalibrated-class", "warning", names, text, advice=advice, fact=fact)


def _how_to_calibrate(model: ModelAnalysis, method: str) -> str:
    if model.predictions.scoring and not model.predictions.input.has_confidence:
        return f"To fix that, tune with {option('calibrate', method)}."
    return f"{_CALIBRATE}{' with an offset for each class' if method == 'bias' else ''}."


def _calibration(model: ModelAnalysis, *, is_advised: bool) -> Iterator[Finding]:
    bins = model.scores.bins(of_top=True) if model.scores else None
    if bins is None:
        return
    confidence, accuracy, low, high = bins.overconfidence()
    if low > _CLEARLY_MISCALIBRATED or high < -_CLEARLY_MISCALIBRATED:
        code = "overconfident" if low > 0 else "underconfident"
        text = (
            f"The model is {code}: {percent(confidence)} sure on average, but right "
            f"{percent(accuracy)} of the time."
        )
        advice = "" if is_advised else _how_to_calibrate(model, "temperature")
        fact = text if is_advised else f"{text} {_CALIBRATE}."
        yield Finding(code, "warning" if low > 0 else "note", (), text, advice=advice, fact=fact)
