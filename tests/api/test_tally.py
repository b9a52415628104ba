import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import figures, made_up, near

import classwise as cw


def test_masks_count_every_pixel():
    truth, pred = np.random.default_rng(0).integers(0, 2, (2, 3, 8, 8))
    tally = cw.Tally()
    tally.update(truth[:2], pred[:2])
    tally.update(truth[2], pred[2])
    result = tally.result()
    assert (result.rows, result["accuracy"].value) == near((192, np.mean(truth == pred)))


def test_scores_may_have_their_classes_on_the_second_axis():
    scores = np.random.default_rng(0).normal(size=(2, 3, 4, 5))
    tally = cw.Tally()
    tally.update(scores.argmax(axis=1), scores=scores)
    assert tally.result()["accuracy"].value == 1


def test_a_refused_batch_changes_nothing():
    tally = cw.Tally()
    tally.update([0, 1], [0, 1])
    with pytest.raises(cw.InputError, match="row 4"):
        tally.update([0, 1], [0, None])
    with pytest.raises(cw.InputError, match="same arguments"):
        tally.update([0], [0], weight=[2])
    assert tally.result().rows == 2


def test_results_and_sums_are_apart_from_later_updates():
    first, second = cw.Tally(), cw.Tally()
    first.update(["a"], ["a"])
    both, result = first + second, first.result()
    first.update(["b"], ["a"])
    assert (result.rows, both.result().rows, first.result().rows) == (1, 1, 2)


def test_what_a_tally_cannot_do_is_said():
    with pytest.raises(cw.InputError, match="no rows"):
        cw.Tally().result()
    with pytest.raises(cw.InputError, match="same options"):
        _ = cw.Tally(ignore=0) + cw.Tally(ignore=1)
    tally = cw.Tally()
    tally.update([0, 1], [0, 0])
    with pytest.raises(cw.InputError, match="a tally"):
        tally.result().errors()


@pytest.mark.parametrize("way", ["json", "pickle"])
def test_a_stored_tally_carries_on(way, tmp_path):
    truth, _, scores = made_up(100, 3)
    scores = np.log(scores)
    truth[3], scores[3], scores[4] = -100, np.nan, [0, -np.inf, -np.inf]
    columns = {"scores": scores, "weight": 1 + np.arange(100) % 3, "by": np.arange(100) % 2}
    tally = cw.Tally(ignore=-100, rename={0: 0})
    tally.update(truth[:60], **{name: column[:60] for name, column in columns.items()})
    if way == "json":
        tally.save(tmp_path / "tally.json")
        tally = cw.load(tmp_path / "tally.json")
    else:
        tally = pickle.loads(pickle.dumps(tally))
    tally.update(truth[60:], **{name: column[60:] for name, column in columns.items()})
    whole, resumed = cw.evaluate(truth, ignore=-100, **columns).to_dict(), tally.result().to_dict()
    assert figures(resumed) == near(figures(whole))
    assert figures(resumed["groups"]["1"]) == near(figures(whole["groups"]["1"]))
    assert resumed["rows_left_out"] == 1


def masks(images, side=8, classes=3):
    """Some images are much harder than others."""
    rng = np.random.default_rng(0)
    truth = rng.integers(0, classes, (images, side, side))
    skill = np.sort(rng.uniform(0.3, 1, images))[:, None, None]
    return truth, np.where(rng.random(truth.shape) < skill, truth, rng.permuted(truth, axis=1))


def by_image(truth, pred, cluster=None):
    cluster = np.arange(len(truth)) if cluster is None else cluster
    return cw.evaluate(truth.ravel(), pred.ravel(), cluster=np.repeat(cluster, truth[0].size))


def fed(*batches, **options):
    tally = cw.Tally(**options)
    for batch in batches:
        tally.update(**batch) if isinstance(batch, dict) else tally.update(*batch)
    return tally


def said(result):
    return " ".join(finding.text for finding in result.findings)


