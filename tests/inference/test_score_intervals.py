"""Intervals and paired tests of the score metrics."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest, norm
from support import needs_public_data

from benchmarks.coverage_scores import Scene, made_up_scenes, real_scenes, simulate
from benchmarks.populations import Population
from benchmarks.scored import SCORE_MEASURES, analyse, analyse_pair, made_up, rows_of
from classwise._metrics.catalogue import measure
from classwise._metrics.operating_points import OperatingPoint

AUC = measure("auc")
every_measure = pytest.mark.parametrize("each", SCORE_MEASURES, ids=lambda each: each.name)


def placements(own, scores):
    """DeLong's, from every pair of rows."""
    wins = (np.sign(scores[own, None] - scores[~own]) + 1) / 2
    return wins.mean(1), wins.mean(0)


def test_auc_with_the_variance_published_by_proc():
    count = np.array([37, 20, 3, 8, 4, 2, 12, 1, 8, 18])
    truth, scores = np.arange(10) // 5, np.arange(10) % 5 + 1.0
    # With each row repeated, DeLong's variance is all that is left of the interval. The published
    # one has Bessel's correction for 41 and 72 rows, which widens it by about 1%.
    analysis = analyse(rows_of(truth, scores, "raw", count=count * 10_000))
    bounds = analysis.bounds(AUC)
    assert analysis.values(AUC).value[1] == pytest.approx(0.823678862)
    width = 2 * norm.ppf(0.975) * np.sqrt(0.001469914709 / 10_000)
    assert np.sqrt(40 / 41) < (bounds.high - bounds.low)[1] / width < np.sqrt(71 / 72)


def test_many_rows_get_delongs_paired_test():
    truth, scores, _ = made_up(4000, 3)
    other = scores * np.random.default_rng(1).lognormal(0, 0.15, scores.shape)
    after = rows_of(truth, other[:, ::-1], "raw", columns=[2, 1, 0])
    paired = analyse_pair(rows_of(truth, scores), after)[0]
    for code, p in enumerate(paired.bounds(AUC).p):
        sides = (placements(truth == code, each[:, code]) for each in (other, scores))
        changes = [first - second for first, second in zip(*sides, strict=True)]
        error = np.sqrt(sum(each.var(ddof=1) / len(each) for each in changes))
        assert norm.isf(p / 2) == pytest.approx(abs(changes[0].mean()) / error, rel=0.05)


@pytest.mark.parametrize("name", ["macro_auc", "weighted_auc", "micro_average_precision"])
def test_a_sample_of_rows_gives_the_interval_that_all_rows_give(name):
    truth, scores, _ = made_up(20_000, 5)
    rows = rows_of(truth, scores)
    # Many groups make the sample small, and clusters of one row make every row count.
    sampled = analyse(rows, groups=100).bounds(measure(name))
    whole = analyse(rows_of(truth, scores, cluster=np.arange(len(rows)))).bounds(measure(name))
    assert sampled.high - sampled.low == pytest.approx(whole.high - whole.low, rel=0.05)


def test_top_accuracy_has_wilsons_interval():
    rows = rows_of([0, 1], [[0.9, 0.1]] * 2, count=[81, 182])
    bounds = analyse(rows).bounds(measure("top1_accuracy"))
    assert (*bounds.low, *bounds.high) == pytest.approx(
        binomtest(81, 263).proportion_ci(method="wilson")
    )


@every_measure
def test_copies_within_a_cluster_add_nothing(each):
    truth, scores, _ = made_up(60, 3)
    rows = rows_of(truth, scores, cluster=np.arange(60))
    once, often = (analyse(rows[np.arange(60).repeat(times)]).bounds(each) for times in (1, 9))
    # A pooled operating point's design effect starts from two pseudo-rows, whatever the clusters.
    is_pooled_point = isinstance(each.metric, OperatingPoint) and each.average == "micro"
    slack = 0.03 * (once.high - once.low)[0] if is_pooled_point else None
    assert often.high == pytest.approx(once.high, abs=slack)
    assert often.low == pytest.approx(once.low, abs=slack)


@every_measure
def test_one_cluster_has_no_interval(each):
    rows = rows_of(*made_up(30, 3)[:2], cluster=np.zeros(30, int))
    for bounds in (analyse(rows).bounds(each), analyse_pair(rows, rows)[0].bounds(each)):
        assert np.isnan(bounds.low).all()
        assert "one cluster" in bounds.note


