"""The report of one model's rows."""

import io
import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from classwise._common.arrays import Floats
from classwise._common.words import visible
from classwise._compute.findings import one_model, reading, sampling
from classwise._compute.findings.costs import about_costs
from classwise._compute.findings.mismatch import against_top, can_disagree
from classwise._compute.terms import recorded
from classwise._inference.groups import SHARES, class_p_values, group_p_values
from classwise._inputs.costs import read_costs
from classwise._inputs.options import COLUMN_ROLES, Options
from classwise._metrics.registry import Measure
from classwise._results.analysis import ModelAnalysis
from classwise._results.deferred import Later, changed
from classwise._results.figures import Finding, in_order
from classwise._results.naming import group_findings
from classwise._results.report import Report
from classwise._results.selection import Selection, select
from classwise._results.settings import Settings
from classwise._tally.labels.pricing import with_costs
from classwise._tally.predictions import Predictions


def model_report(
    predictions: Predictions,
    options: Options,
    *,
    group_count: int = 1,
    with_misses: Report | None = None,
) -> Report:
    """`group_count` is the number of groups among which these rows are one."""
    analysis = ModelAnalysis(predictions, options, group_count=group_count)
    selection = select(
        options.metrics,
        has_answers=predictions.has_answers,
        is_multilabel=predictions.classes.sets is not None,
        has_scores=predictions.scoring is not None,
        has_confidence=predictions.input.has_confidence,
        has_strata=bool(predictions.stratum_names),
        abstains=predictions.input.abstains,
        has_costs=predictions.classes.costs is not None,
        has_positive=predictions.input.positive is not None,
    )
    report = Report(
        classes=predictions.classes,
        confusion=predictions.confusion,
        selection=selection,
        rows=analysis.rows,
        settings=Later(_settings, analysis),
        values_of=analysis.values,
        bounds_of=analysis.bounds,
        reliability=Later(_reliability, analysis),
        extracted=predictions.input.extracted,
        input_findings=Later(_input_findings, analysis),
        interval_findings=Later(_interval_findings, analysis),
        rows_left_out=round(predictions.input.rows_left_out),
        unanswered_left_out=predictions.input.unanswered_left_out,
        with_misses=with_misses,
        groups=Later(_groups, analysis),
        group_test=partial(_exact_group_test, analysis, selection),
        analysis=analysis,
        preparation=partial(_prepare, analysis, selection),
    )
    return changed(report, all_findings=Later(_findings, report, analysis))


def priced(predictions: Predictions, options: Options) -> tuple[Predictions, Options]:
    """Both, with any costs among the options read and matched to the classes."""
    if options.costs is None:
        return predictions, options
    options.refuse_other_task({"costs": True})
    present = predictions.confusion.counts.support.nonzero()[0].tolist()
    scored = list(predictions.scoring.classes) if predictions.scoring else []
    classes = with_costs(predictions.classes, read_costs(options.costs, options), present, scored)
    return replace(predictions, classes=classes), replace(options, costs=classes.costs)


def priced_report(report: Report, costs: Any) -> Report:
    """A report that has its `analysis`, as if it had been made with these costs."""
    with_misses = report.with_misses and priced_report(report.with_misses, costs)
    predictions, options = priced(report.predictions, replace(report.options, costs=costs))
    found = model_report(predictions, options, with_misses=with_misses)
    return changed(found, settings=replace(report.settings, options=recorded(options)))


def settle(report: Report) -> None:
    """Work out now all that the report shows and that needs the rows."""
    reports = [report, *report.groups.values()] if report.curves else []
    for each in reports:
        each.prepare()
    for each in reports:
        each.work_ahead(each.selection, each.bounds)
        for measure in each.selection.all:
            each.values(measure), each.bounds(measure)
        _ = each.findings, each.reliability
    _ = report.about_input


def release_rows(report: Report) -> None:
    """Free the rows that were held from a file, which can be read again if need be."""
    if report.analysis is None or not (reader := report.predictions.reader) or not reader.on_disk:
        return
    settle(report)
    reader, summary = replace(reader, batches=None), replace(report.predictions.input, ids=None)
    whole = replace(report.predictions, input=summary, source=reader.source(), reader=reader)
    parts = zip([report, *report.groups.values()], [whole, *whole.groups().values()], strict=True)
    for each, predictions in parts:
        assert each.analysis is not None
        each.analysis.read_from(predictions)


def drop_rows(report: Report) -> None:
    settle(report)
    for each in (report, *report.groups.values()):
        assert each.analysis is not None
        each.analysis.read_from(replace(each.predictions, source=None, reader=None))


