"""What a monitoring says and draws, for periods whose figures are set by hand."""

import json
import re
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pytest

import classwise as cw
from classwise._results.figures import Estimate
from classwise._results.monitoring import Figures, Monitored, Period, Remark
from classwise._results.settings import Settings

CLASSES = ("cat", "dog", "wolf")
MEASURED_FALL = Remark("measured-worse", "Accuracy fell.", ("dog",))
ESTIMATED_FALL = Remark("estimated-worse", "Estimated accuracy fell.")


def figures(value, classes=CLASSES):
    figure = Estimate(value, (value - 0.02, value + 0.01, None))
    return Figures(
        {"accuracy": figure}, {x: {"recall": figure, "precision": figure} for x in classes}
    )


def period(name, measured=None, estimated=None, *alarms, classes=CLASSES, **more):
    return Period(
        name,
        rows=2000,
        labelled=2000 if measured else 0,
        shares=dict.fromkeys(classes, 1 / len(classes)),
        measured=measured and figures(measured, classes),
        estimated=estimated and figures(estimated, classes),
        alarms=alarms,
        **more,
    )


def monitoring(*periods, classes=CLASSES, **more):
    baseline, settings = period("test", 0.9, classes=classes), Settings(source="logs/live.csv")
    return cw.Monitoring(Monitored(baseline, Settings(), periods, classes, settings, **more))


def mixed():
    return monitoring(
        period("2026-W01", 0.91, 0.9, answer_rate=0.8),
        period("2026-W02", None, 0.89, answer_rate=0.8),
        period("2026-W03", 0.8, 0.82, MEASURED_FALL, answer_rate=0.7),
        Period("2026-W04"),
        period("2026-W05", 0.78, None, MEASURED_FALL, is_short=True, answer_rate=0.75),
        every="week",
    )


def line_of(result, name):
    (line,) = (x for x in result.to_text().splitlines() if re.match(rf"{name}\*?  ", x))
    return " ".join(line.split())


def test_the_alarm_comes_first_with_its_start():
    first = " ".join(mixed().to_text(brief=True).split("\n\n")[0].split())
    assert first == (
        "Alarm in 2026-W05: the labels show that the model does worse than its baseline. "
        "The alarms began in 2026-W03."
    )


def test_each_period_has_a_line():
    found = mixed()
    assert line_of(found, "2026-W01") == "2026-W01 2,000 2,000 0.910 [0.890, 0.920] 80%"
    assert line_of(found, "2026-W02") == "2026-W02 2,000 0 est. 0.870 to 0.900 80%"
    assert line_of(found, "2026-W04") == "2026-W04 no rows"
    assert (
        line_of(found, "2026-W05")
        == "2026-W05* 2,000 2,000 0.780 [0.760, 0.790] 75% measured worse"
    )


@pytest.mark.parametrize(
    ("latest", "words"),
    [
        (period("b", 0.9), "No alarm in b, measured on 2,000 labelled rows."),
        (period("b", None, 0.9), "No alarm in b, but its figures are only estimated."),
        (period("b"), "Nothing is known of how good the model is in b."),
    ],
)
def test_no_alarm_says_what_it_rests_on(latest, words):
    found = monitoring(period("a", None, 0.8, ESTIMATED_FALL), latest)
    text = " ".join(found.to_text(brief=True).split())
    assert text.startswith(words)
    assert "1 earlier period had an alarm, a." in text
    assert not found.alarmed
    assert 'class="good"' not in found._repr_html_()


def test_many_periods_and_classes_fit_a_screen_and_a_page(tmp_path):
    classes = tuple(f"report_a_lost_card_{k}" for k in range(60))
    alarm = replace(MEASURED_FALL, classes=classes)
    periods = [
        period(f"2026-01-{k}", 0.8, 0.8, alarm, classes=classes, answer_rate=0.5)
        for k in range(200)
    ]
    found = monitoring(*periods, classes=classes)
    lines = found.to_text().splitlines()
    assert len(lines) <= 40
    assert max(map(len, lines)) <= 80
    assert "190 earlier periods, 190 with an alarm" in found.to_text()
    assert all(each.name in found.to_text(all=True) for each in periods[::50])
    found.save(tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text("utf-8")
    assert len(page) < 2_000_000
    assert set(re.findall(r'href="#(period-\d+)', page)) == set(
        re.findall(r'id="(period-\d+)', page)
    )


def test_the_table_has_a_row_for_each_period():
    table = mixed().table
    assert table["measured_accuracy"].to_list() == [0.91, None, 0.8, None, 0.78]
    assert table["estimated_accuracy_high"].to_list() == pytest.approx(
        [0.91, 0.9, 0.83, None, None]
    )
    assert table["alarms"].to_list() == ["", "", "measured-worse", "", "measured-worse"]


def test_a_saved_monitoring_shows_as_the_live_one(tmp_path):
    live = mixed()
    live.save(tmp_path / "a.json")
    saved = cw.load(tmp_path / "a.json")
    assert saved.to_dict() == json.loads((tmp_path / "a.json").read_text()) == live.to_dict()
    assert (saved.to_text(all=True), saved._repr_html_()) == (
        live.to_text(all=True),
        live._repr_html_(),
    )
    assert saved.alarmed


def test_the_plot_leaves_gaps_and_draws_an_estimate_as_a_range():
    ax = mixed().plot.over_time()
    np.testing.assert_equal(ax.get_lines()[1].get_ydata(), [0.91, np.nan, 0.8, np.nan, 0.78])
    ranges = [each.get_extents() for each in ax.collections[0].get_paths()]
    assert [x.y0 for x in ranges] == pytest.approx([0.88, 0.87, 0.8])
    assert [x.get_text() for x in ax.get_legend().get_texts()][2:] == [
        "baseline",
        "period with an alarm",
        "short period",
    ]
    assert mixed().plot.over_time(metric="recall[dog]").get_title() == "Recall of dog"
    with pytest.raises(cw.InputError, match="No period has a value"):
        mixed().plot.over_time(metric="recall[bird]")
    plt.close("all")


@pytest.mark.parametrize("suffix", ["html", "svg", "txt", "md", "csv", "tex"])
def test_users_text_stays_text(suffix, tmp_path):
    names = ("<img src=x>", "$\\frac$", "_a]\x1b[2J")
    alarm = Remark("measured-worse", f"Recall fell for {names[0]}.", names)
    periods = (period(x, 0.8, 0.8, alarm, classes=names) for x in names)
    monitoring(*periods, classes=names, sample_command=names).save(tmp_path / f"a.{suffix}")
    written = (tmp_path / f"a.{suffix}").read_text("utf-8")
    assert "src=x" in written
    assert "\x1b" not in written or suffix == "csv"
    assert "<img" not in written or suffix not in ("html", "svg")
