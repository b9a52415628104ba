"""Each row's or cluster's influence on the figures of many models, which shows how they covary."""

from collections.abc import Sequence

import numpy as np

from classwise._common.arrays import Array, Floats, renumbered, spans, sum_by
from classwise._inference.design import code_by_key
from classwise._inference.labels.analysis import influence
from classwise._metrics.registry import Measure
from classwise._results.comparison import PairComparison
from classwise._results.report import Report
from classwise._tally.counts.confusion import GIVEN_CLASS
from classwise._tally.rows.coded import Rows, rows_in_block


class Influences:
    """The influences on the leader and then on each other model, from their pairs with the leader.

    None are found unless every model is a single run on the same rows, and those are in memory.
    """

    def __init__(self, of: Measure, label: str | None) -> None:
        self._of, self._label = of, label
        self._rows: Rows | None = None
        self._is_possible = True
        self.found: list[Array] = []

    def add(self, pair: PairComparison | None, originals: Sequence[Report]) -> None:
        held = (
            pair.pairing.paired.source.held if self._is_possible and pair and pair.pairing else None
        )
        if pair is None or held is None or not self._fits(held.baseline, pair, originals):
            self._is_possible, self.found = False, []
            return
        code = 0 if self._label is None else pair.classes.code(self._label)
        by_row = _of_labels if self._of.metric.needs == "labels" else _of_scores
        sides = (pair.baseline, held.baseline), (pair.candidate, held.candidate)
        for side, rows in sides[bool(self.found) :]:
            terms = by_row(side, rows, self._of, code)
            self.found.append(_by_unit(terms, held.baseline).astype(np.float32))

    def _fits(self, rows: Rows, pair: PairComparison, originals: Sequence[Report]) -> bool:
        first = self._rows = self._rows or rows
        return (
            all(each.rows == pair.rows for each in originals)
            and len(rows) == len(first)
            and rows.design.keys() == first.design.keys()
            and all(np.array_equal(key, first.design[role]) for role, key in rows.design.items())
        )


def _of_labels(side: Report, rows: Rows, of: Measure, code: int) -> Floats:
    assert side.analysis is not None
    labels = side.analysis.labels
    confusion = labels.confusion
    width = int(confusion.predicted.max()) + 1
    cells, own = (x.actual.astype(np.intp) * width + x.predicted for x in (confusion, rows))
    distinct, place = renumbered(np.concatenate([cells, own]))
    # A row of no weight may be in no cell.
    terms = np.zeros(len(distinct))
    terms[place[: len(cells)]] = np.nan_to_num(influence(labels, of, code))
    return terms[place[len(cells) :]]


def _of_scores(side: Report, rows: Rows, of: Measure, code: int) -> Floats:
    assert side.analysis is not None
    assert side.analysis.scores is not None
    figures = side.analysis.scores.figures(of)
    blocks = (
        figures.terms.terms(rows[x]) for x in spans(len(rows), rows_in_block(len(side.classes)))
    )
    # Picking from the lines' numbers tells which line is the figure's.
    lines = (x[int(figures.pick(of, np.arange(len(x), dtype=float))[code])] for x in blocks)
    return np.asarray(np.nan_to_num(np.concatenate([each.astype(float) for each in lines])))


def _by_unit(terms: Floats, rows: Rows) -> Floats:
    """A unit's influence on the weighted mean of `terms`. Their squares add up to its variance."""
    weights, cluster = rows.weights, rows.design.get("cluster")
    if weights.mass is None and not rows.design:
        return np.asarray((terms - terms.mean()) / len(rows))
    ones = np.ones(len(rows))
    mass, count = (ones if x is None else x for x in (weights.mass, weights.count))
    totals = mass / mass.sum() * (terms - np.average(terms, weights=mass))
    stratum = rows.design.get("strata", rows.design.get(GIVEN_CLASS))
    if cluster is not None:
        totals = sum_by(cluster, totals)
        count = np.sign(sum_by(cluster, mass))
        stratum = None if stratum is None else code_by_key(cluster, stratum)
    if stratum is not None:
        # A stratum's size is fixed, so only the variation within it counts, if it has two units.
        units = sum_by(stratum, count)
        means = sum_by(stratum, totals) / np.where(units > 1, units, np.inf)
        totals = totals - count * means[stratum]
    return np.asarray(totals / np.sqrt(np.where(count > 0, count, 1)))
