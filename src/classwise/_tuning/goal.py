"""What a rule is tuned for: targets to meet, and perhaps a figure to maximize."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, get_args

import numpy as np

from classwise._common.arrays import Floats, Ints, divide
from classwise._common.errors import InputError, option
from classwise._common.words import quoted
from classwise._inputs.labels import as_number
from classwise._inputs.options import choice
from classwise._metrics.catalogue import figure, measure
from classwise._metrics.kinds import OfCounts
from classwise._metrics.label_values import Formulas
from classwise._metrics.registry import Measure
from classwise._tally.counts.confusion import ClassCounts
from classwise._tally.labels.classes import Classes
from classwise._tally.predictions import Predictions
from classwise._tuning.calibration import Calibration
from classwise._tuning.sample import TuningRows

_Formulas = Callable[[ClassCounts, Classes], Formulas]


@dataclass(frozen=True)
class Guarantee:
    """An exact binomial test that hits over trials, both sums of weights, meets a target."""

    target: float
    # The chance allowed of passing a rule that misses the target.
    risk: float
    # The weight that counts as one independent row.
    row_weight: float
    # The most trials that a good rule can be expected to have.
    room: float

    def bound(self, hits: Floats, trials: Floats) -> Floats:
        """Clopper and Pearson's (1934) one-sided lower bound, at the effective size."""
        from scipy.special import betaincinv

        hits, misses = hits / self.row_weight, np.maximum(trials - hits, 0) / self.row_weight
        return np.asarray(np.nan_to_num(betaincinv(hits, misses + 1, self.risk)) * (hits > 0))

    def walk(self, shortfalls: Floats, trials: Floats) -> Floats:
        """Fixed-sequence testing, from few trials to many: all tests fail after the first failure.

        The sequence starts with enough trials to bear a few misses, or the first miss would end it.
        """
        perfect = self.row_weight * math.log(self.risk) / math.log(max(self.target, 1e-9))
        start = min(3 * perfect, max(perfect + self.row_weight, self.room / 2), trials.max())
        order = np.argsort(trials, kind="stable")
        order = order[trials[order] >= start]
        walked = shortfalls + 1
        walked[order] = np.maximum.accumulate(shortfalls[order])
        return walked

    def growth(self, hits: float, trials: float) -> float:
        """The factor by which the rows must grow for this share to pass; infinite if none does."""
        times = 1.02 ** np.arange(1, 800)
        if not divide(np.array(hits), np.array(trials)) > self.target:
            return math.inf
        passes = self.bound(hits * times, trials * times) >= self.target
        return float(times[passes].min(initial=math.inf))


def steps(count: int) -> Ints:
    """Ranks from 0 to `count`, half a percent apart. A fixed sequence must ignore the labels."""
    ranks = np.geomspace(1, count + 1, int(200 * math.log(count + 1)) + 2).round() - 1
    return np.unique(ranks.astype(np.intp))


# Sums of weights differ in their last digits with the order of adding, which must decide nothing.
DECIMALS = 11
# The targets that a rule meets by abstaining. Each is also an option of `tune`.
OF_ABSTAINING = ("answered_accuracy", "answer_rate")


def _parts_by_class(metric: str, counts: ClassCounts, codes: list[int]) -> tuple[Floats, Floats]:
    """The hits and the trials of some classes' recall, precision or specificity."""
    tp, support, predicted = (x[..., codes] for x in (counts.tp, counts.support, counts.predicted))
    if metric == "specificity":
        negatives = counts.support.sum(axis=-1, keepdims=True) - support
        return negatives - (predicted - tp), negatives
    return tp, support if metric == "recall" else predicted


