"""A log cut into periods and held against a baseline. All the rows are made up."""

from datetime import date, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import f1_score
from support import codes, made_up, near

import classwise as cw

CLASSES = np.array(["ant", "bee", "cat"])
SCORES = [f"p_{name}" for name in CLASSES]
pytestmark = pytest.mark.usefixtures("workspace")


def scored(rows=1500, seed=0, signal=2.0, **columns):
    truth, _, scores = made_up(rows, 3, seed, signal)
    return pd.DataFrame(scores, columns=SCORES).assign(label=CLASSES[truth], **columns)


def weeks(*signals, rows=1500):
    """A week for each signal, from Monday 5 January 2026."""
    days = [str(date(2026, 1, 5) + timedelta(7 * at)) for at in range(len(signals))]
    parts = (scored(rows, at + 1, x, at=days[at]) for at, x in enumerate(signals))
    return pd.concat(parts, ignore_index=True)


def answers(rows):
    return CLASSES[rows[SCORES].to_numpy().argmax(1)]


def counted(cells, **columns):
    """Rows from counts such as {"ab": 3}: three of class a that were answered b."""
    pairs = [pair for pair, rows in cells.items() for _ in range(rows)]
    return pd.DataFrame({"label": [x[0] for x in pairs], "pred": [x[1] for x in pairs], **columns})


BASELINE = scored(3000)
COUNTS = counted({"aa": 950, "ab": 50, "bb": 700, "ba": 300})


def weekly(log, baseline=BASELINE, **options):
    return cw.monitor(log, baseline=baseline, time="at", every="week", **options)


def periods(log, baseline=BASELINE, **options):
    return weekly(log, baseline, **options).to_dict()["periods"]


def one_period(cells, baseline=COUNTS, **options):
    return periods(counted(cells, at="2026-01-05"), baseline, **options)[0]


def alarms(period):
    return {each["code"]: each["classes"] for each in period["alarms"]}


def cut(times, every):
    log = pl.DataFrame({"pred": ["a"] * len(times), "at": times})
    found = cw.monitor(log, baseline=COUNTS, time="at", every=every).to_dict()["periods"]
    return [(each["name"], each["rows"]) for each in found]


@pytest.mark.parametrize(
    "spell",
    [
        lambda x: x,
        datetime.date,
        str,
        datetime.isoformat,
        lambda x: f"{x:%Y-%m-%dT%H:%M:%S}.250Z",
        lambda x: f"{x}-05:00",
        lambda x: f"{x:%d/%m/%Y %H:%M}",
        lambda x: f"{x:%m/%d/%Y}",
        lambda x: f"{x:%Y/%m/%d}",
        lambda x: int(f"{x:%Y%m%d}"),
    ],
)
def test_iso_weeks_cross_the_year_in_order_and_with_gaps(spell):
    times = ["2027-01-11 00:00", "2026-12-27 23:59", "2027-01-03 23:59", "2026-12-28 00:00"]
    cells = [spell(datetime.fromisoformat(each)) for each in times]
    assert cut(cells, "week") == [
        ("2026-W52", 1),
        ("2026-W53", 2),
        ("2027-W01", 0),
        ("2027-W02", 1),
    ]
    assert cut(cells, "month") == [("2026-12", 2), ("2027-01", 2)]
    assert cut(cells, "day")[:3] == [("2026-12-27", 1), ("2026-12-28", 1), ("2026-12-29", 0)]


def test_a_time_zone_keeps_its_own_days():
    times = pd.to_datetime(["2026-03-28 23:30", "2026-03-30 00:30"]).tz_localize("Europe/Berlin")
    log = pd.DataFrame({"pred": "a", "at": times})
    for table in (log, pl.from_pandas(log)):
        assert [each["name"] for each in periods(table, COUNTS)] == ["2026-W13", "2026-W14"]


