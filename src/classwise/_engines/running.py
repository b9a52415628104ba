"""The state of a tally between batches."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from classwise._common.arrays import Ints
from classwise._common.errors import InputError
from classwise._common.words import listed
from classwise._engines.admission import Admitted
from classwise._engines.gathering import counted_batch
from classwise._inputs.arrays import ARRAY_ROLES, ONE_HOT, ONE_IMAGE, array_batch
from classwise._inputs.batch import Batch, Origin
from classwise._inputs.coding import Coded
from classwise._inputs.labels import Label
from classwise._inputs.options import Options
from classwise._tally.census import Census
from classwise._tally.refusals import Places, refuse_bad_rows

# Batches in a chain, latest first, so that adding one does not copy the list of the others.
_Chain = tuple[tuple[Batch, ...], "_Chain"] | None

# Past this many cells, images share clusters at random, which bounds memory. Sums of independent
# images are independent too, so the intervals stay sound while the pools are many.
_MOST_CELLS = 1 << 15
_FEWEST_POOLS = 64
_POOLED = "To bound memory, the images or sequences were dealt at random into larger clusters."
_UNDIVIDED = (
    "Some rows came without their images or sequences, in flat arrays or from an older saved "
    "tally. Each such part counts as one cluster, which widens the intervals."
)


@dataclass(frozen=True)
class Running:
    options: Options
    census: Census | None = None
    origin: Origin = field(default_factory=Origin)
    # The arguments that every batch has.
    roles: tuple[str, ...] = ()
    length: int = 0
    # Only where there are scores or a confidence.
    kept: _Chain = field(default=None, repr=False)
    # How many images or sequences there are, where those are the clusters.
    images: int = 0
    # How many clusters they share, a power of two; 0 while each has its own.
    pools: int = 0
    admitted: Admitted = field(default_factory=Admitted, repr=False)

    def updated(self, given: Mapping[str, Any]) -> "Running":
        batch, origin = array_batch(given, self.options, sequences=self._takes_sequences)
        if not len(batch):
            return self
        origin = replace(origin, index=None)
        batch, census = counted_batch(replace(batch, start=self.length), origin, self.options)
        places = Places(origin, find=partial(_row_of, batch))
        refuse_bad_rows(census.incidents, self.options, places)
        roles = tuple(role for role in ARRAY_ROLES if given.get(role) is not None)
        kept = ((batch,), None) if {"scores", "confidence"} & set(roles) else None
        images = 0 if batch.cluster is None or "cluster" in roles else len(batch.cluster.values)
        total = self._joined(Running(self.options, census, origin, roles, len(batch), kept, images))
        return total._admitting(census, places)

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
        """A plain `Tally()`, from which any sum can start."""
        return self.census is None and self.options == Options()

    @property
    def _takes_sequences(self) -> bool | None:
        """The first arrays of two axes settle whether later ones are sequences or one-hot rows."""
        if self.images:
            return True
        return False if any(ONE_HOT in note for note in self.origin.notes) else None

    def __add__(self, other: "Running") -> "Running":
        total = self._joined(other)
        if self.census is None or other.census is None:
            return total
        return total._admitting(other.census, Places(total.origin))

    def _admitting(self, part: Census, places: Places) -> "Running":
        assert self.census is not None
        admitted = self.admitted.after(part, self.census, self.options, places)
        return replace(self, admitted=admitted)._bounded()

    def _joined(self, other: "Running") -> "Running":
        if self._is_blank or other._is_blank:
            return other if self._is_blank else self
        if self.options != other.options:
            raise InputError("Tallies add up only when they were made with the same options.")
        if self.census is None or other.census is None:
            return other if self.census is None else self
        if self.roles != other.roles:
            raise InputError(
                f"Earlier batches have {listed(self.roles, 9)}, but this one has "
                f"{listed(other.roles, 9)}. Every batch needs the same arguments."
            )
        if self.origin.score_columns != other.origin.score_columns:
            raise InputError("Every batch needs the same score columns, in the same order.")
        if not self.images and not other.images:
            return self._followed_by(other)
        first, second = self._in_images(), other._in_images()
        pools = min(filter(None, (first.pools, second.pools)), default=0)
        if not second.pools:
            second = second._renumbered(lambda numbers: numbers + first.images)
        return first._pooled(pools)._followed_by(second._pooled(pools))

    def _followed_by(self, other: "Running") -> "Running":
        assert self.census is not None
        assert other.census is not None
        notes = dict.fromkeys((*self.origin.notes, *other.origin.notes))
        notes.pop(ONE_IMAGE, None)
        warnings = dict.fromkeys((*self.origin.warnings, *other.origin.warnings))
        later = other.batches()
        return replace(
            self,
            census=self.census + other.census,
            origin=replace(self.origin, notes=tuple(notes), warnings=tuple(warnings)),
            length=self.length + other.length,
            kept=(tuple(later), self.kept) if later else None,
            images=self.images + other.images,
        )

    def _in_images(self) -> "Running":
        if self.images:
            return self
        return replace(self._renumbered(lambda numbers: numbers), images=1)._noting(_UNDIVIDED)

    def _bounded(self) -> "Running":
        """Kept scores take far more memory than the cells do, so then nothing is pooled."""
        running = self
        if self.census and self.pools and self._cells <= 2 * _MOST_CELLS:
            # Pools meet the same cells again and again, so parts that wait would be mostly repeats.
            running = replace(self, census=replace(self.census, parts=(self.census.counts,)))
        while running.images and running.kept is None and running._cells > _MOST_CELLS:
            clusters = running.pools or running.images
            if clusters <= _FEWEST_POOLS:
                break
            running = running._pooled(1 << (clusters - 1).bit_length() - 1)
        return running

    @property
    def _cells(self) -> int:
        return sum(len(part.cells) for part in self.census.parts) if self.census else 0

    def _pooled(self, pools: int) -> "Running":
        if pools == self.pools:
            return self
        dealt = self._renumbered(lambda at: (at if self.pools else _scrambled(at)) % pools)
        return replace(dealt, pools=pools)._noting(_POOLED)

    def _renumbered(self, numbered: Callable[[Ints], Ints]) -> "Running":
        def moved(batch: Batch) -> Batch:
            old = batch.cluster or Coded(np.zeros(len(batch), np.uint8), [0])
            return replace(batch, cluster=Coded(old.codes, numbered(np.array(old.values)).tolist()))

        batches = tuple(map(moved, self.batches() or ()))
        census = self.census and self.census.in_clusters(numbered)
        return replace(self, census=census, kept=(batches, None) if batches else None)

    def _noting(self, note: str) -> "Running":
        notes = tuple(dict.fromkeys((*self.origin.notes, note)))
        return replace(self, origin=replace(self.origin, notes=notes))


def _scrambled(numbers: Ints) -> Ints:
    """A multiply-xorshift hash. Dealing sorted images out in turn would make the pools alike."""
    bits = numbers.astype(np.uint64)
    for _ in range(2):
        bits = bits * np.uint64(0x9E3779B97F4A7C15)
        bits ^= bits >> np.uint64(32)
    return (bits >> np.uint64(1)).astype(np.int64)


def _row_of(batch: Batch, role: str, label: Label) -> int | None:
    column: Coded = getattr(batch, role)
    rows = column.rows_where([each == label for each in column.values])
    return None if rows is None else (batch.start or 0) + int(rows.argmax()) + 1
