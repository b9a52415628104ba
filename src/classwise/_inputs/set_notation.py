"""How one column writes its rows' sets: as lists, as text, or as lists of 0 and 1."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain
from typing import Any

from classwise._common.errors import InputError, option, to_paste
from classwise._common.words import counted, quoted, visible
from classwise._inputs.containers import is_collection
from classwise._inputs.labels import (
    Label,
    as_integer,
    as_label,
    as_number,
    clean_text,
    is_fraction,
    text_of,
)
from classwise._inputs.tables.base import values_of

SEPARATORS = "|;,"
_STRING = r"""'((?:[^'\\]|\\.)*+)'|"((?:[^"\\]|\\.)*+)\""""
_QUOTED = re.compile(_STRING)
# What Python, NumPy, PyTorch, R and SQL put around the items.
_LITERAL = re.compile(
    r"(?:set|frozenset)\(\)|(?:character|integer)\(0\)|c\((.*)\)"
    r"|(?:array|tensor|frozenset)\([\[{](.*)[\]}](?:,\s*\w+=[^=]+?)*\)"
    r"|\[(.*)\]|\{(.*)\}|\((.*,.*|)\)",
    re.DOTALL,
)
_NUMPY = re.compile(r"\bnp\.(?:\w+\(((?:" + _STRING + r"|[^()])*+)\)|(True|False)_)")
_MAPPING = re.compile(r"\s*\[?\{\s*(?:" + _STRING + r")\s*:")
_BLANKS = frozenset({"", "na", "n/a", "nan", "none", "null"})
_MARKS: dict[Any, int] = {0: 0, "0": 0, "false": 0, 1: 1, "1": 1, "true": 1}

# The marks of a blank cell, and of one that is left out while the rest of its row counts.
BLANK, UNKNOWN = -1, -2

Items = Collection[Any] | None
# The values that stand for an unknown label. None for predictions, which cannot have any.
Unknown = tuple[Label, ...] | None


@dataclass(frozen=True)
class Notation:
    """How a column writes its sets, remembered for batches that are too small to show it."""

    separator: str | None = None
    is_indicator: bool | None = None
    # In text an empty cell is the empty set. Among lists that is [], and a blank is missing.
    blank_is_missing: bool = False

    def read(
        self, cells: Sequence[Any], classes: int, subject: str
    ) -> tuple[list[Items], "Notation"]:
        """The items of each cell, with None for a blank, and what is known after these cells."""
        items = [self._items(cell, subject) for cell in cells]
        filled = [(x, row) for x, row in zip(cells, items, strict=True) if row is not None]
        rows = [row for _, row in filled]
        is_indicator = _are_indicators(rows, classes)
        has_lists = any(is_collection(cell) or not row for cell, row in filled)
        is_plain = any(isinstance(x, str) and _inside(x) is None for x, _ in filled)
        return items, replace(
            self,
            is_indicator=self.is_indicator if is_indicator is None else is_indicator,
            blank_is_missing=has_lists or (self.blank_is_missing and not is_plain),
        )

    def width(
        self, items: Iterable[Items], classes: int, subject: str, unknown: Unknown = None
    ) -> int:
        """The length of the lists, if they hold a 0 or a 1 for each class; else 0."""
        rows = [row for row in items if row is not None]
        if not rows or self.is_indicator is False:
            return 0
        widths = sorted(set(map(len, rows)))
        marks = marks_among(rows, unknown if self.is_indicator else None)
        odd = next((x for x, each in marks.items() if each > 1), None)
        if self.is_indicator and odd is not None:
            raise no_indicator(subject, odd, unknown)
        if self.is_indicator and len(widths) > 1:
            raise InputError(
                f"{subject} holds lists of 0 and 1, one for each class, but some have "
                f"{counted(widths[0], 'item')} and others {widths[-1]}."
            )
        if self.is_indicator or odd is not None or widths != [2]:
            return widths[0] * bool(self.is_indicator)
        if not classes and all([*map(mark, row)] == [0, 1] for row in rows):
            raise InputError(
                f"Each list in {subject} is [0, 1], which may be two labels or an indicator. Name "
                f"the classes with {option('classes')}, or pass sets or a matrix."
            )
        return 2 * (classes in (0, 2))

    def _items(self, cell: Any, subject: str) -> Items:
        if not isinstance(cell, str):
            cell = hashable(cell, subject)
            return cell if is_collection(cell) else None if as_label(cell) is None else (cell,)
        if _MAPPING.match(cell):
            raise _no_list(cell, subject)
        if (inside := _inside(cell)) is not None:
            return _listed(inside)
        separator = self.separator or _strongest([cell]) or "|"
        parts = [each.strip() for each in cell.split(None if separator == " " else separator)]
        # A label in brackets reads the same beside others as it does alone.
        lists = ([x] if (inside := _inside(x)) is None else _listed(inside) for x in parts)
        return [x for each in lists for x in each] if any(parts) else None


