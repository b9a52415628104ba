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
from classwise._results.confusions import answer_name
from classwise._results.contrast import Contest, Contrast
from classwise._results.figures import Difference
from classwise._results.verdicts import summary

TONES: dict[str, Tone] = {"better": "good", "worse": "bad"}
_MOVERS_SHOWN = 10
_CONFUSIONS_SHOWN = 5


def comparison_blocks(contest: Contest, display: Display) -> list[Block]:
    if len(contest.contrasts) == 1:
        (contrast,) = contest.contrasts
        return [
            pairing_facts(contrast),
            *verdict_blocks(contrast),
            *change_tables(contrast, display),
        ]
    blocks: list[Block] = [pairing_facts(contest.contrasts[0]), ranking_table(contest)]
    for contrast in contest.ranked():
        blocks += verdict_blocks(contrast)
        blocks += change_tables(contrast, display) if display.all else ()
    more = "" if display.all else "--all shows each candidate's metrics and classes."
    return [*blocks, Paragraph(more, "quiet", is_hint=True)]


def pairing_facts(contrast: Contrast) -> Facts:
    before, after = description(contrast.baseline), description(contrast.candidate)
    items = [*before, *(f"candidate's {item}" for item in after[1:] if item not in before)]
    if columns := _predicted_columns(contrast):
        others = [x for x in items if not x.removeprefix("candidate's ").startswith("predicted: ")]
        items = [*others[:2], *columns, *others[2:]]
    ids = [side.settings["id"] for side in (contrast.baseline, contrast.candidate)]
    paired = [f"paired by {shorten(ids[0])}"] if all(ids) else []
    return Facts([*items, *paired, f"[ ] {level_name(contrast.level)}"], "quiet")


def _predicted_columns(contrast: Contrast) -> list[str]:
    """Which column is whose, where the models' columns have different names."""
    rivals = contrast.rivals
    models = [("baseline", contrast.baseline)]
    models += [(each.name if len(rivals) > 1 else "candidate", each.candidate) for each in rivals]
    columns = [(name, report.settings["pred"]) for name, report in models]
    if len({column for _, column in columns}) < 2 or not all(column for _, column in columns):
        return []
    return [f"{name}'s predicted: {shorten(column)}" for name, column in columns]


def verdict_blocks(contrast: Contrast) -> list[Block]:
    contrast.prepare()
    said = summary(contrast)
    return [
        Paragraph(said.headline, TONES.get(said.outcome, "strong")),
        Paragraph(" ".join(said.sentences)),
        Notices(contrast.findings),
    ]


def change_tables(contrast: Contrast, display: Display) -> list[Block]:
    return [
        overall_table(contrast, display),
        *class_tables(contrast, display),
        *confusions_table(contrast, display),
    ]


def ranking_table(contest: Contest) -> Table:
    rows = [
        [
            each.name,
            *(change(each.difference(name)) for name in ("macro_f1", "accuracy")),
            summary(each).outcome,
        ]
        for each in contest.ranked()
    ]
    return Table(
        ["candidate", "change in macro F1", "change in accuracy", "verdict"],
        rows,
        "<<<<",
        f"{len(rows)} candidates against {contest.contrasts[0].baseline_name}, best first",
        notes=[f"Verdicts are corrected for trying {len(rows)} candidates; the intervals are not."],
    )


def overall_table(contrast: Contrast, display: Display) -> Table:
    selection, footnotes, rows = contrast.selection, Footnotes(), []
    for each in selection.overall:
        is_minor = each.average not in (None, "macro") or each.name in (
            "macro_specificity",
            "balanced_accuracy",
        )
        if is_minor and not (display.all or selection.is_named):
            continue
        moved = contrast.difference(each)
        if selection.is_named or not (np.isnan(moved.baseline) and np.isnan(moved.candidate)):
            name = footnotes.marked(each.title, moved.note, each.title)
            rows.append(
                [name, *_before_and_after(moved), change(moved), p_value(moved.p), moved.verdict]
            )
    title = f"{counted(contrast.fixed, 'row')} fixed, {amount(contrast.broken)} broken"
    header = ["", "before", "after", "change", "p", "verdict"]
    return Table(header, rows, "<>><><", title, notes=footnotes.lines())


def class_tables(contrast: Contrast, display: Display) -> Iterator[Table]:
    selection, size = contrast.selection, np.count_nonzero(contrast.baseline.counts.support)
    most = size if display.all or size <= MOST_SHOWN else _MOVERS_SHOWN
    default = measure("recall" if contrast.has_answers else "auc")
    for each in selection.per_class if display.all or selection.is_named else [default]:
        yield class_table(contrast, each, int(most))


def class_table(contrast: Contrast, of: Measure, most: int) -> Table:
    before, after = contrast.baseline.counts, contrast.candidate.counts
    changes = {code: contrast.difference(of, code) for code in before.support.nonzero()[0].tolist()}
    codes, title = list(changes), f"{sentence(of.title)} by class"
    if len(codes) > most:
        title += f": the {most:,} clearest changes of {len(codes):,} (--all shows the rest)"
        codes = contrast.clearest_changes(of)[:most]
    rows = []
    for code in sorted(codes, key=lambda each: np.nan_to_num(changes[each].value)):
        moved = changes[code]
        found = [amount(before.tp[code]), amount(after.tp[code])]
        figures = found if of.name == "recall" else _before_and_after(moved)
        name, size = contrast.classes.names[code], amount(before.support[code])
        rows.append(
            [name, size, *figures, change(moved, 2), p_value(moved.p_adjusted), moved.verdict]
        )
    sides = ["found", "now"] if of.name == "recall" else ["before", "after"]
    header = ["class", "rows", *sides, "change", "p", "verdict"]
    return Table(
        header, rows, "<>>><><", title, notes=["p is corrected for the number of classes."]
    )


def confusions_table(contrast: Contrast, display: Display) -> Iterator[Table]:
    rows = [
        [
            contrast.classes.names[each.actual],
            cut(answer_name(contrast.candidate, each.predicted), 36),
            amount(each.before),
            amount(each.after),
        ]
        for each in contrast.grown_confusions(100 if display.all else _CONFUSIONS_SHOWN)
    ]
    if rows:
        yield Table(
            ["actual", "predicted", "before", "after"], rows, "<<>>", "Confusions that grew"
        )


def _before_and_after(moved: Difference) -> list[str]:
    return [decimal(moved.baseline), decimal(moved.candidate)]
