"""Rows whose labels have become class codes, for one model or for two."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from classwise._common.arrays import Floats, Ints, Mask, concatenated
from classwise._inputs.batch import Weights
from classwise._tally.rows.scores import Scores, Scoring

LEFT_OUT = -1


@dataclass(frozen=True)
class Rows:
    # Class codes in a narrow signed type: widen them before any arithmetic. A source hands out
    # no row that is LEFT_OUT.
    actual: Ints
    # `Classes.no_answer` marks a row without a prediction.
    predicted: Ints
    weights: Weights = field(default_factory=Weights)
    scores: Scores | None = None
    # The score of the predicted class, between 0 and 1.
    confidence: Floats | None = None
    # Whether that prediction was right, where a rule has since withheld some.
    was_right: Mask | None = None
    # Each row's group, as codes from 0 that are the same in every batch.
    group: Ints | None = None
    # The same for each column of the sampling design. Summaries carry these along as keys.
    design: Mapping[str, Ints] = field(default_factory=dict)
    # Each row's position in its input, if requested; -1 for a row that a join filled in.
    number: Ints | None = None

    def __len__(self) -> int:
        return len(self.actual)

    def __getitem__(self, index: Any) -> "Rows":
        own = {name: part for name, part in vars(self).items() if name != "design"}
        parts: Any = {name: part[index] for name, part in own.items() if part is not None}
        return Rows(**parts, design={role: key[index] for role, key in self.design.items()})

    def kept(self) -> "Rows":
        return self if self.actual.min(initial=0) != LEFT_OUT else self[self.actual != LEFT_OUT]


@dataclass(frozen=True)
class Pair:
    """The same rows in the same order, with the same class codes, as two models answered them."""

    baseline: Rows
    candidate: Rows

    @property
    def group(self) -> Ints | None:
        return self.baseline.group if self.candidate.group is None else self.candidate.group

    def itself(self) -> "Pair":
        """Return this pair: a picklable factory for `Held`."""
        return self

    def __getitem__(self, index: Any) -> "Pair":
        return Pair(self.baseline[index], self.candidate[index])


def no_score(scoring: Scoring, width: int) -> float:
    """The value that fills in a missing score: the lowest possible, or even odds for one column."""
    lowest, undecided = (0.0, 0.5) if scoring.kind == "probability" else (-np.inf, 0.0)
    return undecided if width == 1 else lowest


def stacked(batches: Sequence[Rows]) -> Rows:
    first = batches[0]
    if len(batches) == 1:
        return first

    def joined(parts: Sequence[Any]) -> Any:
        if isinstance(parts[0], Scores):
            values, ranked = (joined([vars(x)[key] for x in parts]) for key in ("values", "ranked"))
            return Scores(values, parts[0].scoring, ranked)
        if isinstance(parts[0], dict):
            return {role: joined([part[role] for part in parts]) for role in parts[0]}
        if isinstance(parts[0], Rows | Weights):
            names = vars(parts[0])
            return type(parts[0])(*(joined([vars(part)[name] for part in parts]) for name in names))
        return None if parts[0] is None else concatenated(parts)

    rows: Rows = joined(batches)
    return rows
