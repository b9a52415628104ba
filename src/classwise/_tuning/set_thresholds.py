"""For several labels a row: a threshold for each class, and answers that are cross-fitted."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from classwise._common.arrays import Floats, Ints, Mask, run_starts
from classwise._common.errors import InputError, option
from classwise._common.words import quoted
from classwise._inputs.label_sets import SetReading, thresholds_for
from classwise._inputs.options import Options
from classwise._inputs.sets import LabelSets
from classwise._metrics.catalogue import measure
from classwise._metrics.kinds import PerClass
from classwise._metrics.label_values import averaged_metric
from classwise._tally.counts.confusion import ClassCounts
from classwise._tally.labels.classes import Classes
from classwise._tally.pairs.matching import Recoding
from classwise._tally.pairs.paired import Paired
from classwise._tally.predictions import Predictions
from classwise._tally.rows.coded import Pair, Rows, stacked
from classwise._tally.rows.source import Held
from classwise._tally.summaries.ranks import scores_of
from classwise._tuning.folds import FOLDS, Folds
from classwise._tuning.goal import DECIMALS, Goal, Objective, Request
from classwise._tuning.rule import DecisionRule
from classwise._tuning.search import least

# A micro average ties the classes together, so they are fitted in turn, a few times over.
_SWEEPS = 3


@dataclass(frozen=True)
class _Column:
    """One class's rows, by falling score."""

    scores: Floats
    order: Ints
    is_positive: Mask

    def curve(self, mass: Floats) -> tuple[Floats, ClassCounts]:
        """The distinct scores of the rows that have weight, and the counts from none of those
        being flagged to all."""
        (kept,) = mass[self.order].nonzero()
        scores, weight = self.scores[kept], mass[self.order[kept]]
        ends = np.append(run_starts(scores), len(scores))
        flagged, found = (
            np.append(0, x.cumsum())[ends] for x in (weight, weight * self.is_positive[kept])
        )
        return scores[ends[:-1]], ClassCounts(
            found, np.full(len(ends), found[-1]), flagged, flagged[-1]
        )


