"""A period's labelled rows: their figures, and the tests of a fall against the baseline."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from classwise._common.arrays import Floats, divide, sum_by
from classwise._common.words import from_to, listed, percent, sentence
from classwise._compute.comparing import hidden_changes
from classwise._compute.model import model_report
from classwise._compute.unpaired import compare_unpaired
from classwise._inference.estimation import ALARM_LEVEL, Range
from classwise._inference.labels.analysis import LabelAnalysis, influence
from classwise._inference.rises import Pooled
from classwise._inputs.options import Options
from classwise._metrics.answers import WRONG_ANSWERS
from classwise._metrics.catalogue import measure
from classwise._metrics.cost import COST, range_of
from classwise._metrics.registry import Measure
from classwise._results.comparison import PairComparison
from classwise._results.monitoring import Remark
from classwise._results.naming import all_named, named
from classwise._results.report import Report
from classwise._tally.counts.confusion import Cells
from classwise._tally.labels.classes import Classes
from classwise._tally.predictions import Predictions

# Bonferroni's correction shares out a period's chance of a false alarm. Accuracy, macro F1, new
# classes and wrong answers each get the first share, and the recalls together get the second.
_OVERALL_SHARE, _RECALLS_SHARE = 0.15, 0.4
# A figure has no value if rows that no label stands for could move it by more than this.
_MOST_UNKNOWN = 0.05
_RECALL = measure("recall")


@dataclass(frozen=True)
class Labelled:
    """A period's labelled rows, weighted to stand for all the rows of their strata.

    The intervals have no finite population correction, since the period's rows are themselves a
    draw from what the model meets.
    """

    classes: Classes
    cells: Cells
    weighted: bool
    # By answer, the rows of the strata that have no labelled row.
    unseen: Floats

    @classmethod
    def of(cls, cells: Cells, classes: Classes) -> "Labelled":
        """From a period's cells, keyed by "actual" (-1 for none), "predicted" and "strata"."""
        has_label, strata = cells.keys["actual"] >= 0, cells.keys["strata"]
        drawn = sum_by(strata, cells.rows * has_label)[strata]
        factor = divide(sum_by(strata, cells.rows)[strata], drawn)[has_label]
        own = cells[has_label]
        own = Cells(own.keys, own.rows, own.rows * factor, own.rows * factor**2)
        unseen = sum_by(cells.keys["predicted"], cells.rows * (drawn == 0), len(classes) + 1)
        return cls(classes, own.over("actual", "predicted"), bool((factor != 1).any()), unseen)

    def ranges(self, measures: Sequence[Measure], level: float) -> dict[Measure, Range]:
        """Where strata lack labels, the intervals span whatever class those rows are (Manski)."""
        own = self._analysis(self.cells, level)
        guesses = [None, *range(len(self.classes))] if self.unseen.any() else []
        extremes = [self._analysis(self.filled(each), level) for each in guesses]
        found = {}
        for of in measures:
            value, bounds = own.values(of).value, own.bounds(of)
            low, high = bounds.low, bounds.high
            if extremes:
                values = np.array([each.values(of).value for each in extremes])
                least, most = np.fmin.reduce(values), np.fmax.reduce(values)
                limits = range_of(of, self.classes)
                is_vague = most - least > np.fmax(high - low, _MOST_UNKNOWN)
                low, high = np.clip([least - (value - low), most + (high - value)], *limits)
                value = np.where(is_vague | np.isnan(low), np.nan, np.clip(value, least, most))
            if of == COST and (self.classes.cost_places[0][self.cells.keys["actual"]] < 0).any():
                value = low = high = np.array([np.nan])
            found[of] = Range(value, low, high)
        return found

    def filled(self, actual: int | None = None) -> Cells:
        """With the unseen rows as one class, or else with each of their answers right."""
        (answers,) = self.unseen[: len(self.classes) if actual is None else None].nonzero()
        if not len(answers):
            return self.cells
        keys = {"actual": answers if actual is None else answers * 0 + actual, "predicted": answers}
        return self.cells + Cells(keys, *[self.unseen[answers]] * 3)

    def _analysis(self, cells: Cells, level: float) -> LabelAnalysis:
        return LabelAnalysis(self.classes.confusion(cells, self.weighted), self.classes, level)


def counts_report(classes: Classes, cells: Cells, weighted: bool, level: float) -> Report:
    return model_report(Predictions(classes, cells, weighted), Options(level=level))


