"""The tables of what changed: overall, by group, by class, by confusion and row by row."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from classwise._common.errors import InputError
from classwise._common.words import amount, counted, listed, quoted, sentence, shorten
from classwise._metrics.catalogue import measure
from classwise._metrics.registry import Measure
from classwise._render.blocks import HOLDS_ROWS, Block, Commands, Display, Paragraph, TableBlock
from classwise._render.cells import (
    Amount,
    Cell,
    Change,
    ClassName,
    Figure,
    Judgement,
    Percentage,
    PValue,
    Term,
)
from classwise._render.hints import errors_call
from classwise._render.html.parts import Folded, PagePart
from classwise._render.tables import MOST_SHOWN, Footnotes, confused_pair, is_needless_average
from classwise._render.text import WIDTH, width_of
from classwise._results.comparison import (
    FOUND_BEFORE,
    PairComparison,
    Shift,
    changed_classes,
    group_change,
    group_figures,
    group_loss,
    worse_groups,
)
from classwise._results.confusions import mistakes
from classwise._results.figures import Difference
from classwise._results.naming import at_mix, named, on_average
from classwise._results.selection import figure_title

_MOVERS_SHOWN = 10
_BROKEN_ROWS_SHOWN, _MOST_BROKEN_ROWS, _BROKEN_COLUMNS = 20, 200, 9
_CONFUSIONS_SHOWN = 5
# Without --all, a page's tables of changes by class stop at this many rows between them.
_MOST_ROWS = 1_200
_SAME_MIX = (
    "same mix: with the classes in the baseline's shares, which the verdict rests on. The other "
    "figures are as measured, so they move with the mix too."
)
SIDES = ("baseline", "candidate")
_BY_CLASS = ("recall", "precision", "f1")


def change_tables(comparison: PairComparison, display: Display) -> list[Block]:
    return [
        overall_table(comparison, display),
        *groups_table(comparison, display),
        *class_tables(comparison, display),
        *_confusions_table(comparison, display),
    ]


def main_tables(comparison: PairComparison, display: Display) -> Iterator[TableBlock]:
    """The tables behind the verdict. Its sentences already give the headline figures."""
    selection = comparison.selection
    is_by_class = selection.has_answers and not comparison.positive_figures
    if selection.is_named or selection.answering or not is_by_class:
        yield overall_table(comparison, display)
    yield from groups_table(comparison, display)
    if selection.is_named or not comparison.positive_figures:
        yield from class_tables(comparison, display)


def page_changes(comparison: PairComparison, display: Display) -> list[PagePart]:
    """The first metric's table takes the rows that it needs, and the others share the rest."""
    selection, size = comparison.selection, _class_count(comparison)
    rows = _MOST_ROWS // len(comparison.rivals)
    is_asked = display.all or selection.is_named
    measures = selection.per_class if is_asked else [measure(name) for name in _BY_CLASS]
    tables = overall_table(comparison, display), *groups_table(comparison, display)
    parts: list[PagePart] = [each.with_verdict_first() for each in tables]
    for at, each in enumerate(measures):
        share = (rows - size) // (len(measures) - 1) if at else rows
        most = size if display.all else max(share, _MOVERS_SHOWN)
        table = _class_table(comparison, each, most, display).with_verdict_first()
        parts.append(Folded(table.title, [replace(table, title="")]) if at else table)
    return [*parts, *_confusions_table(comparison, display)]


