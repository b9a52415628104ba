"""A tuned rule, and what it is expected to do on new rows."""

from collections.abc import Mapping
from dataclasses import dataclass

from classwise._common.arrays import Floats
from classwise._results.contrast import Contrast
from classwise._results.figures import Finding
from classwise._tuning.rule import DecisionRule


@dataclass(frozen=True)
class TradeOff:
    """What one class gains and the others lose as its weight grows, on the rows that were tuned on."""

    name: str
    # Equally long, in order of growing weight: "weight" (the class's, with the others at 1, and
    # infinite in the last row, which always answers the class), the class's "recall" and
    # "precision", "others_recall" (the mean over the other classes), "accuracy", and the rows
    # "fixed" and "broken" against today's predictions.
    columns: Mapping[str, Floats]
    # The places in the columns of weight 1 and of the rule. The columns start at the earlier one.
    today: int
    chosen: int


@dataclass(frozen=True)
class Tuned:
    # Such as "recall of cat at least 0.9".
    goal: str
    # Whether the rule meets every target on the rows that it was tuned on.
    reached: bool
    rule: DecisionRule
    # Against today's predictions, each row answered by a rule that was tuned without it.
    contrast: Contrast
    findings: tuple[Finding, ...]
    # For a goal about one class.
    trade_off: TradeOff | None
