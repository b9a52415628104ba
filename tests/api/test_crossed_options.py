"""Each option for production meets every other: every pair works, but for the three in REFUSED."""

import json
from itertools import combinations

import numpy as np
import pytest

import classwise as cw

RANDOM, ROWS = np.random.default_rng(0), 160
TRUTH = RANDOM.choice(["ill", "well"], ROWS)
SCORE = 1 / (1 + np.exp(RANDOM.normal(size=ROWS) + np.where(TRUTH == "ill", -1.5, 1.5)))
SCORES = {"scores": np.c_[SCORE, 1 - SCORE], "score_classes": ["ill", "well"]}
PRED = np.where(SCORE > 0.5, "ill", "well")
NEW = {
    "threshold": {"threshold": 0.4, "positive": "ill"},
    "positive": {"positive": "ill"},
    "abstain": {"abstain": "unsure", "pred": np.where(abs(SCORE - 0.5) < 0.1, "unsure", PRED)},
    "prevalence": {"prevalence": {"ill": 0.1}},
    "strata": {"strata": PRED, "stratum_sizes": {"ill": 200, "well": 900}},
    "rule": {},
}
OLD = {
    "weight": {"weight": RANDOM.uniform(0.5, 2, ROWS)},
    "count": {"count": RANDOM.integers(1, 4, ROWS)},
    "cluster": {"cluster": np.arange(ROWS) // 2},
}
GOALS = [
    {"specificity": {"ill": 0.8}},
    {"recall": {"ill": 0.7}, "guarantee": True},
    {"calibrate": "bias"},
    {"calibrate": "temperature", "answered_accuracy": 0.9, "guarantee": True},
]
PAIRS = [pair for pair in combinations([*NEW, *OLD], 2) if pair[0] in NEW]
REFUSED = [("threshold", "abstain"), ("threshold", "rule"), ("prevalence", "strata")]


def keywords(names):
    given = {"pred": PRED, **SCORES}
    for name in names:
        given |= (NEW | OLD)[name]
    if "rule" in names:
        given["rule"] = cw.evaluate(TRUTH, **SCORES).tune(specificity={"ill": 0.9}).rule
    return given


def works(result, folder):
    assert str(result)
    result.save(folder / "saved.json")
    assert cw.load(folder / "saved.json").to_dict() == json.loads(json.dumps(result.to_dict()))
    return result


@pytest.mark.parametrize("names", REFUSED, ids="-".join)
def test_options_that_conflict_are_refused_by_name(names):
    with pytest.raises(cw.InputError) as refusal:
        cw.evaluate(TRUTH, **keywords(names))
    assert all(f"{name}=" in str(refusal.value) for name in names)


@pytest.mark.parametrize("names", [x for x in PAIRS if x not in REFUSED], ids="-".join)
def test_two_options_meet_each_goal(names, tmp_path):
    result = works(cw.evaluate(TRUTH, **keywords(names)), tmp_path)
    for goal in GOALS:
        tuning = works(result.tune(**goal), tmp_path)
        assert len(tuning.rule.apply(SCORES["scores"])) == ROWS


@pytest.mark.parametrize("name", NEW)
def test_an_option_meets_each_job(name, tmp_path):
    given = keywords([name])
    result = cw.evaluate(TRUTH, **given)
    other = cw.evaluate(TRUTH, **given | {"scores": (SCORES["scores"] + [0.2, 0]) / 1.2})

    def tallied():
        arrays = {key: given[key] for key in ("pred", "scores")}
        tally = cw.Tally(**{key: x for key, x in given.items() if key not in arrays})
        tally.update(TRUTH, **arrays)
        assert tally.result()["accuracy"].value == pytest.approx(result["accuracy"].value)
        return tally.result()

    for job in (
        lambda: cw.evaluate(TRUTH, by=np.arange(ROWS) % 2, **given),
        lambda: cw.evaluate_runs([result, other]),
        lambda: cw.compare(result, other),
        lambda: cw.rank({"a": result, "b": other}),
        lambda: result.check("accuracy >= 0.5"),
        lambda: cw.compare(result, other).check(),
        *([tallied] if name in ("positive", "abstain", "prevalence") else []),
    ):
        works(job(), tmp_path)
    assert 0 < len(result.errors()) < ROWS


def test_a_rule_on_confidence_keeps_the_predictions_beside_scores():
    sure = np.maximum(SCORE, 1 - SCORE)
    rule = cw.evaluate(TRUTH, PRED, confidence=sure).tune(answered_accuracy=0.98).rule
    result = cw.evaluate(TRUTH, PRED, confidence=sure, rule=rule, **SCORES)
    assert result["answer_rate"].value == pytest.approx(np.mean(sure >= rule.abstain_below))


@pytest.mark.parametrize("design", ["strata", "weight"])
def test_no_guarantee_where_a_class_may_hide_among_heavy_rows(design):
    # No ill row among 100 that stand for 100,000 leaves room for 3,000, against the 100 found.
    truth, scores = np.repeat([1, 0], 100), np.r_[np.linspace(0.6, 0.9, 100), np.full(100, 0.1)]
    options = {
        "strata": {"strata": truth, "stratum_sizes": {1: 100, 0: 100_000}},
        "weight": {"weight": np.where(np.arange(200) < 101, 1, 1000)},
    }[design]
    tuning = cw.evaluate(truth, scores=scores, **options).tune(recall={1: 0.9}, guarantee=True)
    assert not tuning.reached
