"""The group test counts effective rows. Its p-value is the level at which a group is flagged."""

import numpy as np
import pytest
from scipy import stats

import classwise as cw

# For each group, its misses and its hits.
TABLE = [[30, 70], [18, 82]]


def fisher(table):
    return 2 * min(stats.fisher_exact(table, side).pvalue for side in ("less", "greater"))


def rows_of(table):
    """For each row, whether it is a hit, and its group."""
    by, is_hit = np.divmod(np.repeat(np.arange(np.size(table)), np.ravel(table)), 2)
    return is_hit, by


def flagged_around(p, is_hit, by, **design):
    results = (
        cw.evaluate(np.ones_like(is_hit), is_hit, by=by, level=1 - margin * p, **design)
        for margin in (0.85, 1.15)
    )
    return [each.to_dict()["flagged_groups"] for each in results]


@pytest.mark.parametrize("weights", [(1000, 1000), (0.001, 0.001), (1, 50)])
def test_weights_that_are_equal_within_each_group_change_nothing(weights):
    is_hit, by = rows_of(TABLE)
    weight = np.array(weights)[by]
    assert flagged_around(fisher(TABLE), is_hit, by, weight=weight) == [[], ["0", "1"]]


@pytest.mark.parametrize("table", [[[90, 310], [31, 69]], [[310, 90], [69, 31]]])
def test_a_group_may_hold_most_rows_and_most_rows_may_be_missed(table):
    assert flagged_around(fisher(table), *rows_of(table)) == [[], ["0", "1"]]


def test_unequal_weights_count_as_kishs_effective_rows():
    # One row of weight 4 and four of weight 1 are worth 8² / 20 = 3.2 rows.
    is_hit, by = (np.repeat(each, 5) for each in rows_of([[20, 40], [15, 45]]))
    weight = np.tile([4, 1, 1, 1, 1], 120)
    p = fisher([[64, 128], [48, 144]])
    assert flagged_around(p, is_hit, by, weight=weight) == [[], ["0", "1"]]


def test_copies_in_a_cluster_count_as_one_row():
    is_hit, by = (np.repeat(each, 4) for each in rows_of(TABLE))
    cluster = np.arange(800) // 4
    assert flagged_around(fisher(TABLE), is_hit, by, cluster=cluster) == [[], ["0", "1"]]


@pytest.mark.parametrize(
    "table", [[[30, 70], [18, 82], [18, 82]], [[420, 180], [82, 18], [70, 30]]]
)
def test_the_clearest_of_three_groups_is_corrected_for_three(table):
    p = [fisher([own, np.sum(table, axis=0) - own]) for own in table]
    assert flagged_around(3 * min(p), *rows_of(table)) == [[], [str(np.argmin(p))]]
