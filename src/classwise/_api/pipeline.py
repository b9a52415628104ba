"""From a source and options to an evaluation: the path that the library and the command share."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from classwise._api.evaluation import Evaluation
from classwise._api.rule import RuleFile, as_rule
from classwise._common.errors import InputError, option
from classwise._common.files import paths_among
from classwise._common.words import listed, quoted
from classwise._compute.findings.mismatch import refuse_unsupported_guess
from classwise._compute.model import drop_rows, model_report, priced, settle
from classwise._engines.first_pass import (
    from_matrix,
    from_table,
    wrapped_if_remote,
)
from classwise._inputs.arrays import ARRAY_ROLES
from classwise._inputs.columns.applied import as_applied, with_own_reading
from classwise._inputs.columns.roles import adapted_if_remote, resolve
from classwise._inputs.containers import column_names
from classwise._inputs.matrix import read_matrix
from classwise._inputs.options import Options
from classwise._inputs.score_columns import named_classes
from classwise._inputs.tables.readers import is_file, open_table
from classwise._results.report import Report
from classwise._results.rule import with_columns, with_reading
from classwise._results.selection import check_metrics
from classwise._tally.folds import ranked_by_fold
from classwise._tally.predictions import Predictions
from classwise._tuning.rule import Decide

if TYPE_CHECKING:
    from classwise._tuning.rule import DecisionRule


def array_options(given: Mapping[str, Any]) -> Options:
    """The options among arguments where `truth` and its like are arrays, not column names."""
    options = Options.of({name: x for name, x in given.items() if name not in ARRAY_ROLES})
    options = _with_thresholds(_with_rules_reading(with_rule_read(options)))
    if options.rule is None or given.get("scores") is None:
        return options
    scores = given["scores"]
    is_single = np.ndim(scores) == 1 or (np.ndim(scores) == 2 and np.shape(scores)[1] == 1)
    return _for_single_score(options, column_names(scores)) if is_single else options


def _with_thresholds(options: Options) -> Options:
    """A rule for several labels a row is no more than a threshold for each class."""
    rule = _rule_of(options)
    if rule is None or (rule.thresholds is None and not options.multilabel):
        return options
    if rule.thresholds is None:
        raise InputError(f"The rule is for one label a row. See {option('multilabel', True)}.")
    options = replace(options, multilabel=True)
    options.refuse_other_task(vars(options))
    if options.threshold is not None:
        raise InputError(f"Give {option('rule')} or {option('threshold')}, not both.")
    rule.check_kind(kind := options.score_kind or rule.score_kind)
    cuts = dict(zip(rule.classes.labels, rule.thresholds, strict=True))
    return replace(options, rule=None, threshold=cuts, score_kind=kind)


def _for_single_score(options: Options, names: Sequence[str]) -> Options:
    """Unless something says otherwise, it is the score that the rule was made for."""
    if options.rule is None or options.positive is not None or options.score_classes:
        return options
    saved = as_rule(options.rule)
    rule, is_lone = saved._rule, len(saved._columns.get("scores", ())) == 1
    if len(rule.classes) != 2 or rule.keeps_predictions or named_classes(names, rule.classes.names):
        return options
    if rule.threshold is not None:
        return replace(options, positive=rule.classes.labels[rule.positive])
    # Plain weights or costs may be for two columns, whose order says nothing of a lone one.
    if is_lone or rule.temperature or rule.may_abstain:
        return replace(options, score_classes=rule.classes.labels)
    return options


def table_evaluation(
    source: Any, options: Options, *, with_ids: bool = True, on_disk: bool = False
) -> Evaluation:
    """Of one model. `on_disk` says that a table which is already open comes from a file."""
    check_metrics(options.metrics)
    source = wrapped_if_remote(source)
    opened, options = with_rules_columns(source, with_rule_read(options))
    if not options.matrix and not options.rows:
        opened = open_table(opened, options)
        options = with_own_reading(opened, options)
    options = _with_thresholds(options)
    rule = _rule_of(options)
    if options.matrix:
        _refuse_column_options(options)
        predictions = from_matrix(read_matrix(source, options), options)
    elif options.rows:
        raise InputError(
            f"{option('rows')} describes a matrix, so it needs {option('matrix', True)}."
        )
    else:
        truth_file = wrapped_if_remote(options.truth_file)
        table, layout = resolve(opened, replace(options, truth_file=truth_file))
        layout, options = adapted_if_remote(table, as_applied(table, layout, options), options)
        options = replace(options, stratum_sizes=layout.stratum_sizes or options.stratum_sizes)
        if rule is not None and layout.scores and not rule.keeps_predictions:
            # The rule replaces the predictions, so whatever is wrong with them does not matter.
            layout = replace(layout, pred=None, confidence=None)
        if len(layout.scores) == 1:
            options = _for_single_score(options, layout.scores if layout.scores_named else ())
        is_lazy = on_disk or is_on_disk(source)
        with_ids = with_ids and options.keep_rows
        read = partial(from_table, table, layout, in_memory=not is_lazy, with_ids=with_ids)
        return evaluation_from(read, options, paths_among([source]))
    return evaluation_of(predictions, options, paths_among([source]))


def is_on_disk(source: Any) -> bool:
    return is_file(source) or type(source).__name__ == "LazyFrame"


def _refuse_column_options(options: Options) -> None:
    for name in (*ARRAY_ROLES, "bins", "where", "truth_file"):
        value = getattr(options, name)
        if value if name in ("scores", "by", "where") else value is not None:
            raise InputError(
                f"A matrix has no use for {option(name)}. If the file has a row for each pair of "
                f"classes, leave out {option('matrix', True)} and pass {option('count', 'NAME')}."
            )


def read_if_file(rule: Any) -> Any:
    """The value of the `rule` option, in a form that later steps need not read again."""
    if not isinstance(rule, str | PathLike):
        return rule
    return rule if isinstance(rule, RuleFile) else RuleFile(rule, as_rule(rule))


def with_rule_read(options: Options) -> Options:
    return options if options.rule is None else replace(options, rule=read_if_file(options.rule))


def _rule_of(options: Options) -> "DecisionRule | None":
    if options.rule is None:
        return None
    return as_rule(options.rule)._rule


def _with_rules_reading(options: Options) -> Options:
    if options.rule is None:
        return options
    return with_reading(options, as_rule(options.rule)._columns)


def with_rules_columns(source: Any, options: Options) -> tuple[Any, Options]:
    """The source comes back open if its columns had to be seen, since a pipe opens only once."""
    if options.rule is None or options.matrix:
        return source, options
    table, saved = open_table(source, options), as_rule(options.rule)
    return table, _with_rules_reading(with_columns(options, saved._rule, saved._columns, table))


def _ruled(predictions: Predictions, rule: "DecisionRule") -> Predictions:
    summary, classes = predictions.input, predictions.classes
    predictions = predictions.recounted(Decide.on(predictions, rule))
    positive = summary.positive
    if positive is None and rule.threshold is not None:
        positive = classes.names[classes.code(rule.classes.labels[rule.positive])]
    abstains = rule.may_abstain or (summary.abstains and rule.keeps_predictions)
    summary = replace(predictions.input, has_answers=True, abstains=abstains, positive=positive)
    return replace(predictions, input=summary)


def _refuse_other_classes(
    read: Callable[[Options], Predictions], options: Options, rule: "DecisionRule"
) -> None:
    """The rule named the classes of the scores. If the rows have others, blame the rule."""
    try:
        found = read(replace(options, positive=None, score_classes=()))
    except InputError:
        return
    if any(found.classes.find(label) is None for label in rule.classes.labels):
        own, theirs = (listed([*map(quoted, x.names)]) for x in (rule.classes, found.classes))
        raise InputError(
            f"The rule is for the classes {own}, but {found.input.origin.name or 'the input'} has "
            f"{theirs}. Tune a rule for this model, or map its labels with {option('rename')}."
        ) from None


def evaluation_from(
    read: Callable[[Options], Predictions], options: Options, inputs: tuple[Path, ...] = ()
) -> Evaluation:
    """Rows that were dropped for want of an answer are misses in a decision, so count both ways."""
    with_misses, rule = None, _rule_of(options)
    try:
        predictions = read(options)
    except InputError:
        if rule is not None and (options.positive is not None or options.score_classes):
            _refuse_other_classes(read, options, rule)
        raise
    is_raw = predictions.scoring and predictions.scoring.kind == "raw" and not options.score_kind
    if is_raw and rule is not None and rule.score_kind == "logit":
        # Nothing in logits shows what they are, but the rule knows.
        predictions = read(options := replace(options, score_kind="logit"))
    if predictions.input.unanswered_left_out:
        strict = replace(options, missing="wrong")
        # If the dropped rows cannot be evaluated, only a decision that needs them is refused.
        with suppress(InputError):
            with_misses = evaluation_of(read(strict), strict)._result
    return evaluation_of(predictions, options, inputs, with_misses)


def evaluation_of(
    predictions: Predictions,
    options: Options,
    inputs: tuple[Path, ...] = (),
    with_misses: Report | None = None,
) -> Evaluation:
    inputs += paths_among(options.files)
    predictions, options = priced(predictions, options)
    check_metrics(options.metrics, predictions.classes)
    if rule := _rule_of(options):
        predictions = _ruled(predictions, rule)
    predictions = ranked_by_fold(predictions, options.fold)
    report = model_report(predictions.for_population(options), options, with_misses=with_misses)
    if rule is None and report.analysis:
        refuse_unsupported_guess(report.analysis)
    if not options.keep_rows:
        drop_rows(report)
    elif predictions.reader is not None and predictions.reader.is_remote:
        # The cluster may be gone by the time that the figures are read.
        settle(report)
    return Evaluation(report, inputs)