@dataclass(frozen=True)
class Objective:
    """A figure to maximize or, if it has a `target`, a constraint to meet."""

    metric: str
    # The class, for a per-class metric.
    code: int | None = None
    target: float | None = None
    guarantee: Guarantee | None = None

    def parts(self, counts: ClassCounts) -> tuple[Floats, Floats]:
        """The hits and the trials of a target's share."""
        if self.metric == "answer_rate":
            return counts.predicted.sum(axis=-1), counts.support.sum(axis=-1)
        if self.code is None:
            return counts.tp.sum(axis=-1), counts.predicted.sum(axis=-1)
        hits, trials = _parts_by_class(self.metric, counts, [self.code])
        return hits[..., 0], trials[..., 0]

    def guaranteed(self, sample: TuningRows, risk: float) -> "Objective":
        is_positive = sample.actual == self.code
        can_hit = is_positive if self.metric in ("recall", "precision") else ~is_positive
        can_miss = is_positive if self.metric == "recall" else ~is_positive
        # A share's variance comes mostly from its misses, which may weigh more than its hits.
        missing = max(
            sample.effective_weight(can_miss),
            sample.effective_weight(can_miss & (sample.right_before == 0)),
        )
        missing = max(missing, sample.unseen_row_weight)
        target, hitting = self.target or 0, sample.effective_weight(can_hit)
        row_weight = hitting + target * max(missing - hitting, 0) or 1
        room = float(sample.mass[can_hit].sum())
        return replace(self, guarantee=Guarantee(target, risk, row_weight, room))

    def value(
        self, counts: ClassCounts, classes: Classes, formulas: _Formulas = Formulas
    ) -> Floats:
        if self.metric in OF_ABSTAINING:
            return divide(*self.parts(counts))
        values = formulas(counts, classes).ratio(measure(self.metric)).value
        return values if self.code is None else values[..., self.code]

    def merit(
        self,
        counts: ClassCounts,
        classes: Classes,
        row_weight: float,
        formulas: _Formulas = Formulas,
    ) -> Floats:
        """The value to search on, which is never NaN and has no plateau at 0."""
        value, metric = self.value(counts, classes, formulas), measure(self.metric).metric
        if isinstance(metric, OfCounts) and metric.pseudo_count:
            # While two classes have no hit, no single move lifts such a figure from 0.
            smoothed = self.value(
                counts.with_hits(metric.pseudo_count * row_weight), classes, formulas
            )
            value = np.where(value == 0, smoothed - 1, value)
        return np.nan_to_num(value, nan=-1)

    def shortfall(self, counts: ClassCounts, *, along: bool = False) -> Floats:
        """How far the target is missed. `along` means that the counts are of nested rules."""
        return self.missed(*self.parts(counts), along=along)

    def missed(self, hits: Floats, trials: Floats, *, along: bool) -> Floats:
        """The shortfall of hits over trials from the target. An undefined share counts as 0."""
        test = self.guarantee
        reached = test.bound(hits, trials) if test else np.nan_to_num(divide(hits, trials))
        missed: Floats = np.maximum((self.target or 0) - reached, 0).round(DECIMALS)
        # These shares only move one way, so their tests are in sequence already.
        is_walked = along and self.metric not in ("recall", "specificity", "answer_rate")
        return test.walk(missed, trials) if test and is_walked else missed


