"""The command that tunes a decision rule."""

from typing import Annotated, Any

import typer

from classwise._cli import lists
from classwise._cli.commands import File, Texts
from classwise._cli.flags import with_shared_flags
from classwise._cli.run import UnmetError, running
from classwise._common.files import as_path
from classwise._render.formats import as_json

_TARGET = "CLASS=SHARE"


@with_shared_flags
def tune(
    file: File,
    recall: Annotated[
        Texts, typer.Option(metavar=_TARGET, help="Find at least this share of a class.")
    ] = None,
    precision: Annotated[
        Texts, typer.Option(metavar=_TARGET, help="Be right this often when answering a class.")
    ] = None,
    maximize: Annotated[
        str | None,
        typer.Option(metavar="METRIC", help="Such as macro_f1, balanced_accuracy or 'f1[cat]'."),
    ] = None,
    costs: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="The cost of each answer, with actual classes in rows."),
    ] = None,
    save_rule: Annotated[
        str | None, typer.Option(metavar="FILE", help="Save the rule as JSON, for --rule.")
    ] = None,
    **flags: Any,
) -> None:
    """How do I catch more of one class, and what does it cost?

    Changes how probabilities become answers, without retraining. The exit status is 1 when a
    target is out of reach.

    Example: classwise tune predictions.csv --recall cat=0.9 --save-rule rule.json
    """
    from classwise._tuning.goal import Request

    goal: dict[str, Any] = {
        "recall": lists.pairs("recall", recall, "a class and a share, such as cat=0.9"),
        "precision": lists.pairs("precision", precision, "a class and a share, such as cat=0.9"),
        "maximize": maximize,
        "costs": costs,
    }
    # A mistake in the goal is refused before a large file is read.
    Request.of(**goal)
    with running(
        [file, costs, *lists.list_files([*(recall or ()), *(precision or ())])], flags
    ) as run:
        paths = [] if save_rule is None else [as_path(save_rule)]
        for path in paths:
            run.check_target(path)
        result = run.evaluate(file, with_ids=False).tune(**goal)
        run.show(result, also=dict.fromkeys(paths, as_json(result.rule.to_dict()).encode()))
    if not result.reached:
        raise UnmetError
