"""The typed cells of a table, and how every number in a view is written."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from classwise._common.words import amount, percent, signed
from classwise._results.figures import Estimate

UNDEFINED = "n/a"
_TONES = {
    **dict.fromkeys(("better", "passed", "higher", "yes"), "good"),
    **dict.fromkeys(("worse", "FAILED", "lower"), "bad"),
    **dict.fromkeys(("alarm", "measured worse", "estimated worse"), "bad"),
    **dict.fromkeys(("unclear", "mixed", "no", "inconclusive", "too few"), "unsure"),
    "same": "same",
}


class _Bounded(Protocol):
    @property
    def value(self) -> float: ...
    @property
    def low(self) -> float: ...
    @property
    def high(self) -> float: ...


@dataclass(frozen=True)
class Words:
    """Text with a known role in a table. Any other text is a plain `str`."""

    value: str

    def __str__(self) -> str:
        return self.value


@dataclass(frozen=True)
class ClassName(Words):
    # The class's code, where a page has a panel of it to link to.
    link: int | None = None


class Term(Words):
    """Text that names a metric, which a page defines on hover."""


class Reason(Words):
    """The reason for a row's verdict. It is the last cell, and wraps to fit."""


class Judgement(Words):
    """A verdict on its row, such as "better" or "passed"."""

    @property
    def tone(self) -> str:
        return _TONES.get(self.value, "")


@dataclass(frozen=True)
class Amount:
    """A count of rows, or a sum of weights."""

    value: float

    def __str__(self) -> str:
        return amount(self.value)


@dataclass(frozen=True)
class Percentage:
    value: float

    def __str__(self) -> str:
        return percent(self.value)


@dataclass(frozen=True)
class PValue:
    value: float

    def __str__(self) -> str:
        return "<0.001" if self.value < 0.001 else _fixed(self.value, ".3f")


@dataclass(frozen=True)
class Figure:
    """A metric's value, perhaps with its interval."""

    value: float
    low: float = math.nan
    high: float = math.nan
    decimals: int = 3
    # A note under the table explains it.
    is_marked: bool = False

    @classmethod
    def of(cls, figure: _Bounded, decimals: int = 3) -> "Figure":
        return cls(figure.value, figure.low, figure.high, decimals)

    @property
    def text(self) -> str:
        return decimal(self.value, self.decimals)

    @property
    def interval(self) -> str:
        if math.isnan(self.low):
            return ""
        return f"[{self._bound(self.low)}, {self._bound(self.high)}]"

    @property
    def mark(self) -> str:
        return "*" if self.is_marked else ""

    def __str__(self) -> str:
        return f"{self.text} {self.interval}".rstrip() + self.mark

    def _bound(self, bound: float) -> str:
        return f"{bound:z.{self.decimals}f}"


class Change(Figure):
    """A difference between two values, which shows its sign."""

    @property
    def text(self) -> str:
        return self._bound(self.value)

    def _bound(self, bound: float) -> str:
        if math.isnan(bound):
            return UNDEFINED
        return signed(bound, self.decimals, is_clear=self.low > 0 or self.high < 0)


Cell = str | Words | Amount | Percentage | PValue | Figure


def decimal(value: float, decimals: int = 3) -> str:
    """Format a figure, without rounding it up to a perfect 1."""
    text = _fixed(value, f"z.{decimals}f")
    return f">0.{'9' * decimals}" if value < 1 and float(text) == 1 else text


def decimals_for(estimates: Sequence[Estimate]) -> int:
    """Use two decimals, or three if many intervals are narrow or a figure would round to 1."""
    narrow = sum(each.high - each.low < 0.03 for each in estimates)
    is_near_one = any(0.995 <= each.value < 1 for each in estimates)
    return 3 if is_near_one or 2 * narrow > len(estimates) else 2


def short_percent(share: float) -> str:
    """Format a share for a plot's cell, which has no room for many decimals."""
    return "<0.1%" if 0 < share < 0.001 else ">99.9%" if 0.999 < share < 1 else percent(share)


def level_name(level: float) -> str:
    return f"{level * 100:.10g}% interval"


def legend(level: float) -> str:
    """Say what the brackets after a figure hold."""
    return f"{level_name(level)}s in brackets"


def _fixed(value: float, spec: str) -> str:
    return UNDEFINED if math.isnan(value) else format(value, spec)
