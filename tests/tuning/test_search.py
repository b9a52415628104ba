"""The search's short cuts on large inputs give what plain arithmetic gives."""

from functools import partial

import numpy as np
import pytest
from sklearn.metrics import (
    balanced_accuracy_score,
    cohen_kappa_score,
    f1_score,
    matthews_corrcoef,
    precision_score,
)
from tuning.models import broken, model, precision, recall

import classwise as cw
from classwise._tuning import joint_search, search
from classwise._tuning.folds import Folds
from classwise._tuning.goal import Objective
from classwise._tuning.line_search import TopTwo
from classwise._tuning.sample import draw


def training_rows(truth, scores, **options):
    """Four folds of five, and their places among the rows."""
    predictions = cw.evaluate(truth, scores=scores, **options)._result.predictions
    sample = draw(predictions, Folds.of(predictions, 0))
    return sample[sample.fold > 0], sample.fold > 0


@pytest.mark.parametrize("decimals", [2, 15])
def test_a_nearby_part_of_a_line_counts_every_row_after_any_moves(decimals):
    truth, scores = model(1500, 6)
    scores, random = scores.round(decimals), np.random.default_rng(0)
    weight = random.lognormal(size=len(truth))
    sample, kept = training_rows(truth, scores, weight=weight, score_kind="probability")
    truth, scores, weight = truth[kept], scores[kept], weight[kept]
    top_two = TopTwo(sample, np.zeros(6))
    for column in random.integers(0, 6, 30):
        line, lifts = top_two.nearby(column, 32), top_two.log_weights
        assert len(line.margins) < len(truth) / 4
        outcomes = line.at(line.worth_trying())
        for step, lifts[column] in enumerate(outcomes.log_weights):
            answers = (scores * np.exp(lifts)).argmax(axis=1)
            is_right, was_right = answers == truth, scores.argmax(axis=1) == truth
            counts = np.bincount(answers, weight, 6), np.bincount(answers, weight * is_right, 6)
            np.testing.assert_allclose(outcomes.counts.predicted[step], counts[0])
            np.testing.assert_allclose(outcomes.counts.tp[step], counts[1])
            broken = weight @ (was_right & ~is_right)
            assert outcomes.broken[step] == pytest.approx(broken, abs=1e-9)
        top_two.move(column, random.normal(scale=0.3))


@pytest.mark.parametrize("metric", ["recall", "precision"])
def test_targets_on_many_rows_are_met_as_cheaply_as_by_whole_lines(metric, monkeypatch):
    truth, scores = model(3000, 6, bias=0.02)
    monkeypatch.setattr(search, "_LEAST_NEARBY", 32)
    lost = []
    for few_rows in (0, len(truth)):
        monkeypatch.setattr(search, "_FEW_ROWS", few_rows)
        tuning = cw.evaluate(truth, scores=scores).tune(**{metric: {0: 0.7, 3: 0.7, 5: 0.7}})
        answers = tuning.rule.apply(scores)
        share = {"recall": recall, "precision": precision}[metric]
        assert min(share(truth, answers, code) for code in (0, 3, 5)) >= 0.7
        lost.append(broken(truth, scores, answers))
    assert lost[0] <= 1.02 * lost[1]


def first_round(sample, metric, log_weights):
    near = joint_search._Shortlist(sample, log_weights, 1 / 8)
    return near, joint_search._Round(near, Objective(metric), log_weights)


@pytest.mark.parametrize("classes", [6, 30])
@pytest.mark.parametrize("decimals", [2, 15])
def test_a_shortlist_counts_every_row_as_one_weight_moves_within_reach(classes, decimals):
    truth, scores = model(3000, classes)
    scores, random = scores.round(decimals), np.random.default_rng(0)
    weight, start = random.lognormal(size=len(truth)), random.normal(0, 0.3, classes)
    sample, kept = training_rows(truth, scores, weight=weight, score_kind="probability")
    truth, scores, weight = truth[kept], scores[kept], weight[kept]
    near, _ = first_round(sample, "accuracy", start)
    assert len(near.logs) < scores.size / 2
    for column in range(classes):
        moved = start.copy()
        moved[column] += random.uniform(-1, 1) * near.reach[column]
        counts = near.counts(joint_search._Round(near, Objective("accuracy"), moved).first)
        answers = (scores * np.exp(moved)).argmax(axis=1)
        hits = weight * (answers == truth)
        np.testing.assert_allclose(counts.predicted, np.bincount(answers, weight, classes))
        np.testing.assert_allclose(counts.tp, np.bincount(answers, hits, classes))


@pytest.mark.parametrize(
    ("metric", "peer", "error"),
    [
        ("balanced_accuracy", balanced_accuracy_score, 1e-9),
        ("kappa", cohen_kappa_score, 1e-9),
        ("mcc", matthews_corrcoef, 1e-4),
        ("macro_f1", partial(f1_score, average="macro"), 3e-4),
    ],
)
def test_the_gains_of_a_round_are_near_the_true_ones(metric, peer, error):
    truth, scores = model(4000, 8, bias=0.3)
    sample, kept = training_rows(truth, scores)
    truth, scores = truth[kept], scores[kept]
    near, now = first_round(sample, metric, np.zeros(8))
    for turns, sign in ((now._falling(), -1), (now._rising(), 1)):
        gains = now._along(turns, sign)[0]
        for column in (0, 7):
            weights = np.where(np.arange(8) == column, np.exp(sign * near.reach[column]), 1)
            after, before = (peer(truth, (scores * x).argmax(axis=1)) for x in (weights, 1))
            assert gains[-1, column] == pytest.approx(after - before, abs=error)


