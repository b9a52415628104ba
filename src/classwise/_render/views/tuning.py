"""A tuned rule: whether the goal is met, what new rows can expect, and who pays."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from classwise._common.errors import option
from classwise._common.words import listed, sentence
from classwise._render.blocks import Block, Display, Facts, Notices, Paragraph, TableBlock
from classwise._render.cells import Amount, Cell, Figure, Term, level_name, multiplier
from classwise._render.csv_text import Record
from classwise._render.html.charts import (
    Charts,
    abstention_chart,
    reliability_chart,
    trade_off_chart,
)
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
_EXPECTED = ", expected on new rows"


class TuningView(View[Tuned]):
    title = "Tuned rule"

    def blocks(self) -> list[Block]:
        tuned, display, blocks = self.result, self.display, self.opening()
        comparison = tuned.comparison
        if tuned.trade_off is not None:
            blocks.append(_trade_table(tuned, tuned.trade_off, display))
        changes: list[Block] = []
        if comparison.selection.has_answers and display.all:
            changes += change_tables(comparison, display)
        elif (comparison.fixed or comparison.broken) and not tuned.abstention:
            changes += overall_table(comparison, display), *class_tables(comparison, display)
        return [*blocks, *_abstention_table(tuned), *map(_as_expected, changes)]

    def brief(self) -> list[Block]:
        tuned, said = self.result, tuning_summary(self.result)
        rule = Paragraph(_in_words(tuned.rule, self.display))
        words = map(Paragraph, said.sentences)
        return [verdict_line(said), rule, *_aims_table(tuned), *words, Notices(tuned.findings)]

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
        ]

    def sections(self) -> list[Section]:
        tuned, trade = self.result, self.result.trade_off
        sections, parts = [], list["PagePart"]()
        if tuned.reliability:
            titles = "Today, on these rows", "Calibrated, expected on new rows"
            charts = Charts(list(map(reliability_chart, tuned.reliability, titles)))
            sections.append(Section("Reliability", "Before and after calibration", [charts]))
        if tuned.abstention:
            parts = [Charts([abstention_chart(tuned.abstention)]), *_abstention_table(tuned)]
        elif trade is not None:
            parts = [Charts([trade_off_chart(trade)]), _trade_table(tuned, trade, self.display)]
        if parts:
            sections.append(Section("Trade-off", "What more would cost, on these rows", parts))
        if tuned.comparison.selection.has_answers:
            changes = ComparisonView(Comparisons((tuned.comparison,)), self.display).sections()
            sections += (replace(each, title=each.title + _EXPECTED) for each in changes)
        return sections

    def subject(self) -> Report:
        return self.result.comparison.candidate

    def subject_name(self) -> str:
        return f"the answers of the tuned rule{_EXPECTED}"

    def models(self) -> list[ShownModel]:
        return [ShownModel(self.result.comparison.baseline)]

    def panels(self) -> Iterator["Panel"]:
        from classwise._render.plots import changes, tuning

        tuned, comparison, display = self.result, self.result.comparison, self.display
        if tuned.reliability:
            yield tuning.calibration(tuned)
        if tuned.abstention:
            yield tuning.abstention(tuned)
        elif tuned.trade_off:
            yield changes.trade_off(tuned)
        elif not tuned.reliability:
            yield changes.overall_changes(comparison, display, _EXPECTED)
        if comparison.selection.has_answers and (
            comparison.fixed or comparison.broken or not tuned.reliability
        ):
            recall = comparison.selection.leading("recall")
            yield changes.changes(comparison, display, recall, _EXPECTED)


def _as_expected(block: Block) -> Block:
    return (
        replace(block, title=f"{block.title}{_EXPECTED}")
        if isinstance(block, TableBlock)
        else block
    )


def _abstention_table(tuned: Tuned) -> Iterator[TableBlock]:
    if curve := tuned.abstention:
        rates = curve["answer_rate"]
        places = np.unique(
            rates.searchsorted([0.25, 0.5, 0.7, 0.8, 0.9, 1]).clip(max=len(rates) - 1)
        )
        own = np.flatnonzero(curve["abstain_below"] == tuned.rule.abstain_below)
        rows: list[list[Cell]] = [
            [
                "the rule" if at in own else "",
                _typed(curve["abstain_below"][at]),
                Figure(rates[at]),
                Figure(curve["answered_accuracy"][at]),
            ]
            for at in map(int, np.union1d(places, own))
        ]
        header = ["", "abstain below", "answer rate", "answered accuracy"]
        yield TableBlock(header, rows, "The trade-off, on these rows", align="<>>>")


def _typed(value: float) -> str:
    """With every digit, so that it gives the same answers when it is typed back in."""
    return repr(float(value)).removesuffix(".0")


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
    notes = [] if tuned.rule.is_plain and not tuned.abstention else [note]
    if tuned.guarantee and any(x.is_met and x.low < (x.aim.target or 0) for x in tuned.attained):
        notes.append(
            "The interval is two-sided, so it can reach below a target that is guaranteed."
        )
    has_target = any(each.aim.target for each in tuned.attained)
    if has_target and tuned.reached and not tuned.guarantee:
        notes.append(
            "A target that is just met here is missed on new rows about half the time. "
            f"{option('guarantee', True)} makes it hold."
        )
    if rows:
        header = ["", "goal", "today", "on these rows", "expected on new rows"]
        yield TableBlock(header, rows, notes=notes, align="<>>><")


def _in_words(rule: DecisionRule, display: Display) -> str:
    steps = [_choice(rule, display)]
    if rule.temperature is not None:
        scaled = f"calibrate with a temperature of {rule.temperature:.3g}"
        steps.insert(0, scaled + " and a bias for each class" * bool(rule.bias))
    if rule.abstain_below:
        basis = "confidence" if rule.keeps_predictions else "probability"
        steps.append(f"abstain if its {basis} is below {_typed(rule.abstain_below)}")
    elif rule.abstain_below is not None:
        steps[-1] += ", and never abstain"
    return f"The rule: {', then '.join(steps)}."


def _choice(rule: DecisionRule, display: Display) -> str:
    if rule.thresholds is not None:
        cuts = [
            f"{named(rule.classes, at)} from {_typed(x)}" for at, x in enumerate(rule.thresholds)
        ]
        return f"give {listed(cuts, len(cuts) if display.all else _WEIGHTS_SHOWN)}"
    if rule.keeps_predictions:
        return "keep the model's prediction"
    if rule.threshold is not None:
        own, other = (named(rule.classes, at) for at in (rule.positive, 1 - rule.positive))
        unit = {"raw": "score", "logit": "logit"}.get(rule.score_kind, rule.score_kind)
        unit = "uncalibrated " * bool(rule.temperature) + unit
        return f"answer {own} if its {unit} is at least {_typed(rule.threshold)}, else {other}"
    if rule.weights is None:
        return "give the answer with the least expected cost"
    if rule.takes_highest:
        return "take the highest probability"
    largest_first = sorted(enumerate(rule.weights), key=lambda each: -each[1])
    weights = [
        f"{named(rule.classes, code)} by {multiplier(weight)}"
        for code, weight in largest_first
        if weight != 1
    ]
    shown = listed(weights, len(weights) if display.all else _WEIGHTS_SHOWN)
    return f"multiply the probability of {shown}, then take the highest"


def _trade_table(tuned: Tuned, trade: TradeOff, display: Display) -> TableBlock:
    columns = trade.columns
    last = len(columns["recall"]) - 1
    knob, written = ("threshold", _typed) if "threshold" in columns else ("weight", multiplier)
    # The first point to reach each of some evenly spaced recalls.
    steps = np.linspace(columns["recall"][0], columns["recall"][last - 1], _POINTS_SHOWN)
    spread = range(last) if display.all else np.searchsorted(columns["recall"], steps[1:]).tolist()
    marks = {last: "always", trade.chosen: "the rule"}
    marks |= {} if trade.today is None else {trade.today: "today"}
    counts = ("fixed", "broken") if tuned.comparison.selection.has_answers else ()
    taken = {columns["recall"][at] for at in marks if at != last}
    others = (at for at in spread if display.all or columns["recall"][at] not in taken)
    rows: list[list[Cell]] = [
        [
            marks.get(at, ""),
            "" if at == last else written(columns[knob][at]),
            *(Figure(columns[key][at]) for key in ("recall", "precision", "others_recall")),
            *(Amount(round(columns[key][at], 6)) for key in counts),
        ]
        for at in sorted({*others, *marks})
    ]
    classes = tuned.comparison.classes
    return TableBlock(
        [
            "",
            knob,
            "recall",
            "precision",
            "others' recall" if knob == "weight" else "specificity",
            *counts,
        ],
        rows,
        f"The trade-off for {named(classes, classes.codes[trade.name])}, on these rows",
        notes=["These rows flatter a rule that was tuned on them, so new rows may differ."],
        align="<>>>>" + ">" * len(counts),
    )
