"""Several labels a row. Each distinct set is coded as one label, so rows are counted as ever."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from classwise._common.arrays import Array, Floats, Ints, code_type, renumbered, spans, threaded
from classwise._common.errors import InputError, option
from classwise._common.words import counted, listed, quoted, suggestion
from classwise._inputs.coding import Coded, factorise
from classwise._inputs.containers import is_collection
from classwise._inputs.labels import Label, as_integer, as_label, by_text, look_up, text_of
from classwise._inputs.options import Options
from classwise._inputs.score_kind import EVEN_ODDS
from classwise._inputs.sets import MOST_BITS, LabelSets, coded_as_sets
from classwise._inputs.tables.base import values_of

_SEPARATORS = "|;,"
_LITERAL = re.compile(
    r"\s*(?:set\(\)|(?:array\(|frozenset\()?(\[.*\]|\{.*\}|\(.*,.*\)|\(\))\)?)\s*", re.DOTALL
)
_QUOTED = re.compile(r"""'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)\"""")
_NUMPY = re.compile(r"np\.\w+\(([^()]*)\)")
_MARKS = {"0": 0, "0.": 0, "0.0": 0, "false": 0, "1": 1, "1.": 1, "1.0": 1, "true": 1, "": -1}
_CHUNK = 1 << 16


@dataclass(frozen=True)
class SetReading:
    """How the sets are read. It is settled before any row is, so that all batches agree."""

    separator: str | None = None
    # For "truth" or "pred": the class of each of its columns of 0 and 1, by the column's name.
    indicators: Mapping[str, Mapping[str, Label]] = field(default_factory=dict)
    # What the places of a list of 0 and 1 are called, if not by their numbers.
    places: tuple[Label, ...] = ()
    score_classes: tuple[Label, ...] = ()
    # For each score, where the predictions are made from them.
    thresholds: tuple[float, ...] = ()

    def coded(self, column: Any, subject: str) -> Coded:
        """From a column of lists, of sets or of text."""
        if getattr(column, "ndim", 1) == 2:
            labels = unnamed_classes(column.shape[1], [self.places], subject)
            return from_marks(marks_of(np.asarray(column), subject, lambda _: ""), labels)
        try:
            codes, cells = factorise(column)
        except TypeError:
            codes, cells = factorise([_hashable(each, subject) for each in values_of(column)])
        cells = [_hashable(each, subject) for each in values_of(cells)]
        # In text an empty cell is the empty set. Among lists that is [], and a null is missing.
        blank = None if any(map(is_collection, cells)) else ()
        items = [self._items(cell, blank) for cell in cells]
        if width := _indicator_width(cells, items, subject, len(self.places)):
            rows = [[_mark(x) for x in row] if row else [-1] * width for row in items]
            found = from_marks(np.array(rows), unnamed_classes(width, [self.places], subject))
            return Coded(found.codes[codes], found.values, found.order)
        sets: list[Any] = [
            None if x is None else frozenset(map(as_label, x)) - {None} for x in items
        ]
        return coded_as_sets(codes, sets)

    def from_columns(
        self, role: str, column: Callable[[str], Any], place: Callable[[int], str]
    ) -> Coded:
        classes = self.indicators[role]
        marks = [marks_of(column(name), f"column {quoted(name)}", place) for name in classes]
        return from_marks(np.array(marks).T, list(classes.values()))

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
            marks[np.isnan(scores)] = -1
        return from_marks(marks, self.score_classes)

    def _items(self, cell: Any, blank: tuple[()] | None) -> Iterable[Any] | None:
        if is_collection(cell):
            return cell  # type: ignore[no-any-return]
        if not isinstance(cell, str):
            return blank if as_label(cell) is None else (cell,)
        if literal := _LITERAL.fullmatch(cell):
            return _listed(_NUMPY.sub(r"\1", literal[1] or "")[1:-1])
        separator = self.separator or separator_in([cell]) or "|"
        return [each.strip() for each in cell.split(None if separator == " " else separator)]


def separator_in(cells: Iterable[Any]) -> str | None:
    """The strongest in any cell, so that a comma may be part of a label between bars."""
    text = "".join(x for x in cells if isinstance(x, str) and not _LITERAL.fullmatch(x))
    return next((each for each in _SEPARATORS if each in text), None)


