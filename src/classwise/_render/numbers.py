"""Figures as text."""

from collections.abc import Sequence

from classwise._results.figures import Difference, Estimate

UNDEFINED = "n/a"


def decimal(value: float, decimals: int = 3) -> str:
    """Rounding never claims a perfect 1."""
    if value != value:
        return UNDEFINED
    text = f"{value:.{decimals}f}"
    return f">.{'9' * decimals}" if value < 1 and float(text) == 1 else text


def with_interval(estimate: Estimate, decimals: int = 3, *, compact: bool = False) -> str:
    text = decimal(estimate.value, decimals)
    if estimate.low != estimate.low:
        return text
    low, high = (f"{bound:.{decimals}f}" for bound in (estimate.low, estimate.high))
    if compact:
        low, high = (bound.removeprefix("0").replace("1.000", "1.00") for bound in (low, high))
    return f"{text} [{low}, {high}]"


def decimals_for(estimates: Sequence[Estimate]) -> int:
    """Two, unless that would hide the width of many intervals or pass a figure for perfect."""
    narrow = sum(each.high - each.low < 0.03 for each in estimates)
    is_near_one = any(0.995 <= each.value < 1 for each in estimates)
    return 3 if is_near_one or 2 * narrow > len(estimates) else 2


def change(difference: Difference, decimals: int = 3) -> str:
    if difference.value != difference.value:
        return UNDEFINED
    text = f"{difference.value:+.{decimals}f}"
    if difference.low != difference.low:
        return text
    return f"{text} [{difference.low:+.{decimals}f}, {difference.high:+.{decimals}f}]"


def p_value(p: float) -> str:
    return UNDEFINED if p != p else "<0.001" if p < 0.001 else f"{p:.3f}"


def level_name(level: float) -> str:
    return f"{level * 100:.10g}% interval"
