"""Refuse a batch that would spoil a tally, at a cost that does not grow with the tally."""

import re
from dataclasses import dataclass, replace

from classwise._common.errors import InputError
from classwise._inputs.labels import MOST_LABELS, Label, as_integer, is_fraction
from classwise._inputs.options import Options
from classwise._inputs.sets import LabelSets
from classwise._tally.counts.raw import RawCounts
from classwise._tally.labels.labelling import label
from classwise._tally.labels.refusals import Places

_PUNCTUATION = re.compile(r"[|;,\[({]")


@dataclass(frozen=True)
class CheckedLabels:
    """The labels that a tally has validated, so that most batches need no further check."""

    labels: frozenset[tuple[str, Label]] = frozenset()
    # Among "number", "text" and "odd" (fractions or punctuation). Only odd or mixed labels can be
    # refused for their spelling.
    sorts: frozenset[str] = frozenset()
    # What is known of the scores: their width, and the kinds that they cannot be.
    scores: object = None

    def after(
        self, part: RawCounts, whole: RawCounts, options: Options, places: Places
    ) -> "CheckedLabels":
        """Validate the new batch `part`. `whole` is the tally's counts including it."""
        if options.multilabel:
            # Later batches may bring the first label, and the classes to leave out.
            if isinstance(sets := part.counts.labels["truth"], LabelSets) and sets.members:
                label(part, replace(options, leave_out=()), places)
            return self
        labels = _labels(part if self.labels else whole, options)
        new = labels - self.labels
        checked = CheckedLabels(
            self.labels | new if new else self.labels,
            self.sorts | {_sort(each) for _, each in new},
            (whole.width, [*whole.screening.found]),
        )
        actual = {each for role, each in new if role == "truth"}
        is_plain = checked.sorts <= {"number"} or checked.sorts == {"text"}
        # Odd predictions are tolerated only while they are rare, so each such batch is checked.
        has_odd_answers = "odd" in checked.sorts and any(
            role == "pred" and _sort(each) == "odd" and ("truth", each) not in checked.labels
            for role, each in labels
        )
        if (
            checked.scores != self.scores
            or (new and (whole.width or not is_plain or len(checked.labels) > MOST_LABELS))
            or (actual and options.classes and not actual.issubset(options.classes))
            or has_odd_answers
        ):
            _refuse_lasting_faults(whole, options, places)
        return checked


def _labels(raw_counts: RawCounts, options: Options) -> set[tuple[str, Label]]:
    found = raw_counts.counts.labels
    # Under `extract`, any prediction is valid.
    roles = found.keys() & {"truth", "by", *["pred"] * (not options.extracts)}
    return {(role, each) for role in roles for each in found[role] if each is not None}


def _sort(each: Label) -> str:
    if isinstance(each, str):
        return "odd" if _PUNCTUATION.search(each) or is_fraction(each) else "text"
    return "odd" if isinstance(each, float) else "number"


def _refuse_lasting_faults(raw_counts: RawCounts, options: Options, places: Places) -> None:
    """Raise what `result` would raise, except errors that later batches could resolve."""
    if not len(raw_counts.counts.cells):
        return
    positive = options.positive if raw_counts.width else None
    options = replace(options, leave_out=(), positive=positive)
    try:
        label(raw_counts, options, places)
    except InputError:
        if options.classes:
            raise
        if _awaits_grades(raw_counts):
            return
        if not _awaits_scored_classes(raw_counts, options, places):
            raise
        label(replace(raw_counts, width=None), replace(options, positive=None), places)


def _awaits_grades(raw_counts: RawCounts) -> bool:
    """Whether labels are grades such as half stars, which may be predicted before they occur."""
    actual, predicted = (raw_counts.counts.labels.get(role, ()) for role in ("truth", "pred"))
    is_graded = all(isinstance(x, int | float) and 4 * x % 1 == 0 for x in (*actual, *predicted))
    return is_graded and not raw_counts.width and any(isinstance(x, float) for x in actual)


def _awaits_scored_classes(raw_counts: RawCounts, options: Options, places: Places) -> bool:
    """Whether score columns that match no classes yet could match once all have rows."""
    actual, width = raw_counts.counts.labels["truth"], raw_counts.width
    if not width:
        return False
    if stated := options.score_classes:
        return len(stated) == width and not set(stated).issubset(actual)
    are_integers = all(each is not None and as_integer(each) is not None for each in actual)
    can_match = width == 1 or are_integers or bool(places.origin.score_columns)
    return can_match and len(actual) < max(width, 2)
