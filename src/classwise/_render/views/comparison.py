"""A comparison: the verdict in words, then each change."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from classwise._common.words import amount, counted, sentence, shorten
from classwise._metrics.catalogue import measure
from classwise._metrics.registry import Measure
from classwise._render.blocks import Block, Display, Facts, Notices, Paragraph, TableBlock, Tone
from classwise._render.cells import (
    Amount,
    Cell,
    Change,
    ClassName,
    Figure,
    Judgement,
    PValue,
    Term,
    decimal,
    level_name,
)
from classwise._render.csv_text import Record, figure_records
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
)
from classwise._render.views.base import ShownModel, View
from classwise._results.comparison import Comparisons, PairComparison
from classwise._results.documents import Document
from classwise._results.figures import Difference
from classwise._results.report import Report
from classwise._results.verdicts import Summary, summary

if TYPE_CHECKING:
    from classwise._render.plots.panel import Panel

_TONES: dict[str, Tone] = {"better": "good", "worse": "bad"}
_MOVERS_SHOWN = 10
_CONFUSIONS_SHOWN = 5
_CANDIDATES_PLOTTED = 8
# Without --all, a page's tables of changes by class stop at this many rows between them.
_MOST_ROWS = 1_200
_BY_CLASS = ("recall", "precision", "f1")


class ComparisonView(View[Comparisons]):
    title = "Comparison"

    def blocks(self) -> list[Block]:
        (first, *others), display = self.result.comparisons, self.display
        facts = pairing_facts(first, display)
        if not others:
            return [facts, *_verdict_blocks(first), *change_tables(first, display)]
        blocks: list[Block] = [facts, _ranking_table(self.result)]
        for comparison in self.result.ranked():
            blocks += _verdict_blocks(comparison)
            blocks += change_tables(comparison, display) if display.all else ()
        more = "" if display.all else "--all shows each candidate's metrics and classes."
        return [*blocks, Paragraph(more, "quiet", is_hint=True)]

    def brief(self) -> list[Block]:
        blocks: list[Block] = []
        for each in self.result.ranked():
            changes = {m.title: each.difference(m) for m in brief_measures(each.selection)}
            figures = [
                f"{sentence(title)} {_from_to(moved)}: {Change.of(moved)}"
                for title, moved in changes.items()
            ]
            facts = Facts([*figures, f"[ ] {level_name(each.level)}"])
            blocks += verdict_line(summary(each)), facts, Notices(each.findings)
        return blocks

    def records(self) -> Iterator[Record]:
        for entry in self.result.document()["comparisons"]:
            yield from change_records(entry)

    def heading(self) -> str:
        first, *others = self.result.comparisons
        new = f"{len(others) + 1} candidates" if others else first.name
        return f"{new} against {first.baseline_name}"

    def opening(self) -> list[PagePart]:
        best, *others = self.result.ranked()
        headline, *reasons = _verdict_blocks(best)
        rest = [_ranking_table(self.result)] if others else [_tiles(best), *reasons]
        return [pairing_facts(best, self.display), headline, *rest]

    def sections(self) -> list[Section]:
        best, *others = self.result.ranked()
        if not others:
            return [Section("Changes", "What changed", self._changes(best))]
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
        from classwise._render.plots import changes

        for each in self.result.ranked()[:_CANDIDATES_PLOTTED]:
            yield changes.overall_changes(each, self.display)
            yield changes.changes(each, self.display, each.selection.leading("recall"))

    def _changes(self, comparison: PairComparison) -> list[PagePart]:
        """The first metric's table takes the rows that it needs, and the others share the rest."""
        selection, display = comparison.selection, self.display
        size = int(np.count_nonzero(comparison.baseline.counts.support))
        rows = _MOST_ROWS // len(self.result.comparisons)
        is_asked = display.all or selection.is_named
        measures = selection.per_class if is_asked else [measure(name) for name in _BY_CLASS]
        parts: list[PagePart] = [overall_table(comparison, display)]
        for at, each in enumerate(measures):
            share = (rows - size) // (len(measures) - 1) if at else rows
            table = _class_table(
                comparison, each, size if display.all else max(share, _MOVERS_SHOWN)
            )
            parts.append(Folded(table.title, [replace(table, title="")]) if at else table)
        return [*parts, *_confusions_table(comparison, display)]


def change_records(entry: Document) -> Iterator[Record]:
    return figure_records(entry, {"model": entry["candidate"]["name"]})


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
    paired = [f"paired by {shorten(display.short_paths(ids[0]))}"] if all(ids) else []
    return Facts([*items, *paired, f"[ ] {level_name(comparison.level)}"], "quiet")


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


def _verdict_blocks(comparison: PairComparison) -> list[Block]:
    said = summary(comparison)
    return [verdict_line(said), Paragraph(" ".join(said.sentences)), Notices(comparison.findings)]


