"""Clean one batch's spellings and find the rows that cannot count. Batches are independent."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from classwise._common.arrays import Array, Floats, Mask, has_nan
from classwise._inputs.batch import HEAVIEST, Batch
from classwise._inputs.coding import Coded
from classwise._inputs.grouping import NO_GROUP
from classwise._inputs.label_sets import is_ignored
from classwise._inputs.labels import Label, as_integer, by_text, clean_text, look_up
from classwise._inputs.options import Options, ScoreKind
from classwise._inputs.score_columns import FLOAT_ERROR, first_misfit, score_traits
from classwise._inputs.sets import LabelSets

Reason = Literal[
    "ignored",
    "zero weight",
    # This counts the cells of multi-label rows, which are left out while their rows stay.
    "unknown",
    "empty",
    "out of range",
    "not probabilities",
    "not log-probabilities",
    # This is keyed by a trait that every row of a batch shares, in place of a role.
    "throughout",
    # These are keyed by the name of a stratum, in place of a role.
    "unlabelled in",
    "ignored in",
]


@dataclass(frozen=True)
class FlaggedRows:
    # The first such row, from 1; None on a cluster, where rows have no numbers.
    row: int | None
    # How many such rows there are, with a count column summed.
    rows: float
    value: object = None
    # The score column concerned.
    column: int = 0
    left_out: bool = False

    def __add__(self, other: "FlaggedRows") -> "FlaggedRows":
        first = other if (other.row or 0) < (self.row or 0) else self
        return replace(first, rows=self.rows + other.rows)


@dataclass(frozen=True)
class Screening:
    """The rows that screening flagged, by reason and by the column's role."""

    found: Mapping[tuple[Reason, str], FlaggedRows] = field(default_factory=dict)

    def __add__(self, other: "Screening") -> "Screening":
        both = self.found.keys() & other.found.keys()
        sums = {key: self.found[key] + other.found[key] for key in both}
        return Screening({**self.found, **other.found, **sums})

    def get(self, reason: Reason, role: str) -> FlaggedRows | None:
        return self.found.get((reason, role))

    def of(self, reason: Reason) -> dict[str, FlaggedRows]:
        return {role: each for (why, role), each in self.found.items() if why == reason}


def by_row(where: Mask) -> Mask:
    """The rows in which anything is set."""
    return where if where.ndim == 1 else np.asarray(where.any(axis=1))


def flagged(batch: Batch, where: Mask, values: Array | None = None) -> FlaggedRows:
    """Summarise a non-empty mask over a batch's rows or scores."""
    rows = by_row(where)
    first = int(rows.argmax())
    column = int(where[first].argmax())
    count = batch.weights.count
    return FlaggedRows(
        row=None if batch.start is None else batch.start + first + 1,
        rows=float(rows.sum() if count is None else np.nansum(count[rows])),
        value=None if values is None else np.ravel(values[first])[column].item(),
        column=column,
    )


SCORE_RANGES = {"probability": (0, 1 + FLOAT_ERROR), "log-probability": (-np.inf, FLOAT_ERROR)}


