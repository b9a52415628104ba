"""A comparison: the verdict in words, then each change."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from classwise._common.errors import InputError
from classwise._common.words import amount, counted, listed, sentence, shorten
from classwise._metrics.catalogue import measure
from classwise._metrics.registry import Measure
from classwise._render.blocks import (
    Block,
    Commands,
    Display,
    Facts,
    Notices,
    Paragraph,
    TableBlock,
    Tone,
)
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
    decimal,
)
from classwise._render.csv_text import Record, figure_records, recipe_fields
from classwise._render.hints import errors_call
from classwise._render.html.parts import (
    Folded,
    PagePart,
    Section,
    Tile,
    Tiles,
    page_cell,
    page_cells,
)
from classwise._render.tables import (
    MOST_SHOWN,
    Footnotes,
    brief_measures,
    confused_pair,
    description,
    interval_name,
    recipe_name,
)
from classwise._render.text import WIDTH, measured
from classwise._render.views.base import ShownModel, View
from classwise._results.comparison import (
    Comparisons,
    PairComparison,
    Shift,
    changed_classes,
    worse_groups,
)
from classwise._results.confusions import mistakes
from classwise._results.documents import Document
from classwise._results.figures import Difference, Finding
from classwise._results.findings.naming import at_mix, named, on_average
from classwise._results.report import Report
from classwise._results.verdicts import Summary, summary

if TYPE_CHECKING:
    from classwise._render.plots.panel import Panel

_TONES: dict[str, Tone] = {"better": "good", "same": "good", "worse": "bad"}
_MOVERS_SHOWN = 10
_CONFUSIONS_SHOWN = 5
_CANDIDATES_PLOTTED = 8
_BROKEN_ROWS_SHOWN, _MOST_BROKEN_ROWS, _BROKEN_COLUMNS = 20, 200, 9
# Without --all, a page's tables of changes by class stop at this many rows between them.
_MOST_ROWS = 1_200
_SAME_MIX = (
    "same mix: with the classes in the baseline's shares, which the verdict rests on. The other "
    "figures are as measured, so they move with the mix too."
)
_BY_CLASS = ("recall", "precision", "f1")


class ComparisonView(View[Comparisons]):
    title = "Comparison"

    def blocks(self) -> list[Block]:
        (first, *others), display = self.result.comparisons, self.display
        facts: list[Block] = [pairing_facts(first, display), method_note(first)]
        if not others:
            hint = _broken_rows(first, display)
            return [*facts, *_verdict_blocks(first), *change_tables(first, display), *hint]
        blocks: list[Block] = [*facts, _ranking_table(self.result)]
        said: set[Finding] = set()
        for comparison in self.result.ranked():
            blocks += _verdict_blocks(comparison, said)
            blocks += change_tables(comparison, display) if display.all else ()
        more = "" if display.all else display.more("each candidate's metrics and classes")
        return [*blocks, Paragraph(more, "quiet", is_hint=True)]

    def brief(self) -> list[Block]:
        blocks: list[Block] = []
        for each in self.result.ranked():
            changes = _leading_changes(each, brief_measures(each.selection))
            figures = [
                f"{sentence(title)} {_from_to(moved)}: {Change.of(moved)}"
                for title, moved in changes.items()
            ]
            sides = {"baseline": each.baseline, "candidate": each.candidate}
            recipes = [f"{role}: {recipe_name(x) or 'one run'}" for role, x in sides.items()]
            facts = Facts([*figures, *(recipes if each.is_of_recipes else ()), *_method(each)])
            blocks += verdict_line(summary(each)), facts, Notices(each.findings)
        return blocks

    def records(self) -> Iterator[Record]:
        for entry in self.result.document()["comparisons"]:
            groups = entry.get("groups", {})
            for name, own in ((None, entry), *groups.items()):
                yield from (({"group": name} if groups else {}) | x for x in change_records(own))

    def heading(self) -> str:
        first, *others = self.result.comparisons
        new = f"{len(others) + 1} candidates" if others else first.name
        return f"{new} against {first.baseline_name}"

    def opening(self) -> list[PagePart]:
        best, *others = self.result.ranked()
        headline, *reasons = _verdict_blocks(best)
        rest = [_ranking_table(self.result)] if others else [_tiles(best), *reasons]
        return [pairing_facts(best, self.display), method_note(best), headline, *rest]

    def sections(self) -> list[Section]:
        best, *others = self.result.ranked()
        if not others:
            changes, said = self._changes(best), [*_broken_rows(best, self.display)]
            if not (rows := [*_broken_table(best, self.display)]):
                return [Section("Changes", "What changed", [*changes, *said])]
            return [
                Section("Changes", "What changed", changes),
                Section("Broken rows", "The rows that broke", [*said, *rows]),
            ]
        parts: list[PagePart] = []
        for each in (best, *others):
            parts += (
                *_verdict_blocks(each),
                Folded(f"What {each.name} changed", self._changes(each)),
            )
        return [Section("Candidates", "Each candidate", parts)]

    def subject(self) -> Report:
        return self.result.ranked()[0].candidate

    def subject_name(self) -> str:
        return f"{self.result.ranked()[0].name} on its own"

    def models(self) -> list[ShownModel]:
        first = self.result.comparisons[0]
        models = [ShownModel(first.baseline, first.baseline_name, "baseline")]
        for at, each in enumerate(first.rivals, 1):
            role = f"candidate {at}" if len(first.rivals) > 1 else "candidate"
            models.append(ShownModel(each.candidate, each.name, role))
        return models

    def notebook(self) -> list[PagePart]:
        first, *others = self.result.comparisons
        return (
            [*self.blocks()] if others else [*self.opening(), *change_tables(first, self.display)]
        )

    def panels(self) -> Iterator["Panel"]:
        from classwise._render.plots import changes, dots

        for each in self.result.ranked()[:_CANDIDATES_PLOTTED]:
            yield changes.overall_changes(each, self.display)
            yield changes.changes(each, self.display, each.selection.leading("recall"))
            yield from dots.table_panels([*_groups_table(each, self.display)])

    def _changes(self, comparison: PairComparison) -> list[PagePart]:
        """The first metric's table takes the rows that it needs, and the others share the rest."""
        selection, display = comparison.selection, self.display
        size = _class_count(comparison)
        rows = _MOST_ROWS // len(self.result.comparisons)
        is_asked = display.all or selection.is_named
        measures = selection.per_class if is_asked else [measure(name) for name in _BY_CLASS]
        parts: list[PagePart] = [overall_table(comparison, display)]
        parts += _groups_table(comparison, display)
        for at, each in enumerate(measures):
            share = (rows - size) // (len(measures) - 1) if at else rows
            table = _class_table(
                comparison, each, size if display.all else max(share, _MOVERS_SHOWN), display
            )
            parts.append(Folded(table.title, [replace(table, title="")]) if at else table)
        return [*parts, *_confusions_table(comparison, display)]


