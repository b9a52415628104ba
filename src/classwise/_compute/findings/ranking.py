"""Findings about the models of a ranking."""

from collections.abc import Iterable, Iterator, Sequence

from classwise._common.errors import option
from classwise._common.words import listed
from classwise._compute.findings.runs import about_ranked_runs, few_runs
from classwise._results.comparison import PairComparison
from classwise._results.figures import Finding, for_models, in_order, unaccepted
from classwise._results.ranking import Leaderboard
from classwise._results.report import Report

_PAIRING = {
    "paired-by-position": "The rows are paired by position, since not all the models have ids.",
    "rows-left-out": "The models do not all have the same rows. Each figure is on the model's own "
    "rows, and each difference on those that it shares with the leader.",
    "class-mix-changed": "The models' rows differ in their mix of classes, which alone can change "
    "the order.",
}


def about_pairing(pair: PairComparison) -> Iterator[Finding]:
    ours, theirs = pair.baseline.settings, pair.candidate.settings
    # Columns of one table are on the same rows.
    is_one_table = ours.source == theirs.source and ours.pred != theirs.pred
    for each in pair.findings:
        is_moot = each.code == "paired-by-position" and is_one_table
        if each.code in _PAIRING and not is_moot and each not in pair.misreads:
            yield Finding(each.code, each.severity, (), _PAIRING[each.code], each.category)


def about_absent_rows(
    names: Sequence[str], reports: Sequence[Report], judged: Sequence[Report]
) -> Iterator[Finding]:
    """`judged` are the same reports, with each absent row added as a miss."""
    sides = zip(names, reports, judged, strict=True)
    if lacking := [f"{new.rows - x.rows:,} for {name}" for name, x, new in sides if new is not x]:
        text = f"Rows that a model lacks count as its misses: {listed(lacking, 4)}."
        if len({each.rows for each in judged}) > 1:
            text += " No model has all the rows, so the figures are still not on the same ones."
        yield Finding("missing-answers", "warning", (), text)


def findings(
    ranking: Leaderboard,
    names: Sequence[str],
    reports: Sequence[Report],
    pairing: Iterable[Finding],
) -> tuple[Finding, ...]:
    owners: dict[Finding, list[str]] = {}
    for name, report in zip(names, reports, strict=True):
        for each in (*report.misreads, *few_runs(report)):
            owners.setdefault(each, []).append(name)
    found = [
        each if len(own) == len(names) else for_models(each, own) for each, own in owners.items()
    ]
    found += dict.fromkeys(pairing)
    if lacking := [each.name for each in ranking.models if not each.is_defined]:
        text = f"Ranked last and not tested, as the figure is undefined: {listed(lacking, 4)}."
        found.append(Finding("undefined-figure", "warning", (), text))
    found += about_ranked_runs(names, reports)
    if len(names) == 1:
        text = f"If a column says which model a row belongs to, name it with {option('model')}."
        found.append(Finding("input", "note", (), f"There is only one model to rank. {text}"))
    return unaccepted(in_order(found), *(each.settings for each in reports))
