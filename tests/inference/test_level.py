"""The level that was asked for is the level of every interval and verdict."""

import numpy as np
import pytest
from compute.changes import mcnemar, models
from scipy import stats
from support import figures, made_up, near

import classwise as cw

LEVELS = [0.8, 0.99]


def wilson(hits, rows, level):
    return near(tuple(stats.binomtest(hits, rows).proportion_ci(level, "wilson")))


def widths(document):
    found = figures(document, ("low", "high"))
    return {key[:2]: found[key] - found[*key[:2], "low"] for key in found if key[2] == "high"}


@pytest.mark.parametrize("level", LEVELS)
def test_a_share_has_wilsons_interval_at_the_level_by_every_way_in(level, command):
    truth, pred = [0] * 40 + [1] * 60, [0] * 30 + [1] * 55 + [0] * 15
    tally = cw.Tally(level=level)
    tally.update(truth, pred)
    for result in (
        cw.evaluate(truth, pred, level=level),
        cw.evaluate(truth * 2, pred * 2, by=[0] * 100 + [1] * 100, level=level).groups[1],
        cw.evaluate_table({"label": truth, "pred": pred}, level=level),
        cw.evaluate_matrix([[30, 10], [15, 45]], rows="actual", level=level),
        tally.result(),
    ):
        for name, hits, rows in (
            ("accuracy", 75, 100),
            ("recall[0]", 30, 40),
            ("precision[0]", 30, 45),
        ):
            assert (result[name].low, result[name].high) == wilson(hits, rows, level)
    accuracy = command.json("report", "animals.csv", "--level", level)["overall"]["accuracy"]
    assert (accuracy["low"], accuracy["high"]) == wilson(15, 37, level)


@pytest.mark.parametrize(("level", "status"), [(0.8, 0), (0.99, 1)])
def test_a_required_bound_is_at_the_level(level, status, command):
    asked = "--require", "accuracy.low>0.25", "--level", level
    (condition,) = command.json("check", "animals.csv", *asked, status=status)["conditions"]
    assert condition["value"] == near(stats.binomtest(15, 37).proportion_ci(level, "wilson").low)


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("hits", [1, 2, 3])
def test_a_few_hits_get_the_poisson_bound_where_it_is_lower(hits, level):
    result = cw.evaluate([0] * 100, [0] * hits + [1] * (100 - hits), level=level)
    poisson = stats.gamma.ppf(1 - level, hits) / 100
    plain = stats.binomtest(hits, 100).proportion_ci(level, "wilson").low
    assert result["accuracy"].low == near(min(poisson, plain))


@pytest.mark.parametrize("level", [0.5, 0.95])
def test_a_change_that_mcnemar_rejects_has_an_interval_around_it_and_clear_of_zero(level):
    broken, fixed = (each.ravel().tolist() for each in np.mgrid[:9, :9])
    change = cw.compare(*models(broken, fixed, rows=16), level=level)
    for code, counts in enumerate(zip(broken, fixed, strict=True)):
        recall = change["recall", code]
        assert recall.low < recall.value < recall.high
        if any(counts) and mcnemar(*counts) < 1 - level:
            assert recall.low * recall.high > 0


def test_the_interval_gives_way_where_only_mcnemar_rejects():
    # Eleven changes all one way have p = 2⁻¹⁰, yet are only about 11 / √12 = 3.2 errors from zero.
    change = cw.compare(*models([11, 0], [0, 11], rows=2000), level=0.999)
    fall, rise = change["recall", 0], change["recall", 1]
    bound = 11 / 2000 * (1 - stats.norm.isf(0.001 / 2) / stats.norm.isf(mcnemar(11) / 2))
    assert (fall.high, rise.low) == near((-bound, bound))
    assert fall.low < fall.value < 0 < rise.value < rise.high


@pytest.fixture(scope="module")
def two_models():
    truth, _, scores = made_up(3000, 3)
    odds = scores * np.exp(np.random.default_rng(1).normal(0, 0.5, scores.shape))
    return truth, scores, odds / odds.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("is_change", [False, True])
def test_on_many_rows_every_width_follows_the_normal_quantile(is_change, two_models):
    truth, *scores = two_models

    def widths_at(level):
        old, new = (cw.evaluate(truth, scores=each, level=level) for each in scores)
        return widths(
            cw.compare(old, new).to_dict()["comparisons"][0] if is_change else old.to_dict()
        )

    narrow, wide = map(widths_at, LEVELS)
    # The interval of ECE also allows for a bias, which does not depend on the level.
    ratios = {key: wide[key] / narrow[key] for key in wide if key[1] != "ece"}
    assert {"macro_f1", "recall", "auc", "log_loss"} <= {metric for _, metric in ratios}
    expected = stats.norm.ppf(0.995) / stats.norm.ppf(0.9)
    assert ratios == pytest.approx(dict.fromkeys(ratios, expected), rel=0.05)


@pytest.mark.parametrize("level", LEVELS)
def test_on_many_rows_a_change_has_the_paired_t_interval(level, two_models):
    truth, *scores = two_models
    change = cw.compare(*(cw.evaluate(truth, scores=each) for each in scores), level=level)
    for name, (old, new) in {
        "log_loss": [-np.log(each[np.arange(len(truth)), truth]) for each in scores],
        "accuracy": [1.0 * (each.argmax(axis=1) == truth) for each in scores],
    }.items():
        low, high = stats.ttest_rel(new, old).confidence_interval(level)
        assert (change[name].low, change[name].high) == near((low, high), 0.05 * (high - low))


@pytest.mark.parametrize(("margin", "verdict"), [(1.01, "worse"), (0.99, "unclear")])
def test_a_verdict_turns_where_p_meets_the_level(margin, verdict):
    change = cw.compare(*models([9, 0], [0, 2]), level=1 - margin * mcnemar(9, 2))
    assert change["accuracy"].verdict == verdict
