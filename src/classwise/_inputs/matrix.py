"""A confusion matrix, from a file, a table or an array."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from classwise._common.arrays import Array
from classwise._common.errors import InputError, InputWarning, option
from classwise._common.words import counted, listed, quoted
from classwise._inputs.columns.names import as_written, name_key
from classwise._inputs.labels import Label, as_label, as_number, clean_text, text_of
from classwise._inputs.options import Options
from classwise._inputs.score_columns import named_classes, shared_start
from classwise._inputs.tables.base import Table, values_of
from classwise._inputs.tables.files import File
from classwise._inputs.tables.heading import Headed
from classwise._inputs.tables.npy import load_array
from classwise._inputs.tables.readers import format_of, is_file, open_file, open_table

# Split a matrix, however it is held, into its numbers and the names along its two edges.


MOST_CLASSES = 5_000
_NAME = "the matrix"
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2},[0-9]{3}")


@dataclass(frozen=True)
class RawMatrix:
    name: str
    values: Array
    # The names of the rows and of the columns; empty where there are none.
    down: list[Label]
    across: list[Label]
    textual: bool = False
    notes: tuple[str, ...] = ()
    warnings: tuple[InputWarning, ...] = ()
    reading_options: frozenset[str] = frozenset()
    # What the matrix calls its rows and its columns, such as "Actual" and "Predicted".
    titles: tuple[str, str] = ("", "")
    # The cells as written, where some are not numbers. Those are NaN among the values.
    texts: Array | None = None

    def part(self, rows: list[int], columns: list[int]) -> "RawMatrix":
        cells = np.ix_(rows, columns)
        return replace(
            self,
            values=self.values[cells],
            down=self.down and [self.down[at] for at in rows],
            across=self.across and [self.across[at] for at in columns],
            texts=None if self.texts is None else self.texts[cells],
        )

    def refuse_text(self) -> None:
        """Refuse a cell that is not a number. Margins may hold text, so they are removed first."""
        if self.texts is not None and np.isnan(self.values).any():
            row, column = np.argwhere(np.isnan(self.values))[0]
            raise InputError(
                f"{self.place(row, column)}: {quoted(self.texts[row, column])} is not a number.\n"
                f"If each row is a pair of classes, read it as a table, with {option('count')}."
            )

    def place(self, row: int, column: int) -> str:
        return (
            f"{self.name}, row {quoted(self.down[row]) if self.down else row + 1}, "
            f"column {quoted(self.across[column]) if self.across else column + 1}"
        )


def source_cells(source: Any, options: Options) -> RawMatrix:
    if not is_file(source):
        return array_cells(source)
    file = File(source, options.encoding)
    match format_of(file):
        case "npy":
            return array_cells(load_array(file), file.name)
        case "json":
            from classwise._inputs.tables.json_text import load_document

            cells = array_cells(load_document(file, options.skip_lines), file.name)
            used = frozenset({"encoding", "skip_lines"})
            return replace(cells, textual=True, reading_options=used)
        case _:
            return _table_cells(open_file(file, replace(options, matrix=True)))


def array_cells(data: Any, name: str = _NAME) -> RawMatrix:
    if isinstance(data, Mapping) and all(isinstance(row, Mapping) for row in data.values()):
        keys = list(dict.fromkeys(key for row in data.values() for key in row))
        _check_size(name, len(data), len(keys))
        rows = [[row.get(key, 0) for key in keys] for row in data.values()]
        return _cells(name, rows, list(data), keys)
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        # pandas numbers an axis that was given no names.
        down, across = ([] if _is_default(axis) else list(axis) for axis in data.axes)
        if down:
            titles = text_of(data.index.name), text_of(data.columns.name)
            return replace(_cells(name, data.to_numpy(), down, across), titles=titles)
        return _split(name, [list(data.columns)] * bool(across), data.to_numpy().tolist())
    is_records = isinstance(data, list) and data and isinstance(data[0], Mapping)
    if is_records or isinstance(data, Table | Mapping) or hasattr(data, "columns"):
        return replace(_table_cells(open_table(data, Options())), name=name)
    if hasattr(data, "toarray"):
        _check_size(name, *data.shape)
        data = data.toarray()
    return _cells(name, data, [], [])


def _is_default(axis: Any) -> bool:
    return type(axis).__name__ == "RangeIndex" and axis.start == 0 and axis.name is None


def _table_cells(table: Table) -> RawMatrix:
    _check_size(table.name, 0, len(table.columns) - 2)
    columns = list(table.columns)
    # pandas stores an index, which names the rows, as the last column.
    last = values_of(table.head()[columns[-1]]) if columns and not table.textual else []
    if last and isinstance(last[0], str) and not _is_number(last[0]):
        columns.insert(0, columns.pop())
    rows: list[Sequence[Any]] = []
    for frame in table.frames(columns):
        _check_size(table.name, len(rows) + len(frame) - 1, 0)
        rows += zip(*(values_of(frame[name]) for name in columns), strict=True)
    names = list(table.header or map(as_written, columns))
    # Separators at the ends of the lines leave columns with nothing in them.
    while len(names) > 1 and not (names[-1] or any(text_of(row[len(names) - 1]) for row in rows)):
        names.pop()
    rows = [row[: len(names)] for row in rows]
    header = [names] * table.named
    if table.header and _is_bare(names, rows):
        header, rows = [], [names, *rows]
    cells = _split(table.name, header, rows, clean=table.textual)
    above = table.above if isinstance(table, Headed) else ()
    # A title of the whole matrix starts at the margin; that of the columns stands over them.
    over_columns = " ".join(above).strip() if above and not above[0].strip() else ""
    return replace(
        cells,
        textual=table.textual,
        notes=table.notes,
        warnings=table.warnings,
        reading_options=table.reading_options,
        titles=(cells.titles[0], cells.titles[1] or over_columns),
    )


def _is_bare(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> bool:
    """Whether the first row of a file holds counts, rather than classes that are numbers."""
    if not all(map(_is_number, header[1:])) or not header[0]:
        return False
    if _is_number(header[0]):
        return len(rows) != len(header) or len(set(header)) < len(header)
    return len(rows) + 2 == len(header)


def _split(
    name: str, header: list[list[Any]], rows: Sequence[Sequence[Any]], *, clean: bool = False
) -> RawMatrix:
    """Take the first column for the rows' names if it cannot be one of the classes."""
    if not rows:
        raise InputError(f"{name} has no rows.")
    across = header[0] if header else []
    titles = (text_of(across[0]) if across else "", "")
    # pandas writes the name of the rows' axis on a line of its own.
    is_title = len(rows) > 1 and not any(map(text_of, rows[0][1:]))
    if is_title and len(rows) == len(across) and text_of(rows[0][0]) not in map(text_of, across):
        titles, rows = (text_of(rows[0][0]), titles[0]), rows[1:]
    first = [row[0] for row in rows]
    names = {clean_text(text_of(cell)) for cell in first}
    has_names = not all(_is_number(name) for name in names - {""})
    if across and not has_names and not _is_number(across[0]):
        # Classes that are numbers, under a corner that is blank or names the axis.
        has_names = not text_of(across[0]) or (
            len(names) == len(rows) and not names.isdisjoint(map(text_of, across))
        )
    if has_names:
        cells = _cells(name, [row[1:] for row in rows], first, across[1:], clean=clean)
        return replace(cells, titles=titles)
    return _cells(name, rows, [], across, clean=clean)


