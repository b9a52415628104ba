"""Watch a model in production: its log, period by period, against a labelled baseline."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from os import PathLike, fsdecode
from typing import Any, Literal

import numpy as np

from classwise._api.arguments import Labels, Names, OneLabel, Renames, RuleLike, TableLike
from classwise._api.doubtful import refuse_doubtful
from classwise._api.evaluation import Evaluation
from classwise._api.monitoring import Monitoring
from classwise._api.pipeline import evaluation_of, with_rule_read, with_rules_columns
from classwise._api.restating import restated, under_costs
from classwise._api.rule import as_rule
from classwise._api.runs import evaluated_or_loaded
from classwise._common.errors import InputError, SavedResultError, csv_line, option
from classwise._common.files import paths_among
from classwise._common.words import counted, listed, quoted
from classwise._compute.monitoring import (
    Monitor,
    monitoring_findings,
    period_cells,
    period_to_label,
    reading_doubts,
    with_last_marked,
)
from classwise._compute.terms import recorded, terms_of, unmet
from classwise._engines.first_pass import id_sample, wrapped_if_remote
from classwise._engines.log_pass import LogCounter, LogCounts, count_log, other_classes
from classwise._inference.estimation import Estimator
from classwise._inputs.batch import Origin
from classwise._inputs.columns.applied import with_own_reading
from classwise._inputs.columns.log import Log, open_log
from classwise._inputs.columns.lookup import matching
from classwise._inputs.columns.samples import FEWEST_DRAWN
from classwise._inputs.features import has_feature
from classwise._inputs.options import TOLERANCE, AverageOver, Missing, Options, ScoreKind
from classwise._inputs.periods import Periods, checked_every
from classwise._inputs.score_columns import named_classes, shared_start
from classwise._inputs.screening import respelling
from classwise._inputs.tables.base import Table
from classwise._inputs.tables.readers import READING_OPTIONS, open_table
from classwise._metrics.catalogue import measure
from classwise._results.figures import Finding, for_models, in_order, unaccepted
from classwise._results.monitoring import Monitored, Period
from classwise._results.report import Report
from classwise._results.selection import check_metrics
from classwise._results.settings import Settings
from classwise._tally.labels.labelling import Labelling
from classwise._tally.predictions import InputSummary, Predictions
from classwise._tally.rows.coded import stacked
from classwise._tally.rows.reader import Decoder
from classwise._tuning.posterior import MOST_CLASSES, fit_estimator
from classwise._tuning.rule import Decide

# The rows to label in one period, which pin its accuracy to within about 0.03.
_SAMPLE_ROWS = 400
# The estimate is fitted to about this many of a large baseline's scores.
_MOST_FITTED = 10_000_000
_NOT_TAKEN = (
    *("weight", "count", "cluster", "by", "bins", "run", "fold", "run_per_file", "matrix", "rows"),
    *("multilabel", "extract", "extract_pattern", "prevalence", "strata", "stratum_sizes"),
)
# The log is read on the terms that the baseline was evaluated on.
_INHERITED = (
    *("rename", "rename_pred", "ignore", "abstain", "positive", "threshold", "exact_labels"),
    *("score_classes", "score_kind", "missing", "accept"),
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
    table = open_table(wrapped_if_remote(source), replace(options, where={}))
    evaluation = _baseline(baseline, options, table)
    report = evaluation._result.accepting(options.accept)
    if tolerance and tolerance >= 1 and report.classes.costs is None:
        raise InputError(
            f"{option('tolerance')} is an absolute change from 0, such as 0.01, not {tolerance:g}."
        )
    check_metrics(options.metrics, report.classes)
    name = report.settings.source or "the baseline"
    about_baseline = [
        for_models(x, [name]) for x in report.about_input if x.code != "unused-option"
    ]
    refuse_doubtful(about_baseline)

    log = _log(table, time, _on_terms_of(report, options, table), report)
    log, counter, estimator = _counter(log, Periods.of(log.table, log.time, every), report)
    counts = count_log(log, counter)
    about_log = unaccepted([*_log_findings(counts, counter, report)], report.settings)
    refuse_doubtful(about_log)

    abstains = bool(report.selection.answering) or log.options.abstain is not None
    watch = Monitor(report, options, tolerance or 0, estimator, abstains)
    periods = _periods(watch, counts, counter.periods)
    listed_periods = with_last_marked(list(periods.values()), every)
    found = [*monitoring_findings(listed_periods, _why_no_estimate(log, report))]
    wanted = period_to_label(listed_periods)
    key = next((key for key, each in periods.items() if wanted and each.name == wanted.name), None)
    command: tuple[str, ...] = ()
    if wanted is not None:
        command = _sample_command(source, log, counter, key, wanted)
    value = Monitored(
        baseline=watch.baseline_period(),
        baseline_settings=report.settings,
        periods=tuple(listed_periods),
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
                f"{option('metrics')} is one of its scores. Use report with --by for that."
            )


def _baseline(baseline: Any, options: Options, log: Table) -> Evaluation:
    own = replace(options, truth_file=None, id=None, metrics=())
    if isinstance(baseline, Evaluation):
        evaluation = Evaluation(
            _restated(baseline._result, replace(own, where={})), baseline._inputs
        )
    else:
        try:
            table = open_table(wrapped_if_remote(baseline), replace(own, where={}))
        except SavedResultError:
            evaluation = evaluated_or_loaded(baseline, replace(own, where={}))
        else:
            # A column that only one side has, such as the time or a split, picks only its rows.
            picks = {x: v for x, v in own.where.items() if _has(table, x) or not _has(log, x)}
            is_its_own = own.truth and (matching(table, own.truth) or not matching(log, own.truth))
            own = replace(own, where=picks, truth=own.truth if is_its_own else None)
            try:
                evaluation = evaluated_or_loaded(table, own, with_ids=False)
            except InputError as error:
                raise InputError(f"For the baseline, which needs labels: {error}") from None
            evaluation = Evaluation(evaluation._result, paths_among([baseline]))
    report = evaluation._result
    if report.classes.sets is not None or report.settings.extract:
        name = "extract" if report.settings.extract else "multilabel"
        raise InputError(f"monitor does not take a baseline that was made with {option(name)}.")
    if not report.selection.has_answers:
        raise InputError(f"One raw score gives no answers. Cut it with {option('threshold')}.")
    return evaluation


def _has(table: Table, name: str) -> bool:
    return has_feature(table, name) and not (
        name.startswith("row number") and not matching(table, name)
    )


def _restated(report: Report, options: Options) -> Report:
    """An evaluation under the options that are given now, with its rows where it can keep them."""
    (report,) = under_costs([report], options.costs, ["the baseline"])
    options = replace(options, costs=None)
    if "rule" in unmet(report, options) and report.has_rows and not report.settings.rule:
        whole = report.with_rows("A rule")
        report = evaluation_of(whole.predictions, replace(whole.options, rule=options.rule))._result
    return restated(report, options, "The baseline")


def _on_terms_of(report: Report, options: Options, log: Table) -> Options:
    """The options for the log: those given, and else those that the baseline was made with."""
    terms, given = terms_of(report), recorded(replace(options, costs=None))
    names = [x for x in _INHERITED if x in terms and x not in given]
    for role in ("truth", "pred", "confidence", "scores"):
        columns = getattr(report.settings, role)
        columns = columns if isinstance(columns, tuple) else (columns,)
        if role in terms and role not in given and all(each in log.columns for each in columns):
            names.append(role)
    inherited = Options.of({name: terms[name] for name in names})
    options = replace(options, **{name: getattr(inherited, name) for name in names})
    if options.rule is None and report.analysis is not None:
        options = replace(options, rule=report.options.rule)
    if options.rule is None and report.settings.rule:
        raise InputError(f"The baseline was made with a rule. Give it as {option('rule')}.")
    kind = "logit" if report.settings.score_kind == "logit" else options.score_kind
    where = {
        x: v
        for x, v in options.where.items()
        if has_feature(log, x) or x not in terms.get("where", ())
    }
    return replace(options, score_kind=kind, where=where)


def _log(table: Table, time: str | None, options: Options, report: Report) -> Log:
    table = open_table(table, replace(options, truth_file=None))
    table, options = with_rules_columns(table, options)
    options = with_own_reading(table, options)
    scored = report.settings.score_classes or report.classes.names
    return open_log(table, time, options, tuple(scored))


def _counter(
    log: Log, periods: Periods, report: Report
) -> tuple[Log, LogCounter, Estimator | None]:
    options, layout, classes = log.options, log.layout, report.classes
    rule = None if options.rule is None else as_rule(options.rule)._rule
    drawn_by = layout.pred
    is_remade = options.threshold is not None or (rule is not None and not rule.keeps_predictions)
    if is_remade and not layout.scores:
        name = "threshold" if rule is None else "rule"
        raise InputError(f"{option(name)} needs scores, and {log.table.name} has none.")
    if is_remade:
        layout = replace(layout, pred=None, confidence=None)
    kind = report.settings.score_kind or "raw"
    is_shared = bool(layout.scores) and report.settings.score_kind is not None
    if layout.pred is not None and not is_shared:
        layout = replace(layout, scores=())
    origin = Origin.of(log.table, layout)
    roles = {role: name for role, name in origin.columns.items() if role != "truth"}
    origin = replace(origin, columns=roles)
    columns = _score_columns(origin, options, report) if layout.scores else ()
    positive = None if report.settings.positive is None else classes.code(report.settings.positive)
    labelling = Labelling(classes, {}, columns, kind, positive=positive)
    decide = None
    if rule is not None:
        width = (
            1
            if len(columns) == 2 and len(layout.scores) == 1 and layout.scores_named
            else len(columns)
        )
        summary = InputSummary(origin, has_confidence=layout.confidence is not None)
        scoring = Decoder(labelling, origin, options, width).scoring
        shape = Predictions(classes, report.confusion.cells, input=summary, scoring=scoring)
        decide = Decide.on(shape, rule)
    estimator = _estimator(report, has_scores=is_shared, has_confidence=bool(layout.confidence))
    counter = LogCounter(
        origin,
        replace(options, truth_file=None, rule=None, costs=None),
        periods,
        log.truths,
        labelling,
        decide,
        None if estimator is None else estimator.summarise,
        log.stratum_size,
        drawn_by,
        None if log.table.remote else id_sample(origin),
    )
    return replace(log, layout=layout), counter, estimator


def _score_columns(origin: Origin, options: Options, report: Report) -> tuple[int, ...]:
    """The class of each of the log's score columns. A single score stands for two."""
    classes, settings, own = report.classes, report.settings, origin.score_columns
    reader = report.predictions.reader if report.analysis else None
    known = [*map(classes.code, settings.score_classes)]
    known = list(reader.maker.decoder.labelling.columns) if reader else known
    if len(own) > 1 and sorted(own) == sorted(settings.scores) and len(known) == len(own):
        return tuple(known[settings.scores.index(name)] for name in own)
    spellings = {*classes.names, *map(str, (*options.rename, *options.rename_pred))}
    named = options.score_classes or (origin.scores_named and named_classes(own, spellings))
    rename = respelling(options, textual=True, predicted=True)
    codes = [classes.find(rename(each)) for each in named or ()]
    if not codes and len(own) == 1 and options.positive is not None and origin.scores_named:
        codes = [classes.find(options.positive)]
    if len(codes) == 1 and len(classes) == 2 and codes[0] is not None:
        codes = [1 - codes[0], codes[0]]
    if not codes and known and (len(own) == 1 or not origin.scores_named):
        return tuple(known)
    if not codes or None in codes or (known and set(codes) != set(known)):
        raise other_classes(origin, f"the scores {listed([*map(quoted, own)], 8)}", classes)
    return tuple(code for code in codes if code is not None)


