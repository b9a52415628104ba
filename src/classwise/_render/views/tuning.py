"""A tuned rule: whether the goal is met, what new rows can expect, and who pays."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from classwise._common.words import listed, sentence
from classwise._render.blocks import Block, Display, Facts, Notices, Paragraph, TableBlock
from classwise._render.cells import Amount, Cell, Figure, Term, level_name, multiplier
from classwise._render.csv_text import Record
from classwise._render.html.charts import Charts, trade_off_chart
from classwise._render.html.parts import PagePart, Section
from classwise._render.tables import description
from classwise._render.views.base import ShownModel, View
from classwise._render.views.comparison import (
    ComparisonView,
    change_records,
    change_tables,
    class_tables,
    overall_table,
    verdict_line,
)
from classwise._results.comparison import Comparisons
from classwise._results.findings.naming import named
from classwise._results.report import Report
from classwise._results.tuning import Tuned, tuning_summary
from classwise._tuning.folds import FOLDS
from classwise._tuning.rule import DecisionRule
from classwise._tuning.trade_off import TradeOff

if TYPE_CHECKING:
    from classwise._render.plots.panel import Panel

_POINTS_SHOWN = 5
_WEIGHTS_SHOWN = 12


class TuningView(View[Tuned]):
    title = "Tuned rule"

    def blocks(self) -> list[Block]:
        tuned, display, blocks = self.result, self.display, self.opening()
        comparison = tuned.comparison
        if tuned.trade_off is not None:
            blocks.append(_trade_table(tuned, tuned.trade_off, display))
        if display.all:
            blocks += change_tables(comparison, display)
        elif comparison.fixed or comparison.broken:
            blocks += overall_table(comparison, display), *class_tables(comparison, display)
        return blocks

    def brief(self) -> list[Block]:
        tuned, said = self.result, tuning_summary(self.result)
        words = Paragraph(" ".join(said.sentences))
        return [verdict_line(said), *_aims_table(tuned), words, Notices(tuned.findings)]

    def records(self) -> Iterator[Record]:
        return change_records(self.result.document()["comparison"])

    def heading(self) -> str:
        return sentence(self.result.goal)

    def opening(self) -> list[Block]:
        comparison, display = self.result.comparison, self.display
        facts = [*description(comparison.baseline, display), f"[ ] {level_name(comparison.level)}"]
        return [
            Facts(facts, "quiet"),
            *self.brief(),
            Paragraph(_in_words(self.result.rule, display)),
        ]

    def sections(self) -> list[Section]:
        tuned, trade = self.result, self.result.trade_off
        changes = ComparisonView(Comparisons((tuned.comparison,)), self.display).sections()
        if trade is None:
            return changes
        parts: list[PagePart] = [
            Charts([trade_off_chart(trade)]),
            _trade_table(tuned, trade, self.display),
        ]
        return [Section("Trade-off", "What finding more would cost", parts), *changes]

    def subject(self) -> Report:
        return self.result.comparison.candidate

    def subject_name(self) -> str:
        return "the answers of the tuned rule"

    def models(self) -> list[ShownModel]:
        return [ShownModel(self.result.comparison.baseline)]

    def panels(self) -> Iterator["Panel"]:
        from classwise._render.plots import changes

        tuned, comparison, display = self.result, self.result.comparison, self.display
        yield (
            changes.trade_off(tuned)
            if tuned.trade_off
            else changes.overall_changes(comparison, display)
        )
        yield changes.changes(comparison, display, comparison.selection.leading("recall"))


def _aims_table(tuned: Tuned) -> Iterator[TableBlock]:
    rows: list[list[Cell]] = [
        [
            Term(tuned.title(each.aim)),
            "highest" if each.aim.target is None else f"{each.aim.target:g}",
            Figure(tuned.comparison.difference(each.aim.metric, each.aim.code or 0).baseline),
            Figure(each.tuned),
            Figure.of(each),
        ]
        for each in tuned.attained
    ]
    note = (
        "Expect the last column. There, and in the changes from today, each row is answered by a "
        f"rule that was tuned without it ({FOLDS} folds)."
    )
    if rows:
        header = ["", "goal", "today", "as tuned", "on new rows"]
        yield TableBlock(header, rows, notes=() if tuned.rule.is_plain else [note], align="<>>><")


def _in_words(rule: DecisionRule, display: Display) -> str:
    if rule.weights is None:
        return "The rule: give the answer with the least expected cost."
    if rule.is_plain:
        return "The rule: take the highest probability."
    largest_first = sorted(enumerate(rule.weights), key=lambda each: -each[1])
    weights = [
        f"{named(rule.classes, code)} by {multiplier(weight)}"
        for code, weight in largest_first
        if weight != 1
    ]
    shown = listed(weights, len(weights) if display.all else _WEIGHTS_SHOWN)
    return f"The rule: multiply the probability of {shown}, then take the highest."


def _trade_table(tuned: Tuned, trade: TradeOff, display: Display) -> TableBlock:
    columns = trade.columns
    last = len(columns["weight"]) - 1
    # The first point to reach each of some evenly spaced recalls.
    steps = np.linspace(columns["recall"][0], columns["recall"][last - 1], _POINTS_SHOWN)
    spread = range(last) if display.all else np.searchsorted(columns["recall"], steps[1:]).tolist()
    marks = {last: "always", trade.chosen: "the rule", trade.today: "today"}
    taken = {columns["recall"][at] for at in (trade.today, trade.chosen)}
    others = (at for at in spread if display.all or columns["recall"][at] not in taken)
    rows: list[list[Cell]] = [
        [
            marks.get(at, ""),
            "" if at == last else multiplier(columns["weight"][at]),
            *(Figure(columns[key][at]) for key in ("recall", "precision", "others_recall")),
            *(Amount(round(columns[key][at], 6)) for key in ("fixed", "broken")),
        ]
        for at in sorted({*others, *marks})
    ]
    classes = tuned.comparison.classes
    return TableBlock(
        ["", "weight", "recall", "precision", "others' recall", "fixed", "broken"],
        rows,
        f"The trade-off for {named(classes, classes.codes[trade.name])}, as tuned on these rows",
        align="<>>>>>>",
    )
