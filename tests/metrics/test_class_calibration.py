"""Each class's calibration: values against scikit-learn and arithmetic, verdicts and findings."""

import numpy as np
import pytest
from scipy.special import expit, logit, softmax
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression

import classwise as cw

NAMES = ["class_ece", "calibration_slope", "calibration_ratio"]


def drawn(rows=3000, size=3, seed=0):
    """Logits, and actual classes for which they are calibrated (the Gumbel-max trick)."""
    rng = np.random.default_rng(seed)
    logits = rng.normal(0, 1.5, (rows, size))
    return logits, (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)


LOGITS, TRUTH = drawn()
SCORES = softmax(1.6 * LOGITS + [1.2, 0, 0], axis=1)


def expected(outcome, probability, weight):
    fit = LogisticRegression(C=1e12, tol=1e-10, solver="newton-cholesky")
    fit.fit(logit(probability)[:, None], outcome, weight)
    gaps = np.bincount((probability * 15).astype(int), weight * (outcome - probability))
    ratio = (weight @ probability) / (weight @ outcome)
    return [abs(gaps).sum() / weight.sum(), fit.coef_.item(), ratio]


@pytest.mark.parametrize("role", ["weight", "count"])
def test_values_and_averages(role):
    weight = np.random.default_rng(1).integers(0, 4, len(TRUTH))
    result = cw.evaluate(TRUTH, scores=SCORES, **{role: weight})
    each = np.array([expected(code == TRUTH, SCORES[:, code], weight) for code in range(3)])
    averages = {
        "macro": each.mean(axis=0),
        "weighted": np.average(each, axis=0, weights=np.bincount(TRUTH, weight)),
        "micro": expected(np.eye(3)[TRUTH].ravel(), SCORES.ravel(), weight.repeat(3)),
    }
    for at, name in enumerate(NAMES):
        assert [result[name, code].value for code in range(3)] == pytest.approx(each[:, at])
        for average, values in averages.items():
            assert result[f"{average}_{name}"].value == pytest.approx(values[at])


def test_a_label_is_judged_on_the_rows_where_it_is_known():
    marks = np.eye(3, dtype=int)[TRUTH]
    marks[:500, 0] = -1
    result = cw.evaluate(marks, scores=SCORES, multilabel=True, ignore=-1)
    wanted = expected(marks[500:, 0], SCORES[500:, 0], np.ones(2500))
    assert [result[name, 0].value for name in NAMES] == pytest.approx(wanted)
    assert all(
        result[name, 0].low < x < result[name, 0].high
        for name, x in zip(NAMES, wanted, strict=True)
    )
    assert result.of(0).calibration()["rows"].sum() == 2500


@pytest.mark.parametrize("name", NAMES)
def test_copies_within_a_cluster_add_no_evidence(name):
    once = cw.evaluate(TRUTH, scores=SCORES)[name, 0]
    at = np.arange(len(TRUTH)).repeat(4)
    copied = cw.evaluate(TRUTH[at], scores=SCORES[at], cluster=at)[name, 0]
    assert copied.high - copied.low == pytest.approx(once.high - once.low, rel=0.1)


def test_the_ratio_follows_a_stated_prevalence():
    shares = np.array([0.1, 0.3, 0.6])
    result = cw.evaluate(TRUTH, scores=SCORES, prevalence=dict(enumerate(shares)))
    weight = (shares / np.bincount(TRUTH))[TRUTH]
    assert result["calibration_ratio", 0].value == pytest.approx(weight @ SCORES[:, 0] / 0.1)


@pytest.mark.parametrize(
    ("scores", "why"), [([0.1, 0.2, 0.7, 0.9], "separate"), ([0.4] * 4, "never varies")]
)
def test_a_slope_that_no_fit_settles_is_undefined(scores, why):
    slope = cw.evaluate([0, 0, 1, 1], scores=scores)["calibration_slope", 1]
    assert np.isnan(slope.value)
    assert why in slope.note


