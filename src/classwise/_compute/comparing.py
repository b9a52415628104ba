"""Choose how to compare two reports, and judge a family of comparisons together."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from classwise._common.arrays import Floats
from classwise._common.errors import InputError
from classwise._compute.paired import compare_paired
from classwise._compute.recipes import compare_recipes
from classwise._compute.recoding import at_one_mix
from classwise._compute.terms import counting_misses, refuse_other_terms, unanswered_alike
from classwise._compute.unpaired import compare_unpaired
from classwise._inference.significance import holm
from classwise._inputs.options import Missing, Options
from classwise._metrics.answers import WRONG_ANSWERS
from classwise._metrics.catalogue import measure
from classwise._metrics.registry import Measure
from classwise._results.comparison import PairComparison
from classwise._results.deferred import Later, PerMeasure, changed
from classwise._results.figures import Difference
from classwise._results.report import Report, unanswered
from classwise._tally.pairs.paired import pair

_Family = Sequence[PairComparison]


def compared(
    baseline: Report,
    candidate: Report,
    options: Options,
    names: tuple[str, str],
    missing: Missing | None = None,
    *,
    unpaired: bool = False,
) -> PairComparison:
    """By the method that suits the two. It has no findings until it is `judged`."""
    have_rows = baseline.has_rows and candidate.has_rows
    if unpaired or not have_rows:
        refuse_other_terms(baseline, candidate, names, have_rows=have_rows)
        baseline, candidate = unanswered_alike([baseline, candidate], names)
        return compare_unpaired(baseline, candidate, options, names)
    own = candidate.settings.missing
    missing = missing or (baseline.settings.missing if own == "error" else own)
    candidate = counting_misses(candidate, names[1])
    if baseline.recipe or candidate.recipe:
        return compare_recipes(baseline, candidate, options, names, missing)
    before, after = (each.with_rows("A comparison") for each in (baseline, candidate))
    paired = pair(before.predictions, after.predictions, names, missing)
    level, metrics, options = options.level, options.metrics, before.options
    if (level, metrics) != (options.level, options.metrics):
        options = replace(options, level=level, metrics=metrics)
    comparison = compare_paired(paired, options, names, (baseline, candidate), missing)
    if after.predictions.rows_for("A comparison").is_remote:
        # The cluster may be gone by the time that the figures are read.
        for each in (comparison, *comparison.groups.values()):
            each.prepare()
    return comparison


def as_rivals(
    reports: Sequence[Report], names: Sequence[str], missing: Missing | None
) -> tuple[list[Report], Missing | None]:
    """Among models that are ranked none is the baseline, so each one's blanks are its misses."""
    if len(reports) > 1 and any((missing or x.settings.missing) == "drop" for x in reports):
        missing = "wrong"
    return list(map(counting_misses, reports, names) if len(reports) > 1 else reports), missing


def with_absent_rows(
    reports: Sequence[Report],
    names: Sequence[str],
    options: Options,
    missing: Missing | None,
    *,
    unpaired: bool,
) -> list[Report]:
    """Where an absent row is a miss, it is one in the figure by which its model is ranked too."""
    found, most = list(reports), max(range(len(reports)), key=lambda at: reports[at].rows)
    if not unpaired and any((missing or x.settings.missing) == "wrong" for x in reports):
        for at in (x for x in range(len(reports)) if x != most):
            with suppress(InputError):
                sides = names[most], names[at]
                both = compared(reports[most], reports[at], options, sides, missing)
                for place, side in ((most, both.baseline), (at, both.candidate)):
                    found[place] = side if side.rows > found[place].rows else found[place]
    return found


def judged(
    family: _Family, tolerance: float | None = None, accept: tuple[str, ...] = ()
) -> list[PairComparison]:
    """The comparisons with their verdicts and findings, after Holm's correction over them all.

    Their groups form a second family, and their comparisons at the baseline's mix a third.
    """
    adjusted = PerMeasure(_holm, family)
    groups = Later(_judged_groups, family, tolerance, accept)
    at_mix = Later(_judged_at_mix, family, tolerance)

    def finished(at: int, each: PairComparison) -> PairComparison:
        each = changed(
            each,
            tolerance=tolerance,
            accept=accept,
            candidates=() if each.whole else family,
            adjusted_p=partial(_own_p, adjusted, at),
            groups=Later(_item, groups, at),
            at_mix=Later(_item, at_mix, at),
        )
        each = changed(each, hidden_changes=Later(hidden_changes, each))
        return changed(each, all_findings=Later(each.find, each) if each.find else ())

    return [finished(at, each) for at, each in enumerate(family)]


def _holm(family: _Family, of: Measure) -> list[Floats]:
    tests = [each.p(of) for each in family]
    return np.split(holm(np.concatenate(tests)), np.cumsum([len(p) for p in tests]))


def _own_p(adjusted: PerMeasure[list[Floats]], at: int, of: Measure) -> Floats:
    return adjusted(of)[at]


def _item(items: Later[Sequence[object]], at: int) -> object:
    return items.get()[at]


def _judged_groups(
    family: _Family, tolerance: float | None, accept: tuple[str, ...]
) -> list[dict[str, PairComparison]]:
    groups = [changed(group, whole=each) for each in family for group in each.groups.values()]
    found = iter(judged(groups, tolerance, accept))
    return [dict(zip(x.groups, islice(found, len(x.groups)), strict=True)) for x in family]


def _judged_at_mix(family: _Family, tolerance: float | None) -> list[PairComparison | None]:
    if not any(each.at_mix for each in family):
        return [None] * len(family)
    found = judged([each.at_mix or each for each in family], tolerance)
    return [each.at_mix and restated for each, restated in zip(family, found, strict=True)]


def hidden_changes(comparison: PairComparison) -> Mapping[str, Difference]:
    """More wrong answers from abstaining less, and a fall in accuracy from rows of new classes."""
    found: dict[str, Difference] = {}
    sides, accuracy = (comparison.baseline, comparison.candidate), measure("accuracy")
    if not comparison.selection.has_answers or comparison.classes.sets is not None:
        return found
    costs = comparison.classes.costs
    if unanswered(sides[0].confusion).any() and not (costs and costs.prices_abstaining):
        wrong = comparison.at_same_mix(WRONG_ANSWERS)
        # The sum is the change in the share of rows that got an answer.
        if wrong.value + comparison.at_same_mix(accuracy).value > 1e-12:
            found["wrong_answers"] = wrong
    had, has = (side.counts.support > 0 for side in sides)
    if not comparison.is_paired and (has & ~had).any():
        before, after = at_one_mix(sides)
        names = comparison.baseline_name, comparison.name
        both = compare_unpaired(before, after, Options(level=comparison.level), names)
        change = both.difference(accuracy)
        # The new rows are named as the cause only if they explain a fair part of the fall.
        share = change.value - comparison.at_same_mix(accuracy).value
        if share < min(change.value / 4, 0) or not (had & has).any():
            found["with_new_classes"] = change
    return found
