"""The rule of least expected cost."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from tuning.models import codes, model

import classwise as cw

TRUTH, SCORES = model(classes=3, bias=1)
NAMES = np.array(["low", "mid", "high"])
COSTS = np.array([[0, 1, 2], [3, 0, 1], [20, 5, 0]])
TABLE = pd.DataFrame(COSTS, NAMES, NAMES)
CHEAPEST = (SCORES @ COSTS).argmin(axis=1)
RESULT = cw.evaluate(NAMES[TRUTH], scores=SCORES, classes=NAMES)


@pytest.mark.parametrize(
    "costs", [COSTS, COSTS.tolist(), TABLE.iloc[::-1, [1, 2, 0]], TABLE.to_dict("index")]
)
def test_each_row_gets_its_cheapest_answer(costs):
    rule = RESULT.tune(costs=costs).rule
    assert rule.apply(SCORES).tolist() == NAMES[CHEAPEST].tolist()
    assert rule.weights is None
    assert rule.costs.tolist() == COSTS.tolist()


def test_the_mean_cost_has_the_interval_of_a_paired_t_test_with_the_rule_of_three():
    before, after = COSTS[TRUTH, SCORES.argmax(axis=1)], COSTS[TRUTH, CHEAPEST]
    change, (_, high) = (
        np.mean(after - before),
        stats.ttest_rel(after, before).confidence_interval(),
    )
    # An answer that goes from low to high can save 20 or cost 2, and no other can do more.
    down, up = np.hypot(high - change, np.log(20) * np.array([20, 2]) / len(TRUTH))
    tuning = RESULT.tune(costs=COSTS)
    expected = [before.mean(), after.mean(), change, change - down, change + up]
    assert list(tuning.to_dict()["cost"].values()) == pytest.approx(expected)
    assert f"from {before.mean():.4g} to {after.mean():.4g}" in tuning.to_text()


def test_a_rule_is_not_called_worse_for_lack_of_the_rare_rows_that_it_is_for():
    # The 20 rows with a chance of 0.1 hold no ill one, as in 12% of such test sets. The rule pays
    # 20 for them here, and in the long run pays 18 to save 100.
    truth, chance = np.repeat([0, 0, 1], [150, 20, 30]), np.repeat([0, 0.1, 1], [150, 20, 30])
    tuning = cw.evaluate(truth, scores=chance).tune(costs=[[0, 1], [50, 0]])
    cost = tuning.to_dict()["cost"]
    assert cost["value"] == pytest.approx(20 / 200)
    assert cost["low"] < (18 - 100) / 200
    assert "Keep today's rule" not in str(tuning)


def test_the_mean_cost_is_weighted():
    weight = 1.0 + TRUTH
    tuning = cw.evaluate(TRUTH, scores=SCORES, weight=weight).tune(costs=COSTS)
    expected = np.average(COSTS[TRUTH, CHEAPEST], weights=weight)
    assert tuning.to_dict()["cost"]["candidate"] == pytest.approx(expected)


def test_a_stray_answer_costs_the_most_that_its_row_can():
    result = cw.evaluate([0, 1], [0, 9], scores=[[0.9, 0.1], [0.2, 0.8]], score_classes=[0, 1])
    tuning = result.tune(costs=[[0, 1], [6, 0]])
    assert tuning.to_dict()["cost"]["baseline"] == 3
    assert "unpriced-answers" in codes(tuning)


def test_gains_given_as_costs_are_noticed():
    with pytest.raises(cw.InputError, match="costs-reversed"):
        RESULT.tune(costs=np.eye(3))
    assert "costs-reversed" not in codes(RESULT.tune(costs=COSTS))


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        (TABLE.iloc[:2], 'no row for "high"'),
        (TABLE.iloc[:, 1:], 'no column for "low"'),
        (TABLE.rename(index={"mid": "mdi"}, columns={"mid": "mdi"}), 'no class "mdi"'),
        (COSTS * [1, 1, np.nan], "is not a cost"),
        (np.eye(2), "2 rows"),
    ],
)
def test_costs_that_do_not_fit_are_refused(costs, message):
    with pytest.raises(cw.InputError, match=message):
        RESULT.tune(costs=costs)
