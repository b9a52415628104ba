"""Rows whose labels have become class codes, with their scores, for one model or for two."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from classwise._common.arrays import (
    Array,
    Floats,
    Ints,
    Mask,
    concatenated,
    row_maxima,
    spans,
    threaded,
)
from classwise._inputs.batch import Weights
from classwise._inputs.options import ScoreKind
from classwise._inputs.sets import LabelSets
from classwise._tally.labels.classes import Classes

# Scores are worked on in blocks of about this many, which stay in the processor's cache.
BLOCK = 1 << 17


def rows_in_block(width: int) -> int:
    """The rows in a block for work of many steps, whose overhead needs larger blocks."""
    return max(2 * BLOCK // width, 128)


@dataclass(frozen=True)
class Scoring:
    """What the score columns mean."""

    # The class code of each column. One column that separates two classes stands for two
    # columns: the other class's, then its own.
    classes: tuple[int, ...]
    kind: ScoreKind
    # Whether the input had just that one column.
    single: bool = False
    # For multi-label data, whose scores are independent of each other: the rows' label sets.
    sets: LabelSets | None = None
    # Whether the rows are ranked within the folds of a cross-validation.
    by_fold: bool = False

    @classmethod
    def of(
        cls, columns: tuple[int, ...], kind: ScoreKind, width: int | None, classes: Classes
    ) -> "Scoring":
        return cls(columns, kind, width == 1 and classes.sets is None, classes.sets)

    def recoded(self, codes: Ints, classes: Classes) -> "Scoring":
        """The same columns among other `classes`, given each old class's new code."""
        return replace(self, classes=tuple(codes[list(self.classes)].tolist()), sets=classes.sets)

    @property
    def is_one_ranking(self) -> bool:
        """Whether there are two columns, each of which orders the rows in the other's reverse."""
        is_binary = len(self.classes) == 2 and self.sets is None
        return is_binary and (self.single or self.kind != "raw")

    @property
    def uniform_log_odds(self) -> float:
        """A class's log-odds under a uniform prior."""
        return 0 if self.sets is not None else -float(np.log(max(len(self.classes) - 1, 1)))

    def positives(self, actual: Ints) -> Array:
        """The column of each row's class, or -1. For multi-label rows, a mask over the columns."""
        return (
            self.columns_of(actual) if self.sets is None else self.sets.marks(actual, self.classes)
        )

    def unknown(self, actual: Ints) -> Mask | None:
        """A mask of the scores whose label is unknown. None if all are known."""
        return None if self.sets is None else self.sets.unknown_marks(actual, self.classes)

    def thresholds(self, column: int, ranked: Floats) -> Floats:
        """Scores from `Scores.ranking` on the user's own scale, or as probabilities for logits."""
        if self.kind == "logit":
            # Slightly low, so that a row reaches its own threshold however the user's softmax
            # rounds.
            return np.asarray(np.exp(-np.logaddexp(0, 1e-12 - ranked)) * (1 - 1e-15))
        if not self.single or column or self.kind == "raw":
            return ranked.astype(float)
        if self.kind == "probability":
            return (1 + ranked).astype(float)
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(np.maximum(1 - np.exp(-ranked), 0)), float)

    def columns(self, size: int) -> Ints:
        """The column of each of `size` classes, or -1 for a class that has none."""
        columns = np.full(size, -1)
        columns[list(self.classes)] = np.arange(len(self.classes))
        return columns

    def columns_of(self, codes: Ints) -> Ints:
        """The column of each row's class, or -1."""
        return self._columns.take(codes, mode="clip")

    @cached_property
    def _columns(self) -> Ints:
        """The column of each class code. The last entry, -1, stands for all higher codes."""
        size = max(self.classes) + 2
        return self.columns(size).astype(np.min_scalar_type(-size))


