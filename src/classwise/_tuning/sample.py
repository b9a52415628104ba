"""The rows that weights are fitted on: all of them, or a sample of a very large input."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from classwise._common.arrays import (
    Floats,
    Ints,
    Mask,
    code_type,
    divide,
    spans,
    threaded,
    top_columns,
)
from classwise._inputs.batch import Weights
from classwise._tally.labels.classes import Classes
from classwise._tally.predictions import Predictions
from classwise._tally.rows.coded import BLOCK, Rows, Scores, rows_in_block, stacked
from classwise._tuning.folds import Folds
from classwise._tuning.rule import DecisionRule, Unscored

# This is below the logarithm of any weighted probability but zero.
_NO_ANSWER = -1e4
# Rows shorter than this are stored by column, since NumPy is slow to start each row.
_SHORT_ROW = 24


@dataclass(frozen=True, eq=False)
class LogScores:
    """Log probabilities. One table serves every fold."""

    scores: Scores | None
    width: int
    is_scored: Mask
    # A rule that calibrates the scores first.
    rule: DecisionRule | None = None
    dtype: type = float

    @cached_property
    def table(self) -> Floats:
        """A column for each class, and a last for no answer, which wins in a row without scores."""
        scores, width, is_scored, rule = self.scores, self.width, self.is_scored, self.rule
        table: Floats = np.empty(
            (len(is_scored), width + 1), self.dtype, "F" if width < _SHORT_ROW else "C"
        )

        def fill(part: slice) -> None:
            assert scores is not None
            block = scores[part]
            shares = (
                rule.probabilities(block, range(width)) if rule else block.narrow_probabilities()
            )
            with np.errstate(divide="ignore"):
                table[part, :-1] = np.log(shares.clip(0), dtype=np.result_type(shares, table))

        if scores is None or scores.scoring.kind == "raw":
            table[:] = _NO_ANSWER
        else:
            threaded(fill, spans(len(is_scored), BLOCK // width), table.size)
            # Where every probability is 0, a rule answers the first class, whatever its weights.
            (zeros,) = (table[:, 0] == -np.inf).nonzero()
            table[zeros[table[zeros, :-1].max(axis=1) == -np.inf], 0] = _NO_ANSWER / 2
        table[:, -1], table[~is_scored, :-1] = _NO_ANSWER, -np.inf
        return table

    @cached_property
    def rough(self) -> "LogScores":
        """The same in single precision, which takes half the time."""
        return replace(self, dtype=np.float32)

    @cached_property
    def _plain_leaders(self) -> tuple[Ints, Floats]:
        return self._ranked(np.arange(len(self.table)), np.zeros(self.width + 1, self.dtype))

    def weighted(self, rows: Ints, log_weights: Floats) -> Floats:
        table = self.table
        block: Floats = (
            table.T.take(rows, axis=1).T if np.isfortran(table) else table.take(rows, axis=0)
        )
        block += log_weights.astype(self.dtype)
        return block

    def leaders(self, rows: Ints, log_weights: Floats) -> tuple[Ints, Floats]:
        """The top two columns and the top three scores of some rows, under `log_weights`."""
        if log_weights.any():
            return self._ranked(rows, log_weights)
        columns, scores = self._plain_leaders
        return columns.take(rows, axis=1), scores.take(rows, axis=1)

    def _ranked(self, rows: Ints, log_weights: Floats) -> tuple[Ints, Floats]:
        columns = np.empty((2, len(rows)), np.intp)
        highest: Floats = np.empty((3, len(rows)), self.dtype)

        def rank(part: slice) -> None:
            scores = self.weighted(rows[part], log_weights)
            # Indexing the flat scores is twice as quick as by row and column.
            row_step, column_step = np.floor_divide(scores.strides, scores.itemsize)
            flat, starts = scores.ravel("K"), np.arange(len(scores)) * row_step
            for place in (0, 1):
                columns[place, part] = top_columns(scores)
                at = starts + columns[place, part] * column_step
                highest[place, part], flat[at] = flat[at], -np.inf
            highest[2, part] = scores.max(axis=1)

        threaded(
            rank, spans(len(rows), rows_in_block(len(log_weights))), len(rows) * len(log_weights)
        )
        return columns, highest


MOST_ROWS = 500_000
MOST_SCORES = 25_000_000


@dataclass(frozen=True)
class TuningRows:
    classes: Classes
    # The class of each score column.
    scored: tuple[int, ...]
    # These two are large, so the folds share them. `places` indexes this sample's rows in them.
    log_scores: LogScores
    all_rows: Rows
    places: Ints
    actual: Ints
    baseline: Ints
    # What each row adds to a total over the whole input.
    mass: Floats
    fold: Ints
    # How many rows the whole input stands for.
    rows: float
    is_scored: Mask
    # How many rows were drawn, where they are not all.
    drawn: int | None = None

    def __len__(self) -> int:
        return len(self.actual)

    def __getitem__(self, rows: Mask) -> "TuningRows":
        names = ("places", "actual", "baseline", "mass", "fold", "is_scored")
        (at,) = rows.nonzero()
        return replace(self, **{name: getattr(self, name)[at] for name in names})

    def thinned(self, most: int) -> "TuningRows":
        """Evenly spaced rows of each class, which stand for all of its rows."""
        is_kept = np.zeros(len(self), bool)
        for rows in self.rows_of:
            is_kept[rows[:: len(rows) // most or 1]] = True
        few = self[is_kept]
        mass = few.mass * np.nan_to_num(divide(self.support, few.support))[few.actual]
        return replace(few, mass=mass, rows=len(few))

    @cached_property
    def drawn_rows(self) -> Rows:
        """The same rows as they came, with the weight of one copy of each."""
        return self.all_rows if self._is_whole else self.all_rows[self.places]

    @property
    def logs(self) -> Floats:
        """Log probabilities, with a last column for no answer."""
        return self.log_scores.table[slice(None) if self._is_whole else self.places]

    def log_column(self, column: int) -> Floats:
        logs: Floats = self.log_scores.table[:, column]
        return np.ascontiguousarray(logs) if self._is_whole else logs[self.places]

    @property
    def _is_whole(self) -> bool:
        return len(self) == len(self.all_rows)

    @cached_property
    def rows_of(self) -> list[Ints]:
        """The rows of each class."""
        order = np.argsort(self.actual.astype(code_type(len(self.classes))), kind="stable")
        return np.split(order, np.bincount(self.actual, minlength=len(self.classes)).cumsum())

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.actual, minlength=len(self.classes))

    @cached_property
    def lightest(self) -> float:
        return float(self.mass.min(where=self.mass > 0, initial=np.inf))

    @cached_property
    def codes(self) -> Ints:
        """The code that each column of `logs` answers."""
        return np.array([*self.scored, len(self.classes)])

    @cached_property
    def support(self) -> Floats:
        return np.bincount(self.actual, self.mass, len(self.classes)).astype(float)

    @cached_property
    def right_before(self) -> Floats:
        """The mass of each row that the baseline gets right, and 0 for the others."""
        mass: Floats = self.mass * (self.actual == self.baseline)
        return mass

    @cached_property
    def all_right_before(self) -> float:
        return float(self.right_before.sum())

    def calibrated_by(self, rule: DecisionRule) -> "TuningRows":
        rows = self.drawn_rows
        logs = LogScores(rows.scores, len(self.scored), self.is_scored, rule)
        return replace(self, log_scores=logs, all_rows=rows, places=np.arange(len(self)))

    def effective_weight(self, among: Mask) -> float:
        """The weight of one effective row (Kish) among these rows. A cluster is one row."""
        mass, unit = self.mass * among, self.drawn_rows.design.get("cluster")
        each = self.drawn_rows.weights.weight if unit is None else np.bincount(unit, mass)[unit]
        assert each is not None
        return float((mass * each).sum() / mass.sum()) if mass.any() else 0.0

    @cached_property
    def unseen_row_weight(self) -> float:
        """The weight to allow for an unseen miss, since a class can hide among heavy rows."""
        weight = self.drawn_rows.weights.weight
        assert weight is not None
        if "strata" in self.drawn_rows.design:
            return float(weight.max())
        of_class = np.zeros(len(self.classes))
        of_class[self.actual] = weight
        # If the weight depends only on the class, no unseen row can be heavier.
        if np.allclose(weight, of_class[self.actual], atol=0):
            return 0.0
        return float(self.mass @ weight / self.mass.sum())


def draw(predictions: Predictions, folds: Folds, *, by_confidence: bool = False) -> TuningRows:
    classes, scoring = predictions.classes, None if by_confidence else predictions.scoring
    scored = scoring.classes if scoring else ()
    # A source caches its summaries, so use a new one that can be dropped with the sample.
    source = predictions.rows_for("Tuning").source()
    sizes = source.summary(_Sizes(len(classes)))
    rates = _rates(sizes, min(MOST_ROWS, MOST_SCORES // (len(scored) or 1)))
    parts = source.summary(_Draw(folds, rates))
    rows = stacked([batch for batch, _ in parts])
    rows = rows if by_confidence else replace(rows, confidence=None)
    mass, is_scored = rows.weights.mass, np.ones(len(rows), bool)
    assert mass is not None
    if scoring:
        is_scored[Unscored.among(predictions)(rows)] = False
    return TuningRows(
        classes,
        scored,
        LogScores(rows.scores if scoring else None, len(scored), is_scored),
        all_rows=rows,
        places=np.arange(len(rows)),
        actual=rows.actual.astype(np.intp),
        baseline=rows.predicted,
        mass=mass,
        is_scored=is_scored,
        fold=np.concatenate([fold for _, fold in parts]),
        rows=float(predictions.cells.rows.sum()),
        drawn=len(rows) if rates.min() < 1 else None,
    )


def _rates(sizes: Ints, most: int) -> Floats:
    """The share to draw of each class: the small ones whole, and equally many of the large."""
    ordered = np.sort(sizes)
    room_each = (most - (ordered.cumsum() - ordered)) / np.arange(len(sizes), 0, -1)
    rates: Floats = np.minimum(room_each.max() / np.maximum(sizes, 1), 1)
    return rates


@dataclass(frozen=True)
class _Sizes:
    size: int

    def __call__(self, rows: Rows) -> Ints:
        return np.bincount(rows.actual, minlength=self.size)


@dataclass(frozen=True, eq=False)
class _Draw:
    folds: Folds
    rates: Floats

    def __call__(self, batch: Rows) -> list[tuple[Rows, Ints]]:
        """The drawn rows and their folds, in a list, because batches are merged by adding."""
        rows, fold = self.folds.split(batch)
        rate, weight = self.rates[rows.actual], rows.weights.weight
        rows = replace(
            rows, weights=Weights(rows.weights.count, (1 if weight is None else weight) / rate)
        )
        if self.rates.min() == 1:
            return [(rows, fold)]
        (drawn,) = (np.random.default_rng([self.folds.seed, 1]).random(len(rows)) < rate).nonzero()
        return [(rows[drawn], fold[drawn])]