@pytest.mark.parametrize("shape", [(12, 8, 8), (12, 64)])
def test_images_stay_apart_across_batches_sums_and_files(shape, tmp_path):
    truth, pred = (each.reshape(shape) for each in masks(12))
    fed((truth[:1], pred[:1]), (truth[1:4], pred[1:4])).save(tmp_path / "tally.json")
    tally = cw.load(tmp_path / "tally.json") + pickle.loads(
        pickle.dumps(fed((truth[4:8], pred[4:8])))
    )
    tally.update(truth[8:], pred[8:])
    assert figures(tally.result().to_dict()) == near(figures(by_image(truth, pred).to_dict()))
    assert "is a cluster" in said(tally.result())
    assert "only one image" not in said(tally.result())


def test_images_with_scores_are_clusters():
    truth, pred = masks(12)
    scores = np.eye(3)[pred] + np.random.default_rng(1).normal(size=(12, 8, 8, 3))
    flat = {"scores": scores.reshape(-1, 3), "cluster": np.repeat(range(12), 64)}
    expected = figures(cw.evaluate(truth.ravel(), **flat, score_kind="logit").to_dict())
    halves = ({"truth": truth[at], "scores": scores[at]} for at in (np.s_[:5], np.s_[5:]))
    assert figures(fed(*halves, score_kind="logit").result().to_dict()) == near(expected)
    assert figures(cw.evaluate(truth, scores=scores, score_kind="logit").to_dict()) == near(
        expected
    )


def test_given_clusters_replace_the_images():
    (truth, pred), patient = masks(12), np.arange(12) % 4
    batches = (
        {"truth": truth[at], "pred": pred[at], "cluster": patient[at]}
        for at in (np.s_[:5], np.s_[5:])
    )
    assert fed(*batches).result()["accuracy"].low == near(
        by_image(truth, pred, patient)["accuracy"].low
    )


def test_a_single_image_says_why_it_has_no_interval():
    for result in (cw.evaluate(*masks(1)), fed(masks(1)).result()):
        assert np.isnan(result["accuracy"].low)
        assert "only one image" in " ".join(str(result).split())


def test_pooled_images_keep_their_values_and_about_their_interval():
    truth, pred = masks(1000, side=16, classes=12)
    parts = [
        fed(*zip(np.split(truth[at], 10), np.split(pred[at], 10), strict=True))
        for at in (np.s_[:100], np.s_[100:])
    ]
    expected = by_image(truth, pred)["accuracy"]
    for tally in (parts[0] + parts[1], parts[1] + pickle.loads(pickle.dumps(parts[0]))):
        found = tally.result()["accuracy"]
        assert found.value == near(np.mean(truth == pred))
        assert found.high - found.low == pytest.approx(expected.high - expected.low, rel=0.25)
        assert "dealt at random" in said(tally.result())


@pytest.mark.parametrize("order", [1, -1])
def test_flat_rows_among_masks_are_one_cluster(order, tmp_path):
    truth, pred = masks(12)
    fed((truth[0].ravel(), pred[0].ravel())).save(tmp_path / "tally.json")
    result = sum([cw.load(tmp_path / "tally.json"), fed((truth[1:], pred[1:]))][::order]).result()
    assert result["accuracy"].low == near(by_image(truth, pred)["accuracy"].low)
    assert "counts as one cluster" in said(result)


def test_one_hot_rows_are_decoded():
    truth, pred = np.random.default_rng(0).integers(0, 10, (2, 100))
    tally = fed((np.eye(10)[truth], np.eye(10)[pred]))
    assert tally.result()["accuracy"].value == near(np.mean(truth == pred))
    with pytest.raises(cw.InputError, match="not one-hot"):
        tally.update(np.ones((2, 10)), np.ones((2, 10)))


def test_sequences_stay_sequences_when_a_batch_looks_one_hot():
    tally = fed(([[1, 1, 0]], [[1, 1, 0]]), ([[0, 1, 0]], [[0, 0, 1]]))
    assert tally.result()["accuracy"].value == near(4 / 6)


def test_one_hot_masks_get_a_warning():
    truth, pred = masks(4)
    for arrays, warns in (
        ((np.eye(3)[truth], np.eye(3)[pred]), True),
        ((truth % 2, pred % 2), False),
    ):
        found = pickle.loads(pickle.dumps(fed(arrays))).result().findings
        assert ("one-hot-masks" in {finding.code for finding in found}) == warns


