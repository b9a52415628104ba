"""Between two classes, names, headlines and verdicts are about the positive one."""

import re

import numpy as np
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import classwise as cw

RNG = np.random.default_rng(0)
RISK = 1 / (1 + np.exp(-RNG.normal(-1.5, 1.5, 1500)))
TRUTH = (RNG.random(1500) < RISK).astype(int)
RECALL = metrics.recall_score(TRUTH, RISK >= 0.5)


def spelt(flags, names=("stay", "churn")):
    return np.array(names)[np.asarray(flags, int)]


def churn(threshold, **options):
    return cw.evaluate(spelt(TRUTH), scores=RISK, positive="churn", threshold=threshold, **options)


@pytest.mark.parametrize("names", [(0, 1), (False, True), ("No", "Yes"), (-1, 1)])
def test_usual_labels_imply_the_positive_class(names):
    result = cw.evaluate(spelt(TRUTH, names), spelt(RISK >= 0.5, names))
    assert result["recall"].value == pytest.approx(RECALL)


def test_a_lone_score_implies_it_also_once_saved(tmp_path):
    live = cw.evaluate(spelt(TRUTH, ("b", "a")), scores=RISK, score_classes=["a"])
    live.save(tmp_path / "r.json")
    for result in (live, cw.load(tmp_path / "r.json")):
        expected = metrics.average_precision_score(TRUTH, RISK)
        assert result["average_precision"].value == pytest.approx(expected)


@pytest.mark.parametrize("labels", [["cat", "dog"], [0, 1, 2], [1, 2]])
def test_no_class_is_guessed(labels):
    result = cw.evaluate(labels, labels)
    assert "recall" not in result
    with pytest.raises(cw.InputError, match="Name a class"):
        result.check("recall>=0.5")


def test_a_bare_name_works_wherever_a_figure_is_named():
    old, new = churn(0.5), churn(0.2)
    gain = metrics.recall_score(TRUTH, RISK >= 0.2) - RECALL
    assert "auc" in old
    assert cw.compare(old, new)["recall"].value == pytest.approx(gain)
    assert [x.check("recall>=0.6").passed for x in (old, new)] == [False, True]
    assert not cw.compare(new, old).check(max_drop={"recall": gain - 0.01}).passed
    assert cw.rank({"old": old, "new": new}, "recall").metric == "recall[churn]"
    assert old.slices({"x": np.arange(1500) % 2}, "recall").metric == "recall[churn]"
    assert old.tune(maximize="f1").rule.threshold == old.tune(maximize="f1[churn]").rule.threshold


def test_a_scorer_takes_a_bare_name():
    features, labels = RISK[:, None], spelt(TRUTH)
    model = LogisticRegression().fit(features, labels)
    expected = metrics.recall_score(labels, model.predict(features), pos_label="churn")
    assert cw.scorer("recall", positive="churn")(model, features, labels) == pytest.approx(expected)
    with pytest.raises(cw.InputError, match="Name a class"):
        cw.scorer("average_precision")(model, features, labels)


def test_figures_do_arithmetic():
    result = cw.evaluate([1, 2, 3, 3], [1, 2, 3, 1])
    share = result["accuracy"]
    change = cw.compare(result, cw.evaluate([1, 2, 3, 3], [1, 2, 3, 3]))["accuracy"]
    found = [100 * share, 1 - share, share + change, share / change, -change, share**2, abs(change)]
    assert found == [75, 0.25, 1, 3, -0.25, 0.5625, 0.25]
    assert {type(each) for each in found} == {float}
    assert np.mean([share, change]) == 0.5
    assert np.array([share, change]).dtype == float
    assert np.sqrt(change) == 0.5
    assert (share * np.array([4, 8])).tolist() == (np.array([4, 8]) * share).tolist() == [3, 6]


def test_a_trade_is_mixed_and_leads_with_the_gain(tmp_path):
    live = cw.compare(churn(0.5), churn(0.15))
    live.save(tmp_path / "d.json")
    text = live.to_text()
    assert "Mixed" in text
    assert text.index('Recall of "churn" rose') < text.index('Precision of "churn" fell')
    (line,) = (x for x in text.splitlines() if x.strip().startswith("average precision"))
    assert f"{metrics.average_precision_score(TRUTH, RISK):.3f}" in line
    assert not re.search("micro|weighted", live.to_text(all=True))
    assert cw.load(tmp_path / "d.json").to_text(brief=True) == live.to_text(brief=True)
    assert not live.check().passed


def test_a_saved_comparison_of_different_rows_keeps_the_precision_at_one_mix(tmp_path):
    some = (TRUTH == 1) | (np.arange(1500) % 3 == 0)
    options = {"positive": "churn", "threshold": 0.5, "metrics": "mcc"}
    new = cw.evaluate(spelt(TRUTH[some]), scores=RISK[some], **options)
    live = cw.compare(churn(0.5, metrics="mcc"), new, unpaired=True)
    live.save(tmp_path / "d.json")
    assert "Better" not in live.to_text()
    assert cw.load(tmp_path / "d.json").to_text(brief=True) == live.to_text(brief=True)


def test_headlines_groups_and_rankings_lead_with_the_positive_class():
    grouped = churn(0.5, by=np.arange(1500) % 2)
    assert grouped.to_text(brief=True).startswith(f'"churn": Recall {RECALL:.3f}')
    assert grouped.to_dict()["flagged_by"] == "recall[churn]"
    assert cw.rank([churn(0.5), churn(0.3)]).metric == "f1[churn]"
    several = cw.compare(churn(0.5), churn(0.3), churn(0.2))
    assert several.to_dict()["ranking"]["metric"] == "f1[churn]"