@pytest.mark.parametrize(
    "values",
    [
        [-2, 9, 10],
        [0.25, 0.5, 10.0],
        ["week 9", "week 10"],
        ["2025-Q4", "2026-Q1"],
        ["2025-12", "2026-01"],
        ["30/12/2025", "02/01/2026"],
        [date(2025, 12, 30), date(2026, 1, 2)],
    ],
)
def test_each_value_is_a_period_in_order_of_time(values):
    assert cut(values[::-1], None) == [(str(x).removesuffix(".0"), 1) for x in values]


@pytest.mark.parametrize(
    ("times", "every", "saying"),
    [
        (["03/04/2026", "05/04/2026"], "week", "could be swapped"),
        (["03/04/2026", "05/04/2026"], None, "could be swapped"),
        (["2026-01-05", "05/04/2026"], "week", "no date"),
        (["2026-01-05", "soon"], "day", '"soon", which is no date'),
        (["2026-01-05", "2026-02-30"], "day", "no date"),
        (["2026-01-05", None], "day", "empty cell"),
        (["2026-01-05", None], None, "empty cell"),
        ([1767603600, 1767603601], "day", "no date"),
        (["Jan", "Feb"], None, "no date"),
        (["Q4 2025", "Q1 2026"], None, "no date"),
        (["2026-01-05 09:00:00Z", "2026-01-05 09:00:00+01:00"], "day", "mixes time zones"),
        (["2026-01-05 09:00:00", "2026-01-05 09:00:00+01:00"], "day", "mixes time zones"),
        (["1970-01-01", "2026-01-05"], "day", "more than 10,000 periods"),
        (list(range(10_001)), None, "more than 10,000 periods"),
    ],
)
def test_unclear_times_are_refused(times, every, saying):
    with pytest.raises(cw.InputError, match=f'column "at".*{saying}'):
        cut(times, every)


def test_periods_of_rows_follow_the_time_and_the_last_is_short():
    log = counted({"ab": 50, "aa": 200}, at=np.arange(250)[::-1])
    found = cw.monitor(log, baseline=COUNTS, time="at", every=100).to_dict()["periods"]
    assert [(x["name"], x["short"], x["measured"]["accuracy"]["value"]) for x in found] == [
        ("rows 1-100", False, 1),
        ("rows 101-200", False, 1),
        ("rows 201-250", True, 0),
    ]
    assert cw.monitor(log, baseline=COUNTS, every=100).table["measured_accuracy"][0] == 0.5


def test_measured_figures_are_those_of_the_periods_rows():
    log = weeks(2, 1)
    for period, (_, rows) in zip(periods(log.sample(frac=1)), log.groupby("at"), strict=True):
        f1 = f1_score(rows.label, answers(rows), average="macro")
        assert period["measured"]["macro_f1"]["value"] == near(f1)
        assert period["shares"]["bee"] == near(np.mean(answers(rows) == "bee"))


def test_a_class_that_falls_is_named_unless_it_is_within_the_tolerance():
    fallen = {"aa": 800, "ab": 200, "bb": 700, "ba": 300}
    assert alarms(one_period(fallen)) == {"measured-worse": ["a"]}
    assert not alarms(one_period(fallen, tolerance=0.15))
    assert not alarms(one_period({"aa": 8, "ab": 2, "bb": 7, "ba": 3}))


def test_a_few_errors_in_few_rows_raise_no_alarm():
    """Where 3 in 100 are wrong, 2 or more of 4 are wrong once in 190 times."""
    baseline = counted({"aa": 970, "ab": 30, "bb": 970, "ba": 30})
    assert not alarms(one_period({"aa": 2, "ab": 2, "bb": 50}, baseline))
    assert alarms(one_period({"aa": 2, "ab": 6, "bb": 50}, baseline))


def test_a_moved_mix_is_only_a_note():
    period = one_period({"aa": 190, "ab": 10, "bb": 1400, "ba": 600})
    assert period["measured"]["accuracy"]["value"] == near(1590 / 2200)
    assert (period["alarms"], [each["code"] for each in period["notes"]]) == ([], ["mix-moved"])


def test_rows_of_a_new_class_are_a_fall():
    period = one_period({"aa": 950, "ab": 50, "bb": 700, "ba": 300, "za": 400})
    assert alarms(period) == {"measured-worse": ["z"]}
    assert period["measured"]["accuracy"]["value"] == near(1650 / 2400)


