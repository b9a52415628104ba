"""A confusion matrix or a cost matrix, from a file, a table or an array."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from classwise._common.arrays import Array
from classwise._common.errors import InputError, InputWarning, option
from classwise._common.words import counted, quoted
from classwise._inputs.labels import Label, text_of
from classwise._inputs.matrix.cells import RawMatrix, array_cells, source_cells
from classwise._inputs.matrix.margins import without_margins
from classwise._inputs.options import Options
from classwise._inputs.score_names import named_classes, shared_start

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


def read_costs(source: Any, options: Options) -> LabelledMatrix:
    """A matrix of costs, with actual classes in rows. A bare one follows `options.classes`."""
    # The other reading options describe the predictions' file.
    cells = source_cells(source, Options(encoding=options.encoding))
    cells.refuse_text()
    _refuse(cells, ~np.isfinite(cells.values), "is not a cost")
    return _labelled(cells, options)


def _counts(cells: RawMatrix, options: Options) -> LabelledMatrix:
    cells = without_margins(cells, _aligned)
    cells.refuse_text()
    if options.rows is None:
        raise InputError(
            f"Are the rows of {cells.name} the actual or the predicted classes? Both are common.\n"
            f"Pass {option('rows', 'actual')} or {option('rows', 'predicted')}."
        )
    values = cells.values
    _refuse(cells, ~np.isfinite(values) | (values < 0) | (values >= 2**53), "is not a count")
    _refuse(
        cells,
        values % 1 != 0,
        "is a fraction. A matrix needs counts of rows, since shares do not say how many there were",
    )
    matrix = _labelled(replace(cells, values=values.astype(np.int64)), options)
    matrix = replace(matrix, warnings=(*_contradiction(cells, options.rows), *matrix.warnings))
    if options.rows == "actual":
        return matrix
    return replace(matrix, actual=matrix.predicted, predicted=matrix.actual, counts=matrix.counts.T)


def _refuse(cells: RawMatrix, wrong: Array, problem: str) -> None:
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


def _labelled(cells: RawMatrix, options: Options) -> LabelledMatrix:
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
