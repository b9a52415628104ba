"""Read a log and its baseline on the same terms: the same options, classes and scores."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from classwise._api.evaluation import Evaluation
from classwise._api.pipeline import evaluation_of, with_rules_columns
from classwise._api.restating import restated, under_costs
from classwise._api.rule import as_rule
from classwise._api.runs import evaluated_or_loaded
from classwise._common.errors import InputError, SavedResultError, option
from classwise._common.files import paths_among
from classwise._common.words import listed, quoted
from classwise._compute.terms import recorded, terms_of, unmet
from classwise._engines.first_pass import id_sample, wrapped_if_remote
from classwise._engines.log_pass import LogCounter, other_classes
from classwise._inference.estimation import Estimator
from classwise._inputs.batch import Origin
from classwise._inputs.columns.applied import ABSTAINED, with_own_reading
from classwise._inputs.columns.log import Log, open_log
from classwise._inputs.columns.lookup import given, matching
from classwise._inputs.columns.names import name_key
from classwise._inputs.features import has_feature
from classwise._inputs.options import Missing, Options
from classwise._inputs.periods import CALENDAR, PLACE, PLACE_BY, Periods
from classwise._inputs.score_columns import named_classes
from classwise._inputs.screening import respelling
from classwise._inputs.tables.base import Table
from classwise._inputs.tables.readers import open_table
from classwise._results.report import Report
from classwise._tally.labels.labelling import Labelling
from classwise._tally.predictions import InputSummary, Predictions
from classwise._tally.rows.coded import stacked
from classwise._tally.rows.reader import Decoder
from classwise._tuning.posterior import MOST_CLASSES, fit_estimator
from classwise._tuning.rule import Decide

# The estimate is fitted to about this many of a large baseline's scores.
_MOST_FITTED = 10_000_000
# The log is read on the terms that the baseline was evaluated on.
_INHERITED = (
    *("rename", "rename_pred", "ignore", "abstain", "positive", "threshold", "exact_labels"),
    *("score_classes", "score_kind", "missing", "accept"),
)


def baseline_of(baseline: Any, options: Options, log: Table, time: str | None) -> Evaluation:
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
            # A column that only one side has picks only its rows, and so does the log's time.
            of_time = {time, PLACE, f"{PLACE_BY}{time}", *(f"{x} of {time}" for x in CALENDAR)}
            picks = {
                name: value
                for name, value in own.where.items()
                if name not in of_time and (has_feature(table, name) or not has_feature(log, name))
            }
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
    terms, stated = terms_of(report), recorded(replace(options, costs=None))
    names = [x for x in _INHERITED if x in terms and x not in stated]
    for role in ("truth", "pred", "confidence", "scores"):
        columns = getattr(report.settings, role)
        columns = columns if isinstance(columns, tuple) else (columns,)
        if role in terms and role not in stated and all(each in log.columns for each in columns):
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


def log_of(table: Table, time: str | None, options: Options, report: Report) -> Log:
    options = _on_terms_of(report, options, table)
    table = open_table(table, replace(options, truth_file=None))
    table, options = with_rules_columns(table, options)
    options = with_own_reading(table, options)
    is_baselines = name_key(options.truth or "") == name_key(report.settings.truth or "")
    if options.truth and options.truth_file is None and not is_baselines:
        given(table, "truth", options.truth)
    scored = report.settings.score_classes or report.classes.names
    return open_log(table, time, options, tuple(scored))


def counter_of(
    log: Log, periods: Periods, report: Report
) -> tuple[Log, LogCounter, Estimator | None]:
    options, layout, classes = log.options, log.layout, report.classes
    rule = None if options.rule is None else as_rule(options.rule)._rule
    # An abstention that `apply` wrote is blank, and so in no stratum of predicted classes.
    drawn_by = ABSTAINED if layout.is_applied and ABSTAINED in log.table.columns else layout.pred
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
    # As in any decision, a row that the model left blank is a miss, and cannot be dropped.
    missing: Missing = "error" if options.missing == "error" else "wrong"
    counter = LogCounter(
        origin,
        replace(options, truth_file=None, rule=None, costs=None, missing=missing),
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


def why_no_estimate(log: Log, report: Report) -> str:
    has_evidence = log.layout.scores or log.layout.confidence
    if has_evidence and not _has_plain_rows(report):
        return "An estimate needs the baseline's own rows, unweighted and on this machine"
    if has_evidence and len(report.classes) > MOST_CLASSES:
        return f"An estimate is for at most {MOST_CLASSES:,} classes"
    return "The log and the baseline share no scores and no confidence"
