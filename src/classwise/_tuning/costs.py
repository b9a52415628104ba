"""The rule of least expected cost, and what it saves."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from classwise._common.arrays import Floats, divide
from classwise._common.errors import InputError
from classwise._common.words import listed, quoted
from classwise._inference.design import SamplingDesign
from classwise._inputs.matrix import read_costs
from classwise._inputs.options import Options
from classwise._tally.counts.confusion import PairedConfusion
from classwise._tally.population import Prevalence
from classwise._tally.predictions import Predictions, count_rows
from classwise._tally.rows.coded import Rows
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


def cheapest_rule(table: Floats, predictions: Predictions, shift: Floats | None) -> DecisionRule:
    """The rule of least expected cost. A prior `shift` scales each actual class's costs."""
    assert predictions.scoring is not None
    costs = table[np.ix_(predictions.scoring.classes, predictions.scoring.classes)]
    costs = costs if shift is None else costs * shift[:, None]
    return replace(plain_rule(predictions), weights=None, costs=tuple(map(tuple, costs.tolist())))


def prior_shift(predictions: Predictions) -> Floats | None:
    """For each score column, the factor that takes its probability to a stated prevalence.

    This is Elkan's (2001) correction, for probabilities that suit the rows' own shares. A model
    that was trained at the stated prevalence needs none, and the log loss there tells which it is.
    """
    reader, scoring = predictions.reader, predictions.scoring
    if not isinstance(predictions.population, Prevalence) or reader is None or scoring is None:
        return None
    column = reader.reweighted(None).source().summary(count_rows)
    factors = predictions.population.reweighting(column, predictions.classes).factors
    shift = np.where(factors > 0, factors, 1)[list(scoring.classes)]
    gain = reader.source().summary(partial(_log_likelihood_gain, shift))
    return shift if gain[0] > 0 else None


def _log_likelihood_gain(shift: Floats, rows: Rows) -> Floats:
    assert rows.scores is not None
    shares, column = rows.scores.probabilities(), rows.scores.scoring.columns_of(rows.actual)
    gain = np.log(shift[column] * divide(shares.sum(axis=1), shares @ shift))
    mass = 1 if rows.weights.mass is None else rows.weights.mass
    return np.array([np.nansum(gain * mass, where=column >= 0)])


def mean_cost(table: Floats, confusion: PairedConfusion, level: float) -> MeanCost:
    """The mean costs and their change. An answer with no cost counts as the worst mistake."""
    priced = np.where(np.isnan(table), np.fmax.reduce(table, axis=1, keepdims=True), table)
    design = SamplingDesign(confusion.cells)
    old, new = (priced[m.actual, m.predicted] for m in (confusion.baseline, confusion.candidate))
    before, after, margin = design.mean(old), design.mean(new), design.margin(new - old, level)
    # Student's interval, widened by the rule of three. A rule pays many small costs to avoid a few
    # large ones, and a test set may hold none of the large ones.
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