def screen(batch: Batch, options: Options, *, textual: bool) -> tuple[Batch, Screening]:
    traits = list(_unused_renames(batch, options, textual))
    if options.threshold is not None and batch.scores is not None and not options.multilabel:
        traits += ["predictions replaced"] * (batch.pred is not None)
        batch = replace(batch, pred=None, confidence=None)
    is_said = _occur_in_answers([options.abstain], batch, options)
    batch, abstained = _abstaining(_respelled(batch, options, textual), options, textual)
    traits += ["abstain"] * (options.abstain is not None and abstained is None and not is_said)
    if options.multilabel and options.ignore:
        traits += (f"ignore {label}" for label in _unused_ignores(batch, options, textual))
        batch = _without_ignored(batch, options, textual)
    checks = _RowFilter(batch)
    count, weight = batch.weights.count, batch.weights.weight
    ignored = {
        label: _rows_of([label], batch.truth) for label in options.ignore if not options.multilabel
    }
    traits += (f"ignore {label}" for label, rows in ignored.items() if rows is None)
    if matched := [rows for rows in ignored.values() if rows is not None]:
        checks.count_by_stratum("ignored in", np.logical_or.reduce(matched))
        checks.drop("ignored", "truth", np.logical_or.reduce(matched))
    unknown = None
    if isinstance(sets := batch.truth.values, LabelSets) and sets.unknown is not None:
        unknown = sets.unknown_sizes[batch.truth.codes]
        checks.drop("ignored", "truth", unknown == len(sets.labels))
    if (mass := batch.weights.mass) is not None:
        checks.drop("zero weight", "weight", mass == 0)
    gaps = _gaps(batch, has_sets=options.multilabel)
    unlabelled = gaps.pop("truth") if "strata" in batch.design and not batch.is_drawn else None
    for role, where in gaps.items():
        if where is not None and abstained is not None and role in ("pred", "confidence"):
            where = where & ~abstained
        is_a_miss = options.missing == "wrong" and role in ("pred", "scores", "confidence")
        (checks.note if is_a_miss else checks.drop)("empty", role, where)
    if count is not None:
        is_whole = np.isfinite(count) & (count >= 0) & (count == np.floor(count))
        checks.drop("out of range", "count", ~is_whole, count)
    if unlabelled is not None:
        checks.count_by_stratum("unlabelled in", unlabelled)
        checks.kept = ~unlabelled if checks.kept is None else checks.kept & ~unlabelled
    if weight is not None:
        checks.drop("out of range", "weight", ~((weight >= 0) & (weight <= HEAVIEST)), weight)
    if batch.confidence is not None:
        checks.check_range("confidence", batch.confidence, *SCORE_RANGES["probability"])
    if batch.scores is not None:
        checks.check_scores(batch.scores, options)
        fits = not options.score_kind and ("not probabilities", "scores") not in checks.found
        known = ("0 to 1",) if options.multilabel else ("0 to 1", "sum to 1")
        traits += score_traits(batch.scores, checks.kept, known if fits else ())
    if unknown is not None:
        cells = (unknown if count is None else unknown * count)[
            slice(None) if checks.kept is None else checks.kept
        ]
        checks.found["unknown", "truth"] = FlaggedRows(None, float(cells.sum()))
    for trait in traits:
        size = len(batch) if count is None else np.nansum(count)
        checks.found["throughout", trait] = FlaggedRows(None, float(size))
    return replace(batch, kept=checks.kept), Screening(checks.found)


def respelling(
    options: Options, *, textual: bool, predicted: bool = False
) -> Callable[[Label], Label | None]:
    """A function that cleans and renames a label of the input."""
    rename = _renaming(options.rename, textual)
    if not (predicted and options.rename_pred):
        return rename
    first = _renaming(options.rename_pred, textual)
    return lambda label: None if (new := first(label)) is None else rename(new)


def _renaming(renames: Mapping[Label, Label], textual: bool) -> Callable[[Label], Label | None]:
    new_names = by_text(renames.items())

    def respell(label: Label) -> Label | None:
        label = clean_text(str(label)) if textual else label
        new = look_up(new_names, label) if new_names else None
        if new is None:
            return None if label == "" else label
        if textual:
            return clean_text(str(new))
        # The command gives every new name as text, even among integer labels.
        whole = None if isinstance(label, str) else as_integer(new)
        return new if whole is None else whole

    return respell


