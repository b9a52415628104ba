"""The quick ways to count and to look up ranks give what the plain ways give."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata
from sklearn import metrics

import classwise as cw
from benchmarks.scored import analyse, analyse_pair, made_up, rows_of
from classwise._metrics.catalogue import measure
from classwise._tally.summaries.ranks import BinFinder
from classwise._tally.summaries.samples import SampleRows
from classwise.sklearn import roc_auc_score

any_scores = st.lists(
    st.floats(allow_nan=False) | st.sampled_from([0.0, -0.0, 1.0, 1 - 1e-12, 1 - 2e-12, 5e-324]),
    max_size=12,
)


@given(st.lists(any_scores, min_size=1, max_size=3), any_scores)
def test_the_guide_table_finds_the_slot_that_a_search_finds(cuts, others):
    cuts = [np.unique(each) for each in cuts]
    scores = np.concatenate([*cuts, others])
    found, start = BinFinder(cuts)(np.tile(scores, (len(cuts), 1))), 0
    for own, slots in zip(cuts, found, strict=True):
        assert (slots - start == own.searchsorted(scores) + own.searchsorted(scores, "right")).all()
        start += 2 * len(own) + 2


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("lowest", [0.0, -0.0, -1.0])
@pytest.mark.parametrize("seed", range(4))
def test_tied_scores_of_either_sign(dtype, lowest, seed):
    random = np.random.default_rng(seed)
    truth = np.arange(15) % 3
    scores = random.choice([lowest, 0.0, 1e-40, 0.25, 0.5, 7.0], (15, 3)).astype(dtype)
    report, marks = cw.evaluate(truth, scores=scores, score_kind="raw"), np.eye(3)[truth]
    for average in ("macro", "micro"):
        assert report[f"{average}_auc"].value == pytest.approx(
            metrics.roc_auc_score(marks, scores, average=average)
        )
        assert report[f"{average}_average_precision"].value == pytest.approx(
            metrics.average_precision_score(marks, scores, average=average)
        )


@pytest.mark.parametrize("dtype", [">f4", ">f8", np.float16, np.longdouble, np.uint8])
def test_scores_of_any_byte_order_or_width(dtype, tmp_path):
    random = np.random.default_rng(0)
    truth, scores = np.arange(60) % 3, (50 * random.random((60, 3))).astype(dtype)
    expected = metrics.roc_auc_score(np.eye(3)[truth], scores.astype(float), average="micro")
    assert cw.evaluate(truth, scores=scores)["micro_auc"].value == pytest.approx(expected)
    binary = truth == 0, scores[:, 0]
    assert roc_auc_score(*binary) == pytest.approx(metrics.roc_auc_score(*binary))
    np.save(tmp_path / "scores.npy", scores)
    np.save(tmp_path / "truth.npy", truth)
    saved = cw.evaluate_table(tmp_path / "scores.npy", truth_file=tmp_path / "truth.npy")
    assert saved["micro_auc"].value == pytest.approx(expected)


def placements(own, scores):
    """DeLong's, from midranks (Sun and Xu, 2014)."""
    ranks = rankdata(scores)
    return [(ranks[x] - rankdata(scores[x])) / (~x).sum() for x in (own, ~own)]


@pytest.mark.parametrize("distance", [0.5, 4])
def test_coarse_slots_keep_delongs_variances(distance):
    random = np.random.default_rng(0)
    own = random.random(60_000) < 0.4
    before = random.normal(distance * own)
    after = random.normal(before, 0.1)
    rows = [rows_of(own.astype(int), scores, "raw") for scores in (before, after)]
    sides = [placements(own, scores) for scores in (before, after)]
    single = analyse(rows[0]).figures(measure("auc")).estimate(measure("auc")).observed[1]
    assert single == pytest.approx(sum(x.var() / len(x) for x in sides[0]), rel=1e-3)
    paired = analyse_pair(*rows)[0].bounds(measure("auc")).variance[1]
    changes = [second - first for first, second in zip(*sides, strict=True)]
    assert paired == pytest.approx(sum(x.var() / len(x) for x in changes), rel=0.01)


@pytest.mark.parametrize("copies", [1, 40])
def test_the_sample_of_many_rows_is_that_of_their_parts(copies):
    truth, scores, _ = made_up(4000 // copies, 3)
    rows = rows_of(truth, scores)[np.arange(4000) // copies]
    sample = SampleRows(10)
    whole = sample(rows)
    parts = [sample(rows[start : start + 50]) for start in range(0, 4000, 50)]
    added = sum(parts[1:], parts[0])
    assert len(whole.rows) == 30
    assert whole.hashes.tolist() == added.hashes.tolist()
    assert whole.rows.weights.count.tolist() == [copies] * 30
