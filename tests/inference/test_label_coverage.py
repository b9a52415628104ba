"""A quick seeded part of benchmarks/coverage_labels.py."""

import pytest
from scipy.stats import binom

from benchmarks.coverage_labels import Candidate, collapses_caught, false_alarms, simulate
from benchmarks.populations import DESIGNS, POPULATIONS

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


def test_the_default_gate():
    assert false_alarms(10, alike=0, draws=100) <= 1 - fewest(0.94, 100)
    assert collapses_caught(10, draws=50) >= fewest(0.9, 50)
