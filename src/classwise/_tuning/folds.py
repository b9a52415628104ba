"""Split rows into folds, so that each can be answered by a rule that never saw it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from classwise._common.arrays import Ints, spans, threaded
from classwise._common.errors import InputError
from classwise._inference.design import SamplingDesign
from classwise._tally.predictions import Predictions
from classwise._tally.rows.coded import BLOCK, Pair, Rows
from classwise._tuning.rule import Decide

FOLDS = 5


@dataclass(frozen=True, eq=False)
class Folds:
    """Splits a batch in the same way on every pass, so a file need not be held."""

    seed: int
    # Where a unit has several rows: the key that names it, and the fold of each of its codes.
    of_unit: tuple[str, Ints] | None
    is_stratified: bool = True

    @classmethod
    def of(cls, predictions: Predictions, seed: int, *, fits_shares: bool = False) -> "Folds":
        """Folds that keep clusters whole, and are stratified by class where that is fair.

        Stratified folds all have the test set's class shares, which new rows will not. That would
        flatter a rule that `fits_shares`, unless the shares are given or equal by design.
        """
        confusion = predictions.confusion
        design, sizes = SamplingDesign(confusion.cells), confusion.row_counts.support
        is_stratified = not fits_shares or design.has_given_shares or not np.ptp(sizes[sizes > 0])
        if (role := design.unit_role) is None:
            return cls(seed, None, is_stratified)
        # Units are sorted by name, because their codes follow the order in which rows arrived.
        labels = predictions.rows_for("Tuning").maker.decoder.labelling.codes[role]
        names, key = np.array(list(map(str, labels))), confusion.design[role]
        units, unit = np.unique(names[key], return_inverse=True)
        if len(units) < 2:
            raise InputError(
                "All the rows are in one cluster, so none is left to test a rule on. Add rows from "
                "other clusters, images or sequences."
            )
        # A unit is stratified by its rarest class, which most needs spreading over the folds.
        rarity = confusion.row_counts.support.argsort(kind="stable").argsort()
        strata = np.full(len(units), confusion.size)
        np.minimum.at(strata, unit, rarity[confusion.actual])
        fold = np.zeros(len(names), np.intp)
        fold[key] = _dealt(strata * is_stratified, np.random.default_rng(seed))[unit]
        return cls(seed, (role, fold))

    def split(self, rows: Rows) -> tuple[Rows, Ints]:
        """The rows and the fold of each. One that stands for several is shared out among folds."""
        if self.of_unit is not None:
            role, fold = self.of_unit
            return rows, fold[rows.design[role]]
        random = np.random.default_rng(self.seed)
        fold, count = _dealt(rows.actual * self.is_stratified, random), rows.weights.count
        if count is None:
            return rows, fold
        # Equal shares would make the folds copies of each other, and no test at all.
        shares = random.multinomial(count.astype(np.int64), np.full(FOLDS, 1 / FOLDS))
        shares[count == 1] = np.eye(FOLDS)[fold[count == 1]]
        row, fold = shares.nonzero()
        weights = replace(rows.weights[row], count=shares[row, fold].astype(float))
        return replace(rows[row], weights=weights), fold


@dataclass(frozen=True, eq=False)
class CrossFit:
    """Pairs the baseline's predictions with the answers of each fold's rule."""

    folds: Folds
    rules: Sequence[Decide]

    def __call__(self, batch: Rows) -> Pair:
        rows, fold = self.folds.split(batch)
        predicted, scores = rows.predicted.copy(), rows.scores
        if scores is not None and self.rules[0].rule.temperature is not None:
            scores = replace(scores, values=np.empty(scores.values.shape))

        def answer(part: slice) -> None:
            for number, decide in enumerate(self.rules):
                at = (fold[part] == number).nonzero()[0] + part.start
                decided = decide(rows[at])
                predicted[at] = decided.predicted
                if scores is not None and decided.scores is not None and scores is not rows.scores:
                    scores.values[at] = decided.scores.values

        # Work in blocks, so that the copy of a fold's scores stays in the processor's cache.
        width = 1 if scores is None else scores.values.shape[1]
        threaded(answer, spans(len(rows), 4 * FOLDS * BLOCK // width), len(rows) * width)
        return Pair(rows, replace(rows, predicted=predicted, scores=scores))


def _dealt(strata: Ints, random: np.random.Generator) -> Ints:
    """Folds dealt like cards, one shuffled stratum after another."""
    shuffled = random.permutation(len(strata))
    fold, cards = np.empty(len(strata), np.int8), np.arange(FOLDS, dtype=np.int8)
    order = shuffled[np.argsort(strata[shuffled], kind="stable")]
    fold[order] = np.tile(cards, len(order) // FOLDS + 1)[: len(order)]
    return fold
