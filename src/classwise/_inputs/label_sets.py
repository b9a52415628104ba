"""Read multi-label columns: lists, text or indicators. Each distinct set is coded as one label."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np

from classwise._common.arrays import Array, Floats, Ints, code_type, renumbered, spans, threaded
from classwise._common.errors import InputError, option, to_paste
from classwise._common.words import counted, listed, quoted, suggestion, visible
from classwise._inputs.coding import Coded, factorise
from classwise._inputs.containers import is_collection
from classwise._inputs.labels import (
    Label,
    as_integer,
    as_label,
    as_number,
    by_text,
    clean_text,
    is_fraction,
    look_up,
    natural_order,
    text_of,
)
from classwise._inputs.options import Options
from classwise._inputs.score_columns import EVEN_ODDS, Spellings
from classwise._inputs.sets import MOST_BITS, LabelSets, bits_of, coded_as_sets, with_unknown
from classwise._inputs.tables.base import HEAD_ROWS, values_of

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


_CHUNK = 1 << 16


@dataclass(frozen=True)
class SetReading:
    """How label sets are read. It is decided before the rows are, so that all batches agree."""

    # The notation of "truth" or "pred", where that is one column.
    notations: Mapping[str, Notation] = field(default_factory=dict)
    # For "truth" or "pred": the class of each of its columns of 0 and 1, by the column's name.
    indicators: Mapping[str, Mapping[str, Label]] = field(default_factory=dict)
    # What the places of a list of 0 and 1 are called, if not by their numbers.
    places: tuple[Label, ...] = ()
    score_classes: tuple[Label, ...] = ()
    # The threshold of each score, if the predictions are made from the scores.
    thresholds: tuple[float, ...] = ()
    # Where two files were joined: a null is a row that one lacks, and "" an empty cell.
    has_gaps: bool = False
    # The values in the truth's indicators that mean an unknown label, and whether a blank does.
    ignore: tuple[Label, ...] = ()
    blank_is_unknown: bool = False

    def under(self, options: Options) -> "SetReading":
        return replace(self, ignore=options.ignore, blank_is_unknown=options.missing != "error")

    def after(
        self, heads: Mapping[str, tuple[Sequence[Any], str]], options: Options
    ) -> tuple["SetReading", dict[str, list[Items]]]:
        """Learn each column's notation from its first cells, which are also returned parsed."""
        known = {role: self.notations.get(role, Notation()) for role in heads}
        found = separators({x: [*heads[x][0], known[x].separator] for x in heads})
        items, notations = {}, {}
        for role, (cells, subject) in heads.items():
            own = replace(known[role], separator=options.label_separator or found[role])
            items[role], notations[role] = own.read(cells[:HEAD_ROWS], self._size, subject)
        if any(each.is_indicator for each in notations.values()):
            open_ = [x for x in notations if notations[x].is_indicator is None]
            notations |= {x: replace(notations[x], is_indicator=True) for x in open_}
        return replace(self, notations={**self.notations, **notations}), items

    def coded(self, role: str, column: Any, subject: str) -> Coded:
        """Code a column of lists, of sets or of text."""
        if getattr(column, "ndim", 1) == 2:
            labels = unnamed_classes(column.shape[1], [self.places], subject)
            return self.from_matrix(role, np.asarray(column), labels, subject)
        try:
            codes, cells = factorise(column)
        except TypeError:
            codes, cells = factorise([hashable(each, subject) for each in values_of(column)])
        cells = values_of(cells)
        items, notation = self.notations[role].read(cells, self._size, subject)
        unknown = self._unknown(role, self.places)
        if width := notation.width(items, self._size, subject, unknown):
            marks = marks_among(items, unknown)
            rows = [[marks[x] for x in row] if row else [BLANK] * width for row in items]
            labels = unnamed_classes(width, [self.places], subject)
            found = self._from_marks(role, np.array(rows), labels)
            return Coded(found.codes[codes], found.values, found.order)

        def labels_of(cell: Any, row: Items) -> Any:
            is_missing = notation.blank_is_missing or notation.is_indicator
            if row is None and (is_missing or (self.has_gaps and cell is None)):
                return None
            return frozenset(map(as_label, row or ())) - {None}

        return coded_as_sets(codes, [*map(labels_of, cells, items)])

    def from_columns(
        self, role: str, column: Callable[[str], Any], place: Callable[[int], str]
    ) -> Coded:
        classes = self.indicators[role]
        unknown = self._unknown(role, classes.values())
        marks = [marks_of(column(x), f"column {quoted(x)}", place, unknown) for x in classes]
        return self._from_marks(role, np.array(marks).T, list(classes.values()))

    def from_matrix(
        self,
        role: str,
        values: Array,
        labels: Sequence[Label],
        subject: str,
        place: Callable[[int], str] = lambda _: "",
    ) -> Coded:
        marks = marks_of(values, subject, place, self._unknown(role, labels))
        return self._from_marks(role, marks, labels)

    def _unknown(self, role: str, classes: Collection[Label]) -> Unknown:
        """The ignored values that mark an unknown label: those that do not name a class."""
        return (
            tuple(x for x in self.ignore if not is_among(x, classes)) if role == "truth" else None
        )

    def _from_marks(self, role: str, marks: Array, labels: Sequence[Label]) -> Coded:
        if role == "truth" and self.blank_is_unknown and marks.min(initial=0) < 0:
            is_blank = marks == BLANK
            marks[is_blank & ~is_blank.all(axis=1, keepdims=True)] = UNKNOWN
        return from_marks(marks, labels)

    def cut(self, scores: Floats) -> Coded:
        if scores.shape[1] not in (1, len(self.score_classes)):
            raise InputError(
                f"Some rows have {scores.shape[1]} scores, for {len(self.score_classes)} classes."
            )
        scores = np.broadcast_to(scores, (len(scores), len(self.score_classes)))
        # In the scores' own type, so that a float32 0.7 is at a threshold of 0.7.
        with np.errstate(over="ignore"):
            marks = (scores >= np.array(self.thresholds, scores.dtype)).view(np.int8)
        if np.isnan(scores.min(initial=0)):
            marks[np.isnan(scores)] = BLANK
        return from_marks(marks, self.score_classes)

    @property
    def _size(self) -> int:
        """How many classes there are, or 0 if nothing says."""
        return len(self.places or self.score_classes)