def _cells(
    name: str, rows: Any, down: list[Any], across: list[Any], *, clean: bool = False
) -> RawMatrix:
    edges = [_labels(name, edge, clean) for edge in (down, across)]
    try:
        values = np.asarray(rows)
    except ValueError:
        raise InputError(f"The rows of {name} differ in length.") from None
    if values.ndim != 2 or not values.size:
        raise InputError(f"{name} needs rows and columns, but its shape is {values.shape}.")
    _check_size(name, *values.shape)
    unread = None
    if values.dtype.kind not in "biuf":
        # A matrix repeats few spellings, so each is read once.
        texts = values.astype(str) if values.dtype != object else np.vectorize(text_of)(values)
        spellings, codes = np.unique(texts, return_inverse=True)
        numbers = [_number(str(text)) for text in spellings]
        unread = texts if None in numbers else None
        values = np.array(numbers, float)[codes].reshape(values.shape)
    return RawMatrix(name, values.astype(float), edges[0], edges[1], texts=unread)


def _labels(name: str, edge: list[Any], clean: bool) -> list[Label]:
    labels = [as_label(clean_text(text_of(cell)) if clean else cell) for cell in edge]
    if None in labels:
        raise InputError(f"{name} has a row or a column without a class name.")
    return [label for label in labels if label is not None]


