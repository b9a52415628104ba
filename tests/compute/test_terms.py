"""Both sides of a comparison are on the same terms: options, groups and unanswered rows."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from support import near

import classwise as cw
from classwise._compute.terms import recorded
from classwise._inputs.options import DECLARED, Options

pytestmark = pytest.mark.usefixtures("workspace")

ID = np.arange(200)
TRUTH = np.array(["a", "b"] * 100)
WRONG = np.array(["b", "a"] * 100)
IS_EARLY = pl.col("id") < 40


def model(is_right, **columns):
    pred = np.where(is_right, TRUTH, WRONG)
    group = np.where(ID < 40, "de", "en")
    return pl.DataFrame({"id": ID, "label": TRUTH, "pred": pred, "g": group, "n": 2, **columns})


def blank(table, where, column="pred"):
    return table.with_columns(pl.when(~where).then(column))


def with_void(table):
    """With 50 more rows, of the class x, which are all answered a."""
    void = table.head(50).with_columns(id=pl.col("id") + 200, label=pl.lit("x"), pred=pl.lit("a"))
    return pl.concat([table, void])


def saved(table, *, as_older=False, **options):
    cw.evaluate_table(table, **options).save("old.json")
    if as_older:
        document = json.loads(Path("old.json").read_text())
        del document["settings"]["options"]
        for key in ("with_misses", "unanswered_left_out"):
            document.pop(key, None)
        document["format"] = 2
        Path("old.json").write_text(json.dumps(document))
    return cw.load("old.json")


def accuracies(change):
    return change["accuracy"].baseline, change["accuracy"].candidate


GOOD, BAD = model(ID % 10 > 0), model(ID % 5 > 1)  # 0.9 and 0.6


@pytest.mark.parametrize("name", sorted(DECLARED.keys() - {"keep_rows", "rule", "costs"}))
def test_every_declared_option_is_recorded(name):
    assert list(recorded(replace(Options(), **{name: "given"}))) == [name]


def test_an_option_that_no_list_names_must_be_shared():
    saved(GOOD)
    document = json.loads(Path("old.json").read_text())
    document["settings"]["options"]["some_later_option"] = 3
    Path("old.json").write_text(json.dumps(document))
    with pytest.raises(cw.InputError, match="different some_later_option="):
        cw.compare(cw.load("old.json"), cw.evaluate_table(GOOD))


@pytest.mark.parametrize(
    "flags",
    [
        "--ignore x",
        "--ignore x --by g",
        "--rename x=a",
        "--rename x=b --ignore nothing",
        "--leave-out x",
        "--ignore b --average-over seen",
        "--classes x,b,a --metrics linear_kappa,accuracy",
        "--prevalence a=0.1",
        "--rename-pred a=x --accept labels-mismatched",
    ],
)
def test_options_apply_to_a_saved_report_as_to_its_rows(command, flags):
    with_void(GOOD).write_csv("old.csv"), with_void(BAD).write_csv("new.csv")
    saved("old.csv", by="g", accept="labels-mismatched")
    found, expected = (
        command.json("compare", old, "new.csv", "--unpaired", *flags.split())["comparisons"][0]
        for old in ("old.json", "old.csv")
    )
    for name, change in expected["overall"].items():
        for key in ("baseline", "low", "high"):
            assert found["overall"][name][key] == near(change[key])
    assert found.get("groups", {}).keys() == expected.get("groups", {}).keys()


def test_a_saved_report_takes_the_candidates_terms_in_python():
    change = cw.compare(saved(with_void(GOOD)), cw.evaluate_table(with_void(BAD), ignore="x"))
    assert accuracies(change) == near((0.9, 0.6))


def test_extraction_and_abstaining_apply_to_saved_answers(command):
    words = pl.col("label", "pred").replace({"a": "spam", "b": "ham"})
    for name, table in (("old.csv", GOOD), ("new.csv", BAD)):
        answer = (
            pl.when(pl.col("id") == 1).then(pl.lit("pass")).otherwise("It is " + pl.col("pred"))
        )
        table.with_columns(words).with_columns(pred=answer).write_csv(name)
    command("report", "old.csv", "--output", "old.json")
    found = command.json("compare", "old.json", "new.csv", "--extract", "--abstain", "pass")
    overall = found["comparisons"][0]["overall"]
    assert (overall["accuracy"]["baseline"], overall["answer_rate"]["baseline"]) == near(
        (0.895, 0.995)
    )


@pytest.mark.parametrize(
    "flags",
    [
        *("--count n", "--weight n", "--cluster id", "--by g", "--strata g", "--where g=en"),
        *("--threshold 0.7", "--positive a", "--extract-pattern (a|b)", "--score-kind logit"),
    ],
)
def test_what_counts_cannot_show_is_refused_unless_it_was_saved(command, flags):
    GOOD.with_columns(score=0.2 + 0.6 * (pl.col("pred") == "b")).write_csv("old.csv")
    given = [*flags.split(), "--accept", "scores-disagree,labels-mismatched,misread-scores"]
    command("report", "old.csv", "--output", "old.json")
    assert given[0] in command("compare", "old.json", "old.csv", *given, status=2).err
    command("report", "old.csv", *given, "--output", "old.json")
    change = command.json("compare", "old.json", "old.csv", *given)["comparisons"][0]
    assert change["overall"]["accuracy"]["value"] == 0


@pytest.mark.parametrize(
    "options",
    [
        *({"ignore": "x"}, {"rename": {"x": "a"}}, {"leave_out": "x"}, {"average_over": "seen"}),
        *({"prevalence": {"a": 0.1}}, {"weight": "n"}, {"cluster": "g"}),
    ],
)
def test_an_option_of_the_baseline_alone_is_refused(options):
    old, new = saved(with_void(GOOD), **options), cw.evaluate_table(with_void(BAD))
    for decide in (cw.compare, lambda *both: cw.rank(both)):
        with pytest.raises(cw.InputError, match=f"{next(iter(options))}="):
            decide(old, new)


def test_live_sides_tallies_and_saved_runs_share_their_terms_too():
    rows = with_void(GOOD)
    tally = cw.Tally(ignore="x")
    tally.update(rows["label"], rows["pred"])
    with pytest.raises(cw.InputError, match="different ignore="):
        cw.compare(tally.result(), cw.evaluate_table(rows))
    with pytest.raises(cw.InputError, match="different ignore="):
        cw.compare(cw.evaluate_table(rows), cw.evaluate_table(rows, ignore="x"), unpaired=True)
    with pytest.raises(cw.InputError, match="different ignore="):
        cw.evaluate_runs([tally.result(), cw.evaluate_table(rows)])
    runs = pl.concat([rows.with_columns(seed=seed) for seed in range(3)])
    with pytest.raises(cw.InputError, match="saved without ignore="):
        cw.compare(saved(runs, run="seed"), cw.evaluate_table(rows, ignore="x"))


def test_what_belongs_to_one_side_may_differ():
    scored = GOOD.select(actual="label", score=0.2 + 0.6 * (pl.col("pred") == "b"), times="n")
    old = saved(scored, threshold=0.7, positive="b", count="times", ignore="absent")
    assert accuracies(cw.compare(old, cw.evaluate_table(BAD))) == near((0.9, 0.6))


def test_an_older_report_is_refused_only_where_it_matters():
    old = saved(with_void(GOOD), ignore="x", as_older=True)
    assert accuracies(cw.compare(old, cw.evaluate_table(with_void(BAD), ignore="x"))) == near(
        (0.9, 0.6)
    )
    with pytest.raises(cw.InputError, match=r'no rows of "x".*earlier classwise'):
        cw.compare(old, cw.evaluate_table(with_void(BAD)))
    with pytest.raises(cw.InputError, match="did not record rename="):
        cw.compare(old, cw.evaluate_table(BAD, rename={"a": "b", "b": "a"}))
    with pytest.raises(cw.InputError, match='missing="wrong"'):
        cw.compare(old, saved(blank(GOOD, IS_EARLY), missing="drop", as_older=True))


def test_a_saved_report_is_refused_other_bins():
    with pytest.raises(cw.InputError, match=r"bins=\[100.0\]"):
        cw.compare(saved(GOOD, by="id", bins=2), cw.evaluate_table(BAD, by="id", bins=[50.0]))


def evaluated(table, runs=0, **options):
    if runs:
        table = pl.concat([table.with_columns(seed=seed) for seed in range(runs)])
    return cw.evaluate_table(table, run="seed" if runs else None, **options)


@pytest.mark.parametrize("runs", [0, 3])
@pytest.mark.parametrize("flat", ["baseline", "candidate"])
def test_a_fall_hides_in_neither_sides_groups(flat, runs):
    sides = {"baseline": model((ID < 40) | (ID % 8 > 0)), "candidate": model(ID >= 20)}
    sides[flat] = sides[flat].with_columns(g=pl.lit("en"))
    change = cw.compare(*(evaluated(each, runs, by="g") for each in sides.values()))
    assert accuracies(change.groups["de"]) == (1, 0.5)
    assert "groups-differ" in {each.code for each in change.findings}
    unmet = {x.condition for x in change.check("accuracy>=0.8").conditions if not x.passed}
    assert "de: accuracy not worse" in unmet
    assert ("de: accuracy>=0.8" in unmet) == (flat == "baseline")


def test_the_same_groups_under_other_names_are_the_candidates():
    renamed = BAD.with_columns(pl.col("g").str.to_uppercase())
    change = cw.compare(evaluated(GOOD, by="g"), evaluated(renamed, by="g"))
    assert list(change.groups) == ["DE", "EN"]


@pytest.mark.parametrize("runs", [0, 3])
def test_a_requirement_is_tested_on_rows_that_the_baseline_lacks(runs):
    sides = GOOD.filter(~IS_EARLY), model(ID >= 40)
    check = cw.compare(*(evaluated(x, runs) for x in sides), missing="drop").check("accuracy>=0.9")
    assert (check.conditions[0].value, check.passed) == (near(0.8), False)


SCORED = GOOD.select("id", "label", p_b=0.2 + 0.6 * (pl.col("pred") == "b"))
# Each has lost its answers to the first 40 rows, of which 36 were right.
UNANSWERED = {
    "prediction": (blank(GOOD, IS_EARLY), {}),
    "scores": (blank(SCORED, IS_EARLY, "p_b"), {"scores": "p_b"}),
    "truth file": (GOOD.filter(~IS_EARLY).drop("label"), {"truth_file": GOOD["id", "label"]}),
    "runs": (blank(GOOD, IS_EARLY), {"runs": 3}),
    "no rows kept": (blank(GOOD, IS_EARLY), {"keep_rows": False}),
}


@pytest.mark.parametrize("kind", UNANSWERED)
def test_a_row_that_only_the_candidate_leaves_blank_is_a_miss(kind):
    table, options = UNANSWERED[kind]
    old, new = evaluated(GOOD), evaluated(table, missing="drop", **options)
    assert new["accuracy"].value == near(0.9)
    new.save("new.json")
    for candidate in (new, cw.load("new.json")):
        for baseline in (old, saved(GOOD)):
            assert accuracies(cw.compare(baseline, candidate)) == near((0.9, 0.72))
        assert candidate.check("accuracy>=0.8").conditions[0].value == near(0.72)
        ranking = cw.rank({"new": candidate, "old": old}, "accuracy")
        assert ranking.table["value"].to_list() == near([0.9, 0.72])


@pytest.mark.parametrize("runs", [0, 3])
def test_an_id_that_only_the_candidate_lacks_is_a_miss(runs):
    whole, short = (evaluated(x, runs, missing="drop") for x in (GOOD, GOOD.filter(~IS_EARLY)))
    assert accuracies(cw.compare(whole, short)) == near((0.9, 0.72))
    assert accuracies(cw.compare(short, whole)) == near((0.9, 0.9))
    assert cw.rank([short, whole], "accuracy").table["value"].to_list() == near([0.9, 0.72])


def test_rows_that_both_leave_blank_stay_out():
    both = evaluated(blank(GOOD, IS_EARLY), missing="drop")
    for baseline in (both, saved(blank(GOOD, IS_EARLY), missing="drop")):
        assert accuracies(cw.compare(baseline, both)) == near((0.9, 0.9))


def test_a_candidate_cannot_shed_rows_by_blanking_their_truth_too():
    emptied = blank(blank(GOOD, IS_EARLY), IS_EARLY, "label")
    with pytest.raises(cw.InputError, match="neither an answer nor an actual label"):
        cw.compare(evaluated(GOOD), evaluated(emptied, missing="drop"))


def test_blank_sets_of_labels_are_misses():
    truth = [["a"], ["a", "b"]] * 10
    old, new = (
        cw.evaluate(truth, pred, multilabel=True, missing="drop")
        for pred in (truth, [None] * 5 + truth[5:])
    )
    assert accuracies(cw.compare(old, new)) == (1, 0.75)


def test_a_tally_that_dropped_answers_decides_nothing():
    tally = cw.Tally(missing="drop")
    tally.update(["a", "b", "a"], ["a", "b", None])
    with pytest.raises(cw.InputError, match="left out 1 row"):
        tally.result().check("accuracy>=0.9")


@pytest.mark.parametrize("missing", ["error", "drop", "wrong"])
def test_runs_cut_short_are_no_random_splits(missing):
    runs = [GOOD.with_columns(seed=0), *(GOOD[x * 40 :][:40].with_columns(seed=x) for x in (1, 2))]
    with pytest.raises(cw.InputError, match="run 1 has 40 rows and run 0 has 200"):
        cw.evaluate_table(pl.concat(runs), run="seed", missing=missing)


def test_runs_cut_short_are_completed_by_a_truth_file():
    runs = pl.concat([GOOD.with_columns(seed=0), GOOD.head(100).with_columns(seed=1)])
    found = cw.evaluate_table(
        runs.drop("label"), truth_file=GOOD["id", "label"], run="seed", missing="wrong"
    )
    assert found["accuracy"].value == near((0.9 + 0.45) / 2)


def test_random_splits_may_differ_in_size():
    splits = [GOOD.sample(size, seed=size).with_columns(seed=size) for size in (40, 55, 70)]
    expected = np.mean([(each["label"] == each["pred"]).mean() for each in splits])
    assert cw.evaluate_table(pl.concat(splits), run="seed")["accuracy"].value == near(expected)
