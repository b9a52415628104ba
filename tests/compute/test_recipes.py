"""Runs as users give them: their means, how they line up, what is refused, and what is said."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from support import codes, figures, made_up, near, text_of

import classwise as cw

ROWS = 90


def runs_table(runs=3, seed=0, signal=1.5):
    """Every column that an option can ask for, for some runs on the same rows."""
    rng, place = np.random.default_rng(seed), np.arange(ROWS)
    truth, parts = made_up(ROWS, 3)[0], []
    for run in range(runs):
        odds = np.exp(rng.normal(size=(ROWS, 3)) + signal * np.eye(3)[truth])
        scores = odds / odds.sum(axis=1, keepdims=True)
        rows = {"seed": run, "id": place, "label": truth, "pred": scores.argmax(axis=1)}
        rows |= {"w": 1 + place % 3 / 2, "n": 1 + place % 2, "patient": place // 3}
        rows |= {"site": place % 2, "part": place % 5, "sure": scores.max(axis=1)}
        parts.append(pl.DataFrame(rows | {f"p_{c}": scores[:, c] for c in range(3)}))
    return pl.concat(parts)


TABLE = runs_table()
PLAIN = TABLE.select("seed", "id", "label", "pred")
IS_ODD = (pl.col("seed") == 1) & (pl.col("id") == 7)


def recipe(table=PLAIN, **options):
    return cw.evaluate_table(table, run="seed", **options)


@pytest.mark.parametrize("weight", [None, "w"])
def test_a_figure_is_the_mean_and_sd_of_scikit_learns(weight):
    def expected(run):
        y, pred, scores = run["label"], run["pred"], run.select("^p_.*$").to_numpy()
        how = {"sample_weight": weight and run[weight].to_numpy()}
        return {
            "accuracy": metrics.accuracy_score(y, pred, **how),
            "macro_f1": metrics.f1_score(y, pred, average="macro", **how),
            "mcc": metrics.matthews_corrcoef(y, pred, **how),
            "precision[1]": metrics.precision_score(y, pred, average=None, **how)[1],
            "log_loss": metrics.log_loss(y, scores, **how),
            "macro_auc": metrics.roc_auc_score(y, scores, multi_class="ovr", **how),
        }

    r, each = recipe(TABLE, weight=weight), [expected(x) for x in TABLE.partition_by("seed")]
    for name in each[0]:
        values = [run[name] for run in each]
        assert [run[name].value for run in r.runs.values()] == near(values)
        assert (r[name].value, r[name].sd) == near((np.mean(values), np.std(values, ddof=1)))
        assert r[name].low < r[name].value < r[name].high
    counts = metrics.confusion_matrix(
        TABLE["label"], TABLE["pred"], sample_weight=weight and TABLE[weight]
    )
    assert r.rows == ROWS
    assert np.allclose(r.matrix, counts / 3)


def test_every_way_of_giving_runs_agrees(tmp_path):
    parts = PLAIN.partition_by("seed", include_key=False)
    for at, part in enumerate(parts):
        part.sample(fraction=1, shuffle=True, seed=at).write_csv(tmp_path / f"{at}.csv")
    ways = [
        recipe(PLAIN.sample(fraction=1, shuffle=True, seed=0)),
        recipe(PLAIN.drop("id")),
        recipe(PLAIN.sort("id", "seed").drop("id")),
        cw.evaluate(PLAIN["label"], PLAIN["pred"], run=PLAIN["seed"]),
        cw.evaluate_runs(tmp_path),
        cw.evaluate_runs([cw.evaluate_table(part) for part in parts]),
    ]
    expected = figures(recipe().to_dict(), ("value", "low", "high", "sd"))
    for way in ways:
        assert figures(way.to_dict(), ("value", "low", "high", "sd")) == near(expected)


OTHER_TRUTH = PLAIN.with_columns(label=(pl.col("label") + IS_ODD) % 3)


@pytest.mark.parametrize(
    ("table", "options", "saying"),
    [
        (OTHER_TRUTH, {}, "actual label"),
        (OTHER_TRUTH.drop("id"), {}, "actual label"),
        (pl.concat([PLAIN, PLAIN.filter(IS_ODD)]), {}, 'duplicate id "7"'),
        (PLAIN.filter(~IS_ODD).drop("id"), {}, "line them up with id="),
        (PLAIN.head(-1).drop("id"), {}, "90 rows.* 89.*\n.*line them up"),
        (PLAIN.with_columns(seed=pl.when(~IS_ODD).then("seed")), {}, "row 98.*needs a run"),
        (TABLE.with_columns(w=pl.col("w") + IS_ODD), {"weight": "w"}, "weight"),
        (PLAIN.drop("seed"), {}, '"seed"'),
        (PLAIN, {"keep_rows": False}, "keep_rows"),
        (PLAIN, {"fold": "seed"}, "is also the run"),
        (PLAIN.with_columns(fold=0), {"fold": "fold"}, "just one value"),
    ],
)
def test_bad_runs_are_refused(table, options, saying):
    with pytest.raises(cw.InputError, match=saying):
        recipe(table, **options)


def test_what_is_for_one_model_asks_for_one_run():
    r = recipe(TABLE)
    for ask in (r.errors, lambda: r.tune(maximize="macro_f1"), r.plot.roc):
        with pytest.raises(cw.InputError, match="runs"):
            ask()
    assert len(r.runs["0"].errors()) == len(TABLE.filter(pl.col("label") != pl.col("pred"), seed=0))


def test_a_row_that_one_run_lacks_is_refused():
    with pytest.raises(cw.InputError, match="not on the same rows"):
        recipe(PLAIN.filter(~IS_ODD))
    assert "different-rows" not in codes(recipe())


def test_folds_given_as_runs_are_pointed_to_fold():
    r = cw.evaluate_table(TABLE.filter(seed=0), run="part")
    assert "fold" in text_of(r, "different-rows")


def test_runs_without_the_option_are_pointed_to_it():
    r = cw.evaluate_table(PLAIN)
    assert "run=" in text_of(r, "repeated-ids")
    with pytest.raises(cw.InputError, match="training runs"):
        cw.compare(r, r)


@pytest.mark.parametrize(("runs", "is_few"), [(1, True), (2, True), (3, False)])
def test_few_runs(runs, is_few):
    r = recipe(PLAIN.filter(pl.col("seed") < runs))
    assert ("few-runs" in codes(r, "warning")) == is_few


def test_only_single_models_get_the_note_on_one_run():
    r, better = recipe(), recipe(runs_table(signal=9).select(PLAIN.columns)).runs["1"]
    assert "one-run" in codes(cw.compare(r.runs["0"], better), "note")
    assert "one-run" not in codes(cw.compare(r, better))


def test_the_class_that_swings_is_named():
    truth = ["a"] * 10 + ["b"] * 10
    r = cw.evaluate_runs([cw.evaluate(truth, ["a"] * (10 + k) + ["b"] * (10 - k)) for k in (1, 6)])
    assert codes(r)["classes-swing"] == ["b"]
    assert "0.40 to 0.90" in text_of(r, "classes-swing")


@pytest.mark.parametrize("unpaired", [False, True])
def test_a_loaded_comparison_gates_as_it_did(unpaired, tmp_path):
    """One of the baseline's runs never answers b either, so the class is not newly lost."""
    truth = ["a"] * 20 + ["b"] * 20
    runs = [cw.evaluate(truth, pred) for pred in (truth, truth, ["a"] * 40)]
    for baseline, is_lost in ((cw.evaluate_runs(runs), False), (runs[0], True)):
        d = cw.compare(baseline, runs[2], unpaired=unpaired)
        d.save(tmp_path / "d.json")
        assert ("is no longer predicted;" in str(d.check())) == is_lost
        assert cw.load(tmp_path / "d.json").check().to_dict() == d.check().to_dict()


