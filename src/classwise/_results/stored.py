"""Reports and comparisons read back from their documents. Stored figures stand as they were."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from classwise._common.arrays import Floats, divide
from classwise._inference.analysis import Bounds, Values
from classwise._inference.labels.analysis import LabelAnalysis
from classwise._inputs.costs import read_costs
from classwise._inputs.options import Options
from classwise._inputs.sets import LabelSets
from classwise._metrics.answers import WRONG_ANSWERS
from classwise._metrics.catalogue import measure
from classwise._metrics.label_sets import is_row_mean, misfit
from classwise._metrics.registry import Measure
from classwise._results.analysis import Undefined, without_rows
from classwise._results.comparison import Comparisons, Moves, PairComparison
from classwise._results.deferred import PerMeasure, changed
from classwise._results.documents import Document, stored_column, stored_findings
from classwise._results.figures import Difference
from classwise._results.ranking import Leaderboard
from classwise._results.report import Report, mean_values
from classwise._results.selection import Selection, figure_name
from classwise._results.settings import Settings
from classwise._tally.counts.confusion import Cells, ClassCounts, Confusion
from classwise._tally.counts.set_confusion import SetTotals
from classwise._tally.labels.classes import Classes
from classwise._tally.labels.extraction import Reading


def stored_report(document: Document, value_key: str = "value") -> Report:
    """Label metrics that were not stored still follow from the matrix.

    In a comparison, `value_key` picks the side, whose intervals were not stored.
    """
    settings, first = Settings.stored(document["settings"]), document["classes"][0]
    has_answers = bool(
        settings.multilabel or document["confusion"] or "unanswered" in document["per_class"][first]
    )
    classes, confusion, counts = _counts(document, settings, has_answers)
    values: dict[str, Values] = {}
    bounds: dict[str, Bounds] = {}
    interaction: dict[str, Floats] = {}
    for of, entries in _all_figures(document):
        key = of.unaliased.name
        notes = {code: each["note"] for code, each in enumerate(entries) if each["note"]}
        values[key] = Values(stored_column(entries, value_key), notes)
        if value_key == "value":
            bounds[key] = Bounds(stored_column(entries, "low"), stored_column(entries, "high"))
        if "sd_rows" in entries[0]:
            interaction[key] = stored_column(entries, "sd_rows") ** 2
    findings, bins = stored_findings(document), document.get("reliability")
    flags = document.get("flagged_by"), frozenset(document.get("flagged_groups", ()))
    lost = Undefined(classes, "its interval was not saved with the report")
    report = Report(
        classes=classes,
        confusion=confusion,
        selection=Selection.of(
            (of for of, _ in _figures(document)),
            is_named=bool(settings.metrics),
            names=settings.metrics,
            has_answers=has_answers,
            is_multilabel=settings.multilabel,
        ),
        rows=int(document["rows"]),
        settings=settings,
        values_of=lost.values,
        bounds_of=lost.bounds,
        saved_counts=counts,
        reliability={key: stored_column(bins, key) for key in bins[0]} if bins else None,
        extracted=[Reading(**each) for each in document.get("extracted", ())],
        all_findings=findings,
        input_findings=tuple(x for x in findings if x.category in ("reading", "input")),
        interval_findings=tuple(x for x in findings if x.category == "interval"),
        rows_left_out=int(document.get("rows_left_out", 0)),
        unanswered_left_out=document.get("unanswered_left_out", 0),
        with_misses=stored_report(document["with_misses"]) if "with_misses" in document else None,
        runs={name: stored_report(each) for name, each in document.get("runs", {}).items()},
        groups={name: stored_report(each) for name, each in document.get("groups", {}).items()},
        group_test=partial(_saved_flags, classes, *flags),
        flagged_by=flags[0],
    )
    return changed(
        report,
        values_of=PerMeasure(_unsaved_values, report, known=values),
        bounds_of=PerMeasure(_unsaved_bounds, report, bounds.get("accuracy"), known=bounds),
        interaction_of=PerMeasure(report.interaction, known=interaction),
    )


def stored_comparisons(entries: Sequence[Document], ranking: Document | None = None) -> Comparisons:
    family = [_stored_comparison(entry) for entry in entries]
    ranked = None if ranking is None else Leaderboard.stored(ranking)
    return Comparisons(tuple(changed(each, candidates=family) for each in family), ranked)


def _stored_comparison(entry: Document) -> PairComparison:
    def side(key: str) -> Report:
        own = entry[key]
        per_class = {name: x | entry["per_class"][name] for name, x in own["per_class"].items()}
        shared = {
            key: entry[key] for key in ("rows", "classes", "overall", "basis") if key in entry
        }
        return stored_report(shared | own | {"per_class": per_class}, key)

    before, after, findings = side("baseline"), side("candidate"), stored_findings(entry)
    bounds, adjusted = {}, {}
    for of, entries in _all_figures(entry):
        low, high, p = (stored_column(entries, x) for x in ("low", "high", "p"))
        note = next((x["note"] for x in entries if x["low"] is None), None)
        bounds[of.unaliased.name] = Bounds(low, high, note, p)
        adjusted[of.unaliased.name] = stored_column(entries, "p_adjusted")
    lost = Undefined(before.classes, "it was not saved with the comparison")
    has_answers = before.selection.has_answers and after.selection.has_answers
    names = tuple(entry.get("metrics", ()))
    whole = PairComparison(
        baseline=before,
        candidate=after,
        baseline_name=entry["baseline"]["name"],
        name=entry["candidate"]["name"],
        selection=replace(before.selection, has_answers=has_answers, names=names),
        level=before.level,
        rows=int(entry["rows"]),
        bounds=PerMeasure(lost.bounds, known=bounds),
        adjusted_p=PerMeasure(_unsaved_p, lost, known=adjusted),
        tolerance=entry.get("tolerance"),
        fixed=int(entry["fixed"]) if entry["paired"] else None,
        broken=int(entry["broken"]) if entry["paired"] else None,
        moves=_moves(entry["moves"], before.classes) if "moves" in entry else None,
        hidden_changes=_differences(entry.get("hidden_changes", {})),
        all_findings=findings,
        accept=tuple(entry.get("accept", ())),
        groups={name: _stored_comparison(x) for name, x in entry.get("groups", {}).items()},
        saved_at_mix=_differences(entry.get("at_baseline_mix", {})),
        saved_seed_variance={k: np.array(x) for k, x in entry.get("seed_variance", {}).items()},
        saved_lost=frozenset(y for x in findings if x.code == "never-predicted" for y in x.classes),
    )
    return changed(whole, groups={k: changed(x, whole=whole) for k, x in whole.groups.items()})


def _counts(
    document: Document, settings: Settings, has_answers: bool
) -> tuple[Classes, Confusion, ClassCounts]:
    costs = (settings.options or settings.restated_with or {}).get("costs")
    classes = Classes(
        tuple(map(str, document["classes"])),
        len(settings.declared),
        frozenset(settings.leave_out),
        settings.average_over,
        costs=costs and read_costs(costs, Options()),
    )
    per_class = [document["per_class"][name] for name in document["classes"]]
    has_sets, size = settings.multilabel, int(document["rows"])
    cells = _cells(document, classes, has_answers)
    confusion = Confusion(cells, len(classes), settings.weighted)
    tp, support, predicted = (stored_column(per_class, x) for x in ("tp", "support", "predicted"))
    counts = ClassCounts(tp, support, predicted, support.sum())
    if has_sets:
        classes = replace(
            classes,
            sets=LabelSets.of(np.zeros(1, int), np.zeros(0, int), classes.labels),
        )
        total = sum(per_class[0][key] for key in ("tp", "fp", "fn", "tn"))
        unknown = np.array([each.get("unknown", 0) for each in per_class], float)
        total += unknown[0]
        counts = ClassCounts(tp, support, predicted, np.float64(total), unknown)
        own = np.array([each.get("rows", each["support"]) for each in per_class], float)
        scale = np.where(support > 0, divide(own, support), size / total)
        rows = ClassCounts(
            tp * scale,
            own,
            predicted * scale,
            np.float64(size),
            unknown * size / total,
        )
        confusion = SetTotals.of(counts, rows, cells, settings.weighted)
    return classes, confusion, counts


def _unsaved_values(report: Report, of: Measure) -> Values:
    if report.runs:
        are_splits = any(each.code == "different-rows" for each in report.all_findings)
        return mean_values(report.runs, of, are_splits)
    return _from_matrix(report, of).values(of)


def _unsaved_bounds(report: Report, accuracy: Bounds | None, of: Measure) -> Bounds:
    """The matrix alone gives an interval only for a simple random sample of one model's rows."""
    settings, matrix = report.settings, _from_matrix(report, of)
    has_design = settings.clustered or settings.stratum_sizes or settings.cluster or settings.strata
    if not (report.weighted or has_design or settings.is_recipe or settings.multilabel):
        return matrix.bounds(of)
    if of != WRONG_ANSWERS or accuracy is None:
        return report.bounds(of)
    # The gate needs this one, so it takes the design effect that accuracy's saved interval shows.
    plain, found = matrix.bounds(measure("accuracy")), matrix.bounds(of)
    widening = np.maximum(divide(accuracy.high - accuracy.low, plain.high - plain.low), 1)
    value = _unsaved_values(report, of).value
    low, high = (value + widening * (bound - value) for bound in (found.low, found.high))
    return Bounds(low, high, accuracy.note)


