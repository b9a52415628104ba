"""Find a table's columns by given or well-known names, and inspect their first rows."""

import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property, partial
from typing import Any

import numpy as np

from classwise._common.arrays import Floats
from classwise._common.errors import InputError, is_on_the_command_line, option
from classwise._common.shell import shell_word
from classwise._common.words import listed, quoted, suggestion, visible
from classwise._inputs.coding import encode
from classwise._inputs.columns.names import PRED, RECOGNISED, TRUTH, class_families, name_key
from classwise._inputs.containers import is_collection
from classwise._inputs.labels import MOST_LABELS, as_number, clean_text, text_of
from classwise._inputs.tables.base import HEAD_ROWS, Frame, Table, rows_of, values_of

_SAMPLE_VALUES = 200_000
# Wide enough for probabilities that were rounded to two decimals.
_TOLERANCE = 0.021
_LIST_TEXT = re.compile(r"\s*(array\(|tensor\()?[\[(]\s*(np\.float\d+\()?-?[\d.]")
_FRACTION = re.compile(r"\.\d*[1-9]|\de-\d")


class Preview:
    """The first rows of a table, and the columns that have no role yet."""

    def __init__(self, table: Table, free: Sequence[str]) -> None:
        self.table, self.free = table, list(free)
        self._rows = min(max(_SAMPLE_VALUES // len(table.columns), 10), HEAD_ROWS)
        self._numbers: dict[str, Floats | None] = {}

    def take(self, names: Iterable[str | None]) -> None:
        taken = set(names)
        self.free = [name for name in self.free if name not in taken]

    @cached_property
    def head(self) -> Frame:
        return self.table.head()

    @property
    def numeric(self) -> list[str]:
        """The free columns that mostly hold numbers. A stray value is refused later, by place."""
        return [name for name in self.free if self._values(name) is not None]

    def is_list(self, name: str) -> bool:
        cell = next((cell for cell in self._cells(name) if is_collection(cell) or text_of(cell)), 0)
        return bool(_LIST_TEXT.match(cell)) if isinstance(cell, str) else is_collection(cell)

    def is_row(self, name: str) -> bool:
        """Whether it holds lists of more than one item."""
        return self.is_list(name) and any(
            len(cell if is_collection(cell) else re.findall(r"[^\s,\[\]]+", text_of(cell))) > 1
            for cell in self._cells(name)
        )

    def has_fractions(self, name: str) -> bool:
        values = self._values(name)
        if values is None:
            return self.is_list(name) and bool(_FRACTION.search(str(self._cells(name)[:10])))
        return bool((np.abs(np.modf(values)[0]) > 0).any())

    def is_within(self, name: str, low: float, high: float) -> bool:
        values = self._values(name)
        return values is not None and not ((values < low) | (values > high)).any()

    def sum_to_one(self, names: Sequence[str]) -> bool:
        columns = [values for values in map(self._values, names) if values is not None]
        with np.errstate(all="ignore"):
            near = np.abs(np.sum(columns, axis=0) - 1) < _TOLERANCE
        return len(columns) > 1 and bool(near.mean() > 0.9)

    def _values(self, name: str) -> Floats | None:
        if name not in self._numbers:
            cells = self._cells(name)
            values = np.array(list(map(_number, cells)))
            read = np.count_nonzero(~np.isnan(values))
            is_numeric = 2 * read > len(cells) or (read and 2 * read >= sum(map(_is_filled, cells)))
            self._numbers[name] = values if is_numeric else None
        return self._numbers[name]

    def _cells(self, name: str) -> list[Any]:
        return values_of(rows_of(self.head[name], slice(self._rows)))


def labels_in(frame: Frame, columns: Sequence[str]) -> set[str]:
    """The clean text of the labels in some columns."""
    labels: set[str] = set()
    for name in columns:
        # A column of lists has no labels to offer. It is refused, by name, when it is counted.
        with suppress(InputError):
            labels.update(clean_text(str(label)) for label in encode(frame[name], name).used())
    return labels - {""}


def all_labels(table: Table, columns: Sequence[str]) -> set[str]:
    """The labels of every row, which takes a pass over the table."""
    seen = table.fold(partial(_seen, columns), columns)
    return seen.labels if seen else set()


@dataclass(frozen=True)
class _Seen:
    labels: set[str]

    def __add__(self, other: "_Seen") -> "_Seen":
        # Too many labels are refused when they are counted. Until then, memory stays bounded.
        return self if len(self.labels) > MOST_LABELS else _Seen(self.labels | other.labels)


def _seen(columns: Sequence[str], frame: Frame, _before: int | None) -> _Seen:
    return _Seen(labels_in(frame, columns))


def _is_filled(cell: Any) -> bool:
    return is_collection(cell) or text_of(cell).strip() not in ("", "NA")


def _number(cell: Any) -> float:
    if isinstance(cell, np.ndarray):
        return np.nan
    try:
        return float(cell.replace(",", ".") if isinstance(cell, str) else cell)
    except (TypeError, ValueError, OverflowError):
        return np.nan


_LABEL_NAMES = TRUTH[0] | PRED[0]
_MEANINGS = {
    "truth": "the actual class",
    "pred": "the predicted class",
    "confidence": "the confidence",
    "scores": "the scores",
    "id": "the id",
}


class SeveralCandidatesError(InputError):
    """More than one column, or set of columns, could have a role."""


def matching(table: Table, name: str) -> list[str]:
    """The column of that name, else those that differ only in case, spaces and separators."""
    if name in table.columns:
        return [name]
    key = name_key(name)
    return [column for column in table.columns if key and name_key(column) == key]


def given(table: Table, role: str, name: str) -> str:
    found = matching(table, name)
    if not found:
        raise absent(table, role, name)
    return _only(table, role, found)


def given_scores(table: Table, patterns: Sequence[str], taken: Collection[str]) -> tuple[str, ...]:
    """The columns that names and patterns such as `p_*` stand for, in the order given."""
    known = set(table.columns)
    found: list[str] = []
    for pattern in patterns:
        if pattern in known:
            found.append(pattern)
        elif fields := [name for name in table.columns if name.startswith(pattern + ".")]:
            found += fields
        elif is_pattern(pattern):
            found += _expand(table, pattern, taken)
        else:
            found.append(given(table, "scores", pattern))
    return tuple(dict.fromkeys(found))


def inferred(
    table: Table, role: str, tiers: Sequence[Collection[str]], free: Sequence[str]
) -> str | None:
    """The free column with a name from the first of the `tiers` that has any."""
    keys = {column: name_key(column) for column in free}
    for names in tiers:
        if found := [column for column, key in keys.items() if key in names]:
            return _only(table, role, found)
    return None


def sole(table: Table, role: str, name: str) -> str:
    """The only column that is left, unless its name is likely the first row of data."""
    if table.header and name_key(name) not in RECOGNISED:
        text = clean_text(name)
        if as_number(text) is not None or (role != "scores" and text in all_labels(table, [name])):
            raise InputError(
                f"{table.name} starts with {quoted(name)}, which looks like data.\n"
                f"Pass {option('no_header', True)}, or "
                f"{option(role, visible(name))} if it is a header."
            )
    return name


def is_mere_index(table: Table, name: str) -> bool:
    """Whether a column holds a pandas index that is not named like labels or scores."""
    is_level = name in table.index_levels and name_key(name) not in RECOGNISED
    return is_level or name == table.index_column


def _only(table: Table, role: str, candidates: Sequence[str]) -> str:
    if len(candidates) > 1:
        names = listed(list(map(quoted, candidates)), last="or")
        raise SeveralCandidatesError(
            f"{table.name}: {names} could hold {_MEANINGS.get(role, 'the ' + role)}.\n"
            f"Choose one with {option(role, 'NAME')}."
        )
    return candidates[0]


def not_found(table: Table, role: str, *other_ways: str) -> InputError:
    truths, *outputs = (
        {label for each in class_families(table.columns, x) for label in each.values()}
        for x in ("truth", "pred", "scores")
    )
    if role == "truth" and any(len(truths & each) > 1 for each in outputs):
        return InputError(
            f"{table.name} has the truth in several columns. {_inventory(table)}\nIf each holds "
            f"one label's 0 or 1, pass {option('multilabel', True)}. Else choose one with "
            f"{option('truth', 'NAME')} and {option('pred', 'NAME')}."
        )
    ways = [f"Name it with {option(role, 'NAME')}", *other_ways]
    return InputError(
        f"{table.name}: no column is named like {_MEANINGS[role]}. {_inventory(table)}\n"
        f"{', or '.join(ways)}.{_reading_hint(table)}"
    )


def named_twice(table: Table, name: str) -> InputError:
    return InputError(
        f"{table.name}: column {quoted(name)} is named both as the truth and as the "
        f"model's output. Check {option('truth')}, {option('pred')} and {option('scores')}."
    )


def _expand(table: Table, pattern: str, taken: Collection[str]) -> list[str]:
    # A pattern such as `pred*` passes over a column of labels that it happens to fit.
    free = [x for x in table.columns if x not in taken and name_key(x) not in _LABEL_NAMES]
    if scores := fitting(pattern, free):
        return scores
    raise absent(table, "scores", pattern)


def is_pattern(name: str) -> bool:
    return "*" in name or "?" in name


def fitting(pattern: str, names: Sequence[str]) -> list[str]:
    """The names that fit a pattern as it is written, or else whatever their case and spaces."""
    # Only * and ? are special, since brackets are common in names such as prob[cat].
    plain = pattern.replace("[", "[[]")
    for fold in (str, lambda text: text.casefold().replace(" ", "_")):
        if matches := [name for name in names if fnmatchcase(fold(name), fold(plain))]:
            return matches
    return []


def absent(table: Table, role: str, name: str) -> InputError:
    problem = f"{table.name} has no column {quoted(name)} for {option(role)}."
    parts = name.split(",")
    if len(parts) > 1 and all(matching(table, part) for part in parts):
        several = ""
        if role == "pred" and is_on_the_command_line():
            flags = " ".join(option(role, shell_word(visible(x.strip()))) for x in parts)
            several = f" To compare or rank models, repeat it: {flags}"
        return InputError(f"{problem}\nIt does not split a name at commas.{several}")
    return InputError(
        f"{problem}{suggestion(name, table.columns)}\n{_inventory(table)}{_reading_hint(table)}"
    )


def _inventory(table: Table) -> str:
    names = listed(list(map(quoted, table.columns)), most=12)
    return f"Its columns are {names}." if len(table.columns) > 1 else f"Its only column is {names}."


def _reading_hint(table: Table) -> str:
    if table.textual and not table.named:
        return f" If its lines were split wrongly, pass {option('separator')}."
    if not table.header or not RECOGNISED.isdisjoint(map(name_key, table.header)):
        return ""
    if any(name.casefold().endswith(("_id", " id")) for name in table.header):
        return ""
    if table.textual and len(table.columns) > 2 and not table.header[0].strip():
        return f" If it is a confusion matrix, pass {option('matrix', True)}."
    notes = f" If notes stand above it, pass {option('skip_lines', 'N')}."
    return f" If its first row is data, pass {option('no_header', True)}.{notes}"
