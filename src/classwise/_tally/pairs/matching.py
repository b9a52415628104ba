"""Give two models' rows the same class codes, fill in those that one lacks, and check the rest."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from classwise._common.arrays import Floats, Ints
from classwise._common.errors import InputError, is_on_the_command_line, option
from classwise._common.words import counted, quoted
from classwise._inputs.options import DESIGN_ROLES
from classwise._tally.labels.classes import Classes
from classwise._tally.rows.coded import LEFT_OUT, Pair, Rows, Scoring, no_score


class DifferentRowsError(InputError):
    """Two models' rows cannot be paired by position. `fact` says why, without the advice."""

    def __init__(self, fact: str, advice: str = "") -> None:
        super().__init__(f"{fact}\n{advice}" if advice else fact)
        self.fact = fact


@dataclass(frozen=True, eq=False)
class Recoding:
    """From one evaluation's class codes to those of the united classes."""

    # The last two entries serve "no answer" and LEFT_OUT.
    table: Ints
    # The new code of each class, where `table` has that of each row code.
    codes: Ints
    target: Classes

    @classmethod
    def of(cls, own: Classes, classes: Classes) -> "Recoding":
        narrow = np.min_scalar_type(-classes.no_answer - 1)
        table = np.array([*own.row_codes_in(classes), classes.no_answer, LEFT_OUT], narrow)
        return cls(table, np.array([*map(classes.code, own.labels)]), classes)

    def scoring(self, own: Scoring | None) -> Scoring | None:
        return own and own.recoded(self.codes, self.target)

    def __call__(self, rows: Rows) -> Rows:
        if (scores := rows.scores) is not None:
            scoring = scores.scoring.recoded(self.codes, self.target)
            if scoring != scores.scoring:
                rows = replace(rows, scores=replace(scores, scoring=scoring))
        if (self.table[:-1] == np.arange(len(self.table) - 1)).all():
            return rows
        return replace(rows, actual=self.table[rows.actual], predicted=self.table[rows.predicted])


@dataclass(frozen=True)
class Matcher:
    classes: Classes
    names: tuple[str, str]
    recodings: tuple[Recoding, Recoding]
    by_id: bool
    # Whether the second model's unanswered rows must count as misses and not be dropped.
    counts_misses: bool = False

    def pair(self, first: Rows, second: Rows, where: Callable[[int], str]) -> Pair:
        """Check and pair aligned, recoded rows. `where` describes a row for a message."""
        is_kept = (first.actual != LEFT_OUT) & (second.actual != LEFT_OUT)
        (apart,) = (is_kept & (first.actual != second.actual)).nonzero()
        if len(apart):
            ours, theirs = (
                quoted(self.classes.name_of(x.actual[apart[0]])) for x in (first, second)
            )
            ids = option("id", "NAME") + ("" if is_on_the_command_line() else " in each evaluation")
            fact = (
                f"The actual labels differ: {where(int(apart[0]))} is {ours} in {self.names[0]} "
                f"and {theirs} in {self.names[1]} ({counted(len(apart), 'row')} or more)."
            )
            if self.by_id:
                raise InputError(f"{fact}\nBoth need the same truth for the same ids.")
            raise DifferentRowsError(
                fact,
                f"If the rows are in another order, pair them with {ids}. If they "
                f"are other rows, compare them with {option('unpaired', True)}.",
            )
        if not is_kept.all():
            is_lost = (first.actual != LEFT_OUT) & ~is_kept
            (lost,) = (is_lost & (second.predicted == self.classes.no_answer)).nonzero()
            if self.counts_misses and len(lost):
                raise InputError(
                    f"{self.names[1]} has neither an answer nor an actual label that counts for "
                    f"{where(int(lost[0]))}, which {self.names[0]} has "
                    f"({counted(len(lost), 'row')} or more).\nGive both the same truth, so that "
                    "such a row counts as a miss."
                )
            first, second = first[is_kept], second[is_kept]
        for role in ("count", "weight"):
            if not _are_alike(getattr(first.weights, role), getattr(second.weights, role), role):
                raise InputError(
                    f"{self.names[0]} and {self.names[1]} give the same rows different "
                    f"{role}s. Evaluate both with the same {option(role)}."
                )
        for role, key in first.design.items():
            if not _group_alike(key, second.design.get(role)):
                raise InputError(
                    f"{self.names[0]} and {self.names[1]} put the same rows in different "
                    f"{DESIGN_ROLES[role]}. Evaluate both with the same {option(role)}."
                )
        design = {**second.design, **first.design}
        return Pair(
            replace(first, design=design), replace(second, weights=first.weights, design=design)
        )


