"""Many cells of few classes are counted by their bits, which must change no result."""

import numpy as np
import pytest
from sklearn import metrics
from support import near

import classwise as cw
from classwise._tally.counts import set_confusion

ROWS = 4000


def drawn(size, rarest=2):
    """Labels that come together, the last in a row or two and the one before in none."""
    rng = np.random.default_rng(size)
    truth = rng.random((ROWS, size)) < np.geomspace(0.4, 0.002, size) * rng.random((ROWS, 1)) * 2
    truth[:, -2:] = False
    truth[-rarest:, -1] = True
    pred = truth ^ (rng.random(truth.shape) < np.geomspace(0.2, 0.001, size))
    # Rows with too many mistakes to show a swap.
    truth[1:20, : size // 2], pred[1:20] = True, np.arange(size) >= size // 2
    return rng, truth.astype(int), pred.astype(int)


def both_ways(monkeypatch, make):
    sparse = make().to_dict()
    monkeypatch.setattr(set_confusion, "_FEWEST_CELLS", 0)
    return sparse, make().to_dict()


@pytest.mark.parametrize(("size", "rarest"), [(5, 1), (5, 2), (13, 2), (32, 2)])
@pytest.mark.parametrize("option", [None, "count", "weight", "cluster", "leave_out", "missing"])
def test_packed_cells_give_the_report_of_sparse_ones(monkeypatch, size, rarest, option):
    rng, truth, pred = drawn(size, rarest)
    given = {
        "count": rng.integers(1, 4, ROWS),
        "weight": rng.lognormal(size=ROWS),
        "cluster": rng.integers(300, size=ROWS),
        "leave_out": 0,
        "missing": "wrong",
    }
    options = {option: given[option]} if option else {}
    if option == "missing":
        pred = np.where(rng.random((ROWS, 1)) < 0.05, np.nan, pred)
    sparse, packed = both_ways(
        monkeypatch, lambda: cw.evaluate(truth, pred, multilabel=True, **options)
    )
    assert packed["findings"] == sparse["findings"]
    assert packed["confusion"] == {name: near(row) for name, row in sparse["confusion"].items()}
    for name, entry in sparse["per_class"].items():
        assert packed["per_class"][name]["f1"] == near(entry["f1"])
    for name, figure in sparse["overall"].items():
        assert packed["overall"][name]["value"] == near(figure["value"])
        slack = 1e-3 * (figure["high"] - figure["low"])
        for bound in ("low", "high"):
            assert packed["overall"][name][bound] == pytest.approx(figure[bound], abs=slack), name


def test_packed_cells_give_the_comparison_of_sparse_ones(monkeypatch):
    _, truth, pred = drawn(9)

    def compared():
        return cw.compare(*(cw.evaluate(truth, x, multilabel=True) for x in (pred, pred | truth)))

    sparse, packed = (each["comparisons"][0] for each in both_ways(monkeypatch, compared))
    assert packed["overall"] == {name: near(x) for name, x in sparse["overall"].items()}


def test_many_distinct_rows_have_scikit_learns_values_and_show_classes_out_of_order():
    rng = np.random.default_rng(0)
    truth = rng.random((30_000, 20)) < 0.3
    pred = (truth ^ (rng.random(truth.shape) < 0.1))[:, [1, 0, *range(2, 20)]]
    report = cw.evaluate(truth, pred, multilabel=True)
    for average in ("micro", "macro", "weighted", "samples"):
        expected = metrics.f1_score(truth, pred, average=average, zero_division=1)
        assert report[f"{average}_f1"].value == near(expected)
    assert report["hamming_loss"].value == near(metrics.hamming_loss(truth, pred))
    assert (report.findings[0].code, report.findings[0].classes) == (
        "labels-mismatched",
        ("0", "1"),
    )
