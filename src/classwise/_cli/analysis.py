"""The commands that say where a model fails."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any

from classwise._api.errors import Errors
from classwise._cli import lists
from classwise._cli.app import command
from classwise._cli.run import ModelFile, Run, only_model
from classwise._common.errors import InputError
from classwise._inputs.options import (
    COLUMNS,
    MODEL_FILE,
    SWITCH,
    ErrorOrder,
    Option,
    Value,
    one_of,
)
from classwise._metrics.catalogue import figure

# Split once the classes are known, since a class's own name is taken whole, commas and all.
_CLASSES = Value("LABEL", "texts")


@command
def errors(
    run: Run,
    file: ModelFile,
    where_actual: Annotated[
        Sequence[str], Option(_CLASSES, "Only rows of this class.", essential=True)
    ] = (),
    where_predicted: Annotated[
        Sequence[str], Option(_CLASSES, "Only rows predicted as this class.", essential=True)
    ] = (),
    baseline: Annotated[
        str | None,
        Option(MODEL_FILE, "Only rows that this older model got right.", essential=True),
    ] = None,
    fixed: Annotated[
        bool, Option(SWITCH, "With --baseline, the rows that only the new model gets right.")
    ] = False,
    sort: Annotated[
        ErrorOrder,
        Option(
            one_of(ErrorOrder, "ORDER"), "The order: margin puts the likeliest wrong labels first."
        ),
    ] = "confidence",
) -> None:
    """Which rows went wrong? The most confident come first.

    The list is saved in the formats that can be printed, not as a page or a picture. Where FILE
    holds two models, --only OLD,NEW makes the first the baseline.

    Examples:
      classwise errors predictions.csv
      classwise errors predictions.csv --where-actual cat --output relabel.csv
      classwise errors new.csv --baseline old.csv
    """
    from classwise._results.errors import ErrorList

    def evaluated() -> tuple[Any, bool]:
        models = run.models_after(baseline, file)
        if len(models) > 2 or (len(models) == 2 and baseline is None and "only" not in run.values):
            only_model(models, other_way="or two with --only OLD,NEW")
        if len(models) == 1 and fixed:
            raise InputError("--fixed needs two models: pass NEW --baseline OLD.")
        return (
            (models[0].evaluation(), True)
            if len(models) == 1
            else (run.compare(models, decides=False), False)
        )

    where: Mapping[str, str] = {}
    try:
        result, is_single = evaluated()
    except InputError as error:
        if not (where := run.options.where):
            raise
        # A slice may be unreadable alone: it has one class, or the baseline lacks its column.
        run.options = replace(run.options, where={})
        try:
            result, is_single = evaluated()
        except InputError:
            raise error from None
    run.progress.step("Finding the rows")
    shown = result._result if is_single else result._only
    actual, predicted = (
        [
            label
            for each in given
            for label in (lists.items([each]) if shown.classes.find(each) is None else [each])
        ]
        for given in (where_actual, where_predicted)
    )
    asked = {"where_actual": actual, "where_predicted": predicted, "where": where}
    if is_single:
        table, noun, found = result.errors(**asked, sort=sort), "error", shown.misreads
    else:
        table = result.errors(**asked, sort=sort, fixed=fixed)
        noun, found = "fixed row" if fixed else "broken row", shown.misreads
    doubts = tuple(
        each for each in found if each.severity == "warning" or each.code == "rows-left-out"
    )
    run.show(Errors(ErrorList(table, result.rows, doubts, noun, sort)), has_intervals=False)


@command
def slices(
    run: Run,
    file: ModelFile,
    over: Annotated[
        Sequence[str],
        Option(COLUMNS, "The columns to search; else all that are not in use.", essential=True),
    ] = (),
    metric: Annotated[
        str,
        Option(
            Value("METRIC", "one"),
            "The figure to judge by, such as 'fpr[cat]'. The default is accuracy.",
            essential=True,
        ),
    ] = "accuracy",
) -> None:
    """For whom does the model fail?

    Searches the values of the other columns, and their pairs, for rows on which the model does
    worse than their mix of classes explains.

    Examples:
      classwise slices predictions.csv
      classwise slices predictions.csv --over region,device --metric 'recall[cat]'
    """
    # A mistake in it is refused before a large file is read.
    figure(metric)
    model = run.evaluate(file, with_ids=False)
    run.progress.step("Searching the slices")
    run.show(model.slices(over=over or None, metric=metric), errors_of=[file])
