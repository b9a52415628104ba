"""A quick seeded part of benchmarks/coverage_labels.py."""

import numpy as np
import pytest
from scipy.stats import binom
from support import needs_public_data

from benchmarks.coverage_labels import Candidate, collapses_caught, false_alarms, simulate
from benchmarks.populations import DESIGNS, POPULATIONS, Design, Population, real_populations

DRAWS = 200
NAMES = ("accuracy", "f1", "macro_f1", "quadratic_kappa", "youden", "gmean")


def fewest(share, draws=DRAWS):
    """The share that a method which just meets its target shows 99 times in 100."""
    return binom.ppf(0.01, draws, share) / draws


@pytest.mark.parametrize("candidate", [None, Candidate(alike=0, mends=0.8)])
@pytest.mark.parametrize("population", ["skewed, weak", "skewed, strong", "long tail", "ordered"])
def test_coverage_and_width(population, candidate):
    results = simulate(POPULATIONS[population], NAMES, DRAWS, candidate=candidate)
    for name, result in results.items():
        assert result.coverage >= fewest(0.93), name
        assert result.width <= 2, name


@pytest.mark.parametrize("candidate", [None, Candidate(alike=0.5, mends=0.5)])
@pytest.mark.parametrize("design", ["random weights", "small clusters", "ten clusters"])
def test_coverage_under_weights_and_clusters(design, candidate):
    results = simulate(POPULATIONS["ordered"], NAMES, DRAWS, DESIGNS[design], candidate)
    for name, result in results.items():
        assert result.coverage >= fewest(0.92), name


@pytest.mark.parametrize(("rows", "design"), [(2, Design()), (4, Design(by_class=True))])
def test_averages_of_many_small_classes(rows, design):
    population = Population.of([1] * 70, np.linspace(0.95, 0.3, 70), 70 * rows)
    names = ("macro_f1", "macro_precision", "macro_recall", "weighted_f1", "weighted_precision")
    for name, result in simulate(population, names, DRAWS, design).items():
        assert result.coverage >= fewest(0.93), name
        assert result.width <= 1.5, name


def test_a_change_of_precision_that_one_heavy_row_decides():
    population, design = POPULATIONS["skewed, weak"], DESIGNS["class weights"]
    (result,) = simulate(population, ["precision"], DRAWS, design, Candidate(0.5, 0.5)).values()
    assert result.coverage >= fewest(0.93)


@needs_public_data
def test_macro_f1_on_few_rows_of_a_real_model():
    (result,) = simulate(real_populations()["CIFAR-100, 200 rows"], ["macro_f1"], DRAWS).values()
    assert result.coverage >= fewest(0.93)


def test_an_interval_allows_for_unseen_errors_as_heavy_as_the_rows_seen():
    design = DESIGNS["heavy errors, varied"]
    (result,) = simulate(POPULATIONS["near perfect"], ["accuracy"], DRAWS, design).values()
    assert result.coverage >= fewest(0.93)


def test_the_default_gate():
    assert false_alarms(10, alike=0, draws=100) <= 1 - fewest(0.94, 100)
    assert collapses_caught(10, draws=50) >= fewest(0.9, 50)
