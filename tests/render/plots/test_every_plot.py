"""What holds for all plots: text stays text and apart, and the user's Matplotlib is left alone."""

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from render.plots.drawn import cells, collisions, dots, legend, ticks

import classwise as cw

ODD = ["_hidden", r"$\frac$", "$x$", "<img src=x>", "猫と犬", "a\x1b[31m\nb"]
LONG = [f"A complaint about a delivery, of kind {i}, that came by telephone" for i in range(14)]
PLOTS = {
    "matrix": lambda r, other, ax: r.plot.matrix(ax=ax),
    "one_class": lambda r, other, ax: r.plot.one_class(r.classes[1], ax=ax),
    "per_class": lambda r, other, ax: r.plot.per_class(ax=ax),
    "roc": lambda r, other, ax: r.plot.roc(ax=ax),
    "precision_recall": lambda r, other, ax: r.plot.precision_recall(ax=ax),
    "calibration": lambda r, other, ax: r.plot.calibration(ax=ax),
    "groups": lambda r, other, ax: r.plot.groups(metric=("recall", r.classes[1]), ax=ax),
    "changes": lambda r, other, ax: cw.compare(r, {"$\\new$": other}).plot.changes(ax=ax),
    "trade_off": lambda r, other, ax: r.tune(recall={r.classes[1]: 0.9}).plot.trade_off(ax=ax),
}


@pytest.fixture(scope="module", params=[ODD, LONG], ids=["odd", "long"])
def models(request, evaluated):
    labels = request.param
    return evaluated(labels, by=labels[:3] * 10 * len(labels)), evaluated(labels, seed=1)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", PLOTS)
def test_no_text_overlaps_and_no_setting_changes(models, name):
    before = dict(matplotlib.rcParams)
    ax = PLOTS[name](*models, None)
    assert pyplot.gcf() is ax.figure
    assert collisions(ax.figure) == []
    assert dict(matplotlib.rcParams) == before


@pytest.mark.parametrize("name", PLOTS)
def test_given_axes_are_the_only_ones_used(evaluated, name):
    figure = Figure()
    ax = figure.add_subplot()
    r = evaluated(list("abc"), by=["eu", "us"] * 45)
    assert PLOTS[name](r, r, ax) is ax
    assert ax.has_data()
    assert (figure.axes, pyplot.get_fignums()) == ([ax], [])


def test_odd_labels_are_shown_as_they_are(evaluated):
    r, spelled = evaluated(ODD), [*ODD[:-1], r"a\x1b[31m\nb"]
    assert ticks(r.plot.matrix().xaxis) == spelled
    assert [text.partition(" (AUC")[0] for text in legend(r.plot.roc())] == [*spelled, "chance"]


def test_shortened_labels_stay_distinct(evaluated):
    names = ticks(evaluated(LONG).plot.per_class(metrics="f1").yaxis)
    assert [name for i, name in enumerate(names) if f"kind {i}," not in name] == []
    assert max(map(len, names)) <= 30


def test_a_whole_large_matrix_names_only_what_fits():
    labels = np.arange(200)
    r = cw.evaluate(labels, labels)
    ax = r.plot.matrix(classes=r.classes, ax=Figure(layout="constrained").add_subplot())
    np.testing.assert_array_equal(ax.images[0].get_array(), np.eye(200))
    assert collisions(ax.figure) == []


def test_a_loaded_report_plots_all_but_its_curves(digits, tmp_path):
    digits.save(tmp_path / "report.json")
    loaded = cw.load(tmp_path / "report.json")
    assert cells(loaded.plot.matrix()) == cells(digits.plot.matrix())
    np.testing.assert_allclose(dots(loaded.plot.per_class()), dots(digits.plot.per_class()))
    assert loaded.plot.calibration().get_title() == digits.plot.calibration().get_title()
    with pytest.raises(cw.InputError, match="a loaded report"):
        loaded.plot.roc()


@pytest.mark.parametrize(
    ("plot", "message"),
    [
        (lambda r: r.plot.roc(), "Pass scores="),
        (lambda r: r.plot.precision_recall(), "Pass scores="),
        (lambda r: r.plot.calibration(), "no scores"),
        (lambda r: r.plot.per_class(metrics="auc"), "no scores"),
        (lambda r: r.plot.per_class(metrics="mcc"), "one value for all classes"),
        (lambda r: r.plot.groups(), "by="),
        (lambda r: r.plot.one_class("cta"), 'Did you mean "cat"'),
        (lambda r: r.plot.matrix(classes=[]), "empty"),
        (lambda r: r.plot.matrix(normalize="rows"), "actual, predicted or all"),
        (lambda r: cw.compare(r, r).plot.changes(metric="auc"), "no scores"),
    ],
)
def test_a_refusal_says_why_and_leaves_no_figure(imbalanced, plot, message):
    with pytest.raises(cw.InputError, match=message):
        plot(imbalanced)
    assert pyplot.get_fignums() == []
