"""The rule that is found, against trying every rule."""

import itertools

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, f1_score, matthews_corrcoef
from tuning.models import broken, codes, every_answer, model, precision, recall

import classwise as cw
from classwise._tally.counts.confusion import ClassCounts
from classwise._tuning.goal import Goal, Objective

TRUTH, SCORES = model()
RESULT = cw.evaluate(TRUTH, scores=SCORES)


def tied(seed):
    """Votes of ten trees: many ties, and many zeros."""
    truth, scores = model(200, seed=seed)
    return truth, np.random.default_rng(seed).multinomial(10, scores) / 10


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("make", [lambda seed: model(200, seed=seed), tied], ids=["exact", "tied"])
@pytest.mark.parametrize(("figure", "code", "target"), [(recall, 3, 0.7), (precision, 0, 0.85)])
def test_a_target_is_met_by_breaking_the_fewest_rows(make, seed, figure, code, target):
    truth, scores = make(seed)
    tuning = cw.evaluate(truth, scores=scores).tune(**{figure.__name__: {code: target}})
    answers, possible = tuning.rule.apply(scores), list(every_answer(scores, code))
    enough = [each for each in possible if figure(truth, each, code) >= target]
    assert tuning.reached == bool(enough) == (figure(truth, answers, code) >= target)
    if enough:
        assert broken(truth, scores, answers) == min(broken(truth, scores, e) for e in enough)
    else:
        assert figure(truth, answers, code) == max(figure(truth, e, code) for e in possible)


@pytest.mark.parametrize("make", [model, lambda: tied(0)], ids=["exact", "tied"])
def test_one_class_gets_its_highest_f1(make):
    truth, scores = make()
    rule = cw.evaluate(truth, scores=scores).tune(maximize="f1[3]").rule

    def f1(answers):
        return (
            2 * np.sum((truth == 3) & (answers == 3)) / (np.sum(truth == 3) + np.sum(answers == 3))
        )

    assert f1(rule.apply(scores)) == pytest.approx(max(map(f1, every_answer(scores, 3))))


def test_a_target_limits_what_is_maximized():
    answers = RESULT.tune(maximize="recall[3]", precision={3: 0.8}).rule.apply(SCORES)
    allowed = [each for each in every_answer(SCORES, 3) if precision(TRUTH, each, 3) >= 0.8]
    assert precision(TRUTH, answers, 3) >= 0.8
    assert recall(TRUTH, answers, 3) == max(recall(TRUTH, each, 3) for each in allowed)


@pytest.mark.parametrize(
    ("name", "metric"),
    [
        ("macro_f1", lambda *labels: f1_score(*labels, average="macro")),
        ("balanced_accuracy", balanced_accuracy_score),
        ("mcc", matthews_corrcoef),
    ],
)
def test_maximizing_undoes_a_known_bias(name, metric):
    truth, scores = model(3000, bias=0.02)
    rule = cw.evaluate(truth, scores=scores).tune(maximize=name).rule
    truth, scores = model(20_000, bias=0.02, seed=1)
    best = metric(truth, (scores / np.geomspace(1, 0.02, 4)).argmax(axis=1))
    assert metric(truth, scores.argmax(axis=1)) < best - 0.1
    assert metric(truth, rule.apply(scores)) > best - 0.01


def test_rivals_meet_their_targets_together_with_no_more_harm_than_a_grid_finds():
    answers = RESULT.tune(recall={2: 0.85, 3: 0.85}).rule.apply(SCORES)
    grid = itertools.product(np.geomspace(1, 100, 40), repeat=2)
    tried = ((SCORES * [1, 1, *pair]).argmax(axis=1) for pair in grid)

    def meets(each):
        return min(recall(TRUTH, each, 2), recall(TRUTH, each, 3)) >= 0.85

    assert meets(answers)
    assert broken(TRUTH, SCORES, answers) <= min(
        broken(TRUTH, SCORES, each) for each in tried if meets(each)
    )


