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
from classwise._tuning.rule import DecisionRule, has_unscored, unscored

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
    # The same rows as they came, with the weight of one copy of each.
    drawn_rows: Rows
    is_scored: Mask
    # How many rows were drawn, where they are not all.
    drawn: int | None = None

    def __len__(self) -> int:
        return len(self.actual)

    def __getitem__(self, rows: Mask) -> "TuningRows":
        names = ("logs", "actual", "baseline", "mass", "fold", "drawn_rows", "is_scored")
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

    def calibrated_by(self, rule: DecisionRule) -> "TuningRows":
        scores, logs = self.drawn_rows.scores, self.logs.copy()
        assert scores is not None
        with np.errstate(divide="ignore"):
            np.log(rule.probabilities(scores, range(len(self.scored))), out=logs[:, :-1])
        logs[~self.is_scored, :-1] = -np.inf
        return replace(self, logs=logs)

    def heft(self, among: Mask) -> float:
        """The weight that counts as one independent row of these (Kish). A cluster is one row."""
        mass, unit = self.mass * among, self.drawn_rows.design.get("cluster")
        each = self.drawn_rows.weights.weight if unit is None else np.bincount(unit, mass)[unit]
        assert each is not None
        return float((mass * each).sum() / mass.sum()) if mass.any() else 0.0

    @cached_property
    def unseen_heft(self) -> float:
        """What a miss may weigh though none was drawn: a class can hide among heavy rows."""
        weight = self.drawn_rows.weights.weight
        assert weight is not None
        if "strata" in self.drawn_rows.design:
            return float(weight.max())
        of_class = np.zeros(len(self.classes))
        of_class[self.actual] = weight
        # Where the class settles the weight, its own rows show what any other would weigh.
        if np.allclose(weight, of_class[self.actual], atol=0):
            return 0.0
        return float(self.mass @ weight / self.mass.sum())


def draw(predictions: Predictions, folds: Folds, *, by_confidence: bool = False) -> TuningRows:
    classes, scoring = predictions.classes, None if by_confidence else predictions.scoring
    scored = scoring.classes if scoring else ()
    # A source of its own, since a source keeps what it gathers.
    source = predictions.rows_for("Tuning").source()
    sizes = source.summary(_Sizes(len(classes)))
    rates = _rates(sizes, min(MOST_ROWS, MOST_SCORES // (len(scored) or 1)))
    parts = source.summary(_Draw(folds, rates))
    rows = stacked([batch for batch, _ in parts])
    rows = rows if by_confidence else replace(rows, confidence=None)
    mass, is_scored = rows.weights.mass, np.ones(len(rows), bool)
    assert mass is not None
    logs = np.full((len(rows), len(scored) + 1), _NO_ANSWER)
    if scoring and rows.scores is not None:
        if scoring.kind != "raw":
            with np.errstate(divide="ignore"):
                np.log(rows.scores.probabilities().clip(0), out=logs[:, :-1])
        if has_unscored(predictions):
            is_scored[unscored(rows, len(classes))] = False
        logs[~is_scored, :-1] = -np.inf
    return TuningRows(
        classes,
        scored,
        logs,
        actual=rows.actual.astype(np.intp),
        baseline=rows.predicted,
        mass=mass,
        drawn_rows=rows,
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
        """A list, because adding lists joins them."""
        rows, fold = self.folds.split(batch)
        rate, weight = self.rates[rows.actual], rows.weights.weight
        rows = replace(
            rows, weights=Weights(rows.weights.count, (1 if weight is None else weight) / rate)
        )
        is_drawn = np.random.default_rng([self.folds.seed, 1]).random(len(rows)) < rate
        return [(rows[is_drawn], fold[is_drawn])]