def _number(text: str) -> float | None:
    """A blank is zero, as in a pivot table. `1,000` could mean two things, so is refused."""
    text = text.strip()
    return None if _THOUSANDS.fullmatch(text) else as_number(text or "0")


def _is_number(cell: Any) -> bool:
    return as_number(text_of(cell).strip()) is not None


def _check_size(name: str, height: int, width: int) -> None:
    if max(height, width) > MOST_CLASSES + 1:
        raise InputError(
            f"{name} has more than {MOST_CLASSES:,} rows or columns, too many for a dense matrix.\n"
            f"Give a row for each pair of classes instead, and pass {option('count', 'NAME')}."
        )


# Tell a matrix's margins from its classes: totals, counts of errors, and rates.


_TOTALS = ("total", "totals", "grand total", "__all__")
# Names as `name_key` spells them. A class may have one too, so the numbers must bear it out.
_MARGIN = re.compile(
    r"(row|col|column|grand|class|overall|actual|true|pred|predicted|users?|producers?)?"
    r"(totals?|sums?|all|n|count|support|margin|err|errors?|(error)?rate|recall|precision|accuracy)"
    r"|tot|totale|totaal|totalgénéral|gesamt|summe|suma|soma|somme|\u03c3|итого|合计|合計|总计"
    r"|overall|misclassified|omission|commission|sensitivity|f1|f1score"
)
# The ones that are common as classes: log levels, a leukaemia, a normal heartbeat.
_LIKELY_CLASSES = ("all", "n", "err", "error", "errors", "support", "count", "recall", "f1")
_MOST_MARGINS = 8
_NOUNS = ("row", "column")

# A row (axis 0) or a column (axis 1), and its position.
Line = tuple[int, int]
# Gives the names of both axes as classes, or raises an InputError.
Align = Callable[[RawMatrix], tuple[list[Label], list[Label]]]


def without_margins(cells: RawMatrix, align: Align) -> RawMatrix:
    """Drop the rows and columns that are derived from the rest, and warn of doubtful ones."""
    for lines in _choices(cells):
        if _are_margins(cells, lines, align):
            named = [_described(cells, line) for line in lines]
            note = f"Left out the margins of {cells.name}: {listed(named, _MOST_MARGINS)}."
            cells = replace(_core(cells, lines), notes=(*cells.notes, note))
            break
    if doubtful := [_described(cells, line) for line in _doubtful(cells, align)]:
        text = (
            f"In {cells.name}, {listed(doubtful)} may hold totals or errors, not a class. "
            "A margin that is counted makes every figure wrong, so remove it if it is one."
        )
        cells = replace(cells, warnings=(*cells.warnings, InputWarning("matrix-margin", text)))
    return cells


def _names(cells: RawMatrix, axis: int) -> list[str]:
    return list(map(text_of, (cells.down, cells.across)[axis])) or [""] * cells.values.shape[axis]