def marks_of(
    values: Any, subject: str, place: Callable[[int], str], unknown: Unknown = None
) -> Array:
    """Parse indicators as 1, 0, `BLANK` or `UNKNOWN`. `place` describes a row, counted from 0."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
        marks = np.empty(values.shape, np.int8)

        def narrow(part: slice) -> bool:
            if values.dtype.kind == "f":
                marks[part] = is_one = values[part] == 1
                return bool((is_one | (values[part] == 0)).all())
            marks[part] = chunk = values[part]
            # Read without its sign, a negative number is a large one.
            return bool(chunk.view(chunk.dtype.str.replace("i", "u")).max(initial=0) < 2)

        step = _CHUNK * len(values) // max(values.size, 1)
        if all(threaded(narrow, spans(len(values), step), values.size)):
            return marks
    shape = getattr(values, "shape", (len(values),))
    codes, cells = factorise(np.ravel(values) if shape[1:] else values)
    cells = values_of(cells)
    marks = np.array([mark(cell, unknown) for cell in cells], np.int8).take(codes)
    for at in np.flatnonzero(marks > 1)[:1].tolist():
        cell, hint = cells[codes[at]], ""
        if is_fraction(text_of(cell)):
            hint = f" Scores go in {option('scores')}."
        elif shape[1:]:
            hint = " If each row holds labels, pass them as lists."
        row = int(np.unravel_index(at, shape)[0])
        raise no_indicator(f"{place(row)}{subject}", cell, unknown, hint)
    return marks.reshape(shape)


def from_marks(marks: Array, labels: Sequence[Label]) -> Coded:
    """Code the rows of an indicator matrix. A row with a `BLANK` is missing."""
    lowest = marks.min(initial=0)
    if lowest == UNKNOWN:
        has, unknown = (
            LabelSets.of(*_places(each, each.sum(axis=1)), labels)
            for each in (marks > 0, marks == UNKNOWN)
        )
        found = _distinct(with_unknown(has, unknown))
    elif marks.shape[1] > MOST_BITS:
        found = _distinct(LabelSets.of(*_places(marks > 0, (marks > 0).sum(axis=1)), labels))
    else:
        found = _from_bits(_packed(marks), labels)
    codes = found.codes
    if lowest < 0:
        codes[(marks == BLANK).any(axis=1)] = len(found.values) - 1
    return Coded(codes, found.values, found.order)


def from_sparse(given: Any, labels: Sequence[Label]) -> Coded | None:
    """Code the rows of a SciPy matrix. None if it holds anything but 0 and 1."""
    matrix = given.tocsr()
    if len(labels) <= MOST_BITS and (matrix.data == 1).all():
        rows = bits_of(matrix)
        # An entry that is stored twice makes a carry, which leaves fewer bits than entries.
        if np.bitwise_count(rows).sum() == matrix.nnz:
            return _from_bits(rows, labels)
    matrix = matrix.copy()
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if not (matrix.data == 1).all():
        return None
    return _distinct(LabelSets.of(matrix.indptr, matrix.indices, labels))


def _from_bits(rows: Ints, labels: Sequence[Label]) -> Coded:
    keys, codes = renumbered(rows)
    bits = np.unpackbits(keys.view(np.uint8).reshape(-1, 8), 1, len(labels), "little")
    sets = LabelSets.of(*_places(bits.view(bool), np.bitwise_count(keys)), labels)
    return Coded(codes.astype(code_type(len(sets))), sets, tuple(labels))


def _distinct(rows: LabelSets) -> Coded:
    sets, (codes,) = LabelSets.united([rows])
    return Coded(codes[:-1].astype(code_type(len(sets))), sets, rows.labels)


def is_ignored(label: Label, options: Options, *, textual: bool) -> bool:
    """Whether `ignore` names a label. Text matches in any letter case, as classes do."""
    if textual and not options.exact_labels:
        return is_among(str(label).casefold(), (str(each).casefold() for each in options.ignore))
    return is_among(label, options.ignore)


def class_names(
    names: Sequence[Label], labels: Iterable[Label] = (), *, textual: bool
) -> tuple[Label, ...]:
    """The classes that some columns stand for, spelled as the known `labels` are.

    Columns that are called 0, 1 and 2 stand for those numbers, except in a text file.
    """
    by_name = {str(label): label for label in labels}
    spellings = Spellings(by_name)
    found = [spellings.find(str(name)) or name for name in names]
    names = found if len(set(found)) == len(set(names)) else names
    numbers = [number for number in map(as_integer, names) if number is not None]
    names = numbers if len(numbers) == len(names) and not textual else names
    if len(set(names)) < len(names):
        twin = next(x for x in names if names.count(x) > 1)
        raise InputError(f"Two columns stand for the class {quoted(twin)}. Give each class one.")
    return tuple(by_name.get(str(x), x) for x in names)


def score_classes(
    width: int, known: Sequence[Sequence[Label]], labels: Collection[Label], source: str = ""
) -> tuple[Label, ...]:
    """The class of each score: from the first list in `known`, or else from integer `labels`."""
    if any(known):
        return unnamed_classes(width, known, f"{source}scores")
    if found := _in_order(width, labels):
        return found
    raise InputError(
        f"{source}{'s' if source else 'S'}ay which class each score belongs to, with "
        f"{option('score_classes')}."
    )


def indicator_classes(width: int, labels: Collection[Label], subject: str) -> tuple[Label, ...]:
    """The class of each unnamed column of predicted indicators, inferred as for scores."""
    # A model may lack the last classes.
    has_all = set(range(width)) <= set(map(as_integer, labels))
    if found := _in_order(width, natural_order(labels)[:width] if has_all else labels):
        return found
    raise InputError(
        f"{subject} has {counted(width, 'column')} of 0 and 1 without names. Say which class each "
        f"stands for, with {option('classes')}, such as a MultiLabelBinarizer's classes_."
    )


def _in_order(width: int, labels: Collection[Label]) -> tuple[Label, ...]:
    """Integers as the columns' numbers, or else sorted, as MultiLabelBinarizer has them."""
    numbers = {as_integer(each) for each in labels}
    if numbers <= set(range(width)):
        return tuple(map(str if any(isinstance(x, str) for x in labels) else int, range(width)))
    return () if None in numbers or len(numbers) != width else tuple(natural_order(labels))


