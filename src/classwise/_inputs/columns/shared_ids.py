"""Find the column that identifies the rows of two tables."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from classwise._common.arrays import Array, Ints
from classwise._common.errors import InputError, option
from classwise._common.words import quoted
from classwise._inputs.columns.names import ID, RECOGNISED, ROW_IDS, as_written, name_key
from classwise._inputs.columns.preview import Preview
from classwise._inputs.ids import id_keys
from classwise._inputs.tables.base import Table
from classwise._inputs.tables.memory import as_series

_ID_NAME = re.compile(r".*(id|filename|path)|file|fname|image|img|imagename|key|idx|url")
# Each call of a model gets a new one, so two files need share none.
_CALL_ID = re.compile(
    r"(request|response|prediction|completion|generation|inference|trace|span|call|run|job)(uu)?id"
)
# With fewer rows, a column of any kind may have no repeats.
_FEWEST_ROWS = 20


def shared_id(
    first: Table, ours: Sequence[str], second: Table, theirs: Sequence[str]
) -> tuple[str, str] | None:
    """The id column's name in each table, among `ours` and `theirs`. None pairs by position."""
    others = {name_key(name): name for name in theirs if as_written(name)}
    shared = {
        key: _Shared(_Column(first, name), _Column(second, others[key]))
        for name in ours
        if (key := name_key(name)) in others and (key == ID or key not in RECOGNISED)
    }
    plain = shared.pop(ID, None)
    named = [x for key, x in shared.items() if key in ROW_IDS or _ID_NAME.fullmatch(key)]
    named = [x for x in named if x.may_be_ids]
    if plain is not None:
        # An `id` that only numbers each file's rows cannot overrule another id.
        for each in named if named and plain.is_counter else ():
            if each.is_unique and not each.agrees_with(plain):
                raise _disagreement(plain, each)
        return plain.names
    found = [x for x in named if x.is_unique and (x.is_mostly_shared or not x.is_per_call)]
    if all(x.is_counter or not x.is_mostly_shared for x in found):
        found += [x for x in shared.values() if x not in named and x.identifies_by_values]
    found = [x for x in found if x.is_mostly_shared] or found
    found = [x for x in found if not x.is_counter] or found
    if not found:
        for each in named:
            each.refuse_other_order()
        return None
    best = max(found, key=lambda each: np.count_nonzero(each.matches >= 0))
    for each in found:
        if not each.agrees_with(best):
            raise _disagreement(best, each)
    return best.names


@dataclass(eq=False)
class _Column:
    table: Table
    name: str

    @cached_property
    def may_be_ids(self) -> bool:
        preview = Preview(self.table, [self.name])
        return not (preview.is_list(self.name) or preview.has_fractions(self.name))

    @cached_property
    def starts_unique(self) -> bool:
        head = as_series(self.name, self.table.head()[self.name])
        return len(head) >= _FEWEST_ROWS and head.n_unique() == len(head)

    @cached_property
    def hashes(self) -> Array:
        """The hash of each row's id, with 0 for a blank. Hashes take less memory than ids."""
        parts = [np.zeros(0, np.uint64)]
        for frame in self.table.frames([self.name]):
            keys = id_keys(as_series(self.name, frame[self.name]), self.table.name).fill_null("")
            parts.append(keys.hash().to_numpy() * (keys != "").to_numpy())
        return np.concatenate(parts)

    @cached_property
    def ordered(self) -> Array:
        return np.sort(self.hashes)

    @property
    def is_unique(self) -> bool:
        return bool(self.ordered.all() and np.diff(self.ordered).all())

    def counting(self, start: int) -> Array:
        """The hashes that row numbers would have."""
        numbers = as_series("", np.arange(start, start + len(self.hashes)))
        return np.asarray(id_keys(numbers, "").hash().to_numpy())


@dataclass(eq=False)
class _Shared:
    ours: _Column
    theirs: _Column

    @property
    def names(self) -> tuple[str, str]:
        return self.ours.name, self.theirs.name

    @property
    def may_be_ids(self) -> bool:
        return self.ours.may_be_ids and self.theirs.may_be_ids

    @property
    def is_unique(self) -> bool:
        return self.ours.is_unique and self.theirs.is_unique

    @property
    def is_per_call(self) -> bool:
        return bool(_CALL_ID.fullmatch(name_key(self.ours.name)))

    @cached_property
    def is_counter(self) -> bool:
        """Whether it numbers the rows of each table in order."""
        return all(
            any(np.array_equal(side.hashes, side.counting(start)) for start in (0, 1))
            for side in (self.ours, self.theirs)
        )

    @cached_property
    def matches(self) -> Ints:
        return matching_rows(self.ours.hashes, self.theirs.hashes)

    @property
    def is_mostly_shared(self) -> bool:
        fewest = min(len(self.ours.hashes), len(self.theirs.hashes))
        return bool(2 * np.count_nonzero(self.matches >= 0) >= fewest)

    @property
    def identifies_by_values(self) -> bool:
        """Whatever its name, both tables have the same distinct values in another order."""
        sides = self.ours, self.theirs
        if any(len(x.table.columns) < 2 or x.name in x.table.index_levels for x in sides):
            return False
        if not (self.may_be_ids and all(x.starts_unique for x in sides) and self.is_unique):
            return False
        # A rank has the same values in both tables too.
        ranks = (np.sort(self.ours.counting(start)) for start in (0, 1))
        return self._is_reordered and not any(np.array_equal(self.ours.ordered, x) for x in ranks)

    @property
    def _is_reordered(self) -> bool:
        is_same = np.array_equal(self.ours.hashes, self.theirs.hashes)
        return not is_same and np.array_equal(self.ours.ordered, self.theirs.ordered)

    def agrees_with(self, other: "_Shared") -> bool:
        both = (self.matches >= 0) & (other.matches >= 0)
        return bool((self.matches == other.matches)[both].all())

    def refuse_other_order(self) -> None:
        """Refuse ids that repeat, and so cannot pair the rows, if they show different orders."""
        is_varied = len(np.unique(self.ours.ordered)) >= _FEWEST_ROWS
        if is_varied and self._is_reordered:
            raise InputError(
                f"Column {quoted(self.ours.name)} shows that {self.ours.table.name} and "
                f"{self.theirs.table.name} have their rows in different orders. It has repeats or "
                "blanks, so it cannot pair them.\nPut both in the same order, or name a column of "
                f"unique ids with {option('id', 'NAME')}."
            )


def matching_rows(ours: Array, theirs: Array) -> Ints:
    """For each of our keys, its row among theirs, or -1."""
    if not len(theirs):
        return np.full(len(ours), -1)
    order = np.argsort(theirs)
    rows = order[np.minimum(theirs[order].searchsorted(ours), len(theirs) - 1)]
    return np.where(theirs[rows] == ours, rows, -1)


def _disagreement(one: _Shared, other: _Shared) -> InputError:
    return InputError(
        f"Columns {quoted(one.ours.name)} and {quoted(other.ours.name)} pair the rows of "
        f"{one.ours.table.name} and {one.theirs.table.name} in different ways.\n"
        f"Choose one with {option('id', 'NAME')}."
    )
