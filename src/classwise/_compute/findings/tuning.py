"""Findings about how far a tuned rule can be relied on."""

from collections.abc import Iterator, Mapping

import numpy as np

from classwise._common.errors import option
from classwise._common.words import counted, percent
from classwise._results.comparison import PairComparison
from classwise._results.figures import Finding, Severity
from classwise._results.naming import named, names_of
from classwise._tally.counts.raw import highest
from classwise._tuning.fit import Fit
from classwise._tuning.goal import Objective
from classwise._tuning.sample import TuningRows
from classwise._tuning.threshold import Abstention

# A target is in doubt when new rows may fall further below it than this.
_ALLOWED_SHORTFALL = 0.05
# Predictions that differ from the highest score in over this share of the rows get a warning.
_MANY_DISAGREE = 0.05


def fit_findings(
    fit: Fit, comparison: PairComparison, lows: Mapping[Objective, float]
) -> Iterator[Finding]:
    """`lows` has the lower bound of each aim on new rows."""
    goal, has_probabilities = fit.goal, fit.sample.scored and fit.rule.score_kind != "raw"
    for aim in goal.targets:
        if not fit.is_reached and aim.code is not None and has_probabilities:
            yield from _zeros(aim, fit.sample) if aim.shortfall(fit.counts) else ()
        if not (goal.is_guaranteed or aim.shortfall(fit.counts)):
            yield from _in_doubt(aim, lows[aim], comparison)
    if goal.is_guaranteed and not fit.is_reached:
        yield _rows_needed(fit)
    if has_probabilities and fit.rule.bias is None and not comparison.baseline.settings.rule:
        yield from _not_the_highest(fit.sample)
    if fit.sample.drawn is not None:
        text = (
            f"The rule and any trade-off come from a sample of {fit.sample.drawn:,} rows, "
            "which keeps small classes whole. Every other figure counts all the rows."
        )
        yield Finding("tuned-on-sample", "note", (), text)


def _rows_needed(fit: Fit) -> Finding:
    times = 1.0
    for aim in fit.goal.targets:
        assert aim.guarantee is not None
        hits, trials = aim.parts(fit.counts)
        if aim.code is None and len((curve := Abstention.of(fit.sample, fit.rule)).levels):
            hits, trials = (each[curve.best(aim)[0]] for each in curve.parts(aim))
        times = max(times, aim.guarantee.growth(float(hits), float(trials)))
    rows = fit.sample.rows
    text = "Even the safest rule is no better than the target here, so more rows may not help."
    if np.isfinite(times):
        needed = max(float(f"{rows * times * 1.05:.2g}"), rows + 1)
        text = (
            f"{counted(rows, 'row')} cannot back the guarantee. About {needed:,.0f} like them "
            "would, with the safest rule; more would allow a milder one."
        )
    return Finding("guarantee-needs-rows", "warning", (), text)


def _in_doubt(aim: Objective, low: float, comparison: PairComparison) -> Iterator[Finding]:
    if low >= (aim.target or 0) - _ALLOWED_SHORTFALL:
        return
    codes = [] if aim.code is None else [aim.code]
    name = named(comparison.classes, aim.code or 0)
    rows = counted(float(aim.parts(comparison.candidate.confusion.row_counts)[1]), "row")
    basis = {
        "recall": f"{name} has {rows}",
        "precision": f"{name} is the answer for {rows}",
        "answer_rate": f"There are {rows}",
        "specificity": f"The classes other than {name} have {rows}",
    }.get(aim.metric, f"The rule answers {rows}")
    basis += " that come in clusters" if comparison.baseline.settings.clustered else ""
    text = (
        f"{basis}, too few to be sure of the target: on new rows its "
        f"{aim.metric.replace('_', ' ')} may be as low as {np.nan_to_num(low):.2f}."
    )
    advice = f"Tune on more rows, or pass {option('guarantee', True)}."
    yield Finding("few-rows", "warning", names_of(comparison.classes, codes), text, advice=advice)


def _zeros(aim: Objective, sample: TuningRows) -> Iterator[Finding]:
    assert aim.code is not None
    is_hopeless = np.isinf(sample.logs[:, sample.scored.index(aim.code)])
    share = sample.mass @ (is_hopeless & (sample.actual == aim.code)) / sample.support[aim.code]
    if share and aim.metric == "recall":
        text = (
            f"{named(sample.classes, aim.code)} has a probability of exactly 0, or none, in "
            f"{percent(share)} of its own rows, and no weight can win those. If the scores were "
            "rounded, save them with more digits."
        )
        yield Finding("zero-probability", "warning", names_of(sample.classes, [aim.code]), text)


def _not_the_highest(sample: TuningRows) -> Iterator[Finding]:
    scores = sample.drawn_rows.scores
    assert scores is not None
    values, column = scores.comparable(), scores.scoring.columns_of(sample.baseline)
    rows, best = np.arange(len(sample)), highest(values, None).codes
    is_lower = (column < 0) | (values[rows, column] < values[rows, best])
    is_lower = np.where(sample.is_scored, is_lower, column >= 0)
    if share := sample.mass @ is_lower / sample.mass.sum():
        text = (
            f"Today's prediction is not the highest score in {percent(share)} of the rows. The "
            "rule starts from the scores alone, so part of the change comes from that."
        )
        severity: Severity = "warning" if share > _MANY_DISAGREE else "note"
        yield Finding("scores-disagree", severity, (), text)
