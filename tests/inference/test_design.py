"""The sampling design, and the counts of units that label intervals start from."""

import numpy as np
from scipy import stats
from support import near

from classwise._inference.design import SamplingDesign, Units
from classwise._inference.labels.sample import UnitCounts
from classwise._inputs.batch import Weights
from classwise._tally.counts.confusion import CellClasses, Decisions, count_cells


def design_of(weight=None, **keys):
    keys = {name: np.array(key) for name, key in keys.items()}
    return SamplingDesign(count_cells(keys, Weights(weight=weight)))


def test_effective_sizes_are_kishs():
    weight, actual = np.array([1.0, 3, 2, 2]), [0, 0, 1, 1]
    design = design_of(weight, actual=actual)
    sizes = design.effective_sizes(design.cells.keys["actual"], 2)
    assert [sizes.total, *sizes.positives, *sizes.negatives] == near([64 / 18, 1.6, 2, 2, 1.6])
    clustered = design_of(weight, actual=actual, cluster=[0, 5, 5, 9])
    assert clustered.effective_size == near(64 / (1 + 25 + 4))
    assert clustered.simple.effective_size == near(64 / 18)


def test_a_mean_over_equal_clusters_has_students_interval_on_their_means():
    term = np.random.default_rng(0).integers(0, 5, 60)
    design = design_of(term=term, cluster=np.arange(60) // 6)
    margin = stats.t.ppf(0.95, 9) * stats.sem(term.reshape(10, 6).mean(1))
    assert design.margin(design.cells.keys["term"], 0.9) == near(margin)


def test_a_unit_may_have_several_classes_or_none():
    actual = np.array([[1, 1, 0], [0, 0, 0], [0, 1, 1]], bool)
    predicted = np.array([[1, 0, 1], [0, 1, 0], [0, 1, 1]], bool)
    labels = (CellClasses(*each.nonzero()) for each in (actual, predicted))
    units = Units(np.arange(3), np.ones(3), np.ones(3))
    found = UnitCounts.of(units, [Decisions(*labels, predicted[actual])], 3)
    (counts,), at = found.counts, (found.unit, found.code)
    assert np.array_equal(at, (actual | predicted).nonzero())
    assert np.array_equal(counts.tp, (actual & predicted)[at])
    assert np.array_equal(counts.fn, (actual & ~predicted)[at])
    assert np.array_equal(counts.fp, (~actual & predicted)[at])
