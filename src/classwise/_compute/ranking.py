"""Which models may be the best: Gupta's (1965) subset selection, by Bonferroni's bound.

A model is ruled out only if another beats it in a one-sided test at (1 - level) / (M - 1). The
truly best model faces at most M - 1 such tests, so it stays at the stated level, whoever leads.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import isnan, nan

import numpy as np

from classwise._common.arrays import Array
from classwise._common.errors import InputError
from classwise._compute.recoding import all_classes, at_one_mix, recoded
from classwise._compute.unpaired import compare_unpaired
from classwise._inputs.options import Options
from classwise._metrics.registry import Measure
from classwise._results.comparison import PairComparison
from classwise._results.figures import Difference, Finding
from classwise._results.ranking import Leaderboard, RankedModel
from classwise._results.report import Report

# Up to this many pairs, all are tested. Beyond, each model meets the leader and the few rivals that
# are likeliest to beat it. A test that is left out can only keep a model in the set.
_MOST_PAIRS, _FEWEST_RIVALS = 200, 2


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
    figures = [each.estimate(of, code) for each in judged]
    sign = 1 if of.metric.better == "higher" else -1
    merits = np.array([sign * each.value for each in figures])
    # NaN sorts last, and ties keep their order.
    order: list[int] = np.argsort(-merits, kind="stable").tolist()
    leader, *chasers = [at for at in order if not isnan(merits[at])] or order[:1]

    def untested(first: int, second: int) -> Difference:
        ours, theirs = figures[first].value, figures[second].value
        return Difference(ours, theirs, theirs - ours, nan, nan, nan, nan, "unclear", None)

    def tested(first: int, second: int, pair: PairComparison | None) -> Difference:
        if is_restated:
            sides = names[first], names[second]
            pair = compare_unpaired(judged[first], judged[second], Options(level=level), sides)
        own = 0 if label is None or pair is None else pair.classes.find(label)
        if pair is None or own is None:
            return untested(first, second)
        change = pair.difference(of, own)
        one_sided = change.p / 2 if sign * change.value < 0 else 1 - change.p / 2
        p = float(np.minimum(one_sided * len(chasers), 1))
        return replace(change, p_adjusted=p, verdict="worse" if p < 1 - level else "unclear")

    is_crowded = len(chasers) * (len(chasers) + 1) / 2 > _MOST_PAIRS
    behind = {at: untested(leader, at) for at in order}
    answers: dict[int, Array | None] = {}
    is_paired = not is_restated
    for at in chasers:
        pair = compare(leader, at)
        behind[at] = tested(leader, at, pair)
        is_paired &= pair is None or pair.is_paired
        answers[at] = _answers(pair, label) if is_crowded else None
    beaten_by = {at: leader for at in chasers if behind[at].verdict == "worse"}

    def threat(rival: int, at: int) -> float:
        """As McNemar's statistic: the lead, against the rows on which the two differ."""
        ours, theirs = answers[rival], answers[at]
        if ours is None or theirs is None or len(ours) != len(theirs):
            return float(merits[rival] - merits[at])
        differing = np.count_nonzero(np.unpackbits(np.bitwise_xor(ours, theirs)))
        return float((merits[rival] - merits[at]) / np.sqrt(differing + 1))

    left = [at for at in chasers if at not in beaten_by]
    for at in left:
        rivals = [each for each in chasers if merits[each] > merits[at]]
        if is_crowded:
            threats = {rival: threat(rival, at) for rival in rivals}
            most = max(_MOST_PAIRS // 2 // len(left), _FEWEST_RIVALS)
            rivals = sorted(rivals, key=threats.__getitem__, reverse=True)[:most]
        for rival in rivals:
            if tested(rival, at, compare(rival, at)).verdict == "worse":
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


def _answers(pair: PairComparison | None, label: str | None) -> Array | None:
    """A bit for each of the leader's rows: whether the other model is right, or says the class."""
    if pair is None or pair.pairing is None or (held := pair.pairing.paired.source.held) is None:
        return None
    rows = held.candidate
    if rows.predicted is None:
        return None
    return np.packbits(
        rows.predicted == (rows.actual if label is None else pair.classes.find(label))
    )
