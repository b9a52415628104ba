import pickle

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
