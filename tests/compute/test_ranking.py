"""A ranking, against exact binomial tests."""

import pickle

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import binomtest, norm

import classwise as cw
from benchmarks import ranking as benchmark
from classwise._common.files import shortest_names
from classwise._compute.influences import Influences
from classwise._inference.best import JointDifferences
from classwise._metrics.catalogue import figure

TRUTH = np.arange(400) % 2


def wrong_on(rows):
    pred = TRUTH.copy()
    pred[list(rows)] ^= 1
    return cw.evaluate(TRUTH, pred)


@pytest.mark.parametrize("models", [2, 3, 9])
def test_the_test_is_one_sided_and_copies_of_a_rival_count_once(models):
    # With n rows that only the leader gets right, the one-sided p is 2 ** -n.
    for misses in (4, 5):
        copies = [wrong_on(range(100))] * (models - 1)
        ranking = cw.rank([*copies, wrong_on(range(100 + misses))], "accuracy")
        assert len(ranking.may_be_best) == models - (misses == 5)


@pytest.mark.parametrize(("rivals", "critical"), [(2, 1.916), (5, 2.234), (9, 2.417)])
def test_unrelated_rivals_get_dunnetts_critical_value(rivals, critical):
    # Dunnett's (1955) one-sided table at 5%. Each model varies on units of its own.
    influences = np.kron(np.eye(rivals + 1), np.ones(2000))
    joint = JointDifferences(np.zeros(rivals + 1), list(influences))
    assert joint.adjusted(0, norm.sf(critical)) == pytest.approx(0.05, abs=0.005)


def test_a_rival_that_another_outclasses_is_not_counted():
    # Every difference has a standard error of 2. Of nine rivals, seven trail the first two by
    # three and a half, and so the critical value is Dunnett's for two.
    influences = np.kron(np.eye(10), np.full(2000, np.sqrt(1 / 1000)))
    joint = JointDifferences(np.array([0.0, 7, 7, *[0] * 7]), list(influences))
    assert joint.adjusted(0, norm.sf(1.916)) == pytest.approx(0.05, abs=0.005)


def test_bonferronis_bound_counts_no_rival_that_is_wholly_behind():
    models = [wrong_on(range(size)) for size in (10, 20, 150, 160)]
    behind = cw.rank(models, "accuracy", unpaired=True).to_dict()["models"][1]["behind"]
    assert behind["p_adjusted"] == pytest.approx(behind["p"] / 2)


@pytest.mark.parametrize("metric", ["macro_f1", "accuracy", "precision[1]"])
def test_the_intervals_are_those_of_a_report_and_of_a_comparison(metric):
    models = {str(size): wrong_on(range(size, 3 * size)) for size in (10, 20, 30)}
    for row in cw.rank(models, metric).table.rows(named=True)[1:]:
        own, change = models[row["name"]][metric], cw.compare(models["10"], models[row["name"]])
        found = [row[key] for key in ("low", "high", "behind_low", "behind_high")]
        assert found == pytest.approx([own.low, own.high, change[metric].low, change[metric].high])


def test_different_rows_take_bonferronis_bound():
    models = [wrong_on(range(size)) for size in (10, 14, 18)]
    behind = cw.rank(models, "accuracy", unpaired=True).to_dict()["models"][1]["behind"]
    assert behind["p_adjusted"] == pytest.approx(behind["p"] / 2 * 2)


def field_of_scores(**design):
    rng = np.random.default_rng(1)
    truth, shared = rng.integers(3, size=300), rng.normal(size=(300, 3))
    logits = [
        shared + 0.3 * rng.normal(size=(300, 3)) + x * np.eye(3)[truth] for x in (1, 1.1, 1.2)
    ]
    return [cw.evaluate(truth, scores=softmax(x, axis=1), **design) for x in logits]


@pytest.mark.parametrize("metric", ["kappa", "f1[1]", "log_loss", "macro_auc", "auc[2]"])
@pytest.mark.parametrize(
    "design",
    [
        {},
        {"weight": 1 + np.arange(300) % 4},
        {"count": 1 + np.arange(300) % 4},
        {"cluster": np.arange(300) % 100},
        {"prevalence": {0: 0.6, 1: 0.2, 2: 0.2}},
    ],
)
def test_the_influences_give_the_variance_of_a_pairs_own_test(metric, design):
    first, second, _ = field_of_scores(**design)
    (pair,), (of, label) = cw.compare(first, second)._result.comparisons, figure(metric)
    influences = Influences(of, label)
    influences.add(pair, [first._result, second._result])
    variance = (np.subtract(*influences.found) ** 2).sum()
    assert variance == pytest.approx(pair.bounds(of).variance[int(label or 0)], rel=0.12)


