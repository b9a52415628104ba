"""Two models' predictions on the same rows, counted jointly."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

from classwise._common.errors import InputError
from classwise._common.words import quoted
from classwise._inputs.arrays import is_shuffled
from classwise._inputs.tables.base import Frame, total
from classwise._tally.counts.confusion import Cells, PairedConfusion, count_cells, ungrouped
from classwise._tally.labels.classes import Classes, united
from classwise._tally.pairs.alignment import (
    NamedReader,
    OutOfOrderError,
    Unmatched,
    checked_by_id,
    joined,
    side_by_side,
    with_shared_ids,
)
from classwise._tally.pairs.matching import Half, Matcher, Recoding, filled
from classwise._tally.population import shared_population
from classwise._tally.predictions import Predictions
from classwise._tally.rows.coded import Pair, stacked
from classwise._tally.rows.reader import Piece, RowMaker, in_chunks, values_in
from classwise._tally.rows.source import Group, Held, Mapped, Source, Streamed, Summariser, split_by

# The key of the baseline's groups, where the candidate has its own.
_OLD_GROUP = "old group"


@dataclass(frozen=True)
class Paired:
    """Two models with the same classes, on the rows that both kept."""

    baseline: Predictions
    candidate: Predictions
    confusion: PairedConfusion
    source: Source[Pair]
    # The cells of `confusion`, also keyed by group. The candidate's groups take precedence.
    cells: Cells
    group_names: tuple[str, ...]
    # The baseline's groups, where both sides have some.
    old_group_names: tuple[str, ...] = ()
    by_position: bool = False

    @classmethod
    def of(
        cls,
        source: Source[Pair],
        baseline: Predictions,
        candidate: Predictions,
        classes: Classes,
        cells: Cells | None = None,
    ) -> "Paired":
        """Count the pairs of `source`, which are coded by `classes`."""
        baseline.refuse_too_many_groups()
        candidate.refuse_too_many_groups()
        cells = source.summary(count_pairs) if cells is None else cells
        if not len(cells):
            raise InputError("The two models have no rows in common.")
        grouped, names = cells, candidate.group_names or baseline.group_names
        names = names if "group" in cells.keys else ()
        if names:
            cells = cells.over(*(key for key in cells.keys if key not in ("group", _OLD_GROUP)))
        confusion = PairedConfusion(cells, len(classes), baseline.weighted, classes.confusion)

        def side(own: Predictions, name: str) -> Predictions:
            split: Cells = getattr(confusion, name).cells
            return replace(
                own,
                classes=classes,
                cells=split.regrouped(split.keys),
                weighted=baseline.weighted,
                scoring=own.scoring and Recoding.of(own.classes, classes).scoring(own.scoring),
                group_names=(),
                source=Mapped(source, attrgetter(name)),
                reader=None,
            )

        return cls(
            side(baseline, "baseline"),
            side(candidate, "candidate"),
            confusion,
            source,
            grouped,
            names,
            baseline.group_names if _OLD_GROUP in grouped.keys else (),
        )

    def groups(self) -> dict[str, "Paired"]:
        """The candidate's groups, and then those of the baseline's that hold other rows.

        A fall in one of the baseline's groups would otherwise hide behind a new grouping.
        """
        found = self._split("group", self.source, dict(enumerate(self.group_names)))
        if old := self.regrouped():
            names = {code: f"{x} (baseline's)" if x in found else x for code, x in old.items()}
            found |= self._split(_OLD_GROUP, Mapped(self.source, _in_old_groups), names)
        return found

    def regrouped(self) -> dict[int, str]:
        """The baseline's groups whose rows are not just those of one of the candidate's."""
        if not self.old_group_names:
            return {}
        new, old = self.cells.over("group", _OLD_GROUP).keys.values()
        is_same = (np.bincount(new)[new] == 1) & (np.bincount(old)[old] == 1)
        is_same &= new < len(self.group_names)
        codes = np.unique(old[~is_same & (old < len(self.old_group_names))]).tolist()
        return {code: self.old_group_names[code] for code in codes}

    def _split(
        self, key: str, source: Source[Pair], names: Mapping[int, str]
    ) -> dict[str, "Paired"]:
        sides, cells = (self.baseline, self.candidate), ungrouped(self.cells)
        cells = replace(cells, keys={x: own for x, own in cells.keys.items() if x != _OLD_GROUP})
        return {
            names[code]: Paired.of(Group(source, code), *sides, sides[0].classes, cells[at])
            for code, at in (split_by(self.cells.keys[key]) if names else ())
            if code in names
        }


def _in_old_groups(pair: Pair) -> Pair:
    return Pair(pair.baseline, replace(pair.candidate, group=None))


def count_pairs(pair: Pair) -> Cells:
    rows = pair.baseline
    keys = {
        "actual": rows.actual,
        "baseline": rows.predicted,
        "candidate": pair.candidate.predicted,
    }
    group = {} if pair.group is None else {"group": pair.group}
    if rows.group is not None and pair.candidate.group is not None:
        group[_OLD_GROUP] = rows.group
    return count_cells({**keys, **group, **rows.design}, rows.weights)


def pair(
    baseline: Predictions, candidate: Predictions, names: tuple[str, str], missing: Unmatched
) -> Paired:
    population = shared_population(baseline.population, candidate.population, names)
    # The rows that both have stand for the population, so they are weighted once they are paired.
    readers = (each.rows_for("A comparison").reweighted(None) for each in (baseline, candidate))
    first, second = map(NamedReader, names, with_shared_ids(*readers))
    baseline, candidate = _naming_ids(baseline, first), _naming_ids(candidate, second)
    classes = united(baseline.classes, candidate.classes)
    recodings = Recoding.of(baseline.classes, classes), Recoding.of(candidate.classes, classes)
    is_remote = first.reader.is_remote or second.reader.is_remote
    by_id = first.reader.has_ids and second.reader.has_ids and not is_remote
    if not by_id:
        _refuse_shuffled(baseline.input.origin.index, candidate.input.origin.index)
        if first.reader.table and second.reader.table and not is_remote:
            from classwise._inputs.columns.ids import refuse_shuffled_tables

            refuse_shuffled_tables(first.reader.table, second.reader.table)
    matcher = Matcher(classes, names, recodings, by_id, missing in ("drop", "wrong"))
    is_held = first.reader.batches is not None and second.reader.batches is not None
    source: Source[Pair]
    if is_remote:
        source = _of_one_table(first, second, matcher)
    else:
        in_order = _InOrder(first, second, matcher, checks_ids=by_id)
        source = Held(in_order.whole) if is_held else Streamed(in_order.fold)
    try:
        paired = Paired.of(source, baseline, candidate, classes)
    except OutOfOrderError:
        source = Held(partial(_joined, first, second, matcher, missing))
        paired = Paired.of(source, baseline, candidate, classes)
    if population is not None:
        weigh = population.reweighting(paired.cells, classes)
        source, cells = Mapped(source, weigh.pair), weigh.cells(paired.cells)
        paired = Paired.of(source, baseline, candidate, classes, cells)
    return replace(paired, by_position=not (by_id or is_remote))


def _naming_ids(own: Predictions, side: NamedReader) -> Predictions:
    """Record the id column that paired the rows, so that the comparison can name it."""
    origin, columns = own.input.origin, side.reader.maker.decoder.origin.columns
    if columns == origin.columns:
        return own
    return replace(own, input=replace(own.input, origin=replace(origin, columns=columns)))


def _refuse_shuffled(first: Any, second: Any) -> None:
    if first is not None and second is not None and is_shuffled(first, second):
        raise InputError(
            "The two models' rows have the same index in different orders, so they could be "
            "paired in two ways. Evaluate both with id=truth.index to pair by index."
        )


@dataclass
class _InOrder:
    """Two readers that are iterated in step."""

    first: NamedReader
    second: NamedReader
    matcher: Matcher
    checks_ids: bool = False

    def pairs(self) -> Iterator[Pair]:
        ours_to, theirs_to = self.matcher.recodings
        lined_up = checked_by_id if self.checks_ids else side_by_side
        for ours, theirs in lined_up(self.first, self.second):
            where = partial(_where, ours)
            yield self.matcher.pair(ours_to(ours.rows), theirs_to(theirs.rows), where)
        # The ids agree, so later passes need not read them.
        self.checks_ids = False

    def fold(self, summarise: Summariser[Pair, Any]) -> Any:
        runs = in_chunks(
            self.pairs(), lambda each: values_in(each.baseline) + values_in(each.candidate)
        )
        return total(map(summarise, map(_stacked, runs)))

    def whole(self) -> Pair:
        return _stacked(list(self.pairs()))


def _stacked(pairs: Sequence[Pair]) -> Pair:
    return Pair(
        stacked([each.baseline for each in pairs]), stacked([each.candidate for each in pairs])
    )


def _joined(first: NamedReader, second: NamedReader, matcher: Matcher, missing: Unmatched) -> Pair:
    piece, their_rows, here, there = joined(first, second, missing)
    ours = Half(matcher.recodings[0](piece.rows), here, first.codes)
    theirs = Half(matcher.recodings[1](their_rows), there, second.codes)
    no_answer = matcher.classes.no_answer
    return matcher.pair(
        filled(ours, theirs, no_answer, as_miss=missing == "wrong"),
        # Were these rows dropped, a candidate could gain by skipping those that it gets wrong.
        filled(theirs, ours, no_answer, as_miss=missing in ("wrong", "drop")),
        partial(_where, piece),
    )


def _where(piece: Piece, place: int) -> str:
    return (
        f"row {piece.start + place + 1}" if piece.ids is None else f"id {quoted(piece.ids[place])}"
    )


def _of_one_table(first: NamedReader, second: NamedReader, matcher: Matcher) -> Source[Pair]:
    table, other = first.reader.table, second.reader.table
    layouts = [layout for side in (first, second) if (layout := side.reader.layout)]
    if table is None or other is None or not table.same_as(other):
        raise InputError(
            "Models on a cluster are compared as two prediction columns of one table. Join them "
            "into one DataFrame there, and evaluate that once for each column."
        )
    columns = list(dict.fromkeys(name for each in layouts for name in each.columns(with_id=False)))
    numeric = {name for each in layouts for name in each.numeric}
    makers = first.reader.maker, second.reader.maker
    return Streamed(
        lambda summarise: table.fold(
            partial(_of_frame, makers, matcher, summarise), columns, numeric
        )
    )


def _of_frame(
    makers: tuple[RowMaker, RowMaker],
    matcher: Matcher,
    summarise: Summariser[Pair, Any],
    frame: Frame,
    start: int | None,
) -> Any:
    ours, theirs = (
        to(make(frame, start)) for to, make in zip(matcher.recodings, makers, strict=True)
    )
    return summarise(matcher.pair(ours, theirs, lambda _: "a row"))