def test_targets_of_both_kinds_hold_while_an_average_is_maximized():
    tuning = RESULT.tune(maximize="macro_f1", recall={3: 0.9}, precision={0: 0.85})
    answers = tuning.rule.apply(SCORES)
    assert tuning.reached
    assert recall(TRUTH, answers, 3) >= 0.9
    assert precision(TRUTH, answers, 0) >= 0.85
    only_targets = RESULT.tune(recall={3: 0.9}, precision={0: 0.85}).rule.apply(SCORES)
    assert f1_score(TRUTH, answers, average="macro") > f1_score(
        TRUTH, only_targets, average="macro"
    )


def test_a_target_that_is_already_met_changes_nothing():
    tuning = RESULT.tune(recall={0: 0.5})
    assert tuning.reached
    assert tuning.rule.weights.tolist() == [1, 1, 1, 1]
    assert (tuning.comparison.fixed, tuning.comparison.broken) == (0, 0)
    assert "Already met" in tuning.to_text()


def test_targets_that_exclude_each_other_are_out_of_reach():
    tuning = RESULT.tune(recall={2: 1, 3: 1})
    assert not tuning.reached
    assert "Out of reach" in tuning.to_text()
    before, after = SCORES.argmax(axis=1), tuning.rule.apply(SCORES)
    assert all(recall(TRUTH, after, code) > recall(TRUTH, before, code) for code in (2, 3))


def test_no_weight_wins_a_probability_of_zero():
    scores = [[1, 0], [0.9, 0.1], [0.4, 0.6], [0.3, 0.7], [1, 0]]
    tuning = cw.evaluate([1, 1, 1, 1, 0], scores=scores).tune(recall={1: 1})
    assert not tuning.reached
    assert tuning.rule.apply(scores).tolist() == [0, 1, 1, 1, 0]
    assert "zero-probability" in codes(tuning)


def test_the_tiniest_probabilities_can_be_won():
    scores = [[1, 1e-250], [1, 1e-260], [1, 1e-280], [1, 0]]
    tuning = cw.evaluate([1, 1, 0, 0], scores=scores).tune(recall={1: 1})
    assert tuning.rule.apply(scores).tolist() == [1, 1, 0, 0]


def test_weights_count_towards_a_target_and_their_scale_does_not():
    weight = np.where(SCORES[:, 3] < 0.1, 10.0, 1.0)
    one, other = (
        cw.evaluate(TRUTH, scores=SCORES, weight=weight * scale).tune(recall={3: 0.8})
        for scale in (1, 1e-7 / 3)
    )
    assert recall(TRUTH, RESULT.tune(recall={3: 0.8}).rule.apply(SCORES), 3, weight) < 0.8
    assert recall(TRUTH, one.rule.apply(SCORES), 3, weight) >= 0.8
    assert one.rule == other.rule


@pytest.mark.parametrize("goal", [{"recall": {3: 0.8}}, {"maximize": "macro_f1"}])
def test_a_count_gives_the_rule_of_repeated_rows(goal):
    count = np.random.default_rng(0).integers(0, 5, len(TRUTH))
    counted = cw.evaluate(TRUTH, scores=SCORES, count=count).tune(**goal)
    repeated = cw.evaluate(TRUTH.repeat(count), scores=SCORES.repeat(count, axis=0)).tune(**goal)
    assert counted.rule.weights == pytest.approx(repeated.rule.weights)
    assert counted.comparison.rows == count.sum()


