"""The state of a tally between batches."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Any

from classwise._common.errors import InputError
from classwise._common.words import listed
from classwise._engines.gathering import counted_batch
from classwise._inputs.arrays import ARRAY_ROLES, array_batch
from classwise._inputs.batch import Batch, Origin
from classwise._inputs.options import Options
from classwise._tally.census import Census
from classwise._tally.refusals import Places, refuse_bad_rows

# Batches in a chain, latest first, so that adding one does not copy the list of the others.
_Chain = tuple[tuple[Batch, ...], "_Chain"] | None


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

    def updated(self, given: Mapping[str, Any]) -> "Running":
        batch, origin = array_batch(given, self.options, any_shape=True)
        if not len(batch):
            return self
        batch, census = counted_batch(replace(batch, start=self.length), origin, self.options)
        refuse_bad_rows(census.incidents, self.options, Places(origin))
        roles = tuple(role for role in ARRAY_ROLES if given.get(role) is not None)
        kept = ((batch,), None) if {"scores", "confidence"} & set(roles) else None
        return self + Running(self.options, census, origin, roles, len(batch), kept)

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

    def __add__(self, other: "Running") -> "Running":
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
        later = other.batches()
        return replace(
            self,
            census=self.census + other.census,
            length=self.length + other.length,
            kept=(tuple(later), self.kept) if later else None,
        )
