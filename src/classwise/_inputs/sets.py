"""The sets of labels that multi-label rows have. Rows and cells hold their codes."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, chain
from typing import Any

import numpy as np

from classwise._common.arrays import Ints, Mask, code_type, renumbered
from classwise._inputs.coding import Coded
from classwise._inputs.labels import Label

# So many labels fit the bits of a positive integer.
MOST_BITS = 62


@dataclass(frozen=True, eq=False)
class LabelSets(Sequence[Any]):
    """Each item is a frozenset, but the last is None: a missing label, or no answer."""

    # A SciPy CSR array of booleans, with a row for each item and a column for each label.
    matrix: Any
    labels: tuple[Label, ...]

    @classmethod
    def of(cls, starts: Ints, columns: Ints, labels: Sequence[Label]) -> "LabelSets":
        """From the columns that are marked, and where each set's start and the last one's end."""
        from scipy.sparse import csr_array

        narrow = np.int32 if len(columns) < 1 << 31 else np.int64
        places = columns.astype(narrow, copy=False), np.append(starts, starts[-1]).astype(narrow)
        matrix = csr_array((np.ones(len(columns), bool), *places), (len(starts), len(labels)))
        matrix.sort_indices()
        return cls(matrix, tuple(labels))

    @classmethod
    def united(cls, parts: Sequence["LabelSets"]) -> tuple["LabelSets", list[Ints]]:
        """The distinct sets of some parts, and for each part the new codes of its items."""
        from scipy.sparse import vstack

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
        return cls(matrix, tuple(labels)), np.split(codes, np.cumsum([*map(len, parts)])[:-1])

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
    def members(self) -> list[Label]:
        """The labels that some set has."""
        is_member = np.zeros(len(self.labels), bool)
        is_member[self.matrix.indices] = True
        return [self.labels[at] for at in np.flatnonzero(is_member).tolist()]

    def name(self, code: int) -> str | None:
        return None if code == self.no_answer else " | ".join(map(str, self._labels_of(code)))

    def marks(self, codes: Ints, classes: Sequence[int]) -> Mask:
        """For each of some sets, whether it holds each of some classes."""
        return np.asarray(self.matrix[:, list(classes)][codes].toarray())

    def only(self, is_kept: Mask) -> tuple["LabelSets", Ints]:
        """Some of the sets, and the new codes of those. None always stays."""
        is_kept = np.append(is_kept[: self.no_answer], True)
        kept = self if is_kept.all() else replace(self, matrix=self.matrix[is_kept])
        return kept, is_kept.cumsum() - 1

    def over(self, labels: Sequence[Label], places: Mapping[Any, int]) -> "LabelSets":
        """With each label at its place among others. Two may share one, and one without is lost."""
        at = np.array([places.get(label, -1) for label in self.labels], np.intp)
        if np.array_equal(at, np.arange(len(labels))):
            is_same = all(x is y for x, y in zip(labels, self.labels, strict=True))
            return self if is_same else replace(self, labels=tuple(labels))
        moves = self.of(np.append(0, (at >= 0).cumsum()), at[at >= 0], labels).matrix[:-1]
        matrix = self.matrix @ moves
        matrix.sort_indices()
        return LabelSets(matrix, tuple(labels))

    def respelled(self, labels: Sequence[Label | None]) -> "LabelSets":
        """With a new spelling for each label, or None to leave it out."""
        place = {x: at for at, x in enumerate(dict.fromkeys(x for x in labels if x is not None))}
        pairs = zip(self.labels, labels, strict=True)
        return self.over([*place], {old: place[new] for old, new in pairs if new is not None})

    def find(self, others: "LabelSets", absent: int) -> Ints:
        """Among sets that were `united`, the codes of others that are over the same labels."""
        codes = self.keys.searchsorted(others.keys)
        return np.append(
            np.where(np.append(self.keys, -1)[codes] == others.keys, codes, absent), absent
        )

    def _labels_of(self, code: int) -> list[Label]:
        start, end = self.matrix.indptr[code : code + 2]
        return [self.labels[at] for at in self.matrix.indices[start:end].tolist()]

    @cached_property
    def keys(self) -> Ints:
        """A number for each set: its bits or else, for many labels, a Zobrist hash of 63 bits."""
        size = len(self.labels)
        if size <= MOST_BITS:
            return np.asarray(self.matrix @ (1 << np.arange(size, dtype=np.int64)))[:-1]
        terms = np.random.default_rng(0).integers(1 << 64, size=size, dtype=np.uint64)
        return np.asarray((self.matrix @ terms)[:-1] >> np.uint64(1), np.int64)


def coded_as_sets(codes: Ints, sets: Sequence[Collection[Label] | None]) -> Coded:
    """From codes that index Python's collections, in which None is a missing label."""
    place: dict[Label, int] = {}
    columns = [place.setdefault(x, len(place)) for each in sets for x in each or ()]
    starts = np.cumsum([0, *(len(each or ()) for each in sets)])
    is_missing = np.array([each is None for each in sets], bool)
    table = np.where(is_missing, len(sets), np.arange(len(sets))).astype(code_type(len(sets)))
    return Coded(table[codes], LabelSets.of(starts, np.array(columns, np.intp), [*place]))


def members_of(column: Coded) -> list[Label]:
    assert isinstance(column.values, LabelSets)
    return column.values.members
