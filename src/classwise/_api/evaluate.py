"""Evaluate predictions from arrays, from a table or file, or from a confusion matrix."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from os import PathLike
from re import Pattern
from typing import Any, Unpack

from classwise._api.arguments import (
    Amounts,
    ArrayLike,
    Bins,
    EachKeywords,
    Labels,
    Names,
    OneLabel,
    Renames,
    RuleLike,
    RunKeywords,
    TableLike,
    check_keywords,
    showing,
)
from classwise._api.evaluation import Evaluation
from classwise._api.kinds import StrPath
from classwise._api.pipeline import array_options, evaluation_of, read_if_file, with_rule_read
from classwise._api.rule import as_rule
from classwise._api.runs import array_evaluation, listed_runs, source_evaluation
from classwise._api.several import ModelSource, models_of
from classwise._common.errors import InputError, option
from classwise._engines.first_pass import from_matrix
from classwise._inputs.arrays import array_batch
from classwise._inputs.matrix import array_matrix
from classwise._inputs.options import (
    COLUMN,
    COLUMNS,
    NAMES,
    AverageOver,
    Missing,
    Options,
    Orientation,
    ScoreKind,
)


def evaluate(
    truth: ArrayLike,
    pred: ArrayLike | None = None,
    *,
    scores: ArrayLike | None = None,
    confidence: ArrayLike | None = None,
    weight: ArrayLike | None = None,
    count: ArrayLike | None = None,
    id: ArrayLike | None = None,
    cluster: ArrayLike | None = None,
    by: ArrayLike | None = None,
    bins: Bins | None = None,
    strata: ArrayLike | None = None,
    run: ArrayLike | None = None,
    fold: ArrayLike | None = None,
    classes: Labels | None = None,
    score_classes: Labels | None = None,
    rename: Renames | None = None,
    rename_pred: Renames | None = None,
    ignore: Labels | None = None,
    leave_out: Labels | None = None,
    average_over: AverageOver = "actual",
    missing: Missing = "error",
    exact_labels: bool = False,
    multilabel: bool = False,
    label_separator: str | None = None,
    extract: bool = False,
    extract_pattern: str | Pattern[str] | None = None,
    score_kind: ScoreKind | None = None,
    rule: RuleLike | None = None,
    metrics: Names | None = None,
    level: float = 0.95,
    seed: int = 0,
    threshold: float | Amounts | None = None,
    positive: OneLabel | None = None,
    abstain: OneLabel | None = None,
    prevalence: Amounts | None = None,
    costs: TableLike | None = None,
    stratum_sizes: Amounts | None = None,
    accept: Names | None = None,
    keep_rows: bool = True,
) -> Evaluation:
    """Evaluate predictions held in lists, arrays, tensors or pandas, Polars or Arrow columns.

    Args:
        truth: The actual label of each row.
        pred: The predicted label of each row. Without it, the highest score is the prediction.
        scores: A row of scores for each row, or a single score between two classes.
        confidence: The score of the predicted class, for calibration.
        weight: Each row's importance. Only the ratios matter.
        count: How many rows each row stands for.
        id: Each row's id, by which `compare` pairs rows and `errors` names them.
        cluster: What rows share that makes them alike, such as a patient. Intervals allow for it.
        by: Each row's group, for `groups`. The columns of a table or a dict are crossed.
        bins: Cuts the numbers of `by` into so many groups of equal size, or at these edges.
        strata: Each row's stratum, if the labelled rows were drawn within strata.
        run: Each row's training run, such as its seed. Figures are then means over the runs.
        fold: Each row's fold in a cross-validation. Folds are pooled, and each repeat is a run.
        classes: The classes in order. Any other actual label is then an error.
        score_classes: The class of each score column, such as a model's `classes_`.
        rename: A mapping from old labels to new ones.
        rename_pred: Renames the predictions alone, when a model numbers its classes otherwise.
        ignore: Actual labels whose rows are dropped, such as -100.
        leave_out: Classes that keep their rows but are left out of the averages.
        average_over: "actual" for classes with rows; "seen" adds labels that are only predicted.
        missing: Whether an empty value is an "error", is left out ("drop") or is "wrong".
        exact_labels: Keep labels apart that differ only in letter case. Arrays always do.
        multilabel: A row has a set of labels: a list, text with a separator, or 0 and 1 by class.
        label_separator: What stands between the labels of a row; else it is inferred.
        extract: Read a prediction that is no class, such as a sentence, as the one that it names.
        extract_pattern: As `extract`, but within the first group of this regular expression.
        score_kind: "probability", "log-probability", "logit" or "raw"; else it is inferred.
        rule: A tuned rule, or its file, which remakes the predictions from the scores.
        metrics: The metrics to show and store. Any metric can still be looked up.
        level: The share of test sets on which an interval holds the true value.
        seed: Settles the folds on which `tune` measures its gain.
        threshold: Between two classes, answer the positive one from this score up. With several
            labels a row, one for all the classes or a mapping; else a probability of 0.5.
        positive: The class that a single score belongs to.
        abstain: The prediction that means no answer. It is a miss, and no class.
        prevalence: The share or count of each class in production, at which figures are restated.
        costs: The cost of each answer, with actual classes in rows: a file, a table, nested dicts
            or an array. A column "abstain" prices giving no answer. Decisions then rest on cost.
        stratum_sizes: Each stratum's rows in the population; else its rows here, labelled or not.
        accept: Codes of findings that are meant so. They are silenced, and stop no decision.
        keep_rows: False frees the rows, which `compare`, `tune`, `errors` and curves need.

    Raises:
        InputError: The input is wrong or ambiguous. The message says what to do.
    """
    given = dict(locals())
    if rule is not None and scores is not None:
        given["rule"] = read_if_file(rule)
        if not as_rule(given["rule"])._rule.keeps_predictions:
            given |= {"pred": None, "confidence": None}
    options = array_options(given)
    return array_evaluation(*array_batch(given, options), options)


def evaluate_table(
    source: TableLike,
    *,
    truth: str | None = None,
    pred: str | None = None,
    scores: Names | Iterable[int] | None = None,
    confidence: str | None = None,
    weight: str | None = None,
    count: str | None = None,
    id: str | None = None,
    cluster: str | None = None,
    by: Names | None = None,
    bins: Bins | None = None,
    where: Mapping[str, object] | None = None,
    strata: str | None = None,
    run: str | None = None,
    fold: str | None = None,
    run_per_file: bool = False,
    truth_file: TableLike | None = None,
    matrix: bool = False,
    rows: Orientation | None = None,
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
    multilabel: bool = False,
    label_separator: str | None = None,
    extract: bool = False,
    extract_pattern: str | Pattern[str] | None = None,
    score_kind: ScoreKind | None = None,
    rule: RuleLike | None = None,
    metrics: Names | None = None,
    level: float = 0.95,
    seed: int = 0,
    threshold: float | Amounts | None = None,
    positive: OneLabel | None = None,
    abstain: OneLabel | None = None,
    prevalence: Amounts | None = None,
    costs: TableLike | None = None,
    stratum_sizes: Amounts | None = None,
    accept: Names | None = None,
    keep_rows: bool = True,
) -> Evaluation:
    """Evaluate a file, or a pandas, Polars, Arrow, Dask or Spark table.

    The arguments from `truth` to `fold` name columns; `truth`, `pred`, `scores`, `confidence` and
    `id` are inferred from usual names. Those from `classes` on are as in `evaluate`.

    Args:
        source: A path or a table.
        scores: Column names, or a pattern such as "p_*".
        where: Only the rows with these values, such as {"split": "test"}.
        run_per_file: The source is a folder, and each of its files is one training run.
        truth_file: A second file or table that holds the truth, joined by id or by position.
        matrix: The source is a confusion matrix.
        rows: Whether that matrix has "actual" or "predicted" classes in its rows.
        no_header: The file has no header, and its columns are named "1", "2" and so on.
        skip_lines: How many lines of notes stand above the table.
        separator: The separator of a text file; else it is inferred.
        encoding: The encoding of a text file; else it is UTF-8.
        sheet: The sheet of a workbook: its name, or its number from 1.
    """
    return source_evaluation(source, Options.of(locals()))


def evaluate_matrix(
    counts: ArrayLike,
    classes: Labels | None = None,
    *,
    rows: Orientation | None = None,
    rename: Renames | None = None,
    rename_pred: Renames | None = None,
    ignore: Labels | None = None,
    leave_out: Labels | None = None,
    average_over: AverageOver = "actual",
    metrics: Names | None = None,
    level: float = 0.95,
    seed: int = 0,
    positive: OneLabel | None = None,
    abstain: OneLabel | None = None,
    prevalence: Amounts | None = None,
    costs: TableLike | None = None,
    accept: Names | None = None,
) -> Evaluation:
    """Evaluate a confusion matrix. Arguments from `rename` on are as in `evaluate`.

    Args:
        counts: The matrix, as a grid, a table or nested dicts.
        classes: The names of the rows and columns of a bare grid.
        rows: Whether its rows are the "actual" or the "predicted" classes. This must be given.
    """
    options = Options.of(locals())
    return evaluation_of(from_matrix(array_matrix(counts, options), options), options)


@showing(RunKeywords, evaluate_table)
def evaluate_runs(
    runs: Iterable[Evaluation | TableLike] | Mapping[Any, Evaluation | TableLike] | StrPath,
    **options: Unpack[RunKeywords],
) -> Evaluation:
    """Judge a recipe by several training runs: each figure is their mean, with its `sd`.

    The intervals allow for the luck of the rows and of the seed. The runs line up by id, else by
    position. `r.runs` has each one's own evaluation.

    Args:
        runs: Evaluations, files, tables or saved reports; a mapping from their names; or a folder.
        options: As for `evaluate_table`, for the runs that are not evaluations yet.
    """
    check_keywords("evaluate_runs", options, RunKeywords)
    if isinstance(runs, str | PathLike):
        return source_evaluation(runs, Options.of({**options, "run_per_file": True}))
    return listed_runs(runs, Options.of(options), ignored=list(options))


@showing(EachKeywords, evaluate_table)
def evaluate_each(
    source: TableLike,
    *,
    model: str | None = None,
    pred: Names | None = None,
    only: Labels | None = None,
    **options: Unpack[EachKeywords],
) -> dict[str, Evaluation]:
    """Evaluate each of the models in one file or table, for `rank` or `compare`.

    Args:
        source: A path or a table.
        model: The column that says which model a row belongs to.
        pred: Each model's column of predictions, or a pattern such as "pred_*". A model gets the
            scores that are named after it, as "bert_p_cat" is after "bert_pred".
        only: The models to evaluate, in order. By default all, as they first appear.
        options: As for `evaluate_table`.
    """
    check_keywords("evaluate_each", options, EachKeywords)
    preds = () if pred is None else COLUMNS.check("pred", pred)
    if model is None and not preds:
        raise InputError(
            f"Name the column that tells the models apart with {option('model')}, or their "
            f"columns of predictions with {option('pred')}."
        )
    column = None if model is None else COLUMN.check("model", model)
    chosen = () if only is None else NAMES.check("only", only)
    if only is not None and not chosen:
        raise InputError(f"{option('only')} names no model.")
    sources = [
        ModelSource(source, with_rule_read(Options.of(options)), preds, is_wide=model is None)
    ]
    return {each.name: each.evaluation() for each in models_of(sources, column, chosen)}