def overall_table(comparison: PairComparison, display: Display) -> TableBlock:
    selection, footnotes = comparison.selection, Footnotes()
    restated = [(of, code) for of, code in comparison.leading if at_mix(comparison, of)]
    rows: list[list[Cell]] = []
    for each, code in restated:
        moved = comparison.at_same_mix(each, code)
        tested = Change.of(moved), PValue(moved.p), _verdict(moved)
        rows.append([f"{each.title}, same mix", *_both_sides(moved), *tested])
    # A positive class's figures stand in for the averages over it and its opposite.
    own = [(of, code) for _, code in comparison.positive_figures[:1] for of in selection.per_class]
    own.sort(key=lambda figure: figure not in comparison.leading)
    for each, code in [*own, *((of, 0) for of in selection.overall)]:
        if own and is_needless_average(each, comparison.candidate, display.all):
            continue
        is_minor = each.average not in (None, "macro") or each.name in (
            "macro_specificity",
            "balanced_accuracy",
        )
        if selection.is_multilabel and not selection.is_named:
            is_minor = (is_minor and each.name != "micro_f1") or each.name == "accuracy"
        if is_minor and not (display.all or selection.is_named):
            continue
        moved = comparison.difference(each, code)
        if selection.is_named or not (np.isnan(moved.baseline) and np.isnan(moved.candidate)):
            title = figure_title(each, code, comparison.classes) if each.by_class else each.title
            name = Term(title + "*" * footnotes.add(moved.note, each.title))
            tested = (
                Change.of(moved),
                PValue(moved.p_adjusted if each.per_class else moved.p),
                Judgement("") if at_mix(comparison, each) else _verdict(moved),
            )
            rows.append([name, *_both_sides(moved), *tested])
    title = fixed_and_broken(comparison) or "Overall"
    notes = ([_SAME_MIX] if restated else []) + footnotes.lines()
    whose = f"positive: {shorten(str(comparison.positive), 12)}" if own else ""
    header = [whose, *SIDES, "change", "p", "verdict"]
    return TableBlock(header, rows, title, notes=notes, align="<>><><")


def fixed_and_broken(comparison: PairComparison) -> str:
    if comparison.fixed is None or comparison.broken is None:
        return ""
    mean = on_average(comparison.baseline, comparison.candidate)
    return f"{counted(comparison.fixed, 'row')} fixed, {amount(comparison.broken)} broken{mean}"


def _verdict(moved: Difference) -> Judgement:
    """Beside identical figures, "unclear" says nothing."""
    return Judgement("" if moved.verdict == "unclear" and moved.value == 0 else moved.verdict)


def groups_table(comparison: PairComparison, display: Display) -> Iterator[TableBlock]:
    if not comparison.groups:
        return
    figures = group_figures(comparison)
    of, code = figures[0]

    def verdict(name: str) -> str:
        found = {_verdict(each).value for each in changes[name]}
        if found >= {"better", "worse"}:
            return "mixed"
        return next(each for each in ("worse", "better", "unclear", "same", "") if each in found)

    def rank(name: str) -> tuple[bool, float]:
        group = comparison.groups[name]
        is_worse = any(group_loss(group, *each) for each in figures)
        if group.is_paired:
            old, new = (float(x.values(of).value[code]) for x in (group.baseline, group.candidate))
        else:
            first = group_change(group, of, code)
            old, new = first.baseline, first.candidate
        return not is_worse, np.nan_to_num(of.metric.merit(new) - of.metric.merit(old))

    names = sorted(comparison.groups, key=rank)
    shown = names if display.all else names[:MOST_SHOWN]
    changes = {x: [group_change(comparison.groups[x], *each) for each in figures] for x in shown}
    rows: list[list[Cell]] = [
        [x, Amount(comparison.groups[x].rows), *map(Change.of, changes[x]), Judgement(verdict(x))]
        for x in shown
    ]
    by = comparison.baseline.settings.by or comparison.candidate.settings.by or "group"
    hidden = f": {len(shown)} of {len(names):,}{display.rest}" if shown != names else ""
    yield TableBlock(
        [by, "rows", *(figure_title(*x, comparison.classes) for x in figures), "verdict"],
        rows,
        f"Change by group, worst first{hidden}",
        notes=["Verdicts are corrected for the number of groups; the intervals are not."],
        align="<>" + "<" * (len(figures) + 1),
    )


def class_tables(comparison: PairComparison, display: Display) -> Iterator[TableBlock]:
    selection, size = comparison.selection, _class_count(comparison)
    most = size if display.all or size <= MOST_SHOWN else _MOVERS_SHOWN
    default = selection.leading("recall")
    for each in selection.per_class if display.all or selection.is_named else [default]:
        table = _class_table(comparison, each, most, display)
        # The fixed and broken columns are dropped if the class names need the room.
        if width_of(table) > WIDTH and not display.all:
            table = _class_table(comparison, each, most, display, with_moves=False)
        yield table


def _class_count(comparison: PairComparison) -> int:
    sizes = comparison.baseline.counts.support + comparison.candidate.counts.support
    return int(np.count_nonzero(sizes))