@dataclass(frozen=True)
class Goal:
    targets: tuple[Objective, ...] = ()
    maximize: Objective | None = None

    @property
    def objectives(self) -> tuple[Objective, ...]:
        return self.targets if self.maximize is None else (self.maximize, *self.targets)

    @property
    def abstaining(self) -> Objective | None:
        """The target that is met by abstaining."""
        return next((each for each in self.targets if each.metric in OF_ABSTAINING), None)

    def movable(self, scored: tuple[int, ...]) -> list[int]:
        """The score columns whose weights may change: those of the classes that are named."""
        named = {objective.code for objective in self.objectives}
        return [column for column, code in enumerate(scored) if named & {code, None}]

    def about(self, code: int) -> "Goal":
        return Goal(tuple(objective for objective in self.targets if objective.code == code))

    @property
    def is_guaranteed(self) -> bool:
        return any(objective.guarantee for objective in self.targets)

    def guaranteed(self, sample: TuningRows, level: float) -> "Goal":
        """The goal with each target guaranteed. They share the risk equally (Bonferroni)."""
        risk = (1 - level) / len(self.targets)
        return replace(
            self, targets=tuple(objective.guaranteed(sample, risk) for objective in self.targets)
        )

    def shortfall(self, counts: ClassCounts, along: tuple[int, ...] = ()) -> Floats:
        """The targets' total shortfall. The counts are of nested rules for the classes `along`."""
        total: Floats = np.zeros(counts.tp.shape[:-1])
        by_metric, others = self._batches
        for metric, (codes, targets) in by_metric.items():
            reached = np.nan_to_num(divide(*_parts_by_class(metric, counts, codes)))
            total = total + np.maximum(targets - reached, 0).round(DECIMALS).sum(axis=-1)
        return sum((each.shortfall(counts, along=each.code in along) for each in others), total)

    @cached_property
    def _batches(self) -> tuple[dict[str, tuple[list[int], list[float]]], list[Objective]]:
        """Each metric's classes and targets, to be taken at once, and the targets that cannot be.

        A search weighs all targets for each class, which is slow one by one.
        """
        by_metric: dict[str, tuple[list[int], list[float]]] = {}
        others = []
        for each in self.targets:
            if each.code is None or each.guarantee:
                others.append(each)
            else:
                codes, targets = by_metric.setdefault(each.metric, ([], []))
                codes.append(each.code)
                targets.append(each.target or 0)
        return by_metric, others

    def raised(self, counts: ClassCounts) -> "Goal":
        """The goal with each target that `counts` miss raised by twice the shortfall."""
        misses = {objective: float(objective.shortfall(counts)) for objective in self.targets}
        targets = (
            replace(objective, target=min((objective.target or 0) + 2 * miss, 1.0))
            for objective, miss in misses.items()
        )
        return replace(self, targets=tuple(targets))


@dataclass(frozen=True)
class Request:
    """A goal as the user gave it, checked as far as can be before any rows are read."""

    targets: tuple[tuple[str, object, float], ...]
    maximize: tuple[Measure, str | None] | None
    costs: Any
    answered_accuracy: float | None
    calibrate: Calibration | None
    guarantee: bool
    answer_rate: float | None = None

    @property
    def abstains(self) -> bool:
        return self.answered_accuracy is not None or self.answer_rate is not None

    @classmethod
    def of(
        cls,
        *,
        recall: Any,
        precision: Any,
        specificity: Any,
        maximize: Any,
        costs: Any,
        answered_accuracy: Any,
        calibrate: Any,
        guarantee: Any,
        answer_rate: Any = None,
    ) -> "Request":
        shares = {"recall": recall, "precision": precision, "specificity": specificity}
        targets = tuple(each for name, x in shares.items() for each in _targets(name, x))
        is_weighing = bool(targets) or maximize is not None
        if not is_weighing and all(
            x is None for x in (costs, answered_accuracy, answer_rate, calibrate)
        ):
            raise InputError(
                f"Say what to tune for: a target for a class with {option('recall')}, "
                f"{option('precision')} or {option('specificity')}, a metric such as "
                f"{option('maximize', 'macro_f1')}, the cost of each mistake with "
                f"{option('costs')}, when to abstain with {option('answered_accuracy')} or "
                f"{option('answer_rate')}, or {option('calibrate', 'temperature')}."
            )
        levels = [target for *_, target in targets]
        if answered_accuracy is not None:
            answered_accuracy = _share(answered_accuracy, option("answered_accuracy"))
            levels.append(answered_accuracy)
        if answer_rate is not None:
            levels.append(answer_rate := _share(answer_rate, option("answer_rate")))
            if not answer_rate:
                raise InputError(f"{option('answer_rate')} lies above 0, such as 0.8.")
            if answered_accuracy is not None:
                raise InputError(
                    f"{option('answer_rate')} does not go with {option('answered_accuracy')}: each "
                    "settles where the rule abstains, and the other follows from it. Choose one."
                )
        if answered_accuracy is not None or answer_rate is not None:
            own = "answered_accuracy" if answer_rate is None else "answer_rate"
            others = {"precision": precision or None, "specificity": specificity or None}
            others |= {"maximize": maximize, "costs": costs}
            for name in (name for name, x in others.items() if x is not None):
                raise InputError(
                    f"{option(own)} does not go with {option(name)}: a row that "
                    "is not answered is a miss, so each would undo the other. Choose one."
                )
        if not isinstance(guarantee, bool | np.bool_):
            raise InputError(
                f"{option('guarantee')} is True or False. Its level is {option('level')}."
            )
        if guarantee and max(levels, default=1) == 1:
            raise InputError(
                f"{option('guarantee', True)} needs targets below 1, from {option('recall')}, "
                f"{option('precision')}, {option('specificity')}, {option('answered_accuracy')} "
                f"or {option('answer_rate')}."
            )
        if calibrate is not None:
            calibrate = choice("calibrate", calibrate, get_args(Calibration))
        if is_weighing and costs is not None:
            raise InputError(
                f"{option('costs')} settles every answer, so it takes no other goal. To catch more "
                "of a class, raise the costs in its row."
            )
        highest = None if maximize is None else _maximized(maximize)
        return cls(
            targets, highest, costs, answered_accuracy, calibrate, bool(guarantee), answer_rate
        )

    def goal(self, predictions: Predictions) -> Goal:
        targets = tuple(
            Objective(metric, _tunable(label, predictions), target)
            for metric, label, target in self.targets
        )
        if self.answered_accuracy is not None:
            return Goal((Objective("answered_accuracy", None, self.answered_accuracy), *targets))
        if self.answer_rate is not None:
            budget = Objective("answer_rate", None, self.answer_rate)
            return Goal((budget, *targets), Objective("answered_accuracy"))
        support = predictions.confusion.counts.support
        for objective in targets:
            if objective.metric == "specificity" and np.count_nonzero(support) == 1:
                raise InputError(
                    f"{option('specificity')} is about the rows of the other classes, and there "
                    "are none."
                )
        if self.maximize is None:
            return Goal(targets)
        wanted, label = self.maximize
        return Goal(
            targets, Objective(wanted.name, None if label is None else _tunable(label, predictions))
        )