def test_scores_that_fit_two_ways_are_refused_with_the_way_out():
    scores = np.random.default_rng(0).normal(size=(20, 3, 3))
    first, last = scores.argmax(1), scores.argmax(2)
    with pytest.raises(cw.InputError, match="which axis"):
        cw.Tally().update(first, scores=scores)
    assert cw.evaluate(first[..., None], scores=scores[..., None])["accuracy"].value == 1
    assert cw.evaluate(last[:, None], scores=scores[:, None])["accuracy"].value == 1


def test_threads_lose_no_rows():
    tally = cw.Tally()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: tally.update([0, 1] * 150, [0, 1] * 150), range(400)))
    assert tally.result().rows == 120_000


NUMBERS, TEXT = ([0, 1], [0, 1]), (["a", "b"], ["a", "b"])
SCORED = {"truth": [0, 1], "scores": [[0.9, 0.1], [0.2, 0.8]]}


@pytest.mark.parametrize(
    ("options", "good", "bad", "message"),
    [
        ({"classes": [0, 1]}, NUMBERS, ([0, 7], [0, 1]), "row 4.*not in classes"),
        ({}, NUMBERS, (["0", "1"], ["0", "1"]), "as a number"),
        ({}, NUMBERS, ([0, 1], [0.2, 0.7]), "fraction"),
        ({}, NUMBERS, ([0.31, 1.7], [0.2, 0.77]), "fraction"),
        ({}, TEXT, (["a|b"], ["a"]), "multi-label"),
        ({}, TEXT, (["a"], ["['a', 'b']"]), "multi-label"),
        ({}, SCORED, {"truth": [0], "scores": [[0.2, 0.3, 0.5]]}, "2 scores and others 3"),
        ({}, SCORED, {"truth": [5], "scores": [[0.5, 0.5]]}, "which class"),
        ({}, {"truth": [0, 1], "scores": [0.1, 0.9]}, {"truth": [2], "scores": [0.5]}, "one score"),
    ],
)
def test_a_batch_that_would_spoil_the_tally_is_refused(options, good, bad, message):
    tally = fed(good, **options)
    for each in (tally, pickle.loads(pickle.dumps(tally))):
        with pytest.raises(cw.InputError, match=message):
            each.update(**bad) if isinstance(bad, dict) else each.update(*bad)
        assert each.result().to_dict() == fed(good, **options).result().to_dict()


@pytest.mark.parametrize("options", [{"classes": [0, 1, 2]}, {"score_classes": [0, 1, 2]}])
def test_a_first_batch_with_too_few_scores_is_refused(options):
    with pytest.raises(cw.InputError, match="2 score columns"):
        fed(SCORED, **options)


@pytest.mark.parametrize(
    ("options", "batches"),
    [
        ({"ignore": 9}, [([9], [0]), NUMBERS]),
        ({"leave_out": 1}, [([0], [0]), NUMBERS]),
        ({}, [([0.5], [1.5]), ([1.5], [1.5])]),
        ({}, [{"truth": [label], "scores": [[0.2, 0.3, 0.5]]} for label in (3, 1, 2)]),
        ({}, [{"truth": [label], "scores": [x]} for label, x in (("a", 0.2), ("b", 0.7))]),
    ],
)
def test_a_class_may_come_late(options, batches):
    assert fed(*batches, **options).result().rows >= 2


def test_renamed_predictions_are_stored_in_a_later_format(tmp_path):
    path, tally = tmp_path / "tally.json", fed(NUMBERS, rename_pred={0: 1, 1: 0})
    tally.save(path)
    document = json.loads(path.read_text())
    assert document["format"] >= 2
    for stored in (cw.load(path), pickle.loads(pickle.dumps(tally))):
        assert (stored + tally).result().rows == 4
        with pytest.raises(cw.InputError, match="same options"):
            _ = stored + fed(NUMBERS, rename_pred={0: 2})
    path.write_text(json.dumps(document | {"format": document["format"] + 10}))
    with pytest.raises(cw.InputError, match="newer classwise"):
        cw.load(path)