def _is_margin_name(name: str) -> bool:
    return _MARGIN.fullmatch(name_key(name)) is not None


def _described(cells: RawMatrix, line: Line) -> str:
    name, noun = _names(cells, line[0])[line[1]], _NOUNS[line[0]]
    return f"{noun} {quoted(name)}" if name else f"the last {noun}"


def _choices(cells: RawMatrix) -> Iterator[list[Line]]:
    """The sets of lines that could be margins, largest first. A name stands for both its lines."""
    suspects: dict[str | int, list[Line]] = {}
    for axis in (0, 1):
        own, other = _names(cells, axis), _names(cells, 1 - axis)
        for at, name in enumerate(own):
            if _is_margin_name(name):
                suspects.setdefault(name, []).append((axis, at))
        is_surplus = len(own) > sum(not _is_margin_name(name) for name in other)
        if not _is_margin_name(own[-1]) and (own[-1] not in other if own[-1] else is_surplus):
            suspects[axis] = [(axis, len(own) - 1)]
    groups = list(suspects.values())[-_MOST_MARGINS:]
    for size in range(len(groups), 0, -1):
        for chosen in combinations(groups, size):
            yield sorted(line for group in chosen for line in group)


def _kept(cells: RawMatrix, lines: list[Line], axis: int) -> list[int]:
    return [at for at in range(cells.values.shape[axis]) if (axis, at) not in lines]


def _core(cells: RawMatrix, lines: list[Line]) -> RawMatrix:
    return cells.part(_kept(cells, lines, 0), _kept(cells, lines, 1))


def _hits(core: RawMatrix, align: Align) -> Array:
    """The counts with all but the right answers set to zero."""
    right = np.eye(len(core.values), core.values.shape[1], dtype=bool)
    if core.down and core.across:
        with suppress(InputError):
            down, across = (np.array(list(map(text_of, edge))) for edge in align(core))
            right = down[:, None] == across
    return np.where(right, core.values, 0)


def _are_margins(cells: RawMatrix, lines: list[Line], align: Align) -> bool:
    core = _core(cells, lines)
    if not core.values.size or not np.isfinite(core.values).all():
        return False
    hits = _hits(core, align)
    for axis, at in lines:
        name, other = _names(cells, axis)[at], _names(cells, 1 - axis)
        whole = cells.values.take(at, axis)
        values, totals = whole[_kept(cells, lines, 1 - axis)], core.values.sum(axis)
        if not _is_margin_name(name):
            # Under any other name, only a surplus line of totals cannot be a class.
            fits = core.values.shape[axis] >= len(totals) and (values == totals).all()
        else:
            fits = _follows(values, totals, hits.sum(axis))
            if name in other:
                fits = fits and _corner_fits(whole[other.index(name)], core.values, hits)
                fits = fits and (len(totals) > 1 or name in ("All", "Sum", "Total"))
        if not fits:
            return False
    return True


def _follows(values: Array, totals: Array, hits: Array) -> bool:
    """Whether a line holds the totals, the errors, or a share of either, rather than counts."""
    if (values == totals).all() or (values == totals - hits).all():
        return True
    if 2 * (values != np.floor(values)).sum() >= len(values):
        return True
    right = hits / np.maximum(totals, 1)
    return any(
        ((abs(values / scale - share) < 0.0051) | (totals == 0)).all()
        for share in (right, 1 - right)
        for scale in (1, 100)
    )


def _corner_fits(corner: float, counts: Array, hits: Array) -> bool:
    """Whether the cell where two margins meet is blank, a rate, the total or all the errors."""
    return not corner.is_integer() or corner in (0, counts.sum(), counts.sum() - hits.sum())


