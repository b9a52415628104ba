"""Which models may be the best: Gupta's (1965) subset selection, with Hsu's (1984) correction.

A model is ruled out only if another beats it in a one-sided test, corrected for the rivals that
could be as good. So the truly best model stays at the stated level, whoever leads.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import erfc, isnan, nan, sqrt
from typing import NamedTuple

import numpy as np

from classwise._common.arrays import spans
from classwise._common.errors import InputError
from classwise._compute.influences import Influences
from classwise._compute.paired import tested_together
from classwise._compute.recoding import all_classes, at_one_mix, recoded
from classwise._compute.runs import ENOUGH_VALUES, values_in
from classwise._compute.unpaired import compare_unpaired
from classwise._inference.best import JointDifferences
from classwise._inference.labels.blocks import bounds_of_each, is_plain
from classwise._inputs.options import Options
from classwise._metrics.registry import Measure
from classwise._results.comparison import PairComparison
from classwise._results.deferred import PerMeasure, changed
from classwise._results.figures import Difference, Estimate, Finding
from classwise._results.ranking import Leaderboard, RankedModel
from classwise._results.report import Report


class _Test(NamedTuple):
    change: Difference
    # One-sided: that the second model is worse than the first.
    p: float
    # The same, with less of an exact test's allowance for whole rows. The joint distribution is
    # continuous, and would count rivals whose exact test could never give so small a p-value.
    continuous_p: float


def ranked(
    names: Sequence[str],
    reports: Sequence[Report],
    of: Measure,
    label: str | None,
    level: float,
    compare: Callable[[int, int], PairComparison | None],
    baseline: tuple[str, Report],
    *,
    unpaired: bool,
) -> Leaderboard:
    """`compare` takes the places of two models, and is None if they cannot meet.

    On different rows, label metrics are taken at the class mix of `baseline`.
    """
    if of.metric.better == "nearer 1":
        raise InputError(
            f"{of.name} is best at 1, neither higher nor lower, so it cannot rank models. Rank "
            "them by macro_class_ece, class_ece of one class, or log_loss."
        )
    classes = all_classes([*reports, baseline[1]])
    measured = [recoded(each, classes) for each in (baseline[1], *reports)]
    has_mix = of.metric.needs == "labels" and of.unaliased.name != "recall"
    are_apart = unpaired or not all(each.has_rows for each in measured)
    restated = at_one_mix(measured) if has_mix and are_apart else measured
    is_restated, judged = restated is not measured, restated[1:]
    code = 0 if label is None else classes.code(label)
    label = None if label is None else classes.names[code]
    figures = _estimates(judged, of, code, level)
    sign = 1 if of.metric.better == "higher" else -1
    merits = np.array([sign * each.value for each in figures])
    # NaN sorts last, and ties keep their order.
    order: list[int] = np.argsort(-merits, kind="stable").tolist()
    leader, *chasers = [at for at in order if not isnan(merits[at])] or order[:1]

    def untested(first: int, second: int) -> Difference:
        ours, theirs = figures[first].value, figures[second].value
        return Difference(ours, theirs, theirs - ours, nan, nan, nan, nan, "unclear", None)

    def tested(first: int, second: int, pair: PairComparison | None) -> _Test:
        if is_restated:
            sides = names[first], names[second]
            pair = compare_unpaired(judged[first], judged[second], Options(level=level), sides)
        own = 0 if label is None or pair is None else pair.classes.find(label)
        if pair is None or own is None:
            return _Test(untested(first, second), nan, nan)
        change = pair.difference(of, own)
        p = change.p / 2 if sign * change.value < 0 else 1 - change.p / 2
        return _Test(change, p, min(p, _asymptotic_p(pair, of)))

    tests: dict[int, _Test] = {}
    is_paired = not is_restated
    influences = Influences(of, label)
    for part in spans(len(chasers), ENOUGH_VALUES // values_in(reports[leader])):
        met = {at: pair for at in chasers[part] if (pair := compare(leader, at)) is not None}
        met = dict(zip(met, tested_together([*met.values()]), strict=True))
        for at in chasers[part]:
            tests[at] = tested(leader, at, pair := met.get(at))
            is_paired &= pair is None or pair.is_paired
            if len(chasers) > 1:
                is_tested = is_paired and not isnan(tests[at].p)
                influences.add(pair if is_tested else None, (reports[leader], reports[at]))
    field = [leader, *chasers]
    joint = JointDifferences(merits[field], influences.found) if influences.found else None

    # Bonferroni's bound need not count a rival whose interval lies wholly behind another's.
    lows, highs = np.sort([(sign * figures[at].low, sign * figures[at].high) for at in field]).T
    is_contender = ~(highs[:, None] < lows).any(axis=1)

    def corrected(test: _Test, place: int) -> Difference:
        if joint:
            p = max(test.p, float(joint.adjusted(place, np.array(test.continuous_p))))
        else:
            p = min(test.p * max(int(is_contender.sum() - is_contender[place]), 1), 1)
        return replace(test.change, p_adjusted=p, verdict="worse" if p < 1 - level else "unclear")

    def rivals(place: int) -> list[int]:
        """Those besides the leader whose lead could be enough, the clearest first."""
        ahead = [x for x in range(1, place) if merits[field[x]] > merits[field[place]]]
        if joint is None:
            return ahead
        leads, may_beat = joint.leads(place), joint.least_p(place) < 1 - level
        return sorted((x for x in ahead if may_beat[x]), key=lambda x: -leads[x])

    behind, beaten_by = {at: untested(leader, at) for at in order if at not in tests}, {}
    for place, at in enumerate(chasers, 1):
        behind[at] = corrected(tests[at], place)
        if behind[at].verdict == "worse":
            beaten_by[at] = leader
            continue
        for rival in (field[x] for x in rivals(place)):
            if corrected(tested(rival, at, compare(rival, at)), place).verdict == "worse":
                beaten_by[at] = rival
                break

    def standing(at: int) -> RankedModel:
        own, report = figures[at], reports[at]
        return RankedModel(
            names[at],
            own.value,
            own.low,
            own.high,
            own.sd,
            own.note,
            behind[at],
            may_be_best=not isnan(own.value) and at not in beaten_by,
            beaten_by=names[beaten_by[at]] if at in beaten_by else None,
            rows=report.rows,
            settings=report.settings,
        )

    metric = of.name if label is None else f"{of.name}[{label}]"
    text = (
        "The models' rows differ in their mix of classes, so each figure is taken at the mix of "
        f"{baseline[0]}, the first that was given."
    )
    said = (Finding("class-mix-changed", "note", (), text),) if is_restated else ()
    return Leaderboard(metric, level, is_paired, tuple(map(standing, order)), said)


def _asymptotic_p(pair: PairComparison, of: Measure) -> float:
    """McNemar's one-sided test by the normal distribution, where the exact one applies; else 1.

    It keeps half the usual continuity correction. With none, a large field on a few hundred rows
    would hold its best model only 94% of the time.
    """
    is_exact = pair.pairing and is_plain(pair.pairing.paired.confusion, pair.classes)
    if not (is_exact and of.name == "accuracy" and pair.broken and pair.fixed is not None):
        return 1
    return erfc((pair.broken - pair.fixed - 0.5) / sqrt(2 * (pair.broken + pair.fixed))) / 2


def _estimates(reports: Sequence[Report], of: Measure, code: int, level: float) -> list[Estimate]:
    """Each model's figure. Their intervals are found all at once where they can be."""
    samples = [
        (x.confusion, x.classes) if x.analysis and x.selection.has_answers else None
        for x in reports
    ]
    known = bounds_of_each(samples, level, of.unaliased)
    tables = (
        PerMeasure(x.bounds_of, known={of.unaliased.name: known[at]} if at in known else {})
        for at, x in enumerate(reports)
    )
    return [
        changed(x, bounds_of=own).estimate(of, code) for x, own in zip(reports, tables, strict=True)
    ]
