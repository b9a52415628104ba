"""One model's figures with their intervals: by class, by run and by group."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from classwise._common.errors import InputError, option
from classwise._common.words import amount, counted, sentence
from classwise._metrics.catalogue import check_form, measure
from classwise._metrics.registry import Measure
from classwise._render.blocks import Display
from classwise._render.cells import decimal, level_name
from classwise._render.curves import class_colour
from classwise._render.plots.dots import DotRow, Dots
from classwise._render.plots.panel import Panel
from classwise._render.plots.typography import INK, short_names
from classwise._render.tables import recipe_name
from classwise._results.confusions import weakest_first
from classwise._results.report import Report, standings

# A plot shows every row up to MOST_ROWS. With more, it shows only ROWS_OF_MANY.
MOST_ROWS, ROWS_OF_MANY = 30, 20


def per_class(
    report: Report, metrics: Sequence[str] = (), asked: Sequence[int] | None = None
) -> Panel:
    measures = [class_measure(name) for name in metrics]
    for each in measures:
        _need_value(report, each)
    measures = measures or _usual_measures(report)
    choice, support = asked_or_weakest(report, asked), report.counts.support
    rows = [
        DotRow(
            name,
            [report.estimate(each, code) for each in measures],
            class_colour(code),
            f"weight {amount(support[code])}" if report.weighted else counted(support[code], "row"),
        )
        for code, name in zip(choice.codes, choice.names, strict=True)
    ]
    titles = [each.title for each in measures]
    across = f"{sentence(titles[0]) if len(titles) == 1 else 'Value'}, {level_name(report.level)}"
    title = "Class by class", recipe_name(report), choice.note
    return Dots(rows, title, across, titles, span=(0, 1)).panel


def runs(report: Report, of: Measure | None = None, asked: Sequence[int] | None = None) -> Panel:
    """The runs behind each mean: by default, of the headline figures and each class's recall."""
    if len(report.runs) < 2:
        raise InputError(f"There are no runs to plot. Evaluate two or more, with {option('run')}.")
    measures = [of] if of else [*report.selection.headline, report.selection.leading("recall")]
    _need_value(report, measures[-1])

    def row(name: str, colour: str, each: Measure, code: int = 0) -> DotRow:
        mean = report.estimate(each, code)
        ticks = [run.estimate(each, code).value for run in report.runs.values()]
        return DotRow(name, [mean], colour, f"sd {decimal(mean.sd)}", ticks=ticks)

    rows = [row(each.title, INK, each) for each in measures if not each.per_class]
    title = [f"The {len(report.runs):,} runs behind each mean"]
    if (last := measures[-1]).per_class:
        choice = asked_or_weakest(report, asked)
        named = zip(choice.codes, choice.names, strict=True)
        rows += (row(name, class_colour(code), last, code) for code, name in named)
        title += f"each class's {last.title}", choice.note
    across = f"Ticks are runs; the mean has its {level_name(report.level)}"
    return Dots(rows, tuple(title), across).panel


def groups(report: Report, display: Display, of: Measure | None = None, code: int = 0) -> Panel:
    """`code` is the class, for a per-class measure."""
    if not report.groups:
        raise InputError(f"There are no groups to plot. Evaluate with {option('by')}.")
    of, code = report.group_figures[0] if of is None else (of, code)
    _need_value(report, of)
    everyone = standings(report, of, code)
    shown = everyone[: ROWS_OF_MANY if len(everyone) > MOST_ROWS else None]
    rows = [
        DotRow(
            name,
            [each.report.estimate(of, code)],
            INK,
            counted(each.report.rows, "row") + ", differs" * each.differs,
        )
        for each, name in zip(shown, short_names(each.name for each in shown), strict=True)
    ]
    (name,), (by,) = (
        short_names([text])
        for text in (
            report.classes.names[code],
            display.short_paths(report.settings.by or "group"),
        )
    )
    subject = sentence(of.title) + f" of {name}" * of.per_class
    whole = report.estimate(of, code).value
    title = f"{subject} by {by}", hidden_note(len(shown), len(everyone), "groups", "weakest")
    across = f"{level_name(report.level)}; the line is all rows, {decimal(whole)}"
    return Dots(rows, title, across, reference=whole).panel


def class_measure(name: str) -> Measure:
    found = measure(str(name)).for_classes
    check_form(found, has_class=True)
    return found


def _usual_measures(report: Report) -> list[Measure]:
    """Prefer the metrics that were named when evaluating, if any has a value."""
    named = report.selection.per_class if report.selection.is_named else ()
    usual = {m.name: m for m in map(report.selection.leading, ("precision", "recall", "f1"))}
    return [each for each in named if _has_value(report, each)] or list(usual.values())


def _has_value(report: Report, of: Measure) -> bool:
    return not np.isnan(report.values(of).value).all()


def _need_value(report: Report, of: Measure) -> None:
    if not _has_value(report, of):
        raise InputError(f"There is no {of.title} to plot: {report.estimate(of).note}.")


@dataclass(frozen=True)
class ShownClasses:
    codes: Sequence[int]
    names: Sequence[str]
    # A line for the title; empty when no class is hidden.
    note: str


def chosen(report: Report, codes: Sequence[int], which: str = "") -> ShownClasses:
    """`which` is what picked them, such as "weakest"."""
    has_rows = report.counts.support > 0
    note = hidden_note(int(has_rows[list(codes)].sum()), int(has_rows.sum()), "classes", which)
    return ShownClasses(codes, short_names(report.classes.names[code] for code in codes), note)


def asked_or_weakest(report: Report, asked: Sequence[int] | None) -> ShownClasses:
    if asked is not None:
        return chosen(report, asked)
    with_rows = np.flatnonzero(report.counts.support).tolist()
    if len(with_rows) <= MOST_ROWS:
        return chosen(report, with_rows)
    return chosen(report, weakest_first(report)[:ROWS_OF_MANY].tolist(), "weakest")


def hidden_note(shown: int, total: int, things: str, which: str) -> str:
    some = f"the {shown:,} {which}" if which else f"{shown:,}"
    return f"{some} of {total:,} {things}, {total - shown:,} hidden" if shown < total else ""
