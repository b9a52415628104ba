"""A model that declines to answer."""

import numpy as np
import pytest
from scipy import stats
from support import codes, figures, near, write

import classwise as cw

TRUTH = list("aaaabbbb")
PRED = ["a", "a", "b", "?", "b", "?", "?", "?"]


def test_it_is_a_miss_and_no_class():
    result = cw.evaluate(TRUTH, PRED, abstain="?")
    assert result.classes == ("a", "b")
    assert [result[x].value for x in ("accuracy", "answer_rate", "answered_accuracy")] == near(
        [3 / 8, 4 / 8, 3 / 4]
    )
    assert [result["answer_rate", x].value for x in "ab"] == near([3 / 4, 1 / 4])
    assert [result[f"answered_accuracy[{x}]"].value for x in "ab"] == near([2 / 3, 1])
    assert codes(result)["least-answered"] == ["b"]
    assert "missing-answers" not in codes(result)


def test_intervals_and_tests_are_those_of_proportions():
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 3, 400)
    guess = np.where(rng.random(400) < 0.7, truth, (truth + 1) % 3)
    old, new = (np.where(rng.random(400) < share, -1, guess) for share in (0.2, 0.3))
    result = cw.evaluate(truth, old, abstain=-1)
    own = truth == 1
    for key, hits, rows in (
        ("answer_rate", old >= 0, truth >= 0),
        ("answered_accuracy", old == truth, old >= 0),
        ("answered_accuracy[1]", own & (old == 1), own & (old >= 0)),
    ):
        wilson = stats.binomtest(hits.sum(), rows.sum()).proportion_ci(method="wilson")
        assert (result[key].low, result[key].high) == near(tuple(wilson))
    change = cw.compare(result, cw.evaluate(truth, new, abstain=-1))
    lost, gained = ((old >= 0) & (new < 0)).sum(), ((old < 0) & (new >= 0)).sum()
    assert change["answer_rate"].p == near(stats.binomtest(lost, lost + gained).pvalue)
    assert change["answered_accuracy"].verdict == "unclear"


def test_the_two_figures_stay_together(tmp_path):
    result = cw.evaluate(TRUTH, PRED, abstain="?", metrics="answered_accuracy")
    for text in (str(result), result.to_text(brief=True)):
        assert "Answer rate 0.500" in text
        assert "Answered accuracy 0.750" in text
    for each in (result, cw.compare(cw.evaluate(TRUTH, TRUTH), result)):
        for suffix in ("html", "csv", "json"):
            each.save(tmp_path / f"r.{suffix}")
        assert cw.load(tmp_path / "r.json").to_dict() == each.to_dict()
    assert not result.check("answer_rate[*]>=0.5").passed


def test_a_tally_equals_the_whole():
    tally = cw.Tally(abstain="?")
    for part in (slice(3), slice(3, 5), slice(5, 8)):
        tally.update(TRUTH[part], PRED[part])
    whole = cw.evaluate(TRUTH, PRED, abstain="?")
    assert figures(tally.result().to_dict()) == near(figures(whole.to_dict()))


def test_it_meets_the_other_options(command):
    rows = "a,a,0.9,3\na,Unsure,,2\nb,idk,0.2,1\nb,a,0.6,1\nb,b,0.7,3\nx,unsure,0.1,9\n"
    file = write("answers.csv", "gold,pred,confidence,n\n" + rows)
    options = "--abstain unsure --rename-pred idk=unsure --ignore x --count n --classes b,a"
    report = command.json("report", file, *options.split())
    assert report["classes"] == ["b", "a"]
    assert report["overall"]["answer_rate"]["value"] == near(7 / 10)
    assert report["overall"]["answered_accuracy"]["value"] == near(6 / 7)
    write(file, "gold,pred\na,unsure\nb,\n")
    assert "row 2" in command.refusal("report", file, "--abstain", "unsure")


@pytest.mark.parametrize("options", [{"truth": PRED}, {"truth": TRUTH, "classes": list("ab?")}])
def test_it_cannot_be_a_class(options):
    with pytest.raises(cw.InputError, match="no class"):
        cw.evaluate(pred=PRED, abstain="?", **options)


def test_a_label_that_no_row_has_is_pointed_out():
    assert "unused-option" in codes(cw.evaluate(TRUTH, PRED, abstain="unsure"))


def test_a_square_matrix_has_a_row_for_it_that_is_no_class():
    counts = {"a": {"a": 3, "?": 1}, "b": {"b": 2, "?": 2}, "?": {"a": 0}}
    result = cw.evaluate_matrix(counts, rows="actual", abstain="?")
    assert (result.classes, result["answer_rate"].value) == (("a", "b"), 5 / 8)


def lone_score():
    """A calibrated chance of fraud, which is not the later class in the alphabet."""
    rng = np.random.default_rng(0)
    risk = rng.beta(0.5, 0.5, 2000)
    return np.where(rng.random(2000) < risk, "fraud", "ok"), risk


def test_a_withheld_answer_keeps_its_place_in_the_calibration():
    truth, risk = lone_score()
    given = {"pred": np.where(risk > 0.5, "fraud", "ok"), "confidence": np.maximum(risk, 1 - risk)}
    plain = cw.evaluate(truth, **given)
    ruled = cw.evaluate(truth, **given, rule=plain.tune(answered_accuracy=0.95).rule)
    assert ruled["answer_rate"].value < 0.7
    assert ruled["ece"].value == pytest.approx(plain["ece"].value)
    assert "overconfident" not in [each.code for each in ruled.findings]


def test_a_lone_score_under_any_name_belongs_to_the_class_that_it_was_tuned_for():
    truth, risk = lone_score()
    rule = cw.evaluate(truth, scores=risk, positive="fraud").tune(answered_accuracy=0.9).rule
    is_answered = np.maximum(risk, 1 - risk) >= rule.to_dict()["abstain_below"]
    expected = ((truth == "fraud") == (risk > 0.5))[is_answered].mean()
    table = cw.evaluate_table({"label": truth, "other": risk}, scores="other", rule=rule)
    for report in (cw.evaluate(truth, scores=risk, rule=rule), table):
        assert report["answered_accuracy"].value == pytest.approx(expected)
