"""A ranking, against exact binomial tests."""

import pickle

import numpy as np
import pytest
from scipy.stats import binomtest

import classwise as cw
from classwise._common.files import shortest_names

TRUTH = np.arange(400) % 2


def wrong_on(rows):
    pred = TRUTH.copy()
    pred[list(rows)] ^= 1
    return cw.evaluate(TRUTH, pred)


@pytest.mark.parametrize(("models", "fewest"), [(2, 5), (3, 6), (5, 7)])
def test_the_test_is_one_sided_and_allows_for_the_number_of_models(models, fewest):
    # With n rows that only the leader gets right, the one-sided p is 2 ** -n.
    for misses in (fewest - 1, fewest):
        ranking = cw.rank([wrong_on([])] * (models - 1) + [wrong_on(range(misses))], "accuracy")
        assert len(ranking.may_be_best) == models - (misses == fewest)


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
