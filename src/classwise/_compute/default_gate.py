"""The default gate: it fails a model that is clearly worse, and passes one only on evidence."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from classwise._common.words import amount, decimals_apart, from_to
from classwise._inference.significance import holm
from classwise._metrics.catalogue import measure
from classwise._metrics.cost import COST, cell_costs, cost_at_stake
from classwise._results.comparison import FOUND_BEFORE, PairComparison
from classwise._results.figures import Difference
from classwise._results.gate import (
    Target,
    Tested,
    holds,
    in_group,
    margin_of,
    outcome_of,
    targets,
)
from classwise._results.naming import all_named, at_mix, named, on_average
from classwise._results.report import unanswered
from classwise._results.verdicts import SMALLEST_CHANGE, hidden_losses, smallest_change, to_settle

# A fall of this size does not pass, even where chance may explain it. A tolerance can raise these.
LARGE_FALL = {"accuracy": 0.05, "macro_f1": 0.1, "recall": 0.5}
# A class's fall must also cost this many rows: the fewest for which McNemar's p is under 0.05.
ROWS_LOST = 6
# A pass must rule out a fall in accuracy of this size.
MUST_RULE_OUT = 0.25
# The same two limits for a rise in cost, as shares of the cost at stake. They equal those of
# accuracy for two classes of one size whose mistakes cost the same.
LARGE_RISE, MUST_RULE_OUT_RISE = 0.1, 0.5


def default_gate(comparison: PairComparison) -> Iterator[Tested]:
    """The whole, and then all the groups, each as one family of tests."""
    yield from (condition for _, condition in _not_worse([comparison]))
    if not comparison.is_cheaper:
        yield from _none_lost(comparison)
    yield from _no_hidden_loss(comparison)
    names = {id(group): name for name, group in comparison.groups.items()}
    for group, condition in _not_worse(list(comparison.groups.values())):
        yield from in_group(names[id(group)], [condition])
    for name, group in comparison.groups.items():
        yield from in_group(name, _no_hidden_loss(group))


def _gated(comparison: PairComparison) -> list[str]:
    if not comparison.selection.has_costs:
        return list(LARGE_FALL)
    # A blank has the price of abstaining, but is a miss for a model that is not meant to abstain.
    sides = comparison.baseline, comparison.candidate
    before, after = (unanswered(x.confusion).sum() / x.counts.total for x in sides)
    has_blanks = after > before and not comparison.selection.answering
    return ["cost", "accuracy"] if has_blanks else ["cost"]


def _not_worse(family: Sequence[PairComparison]) -> Iterator[tuple[PairComparison, Tested]]:
    tests = [
        (each, name, target, each.at_same_mix(target.measure, target.code))
        for each in family
        for name in _gated(each)
        for target in targets("recall[*]" if name == "recall" else name, each.baseline)
        if not target.measure.per_class
        or (
            each.baseline.counts.support[target.code] and each.candidate.counts.support[target.code]
        )
    ]
    corrected = holm(np.array([change.p for *_, change in tests]))
    for (comparison, name, target, change), p in zip(tests, corrected, strict=True):
        tested = _tested(comparison, target, change, p)
        if tested.outcome == "passed" and target.measure == COST:
            tested = _cost_on_evidence(tested, comparison, change, len(tests))
        elif tested.outcome == "passed":
            tested = _on_evidence(tested, comparison, name, target, change, len(tests))
        # A group may be too small for a test, which is no fault of the model's.
        if p == p or comparison.whole is None or _has_collapsed(comparison, target, change):
            yield comparison, tested


def _tested(comparison: PairComparison, target: Target, change: Difference, p: float) -> Tested:
    """Whether the figure is clearly worse, given its corrected p-value."""
    is_worse = comparison.verdict(target.measure, change, p) == "worse"
    outcome, tolerance = outcome_of(not is_worse), comparison.tolerance_of(target.measure)
    moved = "rose" if change.value > 0 else "fell"
    text = f"{target.title} went {from_to(change.baseline, change.candidate)}"
    text += at_mix(comparison, target.measure)
    text += on_average(comparison.baseline, comparison.candidate)
    if p != p:
        text, reason = f"{target.title} cannot be tested: {change.note}", "cannot be tested"
        outcome = "inconclusive" if change.value == change.value else "failed"
    elif holds(change.value, "<=" if target.measure == COST else ">=", 0):
        reason = "unchanged" if holds(change.value, "==", 0) else moved
    elif p < 1 - comparison.level and tolerance:
        how_far = f"{'' if is_worse else 'not '}clearly by more than {tolerance:g}"
        text, reason = f"{text}, {how_far}", f"{moved}, {how_far}"
    else:
        shown = "p<0.001" if p < 0.001 else f"p={p:.3f}"
        text += ", more than chance explains" if is_worse else ", which may be chance"
        reason = f"{'beyond' if is_worse else 'may be'} chance ({shown})"
    sizes = change.baseline, change.candidate, decimals_apart(change.baseline, change.candidate)
    margin = margin_of(target, change.value)
    return Tested(f"{target.name} not worse", change.value, outcome, text, reason, *sizes, margin)


def _on_evidence(
    tested: Tested,
    comparison: PairComparison,
    name: str,
    target: Target,
    change: Difference,
    tests: int,
) -> Tested:
    """A figure that is not clearly worse is inconclusive if it fell far, or may have."""
    of, tolerance = target.measure, comparison.tolerance_of(target.measure)
    is_large = _fell_by(LARGE_FALL[name], comparison, change)
    if of.per_class:
        is_doubtful = _has_collapsed(comparison, target, change)
    elif comparison.whole is not None:
        # Among many small groups one falls this far by chance, so a one-sided test must back it up.
        is_suspect = change.p / 2 * len(comparison.whole.groups) < 1 - comparison.level
        is_doubtful = (is_large and is_suspect) or _has_collapsed(comparison, target, change)
    else:
        is_doubtful = is_large
    if is_doubtful:
        gap = max(-change.value - tolerance, SMALLEST_CHANGE)
        more = to_settle(comparison, of, target.code, change.high - change.value, gap, tests)
        text = f"{tested.text}, but the change is too large to pass. About {more} would settle it"
        return replace(tested, outcome="inconclusive", text=text)
    limit = max(MUST_RULE_OUT, tolerance)
    is_asked = name == "accuracy" and _must_rule_out(comparison)
    if is_asked and holds(fall := possible_fall(comparison, change), ">=", limit):
        reason = f"may have fallen by {fall:.2f}"
        text = f"{tested.text}, but a fall of {fall:.2f} is not ruled out. "
        if holds(-change.low, ">=", limit):
            gap = max(limit + change.value, SMALLEST_CHANGE)
            text += f"About {to_settle(comparison, of, 0, change.value - change.low, gap)}"
        else:
            absent, rows = _absent_classes(comparison), comparison.baseline.confusion.row_counts
            text += f"About {amount(round(rows.support[absent].sum()))} rows of "
            text += f"{all_named(comparison.classes, absent)}, which only the baseline has,"
        text += " would settle it"
        return replace(tested, outcome="inconclusive", text=text, reason=reason)
    is_vague = holds(-change.low, ">=", max(LARGE_FALL[name], limit))
    return replace(tested, is_too_few=True) if is_large or is_vague else tested


def _cost_on_evidence(
    tested: Tested, comparison: PairComparison, change: Difference, tests: int
) -> Tested:
    """A cost that is not clearly higher is inconclusive if it rose far, or may have."""
    stake = cost_at_stake(comparison.baseline.confusion, comparison.classes)
    tolerance, least = comparison.tolerance_of(COST), smallest_change(comparison, COST)
    is_large = change.value > 0 and change.value >= max(LARGE_RISE * stake, tolerance)
    # Among many small groups one rises this far by chance, so a one-sided test must back it up.
    whole = comparison.whole
    if is_large and (whole is None or change.p / 2 * len(whole.groups) < 1 - comparison.level):
        gap = max(change.value - tolerance, least)
        more = to_settle(comparison, COST, 0, change.value - change.low, gap, tests)
        text = f"{tested.text}, but the change is too large to pass. About {more} would settle it"
        return replace(tested, outcome="inconclusive", text=text)
    limit, rise = max(MUST_RULE_OUT_RISE * stake, tolerance), possible_rise(comparison, change)
    if rise > limit and _must_rule_out(comparison):
        if change.high > limit:
            gap = max(limit - change.value, least)
            more = f"About {to_settle(comparison, COST, 0, change.high - change.value, gap)}"
        else:
            absent = all_named(comparison.classes, _absent_classes(comparison))
            more = f"Rows of {absent}, which only the baseline has,"
        text = f"{tested.text}, but a rise of {rise:.3g} is not ruled out. {more} would settle it"
        reason = f"may have risen by {rise:.3g}"
        return replace(tested, outcome="inconclusive", text=text, reason=reason)
    return replace(tested, is_too_few=is_large or rise > limit)


def possible_rise(comparison: PairComparison, change: Difference) -> float:
    """The largest rise in cost that the rows allow, with absent classes at their highest cost."""
    before, classes = comparison.baseline.confusion, comparison.classes
    assert classes.costs is not None
    shares = before.cells.weight * np.isin(before.actual, _absent_classes(comparison))
    shares /= before.counts.total
    highest = classes.costs.table[classes.cost_places[0][before.actual], -1]
    return float(
        shares @ (highest - cell_costs(before, classes)) + (1 - shares.sum()) * change.high
    )


def possible_fall(comparison: PairComparison, change: Difference) -> float:
    """The largest fall in a headline figure that the rows allow.

    Nothing is known of a class that the candidate has no rows of, so all of it may be lost.
    """
    counts, absent = comparison.baseline.counts, _absent_classes(comparison)
    share, found = (x[absent].sum() / counts.total for x in (counts.support, counts.tp))
    return float(found - (1 - share) * change.low)


def _absent_classes(comparison: PairComparison) -> list[int]:
    before, after = comparison.baseline.counts.support, comparison.candidate.counts.support
    is_absent = (before > 0) & (after == 0) & (comparison.classes.sets is None)
    return np.flatnonzero(is_absent).tolist()


def _must_rule_out(comparison: PairComparison) -> bool:
    """A small group need not, unless it is small because the candidate has lost most of it."""
    if (whole := comparison.whole) is None:
        return True
    expected = comparison.baseline.rows * min(whole.candidate.rows / whole.baseline.rows, 1)
    return comparison.candidate.rows < expected / 4 - ROWS_LOST


def _share_tolerance(comparison: PairComparison) -> float:
    return comparison.tolerance_of(measure("accuracy"))


def _fell_by(limit: float, comparison: PairComparison, change: Difference) -> bool:
    return holds(-change.value, ">=", max(limit, _share_tolerance(comparison)))


def _has_collapsed(comparison: PairComparison, target: Target, change: Difference) -> bool:
    """Whether a class, or a group, lost half of its rows and enough of them to matter."""
    rows = min(
        side.confusion.row_counts.support[target.code] if target.measure.per_class else side.rows
        for side in (comparison.baseline, comparison.candidate)
    )
    is_half = _fell_by(LARGE_FALL["recall"], comparison, change)
    return is_half and holds(-change.value * rows, ">=", ROWS_LOST)


def _no_hidden_loss(comparison: PairComparison) -> Iterator[Tested]:
    for each in hidden_losses(comparison):
        change, text = each.change, each.text
        outcome, reason = outcome_of(not each.is_clear), each.cause
        worsening = abs(change.value)
        limit = max(LARGE_FALL["accuracy"], _share_tolerance(comparison))
        if not each.is_clear:
            if comparison.whole is not None or holds(worsening, "<", limit):
                continue
            outcome, text = "inconclusive", f"{text}. That may be chance, but is too large to pass"
            if (reach := (change.high - change.low) / 2) == reach:
                gap = max(worsening - _share_tolerance(comparison), SMALLEST_CHANGE)
                accuracy = comparison.selection.headline[0]
                text += f". About {to_settle(comparison, accuracy, 0, reach, gap)} would settle it"
        sizes = change.baseline, change.candidate
        yield Tested(each.condition, change.value, outcome, text, reason, *sizes)


def groups_match(comparison: PairComparison) -> Iterator[Tested]:
    """A new group is only a warning, but a check that skips most of the rows must not pass."""
    groups = comparison.candidate.groups
    if not (groups and comparison.baseline.groups):
        return
    matched = sum(each.rows for name, each in groups.items() if name in comparison.groups)
    if (share := matched / sum(each.rows for each in groups.values())) < 0.5:
        text = f"only {share:.0%} of the rows are in groups that the baseline has too"
        yield Tested("groups match", share, "failed", text, f"only {share:.0%} of the rows do")


def _none_lost(comparison: PairComparison) -> Iterator[Tested]:
    report = comparison.baseline
    counts, lost = report.confusion.row_counts, comparison.lost_classes(FOUND_BEFORE)
    for code in lost:
        name = named(comparison.classes, code)
        text = (
            f"{name} is no longer predicted; the baseline found {amount(counts.tp[code])} of "
            f"{amount(counts.support[code])}{on_average(report)}"
        )
        reason, found = "rows found; class lost", float(counts.tp[code])
        yield Tested(f"{name} still predicted", 0.0, "failed", text, reason, found, 0, decimals=0)
    if not len(lost):
        text = f"every class that the baseline found {FOUND_BEFORE} times is still predicted"
        reason = "all are still predicted"
        if len(comparison.lost_classes()):
            reason = f"any that is gone was found under {FOUND_BEFORE} times"
        yield Tested("no class lost", 0.0, "passed", text, reason)
