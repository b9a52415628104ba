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
from classwise._tally.summaries.bin_finder import BinFinder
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
    found, start = BinFinder(cuts)(np.tile(scores, (len(cuts), 1)), np.arange(len(cuts))), 0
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


def test_the_sample_rests_on_every_digit_of_the_scores_and_not_on_their_type():
    truth, scores, _ = made_up(4000, 3)
    sample, narrow = SampleRows(100), scores.astype(np.float32)
    hashes = [sample(rows_of(truth, x)).hashes.tolist() for x in (narrow, narrow.astype(float))]
    assert hashes[0] == hashes[1]
    # As float32, every other row is all ones.
    scores[::2] = 1 - scores[::2] * 1e-10
    sampled = sample(rows_of(truth, scores, "raw")).rows.scores.values
    assert (sampled.min(axis=1) > 0.999).mean() == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_many_classes_of_unequal_size_with_scores_of_either_sign(dtype, is_weighted):
    random = np.random.default_rng(0)
    truth = np.r_[np.arange(40), (40 * random.random(560) ** 3).astype(int)]
    marks, weight = np.eye(40)[truth], random.random(600) if is_weighted else None
    scores = random.normal(marks).round(1).astype(dtype)
    report = cw.evaluate(truth, scores=scores, score_kind="raw", weight=weight)
    peers = {"auc": metrics.roc_auc_score, "average_precision": metrics.average_precision_score}
    for name, peer in peers.items():
        expected = peer(marks, scores, average=None, sample_weight=weight)
        assert [report[name, code].value for code in range(40)] == pytest.approx(expected)
        micro = peer(marks, scores, average="micro", sample_weight=weight)
        assert report[f"micro_{name}"].value == pytest.approx(micro)


def test_delongs_paired_variances_over_several_tiles_of_columns():
    random = np.random.default_rng(0)
    truth, width = np.arange(3000) % 100, 100
    before = random.normal(np.eye(width)[truth])
    after = random.normal(before, 0.5)
    terms = np.zeros((width, len(truth)))
    for code, line in enumerate(terms):
        own = truth == code
        sides = zip(*(placements(own, x[:, code]) for x in (before, after)), strict=True)
        for rows, sign, (old, new) in zip((own, ~own), (1, -1), sides, strict=True):
            line[rows] = sign * (new - old - (new - old).mean()) / rows.sum()
    paired = analyse_pair(*(rows_of(truth, x, "raw") for x in (before, after)))[0]
    # Bessel's correction is that of a class's 30 rows.
    by_class, macro = (paired.bounds(measure(x)).variance for x in ("auc", "macro_auc"))
    assert by_class == pytest.approx((terms**2).sum(axis=1) * 30 / 29)
    assert macro == pytest.approx((terms.mean(axis=0) ** 2).sum() * 30 / 29)
