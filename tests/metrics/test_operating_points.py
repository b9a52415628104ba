"""Operating points, against a search of every cut."""

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from support import made_up, near

import classwise as cw
from benchmarks.scored import analyse, rows_of
from classwise._inference.scores import curves
from classwise._metrics.catalogue import measure
from classwise._tally.rows.source import Streamed

RNG = np.random.default_rng(0)
RISK = RNG.beta(1, 2, 600)
TRUTH = (RNG.random(600) < RISK).astype(int)
WEIGHT = RNG.uniform(0.2, 3, 600)
NAMES = [
    "precision_at_recall_0.8",
    "recall_at_precision_0.6",
    "recall_at_specificity_0.9",
    "precision_at_top_0.123",
    "recall_at_top_0.123",
    "lift_at_top_0.123",
    "net_benefit_0.3",
]


def searched(truth, score, weight=None):
    weight = np.ones(len(truth)) if weight is None else weight
    cuts, total, positives = np.unique(score)[::-1], weight.sum(), weight @ truth
    tp, flagged = ((score >= cuts[:, None]) @ x for x in (weight * truth, weight))
    recall, precision = tp / positives, tp / flagged
    specificity = 1 - (flagged - tp) / (total - positives)
    top = np.interp(0.123 * total, np.append(0, flagged), np.append(0, tp))
    return [
        precision[np.argmax(recall >= 0.8 - 1e-12)],
        recall[precision >= 0.6].max(),
        recall[specificity >= 0.9].max(initial=0),
        top / (0.123 * total),
        top / positives,
        top / positives / 0.123,
        (weight * (score >= 0.3)) @ np.where(truth, 1, -0.3 / 0.7) / total,
    ]


def values(result, key="{}[1]"):
    return [result[key.format(name)].value for name in NAMES]


def intervals(result, code=1):
    return np.array([(x.low, x.value, x.high) for x in (result[name, code] for name in NAMES)])


@pytest.mark.parametrize("weight", [None, WEIGHT])
@pytest.mark.parametrize("score", [RISK, RISK.round(1)], ids=["distinct", "tied"])
def test_each_class_against_a_search(score, weight):
    result = cw.evaluate(TRUTH, scores=score, weight=weight)
    assert values(result) == near(searched(TRUTH, score, weight))
    assert values(result, "{}[0]") == near(searched(1 - TRUTH, (1 - score).round(12), weight))


@pytest.mark.parametrize("score", [RISK, RISK.round(1)], ids=["distinct", "tied"])
def test_a_long_column_is_searched_in_blocks_to_the_same_end(score, monkeypatch):
    expected = [intervals(cw.evaluate(TRUTH, scores=score), code) for code in (0, 1)]
    monkeypatch.setattr(curves, "BLOCK", 10)
    monkeypatch.setattr("classwise._inference.scores.cuts._LONG", 4)
    found = [intervals(cw.evaluate(TRUTH, scores=score), code) for code in (0, 1)]
    np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize("multilabel", [False, True])
def test_averages(multilabel):
    truth, _, scores = made_up(300, 3)
    marks = np.eye(3, dtype=int)[truth]
    result = cw.evaluate(marks if multilabel else truth, scores=scores, multilabel=multilabel)
    each = [searched(*pair) for pair in zip(marks.T, scores.T, strict=True)]
    assert values(result, "macro_{}") == near(np.mean(each, axis=0).tolist())
    assert values(result, "weighted_{}") == near(np.average(each, 0, marks.sum(0)).tolist())
    assert values(result, "micro_{}") == near(searched(marks.ravel(), scores.ravel()))
    assert all(x.low < x.value < x.high for x in (result[f"micro_{name}"] for name in NAMES[::6]))


def test_logits_groups_runs_and_prevalence():
    expected = searched(TRUTH, RISK)
    assert values(cw.evaluate(TRUTH, scores=logit(RISK), score_kind="logit")) == near(expected)
    half = np.arange(600) % 2
    grouped = cw.evaluate(TRUTH, scores=RISK, by=np.array(["a", "b"])[half])
    assert values(grouped.groups["b"]) == near(searched(TRUTH[1::2], RISK[1::2]))
    runs = cw.evaluate(np.tile(TRUTH, 2), scores=np.r_[RISK, RISK**2], run=np.repeat([1, 2], 600))
    assert values(runs) == near(np.mean([expected, searched(TRUTH, RISK**2)], axis=0).tolist())
    weight = np.where(TRUTH, 0.2 / TRUTH.mean(), 0.8 / (1 - TRUTH.mean()))
    restated = cw.evaluate(TRUTH, scores=RISK, prevalence={1: 0.2})
    assert values(restated) == near(searched(TRUTH, RISK, weight))


