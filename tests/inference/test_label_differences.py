"""Intervals and tests of the difference between two models' label metrics."""

import numpy as np
import pytest
from inference.labelled import NAMES, OF_A_MODEL, analyse, interval, width
from scipy import stats
from support import made_up, near

from classwise._inference.significance import holm
from classwise._metrics.catalogue import measure

TRUTH, OLD, _ = made_up(400, signal=1)
NEW = np.where(np.arange(400) % 9, OLD, TRUTH)
DESIGNS = [{}, {"weight": 1 + np.arange(400) % 5}, {"cluster": np.arange(400) // 10}]


def disagreeing(only_old, only_new, both=100, **options):
    """Two models on a single class."""
    return analyse([0, 0, 0], [0, 1, 0], [1, 0, 0], count=[only_old, only_new, both], **options)


def test_the_published_mcnemar_test():
    for name in ("accuracy", "recall"):
        assert disagreeing(6, 16).bounds(measure(name)).p[0] == near(0.052479, 1e-6)


@pytest.mark.parametrize("level", [0.5, 0.95, 0.999999])
def test_the_interval_excludes_zero_just_when_mcnemar_rejects(level):
    for fewer, more in [(low, high) for low in (0, 1, 5) for high in range(low + 1, 41)]:
        bounds = disagreeing(fewer, more, level=level).bounds(measure("accuracy"))
        assert bounds.p[0] == pytest.approx(stats.binomtest(fewer, fewer + more).pvalue)
        assert (bounds.low[0] > 0) == (bounds.p[0] < 1 - level)


@pytest.mark.parametrize("design", DESIGNS)
def test_identical_models_do_not_differ(design):
    analysis = analyse(TRUTH, OLD, OLD, **design)
    for each in map(measure, OF_A_MODEL):
        bounds = analysis.bounds(each)
        assert ((bounds.p == 1) & (bounds.low < 0) & (bounds.high > 0)).all(), each.name


@pytest.mark.parametrize("design", DESIGNS)
def test_swapping_the_models_mirrors_the_interval(design):
    forward, backward = analyse(TRUTH, OLD, NEW, **design), analyse(TRUTH, NEW, OLD, **design)
    for name in NAMES:
        assert interval(forward, name) == near(-interval(backward, name)[::-1]), name


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("name", ["precision", "macro_f1", "mcc", "linear_kappa"])
def test_p_is_where_the_interval_touches_zero(name, design):
    p = analyse(TRUTH, OLD, NEW, **design).bounds(measure(name)).p[0]
    low, _ = interval(analyse(TRUTH, OLD, NEW, level=1 - p, **design), name)
    assert 0 < p < 0.5
    # Imagined rows are as many at every level, so the inversion is exact.
    assert low[0] == near(0, 1e-6)


def test_copies_within_a_cluster_add_no_certainty():
    once = analyse(TRUTH, OLD, NEW)
    copied = analyse(TRUTH, OLD, NEW, count=[10] * 400, cluster=range(400))
    for name in OF_A_MODEL:
        assert width(copied, name) == pytest.approx(width(once, name), rel=0.05), name


def test_no_disagreement_in_few_rows_leaves_room_for_a_change():
    # Were 10% of the rows mended, none of 25 would be with a chance of 7%.
    assert interval(disagreeing(0, 0, both=25), "recall")[1, 0] > 0.1


def test_only_changes_that_point_one_way_reach_further_from_zero():
    def reaches(only_old, only_new):
        """In rows, over the normal quantile, and squared."""
        rows = 1e9 + only_old + only_new
        bounds = interval(disagreeing(only_old, only_new, both=1e9), "accuracy")[:, 0]
        return ((bounds * rows - (only_new - only_old)) / 1.959964) ** 2

    assert reaches(0, 3) == near([3 + 1, 3 + 1.959964**2 / 2], 1e-4)
    assert reaches(10, 10) == near([20 + 1 + (1.959964**2 / 2 - 1) / 21] * 2, 1e-4)


def test_the_exact_coverage_of_a_few_changed_rows():
    """Among many rows, the numbers that are broken and mended are Poisson counts."""
    broken, mended = np.divmod(np.arange(25 * 25), 25)
    own = np.arange(25 * 25)
    # Each pair of counts is a class, whose wrong answer is the next class.
    truth, wrong = np.tile(own, 3), np.roll(own, 1)
    count = np.r_[broken, mended, 10**6 - broken - mended]
    analysis = analyse(truth, np.r_[own, wrong, own], np.r_[wrong, own, own], count=count)
    low, high = interval(analysis, "recall") * 10**6
    for fewer in (0, 0.3, 1, 2, 5):
        for more in np.arange(fewer, 10, 0.1):
            chance = stats.poisson.pmf(broken, fewer) * stats.poisson.pmf(mended, more)
            assert chance @ ((low <= more - fewer) & (more - fewer <= high)) > 0.925


def test_a_precision_that_only_counts_as_zero_is_not_tested():
    bounds = analyse([0, 0, 1, 1], [0, 0, 1, 0], [0, 0, 0, 0]).bounds(measure("precision"))
    assert np.isnan([bounds.low, bounds.high, bounds.p]).tolist() == [[False, True]] * 3


def test_holm():
    adjusted = holm(np.array([0.04, np.nan, 0.01, 0.03, 0.6, 0.005]))
    assert adjusted == near([3 * 0.03, np.nan, 4 * 0.01, 3 * 0.03, 0.6, 5 * 0.005])
    assert holm(np.array([0.7, 0.9])) == near([1, 1])


def test_the_variance_of_a_change_is_that_of_the_mean_of_the_rows_changes():
    changes = (NEW == TRUTH).astype(float) - (OLD == TRUTH)
    analysis = analyse(TRUTH, OLD, NEW)
    by_class = np.array([stats.sem(changes[code == TRUTH]) ** 2 for code in range(4)])
    assert analysis.bounds(measure("accuracy")).variance == near([stats.sem(changes) ** 2])
    assert analysis.bounds(measure("recall")).variance == near(by_class)
    macro = analysis.bounds(measure("macro_recall")).variance
    assert macro == pytest.approx([by_class.sum() / 16], rel=0.02)
    clustered = analyse(TRUTH, OLD, NEW, cluster=np.arange(400) // 10)
    expected = stats.sem(changes.reshape(40, 10).mean(1)) ** 2
    assert clustered.bounds(measure("accuracy")).variance == near([expected])


@pytest.mark.parametrize("design", DESIGNS)
def test_the_variance_of_a_change_has_no_pseudo_counts(design):
    analysis = analyse(TRUTH, OLD, OLD, **design)
    for each in map(measure, OF_A_MODEL):
        assert (analysis.bounds(each).variance == 0).all(), each.name
