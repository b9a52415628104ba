"""The monitor command: its status, its options and the way from an alarm to measured figures."""

import inspect
import json
import shlex

import polars as pl

import classwise as cw
from classwise._cli.run import SHARED_FLAGS

WEEKLY = ["monitor", "intents_live.csv", "--baseline", "intents_test.csv", "--time", "at"]
WEEKLY += ["--every", "week"]


def test_the_status_is_that_of_the_latest_period(command):
    """The made-up log gets harder in its last two weeks, by less than 0.2."""
    assert "Alarm in 2026-W07: the scores suggest" in command.text(*WEEKLY, status=1)
    assert "No alarm in 2026-W07" in command.text(*WEEKLY, "--tolerance", "0.2")


def test_the_command_and_python_agree(command):
    found = cw.monitor("intents_live.csv", baseline="intents_test.csv", time="at", every="week")
    assert json.loads(command.text(*WEEKLY, "--format", "json", status=1)) == found.to_dict()


def test_the_command_offers_the_options_of_the_function():
    offered = {each.name for each in SHARED_FLAGS if "monitor" in each.option.commands}
    own = {"source", "baseline", "time", "every", "tolerance"}
    taken = set(inspect.signature(cw.monitor).parameters) - own
    assert offered == taken | {"format", "output", "all", "brief"}


def test_the_printed_sample_leads_to_measured_figures(command):
    *_, line = command.text(*WEEKLY, status=1).splitlines()
    _, *words = shlex.split(line)
    command.text(*words)
    labels, todo = pl.read_csv("intents_labels.csv"), words[-1]
    pl.read_csv(todo).drop("label").join(labels, on="id").write_csv(todo)
    command.text(*WEEKLY, "--truth-file", todo, "--output", "health.json", status=1)

    week = (
        pl.read_csv("intents_live.csv").join(labels, on="id").filter(pl.col("at") >= "2026-02-09")
    )
    scores = week.select("^p_.*$")
    answers = [scores.columns[at].removeprefix("p_") for at in scores.to_numpy().argmax(1)]
    accuracy = (week["label"] == pl.Series(answers)).mean()
    last = cw.load("health.json").table.row(-1, named=True)
    assert last["measured_accuracy_low"] < accuracy < last["measured_accuracy_high"]
    assert last["labelled"] == 400


def test_each_metric_that_was_asked_for_is_shown(command):
    asked = [*WEEKLY, "--truth-file", "intents_labels.csv", "--metrics", "recall[refund],mcc"]
    text = command.text(*asked, "--output", "health.csv", status=1)
    assert "recall of refund" in text
    assert "MCC" in text
    assert {"measured_recall[refund]", "measured_mcc"} <= set(pl.read_csv("health.csv").columns)


def test_the_baseline_is_never_overwritten(command):
    before = pl.read_csv("intents_test.csv")
    command.text(*WEEKLY, "--output", "intents_test.csv", status=2)
    assert pl.read_csv("intents_test.csv").equals(before)
