"""The report: the verdict first, then the evidence."""

from collections.abc import Iterator, Sequence

import numpy as np

from classwise._common.words import amount, counted, listed, sentence, shorten
from classwise._inputs.options import DESIGN_ROLES
from classwise._metrics.catalogue import forms, measure
from classwise._metrics.registry import Measure
from classwise._render.blocks import Block, Display, Facts, Notices, Paragraph, Table
from classwise._render.numbers import decimal, decimals_for, level_name, with_interval
from classwise._render.views.footnotes import Footnotes
from classwise._render.views.groups import groups_table
from classwise._render.views.matrix import MOST_SHOWN, matrix_table
from classwise._results.confusions import weakest_first
from classwise._results.report import Report

_WEAKEST_SHOWN = 10
_ROLES = {
    "truth": "actual",
    "pred": "predicted",
    "confidence": "confidence",
    "weight": "weight",
    "count": "count",
    **{role: role for role in DESIGN_ROLES},
    "by": "groups",
}
_KINDS = {"probability": "probabilities", "log-probability": "log-probabilities", "logit": "logits"}


def report_blocks(report: Report, display: Display) -> list[Block]:
    report.prepare()
    blocks: list[Block] = [*heading(report), headline(report), Notices(report.findings)]
    if report.groups:
        blocks.append(groups_table(report, display))
    blocks += [*_class_tables(report, display), *overall_table(report)]
    is_asked = display.all or "ece" in report.settings["metrics"]
    if is_asked and report.reliability is not None:
        blocks.append(reliability_table(report))
    if report.selection.has_answers:
        blocks.append(matrix_table(report, display))
    return blocks


def heading(report: Report) -> list[Block]:
    remarks = " ".join(report.settings["remarks"])
    return [Facts(description(report), "quiet"), Paragraph(remarks, "quiet")]


def description(report: Report) -> list[str]:
    """How many rows and classes there are, and which columns were used."""
    settings, classes = report.settings, int(np.count_nonzero(report.counts.support))
    items = [f"{counted(report.rows, 'row')}, {counted(classes, 'class', 'classes')}"]
    items += (
        f"{word}: {shorten(settings[role])}" for role, word in _ROLES.items() if settings[role]
    )
    if kind := settings["score_kind"]:
        names = [shorten(name, 24) for name in settings["scores"]]
        span = f"{names[0]} to {names[-1]}" if len(names) > 3 else listed(names)
        items.append(
            f"scores: {span} ({_KINDS.get(kind, kind)})"
            if span
            else f"scores: {_KINDS.get(kind, kind)}"
        )
    if settings["rule"]:
        items.append("predictions remade by the rule")
    elif kind and settings["source"] and not settings["pred"] and report.selection.has_answers:
        items.insert(2, "predicted: highest score")
    if settings["weighted"]:
        items.append("counts are weighted sums")
    if settings["leave_out"]:
        items.append(f"left out of averages: {listed(settings['leave_out'], 3)}")
    return items


def headline(report: Report) -> Facts:
    names = [each.name for each in report.selection.headline]
    figures = [f"{sentence(measure(n).title)} {with_interval(report.estimate(n))}" for n in names]
    return Facts([*figures, f"[ ] {level_name(report.level)}"], "strong")


def shown_measures(report: Report, display: Display) -> list[list[Measure]]:
    """The per-class measures, a list for each table."""
    shown = [
        each
        for each in report.selection.per_class
        if display.all or report.selection.is_named or each.name != "specificity"
        if each.metric.needs != "labels" or report.selection.has_answers
    ]
    return [shown[at : at + 3] for at in range(0, len(shown), 3)]


def tabled_classes(report: Report, display: Display) -> list[int]:
    """Labels that are only predicted are left out unless they were declared or all is asked for."""
    return list(range(len(report.classes))) if display.all else report.real_classes


def _class_tables(report: Report, display: Display) -> Iterator[Table]:
    codes, title = tabled_classes(report, display), ""
    if len(codes) > MOST_SHOWN and not display.all:
        title = f"The {_WEAKEST_SHOWN} weakest of {len(codes):,} classes (--all shows the rest)"
        codes = weakest_first(report)[:_WEAKEST_SHOWN].tolist()
    for i, measures in enumerate(shown_measures(report, display)):
        yield class_table(report, measures, codes, "" if i else title)


def class_table(
    report: Report, measures: Sequence[Measure], codes: Sequence[int], title: str
) -> Table:
    footnotes, names, counts = Footnotes(), report.classes.names, report.counts
    decimals = decimals_for([report.estimate(each, code) for each in measures for code in codes])

    def cell(of: Measure, code: int = 0) -> str:
        estimate = report.estimate(of, code)
        text = with_interval(estimate, decimals, compact=decimals > 2)
        return footnotes.marked(text, estimate.note, of.title, names[code] if of.per_class else "")

    def average_row(average: str) -> list[str]:
        found = ([f for f in forms(each.metric) if f.average == average] for each in measures)
        return [average, "", *(cell(each[0]) if each else "" for each in found)]

    rows = [
        [names[c], amount(counts.support[c]), *(cell(each, c) for each in measures)] for c in codes
    ]
    totals = [average_row(average) for average in ("macro", "weighted", "micro")]
    header = [
        "class",
        "weight" if report.weighted else "rows",
        *(m.title for m in measures),
    ]
    return Table(header, rows, "<>" + "<" * len(measures), title, totals, footnotes.lines())


def overall_table(report: Report) -> Iterator[Table]:
    selection, footnotes = report.selection, Footnotes()
    tabled = {each.metric.name for each in selection.per_class}
    cells = []
    for each in selection.overall:
        estimate = report.estimate(each)
        # The headline has the accuracy, and a finding says why a whole kind of figure is absent.
        is_absent = each.metric.needs != "labels" or not report.selection.has_answers
        is_said = each.name == "accuracy" or (is_absent and np.isnan(estimate.value))
        if each.metric.name not in tabled and (selection.is_named or not is_said):
            text = footnotes.marked(with_interval(estimate), estimate.note, each.title)
            cells.append([each.title, text])
    if cells:
        yield Table(["overall", ""], cells, "<<", notes=footnotes.lines())


def reliability_table(report: Report) -> Table:
    bins = report.reliability or {}
    columns = (bins[key] for key in ("from", "to", "rows", "confidence", "accuracy", "low", "high"))
    rows = [
        [
            f"{start:.2f} to {end:.2f}",
            amount(count),
            decimal(sure),
            decimal(right) + (f" [{low:.3f}, {high:.3f}]" if low == low else ""),
        ]
        for start, end, count, sure, right, low, high in zip(*columns, strict=True)
    ]
    return Table(["confidence", "rows", "mean", "accuracy"], rows, "<>><", "Calibration")
