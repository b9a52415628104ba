"""The sets of labels that multi-label rows have. Rows and cells hold their codes."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, chain
from typing import Any

import numpy as np

from classwise._common.arrays import Ints, Mask, code_type, renumbered, spans, threaded
from classwise._inputs.coding import Coded
from classwise._inputs.labels import Label

# So many labels fit the bits of a positive integer.
MOST_BITS = 62
# The labels of so many rows stay in the processor's cache.
_CACHED_ROWS = 1 << 15


@dataclass(frozen=True, eq=False)
class LabelSets(Sequence[Any]):
    """Distinct label sets. Each item is a frozenset, but the last is None for a missing one."""

    # A SciPy CSR array of booleans, with a row for each item and a column for each label.
    matrix: Any
    labels: tuple[Label, ...]
    # Like `matrix`, for the labels of which it is not known whether a set has them. None if all
    # are known.
    unknown: Any = None

    def __post_init__(self) -> None:
        if self.unknown is not None and not self.unknown.nnz:
            object.__setattr__(self, "unknown", None)

    @classmethod
    def of(cls, starts: Ints, columns: Ints, labels: Sequence[Label]) -> "LabelSets":
        """Build the sets from the CSR `indptr` and `indices` of their indicator matrix."""
        from scipy.sparse import csr_array

        narrow = np.int32 if len(columns) < 1 << 31 else np.int64
        places = columns.astype(narrow, copy=False), np.append(starts, starts[-1]).astype(narrow)
        matrix = csr_array((np.ones(len(columns), bool), *places), (len(starts), len(labels)))
        matrix.sort_indices()
        return cls(matrix, tuple(labels))

    @classmethod
    def united(cls, parts: Sequence["LabelSets"]) -> tuple["LabelSets", list[Ints]]:
        """The distinct sets of some parts, and for each part the new codes of its items."""
        from scipy.sparse import csr_array, vstack

        labels = [*dict.fromkeys(chain.from_iterable(x.labels for x in parts))]
        place: dict[Any, int] = {label: at for at, label in enumerate(labels)}
        parts = [x.over(labels, place) for x in parts]
        keys, codes = renumbered(np.concatenate([x.keys for x in parts]))
        ends = [*accumulate(len(x) - 1 for x in parts)]
        codes = np.insert(codes, ends, len(keys))
        if len(parts) == 1 and np.array_equal(keys, parts[0].keys):
            return parts[0], [codes]
        example = np.empty(len(keys) + 1, np.intp)
        example[codes] = np.arange(len(codes))
        matrix = vstack([x.matrix for x in parts], "csr")[example]
        unknown = None
        if any(x.unknown is not None for x in parts):
            each = [
                csr_array(x.matrix.shape, dtype=bool) if x.unknown is None else x.unknown
                for x in parts
            ]
            unknown = vstack(each, "csr")[example]
        sets = cls(matrix, tuple(labels), unknown)
        return sets, np.split(codes, np.cumsum([*map(len, parts)])[:-1])

    def __len__(self) -> int:
        return int(self.matrix.shape[0])

    def __getitem__(self, code: Any) -> Any:
        if (code := range(len(self))[code]) == self.no_answer:
            return None
        return frozenset(self._labels_of(code))

    @property
    def no_answer(self) -> int:
        return len(self) - 1

    @cached_property
    def sizes(self) -> Ints:
        return np.asarray(np.diff(self.matrix.indptr))

    @cached_property
    def unknown_sizes(self) -> Ints:
        return np.zeros_like(self.sizes) if self.unknown is None else np.diff(self.unknown.indptr)

    @cached_property
    def unknown_sets(self) -> "LabelSets | None":
        """For each item, the set of its unknown labels."""
        return None if self.unknown is None else LabelSets(self.unknown, self.labels)

    @cached_property
    def members(self) -> list[Label]:
        """The labels that some set has, or may have."""
        is_member = np.zeros(len(self.labels), bool)
        is_member[self.matrix.indices] = True
        if self.unknown is not None:
            is_member[self.unknown.indices] = True
        return [self.labels[at] for at in np.flatnonzero(is_member).tolist()]

    def name(self, code: int) -> str | None:
        if code == self.no_answer:
            return None
        name = " | ".join(map(str, self._labels_of(code)))
        if self.unknown_sets is not None and self.unknown_sizes[code]:
            return f"{name} (left out: {self.unknown_sets.name(code)})".lstrip()
        return name

    def marks(self, codes: Ints, classes: Sequence[int]) -> Mask:
        """For each of some sets, whether it holds each of some classes."""
        return np.asarray(self.matrix[:, list(classes)][codes].toarray())

    def unknown_marks(self, codes: Ints, classes: Sequence[int]) -> Mask | None:
        """Like `marks`, for the unknown labels."""
        return None if self.unknown_sets is None else self.unknown_sets.marks(codes, classes)

    def including_known_parts(self, actual: Ints, predicted: Ints) -> tuple["LabelSets", Ints]:
        """Add the sets that `known_parts` gives for some rows. Also gives the items' new codes."""
        if self.unknown is None:
            return self, np.arange(len(self))
        sets, (codes, _) = self.united([self, self._known_parts(actual, predicted)[1]])
        return sets, codes

    def known_parts(self, actual: Ints, predicted: Ints) -> Ints:
        """Mask each predicted set by its row's unknown labels, so that equal codes are a match."""
        if self.unknown is None:
            return predicted
        rows, parts = self._known_parts(actual, predicted)
        codes = predicted.copy()
        codes[rows] = self.find(parts, self.no_answer)[:-1]
        return codes

    def _known_parts(self, actual: Ints, predicted: Ints) -> tuple[Ints, "LabelSets"]:
        rows = np.flatnonzero((self.unknown_sizes[actual] > 0) & (predicted != self.no_answer))
        unknown = self.unknown[np.append(actual[rows], self.no_answer)]
        given = self.matrix[np.append(predicted[rows], self.no_answer)]
        return rows, LabelSets(given > unknown, self.labels, unknown)

    def only(self, is_kept: Mask) -> tuple["LabelSets", Ints]:
        """Some of the sets, and the new codes of those. None always stays."""
        is_kept = np.append(is_kept[: self.no_answer], True)
        if is_kept.all():
            return self, np.arange(len(self))
        unknown = None if self.unknown is None else self.unknown[is_kept]
        return LabelSets(self.matrix[is_kept], self.labels, unknown), is_kept.cumsum() - 1

    def over(self, labels: Sequence[Label], places: Mapping[Any, int]) -> "LabelSets":
        """Re-index the sets over other `labels`. Labels may merge, or be absent from `places`."""
        at = np.array([places.get(label, -1) for label in self.labels], np.intp)
        if np.array_equal(at, np.arange(len(labels))):
            is_same = all(x is y for x, y in zip(labels, self.labels, strict=True))
            return self if is_same else replace(self, labels=tuple(labels))
        moves = self.of(np.append(0, (at >= 0).cumsum()), at[at >= 0], labels).matrix[:-1]
        matrix = self.matrix @ moves
        matrix.sort_indices()
        if self.unknown is None:
            return LabelSets(matrix, tuple(labels))
        # Where two labels become one, a set that has either is known to have it.
        return LabelSets(matrix, tuple(labels), (self.unknown @ moves).sorted_indices() > matrix)

    def respelled(self, labels: Sequence[Label | None]) -> "LabelSets":
        """Rename each label, or leave it out where its new name is None."""
        place = {x: at for at, x in enumerate(dict.fromkeys(x for x in labels if x is not None))}
        pairs = zip(self.labels, labels, strict=True)
        return self.over([*place], {old: place[new] for old, new in pairs if new is not None})

    def find(self, others: "LabelSets", absent: int) -> Ints:
        """The codes of `others` here. These sets must come from `united`, over the same labels."""
        codes = self.keys.searchsorted(others.keys)
        return np.append(
            np.where(np.append(self.keys, -1)[codes] == others.keys, codes, absent), absent
        )

    def _labels_of(self, code: int) -> list[Label]:
        start, end = self.matrix.indptr[code : code + 2]
        return [self.labels[at] for at in self.matrix.indices[start:end].tolist()]

    @cached_property
    def keys(self) -> Ints:
        """A number for each set: its bits or else, for many or unknown labels, a hash."""
        has_few = len(self.labels) <= MOST_BITS
        keys = bits_of(self.matrix)[:-1] if has_few else _hashes(self.matrix, 0)
        return keys if self.unknown is None else keys ^ _hashes(self.unknown, 1)