def test_a_field_of_families_keeps_fewer_than_bonferroni_in_any_order():
    truth, preds = benchmark.families(np.random.default_rng(0), np.linspace(0, 0.1, 30), 1000)
    models = {str(at): cw.evaluate(truth, each) for at, each in enumerate(preds)}
    kept = cw.rank(models, "accuracy").may_be_best
    assert set(kept) == set(cw.rank(dict(reversed(models.items())), "accuracy").may_be_best)
    assert "0" in kept
    assert len(kept) < benchmark.kept_by_bonferroni(truth, preds)


@pytest.mark.parametrize("crowd", [0, 30])
def test_a_model_may_be_ruled_out_by_another_than_the_leader(crowd):
    models = {"leader": wrong_on(range(39)), "copy": wrong_on(range(100, 152))}
    models |= {f"other {at}": wrong_on(range(200 + at, 240 + at)) for at in range(crowd)}
    models["second"] = wrong_on(range(100, 141))
    assert binomtest(39, 91, alternative="less").pvalue > 0.05
    last = cw.rank(models, "accuracy").table.row(-1, named=True)
    assert (last["name"], last["may_be_best"], last["beaten_by"]) == ("copy", False, "second")
    assert last["behind"] == pytest.approx(-13 / 400)


def test_lower_is_better_and_undefined_ranks_last():
    def sure(p):
        return cw.evaluate(TRUTH, scores=np.where(TRUTH, p, 1 - p))

    ranking = cw.rank({"none": wrong_on([]), "shy": sure(0.6), "sure": sure(0.9)}, "log_loss")
    assert ranking.table["name"].to_list() == ["sure", "shy", "none"]
    assert ranking.table["value"][0] == pytest.approx(-np.log(0.9))
    assert ranking.may_be_best == ["sure"]
    assert [each.code for each in ranking.findings].count("one-run") == 1
    with pytest.raises(cw.InputError, match="No model has"):
        cw.rank([wrong_on([])], "log_loss")


@pytest.mark.parametrize("unpaired", [False, True])
def test_one_class(unpaired):
    models = {"a": wrong_on(range(0, 80, 2)), "b": wrong_on(range(1, 80, 2))}
    assert cw.rank(models, "recall[0]", unpaired=unpaired).may_be_best == ["b"]
    assert cw.rank(models, ("recall", 1), unpaired=unpaired).may_be_best == ["a"]
    assert cw.rank(models, unpaired=unpaired).may_be_best == ["a", "b"]


def test_it_is_saved_in_every_format_and_loads(tmp_path):
    ranking = cw.rank({"<a>": wrong_on([]), "$b$": wrong_on(range(30))})
    for suffix in ("json", "html", "md", "txt", "csv", "tex", "svg"):
        ranking.save(tmp_path / f"k.{suffix}")
    assert "&lt;a&gt;" in ranking._repr_html_()
    for again in (cw.load(tmp_path / "k.json"), pickle.loads(pickle.dumps(ranking))):
        assert (again.to_dict(), again.to_text()) == (ranking.to_dict(), ranking.to_text())
    assert cw.rank([wrong_on([])]).may_be_best == ["model 1"]


def test_candidates_are_ranked(tmp_path):
    change = cw.compare(wrong_on(range(60)), {"a": wrong_on(range(30)), "b": wrong_on([])})
    models = change.to_dict()["ranking"]["models"]
    assert [(x["name"], x["may_be_best"]) for x in models] == [("b", True), ("a", False)]
    change.save(tmp_path / "d.json")
    assert cw.load(tmp_path / "d.json").to_text() == change.to_text()


def test_names_keep_only_the_folders_that_tell_them_apart():
    assert shortest_names(["/x/a/p.csv", "/x/b/p.csv"]) == ["a", "b"]
    assert shortest_names(["x/a/p.csv", "x/b/p.csv", "x/q.csv"]) == ["a/p.csv", "b/p.csv", "q.csv"]


def test_an_absent_row_that_is_a_miss_is_one_in_the_ranking_too():
    ids, pred = np.arange(400), TRUTH ^ (np.arange(400) < 40)
    whole = cw.evaluate(TRUTH, pred, id=ids)
    models = {"short": cw.evaluate(TRUTH[:200], TRUTH[:200], id=ids[:200]), "whole": whole}
    ranking = cw.rank(models, "accuracy", missing="wrong")
    assert ranking.table.select("name", "value").rows() == [("whole", 0.9), ("short", 0.5)]
    assert ranking.may_be_best == ["whole"]
    assert "200 for short" in ranking.findings[0].text
    ranked = cw.compare(whole, models, missing="wrong").to_dict()["ranking"]["models"]
    assert [x["value"] for x in ranked] == pytest.approx([0.9, 2 / 3])
