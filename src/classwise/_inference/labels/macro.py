"""The bias and the influence of an average of shares, worked out class by class.

With two or three rows a class, macro F1 is too low by as much as its standard error, and more
classes shrink only the latter. The jackknife of the whole average misses most of that bias, since
leaving out a class's only row drops the class. So each class has a jackknife of its own here.
"""

from dataclasses import replace

import numpy as np

from classwise._common.arrays import Floats, divide, sum_by
from classwise._inference.labels.sample import LabelSample
from classwise._metrics import interval_constants as constants
from classwise._metrics.label_kinds import Balanced
from classwise._metrics.label_values import Formulas, averaged_metric
from classwise._metrics.registry import Measure
from classwise._tally.labels.classes import Classes


def is_macro_share(measure: Measure) -> bool:
    """Whether the measure is an unweighted mean of a ratio that ignores true negatives."""
    metric = measure.metric
    is_mean = metric.formula is None if isinstance(metric, Balanced) else measure.average == "macro"
    share = averaged_metric(measure).share if is_mean else None
    return share is not None and not share.bottom[3].any()


def macro_jackknife(
    measure: Measure, sample: LabelSample, model: int, classes: Classes
) -> tuple[float, Floats]:
    """The bias of a model's average, and each unit's influence once that is corrected."""
    metric, parts = averaged_metric(measure), sample.parts
    counts, (copies, drawn) = sample.models[model].counts, _numbers(sample, model)
    code, size = parts.code, len(counts.support)
    whole, part = metric.formula(counts), metric.formula(parts.counts[model])
    # An undefined class counts as the worst value, if the average includes it.
    filler = float(metric.better == "lower")
    value = np.where(whole.bottom > 0, divide(whole.top, whole.bottom), filler)
    # Count the actual units, because the effective number depends on the outcomes.
    units = np.rint(sum_by(code, drawn * (part.bottom > 0), size))

    # Quenouille's (1956) jackknife within each class of two units or more.
    rest = whole.bottom[code] - part.bottom
    rest[(units < 2)[code] | (rest <= 1e-12 * part.bottom)] = np.inf
    odds = part.bottom / rest
    steps = (part.top - value[code] * part.bottom) / rest
    kept = 1 - 1 / np.maximum(units, 1)
    corrected = value + kept * sum_by(code, copies * steps, size)
    # The bias correction depends most on a class's heavier units, which raises their influence.
    base = np.sqrt(kept) * (1 + kept * (1 - sum_by(code, copies * odds, size)))
    scale = base[code] + (kept**1.5)[code] * odds
    if len(sample.models) == 1:
        # A proportion near 0 or 1 is skewed, so keep the plain jackknife's larger variance.
        scale = np.maximum(scale, 1)

    # The average leaves out a class that is predicted but has no rows, and its errors with it.
    # Count as many such classes as may have no rows by chance.
    counted = members = Formulas(counts, classes).members(measure)
    strays = classes.included * (units > 0) * (1 - members)
    if strays.any():
        sizes = np.rint(sum_by(code, drawn * (parts.counts[model].support > 0), size))
        counted = members + strays * min(
            constants.CHAO_INFLATION * _unseen(sizes, members) / strays.sum(), 1
        )

    # The jackknife needs two units, so classes with one are pooled. The pool also stands for as
    # many classes as may have no unit by chance.
    lone, shared, empty = counted * (units == 1), counted * (units > 1), members @ (units == 0)
    unseen = _unseen(units, counted)
    filled = max(empty - constants.CHAO_INFLATION * unseen, 0)
    pool = lone.sum() + max(unseen, empty - filled)
    in_pool = lone * pool / (lone @ whole.bottom or 1)
    total = shared.sum() + pool + filled
    mean = (shared @ corrected + in_pool @ whole.top + filled * filler) / total
    if (rows := rows_by_design(sample)) and shared.any():
        # The jackknife assumes random class sizes. Here they are fixed, so undo that bias term.
        from_positives = metric.formula(replace(counts, predicted=counts.tp)).bottom
        curvature = divide(
            from_positives * (whole.top - value * from_positives), rows * whole.bottom**2
        )
        mean -= np.average(np.nan_to_num(curvature), weights=shared) * (1 - filled / total)

    influence = shared[code] * scale * steps
    if pool:
        influence += in_pool[code] * (part.top - mean * part.bottom)
    bias = float(members @ value / members.sum() - mean)
    return bias, parts.by_unit(model, influence) / total


def weighted_precision_bias(sample: LabelSample, model: int, classes: Classes) -> float:
    """The upward bias of weighted precision: a hit raises its class's weight and its precision.

    It is estimated by giving each unit's rows their class's precision among the other units.
    """
    parts, counts = sample.parts, sample.models[model].counts
    part, code, size = parts.counts[model], parts.code, len(counts.support)
    copies, drawn = _numbers(sample, model)
    units = np.rint(sum_by(code, drawn * (part.predicted > 0), size))
    # Leave out a cell's average row, since the cell may hold fewer than two effective rows.
    tp, predicted = (
        each * copies / np.where(drawn > 0, drawn, 1) for each in (part.tp, part.predicted)
    )
    others = units[code] - (predicted > 0)
    value = np.nan_to_num(divide(counts.tp, counts.predicted))[code]
    rest = counts.predicted[code] - predicted
    left = (counts.tp[code] - tp) / np.where(rest > 0, rest, np.inf)
    # Remove the bias of the ratio itself, which weights and clusters cause.
    steps = (value - left) * (others > 0)
    left += ((1 - 1 / np.maximum(units, 1)) * sum_by(code, drawn * steps, size))[code]
    left *= others > 0

    weight = classes.included[code] * copies * part.support
    if (is_alone := others == 0).any():
        # Where no other unit predicts the class, impute from the rows for which one does.
        rows, lone = drawn * (weight > 0), weight * (others == 1)
        chance = min(constants.CHAO_INFLATION * _unseen(others, rows) / (rows @ is_alone or 1), 1)
        left[is_alone] = chance * (lone @ left) / (lone.sum() or 1)
    return float(weight @ (value - left) / weight.sum())


def rows_by_design(sample: LabelSample) -> float:
    """The rows per class if the test set is balanced by design, and otherwise 0."""
    support = sample.models[0].row_counts.support
    rows = support[support > 0]
    is_balanced = len(rows) >= constants.BALANCED_CLASSES and rows.min() == rows.max()
    return float(rows[0]) if is_balanced and not sample.design.is_clustered else 0


def _numbers(sample: LabelSample, model: int) -> tuple[Floats, Floats]:
    """The effective and the true number of units that each part stands for."""
    design, parts = sample.design, sample.parts
    copies = parts.by_entry(model, design.units.copies)
    if design.is_clustered or not sample.models[model].weighted:
        return copies, copies
    return copies, parts.by_entry(model, design.cells.rows)


def _unseen(units: Floats, counted: Floats) -> float:
    """Chao's (1987) number of classes with no unit, from the numbers with one and with two."""
    once, twice = (float(counted @ (units == times)) for times in (1, 2))
    return min(once * max(once - 1, 0) / (2 * (twice + 1)), once)
