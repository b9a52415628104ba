"""A tuned rule: whether the goal is met, what new rows can expect, and who pays."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from classwise._common.arrays import Floats
from classwise._common.errors import option
from classwise._common.words import amount, counted, listed, sentence
from classwise._metrics.catalogue import measure
from classwise._render.blocks import Block, Display, Facts, Notices, Paragraph, TableBlock
from classwise._render.cells import Amount, Cell, Figure, Term, decimal, legend
from classwise._render.csv_text import Record
from classwise._render.html.charts import (
    Charts,
    abstention_chart,
    reliability_chart,
    trade_off_chart,
)
from classwise._render.html.parts import Folded, PageCell, PagePart, Tile, Tiles, page_cell
from classwise._render.sections import Content, Heading, Section, Where
from classwise._render.tables import description
from classwise._render.views.base import ShownModel, View
from classwise._render.views.changes import (
    broken_rows,
    change_tables,
    class_tables,
    overall_table,
    page_changes,
)
from classwise._render.views.comparison import change_records, verdict_line
from classwise._render.views.report import ReportView
from classwise._results.figures import prefixed
from classwise._results.naming import named
from classwise._results.report import Report
from classwise._results.tuning import Tuned
from classwise._results.tuning_summary import tuning_summary
from classwise._tuning.folds import FOLDS
from classwise._tuning.rule import DecisionRule
from classwise._tuning.trade_off import TradeOff

if TYPE_CHECKING:
    from classwise._render.plots.panel import Panel

_WEIGHTS_SHOWN = 12
_AIMS_AS_TILES = 4
_HERE = "On these rows, where the rule was tuned"
_NEW = "Expected on new rows, with the tuned rule"
_EXPECTED = ", expected on new rows"
# The findings that come from the cross-fitted answers.
_OF_CHANGES = ("never-predicted", "class-worse", "group-worse", "missing-answers", "only-predicted")


class TuningView(View[Tuned]):
    title = "Tuned rule"

    def sections(self) -> Iterator[Content]:
        tuned, display, comparison = self.result, self.display, self.result.comparison
        inline = Where.TEXT | Where.NOTEBOOK
        yield Section(Where.PLAIN | Where.NOTEBOOK, self._facts)
        yield verdict_line(tuning_summary(tuned))
        rule = Paragraph(_in_words(tuned.rule, display))
        aims = _aims_table(tuned, display)
        yield Section(~Where.PAGE, _expected(tuned), rule, aims, _notices(tuned))
        yield Section(Where.PAGE, self._page_opening, self._charts)
        # A trade-off varies one thing, so beside several targets it is detail.
        has_one_target = sum(each.aim.target is not None for each in tuned.attained) <= 1
        if display.all or has_one_target:
            yield Section(inline, lambda: self._trade_off(is_whole=display.all))
        yield Section(Where.PAGE, lambda: self._trade_off(is_whole=True))
        if comparison.selection.has_answers:
            yield Heading("Changes", "What the rule changes", _NEW)
            yield Section(Where.PAGE, self._changes)
        yield Section(inline, map(_as_expected, self._text_changes()))
        yield Section(Where.PAGE, lambda: ReportView(tuned.expected, display).details(_NEW))

    def records(self) -> Iterator[Record]:
        return change_records(self.result.document()["comparison"])

    def heading(self) -> str:
        return self.result.comparison.baseline.settings.source or sentence(self.result.goal)

    def tab(self) -> str:
        outcome = tuning_summary(self.result).headline.split(". ")[0].removesuffix(".")
        return f"{outcome} · {self.heading()}"

    def subject(self) -> Report:
        return self.result.expected

    def models(self) -> list[ShownModel]:
        return [ShownModel(self.result.comparison.baseline.settings)]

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

    def _page_opening(self) -> Iterator[Content]:
        tuned, display = self.result, self.display
        rule, whole = (_in_words(tuned.rule, x) for x in (display, Display(all=True)))
        yield _expected(tuned)
        yield Paragraph(rule, "strong")
        yield Folded("The whole rule", [Paragraph(whole)] if whole != rule else [])
        if len(tuned.attained) > _AIMS_AS_TILES:
            yield (replace(each, notes=()) for each in _aims_table(tuned, display))
        elif tiles := list(_tiles(tuned)):
            yield Tiles(tiles)
        notes = Paragraph(" ".join(_aims_notes(tuned, display)), "quiet")
        yield _notices(tuned), notes, self._facts()

    def _charts(self) -> Iterator[Content]:
        tuned = self.result
        if tuned.reliability:
            titles = "Today, on these rows", "Calibrated, expected on new rows"
            sides = zip(tuned.reliability, titles, strict=True)
            yield Heading("Reliability", "Before and after calibration")
            yield Charts([reliability_chart(tuned.comparison.baseline, *x) for x in sides])
        yield Heading("Trade-off", "What a stricter or a looser rule would do", _HERE)
        if tuned.abstention:
            yield Charts([abstention_chart(tuned)])
        elif tuned.trade_off is not None:
            yield Charts([trade_off_chart(tuned)])

    def _trade_off(self, *, is_whole: bool) -> Iterator[TableBlock]:
        tuned = self.result
        if tuned.abstention:
            yield _abstention_table(tuned, tuned.abstention, is_whole=is_whole)
        elif tuned.trade_off:
            yield _trade_table(tuned, tuned.trade_off, self.display, is_whole=is_whole)

    def _text_changes(self) -> Iterator[Block]:
        comparison, display = self.result.comparison, self.display
        if comparison.selection.has_answers and display.all:
            yield from change_tables(comparison, display)
        elif not (comparison.fixed or comparison.broken) or self.result.abstention:
            return
        elif comparison.selection.is_named:
            yield overall_table(comparison, display)
            yield from class_tables(comparison, display)
        elif not self.result.rule.may_abstain:
            fixed, broken = counted(comparison.fixed or 0, "row"), amount(comparison.broken or 0)
            rest = display.more("every change")
            yield Paragraph(f"{fixed} fixed, {broken} broken on new rows. {rest}", "quiet")

    def _facts(self) -> Facts:
        comparison, rule = self.result.comparison, self.result.rule
        kind = rule.score_kind if "scores" in self.result.columns else None
        facts = description(comparison.baseline, self.display, kind)
        return Facts([*facts, legend(comparison.level)], "quiet")

    def _changes(self) -> list[PagePart]:
        comparison, display = self.result.comparison, self.display
        said = "The baseline is today's rule, and the candidate is the tuned one."
        if self.result.abstention:
            said += " Here and below, a row that it leaves unanswered counts as a miss."
        if not (comparison.fixed or comparison.broken):
            overall = overall_table(comparison, display).with_verdict_first()
            return [Paragraph(f"{said} They get the same rows right."), overall]
        changes = *page_changes(comparison, display), *broken_rows(comparison, display)
        return [Paragraph(said), *changes]


def _tiles(tuned: Tuned) -> Iterator[Tile]:
    comparison = tuned.comparison

    def tile(title: str, new: PageCell, *earlier: str, caption: str = "") -> Tile:
        steps = list(zip(("today", "on these rows"), earlier, strict=False))
        return Tile(sentence(title), new, caption, steps=steps, label="expected on new rows")

    for each in tuned.attained:
        aim, new = each.aim, page_cell(Figure.of(each))
        today = comparison.difference(aim.metric, aim.code or 0).baseline
        goal = "" if aim.target is None else f"The goal is at least {aim.target:g}."
        yield tile(tuned.title(aim), new, decimal(today), decimal(each.tuned), caption=goal)
    is_aim = any(each.aim.metric == "answer_rate" for each in tuned.attained)
    others = ["answer_rate"] if tuned.rule.abstain_below is not None and not is_aim else []
    others += ["log_loss", "ece"] if tuned.rule.temperature is not None else []
    for of in map(measure, others):
        moved = comparison.difference(of)
        yield tile(of.title, PageCell(decimal(moved.candidate)), decimal(moved.baseline))
    if cost := tuned.cost:
        yield tile("mean cost of a row", PageCell(f"{cost.candidate:.4g}"), f"{cost.baseline:.4g}")


def _expected(tuned: Tuned) -> Iterator[Paragraph]:
    if sentences := tuning_summary(tuned).sentences:
        yield Paragraph(" ".join(sentences), lead="Expected on new rows")


def _notices(tuned: Tuned) -> Notices:
    return Notices(
        [
            prefixed(x, "Expected on new rows") if x.code in _OF_CHANGES else x
            for x in tuned.findings
        ]
    )


def _as_expected(block: Block) -> Block:
    if not isinstance(block, TableBlock):
        return block
    title, colon, how_many = block.title.partition(": ")
    return replace(block, title=f"{title}{_EXPECTED}{colon}{how_many}")


def _abstention_table(tuned: Tuned, curve: Mapping[str, Floats], *, is_whole: bool) -> TableBlock:
    rates, steps = (
        curve["answer_rate"],
        [0.25, 0.5, 0.7, 0.8, 0.9, 1] if is_whole else [0.5, 0.9, 1],
    )
    places = rates.searchsorted(steps).clip(max=len(rates) - 1)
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
    return TableBlock(header, rows, "The trade-off, on these rows", align="<>>>")


def _typed(value: float) -> str:
    """Keep every digit, so that the number gives the same answers when it is typed back in."""
    return repr(float(value)).removesuffix(".0")


def _aims_table(tuned: Tuned, display: Display) -> Iterator[TableBlock]:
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
    if rows:
        header = ["", "goal", "today", "on these rows", "expected on new rows"]
        yield TableBlock(header, rows, notes=_aims_notes(tuned, display), align="<>>><")


def _aims_notes(tuned: Tuned, display: Display) -> list[str]:
    note = (
        f"Figures for new rows come from rules tuned without the rows they answer ({FOLDS} folds)."
    )
    is_fitted = tuned.attained and (tuned.abstention or not tuned.rule.is_plain)
    notes = [note] if is_fitted and (display.all or display.is_sent_on) else []
    if tuned.guarantee and any(x.is_met and x.low < (x.aim.target or 0) for x in tuned.attained):
        notes.append(
            "The interval is two-sided, so it can reach below a target that is guaranteed."
        )
    has_target = any(each.aim.target for each in tuned.attained)
    is_warned = any(each.code == "few-rows" for each in tuned.findings)
    if has_target and tuned.reached and not (tuned.guarantee or is_warned):
        is_offered = not display.is_sent_on and tuned.rule.thresholds is None
        notes.append(
            "A target that is just met here is missed on new rows about half the time."
            + (f" {option('guarantee', True)} makes it hold." if is_offered else "")
        )
    return notes


def _in_words(rule: DecisionRule, display: Display) -> str:
    steps = [_choice(rule, display)]
    if rule.temperature is not None:
        scaled = f"calibrate with a temperature of {_typed(rule.temperature)}"
        biases = [
            f"{_typed(x)} for {named(rule.classes, at)}" for at, x in enumerate(rule.bias or ())
        ]
        if biases:
            scaled += (
                f" and a bias of {listed(biases, len(biases) if display.all else _WEIGHTS_SHOWN)}"
            )
        steps.insert(0, scaled)
    if rule.abstain_below:
        basis = "confidence" if rule.keeps_predictions else "probability"
        steps.append(f"abstain if its {basis} is below {_typed(rule.abstain_below)}")
        if kept := [
            named(rule.classes, at) + (f" at {_typed(floor)} or more" if floor else "")
            for at, floor in rule.answer_from
            if floor < rule.abstain_below
        ]:
            steps[-1] += f", unless the answer is {listed(kept, len(kept), 'or')}"
    elif rule.abstain_below is not None:
        steps[-1] += ", and never abstain"
    return f"The rule: {', then '.join(steps)}."


def _choice(rule: DecisionRule, display: Display) -> str:
    if rule.thresholds is not None:
        labels = [
            f"{named(rule.classes, at)} from {_typed(x)}" for at, x in enumerate(rule.thresholds)
        ]
        return f"give {listed(labels, len(labels) if display.all else _WEIGHTS_SHOWN)}"
    if rule.keeps_predictions:
        return "keep the model's prediction"
    if rule.threshold is not None:
        own, other = (named(rule.classes, at) for at in (rule.positive, 1 - rule.positive))
        unit = {"raw": "score", "logit": "logit"}.get(rule.score_kind, rule.score_kind)
        unit = ("uncalibrated " if rule.temperature else "") + unit
        return f"answer {own} if its {unit} is at least {_typed(rule.threshold)}, else {other}"
    if rule.weights is None:
        otherwise = ", or abstain where that costs less" if rule.prices_abstaining else ""
        return f"give the answer with the least expected cost{otherwise}"
    if rule.takes_highest:
        return "take the highest probability"
    largest_first = sorted(enumerate(rule.weights), key=lambda each: -each[1])
    weights = [
        f"{named(rule.classes, code)} by {_typed(weight)}"
        for code, weight in largest_first
        if weight != 1
    ]
    shown = listed(weights, len(weights) if display.all else _WEIGHTS_SHOWN)
    return f"multiply the probability of {shown}, then take the highest"


def _trade_table(tuned: Tuned, trade: TradeOff, display: Display, *, is_whole: bool) -> TableBlock:
    columns = trade.columns
    last = len(columns["recall"]) - 1
    knob = "threshold" if "threshold" in columns else "weight"
    # The first point to reach each of some evenly spaced recalls.
    steps = np.linspace(columns["recall"][0], columns["recall"][last - 1], 5 if is_whole else 3)
    spread = range(last) if display.all else np.searchsorted(columns["recall"], steps[1:]).tolist()
    marks = ({last: "always"} if is_whole else {}) | {trade.chosen: "the rule"}
    if trade.today is not None and (trade.start == "today" or trade.today != trade.chosen):
        marks[trade.today] = trade.start
    counts = ("fixed", "broken") if is_whole and tuned.comparison.selection.has_answers else ()
    taken = {columns["recall"][at] for at in marks if at != last}
    others = (at for at in spread if display.all or columns["recall"][at] not in taken)
    rows: list[list[Cell]] = [
        [
            marks.get(at, ""),
            "" if at == last else _typed(columns[knob][at]),
            *(Figure(columns[key][at]) for key in ("recall", "precision", "others_recall")),
            *(Amount(round(columns[key][at], 6)) for key in counts),
        ]
        for at in sorted({*others, *marks})
    ]
    classes, notes = tuned.comparison.classes, []
    if any(round(columns[x][trade.chosen], 6) != getattr(tuned.comparison, x) for x in counts):
        notes.append(
            "These are the rows that the rule was tuned on, so its counts differ from those that "
            "are expected on new rows."
        )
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
        notes=notes,
        align="<>>>>" + ">" * len(counts),
    )
