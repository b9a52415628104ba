"""Score metrics of rows that come a batch at a time."""

import pickle
from functools import reduce
from operator import add

import numpy as np
import pytest

from benchmarks.scored import SCORE_MEASURES, analyse, analyse_pair, made_up, rows_of
from classwise._metrics.calibration import ClassCalibration
from classwise._metrics.catalogue import measure
from classwise._metrics.operating_points import OperatingPoint
from classwise._tally.rows.coded import Pair
from classwise._tally.rows.source import Group, Streamed

# A slope is fitted by Newton's method, at a pass for each step.
UNFITTED = [each for each in SCORE_MEASURES if each.metric.name != "calibration_slope"]
# Operating points and each class's calibration need a third pass for their variances in any design.
TWO_PASS = [x for x in UNFITTED if not isinstance(x.metric, OperatingPoint | ClassCalibration)]


class Batches(Streamed):
    """Counts its passes, and sends summarisers and summaries through pickle as a cluster would."""

    def __init__(self, batches):
        def fold(summarise):
            self.passes += 1
            return reduce(add, (_sent(_sent(summarise)(batch)) for batch in batches))

        super().__init__(fold)
        self.passes = 0


def _sent(anything):
    return pickle.loads(pickle.dumps(anything))


def uneven(rows):
    """Places of batches, some empty and some of one class."""
    return np.split(np.argsort(rows.actual, kind="stable"), [0, 7, 7, len(rows) // 2])


def figures(analysis, measures=SCORE_MEASURES):
    found = [(analysis.values(each), analysis.bounds(each)) for each in measures]
    return np.hstack([[values.value, bounds.low, bounds.high] for values, bounds in found])


@pytest.mark.parametrize(("clustered", "passes"), [(False, 2), (True, 3)])
@pytest.mark.parametrize("kind", ["probability", "logit"])
def test_batches_equal_the_whole(kind, clustered, passes):
    truth, scores, weight = made_up(200, 4)
    cluster = np.arange(200) % 31 if clustered else None
    rows = rows_of(truth, scores.round(2), kind, weight=weight, cluster=cluster)
    source = Batches([rows[at] for at in uneven(rows)])
    streamed, held = analyse(rows, source), analyse(rows)
    streamed.prepare(TWO_PASS)
    assert figures(streamed, TWO_PASS) == pytest.approx(figures(held, TWO_PASS), rel=1e-9)
    for table in ("roc", "precision_recall"):
        for name, column in getattr(held, table)(2).items():
            assert getattr(streamed, table)(2)[name] == pytest.approx(column)
    assert streamed.bins().overconfidence() == pytest.approx(held.bins().overconfidence())
    assert not streamed.values(measure("auc")).notes
    assert source.passes == passes
    for each in SCORE_MEASURES:
        found, expected = figures(streamed, [each]), figures(held, [each])
        # An operating point's influence is a numerical derivative, with its rounding error.
        assert found == pytest.approx(expected, rel=1e-9, abs=1e-10), each.name


@pytest.mark.parametrize("clustered", [False, True])
def test_groups_equal_their_own_rows(clustered):
    truth, scores, _ = made_up(300, 3)
    cluster = np.arange(300) % 31 if clustered else None
    rows = rows_of(truth, scores, group=np.arange(300) % 4, cluster=cluster)
    source = Batches([rows[at] for at in uneven(rows)])
    for code in range(4):
        own = rows[rows.group == code]
        group = analyse(own, Group(source, code), groups=4)
        group.prepare(SCORE_MEASURES)
        assert figures(group) == pytest.approx(figures(analyse(own)), rel=1e-9)


def test_groups_share_their_passes():
    truth, scores, _ = made_up(300, 3)
    rows = rows_of(truth, scores, group=np.arange(300) % 4)
    source = Batches([rows])
    wanted = [each for each in TWO_PASS if each.name != "ovo_auc"]
    parts = [(rows[rows.group == code], Group(source, code)) for code in range(4)]
    for own, part in [(rows, source), *parts]:
        analysis = analyse(own, part, groups=4)
        analysis.prepare(wanted)
        assert all(np.isfinite(analysis.bounds(each).low).all() for each in wanted)
    # Cut points, the counts of the whole, and those of all groups.
    assert source.passes == 3


def test_pairs_in_batches_equal_the_whole():
    truth, scores, weight = made_up(200, 3)
    before = rows_of(truth, scores, weight=weight)
    after = rows_of(truth, scores.round(1), weight=weight)
    source = Batches([Pair(before[at], after[at]) for at in uneven(before)])
    streamed, held = analyse_pair(before, after, source)[0], analyse_pair(before, after)[0]
    streamed.prepare(UNFITTED)
    for each in UNFITTED:
        streamed.bounds(each)
    assert source.passes == 3
    for each in SCORE_MEASURES:
        found, expected = streamed.bounds(each), held.bounds(each)
        for part in ("low", "high", "p"):
            assert getattr(found, part) == pytest.approx(getattr(expected, part), rel=1e-8)


@pytest.mark.parametrize("shared", [0, 0.2])
def test_too_many_scores_give_a_bound_that_holds(shared):
    truth, scores, _ = made_up(60_000, 3)
    scores[: int(shared * len(truth))] = 0.41, 0.33, 0.26
    rows, order = rows_of(truth, scores), np.random.default_rng(0).permutation(len(truth))
    # So many groups leave room for 699 cuts a class.
    first, second = (
        analyse(rows, Batches([rows[at] for at in places]), groups=1000)
        for places in (uneven(rows), np.array_split(order, 5))
    )
    held = analyse(rows)
    for name in ("auc", "macro_auc", "micro_auc", "ovo_auc", "macro_average_precision"):
        found, exact = first.values(measure(name)), held.values(measure(name)).value
        bounds = np.array([float(found.notes[at].split()[2]) for at in range(len(exact))])
        assert (abs(found.value - exact) <= bounds).all()
        assert (bounds < (2 if "auc" in name else 10) / 699).all()
        assert second.values(measure(name)).value == pytest.approx(found.value, abs=1e-12)
