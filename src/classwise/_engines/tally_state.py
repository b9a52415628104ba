"""The state of a tally between batches, the checks on each batch, and its saved document."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from classwise._common.arrays import Array, Ints, code_type
from classwise._common.errors import InputError, InputWarning
from classwise._common.words import listed
from classwise._engines.first_pass import counted_batch, first_row
from classwise._inputs.arrays import ARRAY_ROLES, ONE_HOT, ONE_IMAGE, array_batch
from classwise._inputs.batch import Batch, Origin, Weights
from classwise._inputs.coding import Coded
from classwise._inputs.costs import with_costs_read
from classwise._inputs.label_sets import SetReading
from classwise._inputs.labels import (
    MOST_LABELS,
    Label,
    as_integer,
    as_number,
    is_fraction,
    natural_order,
)
from classwise._inputs.options import DECLARED, DESIGN_ROLES, Options
from classwise._inputs.screening import FlaggedRows, Screening
from classwise._inputs.sets import LabelSets, coded_as_sets, with_unknown
from classwise._results.documents import Document, stamped
from classwise._tally.counts.confusion import Cells
from classwise._tally.counts.raw import Counts, RawCounts
from classwise._tally.labels.labelling import label
from classwise._tally.labels.refusals import Places, refuse_bad_rows

_PUNCTUATION = re.compile(r"[|;,\[({]")


@dataclass(frozen=True)
class CheckedLabels:
    """The labels that a tally has validated, so that most batches need no further check.

    A batch that would spoil the tally is refused at a cost that does not grow with the tally.
    """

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


# Batches in a chain, latest first, so that adding one does not copy the list of the others.
_Chain = tuple[tuple[Batch, ...], "_Chain"] | None

# Past this many cells, images are pooled into clusters at random, which bounds memory. Sums of
# independent images are independent too, so the intervals hold while there are many pools.
_MOST_CELLS = 1 << 15
_FEWEST_POOLS = 64
_POOLED = "To bound memory, the images or sequences were dealt at random into larger clusters."
_UNDIVIDED = (
    "Some rows came without their images or sequences, in flat arrays or from an older saved "
    "tally. Each such part counts as one cluster, which widens the intervals."
)


def _by_place(batch: Batch, options: Options) -> Batch:
    """Read integer labels as places in `classes`, unless a class is itself a number."""
    classes = options.classes
    if options.multilabel or options.extracts or not classes:
        return batch
    if not all(isinstance(x, str) and as_number(x) is None for x in classes):
        return batch
    # An integer that an option names keeps the meaning that the option gives it.
    named = {*map(str, (*options.rename, *options.ignore, options.abstain))}

    def read(column: Coded, kept: set[str]) -> Coded:
        names: dict[Any, Label] = {at: x for at, x in enumerate(classes) if str(at) not in kept}
        return replace(column, values=[names.get(x, x) for x in column.values])

    pred = (
        None if batch.pred is None else read(batch.pred, {*named, *map(str, options.rename_pred)})
    )
    return replace(batch, truth=read(batch.truth, named), pred=pred)


@dataclass(frozen=True)
class TallyState:
    options: Options
    raw_counts: RawCounts | None = None
    origin: Origin = field(default_factory=Origin)
    # The arguments that every batch has.
    roles: tuple[str, ...] = ()
    length: int = 0
    # The batches themselves, which are kept only if they have scores or a confidence.
    kept: _Chain = field(default=None, repr=False)
    # How many images or sequences there are, where those are the clusters.
    images: int = 0
    # How many clusters they share, a power of two; 0 while each has its own.
    pools: int = 0
    checked: CheckedLabels = field(default_factory=CheckedLabels, repr=False)

    def updated(self, given: Mapping[str, Any]) -> "TallyState":
        batch, origin = array_batch(
            given, self.options, sequences=self._takes_sequences, earlier=self.origin.sets
        )
        if not len(batch):
            return self
        origin, batch = replace(origin, index=None), _by_place(batch, self.options)
        batch, raw_counts = counted_batch(replace(batch, start=self.length), origin, self.options)
        places = Places(origin, find=partial(first_row, [batch]))
        refuse_bad_rows(raw_counts.screening, self.options, places)
        roles = tuple(role for role in ARRAY_ROLES if given.get(role) is not None)
        kept = ((batch,), None) if {"scores", "confidence"} & set(roles) else None
        clusters = batch.design.get("cluster")
        images = 0 if clusters is None or "cluster" in roles else len(clusters.values)
        total = self._joined(
            TallyState(self.options, raw_counts, origin, roles, len(batch), kept, images)
        )
        return total._checking(raw_counts, places)

    def batches(self) -> list[Batch] | None:
        runs, link = [], self.kept
        while link is not None:
            runs.append(link[0])
            link = link[1]
        batches = [batch for run in reversed(runs) for batch in run]
        starts = accumulate(map(len, batches), initial=0)
        return [
            replace(each, start=start) for each, start in zip(batches, starts, strict=False)
        ] or None

    @property
    def _is_blank(self) -> bool:
        """Whether this is an unused `Tally()`, which can be added to any other."""
        return self.raw_counts is None and self.options == Options()

    @property
    def _takes_sequences(self) -> bool | None:
        """The first arrays of two axes settle whether later ones are sequences or one-hot rows."""
        if self.images:
            return True
        return False if any(ONE_HOT in note for note in self.origin.notes) else None

    def __add__(self, other: "TallyState") -> "TallyState":
        total = self._joined(other)
        if self.raw_counts is None or other.raw_counts is None:
            return total
        return total._checking(other.raw_counts, Places(total.origin))

    def _checking(self, part: RawCounts, places: Places) -> "TallyState":
        assert self.raw_counts is not None
        checked = self.checked.after(part, self.raw_counts, self.options, places)
        return replace(self, checked=checked)._bounded()

    def _joined(self, other: "TallyState") -> "TallyState":
        if self._is_blank or other._is_blank:
            return other if self._is_blank else self
        if self.options != other.options:
            raise InputError("Tallies add up only when they were made with the same options.")
        if self.raw_counts is None or other.raw_counts is None:
            return other if self.raw_counts is None else self
        if self.roles != other.roles:
            raise InputError(
                f"Earlier batches have {listed(self.roles, 9)}, but this one has "
                f"{listed(other.roles, 9)}. Every batch needs the same arguments."
            )
        scored = [x.sets and x.sets.score_classes for x in (self.origin, other.origin)]
        orders = {each.order for each in (self.raw_counts, other.raw_counts) if each.order}
        if self.options.multilabel and len(set(map(frozenset, orders))) > 1:
            raise InputError("Every batch needs a column for each of the same classes.")
        if self.origin.score_columns != other.origin.score_columns or scored[0] != scored[1]:
            raise InputError("Every batch needs the same score columns, in the same order.")
        if not self.images and not other.images:
            return self._followed_by(other)
        first, second = self._in_images(), other._in_images()
        pools = min(filter(None, (first.pools, second.pools)), default=0)
        if not second.pools:
            second = second._renumbered(lambda numbers: numbers + first.images)
        return first._pooled(pools)._followed_by(second._pooled(pools))

    def _followed_by(self, other: "TallyState") -> "TallyState":
        assert self.raw_counts is not None
        assert other.raw_counts is not None
        notes = dict.fromkeys((*self.origin.notes, *other.origin.notes))
        notes.pop(ONE_IMAGE, None)
        warnings = dict.fromkeys((*self.origin.warnings, *other.origin.warnings))
        later = other.batches()
        return replace(
            self,
            raw_counts=self.raw_counts + other.raw_counts,
            origin=replace(
                self.origin, notes=tuple(notes), warnings=tuple(warnings), sets=other.origin.sets
            ),
            length=self.length + other.length,
            kept=(tuple(later), self.kept) if later else None,
            images=self.images + other.images,
        )

    def _in_images(self) -> "TallyState":
        if self.images:
            return self
        return replace(self._renumbered(lambda numbers: numbers), images=1)._noting(_UNDIVIDED)

    def _bounded(self) -> "TallyState":
        """Pool images until the cells fit. A tally that keeps scores is never pooled."""
        state = self
        if self.raw_counts and self.pools and self._cells <= 2 * _MOST_CELLS:
            # Pooled batches repeat the same cells, so merging them now saves memory.
            state = replace(
                self, raw_counts=replace(self.raw_counts, parts=(self.raw_counts.counts,))
            )
        while state.images and state.kept is None and state._cells > _MOST_CELLS:
            clusters = state.pools or state.images
            if clusters <= _FEWEST_POOLS:
                break
            state = state._pooled(1 << (clusters - 1).bit_length() - 1)
        return state

    @property
    def _cells(self) -> int:
        return sum(len(part.cells) for part in self.raw_counts.parts) if self.raw_counts else 0

    def _pooled(self, pools: int) -> "TallyState":
        if pools == self.pools:
            return self
        dealt = self._renumbered(lambda at: (at if self.pools else _scrambled(at)) % pools)
        return replace(dealt, pools=pools)._noting(_POOLED)

    def _renumbered(self, numbered: Callable[[Ints], Ints]) -> "TallyState":
        def moved(batch: Batch) -> Batch:
            old = batch.design.get("cluster") or Coded(np.zeros(len(batch), np.uint8), [0])
            new = Coded(old.codes, numbered(np.array(old.values)).tolist())
            return replace(batch, design={**batch.design, "cluster": new})

        batches = tuple(map(moved, self.batches() or ()))
        raw_counts = self.raw_counts and _in_clusters(self.raw_counts, numbered)
        return replace(self, raw_counts=raw_counts, kept=(batches, None) if batches else None)

    def _noting(self, note: str) -> "TallyState":
        notes = tuple(dict.fromkeys((*self.origin.notes, note)))
        return replace(self, origin=replace(self.origin, notes=notes))


def _scrambled(numbers: Ints) -> Ints:
    """A multiply-xorshift hash. Dealing sorted images out in turn would make the pools alike."""
    bits = numbers.astype(np.uint64)
    for _ in range(2):
        bits = bits * np.uint64(0x9E3779B97F4A7C15)
        bits ^= bits >> np.uint64(32)
    return (bits >> np.uint64(1)).astype(np.int64)


# The saved document. Its keys are a promise.

_STORED = {name: declared for name, declared in DECLARED.items() if declared.tally}
_PAIRS = [name for name, declared in _STORED.items() if declared.value.form == "pairs"]


def tally_document(state: TallyState) -> Document:
    """The tally's document in the latest format, with NumPy arrays in place of long lists."""
    options, sets = {name: getattr(state.options, name) for name in _STORED}, state.origin.sets
    if costs := options.pop("costs"):
        options["costs"] = costs.entry()
    content: Document = {
        "options": options | {name: list(options[name].items()) for name in _PAIRS},
        "arguments": state.roles,
        "length": state.length,
        "score_columns": state.origin.score_columns,
        "notes": state.origin.notes,
        "counts": state.raw_counts and _counts_entry(state.raw_counts),
        "batches": [_batch_entry(batch) for batch in state.batches() or ()],
        "warnings": [list(each) for each in state.origin.warnings],
        "sets": sets and {"score_classes": sets.score_classes, "thresholds": sets.thresholds},
        "images": state.images,
        "pools": state.pools,
    }
    return stamped("tally", content)


