"""Swapping two models changes only signs, and the scale of weights changes nothing."""

import numpy as np
import pytest
from support import figures, near

import classwise as cw

LABELS = ["accuracy", "precision", "recall", "f1", "specificity", "mcc", "kappa"]
SCORES = ["auc", "average_precision", "log_loss", "brier", "ece"]
SEEDS = range(40)


def two_models(seed):
    """The arguments of two evaluations. Few rows and round weights make ties and whole counts."""
    rng = np.random.default_rng(seed)
    rows, classes = rng.choice([6, 12, 30, 90]), rng.integers(2, 5)
    has_clusters, has_scores, has_strays, has_gaps, has_weights = rng.random(5) < 0.5
    shared = {"truth": rng.permutation(np.arange(rows) % classes), "id": np.arange(rows)}
    if has_weights:
        shared["weight"] = rng.choice([0.1, 0.3, 0.4, 0.4, 0.7], rows)
    if has_clusters:
        shared["cluster"] = rng.integers(0, max(rows // 4, 3), rows)

    def model():
        signal = rng.choice([0, 1, 4]) * np.eye(classes)[shared["truth"]]
        odds = np.exp(rng.normal(size=(rows, classes)) + signal)
        pred = np.where(has_strays & (rng.random(rows) < 0.1), 9, odds.argmax(1))
        columns = shared | {"pred": pred}
        options = {"metrics": LABELS + SCORES * bool(has_scores)}
        if has_scores:
            columns["scores"] = odds / odds.sum(1, keepdims=True)
            options["score_classes"] = range(classes)
        kept = rng.permutation(rows)[rng.integers(rows // 4 + 1) * has_gaps :]
        return {name: column[kept] for name, column in columns.items()} | options

    return model(), model(), rng.choice(["wrong", "wrong", "drop"])


def changes(old, new, missing):
    result = cw.compare(cw.evaluate(**old), cw.evaluate(**new), missing=missing)
    return figures(result.to_dict()["comparisons"][0], ("value", "low", "high", "p"))


@pytest.mark.parametrize("seed", SEEDS)
def test_swapping_the_models_changes_only_signs(seed):
    # Under "drop", only the candidate's absent rows are misses, so the sides are not alike.
    old, new, missing = *two_models(seed)[:2], "wrong"
    opposite = {"low": "high", "high": "low"}
    mirrored = {
        (name, metric, opposite.get(key, key)): value if key == "p" else -value
        for (name, metric, key), value in changes(new, old, missing).items()
    }
    assert mirrored == near(changes(old, new, missing), 1e-7)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_scale_of_weights_changes_no_interval(seed):
    old, new, missing = two_models(seed)

    def scaled(model, scale):
        return model | {"weight": scale * model.get("weight", 0.1 + model["id"] % 2 * 0.3)}

    alone = [figures(cw.evaluate(**scaled(old, scale)).to_dict()) for scale in (1, 10, 1 / 7)]
    assert alone[1] == near(alone[0], 1e-7)
    assert alone[2] == near(alone[0], 1e-7)
    expected = changes(scaled(old, 1), scaled(new, 1), missing)
    assert changes(scaled(old, 10), scaled(new, 3), missing) == near(expected, 1e-7)


def test_an_effective_count_that_is_whole_takes_one_method_at_every_scale():
    weight = np.array([0.4, 0.4, 0.4, 0.4, 0.1, 0.5])
    a, b = (cw.evaluate([1, 1, 2, 2, 1, 1], [2, 0, 1, 1, 0, 0], weight=weight * k) for k in (1, 10))
    assert a["precision", 1].high == near(b["precision", 1].high)


@pytest.mark.parametrize("shift", [0, 100])
def test_an_absent_row_is_a_miss_in_its_own_cluster(shift):
    ids = np.arange(200)
    truth, patient = ids % 2, ids // 20
    is_there = (patient != 3) & (ids % 7 > 0)
    whole = cw.evaluate(truth, truth, id=ids, cluster=patient + shift)
    some = cw.evaluate(*[truth[is_there]] * 2, id=ids[is_there], cluster=patient[is_there])
    blank = cw.evaluate(truth, np.where(is_there, truth, np.nan), cluster=patient, missing="wrong")
    found, expected = (cw.compare(x, whole, missing="wrong")["accuracy"] for x in (some, blank))
    assert [found.low, found.high, found.p] == near([expected.low, expected.high, expected.p])


def test_two_declared_orders_are_settled_the_same_either_way_round():
    old = cw.evaluate(list("aabbcc"), list("abbccc"), classes=list("abc"))
    new = cw.evaluate(list("aabbcc"), list("acbbca"), classes=list("acb"))
    up, down = (cw.compare(*pair)["linear_kappa"].value for pair in ((old, new), (new, old)))
    assert up == near(-down)


def test_swapping_under_weights_and_prevalence():
    rng = np.random.default_rng(4)
    y, weight = rng.integers(0, 3, 40), rng.lognormal(0, 0.7, 40)
    options = {"weight": weight, "prevalence": {0: 0.1}, "score_kind": "logit"}
    logits = (rng.normal(size=(40, 3)) + lift * np.eye(3)[y] for lift in (1.5, 1))
    old, new = (cw.evaluate(y, scores=x, **options) for x in logits)
    there, back = cw.compare(old, new)["log_loss"], cw.compare(new, old)["log_loss"]
    assert (there.low, there.high) == pytest.approx((-back.high, -back.low), abs=1e-12)
