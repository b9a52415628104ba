"""Tell a matrix's margins from its classes: totals, counts of errors, and rates."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import combinations

import numpy as np

from classwise._common.arrays import Array
from classwise._common.errors import InputError, InputWarning
from classwise._common.words import listed, quoted
from classwise._inputs.columns.names import name_key
from classwise._inputs.labels import Label, text_of
from classwise._inputs.matrix.cells import RawMatrix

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