@every_measure
@pytest.mark.parametrize("clustered", [False, True])
def test_awkward_rows_get_sound_intervals(each, clustered):
    truth, one_hot = np.array([0, 0, 0, 1, 1, 2]), np.eye(3)
    cluster = np.arange(6) // 2 if clustered else None
    models = [one_hot[truth], one_hot[truth - 1], np.full((6, 3), 1 / 3), made_up(6, 3)[1]]
    models = [rows_of(truth, scores, cluster=cluster) for scores in models]
    lowest, highest = each.metric.range
    for before in models:
        for after in (before, models[0]):
            paired, first, second = analyse_pair(before, after)
            value, single, change = (
                first.values(each).value,
                first.bounds(each),
                paired.bounds(each),
            )
            for bounds, centre, (floor, ceiling) in [
                (single, value, (lowest, highest)),
                (change, second.values(each).value - value, (lowest - highest, highest - lowest)),
            ]:
                # A slope can have no best fit, and a precision can be out of reach.
                undefined = np.isnan(centre)
                notes = first.values(each).notes | second.values(each).notes
                assert set(np.flatnonzero(undefined)) <= set(notes)
                assert not undefined.any() or "slope" in each.name or "at_precision" in each.name
                steps = np.broadcast_arrays(floor, bounds.low, centre, bounds.high, ceiling)
                assert (np.diff(steps, axis=0) >= 0)[:, ~undefined].all()
                assert (bounds.low < bounds.high)[~undefined].all()
            assert ((change.p < 0.05) == ((change.low > 0) | (change.high < 0))).all()
            assert before is not after or (change.p == 1)[~undefined].all()


@pytest.mark.parametrize("title", ["rare, AUC 0.89", "100 a class, AUC 0.995"])
def test_coverage_by_simulation(title):
    outcomes = simulate(
        replace(made_up_scenes()[title], pool_scores=200_000), ["auc", "macro_auc", "log_loss"], 200
    )
    for outcome in (each for both in outcomes.values() for each in both):
        # A true coverage of 0.95 falls below this in 200 draws about one time in 400.
        assert outcome.coverage >= 0.9
        assert outcome.width < 2.5


def test_the_variance_of_a_change_is_in_the_metrics_own_units():
    truth, scores, _ = made_up(200, 3)
    other = scores[::-1]
    changes = np.log(scores / other)[np.arange(200), truth]
    paired = analyse_pair(rows_of(truth, scores), rows_of(truth, other))[0]
    assert paired.bounds(measure("log_loss")).variance == pytest.approx([changes.var(ddof=1) / 200])


def separated(rows, size):
    """So many rows of each class, none of them misranked."""
    truth = np.arange(size).repeat(rows)
    return truth, np.eye(size)[truth] + np.random.default_rng(0).random((len(truth), size)) / 2


@pytest.mark.parametrize(("rows", "share"), [(5, 0.1), (25, 0.05), (100, 0.02), (200, 0.01)])
def test_a_perfect_ranking_allows_for_the_wrong_labels_that_it_may_hide(rows, share):
    # A class with this share of wrong labels shows none in over 5% of test sets, and each has
    # half the other rows above it.
    assert (1 - share) ** rows > 0.05
    bounds = analyse(rows_of(*separated(rows, 4), "raw")).bounds(AUC)
    assert (bounds.low < 1 - share / 2).all()


def test_a_perfectly_ranked_class_of_five_rows_is_not_taken_for_a_weak_one():
    # With normal scores, an AUC of 0.9 ranks all 5 own rows above 95 others under once in 100.
    own, others = np.split(np.random.default_rng(0).normal(size=(2000, 100)), [5], axis=1)
    assert (own.min(1) + np.sqrt(2) * norm.ppf(0.9) > others.max(1)).mean() < 0.01
    # With a fifth of its labels wrong the AUC would be 0.9, and a third of test sets show none.
    low = analyse(rows_of(*separated(5, 20), "raw")).bounds(AUC).low
    assert ((low > 0.85) & (low < 0.9)).all()


def test_wrong_labels_in_other_classes_widen_a_class_that_shows_none():
    truth, scores = separated(80, 6)
    noisy = scores.copy()
    noisy[80::30, 1:] *= -1
    clean, doubted = (analyse(rows_of(truth, x, "raw")).bounds(AUC).low[0] for x in (scores, noisy))
    assert doubted < clean


def test_errors_that_weigh_more_widen_the_allowance_for_unseen_ones():
    truth, scores = separated(80, 3)
    scores[160:200, 1] = 2
    is_wrong = scores.argmax(axis=1) != truth
    # Either way half of the last class weighs 3, so only the weight of the errors differs.
    heavy, light = (
        analyse(rows_of(truth, scores, "raw", weight=1 + 2 * (truth == 2) * rows)).bounds(AUC)
        for rows in (is_wrong, ~is_wrong)
    )
    assert heavy.low[0] < light.low[0]


def test_coverage_with_wrong_labels_among_many_classes():
    scene = Scene.made_up(Population.of([1] * 10, 0.8, 800), lift=3.6, mislabelled=0.03)
    single, _ = simulate(replace(scene, pool_scores=400_000), ["auc"], 100)["auc"]
    assert single.coverage >= 0.93


@needs_public_data
def test_coverage_on_a_real_model():
    for both in simulate(real_scenes()["HPC jobs, 100 rows"], ["macro_auc", "brier"], 150).values():
        assert min(outcome.coverage for outcome in both) >= 0.9


def test_rounding_in_the_weights_does_not_move_a_perfect_figures_interval():
    truth, scores = separated(100, 4)
    weight, lows = np.random.default_rng(0).lognormal(size=400), []
    for seed in range(30):
        order = np.random.default_rng(seed).permutation(400)
        rows = rows_of(truth[order], scores[order], "raw", weight=weight[order])
        lows.append(analyse(rows).bounds(measure("top2_accuracy")).low[0])
    assert np.ptp(lows) < 1e-9
