"""Applying, saving and loading rules and tunings, from Python and from the command."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from tuning.models import model

import classwise as cw

TRUTH, SCORES = model(classes=3)
NAMES = np.array(["dog", "cat", "wolf"])
RESULT = cw.evaluate(NAMES[TRUTH], scores=SCORES, score_classes=NAMES)
RULE = RESULT.tune(recall={"wolf": 0.9}).rule
ANSWERS = NAMES[(SCORES * RULE.weights).argmax(axis=1)].tolist()
NINES = "tune", "digits_b.csv", "--recall", "nine=0.8"


def test_columns_are_matched_by_name_or_else_taken_in_the_order_tuned_on():
    assert RULE.classes == tuple(NAMES)
    assert RULE.apply(SCORES).tolist() == ANSWERS
    assert RULE.apply(SCORES[:, ::-1], classes=NAMES[::-1]).tolist() == ANSWERS
    named = pd.DataFrame(SCORES, columns=NAMES).add_prefix("p_")
    assert RULE.apply(named.iloc[:, [2, 0, 1]]).tolist() == ANSWERS
    assert RULE.apply(SCORES[:0]).tolist() == []


def test_logits_and_log_probabilities_give_the_same_answers():
    logits = np.log(SCORES) + 7
    assert RULE.apply(np.log(SCORES)).tolist() == ANSWERS
    assert RULE.apply(logits, score_kind="logit").tolist() == ANSWERS
    result = cw.evaluate(NAMES[TRUTH], scores=logits, score_classes=NAMES, score_kind="logit")
    assert result.tune(recall={"wolf": 0.9}).rule.apply(logits).tolist() == ANSWERS


def test_two_classes_take_a_single_column():
    truth, scores = model(classes=2)
    rule = cw.evaluate(truth, scores=scores[:, 1]).tune(recall={1: 0.95}).rule
    expected = (scores[:, 1] > 1 / (1 + rule.weights[1])).tolist()
    assert np.mean(np.array(expected)[truth == 1]) >= 0.95
    assert rule.apply(scores[:, 1]).tolist() == rule.apply(scores).tolist() == expected
    assert rule.apply(scores[:, 0], classes=0).tolist() == expected
    assert rule.apply(pd.Series(scores[:, 0], name="p_0")).tolist() == expected


@pytest.mark.parametrize(
    ("scores", "options", "message"),
    [
        (SCORES[:, :2], {}, "rows of 3 scores"),
        (SCORES[0], {}, "list within a list"),
        (SCORES * 2, {}, "score_kind"),
        (-SCORES, {"score_kind": "probability"}, "cannot be probabilities"),
        ([[0.5, 0.5, 0], [0.5, np.nan, 0.5]], {}, "row 2"),
        (SCORES, {"classes": ["dog", "cat", "fox"]}, 'nothing of "fox", and .* for "wolf"'),
        (SCORES, {"classes": ["dog", "cat", "wolf", "cat"]}, "a class has two"),
    ],
)
def test_scores_that_do_not_fit_are_refused(scores, options, message):
    with pytest.raises(cw.InputError, match=message):
        RULE.apply(scores, **options)


@pytest.mark.parametrize("labels", [[10, 2, 3], ["1", "b", "c"], [0.5, 1.5, 2.5]])
def test_a_saved_rule_answers_with_the_same_labels(labels, tmp_path):
    result = cw.evaluate(np.array(labels)[TRUTH], scores=SCORES, score_classes=labels)
    rule = result.tune(maximize="macro_f1").rule
    rule.save(tmp_path / "rule.json")
    loaded = cw.load(tmp_path / "rule.json")
    assert loaded == rule == pickle.loads(pickle.dumps(rule))
    assert loaded.apply(np.eye(3)).tolist() == labels


@pytest.mark.parametrize(
    "change",
    [
        {"weights": [1, 2]},
        {"weights": [1, -1, 1]},
        {"weights": [1, None, 1]},
        {"classes": ["dog", "dog", "cat"]},
        {"costs": [1, 2, 3]},
        {"score_kind": "odds"},
    ],
)
def test_a_damaged_rule_is_refused(change, tmp_path):
    (tmp_path / "rule.json").write_text(json.dumps(RULE.to_dict() | change))
    with pytest.raises(cw.InputError, match="not a whole rule"):
        cw.load(tmp_path / "rule.json")


def test_a_rule_replaces_predictions_however_poor():
    table = pd.DataFrame(SCORES, columns=NAMES).add_prefix("p_").assign(label=NAMES[TRUTH])
    poor = [None, "no idea", *NAMES[TRUTH[2:]]]
    expected = cw.evaluate(NAMES[TRUTH], ANSWERS).matrix.tolist()
    for result in (
        cw.evaluate_table(table.iloc[:, ::-1], rule=RULE),
        cw.evaluate_table(table.assign(pred=poor), rule=RULE),
        cw.evaluate(table.label, poor, scores=SCORES, score_classes=NAMES, rule=RULE),
    ):
        assert result.matrix.tolist() == expected
        assert len(result.errors()) == np.sum(NAMES[TRUTH] != ANSWERS)


@pytest.mark.parametrize(
    "goal",
    [
        {"recall": {"wolf": 0.9}},
        {"recall": {"wolf": 1, "cat": 1}},
        {"maximize": "f2[wolf]", "precision": {"wolf": 0.7}},
        {"costs": 1 - np.eye(3) * [1, 2, 3]},
    ],
)
def test_a_loaded_tuning_prints_and_saves_like_a_fresh_one(goal, tmp_path):
    weight = 1 + np.arange(len(TRUTH)) % 3
    result = cw.evaluate(NAMES[TRUTH], scores=SCORES, score_classes=NAMES, weight=weight)
    fresh = result.tune(**goal)
    fresh.save(tmp_path / "tuning.json")
    for copy in (cw.load(tmp_path / "tuning.json"), pickle.loads(pickle.dumps(fresh))):
        assert copy.to_text() == fresh.to_text()
        assert copy.to_markdown(all=True) == fresh.to_markdown(all=True)
        assert copy.to_dict() == fresh.to_dict()
        assert (copy.reached, copy.rule, copy.findings) == (
            fresh.reached,
            fresh.rule,
            fresh.findings,
        )
        copy.save(tmp_path / "tuning.html")
        # The page quotes class names, and the document's goal does not.
        page = (tmp_path / "tuning.html").read_text().replace("&#34;", "")
        assert fresh.to_dict()["goal"][1:] in page


def test_the_command_saves_a_rule_that_other_commands_and_plain_numpy_can_use(command):
    text = command.text(*NINES, "--save-rule", "rule.json", "--output", "tuning.json")
    assert "Reached" in text.split("\n\n")[1]
    assert max(map(len, text.splitlines())) <= 80
    rule, table = json.loads(Path("rule.json").read_text()), pd.read_csv("digits_b.csv")
    scores = table[["p_" + name for name in rule["classes"]]].to_numpy()
    answers = np.array(rule["classes"])[(scores * rule["weights"]).argmax(axis=1)]
    assert np.mean(answers[table.label == "nine"] == "nine") >= 0.8
    for file in ("rule.json", "tuning.json"):
        report = command.json("report", "digits_b.csv", "--rule", file)
        assert report["overall"]["accuracy"]["value"] == np.mean(answers == table.label)
    (change,) = command.json("compare", *["digits_b.csv"] * 2, "--rule", "rule.json")["comparisons"]
    assert change["broken"] == np.sum((table.pred == table.label) & (answers != table.label))


def test_a_target_out_of_reach_exits_1_with_the_best_rule(command):
    goal = "--recall", "nine=1", "--precision", "nine=1"
    tuning = command.json("tune", "digits_b.csv", *goal, "--save-rule", "rule.json", status=1)
    assert tuning["reached"] is False
    assert json.loads(Path("rule.json").read_text()) == tuning["rule"]


def test_a_rule_is_never_saved_over_an_input(command):
    names = [name[2:] for name in pd.read_csv("digits_b.csv").filter(like="p_")]
    pd.DataFrame(1 - np.eye(10), names, names).to_csv("costs.csv")
    for file in ("digits_b.csv", "costs.csv"):
        arguments = "tune", "digits_b.csv", "--costs", "costs.csv", "--save-rule", file
        assert "is an input" in command.refusal(*arguments)
        with pytest.raises(cw.InputError, match="is an input"):
            cw.evaluate_table("digits_b.csv").tune(costs="costs.csv").rule.save(file)


def test_the_command_refuses_what_a_rule_cannot_work_on(command):
    command(*NINES, "--save-rule", "rule.json")
    command("report", "digits_b.csv", "--output", "report.json")
    assert "cat=0.9" in command.refusal("tune", "digits_b.csv", "--recall", "0.9")
    assert "--scores" in command.refusal("report", "animals.csv", "--rule", "rule.json")
    assert "report.json" in command.refusal("report", "digits_b.csv", "--rule", "report.json")
    assert "Cannot read" in command.refusal("report", "digits_b.csv", "--rule", "absent.json")


def test_a_rules_file_is_read_once_and_stays_safe_from_saving(command, monkeypatch):
    from classwise._api import rule

    RULE.save("rule.json")
    table = pd.DataFrame(SCORES, columns=NAMES).add_prefix("p_").assign(label=NAMES[TRUTH])
    table.to_csv("t.csv", index=False)
    reads, read = [], rule.stored_document
    monkeypatch.setattr(rule, "stored_document", lambda path: reads.append(path) or read(path))
    results = [
        cw.evaluate(NAMES[TRUTH], scores=SCORES, score_classes=NAMES, rule="rule.json"),
        cw.evaluate_table("t.csv", rule="rule.json"),
        cw.evaluate_runs([table, table], rule="rule.json"),
    ]
    assert len(reads) == 3
    command("compare", "t.csv", "t.csv", "--rule", "rule.json")
    assert len(reads) == 4
    for each in results:
        assert each["accuracy"].value == pytest.approx(np.mean(NAMES[TRUTH] == ANSWERS))
        with pytest.raises(cw.InputError, match=r"rule\.json"):
            each.save("rule.json")


def voted(columns):
    """Votes of four trees. At two votes each, 20 rows are of class 1 and 12 of class 0."""
    truth = np.repeat([0, 1, 0, 1, 0, 1], [60, 5, 12, 20, 5, 60])
    shares = np.repeat([0.25, 0.5, 0.75], [65, 32, 65])
    return cw.evaluate(truth, scores=shares if columns == 1 else np.c_[1 - shares, shares])


@pytest.mark.parametrize("columns", [1, 2])
def test_a_tie_at_even_odds_stays_with_the_first_column_until_a_goal_needs_it(columns):
    kept = voted(columns).tune(recall={1: 0.5})
    assert 0.5 < kept.rule.threshold <= 0.75
    assert (kept.comparison.fixed, kept.comparison.broken) == (0, 0)

    won = voted(columns).tune(recall={1: 0.9})
    assert 0.25 < won.rule.threshold < 0.5
    assert "Already met" not in str(won)
    trade = won.to_dict()["trade_off"]
    today, chosen = (trade["points"][trade[key]] for key in ("today", "chosen"))
    assert (today["recall"], today["fixed"], today["broken"]) == (pytest.approx(60 / 85), 0, 0)
    assert (chosen["fixed"], chosen["broken"]) == (20, 12)


def test_the_first_column_already_has_the_ties():
    tuning = voted(2).tune(recall={0: 0.9})
    assert tuning.rule.threshold == 0.5
    assert (tuning.comparison.fixed, tuning.comparison.broken) == (0, 0)


def test_the_trade_off_says_today_only_of_the_models_own_answers():
    shares = np.linspace(0, 1, 200)
    truth = np.random.default_rng(0).random(200) < shares
    for threshold, start, other in ((None, "today", "top score"), (0.8, "top score", "today")):
        tuning = cw.evaluate(truth, scores=shares, threshold=threshold).tune(recall={True: 0.95})
        table = str(tuning).partition("The trade-off")[2].partition("always")[0]
        assert f"\n{start} " in table
        assert other not in table