@dataclass(frozen=True)
class Scores:
    """Score columns that are matched to classes, read as ranks or as probabilities."""

    # As given, in float32 or float64. Infinities may occur, NaN does not.
    values: Floats
    scoring: Scoring
    # Under cross-validation, what `ranking` gives: scores that can be compared across folds.
    ranked: Floats | None = None

    def __getitem__(self, index: Any) -> "Scores":
        ranked = None if self.ranked is None else _rows(self.ranked, index)
        part = Scores(_rows(self.values, index), self.scoring, ranked)
        if "_ranking" in vars(self) and self.scoring.kind == "logit" and self.scoring.sets is None:
            # Log-odds take far longer to work out than to copy.
            vars(part)["_ranking"] = _rows(self._ranking, index)
        return part

    def comparable(self) -> Floats:
        """Scores that order the classes within a row: a column for each of `scoring.classes`."""
        return replace(self, ranked=None).pooled() if self._stands_for_two else self.values

    def reaches(self, column: int, threshold: float) -> Mask:
        """Between two classes, the rows in which one class's score is at or above a threshold."""
        own = self.values[:, 0 if self._stands_for_two else column]
        if self.scoring.kind == "logit" and not self._stands_for_two:
            # One logit of two means nothing without the other, so it is their difference.
            gaps = _below_top(self.values.astype(float))
            own = gaps[:, column] - gaps[:, 1 - column]
        # In the scores' own type, so that a float32 0.7 is at a threshold of 0.7.
        with np.errstate(over="ignore"):
            return np.asarray(own >= own.dtype.type(threshold))

    def ranking(self) -> Floats:
        """Scores that order the rows within a column: a column for each of `scoring.classes`."""
        return self._ranking if self.ranked is None else self.ranked

    def pooled(self) -> Floats:
        """Scores that can be ranked across rows and columns at once."""
        if self._stands_for_two and self.scoring.kind in ("probability", "log-probability"):
            own = self if self.ranked is None else Scores(self.ranked[:, 1:], self.scoring)
            return own.probabilities()
        return self.ranking()

    def narrow_probabilities(self) -> Floats:
        """`probabilities`, but left in float32 where they came so, to pick entries from."""
        are_given = self.scoring.kind == "probability" and not self._stands_for_two
        return self.values if are_given else self.probabilities()

    def probabilities(self) -> Floats:
        """A float64 column for each of `scoring.classes`. Raw scores have none."""
        values = self.values.astype(float, copy=False)
        if self.scoring.kind == "logit" and self.scoring.sets is not None:
            return np.asarray(np.exp(-np.logaddexp(0, -values)))
        if self.scoring.kind == "logit":
            if self._stands_for_two:
                values = np.hstack([np.zeros_like(values), values])
            odds = np.exp(_below_top(values))
            shares: Floats = odds / odds.sum(axis=1, keepdims=True)
            return shares
        if self.scoring.kind == "log-probability":
            values = np.exp(values)
        return np.hstack([1 - values, values]) if self._stands_for_two else values

    @cached_property
    def _ranking(self) -> Floats:
        values, kind = self.values, self.scoring.kind
        if self._stands_for_two:
            # Negation keeps apart the tiny probabilities that 1 - p would tie.
            return np.hstack([-values, values])
        if kind != "logit" or self.scoring.sets is not None:
            return values
        log_odds = np.empty(values.shape)

        def fill(part: slice) -> None:
            log_odds[part] = _log_odds(values[part])

        threaded(fill, spans(len(values), BLOCK // values.shape[1]), values.size)
        return log_odds

    @property
    def _stands_for_two(self) -> bool:
        return bool(self.values.shape[1] < len(self.scoring.classes))


def _rows(table: Floats, index: Any) -> Floats:
    is_list = isinstance(index, np.ndarray) and index.dtype.kind in "iu"
    # `take` copies short rows several times as fast, but first copies a table that has gaps.
    return np.asarray(
        table.take(index, 0) if is_list and table.flags.c_contiguous else table[index]
    )


def _below_top(logits: Floats) -> Floats:
    top = row_maxima(logits)[:, None]
    if np.isfinite(top).all():
        return logits - top
    # Infinite logits equal their row's top, and their difference from it is not a number.
    gaps: Floats = np.subtract(logits, top, out=np.zeros_like(logits), where=logits != top)
    return gaps


def _log_odds(logits: Floats) -> Floats:
    """Each class's logit less the log-sum-exp of the others, which cannot saturate."""
    gaps = _below_top(logits.astype(float, order="C"))
    odds = np.exp(gaps)
    # Summed in sorted order, so that rows with the same logits in other places tie exactly.
    rivals = np.sort(odds, axis=1)[:, :-1].sum(axis=1)
    with np.errstate(divide="ignore"):
        log_odds: Floats = gaps - np.log((1 + rivals)[:, None] - odds)
        # For the top class that subtraction loses every digit.
        lead = -np.log(rivals)
    # Beyond this lead the rivals' odds underflow, so they are taken relative to the best of them.
    if len(far := np.flatnonzero(lead > 600)) and logits.shape[1] > 1:
        others = np.sort(gaps[far], axis=1)[:, :-1]
        lead[far] = -others[:, -1] - np.log(np.exp(_below_top(others)).sum(axis=1))
    tops = np.flatnonzero(gaps == 0)
    log_odds.put(tops, lead[tops // gaps.shape[1]])
    return log_odds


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
