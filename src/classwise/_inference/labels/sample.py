"""What the intervals of label metrics start from: each unit's TP, FP and FN in each class.

A model is read through its `decisions` and its totals by class, never as a matrix.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from classwise._common.arrays import Array, Floats, Ints, Mask, divide, renumbered, sum_by
from classwise._inference.design import Domains, SamplingDesign, Units
from classwise._metrics import interval_constants as constants
from classwise._metrics.kinds import Ordinal, PerClass, outcomes
from classwise._metrics.per_class import recall
from classwise._metrics.registry import Metric
from classwise._metrics.share import share
from classwise._tally.counts.confusion import (
    Cells,
    ClassCounts,
    Confusion,
    Decisions,
    OutcomeMatrix,
)


def squared_weights(model: Confusion) -> Floats:
    """The sums of the squared weights, by outcome and class."""
    is_same = np.array_equal(model.cells.squares, model.cells.weight)
    return outcomes(model.counts if is_same else model.totals(model.cells.squares))


@dataclass(frozen=True)
class UnitCounts:
    """What units add to the totals of classes: one entry for each class that a unit touches."""

    units: Units
    unit: Ints
    code: Ints
    # These two have an item for each model. The counts' `total` is the weight of the whole unit.
    decisions: Sequence[Decisions]
    counts: Sequence[ClassCounts]

    @classmethod
    def of(cls, units: Units, decisions: Sequence[Decisions], size: int) -> "UnitCounts":
        labels = [decisions[0].actual, *(each.predicted for each in decisions)]
        if (unknown := decisions[0].unknown) is not None:
            labels.append(unknown)
        keys = [units.of_cell[each.cell] * (size + 1) + each.code for each in labels]
        pairs, entry = renumbered(np.concatenate(keys))
        entries = [
            entry[start:end] for start, end in pairwise(accumulate(map(len, keys), initial=0))
        ]
        unit, code = np.divmod(pairs, size + 1)
        is_class = code < size

        def summed(at: int, counted: Mask | bool = True) -> Floats:
            weight = units.weight[labels[at].cell] * counted
            return sum_by(entries[at], weight, len(pairs))[is_class]

        support, mass = summed(0), units.mass[unit[is_class]]
        left_out = np.zeros(len(mass)) if unknown is None else summed(-1)
        counts = [
            ClassCounts(summed(0, each.is_hit), support, summed(at), mass, left_out)
            for at, each in enumerate(decisions, 1)
        ]
        return cls(units, unit[is_class], code[is_class], decisions, counts)

    def by_unit(self, model: int, amount: Floats) -> Floats:
        """The sum for each unit of an amount that each entry has."""
        return sum_by(self.unit, amount, len(self.units.copies))

    def by_entry(self, model: int, amount: Floats) -> Floats:
        """The sum for each entry of an amount that each unit has."""
        return amount[self.unit]


@dataclass(frozen=True)
class OutcomeCounts:
    """`UnitCounts` read from an `OutcomeMatrix`: three entries a class, however many the rows."""

    units: Units
    matrices: Sequence[OutcomeMatrix]

    @cached_property
    def code(self) -> Ints:
        return np.arange(len(self.counts[0].tp)) // 3

    @property
    def counts(self) -> Sequence[ClassCounts]:
        return [matrix.counts for matrix in self.matrices]

    def by_unit(self, model: int, amount: Floats) -> Floats:
        return np.asarray(self.matrices[model].indicators @ amount)

    def by_entry(self, model: int, amount: Floats) -> Floats:
        return np.asarray(self.matrices[model].indicators.T @ amount)


@dataclass(frozen=True)
class LabelSample:
    """The same rows under one model or two, with weights scaled to a mean of 1."""

    models: Sequence[Confusion]
    level: float
    # The number of separate samples that these rows hold, each with its own copy of the classes.
    blocks: int = 1

    @classmethod
    def of(cls, models: Sequence[Confusion], level: float) -> "LabelSample":
        """Build the sample from models that have the same cells in the same order."""
        return cls([_rescaled(model) for model in models], level)

    @cached_property
    def design(self) -> SamplingDesign:
        return SamplingDesign(self.models[0].cells)

    def by_block(self, of_classes: Array) -> Array:
        """The classes' entries, with a line for each block."""
        return of_classes.reshape(*of_classes.shape[:-1], self.blocks, -1)

    def variance(self, influence: Floats) -> Floats | float:
        """The variance of each block's figure, from each unit's influence on it."""
        if self.blocks == 1:
            return self.design.variance(influence)
        block = self.models[0].actual // (self.models[0].size // self.blocks)
        return sum_by(block, self.design.units.copies * influence**2, self.blocks)

    @cached_property
    def by_unit(self) -> UnitCounts:
        decisions = [model.decisions for model in self.models]
        return UnitCounts.of(self.design.units, decisions, self.models[0].size)

    @cached_property
    def parts(self) -> UnitCounts | OutcomeCounts:
        """What each unit adds to the totals, in the quickest form that the counts offer."""
        matrices = [matrix for model in self.models if (matrix := model.outcome_matrix)]
        if len(matrices) < len(self.models) or self.design.is_clustered:
            return self.by_unit
        return OutcomeCounts(self.design.units, matrices)

    @cached_property
    def domains(self) -> Domains:
        return self.design.domains(self.by_unit.unit, self.by_unit.code, self.models[0].size)

    @cached_property
    def by_domain(self) -> list[ClassCounts]:
        """For each model, the counts of each entry of `domains`, true negatives included."""
        none = np.zeros(len(self.domains.code) - len(self.by_unit.code))
        return [
            ClassCounts(
                np.append(c.tp, none),
                np.append(c.support, none),
                np.append(c.predicted, none),
                self.domains.mass,
                np.append(c.unknown, none),
            )
            for c in self.by_unit.counts
        ]

    @cached_property
    def pooled(self) -> "LabelSample":
        """The rows as a single class whose recall is the accuracy."""

        def pool(model: Confusion) -> Confusion:
            wrong = (~model.is_right).astype(np.intp)
            keys = {**model.design, "actual": np.zeros_like(wrong), "predicted": wrong}
            return Confusion(replace(model.cells, keys=keys), 1, model.weighted)

        return LabelSample([pool(model) for model in self.models], self.level)

    @cached_property
    def row_weights(self) -> Floats:
        """The weight to allow for in one more row of each outcome and class."""
        each = _row_weights if self.design.has_given_shares else _with_heavy_errors
        each = _weights_in_strata if self.design.is_stratified else each
        weights: Floats = np.max([each(model) for model in self.models], 0)
        return weights

    @cached_property
    def pseudo_weights(self) -> Floats:
        """The weight of one independent pseudo-row: `row_weights` times the design effect."""
        if not self.design.is_clustered:
            return self.row_weights
        # The level is fixed, so that p-values do not depend on the level asked for.
        effects = [
            np.asarray(self.cluster_effect(recall, 0.95, at)) for at in range(len(self.models))
        ]
        inside = np.mean(effects, 0)
        outside = np.average(inside, weights=self.models[0].counts.support)
        both = np.stack(np.broadcast_arrays(inside, outside))
        weights: Floats = self.row_weights * both.repeat(2, 0)
        return weights

    @property
    def has_equal_rows(self) -> bool:
        """Whether every row weighs the same, including any that the sample might have held."""
        return not (self.models[0].weighted or self.design.is_stratified)

    @property
    def may_miss_heavy_rows(self) -> bool:
        """Whether an unseen row may outweigh a class, beyond what `row_weights` allow for."""
        return self.models[0].weighted and not self.design.is_stratified

    def obstacle(self, metric: Metric) -> str | None:
        """Why these rows give the metric no interval, as a lower-case clause."""
        if metric is share and len(self.models) > 1:
            return "no model changes the shares of the same rows"
        seen = (np.count_nonzero(x.counts.support + x.counts.predicted) for x in self.models)
        if isinstance(metric, Ordinal) and min(seen) < 2:
            return "with one class, the size of a miss is not known"
        is_given = metric is share and self.design.has_given_shares
        return self.design.obstacle or ("the shares were given" if is_given else None)

    @property
    def has_plain_classes(self) -> bool:
        """Whether each class's rows are independent and weigh the same."""
        model = self.models[0]
        if self.design.is_clustered or self.design.is_stratified:
            return False
        if not model.weighted:
            return True
        squares = model.totals(model.cells.squares).support
        return np.allclose(squares * model.row_counts.support, model.counts.support**2, 1e-9, 0)

    def strata_effect(self, metric: PerClass) -> Floats | float:
        """The design effect of stratification on each class's ratio."""
        if self.design.is_simple:
            return 1
        assert metric.share is not None
        value = np.nan_to_num(metric.formula(self.models[0].counts).value)
        unit, row = metric.formula(self.by_domain[0]), metric.share
        residual = row.numerator - value * row.denominator
        # A stratum whose rows all have one outcome shows no variance. Allow for a few that become
        # errors, through another prediction or another actual class.
        steps = []
        if not self.design.strata_settle(self.models[0].predicted) or self.models[0].size == 1:
            steps.append(residual[1:3] - residual[[0, 3]])
        if self.design.is_stratified and self.models[0].size > 1:
            steps.append(residual[1:3] - residual[[3, 0]])
        unseen = constants.UNSEEN_STRATUM_ERRORS * (
            (np.array(steps) * self.pseudo_weights[1:3]) ** 2
        ).max((0, 1))
        return self.domains.strata_effect(
            unit.numerator - value[self.domains.code] * unit.denominator, unseen
        )

    def cluster_effect(self, metric: PerClass, level: float, model: int = 0) -> Floats | float:
        """The design effect of clustering on each class's ratio."""
        if not self.design.is_clustered:
            return 1
        assert metric.share is not None
        row, unit = metric.share, metric.formula(self.by_domain[model])
        value = np.nan_to_num(metric.formula(self.models[model].counts).value)
        squares, residual = (
            squared_weights(self.models[model]),
            row.numerator - value * row.denominator,
        )
        of_rows = (squares * residual**2).sum(0), (squares * row.denominator**2).sum(0)
        return self.domains.design_effect(unit.numerator, unit.denominator, of_rows, level)