def change_records(entry: Document) -> Iterator[Record]:
    leading = {"model": entry["candidate"]["name"]}
    method = {} if entry.get("paired", True) else {"paired": False}
    method |= {key: entry[key] for key in ("tolerance",) if key in entry}
    for side in ("baseline", "candidate"):
        method |= recipe_fields(entry[side]["settings"], f"{side}_")
    restated = {
        f"{name}_at_baseline_mix": x for name, x in entry.get("at_baseline_mix", {}).items()
    }
    for record in figure_records(entry | {"overall": entry["overall"] | restated}, leading):
        yield record | method


def verdict_line(said: Summary) -> Paragraph:
    return Paragraph(said.headline, _TONES.get(said.outcome, "strong"))


def pairing_facts(comparison: PairComparison, display: Display) -> Facts:
    sides = comparison.baseline, comparison.candidate
    before, after = (description(side, display) for side in sides)
    items = [*before, *(f"candidate's {item}" for item in after[1:] if item not in before)]
    if columns := _predicted_columns(comparison, display):
        others = [x for x in items if not x.removeprefix("candidate's ").startswith("predicted: ")]
        items = [*others[:2], *columns, *others[2:]]
    ids = [side.settings["id"] for side in sides]
    if not comparison.is_paired:
        name = shorten(comparison.name) if len(comparison.rivals) > 1 else "candidate"
        items[:1] = f"baseline: {before[0]}", f"{name}: {after[0]}"
        items[2:2] = (
            f"{shorten(each.name)}: {description(each.candidate, display)[0]}"
            for each in comparison.rivals
            if each is not comparison
        )
    elif all(ids):
        items.append(f"paired by {shorten(display.short_paths(ids[0]))}")
    return Facts([*items, *_method(comparison)], "quiet")


