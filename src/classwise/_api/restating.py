"""Apply options to a report that has only its counts, by counting its matrix again."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from classwise._api.pipeline import evaluation_of
from classwise._common.errors import InputError
from classwise._compute.model import priced_report
from classwise._compute.terms import cannot_apply, follows_from_counts, recorded, terms_of, unmet
from classwise._engines.first_pass import from_batch
from classwise._inputs.batch import Batch, Origin, Weights
from classwise._inputs.coding import Coded
from classwise._inputs.costs import with_costs_read
from classwise._inputs.options import Options
from classwise._results.deferred import changed
from classwise._results.documents import Document, finding_entries
from classwise._results.report import Report

# These say how a matrix is summed up, so they hold again when it is counted again.
_KEPT = ("classes", "leave_out", "average_over", "positive", "abstain", "costs")
# These findings are made from the counts of labels, so the new count has the last word on them.
_OF_LABELS = (
    *("labels-mismatched", "answers-in-text", "no-overlap"),
    *("similar-labels", "maybe-missing", "total-row", "unpriced-answers", "costs-reversed"),
)


def restated(report: Report, options: Options, subject: str) -> Report:
    """The report as if it had been made with these options too, less its score metrics."""
    from classwise._results.stored import stored_report

    names = unmet(report, options)
    for name in names:
        if not follows_from_counts(name, report):
            raise cannot_apply(name, report, subject)
    if not names:
        return report
    given = recorded(options)
    try:
        return stored_report(_counted_again(report, {name: given[name] for name in names}))
    except InputError as error:
        raise InputError(f"For {subject}: {error}") from None


def under_costs(reports: Sequence[Report], costs: Any, names: Sequence[str]) -> list[Report]:
    """The reports as if they had been made with these costs, if there are any."""
    from classwise._compute.runs import align_runs, recipe_report

    if costs is None:
        return list(reports)
    abstain = next((x for each in reports if (x := each.settings.abstain) is not None), None)
    options = with_costs_read(Options(costs=costs, abstain=abstain))

    def priced(report: Report, name: str) -> Report:
        if report.analysis is not None:
            return priced_report(report, options.costs)
        if (recipe := report.recipe) is None:
            return restated(report, Options(costs=options.costs), name)
        runs = ((run, priced(each, name)) for run, each in recipe.members.items())
        found = align_runs(runs, is_cross_validated=recipe.is_cross_validated)
        whole = recipe_report(replace(found, settings=recipe.settings, has_runs=recipe.has_runs))
        own = replace(report.settings, options=whole.settings.options)
        return changed(whole, settings=own)

    return list(map(priced, reports, names))


def _counted_again(report: Report, new: dict[str, Any]) -> Document:
    saved, settings = terms_of(report), report.settings.entry()
    kept = {name: saved[name] for name in _KEPT if name in saved}
    options = replace(
        Options.of(kept | new), level=report.level, missing="wrong", exact_labels=True
    )
    batch = _as_rows(report)
    counted = evaluation_of(from_batch(batch, Origin(textual=True), options), options)._result
    document = counted.document()
    if "costs" in new:
        # A bare grid has the names of its classes by now.
        new = new | {"costs": terms_of(counted)["costs"]}
    own = {
        key: x
        for key, x in counted.settings.entry().items()
        if key in (*new, "declared", "weighted")
    }
    document["settings"] = {**settings, **own, "score_kind": None, "score_classes": []}
    if "options" in settings:
        before = settings["options"]
        ignored = {"ignore": [*before.get("ignore", ()), *new["ignore"]]} if "ignore" in new else {}
        document["settings"]["options"] = before | new | ignored
    else:
        document["settings"]["restated_with"] = new
    carried = [each for each in report.input_findings if each.code not in _OF_LABELS]
    said = {"missing-answers", "unused-option", *(each.code for each in carried)}
    document["findings"] = finding_entries(
        [*carried, *(x for x in counted.findings if x.code not in said)]
    )
    document["rows_left_out"] += report.rows_left_out
    document["unanswered_left_out"] = report.unanswered_left_out
    if report.with_misses is not None:
        document["with_misses"] = _counted_again(report.with_misses, new)
    return document


def _as_rows(report: Report) -> Batch:
    """A row with a count for each cell of each group's matrix."""
    no_answer = terms_of(report).get("abstain")
    rows = [
        (group, part.classes.names[actual], (*part.classes.names, no_answer)[predicted], count)
        for group, part in (report.groups or {"": report}).items()
        for cells in [part.confusion.matrix_cells]
        for actual, predicted, count in zip(*cells.keys.values(), cells.rows, strict=True)
    ]
    groups, truth, pred, counts = zip(*rows, strict=True)
    each = np.arange(len(rows))
    return Batch(
        truth=Coded(each, truth),
        pred=Coded(each, pred),
        by=Coded(each, groups) if report.groups else None,
        weights=Weights(count=np.array(counts, float)),
        start=None,
    )
