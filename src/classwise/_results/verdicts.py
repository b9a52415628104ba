"""A comparison's verdict in words, with the losses that it must not hide and the rows it needs."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import harmonic_mean
from typing import Literal, NamedTuple

import numpy as np

from classwise._common.arrays import Floats, divide
from classwise._common.words import amount, counted, from_to, listed, percent, sentence, signed
from classwise._inference.intervals import normal_quantile
from classwise._metrics.answers import WRONG_ANSWERS
from classwise._metrics.catalogue import measure
from classwise._metrics.cost import COST, cost_at_stake
from classwise._metrics.registry import Measure
from classwise._results.comparison import (
    FOUND_BEFORE,
    PairComparison,
    changed_classes,
    worse_groups,
)
from classwise._results.figures import Difference
from classwise._results.naming import all_named, at_mix, named, on_average, titled
from classwise._results.report import unanswered

# Two ways to get worse that accuracy at the baseline's class mix does not show.


class HiddenLoss(NamedTuple):
    # The code of its finding, and the name of its condition in the default gate.
    code: str
    condition: str
    change: Difference
    # Whether it is beyond chance and the tolerance.
    is_clear: bool
    cause: str
    text: str


def hidden_losses(comparison: PairComparison) -> Iterator[HiddenLoss]:
    changes, sides = comparison.hidden_changes, (comparison.baseline, comparison.candidate)
    # Bonferroni's correction, over the groups.
    tests = 1 if comparison.whole is None else len(comparison.whole.groups)
    if (change := changes.get("wrong_answers")) and change.value > 0:
        were, are = (percent(unanswered(x.confusion).sum() / x.counts.total) for x in sides)
        text = (
            f"wrong answers grew {from_to(change.baseline, change.candidate)} of the rows"
            f"{at_mix(comparison, WRONG_ANSWERS)}{on_average(*sides)}, as the candidate abstains "
            f"less: unanswered rows went from {were} to {are}"
        )
        is_clear = comparison.verdict(WRONG_ANSWERS, change, change.p * tests) == "worse"
        names = "more-wrong-answers", "no more wrong answers"
        yield HiddenLoss(*names, change, is_clear, "it abstains less", text)
    if (change := changes.get("with_new_classes")) and change.value < 0:
        counts = comparison.candidate.confusion.row_counts
        new = np.flatnonzero((counts.support > 0) & (comparison.baseline.counts.support == 0))
        text = (
            f"rows of {all_named(comparison.classes, new)}, which the baseline never had, pull "
            f"accuracy down {from_to(change.baseline, change.candidate)} "
            f"({amount(counts.tp[new].sum())} of {amount(counts.support[new].sum())} found)"
        )
        is_clear = comparison.verdict(measure("accuracy"), change, change.p * tests) == "worse"
        names = "new-classes", "accuracy with new classes"
        yield HiddenLoss(*names, change, is_clear, "new classes are missed", text)


# About how many rows or runs would settle a comparison: a power calculation from its interval.
#
# The rows' part of an interval shrinks with the square root of their number. The seeds' part
# shrinks only with more runs.


# No plan is made for a smaller change, since the rows needed grow without limit.
SMALLEST_CHANGE = 0.01
# The normal quantile that gives a test 80% power.
_POWER = 0.84
_RUNS = np.arange(2.0, 1001)


def smallest_change(comparison: PairComparison, of: Measure) -> float:
    scale = cost_at_stake(comparison.baseline.confusion, comparison.classes) if of == COST else 1
    return SMALLEST_CHANGE * (scale or 1)


def to_settle(
    comparison: PairComparison, of: Measure, code: int, reach: float, gap: float, tests: int = 1
) -> str:
    """Such as "400 rows": enough for an interval that now extends by `reach` to stay within `gap`.

    `tests` is the number of tests that are corrected together.
    """
    from scipy.special import stdtrit

    level, sides = comparison.level, (comparison.baseline, comparison.candidate)
    alpha, z = (1 - level) / tests, normal_quantile(level)
    variance = comparison.seed_variance(of)[:, code]
    counts = np.array([side.run_count for side in sides], float)
    # A single model is taken to vary as the other side's runs do.
    variance = np.where(counts > 1, variance, variance.max())

    def of_seeds(runs: Floats, alpha: float, power: float) -> Floats:
        """The square of the seeds' reach, with so many runs on each side (Welch's t)."""
        parts = variance / runs * (runs > 1)
        df = divide(parts.sum(-1) ** 2, (parts**2 / np.maximum(runs - 1, 1)).sum(-1))
        t = -stdtrit(np.fmax(df, 1), alpha / 2)
        return np.asarray((t + power) ** 2 * (variance / runs).sum(-1))

    of_rows = max(reach**2 - float(of_seeds(counts, 1 - level, 0)), 0)
    of_rows *= ((normal_quantile(1 - alpha) + _POWER) / z) ** 2

    def rows(room: float) -> str:
        now = harmonic_mean([side.rows for side in sides])
        count = _rounded(now * max(of_rows / room, 1.2))
        where = "" if comparison.is_paired else " on each side"
        return f"{count:,} rows{where}{' in more clusters' if _is_clustered(comparison) else ''}"

    if (seeds := float(of_seeds(counts, alpha, _POWER))) <= gap**2 / 2:
        return rows(gap**2 - seeds)
    planned = of_seeds(np.maximum(_RUNS[:, None], counts), alpha, _POWER)
    at = min(int((planned > gap**2 - min(of_rows, gap**2 / 2)).sum()), len(_RUNS) - 1)
    runs = f"{_rounded(_RUNS[at]):,} runs of each model"
    return runs if of_rows <= gap**2 / 2 else f"{runs} and {rows(gap**2 / 2)}"


def _is_clustered(comparison: PairComparison) -> bool:
    return bool(comparison.candidate.settings.clustered)


def _rounded(count: float) -> int:
    """Up, to two significant digits."""
    step = 10 ** max(int(math.log10(count)) - 1, 0)
    return int(math.ceil(count / step) * step)


Outcome = Literal["better", "worse", "mixed", "same", "unclear"]


@dataclass(frozen=True)
class Summary:
    outcome: Outcome
    headline: str
    # What happened to the headline metrics, then which classes paid and which gained.
    sentences: tuple[str, ...]


def summary(comparison: PairComparison) -> Summary:
    changes = {
        titled(of, code, comparison.classes) + at_mix(comparison, of): comparison.at_same_mix(
            of, code
        )
        for of, code in comparison.leading
    }
    has_runs = max(comparison.baseline.run_count, comparison.candidate.run_count) > 1
    verdicts = {each.verdict for each in changes.values()}
    # One class's gain makes a loss mixed, but does not by itself make the model better.
    has_gain = "better" in verdicts
    has_costs = comparison.selection.has_costs
    has_lost = len(comparison.lost_classes(FOUND_BEFORE)) > 0 and not comparison.is_cheaper
    has_loss = "worse" in verdicts or has_lost
    has_loss |= any(each.is_clear for each in hidden_losses(comparison))
    has_fallen = not has_costs and bool(changed_classes(comparison, "worse"))
    has_risen = not has_costs and bool(changed_classes(comparison, "better"))
    has_trade = has_fallen or bool(worse_groups(comparison))
    has_trade |= any(x.is_clear for each in comparison.groups.values() for x in hidden_losses(each))
    old, new = comparison.baseline_name, comparison.name
    outcome: Outcome
    more = ""
    if has_gain and not (has_loss or has_trade):
        outcome, headline = "better", f"{new} is better than {old}."
    elif has_gain or (not has_loss and has_trade and has_risen):
        outcome, headline = "mixed", f"{new} is better than {old} in some ways and worse in others."
    elif has_loss or has_trade:
        where = "" if has_loss else " for some classes" if has_fallen else " in some groups"
        outcome, headline = "worse", f"{new} is worse than {old}{where}."
    elif verdicts == {"same"}:
        outcome, headline = "same", f"{new} is within {comparison.tolerance:g} of {old}."
    elif (
        comparison.selection.has_answers
        and comparison.fixed == comparison.broken == 0
        and not has_runs
    ):
        outcome, headline = "unclear", f"{old} and {new} get exactly the same rows right."
    else:
        rows = counted(comparison.rows, "row") if comparison.is_paired else "these rows"
        rows += " and these runs" if has_runs else ""
        outcome, headline = "unclear", f"{rows} cannot settle whether {new} is better than {old}."
        more = _what_would_settle(comparison)
    titles = list(changes)
    if not comparison.positive_figures:
        titles.sort(key=lambda title: changes[title].verdict != "worse")
    said = (what_changed(title, changes[title], comparison.tolerance) for title in titles)
    sentences = [*said, more, *who_gained(comparison)]
    return Summary(outcome, f"{sentence(outcome)}: {headline}", tuple(filter(None, sentences)))


def _what_would_settle(comparison: PairComparison) -> str:
    """For the headline figure that is nearest to a verdict."""
    plans, tolerance = [], comparison.tolerance or 0
    for of in comparison.selection.headline:
        change = comparison.at_same_mix(of)
        if change.verdict == "unclear" and (reach := (change.high - change.low) / 2) > 0:
            gap = abs(abs(change.value) - tolerance)
            plans.append((gap / reach, of, reach, gap))
    if not plans:
        return ""
    _, of, reach, gap = max(plans, key=lambda plan: plan[0])
    least = min(smallest_change(comparison, of), reach / 2)
    more = to_settle(comparison, of, 0, reach, max(gap, least), len(comparison.rivals))
    if gap < least:
        return f"About {more} would show a change of {least:.2g} in {of.title}."
    return f"About {more} would settle a change of this size in {of.title}."


def what_changed(subject: str, change: Difference, tolerance: float | None = None) -> str:
    title = sentence(subject)
    if change.value != change.value:
        return f"{title} is undefined: {change.note}."
    verb = "rose" if change.value > 0 else "fell"
    moved = f"{verb} {from_to(change.baseline, change.candidate)}"
    has_moved = abs(change.value) > 1e-12
    moved = moved if has_moved else f"stayed at {change.baseline:z.3f}"
    if change.low != change.low:
        return f"{title} {moved}."
    is_clear = change.low > 0 or change.high < 0
    span = " to ".join(signed(each, is_clear=is_clear) for each in (change.low, change.high))
    if tolerance and change.verdict != "unclear":
        how = "less" if change.verdict == "same" else "more"
        return f"{title} {moved}, clearly {how} than the tolerance of {tolerance:g} ({span})."
    if tolerance and is_clear:
        return f"{title} {moved}, which may be more or less than the tolerance ({span})."
    if change.verdict != "unclear":
        return f"{title} {moved}, by more than chance explains ({span})."
    doubt = "which may be noise: " if has_moved else "but "
    return f"{title} {moved}, {doubt}a true change from {span} is not ruled out."


def who_gained(comparison: PairComparison) -> tuple[str, str]:
    """A sentence on the classes that lost rows, and one on those that gained."""
    before, after = comparison.baseline.counts, comparison.candidate.counts
    change = np.nan_to_num(
        comparison.candidate.values(measure("recall")).value
        - comparison.baseline.values(measure("recall")).value
    )

    def tallies(code: int) -> str:
        old, new = (f"{amount(x.tp[code])} of {amount(x.support[code])}" for x in (before, after))
        return f"from {amount(before.tp[code]) if comparison.is_paired else old} to {new}"

    def moved(word: str, sign: int) -> str:
        codes = [
            code for code in np.argsort(-sign * change, kind="stable") if sign * change[code] > 0
        ]
        found = [f"{named(comparison.classes, code)} ({tallies(code)})" for code in codes]
        word += on_average(comparison.baseline, comparison.candidate)
        return f"{word}: {listed(found, 4)}." if found else ""

    return moved("Found less often", -1), moved("Found more often", 1)
