"""One class against the rest."""

from dataclasses import replace

from classwise._common.arrays import divide
from classwise._common.words import sentence
from classwise._render.blocks import Block, Display, Facts, Notices, Paragraph
from classwise._render.numbers import level_name, with_interval
from classwise._render.views.groups import groups_table
from classwise._render.views.matrix import labelled_grid
from classwise._render.views.report import heading
from classwise._results.confusions import two_by_two
from classwise._results.explanation import advice, confused_with, workings
from classwise._results.report import Report

_WORKED_OUT = ("recall", "precision", "f1", "specificity")


def class_blocks(report: Report, code: int, display: Display) -> list[Block]:
    report.prepare()
    name = report.classes.names[code]
    concerning = [
        each
        for each in report.findings
        if name in each.classes or not each.classes or each in report.misreads
    ]
    blocks: list[Block] = [
        *heading(report),
        Facts([f"{name} against the rest", f"[ ] {level_name(report.level)}"], "strong"),
        Notices(concerning),
    ]
    if report.selection.has_answers:
        blocks += _worked_out(report, code, display)
    others = [each for each in report.selection.per_class if each.unaliased.name not in _WORKED_OUT]
    blocks.append(
        Facts([f"{sentence(m.title)} {with_interval(report.estimate(m, code))}" for m in others])
    )
    if report.groups:
        blocks.append(groups_table(report, replace(display, focus=code)))
    return blocks


def _worked_out(report: Report, code: int, display: Display) -> list[Block]:
    name, values = report.classes.names[code], two_by_two(report, code)
    if display.normalize:
        axis = {"actual": 1, "predicted": 0, "all": None}[display.normalize]
        values = divide(values, values.sum(axis, keepdims=True))
    blocks: list[Block] = [labelled_grid(values, [name, "rest"], [name, "rest"], display, "")]
    for step in workings(report, code):
        figure = with_interval(step.estimate)
        figure += f" ({step.estimate.note})" if step.estimate.note else ""
        blocks.append(Paragraph(step.words, lead=f"{step.title} = {step.arithmetic} = {figure}"))
    return [
        *blocks,
        Paragraph(" ".join(confused_with(report, code))),
        Paragraph(advice(report, code)),
    ]