def tally_json(state: TallyState) -> str:
    return json.dumps(tally_document(state), default=_listed) + "\n"


def stored_state(document: Document) -> TallyState:
    options, sets = document["options"], document["sets"]
    batches = tuple(_batch(each, bool(sets)) for each in document["batches"])
    chosen = Options.of(options | {name: dict(options[name]) for name in _PAIRS})
    return TallyState(
        options=with_costs_read(chosen),
        raw_counts=document["counts"]
        and _raw_counts(document["counts"], bool(sets), chosen.extracts),
        origin=Origin(
            score_columns=tuple(document["score_columns"]),
            sets=sets and SetReading(**{key: tuple(each) for key, each in sets.items()}),  # type: ignore[arg-type]
            notes=tuple(document["notes"]),
            warnings=tuple(InputWarning(*each) for each in document["warnings"]),
        ),
        roles=tuple(document["arguments"]),
        length=document["length"],
        kept=(batches, None) if batches else None,
        images=document["images"],
        pools=document["pools"],
    )


def _coded(role: str, codes: Any, values: Any, has_sets: bool) -> Coded:
    if isinstance(values, Mapping):
        known, unknown = (_coded(role, codes, values[x], has_sets) for x in ("known", "unknown"))
        assert isinstance(known.values, LabelSets)
        assert isinstance(unknown.values, LabelSets)
        return Coded(known.codes, with_unknown(known.values, unknown.values))
    codes = np.asarray(codes, code_type(len(values)))
    is_sets = has_sets and role in ("truth", "pred")
    return coded_as_sets(codes, values) if is_sets else Coded(codes, values)


