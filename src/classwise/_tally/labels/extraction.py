"""Read each answer of a language model as a class, and keep an account of what was read."""

import heapq
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from classwise._common.arrays import Array
from classwise._common.errors import InputError, option
from classwise._inputs.batch import Batch
from classwise._inputs.coding import Coded, encode
from classwise._inputs.labels import Label
from classwise._inputs.options import Options
from classwise._inputs.screening import is_abstention, respelling
from classwise._tally.labels.classes import Classes, Names, distinct

if TYPE_CHECKING:
    from classwise._tally.labels.statements import Extractor


# What the answers that name no class, or several, are counted as.
UNCLEAR = "(unclear)"
# A report lists this many answers that were read, and as many that were not. It sums the others.
MOST_LISTED, OTHERS = 200, "(other answers)"
# Of a longer answer, a report keeps this many characters from its start and from its end.
_START, _END = 60, 140


class _NoLabel(Enum):
    ABSTAINED = 0


# A sentinel that equals no label, so that no model can answer it.
_ABSTAINED: Any = _NoLabel.ABSTAINED


class Reading(NamedTuple):
    answer: str
    # None where it names no class, or several.
    read_as: str | None
    rows: int


class _Others(str):
    """A placeholder for all the discarded answers that were read as one label."""

    label: Label | None


@dataclass(frozen=True)
class EarlyReader:
    """Extracts classes batch by batch, for a file whose answers are too many to hold."""

    extractor: "Extractor"
    classes: Collection[Label]
    names: Names
    # The answers that stay as they are, for the report to list.
    examples: frozenset[Label | None]
    _others: dict[Label | None, _Others] = field(default_factory=dict)

    def __call__(self, batch: Batch) -> Batch:
        """Replace the long answers of a screened batch by placeholders."""
        assert batch.pred is not None
        stand_ins = Coded(batch.pred.codes, [*map(self._stand_in, batch.pred.values)])
        return replace(batch, pred=stand_ins)

    def _stand_in(self, answer: Label | None) -> Label | None:
        if (
            answer is None
            or answer in self.examples
            or self.names.merged_case(answer) in self.classes
        ):
            return answer
        label = self.extractor.read(str(answer))
        if label not in self._others:
            self._others[label] = _Others(f"{OTHERS} {label!r}")
            self._others[label].label = label
        return self._others[label]


def extractor_of(classes: Collection[Label], names: Names, options: Options) -> "Extractor":
    from classwise._tally.labels.statements import Extractor

    renamed = (
        (x, names.renamed(x, predicted=True)) for x in (*options.rename_pred, *options.rename)
    )
    known = [*((x, x) for x in classes), *(each for each in renamed if each[1] in classes)]
    # No row belongs to these any more, but an answer may still name them.
    known += ((x, x) for x in names.ignored)
    known += [] if options.abstain is None else [(options.abstain, _ABSTAINED)]
    return Extractor(known, options.extract_pattern)


def extracted_answers(
    answers: Mapping[Label, Label], classes: Collection[Label], names: Names, options: Options
) -> tuple[dict[Label, Label], dict[Label, str | None]]:
    """The label of each answer, and what those that are no class were read as, if anything."""
    if not options.extracts:
        return dict(answers), {}
    if not answers:
        raise InputError(
            f"{option('extract', True)} reads the model's answers, and there are none. Name their "
            f"column with {option('pred')}."
        )
    extractor = extractor_of(classes, names, options)
    read = {
        x: x.label if isinstance(x, _Others) else extractor.read(str(x))
        for x, label in answers.items()
        if label not in classes
    }
    labels = {**answers, **{x: UNCLEAR if found is None else found for x, found in read.items()}}
    # An answer that names the abstention label counts as no answer.
    labels = {answer: found for answer, found in labels.items() if found is not _ABSTAINED}
    return labels, {
        x: None if read[x] is None else str(labels.get(x, options.abstain)) for x in read
    }


def readings(read: Mapping[Label, str | None], rows: Mapping[Label | None, float]) -> list[Reading]:
    """The commonest answers first, and then the sum of the others for each class."""
    if not read:
        return []
    listed: list[Label] = []
    for is_unclear in (False, True):
        own = (x for x, y in read.items() if (y is None) == is_unclear and type(x) is not _Others)
        listed += heapq.nsmallest(MOST_LISTED, own, key=lambda x: (-rows[x], str(x)))
    others, skipped = Counter[str | None](), set(listed)
    for answer, read_as in read.items():
        if answer not in skipped:
            others[read_as] += round(rows[answer])
    groups = (
        [Reading(_shortened(str(x)), read[x], round(rows[x])) for x in listed],
        [Reading(OTHERS, *each) for each in others.items()],
    )
    return [
        each
        for group in groups
        for each in sorted(group, key=lambda x: (-x.rows, x.answer, x.read_as or ""))
    ]


def _shortened(answer: str) -> str:
    return answer if len(answer) <= _START + _END else f"{answer[:_START]}…{answer[-_END:]}"


# A model's own answers as a rule's classes, read as they were when the rule was tuned.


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