def test_each_point_of_the_trade_off_is_what_its_weight_gives():
    tuning = RESULT.tune(recall={3: 0.8})
    *points, always = tuning.trade_off.iter_rows(named=True)
    assert points[0]["weight"] == 1
    assert [each["weight"] for each in points if each["chosen"]] == [tuning.rule.weights[3]]
    assert (always["recall"], always["others_recall"]) == (1, 0)
    assert always["precision"] == pytest.approx(np.mean(TRUTH == 3))
    for point in points:
        answers = (SCORES * [1, 1, 1, point["weight"]]).argmax(axis=1)
        expected = {
            "recall": recall(TRUTH, answers, 3),
            "precision": precision(TRUTH, answers, 3),
            "others_recall": np.mean([recall(TRUTH, answers, code) for code in range(3)]),
            "accuracy": np.mean(answers == TRUTH),
            "broken": broken(TRUTH, SCORES, answers),
            "fixed": np.sum((SCORES.argmax(axis=1) != TRUTH) & (answers == TRUTH)),
        }
        assert {key: point[key] for key in expected} == pytest.approx(expected)
    assert RESULT.tune(recall={2: 0.8, 3: 0.8}).trade_off is None


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        ({}, "Say what to tune for"),
        ({"recall": 0.9}, "a target for each class"),
        ({"recall": {3: 90}}, "between 0 and 1"),
        ({"precision": {3: float("nan")}}, "between 0 and 1"),
        ({"recall": {7: 0.9}}, 'no class "7"'),
        ({"maximize": "f1"}, "Name a class"),
        ({"maximize": "macro_auc"}, "comes from the scores"),
        ({"maximize": "fpr[1]"}, "better when it is lower"),
        ({"maximize": "quadratic_kappa"}, "costs="),
        ({"maximize": "mcc", "costs": np.eye(4)}, "no other goal"),
        ({"maximize": "mcc", "seed": -1}, "whole number"),
    ],
)
def test_a_goal_that_makes_no_sense_is_refused(goal, message):
    with pytest.raises(cw.InputError, match=message):
        RESULT.tune(**goal)


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (lambda: cw.evaluate(TRUTH, TRUTH), "probability for every class"),
        (lambda: cw.evaluate_matrix(np.eye(4), rows="actual"), "probability for every class"),
        (lambda: cw.evaluate(TRUTH, scores=SCORES * 3), 'score_kind="logit"'),
        (lambda: cw.evaluate(TRUTH, scores=SCORES, keep_rows=False), "needs the rows"),
        (lambda: cw.evaluate(TRUTH % 3, scores=SCORES), "has no rows"),
        (lambda: cw.evaluate(TRUTH, scores=model(classes=3)[1], score_classes=[0, 1, 2]), "column"),
        (lambda: cw.evaluate(TRUTH, scores=SCORES, cluster=0 * TRUTH), "one cluster"),
    ],
)
def test_what_cannot_be_tuned_says_what_is_needed(result, message):
    evaluation = result()
    with pytest.raises(cw.InputError, match=message):
        evaluation.tune(recall={3: 0.9})


def test_folds_are_refused_by_name_and_the_way_out_works():
    result = cw.evaluate_cv(LogisticRegression(), *make_classification(random_state=0), cv=3)
    for folded in (result, cw.evaluate_table(result.predictions, fold="fold")):
        with pytest.raises(cw.InputError, match="leave out fold="):
            folded.tune(recall={1: 0.9})
    assert cw.evaluate_table(result.predictions).tune(recall={1: 0.9}).reached


def test_the_shortfalls_of_mixed_targets_add_up():
    # Two rules on ten rows of each class. The second never answers class 1.
    tp, predicted = np.array([[8.0, 5], [10, 0]]), np.array([[13.0, 7], [20, 0]])
    counts = ClassCounts(tp, np.array([10.0, 10]), predicted, 20)
    targets = [
        ("recall", 0, 0.9),
        ("recall", 1, 0.4),
        ("precision", 1, 0.8),
        ("specificity", 0, 0.6),
    ]
    goal = Goal(tuple(Objective(*each) for each in targets))
    expected = [0.1 + 0 + (0.8 - 5 / 7) + 0.1, 0 + 0.4 + 0.8 + 0.6]
    assert goal.shortfall(counts) == pytest.approx(expected)
