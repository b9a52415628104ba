"""Watch a model in production: its log, period by period, against a labelled baseline."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from os import PathLike, fsdecode
from typing import Any, Literal

from classwise._api.arguments import Labels, Names, OneLabel, Renames, RuleLike, TableLike
from classwise._api.doubtful import refuse_doubtful
from classwise._api.evaluation import Evaluation
from classwise._api.log_reading import baseline_of, counter_of, log_of, why_no_estimate
from classwise._api.monitoring import Monitoring
from classwise._api.pipeline import with_rule_read
from classwise._common.errors import InputError, csv_line, option, to_paste
from classwise._common.files import paths_among
from classwise._common.words import counted, listed, quoted
from classwise._compute.monitoring import (
    SAMPLE_ROWS,
    Monitor,
    monitoring_findings,
    period_cells,
    period_to_label,
    reading_doubts,
    with_last_marked,
)
from classwise._compute.terms import counting_misses, recorded
from classwise._engines.first_pass import wrapped_if_remote
from classwise._engines.log_pass import LogCounter, LogCounts, count_log, other_classes
from classwise._inputs.columns.applied import ABSTAINED
from classwise._inputs.columns.log import Log
from classwise._inputs.columns.samples import FEWEST_DRAWN
from classwise._inputs.options import TOLERANCE, AverageOver, Missing, Options, ScoreKind
from classwise._inputs.periods import Periods, checked_every
from classwise._inputs.score_columns import shared_start
from classwise._inputs.tables.readers import READING_OPTIONS, open_table, with_folder_opened
from classwise._metrics.catalogue import measure
from classwise._results.figures import Finding, for_models, in_order, unaccepted
from classwise._results.monitoring import Monitored, Period
from classwise._results.report import Report
from classwise._results.selection import check_metrics
from classwise._results.settings import Settings

_SHARED_SETTINGS = (
    *("rule", "rule_file", "threshold", "positive", "abstain", "declared", "leave_out"),
    *("average_over", "accept"),
)
_NOT_TAKEN = (
    *("weight", "count", "cluster", "by", "bins", "run", "fold", "run_per_file", "matrix", "rows"),
    *("multilabel", "extract", "extract_pattern", "prevalence", "strata", "stratum_sizes"),
)


def monitor(
    source: TableLike,
    *,
    baseline: TableLike | Evaluation,
    time: str | None = None,
    every: Literal["day", "week", "month"] | int | None = None,
    tolerance: float | None = None,
    truth: str | None = None,
    pred: str | None = None,
    scores: Names | None = None,
    confidence: str | None = None,
    id: str | None = None,
    where: Mapping[str, object] | None = None,
    truth_file: TableLike | None = None,
    no_header: bool = False,
    skip_lines: int = 0,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    classes: Labels | None = None,
    score_classes: Labels | None = None,
    rename: Renames | None = None,
    rename_pred: Renames | None = None,
    ignore: Labels | None = None,
    leave_out: Labels | None = None,
    average_over: AverageOver = "actual",
    missing: Missing = "error",
    exact_labels: bool = False,
    score_kind: ScoreKind | None = None,
    rule: RuleLike | None = None,
    metrics: Names | None = None,
    level: float = 0.95,
    threshold: float | None = None,
    positive: OneLabel | None = None,
    abstain: OneLabel | None = None,
    costs: TableLike | None = None,
    accept: Names | None = None,
) -> Monitoring:
    """Cut a model's log into periods, and say for each whether the model has become worse.

    Labelled rows give measured figures, and scores or a confidence give estimated ones. The other
    arguments are as in `evaluate_table`, and apply to the log and the baseline alike.

    Args:
        source: The log: a file, a folder or a table, with labels for all, some or none of its rows.
        baseline: Labelled rows from when the model was good, or their evaluation. A saved report
            serves for measured figures, but estimates need the baseline's scores.
        time: The column that says when each row was made.
        every: "day", "week", "month" or a number of rows. Without it, each value of `time` is a
            period.
        tolerance: The smallest fall that raises an alarm.
        where: Only the rows with these values, in the log and in a baseline that has the columns.
        truth_file: Labels for some or all of the log's rows, such as a file that `sample` drew.
        level: The confidence level of the intervals. It does not change the alarms.
    """
    options = Options.of(locals())
    return monitored(source, baseline, options, time=time, every=every, tolerance=tolerance)


def monitored(
    source: Any,
    baseline: Any,
    options: Options,
    *,
    time: str | None,
    every: object,
    tolerance: float | None,
) -> Monitoring:
    every = checked_every(every)
    tolerance = None if tolerance is None else TOLERANCE.check("tolerance", tolerance)
    _refuse_unfit(options, time, every)
    options = replace(with_rule_read(options), truth_file=wrapped_if_remote(options.truth_file))
    table = open_table(
        with_folder_opened(wrapped_if_remote(source), options), replace(options, where={})
    )
    evaluation = baseline_of(baseline, options, table, time)
    report = counting_misses(evaluation._result.accepting(options.accept), "The baseline")
    if tolerance and tolerance >= 1 and report.classes.costs is None:
        raise InputError(
            f"{option('tolerance')} is an absolute change from 0, such as 0.01, not {tolerance:g}."
        )
    check_metrics(options.metrics, report.classes)
    name = report.settings.source or "the baseline"
    unused = [each for each in report.about_input if each.code == "unused-option"]
    about_baseline = [for_models(x, [name]) for x in report.about_input if x not in unused]
    refuse_doubtful(about_baseline)

    log = log_of(table, time, options, report)
    log, counter, estimator = counter_of(log, Periods.of(log.table, log.time, every), report)
    counts = count_log(log, counter)
    unused = [each for each in unused if _is_unused(each.option, counts, counter)]
    about_log = unaccepted([*_log_findings(counts, counter, report), *unused], report.settings)
    refuse_doubtful(about_log)

    abstains = bool(report.selection.answering) or log.options.abstain is not None
    watch = Monitor(report, options, tolerance or 0, estimator, abstains)
    by_key = _periods(watch, counts, counter.periods)
    periods = with_last_marked(list(by_key.values()), every)
    command, advice = tuple[str, ...](), ""
    if (wanted := period_to_label(periods)) is not None:
        picks = {**log.options.where, **counter.periods.where([*by_key][periods.index(wanted)])}
        size = min(wanted.rows, max(SAMPLE_ROWS, 2 * FEWEST_DRAWN * len(report.classes)))
        if isinstance(source, str | PathLike) and source != "-":
            command = _sample_command(fsdecode(source), log, counter, picks, size, wanted.name)
        elif not table.remote:
            advice = f"Draw {size:,} rows to label by sample, with {to_paste('where', picks)}."
    found = monitoring_findings(periods, why_no_estimate(log, report), advice)
    value = Monitored(
        baseline=watch.baseline_period(),
        baseline_settings=report.settings,
        periods=tuple(periods),
        classes=report.classes.names,
        settings=_settings(log, counter, report),
        time=log.time,
        every=every,
        tolerance=tolerance,
        metric=watch.metric,
        findings=unaccepted(in_order(found, [*about_log, *about_baseline]), report.settings),
        sample_command=command,
    )
    return Monitoring(value, (*evaluation._inputs, *paths_among([source, *options.files])))


def _refuse_unfit(options: Options, time: str | None, every: str | int | None) -> None:
    for name in recorded(replace(options, costs=None, rule=None)).keys() & _NOT_TAKEN:
        raise InputError(f"monitor does not take {option(name)}.")
    if time is None and not isinstance(every, int):
        raise InputError(
            f"Name the column of times with {option('time')}, or give {option('every')} a number "
            "of rows."
        )
    if time is not None and not isinstance(time, str):
        raise InputError(f"{option('time')} takes the name of a column.")
    for name in options.metrics:
        if measure(name.partition("[")[0].strip()).metric.needs != "labels":
            raise InputError(
                f"monitor follows the metrics of a model's answers, and {quoted(name)} in "
                f"{option('metrics')} is one of its scores. Use {option('by')} in a report."
            )


def _is_unused(name: str, counts: LogCounts, counter: LogCounter) -> bool:
    """Whether an option that had no effect on the baseline has none on the log either."""
    rows = counts.raw.counts.cells.rows.sum()
    traits = counts.raw.screening.of("throughout").items()
    in_rows = any(trait.partition(" ")[0] == name and each.rows >= rows for trait, each in traits)
    return in_rows or any(each.option == name for each in counter.origin.warnings)


def _log_findings(counts: LogCounts, counter: LogCounter, report: Report) -> Iterator[Finding]:
    origin, labels = counter.origin, {*counts.raw.counts.labels["truth"]} - {None}
    if len(labels) > 1 and labels.isdisjoint(report.classes.names):
        found = listed(sorted(map(quoted, labels)), 8)
        raise other_classes(origin, f"the actual labels {found}", report.classes)
    if counter.options.ignore and None in counts.raw.counts.labels["truth"]:
        raise InputError(
            f"{option('ignore')} drops rows by their actual label, and some rows of {origin.name} "
            f"have none. To keep a class out of the averages, use {option('leave_out')}."
        )
    for each in origin.warnings:
        if each.code != "unused-option":
            yield Finding(each.code, "warning", (), each.text, each.category)
    for doubt in reading_doubts(counts.raw.counts, report.classes):
        yield for_models(doubt, [origin.name or "the log"])
    rows, distinct, _ = counter.ids.repeats() if counter.ids else (0, 0, None)
    if counter.ids and distinct < rows:
        text = (
            f"{origin.name} repeats ids in column {quoted(counter.ids.column)}. Each copy counts "
            "as a new row, so chance could raise an alarm."
        )
        yield Finding("repeated-ids", "warning", (), text)
    flagged = counts.raw.screening.found.values()
    if left := round(sum(each.rows for each in flagged if each.left_out)):
        text = f"Left out {counted(left, 'row')} of {origin.name}, whose actual label is ignored."
        yield Finding("rows-left-out", "note", (), text)


def _periods(watch: Monitor, counts: LogCounts, periods: Periods) -> dict[Any, Period]:
    keys = periods.in_order(set(counts.raw.counts.labels["by"]))
    found = {
        key: watch.period(
            periods.name(key, int(cells.rows.sum())), cells, new, counts.expected.get(key)
        )
        for key, cells, new in period_cells(counts.raw.counts, watch.classes)
    }
    return {key: found.get(key) or Period(periods.name(key, 0)) for key in keys}


def _sample_command(
    file: str, log: Log, counter: LogCounter, picks: Mapping[str, str], size: int, period: str
) -> tuple[str, ...]:
    options, scores = log.options, log.layout.scores
    words = ["classwise", "sample", file]
    for name, value in picks.items():
        words += "--where", f"{name}={value}"
    if counter.drawn_by == ABSTAINED:
        words += "--strata", ABSTAINED
    elif counter.drawn_by is not None:
        words += ("--pred", counter.drawn_by) if options.pred else ()
    else:
        start = shared_start(scores)
        alike = tuple(x for x in log.table.columns if x.casefold().startswith(start.casefold()))
        is_pattern = start.isidentifier() and len(scores) > 2 and alike == scores
        words += "--scores", f"{start}*" if is_pattern else csv_line(scores)
    words += ("--id", options.id) if options.id else ()
    for name in READING_OPTIONS:
        if value := getattr(options, name):
            words += [f"--{name.replace('_', '-')}", *([] if value is True else [str(value)])]
    output = "label-" + re.sub(r"[^\w-]+", "-", period) + ".csv"
    return (*words, "--size", str(size), "--output", output)


def _settings(log: Log, counter: LogCounter, report: Report) -> Settings:
    options, layout, labelling = log.options, log.layout, counter.labelling
    names, truth_file = report.classes.names, options.truth_file
    return Settings(
        source=log.table.name,
        truth_file=fsdecode(truth_file) if isinstance(truth_file, str | PathLike) else None,
        truth=next(iter(log.truths), None),
        pred=layout.pred,
        confidence=layout.confidence,
        id=layout.id,
        scores=layout.scores,
        score_classes=tuple(names[code] for code in labelling.columns),
        score_kind=labelling.kind if layout.scores else None,
        where=dict(options.where) or None,
        **{name: getattr(report.settings, name) for name in _SHARED_SETTINGS},
        missing=options.missing,
        metrics=options.metrics,
        level=options.level,
        remarks=(*log.table.notes, *layout.notes),
        options=recorded(options),
    )
