"""Operating points: a figure of one class, where its scores are cut to meet a target."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from classwise._common.arrays import Floats, divide
from classwise._common.errors import InputError
from classwise._metrics.registry import Average, Metric, Needs, register_family
from classwise._tally.counts.confusion import ClassCounts


@dataclass(frozen=True, kw_only=True)
class OperatingPoint(Metric):
    """A formula of the counts that result from flagging a class's highest scores."""

    formula: Callable[[ClassCounts], Floats]
    target: float
    # The figure that is held to the target. Without one, the target is a probability to cut at.
    held: Callable[[ClassCounts], Floats] | None = None
    # The highest cut that reaches the target, the lowest that keeps it, or one that meets it
    # exactly by sharing a tie.
    cut: Literal["reach", "keep", "exact"] = "reach"
    needs: Needs = "scores"
    averages: tuple[Average, ...] = ("macro", "weighted", "micro")


def _precision(c: ClassCounts) -> Floats:
    return divide(c.tp, c.predicted)


def _recall(c: ClassCounts) -> Floats:
    return c.tp / c.support


def _specificity(c: ClassCounts) -> Floats:
    return divide(c.tn, c.total - c.support)


def _flagged(c: ClassCounts) -> Floats:
    return divide(c.predicted, c.total)


def _lift(c: ClassCounts) -> Floats:
    return divide(_recall(c), _flagged(c))


def _net_benefit(probability: float, c: ClassCounts) -> Floats:
    """Vickers and Elkin's (2006) net benefit."""
    return divide(c.tp - c.fp * probability / (1 - probability), c.total)


def _family(
    stem: str,
    example: str,
    meaning: str,
    fields: Callable[[float], dict[str, Any]],
    title: str | None = None,
) -> None:
    def make(text: str) -> OperatingPoint:
        # At a probability of 1, a false alarm would cost infinitely much.
        takes_one = stem != "net_benefit"
        if text.endswith("%") or not (0 < float(text) < 1 or (takes_one and float(text) == 1)):
            raise InputError(
                f"The number in {stem}_{text} must be a share above 0 and "
                f"{'at most' if takes_one else 'below'} 1, as in {stem}_{example}."
            )
        return OperatingPoint(
            name=f"{stem}_{text}",
            title=f"{title or stem.replace('_', ' ')} {text}",
            meaning=meaning.format(text),
            target=float(text),
            **fields(float(text)),
        )

    register_family(stem + r"_(-?[0-9]*\.?[0-9]+(?:e-?[0-9]+)?%?)", make, f"{stem}_{example}")


_family(
    "precision_at_recall",
    "0.9",
    "The precision at the highest cut of the class's scores that reaches a recall of {}.",
    lambda _: {"formula": _precision, "held": _recall, "cut": "reach"},
)
_family(
    "recall_at_precision",
    "0.8",
    "The recall at the lowest cut of the class's scores that keeps a precision of {}.",
    lambda _: {"formula": _recall, "held": _precision, "cut": "keep"},
)
_family(
    "recall_at_specificity",
    "0.95",
    "The recall at the lowest cut of the class's scores that keeps a specificity of {}.",
    lambda _: {"formula": _recall, "held": _specificity, "cut": "keep"},
)
_family(
    "precision_at_top",
    "0.2",
    "Of the {} of all rows that score highest for the class, the share that belong to it.",
    lambda _: {"formula": _precision, "held": _flagged, "cut": "exact"},
)
_family(
    "recall_at_top",
    "0.2",
    "Of the class's rows, the share among the {} of all rows that score highest for it.",
    lambda _: {"formula": _recall, "held": _flagged, "cut": "exact"},
)
_family(
    "lift_at_top",
    "0.2",
    "How many times as common the class is in the {} of rows that score highest as in all rows.",
    lambda share: {"formula": _lift, "held": _flagged, "cut": "exact", "range": (0, 1 / share)},
)
_family(
    "net_benefit",
    "0.2",
    "Hits less false alarms, per row, from a probability of {} up. A false alarm weighs its odds.",
    lambda t: {
        "formula": partial(_net_benefit, t),
        "range": (-t / (1 - t), 1),
        "needs": "probabilities",
    },
    title="net benefit at",
)
