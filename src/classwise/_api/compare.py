"""Compare models, or recipes, with a baseline."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from classwise._api.arguments import (
    Names,
    TableLike,
)
from classwise._api.comparison import Comparison
from classwise._api.doubtful import accepted_codes, refuse_doubtful_models
from classwise._api.evaluation import Evaluation
from classwise._api.restating import restated, under_costs
from classwise._common.errors import InputError, option
from classwise._common.files import paths_among, shortest_names
from classwise._compute.comparing import as_rivals, compared, judged, with_absent_rows
from classwise._compute.ranking import ranked
from classwise._compute.terms import (
    refuse_other_groups,
    shared_options,
)
from classwise._inputs.options import TOLERANCE, Missing, Options
from classwise._results.comparison import Comparisons, PairComparison
from classwise._results.figures import accepted_by
from classwise._results.report import Report, ranking_figure
from classwise._results.selection import check_metrics
from classwise._tally.labels.classes import refuse_other_costs


def compare(
    baseline: Evaluation,
    *candidates: Evaluation | Sequence[Evaluation] | Mapping[str, Evaluation],
    missing: Missing | None = None,
    metrics: Names | None = None,
    level: float | None = None,
    unpaired: bool = False,
    tolerance: float | None = None,
    costs: TableLike | None = None,
    accept: Names | None = None,
) -> Comparison:
    """Say what changed from a baseline to each candidate, and whether that is more than chance.

    Rows are paired by id where both sides have ids, and else by position. Evaluations of runs are
    compared as recipes. `missing`, `metrics` and `level` default to what the evaluations were made
    with.

    Args:
        baseline: The evaluation to beat.
        candidates: Evaluations, a list of them, or a mapping from their names.
        missing: Whether an id that only one side has is an "error", is left out ("drop") or is a
            miss for the other side ("wrong").
        metrics: The metrics to show and store.
        level: The share of test sets on which an interval holds the true change.
        unpaired: The evaluations are of different rows. That is assumed where one holds only
            counts, as a saved report or a matrix does.
        tolerance: The smallest change that matters. An interval within it has the verdict "same".
        costs: Judge by cost, with these costs in place of any that the evaluations have.
        accept: Codes of findings that are meant so, besides those of the evaluations.
    """
    named = _named(candidates)
    everyone = [baseline, *(each for _, each in named)]
    if not named or not all(isinstance(each, Evaluation) for each in everyone):
        raise InputError(
            "compare takes a baseline and one or more candidates, each made by evaluate or "
            "evaluate_table."
        )
    given = [None, *(name for name, _ in named)]
    return comparison_of(
        everyone,
        given,
        missing=missing,
        metrics=metrics,
        level=level,
        unpaired=unpaired,
        tolerance=tolerance,
        costs=costs,
        accept=accepted_codes(accept),
    )


def comparison_of(
    everyone: Sequence[Evaluation],
    given: Sequence[str | None],
    *,
    missing: Missing | None = None,
    metrics: Names | None,
    level: float | None,
    unpaired: bool,
    tolerance: float | None,
    accept: Sequence[str],
    costs: TableLike | None = None,
    decides: bool = True,
) -> Comparison:
    """The first is the baseline. `given` has the name of each, or None.

    A list of the broken rows `decides` nothing, so it is made despite a doubtful reading.
    """
    reports = [each._result.accepting(accept) for each in everyone]
    numbered = [f"candidate {i}" for i in range(1, len(reports))]
    parts = ["the baseline", *(numbered if len(numbered) > 1 else ["the candidate"])]
    # Programs read these names, and have always found each file's path as it was given.
    names = model_names(reports, given, parts, file_names=list)
    asked = Options.of({"missing": missing, "metrics": metrics, "level": level})
    reports = under_costs(reports, costs, names)
    if reports[0].classes.costs is not None:
        refuse_other_costs(reports[0].classes, reports[1].classes)
    if not reports[0].has_rows and all(each.has_rows for each in reports[1:]):
        reports[0] = restated(reports[0], shared_options(reports[1]), names[0])
    for name, report in zip(names[1:], reports[1:], strict=True):
        have_rows = reports[0].has_rows and report.has_rows
        if unpaired or not have_rows:
            refuse_other_groups(reports[0], report, (names[0], name), have_rows=have_rows)
    check_metrics(asked.metrics, reports[0].classes)
    options = Options(
        level=reports[0].level if level is None else asked.level,
        metrics=tuple(reports[0].settings.metrics) if metrics is None else asked.metrics,
    )
    comparisons = [
        compared(reports[0], report, options, (names[0], name), missing, unpaired=unpaired)
        for name, report in zip(names[1:], reports[1:], strict=True)
    ]
    if decides:
        refuse_doubtful_models(names, reports, is_paired=all(x.is_paired for x in comparisons))
    tolerance = None if tolerance is None else TOLERANCE.check("tolerance", tolerance)
    if tolerance and tolerance >= 1 and not comparisons[0].selection.has_costs:
        raise InputError(
            f"{option('tolerance')} is an absolute change from 0, such as 0.01, not {tolerance:g}."
        )
    comparisons = judged(comparisons, tolerance, accepted_by(*(x.settings for x in reports)))
    inputs = tuple(path for each in everyone for path in each._inputs) + paths_among([costs])

    rivals, missing = as_rivals(reports[1:], names[1:], missing)

    def between(first: int, second: int) -> PairComparison | None:
        # Two candidates that each pair with the baseline may still not pair with each other.
        with suppress(InputError):
            sides = names[first + 1], names[second + 1]
            ours, theirs = rivals[first], rivals[second]
            return compared(ours, theirs, options, sides, missing, unpaired=unpaired)
        return None

    ranking = None
    if len(comparisons) > 1:
        of, label = ranking_figure(reports, comparisons[0].selection.headline[-1])
        whole = with_absent_rows([reports[0], *rivals], names, options, missing, unpaired=unpaired)
        first = names[0], reports[0]
        ranking = ranked(
            names[1:], whole[1:], of, label, options.level, between, first, unpaired=unpaired
        )
    return Comparison(Comparisons(tuple(comparisons), ranking), inputs)


def _named(candidates: Sequence[Any]) -> list[tuple[str | None, Any]]:
    named: list[tuple[str | None, Any]] = []
    for given in candidates:
        if isinstance(given, Mapping):
            named += ((str(name), each) for name, each in given.items())
        else:
            named += (
                (None, each) for each in (given if isinstance(given, list | tuple) else [given])
            )
    return named


def model_names(
    reports: Sequence[Report],
    given: Sequence[str | None],
    parts: Sequence[str],
    file_names: Callable[[Sequence[str]], list[str]] = shortest_names,
) -> list[str]:
    """Their files, names in a file or columns where those tell them apart, else `parts`."""
    files, *others = (
        [getattr(report.settings, key) or "" for report in reports]
        for key in ("source", "model", "pred")
    )
    choices = (file_names(files), *others)
    found = next((each for each in choices if all(each) and len(set(each)) == len(each)), parts)
    return [name or default for name, default in zip(given, found, strict=True)]