def marks_of(values: Any, subject: str, place: Callable[[int], str]) -> Array:
    """1, 0, and -1 for a blank. `place` words a row that counts from 0."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "biu":
        marks = np.empty(values.shape, np.int8)

        def narrow(part: slice) -> bool:
            marks[part] = chunk = values[part]
            # Read without its sign, a negative number is a large one.
            return bool(chunk.view(chunk.dtype.str.replace("i", "u")).max(initial=0) < 2)

        step = _CHUNK * len(values) // max(values.size, 1)
        if all(threaded(narrow, spans(len(values), step), values.size)):
            return marks
    shape = getattr(values, "shape", (len(values),))
    codes, cells = factorise(np.ravel(values) if shape[1:] else values)
    cells = values_of(cells)
    marks = np.array([*map(_mark, cells)], np.int8).take(codes)
    for at in np.flatnonzero(marks > 1)[:1].tolist():
        raise InputError(
            f"{place(int(np.unravel_index(at, shape)[0]))}{subject} holds "
            f"{quoted(cells[codes[at]])}, but an indicator is 0 or 1. "
            f"Scores go in {option('scores')}."
        )
    return marks.reshape(shape)


def from_marks(marks: Array, labels: Sequence[Label]) -> Coded:
    """From a row of 1 and 0 for each row. One with a -1 is missing."""
    if (width := marks.shape[1]) > MOST_BITS:
        found = from_places(*_places(marks > 0), labels)
    else:
        keys, codes = renumbered(_packed(marks))
        bits = np.unpackbits(keys.view(np.uint8).reshape(-1, 8), 1, width, "little")
        found = Coded(codes, LabelSets.of(*_places(bits.view(bool)), labels), tuple(labels))
    codes = found.codes.astype(code_type(len(found.values)))
    if marks.min(initial=0) < 0:
        codes[(marks < 0).any(axis=1)] = len(found.values) - 1
    return Coded(codes, found.values, found.order)


def from_places(starts: Ints, columns: Ints, labels: Sequence[Label]) -> Coded:
    """From the columns that are marked, and where each row's start, as a sparse matrix has them."""
    sets, (codes,) = LabelSets.united([LabelSets.of(starts, columns, labels)])
    return Coded(codes[:-1].astype(code_type(len(sets))), sets, tuple(labels))


def class_names(names: Sequence[Label], *, textual: bool) -> tuple[Label, ...]:
    """Columns that are called 0, 1 and 2 stand for those numbers, except in a text file."""
    numbers = [number for number in map(as_integer, names) if number is not None]
    return tuple(numbers if len(numbers) == len(names) and not textual else names)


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
    """For columns without names: the first of some lists of classes that is given."""
    labels = next(filter(None, known), range(width))
    if len(labels) != width:
        raise InputError(
            f"{subject} has {counted(width, 'column')}, but there are "
            f"{counted(len(labels), 'class', 'classes')}: {listed([*map(quoted, labels)])}. Each "
            "class needs one column."
        )
    return tuple(labels)


def refuse_other_classes(truth: Sequence[Label], pred: Sequence[Label], options: Options) -> None:
    """Where both have a column for each class."""
    ours, theirs = ({text_of(x).casefold(): x for x in each} for each in (truth, pred))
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
            f"Give both the same, or match their names with {option('rename_pred')}."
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


def _places(is_marked: Array) -> tuple[Ints, Ints]:
    """Where each row's marks start among all, and their columns."""
    rows, width = is_marked.shape
    places = np.flatnonzero(is_marked)
    starts = places.searchsorted(np.arange(rows + 1) * width)
    return starts, places - places // max(width, 1) * width


def _mark(cell: Any) -> int:
    return _MARKS.get(text_of(cell).strip().lower(), 2)


def _hashable(cell: Any, subject: str) -> Any:
    if not is_collection(cell):
        return cell
    items = values_of(cell)
    if isinstance(cell, Mapping) or any(map(is_collection, items)):
        raise InputError(f"{subject} holds {quoted(cell)}, which is not a list of labels.")
    return frozenset(items) if isinstance(cell, set | frozenset) else tuple(items)


def _listed(inside: str) -> list[str]:
    """The items between the brackets, as Python, NumPy, JSON and SQL write them."""
    if quoted_items := _QUOTED.findall(inside):
        rest = _QUOTED.sub("", inside).replace(",", " ").split()
        return [*(_unescaped(first or second) for first, second in quoted_items), *rest]
    is_numbers = re.fullmatch(r"[-\d.\s]*|[\s\w]*(True|False)\s*", inside)
    return [x.strip() for x in inside.split(None if is_numbers else ",") if x.strip()]


def _unescaped(text: str) -> str:
    if "\\" not in text:
        return text
    read = text.encode("latin-1", "backslashreplace").decode("unicode_escape", "replace")
    return read.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _indicator_width(cells: Sequence[Any], items: Sequence[Any], subject: str, classes: int) -> int:
    """The length of the lists, if they all hold a 0 or a 1 for each class; else 0."""
    rows = [row for cell, row in zip(cells, items, strict=True) if text_of(cell)]
    is_ordered = all(isinstance(row, list | tuple) for row in rows)
    if not is_ordered or len(widths := set(map(len, rows))) != 1 or (width := min(widths)) < 2:
        return 0
    odd = next((x for row in rows for x in row if _mark(x) not in (0, 1)), None)
    # A list of labels has no reason to repeat a 0.
    if odd is not None and any(sum(_mark(x) == 0 for x in row) > 1 for row in rows):
        raise InputError(f"{subject} holds {quoted(odd)}, but an indicator is 0 or 1.")
    if odd is None and all([*map(_mark, row)] == [0, 1] for row in rows) and classes != width:
        if not classes:
            raise InputError(
                f"Each list in {subject} is [0, 1], which may be two labels or an indicator. Name "
                f"the classes with {option('classes')}, or pass sets or a matrix."
            )
        return 0
    return width if odd is None else 0