@pytest.mark.parametrize("kind", ["runs", "folds", "recipes", "unpaired"])
def test_results_save_in_every_format_and_load_again(kind, tmp_path):
    result = {
        "runs": recipe,
        "folds": lambda: cw.evaluate_table(TABLE.filter(seed=0), fold="part"),
        "recipes": lambda: cw.compare(recipe(), recipe(runs_table(4, 1)), tolerance=0.01),
        "unpaired": lambda: cw.compare(recipe(), cw.evaluate(*made_up(50, 3)[:2]), unpaired=True),
    }[kind]()
    figure = result["accuracy"]
    value = f"{getattr(figure, 'baseline', figure.value):.3f}"
    result.save(tmp_path / "r.json")
    loaded = cw.load(tmp_path / "r.json")
    assert loaded.to_dict() == result.to_dict()
    assert str(loaded) == str(result)
    assert value in loaded._repr_html_()
    for suffix in ("txt", "md", "tex", "html"):
        loaded.save(tmp_path / f"r.{suffix}")
        assert value in (tmp_path / f"r.{suffix}").read_text(encoding="utf-8")
    loaded.save(tmp_path / "r.csv")
    assert figure.value in pl.read_csv(tmp_path / "r.csv")["value"]
    if kind in ("runs", "unpaired"):
        loaded.save(tmp_path / "r.svg")
        assert value in (tmp_path / "r.svg").read_text(encoding="utf-8")