def separators(columns: Mapping[str, Iterable[Any]]) -> dict[str, str | None]:
    """The separator of each column. "|" beats ";" beats ",", so a label may contain a comma."""
    texts = {
        role: "".join(x for x in {x for x in cells if isinstance(x, str)} if _inside(x) is None)
        for role, cells in columns.items()
    }
    own = {role: _strongest([text]) for role, text in texts.items()}
    shared = _strongest(texts.values())
    within = "".join(text for role, text in texts.items() if own[role] == shared)
    # A column keeps a weaker separator, unless that occurs inside another column's labels.
    return {role: x if x and x not in within else shared for role, x in own.items()}


def mark(cell: Any, unknown: Unknown = None) -> int:
    """Parse an indicator cell as 0, 1, `BLANK` or `UNKNOWN`, or as 2 for anything else."""
    if is_collection(cell):
        return 2
    own = _mark(text_of(cell))
    return UNKNOWN if unknown and own not in (0, 1) and is_among(cell, unknown) else own


def is_among(label: Any, labels: Iterable[Label]) -> bool:
    """Whether a label is among others by their text, in which -1 and -1.0 are the same."""
    return any(clean_text(text_of(label)) == clean_text(text_of(each)) for each in labels)


def no_indicator(subject: str, cell: Any, unknown: Unknown, hint: str = "") -> InputError:
    if unknown is not None and not is_collection(cell) and not is_fraction(text_of(cell)):
        way = to_paste("ignore", [clean_text(text_of(cell))])
        hint = f" If it marks an unknown label, pass {visible(way)} to leave out such cells.{hint}"
    return InputError(f"{subject} holds {quoted(cell)}, but an indicator is 0 or 1.{hint}")


@lru_cache(maxsize=1 << 10)
def _mark(written: str) -> int:
    text = written.strip().lower()
    return BLANK if text in _BLANKS else _MARKS.get(text if text in _MARKS else as_number(text), 2)


def marks_among(rows: Iterable[Items], unknown: Unknown = None) -> dict[Any, int]:
    return {x: mark(x, unknown) for x in dict.fromkeys(chain.from_iterable(filter(None, rows)))}


def hashable(cell: Any, subject: str) -> Any:
    if not is_collection(cell) and not isinstance(cell, range | Iterator):
        return cell
    items = [] if isinstance(cell, Iterator) else values_of(cell)
    kinds = dict(zip(map(type, items), items, strict=True))
    if isinstance(cell, Mapping | Iterator) or any(map(is_collection, kinds.values())):
        raise _no_list(cell, subject)
    return frozenset(items) if isinstance(cell, set | frozenset) else tuple(items)


def _no_list(cell: Any, subject: str) -> InputError:
    return InputError(f"{subject} holds {quoted(cell)}, which is not a list of labels.")


def _are_indicators(rows: Sequence[Collection[Any]], classes: int) -> bool | None:
    """Whether lists are indicators and not labels. None if they could be either, as [0, 1] can."""
    if not rows:
        return None
    if any(isinstance(row, frozenset) for row in rows):
        return False
    widths, marks = set(map(len, rows)), marks_among(rows)
    odd = {text_of(x) for x in marks if marks[x] > 1}
    if (odd and len(widths) > 1) or not {0, 1} & {*marks.values()}:
        return False
    # A list of labels has no reason to repeat a 0. Nor a 1, where the only other value is -1.
    repeated = (0,) if any(as_integer(x) != -1 for x in odd) else (0, 1)
    if any([marks[x] for x in row].count(each) > 1 for row in rows for each in repeated):
        return True
    if not odd and widths == {1} and classes == 1:
        return {0, 1} <= {*marks.values()} or None
    return False if odd or len(widths) > 1 or widths == {1} else min(widths) > 2 or None


def _strongest(texts: Iterable[str]) -> str | None:
    text = "".join(texts)
    return next((each for each in SEPARATORS if each in text), None)


def _inside(text: str) -> str | None:
    """What stands between the brackets, if the text is one list."""
    if not (found := _LITERAL.fullmatch(text.strip())):
        return None
    inside = _NUMPY.sub(lambda x: x[1] or x[4] or "", "".join(filter(None, found.groups())))
    return None if re.search(r"[\[\]{}]", _QUOTED.sub("", inside)) else inside


def _listed(inside: str) -> list[str]:
    if quoted_items := _QUOTED.findall(inside):
        rest = _QUOTED.sub("", inside).replace(",", " ").split()
        labels = (_unescaped(first or second) for first, second in quoted_items)
        return [*labels, *(x for x in rest if x.lower() not in _BLANKS)]
    # NumPy writes no commas.
    is_spaced = re.fullmatch(r"(?:[-\d.\s]|(?<=[\d.])e[-+]|True|False|nan)*+", inside)
    parts = inside.split(None if is_spaced else ",")
    return [x.strip() for x in parts if x.strip()]


def _unescaped(text: str) -> str:
    if "\\" not in text:
        return text
    read = text.encode("latin-1", "backslashreplace").decode("unicode_escape", "replace")
    return read.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
