"""A comparison: the verdict in words, then each change."""

from collections.abc import Iterator

import numpy as np

from classwise._common.words import amount, counted, sentence, shorten
from classwise._metrics.catalogue import measure
from classwise._metrics.registry import Measure
from classwise._render.blocks import Block, Display, Facts, Notices, Paragraph, Table, Tone
from classwise._render.numbers import change, decimal, level_name, p_value
from classwise._render.text import cut
from classwise._render.views.footnotes import Footnotes
from classwise._render.views.matrix import MOST_SHOWN
from classwise._render.views.report import description
from classwise._results.comparison import Comparisons, PairComparison
from classwise._results.confusions import answer_name
from classwise._results.figures import Difference
from classwise._results.verdicts import summary

TONES: dict[str, Tone] = {"better": "good", "worse": "bad"}
_MOVERS_SHOWN = 10
_CONFUSIONS_SHOWN = 5


def comparison_blocks(compared: Comparisons, display: Display) -> list[Block]:
    if len(compared.comparisons) == 1:
        (comparison,) = compared.comparisons
        return [
            pairing_facts(comparison),
            *verdict_blocks(comparison),
            *change_tables(comparison, display),
        ]
    blocks: list[Block] = [pairing_facts(compared.comparisons[0]), ranking_table(compared)]
    for comparison in compared.ranked():
        blocks += verdict_blocks(comparison)
        blocks += change_tables(comparison, display) if display.all else ()
    more = "" if display.all else "--all shows each candidate's metrics and classes."
    return [*blocks, Paragraph(more, "quiet", is_hint=True)]


def pairing_facts(comparison: PairComparison) -> Facts:
    before, after = description(comparison.baseline), description(comparison.candidate)
    items = [*before, *(f"candidate's {item}" for item in after[1:] if item not in before)]
    if columns := _predicted_columns(comparison):
        others = [x for x in items if not x.removeprefix("candidate's ").startswith("predicted: ")]
        items = [*others[:2], *columns, *others[2:]]
    ids = [side.settings["id"] for side in (comparison.baseline, comparison.candidate)]
    paired = [f"paired by {shorten(ids[0])}"] if all(ids) else []
    return Facts([*items, *paired, f"[ ] {level_name(comparison.level)}"], "quiet")


def _predicted_columns(comparison: PairComparison) -> list[str]:
    """Which column is whose, where the models' columns have different names."""
    rivals = comparison.rivals
    models = [("baseline", comparison.baseline)]
    models += [(each.name if len(rivals) > 1 else "candidate", each.candidate) for each in rivals]
    columns = [(name, report.settings["pred"]) for name, report in models]
    if len({column for _, column in columns}) < 2 or not all(column for _, column in columns):
        return []
    return [f"{name}'s predicted: {shorten(column)}" for name, column in columns]


def verdict_blocks(comparison: PairComparison) -> list[Block]:
    comparison.prepare()
    said = summary(comparison)
    return [
        Paragraph(said.headline, TONES.get(said.outcome, "strong")),
        Paragraph(" ".join(said.sentences)),
        Notices(comparison.findings),
    ]


def change_tables(comparison: PairComparison, display: Display) -> list[Block]:
    return [
        overall_table(comparison, display),
        *class_tables(comparison, display),
        *confusions_table(comparison, display),
    ]


def ranking_table(compared: Comparisons) -> Table:
    rows = [
        [
            each.name,
            *(change(each.difference(name)) for name in ("macro_f1", "accuracy")),
            summary(each).outcome,
        ]
        for each in compared.ranked()
    ]
    return Table(
        ["candidate", "change in macro F1", "change in accuracy", "verdict"],
        rows,
        "<<<<",
        f"{len(rows)} candidates against {compared.comparisons[0].baseline_name}, best first",
        notes=[f"Verdicts are corrected for trying {len(rows)} candidates; the intervals are not."],
    )


def overall_table(comparison: PairComparison, display: Display) -> Table:
    selection, footnotes, rows = comparison.selection, Footnotes(), []
    for each in selection.overall:
        is_minor = each.average not in (None, "macro") or each.name in (
            "macro_specificity",
            "balanced_accuracy",
        )
        if is_minor and not (display.all or selection.is_named):
            continue
        moved = comparison.difference(each)
        if selection.is_named or not (np.isnan(moved.baseline) and np.isnan(moved.candidate)):
            name = footnotes.marked(each.title, moved.note, each.title)
            rows.append(
                [name, *_before_and_after(moved), change(moved), p_value(moved.p), moved.verdict]
            )
    title = f"{counted(comparison.fixed, 'row')} fixed, {amount(comparison.broken)} broken"
    header = ["", "before", "after", "change", "p", "verdict"]
    return Table(header, rows, "<>><><", title, notes=footnotes.lines())


def class_tables(comparison: PairComparison, display: Display) -> Iterator[Table]:
    selection, size = comparison.selection, np.count_nonzero(comparison.baseline.counts.support)
    most = size if display.all or size <= MOST_SHOWN else _MOVERS_SHOWN
    default = measure("recall" if comparison.selection.has_answers else "auc")
    for each in selection.per_class if display.all or selection.is_named else [default]:
        yield class_table(comparison, each, int(most))


def class_table(comparison: PairComparison, of: Measure, most: int) -> Table:
    before, after = comparison.baseline.counts, comparison.candidate.counts
    changes = {
        code: comparison.difference(of, code) for code in before.support.nonzero()[0].tolist()
    }
    codes, title = list(changes), f"{sentence(of.title)} by class"
    if len(codes) > most:
        title += f": the {most:,} clearest changes of {len(codes):,} (--all shows the rest)"
        codes = comparison.clearest_changes(of)[:most]
    rows = []
    for code in sorted(codes, key=lambda each: np.nan_to_num(changes[each].value)):
        moved = changes[code]
        found = [amount(before.tp[code]), amount(after.tp[code])]
        figures = found if of.name == "recall" else _before_and_after(moved)
        name, size = comparison.classes.names[code], amount(before.support[code])
        rows.append(
            [name, size, *figures, change(moved, 2), p_value(moved.p_adjusted), moved.verdict]
        )
    sides = ["found", "now"] if of.name == "recall" else ["before", "after"]
    header = ["class", "rows", *sides, "change", "p", "verdict"]
    return Table(
        header, rows, "<>>><><", title, notes=["p is corrected for the number of classes."]
    )


def confusions_table(comparison: PairComparison, display: Display) -> Iterator[Table]:
    rows = [
        [
            comparison.classes.names[each.actual],
            cut(answer_name(comparison.candidate, each.predicted), 36),
            amount(each.before),
            amount(each.after),
        ]
        for each in comparison.grown_confusions(100 if display.all else _CONFUSIONS_SHOWN)
    ]
    if rows:
        yield Table(
            ["actual", "predicted", "before", "after"], rows, "<<>>", "Confusions that grew"
        )


def _before_and_after(moved: Difference) -> list[str]:
    return [decimal(moved.baseline), decimal(moved.candidate)]