def _respelled(batch: Batch, options: Options, textual: bool) -> Batch:
    def through(respell: Callable[[Label], Label | None], coded: Coded) -> Coded:
        values = coded.values
        if isinstance(values, LabelSets):
            values = values.respelled([*map(respell, values.labels)])
        else:
            values = [None if label is None else respell(label) for label in values]
        order = (label for label in map(respell, coded.order) if label is not None)
        return Coded(coded.codes, values, tuple(dict.fromkeys(order)))

    truth, pred, by, design = batch.truth, batch.pred, batch.by, batch.design
    if textual or options.rename:
        truth = through(respelling(options, textual=textual), truth)
    if pred is not None and (textual or options.rename or options.rename_pred):
        pred = through(respelling(options, textual=textual, predicted=True), pred)
    if textual:
        clean = respelling(Options(), textual=True)
        by = None if by is None else through(clean, by)
        design = {role: through(clean, each) for role, each in design.items()}
    if by is not None:
        by = Coded(by.codes, [NO_GROUP if name is None else name for name in by.values])
    return replace(batch, truth=truth, pred=pred, by=by, design=design)


def _without_ignored(batch: Batch, options: Options, textual: bool) -> Batch:
    """The batch with the ignored labels taken out of every set."""

    def without(coded: Coded) -> Coded:
        sets = coded.values
        assert isinstance(sets, LabelSets)
        kept = [None if is_ignored(x, options, textual=textual) else x for x in sets.labels]
        order = tuple(x for x in coded.order if not is_ignored(x, options, textual=textual))
        return Coded(coded.codes, sets.respelled(kept), order)

    pred = None if batch.pred is None else without(batch.pred)
    return replace(batch, truth=without(batch.truth), pred=pred)


def _unused_ignores(batch: Batch, options: Options, textual: bool) -> Iterator[Label]:
    sides = [x.values for x in batch.coded.values() if isinstance(x.values, LabelSets)]
    labels = [label for each in sides for label in each.labels]
    for name in options.ignore if sides[0].unknown is None else ():
        own = replace(options, ignore=(name,))
        if not any(is_ignored(label, own, textual=textual) for label in labels):
            yield name


def is_abstention(label: Label | None, options: Options, *, textual: bool) -> bool:
    """Whether a renamed label is the abstention label. Text matches in any letter case."""
    if label is None or options.abstain is None:
        return False
    renamed = respelling(options, textual=textual, predicted=True)(options.abstain)
    names = [each for each in (options.abstain, renamed) if each is not None]
    if textual and not options.exact_labels:
        return str(label).casefold() in (clean_text(str(each)).casefold() for each in names)
    return bool(look_up(by_text((each, True) for each in names), label))


def _abstaining(batch: Batch, options: Options, textual: bool) -> tuple[Batch, Mask | None]:
    """The batch with None in place of the abstention label, and the rows that had it."""
    if options.abstain is None or (pred := batch.pred) is None:
        return batch, None
    flags = [is_abstention(each, options, textual=textual) for each in pred.values]
    values = [None if flag else each for each, flag in zip(pred.values, flags, strict=True)]
    return replace(batch, pred=Coded(pred.codes, values)), pred.rows_where(flags)


def _rows_of(labels: Iterable[Label], column: Coded, *, textual: bool = False) -> Mask | None:
    """The rows that hold any of the labels that an option names."""
    named = by_text((label, True) for label in labels)
    values = (clean_text(str(x)) if textual and x is not None else x for x in column.values)
    return column.rows_where([x is not None and bool(look_up(named, x)) for x in values])


def _unused_renames(batch: Batch, options: Options, textual: bool) -> Iterator[str]:
    for name, columns in (("rename", (batch.truth, batch.pred)), ("rename_pred", (batch.pred,))):
        old = getattr(options, name)
        labels = (_members(x) for x in columns if x is not None)
        is_absent = old and all(_rows_of(old, x, textual=textual) is None for x in labels)
        if is_absent and not _occur_in_answers(old, batch, options):
            yield name


def _occur_in_answers(names: Iterable[Label | None], batch: Batch, options: Options) -> bool:
    """Whether any name occurs within an answer, where it has an effect under `extract`."""
    if not options.extracts or batch.pred is None:
        return False
    phrases = [re.split(r"[\s_-]+", str(x).casefold()) for x in names if x is not None]
    answers = (str(x).casefold() for x in batch.pred.values) if phrases else ()
    return any(all(word in text for word in words) for text in answers for words in phrases)


