import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from support import EXAMPLES, codes, near

import classwise as cw

OLD, NEW = (pd.read_csv(EXAMPLES / f"{name}.csv") for name in ("tickets", "tickets_new"))
WAS_RIGHT, IS_RIGHT = OLD.label == OLD.pred, NEW.label == NEW.pred
AGES = pd.cut(OLD.age, [0, 30, 65, 99], right=False).cat.rename_categories(
    ["under 30", "30 to under 65", "65 or more"]
)
CHECK = "check", "tickets_new.csv", "--baseline", "tickets.csv"


def accuracies(groups):
    return {name: each["overall"]["accuracy"]["value"] for name, each in groups.items()}


def means(values, by):
    return pytest.approx(values.groupby(by, observed=True).mean().to_dict())


def failed(document):
    return [each["condition"] for each in document["conditions"] if not each["passed"]]


@pytest.mark.parametrize(
    ("options", "groups"),
    [
        ("--by channel --by language", OLD.channel + ", " + OLD.language),
        ("--by age --bins 30,65", AGES),
        ("--by channel --by age --bins 30,65", OLD.channel + ", " + AGES.astype(str)),
    ],
)
def test_groups_in_each_command(command, options, groups):
    options = options.split()
    report = command.json("report", "tickets.csv", *options)
    assert accuracies(report["groups"]) == means(WAS_RIGHT, groups)
    (entry,) = command.json("compare", "tickets.csv", "tickets_new.csv", *options)["comparisons"]
    assert accuracies(entry["groups"]) == means(1 * IS_RIGHT - WAS_RIGHT, groups)
    check = command.json("check", "tickets.csv", "--require", "accuracy>0", *options)
    values = {x["condition"].partition(":")[0]: x["value"] for x in check["conditions"][1:]}
    assert values == means(WAS_RIGHT, groups)


def test_a_count_of_bins():
    groups = cw.evaluate([0, 1] * 50, [0] * 100, by=np.arange(100), bins=4).groups
    assert {name: each.rows for name, each in groups.items()} == dict.fromkeys(
        ("under 25", "25 to under 50", "50 to under 75", "75 or more"), 25
    )


@pytest.mark.parametrize("bins", ["2", "4.5"])
def test_decimal_commas_and_blanks(command, bins):
    table = OLD.assign(age=np.where(OLD.id > 1900, np.nan, 0.5 + OLD.id % 2 * 4))
    table.to_csv("t.csv", sep=";", decimal=",", index=False)
    groups = command.json("report", "t.csv", "--by", "age", "--bins", bins)["groups"]
    rows = {name: each["rows"] for name, each in groups.items()}
    assert rows == {"under 4.5": 950, "4.5 or more": 950, "(none)": 100}


@pytest.mark.parametrize("kind", [dict, pd.DataFrame, lambda x: list(x.values())])
def test_arrays(kind):
    by = kind({"channel": OLD.channel, "age": OLD.age})
    groups = cw.evaluate(OLD.label, OLD.pred, by=by, bins=[30, 65]).to_dict()["groups"]
    assert accuracies(groups) == means(WAS_RIGHT, OLD.channel + ", " + AGES.astype(str))


def test_crossed_names_stay_apart():
    by = {"x": ["a, b", "a", None], "y": ["c", "b, c", "c"]}
    assert len(cw.evaluate([0, 1, 0], [0, 1, 1], by=by).groups) == 3


def test_dask_takes_edges():
    table = pytest.importorskip("dask.dataframe").from_pandas(OLD, npartitions=3)
    groups = cw.evaluate_table(table, by="age", bins=[30, 65]).to_dict()["groups"]
    assert accuracies(groups) == means(WAS_RIGHT, AGES)
    with pytest.raises(cw.InputError, match="edges"):
        cw.evaluate_table(table, by="age", bins=3)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--bins 3", "--by"),
        ("--by channel --bins 3", "holds text"),
        ("--by age --bins 0", "--bins"),
        ("--by age --bins a,b", "--bins"),
        ("--by age --bins 3,nan", "--bins"),
        ("--by age --by chanel", '"channel"'),
    ],
)
def test_refusals(command, options, words):
    assert words in command.refusal("report", "tickets.csv", *options.split())


def compared(old=OLD, new=NEW, by="language", **options):
    return cw.compare(*(cw.evaluate_table(each, by=by) for each in (old, new)), **options)