def _values_entry(values: Iterable[Any]) -> Any:
    if isinstance(values, LabelSets) and values.unknown_sets is not None:
        return {"known": list(values), "unknown": list(values.unknown_sets)}
    return list(values)


def _listed(values: Array | frozenset[Label]) -> Any:
    """Strict JSON has no NaN or infinity, so those are spelled as text, which NumPy reads back."""
    if isinstance(values, frozenset):
        return natural_order(values)
    if values.dtype.kind != "f" or np.isfinite(values).all():
        return values.tolist()
    return np.where(np.isfinite(values), values.astype(object), values.astype(str)).tolist()


def _counts_entry(raw_counts: RawCounts) -> Document:
    cells = raw_counts.counts.cells
    return {
        "labels": {role: _values_entry(each) for role, each in raw_counts.counts.labels.items()},
        "spellings": {role: natural_order(each) for role, each in raw_counts.spellings.items()},
        "keys": dict(cells.keys),
        **{name: getattr(cells, name) for name in ("rows", "weight", "squares")},
        "incidents": [[*key, asdict(each)] for key, each in raw_counts.screening.found.items()],
        **{
            name: getattr(raw_counts, name)
            for name in ("width", "weighted", "has_confidence", "order")
        },
    }


def _raw_counts(entry: Document, has_sets: bool, has_free_text: bool) -> RawCounts:
    coded = {x: _coded(x, key, entry["labels"][x], has_sets) for x, key in entry["keys"].items()}
    keys = {role: each.codes.astype(np.intp) for role, each in coded.items()}
    cells = Cells(keys, *(np.array(entry[name], float) for name in ("rows", "weight", "squares")))
    return RawCounts(
        parts=(
            Counts.merged(
                [(cells, {role: x.values for role, x in coded.items()})],
                has_free_text=has_free_text,
            ),
        ),
        screening=Screening(
            {(why, role): FlaggedRows(**each) for why, role, each in entry["incidents"]}
        ),
        width=entry["width"],
        weighted=entry["weighted"],
        has_confidence=entry["has_confidence"],
        order=tuple(entry["order"]),
        spellings={role: frozenset(each) for role, each in entry["spellings"].items()},
    )


