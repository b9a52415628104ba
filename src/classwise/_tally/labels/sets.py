"""The distinct sets of classes that multi-label rows have. Rows and cells hold their codes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from classwise._common.arrays import Ints, Mask
from classwise._inputs.labels import Label


@dataclass(frozen=True)
class LabelSets:
    members: tuple[frozenset[Label], ...]
    # The classes, in the order of their codes.
    labels: tuple[Label, ...]

    @cached_property
    def sizes(self) -> Ints:
        """The code after the last set stands for no answer, which has no class."""
        return np.array([*map(len, self.members), 0])

    def pairs(self, codes: Ints) -> tuple[Ints, Ints]:
        """Each class of each of some sets: its place among the sets, and its code. In order."""
        sizes = self.sizes[codes]
        place = np.repeat(np.arange(len(codes)), sizes)
        starts = self._starts[codes] - (sizes.cumsum() - sizes)
        return place, self._classes[np.arange(len(place)) + starts[place]]

    def marks(self, codes: Ints, classes: Sequence[int]) -> Mask:
        """For each of some sets, whether it holds each of some classes."""
        column = np.full(len(self.labels), -1)
        column[list(classes)] = np.arange(len(classes))
        place, code = self.pairs(codes)
        marks = np.zeros((len(codes), len(classes)), bool)
        marks[place[column[code] >= 0], column[code][column[code] >= 0]] = True
        return marks

    def name(self, code: int) -> str | None:
        if code == len(self.members):
            return None
        start = self._starts[code]
        return " | ".join(
            str(self.labels[x]) for x in self._classes[start : start + self.sizes[code]]
        )

    @cached_property
    def _starts(self) -> Ints:
        return np.asarray(self.sizes.cumsum() - self.sizes)

    @cached_property
    def _classes(self) -> Ints:
        """The codes of each set's classes, laid end to end."""
        code, size = {label: at for at, label in enumerate(self.labels)}, len(self.labels)
        codes = np.fromiter(map(code.__getitem__, chain.from_iterable(self.members)), np.intp)
        owner = np.repeat(np.arange(len(self.sizes)), self.sizes)
        return np.asarray(np.sort(owner * size + codes) % max(size, 1))