def test_a_group_is_compared_as_its_rows_alone(workspace):
    whole, own = compared(), OLD.language == "de"
    fixed, broken = ((x & ~y)[own].sum() for x, y in [(IS_RIGHT, WAS_RIGHT), (WAS_RIGHT, IS_RIGHT)])
    whole.save("d.json")
    for each in (whole, cw.load("d.json")):
        group = each.groups["de"]
        assert (group.rows, group.fixed, group.broken) == (own.sum(), fixed, broken)
        assert group["accuracy"].value == near((fixed - broken) / own.sum())
        assert group["accuracy"].p == pytest.approx(binomtest(fixed, fixed + broken).pvalue)
        assert (each["accuracy"].verdict, group["accuracy"].verdict) == ("better", "worse")
        assert "group-worse" in codes(each, "warning")
        assert each.check().to_dict()["conditions"] == whole.check().to_dict()["conditions"]
        assert str(group)


@pytest.mark.parametrize("options", ["", "--unpaired", "--tolerance 0.02"])
def test_the_gate_names_the_group(command, options):
    command(*CHECK, *options.split())
    found = failed(command.json(*CHECK, "--by", "language", *options.split(), status=1))
    assert "de: accuracy not worse" in found
    assert all(each.startswith("de: ") for each in found)


def test_a_tolerance_holds_in_groups(command):
    assert command.json(*CHECK, "--by", "language", "--tolerance", 0.3)["passed"]


def test_conditions_and_drops(command):
    options = "--by", "language", "--require", "accuracy>=0.8", "--max-drop", "accuracy=0.05"
    document = command.json(*CHECK, *options, status=1)
    assert failed(document) == ["de: accuracy>=0.8", "de: accuracy drops by at most 0.05"]
    drop = next(x for x in document["conditions"] if x["condition"] == failed(document)[1])
    assert drop["value"] == near((1 * WAS_RIGHT - IS_RIGHT)[OLD.language == "de"].mean())


def test_a_class_that_a_group_lacks_is_not_required_of_it():
    result = cw.evaluate(list("aabbaa"), list("aabbaa"), by=list("xxxxyy"))
    check = result.check("recall[b]>0.5", "recall[*]>0.5", "macro_f1>0.9", "precision[*]>0.5")
    assert check.passed
    assert "x: recall[b]>0.5" in [each.condition for each in check.conditions]


def test_a_saved_baseline(command):
    command("report", "tickets.csv", "--by", "language", "--output", "old.json")
    arguments = *CHECK[:3], "old.json", "--by", "language"
    assert "de: accuracy not worse" in failed(command.json(*arguments, status=1))
    saved = cw.load("old.json").check("accuracy>0.82").to_dict()
    assert failed(saved) == ["es: accuracy>0.82"]


def test_bins_that_differ_between_the_sides_do_not_pass(command):
    NEW.assign(age=NEW.age + 3).to_csv("tickets_new.csv", index=False)
    arguments = *CHECK, "--unpaired", "--by", "age", "--bins"
    assert failed(command.json(*arguments, 3, status=1)) == ["groups match"]
    assert command.json(*arguments, "30,65")["passed"]


def test_a_new_group_is_a_warning():
    result = compared(OLD[OLD.language != "de"], unpaired=True)
    assert "groups-unmatched" in codes(result, "warning")
    assert result.check().passed


def test_runs(command):
    for name, table in (("tickets", OLD), ("tickets_new", NEW)):
        runs = [
            table.assign(seed=x, pred=table.pred.mask(table.id % 97 == x, "refund"))
            for x in range(4)
        ]
        runs = pd.concat(runs)
        runs.to_csv(f"{name}.csv", index=False)
    options = "--run", "seed", "--by", "language"
    groups = command.json("report", "tickets_new.csv", *options)["groups"]
    assert accuracies(groups) == means(runs.label == runs.pred, runs.language)
    assert "de: accuracy not worse" in failed(command.json(*CHECK, *options, status=1))


def recipe(table, **options):
    return cw.evaluate_table(pd.concat(table.assign(seed=x) for x in "abc"), run="seed", **options)


