import numpy as np
import polars as pl
import pytest
from render.plots.drawn import legend, line
from sklearn.metrics import average_precision_score, roc_auc_score
from support import EXAMPLES

import classwise as cw
from classwise._render.curves import thinned


@pytest.mark.parametrize(
    ("plot", "word", "peer"),
    [("roc", "AUC", roc_auc_score), ("precision_recall", "AP", average_precision_score)],
)
def test_the_area_under_each_line_is_the_figure_in_the_legend(digits, plot, word, peer):
    ax, table = getattr(digits.plot, plot)(), pl.read_csv(EXAMPLES / "digits_a.csv")
    areas = {name: peer(table["label"] == name, table[f"p_{name}"]) for name in digits.classes}
    for name, area in areas.items():
        x, y = line(ax, name).get_data()
        assert np.trapezoid(y, x) == pytest.approx(area, abs=2e-4)
    assert f"eight ({word} {areas['eight']:.3f})" in legend(ax)


def test_twelve_classes_each_have_a_look_of_their_own(evaluated):
    ax = evaluated(list(range(12))).plot.roc()
    assert len({(each.get_color(), each.get_linestyle()) for each in ax.lines}) == 13
    assert line(ax, "chance").get_xydata().tolist() == [[0, 0], [1, 1]]


def test_a_class_keeps_its_colour(digits):
    colour = line(digits.plot.roc(), "nine").get_color()
    assert line(digits.plot.precision_recall(classes=["nine", "one"]), "nine").get_color() == colour
    assert digits.plot.per_class(classes="nine").lines[0].get_color() == colour


def test_many_classes_show_the_lowest_curves(evaluated):
    r = evaluated(list(range(40)))
    ax = r.plot.roc()
    lowest = sorted(r.classes, key=lambda label: r["auc", label].value)[:8]
    assert [int(text.split()[0]) for text in legend(ax)[:-1]] == lowest
    assert "32 hidden" in ax.get_title()


def test_calibration():
    r = cw.evaluate(list("aaaabc"), list("aaabba"), confidence=[0.9] * 4 + [0.5] * 2)
    ax = r.plot.calibration()
    np.testing.assert_allclose(line(ax, "accuracy").get_xydata(), [[0.5, 0.5], [0.9, 0.75]])
    assert [bar.get_height() for bar in ax.patches] == pytest.approx([2 / 6, 4 / 6])
    assert "ECE 0.100" in ax.get_title()


def test_trade_off_marks_today_and_the_rule(digits):
    ax = digits.tune(recall={"eight": 0.9}).plot.trade_off()
    assert line(ax, "today").get_xydata()[0] == pytest.approx([8 / 12, 8 / 13])
    assert line(ax, "the rule").get_xdata()[0] >= 0.9
    assert line(ax, "precision of eight").get_xydata()[-1] == pytest.approx([1, 12 / 754])


def test_thinning_keeps_the_shape():
    x = np.linspace(0, 1, 200_001)
    y = np.sqrt(x) / 2
    y[123_456] = 1
    few_x, few_y = thinned(x, y, 2_000)
    assert len(few_x) < 200
    assert few_y.max() == 1
    assert (few_x[0], few_x[-1]) == (0, 1)
    smooth = (x > 0.01) & (abs(x - x[123_456]) > 1e-3)
    assert abs(np.interp(x, few_x, few_y) - y)[smooth].max() < 1e-3


@pytest.mark.parametrize("most", [2, 3, 50])
def test_thinning_keeps_to_its_limit(most):
    x, y = np.linspace(0, 1, 5_000), np.random.default_rng(0).random(5_000)
    assert len(thinned(x, y, most)[0]) == most