def _members(column: Coded) -> Coded:
    """For sets, a column with a row for each label in them."""
    if not isinstance(column.values, LabelSets):
        return column
    return Coded(np.arange(len(column.values.members)), column.values.members)


def _gaps(batch: Batch, *, has_sets: bool) -> dict[str, Mask | None]:
    gaps: dict[str, Mask | None] = {}
    for role, coded in (("truth", batch.truth), *batch.design.items(), ("pred", batch.pred)):
        if coded is not None and isinstance(coded.values, LabelSets):
            is_missing = coded.codes == coded.values.no_answer
            gaps[role] = is_missing if is_missing.any() else None
        elif coded is not None:
            gaps[role] = coded.rows_where([label is None for label in coded.values])
    for role, numbers in (("scores", batch.scores), ("confidence", batch.confidence)):
        if numbers is not None and has_nan(numbers):
            gaps[role] = np.isnan(numbers)
            pred = gaps.get("pred")
            if role == "scores" and has_sets and np.array_equal(pred, by_row(gaps[role])):  # type: ignore[arg-type]
                # Those predictions were made from the scores.
                del gaps["pred"]
    return gaps


class _RowFilter:
    """Records each finding on the rows that are still in, so that no row is counted twice."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self.kept: Mask | None = None
        self.found: dict[tuple[Reason, str], FlaggedRows] = {}

    def note(
        self, reason: Reason, role: str, where: Mask | None, values: Array | None = None
    ) -> bool:
        if where is not None and self.kept is not None:
            where = (where.T & self.kept).T
        if where is None or not where.any():
            return False
        self.found[reason, role] = flagged(self.batch, where, values)
        return True

    def drop(
        self, reason: Reason, role: str, where: Mask | None, values: Array | None = None
    ) -> None:
        if where is not None and self.note(reason, role, where, values):
            self.found[reason, role] = replace(self.found[reason, role], left_out=True)
            stays = ~by_row(where)
            self.kept = stays if self.kept is None else self.kept & stays

    def count_by_stratum(self, reason: Reason, where: Mask) -> None:
        if (strata := self.batch.design.get("strata")) is None:
            return
        where = where if self.kept is None else where & self.kept
        sums = np.bincount(strata.codes[where], self.batch.weights[where].count).tolist()
        for name, rows in zip(strata.values, sums, strict=False):
            if rows and name is not None:
                before = self.found.get((reason, str(name)), FlaggedRows(None, 0))
                self.found[reason, str(name)] = before + FlaggedRows(None, float(rows))

    def check_range(self, role: str, values: Floats, low: float, high: float) -> None:
        self.drop("out of range", role, (values < low) | (values > high), values)

    def check_scores(self, scores: Floats, options: Options) -> None:
        if options.score_kind in SCORE_RANGES:
            self.check_range("scores", scores, *SCORE_RANGES[options.score_kind])
        elif options.score_kind:
            return
        if options.multilabel:
            # Each score is a probability on its own, so their sum says nothing.
            for why in (
                ("not probabilities", "not log-probabilities") if not options.score_kind else ()
            ):
                self.note(why, "scores", (scores < 0) | (scores > 1 + FLOAT_ERROR), scores)
            return
        judged = self.kept
        if ("empty", "scores") in self.found:
            complete = ~by_row(np.isnan(scores))
            judged = complete if judged is None else judged & complete
        reasons: tuple[Reason, Reason] = ("not probabilities", "not log-probabilities")
        for reason, logarithms in zip(reasons, (False, True), strict=True):
            row = first_misfit(scores, judged, logarithms=logarithms)
            if row is not None:
                number = None if self.batch.start is None else self.batch.start + row + 1
                self.found[reason, "scores"] = FlaggedRows(number, 1)


def decided_kind(screening: Screening) -> ScoreKind:
    if not screening.get("not probabilities", "scores"):
        return "probability"
    return "raw" if screening.get("not log-probabilities", "scores") else "log-probability"