def risks(shift):
    rng = np.random.default_rng(2)
    risk = expit(rng.normal(-2.5, 1, 20_000))
    return cw.evaluate(
        (rng.random(len(risk)) < risk).astype(int), scores=np.minimum(risk * shift, 1)
    )


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [(0.6, 1, "better"), (1.5, 1, "better"), (0.8, 1.8, "worse"), (0.7, 1.3, "unclear")],
)
def test_a_verdict_goes_by_the_distance_from_one(before, after, verdict):
    assert cw.compare(risks(before), risks(after))["calibration_ratio", 1].verdict == verdict


def test_an_overshoot_is_a_drop_and_cannot_win_a_ranking():
    low, high, drop = risks(0.8), risks(1.8), {"calibration_ratio[1]": 0.1}
    assert not cw.compare(low, high).check(max_drop=drop).passed
    assert cw.compare(high, low).check(max_drop=drop).passed
    with pytest.raises(cw.InputError, match="calibration_ratio is best at 1"):
        cw.rank({"low": low, "high": high}, metric="calibration_ratio[1]")


def test_a_scorer_gives_minus_the_distance_from_one():
    model = LogisticRegression(class_weight={0: 5}).fit(LOGITS, TRUTH)
    ratio = model.predict_proba(LOGITS)[:, 0].mean() / (TRUTH == 0).mean()
    assert cw.scorer("calibration_ratio[0]")(model, LOGITS, TRUTH) == pytest.approx(1 - ratio)


@pytest.mark.parametrize("kind", ["probability", "logit"])
def test_a_class_has_its_curve(kind):
    scores = SCORES if kind == "probability" else np.log(SCORES) + 3
    result = cw.evaluate(TRUTH, scores=scores, score_kind=kind)
    curve = result.of(1).calibration()
    rate, probability = calibration_curve(TRUTH == 1, SCORES[:, 1], n_bins=15)
    assert curve["rate"].to_numpy() == pytest.approx(rate)
    assert curve["probability"].to_numpy() == pytest.approx(probability)
    assert ((curve["low"] < curve["rate"]) & (curve["rate"] < curve["high"])).all()
    assert result.plot.calibration(classes=1).lines[0].get_ydata() == pytest.approx(rate)
    assert "probability of 1" in result.of(1)._repr_html_()


def test_raw_scores_have_no_curve():
    with pytest.raises(cw.InputError, match="not probabilities"):
        cw.evaluate(TRUTH, scores=LOGITS).of(0).calibration()


def off(result):
    return [each for each in result.findings if each.code == "miscalibrated-class"]


@pytest.mark.parametrize("design", [{}, {"cluster": np.arange(len(TRUTH)) // 10}])
def test_an_over_predicted_class_is_named_with_its_cure(design):
    (finding,) = off(cw.evaluate(TRUTH, scores=SCORES, **design))
    assert "over-predict class 0" in finding.text
    assert "bias" in finding.text


@pytest.mark.parametrize(("rows", "size"), [(60, 3), (3000, 3), (2000, 200)])
def test_a_calibrated_model_gets_no_finding(rows, size):
    for seed in range(5):
        logits, truth = drawn(rows, size, seed)
        assert not off(cw.evaluate(truth, scores=softmax(logits, axis=1), classes=range(size)))


@pytest.mark.parametrize(("offset", "is_named"), [(0, False), (2.5, True)])
def test_underconfidence_alone_blames_no_class(offset, is_named):
    rng = np.random.default_rng(0)
    logits = rng.normal([0, 0, -3], 2, (3000, 3))
    truth = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    result = cw.evaluate(truth, scores=softmax(0.3 * (logits + offset * np.eye(3)[2]), axis=1))
    assert "underconfident" in [each.code for each in result.findings]
    assert bool(off(result)) == is_named


def test_two_classes_are_told_once():
    codes = [each.code for each in risks(2).findings]
    assert "miscalibrated-rate" in codes
    assert "miscalibrated-class" not in codes
