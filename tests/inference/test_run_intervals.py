"""The intervals of runs and of different rows, against arithmetic and published figures."""

import numpy as np
import pytest
from scipy import stats

import classwise as cw
from classwise._compute import runs
from classwise._inference.components import moderated

ROWS = 4000
TRUTH = np.arange(ROWS) % 2
Z = stats.norm.ppf(0.975)


def right_answers(skills, seed=0):
    """A line for each run. Every recipe finds the same rows hard."""
    hard = np.random.default_rng(0).normal(size=ROWS)
    luck = np.random.default_rng(seed + 1).normal(size=(len(skills), ROWS))
    return hard + luck < np.array(skills)[:, None]


def recipe(right, **options):
    each = [cw.evaluate(TRUTH, np.where(line, TRUTH, 1 - TRUTH), **options) for line in right]
    return cw.evaluate_runs(each) if len(each) > 1 else each[0]


def mean_squares(right):
    """Of the runs, the rows and their interaction, in a two-way analysis of variance."""
    by_run, by_row = right.mean(1), right.mean(0)
    rest = right - by_run[:, None] - by_row + right.mean()
    residual = (rest**2).sum() / ((len(right) - 1) * (ROWS - 1))
    return ROWS * by_run.var(ddof=1), len(right) * by_row.var(ddof=1), residual


def test_the_variance_components_are_those_of_an_analysis_of_variance():
    right = right_answers([0.9, 1.0, 1.1, 1.2, 1.3])
    of_runs, of_rows, residual = mean_squares(right)
    figure = recipe(right).to_dict()["overall"]["accuracy"]
    assert figure["sd"] ** 2 == pytest.approx(of_runs / ROWS)
    assert figure["sd_rows"] ** 2 == pytest.approx(residual / ROWS, rel=0.03)
    # Banerjee's interval: z for the rows' part, and t for the seeds'.
    reach = np.sqrt(
        (Z**2 * of_rows + stats.t.ppf(0.975, 4) ** 2 * (of_runs - residual)) / right.size
    )
    assert (figure["high"] - figure["low"]) / 2 == pytest.approx(reach, rel=0.02)


def test_one_new_run_meets_a_prediction_interval():
    right, new = right_answers([0.4, 0.8, 1.2, 1.6, 2.0]), right_answers([1.0], seed=1)
    change = cw.compare(recipe(right), recipe(new))["accuracy"]
    reach = stats.t.ppf(0.975, 4) * right.mean(1).std(ddof=1) * np.sqrt(1 + 1 / 5)
    assert (change.high - change.low) / 2 == pytest.approx(reach, rel=0.02)


def test_a_class_on_which_runs_agree_by_chance_borrows_from_the_others():
    # The variances sum to five times the interactions, so the first is raised halfway to 5.
    raised = moderated(np.array([1.0, 14, np.nan]), np.array([1.0, 2, 1]))
    assert raised == pytest.approx([3, 14, np.nan], nan_ok=True)


def test_identical_runs_are_as_certain_as_one():
    right = right_answers([1.0])
    one, many = recipe(right)["accuracy"], recipe(right.repeat(3, 0))["accuracy"]
    assert (many.low, many.high) == pytest.approx((one.low, one.high))


def share(hits, rows):
    return cw.evaluate(["a"] * rows, ["a"] * hits + ["b"] * (rows - hits))


# Newcombe (1998), Statistics in Medicine 17, 873-890, table II, method 10. His other examples have
# a count of 1 to 3, where the Poisson bound replaces Wilson's.
@pytest.mark.parametrize(
    ("after", "before", "interval"),
    [
        ((56, 70), (48, 80), (0.0524, 0.3339)),
        ((5, 56), (0, 29), (-0.0381, 0.1926)),
        ((0, 10), (0, 20), (-0.1611, 0.2775)),
        ((10, 10), (0, 20), (0.6791, 1)),
    ],
)
def test_unpaired_shares_get_newcombes_interval(after, before, interval):
    change = cw.compare(share(*before), share(*after), unpaired=True, accept="no-overlap")[
        "accuracy"
    ]
    assert (change.low, change.high) == pytest.approx(interval, abs=1e-4)


SIDES = [
    ([1.0, 1.05, 1.1], [1.1, 1.15, 1.2, 1.2]),
    ([1.0, 1.05, 1.1], [1.2]),
    ([1.0, 1.0], [1.1, 1.1]),
]


@pytest.mark.parametrize("unpaired", [False, True])
@pytest.mark.parametrize(("before", "after"), SIDES)
def test_swapping_the_sides_only_changes_signs(before, after, unpaired):
    sides = recipe(right_answers(before)), recipe(right_answers(after, seed=1))
    there, back = (cw.compare(*x, unpaired=unpaired)["macro_f1"] for x in (sides, sides[::-1]))
    assert (there.value, there.low, there.high, there.p) == pytest.approx(
        (-back.value, -back.high, -back.low, back.p)
    )


@pytest.mark.parametrize("unpaired", [False, True])
@pytest.mark.parametrize("level", [0.8, 0.95])
def test_p_is_small_just_where_the_interval_excludes_zero(level, unpaired):
    baseline, excluded = recipe(right_answers([1.0, 1.03, 1.06]), level=level), set()
    for gain in np.linspace(-0.2, 0.2, 11):
        candidate = recipe(right_answers(np.array([1.0, 1.06]) + gain, seed=1), level=level)
        change = cw.compare(baseline, candidate, unpaired=unpaired)["accuracy"]
        excluded.add(not change.low <= 0 <= change.high)
        assert (change.p < 1 - level) == (not change.low <= 0 <= change.high)
    assert excluded == {False, True}


@pytest.mark.parametrize(
    ("odd", "saying"),
    [
        ({"truth": 1 - TRUTH}, "actual labels differ"),
        ({"weight": 1.0 + TRUTH}, "different weights"),
        ({"id": np.arange(ROWS)[::-1]}, "actual labels differ"),
    ],
)
def test_runs_beyond_those_that_are_studied_are_still_checked(monkeypatch, odd, saying):
    monkeypatch.setattr(runs, "ENOUGH_VALUES", 0)
    given = {"truth": TRUTH, "pred": TRUTH, "weight": np.ones(ROWS), "id": np.arange(ROWS)}
    alike = [cw.evaluate(**given)] * 3
    assert len(cw.evaluate_runs(alike).runs) == 3
    with pytest.raises(cw.InputError, match=saying):
        cw.evaluate_runs([*alike, cw.evaluate(**given | odd)])