def method_note(comparison: PairComparison) -> Paragraph:
    """Which side has how many runs, and what one run is judged by."""
    models = {comparison.baseline_name: comparison.baseline}
    models |= {each.name: each.candidate for each in comparison.rivals}
    runs = [f"{x.run_count:,} of {name}" for name, x in models.items() if x.run_count > 1]
    singles = [name for name, x in models.items() if x.run_count == 1]
    folded = [name for name, x in models.items() if x.is_cross_validated]
    said = []
    if runs:
        said.append(f"Figures and counts are means over runs: {listed(runs)}.")
    if runs and singles:
        said.append(
            f"{listed(singles)} {'have' if singles[1:] else 'has'} one run. Against a recipe, one "
            "run is judged by what one more run of that recipe would give."
        )
    if folded:
        said.append(f"Taken as cross-validated, with any folds pooled: {listed(folded)}.")
    return Paragraph(" ".join(said), "quiet")


def _method(comparison: PairComparison) -> list[str]:
    items = [] if comparison.is_paired else ["unpaired"]
    if items and any(each.code == "only-counts" for each in comparison.findings):
        items[0] += ", for want of rows to pair"
    items += [f"tolerance: {comparison.tolerance:g}"] if comparison.tolerance else []
    interval = interval_name(comparison.level, comparison.baseline, comparison.candidate)
    return [*items, f"[ ] {interval}"]


def _leading_changes(
    comparison: PairComparison, measures: Sequence[Measure]
) -> dict[str, Difference]:
    """By their titles. The headline figures are those that the verdict rests on."""
    changes = {}
    for each in measures:
        words = at_mix(comparison, each) if each in comparison.selection.headline else ""
        change = comparison.at_same_mix if words else comparison.difference
        changes[each.title + words] = change(each)
    return changes


def _predicted_columns(comparison: PairComparison, display: Display) -> list[str]:
    """Which column is whose, where the models' columns have different names."""
    rivals = comparison.rivals
    models = [("baseline", comparison.baseline)]
    models += [(each.name if len(rivals) > 1 else "candidate", each.candidate) for each in rivals]
    columns = [(name, report.settings["pred"]) for name, report in models]
    if len({column for _, column in columns}) < 2 or not all(column for _, column in columns):
        return []
    return [
        f"{name}'s predicted: {shorten(display.short_paths(column))}" for name, column in columns
    ]


def _verdict_blocks(comparison: PairComparison, noted: set[Finding] | None = None) -> list[Block]:
    """`noted` gathers the notes that several candidates share, which are given once."""
    said, noted = summary(comparison), set() if noted is None else noted
    findings = [each for each in comparison.findings if each not in noted]
    noted.update(each for each in findings if each.code in ("one-run", "paired-by-position"))
    return [verdict_line(said), Paragraph(" ".join(said.sentences)), Notices(findings)]


def _most_broken(comparison: PairComparison) -> int | None:
    """The class that clearly got worse, or else that lost the most rows."""
    moves = comparison.moves
    if moves is None or not moves.broken.any():
        return None
    worse = [code for code in changed_classes(comparison, "worse") if moves.broken[code]]
    loss = np.where(moves.broken > 0, moves.broken - moves.fixed, -np.inf)
    return worse[0] if worse else int(loss.argmax())


def _broken_rows(comparison: PairComparison, display: Display) -> Iterator[Block]:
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


