"""Cost as a metric: its value and interval, and the decisions that rest on it."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from support import near

import classwise as cw

RANDOM = np.random.default_rng(0)
RISK = expit(RANDOM.normal(-2, 1.5, 2000))
TRUTH = (RANDOM.random(2000) < RISK).astype(int)
DEAR, CHEAP = ((cut <= RISK).astype(int) for cut in (0.5, 0.1))
COSTS = np.array([[0, 1], [9, 0]])
REFERRING = {0: {0: 0, 1: 1, "abstain": 0.6}, 1: {0: 9, 1: 0, "abstain": 0.6}}


def priced(pred, costs=COSTS, **options):
    return cw.evaluate(TRUTH, pred, costs=costs, **options)


def paid(pred):
    return COSTS[TRUTH, pred]


def codes(result):
    return [each.code for each in result.findings]


def reloaded(result):
    result.save("saved.json")
    return cw.load("saved.json")


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_interval_is_students_with_the_rule_of_three():
    cost, mean = priced(DEAR)["cost"], paid(DEAR).mean()
    margin = stats.ttest_1samp(paid(DEAR), 0).confidence_interval().high - mean
    down, up = np.hypot(margin, np.log(20) * np.array([mean, 9 - mean]) / 2000)
    assert [cost.value, cost.low, cost.high] == near([mean, mean - down, mean + up])


def test_the_p_value_is_the_level_at_which_the_interval_reaches_zero():
    sides = priced(DEAR), priced((RISK >= 0.47).astype(int))
    p = cw.compare(*sides)["cost"].p
    assert 1e-6 < p < 0.5
    assert cw.compare(*sides, level=1 - p)["cost"].high == pytest.approx(0, abs=1e-7)
    assert cw.compare(*sides[::-1])["cost"].p == near(p)


def test_weights_prevalence_groups_runs_and_matrices():
    weight, half = 1 + RISK, np.arange(2000) % 2
    assert priced(DEAR, weight=weight)["cost"].value == near(np.average(paid(DEAR), weights=weight))
    balanced = np.mean([paid(DEAR)[each == TRUTH].mean() for each in (0, 1)])
    assert priced(DEAR, prevalence={1: 0.5})["cost"].value == near(balanced)
    assert priced(DEAR, by=half).groups["1"]["cost"].value == near(paid(DEAR)[1::2].mean())
    runs = cw.evaluate_runs([priced(DEAR), priced(CHEAP)])
    assert runs["cost"].value == near(np.mean([paid(DEAR), paid(CHEAP)]))
    assert runs["cost"].low >= 0
    matrix = cw.evaluate_matrix([[80, 10], [3, 7]], rows="actual", costs=COSTS)
    assert matrix["cost"].value == near(0.37)


def test_copies_within_a_cluster_add_no_certainty():
    copies = (np.repeat(each, 4) for each in (TRUTH, DEAR))
    cost = cw.evaluate(*copies, cluster=np.repeat(range(2000), 4), costs=COSTS)["cost"]
    assert cost.high == pytest.approx(priced(DEAR)["cost"].high, rel=0.005)


def test_the_report_names_the_best_constant_answer():
    report = priced(CHEAP)
    assert f"always answering class 1 is cheapest, at {np.mean(TRUTH == 0):.3f}" in str(report)
    assert not [each for each in report.findings if each.severity == "warning"]
    assert "no-better-than-constant" in codes(priced(DEAR))
    assert "always abstaining is cheapest, at 0.600" in str(priced(CHEAP, REFERRING))


@pytest.mark.parametrize("scale", [1e-4, 1, 1e4])
@pytest.mark.parametrize("unpaired", [False, True])
def test_the_verdict_and_the_gate_follow_the_costs_in_any_unit(scale, unpaired):
    dear, cheap = (priced(each, scale * COSTS, positive=1) for each in (DEAR, CHEAP))
    assert cheap["accuracy"].value < dear["accuracy"].value - 0.2
    better = cw.compare(dear, cheap, unpaired=unpaired)
    for change in (better, reloaded(better)):
        assert "Better: " in str(change)
        assert "class-worse" not in codes(change)
        assert change.check().passed
    worse = cw.compare(cheap, dear, unpaired=unpaired)
    assert worse.check().outcome == "failed"
    assert worse.check(max_drop={"cost": scale}).passed
    assert not worse.check(max_drop={"cost": 0.1 * scale}).passed
    assert cw.compare(cheap, dear, unpaired=unpaired, tolerance=2 * scale).check().passed


@pytest.mark.parametrize("scale", [1e-4, 1e4])
def test_a_pass_needs_evidence(scale):
    def outcome(rows, missed):
        truth = np.arange(rows) % 2
        new = np.where(np.arange(rows) < 2 * missed, 0, truth)
        old, new = (cw.evaluate(truth, each) for each in (truth, new))
        return cw.compare(old, new, costs=scale * COSTS).check().outcome

    assert [outcome(20, 0), outcome(400, 3), outcome(400, 0)] == [*["inconclusive"] * 2, "passed"]


def test_a_tolerance_is_in_the_units_of_cost_alone():
    change = cw.compare(priced(DEAR), priced(CHEAP), tolerance=2)
    assert [change[each].verdict for each in ("cost", "accuracy")] == ["same", "worse"]
    with pytest.raises(cw.InputError, match="tolerance"):
        cw.compare(priced(DEAR, None), priced(CHEAP, None), tolerance=2)


def test_blanks_do_not_pass_for_cheap_abstentions():
    blanks = np.where((RISK > 0.07) & (RISK < 0.4), None, CHEAP)
    old = priced(CHEAP, REFERRING)
    assert not cw.compare(old, priced(blanks, REFERRING, missing="wrong")).check().passed
    meant = priced([-1 if x is None else x for x in blanks], REFERRING, abstain=-1)
    assert cw.compare(old, meant).check().passed


def test_ranking_and_scoring():
    models = {"dear": cw.evaluate(TRUTH, DEAR), "cheap": cw.evaluate(TRUTH, CHEAP)}
    ranking = cw.rank(models, costs=COSTS)
    assert (ranking.metric, ranking.may_be_best) == ("cost", ["cheap"])
    model = LogisticRegression().fit(RISK[:, None], TRUTH)
    score = cw.scorer("cost", costs=COSTS)(model, RISK[:, None], TRUTH)
    assert score == near(-paid(model.predict(RISK[:, None])).mean())
    with pytest.raises(cw.InputError, match="costs="):
        cw.scorer("cost")


def test_costs_apply_to_recipes_and_to_saved_reports():
    new, plain = cw.evaluate(TRUTH, CHEAP), cw.evaluate(TRUTH, DEAR)
    expected = near(paid(CHEAP).mean() - paid(DEAR).mean())
    for old in (
        cw.evaluate_runs([plain, plain]),
        reloaded(plain),
        reloaded(priced(DEAR, 2 * COSTS)),
    ):
        assert cw.compare(old, new, costs=COSTS)["cost"].value == expected
    assert cw.compare(reloaded(plain), priced(CHEAP))["cost"].value == expected


def test_sides_with_other_costs_are_refused():
    old = priced(DEAR)
    for side in (old, reloaded(old)):
        for costs in (None, 2 * COSTS):
            with pytest.raises(cw.InputError, match="different costs"):
                cw.compare(side, priced(CHEAP, costs))
            with pytest.raises(cw.InputError, match="different costs"):
                cw.rank([side, priced(CHEAP, costs)])
    same = priced(CHEAP, {1: {0: 9}, 0: {1: 1}})
    assert cw.compare(reloaded(old), same)["cost"].verdict == "better"


def test_a_result_keeps_its_costs():
    report, tally = priced(DEAR, REFERRING), cw.Tally(costs=REFERRING)
    tally.update(TRUTH, DEAR)
    for other in (reloaded(report), pickle.loads(pickle.dumps(report)), reloaded(tally).result()):
        assert str(other) == str(report)


def test_the_command(command):
    Path("costs.csv").write_text(",no,yes,person\nno,0,1,0.6\nyes,9,0,0.6\n")
    names, unsure = np.array(["no", "yes", "person"]), np.where(RISK < 0.3, 2 * CHEAP, 1)
    for file, pred in (("old.csv", DEAR), ("new.csv", unsure)):
        pd.DataFrame({"label": names[TRUTH], "pred": names[pred]}).to_csv(file, index=False)
    how = "--costs", "costs.csv", "--abstain", "person"
    report = json.loads(command.text("report", "new.csv", *how, "--format", "json"))
    expected = np.array([[0, 1, 0.6], [9, 0, 0.6]])[TRUTH, unsure].mean()
    assert report["overall"]["cost"]["value"] == near(expected)
    command.text("report", "old.csv", *how, "--output", "old.json", "--output", "old.html")
    for old in ("old.csv", "old.json"):
        assert "any rise in cost" in command.text("check", "new.csv", "--baseline", old, *how)
    command.text("check", "old.csv", "--baseline", "new.csv", *how, status=1)
    command.text("check", "new.csv", "--baseline", "old.json", "--abstain", "person", status=2)
    command.text("report", "old.csv", *how, "--output", "costs.csv", status=2)


def test_an_abstention_without_a_price_costs_the_most():
    report = cw.evaluate([0, 1, 1, 0], [0, 1, -1, -1], abstain=-1, costs=COSTS)
    assert report["cost"].value == near(10 / 4)
    assert "unpriced-answers" in codes(report)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"costs": {0: {0: 0, 1: 1}}}, 'no row for "1"'),
        ({"costs": 1 - np.eye(3)}, "3 rows"),
        ({"costs": COSTS, "multilabel": True}, "costs"),
        ({"metrics": "cost"}, "costs="),
    ],
)
def test_refusals(options, message):
    with pytest.raises(cw.InputError, match=message):
        cw.evaluate(TRUTH, DEAR, **options)


@pytest.mark.parametrize("calibrate", [None, "bias"])
@pytest.mark.parametrize("kind", ["probability", "logit"])
def test_between_two_classes_a_rule_of_costs_is_a_threshold(kind, calibrate):
    scores = logit(RISK) + 1 if kind == "logit" else RISK
    result = cw.evaluate(TRUTH, scores=scores, score_kind=kind, costs=COSTS)
    tuning = result.tune(costs=COSTS, calibrate=calibrate) if calibrate else result.tune()
    rule = reloaded(tuning.rule)
    cheapest = (rule.probabilities(scores) @ COSTS).argmin(axis=1)
    assert (scores >= rule.threshold).tolist() == rule.apply(scores).tolist() == cheapest.tolist()
    assert repr(rule.threshold) in str(tuning)


def test_a_rule_abstains_where_that_is_cheapest():
    rule = reloaded(cw.evaluate(TRUTH, scores=RISK).tune(costs=REFERRING).rule)
    cheapest = np.array([9 * RISK, 1 - RISK, np.full(2000, 0.6)]).argmin(axis=0)
    assert rule.apply(RISK).tolist() == [(0, 1, None)[at] for at in cheapest]
    report = cw.evaluate(TRUTH, scores=RISK, rule=rule, costs=REFERRING)
    assert report["cost"].value == near(
        np.array([[0, 1, 0.6], [9, 0, 0.6]])[TRUTH, cheapest].mean()
    )
    assert "answer_rate" in report.keys()  # noqa: SIM118


def test_what_an_abstaining_rule_writes_reads_back_at_its_cost(command):
    pd.DataFrame(REFERRING).T.to_csv("costs.csv")
    pd.DataFrame({"label": TRUTH, "score": RISK}).to_csv("risk.csv", index=False)
    command.text("tune", "risk.csv", "--costs", "costs.csv", "--save-rule", "rule.json")
    command.text("apply", "risk.csv", "--rule", "rule.json", "--output", "out.csv")
    ruled = cw.evaluate(TRUTH, scores=RISK, rule="rule.json", costs=REFERRING)
    assert cw.evaluate_table("out.csv", costs="costs.csv")["cost"].value == near(
        ruled["cost"].value
    )