def _row_weights(model: Confusion) -> Floats:
    if not model.weighted:
        return np.ones((4, model.size))
    weight, squares = outcomes(model.counts), squared_weights(model)
    # Heavy rows matter most, so this is the size-biased mean weight.
    typical = divide(squares[::2] + squares[1::2], weight[::2] + weight[1::2])
    # A small class may have drawn no heavy row. Borrow from all classes how heavy hits or misses
    # are, relative to their class's mean.
    mean = divide(model.counts.support, model.row_counts.support)
    relative = divide(np.nansum(squares[:2] / mean**2, 1), np.nansum(weight[:2] / mean, 1))
    typical[0] = np.fmax(typical[0], mean * np.nanmax(relative))
    return np.where(typical > 0, typical, squares.sum(0) / weight.sum(0)).repeat(2, 0)


def _with_heavy_errors(model: Confusion) -> Floats:
    """`_row_weights`, but with few errors an unseen one is as heavy as the heavy rows."""
    weights = _row_weights(model)
    errors = model.cells.rows[~model.is_right].sum() if model.weighted else np.inf
    if errors < constants.ENOUGH_ERRORS:
        rows = model.row_counts.support
        mean = divide(model.counts.support, rows)
        square = divide(model.totals(model.cells.squares).support, rows)
        # Rounding alone must not give equal weights a spread.
        spread = np.sqrt(np.maximum(square * (1 - 1e-12) - mean**2, 0))
        heavy = divide(square, mean) + constants.HEAVY_ROW_SDS * spread
        weights[1:3] += (1 - errors / constants.ENOUGH_ERRORS) * np.fmax(heavy - weights[1:3], 0)
    return weights