def _class_table(
    comparison: PairComparison, of: Measure, most: int, display: Display, *, with_moves: bool = True
) -> TableBlock:
    before, after = comparison.baseline.counts, comparison.candidate.counts
    (with_rows,) = (before.support + after.support).nonzero()
    changes = {code: comparison.difference(of, code) for code in with_rows.tolist()}
    is_counted = of.name == "recall" and comparison.is_paired
    # Fixed and broken count rows, so they would not add up beside sums of weights.
    with_moves &= is_counted and not comparison.baseline.weighted
    moves = comparison.moves if with_moves else None
    codes, title = list(changes), f"{sentence(of.title)} by class"
    if is_counted:
        title = "Rows found" + (" in each class" if len(codes) <= most else "")
    if len(codes) > most:
        title += f": the {most:,} clearest changes of {len(codes):,}{display.rest}"
        codes = comparison.clearest_changes(of)[:most]
    rows: list[list[Cell]] = []
    for code in sorted(codes, key=lambda each: np.nan_to_num(changes[each].value)):
        moved = changes[code]
        found: list[Cell] = [Amount(before.tp[code]), Amount(after.tp[code])]
        found += [Amount(moves.fixed[code]), Amount(moves.broken[code])] if moves else []
        figures = found if is_counted else _both_sides(moved)
        name = ClassName(comparison.classes.names[code])
        size: Cell = Amount(before.support[code])
        if not comparison.is_paired:
            size = f"{size} → {amount(after.support[code])}"
        tested = Change.of(moved, 2), PValue(moved.p_adjusted), _verdict(moved)
        rows.append([name, size, *figures, *tested])
    sides = [*SIDES]
    sides += ["fixed", "broken"] if moves else []
    header = [
        "class",
        "rows",
        *sides,
        "change" + (" in recall" if is_counted else ""),
        "p",
        "verdict",
    ]
    notes = ["p and verdicts are corrected for the number of classes; the intervals are not."]
    if moves and comparison.classes.sets is not None:
        notes[0] += " Fixed and broken go by the class alone, not the whole set."
    if is_counted and (mean := on_average(comparison.baseline, comparison.candidate)):
        notes[0] += f" Rows are found{mean}."
    return TableBlock(header, rows, title, notes=notes, align=f"<{'>' * (1 + len(sides))}<><")


def _confusions_table(comparison: PairComparison, display: Display) -> Iterator[TableBlock]:
    most, title = 100 if display.all else _CONFUSIONS_SHOWN, "Confusions that grew"
    cell: type[Amount | Percentage]
    if comparison.is_paired:
        shifts, cell = comparison.grown_confusions(most), Amount
        title += on_average(comparison.baseline, comparison.candidate)
    else:
        shifts, cell = _grown_shares(comparison)[:most], Percentage
        title += ", as shares of the actual class"
    rows: list[list[Cell]] = [
        [*confused_pair(comparison.candidate, x.actual, x.predicted), cell(x.before), cell(x.after)]
        for x in shifts
    ]
    if rows:
        pair = ("actual", "predicted") if comparison.classes.sets is None else ("missed", "given")
        yield TableBlock([*pair, *SIDES], rows, title)


def _grown_shares(comparison: PairComparison) -> list[Shift]:
    """On different rows a count grows with its class, so only a share can be compared."""
    old, new = (
        {
            (each.actual, each.predicted): each.amount / side.counts.support[each.actual]
            for each in mistakes(side.confusion, len(side.confusion.cells))
        }
        for side in (comparison.baseline, comparison.candidate)
    )
    had_rows = (comparison.baseline.counts.support > 0) & comparison.selection.has_answers
    shifts = [Shift(*at, old.get(at, 0), share) for at, share in new.items() if had_rows[at[0]]]
    grown = [each for each in shifts if each.after > each.before + 1e-9]
    return sorted(grown, key=lambda each: each.before - each.after)


def _both_sides(moved: Difference) -> list[Cell]:
    return [Figure(moved.baseline), Figure(moved.candidate)]


def _most_broken(comparison: PairComparison) -> int | None:
    """Return the class that clearly got worse, or else that lost the most rows."""
    moves = comparison.moves
    if moves is None or not moves.broken.any():
        return None
    worse = [code for code in changed_classes(comparison, "worse") if moves.broken[code]]
    loss = np.where(moves.broken > 0, moves.broken - moves.fixed, -np.inf)
    return worse[0] if worse else int(loss.argmax())


def _answer(comparison: PairComparison, name: str) -> str:
    code = comparison.classes.find(name)
    return name if code is None else named(comparison.classes, code)