def test_wrong_answers_in_place_of_abstentions_are_a_fall():
    baseline = counted({"aa": 800, "a?": 200, "bb": 800, "b?": 200})
    period = one_period(
        {"aa": 800, "ab": 150, "a?": 50, "bb": 800, "b?": 200}, baseline, abstain="?"
    )
    assert "Wrong answers grew" in period["alarms"][0]["text"]
    assert period["answer_rate"] == near(1750 / 2000)


def test_cost_takes_the_place_of_accuracy_and_the_recalls():
    Path("costs.csv").write_text("actual,a,b\na,0,1\nb,10,0\n")
    cheaper = one_period({"aa": 500, "ab": 500, "bb": 900, "ba": 100}, costs="costs.csv")
    assert (cheaper["measured"]["cost"]["value"], cheaper["alarms"]) == (near(0.75), [])
    assert alarms(one_period({"aa": 1000, "bb": 550, "ba": 450}, costs="costs.csv"))
    unpriced = one_period({"aa": 950, "ab": 50, "bb": 700, "ba": 300, "za": 400}, costs="costs.csv")
    assert (unpriced["measured"]["cost"]["value"], alarms(unpriced)) == (
        None,
        {"measured-worse": ["z"]},
    )


def test_some_labels_are_weighted_to_the_predicted_classes():
    log = counted({"aa": 90, "ba": 10, "?a": 900, "bb": 100, "ab": 100}, at="2026-01-05")
    (period,) = periods(log.replace("?", None), COUNTS)
    assert (period["rows"], period["labelled"]) == (1200, 300)
    assert period["measured"]["accuracy"]["value"] == near((900 + 100) / 1200)


def test_an_answer_without_a_labelled_row_leaves_accuracy_open():
    log = counted({"?a": 900, "bb": 95, "ab": 5}, at="2026-01-05").replace("?", None)
    (period,) = periods(log, COUNTS)
    accuracy = period["measured"]["accuracy"]
    assert (accuracy["value"], period["alarms"]) == (None, [])
    assert accuracy["low"] <= 0.095 < 0.995 <= accuracy["high"]
    assert period["measured_per_class"]["b"]["precision"]["value"] == near(0.95)


def test_a_confidence_gives_an_estimate_and_predictions_alone_give_shares():
    log = weeks(2, 1)
    plain = pd.DataFrame(
        {"pred": answers(log), "confidence": log[SCORES].max(axis=1), "at": log["at"]}
    )
    assert [list(alarms(x)) for x in periods(plain)] == [[], ["estimated-worse"]]
    bare = weekly(plain.drop(columns="confidence"))
    assert not bare.alarmed
    assert "shares-only" in codes(bare)


def test_the_order_of_the_score_columns_plays_no_part():
    log = weeks(2).drop(columns="label")
    (own,), (reversed_,) = periods(log), periods(log[log.columns[::-1]])
    assert own["shares"] == reversed_["shares"]
    assert own["estimated"]["accuracy"]["value"] == near(
        reversed_["estimated"]["accuracy"]["value"], 1e-6
    )


def test_labels_show_when_the_estimate_was_wrong():
    log = weeks(2, 2)
    log.loc[2600:, "label"] = "dog"
    assert "2026-W03" in next(x.text for x in weekly(log).findings if x.code == "estimate-missed")