def _unsaved_p(lost: Undefined, of: Measure) -> Floats:
    return lost.values(of).value


def _from_matrix(report: Report, of: Measure) -> LabelAnalysis | Undefined:
    if is_row_mean(of, report.classes) or misfit(of, report.classes):
        return Undefined(report.classes, "it was not saved with the report")
    if of.metric.needs == "labels" and report.selection.has_answers:
        return LabelAnalysis(report.confusion, report.classes, report.level)
    return without_rows(of, report.classes, had_scores=bool(report.settings.score_kind))


def _saved_flags(
    classes: Classes, name: str | None, flagged: frozenset[str], of: Measure, code: int
) -> frozenset[str] | None:
    return flagged if name == figure_name(of, code, classes) else None


def _moves(moves: Document, classes: Classes) -> Moves:
    entries = [moves[name] for name in classes.names]
    went_to = dict(zip(classes.names, (each["went_to"] for each in entries), strict=True))
    return Moves(stored_column(entries, "fixed"), stored_column(entries, "broken"), went_to)


def _differences(entries: Document) -> dict[str, Difference]:
    def numbers(fields: Document) -> Document:
        return {key: np.nan if x is None and key != "note" else x for key, x in fields.items()}

    return {name: Difference(**numbers(fields)) for name, fields in entries.items()}