def test_folds_cut_net_benefit_at_the_probabilities_as_given():
    folded = cw.evaluate(TRUTH, scores=RISK, fold=np.arange(600) % 3)
    low, value, high = intervals(folded).T
    assert value[-1] == near(searched(TRUTH, RISK)[-1])
    assert ((low < value) & (value < high)).all()


def test_copies_in_a_cluster_add_no_certainty():
    copies = cw.evaluate(TRUTH.repeat(5), scores=RISK.repeat(5), cluster=np.arange(600).repeat(5))
    widths = [np.ptp(intervals(x), axis=1) for x in (copies, cw.evaluate(TRUTH, scores=RISK))]
    np.testing.assert_allclose(*widths, rtol=0.3)


@pytest.mark.parametrize("name", NAMES)
def test_a_streamed_source_is_exact_or_states_its_error(name, monkeypatch):
    rows = rows_of(TRUTH, np.c_[1 - RISK, RISK])
    batches = Streamed(lambda summarise: summarise(rows[:250]) + summarise(rows[250:]))
    exact, of = searched(TRUTH, RISK)[NAMES.index(name)], measure(name)
    assert analyse(rows, source=batches).values(of).value[1] == near(exact)
    monkeypatch.setattr(curves, "_MOST_THRESHOLDS", 30)
    rough = analyse(rows, source=batches).values(of)
    stated = float(rough.notes[1].split()[2]) if 1 in rough.notes else 0
    assert abs(rough.value[1] - exact) <= stated + 1e-12


def test_a_target_that_no_cut_reaches():
    result = cw.evaluate([0, 0, 0, 1, 0, 1], scores=[0.1, 0.2, 0.3, 0.8, 0.9, 0.4])
    missed, mean = result["recall_at_precision_0.9", 1], result["macro_recall_at_precision_0.9"]
    assert np.isnan([missed.value, missed.low, missed.high]).all()
    assert missed.note == "no cut of the scores reaches precision 0.9"
    assert mean.value == near(3 / 4 / 2)
    assert "as 0" in mean.note
    assert not result.check("recall_at_precision_0.9[1]>=0").passed


@pytest.mark.parametrize(
    "name",
    ["recall_at_top_5", "lift_at_top_0", "recall_at_top_5%", "net_benefit_1", "net_benefit_-.1"],
)
def test_a_share_outside_its_range(name):
    with pytest.raises(cw.InputError, match="must be a share above 0"):
        cw.evaluate(TRUTH, scores=RISK)[name, 1]


def test_a_name_with_a_dot_is_gated_flattened_and_saved(tmp_path):
    result = cw.evaluate(TRUTH, scores=RISK, metrics=NAMES)
    low = result[NAMES[0], 1].low
    assert result.check(f"{NAMES[0]}[1].low>={low - 0.001}").passed
    assert not result.check(f"{NAMES[0]}[1].low>={low + 0.001}").passed
    assert result.flat()["precision_at_recall_0_8__1"] == near(searched(TRUTH, RISK)[0])
    result.save(tmp_path / "r.json")
    np.testing.assert_allclose(intervals(cw.load(tmp_path / "r.json")), intervals(result))


@pytest.mark.parametrize("paired", [True, False])
def test_a_noisy_model_is_worse_and_a_swap_only_changes_the_sign(paired):
    noisy = expit(logit(RISK) + np.random.default_rng(1).normal(0, 6, 600))
    sides = [cw.evaluate(TRUTH, scores=each) for each in (RISK, noisy)]
    there, back = (cw.compare(*x, unpaired=not paired)[NAMES[0], 1] for x in (sides, sides[::-1]))
    assert there.high < 0
    assert [there.low, there.high, there.p] == near([-back.high, -back.low, back.p])


def test_a_scorer():
    model = LogisticRegression().fit(RISK[:, None], TRUTH)
    found = cw.scorer(f"{NAMES[0]}[1]")(model, RISK[:, None], TRUTH)
    assert found == near(searched(TRUTH, RISK)[0])