def _doubtful(cells: RawMatrix, align: Align) -> list[Line]:
    """The lines that are named like margins, else the last ones if they add up like them."""
    named = []
    for axis in (0, 1):
        own, other = _names(cells, axis), set(_names(cells, 1 - axis))
        if own[-1].casefold() in _TOTALS and np.isfinite(cells.values).all():
            raise InputError(
                f"{cells.name}: {_NOUNS[axis]} {quoted(own[-1])} is not the sum of the other "
                f"{_NOUNS[axis]}s. Correct it or remove it."
            )
        for at, name in enumerate(own):
            is_likely = name.casefold() in _LIKELY_CLASSES or at < len(own) - 1
            is_class = is_likely and (name in other or other == {""})
            if _is_margin_name(name) and not is_class:
                named.append((axis, at))
    last = [(axis, size - 1) for axis, size in enumerate(cells.values.shape)]
    alone = [[(axis, at)] for axis, at in last if cells.values.shape[1 - axis] <= at]
    return named or next((each for each in (last, *alone) if _adds_up(cells, each, align)), [])


def _adds_up(cells: RawMatrix, lines: list[Line], align: Align) -> bool:
    axis = lines[0][0]
    *first, last = cells.values.take(0, 1 - axis)
    # A margin lacks at most one cell of its line, which rules out most matrices at once.
    if len(first) < 2 or last < sum(first) - max(first):
        return False
    core = _core(cells, lines)
    if min(core.values.shape) < 2 or not np.isfinite(core.values).all():
        return False
    for counts in (core.values, core.values - _hits(core, align)):
        fits = all(
            (cells.values.take(at, axis)[: counts.shape[1 - axis]] == counts.sum(axis)).all()
            for axis, at in lines
        )
        if fits and counts.any() and (len(lines) == 1 or cells.values[-1, -1] in (0, counts.sum())):
            return True
    return False


# Check the numbers, and match the two axes to classes.

# The words by which a matrix says what an axis holds.
_AXIS_WORDS = {
    "actual": re.compile(r"y?(true|truth|actuals?|gold|gt|obs|observed|ref|reference|target|test)"),
    "predicted": re.compile(r"y?(preds?|predict(ed|ions?)?|hat|response|estimate|classified)"),
}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


@dataclass(frozen=True)
class LabelledMatrix:
    actual: list[Label]
    predicted: list[Label]
    # Actual classes are in rows.
    counts: Array
    notes: tuple[str, ...] = ()
    textual: bool = False
    name: str = "the matrix"
    warnings: tuple[InputWarning, ...] = ()
    reading_options: frozenset[str] = frozenset()


def read_matrix(source: Any, options: Options) -> LabelledMatrix:
    """The confusion matrix in a file or a labelled table."""
    return _counts(source_cells(source, options), options)


def array_matrix(counts: Any, options: Options) -> LabelledMatrix:
    """The confusion matrix in an array, nested lists, nested dicts or a pandas frame."""
    return _counts(array_cells(counts), options)


def _counts(cells: RawMatrix, options: Options) -> LabelledMatrix:
    cells = without_margins(cells, _aligned)
    cells.refuse_text()
    if options.rows is None:
        raise InputError(
            f"Are the rows of {cells.name} the actual or the predicted classes? Both are common.\n"
            f"Pass {option('rows', 'actual')} or {option('rows', 'predicted')}."
        )
    values = cells.values
    refuse_cells(cells, ~np.isfinite(values) | (values < 0) | (values >= 2**53), "is not a count")
    refuse_cells(
        cells,
        values % 1 != 0,
        "is a fraction. A matrix needs counts of rows, since shares do not say how many there were",
    )
    matrix = labelled(replace(cells, values=values.astype(np.int64)), options)
    matrix = replace(matrix, warnings=(*_contradiction(cells, options.rows), *matrix.warnings))
    if options.rows == "actual":
        return matrix
    return replace(matrix, actual=matrix.predicted, predicted=matrix.actual, counts=matrix.counts.T)


def refuse_cells(cells: RawMatrix, wrong: Array, problem: str) -> None:
    if wrong.any():
        row, column = np.unravel_index(wrong.argmax(), wrong.shape)
        place = cells.place(int(row), int(column))
        raise InputError(f"{place}: {cells.values[row, column]:g} {problem}.")