def _batch_entry(batch: Batch) -> Document:
    return {
        **{
            role: {"codes": c.codes, "values": _values_entry(c.values)}
            for role, c in batch.coded.items()
        },
        **{name: getattr(batch, name) for name in ("scores", "confidence", "kept")},
        **vars(batch.weights),
    }


def _batch(entry: Document, has_sets: bool) -> Batch:
    def array(name: str, kind: type = float) -> Array | None:
        values = entry[name]
        return (
            values if values is None or isinstance(values, np.ndarray) else np.array(values, kind)
        )

    coded: Any = {
        role: _coded(role, each["codes"], each["values"], has_sets)
        for role in ("truth", "pred", "by", *DESIGN_ROLES)
        if (each := entry.get(role))
    }
    design = {role: coded.pop(role) for role in DESIGN_ROLES if role in coded}
    return Batch(
        **coded,
        design=design,
        scores=array("scores"),
        confidence=array("confidence"),
        weights=Weights(array("count"), array("weight")),
        kept=array("kept", bool),
    )


def _in_clusters(raw_counts: RawCounts, numbered: Callable[[Ints], Ints]) -> RawCounts:
    """Renumber the clusters of some counts. Rows without a cluster are in cluster 0."""
    cells, labels = raw_counts.counts.cells, raw_counts.counts.labels
    keys = {"cluster": np.zeros(len(cells), np.intp)}
    cells = cells if "cluster" in labels else replace(cells, keys={**cells.keys, **keys})
    clusters = numbered(np.array(labels.get("cluster", [0]), np.int64)).tolist()
    parts = [(cells, {**labels, "cluster": clusters})]
    counts = Counts.merged(parts, has_free_text=raw_counts.counts.has_free_text)
    return replace(raw_counts, parts=(counts,))
