"""Intervals of one model's label metrics."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from inference.labelled import (
    MEASURES,
    NAMES,
    OF_A_MODEL,
    OF_TOTALS,
    analyse,
    interval,
    value,
    width,
)
from scipy import stats
from support import made_up, near

from classwise._inference.intervals import proportion_bounds, rows_to_pin
from classwise._inference.labels.jackknife import (
    Replicates,
    macro_jackknife,
    weighted_precision_bias,
)
from classwise._inference.labels.sample import LabelSample
from classwise._metrics.catalogue import measure

TRUTH, PRED, _ = made_up(240)


def wilson(hits, total, level=0.95):
    return tuple(stats.binomtest(hits, total).proportion_ci(level, "wilson"))


@pytest.mark.parametrize("level", [0.8, 0.95, 0.999])
@pytest.mark.parametrize(("hits", "total"), [(13, 16), (81, 263), (0, 20), (20, 20)])
def test_wilson(hits, total, level):
    assert proportion_bounds(hits, total, level) == near(wilson(hits, total, level))


@pytest.mark.parametrize("few", [1, 2, 3])
def test_the_poisson_bound_for_few_hits_or_misses(few):
    bound = stats.chi2.ppf(0.05, 2 * few) / 2 / 100
    assert proportion_bounds(few, 100, 0.95)[0] == near(bound)
    assert proportion_bounds(100 - few, 100, 0.95)[1] == near(1 - bound)


@pytest.mark.parametrize("share", [0, 0.25, 0.5, 1])
def test_rows_to_pin_is_the_fewest_that_do(share):
    def half_width(rows):
        return np.ptp(proportion_bounds(share * rows, rows, 0.95)) / 2

    rows = rows_to_pin(share, 0.1, 0.95)
    assert half_width(rows) <= 0.1 < half_width(rows - 1)


def test_shares_take_the_interval_of_their_counts():
    analysis = analyse([0, 0, 1, 1], [0, 1, 0, 1], count=[30, 10, 20, 40])
    assert interval(analysis, "recall")[:, 0] == near(wilson(30, 40))
    assert interval(analysis, "precision")[:, 0] == near(wilson(30, 50))
    assert interval(analysis, "fpr")[:, 0] == near(wilson(20, 60))
    jaccard = np.array(wilson(30, 60))
    assert interval(analysis, "f1")[:, 0] == near(2 * jaccard / (1 + jaccard))
    for name in ("accuracy", "micro_f1", "weighted_recall"):
        assert interval(analysis, name)[:, 0] == near(wilson(70, 100))


@pytest.mark.parametrize("name", [each.name for each in OF_TOTALS if not each.per_class])
def test_replicates_equal_removing_each_cluster(name):
    cluster = np.arange(240) // 8
    analysis = analyse(TRUTH, PRED, cluster=cluster)
    units = LabelSample([analysis.confusion], 0.95).by_unit
    steps = Replicates(analysis.confusion, analysis.classes, units, 0, -1).steps(measure(name))
    without = [value(analyse(TRUTH[cluster != at], PRED[cluster != at]), name) for at in range(30)]
    # True negatives and the chance distance are moved to first order only.
    is_exact = not name.endswith(("specificity", "npv", "fpr", "youden", "_kappa"))
    tolerance = 1e-12 if is_exact else 0.1 * np.std(without)
    assert value(analysis, name) + steps == near(without, tolerance)


def macro_bias(analysis, name):
    sample = LabelSample.of([analysis.confusion], 0.95)
    return macro_jackknife(measure(name), sample, 0, analysis.classes)[0]


def test_the_bias_of_macro_f1_is_the_mean_of_each_class_s_jackknife():
    def f1(actual, predicted):
        return 2 * (actual & predicted).sum() / (actual.sum() + predicted.sum())

    biases = []
    for code in range(4):
        rows = np.array([code == TRUTH, code == PRED])
        rows = rows[:, rows.any(0)]
        without = [f1(*np.delete(rows, at, 1)) for at in range(rows.shape[1])]
        biases.append((len(without) - 1) * (np.mean(without) - f1(*rows)))
    assert macro_bias(analyse(TRUTH, PRED), "macro_f1") == near(np.mean(biases))


def test_weighted_precision_is_centred_on_each_row_s_precision_among_the_others():
    others = [(np.delete(TRUTH, at), np.delete(PRED, at), TRUTH[at]) for at in range(240)]
    centre = np.mean([np.mean(truth[pred == code] == code) for truth, pred, code in others])
    analysis = analyse(TRUTH, PRED)
    bias = weighted_precision_bias(LabelSample.of([analysis.confusion], 0.95), 0, analysis.classes)
    assert value(analysis, "weighted_precision") - bias == near(centre)


def test_classes_of_one_row_are_pooled():
    # Two have F1 1 and two have 0. Pooled, two hits and two misses give 4 / 6.
    analysis = analyse([0, 1, 2, 3], [0, 1, 4, 4], size=4)
    assert macro_bias(analysis, "macro_f1") == near(1 / 2 - 4 / 6)


def test_chance_does_not_explain_a_stray_answer_or_a_lost_class_among_large_classes():
    stray = analyse(TRUTH, np.where(np.arange(240) % 10, PRED, 4), size=5)
    lost = analyse(TRUTH, np.where(PRED == 3, 0, PRED))
    assert [macro_bias(each, "macro_precision") for each in (stray, lost)] == near([0, 0])


@pytest.mark.parametrize("count", [1e4, 1e12])
def test_kappa_has_its_large_sample_error(count):
    """The variance of Fleiss, Cohen and Everitt (1969)."""
    table = np.array([[53, 5, 2], [11, 14, 5], [1, 6, 3]]) / 100
    rows, columns = table.sum(1), table.sum(0)
    chance = rows @ columns
    kappa = (table.trace() - chance) / (1 - chance)
    terms = np.eye(3) - (columns[:, None] + rows) * (1 - kappa)
    variance = ((table * terms**2).sum() - (kappa - chance * (1 - kappa)) ** 2) / (1 - chance) ** 2
    analysis = analyse(*np.divmod(np.arange(9), 3), count=np.round(table.ravel() * count))
    reach = 1.959964 * np.sqrt(variance / count)
    assert interval(analysis, "kappa")[:, 0] == near([kappa - reach, kappa + reach], reach / 100)


@pytest.mark.parametrize("name", OF_A_MODEL)
def test_a_perfect_sample_is_not_certain(name):
    low, high = interval(analyse([0, 1, 2] * 4, [0, 1, 2] * 4), name)
    is_error_rate = measure(name).metric.better == "lower"
    assert (low == 0).all() if is_error_rate else (high == 1).all()
    assert (high - low > 0.1).all()


@given(
    st.lists(
        st.tuples(st.integers(0, 2), st.integers(0, 3), st.floats(1e-3, 1e3), st.integers(0, 3)),
        min_size=1,
        max_size=12,
    ),
    st.booleans(),
    st.booleans(),
)
def test_an_interval_has_width_holds_its_value_and_keeps_in_range(rows, weighted, clustered):
    truth, pred, weight, cluster = zip(*rows, strict=True)
    cluster = cluster if clustered and len(set(cluster)) > 1 else None
    analysis = analyse(truth, pred, size=3, weight=weight if weighted else None, cluster=cluster)
    for each in MEASURES:
        values, (low, high) = analysis.values(each), interval(analysis, each.name)
        lowest, highest = each.metric.range
        for at, found in enumerate(values.value):
            if each.name == "mae" and np.isnan(low[at]) and not np.isnan(found):
                assert "one class" in analysis.bounds(each).note
            elif np.isnan(low[at]):
                assert at in values.notes, each.name
            else:
                assert lowest <= low[at] <= found <= high[at] <= highest, each.name
                assert low[at] < high[at], each.name


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_the_scale_of_weights_changes_nothing(scale):
    weight = np.random.default_rng(0).lognormal(size=240)
    plain, scaled = (analyse(TRUTH, PRED, weight=weight * by) for by in (1, scale))
    equal, unweighted = analyse(TRUTH, PRED, weight=np.full(240, scale)), analyse(TRUTH, PRED)
    for name in NAMES:
        assert interval(scaled, name) == near(interval(plain, name)), name
        assert interval(equal, name) == near(interval(unweighted, name)), name


def test_the_order_of_equal_classes_changes_nothing():
    analysis, mirrored = analyse(TRUTH, PRED), analyse(3 - TRUTH, 3 - PRED)
    for name in NAMES:
        assert interval(mirrored, name)[:, ::-1] == near(interval(analysis, name)), name


def test_copies_within_a_cluster_add_no_certainty():
    once, copied = analyse(TRUTH, PRED), analyse(TRUTH, PRED, count=[10] * 240, cluster=range(240))
    for name in NAMES:
        assert width(copied, name) == pytest.approx(width(once, name), rel=0.05), name


def test_one_cluster_has_no_interval():
    bounds = analyse(TRUTH, PRED, cluster=[0] * 240).bounds(measure("macro_f1"))
    assert np.isnan([bounds.low, bounds.high]).all()
    assert "one cluster" in bounds.note


def test_a_class_that_lies_in_one_cluster_is_not_certain():
    analysis = analyse(TRUTH, PRED, count=[100] * 240, cluster=np.where(TRUTH, np.arange(240), 240))
    assert width(analysis, "recall")[0] > 0.8
    assert width(analysis, "macro_recall") > 0.8 / 4


def test_many_classes_cost_no_square():
    truth = np.arange(300_000) % 100_000
    analysis = analyse(truth, np.where(np.arange(300_000) % 7, truth, truth[::-1]))
    for name in ("macro_specificity", "quadratic_kappa"):
        assert 0 < width(analysis, name) < 0.01