def _contradiction(cells: RawMatrix, rows: str) -> list[InputWarning]:
    """A warning if the matrix's own names say that its rows are not what `rows` says."""
    other = "predicted" if rows == "actual" else "actual"
    down, across = _shared_words(cells.down), _shared_words(cells.across)
    of_rows = _axis(sorted(down - across)) or _axis(_title_words(cells.titles[0]))
    of_columns = _axis(sorted(across - down)) or _axis(_words(cells.titles[1]))
    if of_rows == rows or of_columns == other or not (of_rows or of_columns):
        return []
    title, edge = (cells.titles[0], cells.down) if of_rows else (cells.titles[1], cells.across)
    text = (
        f"{cells.name} was read with {option('rows', rows)}, but its own names, such as "
        f"{quoted(title if _axis(_words(title)) else edge[0])}, say that its rows are the {other} "
        f"classes. If so, precision and recall are swapped: pass {option('rows', other)}."
    )
    return [InputWarning("matrix-transposed", text)]


def _words(text: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(text)]


def _shared_words(labels: Sequence[Label]) -> set[str]:
    words = [set(_words(text_of(label))) for label in labels]
    return set.intersection(*words) if len(words) > 1 else set()


def _title_words(corner: str) -> list[str]:
    """A corner such as `actual/predicted` names the rows first, unless it points the way itself."""
    return [] if re.search(r"(?i)[→↓>]|\bcol(umn)?s?\b", corner) else _words(corner)


def _axis(words: Sequence[str]) -> str | None:
    """ "actual" or "predicted", by the first word that says which an axis holds."""
    told = (axis for word in words for axis, names in _AXIS_WORDS.items() if names.fullmatch(word))
    return next(told, None)


def labelled(cells: RawMatrix, options: Options) -> LabelledMatrix:
    down, across = cells.down, cells.across
    if down and across:
        down, across = _aligned(cells)
    else:
        height, width = cells.values.shape
        down = across = down or across or list(options.classes) or list(range(height))
        if height != width:
            raise InputError(
                f"{cells.name} has {counted(height, 'row')} and {counted(width, 'column')}. "
                "A matrix must be square, unless both its rows and its columns are named."
            )
        if len(down) != height:
            raise InputError(
                f"{cells.name} has {counted(height, 'row')}, "
                f"but there are {counted(len(down), 'class', 'classes')}."
            )
    for noun, names in (("row", down), ("column", across)):
        label, times = Counter(map(text_of, names)).most_common(1)[0]
        if times > 1:
            raise InputError(f"{cells.name} has more than one {noun} for {quoted(label)}.")
    return LabelledMatrix(
        down,
        across,
        cells.values,
        cells.notes,
        cells.textual,
        cells.name,
        cells.warnings,
        cells.reading_options,
    )


def _aligned(cells: RawMatrix) -> tuple[list[Label], list[Label]]:
    """The names of both axes as classes: `true_cat` and `pred_cat` are both `cat`."""
    name, down, across = cells.name, cells.down, cells.across
    for rows in (down, _without_prefix(down)):
        by_text = {text_of(label): label for label in rows}
        found = named_classes(list(map(text_of, across)), by_text)
        if found is not None:
            own = dict(zip(map(text_of, across), across, strict=True))
            return rows, [by_text.get(text, own.get(text, text)) for text in found]
    raise InputError(
        f"{name}: the rows ({quoted(down[0])}, …) and the columns ({quoted(across[0])}, …) "
        "name different classes. Give both the same names."
    )


def _without_prefix(labels: Sequence[Label]) -> list[Label]:
    texts = list(map(text_of, labels))
    prefix = re.match(r"[^\W_]+[\s_:=.]+|", shared_start(texts))
    return [text[prefix.end() if prefix else 0 :] for text in texts]