def _broken_group(comparison: PairComparison, code: int) -> str | None:
    """Return a group that got worse, unless the class did too and has as many broken rows."""
    assert comparison.moves is not None
    worse = worse_groups(comparison, group_figures(comparison)) if comparison.groups else {}
    broken = {name: comparison.groups[name].broken or 0 for name in worse}
    is_worse = code in (
        *changed_classes(comparison, "worse"),
        *comparison.lost_classes(FOUND_BEFORE),
    )
    least = comparison.moves.broken[code] if is_worse else 0
    return max((x for x in broken if broken[x] > least), key=broken.__getitem__, default=None)


def _share_of_broken(rows: float, comparison: PairComparison) -> str:
    total = comparison.broken or 0
    if total == 1:
        return "The only row that broke is"
    return f"{amount(rows)} of the {total:,} rows that broke {'is' if rows == 1 else 'are'}"


def broken_rows(comparison: PairComparison, display: Display) -> Iterator[Block]:
    from classwise._results.errors import can_list

    if (code := _most_broken(comparison)) is None or comparison.moves is None:
        return
    if (group := _broken_group(comparison, code)) is not None:
        own = comparison.groups[group]
        yield Paragraph(
            f"{_share_of_broken(own.broken or 0, comparison)} in the group {quoted(group)}, "
            f"which got worse. There the candidate fixed {counted(own.fixed or 0, 'row')}."
        )
        if can_list(comparison):
            yield Commands("To list all that broke", [*filter(None, [errors_call(display)])])
        return
    moves, name = comparison.moves, comparison.classes.names[code]
    if comparison.classes.sets is not None:
        yield Paragraph(
            f"The candidate lost {named(comparison.classes, code)} in "
            f"{counted(moves.broken[code], 'row')} and gained it in {amount(moves.fixed[code])}."
        )
        # The list counts whole label sets, so narrowing it to a class would change the count.
        if can_list(comparison) and comparison.broken:
            title = f"To list the {counted(comparison.broken, 'row')} whose whole set broke"
            yield Commands(title, [*filter(None, [errors_call(display)])])
        return
    went = [
        f"{_answer(comparison, to)} ({rows:,})" for to, rows in moves.went_to.get(name, {}).items()
    ]
    text = f"The candidate broke {counted(moves.broken[code], 'row')} of "
    text += named(comparison.classes, code)
    if moves.broken[code] < (total := comparison.broken or 0):
        text += f", of {amount(total)} broken in all,"
    text += f" and fixed {amount(moves.fixed[code])}."
    text += f" It predicts the broken rows as {listed(went, 4)}." if went else ""
    yield Paragraph(text)
    if can_list(comparison):
        yield Commands("To list them", [*filter(None, [errors_call(display, where_actual=name)])])


def broken_table(comparison: PairComparison, display: Display) -> Iterator[TableBlock]:
    """List broken rows. Pages get shared, so the rows' own columns come only with --all."""
    from classwise._render.views.errors import OWN, shown_columns
    from classwise._results.errors import Wanted, can_list, list_changes

    if (code := _most_broken(comparison)) is None or not can_list(comparison):
        return
    if not comparison.broken:
        return
    group = _broken_group(comparison, code)
    is_of_class = group is None and comparison.classes.sets is None
    label = comparison.classes.labels[code] if is_of_class else None
    try:
        table = list_changes(comparison, Wanted(label), fixed=False, group=group)
    except InputError:
        # The rows are on a cluster, or their file has changed since.
        return
    shown = table.head(_MOST_BROKEN_ROWS if display.all else _BROKEN_ROWS_SHOWN)
    wanted = [name for name in shown.columns if display.all or name in OWN]
    columns = dict(list(shown_columns(shown[wanted]).items())[:_BROKEN_COLUMNS])
    rows = [[shorten(x, 400) for x in row] for row in zip(*columns.values(), strict=True)]
    which = f"of {named(comparison.classes, code)} " if is_of_class else ""
    which = which if group is None else f"in {quoted(group)} "
    count = f"The first {len(shown)} of the" if len(shown) < len(table) else "The"
    title = f"{count} {counted(len(table), 'row')} {which}that broke"
    notes = [HOLDS_ROWS] if any(name not in OWN for name in columns) else []
    yield TableBlock(list(columns), rows, title, notes=notes, align="<" * len(columns))
