"""What one class gains, and what the others lose, as its weight grows."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from classwise._common.arrays import Floats, divide
from classwise._tuning.goal import Objective
from classwise._tuning.line_search import Outcomes, TopTwo
from classwise._tuning.rule import DecisionRule, weight_at
from classwise._tuning.sample import TuningRows
from classwise._tuning.threshold import Thresholds

_MOST_POINTS = 100


@dataclass(frozen=True)
class TradeOff:
    """A class's trade-off curve, on the rows that the rule was tuned on."""

    name: str
    # Equally long, in order of growing weight: "weight" (the class's, with the others at 1, and
    # infinite in the last row, which always answers the class), the class's "recall" and
    # "precision", "others_recall" (the mean over the other classes), "accuracy", and the rows
    # "fixed" and "broken" against the baseline.
    columns: Mapping[str, Floats]
    # The places in the columns of weight 1 and of the rule. The columns start at the earlier one.
    # Between two classes there is a "threshold" too, and raw scores have no weight and no today.
    today: int | None
    chosen: int

    @property
    def start(self) -> str:
        """What to call the point `today`, since the model's own answers may be others."""
        moved = (self.columns[key][self.today or 0].round(6) for key in ("fixed", "broken"))
        return "top score" if any(moved) else "today"


def trade_off(sample: TuningRows, column: int, weight: float) -> TradeOff:
    line = TopTwo(sample, np.zeros(len(sample.scored))).line(column)
    chosen = np.log(weight)
    tried = line.worth_trying()
    tried = tried[tried >= min(chosen, 0)]
    spread = np.linspace(0, len(tried) - 1, min(len(tried), _MOST_POINTS)).round().astype(int)
    # Round to the digits that the table prints, so that each row holds for the weight shown.
    tried = np.log([float(f"{x:.3g}") for x in np.exp(tried[spread])])
    tried = tried[(tried >= min(chosen, 0)) & ~np.isclose(tried, chosen, rtol=0, atol=1e-9)]
    points = np.union1d(tried, [0, chosen, np.inf])
    weights = np.array([weight if x == chosen else float(f"{np.exp(x):.3g}") for x in points])
    columns = {"weight": weights, **_figures(sample, line.code, line.at(points))}
    today, place = np.searchsorted(points, [0, chosen]).tolist()
    return TradeOff(sample.classes.names[line.code], columns, today, place)


def threshold_trade_off(sample: TuningRows, rule: DecisionRule, code: int) -> TradeOff:
    """The trade-off curve of either of two classes, along the rule's threshold."""
    assert rule.threshold is not None
    every = Thresholds.of(sample, rule.positive)
    chosen, today, count = every.index_of(rule.threshold), every.plain, len(every.levels)
    marked = [chosen] if today is None else [chosen, today]
    indices = np.union1d(np.linspace(0, count, _MOST_POINTS).round(), marked)
    sign = 1 if code == every.line.code else -1
    if today is not None:
        indices = indices[sign * indices >= min(sign * today, sign * chosen)]
    thresholds = np.array([*(every.threshold(int(index)) for index in indices[::sign]), np.nan])
    ends = np.union1d(indices, [sign * np.inf])
    columns = {key: x[::sign] for key, x in _figures(sample, code, every.line.at(ends)).items()}
    if today is not None:
        columns = {"weight": weight_at(thresholds, rule.score_kind) ** sign, **columns}
        columns["weight"][-1] = np.inf
    place = indices[::sign].tolist().index
    columns["threshold"] = thresholds
    return TradeOff(
        sample.classes.names[code], columns, None if today is None else place(today), place(chosen)
    )


def _figures(sample: TuningRows, code: int, outcomes: Outcomes) -> dict[str, Floats]:
    classes = sample.classes
    others = (sample.support > 0) & (np.arange(len(classes)) != code)
    recalls = Objective("recall").value(outcomes.counts, classes)
    return {
        "recall": recalls[:, code],
        "precision": divide(*Objective("precision", code).parts(outcomes.counts)),
        "others_recall": divide(recalls[:, others].sum(axis=1), others.sum()),
        "accuracy": Objective("accuracy").value(outcomes.counts, classes),
        "fixed": outcomes.fixed.clip(0),
        "broken": outcomes.broken.clip(0),
    }
