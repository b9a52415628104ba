"""Intervals and tests for the means over multi-label rows. They are those of a score's mean."""

import numpy as np

from classwise._common.arrays import Floats
from classwise._inference.design import SamplingDesign
from classwise._inference.labels.sample import LabelSample
from classwise._inference.scores.intervals import (
    ScoreEstimate,
    bessel_factor,
    paired_test,
    single_bounds,
)
from classwise._metrics import interval_constants as constants
from classwise._metrics.label_sets import row_terms
from classwise._metrics.registry import Measure
from classwise._tally.labels.classes import Classes


def mean_bounds(of: Measure, sample: LabelSample, classes: Classes) -> tuple[Floats, Floats]:
    (terms,) = _terms(of, sample, classes)
    low, high = single_bounds(_estimate(terms, of, sample.design, classes), sample.level)
    start, end = of.metric.range
    return start + low * (end - start), start + high * (end - start)


def mean_difference(of: Measure, sample: LabelSample, classes: Classes) -> tuple[Floats, ...]:
    """The bounds, the p-value and the variance of a change in a mean over rows."""
    design, (old, new) = sample.design, _terms(of, sample, classes)
    before, after = (_estimate(each, of, design, classes) for each in (old, new))
    observed, span = _variance(new - old, design), of.metric.range[1] - of.metric.range[0]
    low, high, p = paired_test(before, after, observed, sample.level)
    return low * span, high * span, p, observed * bessel_factor(before.rows) * span**2


def _terms(of: Measure, sample: LabelSample, classes: Classes) -> list[Floats]:
    start, end = of.metric.range
    return [(row_terms(of, x, classes)[0] - start) / (end - start) for x in sample.models]


def _variance(terms: Floats, design: SamplingDesign) -> Floats:
    influence = design.units.totals(terms - design.mean(terms)) / design.cells.weight.sum()
    return np.array([design.variance(influence)])


def _estimate(
    terms: Floats, of: Measure, design: SamplingDesign, classes: Classes
) -> ScoreEstimate:
    sizes = design.effective_sizes(np.zeros(len(terms), np.intp), 1)
    miss = (
        constants.SAMPLES_MISS
        if of.average
        else min(constants.WRONG_LABELS_A_ROW / len(classes), 1)
    )
    value = np.clip([design.mean(terms)], 0, 1)
    estimate = ScoreEstimate.of_mean(value, _variance(terms, design), miss, sizes)
    cluster_size = design.simple.effective_size / sizes.total
    return (
        estimate.in_units(_variance(terms, design.simple), cluster_size)
        if design.is_clustered
        else estimate
    )
