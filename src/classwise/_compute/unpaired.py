"""Two reports on different rows, compared unpaired. Counts and intervals are all that it needs."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from classwise._compute.findings.comparisons import comparison_findings, only_counts
from classwise._compute.recoding import all_classes, recoded, reweighted, without_outdated
from classwise._compute.runs import shared_selection, variance_components
from classwise._inference.analysis import Bounds
from classwise._inference.components import combined
from classwise._inputs.options import Options
from classwise._metrics.registry import Measure
from classwise._results.comparison import PairComparison, prepare_each
from classwise._results.deferred import Later, PerMeasure
from classwise._results.figures import Finding
from classwise._results.report import Report


def compare_unpaired(
    baseline: Report, candidate: Report, options: Options, names: tuple[str, str]
) -> PairComparison:
    classes = all_classes([baseline, candidate])
    before = recoded(without_outdated(baseline, candidate), classes)
    after = recoded(without_outdated(candidate, baseline), classes)
    return PairComparison(
        baseline=before,
        candidate=after,
        baseline_name=names[0],
        name=names[1],
        selection=shared_selection([before, after], options.metrics),
        level=options.level,
        rows=candidate.rows,
        bounds=PerMeasure(_bounds, (before, after), options.level),
        at_mix=Later(_at_mix, before, after, options, names),
        find=_findings,
        groups=Later(_groups, before, after, options, names),
        preparation=partial(prepare_each, (before, after)),
    )


def _bounds(sides: Sequence[Report], level: float, of: Measure) -> Bounds:
    """Newcombe's (1998) method: the two intervals' facing sides add in squares."""
    is_one_more = min(len(side.runs) for side in sides) < 2
    (before, old), (after, new) = (
        variance_components(x, of, and_one_more=is_one_more) for x in sides
    )
    change = sides[1].values(of).value - sides[0].values(of).value
    span = of.metric.range[1] - of.metric.range[0]
    found = combined(change, after + before[::-1], old + new, level, (-span, span), tested=True)
    return replace(found, note=sides[1].bounds(of).note or sides[0].bounds(of).note)


def _at_mix(
    baseline: Report, candidate: Report, options: Options, names: tuple[str, str]
) -> PairComparison | None:
    """Only the classes that both sides have rows of count."""
    shares = baseline.counts.support * (candidate.counts.support > 0)
    if not shares.any() or baseline.classes.sets is not None:
        return None
    before, after = (reweighted(side, shares) for side in (baseline, candidate))
    return compare_unpaired(before, after, options, names)


def _findings(comparison: PairComparison) -> tuple[Finding, ...]:
    sides = comparison.baseline, comparison.candidate
    return (*comparison_findings(comparison, sides), *only_counts([x.has_rows for x in sides]))


def _groups(
    baseline: Report, candidate: Report, options: Options, names: tuple[str, str]
) -> dict[str, PairComparison]:
    return {
        name: compare_unpaired(own, candidate.groups[name], options, names)
        for name, own in baseline.groups.items()
        if name in candidate.groups
    }
