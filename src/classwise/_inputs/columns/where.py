"""Keep the rows that `where` asks for, and ask when training rows lie among test rows."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from classwise._common.arrays import Mask
from classwise._common.errors import InputError, option, to_paste
from classwise._common.words import listed, quoted
from classwise._inputs.batch import Layout
from classwise._inputs.coding import encode
from classwise._inputs.columns.lookup import all_labels, given
from classwise._inputs.columns.names import name_key
from classwise._inputs.grouping import NO_GROUP
from classwise._inputs.labels import clean_text, text_of
from classwise._inputs.options import Options
from classwise._inputs.tables.base import Frame, Summary, Table, rows_of, total, values_of
from classwise._inputs.tables.derived import Selected, taken
from classwise._inputs.tables.memory import whole_column

_TRAINING = re.compile(r"train(ing)?(set|data|split)?\d*")
_HELD_OUT = re.compile(
    r"(test(ing)?|val(id(ation|ate)?)?|dev(el(opment)?)?|holdout|heldout|eval(uation)?)"
    r"(set|data|split)?\d*"
)
_SPLIT_NAME = re.compile(r".*(split|partition)(name|type)?|(data|sub)?set(name|type)?|traintest")
_FLAG_NAME = re.compile(r"(is|in)(?:(train|training)|test|holdout|validation)(set|data|row)?")
_FLAGS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


def with_rows_where(table: Table, wanted: Mapping[str, str], options: Options) -> Table:
    if table.remote:
        return _RemoteRows(table, wanted)
    from classwise._inputs.features import rows_where

    return narrowed(table, rows_where(table, wanted), options)


def narrowed(table: Table, mask: Mask, options: Options) -> Table:
    """The rows of the mask. The table records that `where` left out the others."""
    if not mask.any():
        raise _no_rows(table, options.where)
    some = Selected(table, mask)
    some.where = options.where
    if options.count in table.columns:
        some.left_out += float(whole_column(table, options.count, numeric=True).filter(~mask).sum())
    else:
        some.left_out += int(np.count_nonzero(~mask))
    return some


def _no_rows(table: Table, wanted: Mapping[str, str]) -> InputError:
    values = [f"{quoted(value)} in column {quoted(name)}" for name, value in wanted.items()]
    return InputError(f"{option('where')}: no row of {table.name} has {listed(values)}.")


class _RemoteRows(Table):
    """Each worker picks the rows of its own part."""

    def __init__(self, table: Any, wanted: Mapping[str, str]) -> None:
        self._table = table
        self._wanted = {given(table, "where", name): value for name, value in wanted.items()}
        self.describe_as(table)
        sizes = table.fold(partial(_sizes, self._wanted), list(self._wanted))
        if sizes is None or not sizes[0]:
            raise _no_rows(table, wanted)
        self.where, self.left_out = wanted, int(sizes[1])

    def adapted(self, layout: Layout, options: Options) -> tuple[Layout, Options]:
        adapted: tuple[Layout, Options] = self._table.adapted(layout, options)
        self.textual = self._table.textual
        return adapted

    def frames(self, columns: Sequence[str], numeric: Collection[str] = ()) -> Iterator[Frame]:
        yield from self._table.frames(columns, numeric)

    def head(self) -> Frame:
        return self._table.head()

    def fold(
        self,
        summarise: Callable[[Frame, int | None], Summary],
        columns: Sequence[str],
        numeric: Collection[str] = (),
    ) -> Summary | None:
        work = partial(_summarised, self._wanted, columns, summarise)
        found = self._table.fold(work, list(dict.fromkeys([*columns, *self._wanted])), numeric)
        summary: Summary | None = found.summary
        return summary

    def same_as(self, other: Table) -> bool:
        is_alike = isinstance(other, _RemoteRows) and self._wanted == other._wanted
        return is_alike and bool(self._table.same_as(vars(other)["_table"]))


@dataclass(frozen=True)
class _Optional:
    """A summary, or None for a part that has none of the rows."""

    summary: Any

    def __add__(self, other: "_Optional") -> "_Optional":
        return _Optional(total(x for x in (self.summary, other.summary) if x is not None))


def _mask(wanted: Mapping[str, str], frame: Frame) -> Mask:
    mask = np.ones(len(frame), bool)
    for name, value in wanted.items():
        coded = encode(frame[name], f"column {quoted(name)}", limited=False)
        texts = np.array([clean_text(text_of(each)) or NO_GROUP for each in coded.values])
        mask &= (texts == (clean_text(value) or NO_GROUP))[coded.codes]
    return mask


def _sizes(wanted: Mapping[str, str], frame: Frame, _before: int | None) -> Any:
    return np.bincount(~_mask(wanted, frame), minlength=2)


def _summarised(
    wanted: Mapping[str, str],
    columns: Sequence[str],
    summarise: Callable[[Frame, int | None], Any],
    frame: Frame,
    _before: int | None,
) -> _Optional:
    (places,) = _mask(wanted, frame).nonzero()
    return _Optional(summarise(taken(frame, columns, places), None) if len(places) else None)


def refuse_training_rows(table: Table, columns: Mapping[str, str]) -> None:
    """Refuse training rows among test rows. `columns` maps names here to the original names."""
    head: Frame = table.head() if columns else None
    for name, written in columns.items():
        key = name_key(written)
        flag, is_named = _FLAG_NAME.fullmatch(key), _SPLIT_NAME.fullmatch(key)
        first = values_of(rows_of(head[name], slice(1)))
        if not (flag or is_named or any(isinstance(x, str) and _side(x) for x in first)):
            continue
        values = sorted(all_labels(table, [name]))
        sides = [_flag_side(x, bool(flag[2])) if flag else _side(x) for x in values]
        # Under another name, "train" beside "bus" is a feature.
        if {"training", "test"} <= set(sides) and (is_named or all(sides)):
            held_out = [x for x, side in zip(values, sides, strict=True) if side == "test"]
            test = next((x for x in held_out if name_key(x).startswith("test")), held_out[0])
            raise InputError(
                f"{table.name}: column {quoted(written)} marks some rows as training rows and "
                f"others as test rows ({listed([*map(quoted, values)], 6)}). A model does better "
                f"on the rows that it was trained on.\nKeep the test rows with "
                f"{to_paste('where', {written: test})}, or report on each part with "
                f"{option('by', name)}."
            )


def _side(value: str) -> str | None:
    key = name_key(value)
    return "training" if _TRAINING.fullmatch(key) else "test" if _HELD_OUT.fullmatch(key) else None


def _flag_side(value: str, marks_training: bool) -> str | None:
    is_set = _FLAGS.get(value.lower())
    return None if is_set is None else "training" if is_set == marks_training else "test"
