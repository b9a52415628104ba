"""Several labels a row, against scikit-learn and arithmetic. The rows are made up."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import metrics
from support import PUBLIC, near, needs_public_data, write

import classwise as cw

pytestmark = pytest.mark.usefixtures("workspace")

NAMES = ["ant", "bee", "cat", "dog", "eel"]


def made_up(rows=600, signal=2.0, seed=0, noise=0):
    """Labels that occur together, some of them rare, and a probability for each."""
    random = np.random.default_rng(seed)
    shared = random.normal(size=(rows, 1))
    truth = shared + random.normal(size=(rows, 5)) > [0.3, 0.8, 1.3, 1.8, 2.3]
    logits = (
        signal * (2 * truth - 1)
        - 1
        + np.random.default_rng([seed, noise]).normal(0, 2, truth.shape)
    )
    return truth.astype(int), 1 / (1 + np.exp(-logits))


TRUTH, SCORES = made_up()
PRED = (SCORES >= 0.5).astype(int)


def sets(marks):
    return [[NAMES[at] for at in np.flatnonzero(row)] for row in marks]


def evaluate(truth=TRUTH, pred=None, **options):
    options = options if pred is not None else {"scores": SCORES} | options
    return cw.evaluate(truth, pred, multilabel=True, classes=NAMES, **options)


def table(scores=SCORES, **others):
    columns = {"id": range(len(TRUTH)), "labels": ["|".join(each) for each in sets(TRUTH)]}
    return pd.DataFrame(
        columns | dict(zip((f"p_{x}" for x in NAMES), scores.T, strict=True)) | others
    )


@pytest.mark.parametrize("weight", [None, np.random.default_rng(1).uniform(0.2, 3, 600)])
def test_values_are_scikit_learns(weight):
    r, given = evaluate(weight=weight), {"sample_weight": weight}
    assert r["subset_accuracy"] == r["accuracy"]
    assert r["accuracy"].value == near(metrics.accuracy_score(TRUTH, PRED, **given))
    assert r["hamming_loss"].value == near(metrics.hamming_loss(TRUTH, PRED, **given))
    for average in ("micro", "macro", "weighted"):
        for name in ("precision", "recall", "f1", "jaccard"):
            expected = getattr(metrics, f"{name}_score")(TRUTH, PRED, average=average, **given)
            assert r[f"{average}_{name}"].value == near(expected)
        for name, score in (
            ("auc", metrics.roc_auc_score),
            ("average_precision", metrics.average_precision_score),
        ):
            found = r[f"{average}_{name}"]
            assert found.value == near(score(TRUTH, SCORES, average=average, **given))
            assert found.low < found.value < found.high
    expected = metrics.f1_score(TRUTH, PRED, average="samples", zero_division=1, **given)
    assert r["samples_f1"].value == near(expected)
    assert "counts as 1" in r["samples_f1"].note
    (tn, fp), _ = metrics.multilabel_confusion_matrix(TRUTH, PRED, **given).sum(axis=0)
    assert r["micro_specificity"].value == near(tn / (tn + fp))


def test_only_a_row_with_nothing_on_either_side_counts_as_one():
    r = cw.evaluate([[], [], ["a"], ["a", "b"]], [[], ["a"], [], ["a"]], multilabel=True)
    assert r["samples_precision"].value == near((1 + 0 + 0 + 1) / 4)
    assert r["samples_recall"].value == near((1 + 0 + 0 + 0.5) / 4)


FORMS = {
    "lists": sets,
    "tuples": lambda marks: tuple(map(tuple, sets(marks))),
    "sets": lambda marks: list(map(set, sets(marks))),
    "bars": lambda marks: [" | ".join(each) for each in sets(marks)],
    "commas": lambda marks: pd.Series([",".join(each) or None for each in sets(marks)]),
    "python": lambda marks: list(map(str, sets(marks))),
    "numpy": lambda marks: [str(np.array(each)) for each in sets(marks)],
    "series": lambda marks: pd.Series(sets(marks)),
    "polars": lambda marks: pl.Series(sets(marks), dtype=pl.List(pl.String)),
    "nested": lambda marks: marks.tolist(),
    "floats": lambda marks: marks.astype(float),
    "flags": lambda marks: marks.astype(bool),
    "sparse": sparse.csc_array,
    "frame": lambda marks: pd.DataFrame(marks, columns=NAMES)[NAMES[::-1]],
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_same(form):
    r = evaluate(form(TRUTH), form(PRED))
    expected = metrics.f1_score(TRUTH, PRED, average=None)
    assert [r["f1", name].value for name in NAMES] == near(list(expected))
    assert r["hamming_loss"].value == near((TRUTH != PRED).mean())


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl"])
def test_files_with_scores(suffix, command):
    rows = (
        pl.from_pandas(table())
        if suffix == "csv"
        else pl.from_pandas(table()).with_columns(labels=pl.Series(sets(TRUTH)))
    )
    getattr(rows, f"write_{suffix.replace('jsonl', 'ndjson')}")(f"rows.{suffix}")
    report = command.json(
        "report", f"rows.{suffix}", "--multilabel", "--threshold", "cat=0.2,eel=0.9"
    )
    expected = metrics.f1_score(TRUTH, SCORES >= [0.5, 0.5, 0.2, 0.5, 0.9], average="macro")
    assert report["overall"]["macro_f1"]["value"] == near(expected)
    assert "default-threshold" in [each["code"] for each in report["findings"]]
    assert "--multilabel" in command.refusal("report", f"rows.{suffix}")


def test_a_column_for_each_class_by_pattern_or_beside_its_prediction(command):
    truth, pred = (pd.DataFrame(each, columns=NAMES) for each in (TRUTH, PRED))
    truth.join(pred.add_suffix("_pred")).to_csv("beside.csv", index=False)
    truth.add_prefix("a ").join(pred.add_prefix("b ")).to_csv("odd.csv", index=False)
    for arguments in (["beside.csv"], ["odd.csv", "--truth", "a *", "--pred", "b *"]):
        report = command.json("report", *arguments, "--multilabel")
        assert report["classes"] == NAMES
        assert report["overall"]["accuracy"]["value"] == near((TRUTH == PRED).all(axis=1).mean())


def test_tables_whose_columns_carry_their_role():
    truth, pred = (pd.DataFrame(each, columns=NAMES) for each in (TRUTH, PRED))
    r = evaluate(truth.add_prefix("true_"), pred[NAMES[::-1]].add_prefix("pred_"))
    assert r["hamming_loss"].value == near((TRUTH != PRED).mean())


def test_flags_as_r_writes_them():
    content = "a_true,b_true,a_pred,b_pred\nTRUE,FALSE,TRUE,FALSE\nFALSE,TRUE,FALSE,FALSE\n"
    r = cw.evaluate_table(write("flags.csv", content), multilabel=True)
    assert (r.rows, r["hamming_loss"]) == (2, 1 / 4)


def test_numpy_files():
    for name, values in (("truth", TRUTH), ("pred", PRED), ("scores", SCORES)):
        np.save(name, values)
    for name in ("pred.npy", "scores.npy"):
        r = cw.evaluate_table(name, truth_file="truth.npy", multilabel=True)
        assert r["hamming_loss"].value == near((TRUTH != PRED).mean())


def test_a_trainers_logits():
    figures = cw.compute_metrics(NAMES, multilabel=True)((np.log(SCORES / (1 - SCORES)), TRUTH))
    assert figures["f1__cat"] == near(metrics.f1_score(TRUTH[:, 2], PRED[:, 2]))


@needs_public_data
def test_the_published_table_for_electrocardiograms():
    """Table 2 of Ribeiro and others (2020)."""
    r = cw.evaluate_table(
        PUBLIC / "ecg/dnn.csv", truth_file=PUBLIC / "ecg/gold_standard.csv", multilabel=True
    )
    assert r.per_class["f1"].to_list() == near([0.897, 0.944, 1, 0.882, 0.870, 0.960], 6e-4)


def test_logits_are_cut_at_zero_and_stand_alone():
    logits = np.log(SCORES / (1 - SCORES))
    r = evaluate(scores=logits, score_kind="logit")
    assert r["micro_f1"].value == near(metrics.f1_score(TRUTH, PRED, average="micro"))
    assert r["macro_auc"].value == near(metrics.roc_auc_score(TRUTH, logits))
    with pytest.raises(cw.InputError, match=r"row 1: scores holds.*score_kind"):
        evaluate(scores=logits)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("true_a,true_b,pred_a,pred_b\n1,0,1,0\n2,0,0,1\n", 'row 2: column "true_a" holds "2"'),
        ("true_a,true_b,pred_a,pred_c\n1,0,1,0\n", 'only the truth has "b"'),
        ("true_a,true_b,pred_a,pred_b\n1,0,1,0\n1,0,,1\n", "row 2.* is empty"),
        ("y_true,y_pred\n[],[]\n", "no label in any row"),
    ],
)
def test_bad_files(content, message):
    with pytest.raises(cw.InputError, match=message):
        cw.evaluate_table(write("bad.csv", content), multilabel=True)


def test_a_lone_list_of_0_and_1_is_not_guessed():
    with pytest.raises(cw.InputError, match="two labels or an indicator"):
        cw.evaluate([[0, 1]], [[0]], multilabel=True)
    assert cw.evaluate([[0, 1]], [[0]], multilabel=True, classes=range(3))["micro_recall"] == 1 / 2


def test_bad_arrays():
    with pytest.raises(cw.InputError, match="0 or 1"):
        evaluate(TRUTH * 2, PRED)
    with pytest.raises(cw.InputError, match="4 columns"):
        evaluate(TRUTH, PRED[:, :4])
    with pytest.raises(cw.InputError, match="multilabel"):
        cw.evaluate(sets(TRUTH), sets(PRED))


@pytest.mark.parametrize("name", ["kappa", "mcc", "top2_accuracy", "log_loss", "ece", "ovo_auc"])
def test_what_has_no_meaning_is_refused_by_name(name):
    for ask in (
        lambda: evaluate(metrics=name),
        lambda: evaluate()[name],
        lambda: evaluate().check(f"{name}>0"),
    ):
        with pytest.raises(cw.InputError, match=name):
            ask()


def test_the_row_is_the_unit():
    """Five copies of one label say no more than the one does."""
    copies = [np.repeat(each[:, :1], 5, axis=1) for each in (TRUTH, PRED)]
    r, one = evaluate(*copies), cw.evaluate(TRUTH[:, 0], PRED[:, 0])
    for own, single in ((r["micro_f1"], one["f1", 1]), (r["hamming_loss"], one["accuracy"])):
        assert (own.high - own.low) / (single.high - single.low) == near(1, 0.1)


def test_swaps_and_findings():
    r = cw.evaluate([["a", "c"]] * 30 + [[]] * 70, [["b", "c"]] * 30 + [[]] * 70, multilabel=True)
    assert r.to_dict()["confusion"] == {"a": {"b": 30}, "c": {"c": 30}}
    assert {"never-predicted", "no-better-than-empty"} <= {each.code for each in r.findings}
    shy = evaluate(scores=SCORES**12)
    assert {"label-count", "try-tuning"} <= {each.code for each in shy.findings}
    spaced = cw.evaluate(["a", "b", "a b"], ["a", "b", "a"], multilabel=True)
    assert "joined-labels" in {each.code for each in spaced.findings}


def test_a_comparison_pairs_the_rows():
    scores = made_up(signal=3.5, noise=1)[1]
    new = cw.evaluate_table(table(scores).sample(frac=1, random_state=0), multilabel=True)
    d = cw.compare(cw.evaluate_table(table(), multilabel=True), new)
    before, after = (((each >= 0.5) == TRUTH).all(axis=1) for each in (SCORES, scores))
    assert (d.fixed, d.broken) == ((after & ~before).sum(), (before & ~after).sum())
    assert sorted(d.errors()["id"]) == list(np.flatnonzero(before & ~after))
    assert d["macro_auc"].value == near(
        metrics.roc_auc_score(TRUTH, scores) - metrics.roc_auc_score(TRUTH, SCORES)
    )
    assert {d[x].verdict for x in ("macro_f1", "hamming_loss", "samples_f1", "macro_auc")} == {
        "better"
    }
    assert d.check().passed


def test_thresholds_are_tuned_and_applied(command):
    table(SCORES**6).to_csv("rows.csv", index=False)
    command(
        "tune", "rows.csv", "--multilabel", "--maximize", "macro_f1", "--save-rule", "rule.json"
    )
    cuts = cw.load("rule.json").thresholds
    for at, name in enumerate(NAMES):
        precision, recall, _ = metrics.precision_recall_curve(TRUTH[:, at], SCORES[:, at] ** 6)
        best = (2 * precision * recall / np.maximum(precision + recall, 1e-9)).max()
        assert metrics.f1_score(TRUTH[:, at], SCORES[:, at] ** 6 >= cuts[name]) == near(best)
    marks = [cuts[name] for name in NAMES] <= SCORES**6
    assert (cw.load("rule.json").apply(SCORES**6) == marks).all()
    command("apply", "rows.csv", "--rule", "rule.json", "--output", "out.csv")
    assert pd.read_csv("out.csv")["prediction"].fillna("").tolist() == [
        "|".join(x) for x in sets(marks)
    ]
    ruled = command.json("report", "rows.csv", "--multilabel", "--rule", "rule.json")
    assert ruled["overall"]["macro_f1"]["value"] == near(
        metrics.f1_score(TRUTH, marks, average="macro")
    )


def test_tuning_on_noise_promises_less_than_it_fits():
    tuning = evaluate(scores=np.random.default_rng(0).random((600, 5))).tune(maximize="macro_f1")
    (aim,) = tuning.to_dict()["aims"]
    assert aim["value"] < aim["tuned"]
    target = evaluate().tune(recall={"dog": 0.95})
    assert metrics.recall_score(TRUTH[:, 3], SCORES[:, 3] >= target.rule.thresholds["dog"]) >= 0.95


def test_a_tally_adds_up_and_is_saved():
    first, second = (cw.Tally(NAMES, multilabel=True) for _ in range(2))
    first.update(TRUTH[:250], scores=SCORES[:250])
    second.update(sets(TRUTH[250:]), scores=SCORES[250:])
    first.save("tally.json")
    r = (cw.load("tally.json") + second).result()
    assert r["macro_f1"].value == near(metrics.f1_score(TRUTH, PRED, average="macro"))
    assert r["macro_auc"].value == near(metrics.roc_auc_score(TRUTH, SCORES))


@pytest.mark.parametrize("size", [62, 63, 300])
def test_parts_with_more_labels_than_an_integer_has_bits_add_up(size):
    random = np.random.default_rng(size)
    truth = random.random((400, size)) < 3 / size
    pred = truth ^ (random.random(truth.shape) < 0.5 / size)
    tally = cw.Tally(multilabel=True)
    for part in np.split(np.arange(400), 4):
        tally.update(
            *([set(np.flatnonzero(row).tolist()) for row in x[part]] for x in (truth, pred))
        )
    for r in (tally.result(), cw.evaluate(truth, pred, multilabel=True)):
        assert r["subset_accuracy"].value == near(metrics.accuracy_score(truth, pred))
        assert r["micro_f1"].value == near(metrics.f1_score(truth, pred, average="micro"))


def test_a_streamed_file(monkeypatch):
    monkeypatch.setattr("classwise._engines.first_pass.MOST_HELD_ROWS", 10)
    table().to_csv("rows.csv", index=False)
    r = cw.evaluate_table("rows.csv", multilabel=True)
    assert r["micro_auc"].value == near(metrics.roc_auc_score(TRUTH, SCORES, average="micro"))
    assert r["macro_auc"].low == near(evaluate()["macro_auc"].low)


def test_a_dask_table():
    dask = pytest.importorskip("dask.dataframe")
    r = cw.evaluate_table(dask.from_pandas(table(), npartitions=3), multilabel=True)
    assert r["macro_f1"].value == near(metrics.f1_score(TRUTH, PRED, average="macro"))
    assert r["macro_auc"].value == near(metrics.roc_auc_score(TRUTH, SCORES))


def test_a_planted_slice():
    truth, scores = made_up(4000)
    device = np.random.default_rng(2).choice(["web", "app", "kiosk"], 4000)
    scores[device == "kiosk"] = made_up(4000, signal=1)[1][device == "kiosk"]
    for metric in ("accuracy", "micro_f1", "hamming_loss"):
        found = evaluate(truth, scores=scores).slices({"device": device}, metric)
        assert found.where == [{"device": "kiosk"}]


def test_a_fitted_model():
    from sklearn.ensemble import RandomForestClassifier

    model = RandomForestClassifier(5, random_state=0).fit(SCORES[:300], TRUTH[:300])
    r = cw.evaluate_model(model, SCORES, TRUTH, multilabel=True)
    scores = np.column_stack([each[:, 1] for each in model.predict_proba(SCORES)])
    assert r["macro_auc"].value == near(metrics.roc_auc_score(TRUTH, scores))


WORKING = [
    {},
    {"weight": "size"},
    {"count": "size"},
    {"cluster": "user"},
    {"by": ["site", "size"], "bins": 2},
    {"run": "seed"},
    {"leave_out": "ant", "average_over": "seen", "rename": {"eel": "fish"}},
    {"threshold": 0.3, "metrics": ["f2", "samples_jaccard"], "level": 0.9},
]


@pytest.mark.parametrize("options", WORKING, ids=lambda each: "-".join(each))
def test_it_meets_the_other_options(options):
    def evaluated(signal):
        others = {
            "size": np.arange(600) % 12 + 1,
            "user": np.arange(600) // 6,
            "site": ["n", "s"] * 300,
        }
        seeds = range(3 if "run" in options else 1)
        rows = pd.concat(table(made_up(signal=signal, noise=x)[1], seed=x, **others) for x in seeds)
        return cw.evaluate_table(rows.reset_index(drop=True), multilabel=True, **options)

    old, new = evaluated(1), evaluated(3)
    d, unpaired = cw.compare(old, new), cw.compare(old, new, unpaired=True)
    assert d["macro_f1"].verdict == unpaired["macro_f1"].verdict == "better"
    assert not cw.compare(new, old).check().passed
    results = [old, d, unpaired, cw.rank([old, new]), d.check()]
    results += [] if "run" in options else [old.tune(maximize="micro_f1"), old.slices("site")]
    for result in results:
        result.save("saved.json")
        assert cw.load("saved.json").to_dict() == result.to_dict()
        assert max(map(len, f"{result}\n{cw.load('saved.json')}".splitlines())) <= 80
    old.save("old.json")
    assert cw.compare(cw.load("old.json"), new)["macro_f1"].value == near(d["macro_f1"].value)
    assert pickle.loads(pickle.dumps(old)).to_dict() == old.to_dict()
    d.save("page.html")


@pytest.mark.parametrize(
    "options",
    [
        {"abstain": "x"},
        {"positive": "ant"},
        {"prevalence": {"ant": 0.5}},
        {"extract": True},
        {"strata": [1] * 600},
        {"confidence": [0.5] * 600},
    ],
    ids=lambda each: "-".join(each),
)
def test_the_rest_are_refused_by_name(options):
    with pytest.raises(cw.InputError, match=f"{next(iter(options))}.*multilabel"):
        evaluate(**options)


def test_there_is_a_picture_but_no_matrix():
    r = evaluate()
    r.save("report.png")
    assert r.of("cat").tp == (TRUTH & PRED)[:, 2].sum()
    assert (
        len(r.errors(where_actual="cat"))
        == ((TRUTH != PRED).any(axis=1) & (TRUTH[:, 2] == 1)).sum()
    )
    for ask in (lambda: r.matrix, r.plot.matrix):
        with pytest.raises(cw.InputError, match="no confusion matrix"):
            ask()


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--score-kind", "logit"], "declared as logits"),
        (["--rename", "zz=y"], "--rename has no effect"),
        (["--transpose"], "--transpose has no effect"),
        (["--normalize", "actual"], "--normalize has no effect"),
    ],
)
def test_an_option_that_cannot_be_meant_is_pointed_out(command, arguments, said):
    text = command.text("report", "topics.csv", "--multilabel", *arguments)
    assert said in " ".join(text.split())


def test_labels_that_look_alike_are_pointed_out():
    report = cw.evaluate([{"Cat"}, {"cat", "dog"}], [{"Cat"}, {"dog"}], multilabel=True)
    assert "similar-labels" in [each.code for each in report.findings]


def test_a_target_offers_no_guarantee(command):
    text = command.text("tune", "topics.csv", "--multilabel", "--recall", "abuse=0.95")
    assert "about half the time" in " ".join(text.split())
    assert "--guarantee" not in text


def test_applied_answers_are_read_back_whatever_their_names_hold(command):
    names = ["a|b", "c, d", "e", "f"][: TRUTH.shape[1]]
    scores = pd.DataFrame(SCORES[:, : len(names)], columns=[f"p_{name}" for name in names])
    truth = pd.DataFrame(TRUTH[:, : len(names)] * 1, columns=[f"true_{name}" for name in names])
    truth.join(scores).to_csv("rows.csv", index=False)
    command("tune", "rows.csv", "--multilabel", "--maximize", "macro_f1", "--save-rule", "r.json")
    command("apply", "rows.csv", "--rule", "r.json", "--output", "out.csv")
    again = command.json("report", "out.csv", "--multilabel", "--pred", "prediction")
    marks = scores.to_numpy() >= [cw.load("r.json").thresholds[name] for name in names]
    assert again["classes"] == names
    expected = metrics.f1_score(truth, marks, average="macro")
    assert again["overall"]["macro_f1"]["value"] == near(expected)


def test_labels_that_come_together_widen_the_allowance_of_a_micro_auc():
    # Both have 400 labels on 200 rows, perfectly ranked. One bad row can spoil 2, or else 8.
    apart = (np.arange(8) // 2) == (np.arange(200) % 4)[:, None]
    together = np.tile((np.arange(200) % 4 == 0)[:, None], 8)
    noise = np.random.default_rng(0).random(apart.shape) / 3
    first, second = (
        cw.evaluate(x, scores=0.6 * x + noise, multilabel=True)["micro_auc"]
        for x in (apart, together)
    )
    assert first.value == second.value == 1
    assert second.low < first.low