@pytest.mark.parametrize(
    ("lacks", "missing", "by"), [(9, "drop", "language"), (9, "wrong", "language"), (0, None, None)]
)
def test_recipes_keep_their_groups_when_a_side_lacks_rows_or_groups(lacks, missing, by):
    result = cw.compare(recipe(OLD, by="language"), recipe(NEW[lacks:], by=by), missing=missing)
    change = 1 * (IS_RIGHT & (NEW.index >= lacks)) - WAS_RIGHT
    found = {name: each["accuracy"].value for name, each in result.groups.items()}
    assert found == means(change, OLD.language)
    assert "de: accuracy not worse" in failed(result.check().to_dict())


def test_runs_are_not_averaged_over_different_bins():
    runs = pd.concat([OLD.assign(seed=1, x=OLD.id % 10), OLD.assign(seed=2, x=OLD.id % 20)])
    with pytest.raises(cw.InputError, match=r"different bins.*bins=\[5.0\]"):
        cw.evaluate_table(runs, run="seed", by="x", bins=2)
    groups = cw.evaluate_table(runs, run="seed", by="x", bins=[5.0]).groups
    assert groups["under 5"].rows == round((runs.x < 5).sum() / 2)
    with pytest.raises(cw.InputError, match="differ in by="):
        cw.evaluate_runs([cw.evaluate_table(OLD, by="language"), cw.evaluate_table(NEW)])


@pytest.mark.parametrize("bins", [2, [0.7]])
def test_a_float32_at_an_edge_is_not_under_it(bins):
    is_high = OLD.id % 4 > 0
    table = OLD.assign(x=np.where(is_high, 0.7, 0.2).astype(np.float32))
    result = cw.evaluate_table(table, by="x", bins=bins)
    assert result.groups["0.7 or more"].rows == is_high.sum()
    assert len(result.errors(where={"x": "0.7 or more"})) == (is_high & ~WAS_RIGHT).sum()


OLDER = {
    "weight": {"weight": "w"},
    "count": {"count": "w"},
    "cluster": {"cluster": "c"},
    "ignore": {"ignore": "billing"},
    "rename": {"rename": {"billing": "money"}},
    "leave_out": {"leave_out": "billing"},
    "classes": {"classes": ["refund", "other", "billing", "delivery"]},
    "abstain": {"abstain": "unsure", "pred": "or_unsure"},
    "missing": {"missing": "wrong", "pred": "or_blank"},
    "extract": {"extract": True, "pred": "sentence"},
    "prevalence": {"prevalence": {"refund": 0.1, "billing": 0.5, "delivery": 0.4}},
    "strata": {"strata": "channel", "stratum_sizes": {"chat": 900, "email": 2000, "phone": 900}},
    "metrics": {"metrics": "recall"},
    "level": {"level": 0.9},
    "fold": {"fold": "w"},
}


@pytest.mark.parametrize("name", OLDER)
def test_slices_and_groups_meet_the_older_options(name, workspace):
    def evaluated(table, **options):
        table = table.assign(w=1 + table.id % 3, c=table.id // 2, sentence="It is " + table.pred)
        table["or_blank"] = table.pred.mask(table.id % 50 == 0)
        table["or_unsure"] = table.or_blank.fillna("unsure")
        return cw.evaluate_table(table, **{"pred": "pred"} | OLDER[name], **options)

    grouped = cw.compare(*(evaluated(x, by=["language", "age"], bins=[50]) for x in (OLD, NEW)))
    for result, words in [
        (evaluated(OLD).slices(["channel", "language"]), "channel is phone"),
        (grouped, "de, under 50"),
        (grouped.check(), "de, 50 or more: accuracy not worse"),
    ]:
        assert words in result.to_text(all=True)
        result.save("saved.json")
        assert cw.load("saved.json").to_dict() == json.loads(json.dumps(result.to_dict()))


def test_a_groups_change_in_accuracy_has_mcnemars_p_value():
    truth, site = ["x", "y"] * 20, ["north"] * 20 + ["south"] * 20
    # In the north six rows are broken and none is fixed, so p is twice 1 / 2**6.
    before, after = (cw.evaluate(truth, x, by=site) for x in (truth, ["y", "x"] * 3 + truth[6:]))
    groups = cw.compare(before, after).to_dict()["comparisons"][0]["groups"]
    assert groups["north"]["overall"]["accuracy"]["p"] == pytest.approx(1 / 32)
    assert groups["north"]["overall"]["accuracy"]["p_adjusted"] == pytest.approx(1 / 16)
    assert groups["south"]["overall"]["accuracy"]["p"] == 1