def labels_among(items: Mapping[str, Sequence[Items]], reading: SetReading) -> list[Label]:
    """The labels in some columns' first cells, as `SetReading.after` gives them."""
    listed = (rows for role, rows in items.items() if not reading.notations[role].is_indicator)
    labels = map(as_label, dict.fromkeys(x for rows in listed for row in rows for x in row or ()))
    return [each for each in labels if each is not None]


def places_of(options: Options) -> tuple[Label, ...]:
    """The classes of unnamed indicator columns, from `score_classes`. Indexes are sorted."""
    numbers = [as_integer(each) for each in options.score_classes]
    is_places = set(numbers) == set(range(len(numbers)))
    return tuple(natural_order(options.score_classes)) if is_places else options.score_classes


def thresholds_for(classes: Sequence[Label], options: Options) -> tuple[float, ...]:
    given, usual = options.threshold, EVEN_ODDS.get(options.score_kind or "", 0.5)
    if not isinstance(given, Mapping):
        return (usual if given is None else given,) * len(classes)
    renames = by_text({**options.rename, **options.rename_pred}.items())
    places = by_text((look_up(renames, x) or x, at) for at, x in enumerate(classes))
    places |= by_text((x, at) for at, x in enumerate(classes))
    thresholds = [usual] * len(classes)
    for label, threshold in given.items():
        if (at := look_up(places, label)) is None:
            raise InputError(
                f"{option('threshold')} names {quoted(label)}, which has no score."
                f"{suggestion(str(label), map(str, classes))} The scores are those of "
                f"{listed([*map(quoted, classes)], 12)}."
            )
        thresholds[at] = threshold
    return tuple(thresholds)