def _broken_table(comparison: PairComparison, display: Display) -> Iterator[TableBlock]:
    from classwise._render.views.errors import shown_columns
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
    columns = dict(list(shown_columns(shown).items())[:_BROKEN_COLUMNS])
    rows = [[shorten(x, 400) for x in row] for row in zip(*columns.values(), strict=True)]
    title = f"The first {len(shown)} of {len(table):,}" * (len(shown) < len(table))
    yield TableBlock(list(columns), rows, title, align="<" * len(columns))


def _groups_table(comparison: PairComparison, display: Display) -> Iterator[TableBlock]:
    if not comparison.groups:
        return
    measures, worse = comparison.selection.headline, worse_groups(comparison)
    changes = {x: [*map(group.at_same_mix, measures)] for x, group in comparison.groups.items()}
    names = sorted(changes, key=lambda x: (x not in worse, np.nan_to_num(changes[x][0].value)))
    shown = names if display.all else names[:MOST_SHOWN]

    def verdict(name: str) -> str:
        found = {each.verdict for each in changes[name]}
        if found >= {"better", "worse"}:
            return "mixed"
        return next(each for each in ("worse", "better", "unclear", "same") if each in found)

    rows: list[list[Cell]] = [
        [x, Amount(comparison.groups[x].rows), *map(Change.of, changes[x]), Judgement(verdict(x))]
        for x in shown
    ]
    by = comparison.baseline.settings["by"] or comparison.candidate.settings["by"] or "group"
    hidden = f": {len(shown)} of {len(names):,}{display.rest}" * (shown != names)
    yield TableBlock(
        [by, "rows", *(each.title for each in measures), "verdict"],
        rows,
        f"Change by group, worst first{hidden}",
        notes=["Verdicts are corrected for the number of groups; the intervals are not."],
        align="<>" + "<" * (len(measures) + 1),
    )


def change_tables(comparison: PairComparison, display: Display) -> list[Block]:
    return [
        overall_table(comparison, display),
        *_groups_table(comparison, display),
        *class_tables(comparison, display),
        *_confusions_table(comparison, display),
    ]


def _ranking_table(compared: Comparisons) -> TableBlock:
    first, ranking = compared.comparisons[0], compared.ranking
    measures = first.selection.headline[::-1]
    rows: list[list[Cell]] = [
        [
            each.name,
            *(Change.of(each.at_same_mix(of)) for of in measures),
            Judgement(summary(each).outcome),
        ]
        for each in compared.ranked()
    ]
    by = "macro F1" if ranking is None else ranking.title
    notes = [f"Verdicts are corrected for trying {len(rows)} candidates; the intervals are not."]
    if ranking is not None and ranking.may_be_best:
        notes.insert(0, ranking.headline("candidate"))
    return TableBlock(
        ["candidate", *(f"change in {of.title}" for of in measures), "verdict"],
        rows,
        f"{len(rows)} candidates against {first.baseline_name}, best first by {by}",
        notes=notes,
        align="<" * (len(measures) + 2),
    )


def overall_table(comparison: PairComparison, display: Display) -> TableBlock:
    selection, footnotes = comparison.selection, Footnotes()
    restated = [each for each in selection.headline if at_mix(comparison, each)]
    rows: list[list[Cell]] = []
    for each in restated:
        moved = comparison.at_same_mix(each)
        tested = Change.of(moved), PValue(moved.p), Judgement(moved.verdict)
        rows.append([f"{each.title}, same mix", *_before_and_after(moved), *tested])
    for each in selection.overall:
        is_minor = each.average not in (None, "macro") or each.name in (
            "macro_specificity",
            "balanced_accuracy",
        )
        if selection.is_multilabel and not selection.is_named:
            is_minor = (is_minor and each.name != "micro_f1") or each.name == "accuracy"
        if is_minor and not (display.all or selection.is_named):
            continue
        moved = comparison.difference(each)
        if selection.is_named or not (np.isnan(moved.baseline) and np.isnan(moved.candidate)):
            name = Term(each.title + "*" * footnotes.add(moved.note, each.title, each.title))
            verdict = "" if at_mix(comparison, each) else moved.verdict
            tested = Change.of(moved), PValue(moved.p), Judgement(verdict)
            rows.append([name, *_before_and_after(moved), *tested])
    title = "Overall"
    if comparison.fixed is not None and comparison.broken is not None:
        title = f"{counted(comparison.fixed, 'row')} fixed, {amount(comparison.broken)} broken"
        title += on_average(comparison.baseline, comparison.candidate)
    notes = [_SAME_MIX] * bool(restated) + footnotes.lines()
    header = ["", "before", "after", "change", "p", "verdict"]
    return TableBlock(header, rows, title, notes=notes, align="<>><><")


