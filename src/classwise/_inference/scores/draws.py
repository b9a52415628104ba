"""How many independent rows a test set is worth to a score metric, given weights and clusters."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from classwise._common.arrays import Array, Floats, divide
from classwise._inference.analysis import ONE_CLUSTER
from classwise._tally.counts.confusion import Confusion


@dataclass(frozen=True)
class Draws:
    """Kish's effective sizes. A cluster counts as one row that has the weight of all its rows."""

    confusion: Confusion
    clustered: bool

    @cached_property
    def rows(self) -> "Draws":
        """As if the rows were independent."""
        return Draws(self.confusion, clustered=False)

    @cached_property
    def flaw(self) -> str | None:
        """Why these rows can give no interval, as a lower-case clause."""
        cluster = self.confusion.cluster
        return ONE_CLUSTER if cluster is not None and (cluster == cluster[:1]).all() else None

    @property
    def total(self) -> float:
        return float(1 / self._squares[2])

    @property
    def freedom(self) -> float | None:
        """Rows are many enough, or are allowed for otherwise; clusters may not be."""
        return max(self.total - 1, 1) if self.clustered else None

    @property
    def leverage(self) -> float:
        """The share of the whole weight to expect of one row of the class with the heaviest."""
        return max(1 / self.total, float((self._shares / self.own).max()))

    @cached_property
    def own(self) -> Floats:
        """For each class, of its own rows."""
        return np.fmax(divide(self._shares**2, self._squares[0]), 1)

    @cached_property
    def others(self) -> Floats:
        """For each class, of the rows outside it."""
        return np.fmax(divide((1 - self._shares) ** 2, self._squares[1]), 1)

    @property
    def _shares(self) -> Floats:
        shares: Floats = self.confusion.counts.support / self.confusion.counts.total
        return shares

    @cached_property
    def _squares(self) -> tuple[Array, Array, Any]:
        """Sums of squared shares of the whole weight: inside each class, outside it, and in all."""
        confusion, total = self.confusion, self.confusion.counts.total
        if not self.clustered:
            inside = np.bincount(confusion.actual, confusion.cells.squares, confusion.size)
            inside = inside / total / total
            return inside, inside.sum() - inside, inside.sum()
        cells = confusion.cells.over("actual", "cluster")
        code, cluster, share = cells.keys["actual"], cells.keys["cluster"], cells.weight / total
        whole = np.bincount(cluster, share)
        lost = np.bincount(code, share * (2 * whole[cluster] - share), confusion.size)
        return np.bincount(code, share**2, confusion.size), whole @ whole - lost, whole @ whole
