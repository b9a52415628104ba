"""Estimates without labels, on made-up rows whose labels are kept aside as the truth."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics

from classwise._inference.estimation import ACCURACY
from classwise._inputs.costs import Costs
from classwise._metrics.catalogue import measure
from classwise._metrics.cost import COST
from classwise._tally.labels.classes import Classes
from classwise._tally.rows.coded import Rows, Scores, Scoring
from classwise._tuning.posterior import fit_estimator

PRICES = np.array([[0, 1, 1, 0.5], [2, 0, 1, 0.5], [9, 4, 0, 0.5]])
KINDS = ["logit", "probability", "rounded", "raw", "confidence", "rule", "abstain"]


def population(kind="logit", separation=(3.5, 2.5, 1.5), rows=60_000):
    """An overconfident, biased model whose last class is the hardest, and its own confidence."""
    rng, size = np.random.default_rng(0), len(separation)
    actual = rng.integers(size, size=rows)
    evidence = rng.normal(size=(rows, size)) + np.diag(separation)[actual]
    logits = 2 * (evidence * separation - np.square(separation) / 2) + np.linspace(0, 1, size)
    chances, answers = softmax(logits, 1), logits.argmax(1)
    sure = chances.max(1)
    if kind == "confidence":
        return Rows(actual, answers, confidence=sure), sure
    if kind == "rule":
        answers = (logits + 3 * np.eye(size)[0]).argmax(1)
    if kind == "abstain":
        answers = np.where(sure < 0.8, size, answers)
    values, scale = {
        "probability": (chances.astype(np.float32), "probability"),
        "rounded": (chances.round(2), "probability"),
        "raw": (1000 * logits + 7, "raw"),
        "single": (chances[:, 1:], "probability"),
        "margin": (50 * np.diff(logits), "raw"),
    }.get(kind, (logits, "logit"))
    scoring = Scoring(tuple(range(size)), scale, values.shape[1] == 1)
    return Rows(actual, answers, scores=Scores(values, scoring)), sure


def draw(pool, rows, seed, weights=None):
    p = None if weights is None else weights / weights.sum()
    return pool[np.random.default_rng(seed).choice(len(pool), rows, p=p)]


def fit(pool, rows=5000, seed=0, **more):
    classes = Classes(tuple("abc"[: pool.actual.max() + 1]), **more)
    return fit_estimator(draw(pool, rows, seed), classes)


def summed(estimator, rows):
    return estimator.summarise(rows, np.zeros(len(rows), int)).periods[0]


def harder(sure):
    return 1 + 4 * (sure < np.quantile(sure, 0.25))


def truths(rows, size):
    pair, labels = (rows.actual, rows.predicted), range(size)
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(*pair, labels=labels)
    return {
        "accuracy": metrics.accuracy_score(*pair),
        "answered_accuracy": np.equal(*pair)[rows.predicted < size].mean(),
        "macro_f1": f1.mean(),
        "precision": precision,
        "recall": recall,
    }


@pytest.mark.parametrize("kind", [*KINDS, "single", "margin"])
@pytest.mark.parametrize("change", ["none", "mix", "harder"])
def test_ranges_hold_and_only_harder_rows_raise_an_alarm(kind, change):
    size = 2 if kind in ("single", "margin") else 3
    pool, sure = population(kind, (3.5, 2.5, 1.5)[-size:])
    weights = {"none": None, "mix": 1 + 8 * (pool.actual == size - 1), "harder": harder(sure)}
    estimator, rows = fit(pool), draw(pool, 2000, 1, weights[change])
    period, true = summed(estimator, rows), truths(rows, size)
    found = estimator.estimate(period, map(measure, true), level=0.999)
    for name, value in true.items():
        assert np.all((found[measure(name)].low <= value) & (value <= found[measure(name)].high))
    assert found[ACCURACY].value == pytest.approx(true["accuracy"], abs=0.03)
    assert (estimator.fall(period) is not None) == (change == "harder")
    if change == "none":
        assert found[ACCURACY].high - found[ACCURACY].low < 0.08


@pytest.mark.parametrize("change", ["mix", "harder"])
def test_the_cost_is_estimated_and_tested(change):
    pool, sure = population("abstain")
    estimator = fit(pool, costs=Costs.of([*"abc"], [*"abc"], PRICES, "prices"))
    rows = draw(pool, 4000, 1, harder(sure) if change == "harder" else 1 + 8 * (pool.actual == 2))
    period, true = summed(estimator, rows), PRICES[rows.actual, rows.predicted].mean()
    found = estimator.estimate(period, [COST], 0.99)[COST]
    assert found.low < true < found.high
    assert found.value == pytest.approx(true, rel=0.2)
    assert (estimator.fall(period, of=COST) is not None) == (change == "harder")


def test_a_fall_must_exceed_the_tolerance_and_names_its_classes():
    pool, sure = population()
    weights = np.where(pool.predicted == 1, harder(sure) ** 2, 1)
    estimator, right = fit(pool), pool.actual == pool.predicted
    period = summed(estimator, draw(pool, 4000, 1, weights))
    lost = right.mean() - np.average(right, weights=weights)
    fall = estimator.fall(period, lost / 2)
    assert fall.classes == (1,)
    assert fall.before - fall.after == pytest.approx(lost, abs=0.03)
    assert estimator.fall(period, lost + 0.02) is None


@pytest.mark.parametrize(("baseline", "rows"), [(5000, 5), (5000, 200), (60, 500)])
def test_few_rows_raise_no_more_false_alarms(baseline, rows):
    pool, alarmed = population()[0], 0
    for seed in range(12):
        estimator, log = fit(pool, baseline, seed), draw(pool, 52 * rows, 100 + seed)
        periods = estimator.summarise(log, np.arange(len(log)) // rows).periods
        alarmed += any(map(estimator.fall, periods.values()))
    assert alarmed <= 1


def test_batches_in_any_order_add_up_to_the_whole():
    pool = population()[0]
    summarise = pickle.loads(pickle.dumps(fit(pool).summarise))
    rows = draw(pool, 100_000, 1)
    keys = np.random.default_rng(0).choice([-3, 7, 10**12], len(rows))
    parts = [summarise(rows[at], keys[at]) for at in (slice(0), slice(99), slice(99, None))]
    whole = pickle.loads(pickle.dumps(parts[0] + parts[1] + parts[2])).periods
    assert set(whole) == {-3, 7, 10**12}
    for key, period in whole.items():
        own = rows[keys == key]
        assert period.table[0, :3].tolist() == np.bincount(own.predicted).tolist()
        assert period.table == pytest.approx(summarise(own, keys[keys == key]).periods[key].table)


def test_the_order_of_the_baselines_rows_does_not_matter():
    pool, found = population()[0], []
    for rows in pool[:2000], pool[:2000][::-1]:
        estimator = fit_estimator(rows, Classes(tuple("abc")))
        found.append(estimator.estimate(summed(estimator, pool[-500:]), [ACCURACY])[ACCURACY])
    assert np.ravel(found[0]) == pytest.approx(np.ravel(found[1]), abs=1e-5)


def test_the_order_and_scale_of_the_logs_columns_do_not_matter():
    pool = population()[0]
    estimator, rows = fit(pool), draw(pool, 500, 1)
    scores = Scores(rows.scores.probabilities()[:, ::-1], Scoring((2, 1, 0), "probability"))
    other = summed(estimator, replace(rows, scores=scores))
    assert other.table == pytest.approx(summed(estimator, rows).table, rel=1e-4)


@pytest.mark.parametrize("kind", ["rounded", "confidence"])
@pytest.mark.parametrize("baseline", ["one row", "no errors", "no class c", "no answers", "tied"])
def test_a_poor_baseline_gives_a_range_and_no_alarm_against_itself(kind, baseline):
    pool, sure = population(kind, rows=300)
    rows = {
        "one row": pool[:1],
        "no errors": pool[pool.actual == pool.predicted],
        "no class c": pool[pool.actual < 2],
        "no answers": replace(pool, predicted=np.full(300, 3)),
        "tied": pool[sure > 0.99999],
    }[baseline]
    estimator = fit_estimator(rows, Classes(tuple("abc")))
    period = summed(estimator, rows)
    value, low, high = estimator.estimate(period, [ACCURACY])[ACCURACY]
    assert 0 <= low <= np.mean(rows.actual == rows.predicted) <= high <= 1
    assert low <= value <= high
    assert low < high
    assert estimator.fall(period) is None


def test_what_cannot_be_estimated_is_left_out():
    pool = population()[0]
    assert fit(replace(pool, scores=None)) is None
    estimator, rows = fit(pool), pool[pool.predicted != 2][:500]
    found = estimator.estimate(summed(estimator, rows), map(measure, ["log_loss", "precision"]))
    assert list(found) == [measure("precision")]


def test_many_classes_with_few_rows_each():
    pool = population(separation=(4,) * 100, rows=10_000)[0]
    estimator, rows = fit_estimator(pool[:500], Classes(tuple(range(100)))), pool[500:]
    period, true = summed(estimator, rows), np.mean(rows.actual == rows.predicted)
    value, low, high = estimator.estimate(period, [ACCURACY])[ACCURACY]
    assert true - 0.1 < low < true < high < true + 0.1
    assert value == pytest.approx(true, abs=0.03)
    assert estimator.fall(period) is None
