"""Metrics of multi-label rows that are a mean over the rows, and which metrics suit which data."""

from dataclasses import dataclass

import numpy as np

from classwise._common.arrays import Floats, Mask, sum_by
from classwise._common.errors import InputError, option
from classwise._metrics.calibration import ClassCalibration
from classwise._metrics.cost import COST
from classwise._metrics.kinds import CurveMetric, PerClass
from classwise._metrics.operating_points import OperatingPoint
from classwise._metrics.registry import Measure, Metric
from classwise._tally.counts.confusion import ClassCounts, Confusion
from classwise._tally.counts.set_confusion import SetConfusion
from classwise._tally.labels.classes import Classes


@dataclass(frozen=True, kw_only=True)
class OfSets(Metric):
    """A metric that exists only for multi-label data."""


subset_accuracy = OfSets(
    name="subset_accuracy",
    title="subset accuracy",
    meaning="The share of rows whose whole set of labels is right.",
)
hamming_loss = OfSets(
    name="hamming_loss",
    title="Hamming loss",
    meaning="Of all the decisions on a row and a class, the share that are wrong.",
    better="lower",
)
OF_SETS = {each.name: each for each in (subset_accuracy, hamming_loss)}


def is_row_mean(of: Measure, classes: Classes) -> bool:
    is_mean = (
        isinstance(of.metric, OfSets) or of.average == "samples" or of.metric.name == "accuracy"
    )
    return is_mean and classes.sets is not None


def misfit(of: Measure, classes: Classes) -> str | None:
    """Why a measure means nothing for this kind of data, as a lower-case clause."""
    if classes.sets is None:
        if of.metric is COST.metric and classes.costs is None:
            return f"it needs the cost of each answer, from {option('costs')}"
        is_for_sets = isinstance(of.metric, OfSets) or of.average == "samples"
        return (
            f"it is for several labels a row, as {option('multilabel', True)} reads"
            if is_for_sets
            else None
        )
    fits = is_row_mean(of, classes) or isinstance(
        of.metric, PerClass | ClassCalibration | CurveMetric | OperatingPoint
    )
    return None if fits else "it takes one label a row, and these rows are multi-label"


def refuse_misfit(of: Measure, classes: Classes) -> None:
    if reason := misfit(of, classes):
        raise InputError(f"There is no {of.name} here: {reason}.")


def _wrong_shares(row: ClassCounts, weight: Floats) -> Floats:
    """Terms whose mean is the share of the known decisions that are wrong."""
    wrong = row.fp + row.fn
    if not np.any(row.unknown):
        return np.asarray(wrong / row.total)
    # A ratio of two means, by Taylor linearisation.
    known = np.average(row.known, weights=weight)
    share = np.average(wrong, weights=weight) / known
    return np.asarray(share + (wrong - share * row.known) / known)


def row_terms(of: Measure, confusion: Confusion, classes: Classes) -> tuple[Floats, Mask]:
    """Each cell's term, and whether it is a convention for no label and no prediction."""
    size = len(confusion.cells)
    if of.average is None and of.metric is not hamming_loss:
        return confusion.is_right.astype(float), np.zeros(size, bool)
    assert isinstance(confusion, SetConfusion)
    row = confusion.by_cell
    # `leave_out` bars a class from averages, and from nothing else.
    if of.average and not (counted := classes.included).all():
        actual, predicted, is_hit, unknown = confusion.decisions
        row = ClassCounts(
            sum_by(np.asarray(actual.cell), counted[actual.code] & is_hit, size),
            sum_by(np.asarray(actual.cell), counted[actual.code], size),
            sum_by(np.asarray(predicted.cell), counted[predicted.code], size),
            float(counted.sum()),
            0 if unknown is None else sum_by(np.asarray(unknown.cell), counted[unknown.code], size),
        )
    if not isinstance(of.metric, PerClass):
        return _wrong_shares(row, confusion.cells.weight), np.zeros(size, bool)
    values, is_right = (
        of.metric.formula(row).value,
        (row.fp + row.fn == 0) & ~confusion.is_unanswered,
    )
    is_undefined = np.isnan(values)
    terms = np.where(is_undefined, is_right == (of.metric.better == "higher"), values)
    return terms, is_undefined & is_right & (row.support == 0)