@pytest.mark.parametrize(
    ("change", "saying"),
    [
        (lambda x: x.rename(columns={"p_cat": "p_dog"}), "baseline's classes"),
        (lambda x: x.assign(pred="dog"), 'holds "dog"'),
        (lambda x: x.assign(label=x.label.str.len() + x.index % 2), "baseline's classes"),
        (lambda x: x.assign(**np.log(x[SCORES])), "of the kind"),
        (lambda x: x.assign(id=x.index // 2), "repeated-ids"),
        (lambda x: x.assign(label=x.label.replace({"ant": "bee", "bee": "ant"})), "mismatched"),
    ],
)
def test_a_log_that_does_not_fit_the_baseline_is_refused(change, saying):
    with pytest.raises(cw.InputError, match=saying):
        weekly(change(weeks(2)))


def test_a_baseline_needs_labels_and_a_sound_reading():
    with pytest.raises(cw.InputError, match="baseline, which needs labels"):
        weekly(weeks(2), BASELINE.drop(columns="label"))
    repeated = BASELINE.assign(id=BASELINE.index // 2)
    with pytest.raises(cw.InputError, match="repeated-ids"):
        weekly(weeks(2), repeated)
    assert not weekly(weeks(2), repeated, accept="repeated-ids").alarmed


def test_an_option_must_have_an_effect_on_one_side():
    log = weeks(2)
    assert periods(log.replace("ant", "emmet"), rename={"emmet": "ant"}) == periods(log)
    plain = counted({"xx": 5, "bb": 5}, at="2026-01-05")
    assert "unused-option" not in codes(weekly(plain, COUNTS, rename={"x": "a"}))
    assert "unused-option" in codes(weekly(plain.replace("x", "a"), COUNTS, rename={"x": "a"}))
    with pytest.raises(cw.InputError, match="lable"):
        weekly(log, cw.evaluate_table(BASELINE), truth="lable")


def test_a_file_an_evaluation_and_a_saved_report_are_the_same_baseline():
    log, evaluation = weeks(2, 1), cw.evaluate_table(BASELINE)
    BASELINE.to_parquet("test.parquet"), evaluation.save("test.json")
    expected = periods(log)
    assert periods(log, "test.parquet") == periods(log, evaluation) == expected
    for saved in ("test.json", cw.load("test.json")):
        found = periods(log, saved)
        assert [x["measured"] for x in found] == [x["measured"] for x in expected]
        assert [(x["estimated"], [*alarms(x)]) for x in found] == [
            (None, []),
            (None, ["measured-worse"]),
        ]


def test_a_rule_makes_the_answers_of_both_sides():
    rule = cw.evaluate_table(BASELINE).tune(answer_rate=0.8).rule
    log = weeks(2)
    expected = cw.evaluate_table(log, rule=rule)
    for found in (
        periods(log, rule=rule),
        periods(log, cw.evaluate_table(BASELINE), rule=rule),
        periods(log, cw.evaluate_table(BASELINE, rule=rule)),
    ):
        assert found[0]["answer_rate"] == near(expected["answer_rate"].value)
        assert found[0]["measured"]["accuracy"]["value"] == near(expected["accuracy"].value)
        assert not found[0]["alarms"]


def test_one_score_with_a_threshold_and_a_positive_class():
    def binary(rows):
        label = np.where(rows.label == "ant", "fraud", "ok")
        return rows.assign(score=rows.p_ant, label=label).drop(columns=SCORES)

    log = binary(weeks(2))
    found = weekly(log, binary(BASELINE), positive="fraud", threshold=0.3).to_dict()
    recall = found["periods"][0]["measured_per_class"]["fraud"]["recall"]["value"]
    assert recall == near(np.mean(log.score[log.label == "fraud"] >= 0.3))
    assert found["metric"] == "recall[fraud]"


def test_where_and_metrics_on_a_folder_of_daily_files():
    log = weeks(2, 2).assign(site=["x", "y"] * 1500)
    Path("log").mkdir()
    for day, rows in log.groupby("at"):
        rows.to_csv(f"log/{day}.csv", index=False)
    found = periods("log", where={"site": "x"}, metrics="mcc")
    expected = cw.evaluate_table(log[:1500:2])["mcc"].value
    assert (found[0]["rows"], found[0]["measured"]["mcc"]["value"]) == (750, near(expected))
    drawn = cw.sample("log", size=9, where={"week of at": "2026-W03"})
    assert set(drawn["at"].cast(str)) == {"2026-01-12"}
    with pytest.raises(cw.InputError, match='"auc" in metrics='):
        weekly(log, metrics="auc")


def test_picking_the_logs_times_leaves_the_baseline_whole():
    found = periods(weeks(2, 2), BASELINE.assign(at="2025-06-01"), where={"week of at": "2026-W03"})
    assert [each["name"] for each in found] == ["2026-W03"]


def test_blank_answers_are_misses_even_if_rows_may_be_dropped():
    log = counted({"aa": 950, "ab": 50, "bb": 700, "ba": 300, "a?": 500}, at="2026-01-05")
    (period,) = periods(log.replace("?", None), COUNTS, missing="drop")
    assert (period["answer_rate"], alarms(period)) == (near(0.8), {"measured-worse": ["a"]})


def test_late_labels_join_by_id_beside_the_logs_own():
    log = weeks(2, 2, 2).reset_index(names="id")
    late = log[1500:2000][["id", "label"]].sample(frac=1)
    found = periods(log.assign(label=log.label.where(log.id < 1500)), truth_file=late)
    assert found == periods(log.assign(label=log.label.where(log.id < 2000)))
    assert [each["labelled"] for each in found] == [1500, 500, 0]


@pytest.mark.parametrize("has_ids", [True, False])
@pytest.mark.parametrize("every", ["week", "month", 750, None])
def test_the_sample_command_leads_to_measured_figures(command, every, has_ids):
    log = weeks(2, 2, 2, 2, 1).sample(frac=1, random_state=0, ignore_index=True)
    log = log.assign(site=np.where(log.groupby("at").cumcount() % 2, "x", "y"), id=log.index + 1)
    log.drop(columns=["label", *["id"] * (not has_ids)]).to_csv("live.csv", index=False)
    options = {"baseline": BASELINE, "time": "at", "every": every, "where": {"site": "x"}}
    words = cw.monitor("live.csv", **options).to_dict()["sample_command"]
    command(*words[1:])
    drawn = pd.read_csv(words[-1])
    drawn.assign(label=log.label[drawn.id - 1].to_numpy()).to_csv(words[-1], index=False)

    *earlier, last = cw.monitor("live.csv", truth_file=words[-1], **options).to_dict()["periods"]
    assert (last["rows"], last["labelled"]) == (750, 400)
    assert not any(each["labelled"] for each in earlier)
    assert last["measured"]["accuracy"]["value"] == near(
        cw.evaluate_table(words[-1])["accuracy"].value
    )
    assert "measured-worse" in alarms(last)


def test_what_apply_wrote_is_monitored_and_sampled(command):
    log = weeks(1).reset_index(names="id")
    cw.evaluate_table(BASELINE).tune(answer_rate=0.8).rule.save("rule.json")
    log.drop(columns="label").to_csv("live.csv", index=False)
    command("apply", "live.csv", "--rule", "rule.json", "--output", "answers.csv")
    words = weekly("answers.csv", rule="rule.json").to_dict()["sample_command"]
    command(*words[1:])
    drawn = pd.read_csv(words[-1])
    drawn.assign(label=log.label[drawn.id].to_numpy()).to_csv(words[-1], index=False)
    (period,) = periods("answers.csv", rule="rule.json", truth_file=words[-1])
    expected = cw.evaluate_table(words[-1])["accuracy"].value
    assert period["measured"]["accuracy"]["value"] == near(expected)


def test_rows_without_a_label_cannot_be_ignored_by_it():
    assert periods(weeks(2), ignore="cat")[0]["rows"] == 1000
    with pytest.raises(cw.InputError, match="ignore= drops rows by their actual label"):
        weekly(weeks(2).drop(columns="label"), ignore="cat")


def test_a_sample_within_another_column_is_refused():
    log = weeks(2).assign(site=["x", "y", "y"] * 500).reset_index(names="id")
    drawn = cw.sample(log.drop(columns="label"), size=100, strata="site").to_pandas()
    with pytest.raises(cw.InputError, match="does not fit the log's predicted classes"):
        weekly(log.drop(columns="label"), truth_file=drawn.assign(label="ant"))


def test_a_fall_in_every_class_singles_out_none():
    ((alarm,),) = (each["alarms"] for each in periods(weeks(1).drop(columns="label")))
    assert sorted(alarm["classes"]) == [*CLASSES]
    assert alarm["text"].endswith("across all classes.")