def _weights_in_strata(model: Confusion) -> Floats:
    """`_row_weights` under strata, where an unseen error may lie in a heavy stratum."""
    weight, squares = outcomes(model.counts), squared_weights(model)
    overall = squares.sum(0) / weight.sum(0)
    if model.size > 1 and SamplingDesign(model.cells).strata_settle(model.predicted):
        by_answer = divide(squares[:2] + squares[2:], weight[:2] + weight[2:])
        return np.tile(np.where(by_answer > 0, by_answer, overall), (2, 1))
    weights = _row_weights(model)
    weights[1:3] = np.maximum(weights[1:3], overall)
    return weights


def are_plain_rows(cells: Cells) -> bool:
    rows = cells.rows
    return bool(((rows >= 1) & (cells.weight == rows) & (cells.squares == rows)).all())


def _rescaled(model: Confusion) -> Confusion:
    if not model.weighted and (type(model) is not Confusion or are_plain_rows(model.cells)):
        # There is nothing to rescale, and a copy would lose the cached work.
        return model
    cells = model.cells[model.cells.weight > 1e-100 * model.counts.total]
    scale = cells.weight.sum() / cells.rows.sum() if len(cells) else 1
    weight = cells.weight / scale
    # These limits always hold in exact arithmetic. They repair squares that overflowed or
    # underflowed.
    squares = np.clip(cells.squares / scale / scale, weight**2 / cells.rows, weight**2)
    unequal = model.weighted and not np.allclose(squares, cells.rows, rtol=1e-9)
    return replace(model, cells=Cells(cells.keys, cells.rows, weight, squares), weighted=unequal)
