"""Rows that can be iterated again, wherever they live, to compute mergeable summaries."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Generic, TypeVar

import numpy as np

from classwise._common.arrays import Ints, threaded
from classwise._tally.rows.coded import Pair, Rows

Part = TypeVar("Part")
Other = TypeVar("Other")
_Grouped = TypeVar("_Grouped", Rows, Pair)
Summary = TypeVar("Summary")

# Makes a summary that merges with `+` from one batch, which may be empty. It must pickle, and it
# is remembered by equality: use a module's function, a frozen dataclass, or an object that is kept.
Summariser = Callable[[Part], Summary]


class Source(Generic[Part]):
    """A source of `Rows` or `Pair`s, which computes each summary once and caches it."""

    def __init__(self) -> None:
        self._gathered: dict[Hashable, Any] = {}
        self._expected: list[Summariser[Part, Any]] = []

    @property
    def held(self) -> Part | None:
        """All the rows as one batch, or None when they are too large to hold."""
        return None

    @property
    def whole(self) -> "Source[Part]":
        """The source that this is one group of. Groups share its thresholds, and so one pass."""
        return self

    @property
    def alone(self) -> "Source[Part]":
        """The same rows, for summaries that would be of no use to the other groups."""
        return self

    def expect(self, *summarisers: Summariser[Part, Any]) -> None:
        """Schedule these summaries for the next pass over the rows."""
        self._expected += summarisers

    def summary(self, summarise: Summariser[Part, Summary]) -> Summary:
        self.gather(summarise)
        summary: Summary = self._gathered[summarise]
        return summary

    def gather(self, *summarisers: Summariser[Part, Any]) -> None:
        """Work out several summaries in one pass, for `summary` to return."""
        if any(each not in self._gathered for each in summarisers):
            asked, self._expected = dict.fromkeys([*summarisers, *self._expected]), []
            wanted, held = [each for each in asked if each not in self._gathered], self.held
            summaries = self._fold(wanted) if held is None else _side_by_side(wanted, held)
            self._gathered.update(zip(wanted, summaries, strict=True))

    def _fold(self, summarisers: Sequence[Summariser[Part, Any]]) -> Sequence[Any]:
        """Each summary, added up over the batches in one pass, where the rows are not held."""
        raise NotImplementedError


class Held(Source[Part]):
    """Rows in memory, which are put together when first needed."""

    def __init__(self, make: Callable[[], Part]) -> None:
        super().__init__()
        self._make = make

    @cached_property
    def held(self) -> Part:
        return self._make()


class Streamed(Source[Part]):
    """Rows that are read afresh, a batch at a time. `fold` adds up a summary over the batches."""

    def __init__(self, fold: Callable[[Summariser[Part, Any]], Any]) -> None:
        super().__init__()
        self._fold_one = fold

    def _fold(self, summarisers: Sequence[Summariser[Part, Any]]) -> Sequence[Any]:
        summaries: _Keyed = self._fold_one(_Together(tuple(summarisers)))
        return list(summaries.parts.values())


class Mapped(Source[Part]):
    """Another source's batches, each changed in the same way."""

    def __init__(self, parent: Source[Other], change: Callable[[Other], Part]) -> None:
        super().__init__()
        self._parent, self._change = parent, change

    @cached_property
    def held(self) -> Part | None:
        held = self._parent.held
        return None if held is None else self._change(held)

    @cached_property
    def whole(self) -> Source[Part]:
        whole = self._parent.whole
        return self if whole is self._parent else Mapped(whole, self._change)

    def expect(self, *summarisers: Summariser[Part, Any]) -> None:
        self._parent.expect(*(_After(self._change, each) for each in summarisers))

    def _fold(self, summarisers: Sequence[Summariser[Part, Any]]) -> Sequence[Any]:
        return _gathered(self._parent, [_After(self._change, each) for each in summarisers])


class Group(Source[_Grouped]):
    """The rows of one group. All groups of a source get a summary in the same pass."""

    def __init__(self, whole: Source[_Grouped], code: int) -> None:
        super().__init__()
        self._whole: Source[_Grouped] = whole
        self._code = code

    @property
    def whole(self) -> Source[_Grouped]:
        return self._whole

    @cached_property
    def alone(self) -> Source[_Grouped]:
        return self if self.held is not None else Mapped(self._whole, partial(_only, self._code))

    @cached_property
    def held(self) -> _Grouped | None:
        held = self._whole.held
        return None if held is None else held[self._whole.summary(_places)[self._code]]

    def _fold(self, summarisers: Sequence[Summariser[_Grouped, Any]]) -> Sequence[Any]:
        by_group = _gathered(self._whole, [_ByGroup(each) for each in summarisers])
        return [summaries.parts[self._code] for summaries in by_group]


def split_by(codes: Ints) -> Iterator[tuple[int, Ints]]:
    """Each code that occurs, with the places where it does."""
    order = np.argsort(codes, kind="stable")
    for places in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
        if len(places):
            yield int(codes[places[0]]), places


def _side_by_side(summarisers: Sequence[Summariser[Part, Any]], held: Part) -> list[Any]:
    size = held.scores.values.size if isinstance(held, Rows) and held.scores else 0
    return threaded(lambda summarise: summarise(held), summarisers, size)


def _only(code: int, rows: _Grouped) -> _Grouped:
    return rows[rows.group == code]


def _places(rows: Rows | Pair) -> dict[int, Ints]:
    return {} if rows.group is None else dict(split_by(rows.group))


def _gathered(source: Source[Part], summarisers: Sequence[Summariser[Part, Any]]) -> list[Any]:
    source.gather(*summarisers)
    return [source.summary(each) for each in summarisers]


@dataclass(frozen=True)
class _Keyed:
    parts: dict[int, Any]

    def __add__(self, other: "_Keyed") -> "_Keyed":
        shared = self.parts.keys() & other.parts.keys()
        return _Keyed(
            self.parts | other.parts | {k: self.parts[k] + other.parts[k] for k in shared}
        )


@dataclass(frozen=True)
class _Together:
    summarisers: tuple[Summariser[Any, Any], ...]

    def __call__(self, batch: Any) -> _Keyed:
        return _Keyed({i: summarise(batch) for i, summarise in enumerate(self.summarisers)})


@dataclass(frozen=True)
class _After:
    change: Callable[[Any], Any]
    summarise: Summariser[Any, Any]

    def __call__(self, batch: Any) -> Any:
        return self.summarise(self.change(batch))


@dataclass(frozen=True)
class _ByGroup:
    summarise: Summariser[Any, Any]

    def __call__(self, rows: Rows | Pair) -> _Keyed:
        return _Keyed({code: self.summarise(rows[at]) for code, at in _places(rows).items()})