def _findings(report: Report, analysis: ModelAnalysis) -> tuple[Finding, ...]:
    of_scores = one_model.score_findings(analysis)
    found = [*one_model.label_findings(report), *report.interval_findings, *of_scores]
    return in_order([*found, *group_findings(report)], report.input_findings)


def _input_findings(analysis: ModelAnalysis) -> tuple[Finding, ...]:
    return (*reading.input_findings(analysis), *about_costs(analysis.predictions))


def _interval_findings(analysis: ModelAnalysis) -> tuple[Finding, ...]:
    return tuple(sampling.findings(analysis.labels))


def _reliability(analysis: ModelAnalysis) -> Mapping[str, Floats] | None:
    return analysis.scores.reliability() if analysis.scores else None


def _groups(analysis: ModelAnalysis) -> dict[str, Report]:
    parts = analysis.predictions.groups()
    return {
        name: model_report(part, analysis.options, group_count=len(parts))
        for name, part in parts.items()
    }


def _exact_group_test(
    analysis: ModelAnalysis, selection: Selection, of: Measure, code: int
) -> frozenset[str] | None:
    """Fisher's test, for a figure that is a share of rows."""
    names, cells = analysis.predictions.group_names, analysis.predictions.cells
    if len(names) < 2 or not selection.can_give(of):
        return frozenset()
    if of.metric.name in ("accuracy", "subset_accuracy"):
        p = group_p_values(cells)
    elif of.per_class and of.metric.name in SHARES and analysis.classes.sets is None:
        p = class_p_values(cells, of.metric.name, code)
    else:
        return None
    return frozenset(names[at] for at in np.flatnonzero(p < 1 - analysis.level))


def _prepare(analysis: ModelAnalysis, selection: Selection) -> None:
    if analysis.scores is not None:
        from classwise._tally.summaries.probabilities import sum_probabilities

        is_checked = not analysis.classes.sets and can_disagree(analysis)
        extra: list[Any] = [against_top] if is_checked else []
        if not analysis.scores.scored.lacks("probabilities") and analysis.calibrated_class is None:
            extra.append(sum_probabilities)
        analysis.prepare(selection.all, *extra)


def _settings(analysis: ModelAnalysis) -> Settings:
    predictions, options, code = analysis.predictions, analysis.options, analysis.calibrated_class
    origin, scoring, classes = predictions.input.origin, predictions.scoring, predictions.classes
    columns: dict[str, Any] = {role: origin.columns.get(role) for role in COLUMN_ROLES}
    if options.threshold is not None:
        columns |= {"pred": None, "confidence": None}
    sets = origin.sets
    # A fitted model's margin comes with both classes, and favours neither.
    is_lone = scoring and scoring.single and len(options.score_classes) < 2 and not sets
    thresholds = (
        dict(zip(map(str, sets.score_classes), sets.thresholds, strict=False)) if sets else {}
    )
    return Settings(
        source=origin.name,
        truth_file=_file_name(options.truth_file),
        **columns,
        scores=origin.score_columns,
        score_classes=tuple(classes.names[x] for x in scoring.classes) if scoring else (),
        score_kind=scoring.kind if scoring else None,
        weighted=predictions.weighted,
        clustered="cluster" in predictions.cells.keys,
        **(predictions.population.settings if predictions.population else {}),
        where=dict(options.where) or None,
        ranked_by_fold=scoring is not None and scoring.by_fold,
        rule=options.rule is not None,
        rule_file=_file_name(options.rule),
        multilabel=options.multilabel,
        thresholds=thresholds or None,
        threshold=None if sets or isinstance(options.threshold, dict) else options.threshold,
        positive=predictions.input.positive,
        scored_class=classes.names[scoring.classes[-1]] if scoring and is_lone else None,
        calibrated_class=None if code is None else classes.names[code],
        extract=options.extracts,
        extract_pattern=options.extract_pattern,
        abstain=None if options.abstain is None else str(options.abstain),
        declared=classes.names[: classes.declared],
        leave_out=tuple(sorted(classes.leave_out)),
        average_over=classes.average_over,
        missing=options.missing,
        metrics=options.metrics,
        level=options.level,
        seed=options.seed,
        accept=tuple(sorted(options.accept)),
        remarks=origin.remarks,
        options=recorded(options),
    )


def _file_name(source: object) -> str | None:
    """As messages give it. A table in memory has none."""
    name = getattr(source, "name", None) if isinstance(source, io.IOBase) else source
    return visible(os.fsdecode(name)) if isinstance(name, str | os.PathLike) else None
