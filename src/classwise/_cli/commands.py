"""The commands. Each docstring is its help."""

from typing import Annotated, Any

import typer

import classwise
from classwise._api.errors import Errors
from classwise._cli import lists
from classwise._cli.flags import with_shared_flags
from classwise._cli.run import UnmetError, running
from classwise._common.errors import InputError
from classwise._results.gate import allowed_drops, requirements

File = Annotated[str, typer.Argument(metavar="FILE", help="The predictions; - is standard input.")]
Texts = list[str] | None


@with_shared_flags
def report(
    file: File,
    label: Annotated[
        str | None,
        typer.Option("--class", metavar="LABEL", help="Explain one class against the rest."),
    ] = None,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Split the rows into groups.")
    ] = None,
    **flags: Any,
) -> None:
    """How good is the model, class by class?

    Example: classwise report predictions.csv --class cat --output report.html
    """
    with running([file], flags | {"by": by}) as run:
        result = run.evaluate(file, with_ids=run.writes_a_page)
        run.show(result, focus=None if label is None else result._result.classes.code(label))


@with_shared_flags
def compare(
    baseline: Annotated[str, typer.Argument(metavar="BASE", help="The predictions to beat.")],
    candidates: Annotated[
        list[str], typer.Argument(metavar="NEW...", help="Predictions for the same rows.")
    ],
    **flags: Any,
) -> None:
    """Did the model get better, and for which classes?

    Give --pred once for all files, or once for each in their order, BASE first.

    Example: classwise compare old.csv new.csv
    """
    with running([baseline, *candidates], flags, models=1 + len(candidates)) as run:
        # A rule belongs to the new model.
        before = run.evaluate(baseline, rule=None)
        after = [run.evaluate(file, model=at) for at, file in enumerate(candidates, 1)]
        run.show(classwise.compare(before, after))


@with_shared_flags
def check(
    file: File,
    require: Annotated[
        Texts,
        typer.Option(
            metavar="CONDITION", help="Such as 'recall[cat]>=0.8' or 'recall[*].low>0.5'."
        ),
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="With no condition, fail if clearly worse than this."),
    ] = None,
    max_drop: Annotated[
        Texts,
        typer.Option(metavar="METRIC=AMOUNT", help="How far a metric may fall from the baseline."),
    ] = None,
    **flags: Any,
) -> None:
    """May the model ship? The exit status is 1 when it may not.

    Give --pred once for both files, or twice: first for FILE, then for the baseline.

    Example: classwise check new.csv --baseline old.csv --format markdown
    """
    conditions, drops = lists.conditions("require", require), lists.conditions("max_drop", max_drop)
    is_stated = any([requirements([conditions]), allowed_drops(drops)])
    if baseline is None and (drops or not is_stated):
        raise InputError(
            "--max-drop needs a model to drop from: pass --baseline OLD."
            if drops
            else "There is nothing to check. Pass --require 'macro_f1>=0.8', or --baseline OLD."
        )
    files = [file, baseline, *lists.list_files([*(require or ()), *(max_drop or ())])]
    with running(files, flags, models=1 if baseline is None else 2) as run:
        if baseline is None:
            result = run.evaluate(file, with_ids=run.writes_a_page).check(conditions)
        else:
            before = run.evaluate(baseline, model=1, rule=None)
            comparison = classwise.compare(before, run.evaluate(file))
            result = comparison.check(conditions, max_drop=drops)
        run.show(result)
    if not result.passed:
        raise UnmetError


@with_shared_flags
def errors(
    file: File,
    where_actual: Annotated[
        Texts, typer.Option(metavar="LABEL", help="Only rows of this class.")
    ] = None,
    where_predicted: Annotated[
        Texts, typer.Option(metavar="LABEL", help="Only rows predicted so.")
    ] = None,
    **flags: Any,
) -> None:
    """Which rows went wrong? The most confident come first.

    Example: classwise errors predictions.csv --where-actual cat --output relabel.csv
    """
    with running([file], flags) as run:
        result = run.evaluate(file)

        def labels(given: Texts) -> list[str]:
            """A class's own name is taken whole, commas and all."""
            find = result._result.classes.find
            return [
                x
                for each in given or ()
                for x in (lists.items([each]) if find(each) is None else [each])
            ]

        table = result.errors(
            where_actual=labels(where_actual), where_predicted=labels(where_predicted)
        )
        from classwise._results.errors import ErrorList

        doubts = tuple(each for each in result._result.misreads if each.severity == "warning")
        run.show(Errors(ErrorList(table, result.rows, doubts)))
