"""What holds for every metric. A metric is tested here by being registered."""

import numpy as np
import pytest
from support import figures, made_up, near

import classwise as cw
from classwise._metrics.catalogue import all_metrics, forms

NAMES = [metric.name for metric in all_metrics()]
TRUTH, PRED, SCORES = made_up(120, 4)
TIMES = np.random.default_rng(1).integers(0, 4, 120)


def needed_by(name):
    costs = (1 - np.eye(4)) * [[1], [2], [3], [9]]
    return {"costs": costs} if name == "cost" else {}


def measured(name, truth=TRUTH, pred=PRED, scores=SCORES, keys=("value", "low", "high"), **options):
    result = cw.evaluate(truth, pred, scores=scores, metrics=name, **options, **needed_by(name))
    found = figures(result.to_dict(), keys)
    assert not np.isnan([value for key, value in found.items() if key[-1] == "value"]).any()
    return found


pytestmark = pytest.mark.parametrize("name", NAMES)


def test_row_order(name):
    order = np.random.default_rng(0).permutation(120)
    assert measured(name, TRUTH[order], PRED[order], SCORES[order]) == near(measured(name))


def test_renamed_classes(name):
    names = np.array(["d", "b", "c", "a"])
    renamed = measured(name, names[TRUTH], names[PRED], classes=names)
    assert list(renamed.values()) == near(list(measured(name).values()))


def test_chunks_equal_the_whole(name):
    tallies = [cw.Tally(metrics=name, **needed_by(name)) for _ in range(2)]
    for i, part in enumerate(np.array_split(np.argsort(TRUTH), 5)):
        tallies[i % 2].update(TRUTH[part], PRED[part], scores=SCORES[part])
    assert figures(sum(tallies).result().to_dict()) == near(measured(name))


def test_a_count_is_repeated_rows(name):
    repeated = (np.repeat(each, TIMES, axis=0) for each in (TRUTH, PRED, SCORES))
    assert measured(name, count=TIMES) == near(measured(name, *repeated))


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_the_scale_of_weights_changes_nothing(name, scale):
    assert measured(name, weight=TIMES * scale) == near(measured(name, weight=TIMES))


def test_zero_weight_is_removal(name):
    kept = TIMES > 0
    rest = measured(name, TRUTH[kept], PRED[kept], SCORES[kept], weight=TIMES[kept])
    assert measured(name, weight=TIMES) == near(rest)


def test_a_better_model_moves_it_in_its_own_direction(name):
    (metric,) = (each for each in all_metrics() if each.name == name)
    if name == "share":
        # It describes the rows, so it has no direction: no model moves it.
        shares = (cw.evaluate(TRUTH, each)["share", 0].value for each in (TRUTH, PRED))
        assert list(shares) == near([np.mean(TRUTH == 0)] * 2)
        return
    key = forms(metric)[bool(metric.averages)].name
    perfect = cw.evaluate(TRUTH, scores=np.eye(4)[TRUTH], **needed_by(name))[key]
    answers = SCORES.argmax(axis=1)
    answers[: 5 * (name == "answer_rate")] = -1
    noisy = cw.evaluate(TRUTH, answers, scores=SCORES, abstain=-1, **needed_by(name))[key]
    assert (perfect > noisy) == (metric.better == "higher")
    assert metric.range[0] <= noisy.low < noisy.high <= metric.range[1]
    assert noisy.low <= noisy.value <= noisy.high


def test_a_model_does_not_differ_from_itself(name):
    result = cw.evaluate(TRUTH, PRED, scores=SCORES, metrics=name, **needed_by(name))
    (same,) = cw.compare(result, result).to_dict()["comparisons"]
    assert set(figures(same, ["value"]).values()) == {0}
    assert set(figures(same, ["p"]).values()) == {1}