def _estimator(report: Report, *, has_scores: bool, has_confidence: bool) -> Estimator | None:
    """Fitted to whichever of the scores and the confidence the log has too."""
    if not (has_scores or has_confidence) or not _has_plain_rows(report):
        return None
    pieces = report.predictions.rows_for("An estimate").pieces()
    step = max(1, report.rows * len(report.classes) // _MOST_FITTED)
    rows = stacked([each.rows.kept()[::step] for each in pieces])
    if rows.scores is not None and not has_scores:
        confidence = rows.confidence
        if confidence is None and rows.scores.scoring.kind != "raw":
            own = rows.scores.scoring.columns_of(rows.predicted)[:, None]
            confidence = np.take_along_axis(rows.scores.probabilities(), own, 1)[:, 0]
        rows = replace(rows, scores=None, confidence=confidence)
    return fit_estimator(rows, report.classes)


def _has_plain_rows(report: Report) -> bool:
    reader = report.predictions.reader if report.analysis else None
    is_plain = not (report.weighted or report.settings.clustered or report.settings.count)
    return reader is not None and not reader.is_remote and is_plain


def _why_no_estimate(log: Log, report: Report) -> str:
    has_evidence = log.layout.scores or log.layout.confidence
    if has_evidence and not _has_plain_rows(report):
        return "An estimate needs the baseline's own rows, unweighted and on this machine"
    if has_evidence and len(report.classes) > MOST_CLASSES:
        return f"An estimate is for at most {MOST_CLASSES:,} classes"
    return "The log and the baseline share no scores and no confidence"


def _log_findings(counts: LogCounts, counter: LogCounter, report: Report) -> Iterator[Finding]:
    origin, labels = counter.origin, {*counts.raw.counts.labels["truth"]} - {None}
    if len(labels) > 1 and labels.isdisjoint(report.classes.names):
        found = listed(sorted(map(quoted, labels)), 8)
        raise other_classes(origin, f"the actual labels {found}", report.classes)
    for each in origin.warnings:
        yield Finding(each.code, "warning", (), each.text, each.category, option=each.option)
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
        text = f"Left out {counted(left, 'row')} of {origin.name}, as ignored or empty."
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
    source: Any, log: Log, counter: LogCounter, key: Any, period: Period
) -> tuple[str, ...]:
    """The command that draws one period's rows. A table in memory has no name to put in it."""
    if not isinstance(source, str | PathLike) or source == "-":
        return ()
    options, scores = log.options, log.layout.scores
    words = ["classwise", "sample", fsdecode(source)]
    for name, value in {**options.where, **counter.periods.where(key)}.items():
        words += "--where", f"{name}={value}"
    if counter.drawn_by is not None:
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
    size = min(period.rows, max(_SAMPLE_ROWS, 2 * FEWEST_DRAWN * len(period.shares)))
    output = "label-" + re.sub(r"[^\w-]+", "-", period.name) + ".csv"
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


_SHARED_SETTINGS = (
    *("rule", "rule_file", "threshold", "positive", "abstain", "declared", "leave_out"),
    *("average_over", "accept"),
)