def _group_alike(first: Ints | None, second: Ints | None) -> bool:
    """Whether two codings, where there are two, put the same rows together."""

    def decides(one: Ints, other: Ints) -> bool:
        table = np.zeros(int(one.max(initial=0)) + 1, other.dtype)
        table[one] = other
        return bool((table[one] == other).all())

    return first is None or second is None or (decides(first, second) and decides(second, first))


def _are_alike(first: Floats | None, second: Floats | None, role: str) -> bool:
    if first is None and second is None:
        return True
    ratio = np.atleast_1d((1 if first is None else first) / (1 if second is None else second))
    # Only the ratios between weights matter.
    return bool(np.allclose(ratio, ratio[:1] if role == "weight" else 1))


@dataclass(frozen=True)
class Half:
    """One model's side of a join."""

    rows: Rows
    # For each pair, its row on this side, or -1.
    places: Ints
    # For each column, its values in the order of their codes.
    codes: Mapping[str, Mapping[Any, int]]


def filled(own: Half, other: Half, no_answer: int, *, as_miss: bool) -> Rows:
    """This side's row for each pair. A row that it lacks becomes a miss or is left out."""
    if np.array_equal(own.places, np.arange(len(own.rows))):
        return own.rows
    taken, is_absent = own.rows[own.places], own.places < 0
    if not is_absent.any():
        return taken
    theirs = other.rows[other.places]
    is_kept = (taken.actual != LEFT_OUT) & (theirs.actual != LEFT_OUT)
    (shared,) = (is_kept & ~is_absent & (other.places >= 0)).nonzero()
    taken.actual[is_absent] = theirs.actual[is_absent] if as_miss else LEFT_OUT
    taken.predicted[is_absent] = no_answer
    for role in ("count", "weight"):
        mine, given = getattr(taken.weights, role), getattr(theirs.weights, role)
        if mine is not None:
            given = np.ones(len(mine)) if given is None else given
            # The two sides' weights may be on different scales.
            scale = mine[shared[0]] / given[shared[0]] if role == "weight" and len(shared) else 1
            mine[is_absent] = scale * given[is_absent]
    ours, others = ({"by": x.group, **x.design} for x in (taken, theirs))
    keys = {role: key.astype(np.intp) for role, key in ours.items() if key is not None}
    for role, key in keys.items():
        names = [list(map(str, side.codes[role])) for side in (own, other)]
        if (given_key := others.get(role)) is not None:
            codes = _shared_codes(*names, ours=key[shared], theirs=given_key[shared])
            key[is_absent] = codes[given_key[is_absent]]
        else:
            key[is_absent] = len(names[0]) + np.arange(is_absent.sum())
    if taken.number is not None:
        taken.number[is_absent] = -1
    if taken.confidence is not None:
        taken.confidence[is_absent] = 0
    if taken.was_right is not None:
        taken.was_right[is_absent] = False
    # A fresh `Scores`, which remembers nothing worked out from the old values.
    if (scores := taken.scores and replace(taken.scores)) is not None:
        scores.values[is_absent] = no_score(scores.scoring, scores.values.shape[1])
        if scores.ranked is not None:
            scores.ranked[is_absent] = replace(scores[is_absent], ranked=None).ranking()
    return replace(taken, scores=scores, group=keys.pop("by", None), design=keys)


def _shared_codes(own: Sequence[str], other: Sequence[str], *, ours: Ints, theirs: Ints) -> Ints:
    """Our code for each of the other's names, given both codes of the rows that are shared."""
    new = len(own) + np.arange(len(other))
    known = {name: code for code, name in enumerate(own)}
    by_name = np.array(list(map(known.get, other, new.tolist())))
    if (by_name[theirs] == ours).all():
        return by_name
    # The two use different names, so only shared rows can link them.
    new[theirs] = ours
    return new
