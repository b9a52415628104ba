"""The rule of least expected cost, and what it saves."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from classwise._common.arrays import Floats, divide
from classwise._common.errors import InputError
from classwise._common.words import listed, quoted
from classwise._inference.design import SamplingDesign
from classwise._inputs.matrix.reading import read_costs
from classwise._inputs.options import Options
from classwise._tally.counts.confusion import PairedConfusion
from classwise._tally.predictions import Predictions
from classwise._tuning.rule import DecisionRule, plain_rule


@dataclass(frozen=True)
class MeanCost:
    """The mean cost of a row, with its change and that change's interval."""

    baseline: float
    candidate: float
    value: float
    low: float
    high: float


def cost_table(source: Any, predictions: Predictions, options: Options) -> Floats:
    """A row for each class, and a column for each class and for no answer. NaN is not priced."""
    assert predictions.scoring is not None
    classes, scored = predictions.classes, set(predictions.scoring.classes)
    real = sorted(scored.union(predictions.confusion.counts.support.nonzero()[0].tolist()))
    # A grid without names follows the order of the classes, less any stray answers.
    grid = read_costs(source, replace(options, classes=tuple(classes.labels[c] for c in real)))
    try:
        down, across = (list(map(classes.code, edge)) for edge in (grid.actual, grid.predicted))
    except InputError as error:
        raise InputError(f"{grid.name}: {error}") from None
    for noun, needed, given in (("row", real, down), ("column", scored, across)):
        if lacking := [quoted(classes.names[code]) for code in sorted(set(needed) - set(given))]:
            raise InputError(
                f"{grid.name} has no {noun} for {listed(lacking)}. Costs need a row for each "
                "actual class and a column for each answer."
            )
    table = np.full((len(classes), len(classes) + 1), np.nan)
    table[np.ix_(down, across)] = grid.counts
    return table


def cheapest_rule(table: Floats, predictions: Predictions) -> DecisionRule:
    assert predictions.scoring is not None
    costs = table[np.ix_(predictions.scoring.classes, predictions.scoring.classes)]
    return replace(plain_rule(predictions), weights=None, costs=tuple(map(tuple, costs.tolist())))


def mean_cost(table: Floats, confusion: PairedConfusion, level: float) -> MeanCost:
    """An answer that is not priced costs as much as the worst mistake on that class."""
    priced = np.where(np.isnan(table), np.fmax.reduce(table, axis=1, keepdims=True), table)
    design = SamplingDesign(confusion.cells)
    old, new = (priced[m.actual, m.predicted] for m in (confusion.baseline, confusion.candidate))
    before, after, margin = design.mean(old), design.mean(new), design.margin(new - old, level)
    # Student's interval, and on each side the rows that a test set can lack by chance: the rule of
    # three. A rule pays many small costs to spare a few large ones, and there may be none of those.
    down, up = np.hypot(margin, -np.log(1 - level) * _largest_steps(priced, confusion))
    change = after - before
    return MeanCost(before, after, change, change - float(down), change + float(up))


def _largest_steps(priced: Floats, confusion: PairedConfusion) -> Floats:
    """How far one changed answer could lower the mean cost and raise it, whatever its class."""
    model, cells = confusion.baseline, confusion.cells
    old, new = np.unique([model.predicted, confusion.candidate.predicted], axis=1)
    row_weights = divide(model.totals(cells.squares).support, model.counts.support)
    row_weights[np.isnan(row_weights)] = cells.squares.sum() / model.counts.total
    largest = np.zeros(2)
    for costs, weight in zip(priced, row_weights / model.counts.total, strict=True):
        steps = weight * (costs[new] - costs[old])
        largest = np.fmax(largest, [-steps.min(), steps.max()])
    return largest
