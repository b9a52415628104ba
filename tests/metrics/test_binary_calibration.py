"""Between two classes, calibration is that of the positive class's probability."""

import json

import numpy as np
import pytest

import classwise as cw

# At a probability of 0.3, 5% of the rows are positive. At 0.7, 45% are.
TRUTH = np.r_[np.arange(1000) < 50, np.arange(1000) < 450].astype(int)
RISK = np.repeat([0.3, 0.7], 1000)
FORMS = {
    "one column": {"scores": RISK},
    "two columns": {"scores": np.c_[1 - RISK, RISK]},
    "logits": {"scores": np.log(RISK / (1 - RISK)), "score_kind": "logit"},
    "confidence": {
        "pred": (RISK > 0.5).astype(int),
        "confidence": np.full(2000, 0.7),
        "positive": 1,
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_opposite_errors_do_not_cancel(form):
    report = cw.evaluate(TRUTH, **FORMS[form])
    assert report["ece"].value == pytest.approx(0.25)
    assert 0.2 < report["ece"].low < 0.25 < report["ece"].high < 0.3
    bins = report.to_dict()["reliability"]
    assert [x["confidence"] for x in bins] == pytest.approx([0.3, 0.7])
    assert [x["accuracy"] for x in bins] == pytest.approx([0.05, 0.45])
    (finding,) = (x for x in report.findings if x.code == "miscalibrated-rate")
    assert ("bias" in finding.text) == (form != "confidence")


def test_a_confidence_is_binned_as_it_is_without_a_positive_class():
    # The answers are 70% sure, and (950 + 450) / 2000 of them are right.
    report = cw.evaluate(TRUTH, **{**FORMS["confidence"], "positive": None})
    assert report["ece"].value == pytest.approx(0, abs=1e-9)


def test_the_named_class_is_binned_and_labels_the_plot():
    report = cw.evaluate(TRUTH, **FORMS["two columns"], positive=0, metrics="ece")
    assert [x["accuracy"] for x in report.to_dict()["reliability"]] == pytest.approx([0.55, 0.95])
    assert "probability of 0" in str(report)
    assert report.plot.calibration().get_xlabel() == "Probability of 0"


def test_a_calibrated_model_is_better_and_gets_no_finding():
    calibrated = cw.evaluate(TRUTH, scores=RISK - 0.25)
    assert "miscalibrated-rate" not in {x.code for x in calibrated.findings}
    change = cw.compare(cw.evaluate(TRUTH, scores=RISK), calibrated)["ece"]
    assert (change.value, change.verdict) == (pytest.approx(-0.25), "better")


def test_a_rare_class_is_off_by_a_small_gap():
    report = cw.evaluate(np.arange(10_000) < 50, scores=np.full(10_000, 0.025))
    assert "miscalibrated-rate" in {x.code for x in report.findings}


def test_an_ece_of_the_top_score_is_not_compared(tmp_path):
    report = cw.evaluate(TRUTH, scores=RISK)
    document = report.to_dict()
    del document["settings"]["calibrated_class"]
    (tmp_path / "old.json").write_text(json.dumps(document))
    comparison = cw.compare(cw.load(tmp_path / "old.json"), report)
    assert np.isnan(comparison["ece"].value)
    assert "save the report again" in comparison["ece"].note
    assert comparison["log_loss"].value == 0
