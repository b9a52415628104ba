"""A tuned rule: whether the goal is met, what new rows can expect, and who pays."""

from collections.abc import Iterator

import numpy as np

from classwise._common.words import amount, listed
from classwise._render.blocks import Block, Display, Facts, Notices, Paragraph, Table
from classwise._render.numbers import decimal, level_name
from classwise._render.views.comparison import TONES, change_tables, class_tables, overall_table
from classwise._render.views.report import description
from classwise._results.findings.naming import named
from classwise._results.tuning import Tuned, tuning_summary
from classwise._tuning.folds import FOLDS
from classwise._tuning.rule import DecisionRule
from classwise._tuning.trade_off import TradeOff

_POINTS_SHOWN = 5
_WEIGHTS_SHOWN = 12


def tuning_blocks(tuned: Tuned, display: Display) -> list[Block]:
    comparison, blocks = tuned.comparison, tuning_opening(tuned, display)
    if tuned.trade_off is not None:
        blocks.append(trade_table(tuned, tuned.trade_off, display))
    if display.all:
        blocks += change_tables(comparison, display)
    elif comparison.fixed or comparison.broken:
        blocks += overall_table(comparison, display), *class_tables(comparison, display)
    return blocks


def tuning_opening(tuned: Tuned, display: Display) -> list[Block]:
    comparison, said = tuned.comparison, tuning_summary(tuned)
    return [
        Facts([*description(comparison.baseline), f"[ ] {level_name(comparison.level)}"], "quiet"),
        Paragraph(said.headline, TONES.get(said.outcome, "strong")),
        *_aims_table(tuned),
        Paragraph(" ".join(said.sentences)),
        Notices(tuned.findings),
        Paragraph(_in_words(tuned.rule, display)),
    ]


def _aims_table(tuned: Tuned) -> Iterator[Table]:
    rows = [
        [
            tuned.title(each.aim),
            "highest" if each.aim.target is None else f"{each.aim.target:g}",
            decimal(tuned.comparison.difference(each.aim.metric, each.aim.code or 0).baseline),
            decimal(each.tuned),
            decimal(each.value) + f" [{each.low:.3f}, {each.high:.3f}]" * (each.low == each.low),
        ]
        for each in tuned.attained
    ]
    note = (
        "Expect the last column. There, and in the changes from today, each row is answered by a "
        f"rule that was tuned without it ({FOLDS} folds)."
    )
    if rows:
        header = ["", "goal", "today", "as tuned", "on new rows"]
        yield Table(header, rows, "<>>><", notes=() if tuned.rule.is_plain else [note])


def _in_words(rule: DecisionRule, display: Display) -> str:
    if rule.weights is None:
        return "The rule: give the answer with the least expected cost."
    if rule.is_plain:
        return "The rule: take the highest probability."
    largest_first = sorted(enumerate(rule.weights), key=lambda each: -each[1])
    weights = [
        f"{named(rule.classes, code)} by {_weight(weight)}"
        for code, weight in largest_first
        if weight != 1
    ]
    shown = listed(weights, len(weights) if display.all else _WEIGHTS_SHOWN)
    return f"The rule: multiply the probability of {shown}, then take the highest."


def trade_table(tuned: Tuned, trade: TradeOff, display: Display) -> Table:
    columns = trade.columns
    last = len(columns["weight"]) - 1
    # The first point to reach each of some evenly spaced recalls.
    steps = np.linspace(columns["recall"][0], columns["recall"][last - 1], _POINTS_SHOWN)
    spread = range(last) if display.all else np.searchsorted(columns["recall"], steps[1:]).tolist()
    marks = {last: "always", trade.chosen: "the rule", trade.today: "today"}
    taken = {columns["recall"][at] for at in (trade.today, trade.chosen)}
    others = (at for at in spread if display.all or columns["recall"][at] not in taken)
    rows = [
        [
            marks.get(at, ""),
            "" if at == last else _weight(columns["weight"][at]),
            *(decimal(columns[key][at]) for key in ("recall", "precision", "others_recall")),
            *(amount(round(columns[key][at], 6)) for key in ("fixed", "broken")),
        ]
        for at in sorted({*others, *marks})
    ]
    classes = tuned.comparison.classes
    return Table(
        ["", "weight", "recall", "precision", "others' recall", "fixed", "broken"],
        rows,
        "<>>>>>>",
        f"The trade-off for {named(classes, classes.codes[trade.name])}, as tuned on these rows",
    )


def _weight(weight: float) -> str:
    return f"{weight:,.0f}" if 100 <= weight < 1e7 else f"{weight:.3g}"