def _targets(metric: str, given: Any) -> Iterator[tuple[str, object, float]]:
    if given is not None and not isinstance(given, Mapping):
        raise InputError(f'{option(metric)} takes a target for each class, such as {{"cat": 0.9}}.')
    for label, text in (given or {}).items():
        yield metric, label, _share(text, f"The {metric} target for {quoted(label)}")


def _share(given: Any, subject: str) -> float:
    share = as_number(str(given))
    if share is None or not 0 <= share <= 1:
        raise InputError(f"{subject} lies between 0 and 1, such as 0.9, not {quoted(given)}.")
    return share


def _maximized(name: Any) -> tuple[Measure, str | None]:
    wanted, label = figure(str(name), positive="")
    metric = wanted.metric
    if metric.needs != "labels":
        problem = "comes from the scores, which a rule leaves as they are"
    elif metric.better == "lower":
        problem = "is better when it is lower"
    elif metric.name == "subset_accuracy":
        problem = "ties the classes together, so no threshold can be fitted for each"
    elif metric.also_by_class:
        problem = f"comes from abstaining: see {option('answered_accuracy')}"
    elif not isinstance(metric, OfCounts):
        problem = f"prices each mistake by its distance: give the distances as {option('costs')}"
    else:
        return wanted, label
    raise InputError(
        f"{option('maximize')} takes a metric such as macro_f1, balanced_accuracy or f1[cat]. "
        f"{wanted.name} {problem}."
    )


def _tunable(label: object, predictions: Predictions) -> int:
    code = predictions.classes.code(label)
    if predictions.scoring is None or code not in predictions.scoring.classes:
        raise InputError(
            f"{quoted(label)} has no score column, so no rule can answer it. Add its column, or "
            f"name the class of each column with {option('score_classes')}."
        )
    if not predictions.confusion.counts.support[code]:
        raise InputError(f"{quoted(label)} has no rows, so there is nothing to tune it on.")
    return code