def test_scores_that_very_many_rows_share_are_not_shortlisted():
    truth, scores = model(8000, 100)
    smoothed = np.where(scores == scores.max(axis=1, keepdims=True), 0.901, 0.001)
    near, _ = first_round(training_rows(truth, smoothed)[0], "macro_f1", np.zeros(100))
    assert len(near.logs) < smoothed.size / 20


@pytest.mark.parametrize(("classes", "skill"), [(5, 1.5), (20, 2.5)])
def test_moving_all_weights_at_once_does_as_well_as_one_at_a_time(classes, skill, monkeypatch):
    truth, scores = model(2000, classes, bias=0.02, skill=skill)
    new_truth, new_scores = model(20_000, classes, bias=0.02, skill=skill, seed=1)

    def on_new_rows(answers):
        return f1_score(new_truth, answers, average="macro")

    def tuned():
        rule = cw.evaluate(truth, scores=scores).tune(maximize="macro_f1").rule
        return on_new_rows(rule.apply(new_scores))

    monkeypatch.setattr(search, "_FEW_ROWS", 0)
    plain, at_once = on_new_rows(new_scores.argmax(axis=1)), tuned()
    monkeypatch.setattr(search, "_FEW_ROWS", len(truth))
    monkeypatch.setattr(search, "_FEW_CLASSES", classes)
    assert at_once - plain > 0.9 * (tuned() - plain) > 0


@pytest.mark.parametrize("is_weighted", [False, True])
def test_starting_from_a_few_rows_comes_near_the_weights_that_undo_the_bias(
    is_weighted, monkeypatch
):
    monkeypatch.setattr(joint_search, "_MANY_A_CLASS", 1000)
    monkeypatch.setattr(joint_search, "_FEW_A_CLASS", 500)
    truth, scores = model(20_000, 5, bias=0.002)
    weight = np.random.default_rng(0).lognormal(0, 0.5, len(truth)) if is_weighted else None
    rule = cw.evaluate(truth, scores=scores, weight=weight).tune(maximize="macro_f1").rule
    # The classes are alike but for the bias, so no weights do better in the long run.
    answers = rule.apply(scores), (scores / np.geomspace(1, 0.002, 5)).argmax(axis=1)
    tuned, best = (f1_score(truth, x, average="macro", sample_weight=weight) for x in answers)
    assert tuned > best - 0.003


@pytest.mark.parametrize("decimals", [1, 15])
def test_the_leaders_after_any_moves_are_those_of_a_fresh_ranking(decimals):
    truth, scores = model(1000, 12)
    sample, _ = training_rows(truth, scores.round(decimals), score_kind="probability")
    top_two, random = TopTwo(sample, np.zeros(12)), np.random.default_rng(0)
    for column in random.integers(0, 12, 150):
        # Whole powers of two make ties between rounded scores.
        top_two.move(column, np.log(2) * random.integers(-3, 4))
        lifted = sample.logs + np.append(top_two.log_weights, 0)
        assert (top_two._first == lifted.argmax(axis=1)).all()
        lifted[:, column] = -np.inf
        assert (top_two.line(column).rival == sample.codes[lifted.argmax(axis=1)]).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("metric", ["macro_f1", "weighted_precision", "macro_npv", "gmean", "mcc"])
def test_moving_at_once_copes_with_zeros_missing_scores_and_absent_classes(metric, monkeypatch):
    monkeypatch.setattr(search, "_FEW_ROWS", 0)
    truth, scores = model(600, 5, bias=0.02)
    scores = scores.round(2)
    scores[:30], scores[30:, 0], truth[truth == 0] = np.nan, 0, 1
    result = cw.evaluate(
        truth, scores=scores, missing="wrong", score_kind="probability", score_classes=range(5)
    )
    (aim,) = result.tune(maximize=metric).to_dict()["aims"]
    assert aim["tuned"] > result[metric].value


def test_a_mean_of_precisions_comes_near_the_exact_search(monkeypatch):
    truth, scores = model(6000, 20, bias=1, skill=1.8)

    def tuned():
        rule = cw.evaluate(truth, scores=scores).tune(maximize="macro_precision").rule
        return precision_score(truth, rule.apply(scores), average="macro", zero_division=0)

    jointly = tuned()
    monkeypatch.setattr(search, "_FEW_ROWS", 6000)
    monkeypatch.setattr(search, "_FEW_CLASSES", 20)
    assert jointly > tuned() - 0.04


def test_floors_far_out_of_reach_are_given_up_early_and_still_brought_nearer(monkeypatch):
    truth, scores = model(2000, 30, bias=0.01, skill=1)
    moves, move = [], search._move
    monkeypatch.setattr(search, "_move", lambda *x, **y: moves.append(1) or move(*x, **y))
    tuning = cw.evaluate(truth, scores=scores).tune(recall=dict.fromkeys(range(30), 0.9))
    before, after = (
        balanced_accuracy_score(truth, x)
        for x in (scores.argmax(axis=1), tuning.rule.apply(scores))
    )
    assert not tuning.reached
    assert after > before
    # Each of the six fits would otherwise bid for this many rounds.
    assert len(moves) < 6 * 30 * search._PATIENCE