def class_tables(comparison: PairComparison, display: Display) -> Iterator[TableBlock]:
    selection, size = comparison.selection, _class_count(comparison)
    most = size if display.all or size <= MOST_SHOWN else _MOVERS_SHOWN
    default = selection.leading("recall")
    for each in selection.per_class if display.all or selection.is_named else [default]:
        table = _class_table(comparison, each, most, display)
        # The fixed and broken rows give way to the classes' names.
        is_wide = sum(width + 2 for width in measured(table)[1]) > WIDTH + 2
        if is_wide and not display.all:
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
    sizes = {"rows": before} if comparison.is_paired else {"rows": before, "rows now": after}
    is_counted = of.name == "recall" and comparison.is_paired
    # Those are rows, which would not add up beside sums of weights.
    with_moves &= is_counted and not comparison.baseline.weighted
    moves = comparison.moves if with_moves else None
    codes, title = list(changes), f"{sentence(of.title)} by class"
    if len(codes) > most:
        title += f": the {most:,} clearest changes of {len(codes):,}{display.rest}"
        codes = comparison.clearest_changes(of)[:most]
    rows: list[list[Cell]] = []
    for code in sorted(codes, key=lambda each: np.nan_to_num(changes[each].value)):
        moved = changes[code]
        found: list[Cell] = [Amount(before.tp[code]), Amount(after.tp[code])]
        found += [Amount(moves.fixed[code]), Amount(moves.broken[code])] if moves else []
        figures = found if is_counted else _before_and_after(moved)
        name = ClassName(comparison.classes.names[code])
        size = [Amount(each.support[code]) for each in sizes.values()]
        tested = Change.of(moved, 2), PValue(moved.p_adjusted), Judgement(moved.verdict)
        rows.append([name, *size, *figures, *tested])
    sides = ["found", "now"] if is_counted else ["before", "after"]
    sides += ["fixed", "broken"] if moves else []
    header = ["class", *sizes, *sides, "change", "p", "verdict"]
    notes = ["p is corrected for the number of classes."]
    if moves and comparison.classes.sets is not None:
        notes[0] += " Fixed and broken go by the class alone, not the whole set."
    if is_counted and (mean := on_average(comparison.baseline, comparison.candidate)):
        notes[0] += f" Rows are found{mean}."
    return TableBlock(
        header, rows, title, notes=notes, align=f"<{'>' * (len(sizes) + len(sides))}<><"
    )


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
        yield TableBlock(["actual", "predicted", "before", "after"], rows, title)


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


def _before_and_after(moved: Difference) -> list[Cell]:
    return [Figure(moved.baseline), Figure(moved.candidate)]


def _from_to(moved: Difference) -> str:
    return f"{decimal(moved.baseline)} to {decimal(moved.candidate)}"


def _tiles(comparison: PairComparison) -> Tiles:
    changes = _leading_changes(comparison, comparison.selection.headline)
    cells = page_cells([Change.of(each) for each in changes.values()])
    tiles = [
        Tile(
            sentence(title),
            cell,
            f"{_from_to(moved)}: {moved.verdict}",
            Judgement(moved.verdict).tone,
        )
        for (title, moved), cell in zip(changes.items(), cells, strict=True)
    ]
    if comparison.selection.can_give(measure("accuracy")) and comparison.fixed is not None:
        broken = f"and {amount(comparison.broken or 0)} broken, of {amount(comparison.rows)}"
        broken += on_average(comparison.baseline, comparison.candidate)
        tiles.append(Tile("Rows fixed", page_cell(Amount(comparison.fixed)), broken))
    return Tiles(tiles)
