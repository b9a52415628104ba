"""How much evidence a test set holds, given its weights and clusters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from classwise._common.arrays import Floats, divide
from classwise._inference.labels.units import Units
from classwise._inference.proportions import normal_quantile, quantile
from classwise._metrics.label_kinds import PerClass
from classwise._metrics.per_class import recall
from classwise._tally.counts.cells import Cells
from classwise._tally.counts.confusion import ClassCounts, Confusion

# One row of each outcome, in the order of `outcomes`, along a leading axis.
_TP, _FN, _FP, _TN = np.eye(4)[..., None]
ONE_OF_EACH = ClassCounts(_TP, support=_TP + _FN, predicted=_TP + _FP, total=1.0)


def outcomes(counts: ClassCounts) -> Floats:
    return np.stack([counts.tp, counts.fn, counts.fp, counts.tn])


def squared_weights(model: Confusion) -> Floats:
    """Their sums by outcome and class."""
    return outcomes(model.totals(model.cells.squares))


@dataclass(frozen=True)
class Sample:
    """The same rows under one model or two, with weights scaled to a mean of 1."""

    models: Sequence[Confusion]
    level: float

    @classmethod
    def of(cls, models: Sequence[Confusion], level: float) -> "Sample":
        return cls([_rescaled(model) for model in models], level)

    @property
    def clustered(self) -> bool:
        return self.models[0].cluster is not None

    @property
    def is_one_cluster(self) -> bool:
        return self.clustered and len(self.units.copies) < 2

    @cached_property
    def units(self) -> Units:
        return Units.of(self.models)

    @cached_property
    def pooled(self) -> "Sample":
        """The rows as a single class whose recall is the accuracy."""

        def pool(model: Confusion) -> Confusion:
            wrong = (model.actual != model.predicted).astype(np.intp)
            keys = {**model.cells.keys, "actual": np.zeros_like(wrong), "predicted": wrong}
            return replace(model, cells=replace(model.cells, keys=keys), size=1)

        return Sample([pool(model) for model in self.models], self.level)

    @cached_property
    def row_weights(self) -> Floats:
        """The weight to allow for in one more row of each class, and in one more outside it."""
        weights: Floats = np.max([_row_weights(model) for model in self.models], 0)
        return weights

    @cached_property
    def grain(self) -> Floats:
        """As `row_weights`, but of as many rows as amount to one independent row."""
        if not self.clustered:
            return self.row_weights
        # At a fixed level, so that p-values do not depend on the level asked for.
        effects = [self.design_effect(recall, 0.95, at) for at in range(len(self.models))]
        inside = np.mean(effects, 0)
        outside = np.average(inside, weights=self.models[0].counts.support)
        grain: Floats = self.row_weights * np.stack(np.broadcast_arrays(inside, outside))
        return grain

    def freedom(self, bottom: Floats) -> Floats:
        """For each class, one less the effective number of clusters that an amount lies in."""
        parts = self.units.all_parts
        return np.fmax(divide(parts.by_class(bottom) ** 2, parts.by_class(bottom**2)) - 1, 1)

    def design_effect(self, metric: PerClass, level: float, model: int = 0) -> Floats:
        """For each class, how many clustered rows are worth one independent row."""
        confusion, parts = self.models[model], self.units.all_parts
        share = np.nan_to_num(metric.formula(confusion.counts).value)
        row, cluster = metric.formula(ONE_OF_EACH), metric.formula(parts.counts[model])
        squares = squared_weights(confusion)

        def effect(of_clusters: Floats, of_rows: Floats) -> Floats:
            return divide(parts.by_class(of_clusters**2), (squares * of_rows**2).sum(0))

        residual = cluster.top - share[parts.code] * cluster.bottom
        seen = effect(residual, row.top - share * row.bottom)
        # Were all rows of a cluster to fare alike.
        worst = np.fmax(effect(cluster.bottom, row.bottom), 1)
        freedom = self.freedom(cluster.bottom)
        # Korn and Graubard's allowance for few clusters, which the worst case does not need.
        stretch = quantile(level, freedom) / normal_quantile(level)
        seen = np.fmax(np.fmin(seen * (1 + 1 / freedom) * stretch**2, np.fmax(seen, worst)), 1)
        # Hits or misses in only a cluster or two say little of how they clump, so assume the worst.
        witnesses = np.minimum(
            parts.by_class(np.sign(cluster.top)),
            parts.by_class(np.sign(cluster.bottom - cluster.top)),
        )
        doubt = 1 / np.maximum(witnesses, 1)
        blended: Floats = seen ** (1 - doubt) * worst**doubt
        return blended


def _row_weights(model: Confusion) -> Floats:
    if not model.weighted:
        return np.ones((2, model.size))
    weight, squares = outcomes(model.counts), squared_weights(model)
    # Heavy rows matter most, so each row's weight counts in proportion to itself.
    own = divide(squares[::2] + squares[1::2], weight[::2] + weight[1::2])
    # A small class may have drawn no heavy row, so borrow how heavy the hits or the misses of all
    # classes are against their class's mean.
    mean = divide(model.counts.support, model.row_counts.support)
    relative = divide(np.nansum(squares[:2] / mean**2, 1), np.nansum(weight[:2] / mean, 1))
    own[0] = np.fmax(own[0], mean * np.nanmax(relative))
    return np.where(own > 0, own, squares.sum(0) / weight.sum(0))


def _rescaled(model: Confusion) -> Confusion:
    cells = model.cells[model.cells.weight > 1e-100 * model.counts.total]
    scale = cells.weight.sum() / cells.rows.sum() if len(cells) else 1
    weight = cells.weight / scale
    # The limits hold in exact arithmetic, and stand in where squares left the range of floats.
    squares = np.clip(cells.squares / scale / scale, weight**2 / cells.rows, weight**2)
    unequal = model.weighted and not np.allclose(squares, cells.rows, rtol=1e-9)
    return Confusion(Cells(cells.keys, cells.rows, weight, squares), model.size, unequal)