class SetThresholds:
    def __init__(self, predictions: Predictions, request: Request, options: Options) -> None:
        for name in ("costs", "answered_accuracy", "answer_rate", "calibrate", "guarantee"):
            if getattr(request, name) is not None and getattr(request, name) is not False:
                raise InputError(
                    f"{option(name)} is for one label a row, and these are multi-label."
                )
        reader, scoring = predictions.rows_for("Tuning"), predictions.scoring
        if scoring is None or reader.is_remote:
            raise InputError(
                "Tuning thresholds needs a score for each class, in arrays or a local table. Name "
                f"the columns with {option('scores')}."
            )
        self._predictions, self._scoring, self._seed = predictions, scoring, options.seed
        self.goal = _goal(request, predictions.classes, scoring.classes)
        self._classes = Classes(tuple(predictions.classes.labels[x] for x in scoring.classes))
        reading = predictions.input.origin.sets
        assert reading is not None
        given = dict(zip(reader.maker.decoder.labelling.columns, reading.thresholds, strict=False))
        self._today = tuple(given[x] for x in scoring.classes if given) or thresholds_for(
            self._classes.labels, options
        )
        self._rows = stacked([piece.rows.kept() for piece in reader.pieces()])

    @cached_property
    def _sorted(self) -> dict[int, _Column]:
        return self._columns(self._rows)

    @cached_property
    def rule(self) -> DecisionRule:
        fitted = self._fitted(self._sorted, _mass(self._rows))
        return DecisionRule(self._classes, score_kind=self._scoring.kind, thresholds=fitted)

    def freedom(self, objective: Objective) -> int:
        """How many of the thresholds that affect the objective were moved to fit the rows."""
        pairs = zip(self._scoring.classes, self.rule.thresholds or (), self._today, strict=True)
        return sum(new != today for code, new, today in pairs if objective.code in (None, code))

    def on_these_rows(self) -> Paired:
        assert self.rule.thresholds is not None
        return self._against_today(self._rows, np.array([self.rule.thresholds]))

    def cross_fitted(self) -> Paired:
        """Answer each row by thresholds that were fitted without it, or without its cluster."""
        cluster, of_unit = self._rows.design.get("cluster"), None
        if cluster is not None:
            count = int(cluster.max()) + 1
            of_unit = "cluster", np.random.default_rng(self._seed).permutation(count) % FOLDS
        rows, fold = Folds(self._seed, of_unit).split(self._rows)
        if (fold == fold[0]).all():
            raise InputError("There is only one row or cluster, so none is left to test a rule on.")
        columns, mass = self._sorted if rows is self._rows else self._columns(rows), _mass(rows)
        fitted = [self._fitted(columns, mass * (fold != number)) for number in range(FOLDS)]
        return self._against_today(rows, np.array(fitted)[fold])

    def _columns(self, rows: Rows) -> dict[int, _Column]:
        assert self._scoring.sets is not None
        marks, columns = self._scoring.sets.marks(rows.actual, self._scoring.classes), {}
        unknown = self._scoring.sets.unknown_marks(rows.actual, self._scoring.classes)
        for at in self.goal.movable(self._scoring.classes):
            scores = scores_of(rows).values[:, at].copy()
            order = np.argsort(-scores)
            order = order if unknown is None else order[~unknown[order, at]]
            columns[at] = _Column(scores[order], order, marks[order, at])
        return columns

    def _fitted(self, columns: dict[int, _Column], mass: Floats) -> tuple[float, ...]:
        thresholds, curves = list(self._today), {at: x.curve(mass) for at, x in columns.items()}
        today = {at: int((curves[at][0] >= thresholds[at]).sum()) for at in curves}
        chosen, highest = dict(today), self.goal.maximize
        is_micro = highest is not None and measure(highest.metric).average == "micro"
        # Each class's hits, rows and answers at its chosen threshold, for a micro average.
        totals = np.zeros((len(thresholds), 3))
        for at, (_, counts) in curves.items():
            totals[at] = _totals_at(counts, today[at])
        decisions = sum(counts.total for _, counts in curves.values())
        for _ in range(_SWEEPS if is_micro else 1):
            for at, (_, counts) in curves.items():
                code = self._scoring.classes[at]
                # A class without rows here keeps its threshold.
                if counts.support[0] > 0:
                    pooled, totals[at] = counts, 0
                    if is_micro:
                        tp, support, predicted = totals.sum(axis=0)
                        pooled = ClassCounts(
                            counts.tp + tp,
                            counts.support + support,
                            counts.predicted + predicted,
                            decisions,
                        )
                    chosen[at] = self._best(code, counts, pooled, today[at])
                    totals[at] = _totals_at(counts, chosen[at])
        for at, flagged in chosen.items():
            thresholds[at] = (
                thresholds[at] if flagged == today[at] else _between(curves[at][0], flagged)
            )
        return tuple(thresholds)

    def _best(self, code: int, counts: ClassCounts, pooled: ClassCounts, today: int) -> int:
        """The threshold that best meets the targets, then the objective or the fewest mistakes."""
        shortfall = np.zeros(len(counts.tp))
        for objective in self.goal.about(code).targets:
            shortfall += np.maximum(
                (objective.target or 0) - np.nan_to_num(_value(objective, counts)), 0
            )
        highest, merit = self.goal.maximize, -(counts.fp + counts.fn) / counts.total
        if highest is not None and highest.code in (None, code):
            merit = np.nan_to_num(_value(highest, pooled), nan=-2)
        elif highest is None and shortfall[today] < 10**-DECIMALS:
            return today
        distance = np.abs(np.arange(len(merit)) - today)
        return least([shortfall, -merit, distance])

    def _against_today(self, rows: Rows, thresholds: Floats) -> Paired:
        predictions, old = self._predictions, self._predictions.classes
        assert old.sets is not None
        reading = SetReading(score_classes=self._classes.labels, thresholds=thresholds)  # type: ignore[arg-type]
        answers = reading.cut(scores_of(rows).values)
        assert isinstance(answers.values, LabelSets)
        sets, (of_old, table) = LabelSets.united([old.sets, answers.values])
        sets, moved = sets.including_known_parts(of_old[rows.actual], table[answers.codes])
        classes = replace(old, sets=sets)
        before = Recoding.of(old, classes)(rows)
        is_blank = (before.predicted == classes.no_answer) & (not predictions.input.has_predictions)
        given = sets.known_parts(before.actual, moved[table[answers.codes]])
        after = replace(before, predicted=np.where(is_blank, before.predicted, given))
        return Paired.of(Held(Pair(before, after).itself), predictions, predictions, classes)


def _goal(request: Request, classes: Classes, scored: tuple[int, ...]) -> Goal:
    objectives = [
        Objective(name, classes.code(label), target) for name, label, target in request.targets
    ]
    highest = None
    if request.maximize is not None:
        of, label = request.maximize
        if of.average == "samples" or not isinstance(of.metric, PerClass):
            raise InputError(
                f"A threshold for each class cannot be fitted for {of.name}. Maximize a class's "
                "metric or an average of it, such as macro_f1 or micro_f1."
            )
        highest = Objective(of.name, None if label is None else classes.code(label))
    goal = Goal(tuple(objectives), highest)
    for objective in goal.objectives:
        if objective.code is not None and objective.code not in scored:
            raise InputError(f"Class {quoted(classes.names[objective.code])} has no score to cut.")
    return goal


def _value(objective: Objective, counts: ClassCounts) -> Floats:
    return averaged_metric(measure(objective.metric)).formula(counts).value


def _totals_at(counts: ClassCounts, place: int) -> list[float]:
    return [each[place] for each in (counts.tp, counts.support, counts.predicted)]


def _between(scores: Floats, flagged: int) -> float:
    """A number of few digits that flags so many of some falling scores."""
    finite = scores.clip(-1e30, 1e30)
    if flagged == len(scores):
        return float(finite[-1])
    low = finite[flagged]
    high = finite[flagged - 1] if flagged else np.nextafter(low + abs(low) / 100, np.inf)
    rounded = (float(f"{(float(low) + float(high)) / 2:.{digits}g}") for digits in range(2, 18))
    return next((x for x in rounded if low < scores.dtype.type(x) <= high), float(high))


def _mass(rows: Rows) -> Floats:
    return np.ones(len(rows)) if rows.weights.mass is None else rows.weights.mass
