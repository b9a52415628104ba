"""Which class each score column belongs to."""

from collections.abc import Callable, Collection, Sequence

from classwise._common.errors import InputError, option
from classwise._common.words import counted, listed, quoted
from classwise._inputs.batch import Origin
from classwise._inputs.labels import Label, as_integer, natural_order
from classwise._inputs.options import Options
from classwise._inputs.score_names import named_classes


def column_classes(
    width: int,
    *,
    actual: Collection[Label],
    seen: Collection[Label],
    declared: Sequence[Label],
    origin: Origin,
    options: Options,
    known_as: Callable[[Label], Label],
) -> list[Label]:
    """A label for each column. One column between two classes gives the other's, then its own.

    `known_as` turns a name from a column or an option into the label as the rows have it.
    """
    given = [known_as(label) for label in options.score_classes]
    if given and len(given) != width and (width, len(given)) != (1, 2):
        raise InputError(
            f"{option('score_classes')} names {counted(len(given), 'class', 'classes')}, "
            f"but there are {counted(width, 'score column')}."
        )
    if not given and origin.scores_named and len(origin.score_columns) == width:
        spellings = {str(label) for label in (*seen, *declared, *options.rename)}
        given = [known_as(name) for name in named_classes(origin.score_columns, spellings) or ()]
    if width == 1:
        return _single(given, declared or natural_order(actual), seen)
    if given or len(declared) == width:
        return given or list(declared)
    positions = [known_as(position) for position in range(width)]
    for labels in (seen, actual) if set(positions).issuperset(declared) else ():
        if set(positions).issuperset(labels):
            return positions
        if len(labels) == width and all(as_integer(label) is not None for label in labels):
            return natural_order(labels)
    classes = [quoted(label) for label in declared or natural_order(actual)]
    raise InputError(
        f"The {width} score columns do not say which class each belongs to, and there are "
        f"{counted(len(classes), 'class', 'classes')}: {listed(classes)}. Give their classes in "
        f"column order with {option('score_classes')}, such as the model's classes_."
    )


def _single(given: list[Label], classes: Sequence[Label], seen: Collection[Label]) -> list[Label]:
    if len(given) == 2:
        return given
    if len(classes) == 1:
        classes = natural_order({*seen, *given})
    if len(classes) == 1 and (value := as_integer(classes[0])) in (0, 1):
        classes = natural_order([classes[0], type(classes[0])(1 - value)])
    if given:
        others = [label for label in classes if label != given[0]]
        return others + given if len(others) == 1 else given
    if len(classes) != 2:
        raise InputError(
            f"There is one score for each row, but {counted(len(classes), 'class', 'classes')}. "
            f"Pass it as {option('confidence')} if it is the score of the predicted class, or "
            f"name the class that it belongs to with {option('score_classes')}."
        )
    return list(classes)
