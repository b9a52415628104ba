import re

import numpy as np
import polars as pl
import pytest
from scipy import stats
from support import codes, figures, made_up, near

import classwise as cw
from classwise._inference.groups import group_p_values

pytestmark = pytest.mark.usefixtures("workspace")


def test_a_group_is_the_report_on_its_rows():
    truth, pred, scores = made_up(300, 3)
    by = np.arange(300) % 3 * 5
    result = cw.evaluate(truth, pred, scores=scores, by=by)
    assert list(result.groups) == ["0", "5", "10"]
    for name in (0, 5, 10):
        own = by == name
        alone = cw.evaluate(truth[own], pred[own], scores=scores[own])
        assert figures(result.groups[name].to_dict()) == near(figures(alone.to_dict()))


def test_rows_without_a_group_are_one():
    assert cw.evaluate([0, 1, 1], [0, 1, 0], by=["eu", None, ""]).groups["(none)"].rows == 2


def two_rates(rng, rows, groups, error, error_of_first):
    by = np.arange(rows) % groups
    truth = rng.integers(0, 2, rows)
    return truth, truth ^ (rng.random(rows) < np.where(by == 0, error_of_first, error)), by


@pytest.mark.parametrize(
    ("rows", "groups", "error"), [(400, 2, 0.3), (1000, 20, 0.2), (600, 100, 0.01)]
)
def test_equal_groups_are_rarely_flagged(rows, groups, error):
    rng = np.random.default_rng(0)
    draws = (two_rates(rng, rows, groups, error, error) for _ in range(200))
    flagged = [bool("group-differs" in codes(cw.evaluate(t, p, by=by))) for t, p, by in draws]
    assert np.mean(flagged) <= 0.06


def test_a_weak_group_is_flagged_and_comes_first():
    truth, pred, by = two_rates(np.random.default_rng(0), 2000, 10, 0.1, 0.3)
    result = cw.evaluate(truth, pred, by=np.array(list("zabcdefghi"))[by])
    assert result.to_dict()["flagged_groups"] == ["z"]
    assert "group-differs" in codes(result, "warning")
    assert str(result).split("Groups, worst first\n")[1].splitlines()[1].startswith("z ")


@pytest.mark.parametrize(
    "table", [[[2, 3], [10, 985]], [[30, 70], [18, 82]], [[900, 100], [60, 15]]]
)
def test_the_test_is_close_to_fishers(table):
    result = cw.evaluate([0] * 4, [1, 0, 1, 0], count=np.ravel(table), by=[0, 0, 1, 1])
    exact = 2 * min(
        stats.fisher_exact(table, alternative=side).pvalue for side in ("less", "greater")
    )
    assert group_p_values(result._result.predictions.cells)[0] == pytest.approx(exact, rel=0.1)


def test_copies_in_a_cluster_do_not_make_a_group_differ():
    truth, pred, by = (
        np.repeat(x, 50) for x in two_rates(np.random.default_rng(3), 100, 4, 0.3, 0.3)
    )
    assert "group-differs" in codes(cw.evaluate(truth, pred, by=by))
    assert "group-differs" not in codes(
        cw.evaluate(truth, pred, by=by, cluster=np.arange(5000) // 50)
    )


def test_rows_can_be_grouped_by_their_own_class():
    result = cw.evaluate_table({"label": list("aab"), "pred": list("abb")}, by="label")
    assert result.groups["a"]["accuracy"].value == 0.5


def test_a_group_for_each_row_is_refused_with_the_limit():
    rows = np.arange(30_001)
    with pytest.raises(cw.InputError, match="30,001 groups, and by= takes at most 30,000"):
        str(cw.evaluate(rows % 2, rows % 2, by=rows))


def opposite_rates():
    """Group x has the higher false positive rate (0.3 to 0.05), and the higher accuracy too."""
    counts = [140, 60, 0, 800, 760, 40, 150, 50]
    columns = {"label": [0, 0, 1, 1] * 2, "pred": [0, 1, 0, 1] * 2, "g": list("xxxxyyyy")}
    return {name: np.repeat(values, counts) for name, values in columns.items()}


def tags(text):
    rows = (line.split() for line in str(text).splitlines() if line.startswith(("x ", "y ")))
    return [(row[0], row[2], row[-1]) for row in rows]


@pytest.mark.parametrize("asked", [{"metrics": "fpr[1]"}, {"metrics": "fpr", "positive": 1}])
def test_groups_are_judged_by_the_figure_that_was_asked_for(asked):
    result = cw.evaluate_table(opposite_rates(), by="g", **asked)
    result.save("r.json")
    for each in (result, cw.load("r.json")):
        assert tags(each) == [("x", "0.300", "higher"), ("y", "0.050", "lower")]
        (finding,) = (x for x in each.findings if x.code == "group-differs")
        assert 'rate of class 1 is higher in "x" (0.300; elsewhere 0.050)' in finding.text
        assert (each.to_dict()["flagged_by"], each.to_dict()["format"]) == ("fpr[1]", 3)


def test_the_view_of_one_class_judges_groups_by_its_recall(command):
    pl.DataFrame(opposite_rates()).write_csv("x.csv")
    text = command.text("report", "x.csv", "--by", "g", "--class", "0")
    assert tags(text) == [("x", "0.700", "lower"), ("y", "0.950", "higher")]
    assert 'Recall of class 0 is lower in "x"' in text
    assert "Accuracy is" not in text


def test_a_gap_in_accuracy_does_not_flag_an_equal_recall():
    truth, by = np.repeat([0, 1, 0, 1], 200), np.repeat(["x", "y"], 400)
    pred = np.where(np.arange(800) < 150, 1, truth)
    assert cw.evaluate(truth, pred, by=by).to_dict()["flagged_groups"] == ["x", "y"]
    assert cw.evaluate(truth, pred, by=by, metrics="recall[1]").to_dict()["flagged_groups"] == []


@pytest.mark.parametrize("metric", ["macro_f1", "mcc", "auc[1]", "log_loss"])
def test_any_figure_can_flag_a_group(metric):
    rng = np.random.default_rng(0)
    truth, by = rng.integers(0, 2, 1800), np.arange(1800) % 6
    logits = rng.normal(size=1800) + np.where(by == 4, 0, 2 * truth - 1)
    result = cw.evaluate(truth, scores=1 / (1 + np.exp(-logits)), by=by, metrics=metric)
    (finding,) = (x for x in result.findings if x.code == "group-differs")
    assert finding.severity == "warning"
    assert re.findall('"(.)"', finding.text) == ["4"]


def test_a_comparison_shows_each_groups_change_in_the_figure_that_was_asked_for():
    rows = opposite_rates()
    old = cw.evaluate(rows["label"], np.where(rows["g"] == "x", 0, rows["pred"]), by=rows["g"])
    change = cw.compare(old, cw.evaluate_table(rows, by="g"), metrics="fpr[1]")
    change.save("d.json")
    for each in (change, cw.load("d.json")):
        assert tags(each)[0] == ("x", "+0.300", "worse")
        assert "group-worse" in codes(each)
