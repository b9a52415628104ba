"""The search's short cuts on large inputs give what plain arithmetic gives."""

import numpy as np
import pytest
from sklearn.metrics import f1_score
from tuning.models import model

import classwise as cw
from classwise._tuning import class_means, search
from classwise._tuning.folds import Folds
from classwise._tuning.goal import Objective
from classwise._tuning.line_search import TopTwo
from classwise._tuning.sample import draw


def training_rows(truth, scores, **options):
    """Four folds of five, and their places among the rows."""
    predictions = cw.evaluate(truth, scores=scores, **options)._result.predictions
    sample = draw(predictions, Folds.of(predictions, 0))
    return sample[sample.fold > 0], sample.fold > 0


@pytest.mark.parametrize("has_ties", [False, True])
def test_a_bracket_counts_every_row_after_any_moves(has_ties):
    truth, scores = model(1500, 6)
    scores = scores.round(2) if has_ties else scores
    random = np.random.default_rng(0)
    weight = random.lognormal(size=len(truth))
    sample, kept = training_rows(truth, scores, weight=weight, score_kind="probability")
    truth, scores, weight = truth[kept], scores[kept], weight[kept]
    top_two = TopTwo(sample, np.zeros(6))
    for column in random.integers(0, 6, 40):
        line, lifts = top_two.bracket(column, 10, 10), top_two.log_weights
        outcomes = line.at(line.worth_trying())
        for step, lifts[column] in enumerate(outcomes.log_weights):
            answers = (scores * np.exp(lifts)).argmax(axis=1)
            is_right, was_right = answers == truth, scores.argmax(axis=1) == truth
            counts = np.bincount(answers, weight, 6), np.bincount(answers, weight * is_right, 6)
            np.testing.assert_allclose(outcomes.counts.predicted[step], counts[0])
            np.testing.assert_allclose(outcomes.counts.tp[step], counts[1])
            assert outcomes.broken[step] == pytest.approx(
                weight @ (was_right & ~is_right), abs=1e-9
            )
        if not has_ties:
            lifts[column] = 0
            is_won = (scores * np.exp(lifts)).argmax(axis=1) == column
            assert line.bracket.at_plain == pytest.approx(weight @ is_won)
        top_two.move(column, random.normal(scale=0.3))


def test_the_gains_of_a_mean_over_many_classes_are_near_the_true_ones():
    truth, scores = model(3000, 60, skill=2.5)
    sample, kept = training_rows(truth, scores)
    truth, scores = truth[kept], scores[kept]
    line = TopTwo(sample, np.zeros(60)).bracket(50, 8, 8)
    gains = class_means.ClassMean.of(sample, Objective("macro_f1")).along(line).mean

    def macro_f1(log_weight):
        weights = np.where(np.arange(60) == 50, np.exp(log_weight), 1)
        return f1_score(truth, (scores * weights).argmax(axis=1), average="macro")

    ends = line.margins.min() - 1e-9, line.margins.max() + 1e-9
    assert gains[[0, -1]] == pytest.approx([macro_f1(end) - macro_f1(0) for end in ends], rel=0.1)


@pytest.mark.parametrize(("classes", "skill"), [(5, 1.5), (50, 2.5)])
def test_searching_nearby_does_as_well_as_searching_everywhere(classes, skill, monkeypatch):
    truth, scores = model(2000, classes, bias=0.02, skill=skill)
    new_truth, new_scores = model(20_000, classes, bias=0.02, skill=skill, seed=1)

    def on_new_rows(answers):
        return f1_score(new_truth, answers, average="macro")

    def tuned():
        rule = cw.evaluate(truth, scores=scores).tune(maximize="macro_f1").rule
        return on_new_rows(rule.apply(new_scores))

    monkeypatch.setattr(search, "_FEW_ROWS", 0)
    plain, nearby = on_new_rows(new_scores.argmax(axis=1)), tuned()
    monkeypatch.setattr(search, "_FEW_ROWS", len(truth))
    assert nearby - plain > 0.9 * (tuned() - plain) > 0


@pytest.mark.parametrize("is_weighted", [False, True])
def test_starting_from_a_few_rows_comes_near_the_weights_that_undo_the_bias(
    is_weighted, monkeypatch
):
    monkeypatch.setattr(search, "_MANY_A_CLASS", 1000)
    monkeypatch.setattr(search, "_FEW_A_CLASS", 500)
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
        assert (top_two.answers == lifted.argmax(axis=1)).all()
        lifted[:, column] = -np.inf
        assert (top_two.line(column).rival == sample.codes[lifted.argmax(axis=1)]).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("metric", ["macro_f1", "weighted_precision", "gmean", "mcc"])
def test_searching_nearby_copes_with_zeros_missing_scores_and_absent_classes(metric, monkeypatch):
    monkeypatch.setattr(search, "_FEW_ROWS", 0)
    monkeypatch.setattr(class_means, "_MANY_CLASSES", 2)
    truth, scores = model(600, 5, bias=0.02)
    scores = scores.round(2)
    scores[:30], scores[30:, 0], truth[truth == 0] = np.nan, 0, 1
    result = cw.evaluate(
        truth, scores=scores, missing="wrong", score_kind="probability", score_classes=range(5)
    )
    (aim,) = result.tune(maximize=metric).to_dict()["aims"]
    assert aim["tuned"] > result[metric].value
