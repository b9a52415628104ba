import numpy as np
import pytest
from scipy import stats
from support import made_up, near

import classwise as cw


def flat(text):
    return " ".join(text.split())


def test_more_cats_cannot_be_settled(command):
    text = flat(command.text("compare", "animals.csv", "animals_more_cats.csv"))
    assert "Unclear: 37 rows cannot settle" in text
    assert "cat 10 6 8 " in text
    assert "Found less often" not in text
    assert "is not ruled out" in text


def test_higher_accuracy_that_hides_two_lost_classes(command):
    text = flat(command.text("compare", "digits_a.csv", "digits_b.csv"))
    assert "Worse: digits_b.csv is worse than digits_a.csv" in text
    assert f"Accuracy rose from {679 / 754:.3f} to {690 / 754:.3f}, which may be noise" in text
    assert '"eight" and "nine" are no longer predicted' in text


def flipped(first, last, rows=500):
    truth = np.arange(rows) % 2
    return cw.evaluate(truth, truth ^ ((np.arange(rows) >= first) & (np.arange(rows) < last)))


def test_verdicts_are_corrected_for_the_number_of_candidates():
    baseline, candidate = flipped(0, 17), flipped(17, 23)
    p = stats.binomtest(6, 23).pvalue
    alone = cw.compare(baseline, candidate)["accuracy"]
    assert (alone.p, alone.verdict) == (near(p), "better")
    several = cw.compare(baseline, {"new": candidate, "same": baseline, "again": baseline})
    among = several.candidates[0]["accuracy"]
    assert (among.p, among.p_adjusted, among.verdict) == (near(p), near(3 * p), "unclear")
    assert str(several).split("verdict\n")[1].startswith("new ")
    with pytest.raises(cw.InputError, match="candidates"):
        several["accuracy"]


def test_a_lower_loss_is_better():
    truth, _, scores = made_up(400, 3)
    sharper = made_up(400, 3, signal=3)[2]
    change = cw.compare(cw.evaluate(truth, scores=scores), cw.evaluate(truth, scores=sharper))
    assert change["log_loss"] < 0
    assert change["log_loss"].verdict == change["fpr", 0].verdict == "better"
    assert change.per_class["recall_verdict"].to_list() == ["better"] * 3


def test_confusions_that_grew():
    truth = list("aaaabb")
    text = cw.compare(*(cw.evaluate(truth, list(x)) for x in ("aaabab", "abbbbb"))).to_text(
        all=True
    )
    assert text.split("Confusions that grew\n")[1].split("\n\n")[0].split()[4:] == [
        "a",
        "b",
        "1",
        "3",
    ]