def change_tables(comparison: PairComparison, display: Display) -> list[Block]:
    return [
        overall_table(comparison, display),
        *class_tables(comparison, display),
        *_confusions_table(comparison, display),
    ]


def _ranking_table(compared: Comparisons) -> TableBlock:
    rows: list[list[Cell]] = [
        [
            each.name,
            *(Change.of(each.difference(name)) for name in ("macro_f1", "accuracy")),
            Judgement(summary(each).outcome),
        ]
        for each in compared.ranked()
    ]
    return TableBlock(
        ["candidate", "change in macro F1", "change in accuracy", "verdict"],
        rows,
        f"{len(rows)} candidates against {compared.comparisons[0].baseline_name}, best first",
        notes=[f"Verdicts are corrected for trying {len(rows)} candidates; the intervals are not."],
        align="<<<<",
    )


def overall_table(comparison: PairComparison, display: Display) -> TableBlock:
    selection, footnotes = comparison.selection, Footnotes()
    rows: list[list[Cell]] = []
    for each in selection.overall:
        is_minor = each.average not in (None, "macro") or each.name in (
            "macro_specificity",
            "balanced_accuracy",
        )
        if is_minor and not (display.all or selection.is_named):
            continue
        moved = comparison.difference(each)
        if selection.is_named or not (np.isnan(moved.baseline) and np.isnan(moved.candidate)):
            name = Term(each.title + "*" * footnotes.add(moved.note, each.title, each.title))
            tested = Change.of(moved), PValue(moved.p), Judgement(moved.verdict)
            rows.append([name, *_before_and_after(moved), *tested])
    title = "On different rows"
    if comparison.fixed is not None and comparison.broken is not None:
        title = f"{counted(comparison.fixed, 'row')} fixed, {amount(comparison.broken)} broken"
    header = ["", "before", "after", "change", "p", "verdict"]
    return TableBlock(header, rows, title, notes=footnotes.lines(), align="<>><><")


def class_tables(comparison: PairComparison, display: Display) -> Iterator[TableBlock]:
    selection, size = comparison.selection, np.count_nonzero(comparison.baseline.counts.support)
    most = size if display.all or size <= MOST_SHOWN else _MOVERS_SHOWN
    default = selection.leading("recall")
    for each in selection.per_class if display.all or selection.is_named else [default]:
        yield _class_table(comparison, each, int(most))


def _class_table(comparison: PairComparison, of: Measure, most: int) -> TableBlock:
    before, after = comparison.baseline.counts, comparison.candidate.counts
    changes = {
        code: comparison.difference(of, code) for code in before.support.nonzero()[0].tolist()
    }
    codes, title = list(changes), f"{sentence(of.title)} by class"
    if len(codes) > most:
        title += f": the {most:,} clearest changes of {len(codes):,} (--all shows the rest)"
        codes = comparison.clearest_changes(of)[:most]
    rows: list[list[Cell]] = []
    for code in sorted(codes, key=lambda each: np.nan_to_num(changes[each].value)):
        moved = changes[code]
        found: list[Cell] = [Amount(before.tp[code]), Amount(after.tp[code])]
        figures = found if of.name == "recall" else _before_and_after(moved)
        name, size = ClassName(comparison.classes.names[code]), Amount(before.support[code])
        tested = Change.of(moved, 2), PValue(moved.p_adjusted), Judgement(moved.verdict)
        rows.append([name, size, *figures, *tested])
    sides = ["found", "now"] if of.name == "recall" else ["before", "after"]
    header = ["class", "rows", *sides, "change", "p", "verdict"]
    return TableBlock(
        header, rows, title, notes=["p is corrected for the number of classes."], align="<>>><><"
    )


def _confusions_table(comparison: PairComparison, display: Display) -> Iterator[TableBlock]:
    rows: list[list[Cell]] = [
        [
            *confused_pair(comparison.candidate, each.actual, each.predicted),
            Amount(each.before),
            Amount(each.after),
        ]
        for each in comparison.grown_confusions(100 if display.all else _CONFUSIONS_SHOWN)
    ]
    if rows:
        yield TableBlock(["actual", "predicted", "before", "after"], rows, "Confusions that grew")


def _before_and_after(moved: Difference) -> list[Cell]:
    return [Figure(moved.baseline), Figure(moved.candidate)]


def _from_to(moved: Difference) -> str:
    return f"{decimal(moved.baseline)} to {decimal(moved.candidate)}"


def _tiles(comparison: PairComparison) -> Tiles:
    changes = {each.title: comparison.difference(each) for each in comparison.selection.headline}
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
        tiles.append(Tile("Rows fixed", page_cell(Amount(comparison.fixed)), broken))
    return Tiles(tiles)
