"""Findings about how far a tuned rule can be relied on."""

from collections.abc import Iterator

import numpy as np

from classwise._common.arrays import Floats
from classwise._common.words import counted, percent
from classwise._results.comparison import PairComparison
from classwise._results.figures import Finding, Severity
from classwise._results.findings.naming import named, names_of
from classwise._tuning.fit import Fit
from classwise._tuning.goal import Aim, Goal
from classwise._tuning.sample import TuningRows

# A target is in doubt when new rows may fall further below it than this.
_SLACK = 0.05


def weight_findings(goal: Goal, fit: Fit, comparison: PairComparison) -> Iterator[Finding]:
    for aim in goal.targets:
        if aim.shortfall(fit.counts, comparison.classes):
            yield from _zeros(aim, fit.sample)
        else:
            yield from _in_doubt(aim, comparison)
    yield from _not_the_highest(fit.sample)
    if fit.sample.drawn is not None:
        text = (
            f"The weights and any trade-off come from a sample of {fit.sample.drawn:,} rows, "
            "which keeps small classes whole. Every other figure counts all the rows."
        )
        yield Finding("tuned-on-sample", "note", (), text)


def cost_findings(table: Floats, comparison: PairComparison) -> Iterator[Finding]:
    cells = comparison.baseline.confusion.cells
    if rows := cells.rows[np.isnan(table[cells.keys["actual"], cells.keys["predicted"]])].sum():
        text = (
            f"Today's answer is missing or has no cost in {counted(rows, 'row')}. Each is charged "
            "the highest cost for its actual class."
        )
        yield Finding("unpriced-answers", "note", (), text)
    (classes,) = comparison.baseline.counts.support.nonzero()
    if (table[classes, classes] > np.nanmin(table[classes], axis=1)).all():
        text = (
            "For every class a wrong answer costs less than the right one. If these numbers are "
            "gains, change their signs."
        )
        yield Finding("costs-reversed", "warning", (), text)


def _in_doubt(aim: Aim, comparison: PairComparison) -> Iterator[Finding]:
    assert aim.code is not None
    expected = comparison.candidate.estimate(aim.metric, aim.code)
    if not expected.low >= (aim.target or 0) - _SLACK:
        counts, name = (
            comparison.candidate.confusion.row_counts,
            named(comparison.classes, aim.code),
        )
        basis = (
            f"{name} has {counted(counts.support[aim.code], 'row')}"
            if aim.metric == "recall"
            else f"{name} is the answer for {counted(counts.predicted[aim.code], 'row')}"
        )
        basis += " that come in clusters" if comparison.baseline.settings["clustered"] else ""
        text = (
            f"{basis}, too few to be sure of the target: on new rows its {aim.metric} may be as "
            f"low as {np.nan_to_num(expected.low):.2f}. Tune on more rows, or aim higher than "
            "you need."
        )
        yield Finding("few-rows", "warning", names_of(comparison.classes, [aim.code]), text)


def _zeros(aim: Aim, sample: TuningRows) -> Iterator[Finding]:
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
    columns = np.full(len(sample.classes) + 1, len(sample.scored))
    columns[sample.codes] = np.arange(len(sample.codes))
    baseline = sample.logs[np.arange(len(sample)), columns[sample.baseline]]
    if share := sample.mass @ (baseline < sample.logs.max(axis=1)) / sample.mass.sum():
        text = (
            f"Today's prediction is not the highest score in {percent(share)} of the rows. The "
            "rule starts from the scores alone, so part of the change comes from that."
        )
        severity: Severity = "warning" if share > _SLACK else "note"
        yield Finding("scores-disagree", severity, (), text)
