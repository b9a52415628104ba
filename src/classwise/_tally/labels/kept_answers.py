"""A model's own answers as a rule's classes, read as they were when the rule was tuned."""

from typing import Any

import numpy as np

from classwise._common.arrays import Array
from classwise._inputs.coding import encode
from classwise._inputs.options import Options
from classwise._inputs.screening import is_abstention, respelling
from classwise._tally.labels.classes import Classes
from classwise._tally.labels.extraction import UNCLEAR, extracted_answers
from classwise._tally.labels.names import Names, distinct


def needs_reading(options: Options) -> bool:
    is_renamed = bool(options.rename or options.rename_pred)
    return is_renamed or options.extracts or options.abstain is not None


def read_answers(column: Any, classes: Classes, options: Options, *, textual: bool) -> Array:
    """A label for each row, and None where the model abstains or its answer cannot be read."""
    coded = encode(column, "pred", limited=False)
    respell = respelling(options, textual=textual, predicted=True)
    spelled = [None if each is None else respell(each) for each in coded.values]
    given = [x for x in distinct(spelled) if not is_abstention(x, options, textual=textual)]
    known = distinct(
        x if textual else y for x, y in zip(classes.names, classes.labels, strict=True)
    )
    known.pop(UNCLEAR, None)
    names = Names(known, given, options, textual=textual)
    answers = {each: names.merged_case(each) for each in given}
    answers = extracted_answers(answers, known, names, options)[0] if answers else {}
    labels: dict[Any, Any] = {
        answer: label if (code := classes.find(label)) is None else classes.labels[code]
        for answer, label in answers.items()
        if label != UNCLEAR
    }
    return np.array([labels.get(each) for each in spelled], object)[coded.codes]