@dataclass(frozen=True)
class FallTests:
    """Unpaired comparisons with the baseline, at levels so strict that false alarms are rare.

    A fall counts when its interval lies beyond the tolerance and the saddlepoint test agrees.
    """

    baseline: Report
    tolerance: float

    def alarm(self, period: Labelled) -> Remark | None:
        """Rows that no label stands for are taken to be right, so that they raise no alarm."""
        overall, by_class = (self._compared(each, period) for each in self._baselines)
        classes, sides = overall.classes, (overall.baseline, overall.candidate)
        before, after = (side.values(_RECALL).value for side in sides)
        fallen = sorted(self._fallen_classes(by_class), key=lambda x: after[x] - before[x])
        falls, new = [*self._overall_falls(overall)], []
        if fallen:
            each = [f"{named(classes, x)} ({from_to(before[x], after[x], 2)})" for x in fallen]
            falls.append(f"recall fell for {listed(each, 4)}")
        # Where there are costs the tolerance is in their units, which no other metric shares.
        hidden, limit = hidden_changes(overall), self.tolerance * (classes.costs is None)
        change = hidden.get("wrong_answers")
        if change is not None and change.low > limit and _is_rare(overall, WRONG_ANSWERS):
            moved = from_to(change.baseline, change.candidate)
            falls.append(f"wrong answers grew {moved} of the rows, as the model abstains less")
        change = hidden.get("with_new_classes")
        if change is not None and change.high < -limit and _has_new_rows(overall):
            had, has = (side.counts.support for side in sides)
            new = np.flatnonzero((has > 0) & (had == 0)).tolist()
            falls.append(
                f"{percent(has[new].sum() / has.sum())} of the rows are {all_named(classes, new)}, "
                "which the baseline never had, and accuracy fell "
                + from_to(change.baseline, change.candidate)
            )
        if not falls:
            return None
        codes, lost = [*new, *fallen], np.nan_to_num((before - after) * sides[0].counts.support)
        if not codes and lost.max() > 0:
            codes = [x for x in np.argsort(-lost)[:3].tolist() if lost[x] >= lost.max() / 2]
            if len(codes) < np.count_nonzero(sides[0].counts.support):
                falls.append(f"the loss is largest for {all_named(classes, codes)}")
        text = " ".join(sentence(f"{each}.") for each in falls)
        return Remark("measured-worse", text, tuple(classes.names[code] for code in codes))

    def _fallen_classes(self, comparison: PairComparison) -> list[int]:
        if comparison.classes.costs is not None:
            return []
        codes = np.flatnonzero(comparison.bounds(_RECALL).high < -self.tolerance).tolist()
        return [code for code in codes if _is_rare(comparison, _RECALL, code)]

    def _overall_falls(self, comparison: PairComparison) -> Iterator[str]:
        if (at_mix := comparison.at_mix) is None:
            return
        has_costs = comparison.classes.costs is not None
        for of in [COST] if has_costs else map(measure, ("accuracy", "macro_f1")):
            before, after = (x.values(of).value[0] for x in (at_mix.baseline, at_mix.candidate))
            rise = after - before if has_costs else before - after
            if rise > self.tolerance and _is_rare(comparison, of):
                bounds = at_mix.bounds(of)
                if (bounds.low[0] if has_costs else -bounds.high[0]) > self.tolerance:
                    moved = "rose" if has_costs else "fell"
                    yield f"{of.title} {moved} {from_to(before, after)} at the baseline's class mix"

    @cached_property
    def _baselines(self) -> list[Report]:
        report, confusion = self.baseline, self.baseline.confusion
        # A saved report has lost its clusters and strata, but its accuracy's interval shows them.
        cells = confusion.cells if report.analysis else _as_wide(report)
        shares = _OVERALL_SHARE, _RECALLS_SHARE / np.count_nonzero(report.counts.support)
        weighted = confusion.weighted or cells is not confusion.cells
        return [
            counts_report(report.classes, cells, weighted, 1 - 2 * ALARM_LEVEL * share)
            for share in shares
        ]

    def _compared(self, baseline: Report, period: Labelled) -> PairComparison:
        own = counts_report(period.classes, period.filled(), period.weighted, baseline.level)
        return compare_unpaired(baseline, own, baseline.options, ("the baseline", "the period"))


def _is_rare(comparison: PairComparison, of: Measure, code: int = 0) -> bool:
    """Whether chance alone would seldom worsen a figure so far, at the baseline's class mix."""
    classes, sides = comparison.classes, (comparison.baseline, comparison.candidate)
    pooled = Pooled.of(*(side.confusion.matrix_cells for side in sides))
    cells, mix = pooled.cells, pooled.mix
    actual, predicted = cells.keys["actual"], cells.keys["predicted"]
    if of.average:
        both = classes.confusion(replace(cells, weight=cells.weight * mix), True)
        loss = -influence(LabelAnalysis(both, classes, comparison.level), of)
    elif of == COST:
        loss = np.where(mix > 0, classes.cost_of(actual, predicted), 0)
    else:
        is_wrong = (actual != predicted) & ((predicted < len(classes)) | (of != WRONG_ANSWERS))
        loss = (is_wrong & ((actual == code) | (not of.per_class))).astype(float)
    return pooled.p(loss, mix) < (1 - comparison.level) / 2


def _has_new_rows(comparison: PairComparison) -> bool:
    """Whether the rows of new classes are too many for the baseline to lack them by chance."""
    is_new = comparison.baseline.counts.support == 0
    before, after = (
        cells.regrouped({"actual": 0 * actual, "predicted": is_new[actual].astype(np.intp)})
        for side in (comparison.baseline, comparison.candidate)
        for cells, actual in [(side.confusion.cells, side.confusion.actual)]
    )
    pooled = Pooled.of(before, after)
    return pooled.p(pooled.cells.keys["predicted"] * 1.0, pooled.mix) < (1 - comparison.level) / 2


def _as_wide(report: Report) -> Cells:
    """The report's cells, with their number of rows divided by any design effect (Kish)."""
    cells, of = report.confusion.cells, measure("accuracy")
    if not (report.settings.clustered or report.settings.is_recipe):
        return cells
    own, plain = report.bounds(of), LabelAnalysis(report.confusion, report.classes, report.level)
    ratio = (own.high - own.low) / (plain.bounds(of).high - plain.bounds(of).low)
    effect = float(np.fmax(ratio[0] ** 2, 1))
    return replace(cells, rows=cells.rows / effect, squares=cells.squares * effect)
