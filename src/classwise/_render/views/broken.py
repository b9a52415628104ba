"""The rows that a change broke."""

from collections.abc import Iterator

import numpy as np

from classwise._common.errors import InputError
from classwise._common.words import amount, counted, listed, shorten
from classwise._render.blocks import (
    HOLDS_ROWS,
    Block,
    Commands,
    Display,
    Paragraph,
    TableBlock,
)
from classwise._render.hints import errors_call
from classwise._results.comparison import (
    PairComparison,
    changed_classes,
)
from classwise._results.naming import named

_BROKEN_ROWS_SHOWN, _MOST_BROKEN_ROWS, _BROKEN_COLUMNS = 20, 200, 9


def _most_broken(comparison: PairComparison) -> int | None:
    """The class that clearly got worse, or else that lost the most rows."""
    moves = comparison.moves
    if moves is None or not moves.broken.any():
        return None
    worse = [code for code in changed_classes(comparison, "worse") if moves.broken[code]]
    loss = np.where(moves.broken > 0, moves.broken - moves.fixed, -np.inf)
    return worse[0] if worse else int(loss.argmax())


def broken_rows(comparison: PairComparison, display: Display) -> Iterator[Block]:
    from classwise._results.errors import can_list

    if (code := _most_broken(comparison)) is None or comparison.moves is None:
        return
    moves, name = comparison.moves, comparison.classes.names[code]
    if comparison.classes.sets is not None:
        yield Paragraph(
            f"The change lost {named(comparison.classes, code)} in "
            f"{counted(moves.broken[code], 'row')} and gained it in {amount(moves.fixed[code])}."
        )
        # The list goes by whole sets, so it is not narrowed to a class whose count would differ.
        if can_list(comparison) and comparison.broken:
            title = f"To list the {counted(comparison.broken, 'row')} whose whole set broke"
            yield Commands(title, [*filter(None, [errors_call(display)])])
        return
    went = [f"{shorten(to, 30)} ({rows:,})" for to, rows in moves.went_to.get(name, {}).items()]
    text = f"The change broke {counted(moves.broken[code], 'row')} of "
    text += f"{named(comparison.classes, code)} and fixed {amount(moves.fixed[code])}."
    yield Paragraph(text + f" What broke is now predicted as {listed(went, 4)}." * bool(went))
    if can_list(comparison):
        yield Commands("To list them", [*filter(None, [errors_call(display, where_actual=name)])])


def broken_table(comparison: PairComparison, display: Display) -> Iterator[TableBlock]:
    """A page is sent on, so the rows' own columns, such as their text, come only on request."""
    from classwise._render.views.errors import OWN, shown_columns
    from classwise._results.errors import Wanted, can_list, list_changes

    if (code := _most_broken(comparison)) is None or not can_list(comparison):
        return
    if not comparison.broken:
        return
    label = comparison.classes.labels[code] if comparison.classes.sets is None else None
    try:
        table = list_changes(comparison, Wanted(label), fixed=False)
    except InputError:
        # The rows are on a cluster, or their file has changed since.
        return
    shown = table.head(_MOST_BROKEN_ROWS if display.all else _BROKEN_ROWS_SHOWN)
    wanted = [name for name in shown.columns if display.all or name in OWN]
    columns = dict(list(shown_columns(shown[wanted]).items())[:_BROKEN_COLUMNS])
    rows = [[shorten(x, 400) for x in row] for row in zip(*columns.values(), strict=True)]
    title = f"The first {len(shown)} of {len(table):,}" * (len(shown) < len(table))
    notes = [HOLDS_ROWS] * any(name not in OWN for name in columns)
    yield TableBlock(list(columns), rows, title, notes=notes, align="<" * len(columns))
