"""Figures for a population: at another prevalence, and from rows drawn within strata."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import classwise as cw
from classwise._engines import first_pass
from classwise._inference.design import SamplingDesign
from classwise._inputs.batch import Weights
from classwise._tally.counts.confusion import count_cells

SHARES = {"a": 0.9, "b": 0.07, "c": 0.03}
SIZES = {"x": 9000, "y": 800, "z": 200}
POPULATIONS = {
    "prevalence": {"prevalence": SHARES},
    "strata": {"strata": "site", "stratum_sizes": SIZES},
}
each_population = pytest.mark.parametrize("kind", POPULATIONS)


def table(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.integers(3, size=rows)
    scores = np.exp(rng.normal(size=(rows, 3)) + 2 * np.eye(3)[truth])
    scores /= scores.sum(1, keepdims=True)
    names = np.array(list("abc"))
    site = np.array(list("xyz"))[np.where(rng.random(rows) < 0.8, truth, 0)]
    columns = {"id": range(rows), "y_true": names[truth], "y_pred": names[scores.argmax(1)]}
    columns |= {f"p_{name}": scores[:, at] for at, name in enumerate(names)}
    columns |= {"site": site, "w": rng.uniform(1, 2, rows), "n": rng.integers(1, 3, rows)}
    columns |= {"part": rng.integers(2, size=rows), "person": rng.integers(60, size=rows)}
    return pd.DataFrame(columns).assign(unit=lambda x: x.site + x.person.astype(str))


def weights(rows, kind, mass=1):
    """By arithmetic."""
    key, wanted = (rows.y_true, SHARES) if kind == "prevalence" else (rows.site, SIZES)
    return key.map(wanted) * mass / pd.Series(mass, rows.index).groupby(key).transform("sum")


def accuracy(rows, weight):
    return np.average(rows.y_true == rows.y_pred, weights=weight)


def holds(estimate):
    return estimate.low < estimate.value < estimate.high


@each_population
@pytest.mark.parametrize("is_streamed", [False, True])
def test_values_are_those_of_weighted_rows(kind, is_streamed, tmp_path, monkeypatch):
    rows = table()
    rows.to_csv(tmp_path / "rows.csv", index=False)
    if is_streamed:
        monkeypatch.setattr(first_pass, "MOST_HELD_ROWS", 0)
    result, weight = (
        cw.evaluate_table(tmp_path / "rows.csv", **POPULATIONS[kind]),
        weights(rows, kind),
    )
    truth, scores = rows.y_true, rows[["p_a", "p_b", "p_c"]]
    expected = {
        "macro_f1": metrics.f1_score(truth, rows.y_pred, average="macro", sample_weight=weight),
        "log_loss": metrics.log_loss(truth, scores, sample_weight=weight),
        "macro_auc": metrics.roc_auc_score(truth, scores, multi_class="ovr", sample_weight=weight),
    }
    for name, value in expected.items():
        assert result[name].value == pytest.approx(value)
        assert holds(result[name])


@each_population
@pytest.mark.parametrize(
    "options",
    [
        *({"weight": "w"}, {"count": "n"}, {"cluster": "person"}, {"cluster": "unit"}),
        *({"by": "part"}, {"by": "part", "cluster": "unit"}, {"fold": "part"}),
        *({"keep_rows": False}, {"missing": "drop"}, {"missing": "wrong"}, {"leave_out": "c"}),
    ],
    ids=str,
)
def test_with_each_other_option(kind, options, tmp_path):
    rows = table()
    result = cw.evaluate_table(rows, **POPULATIONS[kind], **options)
    weight = weights(rows, kind, rows.n if "count" in options else 1)
    if "weight" in options:
        weight = weights(rows, kind, rows.w) if kind == "prevalence" else weight * rows.w
    assert result["accuracy"].value == pytest.approx(accuracy(rows, weight))
    assert all(holds(result[name]) for name in ("accuracy", "macro_f1", "macro_auc", "brier"))
    if "by" in options:
        own = rows.part == 1
        assert result.groups["1"]["accuracy"].value == pytest.approx(
            accuracy(rows[own], weight[own])
        )
    result.save(tmp_path / "report.json")
    loaded = cw.load(tmp_path / "report.json")
    assert str(loaded) == str(result)
    assert loaded.to_dict()["format"] >= 2
    assert ("restated at these" if kind == "prevalence" else "all 10,000 rows") in str(loaded)
    for unpaired in (False, True):
        change = cw.compare(result, result, unpaired=unpaired)
        assert change["accuracy"].candidate == pytest.approx(result["accuracy"].value)
        assert {"restated", "stratified"} & {each.code for each in change.findings}


@each_population
def test_runs_are_each_restated(kind):
    rows = table()
    runs = [rows.assign(seed=0), rows.assign(seed=1, y_pred=rows.y_pred.replace("c", "a"))]
    result = cw.evaluate_table(pd.concat(runs), run="seed", **POPULATIONS[kind])
    expected = np.mean([accuracy(run, weights(rows, kind)) for run in runs])
    assert result["accuracy"].value == pytest.approx(expected)


@each_population
@pytest.mark.parametrize("missing", ["drop", "wrong"])
def test_the_rows_that_are_paired_stand_for_the_population(kind, missing):
    rows = table()
    first, second = (cw.evaluate_table(x, **POPULATIONS[kind]) for x in (rows, rows[:39:-1]))
    kept = rows[40:] if missing == "drop" else rows
    change = cw.compare(second, first, missing=missing)
    assert change["accuracy"].candidate == pytest.approx(accuracy(kept, weights(kept, kind)))
    assert change["log_loss"].low <= change["log_loss"].high
    with pytest.raises(cw.InputError, match=f"different populations.*{kind}"):
        cw.compare(first, cw.evaluate_table(rows))


@pytest.mark.parametrize("options", [{}, {"weight": "w"}, {"cluster": "person"}], ids=str)
def test_each_class_keeps_its_recall_and_interval(options):
    rows = table()
    other = rows.assign(y_pred=rows.y_pred.where(rows.index % 5 > 0, "a"))
    found = []
    for extra in ({}, {"prevalence": SHARES}):
        first, second = (cw.evaluate_table(x, **options, **extra) for x in (rows, other))
        change = cw.compare(first, second)
        figures = [x["recall", name] for x in (first, change) for name in "abc"]
        found.append([end for each in figures for end in (each.low, each.high)])
    assert found[1] == pytest.approx(found[0])


def test_shares_counts_and_the_rest():
    truth, pred = list("aabbbc"), list("abbbcc")
    result = cw.evaluate(truth, pred, prevalence={"a": 0.2}, metrics="share")
    assert [result["share", name].value for name in "abc"] == pytest.approx([0.2, 0.6, 0.2])
    assert result["share", "a"].note == "the shares were given"
    tally = cw.Tally(prevalence={"a": 10, "b": 60, "c": 30})
    tally.update(truth, pred)
    assert tally.result().to_dict()["confusion"]["b"] == pytest.approx({"b": 40, "c": 20})


def test_tuning_aims_at_the_prevalence():
    rows = table()
    result = cw.evaluate_table(rows, prevalence=SHARES)
    rule = result.tune(precision={"b": 0.6}).rule
    ruled = cw.evaluate_table(rows, prevalence=SHARES, rule=rule)
    assert result["precision", "b"].value < 0.6 <= ruled["precision", "b"].value


def test_rows_without_a_label_are_the_rest_of_their_stratum():
    truth = ["a", "b", None, None, "b", "?", None, None, None, None]
    pred = list("aaaabbbbbb")
    result = cw.evaluate(truth, pred, strata=pred, ignore="?")
    # Two labelled rows stand for four and for six, and half of the six are ignored.
    assert result.to_dict()["confusion"] == {"a": {"a": 2}, "b": {"a": 2, "b": 3}}
    assert "all 10 rows, from the 4 that" in " ".join(str(result).split())


def test_the_truth_may_cover_a_few_of_the_predictions():
    rows = table()
    few = rows[::7]
    result = cw.evaluate_table(
        rows.drop(columns="y_true"), truth_file=few[["id", "y_true"]], strata="y_pred"
    )
    weight = few.y_pred.map(rows.y_pred.value_counts() / few.y_pred.value_counts())
    assert result["accuracy"].value == pytest.approx(accuracy(few, weight))
    assert result.to_dict()["rows_left_out"] == 0


def test_the_variance_is_olofssons():
    counts = np.array([[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]])
    pred, truth = np.divmod(np.arange(16), 4)
    weight = (np.array([0.02, 0.015, 0.32, 0.645]) / counts.sum(1))[pred]
    keys = {"actual": truth, "predicted": pred, "strata": pred}
    design = SamplingDesign(count_cells(keys, Weights(counts.ravel().astype(float), weight)))
    actual, predicted = design.cells.keys["actual"], design.cells.keys["predicted"]
    assert design.margin((actual == predicted) * 1.0, 0.95) == pytest.approx(0.0185, abs=1e-4)
    # The published area of deforestation is 21,158 ± 6,158 of 900,000 hectares.
    assert design.margin((actual == 0) * 1.0, 0.95) == pytest.approx(6158 / 900_000, rel=0.01)


def test_the_saving_for_each_class_is_that_of_its_own_figure():
    rng = np.random.default_rng(0)
    stratum, actual = rng.integers(3, size=(2, 200))
    actual = np.where(rng.random(200) < 0.7, stratum, actual)
    cells = count_cells({"actual": actual, "strata": stratum}, Weights(weight=1.0 + stratum))
    design, code = SamplingDesign(cells), cells.keys["actual"]
    domains = design.domains(np.arange(len(cells)), code, 3)
    shares = np.bincount(code, cells.weight) / cells.weight.sum()
    is_own = np.arange(len(domains.code)) < len(cells)
    found = domains.variance(domains.mass * (is_own - shares[domains.code]))
    terms = (1.0 + stratum) * ((actual == np.arange(3)[:, None]) - shares[:, None])
    within = [terms[:, stratum == each] for each in range(3)]
    assert found == pytest.approx(sum(x.shape[1] * x.var(axis=1, ddof=1) for x in within))


def test_a_large_stratum_that_shows_no_error_may_hold_some():
    pred = ["common"] * 100 + ["rare"] * 100
    result = cw.evaluate(pred, pred, strata=pred, stratum_sizes={"common": 99_000, "rare": 1000})
    # By the rule of three, 3% of the large stratum may be rare rows that were missed.
    assert result["recall", "rare"].low < 1000 / (1000 + 0.03 * 99_000)
    assert result["precision", "rare"].low == pytest.approx(0.963, abs=0.001)


@pytest.mark.parametrize(
    ("options", "saying"),
    [
        ({"prevalence": {"a": 0.7, "b": 0.6}}, "add up to 1.3"),
        ({"prevalence": {"a": 0.2, "b": 0.2, "c": 0.2}}, "less than 1"),
        ({"prevalence": {"a": 0.7, "b": 0.3}}, 'nothing for "c"'),
        ({"prevalence": {"a": 90}}, "count for every class"),
        ({"prevalence": {"d": 0.1}}, 'no class "d"'),
        ({"prevalence": {"d": 0.1}, "classes": list("abcd")}, '"d", which has no rows'),
        ({"prevalence": SHARES, "strata": "site"}, "one of the two"),
        ({"stratum_sizes": SIZES}, "needs strata"),
        ({"strata": "site", "stratum_sizes": {"x": 900, "y": 900}}, 'no size for the stratum "z"'),
        ({"strata": "site", "stratum_sizes": SIZES | {"z": 3}}, 'gives 3 for "z"'),
        ({"strata": "site", "stratum_sizes": SIZES | {"q": 3}}, 'labelled in the stratum "q"'),
    ],
)
def test_refusals(options, saying):
    with pytest.raises(cw.InputError, match=saying):
        cw.evaluate_table(table(), **options)


@pytest.mark.parametrize(
    "line",
    [
        "report digits_a.csv",
        "compare digits_a.csv digits_b.csv",
        "check digits_a.csv --require accuracy>=0.5",
        "check digits_a.csv --baseline digits_a.csv",
        "rank digits_a.csv digits_b.csv",
        "tune digits_b.csv --recall one=0.9",
    ],
)
def test_even_the_brief_form_says_what_was_restated(line, workspace, command):
    printed = command.text(*line.split(), "--prevalence", "one=0.5", "--brief")
    assert '"one" 50%' in " ".join(printed.split())
