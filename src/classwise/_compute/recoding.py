"""Functions from a report to the same model's report under other class codes or class shares."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np

from classwise._common.arrays import Floats, Ints, divide
from classwise._inference.analysis import Bounds, Values
from classwise._inference.labels.analysis import LabelAnalysis
from classwise._metrics.kinds import Calibration, CurveMetric, Pairwise
from classwise._metrics.registry import Measure
from classwise._results.analysis import Undefined
from classwise._results.deferred import Later, PerMeasure, changed
from classwise._results.report import Report, codes_in, mean_values, placed
from classwise._tally.counts.confusion import Confusion
from classwise._tally.counts.set_confusion import SetTotals
from classwise._tally.labels.classes import Classes, united
from classwise._tally.population import Reweighting

_ABSENT = "the class has no rows and is never predicted"


def all_classes(reports: Sequence[Report]) -> Classes:
    return reduce(united, (each.classes for each in reports))


def recoded(report: Report, classes: Classes) -> Report:
    """So that two reports can stand side by side. `classes` holds all of the report's own."""
    if report.classes.names == classes.names:
        return report
    codes = codes_in(classes, report.classes)
    if classes.sets is not None:
        confusion: Confusion = SetTotals.mean([report.confusion], codes, len(classes))
    else:
        table, cells = np.append(codes, len(classes)), report.confusion.cells
        keys = {**cells.keys, **{x: table[cells.keys[x]] for x in ("actual", "predicted")}}
        confusion = replace(report.confusion, cells=cells.regrouped(keys), size=len(classes))
    place = partial(_placed, codes, len(classes))
    return _derived(
        report,
        classes=classes,
        confusion=confusion,
        settings=replace(report.settings, declared=classes.names[: classes.declared]),
        values_of=PerMeasure(_placed_values, report, codes, len(classes)),
        bounds_of=PerMeasure(_placed_bounds, report, place),
        interaction_of=PerMeasure(_placed_interaction, report, place),
        runs=Later(_each, report, "runs", partial(recoded, classes=classes)),
        groups=Later(_each, report, "groups", partial(recoded, classes=classes)),
        group_test=partial(_differing_groups, report, classes),
    )


def at_one_mix(reports: Sequence[Report]) -> Sequence[Report]:
    """Reports with the same classes, with their label metrics at the first one's class mix.

    A class of the first counts only if all have rows of it. A class that the first lacks keeps its
    own share of a report's rows, so that missing it still costs.
    """
    sizes = np.array([each.counts.support / each.counts.total for each in reports])
    mix = sizes[0] * sizes.all(axis=0)
    if reports[0].classes.sets is not None or not mix.any() or np.allclose(sizes, sizes[0]):
        return reports
    return [
        reweighted(report, new + (1 - new.sum()) * mix / mix.sum())
        for report, new in zip(reports, sizes * (sizes[0] == 0), strict=True)
    ]


def reweighted(report: Report, shares: Floats) -> Report:
    """The report's label metrics, had its classes come in other shares."""
    own = report.counts.support
    factors = np.nan_to_num(divide(shares / shares.sum(), own / own.sum()))
    plain = replace(report.confusion, cells=report.confusion.matrix_cells)
    cells = Reweighting("actual", factors).cells(plain.cells)
    found = _derived(
        report,
        confusion=replace(plain, cells=cells[cells.weight > 0], weighted=True),
        runs=Later(_each, report, "runs", partial(reweighted, shares=shares)),
    )
    if np.allclose(factors[own > 0], 1):
        return found
    return changed(
        found,
        values_of=PerMeasure(_reweighted_values, found),
        bounds_of=PerMeasure(_reweighted_bounds, found, plain),
    )


def without_outdated(report: Report, other: Report) -> Report:
    """Leave undefined the metrics that `report` holds under an earlier definition than `other`."""
    own, theirs = report.settings, other.settings
    is_binary = len(own.score_classes or report.classes) == 2
    has_scores = own.score_kind not in (None, "raw") or own.confidence
    # Random splits have no folds to rank within, whichever release saved them.
    has_folds = report.is_cross_validated and (own.fold or not report.runs)
    kinds: list[type] = []
    if is_binary and has_scores and theirs.calibrated_class and not own.calibrated_class:
        kinds += [Calibration]
    if has_folds and own.score_kind and theirs.ranked_by_fold and not own.ranked_by_fold:
        kinds += [CurveMetric, Pairwise]
    if not kinds:
        return report
    why = "an earlier classwise defined it otherwise; save the report again"
    lost = Undefined(report.classes, why)
    return _derived(
        report,
        values_of=partial(_unless, tuple(kinds), lost.values, report.values_of),
        bounds_of=partial(_unless, tuple(kinds), lost.bounds, report.bounds_of),
    )


def _derived(report: Report, **changes: Any) -> Report:
    """The rows stay with the original, since they hold its own codes and weights."""
    handles = {"analysis": None, "recipe": None, "with_misses": None, "unanswered_left_out": 0}
    return changed(report, original=report, saved_counts=None, **handles, **changes)


def _each(report: Report, parts: str, change: Callable[[Report], Report]) -> dict[str, Report]:
    return {name: change(each) for name, each in getattr(report, parts).items()}


def _placed(codes: Ints, size: int, of: Measure, figures: Floats) -> Floats:
    return placed(figures, codes, size) if of.per_class else figures


def _placed_values(report: Report, codes: Ints, size: int, of: Measure) -> Values:
    own = report.values(of)
    if not of.per_class:
        return own
    absent = np.setdiff1d(np.arange(size), codes).tolist()
    notes = {int(codes[code]): note for code, note in own.notes.items()}
    return Values(placed(own.value, codes, size), dict.fromkeys(absent, _ABSENT) | notes)


def _placed_bounds(report: Report, place: Callable[..., Floats], of: Measure) -> Bounds:
    own = report.bounds(of)
    return replace(own, low=place(of, own.low), high=place(of, own.high))


def _placed_interaction(report: Report, place: Callable[..., Floats], of: Measure) -> Floats:
    return place(of, report.interaction(of))


def _differing_groups(report: Report, classes: Classes, of: Measure, code: int) -> frozenset[str]:
    own = report.classes.codes.get(classes.names[code]) if of.per_class else 0
    return frozenset() if own is None else report.differing_groups(of, own)


def _reweighted_values(report: Report, of: Measure) -> Values:
    if report.runs:
        return mean_values(report.runs, of, are_splits=False)
    return LabelAnalysis(report.confusion, report.classes, report.level).values(of)


def _reweighted_bounds(report: Report, plain: Confusion, of: Measure) -> Bounds:
    """The matrix knows nothing of clusters or folds, so their design effect is carried over."""
    own, simple = report.bounds(of), LabelAnalysis(plain, report.classes, report.level).bounds(of)
    labels = LabelAnalysis(report.confusion, report.classes, report.level)
    widening = divide(own.high - own.low, simple.high - simple.low)
    value, found = labels.values(of).value, labels.bounds(of)
    low, high = (value + widening * (bound - value) for bound in (found.low, found.high))
    return Bounds(low, high, own.note)


def _unless(
    kinds: tuple[type, ...],
    instead: Callable[[Measure], Any],
    usual: Callable[..., Any],
    of: Measure,
) -> Any:
    return instead(of) if isinstance(of.metric, kinds) else usual(of)