def bits_of(matrix: Any) -> Ints:
    """For each row of a CSR matrix, the sum of 2 to the power of each stored entry's column."""
    keys = np.empty(matrix.shape[0], np.int64)
    kind = np.uint32 if matrix.shape[1] <= 32 else np.uint64

    def fill(rows: slice) -> None:
        starts = matrix.indptr[rows.start : rows.stop + 1]
        columns = matrix.indices[starts[0] : starts[-1]]
        # The running sum may wrap round, which leaves its differences exact.
        sums = np.zeros(len(columns) + 1, kind)
        np.cumsum(kind(1) << columns.astype(kind), dtype=kind, out=sums[1:])
        keys[rows] = np.diff(sums.take(starts - starts[0]))

    threaded(fill, spans(len(keys), _CACHED_ROWS), matrix.nnz)
    return keys


def _hashes(matrix: Any, seed: int) -> Ints:
    """A Zobrist hash of 63 bits for each row but the last. That of an empty row is 0."""
    terms = np.random.default_rng(seed).integers(1 << 64, size=matrix.shape[1], dtype=np.uint64)
    return np.asarray((matrix @ terms)[:-1] >> np.uint64(1), np.int64)


def coded_as_sets(codes: Ints, sets: Sequence[Collection[Label] | None]) -> Coded:
    """Code a column given as indexes into Python collections, in which None is missing."""
    place: dict[Label, int] = {}
    columns = [place.setdefault(x, len(place)) for each in sets for x in each or ()]
    starts = np.cumsum([0, *(len(each or ()) for each in sets)])
    is_missing = np.array([each is None for each in sets], bool)
    table = np.where(is_missing, len(sets), np.arange(len(sets))).astype(code_type(len(sets)))
    return Coded(table[codes], LabelSets.of(starts, np.array(columns, np.intp), [*place]))


def with_unknown(sets: LabelSets, unknown: LabelSets) -> LabelSets:
    """Attach a set of unknown labels to each item."""
    labels = [*dict.fromkeys((*sets.labels, *unknown.labels))]
    places = {label: at for at, label in enumerate(labels)}
    return replace(sets.over(labels, places), unknown=unknown.over(labels, places).matrix)


def members_of(column: Coded) -> list[Label]:
    assert isinstance(column.values, LabelSets)
    return column.values.members
