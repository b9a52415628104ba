"""Refuse what the first pass found wrong, with its cause, its place and what settles it."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from classwise._common.errors import InputError, option
from classwise._common.words import counted, quoted
from classwise._inputs.batch import HEAVIEST, LIGHTEST_TOTAL, Origin
from classwise._inputs.coding import multi_label
from classwise._inputs.labels import Label, as_integer, as_number, is_fraction
from classwise._inputs.options import Options
from classwise._inputs.screening import FlaggedRows, Screening

_LIST_LITERAL = re.compile(
    r"[\[({]\s*(?:['\"].*['\"]|[-0-9.]+)[ ,]+(?:['\"].*['\"]|[-0-9., ]+)[\])}]"
)
# As pandas' and R's `cut` name a class. Beside these, [0, 10] is an interval too.
_HALF_OPEN = re.compile(r"\([^,]+,[^,]+\]|\[[^,]+,[^,]+\)")
_JOINERS = re.compile(r"\s*[|;,]\s*")
_ALLOWED = {
    "count": "a count is a whole number from 0. Fractions are weights, which go in {weight}",
    "weight": f"a weight is a number from 0 to {HEAVIEST:g}",
    "confidence": "a confidence lies between 0 and 1",
    "scores": "that is no {kind}. Leave out {score_kind}, or give the right kind",
}


@dataclass(frozen=True)
class Places:
    """Describes a row and a column for an error message."""

    origin: Origin
    # From a row's number and a column's name.
    describe: Callable[[int, str], str] = lambda row, _: f"row {row}"
    # The first row in which a part's column holds a label, where the rows can be searched.
    find: Callable[[str, Label], int | None] = lambda *_: None

    def of(self, role: str, row: int | None, score_column: int = 0) -> str:
        origin = self.origin
        column, subject = origin.columns.get(role, role), origin.subject(role)
        if role == "scores" and origin.score_columns:
            column = origin.score_columns[min(score_column, len(origin.score_columns) - 1)]
            subject = f"column {quoted(column)}"
        place = origin.name if row is None else self.describe(row, column)
        return f"{place}: {subject}" if place else subject

    def of_label(self, role: str, label: Label) -> str:
        return self.of(role, self.find(role, label))


def refuse_bad_rows(screening: Screening, options: Options, places: Places) -> None:
    for role, each in screening.of("out of range").items():
        is_empty = each.value != each.value
        allowed = _ALLOWED[role].format(
            weight=option("weight"), kind=options.score_kind, score_kind=option("score_kind")
        )
        raise InputError(
            f"{places.of(role, each.row, each.column)} "
            f"{'is empty' if is_empty else f'holds {each.value:g}'}, but {allowed}."
        )
    for role, each in screening.of("empty").items() if options.missing == "error" else ():
        them, misses = ("it", "a miss") if each.rows == 1 else ("them", "misses")
        ways = f"{option('missing', 'drop')} to leave {them} out"
        if role in ("pred", "scores", "confidence"):
            ways = f"{option('missing', 'wrong')} to count {them} as {misses}, or {ways}"
        state = "is empty or NaN" if role in ("scores", "confidence") else "is empty"
        if places.origin.has_indicators(role):
            ways += ". A blank is not read as 0"
        raise InputError(
            f"{places.of(role, each.row, each.column)} {state} {_in_all(each)}.\nPass {ways}."
        )


def refuse_faint_weights(total: float, places: Places) -> None:
    if total < LIGHTEST_TOTAL:
        raise InputError(
            f"{places.of('weight', None)} adds up to less than {LIGHTEST_TOTAL:g}. Multiply all "
            "the weights by one number, which changes no figure."
        )


def refuse_mixed_types(labels: Mapping[str, Collection[Label]], places: Places) -> None:
    numbers = {x: role for role, held in labels.items() for x in held if not isinstance(x, str)}
    twins = {str(number): number for number in numbers if isinstance(number, bool)}
    for role, held in labels.items() if numbers else ():
        for text in (label for label in held if isinstance(label, str)):
            number = twins.get(text, as_number(text))
            if number is not None and number in numbers:
                raise InputError(
                    f"{places.of_label(role, text)} holds the text {quoted(text)}, while "
                    f"{places.origin.subject(numbers[number])} holds {text} as a number. Convert "
                    "both to one type, so that equal labels match."
                )


def refuse_fractions(
    actual: Collection[Label], strays: Mapping[Label, float], places: Places
) -> None:
    """Refuse fractions among `strays`: the predictions that are no class, with their shares."""
    fractions = {x: n for x, n in strays.items() if is_fraction(x)}
    if not fractions:
        return
    example = next(iter(fractions))
    is_whole = all(as_integer(label) is not None for label in actual)
    if not isinstance(example, str) or is_whole or sum(fractions.values()) > 0.5:
        raise InputError(
            f"{places.of_label('pred', example)} holds the fraction {example}, which is not a "
            f"class. If these are scores, pass them as {option('scores')}; classwise does not "
            f"evaluate a regression. If they are labels, declare them in {option('classes')}."
        )


def refuse_joined_labels(
    actual: Collection[Label], strays: Mapping[Label, float], places: Places, *, is_declared: bool
) -> None:
    """Refuse labels such as `cat|dog` or `['cat', 'dog']`. A few such predictions are misses."""
    if any(isinstance(label, str) and _HALF_OPEN.fullmatch(label) for label in actual):
        return
    openers = {_JOINERS.split(label)[0] for label in actual if isinstance(label, str)}
    joined = {"truth": [x for x in actual if not is_declared and _is_joined(x, actual, openers)]}
    answers = [x for x in strays if _is_joined(x, actual, openers)]
    joined["pred"] = answers if sum(strays[x] for x in answers) > 0.1 else []
    for role, labels in joined.items():
        if labels:
            error = multi_label(places.of_label(role, labels[0]), labels[0])
            raise InputError(f"{error} If that is one class, declare it in {option('classes')}.")


def _is_joined(label: Label, labels: Collection[Label], openers: Collection[str]) -> bool:
    if not isinstance(label, str) or (len(parts := _JOINERS.split(label))) == 1:
        return isinstance(label, str) and bool(_LIST_LITERAL.fullmatch(label))
    # In a hierarchy such as animal|cat, what follows the bar never opens another label.
    is_set = "," not in label and any(part in openers for part in parts[1:] if part != parts[0])
    return is_set or all(part in labels for part in parts) or bool(_LIST_LITERAL.fullmatch(label))


def _in_all(each: FlaggedRows) -> str:
    return f"({counted(each.rows, 'row')} in all)"