def unnamed_classes(
    width: int, known: Sequence[Sequence[Label]], subject: str
) -> tuple[Label, ...]:
    """The classes of unnamed columns: the first list in `known` that is given, or 0, 1, 2."""
    labels = next(filter(None, known), range(width))
    if len(labels) != width:
        raise InputError(
            f"{subject} has {counted(width, 'column')}, but there are "
            f"{counted(len(labels), 'class', 'classes')}: {listed([*map(quoted, labels)])}. Each "
            "class needs one column."
        )
    return tuple(labels)


def refuse_other_classes(
    truth: Sequence[Label], pred: Sequence[Label], options: Options, naming: str = "rename_pred"
) -> None:
    """Refuse truth and prediction columns of different classes. `naming` is the option to use."""
    ours, theirs = (
        {text_of(x).casefold(): x for x in each if not is_ignored(x, options, textual=True)}
        for each in (truth, pred)
    )
    if (
        truth
        and pred
        and ours.keys() != theirs.keys()
        and not (options.rename or options.rename_pred)
    ):
        said = [
            f"only the {side} {listed([quoted(own[x]) for x in own if x not in other])}"
            for side, own, other in (
                ("truth has", ours, theirs),
                ("predictions have", theirs, ours),
            )
            if own.keys() - other.keys()
        ]
        raise InputError(
            f"The truth and the predictions have columns for different classes: {listed(said)}. "
            f"Give both the same, or match their names with {option(naming)}."
        )


def _packed(marks: Array) -> Ints:
    """Each row as the bits of one integer."""
    keys, width = np.empty(len(marks), "<i8"), 32 if marks.shape[1] <= 32 else 64

    def pack(part: slice) -> None:
        # Packing a flat array is many times quicker than packing row by row.
        padded = np.zeros((len(marks[part]), width), bool)
        padded[:, : marks.shape[1]] = marks[part] > 0
        keys[part] = np.packbits(padded, bitorder="little").view(f"<u{width // 8}")

    threaded(pack, spans(len(marks), _CHUNK // 8), marks.size)
    return keys


def _places(is_marked: Array, sizes: Ints) -> tuple[Ints, Ints]:
    """Where each row's marks start among all, and their columns."""
    places, width = np.flatnonzero(is_marked), max(is_marked.shape[1], 1)
    return np.append(0, sizes.cumsum(dtype=np.intp)), places - places // width * width