# Each of these works with runs and with folds, or else its refusal says this.
OPTIONS = {
    "--weight w": None,
    "--count n": None,
    "--cluster patient": None,
    "--by site": None,
    "--classes 2,1,0 --metrics accuracy,macro_f1,quadratic_kappa": None,
    "--ignore 2": None,
    "--leave-out 2 --average-over seen --level 0.8": None,
    "--rename 2=1": None,
    "--rename-pred 2=1": None,
    "--scores p_* --score-kind probability": None,
    "--confidence sure": None,
    "--missing drop --exact-labels --id id": None,
    "--truth-file truth.csv": None,
    "--rule rule.json": None,
    "--brief": None,
    "--class 1": None,
    "--all --transpose --normalize actual": None,
    "--matrix --rows actual": "--matrix",
}


@pytest.mark.parametrize("given", OPTIONS)
def test_runs_and_folds_meet_every_option(command, given):
    """The mean is that of the runs taken alone, and pooled folds are their rows taken whole."""
    options, table = given.split(), TABLE
    if "--scores" not in given and "--rule" not in given:
        table = table.drop("^p_.*$")
    if "--metrics" not in given and not given.startswith(("--brief", "--class ", "--all")):
        extra = {"--scores": ",log_loss,macro_auc", "--confidence": ",ece"}.get(options[0], "")
        options += "--metrics", f"accuracy,recall{extra}"
    if "--rule" in given:
        cw.evaluate_table(table.filter(seed=0)).tune(maximize="macro_f1").save("rule.json")
    if "--truth-file" in given:
        table.filter(seed=0).select("id", "label").reverse().write_csv("truth.csv")
        table = table.drop("label")
    table.write_csv("runs.csv")
    for run in range(3):
        table.filter(seed=run).write_csv(f"{run}.csv")
    of_runs, of_folds = ("runs.csv", "--run", "seed"), ("0.csv", "--fold", "part")
    if OPTIONS[given]:
        for source in (of_runs, of_folds):
            refusal = command.refusal("report", *source, *options)
            assert OPTIONS[given] in refusal
            assert source[1] in refusal
        return
    if given.startswith(("--brief", "--class ", "--all")):
        assert "3 runs" in command.text("report", *of_runs, *options)
        assert "folds" in command.text("report", *of_folds, *options).lower()
        return

    def values(*source):
        document = command.json("report", *source, *options)
        reports = {"": document, **document.get("groups", {})}
        return {(g, k): x for g, r in reports.items() for k, x in figures(r, ["value"]).items()}

    alone = [values(f"{run}.csv") for run in range(3)]
    mean = values(*of_runs)
    assert mean == near({key: np.mean([x[key] for x in alone]) for key in alone[0]})
    # An AUC is ranked within the folds, so it is only close to that of the rows taken whole.
    assert values(*of_folds) == {
        key: pytest.approx(x, abs=0.03 if "macro_auc" in key[1] else 1e-9, nan_ok=True)
        for key, x in alone[0].items()
    }
    if not given.startswith(("--by", "--rule")):
        (entry,) = command.json("compare", *of_runs, "1.csv", *options)["comparisons"]
        before, after = (x["", ("", "accuracy", "value")] for x in (mean, alone[1]))
        change = entry["overall"]["accuracy"]
        assert change["low"] < change["value"] == near(after - before)


def test_saved_splits_average_over_the_runs_that_have_a_class(workspace):
    table = PLAIN.filter((pl.col("seed") != 1) | (pl.col("label") != 2))
    table = table.filter((pl.col("id") + pl.col("seed")) % 3 > 0)
    recipe(table).save("r.json")
    own = table.filter(label=2)
    expected = own.group_by("seed").agg((pl.col("pred") != 2).mean())["pred"].mean()
    assert cw.load("r.json")["fnr", 2].value == pytest.approx(expected)
