"""What the positive class, a threshold and a label for no answer ask of the classes."""

from collections.abc import Collection, Sequence

from classwise._common.errors import InputError, option
from classwise._common.words import counted, listed, quoted
from classwise._inputs.labels import Label
from classwise._inputs.options import Options
from classwise._inputs.screening import is_abstention
from classwise._tally.labels.classes import Classes


def refuse_clashes(options: Options, *, has_scores: bool) -> None:
    if options.threshold is None:
        return
    if not has_scores:
        raise InputError(
            f"{option('threshold')} cuts a score, and there is none. Give the positive class's "
            f"score as {option('scores')}."
        )
    for other in ("rule", "abstain"):
        if getattr(options, other) is not None:
            raise InputError(
                f"{option('threshold')} makes every prediction from the score, so it cannot be "
                f"used with {option(other)}. Leave out one of them."
            )


def refuse_more_than_two(labels: Collection[Label], options: Options) -> None:
    name = "positive" if options.threshold is None else "threshold"
    if len(labels) > 2 and getattr(options, name) is not None:
        raise InputError(
            f"{option(name)} is for two classes, and there are "
            f"{counted(len(labels), 'class', 'classes')}: {listed([*map(quoted, labels)])}. Join "
            f"classes with {option('rename')}, or drop them with {option('ignore')}."
            + " Among more classes, tune finds a rule."
            * (name == "threshold")
        )


def refuse_abstaining_class(
    found: dict[str, Collection[Label]], options: Options, *, textual: bool
) -> None:
    """Refuse an abstention label that is also a class. The keys of `found` end the message."""
    for where, labels in found.items() if options.abstain is not None else ():
        for each in labels:
            if is_abstention(each, options, textual=textual):
                raise InputError(
                    f"{option('abstain')} makes {quoted(each)} no answer, and so no class, but "
                    f"{where}"
                )


def positive_class(
    classes: Classes, named: Label | None, columns: Sequence[int], width: int | None, cuts: bool
) -> int | None:
    """The positive class's code. A threshold without a `named` class applies to the later one."""
    if cuts and len(set(columns)) != 2:
        raise InputError(
            f"{option('threshold')} needs two classes, and only one is known. Name both in "
            f"{option('classes')}."
        )
    if named is None:
        return None if not cuts else columns[-1] if width == 1 else max(columns)
    code = classes.code(named)
    if cuts and width == 1 and code != columns[-1]:
        own = quoted(classes.names[columns[-1]])
        raise InputError(
            f"{option('threshold')} cuts the score of the positive class, {quoted(named)}, but the "
            f"score is that of {own}. Make {own} the {option('positive')} class, or give the "
            "other class's score."
        )
    return code
