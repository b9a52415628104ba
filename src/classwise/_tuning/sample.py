"""The rows that weights are fitted on: all of them, or a sample of a very large input."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from classwise._common.arrays import Floats, Ints, Mask
from classwise._inputs.weights import Weights
from classwise._tally.labels.classes import Classes
from classwise._tally.predictions import Predictions
from classwise._tally.rows.coded import Rows, stacked
from classwise._tuning.folds import Folds
from classwise._tuning.rule import unscored

MOST_ROWS = 500_000
MOST_SCORES = 25_000_000
# Below the logarithm of any weighted probability but zero.
_NO_ANSWER = -1e4


@dataclass(frozen=True)
class TuningRows:
    classes: Classes
    # The class of each score column.
    scored: tuple[int, ...]
    # Log probabilities, and a last column for no answer, which wins where there are no scores.
    logs: Floats
    actual: Ints
    baseline: Ints
    # What each row adds to a total over the whole input.
    mass: Floats
    fold: Ints
    # How many rows the whole input stands for.
    rows: float
    # How many rows were drawn, where they are not all.
    drawn: int | None = None

    def __len__(self) -> int:
        return len(self.actual)

    def __getitem__(self, rows: Mask) -> "TuningRows":
        names = ("logs", "actual", "baseline", "mass", "fold")
        return replace(self, **{name: getattr(self, name)[rows] for name in names})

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


def draw(predictions: Predictions, folds: Folds) -> TuningRows:
    assert predictions.scoring is not None
    classes, scored = predictions.classes, predictions.scoring.classes
    # A source of its own, since a source keeps what it gathers.
    source = predictions.rows_for("Tuning").source()
    sizes = source.summary(_Sizes(len(classes)))
    rates = _rates(sizes, min(MOST_ROWS, MOST_SCORES // len(scored)))
    parts = source.summary(_Draw(folds, rates))
    rows = stacked([batch for batch, _ in parts])
    assert rows.scores is not None
    assert rows.weights.weight is not None
    logs = np.full((len(rows), len(scored) + 1), _NO_ANSWER)
    with np.errstate(divide="ignore"):
        np.log(rows.scores.probabilities().clip(0), out=logs[:, :-1])
    logs[unscored(rows, len(classes)), :-1] = -np.inf
    return TuningRows(
        classes,
        scored,
        logs,
        actual=rows.actual.astype(np.intp),
        baseline=rows.predicted,
        mass=rows.weights.weight,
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
        """A list, because adding lists joins them."""
        rows, fold = self.folds.split(batch)
        rate, mass = self.rates[rows.actual], rows.weights.mass
        rows = replace(rows, weights=Weights(weight=(1 if mass is None else mass) / rate))
        is_drawn = np.random.default_rng([self.folds.seed, 1]).random(len(rows)) < rate
        return [(rows[is_drawn], fold[is_drawn])]