def _cells(document: Document, classes: Classes, has_answers: bool) -> Cells:
    per_class = [document["per_class"][name] for name in classes.names]
    cells = [
        (classes.codes[actual], classes.codes[predicted], amount)
        for actual, row in document["confusion"].items()
        for predicted, amount in row.items()
    ]
    for code, counts in enumerate(per_class):
        if missed := counts.get("unanswered", 0 if has_answers else counts["support"]):
            cells.append((code, len(classes), missed))
    actual, predicted, weight = np.array(cells, float).reshape(-1, 3).T
    keys = {"actual": actual.astype(np.intp), "predicted": predicted.astype(np.intp)}
    # Under weights only each class's rows were stored, so they are spread over its cells.
    share = [each.get("rows", each["support"]) / (each["support"] or 1) for each in per_class]
    rows = weight * np.array(share)[keys["actual"]]
    return Cells(keys, rows, weight, weight * np.nan_to_num(divide(weight, rows)))


def _figures(document: Document) -> list[tuple[Measure, list[Document]]]:
    """The stored entries of each measure: one, or one for each class."""
    per_class = [document["per_class"][name] for name in document["classes"]]
    names = [name for name, entry in per_class[0].items() if isinstance(entry, Mapping)]
    overall = [(measure(name), [entry]) for name, entry in document["overall"].items()]
    return overall + [(measure(x).for_classes, [each[x] for each in per_class]) for x in names]


def _all_figures(document: Document) -> list[tuple[Measure, list[Document]]]:
    """With those that a verdict needs and that the user's choice of metrics left out."""
    basis = _figures(document | document["basis"]) if "basis" in document else []
    return _figures(document) + basis
