import numpy as np
import pytest
from scipy import stats
from support import codes, figures, made_up, near

import classwise as cw
from classwise._inference.groups import group_p_values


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
    flagged = [bool(cw.evaluate(t, p, by=by)._result.flagged_groups) for t, p, by in draws]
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
