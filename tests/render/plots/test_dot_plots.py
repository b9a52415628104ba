import numpy as np
import pytest
from render.plots.drawn import dots, legend, ticks
from scipy.stats import binomtest
from support import EXAMPLES

import classwise as cw


def test_precision_recall_and_f1_of_each_class():
    ax = cw.evaluate_table(EXAMPLES / "animals.csv").plot.per_class()
    assert legend(ax) == ["precision", "recall", "F1"]
    assert ticks(ax.yaxis) == ["cat", "dog", "tiger", "wolf"]
    assert ax.texts[0].get_text() == "10 rows"
    cat = dots(ax)[:3]
    assert cat[:, 0] == pytest.approx([6 / 12, 6 / 10, 12 / 22])
    assert cat[1, 1:] == pytest.approx(binomtest(6, 10).proportion_ci(method="wilson"), abs=0.01)


def test_chosen_metrics_and_classes(digits):
    ax = digits.plot.per_class(metrics="recall", classes=["nine", "eight"])
    assert dots(ax)[:, 0] == pytest.approx([17 / 20, 8 / 12])
    assert ax.get_xlabel() == "Recall, 95% interval"


def test_groups_are_worst_first():
    r = cw.evaluate(list("aabb" * 2), list("aabb" + "abbb"), by=["eu"] * 4 + ["us"] * 4)
    ax = r.plot.groups()
    assert ticks(ax.yaxis) == ["us", "eu"]
    assert dots(ax)[:, 0].tolist() == [0.75, 1]
    assert ax.lines[-1].get_xdata()[0] == 7 / 8
    assert dots(r.plot.groups(metric="recall[a]"))[:, 0].tolist() == [0.5, 1]
    assert ticks(r.plot.groups(metric="fpr[b]").yaxis) == ["us", "eu"]


def test_changes_give_each_class_a_verdict(digits):
    ax = cw.compare(digits, cw.evaluate_table(EXAMPLES / "digits_b.csv")).plot.changes()
    nine = ticks(ax.yaxis).index("nine")
    value, low, high = dots(ax)[nine]
    assert low < value == pytest.approx(-17 / 20)
    assert value < high < 0
    assert ax.texts[nine].get_text() == "worse: 0.850 → 0.000"


def test_a_loss_among_many_classes_is_shown():
    truth = np.arange(200).repeat(20)
    lost = np.where(truth == 150, 0, truth)
    ax = cw.compare(cw.evaluate(truth, truth), cw.evaluate(truth, lost)).plot.changes()
    assert ticks(ax.yaxis)[0] == "150"
    assert "180 hidden" in ax.get_title()
