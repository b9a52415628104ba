"""The first pass's counts: rows by their labels before the classes are known, and repeated ids."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from classwise._common.arrays import (
    Array,
    Floats,
    Ints,
    Mask,
    code_type,
    spans,
    threaded,
    top_columns,
)
from classwise._common.errors import InputError
from classwise._inputs.batch import Batch
from classwise._inputs.coding import Coded, too_many_labels
from classwise._inputs.containers import library_of
from classwise._inputs.labels import MOST_LABELS, Label
from classwise._inputs.options import DESIGN_ROLES, Options, ScoreKind
from classwise._inputs.score_columns import EVEN_ODDS
from classwise._inputs.screening import Screening
from classwise._inputs.sets import LabelSets
from classwise._inputs.tables.memory import as_series
from classwise._tally.counts.confusion import Cells, count_cells

_SMALL = 1 << 12
_LONGEST_SPELLING = 100


@dataclass(frozen=True)
class Counts:
    """Cells whose keys index lists of distinct labels, all of which have rows.

    The keys are "truth", then "pred" or "top" (the highest score's column), "by" and the design's.
    """

    cells: Cells
    labels: Mapping[str, Sequence[Label | None]]
    # Whether the predictions are free text, of which any number may differ.
    has_free_text: bool = False

    @classmethod
    def merged(
        cls,
        parts: Sequence[tuple[Cells, Mapping[str, Sequence[Label | None]]]],
        *,
        is_fresh: bool = False,
        has_free_text: bool = False,
    ) -> "Counts":
        """Merge counts whose lists of labels may differ, repeat or hold unused labels.

        `is_fresh` is for one part straight from `count_cells`, whose cells are distinct and sorted.
        """
        keys, labels = {}, {}
        for role in parts[0][1]:
            merge = _merged_sets if isinstance(parts[0][1][role], LabelSets) else _merged_labels
            recoded, labels[role] = merge([(cells.keys[role], x[role]) for cells, x in parts])
            keys[role] = np.concatenate(recoded)
            is_free = role in DESIGN_ROLES or (role == "pred" and has_free_text)
            is_limited = not is_free and merge is _merged_labels
            if is_limited and len(labels[role]) > MOST_LABELS + 1:
                raise too_many_labels(role, labels[role][-1])
        if is_fresh and all((keys[x] == parts[0][0].keys[x]).all() for x in keys):
            return cls(parts[0][0], labels, has_free_text)
        sums = zip(*((cells.rows, cells.weight, cells.squares) for cells, _ in parts), strict=True)
        return cls(Cells(keys, *map(np.concatenate, sums)).regrouped(keys), labels, has_free_text)

    def rows_by_label(self, role: str) -> dict[Label | None, float]:
        rows = np.bincount(self.cells.keys[role], self.cells.rows).tolist()
        return dict(zip(self.labels[role], rows, strict=True))


@dataclass(frozen=True)
class RawCounts:
    # Large parts merge only once their cells have doubled, so that adding a small batch does not
    # cost a pass over all earlier cells.
    parts: tuple[Counts, ...]
    screening: Screening = field(default_factory=Screening)
    # The number of score columns; None until a row with scores has been seen.
    width: int | None = None
    weighted: bool = False
    has_confidence: bool = False
    # The categories of an ordered truth column.
    order: tuple[Label, ...] = ()
    # With scores: the actual and predicted labels of all rows, as they were before screening.
    spellings: Mapping[str, frozenset[Label]] = field(default_factory=dict)

    @classmethod
    def of(cls, given: Batch, batch: Batch, screening: Screening, options: Options) -> "RawCounts":
        """Count one batch. `batch` and `screening` are the result of screening `given`."""
        columns = coded_columns(batch, options.score_kind)
        kept = slice(None) if batch.kept is None else batch.kept
        cells = count_cells(
            {role: column.codes[kept] for role, column in columns.items()},
            batch.weights[kept],
            [max(len(column.values), 1) for column in columns.values()],
        )
        labels = {role: each.values for role, each in columns.items()}
        counts = Counts.merged([(cells, labels)], is_fresh=True, has_free_text=options.extracts)
        scores = batch.scores
        # A piece of a list-valued column has no width when all its rows are null.
        is_blank = scores is None or (scores.shape[1] == 1 and np.isnan(scores).all())
        return cls(
            parts=(counts,),
            screening=screening,
            width=None if scores is None or is_blank else scores.shape[1],
            weighted=batch.weights.weight is not None,
            has_confidence=batch.confidence is not None,
            order=batch.truth.order,
            spellings={} if scores is None else _spellings(given, options),
        )

    def __add__(self, other: "RawCounts") -> "RawCounts":
        if self.width and other.width and self.width != other.width:
            raise InputError(
                f"Some rows have {self.width} scores and others {other.width}. "
                "Every row needs one score for each class."
            )
        parts = [*self.parts, *other.parts]
        while len(parts) > 1 and len(parts[-2].cells) <= _SMALL:
            parts[-2:] = [_merged(parts[-2:])]
        if len(parts) > 1 and sum(len(each.cells) for each in parts) >= 2 * len(parts[0].cells):
            parts = [_merged(parts)]
        return RawCounts(
            parts=tuple(parts),
            screening=self.screening + other.screening,
            width=self.width or other.width,
            weighted=self.weighted or other.weighted,
            has_confidence=self.has_confidence,
            order=max(self.order, other.order, key=len),
            spellings={
                role: own | other.spellings.get(role, own) for role, own in self.spellings.items()
            },
        )

    @cached_property
    def counts(self) -> Counts:
        return self.parts[0] if len(self.parts) == 1 else _merged(self.parts)


def coded_columns(batch: Batch, kind: ScoreKind | None) -> dict[str, Coded]:
    columns = batch.coded
    if batch.pred is None and batch.scores is not None:
        columns["top"] = highest(batch.scores, kind)
    return columns


def highest(scores: Floats, kind: ScoreKind | None) -> Coded:
    """The column of each row's highest score; ties go to the first, and NaN is no answer."""
    width = max(scores.shape[1], 2)
    codes = np.empty(len(scores), code_type(width))

    def choose(part: slice) -> None:
        values = scores[part]
        is_single = values.shape[1] == 1
        codes[part] = (
            values[:, 0] > EVEN_ODDS.get(kind or "", 0.5) if is_single else top_columns(values)
        )
        if np.isnan(values.min(initial=0)):
            codes[part][np.isnan(values).any(axis=1)] = width

    threaded(choose, spans(len(scores), (1 << 17) // width), scores.size)
    return Coded(codes, [*range(width), None])


def _spellings(batch: Batch, options: Options) -> dict[str, frozenset[Label]]:
    if isinstance(batch.truth.values, LabelSets):
        return {}
    columns = {"truth": batch.truth, "pred": batch.pred}
    if options.extracts and (pred := batch.pred) is not None:
        # A long answer cannot be a class name, and would only use memory.
        short = [x if len(str(x)) <= _LONGEST_SPELLING else None for x in pred.values]
        columns["pred"] = Coded(pred.codes, short)
    return {role: frozenset(each.used()) for role, each in columns.items() if each is not None}


def _merged(parts: Sequence[Counts]) -> Counts:
    pairs = [(part.cells, part.labels) for part in parts]
    return Counts.merged(pairs, has_free_text=parts[0].has_free_text)


_Merged = tuple[list[Ints], Sequence[Label | None]]


def _merged_labels(parts: Sequence[tuple[Ints, Any]]) -> _Merged:
    index: dict[Label | None, int] = {}
    keys: list[Ints] = []
    for key, labels in parts:
        codes = np.zeros(len(labels), np.intp)
        (used,) = np.bincount(key).nonzero()
        codes[used] = [index.setdefault(labels[code], len(index)) for code in used.tolist()]
        keys.append(codes[key])
    return keys, list(index)


def _merged_sets(parts: Sequence[tuple[Ints, Any]]) -> _Merged:
    used = [sets.only(np.bincount(key, minlength=len(sets)) > 0) for key, sets in parts]
    united, codes = LabelSets.united([sets for sets, _ in used])
    return [
        new[old][key] for new, (_, old), (key, _) in zip(codes, used, parts, strict=True)
    ], united


# Whether ids repeat, from a sample of bounded size that holds every copy of the ids in it.


_MOST_HELD = 1 << 20
_LARGEST = (1 << 64) - 1


@dataclass
class IdSample:
    """The ids with hashes in the lowest 1 / `step` of the range: Wegman's adaptive sampling."""

    column: str
    step: int = 1
    _parts: list[Array] = field(default_factory=list)

    def add(self, ids: Any, kept: Mask | None) -> None:
        hashes, is_present = id_hashes(ids)
        is_sampled = is_present & (hashes <= _LARGEST // self.step)
        self._parts.append(hashes[is_sampled if kept is None else is_sampled & kept])
        while sum(map(len, self._parts)) > _MOST_HELD and self.step < 1 << 32:
            self.step *= 4
            self._parts = [part[part <= _LARGEST // self.step] for part in self._parts]

    def repeats(self) -> tuple[int, int, Array]:
        """The numbers of sampled rows and of distinct ids, and the hashes that repeat."""
        hashes = np.sort(np.concatenate(self._parts))
        again = hashes[1:][hashes[1:] == hashes[:-1]]
        return len(hashes), len(hashes) - len(again), np.unique(again)


def id_hashes(ids: Any) -> tuple[Array, Mask]:
    """A hash for each row, and which rows have an id."""
    import polars as pl

    is_arrow = library_of(ids) == "pandas" and getattr(ids.dtype, "storage", None) == "pyarrow"
    column = pl.Series(ids) if is_arrow else as_series("id", ids)
    if column.dtype.is_nested() or column.dtype == pl.Object:
        return np.zeros(len(column), np.uint64), np.zeros(len(column), bool)
    is_present = (column.fill_nan(None) if column.dtype.is_float() else column).is_not_null()
    return column.hash().to_numpy(), is_present.to_numpy()
